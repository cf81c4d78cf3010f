-- The names that a spec's types, fields and parameters have in C.
local reserved = require("heddle.reserved")

local c_names = {}

---A type in C; of a fixed array, its elements. A name in lower case could be hidden by a parameter or a local, which
---its struct tag cannot.
---@param type ApiType
---@return string
function c_names.type(type)
  if type.kind == "scalar" then return type.c end
  if type.kind == "complex" then return "hd_" .. type.name end
  if type.kind == "fixed" then return c_names.type(type.element) end
  return type.name:find("^[a-z]") and "struct " .. type.name or type.name
end

---C names for a list of fields or parameters. Each keeps its own unless C cannot take it or it is to be avoided.
---@param items { name: string, type: ApiType }[]
---@param avoided table<string, boolean>
---@return string[]
function c_names.usable(items, avoided)
  local taken, names = {}, {}
  for _, item in ipairs(items) do
    taken[item.name] = true
    avoided[c_names.type(item.type)] = true
  end
  for position, item in ipairs(items) do
    local name = item.name
    if avoided[name] or reserved.is_unusable(name) then
      name = reserved.rename(name)
      while taken[name] or avoided[name] do name = name .. "_" end
      taken[name] = true
    end
    names[position] = name
  end
  return names
end

local members = setmetatable({}, { __mode = "k" })

---@param record ApiType
---@param field_name string
---@return string
function c_names.field(record, field_name)
  if not members[record] then
    members[record] = {}
    for position, name in ipairs(c_names.usable(record.fields, {})) do
      members[record][record.fields[position].name] = name
    end
  end
  return members[record][field_name]
end

return c_names
