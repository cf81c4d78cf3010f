-- Runs a few iterations of an outer loop in step through the loops inside it, so that they share loads and hide each
-- other's latency: the rows of a matrix-vector product, or of a recurrence along the contiguous axis.
local affine = require("heddle.analysis.affine")
local cost = require("heddle.target.cpu.cost")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local unroll = require("heddle.transform.loop.unroll")
local unroll_jam = require("heddle.transform.loop.unroll_jam")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local rows = {}

---@class RowsChoice: Choice
---@field rows integer

local ROWS, LARGEST_BODY, SHORTEST_INNER = 4, 48, 16

---Rows past the end repeat the last one. So all run the same code, and round alike wherever threads cut the range.
---@param loop Stmt
---@param range Range
---@param count integer
---@return Stmt[]
local function jammed(loop, range, count)
  local stmts, instances = {}, { { [range.var] = range.var } }
  for row = 2, count do
    local earlier = instances[row - 1][range.var]
    local later = ir.add(earlier, range.step)
    local index = ir.var(range.var.name)
    stmts[row - 1] = ir.let(index, ir.select(ir.lt(later, range.hi), later, earlier))
    instances[row] = { [range.var] = index }
  end
  return ir.append(stmts, unroll_jam(loop.body, instances))
end

---Whether the body has a long innermost loop, with a chain through it, and all iterations run alike.
---@param loop Stmt
---@param range Range
---@param planner Planner
---@return boolean
local function has_shared_chain(loop, range, planner)
  local divergent, found = variation(loop.body, range).divergent, false
  if next(divergent) then return false end
  for _, stmt in ipairs(loop.body) do
    if stmt.tag == "loop" then
      if walk.find(stmt.body, function(inner) return inner.body end) then return false end
      local chain = not stmt.independent or #(stmt.carries or {}) > 0
      found = found or chain and (planner.random ~= nil or select(2, planner.trips(stmt)) >= SHORTEST_INNER)
    end
  end
  return found and true
end

---@param loop Stmt
---@param planner Planner
---@return RowsChoice[]
function rows.propose(loop, planner)
  if not reorder.is_free(loop) or #(loop.carries or {}) > 0 or unroll.size(loop.body) > LARGEST_BODY then return {} end
  local order, count = reorder.by_layout(loop), planner:size(ROWS, 5)
  local range = loop.ranges[order[#order]]
  if (affine.trips(range) or count) < count or effects.of(loop.body).opaque then return {} end
  if not affine.has_small_step(range) or not has_shared_chain(loop, range, planner) then return {} end
  return { {
    cost = select(2, planner.trips(loop)) * cost.iteration(loop, planner:cost(jammed(loop, range, count))) / count,
    order = order, rows = count, grain = { [order[#order]] = count }, recurses = true,
    reason = ("%d values of %s in step, to share loads and overlap their chains"):format(count, range.var.name),
  } }
end

---@param loop Stmt
---@param choice RowsChoice
---@param planner Planner
---@return Stmt[]
function rows.apply(loop, choice, planner)
  local ranges = reorder.apply(loop, choice.order).ranges
  local range = table.remove(ranges)
  ranges[#ranges + 1] = ir.range(range.var, range.lo, range.hi, ir.mul(choice.rows, range.step))
  return { ir.loop(ranges, planner:lower(jammed(loop, range, choice.rows)), { loc = loop.loc }) }
end

return rows
