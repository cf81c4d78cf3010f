-- Fills the skeletons in templates/ with plain data. A template holds no logic, only these tags:
--   ${key}              a string or an integer; the later lines of a value that starts its line get that line's indent
--   ${#key} ... ${/key} once for each item of a list (whose fields come into view), once if true or a record or a
--                       string, and not at all if false, nil, "" or an empty list; ${.} is the item itself
--   ${^key} ... ${/key} only where ${#key} would give nothing
--   ${>file}            another template, with the same data
-- A line that holds only a section tag, or only an empty value, leaves no line behind. Values are never re-scanned.
local paths = require("heddle.paths")

local template = {}

---@class TemplateTag
---@field sigil string
---@field key string
---@field indent? string set if only blanks come before it in its line
---@field alone boolean whether it has its line to itself
---@field [integer] string|TemplateTag the inside of a section

---@param text string
---@return TemplateTag
local function parse(text)
  local open, position = { { sigil = "#", key = "", alone = false } }, 1
  for first, sigil, key, after in text:gmatch("()%${([#^/>]?)([%w_./]+)}()") do
    local before = text:sub(position, first - 1)
    local at_line_start = position == 1 or text:sub(position - 1, position - 1) == "\n"
    local indent = before:match("\n( *)$") or at_line_start and before:match("^ *$") or nil
    local tag = { sigil = sigil, key = key, indent = indent, alone = indent ~= nil and text:sub(after, after) == "\n" }
    table.insert(open[#open], tag.alone and before:sub(1, #before - #indent) or before)
    position = tag.alone and after + 1 or after
    if sigil == "/" then
      assert(table.remove(open).key == key, "a template closes the wrong section with " .. key)
    else
      table.insert(open[#open], tag)
      if sigil == "#" or sigil == "^" then table.insert(open, tag) end
    end
  end
  assert(#open == 1, "a template leaves open the section " .. open[#open].key)
  table.insert(open[1], text:sub(position))
  return open[1]
end

local parsed = {}

---@param name string
---@return TemplateTag
local function load_template(name)
  if not parsed[name] then
    local file <close> = assert(io.open(paths.templates .. "/" .. name, "rb"))
    parsed[name] = parse(file:read("a"))
  end
  return parsed[name]
end

---@param scopes any[]
---@param key string
---@return any
local function look_up(scopes, key)
  if key == "." then return scopes[#scopes] end
  for depth = #scopes, 1, -1 do
    local scope = scopes[depth]
    if type(scope) == "table" and scope[key] ~= nil then return scope[key] end
  end
  return nil
end

---@param value any
---@return any[]
local function items_of(value)
  if not value or value == "" then return {} end
  return type(value) == "table" and (value[1] ~= nil or next(value) == nil) and value or { value }
end

---@param tag TemplateTag
---@param value any
---@return string
local function hole(tag, value)
  assert(type(value) == "string" or math.type(value) == "integer", "a template has no text for " .. tag.key)
  local text = tostring(value)
  if not tag.indent then return text end
  text = text:gsub("\n([^\n])", "\n" .. tag.indent .. "%1")
  if not tag.alone or text == "" then return text end
  return tag.indent .. text:gsub("\n$", "") .. "\n"
end

---@param section TemplateTag
---@param scopes any[]
---@param parts string[]
local function expand(section, scopes, parts)
  for _, tag in ipairs(section) do
    if type(tag) == "string" then
      parts[#parts + 1] = tag
    elseif tag.sigil == "" then
      parts[#parts + 1] = hole(tag, look_up(scopes, tag.key))
    elseif tag.sigil == ">" then
      expand(load_template(tag.key), scopes, parts)
    elseif tag.sigil == "^" then
      if #items_of(look_up(scopes, tag.key)) == 0 then expand(tag, scopes, parts) end
    else
      for _, item in ipairs(items_of(look_up(scopes, tag.key))) do
        table.insert(scopes, item)
        expand(tag, scopes, parts)
        table.remove(scopes)
      end
    end
  end
end

---@param section TemplateTag
---@param data table
---@return string
local function filled(section, data)
  local parts = {}
  expand(section, { data }, parts)
  return table.concat(parts)
end

---@param text string a template
---@param data table
---@return string
function template.fill(text, data)
  return filled(parse(text), data)
end

---@param name string a file in templates/
---@param data table
---@return string
function template.render(name, data)
  return filled(load_template(name), data)
end

return template
