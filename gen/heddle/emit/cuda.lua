-- The CUDA file of a spec: for each launch, its arguments, its kernels, and the entry that the C file's driver calls.
local amalgamation = require("heddle.emit.amalgamation")
local c = require("heddle.emit.c")
local cuda = require("heddle.target.cuda")
local literals = require("heddle.emit.literals")
local sites = require("heddle.ir.sites")
local template = require("heddle.emit.template")
local walk = require("heddle.ir.walk")

---@class CudaPlan
---@field includes? string[] headers of the runtime that it needs beside hd_gpu.cuh

---@param code string
---@return string
local function trimmed(code)
  return (code:gsub("\n$", ""))
end

---@param definition Function|Struct
---@param options GenerateOptions
---@return string
local function definition_text(definition, options)
  if not definition.fields then return trimmed(c.functions({ definition --[[@as Function]] }, options)) end
  local members = #definition.members > 0 and trimmed(c.functions(definition.members, options))
  local struct = { name = definition.name, fields = definition.fields, members = members }
  return trimmed(template.render("struct.cu.in", struct))
end

---@param _ Spec
---@param prepared Prepared[]
---@param options GenerateOptions
---@return string
local function cu(_, prepared, options)
  local includes, included = { "hd_gpu.cuh" }, {}
  local kernels = walk.map(prepared, function(kernel)
    local launches = walk.map(kernel.launches, function(launch)
      local plan = cuda.plan(launch, options)
      for _, header in ipairs(plan.includes or {}) do
        if not included[header] then included[header], includes[#includes + 1] = true, header end
      end
      return {
        site = literals.comment(("%s: %s"):format(sites.line(launch.loc), launch.kind)),
        arguments = trimmed(c.arguments(launch)),
        definitions = walk.map(cuda.lower(launch, plan), function(each) return definition_text(each, options) end),
      }
    end)
    return { name = kernel.name, launches = launches }
  end)
  return template.render("cuda.cu.in", {
    parts = amalgamation.use_macros(includes), has_kernels = #kernels > 0, kernels = kernels,
  })
end

return { cu = cu }
