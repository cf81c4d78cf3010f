-- `func "flux" {...}`: a function that kernels and other funcs call.
local handles = require("heddle.spec.handles")

---@class FuncDeclaration: Declaration
---@field args Text
---@field returns? Text
---@field body Text
---@field with table<string, TypeRef|Constant>

local func = { fields = { "args", "returns", "body", "with" } }

---@param fields Fields
---@param declaration table
function func.read(fields, declaration)
  local returns = fields.given.returns
  declaration.args = fields:text("args", fields.given.args or "")
  declaration.returns = fields:text("returns", handles.declaration(returns) and tostring(returns) or returns)
  declaration.body = fields:text("body", fields:required("body"))
  declaration.with = fields:bindings()
end

return func
