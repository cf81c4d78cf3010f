-- The text of one spec file, and the way back to it from what its Lua hands over. A Lua string does not know where it
-- was written, so the file is tokenised, on first need, and strings are found by their value.
local lpeg = require("lpeg")

---@class Text
---@field text string
---@field locate fun(byte_offset: integer): Location offsets count from 1; one past the end is allowed

---@class LuaToken
---@field kind "name"|"string"|"other"
---@field at integer
---@field raw string

---@class Source
---@field path string
---@field text string without a byte-order mark, and with LF line ends
---@field private line_starts integer[]
---@field private keys table<integer, table<string, integer>> by the offset of a declaration
---@field private token_list? LuaToken[]
---@field private literals? table<string, integer[]> the tokens that spell each string
local Source = {}
Source.__index = Source

local P, R, S = lpeg.P, lpeg.R, lpeg.S

local long_bracket = lpeg.Cmt("[" * lpeg.C(P("=") ^ 0) * "[", function(text, position, level)
  local _, last = text:find("]" .. level .. "]", position, true)
  return (last or #text) + 1
end)

---@param mark string
---@return any
local function quoted(mark)
  return mark * ("\\" * P(1) + (1 - P(mark))) ^ 0 * mark
end

---@param kind string
---@param pattern any
---@return any
local function token_of(kind, pattern)
  return lpeg.Cp() * lpeg.C(pattern) / function(at, raw) return { kind = kind, at = at, raw = raw } end
end

local letter = R("az", "AZ") + "_"
local number = R("09") * (S("eE") * S("+-") + letter + R("09") + ".") ^ 0
local blank = S(" \t\n\v\f") ^ 1 + "--" * (long_bracket + (1 - P("\n")) ^ 0)
local token = token_of("string", long_bracket + quoted('"') + quoted("'"))
  + token_of("name", letter * (letter + R("09")) ^ 0)
  + token_of("other", number * (S(", \n") ^ 1 * P("-") ^ -1 * number) ^ 0 + "==" + 1) -- a list of numbers is one
local tokens = lpeg.Ct((blank + token) ^ 0)

---The last position in an ascending sequence whose value is at most `value`, or 0.
---@param count integer
---@param value_at fun(position: integer): integer
---@param value integer
---@return integer
local function last_at_most(count, value_at, value)
  local low, high = 0, count
  while low < high do
    local middle = (low + high + 1) // 2
    if value_at(middle) <= value then low = middle else high = middle - 1 end
  end
  return low
end

---@param path string
---@param bytes string
---@return Source
function Source.new(path, bytes)
  local text = bytes:gsub("^\239\187\191", ""):gsub("\r\n?", "\n")
  local line_starts = { 1 }
  for start in text:gmatch("\n()") do table.insert(line_starts, start) end
  return setmetatable({ path = path, text = text, line_starts = line_starts, keys = {} }, Source)
end

-- Columns and source lines are worked out when read, so that a long line with many tokens costs linear time.
local LazyLocation = {}

---@param loc table
---@param key string
---@return any
function LazyLocation.__index(loc, key)
  if key == "source_line" then return loc.whole_text:match("^[^\n]*", loc.line_start) end
  if key ~= "column" then return nil end
  return #loc.whole_text:sub(loc.line_start, loc.offset - 1):gsub("[\128-\191]", "") + 1
end

---@param offset integer
---@return Location
function Source:at(offset)
  local starts = self.line_starts
  local line = math.max(1, last_at_most(#starts, function(position) return starts[position] end, offset))
  local loc = { file = self.path, line = line, whole_text = self.text, line_start = starts[line], offset = offset }
  return setmetatable(loc, LazyLocation)
end

---The offset of `word` in a line, or else of the line's first character that is not blank.
---@param line integer
---@param word? string
---@param name? string picks, among several, the `word "name"`
---@return integer
function Source:find_in_line(line, word, name)
  line = math.max(1, math.min(line, #self.line_starts))
  local start = self.line_starts[line]
  local text = self.text:sub(start, math.min((self.line_starts[line + 1] or #self.text + 1) - 1, start + 1000))
  local found = name and text:find(word .. "[ (]*['\"]" .. name .. "['\"]")
    or word and word:find("^[%a_][%w_]*$") and text:find("%f[%w_]" .. word .. "%f[^%w_]")
    or word and text:find(word, 1, true)
  return start - 1 + (found or text:find("%S") or 1)
end

---@return LuaToken[]
function Source:tokens()
  self.token_list = self.token_list or tokens:match(self.text)
  return self.token_list
end

---@param offset integer
---@return integer position of the token that starts at or before `offset`
function Source:token_at(offset)
  local list = self:tokens()
  return math.max(1, last_at_most(#list, function(position) return list[position].at end, offset))
end

---The keys that are written in the table of the declaration that starts at `offset`.
---@private
---@param offset integer
---@return table<string, integer> positions among the tokens
function Source:scan_keys(offset)
  local list, keys, depth, table_depth = self:tokens(), {}, 0, nil
  for position = self:token_at(offset) + 1, #list - 1 do
    local raw = list[position].raw
    if raw == "{" or raw == "(" then
      depth = depth + 1
      if raw == "{" and (depth == 1 or depth == 2 and list[position - 1].raw == "(") then table_depth = depth end
    elseif raw == "}" or raw == ")" then
      if depth == table_depth or depth == 0 then break end
      depth = depth - 1
    elseif depth == 0 and list[position].kind ~= "string" then
      break
    elseif depth == table_depth and list[position + 1].raw == "=" then
      keys[raw] = position
    end
  end
  return keys
end

---@param offset integer of a declaration
---@param key string
---@return integer? position among the tokens of its `key = ...`, if that is written there
function Source:field(offset, key)
  self.keys[offset] = self.keys[offset] or self:scan_keys(offset)
  return self.keys[offset][key]
end

---How the value of the field `key` of the declaration at `offset` is written, or else the whole file.
---@param offset? integer
---@param key? string
---@param inner? string a key within that value
---@return table<integer, true> hexadecimal the integers from 2^31 up that it writes in hexadecimal, as Lua wraps them
---@return boolean is_literal it is made of numbers alone
function Source:hexadecimals(offset, key, inner)
  local list, found, depth = self:tokens(), {}, 0
  local field = offset and key and self:field(offset, key)
  if field and inner then field = list[field + 2].raw == "{" and self:field(list[field + 1].at, inner) or nil end
  if key and not field then return found, false end
  local is_literal = true
  for position = field and field + 2 or 1, #list do
    local raw, kind = list[position].raw, list[position].kind
    if field and depth == 0 and raw:find("^[,;}]$") then break end
    if raw == "{" or raw == "(" then depth = depth + 1 end
    if raw == "}" or raw == ")" then depth = depth - 1 end
    if kind == "name" and (list[position + 1] or {}).raw ~= "=" then is_literal = false end
    for digits in (kind == "other" and raw or ""):gmatch("%f[%w]0[xX]%x+%f[^%w.]") do
      local value = tonumber(digits) --[[@as integer]]
      if value >> 31 ~= 0 then found[value] = true end
    end
  end
  return found, is_literal
end

---For each byte of a string literal's value, and for its end, the offset in the file that spells it.
---@param literal LuaToken
---@return fun(offset: integer): integer
local function spelling(literal)
  local raw = literal.raw
  local opening = raw:match("^%[=*%[\n?")
  if opening then return function(offset) return literal.at + #opening + offset - 1 end end
  local offsets, position = {}, 2
  while position <= #raw do
    local piece = raw:match("^\\z%s*", position) or raw:match("^\\u{%x+}", position)
      or raw:match("^\\x%x%x", position) or raw:match("^\\%d%d?%d?", position) or raw:match("^\\?.", position)
    local code = piece:match("^\\u{(%x+)}")
    local bytes = code and #utf8.char(tonumber(code, 16)) or piece:find("^\\z") and 0 or 1
    for _ = 1, bytes do offsets[#offsets + 1] = literal.at + position - 1 end
    position = position + #piece
  end
  return function(offset) return offsets[math.max(1, math.min(offset, #offsets))] end
end

---The literal that spells `value`: the first from token `start` on if it is near, or else the last one before it.
---@private
---@param value string
---@param start integer
---@param near integer how many tokens past `start` the literal may be
---@return LuaToken?
function Source:literal(value, start, near)
  local list = self:tokens()
  if not self.literals then
    self.literals = {}
    for position, candidate in ipairs(list) do
      local chunk = candidate.kind == "string" and load("return " .. candidate.raw, "=literal", "t", {})
      if chunk then
        local spelled = chunk()
        self.literals[spelled] = self.literals[spelled] or {}
        table.insert(self.literals[spelled], position)
      end
    end
  end
  local positions = self.literals[value]
  if not positions then return nil end
  local before = last_at_most(#positions, function(index) return positions[index] end, start - 1)
  local following = positions[before + 1]
  return list[following and following <= start + near and following or positions[before] or following]
end

---Ties a string to where it was written, as the field `key` (or the only argument) of the declaration at `offset`.
---A string that Lua built is located at the field, and carries its own line.
---@param value string
---@param offset integer
---@param key? string
---@return Text
function Source:text_of(value, offset, key)
  local locate ---@type fun(byte_offset: integer): Location
  local function prepare()
    local field = key and self:field(offset, key)
    local start = field or self:token_at(offset)
    local literal = self:literal(value, start, field and 2 or 12)
    if literal then
      local spelled_at = spelling(literal)
      return function(byte_offset) return self:at(spelled_at(byte_offset)) end
    end
    local built = Source.new(self.path, (value:gsub("\r", " ")))
    return function(byte_offset)
      local loc = self:at(field and self:tokens()[field].at or offset)
      loc.built = built:at(byte_offset)
      return loc
    end
  end
  return {
    text = value,
    locate = function(byte_offset)
      locate = locate or prepare()
      return locate(byte_offset)
    end,
  }
end

return Source
