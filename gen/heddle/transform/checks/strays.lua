-- Subscripts that may have any value, and so must reach no signed arithmetic on offsets before their checks do.
local checks = require("heddle.ir.checks")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local walk = require("heddle.ir.walk")

local strays = {}

---@param place Expr
---@return OpenSubscript[] those that no test ahead of the loop can vouch for
local function wild_subscripts(place)
  local found = {}
  for _, open in ipairs(checks.open(place)) do
    if open.condition.value then table.insert(found, open) end
  end
  return found
end

---@param stmts Stmt[]
---@return table<Buffer, boolean> those that some access reaches with such a subscript
function strays.buffers(stmts)
  local found, is_checked = {}, {}
  -- Vector code has its checks as statements already, whose last operands are the site and the dimension.
  walk.stmts(stmts, function(stmt)
    local check, condition = checks.parts(stmt)
    if check and condition.value then is_checked[check.operands[#check.operands - 1].value] = true end
    return not check
  end)
  walk.exprs(stmts, function(expr)
    if expr.unchecked and (is_checked[expr.unchecked] or wild_subscripts(expr)[1]) then found[expr.buffer] = true end
  end)
  return found
end

---@param operand Expr
---@return Expr
local function clamped(operand)
  local wild = operand.tag == "address" and wild_subscripts(operand[1]) or {}
  if not wild[1] then return operand end
  local place = operand[1]
  local subscripts = { table.unpack(place) }
  for _, open in ipairs(wild) do
    local lo, extent = table.unpack(open.operands)
    subscripts[open.position] = ir.call("min", ir.call("max", place[open.position], lo), ir.add(lo, extent))
  end
  return ir.address(ir.load(place.buffer, subscripts, place))
end

---@param node Expr|Stmt
---@return boolean?
local function is_hint(node)
  return node.operation and ops.intrinsics[node.operation].hint
end

---An address that is only a hint gets no check, so it is held near its array.
---@param stmts Stmt[]
---@return Stmt[]
function strays.clamped_in_hints(stmts)
  stmts = walk.map_exprs(stmts, function(expr) return is_hint(expr) and walk.map_operands(expr, clamped) or nil end)
  return walk.map_stmts(stmts, function(stmt) return is_hint(stmt) and walk.map_stmt(stmt, clamped) or nil end)
end

return strays
