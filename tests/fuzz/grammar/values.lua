-- Expressions as text, each with its type and a bound on its magnitude. Values are kept to small whole numbers, so that
-- no order of summing and no fused multiply-add can change a result, and no signed integer overflows.
local values = {}

-- An f32 holds every whole number up to 2^24. A reduction adds at most VOLUME terms, each within TERM.
values.LIMIT, values.VOLUME, values.TERM, values.INPUT = 2 ^ 22, 2 ^ 15, 100, 7

local types = {}
for name, code in pairs { i8 = "b", i16 = "h", i32 = "i", i64 = "l", u8 = "B", u16 = "H", u32 = "I", u64 = "L" } do
  types[name] = { name = name, scalars = code, bits = tonumber(name:sub(2)), integer = true, unsigned = name > "u" }
end
types.bool = { name = "bool", scalars = "?", bits = 1, unsigned = true }
types.f32 = { name = "f32", scalars = "f", bits = 32, float = true }
types.f64 = { name = "f64", scalars = "d", bits = 64, float = true }
types.cf32 = { name = "cf32", scalars = "ff", bits = 32, real = types.f32 }
types.cf64 = { name = "cf64", scalars = "dd", bits = 64, real = types.f64 }
values.types = types

-- Types by name, the commoner ones repeated.
local function listed(names)
  local list = {}
  for name in names:gmatch("%S+") do list[#list + 1] = types[name] end
  return list
end
values.FLOATS = listed "f64 f32"
values.WORDS = listed "i64 i32 u32 u64"
values.INTEGERS = listed "i64 i32 i64 i32 u32 u64 i16 u16 i8 u8"
values.WIDE = listed "f64 f32 f64 f32 i64 i32 u32 u64"
values.REALS = listed "f64 f64 f64 f64 f32 f32 f32 i64 i64 i32 i32 u32 u64 i16 u16 i8 u8"
values.NUMBERS = { table.unpack(values.REALS) }
table.move(listed "cf64 cf32", 1, 2, #values.NUMBERS + 1, values.NUMBERS)
values.SCALARS = { table.unpack(values.NUMBERS) }
table.insert(values.SCALARS, types.bool)

function values.new(type, bound, format, ...)
  return { type = type, bound = bound, text = format:format(...) }
end

-- Whether its arithmetic wraps round.
function values.wraps(type)
  return type.unsigned and type.bits >= 32
end

function values.promoted(type)
  return type.bits < 32 and types.i32 or type
end

-- C's usual arithmetic conversions.
function values.common(a, b)
  local function inexact(type) return type.float or type.real end
  if inexact(a) or inexact(b) then
    local bits = math.max(inexact(a) and a.bits or 0, inexact(b) and b.bits or 0)
    return types[((a.real or b.real) and "cf" or "f") .. bits]
  end
  a, b = values.promoted(a), values.promoted(b)
  return (a.bits > b.bits or a.bits == b.bits and a.unsigned) and a or b
end

function values.part(value, name)
  return values.new(value.type.real, value.bound, "(%s).%s", value.text, name)
end

-- The value, folded if need be so that it stays within `most`.
function values.within(value, most)
  if value.bound <= most then return value end
  local type, modulus = value.type, math.min(math.floor(most), most > 1000 and 101 or 13)
  if type.real then
    local re, im = values.within(values.part(value, "re"), most), values.within(values.part(value, "im"), most)
    return values.new(type, modulus, "%s(%s, %s)", type.name, re.text, im.text)
  elseif type.float and (value.bound == math.huge or #value.text % 3 > 0) then
    return values.new(type, modulus, "clamp(%s, -%d, %d)", value.text, modulus, modulus)
  end
  return values.new(values.promoted(type), modulus, type.float and "fmod(%s, %d)" or "(%s %% %d)", value.text, modulus)
end

-- With `implicit`, the cast is left out where an assignment would make it.
function values.convert(value, type, implicit)
  if value.type == type then return value end
  if value.type.real and not type.real then return values.convert(values.part(value, "re"), type, implicit) end
  if type == types.bool then return values.new(type, 1, "(%s > 1)", value.text) end
  if not type.integer or value.type.float then value = values.within(value, values.LIMIT) end
  if type.integer and value.type.float then
    if type.unsigned or type.bits < 32 then return values.convert(values.convert(value, types.i32), type, implicit) end
    implicit = false
  end
  local bound = type.integer and math.min(value.bound, 2 ^ type.bits) or value.bound
  if type.unsigned and not value.type.unsigned then bound = 2 ^ type.bits end
  return values.new(type, bound, implicit and "%s" or type.name .. "(%s)", value.text)
end

-- Converted for an assignment, and within `most` afterwards.
function values.fitted(value, type, most)
  local direct = values.convert(value, type, true)
  if direct.bound <= most then return direct end
  local small = values.within(values.convert(value, type), most)
  return values.new(type, small.bound, "%s", small.text)
end

return values
