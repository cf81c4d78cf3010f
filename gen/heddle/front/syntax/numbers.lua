-- Reads a number token into a node: `value`, and where the text says so `type`, `imaginary` and `is_hex`.
local types = require("heddle.ir.types")

local INTEGER_SUFFIXES = {
  u = types.u32, l = types.i64, ll = types.i64, ul = types.u64, lu = types.u64, ull = types.u64, llu = types.u64,
}

---@param digits string
---@return integer? bits nil if they do not fit in 64
local function unsigned(digits)
  local hex = digits:match("^0x0*(%x*)$")
  if hex then return #hex <= 16 and math.tointeger(tonumber(digits)) or nil end
  if #digits > 20 or #digits == 20 and digits > "18446744073709551615" then return nil end
  local value = 0
  for digit in digits:gmatch("%d") do value = value * 10 + digit:byte() - ("0"):byte() end
  return value
end

---@param cursor Cursor
---@return Node
return function(cursor)
  local token = cursor:advance()
  local text = token.text:lower()
  local is_hex = text:find("^0x%x") ~= nil
  local digits = text:match(is_hex and "^0x[%x.]+" or "^[%d.]+")
  digits = digits .. (text:match(is_hex and "^p[+-]?%d+" or "^e[+-]?%d+", #digits + 1) or "")
  local suffix, node = text:sub(#digits + 1), cursor:node("number", token)
  if digits:find("^0%d+$") then
    cursor:fail(token, "there are no octal numbers; write %s without its leading zero, or in hexadecimal", token.text)
  end
  if not is_hex and suffix:find("^d%d*$") then
    cursor:fail(token, "a real is already an f64; write its exponent with 'e', as in 1.5e-3")
  end
  node.imaginary = suffix == "i" or suffix == "fi" or suffix == "if"
  if node.imaginary then suffix = suffix:gsub("i", "") end
  if digits:find(is_hex and "[.p]" or "[.e]") or node.imaginary or suffix == "f" then
    node.value, node.type = tonumber(digits), suffix == "f" and types.f32 or nil
    if not node.value or suffix ~= "" and suffix ~= "f" then
      cursor:fail(token, "'%s' is not a number; the suffixes of a real are 'f' and 'i'", token.text:sub(1, 40))
    elseif node.value >= (node.type and 0x1.ffffffp127 or math.huge) then
      cursor:fail(token, "this number is too large for %s; write inf for infinity", node.type and "f32" or "f64")
    end
    node.value = node.value * 1.0
    return node
  end
  node.value, node.type, node.is_hex = unsigned(digits), INTEGER_SUFFIXES[suffix], is_hex
  if text:find("^0b[01]+$") then
    cursor:fail(token, "there are no binary numbers; write it in hexadecimal")
  elseif suffix ~= "" and not node.type then
    cursor:fail(token, "'%s' is not a number", token.text:sub(1, 40))
  elseif not node.value then
    cursor:fail(token, "this integer does not fit in 64 bits; write it with a point to make it an f64")
  elseif node.value < 0 or node.type == types.u32 and node.value >> 32 > 0 then
    node.type = types.u64
  end
  return node
end
