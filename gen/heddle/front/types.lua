-- The types of the language beyond the IR's scalars, with C's sizes and alignments.
local scalars = require("heddle.ir.types")

local types = {}

---@class Complex
---@field kind "complex"
---@field name string
---@field real Scalar

---@class Fixed
---@field kind "fixed"
---@field element Type
---@field shape integer[]

---A field of a record or a member of a bundle.
---@class TypeField
---@field name string
---@field type Type
---@field loc Location
---@field offset? integer in a record

---A Declaration is that of an array, a record, a bundle or a tile.
---@alias Type ValueType|Complex|Fixed|Declaration|table

types.cf32 = { kind = "complex", name = "cf32", real = scalars.f32 }
types.cf64 = { kind = "complex", name = "cf64", real = scalars.f64 }

---@type table<string, Type>
types.predefined = {
  cf32 = types.cf32, cf64 = types.cf64, double = scalars.f64, float = scalars.f32, int = scalars.i32,
}
for _, scalar in ipairs(scalars.scalars) do types.predefined[scalar.name] = scalar end

---@param real Type
---@return Type
function types.complex(real)
  return real == scalars.f32 and types.cf32 or types.cf64
end

---@param element Type
---@param shape integer[]
---@return Type
function types.fixed(element, shape)
  return { kind = "fixed", element = element, shape = shape }
end

---@param type Type
---@return boolean
function types.is_number(type)
  return type.kind == "scalar" or type.kind == "complex"
end

---Whether a type is passed by reference, and so cannot be stored.
---@param type Type
---@return boolean
function types.is_handle(type)
  return type.kind == "array" or type.kind == "bundle"
end

---@param type Type a handle
---@return string
function types.noun(type)
  return type.kind == "array" and "an array" or "a bundle"
end

---Whether there can be fields and elements of a type.
---@param type Type
---@return boolean
function types.is_plain(type)
  return types.is_number(type) or type.kind == "record"
end

---@param type Type
---@return integer
function types.bytes(type)
  if type.kind == "complex" then return 2 * type.real.bytes end
  if not type.shape then return type.bytes end
  local bytes = types.bytes(type.element)
  for _, extent in ipairs(type.shape) do bytes = bytes * extent end
  return bytes
end

---@param type Type
---@return integer
function types.alignment(type)
  local inner = type.element or type.real
  return inner and types.alignment(inner) or type.align or type.bytes
end

---@param type Type
---@return string
function types.show(type)
  return type.name or ("%s[%s]"):format(types.show(type.element), table.concat(type.shape, ", "))
end

---C's integer promotion.
---@param type Type
---@return Type
function types.promoted(type)
  return type.kind == "scalar" and type.bytes < 4 and scalars.i32 or type
end

---C's usual arithmetic conversions.
---@param a Type
---@param b Type
---@return Type
function types.common(a, b)
  if a.real or b.real then return types.complex(types.common(a.real or a, b.real or b)) end
  a, b = types.promoted(a), types.promoted(b)
  if (a.class == "float") ~= (b.class == "float") then return a.class == "float" and a or b end
  if a.bytes ~= b.bytes then return a.bytes > b.bytes and a or b end
  return a.class == "uint" and a or b
end

---The type that sums and products of `type` accumulate in.
---@param type Type
---@return Type
function types.accumulator(type)
  if type.real or type.class == "float" then return type end
  return types.promoted(type).class == "uint" and scalars.u64 or scalars.i64
end

return types
