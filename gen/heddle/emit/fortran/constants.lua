-- A spec's exported constants, as Fortran's parameters.
local literals = require("heddle.emit.literals")
local types = require("heddle.ir.types")

local constants = {}

local LEAST_NORMAL = 0x1p-1022

---An unsigned integer crosses as the signed one with its bits.
---@param value integer
---@param bits integer
---@return string
local function integer_literal(value, bits)
  local least = -1 << bits - 1
  if value >= 0 and value + least >= 0 then value = value + 2 * least end
  -- A literal has no sign of its own, so the least integer's would overflow.
  if value == least then return ("%d_c_int%d_t - 1"):format(least + 1, bits) end
  return ("%d_c_int%d_t"):format(value, bits)
end

---Infinities and NaN have no literals, and that of a subnormal draws a warning.
---@param value number
---@return string
local function real_literal(value)
  local size = math.abs(value)
  local is_normal = size >= LEAST_NORMAL and size < math.huge
  if is_normal or size == 0 then return literals.number(types.f64, value) .. "_c_double" end
  return ("real(z'%016X', c_double)"):format((string.unpack("i8", string.pack("d", value))))
end

---@param constant Declaration
---@return string
function constants.declaration(constant)
  local name, type, value = constant.name, constant.export.type, constant.export.value
  if type == types.bool then return ("logical(c_bool), parameter :: %s = .%s."):format(name, value) end
  if type == types.f64 then return ("real(c_double), parameter :: %s = %s"):format(name, real_literal(value)) end
  local bits = 8 * type.bytes
  return ("integer(c_int%d_t), parameter :: %s = %s"):format(bits, name, integer_literal(value, bits))
end

return constants
