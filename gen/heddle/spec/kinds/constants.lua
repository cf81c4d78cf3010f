-- `constants { N = 4, w = {1, -2, 1} }`, and `exports` likewise: one declaration for each name.
local Fields = require("heddle.spec.fields")
local library = require("heddle.spec.library")
local types = require("heddle.ir.types")

---@class ConstantDeclaration: Declaration
---@field value Constant
---@field export? Export

---What C, Fortran and Python get of a scalar in `exports`.
---@class Export
---@field type Scalar `bool`, `i32` for the integers that fit, `i64`, `u32` and `u64` for hexadecimal ones, or `f64`
---@field value number|boolean of a `u64`, its bits

local constants = {}

---@param fields Fields
---@return { name: string, value: Constant }[]
function constants.read(fields)
  local list = {}
  if not Fields.is_table(fields.given) then
    return fields:fault(nil, "'%s' takes a table, as in %s { N = 4 }", fields.title, fields.title) or list
  end
  for _, name in ipairs(library.sorted_keys(fields.given) or { true }) do
    if Fields.is_name(name) then
      local value = fields:constant(name, name, rawget(fields.given, name))
      if value ~= nil then table.insert(list, { name = name, value = value }) end
    else
      fields:fault(nil, "each constant needs a name, as in %s { N = 4 }; %s is not one", fields.title,
        Fields.show(name))
    end
  end
  return list
end

---@param constant Constant
---@return Export? # nothing for a table
function constants.export(constant)
  if type(constant) == "boolean" then return { type = types.bool, value = constant } end
  if type(constant) == "table" then
    local bits = constant.value
    if type(bits) ~= "number" then return nil end
    return { type = bits < 0 and types.u64 or types.u32, value = bits }
  end
  if math.type(constant) == "float" then return { type = types.f64, value = constant } end
  return { type = constant >= -(1 << 31) and constant < 1 << 31 and types.i32 or types.i64, value = constant }
end

return constants
