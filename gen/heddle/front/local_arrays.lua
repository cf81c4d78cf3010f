-- Local arrays: a buffer for each scalar of the element type, and a loop that fills them. One with small constant
-- extents from 0 has a fixed type too, so it is also a value like any other.
local affine = require("heddle.analysis.affine")
local copying = require("heddle.front.copying")
local ir = require("heddle.ir")
local limits = require("heddle.front.limits")
local shapes = require("heddle.front.shapes")
local storage = require("heddle.front.storage")
local syntax = require("heddle.front.syntax")
local tiles = require("heddle.front.tiles")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local local_arrays = {}

-- Up to this many elements, a loop over an array is no parallel statement, and may be unrolled.
local FEW = 256

local SAME_BOUNDS = "the bounds of a local array must be the same in all iterations of a parallel loop; give it the "
  .. "largest that any needs, computed before the loop"

---@param array Value
---@return number # infinite unless it is a constant
local function count_of(array)
  local count = 1.0
  for _, extent in ipairs(array.extents) do count = count * (ir.integer(extent) or math.huge) end
  return count ~= count and math.huge or count
end

---Emits a loop over an array's indices: a parallel one, unless they are few.
---@param ctx Context
---@param array Value
---@param node Node
---@param action fun(indices: Expr[])
---@return Stmt
function local_arrays.each(ctx, array, node, action)
  local loop
  local function emit()
    loop = storage.each_index(ctx, array.extents, node, action, nil, array)
    ctx:emit(loop)
  end
  if count_of(array) <= FEW and not (array.declaration or array.section_of) then
    emit()
  else
    ctx:parallel(emit)
    loop.lanes = nil
  end
  return loop
end

---The element of `other` that lies where `indices` do in `array`.
---@param array Value
---@param indices Expr[]
---@param other Value
---@param node Node
---@return Value
function local_arrays.counterpart(array, indices, other, node)
  return other.at(walk.map(indices, function(index, dimension)
    return affine.normal(ir.add(ir.sub(index, array.lows[dimension]), other.lows[dimension]))
  end), { loc = node.loc, text = syntax.text(node) })
end

---Fails the call unless two arrays agree in their extents or their lower bounds. False if they never do.
---@param ctx Context
---@param what string what asks for it
---@param fields ("lows"|"extents")[]
---@param arrays [Value, Value]
---@param nodes [Node, Node]
---@return boolean
function local_arrays.agree(ctx, what, fields, arrays, nodes)
  local a, b = arrays[1], arrays[2]
  for dimension = 1, #a.extents do
    local same, operands = ir.yes, {}
    for _, field in ipairs(fields) do
      local difference = affine.difference(a[field][dimension], b[field][dimension])
      same = ir.both(same, difference and ir.eq(difference, 0) or ir.eq(a[field][dimension], b[field][dimension]))
    end
    for _, array in ipairs(arrays) do
      ir.append(operands, array.lows[dimension], ir.add(array.lows[dimension], array.extents[dimension]))
    end
    local message = ("%s: dimension %d of '%s' runs over %%d..%%d, and of '%s' over %%d..%%d")
      :format(what, dimension - 1, syntax.quoted(nodes[1]), syntax.quoted(nodes[2]))
    ctx:check(nodes[2], same, "HD_ERR_BOUNDS", message, operands, true)
    if same.value == false then return false end
  end
  return true
end

---An array of constant extents as a fixed one, with indices from 0.
---@param array Value
---@return Value
local function from_zero(array)
  local zeros = walk.map(array.lows, function() return ir.expr(0) end)
  return ir.with(array, {
    lows = zeros, highs = false, type = types.fixed(array.element, walk.map(array.extents, ir.integer)),
    at = function(indices, origin)
      return array.at(walk.map(indices, function(index, dimension) return ir.add(index, array.lows[dimension]) end),
        origin)
    end,
  })
end

---Gives every element of a local array a value, or the element of another array at the same position.
---@param ctx Context
---@param array Value
---@param value Value
---@param name Node the array's
---@param node Node the value's
---@return Stmt? loop that does it, unless the value lists its elements
function local_arrays.assign(ctx, array, value, name, node)
  local is_constant = count_of(array) < math.huge
  if value.kind == "tile" or value.kind == "list" and value.items[1] then
    if not is_constant then
      ctx:fail(node, "only an array of constant extents takes %s; give it one value, or an array",
        values.describe(value))
    elseif value.kind == "list" then
      copying.assign(ctx, from_zero(array), value, node)
    else
      tiles.fill(ctx, from_zero(array), value, node)
    end
    return nil
  end
  local element_at
  if value.at then
    local fits = #value.extents == #array.extents
    for dimension, extent in ipairs(fits and array.extents or {}) do
      local own, other = ir.integer(extent), ir.integer(value.extents[dimension])
      fits = fits and (not own or not other or own == other)
    end
    if not fits then
      ctx:fail(node, "the shapes differ: %s cannot take %s", values.describe(array), values.describe(value))
    end
    ctx:locate(node)
    local_arrays.agree(ctx, "a copy needs equal extents", { "extents" }, { array, value }, { name, node })
    element_at = function(indices) return local_arrays.counterpart(array, indices, value, node) end
  else
    local held = value.fields and copying.new(ctx, value.type, "fill", value, node)
      or values.hold(ctx, value, "fill", node)
    element_at = function() return held end
  end
  return local_arrays.each(ctx, array, node, function(indices)
    copying.assign(ctx, array.at(indices), element_at(indices), node)
  end)
end

---The bounds as names that never change, declared ahead of any parallel statement.
---@param ctx Context
---@param name string
---@param list Bounds[]
---@return ArrayShape
local function pinned(ctx, name, list)
  local shape = { extents = {}, lows = {}, highs = {}, strides = {} }
  local function pin(what, dimension, expr)
    if expr.tag == "const" or expr.var and not ctx.mutable[expr.var] then return expr end
    local named = ctx:let(("%s_%s%d"):format(name, what, dimension - 1), expr, list[dimension].node)
    named.var.bounded, named.var.is_extent, named.var.natural = true, what == "extent", what == "extent"
    return named
  end
  ctx:within({ out = ctx.hoisted or ctx.out, hoisted = false }, function()
    for dimension, bounds in ipairs(list) do
      shape.lows[dimension] = pin("lo", dimension, bounds.lo)
      shape.extents[dimension] = pin("extent", dimension, bounds.extent)
      shape.highs[dimension] = bounds.hi and ctx:pin(name .. "_hi", bounds.hi, bounds.node)
        or ir.add(shape.lows[dimension], shape.extents[dimension])
    end
  end)
  return shape
end

---Declares a local array, with no values yet. It is laid out like the array that gave it its first indices.
---@param ctx Context
---@param element Type
---@param name string
---@param list Bounds[]
---@param node Node
---@return Value
function local_arrays.new(ctx, element, name, list, node)
  local shape = pinned(ctx, name, list)
  local layout = #list > 1 and list[1].layout == "left" and "left" or nil
  local array = storage.allocate(ctx, element, name, shape, "local", node, layout)
  local is_fixed = not layout and count_of(array) * types.bytes(element) / types.alignment(element)
    <= limits.fixed_elements
  for dimension, lo in ipairs(shape.lows) do
    is_fixed = is_fixed and ir.integer(lo) == 0 and ir.integer(shape.extents[dimension]) > 0
  end
  if is_fixed then array.type = types.fixed(element, walk.map(shape.extents, ir.integer)) end
  array.storage, array.is_local = array.buffers, true
  for _, buffer in ipairs(storage.parts(array.buffers)) do ctx.shared[buffer] = not ctx.hoisted end
  storage.declare(ctx, array)
  return array
end

---@param ctx Context
---@param element Type
---@param node Node a declarator with extents
---@return Value
function local_arrays.declare(ctx, element, node)
  if not types.is_plain(element) then
    ctx:fail(node, "the elements of a local array are numbers or records, not the %s '%s'", element.kind, element.name)
  end
  local list = shapes.read(ctx, node, SAME_BOUNDS)
  shapes.check(ctx, node.name, list, types.bytes(element), limits.local_bytes)
  local value = node.value and ctx:evaluate(node.value) or copying.zero
  local array = local_arrays.new(ctx, element, node.name, list, node)
  local name = ir.with(node, { to = node.from + #node.name - 1 })
  local loop = local_arrays.assign(ctx, array, value, name, node.value or node)
  if loop then loop.fill = true end
  return array
end

return local_arrays
