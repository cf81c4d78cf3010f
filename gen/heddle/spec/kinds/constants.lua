-- `constants { N = 4, w = {1, -2, 1} }`: one declaration for each name.
local Fields = require("heddle.spec.fields")
local library = require("heddle.spec.library")

---@class ConstantDeclaration: Declaration
---@field value Constant

local constants = {}

---@param fields Fields
---@return { name: string, value: Constant }[]
function constants.read(fields)
  local list = {}
  if not Fields.is_table(fields.given) then
    return fields:fault(nil, "'constants' takes a table, as in constants { N = 4 }") or list
  end
  for _, name in ipairs(library.sorted_keys(fields.given) or { true }) do
    if Fields.is_name(name) then
      local value = fields:constant(name, name, rawget(fields.given, name))
      if value ~= nil then table.insert(list, { name = name, value = value }) end
    else
      fields:fault(nil, "each constant needs a name, as in constants { N = 4 }; %s is not one", Fields.show(name))
    end
  end
  return list
end

return constants
