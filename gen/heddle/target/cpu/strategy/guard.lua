-- For a body under a condition that bounds an index, as in a triangular loop: the range is cut down to the indices
-- that pass, and what is left is planned like any other loop.
local ir = require("heddle.ir")
local narrow = require("heddle.rewrite.narrow")
local reorder = require("heddle.rewrite.reorder")

local guard = {}

---@type table<Stmt, Stmt|false>
local narrowed = setmetatable({}, { __mode = "k" })

---The loop over the fastest range alone, cut down.
---@param loop Stmt
---@param order integer[]
---@return Stmt|false
local function cut_down(loop, order)
  local whole = loop.ranges[order[#order]]
  if ir.integer(whole.step) ~= 1 then return false end
  local range, body = narrow(whole, loop.body)
  return range ~= whole and ir.loop({ range }, body, loop)
end

---@param loop Stmt
---@param planner Planner
---@return Choice[]
function guard.propose(loop, planner)
  if not reorder.is_free(loop) or #loop.body ~= 1 or loop.body[1].tag ~= "if" then return {} end
  local order, each, all = reorder.by_layout(loop), planner.trips(loop)
  if narrowed[loop] == nil then narrowed[loop] = cut_down(loop, order) end
  local inner, position = narrowed[loop], order[#order]
  if not inner or each[position] < 32 and not planner.random then return {} end
  local choice = planner:choose(inner)
  return { {
    cost = all / select(2, planner.trips(inner)) * choice.cost, decisive = true, order = order,
    grain = { [position] = choice.grain and choice.grain[1] },
    reason = ("only the %s that pass the condition: %s"):format(loop.ranges[position].var.name, choice.reason),
  } }
end

---@param loop Stmt
---@param choice Choice
---@param planner Planner
---@return Stmt[]
function guard.apply(loop, choice, planner)
  local ranges = reorder.apply(loop, choice.order).ranges
  return { ir.loop({ table.unpack(ranges, 1, #ranges - 1) }, planner:lower { narrowed[loop] }, { loc = loop.loc }) }
end

return guard
