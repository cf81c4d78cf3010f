-- `swap` and `sort`, which move the elements of whole arrays in serial code.
local copying = require("heddle.front.copying")
local local_arrays = require("heddle.front.local_arrays")
local names = require("heddle.front.names")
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

-- A loop that exchanges the elements. Its `swaps` lets a later step exchange the buffers instead.
names.define("swap", function(ctx, node)
  local a, b = table.unpack(arrays_of(ctx, node, 2, "exchange the elements with a loop"))
  if a.element ~= b.element or #a.extents ~= #b.extents then
    ctx:fail(node, "'swap' needs one element type and rank; these are %s and %s", values.describe(a),
      values.describe(b))
  end
  local fit = local_arrays.agree(ctx, "swap needs equal bounds", { "lows", "extents" }, { a, b }, node.arguments)
  if not fit or a.buffers and a.buffers == b.buffers then return values.nothing end
  local loop = local_arrays.each(ctx, a, node, function(indices)
    local first, second = table.unpack(walk.map({ a, b }, function(array, position)
      return array.at(indices, { loc = node.arguments[position].loc, text = syntax.text(node.arguments[position]) })
    end))
    local held = copying.new(ctx, a.element, "held", first, node)
    copying.assign(ctx, first, second, node)
    copying.assign(ctx, second, held, node)
  end)
  if a.buffers and b.buffers and not loop.lanes then
    local others = storage.parts(b.buffers)
    loop.swaps = walk.map(storage.parts(a.buffers), function(buffer, position) return { buffer, others[position] } end)
  end
  return values.nothing
end)
