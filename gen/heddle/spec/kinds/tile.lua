-- `tile "Acc" {...}`: a small vector or matrix of fixed shape.
local Fields = require("heddle.spec.fields")
local limits = require("heddle.spec.limits")

---@class TileDeclaration: Declaration
---@field type TypeRef
---@field rank integer
---@field shape integer[]
---@field layout "right"|"left"

local tile = { fields = { "type", "shape", "layout" } }

---@param fields Fields
---@return integer[]?
local function read_shape(fields)
  local given, shape, lanes = fields:required("shape"), {}, 1.0
  if given == nil then return nil end
  if type(given) == "number" then given = { given } end
  local rank = Fields.length(given)
  if rank ~= 1 and rank ~= 2 then
    return fields:fault("shape", "the 'shape' of a tile must list 1 or 2 extents, as in { 4, 8 }")
  end
  for dimension = 1, rank do
    shape[dimension] = Fields.whole(given[dimension], 1, math.maxinteger)
    if not shape[dimension] then
      return fields:fault("shape", "a tile's extent must be a positive integer, not %s", Fields.show(given[dimension]))
    end
    lanes = lanes * shape[dimension]
  end
  if lanes <= limits.tile_lanes then return shape end
  return fields:fault("shape", "%s has %.0f lanes, too many for registers; the limit is %d", fields.title, lanes,
    limits.tile_lanes)
end

---@param fields Fields
---@param declaration table
function tile.read(fields, declaration)
  declaration.type = fields:reference("type")
  declaration.shape = read_shape(fields)
  declaration.rank = declaration.shape and #declaration.shape
  declaration.layout = fields:choice("layout", { "right", "left" })
end

return tile
