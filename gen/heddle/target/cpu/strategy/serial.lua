-- Keeps a loop scalar, in the order of its arrays' layouts where that is free, and plans the loops inside it.
local cost = require("heddle.target.cpu.cost")
local ir = require("heddle.ir")
local predicate = require("heddle.rewrite.predicate")
local reorder = require("heddle.rewrite.reorder")
local walk = require("heddle.ir.walk")

local serial = {}

---@param loop Stmt
---@param planner Planner
---@return string
local function why_scalar(loop, planner)
  if reorder.scans(loop) then return "each step of a scan needs the one before" end
  if not loop.independent then return "its iterations depend on each other" end
  if planner.refusals[loop] then return planner.refusals[loop] end
  if walk.find(loop.body, function(stmt) return stmt.tag == "loop" end) then return "the loops inside do better" end
  return "vectors would cost more, as it is short or its accesses are not contiguous"
end

---@param loop Stmt
---@param planner Planner
---@return Choice[]
function serial.propose(loop, planner)
  local written = walk.map(loop.ranges, function(_, position) return position end)
  return { {
    cost = select(2, planner.trips(loop)) * cost.iteration(loop, planner:cost(loop.body)),
    order = reorder.is_free(loop) and reorder.by_layout(loop) or written,
    reason = "scalar: " .. why_scalar(loop, planner), recurses = true,
  } }
end

---@param loop Stmt
---@param choice Choice
---@param planner Planner
---@return Stmt[]
function serial.apply(loop, choice, planner)
  local body = planner:lower(reorder.scans(loop) and not planner.scalar and predicate.branchless(loop.body) or loop.body)
  return { ir.with(reorder.apply(loop, choice.order), { body = body, carries = false }) }
end

return serial
