-- Writes numbers, records and fixed arrays to places, scalar by scalar, as if the whole value were read first.
local convert = require("heddle.front.conversions")
local ir = require("heddle.ir")
local storage = require("heddle.front.storage")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local copying = {}

copying.zero = { kind = "list", items = {}, nodes = {} }

---Whether two places may be one scalar. Two arguments may be the same view, so they count as one array.
---@param a Expr
---@param b Expr
---@return boolean
function copying.may_alias(a, b)
  local first, second = a.buffer, b.buffer
  if not first or not second then return a.var ~= nil and a.var == b.var end
  if first ~= second and not (first.array and second.array and first.element == second.element
    and first.byte_offset == second.byte_offset) then
    return false
  end
  if #a ~= #b then return true end
  for dimension = 1, #a do
    local p, q = ir.integer(a[dimension]), ir.integer(b[dimension])
    if p and q and p ~= q and ir.key(first.lows[dimension]) == ir.key(second.lows[dimension]) then return false end
  end
  return true
end

---@class ScalarMove
---@field place Expr
---@field value Expr

local collect

---Emits a loop that gives every element of `target` what `source` gives for its indices.
---@param ctx Context
---@param target Value
---@param node Node
---@param source fun(indices: Expr[]): Value
local function each_element(ctx, target, node, source)
  ctx:emit(storage.each_index(ctx, target.extents, node, function(indices)
    copying.assign(ctx, target.at(indices), source(indices), node)
  end))
end

---@param ctx Context
---@param target Value an array or tile of fixed extents
---@param list Value
---@param node Node
---@param moves ScalarMove[]
local function collect_elements(ctx, target, list, node, moves)
  local shape, sizes, given = {}, { [#target.extents + 1] = 1 }, {}
  for dimension = #target.extents, 1, -1 do
    shape[dimension] = ir.integer(target.extents[dimension])
    sizes[dimension] = shape[dimension] * sizes[dimension + 1]
  end
  local function place(items, dimension, first)
    local position = first
    for number, item in ipairs(items.items) do
      if position >= first + sizes[dimension] then
        ctx:fail(items.nodes[number], "there are more values than the %s elements", values.show_shape(target.extents))
      elseif item.kind == "list" and dimension < #shape and position % sizes[dimension + 1] == 0 then
        place(item, dimension + 1, position)
        position = position + sizes[dimension + 1]
      else
        table.insert(given, { position = position, item = item, node = items.nodes[number] })
        position = position + 1
      end
    end
  end
  place(list, 1, 0)
  if #given < sizes[1] then each_element(ctx, target, node, function() return copying.zero end) end
  for _, entry in ipairs(given) do
    local indices = {}
    for dimension, extent in ipairs(shape) do
      indices[dimension] = ir.expr(entry.position // sizes[dimension + 1] % extent)
    end
    collect(ctx, target.at(indices), entry.item, entry.node, moves)
  end
end

---@param ctx Context
---@param target Value
---@param list Value what it leaves out is zero
---@param node Node
---@param moves ScalarMove[]
local function collect_list(ctx, target, list, node, moves)
  if target.at then return collect_elements(ctx, target, list, node, moves) end
  local members = target.fields or { target.re or target, target.im }
  if #list.items > #members then
    ctx:fail(list.nodes[#members + 1], "a %s takes at most %d value%s", target.type.name, #members,
      #members > 1 and "s" or "")
  end
  if target.re and #list.items == 1 then members = { target } end
  for position, member in ipairs(members) do
    collect(ctx, member, list.items[position] or values.constant(0), list.nodes[position] or node, moves)
  end
end

---Copies fixed arrays at once, and lists the moves of all other scalars.
---@param ctx Context
---@param target Value
---@param value Value
---@param node Node
---@param moves ScalarMove[]
function collect(ctx, target, value, node, moves)
  if target.fields and value.untyped and values.known(value) == 0 then value = copying.zero end
  if value.kind == "list" then return collect_list(ctx, target, value, node, moves) end
  if target.at and value.at then
    if values.show_shape(value.extents) ~= values.show_shape(target.extents) then
      ctx:fail(node, "the shapes differ: %s cannot take %s", values.describe(target), values.describe(value))
    end
    return each_element(ctx, target, node, function(indices)
      local subscripts = {}
      for dimension, index in ipairs(indices) do
        subscripts[dimension] = ir.add(value.lows and value.lows[dimension] or 0, index)
      end
      return value.at(subscripts)
    end)
  elseif target.at then
    local held = value.fields and copying.new(ctx, value.type, "fill", value, node)
      or values.hold(ctx, value, "fill", node)
    return each_element(ctx, target, node, function() return held end)
  end
  value = convert.value(ctx, value, target.type, node)
  if target.expr then return table.insert(moves, { place = target.expr, value = value.expr }) end
  local members = value.fields or { value.re, value.im }
  for position, member in ipairs(target.fields or { target.re, target.im }) do
    collect(ctx, member, members[position], node, moves)
  end
end

---@param moves ScalarMove[]
---@param position integer
---@return boolean
local function is_read_later(moves, position)
  local function is_place(expr) return copying.may_alias(expr, moves[position].place) end
  for later = position + 1, #moves do
    if walk.contains(moves[later].value, is_place) then return true end
  end
  return false
end

---@param ctx Context
---@param target Value
---@param value Value
---@param node Node
function copying.assign(ctx, target, value, node)
  local moves, put_off = {}, {}
  collect(ctx, target, value, node, moves)
  for position, move in ipairs(moves) do
    if is_read_later(moves, position) then
      move.value = ctx:let("new_" .. (move.place.var or move.place.buffer).name, move.value, node)
      table.insert(put_off, move)
    elseif ir.key(move.place) ~= ir.key(move.value) or move.place.buffer then
      ctx:set(move.place, move.value, node)
    end
  end
  for _, move in ipairs(put_off) do ctx:set(move.place, move.value, node) end
end

---Declares a variable from `storage.new` with its first value.
---@param ctx Context
---@param variable Value
---@param value Value
---@param node Node
---@return Value variable
function copying.initialise(ctx, variable, value, node)
  local moves = {}
  storage.declare(ctx, variable, "buffer")
  collect(ctx, variable, value, node, moves)
  for _, move in ipairs(moves) do
    local var = move.place.var
    if var then ctx:initialise(var, move.value, node) else ctx:set(move.place, move.value, node) end
  end
  return variable
end

---A new variable with a first value.
---@param ctx Context
---@param type Type
---@param name string
---@param value Value
---@param node Node
---@param mutable? boolean
---@return Value
function copying.new(ctx, type, name, value, node, mutable)
  return copying.initialise(ctx, storage.new(ctx, type, name, node, mutable), value, node)
end

return copying
