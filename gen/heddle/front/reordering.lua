-- `swap` and `sort`, which move the elements of whole arrays in serial code.
local arrays = require("heddle.front.arrays")
local copying = require("heddle.front.copying")
local ir = require("heddle.ir")
local local_arrays = require("heddle.front.local_arrays")
local names = require("heddle.front.names")
local scalars = require("heddle.ir.types")
local storage = require("heddle.front.storage")
local syntax = require("heddle.front.syntax")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

---The arguments of a call, which are writable arrays of numbers or records.
---@param ctx Context
---@param node Node
---@param least integer
---@param instead string what to write in a parallel statement
---@return Value[]
local function arrays_of(ctx, node, least, instead)
  local name = node.callee.name
  names.count_arguments(ctx, node, least, least < 2 and 2 or nil)
  if ctx.hoisted then ctx:fail(node, "'%s' belongs in serial code; in a parallel statement, %s", name, instead) end
  return walk.map(node.arguments, function(argument)
    local array = ctx:evaluate(argument, "array")
    if array.kind ~= "array" then
      ctx:fail(argument, "'%s' takes arrays, not %s%s", name, values.describe(array),
        name == "swap" and array.writable and "; exchange two values through a third" or "")
    elseif array.element.kind == "array" then
      ctx:fail(argument, "'%s' moves numbers and records, not arrays; give it the inner arrays one by one", name)
    elseif not array.writable then
      ctx:fail(argument, "'%s' writes '%s', which is read-only; copy it to a local array first", name,
        syntax.text(argument))
    end
    ctx:locate(argument)
    return array
  end)
end

---@param ctx Context
---@param a Value
---@param b Value
---@param node Node the call
local function refuse_crossing(ctx, a, b, node)
  ctx:check(node, ir.unary("!", arrays.cross(a, b)), "HD_ERR_OVERLAP", ("%s writes '%s' and '%s', which cross")
    :format(node.callee.name, syntax.quoted(node.arguments[1]), syntax.quoted(node.arguments[2])), {})
end

-- A loop that exchanges the elements. Its `swaps` lets a later step exchange the buffers instead.
names.define("swap", function(ctx, node)
  local a, b = table.unpack(arrays_of(ctx, node, 2, "exchange the elements with a loop"))
  if a.element ~= b.element or #a.extents ~= #b.extents then
    ctx:fail(node, "'swap' needs one element type and rank; these are %s and %s", values.describe(a),
      values.describe(b))
  end
  local fit = local_arrays.agree(ctx, "swap needs equal bounds", { "lows", "extents" }, { a, b }, node.arguments)
  if not fit or a.buffers and a.buffers == b.buffers then return values.nothing end
  refuse_crossing(ctx, a, b, node)
  local loop = local_arrays.each(ctx, a, node, function(indices)
    local first, second = table.unpack(walk.map({ a, b }, function(array, position)
      return array.at(indices, { loc = node.arguments[position].loc, text = syntax.text(node.arguments[position]) })
    end))
    local held = copying.new(ctx, a.element, "held", first, node)
    copying.assign(ctx, first, second, node)
    copying.assign(ctx, second, held, node)
  end)
  loop.swaps = a.buffers and b.buffers and not loop.lanes or nil
  return values.nothing
end)

---A local array with the indices of another.
---@param ctx Context
---@param element Type
---@param name string
---@param like Value
---@param node Node
---@return Value
local function temporary(ctx, element, name, like, node)
  return local_arrays.new(ctx, element, name, { { lo = like.lows[1], extent = like.extents[1], node = node } }, node)
end

---Whether the runtime can sort an array where it lies: it holds scalars, and can be on the queue's side.
---@param array Value
---@return boolean
local function is_direct(array)
  if array.section_of then return is_direct(array.section_of) end
  return array.element.kind == "scalar" and (array.declaration ~= nil or array.is_local == true)
end

---@param ctx Context
---@param keys Value
---@param moved? Value
---@param node Node
local function emit_sort(ctx, keys, moved, node)
  local touches = storage.each_index(ctx, keys.extents, node, function(indices)
    local places = { keys.at(indices), moved and local_arrays.counterpart(keys, indices, moved, node) }
    for _, place in ipairs(places) do ctx:set(place.expr, place.expr, node) end
  end, nil, keys)
  ctx:emit(ir.stmt("sort", { body = { ir.with(touches, { independent = false, lanes = false }) } }), node)
end

---Sorts `keys`, and moves `moved` by way of the permutation.
---@param ctx Context
---@param keys Value
---@param moved Value
---@param node Node
local function sort_and_gather(ctx, keys, moved, node)
  local order = temporary(ctx, scalars.i64, "order", moved, node)
  local before = temporary(ctx, moved.element, "before", moved, node)
  local origin = { loc = node.loc, text = syntax.text(node) }
  local_arrays.each(ctx, order, node, function(indices)
    ctx:set(order.at(indices).expr, indices[1], node)
    copying.assign(ctx, before.at(indices), moved.at(indices, origin), node)
  end)
  emit_sort(ctx, keys, order, node)
  local_arrays.each(ctx, order, node, function(indices)
    copying.assign(ctx, moved.at(indices, origin), before.at { ctx:let("from", order.at(indices).expr, node) }, node)
  end)
end

names.define("sort", function(ctx, node)
  local given = arrays_of(ctx, node, 1, "order a few elements with a loop")
  local keys, moved = table.unpack(given)
  for position, array in ipairs(given) do
    if #array.extents ~= 1 then
      ctx:fail(node.arguments[position], "'sort' takes arrays of rank 1, not %s; give it a section, as in a[i, :]",
        values.describe(array))
    end
  end
  if keys.element.kind ~= "scalar" or keys.element == scalars.bool then
    ctx:fail(node.arguments[1], "the keys of 'sort' are integers or reals, not %s; write sort(keys, %s) with an array "
      .. "of keys", keys.element.name, syntax.text(node.arguments[1]))
  end
  ctx:locate(node)
  if moved and not local_arrays.agree(ctx, "sort needs equal extents", { "extents" }, given, node.arguments) then
    return values.nothing
  end
  if moved then refuse_crossing(ctx, keys, moved, node) end
  local sorted = is_direct(keys) and keys or temporary(ctx, keys.element, "keys", keys, node)
  if sorted ~= keys then local_arrays.assign(ctx, sorted, keys, node.arguments[1], node.arguments[1]) end
  local sort = moved and not is_direct(moved) and sort_and_gather or emit_sort
  sort(ctx, sorted, moved, node)
  if sorted ~= keys then local_arrays.assign(ctx, keys, sorted, node.arguments[1], node.arguments[1]) end
  return values.nothing
end)
