-- Does integer arithmetic in 16 bits wherever its values are sure to fit, as they mostly do when they come from bytes.
-- A vector then has twice the lanes. The result is for spreading over lanes only.
local effects = require("heddle.ir.effects")
local interval = require("heddle.analysis.intervals")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Shrink
---@field known table<Var|Expr, Interval>
---@field short table<Var, Var> what stands for each variable that fits
local Shrink = {}
Shrink.__index = Shrink

---@param expr Expr
---@return boolean
function Shrink:fits(expr)
  local bounds = interval(expr, self.known)
  return expr.type.class == "int" and expr.type.bytes > 2 and bounds[1] > -2 ^ 15 and bounds[2] < 2 ^ 15
end

---An expression that fits, as an `i16`.
---@param expr Expr
---@return Expr
function Shrink:in_short(expr)
  if expr.tag == "ref" or expr.tag == "const" then return ir.cast(types.i16, self.short[expr.var] or expr) end
  if expr.tag == "cast" then
    return self:fits(expr[1]) and self:in_short(expr[1]) or ir.cast(types.i16, self:rewritten(expr[1]))
  end
  local operands = {}
  for position, operand in ipairs(expr) do
    local tests = expr.tag == "select" and position == 1
    if not (tests or self:fits(operand)) then return ir.cast(types.i16, self:with_operands(expr)) end
    operands[position] = tests and self:rewritten(operand) or self:in_short(operand)
  end
  return ir.rebuild(expr, operands)
end

---@param expr Expr
---@return Expr
function Shrink:with_operands(expr)
  return walk.map_operands(expr, function(operand) return self:rewritten(operand) end)
end

---An expression in its own type.
---@param expr Expr
---@return Expr
function Shrink:rewritten(expr)
  if self:fits(expr) then return ir.cast(expr.type, self:in_short(expr)) end
  if expr.tag == "cast" and self:fits(expr[1]) then return ir.cast(expr.type, self:in_short(expr[1])) end
  if ir.comparisons[expr.op] and self:fits(expr[1]) and self:fits(expr[2]) then
    return ir.binary(expr.op, self:in_short(expr[1]), self:in_short(expr[2]))
  end
  return self:with_operands(expr)
end

---@param stmts Stmt[]
---@return Stmt[] the same list, if it reads nothing narrow
return function(stmts)
  local narrow = false
  walk.exprs(stmts, function(expr) narrow = narrow or expr.tag == "load" and expr.type.bytes == 1 end)
  if not narrow then return stmts end
  local self, written = setmetatable({ known = {}, short = {} }, Shrink), effects.of(stmts).written
  local function block(list)
    return walk.map(list, function(stmt)
      if stmt.tag == "let" and stmt.value and not written[stmt.var] and self:fits(stmt.value) then
        self.known[stmt.var], self.short[stmt.var] = interval(stmt.value, self.known), ir.var(stmt.var.name, types.i16)
        return ir.let(self.short[stmt.var], self:in_short(stmt.value))
      end
      return walk.map_stmt(stmt, function(expr) return self:rewritten(expr) end, block)
    end)
  end
  return block(stmts)
end
