-- Does integer arithmetic in 16 bits, or in 8, wherever its values are sure to fit, as they mostly do when they come
-- from bytes. A vector then has more lanes. The result is only for vectorising.
local effects = require("heddle.ir.effects")
local interval = require("heddle.analysis.intervals")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local FULL = 255
-- No instruction does these to bytes.
local NOT_ON_BYTES = { ["*"] = true, ["/"] = true, ["%"] = true, ["<<"] = true, [">>"] = true, abs = true }

---@class ShortLanes
---@field type Scalar
---@field known table<Var|Expr, Interval>
---@field short table<Var, Var> what stands for each variable that fits
local ShortLanes = {}
ShortLanes.__index = ShortLanes

---@param expr Expr
---@return boolean
function ShortLanes:fits(expr)
  local bounds = interval(expr, self.known)
  if expr.type.class ~= "int" or expr.type.bytes <= 2 then return false end
  if self.type == types.i16 then return bounds[1] > -2 ^ 15 and bounds[2] < 2 ^ 15 end
  return bounds[1] >= 0 and bounds[2] <= FULL and not NOT_ON_BYTES[expr.op or expr.name]
end

---An expression that fits, in the narrow type.
---@param expr Expr
---@return Expr
function ShortLanes:in_short(expr)
  if expr.tag == "ref" or expr.tag == "const" then return ir.cast(self.type, self.short[expr.var] or expr) end
  if expr.tag == "cast" then
    return self:fits(expr[1]) and self:in_short(expr[1]) or ir.cast(self.type, self:rewritten(expr[1]))
  end
  local operands = {}
  for position, operand in ipairs(expr) do
    local tests = expr.tag == "select" and position == 1
    if not (tests or self:fits(operand)) then return ir.cast(self.type, self:with_operands(expr)) end
    operands[position] = tests and self:rewritten(operand) or self:in_short(operand)
  end
  return ir.rebuild(expr, operands)
end

---A sum of bytes as a byte, which stops at 255.
---@param expr Expr
---@return Expr?
function ShortLanes:saturated(expr)
  if self.type ~= types.u8 then return nil end
  if self:fits(expr) then return self:in_short(expr) end
  local a = expr.op == "+" and self:fits(expr[2]) and self:saturated(expr[1])
  if not a then return nil end
  local b = self:in_short(expr[2])
  return ir.add(ir.call("min", a, ir.binary("^", b, FULL)), b)
end

---@param expr Expr
---@return Expr
function ShortLanes:with_operands(expr)
  return walk.map_operands(expr, function(operand) return self:rewritten(operand) end)
end

---An expression in its own type.
---@param expr Expr
---@return Expr
function ShortLanes:rewritten(expr)
  if self:fits(expr) then return ir.cast(expr.type, self:in_short(expr)) end
  if expr.tag == "cast" and self:fits(expr[1]) then return ir.cast(expr.type, self:in_short(expr[1])) end
  if ir.comparisons[expr.op] and self:fits(expr[1]) and self:fits(expr[2]) then
    return ir.binary(expr.op, self:in_short(expr[1]), self:in_short(expr[2]))
  end
  return self:with_operands(expr)
end

---The variables of which more is asked than how they compare with constants that a saturated byte can tell apart.
---@param stmts Stmt[]
---@return table<Var, boolean>
local function needed_whole(stmts)
  local needed = {}
  walk.exprs(stmts, function(expr)
    local constant = ir.comparisons[expr.op] and expr[1].var and ir.integer(expr[2])
    if constant and constant >= 0 and constant < FULL then return false end
    if expr.var then needed[expr.var] = true end
  end)
  return needed
end

---@param stmts Stmt[]
---@param type Scalar `i16` or `u8`
---@return Stmt[] the same list, if it reads nothing narrow
return function(stmts, type)
  if not walk.any(stmts, function(expr) return expr.tag == "load" and expr.type.bytes == 1 end) then return stmts end
  local self, written = setmetatable({ type = type, known = {}, short = {} }, ShortLanes), effects.of(stmts).written
  local whole = needed_whole(stmts)
  local function block(list)
    return walk.map(list, function(stmt)
      local value = stmt.tag == "let" and not written[stmt.var] and stmt.value or nil
      ---@cast value Expr where it is used
      local fits = value and self:fits(value)
      local short = fits and self:in_short(value) or value and not whole[stmt.var] and self:saturated(value)
      if not short then return walk.map_stmt(stmt, function(expr) return self:rewritten(expr) end, block) end
      self.known[stmt.var] = fits and interval(value, self.known) or { 0, FULL }
      self.short[stmt.var] = ir.var(stmt.var.name, type)
      return ir.let(self.short[stmt.var], short)
    end)
  end
  return block(stmts)
end
