-- Sums of absolute differences. A GPU adds one in a single instruction, which nvcc does not choose by itself.
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---Whether an `i32` is so small that a difference of two cannot wrap.
---@param expr Expr
---@return boolean
local function is_small(expr)
  return expr.tag == "cast" and types.is_integer(expr[1].type) and expr[1].type.bytes <= 2
end

---@param expr Expr
---@return Expr?
local function fused(expr)
  local term = expr.op == "+" and expr.type == types.i32 and expr[2]
  local difference = term and term.tag == "call" and term.name == "abs" and term[1]
  if difference and difference.op == "-" and is_small(difference[1]) and is_small(difference[2]) then
    return ir.intrinsic("add_distance", expr[1], difference[1], difference[2])
  end
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_exprs(stmts, fused)
end
