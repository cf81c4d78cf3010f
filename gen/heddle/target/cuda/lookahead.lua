-- Long serial loops inside an iteration, such as recurrences. Where there are too few threads to hide the latency of
-- memory, each loads what many steps will need before it takes the first of them.
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.target.cuda.batch")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local nest = require("heddle.target.cuda.nest")
local split = require("heddle.transform.loop.split")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local MOST_STEPS, FEWEST_STEPS, MOST_OPERATIONS = 32, 4, 600

---@param launch Launch
---@param loop Stmt
---@param first Var
---@param steps integer
---@return Batch
local function batch_of(launch, loop, first, steps)
  local range, instances = loop.ranges[1], {}
  for step = 1, steps do
    instances[step] = { indices = { [range.var] = ir.add(first, ir.mul(step - 1, range.step)) } }
  end
  return Batch.new(launch, loop.body, instances, { ordered = true })
end

---@param launch Launch
---@param loop Stmt
---@param registers integer
---@return Stmt[]?
local function in_groups(launch, loop, registers)
  local range, body = loop.ranges[1], loop.body
  local is_long = ir.integer(range.step) and (affine.trips(range) or math.huge) > 2 * MOST_STEPS
  if #loop.ranges > 1 or not is_long or not nest.is_simple(body) or not Batch.runs_through(body) then return nil end
  local written, steady = effects.of(body).written, true
  walk.values(loop, function(bound) steady = steady and not effects.mentions(bound, written) end)
  local first = ir.with(range.var)
  local each = batch_of(launch, loop, first, 2):registers() - batch_of(launch, loop, first, 1):registers()
  local steps = steady and each > 0 and math.min(MOST_STEPS, registers // each, MOST_OPERATIONS // unroll.size(body))
  if not steps or steps < FEWEST_STEPS then return nil end
  local groups = split.groups(range, steps)
  local whole = ir.loop({ ir.with(groups.whole, { var = first }) }, batch_of(launch, loop, first, steps):statements())
  return { groups.bound, nest.rolled(whole), ir.with(loop, { ranges = { groups.rest } }) }
end

---@param launch Launch
---@param body Stmt[] of one iteration
---@param registers integer that the early loads of a loop may fill
---@return Stmt[]? body nothing if it has no such loop
return function(launch, body, registers)
  local any = false
  body = walk.map_stmts(body, function(stmt)
    local grouped = stmt.tag == "loop" and in_groups(launch, stmt, registers) or nil
    any = any or grouped ~= nil
    return grouped
  end)
  return any and body or nil
end
