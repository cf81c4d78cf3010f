-- From the front end's kernel to what every target starts from: the faults that need the whole kernel are reported,
-- the launches are outlined, and the driver gets its checks.
local checks = require("heddle.transform.kernel.checks")
local conflicts = require("heddle.analysis.conflicts")
local footprint = require("heddle.analysis.footprint")
local ir = require("heddle.ir")
local liveness = require("heddle.analysis.liveness")
local multiply_add = require("heddle.transform.scalar.multiply_add")
local operands = require("heddle.analysis.operands")
local outline = require("heddle.transform.kernel.outline")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local uniformity = require("heddle.analysis.uniformity")
local walk = require("heddle.ir.walk")

local prepare = {}

---@class Prepared
---@field name string
---@field kernel Kernel
---@field operands ArrayOperand[]
---@field launches Launch[]
---@field entry Stmt[] runs before anything changes
---@field body Stmt[] runs while the arrays are on the queue's side
---@field outputs Stmt[] stores the `out` parameters, after success

---@class Launch
---@field kernel string its name

---@param kernel Kernel
local function describe_shapes(kernel)
  for _, array in ipairs(kernel.arrays) do
    for dimension, extent in ipairs(array.extents) do
      local low = array.lows[dimension].var
      if extent.var then extent.var.natural, extent.var.shape = true, true end
      if low then low.shape = true end
    end
  end
end

---A member's own forall may add to the member's locals. It is then no more than a serial loop.
---@param stmt Stmt
---@return Stmt?
local function with_honest_loops(stmt)
  if stmt.tag ~= "league" then return nil end
  return ir.with(stmt, { body = walk.map_stmts(stmt.body, function(loop)
    if not loop.independent or loop.lanes or loop.group then return nil end
    return not outline.changes_only_its_own(loop) and ir.with(loop, { independent = false, carries = false }) or nil
  end) })
end

---Takes the statements that store to `out` parameters off the end of a body.
---@param stmts Stmt[]
---@return Stmt[] body, Stmt[] outputs
local function split_outputs(stmts)
  local first = #stmts + 1
  while first > 1 and walk.find({ stmts[first - 1] }, function(stmt)
    return stmt.tag == "store" and stmt.place.buffer.space == "host"
  end) do
    first = first - 1
  end
  return table.move(stmts, 1, first - 1, 1, {}), table.move(stmts, first, #stmts, 1, {})
end

---@param stmts Stmt[]
---@return Stmt[] entry, Stmt[] rest from the first that starts a launch or may fail inside an expression
local function split_entry(stmts)
  local first = 1
  while stmts[first] do
    local late = walk.find({ stmts[first] }, function(stmt) return stmt.launch end) ~= nil
    walk.exprs({ stmts[first] }, function(expr) late = late or expr.unchecked ~= nil end)
    if late then break end
    first = first + 1
  end
  return table.move(stmts, 1, first - 1, 1, {}), table.move(stmts, first, #stmts, 1, {})
end

---Names the launches, and gives them what the targets need to know.
---@param driver Stmt[]
---@param kernel Kernel
---@return Stmt[] driver, Launch[] launches
local function finish_launches(driver, kernel)
  local launches = {}
  local function with_kernel_name(stmt)
    if stmt.tag == "check" then return ir.with(stmt, { message = kernel.name .. ": " .. stmt.message }) end
  end
  driver = walk.map_stmts(driver, function(stmt)
    if not stmt.launch then return nil end
    local launch = ir.with(stmt.launch, {
      name = ("%s_%d"):format(kernel.declaration.stem or kernel.name, #launches + 1), kernel = kernel.name,
      body = multiply_add.contract(walk.map_stmts(stmt.launch.body, with_kernel_name)),
      loc = stmt.launch.loc or kernel.declaration.loc,
    })
    launches[#launches + 1] = launch
    return ir.with(stmt, { launch = launch })
  end)
  driver = remove_dead_code(driver)
  local needed = liveness(driver)
  for _, launch in ipairs(launches) do launch.needed = needed[launch] end
  return driver, launches
end

---@param kernel Kernel
---@param diagnostics Diagnostics
---@return Prepared
function prepare.kernel(kernel, diagnostics)
  describe_shapes(kernel)
  conflicts.assignments(kernel.body, diagnostics)
  walk.stmts(kernel.body, function(stmt)
    if stmt.tag == "league" then uniformity.check(stmt, diagnostics) end
  end)

  local facts = footprint.of(outline.driver(walk.map_stmts(kernel.body, with_honest_loops)))
  conflicts.elements(facts, diagnostics)
  local arrays = operands.of(kernel, facts)
  local driver, launches = finish_launches(checks(facts, kernel.name), kernel)
  local work, outputs = split_outputs(driver)
  local entry, body = split_entry(work)
  return {
    name = kernel.name, kernel = kernel, operands = arrays, launches = launches, entry = entry, body = body,
    outputs = outputs,
  }
end

return prepare
