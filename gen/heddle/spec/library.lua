-- The standard library as a spec sees it: private copies, with nothing that reaches outside, nothing that differs
-- between runs (addresses, hash order, random pivots), and no single call that could outrun the limits.
local handles = require("heddle.spec.handles")
local limits = require("heddle.spec.limits")
local patterns = require("heddle.spec.patterns")

local library = {}

---@param original table
---@param names string
---@return table
local function copy(original, names)
  local result = {}
  for name in names:gmatch("%S+") do result[name] = original[name] end
  return result
end

---`tostring` without addresses.
---@param value any
---@return string
local function describe(value)
  local kind = type(value)
  if kind ~= "table" and kind ~= "function" and kind ~= "thread" then return tostring(value) end
  local metatable = debug.getmetatable(value)
  return metatable and rawget(metatable, "__tostring") and tostring(value) or kind
end

local KEY_RANK = { number = 1, string = 2, boolean = 3, table = 4 }

---@param a any
---@param b any
---@return boolean
local function key_before(a, b)
  local kind = type(a)
  if kind ~= type(b) then return KEY_RANK[kind] < KEY_RANK[type(b)] end
  if kind == "boolean" then return b and not a end
  if kind == "table" then return tostring(a) < tostring(b) end
  return a < b
end

---A table's keys: numbers, then strings, booleans and handles, each in ascending order.
---@param subject table
---@return any[]? keys nil if some key has no place in that order
function library.sorted_keys(subject)
  local keys = {}
  for key in next, subject do
    if not KEY_RANK[type(key)] or type(key) == "table" and not handles.declaration(key) then return nil end
    keys[#keys + 1] = key
  end
  table.sort(keys, key_before)
  return keys
end

---@param subject any
---@return function, any, any
local function sorted_pairs(subject)
  local metatable = debug.getmetatable(subject)
  if metatable and rawget(metatable, "__pairs") then return pairs(subject) end
  if type(subject) ~= "table" then error("bad argument #1 to 'pairs' (table expected, got " .. type(subject) .. ")") end
  local keys = library.sorted_keys(subject)
    or error("pairs goes in sorted order, so the keys must be numbers, strings, booleans or handles")
  local position = 0
  return function()
    repeat position = position + 1 until keys[position] == nil or rawget(subject, keys[position]) ~= nil
    local key = keys[position]
    if key ~= nil then return key, rawget(subject, key) end
    return nil
  end, subject, nil
end

---A merge sort. Lua's own picks pivots by the clock, so it orders ties differently from run to run.
---@param list any[]
---@param before? fun(a: any, b: any): boolean
local function stable_sort(list, before)
  before = before or function(a, b) return a < b end
  local count, from, to, width = #list, {}, {}, 1
  for position = 1, count do from[position] = list[position] end
  while width < count do
    for start = 1, count, 2 * width do
      local middle, stop = math.min(start + width, count + 1), math.min(start + 2 * width, count + 1)
      local left, right = start, middle
      for position = start, stop - 1 do
        if left < middle and (right == stop or not before(from[right], from[left])) then
          to[position], left = from[left], left + 1
        else
          to[position], right = from[right], right + 1
        end
      end
    end
    from, to, width = to, from, 2 * width
  end
  for position = 1, count do list[position] = from[position] end
end

---@param bytes number
local function check_size(bytes)
  if bytes > limits.memory_bytes then
    error(("this would pass the memory limit of %d MiB for a spec's Lua"):format(limits.memory_bytes >> 20))
  end
end

---@return table
function library.strings()
  local strings = copy(string, "byte char len lower packsize reverse sub unpack upper")

  function strings.rep(text, count, separator)
    local unit = #describe(text) + #describe(separator or "")
    check_size(unit * 1.0 * (tonumber(count) or 0))
    return string.rep(text, unit == 0 and 0 or count, separator)
  end

  function strings.format(format, ...)
    if type(format) == "string" and string.find(string.gsub(format, "%%%%", ""), "%%[-%d]*p") then
      error("'%p' is not available in a spec, since an address differs from run to run")
    end
    local values, bytes = table.pack(...), 0
    for position = 1, values.n do
      local kind = type(values[position])
      if kind == "table" or kind == "function" or kind == "thread" then
        values[position] = describe(values[position])
      end
      if kind == "string" then bytes = bytes + #values[position] end
    end
    check_size(bytes)
    return string.format(format, table.unpack(values, 1, values.n))
  end

  function strings.pack(format, ...)
    local bytes = 0
    for digits in string.gmatch(format, "%d+") do bytes = bytes + tonumber(digits) end
    check_size(bytes)
    return string.pack(format, ...)
  end

  function strings.find(text, pattern, start, plain)
    if not plain then patterns.rehearse(text, pattern, start, 1) end
    return string.find(text, pattern, start, plain)
  end

  function strings.match(text, pattern, start)
    patterns.rehearse(text, pattern, start, 1)
    return string.match(text, pattern, start)
  end

  function strings.gmatch(text, pattern, start)
    patterns.rehearse(text, pattern, start, math.huge)
    return string.gmatch(text, pattern, start)
  end

  function strings.gsub(text, pattern, replacement, most)
    patterns.rehearse(text, pattern, 1, tonumber(most) or math.huge)
    if type(replacement) == "string" then
      local _, matches = string.gsub(text, pattern, "", most)
      local _, references = string.gsub(replacement, "%%%d", "")
      check_size(matches * #replacement + references * #describe(text))
    elseif type(replacement) == "table" or type(replacement) == "function" then
      local lookup, bytes = replacement, 0
      replacement = function(first, ...)
        local piece
        if type(lookup) == "table" then piece = lookup[first] else piece = lookup(first, ...) end
        bytes = bytes + (type(piece) == "string" and #piece or 0)
        check_size(bytes)
        return piece
      end
    end
    return string.gsub(text, pattern, replacement, most)
  end

  return strings
end

---@return table
local function tables()
  local result = copy(table, "pack unpack")
  result.sort = stable_sort

  function result.concat(list, separator, first, last)
    local bytes = 0
    for position = first or 1, last or #list do
      local piece = list[position]
      if piece == nil then break end
      bytes = bytes + #describe(separator or "") + (type(piece) == "string" and #piece or 1)
    end
    check_size(bytes)
    return table.concat(list, separator, first, last)
  end

  function result.move(from, first, last, ...)
    check_size(16.0 * last - 16.0 * first)
    return table.move(from, first, last, ...)
  end

  for _, name in ipairs { "insert", "remove" } do
    result[name] = function(list, ...)
      if type(list) == "table" then check_size(16.0 * #list) end
      return table[name](list, ...)
    end
  end
  return result
end

---A fresh set of globals. The sandbox adds what catches errors or starts coroutines.
---@return table
function library.globals()
  local globals = copy(_G, "assert error ipairs rawequal rawget rawlen rawset select tonumber type _VERSION")
  globals._G = globals
  globals.pairs = sorted_pairs
  globals.tostring = describe
  globals.string = library.strings()
  globals.table = tables()
  globals.utf8 = copy(utf8, "char charpattern codepoint codes len offset")
  globals.math = copy(math, [[abs acos asin atan ceil cos deg exp floor fmod huge log max maxinteger min mininteger modf
    pi rad sin sqrt tan tointeger type ult cosh frexp ldexp log10 pow sinh tanh]])

  function globals.getmetatable(value)
    if type(value) ~= "table" then return nil end
    return getmetatable(value)
  end

  function globals.setmetatable(subject, metatable)
    if type(metatable) == "table" and (rawget(metatable, "__gc") ~= nil or rawget(metatable, "__mode") ~= nil) then
      error("__gc and __mode are not available in a spec, since they depend on when the collector runs")
    end
    return setmetatable(subject, metatable)
  end

  function globals.print(...)
    local words = table.pack(...)
    for position = 1, words.n do words[position] = describe(words[position]) end
    io.stderr:write(table.concat(words, "\t"), "\n")
  end

  return globals
end

return library
