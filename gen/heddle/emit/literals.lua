-- Constants and text as C source. Reals come out bit for bit, in the fewest digits, whatever the locale; text stays
-- text, whatever it holds.
local types = require("heddle.ir.types")

local literals = {}

local WIDEST_COMMENT = 114

---@param value number finite
---@param single boolean
---@return string
local function shortest(value, single)
  local whole = math.abs(value) < 1e15 and math.tointeger(value)
  if whole then return (value == 0 and 1 / value < 0 and "-0" or whole) .. ".0" end
  local text
  for digits = 1, 17 do
    text = ("%." .. digits .. "g"):format(value):gsub("[^%de+-]+", ".")
    local back = tonumber(text) --[[@as number]]
    -- Nine digits always single out an f32; fewer are safe only when both roundings agree with a margin.
    if single then
      local low, high = string.pack("f", back * (1 - 2 ^ -40)), string.pack("f", back * (1 + 2 ^ -40))
      if digits == 9 or low == high and low == string.pack("f", value) then break end
    elseif back == value then
      break
    end
  end
  return text:find("[.e]") and text or text .. ".0"
end

---@param type ValueType
---@param value number
---@return string
local function real(type, value)
  local single = type.bytes == 4
  if value ~= value then return single and "NAN" or "(double)NAN" end
  if math.abs(value) == math.huge then return (value < 0 and "-" or "") .. (single and "INFINITY" or "HUGE_VAL") end
  return shortest(value, single) .. (single and "f" or "")
end

---@param type ValueType
---@param value any
---@param exact? boolean whether a 64-bit integer must have its own type, as no other operand gives it that
---@return string
function literals.number(type, value, exact)
  if type == types.text then return literals.string(value) end
  if type.class == "bool" or type.class == "foreign" then return tostring(value) end
  if type.class == "float" then return real(type, value) end
  if type.class == "uint" then
    if value < 0 then return ("UINT64_C(0x%x)"):format(value) end
    if type.bytes == 8 and exact then return ("UINT64_C(%d)"):format(value) end
    return value .. (type.bytes >= 4 and "u" or "")
  end
  if value == math.mininteger then return "INT64_MIN" end
  if value == math.maxinteger then return "INT64_MAX" end
  if type.bytes == 4 and value == -1 << 31 then return "INT32_MIN" end
  return type.bytes == 8 and exact and ("INT64_C(%d)"):format(value) or tostring(value)
end

---@param text string
---@return string
function literals.string(text)
  local escaped = text:gsub('[\\"]', "\\%0"):gsub("[^ -~]", function(byte)
    return ("\\%03o"):format(byte:byte())
  end)
  -- Two question marks in a row could open a trigraph.
  return '"' .. escaped:gsub("%?%?+", function(run) return "?" .. ("\\?"):rep(#run - 1) end) .. '"'
end

---One line of text, made safe to stand between the marks of a C comment.
---@param text string
---@return string
function literals.comment(text)
  local plain = text:gsub("%c", " "):gsub("\226\128[\170-\174]", " "):gsub("\226\129[\166-\169]", " ")
  return (plain:gsub("%*/", "* /"):gsub("/%*", "/ *"):gsub("%?%?+", function(run) return ("? "):rep(#run) end))
end

---Lines of text as one comment that ends its line; nothing for no text.
---@param text string
---@return string
function literals.block_comment(text)
  local lines = {}
  for line in text:gmatch("[^\n]+") do
    line = literals.comment(line)
    while #line > WIDEST_COMMENT and line:find(" ", 1, true) do
      local head = line:sub(1, WIDEST_COMMENT + 1):match("^(.*) ") or line:match("^[^ ]*")
      table.insert(lines, head)
      line = "  " .. line:sub(#head + 2)
      if not head:find("%S") then break end
    end
    table.insert(lines, line)
  end
  return #lines > 0 and ("/* %s */\n"):format(table.concat(lines, "\n * ")) or ""
end

return literals
