-- Looks at the IR between passes: verifies it when HEDDLE_VERIFY is set, as in the tests, and prints it on request.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local printer = require("heddle.ir.printer")
local verify = require("heddle.ir.verify")
local walk = require("heddle.ir.walk")

local VERIFYING = (os.getenv("HEDDLE_VERIFY") or "") ~= ""

---Statements, and what they may use without declaring it.
---@class Listing
---@field title string
---@field stmts Stmt[]
---@field outside (Var|Buffer)[]

---@param kernel Kernel
---@return (Var|Buffer)[]
local function given_to(kernel)
  local names = ir.append({}, kernel.host)
  for _, var in pairs(kernel.scalars) do table.insert(names, var) end
  for _, array in ipairs(kernel.arrays) do
    ir.append(names, array.buffers)
    for _, expr in ipairs(ir.append({}, array.lows, array.extents, array.strides)) do
      walk.expr(expr, function(node) names[#names + 1] = node.var end)
    end
  end
  return names
end

---@param launch Launch
---@return (Var|Buffer)[]
local function fields_of(launch)
  return ir.append({}, launch.buffers, launch.inputs, launch.results)
end

---@param fn Function
---@return Listing
local function function_listing(fn)
  local outside, declared = ir.append({}, fn.bundled or {}), effects.of(fn.body).declared
  for _, field in ipairs(fn.launch and fields_of(fn.launch) or {}) do
    if not declared[field] then table.insert(outside, field) end
  end
  for _, parameter in ipairs(fn.parameters) do table.insert(outside, parameter) end
  for name in pairs(fn.bound or {}) do table.insert(outside, name) end
  return { title = "function " .. fn.name, stmts = fn.body, outside = outside }
end

---@param unit Compilation
---@return Listing[]
local function listings(unit)
  local list = {}
  for _, definition in ipairs(unit.definitions or {}) do
    if definition.body then table.insert(list, function_listing(definition --[[@as Function]])) end
  end
  if unit.definitions then return list end
  for _, launch in ipairs(unit.scheduled and unit.launches or {}) do
    for _, body in ipairs(unit.scheduled[launch].bodies) do
      local title = ("launch %s on %s"):format(launch.name, body.name)
      local outside = ir.append(fields_of(launch), body.outside or {})
      table.insert(list, { title = title, stmts = body.stmts, outside = outside })
    end
  end
  if unit.scheduled then return list end
  local outside = unit.prepared and fields_of(unit.prepared.whole) or given_to(unit.kernel)
  return { { title = "kernel " .. unit.kernel.name, stmts = unit.body, outside = outside } }
end

---@param unit Compilation
---@param pass Pass which has just run
---@param options { print_after: string?, verify: boolean? }
return function(unit, pass, options)
  local printing = options.print_after == pass.name
  local verifying = (VERIFYING or options.verify) and not unit.diagnostics:failed()
  for _, listing in ipairs((printing or verifying) and listings(unit) or {}) do
    local title = ("%s, after %s%s"):format(listing.title, pass.name, unit.target and " for " .. unit.target.name or "")
    if printing then io.write("# ", title, "\n", printer.text(listing.stmts), "\n") end
    local problem = verifying and verify(listing.stmts, listing.outside)
    if problem then error(("malformed IR in %s: %s"):format(title, problem)) end
  end
end
