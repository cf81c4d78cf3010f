-- What mixes the lanes of tiles: `@`, `transpose`, `outer`, `dot` and the reductions; and `span`.
local accumulators = require("heddle.front.accumulators")
local arithmetic = require("heddle.front.arithmetic")
local convert = require("heddle.front.conversions")
local functions = require("heddle.front.functions")
local ir = require("heddle.ir")
local limits = require("heddle.front.limits")
local names = require("heddle.front.names")
local tiles = require("heddle.front.tiles")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local algebra = {}

---@param ctx Context
---@param value Value
---@param node Node
---@param rank? integer
---@return Value
local function tile_operand(ctx, value, node, rank)
  if value.kind == "array" then
    ctx:fail(node, "expected a tile, not %s; index it with spans or ':', or write a reduction with 'for'",
      values.describe(value))
  elseif value.kind ~= "tile" or rank and #value.widths ~= rank then
    values.refuse(ctx, node, rank and ("a tile of rank %d"):format(rank) or "a tile", value)
  end
  return value
end

---A tile whose lanes can be read many times.
---@param ctx Context
---@param tile Value
---@param name string
---@param node Node
---@return Value
local function reusable(ctx, tile, name, node)
  return tile.direct and tile or tiles.store(ctx, tile, name, node)
end

---A tile whose dimensions are some of those of other tiles.
---@param ctx Context
---@param axes [Value, integer][] a tile and one of its dimensions, for each
---@param fields table
---@param node Node
---@return Value
local function tile_along(ctx, axes, fields, node)
  fields.widths = walk.map(axes, function(axis) return axis[1].widths[axis[2]] end)
  fields.extents = walk.map(axes, function(axis) return axis[1].extents[axis[2]] end)
  fields.lane_names = walk.map(axes, function(axis) return (axis[1].lane_names or {})[axis[2]] or false end)
  return tiles.new(ctx, fields, node)
end

---@param ctx Context
---@param a Value
---@param b Value
---@param node Node
---@return Value # a number for two vectors
function algebra.product(ctx, a, b, node)
  local inner = #tile_operand(ctx, a, node.left or node).widths
  if a.widths[inner] ~= tile_operand(ctx, b, node.right or node).widths[1] then
    ctx:fail(node, "the shapes do not agree in a product: %s and %s", values.describe(a), values.describe(b))
  end
  if #b.widths == 2 then a = reusable(ctx, a, "left", node) end
  if inner == 2 then b = reusable(ctx, b, "right", node) end
  local depth = tiles.overlap(a.extents[inner], b.extents[1], b.widths[1])
  local name = (a.lane_names or {})[inner] or (b.lane_names or {})[1] or "inner"
  local function at(indices, _, seed)
    return accumulators.over_lanes(ctx, "sum", { depth }, { name }, node, function(k)
      local left = a.at(inner == 2 and { indices[1], k[1] } or k)
      return arithmetic.binary(ctx, "*", left, b.at(#b.widths == 2 and { k[1], indices[#indices] } or k), node)
    end, seed)
  end
  local axes = { inner == 2 and { a, 1 } or nil }
  if #b.widths == 2 then table.insert(axes, { b, 2 }) end
  if #axes == 0 then return at {} end
  local element = types.accumulator(types.common(a.element, b.element))
  return tile_along(ctx, axes, { element = element, at = at, seeded = true }, node)
end

names.define("dot", function(ctx, node)
  local u, v = table.unpack(names.arguments(ctx, node, 2))
  tile_operand(ctx, u, node.arguments[1], 1)
  return algebra.product(ctx, u, tile_operand(ctx, v, node.arguments[2], 1), node)
end)

names.define("outer", function(ctx, node)
  local u, v = table.unpack(walk.map(names.arguments(ctx, node, 2), function(operand, position)
    tile_operand(ctx, operand, node.arguments[position], 1)
    return reusable(ctx, operand, position == 1 and "left" or "right", node)
  end))
  return tile_along(ctx, { { u, 1 }, { v, 1 } }, {
    element = types.common(u.element, v.element),
    at = function(indices) return arithmetic.binary(ctx, "*", u.at { indices[1] }, v.at { indices[2] }, node) end,
  }, node)
end)

names.define("transpose", function(ctx, node)
  local tile = tile_operand(ctx, names.arguments(ctx, node, 1)[1], node.arguments[1], 2)
  return tile_along(ctx, { { tile, 2 }, { tile, 1 } }, {
    element = tile.element, direct = tile.direct, seeded = tile.seeded,
    at = function(indices, _, seed) return values.read_only(tile.at({ indices[2], indices[1] }, nil, seed)) end,
  }, node)
end)

---@param ctx Context
---@param name string
---@param tile Value
---@param node Node
---@return Value
local function reduce_tile(ctx, name, tile, node)
  local lane_names = walk.map(tile.widths, function(_, dimension) return tiles.lane_name(tile, dimension) end)
  local dimension = node.arguments[2]
  local along = dimension and convert.fixed_integer(ctx, dimension, "the dimension", 0, #tile.widths - 1)
  if not along or #tile.widths == 1 then
    return accumulators.over_lanes(ctx, name, tile.extents, lane_names, node, function(indices)
      return tile.at(indices)
    end)
  end
  return tile_along(ctx, { { tile, 2 - along } }, {
    element = accumulators.type(name, tile.element),
    at = function(indices)
      local extent, lane = tile.extents[along + 1], lane_names[along + 1]
      return accumulators.over_lanes(ctx, name, { extent }, { lane }, node, function(k)
        return tile.at(along == 0 and { k[1], indices[1] } or { indices[1], k[1] })
      end)
    end,
  }, node)
end

for name in pairs(accumulators.operators) do
  names.define(name, function(ctx, node)
    if (name == "min" or name == "max") and #node.arguments > 1 then
      return tiles.map(ctx, names.arguments(ctx, node, 2, 64), node, function(result, ...)
        for _, operand in ipairs { ... } do result = functions.extreme(ctx, name, result, operand, node) end
        return result
      end)
    end
    names.count_arguments(ctx, node, 1, 2)
    local tile = ctx:evaluate(node.arguments[1])
    if tile.kind ~= "tile" then
      ctx:fail(node, "'%s' of one value needs a tile, not %s; over an array write %s(x[i] for i)", name,
        values.describe(tile), name)
    end
    return reduce_tile(ctx, name, tile, node)
  end)
end

for _, name in ipairs { "argmin", "argmax" } do
  names.define(name, function(ctx, node) return ctx:fail(node, "write %s(x[i] for i)", name) end)
end

names.define("span", function(ctx, node)
  names.count_arguments(ctx, node, 3)
  local begin, size = table.unpack(walk.map({ node.arguments[1], node.arguments[2] }, function(argument)
    return convert.integer(ctx, ctx:evaluate(argument), argument)
  end))
  local width = convert.fixed_integer(ctx, node.arguments[3], "the width of a span", 1, limits.tile_view_lanes)
  size = ir.call("min", ir.call("max", size, 0), width)
  if size.tag ~= "const" then
    size = ctx:let("span_size", size, node)
    size.var.span_width = width
  end
  return { kind = "span", begin = ctx:pin("span_begin", begin, node), size = size, width = width }
end)

return algebra
