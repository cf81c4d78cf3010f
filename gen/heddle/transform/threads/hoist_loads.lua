-- Software pipelining of long serial loops inside an iteration, such as recurrences: a thread loads what many steps
-- will need before it takes the first of them, and can then load neighbouring elements at once.
local accesses = require("heddle.analysis.accesses")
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
---@field lanes? Lanes of the thread, where it runs the loops of several iterations as one
---@field limits { steps: integer, least_steps: integer, operations: integer, body_operations: integer }

---@param launch Launch
---@param loop Stmt
---@param first Var
---@param steps integer
---@param sink_stores? boolean
---@return Batch
local function batch_of(launch, loop, first, steps, sink_stores)
  local range, instances = loop.ranges[1], {}
  for step = 1, steps do
    instances[step] = { indices = { [range.var] = ir.add(first, ir.mul(step - 1, range.step)) } }
  end
  -- A loop with a start of its own does better to be aligned with its neighbours'.
  local options = { ordered = true, passes_twins = host.knows(launch, range.lo), sink_stores = sink_stores }
  return Batch.new(launch, loop.body, instances, options)
end

---Whether the stores of a batch can follow all its steps: those touch no argument, and no two of the stores meet.
---@param batch Batch
---@return boolean
local function can_store_last(batch)
  for _, body in ipairs(batch.bodies) do
    if effects.of(body).opaque then return false end
    for _, access in ipairs(accesses.of(body)) do
      if access.place.buffer.space == "argument" then return false end
    end
  end
  for position, store in ipairs(batch.stores) do
    for earlier = 1, position - 1 do
      if accesses.may_meet(batch.stores[earlier].place, store.place) then return false end
    end
  end
  return #batch.stores > 0
end

---Some steps with wide accesses, and with wide stores too where all of them can be.
---@param launch Launch
---@param loop Stmt
---@param first Var
---@param steps integer
---@param outer? Lanes
---@return Batch batch, Runs runs
local function widened(launch, loop, first, steps, outer)
  local index = { vars = { [first] = true }, origin = loop.ranges[1].lo, lanes = steps, outer = outer }
  local batch = batch_of(launch, loop, first, steps, true)
  local runs = can_store_last(batch) and wide_accesses.of(batch, index)
  if runs and runs.narrow_stores == 0 then return batch, runs end
  batch = batch_of(launch, loop, first, steps)
  return batch, wide_accesses.of(batch, index)
end

---@param launch Launch
---@param loop Stmt
---@param options Lookahead
---@return integer? steps in a group
local function steps_of(launch, loop, options)
  local range, body, limits = loop.ranges[1], loop.body, options.limits
  local is_long = ir.integer(range.step) and (affine.trips(range) or math.huge) > 2 * limits.steps
  if #loop.ranges > 1 or loop.unroll or not is_long then return nil end
  local lanes = options.lanes and options.lanes.lanes or 1
  if not nests.is_simple(body, lanes * limits.body_operations) or not Batch.runs_through(body) then return nil end
  local written, steady = effects.of(body).written, true
  walk.values(loop, function(bound) steady = steady and not effects.mentions(bound, written) end)
  local first = ir.with(range.var)
  local each = batch_of(launch, loop, first, 2):registers() - batch_of(launch, loop, first, 1):registers()
  if not steady or each <= 0 then return nil end
  local steps = math.min(lanes * limits.steps, lanes * limits.operations // unroll.size(body))
  steps = math.min(steps, options.registers // each)
  if options.wide or options.lanes then steps = steps - steps % limits.least_steps end
  return steps >= limits.least_steps and steps or nil
end

---Whether a loop loads bytes and makes no sum of reals, whose blocks would move if it were cut again.
---@param loop Stmt
---@param batch Batch
---@return boolean
local function walks_bytes(loop, batch)
  for name in pairs(effects.of(loop.body).written) do
    if name.sums then return false end
  end
  for _, load in ipairs(batch.loads) do
    if load.place.type.bytes == 1 then return true end
  end
  return false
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
    local is_wide = options.wide and ir.integer(range.step) == 1 and host.knows(launch, range.lo)
    local groups = split.groups(range, steps)
    local batch, wide
    if is_wide then
      batch, wide = widened(launch, loop, first, steps, options.lanes)
    else
      batch = batch_of(launch, loop, first, steps)
    end
    local whole = ir.loop({ ir.with(groups.whole, { var = first }) }, batch:statements(wide and wide.statements))
    any = true
    ir.append(conditions, wide and wide.conditions or {})
    local stmts, rest, least = { groups.bound, simt.rolled(whole) }, groups.rest, options.limits.least_steps
    -- Each load of a byte would cost as much as that of a word, so what is left over goes in small groups.
    if wide and steps > 2 * least and walks_bytes(loop, batch) then
      local small, start = split.groups(rest, least, range.var.name .. "_tail"), ir.with(range.var)
      local few, runs = widened(launch, loop, start, least, options.lanes)
      local words = ir.loop({ ir.with(small.whole, { var = start }) }, few:statements(runs.statements))
      ir.append(stmts, small.bound, simt.rolled(words))
      ir.append(conditions, runs.conditions)
      rest = small.rest
    end
    return ir.append(stmts, ir.with(loop, { ranges = { rest } }))
  end)
  return any and body or nil, conditions
end
