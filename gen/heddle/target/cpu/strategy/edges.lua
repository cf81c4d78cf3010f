-- For a body that clamps, wraps or tests its fastest index: the interior runs without any of that, and is planned like
-- any other loop. The few indices at each end stay scalar.
local accesses = require("heddle.analysis.accesses")
local interior = require("heddle.transform.loop.interior")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local simplify = require("heddle.transform.scalar.simplify")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local edges = {}

local SHORTEST, LARGEST_BODY = 32, 400

---@class EdgesChoice: Choice
---@field position integer of the range that is cut
---@field inner Stmt the loop over its interior
---@field bounds Stmt[] name the ends of that

---@param loop Stmt
---@param position integer
---@param range Range
---@param body Stmt[]
---@return Stmt
local function over(loop, position, range, body)
  local ranges = { table.unpack(loop.ranges) }
  ranges[position] = range
  return ir.with(loop, { ranges = ranges, body = body })
end

---@param loop Stmt
---@param planner Planner
---@return EdgesChoice[]
function edges.propose(loop, planner)
  if not reorder.is_free(loop) or loop.staging or loop.interior then return {} end
  local position = table.remove(reorder.by_layout(loop))
  local range, bounds = loop.ranges[position], {}
  local length, name = accesses.likely_trips(range, accesses.of(loop.body)), range.var.name
  if length < SHORTEST or unroll.size(loop.body) > LARGEST_BODY then return {} end
  local inside, body = interior(loop, range, length)
  if not inside then return {} end
  local first = inside.lo == range.lo and range.lo or ir.named(bounds, name .. "_inside", inside.lo)
  local last = inside.hi == range.hi and range.hi or ir.named(bounds, name .. "_outside", inside.hi)
  local inner = ir.with(over(loop, position, ir.range(range.var, first, last), simplify(body)), { interior = true })
  local choice = planner:choose(inner)
  if choice.strategy == "serial" and not planner.random then return {} end
  return { {
    cost = choice.cost, decisive = true, order = choice.order, grain = choice.grain, position = position,
    inner = inner, bounds = bounds,
    reason = ("the ends of %s apart, and scalar, so that nothing between them clamps, wraps or tests it"):format(name),
  } }
end

---@param loop Stmt
---@param choice EdgesChoice
---@param planner Planner
---@return Stmt[]
function edges.apply(loop, choice, planner)
  local range, inside = loop.ranges[choice.position], choice.inner.ranges[choice.position]
  local function edge(lo, hi)
    if lo == hi then return {} end
    local scalar = over(loop, choice.position, ir.range(range.var, lo, hi), loop.body)
    return (walk.clone { ir.with(reorder.apply(scalar, choice.order), { carries = false }) })
  end
  return (walk.clone(ir.append({}, choice.bounds, edge(range.lo, inside.lo), planner:lower { choice.inner },
    edge(inside.hi, range.hi))))
end

return edges
