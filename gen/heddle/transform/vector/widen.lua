-- The expressions of a loop that runs in vector lanes. Inactive lanes touch no memory that may be out of
-- bounds, never trap, and give 1 to whatever could raise a floating-point exception.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local lane_checks = require("heddle.transform.vector.checks")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local vector = require("heddle.ir.vector")
local walk = require("heddle.ir.walk")
local words = require("heddle.transform.vector.words")

---@class Mask
---@field active? Expr the lanes that run this code; all, when absent
---@field within? Expr the lanes whose index is inside the range; all, when absent
---@field maybe_empty? boolean

---@class Widener
---@field variation Variation
---@field options LaneOptions
---@field wide table<Var|Buffer, any> the vector form of each varying variable and local array
---@field declared_under table<Var|Buffer, Expr> the active lanes at each one's declaration
---@field widest integer
---@field ahead? Stmt[] runs just before the expression in hand; absent where that is not always evaluated
local Widener = {}
Widener.__index = Widener

---@param variation Variation
---@param options LaneOptions
---@return Widener
function Widener.new(variation, options)
  local self = { variation = variation, options = options, wide = {}, declared_under = {}, widest = 1 }
  for part, wide in pairs(options.private_parts or {}) do
    self.wide[part], self.widest = wide, math.max(self.widest, (part.type or part.element).bytes)
  end
  return setmetatable(self, Widener)
end

---@param reason string why the loop stays scalar
function Widener.refuse(reason)
  error { reason = reason }
end

---@param name Var|Buffer
---@param options { lanes: integer, mask_bytes: integer }
---@param new_name string
---@return any
function Widener.widened(name, options, new_name)
  local scalar = name.type or name.element --[[@as Scalar]]
  local type = types.vector(scalar == types.bool and types.signed(options.mask_bytes) or scalar, options.lanes)
  return ir.with(name, name.tag == "var" and { type = type, name = new_name, span_width = false }
    or { element = type, name = new_name, space = "local" })
end

---@param name Var|Buffer
---@param mask Mask
---@return any
function Widener:declare(name, mask)
  self.wide[name], self.declared_under[name] = self.widened(name, self.options, name.name), mask.active
  self:type(name.type or name.element)
  return self.wide[name]
end

---@param scalar ValueType
---@return Vector
function Widener:type(scalar)
  if scalar.name == "wide" then self.refuse("a bound that varies needs more than 64 bits") end
  self.widest = math.max(self.widest, scalar.bytes)
  local element = scalar == types.bool and types.signed(self.options.mask_bytes) or scalar
  return types.vector(element --[[@as Scalar]], self.options.lanes)
end

---@param mask Mask
---@param test Expr
---@return Mask
function Widener.narrow(mask, test)
  local active = mask.active and ir.binary("&", mask.active, ir.cast(mask.active.type, test)) or test
  return { active = active, within = mask.within, maybe_empty = true }
end

---Names a mask that the operands after the first would each write out again.
---@param test Expr
---@param expr Expr a select, `&&` or `||`
---@return Expr
function Widener:named(test, expr)
  local function uses_mask(node) return node.unchecked or self:first_guarded(node) end
  for position = 2, self.ahead and #expr or 0 do
    if walk.contains(expr[position], uses_mask) then return ir.named(self.ahead, "chosen", test) end
  end
  return test
end

---@param expr Expr
---@return boolean
local function is_check(expr)
  return expr.operation == "divisor" or expr.operation == "checked_end" or expr.operation == "checked_base"
end

---Whether a load may fault where no lane makes it. An inner array may have no memory at all, whatever its extents.
---@param expr Expr
---@param mask Mask
---@return boolean?
local function may_fault(expr, mask)
  return expr.unchecked ~= nil or mask.maybe_empty and expr.buffer and expr.buffer.inner
end

---The first lane's value of what is uniform or has a stride.
---@param expr Expr
---@param mask Mask
---@return Expr
function Widener:scalar(expr, mask)
  if not mask.maybe_empty then return expr end
  if may_fault(expr, mask) or effects.divides(expr) or effects.may_raise(expr) or is_check(expr) then
    return ir.select(vector.any(mask.active), expr, 0)
  end
  return walk.map_operands(expr, function(operand) return self:scalar(operand, mask) end)
end

---An element of a local array of vectors.
---@param place Expr
---@param mask Mask
---@return Expr
function Widener:element(place, mask)
  return ir.load(self.wide[place.buffer], walk.map(place, function(subscript)
    if not self.variation:uniform(subscript) then self.refuse("each index picks its own element of a local array") end
    return self:scalar(subscript, mask)
  end), place)
end

---Splits a gather's offset into the element that the uniform subscripts name and a vector for the others.
---@param place Expr
---@param mask Mask
---@return Expr base, Expr offsets
function Widener:scattered(place, mask)
  local buffer, offset = place.buffer, ir.expr(0)
  local base = ir.load(buffer, walk.map(place, function(subscript, dimension)
    if self.variation:uniform(subscript) then return self:scalar(subscript, mask) end
    local shift = subscript.op == "+" and ir.integer(subscript[2]) or 0
    local position = ir.sub(ir.sub(subscript, shift), buffer.lows[dimension])
    offset = ir.add(offset, ir.mul(position, buffer.strides[dimension]))
    return ir.add(buffer.lows[dimension], shift)
  end))
  -- Narrow indices stay narrow, so that they cost no lanes.
  if offset.tag == "cast" and offset[1].type == types.i32 then offset = offset[1] end
  return base, self:vector(offset, mask)
end

---@param place Expr
---@param mask Mask
---@param touching? Expr the lanes that may touch memory
---@return Addressing
function Widener:addressing(place, mask, touching)
  place = lane_checks.place(self, place, mask)
  local stride = self.variation:address_stride(place)
  if not stride then
    local base, offsets = self:scattered(place, mask)
    return { place = base, pattern = "scattered", spacing = offsets, mask = touching }
  end
  local first = ir.load(place.buffer, walk.map(place, function(subscript) return self:scalar(subscript, mask) end))
  if ir.integer(stride) == 1 then return { place = first, pattern = "whole", mask = touching } end
  if not touching then return { place = first, pattern = "strided", spacing = self:scalar(stride, mask) } end
  local type = self:type(types.i64)
  local offsets = ir.mul(vector.lane_numbers(type), vector.splat(type, self:scalar(stride, mask)))
  return { place = first, pattern = "scattered", spacing = offsets, mask = touching }
end

---@type table<string, fun(self: Widener, expr: Expr, mask: Mask): Expr>
local wideners = {}

---@param expr Expr
---@param mask Mask
---@return Expr
function Widener:vector(expr, mask)
  if self.variation:uniform(expr) then
    local type, value = self:type(expr.type), self:scalar(expr, mask)
    return vector.splat(type, expr.type == types.bool and ir.unary("-", ir.cast(type.element, value)) or value)
  end
  local stride = expr.tag ~= "cast" and self.variation:stride(expr)
  if not stride then return wideners[expr.tag](self, expr, mask) end
  return self:ramp(self:scalar(expr, mask), self:scalar(stride, mask))
end

---@param first Expr
---@param stride Expr
---@return Expr
function Widener:ramp(first, stride)
  local type = self:type(first.type)
  local steps = vector.lane_numbers(type)
  if ir.integer(stride) ~= 1 then steps = ir.mul(steps, vector.splat(type, ir.cast(first.type, stride))) end
  return ir.add(vector.splat(type, first), steps)
end

---A vector of the given type, to which only a mask ever needs converting.
---@param type ValueType
---@param expr Expr
---@param mask Mask
---@return Expr
function Widener:as(type, expr, mask)
  return ir.cast(type, self:vector(expr, mask))
end

---@param self Widener
function wideners.ref(self, expr)
  return ir.expr(self.wide[expr.var])
end

---@param self Widener
function wideners.load(self, place, mask)
  if self.wide[place.buffer] then
    local element = self:element(place, mask)
    if not (place.unchecked and mask.maybe_empty) then return element end
    return vector.choose(vector.any(mask.active), element, vector.splat(element.type --[[@as Vector]], 0))
  end
  local type = self:type(place.type == types.bool and types.u8 or place.type)
  local safe = not may_fault(place, mask) and self.variation:address_stride(place)
  local value = vector.load(type, self:addressing(place, mask, (safe and { mask.within } or { mask.active })[1]))
  return place.type == types.bool and ir.binary("!=", value, vector.splat(type, 0)) or value
end

---@param self Widener
function wideners.intrinsic(self, expr, mask)
  if not is_check(expr) then self.refuse("it has an operation with no vector form") end
  return lane_checks.value(self, expr, mask)
end

---@param self Widener
function wideners.unary(self, expr, mask)
  return ir.unary(expr.op == "!" and "~" or expr.op --[[@as "-"]], self:vector(expr[1], mask))
end

---The position of a node's first operand that must be 1 in inactive lanes, if any must.
---@param expr Expr
---@return integer?
function Widener:first_guarded(expr)
  if effects.divides(expr) then return 2 end
  if effects.may_raise(expr) then return expr.op == "/" and 2 or 1 end
  local orders = expr.op and expr.op:find("^[<>]=?$") or expr.name == "min" or expr.name == "max"
  if orders and self.options.meets_nan and expr[1].type.class == "float" then return 1 end
end

---The operands of a node, made harmless in inactive lanes.
---@param expr Expr
---@param mask Mask
---@return Expr[]
function Widener:operands(expr, mask)
  local operands = walk.map(expr, function(operand)
    -- A multiply-add negates a vector for nothing, but a scalar could no longer be broadcast straight from memory.
    local is_negated = expr.name == "madd" and operand.tag == "unary" and operand[1].tag == "load"
    return is_negated and ir.unary("-", self:vector(operand[1], mask)) or self:vector(operand, mask)
  end)
  for position = mask.active and self:first_guarded(expr) or #expr + 1, #expr do
    local operand, source = operands[position], expr[position]
    -- The root of a guarded operand is 1 already, and a real constant other than 0 is harmless beside a 1.
    local is_safe = source.name == "sqrt" and not self.variation:uniform(source)
      or #expr > 1 and source.tag == "const" and source.type.class == "float" and source.value ~= 0
    if not is_safe then
      operands[position] = vector.select(mask.active, operand, vector.splat(operand.type --[[@as Vector]], 1))
    end
  end
  return operands
end

---A comparison of two indices that move one apart from lane to lane, as one of lane numbers, which need no 64 bits.
---@param expr Expr
---@param mask Mask
---@return Expr?
function Widener:indices_compared(expr, mask)
  local left, right = self.variation:stride(expr[1]), self.variation:stride(expr[2])
  local drift = left and right and affine.difference(left, right)
  if drift ~= 1 and drift ~= -1 then return nil end
  local type, moving = self:type(types.bool), drift == 1 and 1 or 2
  local gap = ir.intrinsic("lane_gap", self:scalar(expr[moving], mask), self:scalar(expr[3 - moving], mask))
  local sides = { vector.lane_numbers(type), vector.splat(type, ir.cast(type.element, gap)) }
  return ir.binary(expr.op, sides[moving], sides[3 - moving])
end

---A quotient or remainder of 64-bit lanes, which compilers would work out one by one.
---@param op string
---@param dividend Expr
---@param divisor integer a power of two
---@return Expr
local function by_power_of_two(op, dividend, divisor)
  local function all(value) return vector.splat(dividend.type --[[@as Vector]], value) end
  local bias = ir.binary("&", ir.lt(dividend, all(0)), all(divisor - 1))
  if op == "%" then return ir.sub(ir.binary("&", ir.add(dividend, bias), all(divisor - 1)), bias) end
  return ir.binary(">>", ir.add(dividend, bias), all(math.floor(math.log(divisor, 2) + 0.5)))
end

---@param self Widener
function wideners.binary(self, expr, mask)
  if expr.op == "&&" or expr.op == "||" then
    local left = self:named(self:vector(expr[1], mask), expr)
    local right = self:vector(expr[2], self.narrow(mask, expr.op == "&&" and left or ir.unary("~", left)))
    -- Widening a mask costs less than narrowing one.
    local type = right.type.bytes > left.type.bytes and right.type or left.type
    return ir.binary(expr.op:sub(1, 1), ir.cast(type, left), ir.cast(type, right))
  end
  local compared = ir.comparisons[expr.op] and expr[1].type == types.i64 and self:indices_compared(expr, mask)
  if compared then return compared end
  local narrow = ir.comparisons[expr.op] and expr[1].type == types.i64 and words.compared(expr, self.variation)
  if narrow then return self:vector(narrow, mask) end
  local a, b = table.unpack(self:operands(expr, mask))
  -- The dividend is written three times, so it must be short.
  local divisor = expr.type == types.i64 and (expr.op == "/" or expr.op == "%") and ir.integer(expr[2])
  if divisor and divisor > 1 and divisor & divisor - 1 == 0 and unroll.size { ir.perform("evaluate", expr) } <= 4 then
    return by_power_of_two(expr.op, a, divisor)
  end
  if expr[1].type == types.bool and expr.op == "!=" then return ir.binary("^", a, ir.cast(a.type, b)) end
  -- True is -1 in a mask, which reverses the order of two of them.
  if expr[1].type == types.bool then a, b = b, a end
  return ir.binary(expr.op, a, ir.cast(a.type, b))
end

---@param self Widener
function wideners.select(self, expr, mask)
  -- Checks stand ahead of the statement, so they need a mask even where all lanes choose alike.
  if self.variation:uniform(expr[1]) and not effects.may_fail { ir.perform("evaluate", expr[2], expr[3]) } then
    local ahead = self.ahead
    self.ahead = nil
    local yes = self:vector(expr[2], mask)
    local no = self:as(yes.type, expr[3], mask)
    self.ahead = ahead
    return vector.choose(self:scalar(expr[1], mask), yes, no)
  end
  local test = self:named(self:vector(expr[1], mask), expr)
  local yes = self:vector(expr[2], self.narrow(mask, test))
  return vector.select(test, yes, self:as(yes.type, expr[3], self.narrow(mask, ir.unary("~", test))))
end

---@param self Widener
function wideners.cast(self, expr, mask)
  local stride = types.is_integer(expr.type) and expr[1].type.class == "int" and self.variation:stride(expr[1])
  -- Truncation commutes with a ramp, as long as its arithmetic wraps.
  if stride and expr.type.bytes < expr[1].type.bytes then
    local first = ir.cast(types["u" .. expr.type.bytes * 8], self:scalar(expr[1], mask))
    return ir.cast(self:type(expr.type), self:ramp(first, affine.normal(self:scalar(stride, mask))))
  end
  local truncates = types.is_integer(expr.type) and expr.type.bytes <= 4 and expr[1].type == types.i64
  local low = truncates and words.low(expr[1], self.variation)
  if low then return self:vector(ir.cast(expr.type, low), mask) end
  -- An index mostly fits in 32 bits, from which every instruction set converts.
  local step = expr.type.class == "float" and expr[1].type == types.i64 and self.variation:stride(expr[1])
  if step and math.abs(ir.integer(step) or math.huge) <= 1024 then
    local first, type = self:scalar(expr[1], mask), self:type(expr.type)
    return vector.choose(ir.intrinsic("is_short", first),
      ir.cast(type, self:ramp(ir.cast(types.i32, first), step)),
      ir.typed("ramp", type, first, step))
  end
  local value = self:vector(expr[1], mask)
  if expr.type == types.bool then return ir.binary("!=", value, vector.splat(value.type --[[@as Vector]], 0)) end
  return ir.cast(self:type(expr.type), expr[1].type == types.bool and ir.unary("-", value) or value)
end

---@param self Widener
function wideners.call(self, expr, mask)
  local operands = self:operands(expr, mask)
  local first, type = operands[1], operands[1].type --[[@as Vector]]
  if expr.name == "isnan" then return ir.binary("!=", first, first) end
  if expr.type == types.bool then
    -- Only tests of equality are quiet about NaN.
    local infinite = ir.eq(ir.call("abs", first), vector.splat(type, ir.const(type.element, math.huge)))
    return expr.name == "isinf" and infinite or ir.binary("&", ir.eq(first, first), ir.unary("~", infinite))
  end
  return ir.cast(self:type(expr.type), ir.call(expr.name, table.unpack(operands)))
end

return Widener
