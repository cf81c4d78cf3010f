-- Numbers the iterations of a nest through, so that any rank and any extents fill whole blocks, and finds the indices
-- again from a number.
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")

---@class Digit
---@field name string
---@field count Expr known on the host

---@class Numbering
---@field digits Digit[] fastest first
---@field size Expr
---@field private divisors Expr[]
local Numbering = {}
Numbering.__index = Numbering

---@param entry Entry
---@param digits Digit[] fastest first
---@param name? string of their product
---@return Numbering
function Numbering.new(entry, digits, name)
  local size = ir.expr(1)
  for _, digit in ipairs(digits) do size = simt.times(size, digit.count) end
  local self = setmetatable({ digits = digits, size = entry:value(name or "items", size), divisors = {} }, Numbering)
  for position = 1, #digits - 1 do
    local digit = digits[position]
    self.divisors[position] = ir.integer(digit.count) and ir.expr(math.max(1, digit.count.value))
      or entry:value("by_" .. digit.name, ir.intrinsic("divide_by", digit.count, self.size))
  end
  return self
end

---One digit for each range.
---@param entry Entry
---@param ranges Range[] fastest first
---@param name? string
---@return Numbering
function Numbering.of_ranges(entry, ranges, name)
  local digits = {}
  for position, range in ipairs(ranges) do
    digits[position] = { name = range.var.name, count = entry:count(range) }
  end
  return Numbering.new(entry, digits, name)
end

---@param number Operand less than the size
---@return Expr[] digits, Stmt[] statements that they need
function Numbering:decode(number)
  local values, stmts, rest = {}, {}, ir.expr(number)
  for position, divisor in ipairs(self.divisors) do
    local quotient, count = ir.var("after_" .. self.digits[position].name), ir.integer(divisor)
    if count then
      local unsigned = (ir.integer(self.size) or math.huge) < 1 << 32 and types.u32 or types.u64
      ir.append(stmts, ir.let(quotient, ir.cast(types.i64, ir.div(ir.cast(unsigned, rest), count))))
    else
      ir.append(stmts, ir.let(quotient, ir.intrinsic("quotient", rest, divisor)))
    end
    values[position] = ir.sub(rest, ir.mul(quotient, count or structs.get(divisor, "count")))
    rest = ir.expr(quotient)
  end
  values[#self.digits] = rest
  return values, stmts
end

---Declares an index for each range, from its position there.
---@param ranges Range[]
---@param values Expr[]
---@param stmts Stmt[] gets the declarations
---@return Substitution
function Numbering.declare(ranges, values, stmts)
  local indices = {}
  for position, range in ipairs(ranges) do
    indices[range.var] = ir.with(range.var)
    ir.append(stmts, ir.let(indices[range.var], ir.add(range.lo, ir.mul(values[position], range.step))))
  end
  return indices
end

---The indices of one iteration of the ranges that the numbering was made of.
---@param ranges Range[]
---@param number Operand
---@return Substitution indices, Stmt[] declarations
function Numbering:indices(ranges, number)
  local values, stmts = self:decode(number)
  return Numbering.declare(ranges, values, stmts), stmts
end

return Numbering
