-- Multiply-add contraction. It is decided once, on the statements as the author wrote them, so that every schedule
-- rounds alike. No later pass may make a `madd` or take one apart, and the compilers are kept from adding their own.
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local multiply_add = {}

---@param expr Expr
---@return Expr?
local function contracted(expr)
  if expr.tag ~= "binary" or expr.type.class ~= "float" or expr.op ~= "+" and expr.op ~= "-" then return nil end
  local a, b = expr[1], expr[2]
  local function signed(operand) return expr.op == "-" and ir.unary("-", operand) or operand end
  -- The right product first, so that a chain of them accumulates into its head.
  if b.op == "*" then return ir.call("madd", signed(b[1]), b[2], a) end
  if a.op == "*" then return ir.call("madd", a[1], a[2], signed(b)) end
end

---Joins each real product with the sum that takes it. No local or store may have been written out yet.
---@param stmts Stmt[]
---@return Stmt[]
function multiply_add.contract(stmts)
  return walk.map_exprs(stmts, contracted)
end

---Rounds every product again, for the reference.
---@param stmts Stmt[]
---@return Stmt[]
function multiply_add.separate(stmts)
  return walk.map_exprs(stmts, function(expr)
    return expr.name == "madd" and ir.add(ir.mul(expr[1], expr[2]), expr[3]) or nil
  end)
end

---@param expr Expr
---@param is_factor? boolean whether it is multiplied, divided or compared, and so cannot reach a sum
---@return Expr
local function pinned(expr, is_factor)
  local takes_factors = expr.op == "*" or expr.op == "/" and expr[2].tag ~= "const" or ir.comparisons[expr.op]
  expr = walk.map_operands(expr, pinned, takes_factors)
  if expr.op ~= "*" or expr.type.class ~= "float" or is_factor then return expr end
  -- nvcc would not fold a pinned product, nor what is computed from it.
  if expr[1].value and expr[2].value then return ir.const(expr.type, expr[1].value * expr[2].value) end
  return ir.call("mul", expr[1], expr[2])
end

---Writes the real products that might reach a sum as `mul`, which nvcc cannot contract. It has no pragma for that.
---@param stmts Stmt[]
---@return Stmt[]
function multiply_add.pin(stmts)
  return walk.map_stmts(stmts, function(stmt)
    return walk.map_stmt(stmt, function(expr) return pinned(expr) end)
  end)
end

return multiply_add
