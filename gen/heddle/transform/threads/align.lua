-- Aligns the inner loops of neighbouring threads. Where each starts at its own index and all end at one, they all start
-- at the earliest and sit out the steps that are not theirs, so a warp is at one index at a time and accesses coalesce.
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")

local align = {}

---@param launch Launch
---@param stmt Stmt
---@return boolean
function align.applies(launch, stmt)
  local range = stmt.tag == "loop" and #stmt.ranges == 1 and stmt.ranges[1]
  return range and ir.integer(range.step) == 1 and host.knows(launch, range.hi) and not host.knows(launch, range.lo)
end

---@param launch Launch
---@param body Stmt[] of an iteration; only its own loops are aligned
---@return Stmt[]
function align.loops(launch, body)
  local result = {}
  for _, stmt in ipairs(body) do
    if align.applies(launch, stmt) then
      local range = stmt.ranges[1]
      local own = ir.named(result, range.var.name .. "_own", range.lo)
      local first = ir.named(result, range.var.name .. "_earliest", ir.intrinsic("least_in_warp", own))
      local guarded = { ir.when(ir.le(own, range.var), stmt.body) }
      stmt = ir.with(stmt, { ranges = { ir.with(range, { lo = first }) }, body = guarded })
    end
    ir.append(result, stmt)
  end
  return result
end

return align
