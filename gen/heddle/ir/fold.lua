-- C's integer arithmetic and conversions on Lua values, for folding constants. A function returns nil where C leaves
-- the result undefined, and the operation then stays in the output.
local fold = {}

---@param type ValueType
---@param value integer
---@return integer
function fold.wrap(type, value)
  local spare = 64 - type.bytes * 8
  local low = value << spare >> spare
  if type.class == "int" and spare > 0 and low >> 63 - spare == 1 then return low - (1 << 64 - spare) end
  return low
end

---@param value number
---@return number
local function to_f32(value)
  return (string.unpack("f", string.pack("f", value)))
end

---A real as the nearest integer towards zero that a type has; NaN as 0.
---@param type ValueType
---@param value number
---@return integer
local function saturated(type, value)
  local digits = type.bytes * 8 - (type.class == "int" and 1 or 0)
  local least = type.class == "int" and -(1 << digits) or 0
  if value ~= value then return 0 end
  if value >= 2.0 ^ digits then return (1 << digits) - 1 end
  if value <= least then return least end
  if value >= 2.0 ^ 63 then value = value - 2.0 ^ 64 end
  return math.tointeger((math.modf(value))) --[[@as integer]]
end

---@param to ValueType
---@param from ValueType
---@param value any
---@return number|boolean|nil
function fold.convert(to, from, value)
  if from.class == "bool" then value = value and 1 or 0 end
  if to.class == "bool" then return value ~= 0 end
  if to.class == "float" then
    -- Wide integers would be rounded twice on their way to f32, and a large u64 is negative here.
    if from.class ~= "float" and (value > 1 << 53 or value < (from.class == "uint" and 0 or -(1 << 53))) then
      return nil
    end
    value = value * 1.0
    return to.bytes == 4 and to_f32(value) or value
  end
  if from.class ~= "float" then return fold.wrap(to, value) end
  return saturated(to, value)
end

---The functions of one operand that count or reinterpret its bits. NaN is left alone, since a literal has only one.
---@param name string
---@param type ValueType of the operand
---@param value any
---@return number?
function fold.bits(name, type, value)
  local real, word = type.bytes == 4 and "f" or "d", "I" .. type.bytes
  if name == "to_bits" then return value == value and string.unpack(word, string.pack(real, value)) or nil end
  if name == "from_bits" then
    local result = string.unpack(real, string.pack(word, value))
    return result == result and result or nil
  end
  if name ~= "popcount" and name ~= "clz" and name ~= "ctz" then return nil end
  local width, ones = type.bytes * 8, {}
  for bit = 0, width - 1 do
    if value >> bit & 1 == 1 then table.insert(ones, bit) end
  end
  if name == "popcount" then return #ones end
  if #ones == 0 then return width end
  return name == "ctz" and ones[1] or width - 1 - ones[#ones]
end

---@param type ValueType
---@param a integer
---@param b integer
---@return boolean
function fold.less(type, a, b)
  if type.class == "uint" then return math.ult(a, b) end
  return a < b
end

---@type table<string, fun(type: ValueType, a: integer, b: integer): integer|boolean|nil>
local operators = {
  ["+"] = function(_, a, b) return a + b end,
  ["-"] = function(_, a, b) return a - b end,
  ["*"] = function(_, a, b) return a * b end,
  ["&"] = function(_, a, b) return a & b end,
  ["|"] = function(_, a, b) return a | b end,
  ["^"] = function(_, a, b) return a ~ b end,
  ["<<"] = function(type, a, b) return b >= 0 and b < type.bytes * 8 and a << b or nil end,
  [">>"] = function(type, a, b)
    if b < 0 or b >= type.bytes * 8 then return nil end
    return type.class == "int" and a < 0 and ~(~a >> b) or a >> b
  end,
  ["/"] = function(type, a, b)
    if b == 0 or type.class == "uint" and (a < 0 or b < 0) then return nil end
    return (a - math.fmod(a, b)) // b
  end,
  ["%"] = function(type, a, b)
    if b == 0 or type.class == "uint" and (a < 0 or b < 0) then return nil end
    return math.fmod(a, b)
  end,
  ["=="] = function(_, a, b) return a == b end,
  ["!="] = function(_, a, b) return a ~= b end,
  ["<"] = fold.less,
  [">"] = function(type, a, b) return fold.less(type, b, a) end,
  ["<="] = function(type, a, b) return not fold.less(type, b, a) end,
  [">="] = function(type, a, b) return not fold.less(type, a, b) end,
  min = function(type, a, b) return fold.less(type, b, a) and b or a end,
  max = function(type, a, b) return fold.less(type, a, b) and b or a end,
  floordiv = function(type, a, b) return type.class == "int" and b ~= 0 and a // b or nil end,
  mod = function(type, a, b) return type.class == "int" and b ~= 0 and a % b or nil end,
}

---@param op string an operator, or a function of two integers
---@param type ValueType of the operands
---@param a integer
---@param b integer
---@return integer|boolean|nil
function fold.integers(op, type, a, b)
  if not operators[op] then return nil end
  local result = operators[op](type, a, b)
  if math.type(result) == "integer" then return fold.wrap(type, result --[[@as integer]]) end
  return result
end

return fold
