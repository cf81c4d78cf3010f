-- Array arguments: their shapes, their buffers, sections, flat access, and the inner arrays of arrays of arrays.
local ir = require("heddle.ir")
local scalars = require("heddle.ir.types")
local storage = require("heddle.front.storage")
local types = require("heddle.front.types")
local walk = require("heddle.ir.walk")

local arrays = {}

---@class ArrayShape
---@field extents Expr[]
---@field lows Expr[]
---@field highs? Expr[]
---@field strides? Expr[] in elements

---@class Buffer
---@field inner? boolean an inner array of `array`, declared by a `view`

---The words of a row in the runtime's table of inner arrays: an address, then the extents, strides and lows.
local ROW_ORDER = { extent = 0, stride = 1, lo = 2 }

---@param declaration table
---@param unknown fun(what: "extent"|"stride"|"lo", dimension: integer): Expr gives what the type leaves open
---@return ArrayShape
local function shape_of(declaration, unknown)
  local shape, rank = { extents = {}, lows = {}, strides = {} }, declaration.rank
  local function bound(what, dimension)
    local expr = unknown(what, dimension - 1)
    expr.var.bounded, expr.var.is_extent = true, what == "extent"
    return expr
  end
  for dimension, extent in ipairs(declaration.shape) do
    shape.extents[dimension] = extent and ir.expr(extent) or bound("extent", dimension)
    shape.lows[dimension] = declaration.offset and bound("lo", dimension) or ir.expr(0)
  end
  local stride = declaration.layout ~= "strided" and 1
  for step = 1, rank do
    local dimension = declaration.layout == "right" and rank + 1 - step or step
    shape.strides[dimension] = stride and ir.expr(stride) or unknown("stride", dimension - 1)
    stride = stride and declaration.shape[dimension] and stride * declaration.shape[dimension]
  end
  return shape
end

---@param extents Expr[]
---@return Expr
function arrays.size(extents)
  local size = ir.expr(1)
  for _, extent in ipairs(extents) do size = ir.mul(size, extent) end
  return size
end

---The subscripts, from 0, of the element at `position` in a dense array.
---@param position Expr
---@param extents Expr[]
---@param layout? string
---@return Expr[]
function arrays.unflatten(position, extents, layout)
  local subscripts = {}
  for step = 1, #extents do
    local dimension = layout == "left" and step or #extents + 1 - step
    subscripts[dimension] = step < #extents and ir.rem(position, extents[dimension]) or position
    position = ir.div(position, extents[dimension])
  end
  return subscripts
end

---@param array Array
---@param element Type
---@param name string
---@param shape ArrayShape
---@param marks table more fields for each buffer
---@return Storage
local function buffers_of(array, element, name, shape, marks)
  local is_table = element.kind == "array"
  if is_table then element = types.fixed(scalars.i64, { 1 + 3 * element.rank }) end
  return storage.build(element, name, function(leaf)
    local scale = types.bytes(element) // leaf.element.bytes
    local strides = walk.map(shape.strides, function(stride) return ir.mul(stride, scale) end)
    return ir.buffer(ir.with(marks, {
      name = leaf.name, element = leaf.element, space = "argument", array = array, byte_offset = leaf.offset,
      read_only = array.read_only or is_table, loc = array.loc, lows = shape.lows,
      extents = ir.joined(shape.extents, leaf.extents), strides = ir.joined(strides, storage.strides(leaf)),
    }))
  end)
end

local inner_array

---@param ctx Context
---@param array Array
---@param declaration Declaration
---@param shape ArrayShape
---@param tree Storage
---@return Value
local function value_of(ctx, array, declaration, shape, tree)
  local value = storage.array(declaration.element, tree, shape.extents, not array.read_only)
  value.lows, value.declaration, value.whole = shape.lows, declaration, "an array"
  value.layout = declaration.layout
  if declaration.element.kind == "array" then
    function value.at(subscripts, origin)
      return inner_array(ctx, array, declaration.element, tree, subscripts, origin or {})
    end
  end
  return value
end

---Emits the shape and the views of an inner array, unless they are in scope already.
---@param ctx Context
---@param array Array
---@param declaration table
---@param rows Buffer the table that describes it
---@param subscripts Expr[]
---@param origin Origin
---@return Value
function inner_array(ctx, array, declaration, rows, subscripts, origin)
  local function word(position) return ir.load(rows, ir.joined(subscripts, { position }), origin) end
  local key, name, stable = ir.key(word(0)), rows.name .. "_inner", true
  if ctx.views[key] then return ctx.views[key] end
  local shape = shape_of(declaration, function(what, dimension)
    local load = word(1 + ROW_ORDER[what] * declaration.rank + dimension)
    local var = ir.var(("%s_%s%d"):format(name, what, dimension), scalars.i64, origin.loc)
    ctx.inner[var] = ctx.hoisted
    ctx:emit(ir.with(ir.let(var, load), { loc = origin.loc, opens_view = true }))
    return ir.expr(var)
  end)
  local tree = buffers_of(array, declaration.element, name, shape, { inner = true })
  local value = value_of(ctx, array, declaration, shape, tree)
  for _, buffer in ipairs(storage.parts(tree)) do
    local address = ir.cast(scalars.address, ir.add(word(0), buffer.byte_offset or 0))
    ctx:emit(ir.stmt("view", { buffer = buffer, address = address, loc = origin.loc, opens_view = true }))
  end
  for _, subscript in ipairs(subscripts) do stable = stable and ctx:is_stable(subscript) end
  ctx.views[key] = stable and value or nil
  return value
end

---@param ctx Context
---@param declaration table
---@param node Node the argument's declarator
---@param read_only boolean
---@return Value, Array # not numbered yet
function arrays.argument(ctx, declaration, node, read_only)
  local shape = shape_of(declaration, function(what, dimension)
    return ir.expr(ctx:variable(("%s_%s%d"):format(node.name, what, dimension), scalars.i64, node))
  end)
  local array = ir.with(shape, {
    name = node.name, declaration = declaration, buffers = {}, loc = ctx:locate(node),
  }) --[[@as Array]]
  array.read_only = read_only
  array.element_bytes = types.is_plain(declaration.element) and types.bytes(declaration.element) or nil
  local function expose(name, form, marks)
    local tree = buffers_of(array, declaration.element, name, form, marks)
    storage.parts(tree, array.buffers)
    return value_of(ctx, array, declaration, form, tree)
  end
  local value, flat = expose(node.name, shape, {}), nil
  if declaration.rank > 1 or declaration.layout == "strided" then
    function value.flat()
      local form = { extents = { arrays.size(shape.extents) }, lows = { ir.expr(0) }, strides = { ir.expr(1) } }
      flat = flat or ir.with(expose(node.name .. "_flat", form, { flat = true }), { declaration = false })
      return flat
    end
  end
  return value, array
end

---@param a Type
---@param b Type
---@return boolean
local function same_elements(a, b)
  return a == b or a.kind == "array" and b.kind == "array" and a.rank == b.rank and same_elements(a.element, b.element)
end

---Whether a value can stand for an array of a type: it has its element type and rank.
---@param type Type
---@param value Value
---@return boolean
function arrays.fits(type, value)
  return value.kind == "array" and #value.extents == type.rank and same_elements(type.element, value.element)
end

---@class Value
---@field subscripts? (Expr|false)[] of a section: those of the array that it is cut from

---The subscripts of a section in the whole array.
---@param array Value
---@return Value whole, (Expr|false)[] subscripts
local function in_whole(array)
  if not array.section_of then return array, walk.map(array.extents, function() return false end) end
  local whole, subscripts = in_whole(array.section_of)
  local given = 0
  for dimension, subscript in ipairs(subscripts) do
    if not subscript then
      given = given + 1
      subscripts[dimension] = array.subscripts[given]
    end
  end
  return whole, subscripts
end

---The condition under which two sections of one array share some elements but not all, as a row and a column do.
---@param a Value
---@param b Value
---@return Expr
function arrays.cross(a, b)
  local whole, own = in_whole(a)
  local other_whole, other = in_whole(b)
  local meet, are_parallel = ir.yes, true
  if not whole.buffers or whole.buffers ~= other_whole.buffers then return ir.no end
  for dimension, subscript in ipairs(own) do
    are_parallel = are_parallel and not subscript == not other[dimension]
    if subscript and other[dimension] then meet = ir.both(meet, ir.eq(subscript, other[dimension])) end
  end
  return are_parallel and ir.no or ir.both(meet, ir.lt(1, arrays.size(a.extents)))
end

---The array of the dimensions that have no subscript.
---@param array Value
---@param subscripts (Expr|false)[] they never change
---@return Value
function arrays.section(array, subscripts)
  local section = {
    kind = "array", element = array.element, writable = array.writable, whole = "a section", layout = array.layout,
    section_of = array, subscripts = subscripts, extents = {}, lows = {},
  }
  for dimension, subscript in ipairs(subscripts) do
    if not subscript then
      table.insert(section.extents, array.extents[dimension])
      table.insert(section.lows, array.lows[dimension])
    end
  end
  function section.at(indices, origin)
    local given = 0
    local all = {}
    for dimension, subscript in ipairs(subscripts) do
      if not subscript then given = given + 1 end
      all[dimension] = subscript or indices[given]
    end
    return array.at(all, origin)
  end
  return section
end

---An array as one dimension from 0, in memory order.
---@param array Value
---@return Value
function arrays.flat(array)
  if array.flat then return array.flat() end
  local layout = array.layout or array.type and array.type.layout
  return {
    kind = "array", element = array.element, writable = array.writable, whole = "an array",
    extents = { arrays.size(array.extents) }, lows = { ir.expr(0) },
    at = function(subscripts, origin)
      return array.at(walk.map(arrays.unflatten(subscripts[1], array.extents, layout), function(subscript, dimension)
        return ir.add(array.lows[dimension], subscript)
      end), origin)
    end,
  }
end

return arrays
