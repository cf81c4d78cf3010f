-- Keeps a loop scalar, in the order of its arrays' layouts where that is free, and plans the loops inside it.
local branchless = require("heddle.target.cpu.branchless")
local cost = require("heddle.target.cpu.cost")
local ir = require("heddle.ir")
local prefetch = require("heddle.target.cpu.prefetch")
local reorder = require("heddle.transform.loop.reorder")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local serial = {}

local SMALL_BODY, LONG, GROUP = 10, 128, 8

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

---A long scalar loop of a few operations, in groups that share their loop test and prefetch the runs that they read.
---@param loop Stmt of one range
---@param planner Planner
---@return Stmt[]?
local function in_groups(loop, planner)
  local range = loop.ranges[1]
  local nested = walk.find(loop.body, function(stmt) return stmt.body end)
  if nested or unroll.size(loop.body) > SMALL_BODY then return nil end
  local ahead = planner.trips(loop)[1] >= LONG and prefetch.runs(loop, loop.body, range, GROUP) or {}
  if #ahead == 0 then return nil end
  return unroll.in_groups(range, GROUP, loop.body, function(stmts, whole)
    return whole and ir.append({ ir.when(planner.stream --[[@as Expr]], ahead) }, stmts) or stmts
  end)
end

---@param loop Stmt
---@param choice Choice
---@param planner Planner
---@return Stmt[]
function serial.apply(loop, choice, planner)
  local body = reorder.scans(loop) and not planner.scalar and branchless(loop.body) or loop.body
  local own = ir.with(reorder.apply(loop, choice.order), { body = planner:lower(body), carries = false })
  return #own.ranges == 1 and planner.machine.streams and in_groups(own, planner) or { own }
end

return serial
