-- Reads the table of one declaration. Each reader checks a field and copies it out of the spec's reach; after a fault,
-- which it records at that field, it gives nil or the default, so that one run finds every fault.
local Diagnostics = require("heddle.diagnostics")
local handles = require("heddle.spec.handles")
local library = require("heddle.spec.library")
local limits = require("heddle.spec.limits")

---@alias TypeRef string|Declaration
---@alias Constant number|boolean|Hexadecimal|table a table is a rectangular nest of lists of numbers

---An integer or a table of them that Lua has read from hexadecimal, where a body would make it unsigned.
---@class Hexadecimal
---@field kind "hexadecimal"
---@field value integer|table

---@class Fields
---@field given any what the spec wrote after the name
---@field title string such as "array 'Field'"
---@field source Source
---@field offset integer of the declaration in the source
---@field diagnostics Diagnostics
---@field hexadecimals table<integer, true> those of all the files that have started to run
---@field failed? boolean
local Fields = {}
Fields.__index = Fields

---@param fields Fields
---@return Fields
function Fields.new(fields)
  return setmetatable(fields, Fields)
end

---A value as a message shows it.
---@param value any
---@return string
function Fields.show(value)
  if type(value) == "string" then return "'" .. value:sub(1, 80) .. "'" end
  local declaration = handles.declaration(value)
  if declaration then return ("the %s '%s'"):format(declaration.kind, declaration.name) end
  if type(value) == "number" or type(value) == "boolean" or value == nil then return tostring(value) end
  return "a " .. type(value)
end

---@param value any
---@return boolean
function Fields.is_table(value)
  return type(value) == "table" and not handles.declaration(value)
end

---@param value any
---@return boolean
function Fields.is_name(value)
  return type(value) == "string" and #value <= limits.name_length and value:find("^[A-Za-z_][A-Za-z0-9_]*$") ~= nil
end

---@param value any
---@return integer? length nil unless `value` is a list with no gaps and no other keys
function Fields.length(value)
  if not Fields.is_table(value) then return nil end
  local count = 0
  for _ in next, value do count = count + 1 end
  for position = 1, count do
    if rawget(value, position) == nil then return nil end
  end
  return count
end

---@param value any
---@param least integer
---@param most integer
---@return integer?
function Fields.whole(value, least, most)
  local whole = type(value) == "number" and math.tointeger(value)
  return whole and whole >= least and whole <= most and whole or nil
end

---Where a field's key (or its value, two tokens on) is written; failing that, the declaration.
---@param key any
---@param at_key? boolean
---@return Location
function Fields:locate(key, at_key)
  local position = type(key) == "string" and self.source:field(self.offset, key)
  return self.source:at(position and self.source:tokens()[position + (at_key and 0 or 2)].at or self.offset)
end

---@param key any
---@param format string
---@return nil
function Fields:fault(key, format, ...)
  self.failed = true
  self.diagnostics:error(self:locate(key), format:format(...))
end

---Refuses fields other than `known`, and a field set to an undefined global, which Lua would silently drop.
---@param known string[]
---@param undefined table<string, boolean> the undefined globals that the spec has read
function Fields:allow(known, undefined)
  local is_known = {}
  for _, key in ipairs(known) do
    is_known[key] = true
    local position = next(undefined) and self.given[key] == nil and self.source:field(self.offset, key)
    local value, after = self.source:tokens()[(position or -2) + 2], self.source:tokens()[(position or -3) + 3]
    if value and undefined[value.raw] and after.raw:find("^[,;}]$") then
      self:fault(key, "'%s' is not defined; did you mean the string \"%s\"?", value.raw, value.raw)
    end
  end
  for _, key in ipairs(library.sorted_keys(self.given) or { true }) do
    if not is_known[key] then
      local hint = type(key) == "string" and Diagnostics.hint(key, known) or ""
      if hint == "" then hint = "; its fields are " .. table.concat(known, ", ") end
      local what = type(key) == "string" and "no field " .. Fields.show(key) or "a value with no field name"
      self.failed = true
      self.diagnostics:error(self:locate(key, true), ("%s has %s%s"):format(self.title, what, hint))
    end
  end
end

---@param key string
---@return any
function Fields:required(key)
  local value = self.given[key]
  if value == nil then self:fault(nil, "%s needs the field '%s'", self.title, key) end
  return value
end

---@param key string
---@param options string[] the first is the default
---@return string
function Fields:choice(key, options)
  local value = self.given[key]
  for _, option in ipairs(options) do
    if value == option then return option end
  end
  if value ~= nil then
    local hint = type(value) == "string" and Diagnostics.hint(value, options) or ""
    self:fault(key, "'%s' must be one of \"%s\", not %s%s", key, table.concat(options, '", "'), Fields.show(value),
      hint)
  end
  return options[1]
end

---@param key string
---@param wanted "string"|"boolean"
---@return any
function Fields:optional(key, wanted)
  local value = self.given[key]
  if value == nil or type(value) == wanted then return value end
  return self:fault(key, "'%s' must be a %s, not %s", key, wanted, Fields.show(value))
end

---A required field that names a type or a func.
---@param key string
---@return TypeRef?
function Fields:reference(key)
  local value = self:required(key)
  if value == nil or type(value) == "string" then return value end
  return handles.declaration(value)
    or self:fault(key, "'%s' must be a name or a handle, not %s", key, Fields.show(value))
end

---@param key? string nothing for the text of a record
---@param value any
---@return Text?
function Fields:text(key, value)
  if value == nil then return nil end
  if type(value) ~= "string" then return self:fault(key, "'%s' must be a string, not %s", key, Fields.show(value)) end
  if #value > limits.text_bytes then
    return self:fault(key, "this text has %d bytes; the limit is %d", #value, limits.text_bytes)
  end
  return self.source:text_of(value, self.offset, key)
end

---@param value table
---@param shape integer[]
---@param depth integer
---@return table? copy, string? problem
local function copy_table(value, shape, depth)
  local length = Fields.length(value)
  if not length then return nil, "must hold only lists that count from 1, with no gaps" end
  if length ~= shape[depth] then
    return nil, ("is not rectangular: one row has %d elements and another %d"):format(shape[depth], length)
  end
  local copy = {}
  for position = 1, length do
    local element, problem = rawget(value, position), nil
    if Fields.is_table(element) ~= (depth < #shape) then
      return nil, "is not rectangular: it mixes numbers and lists"
    elseif depth < #shape then
      element, problem = copy_table(element, shape, depth + 1)
    elseif type(element) ~= "number" then
      problem = "must hold only numbers, not " .. Fields.show(element)
    end
    if problem then return nil, problem end
    copy[position] = element
  end
  return copy
end

---Whether an integer, or one in a table, comes from a hexadecimal literal that C makes unsigned. Lua keeps no trace of
---that, and wraps those from 2^63 up, so it is told from the text.
---@param key string the field that gives it
---@param name string
---@param value number|boolean|table
---@return boolean
function Fields:is_hexadecimal(key, name, value)
  if not next(self.hexadecimals) then return false end
  local written, is_literal = self.source:hexadecimals(self.offset, key, key ~= name and name or nil)
  local wraps, may_wrap = false, false
  for literal in pairs(written) do wraps = wraps or literal < 0 end
  for literal in pairs(is_literal and {} or self.hexadecimals) do may_wrap = may_wrap or literal < 0 end
  local function test(number)
    if type(number) == "table" then
      for _, element in ipairs(number) do
        if test(element) then return true end
      end
    end
    if math.type(number) ~= "integer" then return false end
    if number >= 0 then
      local is_spelled = written[number] or not is_literal and self.hexadecimals[number]
      return is_spelled and number == value and number < 1 << 32
    end
    -- A small negative number may well be meant as one.
    local is_large, is_known = number < -(1 << 32), not is_literal and self.hexadecimals[number]
    if is_large and (wraps or is_known) then return true end
    local may_derive = is_large and may_wrap and number ~= math.mininteger
    if not written[number] and (is_known or may_derive) then
      self:fault(key, "Lua cannot tell whether '%s' holds %d or 0x%X; write the number itself here", name, number,
        number)
    end
    return written[number]
  end
  return test(value) or false
end

---@param key string the field to blame
---@param name string
---@param value any
---@return Constant?
function Fields:constant(key, name, value)
  local copy = value
  if type(value) ~= "number" and type(value) ~= "boolean" then copy = self:table(key, name, value) end
  return copy and self:is_hexadecimal(key, name, copy) and { kind = "hexadecimal", value = copy } or copy
end

---@private
---@param key string the field to blame
---@param name string
---@param value any
---@return table?
function Fields:table(key, name, value)
  if not Fields.is_table(value) then
    return self:fault(key, "'%s' must be a number, a boolean or a table of numbers, not %s", name, Fields.show(value))
  end
  local shape, elements, row = {}, 1.0, value
  while Fields.is_table(row) and #shape <= limits.rank do
    if next(row) == nil then return self:fault(key, "the table '%s' is empty", name) end
    shape[#shape + 1], elements, row = rawlen(row), elements * rawlen(row), rawget(row, 1)
  end
  if #shape > limits.rank then
    return self:fault(key, "the table '%s' is nested past the limit of %d dimensions", name, limits.rank)
  elseif elements > limits.table_elements then
    return self:fault(key, "the table '%s' has %.0f elements; the limit is %d", name, elements, limits.table_elements)
  end
  local copy, problem = copy_table(value, shape, 1)
  return copy or self:fault(key, "the table '%s' %s", name, problem)
end

---The field `with`.
---@return table<string, TypeRef|Constant>
function Fields:bindings()
  local given, bindings = self.given.with, {}
  if given == nil then return bindings end
  if not Fields.is_table(given) then
    return self:fault("with", "'with' must be a table of names and values, not %s", Fields.show(given)) or bindings
  end
  for _, name in ipairs(library.sorted_keys(given) or { true }) do
    local value = rawget(given, name)
    if not Fields.is_name(name) then
      self:fault("with", "each value in 'with' needs a name, as in { N = 4 }; %s is not one", Fields.show(name))
    elseif type(value) == "string" then
      bindings[name] = value
    else
      bindings[name] = handles.declaration(value) or self:constant("with", name, value)
    end
  end
  return bindings
end

return Fields
