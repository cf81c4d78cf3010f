-- Conversions between the types of values: the explicit ones, those of an assignment, and those that bring the
-- operands of an operation to one type.
local fold = require("heddle.ir.fold")
local ir = require("heddle.ir")
local scalars = require("heddle.ir.types")
local types = require("heddle.front.types")
local values = require("heddle.front.values")

local convert = {}

---Converts to `i64`. Signed overflow is undefined, so sums and products are widened operand by operand, which keeps
---them affine.
---@param expr Expr
---@return Expr
local function widen(expr)
  if expr.type ~= scalars.i32 then return ir.cast(scalars.i64, expr) end
  if expr.tag == "cast" and expr[1].var and expr[1].var.fits_i32 then return expr[1] end
  if expr.tag == "binary" and expr.op:find("^[-+*]$") then return ir.binary(expr.op, widen(expr[1]), widen(expr[2])) end
  return ir.cast(scalars.i64, expr)
end

---@class Var
---@field fits_i32? boolean the counter of a loop that the author declared narrower

---A real value as another real type, as a cast would give it.
---@param value Value
---@param type Type
---@return Expr
function convert.cast(value, type)
  ---@cast type Scalar
  local expr = value.expr
  if type == scalars.f32 and value.as_f32 then return value.as_f32() end
  if type == scalars.u32 and value.as_u32 then return value.as_u32 end
  if expr.tag == "select" and expr.type ~= type and (expr[2].tag == "const" or expr[3].tag == "const") then
    return ir.select(expr[1], convert.cast(values.scalar(expr[2]), type), convert.cast(values.scalar(expr[3]), type))
  elseif type == scalars.bool and expr.type ~= type and expr.tag ~= "const" then
    return ir.binary("!=", ir.cast(types.promoted(expr.type) --[[@as Scalar]], expr), 0)
  elseif type == scalars.f64 and expr.tag == "const" and expr.type == scalars.i64 then
    return ir.const(type, expr.value)
  end
  return type == scalars.i64 and widen(expr) or ir.cast(type, expr)
end

---The type that an untyped constant takes beside an operand of type `other`.
---@param value Value
---@param other Type
---@return Type
local function adopted(value, other)
  if value.kind == "complex" then
    return types.complex(other.class ~= "float" and scalars.f64
      or types.common(adopted(value.re, other), adopted(value.im, other)))
  end
  ---@cast other Scalar
  local known = values.known(value)
  if value.type == scalars.f64 then
    if other ~= scalars.f32 then return value.type end
    local narrow = known and fold.convert(other, scalars.f64, known)
    local is_lost = narrow and narrow ~= known and (narrow == 0 or math.abs(narrow --[[@as number]]) == math.huge)
    return is_lost and value.type or other
  end
  if other.class == "float" then return other end
  local fits = known and other.class ~= "bool" and (known >= 0 or other.class == "int")
    and fold.wrap(other, known --[[@as integer]]) == known
  return fits and other or value.type
end

---The type in which numbers are combined, and whether the result stays untyped.
---@param operands Value[]
---@return Type type, boolean untyped
function convert.common(operands)
  local typed
  for _, operand in ipairs(operands) do
    if not operand.untyped then typed = types.common(typed or operand.type, operand.type) end
  end
  local type = typed
  for _, operand in ipairs(operands) do
    local own = operand.untyped and typed and adopted(operand, typed.real or typed) or operand.type
    type = types.common(type or own, own)
  end
  return type, not typed
end

---`convert.common` for the operands of one of C's operators, where a constant and a 32-bit integer may meet as `u32`.
---@param a Value
---@param b Value
---@return Type type, boolean untyped
function convert.usual(a, b)
  local constant, other = a, b
  if b.untyped then constant, other = b, a end
  if not other.untyped and values.as_u32(constant) then
    local promoted = types.promoted(other.type)
    if promoted == scalars.u32 or promoted == scalars.i32 and constant.as_u32 then return scalars.u32, false end
  end
  return convert.common { a, b }
end

---Converts a number or record as an assignment does, or as a cast does when `explicit`.
---@param ctx Context
---@param value Value
---@param type Type
---@param node Node
---@param explicit? boolean
---@return Value
function convert.value(ctx, value, type, node, explicit)
  if not types.is_number(type) then
    if value.type ~= type or value.kind == "type" then values.refuse(ctx, node, "a " .. types.show(type), value) end
    return value
  end
  if values.number(ctx, value, node).type == type and not value.untyped then return value end
  if type.real then
    return values.complex(values.scalar(convert.cast(value.re or value, type.real)),
      values.scalar(value.im and convert.cast(value.im, type.real) or ir.const(type.real, 0)))
  elseif value.re and not explicit then
    ctx:fail(node, "a %s does not convert to %s by itself; write .re, abs(...) or %s(...)", value.type.name, type.name,
      type.name)
  elseif value.type.class == "float" and scalars.is_integer(type --[[@as Scalar]]) and not explicit then
    ctx:fail(node, "an %s does not convert to %s by itself; write %s(...), which truncates", value.type.name,
      type.name, type.name)
  end
  if type == scalars.bool then return values.scalar(convert.truth(ctx, value, node)) end
  return values.scalar(convert.cast(value.re or value, type))
end

---@param ctx Context
---@param value Value
---@param node Node
---@return Expr
function convert.truth(ctx, value, node)
  if values.number(ctx, value, node).kind == "scalar" then return convert.cast(value, scalars.bool) end
  return ir.either(convert.cast(value.re, scalars.bool), convert.cast(value.im, scalars.bool))
end

---@param ctx Context
---@param value Value
---@param node Node
---@return Expr # an `i64`
function convert.integer(ctx, value, node)
  if value.kind ~= "scalar" then values.refuse(ctx, node, "an integer", value) end
  if value.type.class == "float" then
    ctx:fail(node, "expected an integer, not an %s; write i64(...), which truncates", value.type.name)
  end
  return convert.cast(value, scalars.i64)
end

---Evaluates an integer that must be known at generation time.
---@param ctx Context
---@param node Node
---@param what string
---@param least integer
---@param most integer
---@return integer
function convert.fixed_integer(ctx, node, what, least, most)
  local known = ir.integer(convert.integer(ctx, ctx:evaluate(node), node))
    or ctx:fail(node, "%s must be known at generation time", what)
  if known < least or known > most then
    ctx:fail(node, "%s must be from %d to %s%d, not %d", what, least, most > 8 and "the limit of " or "", most, known)
  end
  return known
end

return convert
