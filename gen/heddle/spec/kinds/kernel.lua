-- `kernel "step" {...}`: a function that C calls.
local Fields = require("heddle.spec.fields")
local limits = require("heddle.spec.limits")

---@class KernelDeclaration: Declaration
---@field args Text
---@field body Text
---@field with table<string, TypeRef|Constant>
---@field doc? string
---@field checked? boolean false leaves out the bounds checks inside its loops
---@field stem string what the names of its launches start with
---@field sample? table plain data

local kernel = { fields = { "args", "body", "with", "doc", "sample", "checked" } }

---@param value any
---@param depth integer
---@return any copy nil unless `value` is plain data
local function plain_copy(value, depth)
  if type(value) == "number" or type(value) == "string" or type(value) == "boolean" then return value end
  if not Fields.is_table(value) or depth > limits.rank then return nil end
  local copy = {}
  for key, element in next, value do
    if type(key) ~= "string" and type(key) ~= "number" then return nil end
    copy[key] = plain_copy(element, depth + 1)
    if copy[key] == nil then return nil end
  end
  return copy
end

---@param fields Fields
---@param declaration table
function kernel.read(fields, declaration)
  declaration.args = fields:text("args", fields.given.args or "")
  declaration.body = fields:text("body", fields:required("body"))
  declaration.with = fields:bindings()
  declaration.doc = fields:optional("doc", "string")
  declaration.checked = fields:optional("checked", "boolean")
  local sample = fields.given.sample
  if sample == nil then return end
  declaration.sample = Fields.is_table(sample) and plain_copy(sample, 0)
    or fields:fault("sample", "'sample' must be a table of numbers, strings, booleans and such tables")
end

return kernel
