-- For a loop that only adds integers to an array with atomics, as a histogram does: where the array is small beside a
-- thread's share of the loop, the thread counts in a copy of its own, and adds that in at the end.
local accesses = require("heddle.analysis.accesses")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local split = require("heddle.transform.loop.split")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local tally = {}

---@class TallyChoice: Choice
---@field capacity integer of the copy

local CAPACITY = 65536

---The one array that all the loop's atomics add to, if nothing else can see it meanwhile.
---@param loop Stmt
---@return Buffer?
local function counted(loop)
  local buffer, additions, plain = nil, 0, true
  walk.stmts(loop.body, function(stmt)
    if stmt.tag ~= "atomic" then return end
    buffer, additions = buffer or stmt.place.buffer, additions + 1
    -- A launch is given an array's extents only for accesses that it may have to check.
    plain = plain and stmt.place.buffer == buffer and stmt.op == "add" and not stmt.result and stmt.place.unchecked
  end)
  if not (buffer and plain and buffer.array and types.is_integer(buffer.element)) then return nil end
  if buffer.inner or buffer.flat or buffer.element.bytes < 4 then return nil end
  for _, access in ipairs(accesses.of(loop.body)) do
    if aliasing.may_share(access.place.buffer, buffer) then additions = additions - 1 end
  end
  return additions == 0 and buffer or nil
end

---@param loop Stmt
---@param planner Planner
---@return TallyChoice[]
function tally.propose(loop, planner)
  local buffer = loop.outermost and reorder.is_free(loop) and counted(loop)
  if not buffer then return {} end
  return { {
    cost = select(2, planner.trips(loop)) * planner:cost(loop.body) / 4, decisive = true, recurses = true,
    order = reorder.by_layout(loop), capacity = planner:size(CAPACITY, 100),
    reason = ("scalar, as it has an atomic; each thread counts in its own copy of %s, where that is small")
      :format(buffer.name),
  } }
end

---@param loop Stmt
---@param choice TallyChoice
---@param planner Planner
---@return Stmt[]
function tally.apply(loop, choice, planner)
  local buffer = counted(loop) --[[@as Buffer]]
  local fields = { element = buffer.element, space = "local" }
  local room = ir.buffer(ir.with(fields, { name = buffer.name .. "_room", extents = { choice.capacity } }))
  local own = ir.buffer(ir.with(fields, { name = buffer.name .. "_own", extents = buffer.extents, lows = buffer.lows }))
  local ranges = walk.map(buffer.extents, function(extent, dimension)
    return ir.range(ir.var("bin"), buffer.lows[dimension], ir.add(buffer.lows[dimension], extent))
  end)
  local indices = walk.map(ranges, function(range) return range.var end)
  local count = ir.load(own, indices)

  -- Unsigned, since a part of a sum may overflow where the whole does not.
  local wrapping = types["u" .. 8 * buffer.element.bytes]
  local counting = walk.map_stmts(loop.body, function(stmt)
    if stmt.independent and effects.of(stmt.body).written[own] then return ir.with(stmt, { independent = false }) end
    if stmt.tag ~= "atomic" then return nil end
    local place = ir.load(own, stmt.place, stmt.place)
    return ir.set(place, ir.cast(place.type, ir.add(ir.cast(wrapping, place), ir.cast(wrapping, stmt.value))))
  end)
  local function serial(body)
    return planner:lower { ir.with(reorder.apply(loop, choice.order), { body = body, independent = false }) }
  end
  local addition = ir.stmt("atomic", { op = "add", place = ir.load(buffer, indices), value = count })
  local privately = { ir.declare(room), ir.stmt("view", { buffer = own, address = ir.address(ir.load(room, { 0 })) }) }
  ir.append(privately, ir.loop(ranges, { ir.set(count, 0) }), serial(counting),
    ir.loop(ranges, { ir.when(ir.binary("!=", count, 0), { addition }) }))

  local small = ir.le(split.volume(ranges), ir.call("min", split.volume(loop.ranges), choice.capacity))
  return (walk.clone { ir.when(small, privately, serial(loop.body)) })
end

return tally
