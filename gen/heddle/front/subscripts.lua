-- `a[...]`: an element where all subscripts are integers, a tile where some are spans or a tile of integers, and a
-- section or a tile where some are `:`.
local arrays = require("heddle.front.arrays")
local convert = require("heddle.front.conversions")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local limits = require("heddle.front.limits")
local scalars = require("heddle.ir.types")
local syntax = require("heddle.front.syntax")
local tiles = require("heddle.front.tiles")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

---A dimension that an index with no range of its own has indexed alone.
---@class IndexedDimension
---@field lo Expr
---@field extent Expr
---@field number integer from 0
---@field array string
---@field node Node

---@param ctx Context
---@param array Value
---@param dimension integer
---@param first Expr
---@param count Expr
---@param node Node the whole access
local function check_fixed_bounds(ctx, array, dimension, first, count, node)
  local lo, extent = ir.integer(array.lows and array.lows[dimension] or 0), ir.integer(array.extents[dimension])
  local index, size = ir.integer(first), ir.integer(count)
  extent = array.widths and array.widths[dimension] or extent
  if not (lo and index and size and extent) or size == 0 or index >= lo and index <= lo + extent - size then return end
  ctx:fail(node.subscripts[dimension], "the index %d is outside dimension %d of '%s', which runs over %d..%d",
    index < lo and index or index + size - 1, dimension - 1, syntax.text(node.base), lo, lo + extent)
end

---A subscript that an assignment has on both sides.
---@class Twin
---@field value? Value

---@class Context
---@field twins? table<Node, Twin>

---A twin that takes statements, as a func does, is computed once if they change nothing. Its element is then seen to
---be updated.
---@param ctx Context
---@param written Node
---@return Value
local function evaluate_once(ctx, written)
  local twin, first = (ctx.twins or {})[written], #ctx.out + 1
  local value = twin and twin.value or ctx:evaluate(written)
  if not (twin and value.expr and ctx.out[first]) then return value end
  local stmts = table.move(ctx.out, first, #ctx.out, 1, {})
  local facts = effects.of(stmts)
  for _, name in ipairs(facts.free) do
    if facts.written[name] then return value end
  end
  twin.value = not effects.prints(stmts) and value or nil
  return value
end

---@param ctx Context
---@param array Value
---@param dimension integer
---@param node Node the whole access
---@return Value # an `i64`, a span or a tile
local function subscript(ctx, array, dimension, node)
  local written, lo = node.subscripts[dimension], array.lows and array.lows[dimension] or ir.expr(0)
  local extent = array.extents[dimension]
  if written.tag == "whole" then
    local width = array.widths and array.widths[dimension] or ir.integer(extent)
      or ctx:fail(written, "':' needs a fixed extent, and dimension %d of '%s' has none; loop over it with 'tile W'",
        dimension - 1, syntax.text(node.base))
    return { kind = "span", begin = lo, size = extent, width = width }
  end
  local value = evaluate_once(ctx, written)
  if value.kind == "span" then
    check_fixed_bounds(ctx, array, dimension, value.begin, value.size, node)
    if not array.widths or ir.integer(extent) == array.widths[dimension] then return value end
    return ir.with(value, { size = ir.call("min", value.size, ir.call("max", ir.sub(extent, value.begin), 0)) })
  elseif value.kind == "tile" then
    if #value.widths ~= 1 or not scalars.is_integer(value.element --[[@as Scalar]]) then
      values.refuse(ctx, written, "a rank-1 tile of integers", value)
    end
    return value
  end
  local index = convert.integer(ctx, value, written)
  check_fixed_bounds(ctx, array, dimension, index, ir.expr(1), node)
  if ctx.implicit[index.var] then
    table.insert(ctx.implicit[index.var],
      { lo = lo, extent = extent, number = dimension - 1, array = syntax.text(node.base), node = written })
  end
  return values.scalar(index)
end

---Records a tile's subscript list as it is written, which decides whether two arguments may be the same view.
---@param origin Origin
---@param subscripts Value[]
---@param node Node
local function describe_subscripts(origin, subscripts, node)
  local vars = {}
  origin.subscript_vars = vars
  origin.subscript_key = table.concat(walk.map(subscripts, function(value, dimension)
    if node.subscripts[dimension].tag == "whole" then return ":" end
    if value.kind == "tile" then return ("tile at %d"):format(node.from) end
    walk.expr(value.expr or value.begin, function(expr) vars[#vars + 1] = expr.var end)
    return value.expr and ir.key(value.expr) or ir.key(value.begin) .. "+" .. ir.key(value.size)
  end), " ")
end

---@param ctx Context
---@param array Value
---@param subscripts Value[]
---@param origin Origin
---@param node Node
---@param purpose? string
---@return Value
local function tile_of(ctx, array, subscripts, origin, node, purpose)
  local tile = { element = array.element, writable = array.writable, widths = {}, extents = {}, lane_names = {} }
  if not types.is_number(array.element) then
    ctx:fail(node, "a tile holds numbers, and the elements of '%s' are of type %s", syntax.text(node.base),
      array.element.name)
  end
  for dimension, value in ipairs(subscripts) do
    if value.kind == "tile" then
      if tile.scatter then ctx:fail(node.subscripts[dimension], "only one subscript can be a tile of integers") end
      if purpose == "place" then subscripts[dimension] = tiles.store(ctx, value, "indices", node) end
      tile.scatter = true
    end
    if value.kind ~= "scalar" then
      table.insert(tile.widths, value.width or value.widths[1])
      table.insert(tile.extents, value.size or value.extents[1])
      tile.lane_names[#tile.widths] = value.name or value.lane_names and value.lane_names[1]
    end
  end
  if #tile.widths > 2 then ctx:fail(node, "a tile has one or two dimensions, and this has %d spans", #tile.widths) end
  describe_subscripts(origin, subscripts, node)
  tile.direct = (array.kind == "array" or array.direct) and not tile.scatter
  function tile.at(indices)
    local axis = 0
    return array.at(walk.map(subscripts, function(value)
      if value.expr then return value.expr end
      axis = axis + 1
      return value.begin and ir.add(value.begin, indices[axis]) or convert.cast(value.at { indices[axis] }, scalars.i64)
    end), origin)
  end
  return tiles.new(ctx, tile, node)
end

---Whether the dimensions marked `:` would make a tile.
---@param array Value
---@param node Node
---@return boolean
local function fits_tile(array, node)
  local rank, lanes = 0, 1.0
  for dimension, written in ipairs(node.subscripts) do
    if written.tag == "whole" then rank, lanes = rank + 1, lanes * (ir.integer(array.extents[dimension]) or 0) end
  end
  return types.is_number(array.element) and rank <= 2 and lanes >= 1 and lanes <= limits.tile_view_lanes
end

---@param ctx Context
---@param array Value
---@param node Node
---@return Value
local function section_or_tile(ctx, array, node)
  local subscripts, has_lanes = {}, false
  for dimension, written in ipairs(node.subscripts) do
    subscripts[dimension] = written.tag ~= "whole" and subscript(ctx, array, dimension, node)
    has_lanes = has_lanes or subscripts[dimension] and subscripts[dimension].kind ~= "scalar"
  end
  for dimension = 1, #node.subscripts do
    local value = subscripts[dimension] or has_lanes and subscript(ctx, array, dimension, node)
    if value and value.expr then value = values.scalar(ctx:pin("index", value.expr, node)) end
    subscripts[dimension] = not has_lanes and value and value.expr or value
  end
  if not has_lanes then return arrays.section(array, subscripts) end
  return tile_of(ctx, array, subscripts, { loc = ctx:locate(node), text = syntax.text(node) }, node, "place")
end

---@param ctx Context
---@param node Node
---@param purpose? Purpose
---@return Value
return function(ctx, node, purpose)
  local is_pinned, is_marked = purpose == "place" or purpose == "array", false
  for _, written in ipairs(node.subscripts) do is_marked = is_marked or written.tag == "whole" end
  local array = ctx:evaluate(node.base, is_pinned and "place" or nil)
  if not array.at then
    local inner = node.base.tag == "index" and "; write a[i, j] for a[i][j]" or ""
    ctx:fail(node, "'%s' is %s, which takes no subscripts%s", syntax.text(node.base), values.describe(array), inner)
  elseif #node.subscripts ~= #array.extents then
    local is_chained = node.source.text:find("^%s*%[", node.to + 1) and array.element.kind ~= "array"
    ctx:fail(node, "'%s' has %d dimension%s, and %d subscript%s given%s", syntax.text(node.base), #array.extents,
      #array.extents > 1 and "s" or "", #node.subscripts, #node.subscripts > 1 and "s are" or " is",
      is_chained and ("; write %s[i, j] for %s[i][j]"):format(syntax.text(node.base), syntax.text(node.base)) or "")
  end
  local wants_array = purpose == "range" or purpose == "array"
  if is_marked and array.kind == "array" and (wants_array or not fits_tile(array, node)) then
    return section_or_tile(ctx, array, node)
  end
  if array.kind == "tile" and not array.storage and not tiles.is_full(array) then
    array = values.read_only(tiles.store(ctx, array, "lanes", node, true))
  end
  local origin = { loc = ctx:locate(node), text = syntax.text(node) }
  local is_tile = false
  local subscripts = walk.map(node.subscripts, function(_, dimension)
    local value = subscript(ctx, array, dimension, node)
    is_tile = is_tile or value.kind ~= "scalar"
    return value
  end)
  local is_repeated = is_tile or array.element.kind ~= "scalar" or array.kind == "tile" and not array.direct
  for dimension, value in ipairs(subscripts) do
    if value.expr and (is_pinned or is_repeated and ctx.loads(value.expr)) then
      subscripts[dimension] = values.scalar(ctx:pin("index", value.expr, node))
    end
  end
  if is_tile then return tile_of(ctx, array, subscripts, origin, node, is_pinned and "place" or nil) end
  return array.at(walk.map(subscripts, function(value) return value.expr end), origin)
end
