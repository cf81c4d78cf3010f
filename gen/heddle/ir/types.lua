-- The types of IR values: real scalars, addresses, and (late) vectors of scalars. All are interned, so `==` compares.
local types = {}

---@class Scalar
---@field kind "scalar"
---@field name string as a spec writes it
---@field class "float"|"int"|"uint"|"bool"|"foreign"
---@field bytes integer
---@field c string as C writes it

---@class Vector
---@field kind "vector"
---@field name string
---@field class "float"|"int"|"uint"
---@field bytes integer of the whole vector
---@field c string
---@field element Scalar
---@field lanes integer

---@alias ValueType Scalar|Vector

---@param name string
---@param class "float"|"int"|"uint"|"bool"|"foreign"
---@param bytes integer
---@param c string
---@return Scalar
local function scalar(name, class, bytes, c)
  return { kind = "scalar", name = name, class = class, bytes = bytes, c = c }
end

types.bool = scalar("bool", "bool", 1, "bool")
types.i8 = scalar("i8", "int", 1, "int8_t")
types.i16 = scalar("i16", "int", 2, "int16_t")
types.i32 = scalar("i32", "int", 4, "int32_t")
types.i64 = scalar("i64", "int", 8, "int64_t")
types.u8 = scalar("u8", "uint", 1, "uint8_t")
types.u16 = scalar("u16", "uint", 2, "uint16_t")
types.u32 = scalar("u32", "uint", 4, "uint32_t")
types.u64 = scalar("u64", "uint", 8, "uint64_t")
types.f32 = scalar("f32", "float", 4, "float")
types.f64 = scalar("f64", "float", 8, "double")

-- A CUDA kernel's template parameter: `i32` in the calls whose values fit, else `i64`.
types.index = scalar("index", "int", 4, "hd_index")

---The scalars that a spec can name.
---@type Scalar[]
types.scalars = {
  types.bool, types.i8, types.i16, types.i32, types.i64, types.u8, types.u16, types.u32, types.u64,
  types.f32, types.f64,
}

local foreign, vectors = {}, {}

---A C type that only the code around a launch handles, such as `hd_status` or `const hd_task *`.
---@param c string
---@param bytes? integer 8 by default
---@return Scalar
function types.foreign(c, bytes)
  local key = bytes and c .. " " .. bytes or c
  foreign[key] = foreign[key] or scalar(c, "foreign", bytes or 8, c)
  return foreign[key]
end

types.address = types.foreign("void *")
types.status = types.foreign("hd_status")
types.call = types.foreign("hd_call *")
types.fault = types.foreign("hd_fault *")

-- Constants whose values are strings: a string literal, the name of something global, and that of a field.
types.text = types.foreign("const char *")
types.symbol = scalar("symbol", "foreign", 8, "symbol")
types.field_name = scalar("field", "foreign", 8, "field")

---@param element Scalar
---@param lanes integer
---@return Vector
function types.vector(element, lanes)
  local name = element.name .. "x" .. lanes
  vectors[name] = vectors[name] or {
    kind = "vector", name = name, class = element.class, bytes = element.bytes * lanes, c = "hd_" .. name,
    element = element, lanes = lanes,
  }
  return vectors[name]
end

---@param bytes integer
---@return Scalar
function types.signed(bytes)
  return types["i" .. bytes * 8]
end

---@param type ValueType
---@return Scalar
function types.element(type)
  return type.element or type --[[@as Scalar]]
end

---@param type ValueType
---@return boolean
function types.is_integer(type)
  return type.class == "int" or type.class == "uint"
end

---The least and greatest values of a type. Those of `u64` are bit patterns, as all its constants are.
---@param type Scalar
---@return number|boolean least, number|boolean greatest
function types.limits(type)
  if type.class == "float" then return -math.huge, math.huge end
  if type.class == "bool" then return false, true end
  local bits = type.bytes * 8
  if type.class == "uint" then return 0, (1 << bits) - 1 end
  return -(1 << bits - 1), (1 << bits - 1) - 1
end

return types
