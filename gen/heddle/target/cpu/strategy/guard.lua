-- For a body under a condition on an index, as in a triangular or red-black loop: the range is cut down to the indices
-- that pass, and what is left is planned like any other loop.
local guard_to_stride = require("heddle.transform.loop.guard_to_stride")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local tighten = require("heddle.transform.loop.tighten")
local walk = require("heddle.ir.walk")

local guard = {}

---@class GuardChoice: Choice
---@field inner Stmt the loop over the fastest range alone, cut down
---@field bounds Stmt[] name its ends

local SHORTEST = 32

---@param loop Stmt
---@param planner Planner
---@return GuardChoice[]
function guard.propose(loop, planner)
  if not reorder.is_free(loop) or #loop.body ~= 1 or loop.body[1].tag ~= "if" then return {} end
  local order, each, all = reorder.by_layout(loop), planner.trips(loop)
  local position, bounds = order[#order], {}
  local whole, name = loop.ranges[position], loop.ranges[position].var.name
  if loop.cut_down or ir.integer(whole.step) ~= 1 or each[position] < SHORTEST and not planner.random then return {} end
  local range, body = guard_to_stride(tighten(whole, loop.body))
  if range == whole then return {} end
  local first, last = ir.named(bounds, name .. "_from", range.lo), ir.named(bounds, name .. "_to", range.hi)
  local inner = ir.with(ir.loop({ ir.range(whole.var, first, last, range.step) }, body, loop), { cut_down = true })
  local choice = planner:choose(inner)
  return { {
    cost = all / math.max(each[position], 1) * choice.cost, decisive = true, order = order, inner = inner,
    bounds = bounds, grain = { [position] = choice.grain and choice.grain[1] },
    reason = ("only the %s that pass the condition"):format(name),
  } }
end

---@param loop Stmt
---@param choice GuardChoice
---@param planner Planner
---@return Stmt[]
function guard.apply(loop, choice, planner)
  local ranges, body = reorder.apply(loop, choice.order).ranges, ir.append({}, choice.bounds)
  ir.append(body, planner:lower { choice.inner })
  return (walk.clone { ir.loop({ table.unpack(ranges, 1, #ranges - 1) }, body, { loc = loop.loc }) })
end

return guard
