-- Plain data as JSON. An empty table is a list, and keys come in sorted order.

---@param text string
---@return string
local function quoted(text)
  if not utf8.len(text) then text = text:gsub("[\128-\255]", "?") end
  return '"' .. text:gsub('[\\"]', "\\%0"):gsub("%c", function(byte) return ("\\u%04x"):format(byte:byte()) end) .. '"'
end

---@param value any
---@param indent string
---@return string
local function encode(value, indent)
  if type(value) == "string" then return quoted(value) end
  if math.type(value) == "float" then return tostring(math.tointeger(value) or ("%.6g"):format(value)) end
  if type(value) ~= "table" then return tostring(value) end
  if next(value) == nil then return "[]" end
  local inner, items = indent .. "  ", {}
  for key, item in pairs(value) do
    items[value[1] and key or #items + 1] = inner .. (value[1] and "" or quoted(key) .. ": ") .. encode(item, inner)
  end
  if not value[1] then table.sort(items) end
  return (value[1] and "[\n%s\n%s]" or "{\n%s\n%s}"):format(table.concat(items, ",\n"), indent)
end

---@param value any
---@return string
return function(value)
  return encode(value, "")
end
