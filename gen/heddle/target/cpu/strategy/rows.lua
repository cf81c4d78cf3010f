-- Runs a few iterations of an outer loop in step through the loops inside it, so that they share loads and hide each
-- other's latency: the rows of a matrix-vector product, or of a recurrence along the contiguous axis.
local affine = require("heddle.analysis.affine")
local cost = require("heddle.target.cpu.cost")
local effects = require("heddle.analysis.effects")
local ir = require("heddle.ir")
local jam = require("heddle.rewrite.spread.jam")
local reorder = require("heddle.rewrite.reorder")
local split = require("heddle.rewrite.split")
local unroll = require("heddle.rewrite.unroll")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local rows = {}

---@class RowsChoice: Choice
---@field rows integer

local ROWS, LARGEST_BODY, SHORTEST_INNER = 4, 48, 16

---@param loop Stmt
---@param range Range
---@param count integer
---@return Stmt[]
local function jammed(loop, range, count)
  local instances = {}
  for row = 1, count do instances[row] = { [range.var] = ir.add(range.var, ir.mul(row - 1, range.step)) } end
  return jam(loop.body, instances)
end

---Whether the body has a long innermost loop, with a chain through it, that all iterations run alike.
---@param loop Stmt
---@param range Range
---@param planner Planner
---@return boolean
local function has_shared_chain(loop, range, planner)
  local divergent, found = variation(loop.body, range).divergent, false
  for _, stmt in ipairs(loop.body) do
    if stmt.tag == "loop" then
      if divergent[stmt] or walk.find(stmt.body, function(inner) return inner.body end) then return false end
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
  if not has_shared_chain(loop, range, planner) then return {} end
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
  local groups = split.groups(range, choice.rows)
  return { ir.loop(ranges, {
    groups.bound,
    ir.loop({ groups.whole }, planner:lower(jammed(loop, range, choice.rows)), { loc = loop.loc }),
    ir.loop({ groups.rest }, planner:lower(loop.body)),
  }) }
end

return rows
