-- For a body that clamps, wraps or tests its fastest index: the interior runs without any of that, and is planned like
-- any other loop. The few indices at each end stay scalar.
local accesses = require("heddle.analysis.accesses")
local interior = require("heddle.rewrite.interior")
local ir = require("heddle.ir")
local reorder = require("heddle.rewrite.reorder")
local simplify = require("heddle.rewrite.simplify")
local unroll = require("heddle.rewrite.unroll")
local walk = require("heddle.ir.walk")

local edges = {}

local SHORTEST, LARGEST_BODY = 32, 400

---@class Parted
---@field position integer of the range that is cut
---@field bounds Stmt[] name the ends of its interior
---@field middle Stmt

---@type table<Stmt, Parted|false>
local parted = setmetatable({}, { __mode = "k" })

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
---@return Parted|false
local function part(loop)
  local position = table.remove(reorder.by_layout(loop))
  local range, bounds = loop.ranges[position], {}
  local length = accesses.likely_trips(range, accesses.of(loop.body))
  if length < SHORTEST or unroll.size(loop.body) > LARGEST_BODY then return false end
  local inside, body = interior(loop, range, length)
  if not inside then return false end
  local function named(suffix, value)
    if #value == 0 then return value end
    bounds[#bounds + 1] = ir.let(ir.var(range.var.name .. suffix), value)
    return ir.expr(bounds[#bounds].var)
  end
  local first = inside.lo == range.lo and range.lo or named("_inside", ir.call("min", inside.lo, range.hi))
  local last = inside.hi == range.hi and range.hi or named("_outside", ir.call("max", inside.hi, first))
  local middle = over(loop, position, ir.range(range.var, first, last), simplify(body))
  parted[middle] = false
  return { position = position, bounds = bounds, middle = middle }
end

---@param loop Stmt
---@param planner Planner
---@return Choice[]
function edges.propose(loop, planner)
  if not reorder.is_free(loop) or loop.staging then return {} end
  if parted[loop] == nil then parted[loop] = part(loop) end
  local found = parted[loop]
  if not found then return {} end
  local inner = planner:choose(found.middle)
  if inner.strategy == "serial" and not planner.random then return {} end
  return { {
    cost = inner.cost, decisive = true, order = inner.order, grain = inner.grain,
    reason = ("the ends of %s apart, and scalar; between them, with no clamps, wraps or tests of it: %s")
      :format(loop.ranges[found.position].var.name, inner.reason),
  } }
end

---@param loop Stmt
---@param choice Choice
---@param planner Planner
---@return Stmt[]
function edges.apply(loop, choice, planner)
  local found = parted[loop] --[[@as Parted]]
  local range, inside = loop.ranges[found.position], found.middle.ranges[found.position]
  local function edge(lo, hi)
    if lo == hi then return {} end
    local scalar = reorder.apply(over(loop, found.position, ir.range(range.var, lo, hi), loop.body), choice.order)
    return (walk.clone { ir.with(scalar, { carries = false }) })
  end
  return (walk.clone(ir.append({}, found.bounds, edge(range.lo, inside.lo), planner:lower { found.middle },
    edge(inside.hi, range.hi))))
end

return edges
