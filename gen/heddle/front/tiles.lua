-- Tiles as functions of their lane indices. A whole expression becomes one loop over the lanes that are active in all
-- its operands; a tile is stored only where the author or the order of reads and writes needs it.
local copying = require("heddle.front.copying")
local ir = require("heddle.ir")
local limits = require("heddle.front.limits")
local storage = require("heddle.front.storage")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local tiles = {}

---@param ctx Context
---@param fields table element, widths, extents, at, and any other field of a tile
---@param node Node
---@return Value
function tiles.new(ctx, fields, node)
  if fields.widths[1] * 1.0 * (fields.widths[2] or 1) > limits.tile_view_lanes then
    ctx:fail(node, "a tile of %s has too many lanes for registers; the limit is %d", values.show_shape(fields.widths),
      limits.tile_view_lanes)
  end
  fields.kind = "tile"
  return fields
end

---How many lanes are active in both of two runs of `width`.
---@param a Expr
---@param b Expr
---@param width integer
---@return Expr
function tiles.overlap(a, b, width)
  local function at_most(small, large)
    return ir.integer(large) == width or ir.key(small) == ir.key(large)
      or small.name == "min" and (at_most(small[1], large) or at_most(small[2], large))
  end
  if at_most(a, b) then return a end
  if at_most(b, a) then return b end
  return ir.call("min", a, b)
end

---@param value Value a tile, or a number that every lane gets
---@param indices Expr[]
---@return Value
function tiles.lane(value, indices)
  return value.at and value.at(indices) or value
end

---@param tile Value
---@return boolean
function tiles.is_full(tile)
  return values.show_shape(tile.extents) == values.show_shape(tile.widths)
end

---@param tile Value
---@param dimension integer
---@return string
function tiles.lane_name(tile, dimension)
  return (tile.lane_names or {})[dimension] or #tile.widths == 1 and "lane" or dimension == 1 and "row" or "column"
end

---The widths, active lanes and lane names that the tiles among `operands` have in common.
---@param ctx Context
---@param operands Value[]
---@param node Node
---@return table
function tiles.common_lanes(ctx, operands, node)
  local lanes, first
  for _, operand in ipairs(operands) do
    if operand.kind == "tile" then
      first = first or operand
      lanes = lanes or { widths = operand.widths, extents = operand.extents }
      if values.show_shape(operand.widths) ~= values.show_shape(lanes.widths) then
        ctx:fail(node, "the shapes differ: %s and %s", values.describe(first), values.describe(operand))
      end
      lanes.lane_names = lanes.lane_names or operand.lane_names
      lanes.extents = walk.map(lanes.extents, function(extent, dimension)
        return tiles.overlap(extent, operand.extents[dimension], lanes.widths[dimension])
      end)
    end
  end
  return lanes
end

---@param operands Value[]
---@return boolean
function tiles.among(operands)
  for _, operand in ipairs(operands) do
    if operand.kind == "tile" then return true end
  end
  return false
end

---Applies `action` lane by lane. It gets a function that gives each operand's lane; numbers are evaluated first.
---@param ctx Context
---@param operands Value[] at least one is a tile
---@param node Node
---@param action fun(...: fun(): Value): Value
---@return Value
function tiles.map_lazily(ctx, operands, node, action)
  local result = tiles.common_lanes(ctx, operands, node)
  operands = walk.map(operands, function(operand)
    return operand.at and operand or values.hold(ctx, operand, "scalar", node)
  end)
  local function apply(lane_of)
    return action(table.unpack(walk.map(operands, function(operand)
      return function() return operand.kind == "tile" and lane_of(operand) or operand end
    end)))
  end
  local _, sample = ctx:capture(function()
    return apply(function(tile) return storage.new(ctx, tile.element, "lane", node) end)
  end)
  result.element = values.number(ctx, sample, node).type
  function result.at(indices)
    return apply(function(tile) return tile.at(indices) end)
  end
  return tiles.new(ctx, result, node)
end

---Applies `action` to numbers at once, and lane by lane if any operand is a tile.
---@param ctx Context
---@param operands Value[]
---@param node Node
---@param action fun(...: Value): Value
---@return Value
function tiles.map(ctx, operands, node, action)
  if not tiles.among(operands) then return action(table.unpack(operands)) end
  return tiles.map_lazily(ctx, operands, node, function(...)
    return action(table.unpack(walk.map({ ... }, function(lane) return lane() end)))
  end)
end

---@param ctx Context
---@param target Value
---@param value Value
---@param node Node
---@param update? fun(old: Value, indices: Expr[], value: Value): Value
---@return Stmt
local function lane_loop(ctx, target, value, node, update)
  local lanes = tiles.common_lanes(ctx, { target, value }, node)
  local loop = storage.each_index(ctx, lanes.extents, node, function(indices)
    local place = target.at(indices)
    copying.assign(ctx, place, update and update(place, indices, value) or tiles.lane(value, indices), node)
  end, walk.map(lanes.widths, function(_, dimension) return tiles.lane_name(lanes, dimension) end))
  loop.independent = not target.scatter or nil
  return loop
end

---Gives a fixed array or a tile variable the lanes of a tile, and zeros where that has no active lane.
---@param ctx Context
---@param variable Value
---@param value Value
---@param node Node
function tiles.fill(ctx, variable, value, node)
  local lanes = ir.with(variable, { kind = "tile", widths = variable.type.shape })
  if not tiles.is_full(value) then ctx:emit(lane_loop(ctx, lanes, values.constant(0), node)) end
  ctx:emit(lane_loop(ctx, lanes, value, node))
end

---Declares a variable of any type from `storage.new`. It has zeros where a tile `value` has no active lane.
---@param ctx Context
---@param variable Value
---@param value Value
---@param node Node
---@return Value variable
function tiles.initialise(ctx, variable, value, node)
  if value.kind ~= "tile" then return copying.initialise(ctx, variable, value, node) end
  if not variable.at then values.refuse(ctx, node, "a value of type " .. variable.type.name, value) end
  storage.declare(ctx, variable)
  tiles.fill(ctx, variable, value, node)
  return variable
end

---Evaluates a tile into a new variable that has the same active lanes.
---@param ctx Context
---@param tile Value
---@param name string
---@param node Node
---@param zeroed? boolean its inactive lanes may be read
---@return Value
function tiles.store(ctx, tile, name, node, zeroed)
  local variable = storage.new(ctx, { kind = "tile", element = tile.element, shape = tile.widths }, name, node)
  if zeroed then
    tiles.initialise(ctx, variable, tile, node)
  else
    storage.declare(ctx, variable)
    ctx:emit(lane_loop(ctx, variable, tile, node))
  end
  return ir.with(variable, { extents = tile.extents, lane_names = tile.lane_names })
end

---Whether a load in a lane loop may read what a store writes in another lane. Two arguments may be the same view in
---serial code, and in a parallel statement where their subscript lists are the same.
---@param ctx Context
---@param load Expr
---@param place Expr
---@param scatter? boolean
---@return boolean
local function crosses_lanes(ctx, load, place, scatter)
  if not copying.may_alias(load, place) then return false end
  local is_same_array = (load.buffer.array or load.buffer) == (place.buffer.array or place.buffer)
  if ctx.hoisted and not is_same_array and load.subscript_key ~= place.subscript_key then return false end
  return scatter or load.buffer.flat ~= place.buffer.flat
    or (load.buffer.inner or place.buffer.inner) and load.buffer ~= place.buffer
    or table.concat(walk.map(load, ir.key), ",") ~= table.concat(walk.map(place, ir.key), ",")
end

---@param ctx Context
---@param loop Stmt
---@param scatter? boolean
---@return boolean
local function reads_other_lanes(ctx, loop, scatter)
  local places, conflict = {}, false
  walk.stmts(loop.body, function(stmt) places[#places + 1] = stmt.place end)
  walk.stmts(loop.body, function(stmt)
    walk.values(stmt, function(root, field)
      walk.expr(root, function(expr)
        for _, place in ipairs(expr.buffer and (field ~= "place" or expr ~= root) and places or {}) do
          conflict = conflict or crosses_lanes(ctx, expr, place, scatter)
        end
      end)
    end)
  end)
  return conflict
end

---Assigns to the lanes that are active on both sides, having read all that it needs.
---@param ctx Context
---@param target Value
---@param value Value a tile or a number
---@param node Node
---@param update? fun(old: Value, indices: Expr[], value: Value): Value the new value of a lane
function tiles.assign(ctx, target, value, node, update)
  if value.kind ~= "tile" then
    value = values.hold(ctx, values.number(ctx, value, node.value or node), "scalar", node)
  end
  local loop = lane_loop(ctx, target, value, node, update)
  if not reads_other_lanes(ctx, loop, target.scatter) then return ctx:emit(loop) end
  local result = tiles.common_lanes(ctx, { target, value }, node)
  result.kind, result.element = "tile", target.element
  function result.at(indices)
    return update and update(target.at(indices), indices, value) or tiles.lane(value, indices)
  end
  ctx:emit(lane_loop(ctx, target, tiles.store(ctx, result, "result", node), node))
end

return tiles
