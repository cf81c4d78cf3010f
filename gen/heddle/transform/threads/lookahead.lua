-- Software pipelining of long serial loops inside an iteration, such as recurrences: a thread loads what many steps
-- will need before it takes the first of them, and can then load neighbouring elements at once.
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local effects = require("heddle.ir.effects")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local simt = require("heddle.ir.simt")
local split = require("heddle.transform.loop.split")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")
local wide_accesses = require("heddle.transform.threads.wide")

---@class Lookahead
---@field registers integer that the early loads of a loop may fill
---@field wide? boolean
---@field limits { steps: integer, least_steps: integer, operations: integer, body_operations: integer }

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
---@param options Lookahead
---@return integer? steps in a group
local function steps_of(launch, loop, options)
  local range, body, limits = loop.ranges[1], loop.body, options.limits
  local is_long = ir.integer(range.step) and (affine.trips(range) or math.huge) > 2 * limits.steps
  if #loop.ranges > 1 or not is_long then return nil end
  if not nests.is_simple(body, limits.body_operations) or not Batch.runs_through(body) then return nil end
  local written, steady = effects.of(body).written, true
  walk.values(loop, function(bound) steady = steady and not effects.mentions(bound, written) end)
  local first = ir.with(range.var)
  local each = batch_of(launch, loop, first, 2):registers() - batch_of(launch, loop, first, 1):registers()
  if not steady or each <= 0 then return nil end
  local steps = math.min(limits.steps, options.registers // each, limits.operations // unroll.size(body))
  if options.wide then steps = steps - steps % limits.least_steps end
  return steps >= limits.least_steps and steps or nil
end

---@param launch Launch
---@param body Stmt[] of one iteration
---@param options Lookahead
---@return Stmt[]? body nothing if it has no such loop
---@return Expr[] conditions for the wide accesses
return function(launch, body, options)
  local any, conditions = false, {}
  body = walk.map_stmts(body, function(loop)
    local steps = loop.tag == "loop" and steps_of(launch, loop, options)
    if not steps then return nil end
    local range, first = loop.ranges[1], ir.with(loop.ranges[1].var)
    local groups, batch = split.groups(range, steps), batch_of(launch, loop, first, steps)
    local wide = options.wide and ir.integer(range.step) == 1 and host.knows(launch, range.lo)
      and wide_accesses.of(batch, { vars = { [first] = true }, origin = range.lo, lanes = steps })
    local whole = ir.loop({ ir.with(groups.whole, { var = first }) }, batch:statements(wide and wide.statements))
    any = true
    ir.append(conditions, wide and wide.conditions or {})
    return { groups.bound, simt.rolled(whole), ir.with(loop, { ranges = { groups.rest } }) }
  end)
  return any and body or nil, conditions
end
