-- Periodic subscripts without a division, which a GPU lacks. The remainder of a sum, as in `(i + 1) % n`, mostly takes
-- at most one subtraction, so that is tried first.
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param expr Expr
---@return Expr?
local function wrapped(expr)
  if expr.type ~= types.i64 or expr.op ~= "%" and not (expr.tag == "call" and expr.name == "mod") then return nil end
  if ir.integer(expr[2]) or expr[1].op ~= "+" and expr[1].op ~= "-" then return nil end
  return ir.intrinsic(expr.op == "%" and "near_rem" or "near_mod", expr[1], expr[2])
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, function(stmt)
    return walk.map_stmt(stmt, function(expr) return walk.map_expr(expr, wrapped) end)
  end)
end
