-- Fuses each real multiplication with the addition that takes it. Done once, before any loop is split, it makes every
-- copy of a body round alike.
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@param expr Expr
---@return Expr?
local function fuse(expr)
  if expr.tag ~= "binary" or expr.type.class ~= "float" or expr.op ~= "+" and expr.op ~= "-" then return nil end
  local a, b = expr[1], expr[2]
  local function signed(operand) return expr.op == "-" and ir.unary("-", operand) or operand end
  -- The right product first, so that a chain of them accumulates into its head.
  if b.op == "*" then return ir.call("madd", signed(b[1]), b[2], a) end
  if a.op == "*" then return ir.call("madd", a[1], a[2], signed(b)) end
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_exprs(stmts, fuse)
end
