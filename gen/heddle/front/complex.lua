-- Complex division and functions, written in the kernel language and inlined like any func. They use `?:` and no
-- branches, so that loops round them vectorise, and scale by powers of two so that nothing overflows on the way.
local convert = require("heddle.front.conversions")
local funcs = require("heddle.front.funcs")
local types = require("heddle.front.types")
local walk = require("heddle.ir.walk")

local complex = {}

local SCALED_MAGNITUDE = [[
  real largest = max(abs(z.re), abs(z.im));
  real scale = largest > SQUARE_HIGH ? SQUARE_DOWN : largest < 1 / SQUARE_HIGH ? SQUARE_UP : 1;
  real x = z.re * scale, y = z.im * scale;
  real length = isinf(z.re) || isinf(z.im) ? inf : sqrt(x * x + y * y);
]]

---@type table<string, { args: string, returns: string, body: string }>
local SOURCES = {
  -- Smith's method.
  divide = { args = "number z, number w", returns = "number", body = [[
    real top = max(abs(z.re), abs(z.im)), bottom = max(abs(w.re), abs(w.im));
    real top_scale = top > SUM_HIGH ? 0.25 : top < SUM_LOW ? SUM_UP : 1;
    real bottom_scale = bottom > SUM_HIGH ? 0.25 : bottom < SUM_LOW ? SUM_UP : 1;
    bool steep = abs(w.re) < abs(w.im);
    real a = (steep ? z.im : z.re) * top_scale, b = (steep ? -z.re : z.im) * top_scale;
    real c = (steep ? w.im : w.re) * bottom_scale, d = (steep ? -w.re : w.im) * bottom_scale;
    real ratio = d == 0 ? d : d / c;
    real divisor = c + d * ratio, scale = bottom_scale / top_scale;
    return number((a + b * ratio) / divisor * scale, (b - a * ratio) / divisor * scale);
  ]] },
  abs = { args = "number z", returns = "real", body = SCALED_MAGNITUDE .. "return length / scale;" },
  norm = { args = "number z", returns = "real", body = "return z.re * z.re + z.im * z.im;" },
  arg = { args = "number z", returns = "real", body = "return atan2(z.im, z.re);" },
  exp = { args = "number z", returns = "number", body = [[
    bool large = z.re > EXP_HIGH;
    real modulus = exp(large ? 0.5 * z.re : z.re), again = large ? modulus : 1;
    return number(modulus * cos(z.im) * again, z.im == 0 ? z.im : modulus * sin(z.im) * again);
  ]] },
  log = { args = "number z", returns = "number", body = SCALED_MAGNITUDE .. [[
    real smallest = min(abs(z.re), abs(z.im));
    real logarithm = largest > 0.5 && largest < 2 ? 0.5 * log1p((largest - 1) * (largest + 1) + smallest * smallest)
      : log(length) - (scale < 1 ? log(SQUARE_DOWN) : scale > 1 ? log(SQUARE_UP) : 0);
    return number(logarithm, atan2(z.im, z.re));
  ]] },
  sqrt = { args = "number z", returns = "number", body = SCALED_MAGNITUDE .. [[
    real major = isinf(z.im) ? inf : sqrt(0.5 * (abs(x) + length)) / sqrt(scale);
    real minor = isinf(z.im) ? inf : major == 0 ? 0 : abs(z.im) / (2 * major);
    return number(z.re < 0 ? minor : major, copysign(z.re < 0 ? major : minor, z.im));
  ]] },
  pow = { args = "number z, number w", returns = "number", body = [[
    bool trivial = w == 0 || z == 0 && w.re > 0;
    number power = exp(w * log(trivial ? 1 : z));
    return w == 0 ? 1 : trivial ? 0 : power;
  ]] },
}

---Beyond SQUARE_HIGH or its inverse a square could leave the range; beyond SUM_HIGH or SUM_LOW a sum of products could.
local BINDINGS = {
  [types.cf32] = {
    real = "f32", number = "cf32", SQUARE_HIGH = 0x1p50, SQUARE_DOWN = 0x1p-70, SQUARE_UP = 0x1p90, SUM_HIGH = 0x1p125,
    SUM_LOW = 0x1p-100, SUM_UP = 0x1p50, EXP_HIGH = 88,
  },
  [types.cf64] = {
    real = "f64", number = "cf64", SQUARE_HIGH = 0x1p500, SQUARE_DOWN = 0x1p-600, SQUARE_UP = 0x1p600,
    SUM_HIGH = 0x1p1021, SUM_LOW = 0x1p-960, SUM_UP = 0x1p110, EXP_HIGH = 709,
  },
}

---@type table<string, table>
local declarations = {}

---@param name string
---@return boolean
function complex.defines(name)
  return SOURCES[name] ~= nil
end

---@param ctx Context
---@param name string
---@param operands Value[] numbers, at least one of them complex
---@param node Node
---@return Value
function complex.call(ctx, name, operands, node)
  local type, untyped = convert.common(operands)
  local key, source = type.name .. " " .. name, SOURCES[name]
  if not declarations[key] then
    declarations[key] = {
      kind = "func", name = key, predefined = true, with = BINDINGS[type], scope = function() end,
      args = { text = source.args }, returns = { text = source.returns }, body = { text = source.body },
    }
    funcs.parse(declarations[key], ctx.diagnostics)
  end
  local result = funcs.inline(ctx, declarations[key], operands, walk.map(operands, function() return node end), node)
  for _, part in ipairs { result, result.re, result.im } do part.untyped = untyped or nil end
  return result
end

return complex
