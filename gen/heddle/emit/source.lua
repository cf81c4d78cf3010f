-- The C file of a spec: for each kernel, the functions that a target makes of its launches, and then its driver.
local amalgamation = require("heddle.emit.amalgamation")
local c = require("heddle.emit.c")
local driver = require("heddle.emit.driver")
local literals = require("heddle.emit.literals")
local sites = require("heddle.ir.sites")
local template = require("heddle.emit.template")
local text = require("heddle.emit.text")
local walk = require("heddle.ir.walk")

local source = {}

---@param code string
---@return string
local function trimmed(code)
  return (code:gsub("\n$", ""))
end

---@param spec Spec
---@param prepared Prepared[]
---@param options GenerateOptions
---@return string
function source.c(spec, prepared, options)
  local reference = options.target == "reference"
  local target = require(reference and "heddle.lower.reference" or "heddle.target.cpu")
  local all_functions = {}

  local kernels = walk.map(prepared, function(kernel)
    local entries, callees = {}, {}
    local launches = walk.map(kernel.launches, function(launch)
      local functions = target.lower(launch, target.plan(launch, options))
      table.move(functions, 1, #functions, #all_functions + 1, all_functions)
      entries[launch] = functions[#functions].name
      callees[#callees + 1] = entries[launch]
      return {
        name = launch.name, site = literals.comment(("%s: %s"):format(sites.line(launch.loc), launch.kind)),
        arguments = trimmed(c.arguments(launch)), cuda = not reference,
        functions = trimmed(target.text(functions, options)),
      }
    end)
    local function launcher(launch)
      if reference then return ("HD_RUN(&call, %s, &%%s)"):format(entries[launch]) end
      return ("HD_LAUNCH(&call, %s, hd_cuda_%s, &%%s)"):format(entries[launch], launch.name)
    end
    local public = c.functions({ driver.of(kernel, launcher, callees) }, options)
    return { name = kernel.name, launches = launches, driver = trimmed(public) }
  end)

  return template.render("source.c.in", {
    checked = reference, header = text.include(spec.name .. ".h"), kernels = kernels, has_kernels = #kernels > 0,
    parts = amalgamation.use_macros { "hd_driver.h", table.unpack(target.includes(all_functions)) },
  })
end

return source
