-- `array "Field" {...}`: the element type, extents, layout and index type of an array.
local Fields = require("heddle.spec.fields")
local limits = require("heddle.spec.limits")

---@class ArrayDeclaration: Declaration
---@field type TypeRef
---@field rank integer
---@field shape (integer|false)[] false for an extent given at run time
---@field layout "right"|"left"|"strided"
---@field index "i64"|"u64"|"i32"|"u32"
---@field offset boolean

local array = { fields = { "type", "rank", "shape", "layout", "index", "offset" } }

local LARGEST_INDEX = { i32 = (1 << 31) - 1, u32 = (1 << 32) - 1, i64 = math.maxinteger, u64 = math.maxinteger }

---@param fields Fields
---@param index string
---@return (integer|false)[]?
local function read_shape(fields, index)
  local given, shape, room = fields.given.shape, {}, LARGEST_INDEX[index]
  local rank = Fields.length(given)
  if not rank or rank < 1 or rank > limits.rank then
    return fields:fault("shape", "'shape' must list 1 to %d extents, as in { \"*\", 4, 4 }", limits.rank)
  end
  for dimension = 1, rank do
    local extent = given[dimension] ~= "*" and Fields.whole(given[dimension], 1, math.maxinteger)
    if extent == nil then
      return fields:fault("shape", "an extent must be a positive integer or \"*\", not %s",
        Fields.show(given[dimension]))
    end
    shape[dimension], room = extent, room // (extent or 1)
  end
  if room > 0 then return shape end
  return fields:fault("shape", "the fixed extents of %s hold more elements than the index type %s can count",
    fields.title, index)
end

---@param fields Fields
---@param declaration table
function array.read(fields, declaration)
  declaration.type = fields:reference("type")
  declaration.layout = fields:choice("layout", { "right", "left", "strided" })
  declaration.index = fields:choice("index", { "i64", "u64", "i32", "u32" })
  declaration.offset = fields:optional("offset", "boolean") or false

  local given = fields.given
  local rank = Fields.whole(given.rank, 1, limits.rank)
  if given.rank ~= nil and not rank then
    fields:fault("rank", "'rank' must be an integer from 1 to %d, not %s", limits.rank, Fields.show(given.rank))
  elseif given.shape ~= nil then
    declaration.shape = read_shape(fields, declaration.index)
    if rank and declaration.shape and #declaration.shape ~= rank then
      fields:fault("rank", "'rank' is %d, but 'shape' lists %d extents", rank, #declaration.shape)
    end
  elseif rank then
    declaration.shape = {}
    for dimension = 1, rank do declaration.shape[dimension] = false end
  else
    fields:fault(nil, "%s needs the field 'rank' or 'shape'", fields.title)
  end
  declaration.rank = declaration.shape and #declaration.shape
end

return array
