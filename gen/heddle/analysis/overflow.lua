-- Proofs are about the integers of mathematics, and a kernel's integers wrap and narrow. This rewrites an expression
-- as `i64` arithmetic with the same value, on the proviso that some of its parts fit their types.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")

local overflow = {}

---A value must lie in lo..lo + extent.
---@class Proviso
---@field value Expr
---@field lo Expr
---@field extent Expr
---@field undefined boolean or else signed arithmetic overflows or comes near it, as no valid call makes it

---@class Lifting
---@field known System
---@field magnitudes table<Var, number>
---@field is_data fun(expr: Expr): boolean no test ahead of its launch can see its value
---@field provisos Proviso[]

local RING = { ["+"] = true, ["-"] = true, ["*"] = true }
local KEEPS_RANGE = { ["%"] = true, ["&"] = true, mod = true, min = true, max = true }
local QUOTIENTS = { ["/"] = true, floordiv = true }

-- Stands for the limits of 64 bits, with room for the arithmetic of a proof.
local WIDEST = 1 << 61

---@param self Lifting
---@param value Expr
---@param type ValueType
---@param undefined? boolean
---@return Expr? value unless it may not fit and nothing can find out
local function fitting(self, value, type, undefined)
  local is_signed = type.class == "int"
  if is_signed and bounds.magnitude(value, self.magnitudes) < 2.0 ^ (8 * type.bytes - 1) then return value end
  local least, greatest = types.limits(type --[[@as Scalar]])
  if type.bytes == 8 then least, greatest = is_signed and -WIDEST or 0, WIDEST - 1 end
  ---@cast least integer
  ---@cast greatest integer
  local form = affine.of(value)
  local is_small = type.bytes == 8 and bounds.magnitude(value, self.magnitudes) <= 2.0 ^ 63
  if inequalities.implies(self.known, inequalities.scaled(form, 1, -least))
    and (is_small and not is_signed or inequalities.implies(self.known, inequalities.scaled(form, -1, greatest))) then
    return value
  end
  if self.is_data(value) then return nil end
  table.insert(self.provisos, {
    value = value, lo = ir.expr(least), extent = ir.expr(greatest - least + 1), undefined = undefined or false,
  })
  return value
end

---Whether one integer type has all the values of another.
---@param type ValueType
---@param other ValueType
---@return boolean
local function includes(type, other)
  return type.bytes > other.bytes and (type.class == "int" or other.class == "uint")
end

---@param self Lifting
---@param expr Expr
---@param may_wrap? boolean
---@return Expr?
local function by_operands(self, expr, may_wrap)
  local type, op, constant = expr.type, expr.op or expr.name, expr[2] and ir.integer(expr[2]) or 0
  if expr.tag == "cast" then
    local inner = types.is_integer(expr[1].type) and overflow.lifted(self, expr[1]) or nil
    return inner and (includes(type, expr[1].type) and inner or fitting(self, inner, type))
  end
  local shifts = (op == "<<" or op == ">>") and constant > 0 and constant < 31
  if not (RING[op] or KEEPS_RANGE[op] or QUOTIENTS[op] and constant > 0 or shifts or expr.tag == "select") then
    return nil
  end
  local operands = {}
  for position, operand in ipairs(expr) do
    local is_condition = operand.type == types.bool
    operands[position] = is_condition and operand or overflow.lifted(self, operand, RING[op] and type == types.i64)
    if not operands[position] then return nil end
  end
  local value = op == "<<" and ir.mul(operands[1], 1 << constant) or ir.rebuild(expr, operands)
  if not (RING[op] or op == "<<") or may_wrap and type == types.i64 then return value end
  return fitting(self, value, type, type.class == "int")
end

---@param self Lifting gets the provisos
---@param expr Expr an integer
---@param may_wrap? boolean its value is wanted only modulo 2^64, as that of a subscript is
---@return Expr? nothing if signed arithmetic on data may overflow
function overflow.lifted(self, expr, may_wrap)
  local earlier = #self.provisos
  local value = expr.tag ~= "load" and expr[1] and by_operands(self, expr, may_wrap)
  if value then return value end
  for position = #self.provisos, earlier + 1, -1 do self.provisos[position] = nil end
  -- An affine form would look through these.
  local source = expr.tag == "cast" and expr[1].type
  local widens = source and source.class == "int" and source.bytes < expr.type.bytes
  if expr.type.class == "int" and (RING[expr.op] or widens) then return nil end
  local atom = ir.cast(types.i64, expr)
  if expr.type == types.u64 then return fitting(self, atom, types.u64) end
  return atom
end

return overflow
