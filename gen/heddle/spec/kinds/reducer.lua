-- `reducer "widen" {...}`: a reduction of the user's own.

---@class ReducerDeclaration: Declaration
---@field type TypeRef
---@field identity Text
---@field join TypeRef the func, by name or as its declaration

local reducer = { fields = { "type", "identity", "join" } }

---A Lua number or boolean as an expression with exactly that value; anything else as it is.
---@param value any
---@return any
local function expression(value)
  if value == math.mininteger and math.type(value) == "integer" then return "(-9223372036854775807 - 1)" end
  if math.type(value) == "integer" or type(value) == "boolean" then return tostring(value) end
  if math.type(value) ~= "float" then return value end
  return value ~= value and "nan" or ("%.17e"):format(value)
end

---@param fields Fields
---@param declaration table
function reducer.read(fields, declaration)
  declaration.type = fields:reference("type")
  declaration.identity = fields:text("identity", expression(fields:required("identity")))
  declaration.join = fields:reference("join")
end

return reducer
