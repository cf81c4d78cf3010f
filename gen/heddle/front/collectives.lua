-- Barriers, the collectives of teams and warps, the atomic functions and `unique`.
local carries = require("heddle.front.carries")
local convert = require("heddle.front.conversions")
local copying = require("heddle.front.copying")
local functions = require("heddle.front.functions")
local groups = require("heddle.front.groups")
local ir = require("heddle.ir")
local names = require("heddle.front.names")
local storage = require("heddle.front.storage")
local syntax = require("heddle.front.syntax")
local tiles = require("heddle.front.tiles")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

---An element of an array or of scratch that is written atomically.
---@param ctx Context
---@param call Node
---@param position integer of the argument
---@param place Value what that argument gave
---@param allow_complex? boolean
---@return Value
local function shared_place(ctx, call, position, place, allow_complex)
  local node = call.arguments[position]
  local buffer = (place.expr or place.re and place.re.expr or {}).buffer
  if buffer and ctx.shared[buffer] == false then
    ctx:fail(node, "each iteration has its own '%s', so it needs no atomic; write a plain update, or a reduce clause",
      syntax.root(node))
  elseif not buffer or buffer.space ~= "argument" and buffer.space ~= "scratch" and not ctx.shared[buffer] then
    ctx:fail(node, "'%s' works on an element of an array or of scratch%s", call.callee.name,
      place.at and (", as in %s[i]"):format(syntax.text(node)) or "; for a variable use a reduce clause")
  elseif not place.writable then
    ctx:fail(node, "'%s' writes '%s', which is read-only", call.callee.name, syntax.text(node))
  elseif place.im and not allow_complex then
    ctx:fail(node, "'%s' does not apply to complex numbers", call.callee.name)
  end
  return place
end

---Emits a collective on a copy of `value`, and gives the copy.
---@param ctx Context
---@param fields table `op`, `scope`, and `rank` for a broadcast
---@param operator Operator
---@param value Value
---@param type? Type what to convert it to
---@param node Node
---@param place? Value
---@return Value
local function collective(ctx, fields, operator, value, type, node, place)
  local name, at = node.callee.name:gsub("reduce", "total"), node.arguments[fields.op == "reduce" and 2 or 1]
  local copy
  if value.kind == "tile" then
    copy = tiles.store(ctx, value, name, node, true)
  else
    if not value.type or value.kind == "type" then
      values.refuse(ctx, at, "a number, a record or a fixed array", value)
    end
    local adds = fields.op ~= "broadcast" and (operator.name == "+" or operator.name == "*")
    if value.at or not type then type = adds and types.promoted(value.type) or value.type end
    copy = copying.initialise(ctx, storage.new(ctx, type, name, node, true), value, at)
  end
  local places = place and { place.re or place, place.im } or {}
  for position, carry in ipairs(carries.of(ctx, fields.op == "scan" and "scan" or "reduce", operator, copy, at)) do
    ctx:emit(ir.stmt("collective", ir.with(fields, { carry = carry, place = (places[position] or {}).expr })), node)
  end
  return values.temporary(copy)
end

for _, scope in ipairs { "team", "warp" } do
  ---@param op string
  ---@param least integer
  ---@param most? integer
  ---@param action fun(ctx: Context, node: Node, fields: table, members: integer): Value
  local function define(op, least, most, action)
    local name = scope .. "_" .. op
    names.define(name, function(ctx, node)
      local what = name .. "()"
      local members = scope == "warp" and groups.warp(ctx, node, what) or groups.league(ctx, node, what).team.members
      names.count_arguments(ctx, node, least, most)
      return action(ctx, node, { op = op, scope = scope }, members)
    end)
  end

  define("barrier", 0, nil, function(ctx, node)
    ctx:emit(ir.stmt("barrier", { scope = scope }), node)
    return values.nothing
  end)

  define("reduce", 2, nil, function(ctx, node, fields)
    local operator = carries.operator(ctx, node.arguments[1])
    local type = operator.reducer and operator.reducer.value_type
    return collective(ctx, fields, operator, ctx:evaluate(node.arguments[2]), type, node)
  end)

  define("scan", 1, 2, function(ctx, node, fields)
    local value = ctx:evaluate(node.arguments[1])
    local place = node.arguments[2] and shared_place(ctx, node, 2, ctx:evaluate(node.arguments[2]), true)
    if place then values.number(ctx, value, node.arguments[1]) end
    return collective(ctx, fields, carries.built_in("+"), value, place and place.type, node, place)
  end)

  define("broadcast", 2, nil, function(ctx, node, fields, members)
    local value, from = ctx:evaluate(node.arguments[1]), node.arguments[2]
    fields.rank = ctx:pin("source", convert.integer(ctx, ctx:evaluate(from), from), from)
    local known = ir.integer(fields.rank)
    if known and (known < 0 or known >= members) then
      ctx:fail(from, "there is no rank %d in a %s of %d members", known, scope, members)
    end
    return collective(ctx, fields, carries.built_in("+"), value, nil, node)
  end)
end

---One atomic operation on a number.
---@param ctx Context
---@param node Node
---@param op string
---@param arguments Value[] the place, then its operands
---@param unused? boolean
---@return Value old
local function atomic(ctx, node, op, arguments, unused)
  local place = shared_place(ctx, node, 1, arguments[1], op == "add")
  if place.type.class == "float" and (op == "and" or op == "or" or op == "xor") then
    ctx:fail(node.arguments[1], "'atomic_%s' takes integers, not %s", op, place.type.name)
  end
  local operands = walk.map({ table.unpack(arguments, 2) }, function(argument, position)
    local at = node.arguments[position + 1]
    local operand = convert.value(ctx, argument, place.type, at)
    return place.im and values.hold(ctx, operand, "term", at) or operand
  end)
  local old, value = storage.new(ctx, place.type, "old", node), operands[#operands]
  for _, part in ipairs(place.im and { "re", "im" } or { false }) do
    ctx:emit(ir.stmt("atomic", {
      op = op, place = (place[part] or place).expr, value = (value[part] or value).expr,
      expected = op == "cas" and operands[1].expr or nil, result = not unused and (old[part] or old).expr.var or nil,
    }), node)
  end
  return values.temporary(old)
end

functions.define("unique", 1, function(ctx, node, value)
  if values.real(ctx, value, node.arguments[1]).type.class == "float" then
    ctx:fail(node, "'unique' takes an integer, not %s", value.type.name)
  end
  if value.expr.tag == "const" then return value end
  return values.scalar(ir.typed("unique", value.type --[[@as Scalar]], value.expr))
end)

for _, op in ipairs { "add", "min", "max", "and", "or", "xor", "exchange", "cas" } do
  names.define("atomic_" .. op, function(ctx, node, unused)
    local arguments = names.arguments(ctx, node, op == "cas" and 3 or 2)
    if arguments[1].kind ~= "tile" then return atomic(ctx, node, op, arguments, unused) end
    if not unused then ctx:fail(node, "an atomic on a tile gives no value; loop over the lanes for the old ones") end
    for position = 2, #arguments do
      local operand = arguments[position]
      arguments[position] = operand.kind == "tile" and tiles.store(ctx, operand, "term", node)
        or values.hold(ctx, operand, "term", node)
    end
    ctx:emit(ir.with(storage.each_index(ctx, tiles.common_lanes(ctx, arguments, node).extents, node, function(indices)
      atomic(ctx, node, op, walk.map(arguments, function(argument) return tiles.lane(argument, indices) end), true)
    end), { independent = false }))
    return values.nothing
  end)
end
