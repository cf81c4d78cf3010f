-- Lays a type out as IR variables and buffers, one for each scalar or fixed array in it, and reads values from them.
local ir = require("heddle.ir")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local storage = {}

---A Var, a Buffer, or a list of Storage: one for each field of a record, or the parts of a complex variable.
---@alias Storage table

---A scalar or an array of scalars within a type, where C would put it.
---@class Leaf
---@field name string
---@field element? Scalar absent until the leaf is reached
---@field extents integer[]
---@field strides integer[] in bytes
---@field offset integer in bytes

---@param leaf Leaf
---@param element Type
---@param shape integer[]
---@param layout? string
---@return Leaf
local function deepened(leaf, element, shape, layout)
  local strides, stride = {}, types.bytes(element)
  for step = 1, #shape do
    local dimension = layout == "left" and step or #shape + 1 - step
    strides[dimension], stride = stride, stride * shape[dimension]
  end
  local extents = ir.joined(leaf.extents, shape)
  return ir.with(leaf, { extents = extents, strides = ir.joined(leaf.strides, strides) })
end

---@param type Type
---@param leaf Leaf
---@param make fun(leaf: Leaf): Var|Buffer
---@param variables? boolean
---@return Storage
local function build(type, leaf, make, variables)
  if type.kind == "scalar" then return make(ir.with(leaf, { element = type })) end
  if type.fields then
    return walk.map(type.fields, function(field)
      local inner = ir.with(leaf, { name = leaf.name .. "_" .. field.name, offset = leaf.offset + field.offset })
      return build(field.type, inner, make, variables)
    end)
  elseif type.real and variables and #leaf.extents == 0 then
    return walk.map({ "_re", "_im" }, function(suffix)
      return build(type.real, ir.with(leaf, { name = leaf.name .. suffix }), make)
    end)
  end
  local element = type.real or type.element
  return build(element, deepened(leaf, element, type.shape or { 2 }, type.layout), make)
end

---@param type Type
---@param name string
---@param make fun(leaf: Leaf): Var|Buffer
---@param variables? boolean a lone complex number is two leaves
---@return Storage
function storage.build(type, name, make, variables)
  return build(type, { name = name, extents = {}, strides = {}, offset = 0 }, make, variables)
end

---@param leaf Leaf
---@return integer[] # in scalars
function storage.strides(leaf)
  return walk.map(leaf.strides, function(bytes) return bytes // leaf.element.bytes end)
end

---@param tree Storage
---@param list? (Var|Buffer)[]
---@return (Var|Buffer)[]
function storage.parts(tree, list)
  list = list or {}
  if tree.tag then table.insert(list, tree) end
  for _, branch in ipairs(tree) do storage.parts(branch, list) end
  return list
end

---An array whose elements lie in `tree`, after the subscripts `outer`.
---@param element Type
---@param tree Storage
---@param extents Operand[]
---@param writable? boolean
---@param outer? Expr[]
---@param outer_origin? Origin
---@return Value
function storage.array(element, tree, extents, writable, outer, outer_origin)
  return {
    kind = "array", element = element, writable = writable, buffers = not (outer and outer[1]) and tree or nil,
    extents = walk.map(extents, function(extent) return ir.expr(extent) end),
    lows = walk.map(extents, function() return ir.expr(0) end),
    at = function(subscripts, origin)
      return storage.value(element, tree, writable, ir.joined(outer or {}, subscripts), origin or outer_origin)
    end,
  }
end

---@param type Type
---@param tree Storage
---@param writable? boolean
---@param subscripts? Operand[]
---@param origin? Origin
---@return Value
function storage.value(type, tree, writable, subscripts, origin)
  subscripts = subscripts or {}
  local value
  if type.kind == "scalar" then
    value = values.scalar(tree.tag == "var" and tree or ir.load(tree, subscripts, origin))
    if origin and tree.array then
      value.expr.subscript_key, value.expr.subscript_vars = origin.subscript_key, origin.subscript_vars
    end
  elseif type.real then
    value = values.complex(table.unpack(walk.map({ 0, 1 }, function(part)
      return storage.value(type.real, tree[part + 1] or tree, writable, ir.joined(subscripts, { part }), origin)
    end)))
    value.re.storage, value.im.storage = tree[1], tree[2]
  elseif type.fields then
    value = { kind = "record", fields = walk.map(type.fields, function(field, position)
      return storage.value(field.type, tree[position], writable, subscripts, origin)
    end) }
  else
    value = storage.array(type.element, tree, type.shape, writable, subscripts, origin)
    if type.kind == "tile" then value.kind, value.widths, value.direct = "tile", type.shape, true end
  end
  value.type, value.writable, value.storage = type, writable, #subscripts == 0 and tree or nil
  return value
end

---A new local variable, not declared yet.
---@param ctx Context
---@param type Type
---@param name string
---@param node Node
---@param mutable? boolean it may change after its first value
---@return Value
function storage.new(ctx, type, name, node, mutable)
  local tree = storage.build(type, name, function(leaf)
    if #leaf.extents == 0 then
      local var = ctx:variable(leaf.name, leaf.element, node)
      ctx.mutable[var] = mutable
      return var
    end
    return ir.buffer {
      name = leaf.name, element = leaf.element, space = "local", extents = leaf.extents, loc = ctx:locate(node),
      strides = type.kind == "tile" and storage.strides(leaf) or nil,
    }
  end, true)
  return storage.value(type, tree, true, {}, { loc = ctx:locate(node), text = name })
end

---Declares the parts of a variable, with no values.
---@param ctx Context
---@param variable Value
---@param only? "buffer"
function storage.declare(ctx, variable, only)
  for _, part in ipairs(storage.parts(variable.storage)) do
    if part.tag == (only or part.tag) then ctx:emit(ir.with(ir.declare(part), { loc = part.loc })) end
  end
end

---An array in new buffers, which are not declared yet.
---@param ctx Context
---@param element Type
---@param name string
---@param shape ArrayShape its strides are not used
---@param space Space
---@param node Node
---@param layout? string
---@return Value
function storage.allocate(ctx, element, name, shape, space, node, layout)
  local tree = storage.build(element, name, function(leaf)
    local extents = ir.joined(shape.extents, leaf.extents)
    local buffer = ir.buffer {
      name = leaf.name, element = leaf.element, space = space, extents = extents, lows = shape.lows,
      loc = ctx:locate(node),
    }
    local stride = buffer.strides[#shape.extents]
    for dimension, extent in ipairs(layout == "left" and shape.extents or {}) do
      buffer.strides[dimension], stride = stride, ir.mul(stride, extent)
    end
    return buffer
  end)
  local array = storage.array(element, tree, shape.extents, true, nil, { loc = ctx:locate(node), text = name })
  array.lows, array.highs, array.layout = shape.lows, shape.highs, layout
  return array
end

---A loop over a box of indices, whose iterations are independent.
---@param ctx Context
---@param extents Expr[]
---@param node Node
---@param action fun(indices: Expr[])
---@param names? string[]
---@param array? Value it gives the bounds, which otherwise start at 0
---@return Stmt
function storage.each_index(ctx, extents, node, action, names, array)
  local ranges = walk.map(extents, function(extent, dimension)
    local name = names and names[dimension] or "e" .. (#extents > 1 and dimension - 1 or "")
    local lo = array and array.lows[dimension] or 0
    local hi = array and array.highs and array.highs[dimension] or ir.add(lo, extent)
    return ir.range(ctx:variable(name, extent.type, node), lo, hi)
  end)
  local indices = walk.map(ranges, function(range) return ir.expr(range.var) end)
  local body = ctx:capture(function() action(indices) end)
  return ir.with(ir.loop(ranges, body, { independent = true, loc = ctx:locate(node) }), { lanes = true })
end

return storage
