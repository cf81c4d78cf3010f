-- The values that a launch carries, as one struct. The runtime copies it for each part of the box, a worker adds into
-- its copy, and generated functions join the copies in order.
local c = require("heddle.emit.c")
local carry = require("heddle.ir.carry")
local ir = require("heddle.ir")
local privatise = require("heddle.transform.loop.privatise")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local carried = {}

---@param launch Launch
---@param plan CpuPlan
---@return Parts
function carried.parts(launch, plan)
  return plan.loop and privatise.parts(plan.loop.carries) or launch.results
end

---The struct's definition, if it has any fields.
---@param launch Launch
---@param plan CpuPlan
---@return string?
function carried.definition(launch, plan)
  local fields = walk.map(carried.parts(launch, plan), function(part)
    if part.tag == "var" then return ("  %s %s;\n"):format(part.type.c, c.field(launch, part)) end
    return ("  %s %s[%d];\n"):format(part.element.c, c.field(launch, part), ir.integer(ir.span(part)))
  end)
  return #fields > 0 and ("struct %s_carried {\n%s};\n"):format(launch.name, table.concat(fields)) or nil
end

---Stand-ins for the parts that live in a struct.
---@param launch Launch
---@param parts Parts
---@param holder string C text before a field's name
---@param bound table<Var|Buffer, string> gets their C names
---@return Substitution
function carried.fields(launch, parts, holder, bound)
  local names = {}
  for _, part in ipairs(parts) do
    names[part] = ir.with(part)
    bound[names[part]] = holder .. c.field(launch, part)
  end
  return names
end

---@param launch Launch
---@param plan CpuPlan
---@return string[]
function carried.preamble(launch, plan)
  if #carried.parts(launch, plan) == 0 then return {} end
  return { ("HD_IGNORED struct %s_carried *const carried = task->carried;"):format(launch.name) }
end

---A worker's statements, taking the carried values from its struct and leaving them there.
---@param launch Launch
---@param plan CpuPlan
---@param stmts Stmt[]
---@return Stmt[]
function carried.round(launch, plan, stmts)
  local before, after = {}, {}
  for _, part in ipairs(carried.parts(launch, plan)) do
    local field = "carried->" .. c.field(launch, part)
    if part.tag == "var" then
      ir.append(before, ir.let(part --[[@as Var]], ir.native(part.type, field)))
      ir.append(after, ir.line(field .. " = %s;", part))
    else
      ir.append(before, ir.stmt("view", { buffer = part, address = ir.native(types.address, field) }))
    end
  end
  return #before > 0 and walk.clone(ir.append(before, stmts, after)) or stmts
end

---The function that joins one struct's values of some carries into another's.
---@param launch Launch
---@param carries Carry[]
---@param name string
---@return Function
function carried.join(launch, carries, name)
  local parts, bound = privatise.parts(carries), {}
  local into, from = carried.fields(launch, parts, "into->", bound), carried.fields(launch, parts, "from->", bound)
  return {
    name = name, prefix = "static void", parameters = { "void *total", "const void *part" }, bound = bound,
    preamble = {
      ("struct %s_carried *const into = total;"):format(launch.name),
      ("const struct %s_carried *const from = part;"):format(launch.name),
    },
    body = privatise.join(carries, into, from),
  }
end

---Copies all the parts from one set of stand-ins to another.
---@param parts Parts
---@param to Substitution
---@param from Substitution
---@return Stmt[]
function carried.copy(parts, to, from)
  return carry.copy(walk.map(parts, function(part) return to[part] end), walk.map(parts, function(part)
    return from[part]
  end))
end

return carried
