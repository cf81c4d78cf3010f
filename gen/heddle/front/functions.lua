-- The predefined functions of numbers. Each works lane by lane on tiles, and gives an untyped result for untyped
-- operands.
local arithmetic = require("heddle.front.arithmetic")
local complex = require("heddle.front.complex")
local convert = require("heddle.front.conversions")
local ir = require("heddle.ir")
local names = require("heddle.front.names")
local scalars = require("heddle.ir.types")
local tiles = require("heddle.front.tiles")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local functions = {}

---@param x number
---@return number
local function truncate(x)
  return x >= 0 and x // 1 or -(-x // 1)
end

---The functions that fold here, beside `pow`. Those that Lua lacks are left to the C compiler, and stay untyped too.
local FOLDED = {
  abs = math.abs, sqrt = math.sqrt, fmod = math.fmod, trunc = truncate, exp = math.exp, log = math.log, sin = math.sin,
  cos = math.cos, tan = math.tan, asin = math.asin, acos = math.acos, atan = math.atan, atan2 = math.atan,
  exp2 = function(x) return 2 ^ x end,
  log2 = function(x) return math.log(x, 2) end,
  log10 = function(x) return math.log(x, 10) end,
  floor = function(x) return x // 1 end,
  ceil = function(x) return -(-x // 1) end,
  round = function(x) return math.abs(x - truncate(x)) < 0.5 and truncate(x) or truncate(x) + (x < 0 and -1 or 1) end,
  min = function(x, y) return (y ~= y or y < x) and y or x end,
  max = function(x, y) return (y ~= y or y > x) and y or x end,
  isnan = function(x) return x ~= x end,
  isinf = function(x) return math.abs(x) == math.huge end,
  isfinite = function(x) return math.abs(x) < math.huge end,
}

---@param name string
---@param operands Value[]
---@param type Type
---@param untyped boolean
---@return Value
local function call(name, operands, type, untyped)
  local exprs, known = walk.map(operands, function(operand) return convert.cast(operand, type) end), {}
  for _, expr in ipairs(exprs) do known[#known + 1] = expr.value end
  local folds = untyped and type == scalars.f64 or name == "abs" and type.class == "int"
  if folds and FOLDED[name] and #known == #exprs then
    local result = FOLDED[name](table.unpack(known))
    if not math.type(result) then return values.constant(result) end
    return values.scalar(ir.const(type --[[@as Scalar]], result), untyped)
  end
  local expr = ir.call(name, table.unpack(exprs))
  return values.scalar(expr, untyped and expr.type == type)
end

---@param ctx Context
---@param operands Value[]
---@param node Node
---@return Type type, boolean untyped
local function real_type(ctx, operands, node)
  for position, operand in ipairs(operands) do values.real(ctx, operand, (node.arguments or {})[position] or node) end
  return convert.common(operands)
end

---`min` or `max` of two real numbers.
---@param ctx Context
---@param name string
---@param a Value
---@param b Value
---@param node Node
---@return Value
function functions.extreme(ctx, name, a, b, node)
  return call(name, { a, b }, real_type(ctx, { a, b }, node))
end

---@param ctx Context
---@param name string
---@param operands Value[]
---@param node Node
---@return Value
local function on_floats(ctx, name, operands, node)
  if complex.defines(name) and (operands[1].im or operands[#operands].im) then
    for position, operand in ipairs(operands) do values.number(ctx, operand, node.arguments[position]) end
    return complex.call(ctx, name, operands, node)
  end
  local type, untyped = real_type(ctx, operands, node)
  return call(name, operands, type.class == "float" and type or scalars.f64, untyped)
end

---Defines a function of numbers, which works lane by lane on tiles.
---@param name string
---@param arity integer
---@param apply fun(ctx: Context, node: Node, ...: Value): Value
local function define(name, arity, apply)
  names.define(name, function(ctx, node)
    return tiles.map(ctx, names.arguments(ctx, node, arity), node, function(...) return apply(ctx, node, ...) end)
  end)
end
functions.define = define

for arity, list in ipairs {
  "sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh erf erfc floor ceil "
    .. "round trunc rint tgamma lgamma isnan isinf isfinite",
  "atan2 hypot fmod copysign fmin fmax",
  "fma",
} do
  for name in list:gmatch("%S+") do
    define(name, arity, function(ctx, node, ...) return on_floats(ctx, name, { ... }, node) end)
  end
end

local LARGEST_MULTIPLIED = 16

---A power by repeated squaring.
---@param ctx Context
---@param base Value cheap to repeat
---@param exponent integer positive
---@param node Node
---@return Value
local function multiplied(ctx, base, exponent, node)
  if exponent == 1 then return base end
  if exponent % 2 == 1 then
    return arithmetic.binary(ctx, "*", multiplied(ctx, base, exponent - 1, node), base, node)
  end
  local root = values.share(ctx, multiplied(ctx, base, exponent // 2, node), "power", node)
  return arithmetic.binary(ctx, "*", root, root, node)
end

define("pow", 2, function(ctx, node, base, exponent)
  local known = values.known(exponent)
  if base.kind == "scalar" and base.untyped and math.type(values.known(base)) and exponent.untyped and known then
    return values.constant(values.known(base) ^ known)
  end
  local whole = math.type(known) and math.tointeger(known)
  if not whole or whole < -LARGEST_MULTIPLIED or whole > LARGEST_MULTIPLIED then
    return on_floats(ctx, "pow", { base, exponent }, node)
  end
  local type, untyped = convert.common { values.number(ctx, base, node.arguments[1]), exponent }
  if not type.real then
    base = values.scalar(convert.cast(base, type.class == "float" and type or scalars.f64), untyped)
  elseif not untyped then
    base = convert.value(ctx, base, type, node)
  end
  if whole == 0 then return convert.value(ctx, values.constant(1), base.type, node) end
  base = values.read_only(values.share(ctx, base, "base", node))
  local power = multiplied(ctx, base, math.abs(whole), node)
  return whole > 0 and power or arithmetic.binary(ctx, "/", values.constant(1), power, node)
end)

define("abs", 1, function(ctx, node, value)
  if value.im then return complex.call(ctx, "abs", { value }, node) end
  local type, untyped = real_type(ctx, { value }, node)
  return type.class == "uint" and values.scalar(value.expr) or call("abs", { value }, type, untyped)
end)

define("clamp", 3, function(ctx, node, value, lo, hi)
  local type, untyped = real_type(ctx, { value, lo, hi }, node)
  return call("min", { call("max", { value, lo }, type, untyped), hi }, type, untyped)
end)

-- Past this exponent every real overflows or vanishes.
local LARGEST_EXPONENT = 4096

define("ldexp", 2, function(ctx, node, value, exponent)
  local type = values.real(ctx, value, node.arguments[1]).type.class == "float" and value.type or scalars.f64
  if values.real(ctx, exponent, node.arguments[2]).type.class == "float" then
    ctx:fail(node.arguments[2], "the exponent of 'ldexp' is an integer, not %s", exponent.type.name)
  end
  local whole = ir.call("min", convert.cast(exponent, types.promoted(exponent.type)), LARGEST_EXPONENT)
  if whole.type.class == "int" then whole = ir.call("max", whole, -LARGEST_EXPONENT) end
  local power = values.scalar(ir.cast(scalars.i32, whole))
  return call("ldexp", { value, power }, type, value.untyped and exponent.untyped or false)
end)

for _, name in ipairs { "floordiv", "mod" } do
  define(name, 2, function(ctx, node, a, b)
    local type, untyped = real_type(ctx, { a, b }, node)
    if type.class == "int" and values.known(b) ~= 0 then
      local result = call(name, { a, b }, type, untyped)
      return ir.with(result, { expr = arithmetic.located(ctx, result.expr, convert.cast(b, type), node) })
    end
    if type.class ~= "float" then return arithmetic.binary(ctx, name == "mod" and "%" or "/", a, b, node) end
    if name == "floordiv" then return call("floor", { arithmetic.binary(ctx, "/", a, b, node) }, type, untyped) end
    if untyped and values.known(a) and values.known(b) then
      return values.constant(values.known(a) * 1.0 % values.known(b))
    end
    local divisor = values.share(ctx, convert.value(ctx, b, type, node), "divisor", node)
    local rest = ctx:let("remainder", call("fmod", { a, divisor }, type, false).expr, node)
    local wraps = ir.select(ir.lt(divisor.expr, 0), ir.binary(">", rest, 0), ir.lt(rest, 0))
    return values.scalar(ir.select(wraps, ir.add(rest, divisor.expr), rest))
  end)
end

define("conj", 1, function(ctx, node, value)
  if not values.number(ctx, value, node.arguments[1]).im then return values.read_only(value) end
  local im = arithmetic.unary(ctx, "-", value.im, node)
  return ir.with(values.complex(values.read_only(value.re), im), { imaginary = value.imaginary })
end)

for _, name in ipairs { "norm", "arg" } do
  define(name, 1, function(ctx, node, value)
    local type = values.number(ctx, value, node.arguments[1]).type
    if not value.im then value = convert.value(ctx, value, types.complex(type), node) end
    return complex.call(ctx, name, { value }, node)
  end)
end

return functions
