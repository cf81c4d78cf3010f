-- `func "flux" {...}`: a function that kernels and other funcs call, with a body or as the user's own C.
local Fields = require("heddle.spec.fields")
local handles = require("heddle.spec.handles")

---@class FuncDeclaration: Declaration
---@field args Text
---@field returns? Text
---@field body? Text
---@field extern? string the C function that stands for a body
---@field include? string the header that declares it
---@field host_only? boolean
---@field with table<string, TypeRef|Constant>

local func = { fields = { "args", "returns", "body", "with", "extern", "include", "host_only" } }

---@param fields Fields
---@param declaration table
local function read_extern(fields, declaration)
  local given = fields.given
  declaration.extern, declaration.host_only = given.extern, fields:optional("host_only", "boolean")
  declaration.include = fields:required("include") and fields:optional("include", "string")
  fields:required("returns")
  if not Fields.is_name(given.extern) then
    fields:fault("extern", "'extern' must be the name of a C function, not %s", Fields.show(given.extern))
  elseif given.body ~= nil then
    fields:fault("body", "%s has both 'extern' and 'body'; leave one out", fields.title)
  elseif declaration.include and not declaration.include:find('^[^%c"<>\\]+$') then
    fields:fault("include", "'include' must be the name of a header alone, as in include = \"eos.h\"")
  end
end

---@param fields Fields
---@param declaration table
function func.read(fields, declaration)
  local returns = fields.given.returns
  declaration.args = fields:text("args", fields.given.args or "")
  declaration.returns = fields:text("returns", handles.declaration(returns) and tostring(returns) or returns)
  declaration.with = fields:bindings()
  if fields.given.extern ~= nil then return read_extern(fields, declaration) end
  declaration.body = fields:text("body", fields:required("body"))
  for _, key in ipairs { "include", "host_only" } do
    if fields.given[key] ~= nil then fields:fault(key, "'%s' belongs to a func with the field 'extern'", key) end
  end
end

return func
