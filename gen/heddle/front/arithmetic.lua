-- C's operators on numbers, real and complex. Constants fold here; other floating-point arithmetic is left as it is
-- written.
local complex = require("heddle.front.complex")
local convert = require("heddle.front.conversions")
local ir = require("heddle.ir")
local scalars = require("heddle.ir.types")
local types = require("heddle.front.types")
local values = require("heddle.front.values")

local arithmetic = {}

local ON_FLOATS = {
  ["+"] = function(a, b) return a + b end,
  ["-"] = function(a, b) return a - b end,
  ["*"] = function(a, b) return a * b end,
  ["/"] = function(a, b) return a / b end,
  ["<"] = function(a, b) return a < b end,
  [">"] = function(a, b) return a > b end,
  ["<="] = function(a, b) return a <= b end,
  [">="] = function(a, b) return a >= b end,
  ["=="] = function(a, b) return a == b end,
  ["!="] = function(a, b) return a ~= b end,
}

---@param op string
---@param a Expr
---@param b Expr
---@param untyped boolean
---@return Value
local function combine(op, a, b, untyped)
  local is_comparison = ir.comparisons[op]
  if a.type.class == "float" and a.tag == "const" and b.tag == "const" then
    -- An f64 has bits enough that rounding its result again gives the right f32.
    local result = ON_FLOATS[op](a.value, b.value)
    return is_comparison and values.constant(result) or values.scalar(ir.const(a.type, result), untyped)
  end
  return values.scalar(ir.binary(op, a, b), untyped and not is_comparison)
end

---Notes on the result of an operation on constants what C gives, where C computes it as `unsigned`. A result that
---needs more than 32 bits was meant to be wide.
---@param result Value
---@param op string
---@param a Value
---@param b Value
---@return Value result
local function with_u32(result, op, a, b)
  local is_unsigned = a.as_u32 or b.as_u32 and op ~= "<<" and op ~= ">>"
  local known, left, right = result.untyped and ir.integer(result.expr), values.as_u32(a), values.as_u32(b)
  if is_unsigned and left and right and known and known >= -(1 << 32) and known < 1 << 32 then
    local narrow = ir.binary(op, left, right)
    result.as_u32 = narrow.tag == "const" and narrow or nil
  end
  return result
end

---A shift by a count that is not constant, which is taken modulo the width. Bits may be shifted into the sign.
---@param op string
---@param value Expr
---@param count Expr
---@return Expr
local function shifted(op, value, count)
  local type, most = value.type, value.type.bytes * 8 - 1
  local mask = count.op == "&" and ir.integer(count[2])
  count = ir.cast(type, count)
  if not mask or mask & ~most ~= 0 then count = ir.binary("&", count, most) end
  if op == ">>" then return ir.binary(op, value, count) end
  return ir.cast(type, ir.binary(op, ir.cast(scalars["u" .. most + 1], value), count))
end

---Notes where the author wrote an integer division, unless it has folded away.
---@param ctx Context
---@param quotient Expr
---@param divisor Expr
---@param node Node
---@return Expr
function arithmetic.located(ctx, quotient, divisor, node)
  local is_division = scalars.is_integer(quotient.type) and quotient[2] and ir.key(quotient[2]) == ir.key(divisor)
  return is_division and ir.with(quotient, { loc = ctx:locate(node) }) or quotient
end

---@param ctx Context
---@param op string
---@param a Value
---@param b Value
---@param node Node
---@return Value
local function on_reals(ctx, op, a, b, node)
  local type, untyped = convert.usual(a, b)
  if type.class == "float" and not ON_FLOATS[op] then
    ctx:fail(node, "'%s' takes integers, not %s%s", op, type.name,
      op == "%" and "; write fmod(x, y)" or op == "^" and "; write pow(x, y) for a power" or "")
  end
  local known = values.known(b)
  if op == "<<" or op == ">>" then
    type = types.promoted(a.type)
    if math.type(known) and (known < 0 or known >= type.bytes * 8) then
      ctx:fail(node, "%s cannot be shifted by %d bits", type.name, known)
    end
    if not known then return values.scalar(shifted(op, convert.cast(a, type), b.expr)) end
    return with_u32(combine(op, convert.cast(a, type), convert.cast(b, scalars.i32), untyped), op, a, b)
  elseif (op == "/" or op == "%") and type.class ~= "float" and known == 0 then
    ctx:fail(node, "this divides an integer by zero")
  end
  local left, right = convert.cast(a, type), convert.cast(b, type)
  local result = combine(op, left, right, untyped)
  -- Uniformity goes by what is written, so in a league `rank * 0` must not become a constant yet.
  if ctx.league and result.expr.tag == "const" and not (left.tag == "const" and right.tag == "const") then
    local unfolded = { tag = "binary", type = type, op = op, left, right } ---@type any
    return values.scalar(unfolded)
  end
  if op == "/" or op == "%" then result.expr = arithmetic.located(ctx, result.expr, right, node) end
  return with_u32(result, op, a, b)
end

---@param expr Expr
---@return Expr?
local function negated(expr)
  return expr.tag == "unary" and expr.op == "-" and expr[1] or nil
end

---An operation on parts of complex numbers, where nil is a part that is absent. Signs move outward, which is exact.
---@param op string
---@param a? Expr
---@param b? Expr
---@param untyped boolean
---@return Expr?
local function on_parts(op, a, b, untyped)
  if op == "*" or op == "/" then
    if not a or not b then return nil end
    if op == "*" and (a.value == 1 or b.value == 1) then return a.value == 1 and b or a end
    local result = combine(op, negated(a) or a, negated(b) or b, untyped).expr
    return (negated(a) == nil) == (negated(b) == nil) and result or ir.unary("-", result)
  end
  if not a or not b then return a or b and (op == "-" and ir.unary("-", b) or b) end
  if negated(b) then return on_parts(op == "+" and "-" or "+", a, negated(b), untyped) end
  if negated(a) and op == "+" then return on_parts("-", b, negated(a), untyped) end
  return combine(op, a, b, untyped).expr
end

---@param value Value
---@param real Type
---@return Expr? re, Expr? im
local function parts(value, real)
  return not value.imaginary and convert.cast(value.re or value, real) or nil, value.im and convert.cast(value.im, real)
end

---@param ctx Context
---@param op string
---@param a Value
---@param b Value
---@param node Node
---@return Value
local function on_complex(ctx, op, a, b, node)
  local type, untyped = convert.common { a, b }
  if op == "==" or op == "!=" then
    a, b = convert.value(ctx, a, type, node), convert.value(ctx, b, type, node)
    return values.scalar(ir.binary(op == "==" and "&&" or "||", combine(op, a.re.expr, b.re.expr, untyped).expr,
      combine(op, a.im.expr, b.im.expr, untyped).expr))
  elseif not op:find("^[-+*/]$") then
    ctx:fail(node, "'%s' does not apply to complex numbers; use their .re, .im or abs(...)", op)
  elseif op == "/" and b.im and not b.imaginary then
    return complex.call(ctx, "divide", { a, b }, node)
  end
  if op == "*" or op == "/" then
    if b.im and not b.imaginary then a = values.share(ctx, a, "factor", node) end
    if a.im and not a.imaginary then b = values.share(ctx, b, op == "*" and "factor" or "divisor", node) end
  end
  local p, q = parts(a, type.real)
  local r, s = parts(b, type.real)
  local re, im
  if op == "*" then
    re = on_parts("-", on_parts("*", p, r, untyped), on_parts("*", q, s, untyped), untyped)
    im = on_parts("+", on_parts("*", p, s, untyped), on_parts("*", q, r, untyped), untyped)
  elseif op == "/" and s then
    re, im = on_parts("/", q, s, untyped), on_parts("-", nil, on_parts("/", p, s, untyped), untyped)
  else
    re, im = on_parts(op, p, r, untyped), on_parts(op, q, op == "/" and r or s, untyped)
  end
  local zero = ir.const(type.real, 0)
  local result = values.complex(values.scalar(re or zero, untyped), values.scalar(im or zero, untyped))
  result.imaginary, result.product = not re, op == "*" and p and q and r and s and not untyped
  return result
end

---@param ctx Context
---@param op string not `&&`, `||` or `@`
---@param a Value
---@param b Value
---@param node Node
---@return Value
function arithmetic.binary(ctx, op, a, b, node)
  values.number(ctx, a, node.left or node.target or node)
  values.number(ctx, b, node.right or node.value or node)
  return ((a.im or b.im) and on_complex or on_reals)(ctx, op, a, b, node)
end

---@param ctx Context
---@param op string
---@param value Value
---@param node Node
---@return Value
function arithmetic.unary(ctx, op, value, node)
  if op == "!" then return values.scalar(ir.unary("!", convert.truth(ctx, value, node))) end
  if op == "~" and (values.number(ctx, value, node).im or value.type.class == "float") then
    ctx:fail(node, "'~' takes an integer, not %s", value.type.name)
  elseif values.number(ctx, value, node).im then
    local re = value.imaginary and value.re or arithmetic.unary(ctx, op, value.re, node)
    return ir.with(values.complex(re, arithmetic.unary(ctx, op, value.im, node)), { imaginary = value.imaginary })
  end
  local expr = convert.cast(value, types.promoted(value.type))
  local result = values.scalar(op == "+" and expr or ir.unary(op, expr), value.untyped)
  -- `-0x80000000` is meant as the least `i32`.
  if value.as_u32 and not (op == "-" and expr.value == 1 << 31) then
    result.as_u32 = op == "+" and value.as_u32 or ir.unary(op, value.as_u32)
  end
  return result
end

---`total + term` within a reduction, where the products of a complex term are added one by one so that each can fuse.
---@param ctx Context
---@param total Value
---@param term Value
---@param node Node
---@return Value
function arithmetic.accumulate(ctx, total, term, node)
  if not term.product or term.type ~= total.type then return arithmetic.binary(ctx, "+", total, term, node) end
  local function chain(part)
    local sum, expr = total[part].expr, term[part].expr
    if expr.tag ~= "binary" or not expr.op:find("^[-+]$") then return values.scalar(ir.add(sum, expr)) end
    return values.scalar(ir.binary(expr.op, on_parts("+", sum, expr[1], false) --[[@as Expr]], expr[2]))
  end
  return values.complex(chain("re"), chain("im"))
end

return arithmetic
