-- Declarations of locals, and assignments.
local arithmetic = require("heddle.front.arithmetic")
local arrays = require("heddle.front.arrays")
local clauses = require("heddle.front.clauses")
local convert = require("heddle.front.conversions")
local copying = require("heddle.front.copying")
local ir = require("heddle.ir")
local local_arrays = require("heddle.front.local_arrays")
local names = require("heddle.front.names")
local storage = require("heddle.front.storage")
local syntax = require("heddle.front.syntax")
local teams = require("heddle.front.teams")
local tiles = require("heddle.front.tiles")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local locals = {}

---A variable with a first value. One that never changes takes over the temporary that holds the value, if there is one.
---@param ctx Context
---@param type Type
---@param value Value
---@param node Node its declarator
---@return Value
local function variable_with(ctx, type, value, node)
  local variable = storage.new(ctx, type, node.name, node, ctx.frame.writes[node.name])
  if not value.temporary or value.type ~= type or ctx.frame.writes[node.name] then
    return tiles.initialise(ctx, variable, value, node.value or node)
  end
  local named = storage.parts(variable.storage)
  for position, part in ipairs(storage.parts(value.storage)) do
    part.name, ctx.mutable[part] = named[position].name, nil
  end
  return ir.with(value, { temporary = false })
end

---`auto` keeps the active lanes of a tile, and gives another name to an array, a span, a range or a group.
---@param ctx Context
---@param node Node
---@return Value
local function inferred(ctx, node)
  if not node.value or node.extents then ctx:fail(node, "'auto' needs an initialiser, and takes no extents") end
  local value = ctx:evaluate(node.value)
  if value.kind == "tile" then return tiles.store(ctx, value, node.name, node, true) end
  if value.whole or value.kind == "span" or value.kind == "group" then return value end
  if value.kind == "box" then
    local function pinned(list) return walk.map(list, function(bound) return ctx:pin(node.name, bound, node) end) end
    return ir.with(value, { lows = pinned(value.lows), highs = pinned(value.highs), step = pinned({ value.step })[1] })
  end
  if value.kind == "array" and not value.type then return value end
  if not value.type or value.kind == "type" then values.refuse(ctx, node.value, "a value", value) end
  return variable_with(ctx, value.type, value, node)
end

---@param ctx Context
---@param declaration Node
---@param node Node one of its declarators
---@return Value
local function define(ctx, declaration, node)
  if declaration.qualifier == "out" then ctx:fail(declaration, "only an argument can be 'out'") end
  if not declaration.type then return inferred(ctx, node) end
  local type = names.type(ctx, declaration.type)
  if declaration.qualifier == "scratch" then return teams.scratch(ctx, type, node) end
  local is_const = declaration.qualifier == "const"
  if is_const and not node.value then ctx:fail(node, "a const needs an initialiser") end
  if node.extents then return local_arrays.declare(ctx, type, node) end
  local value = node.value and ctx:evaluate(node.value, type.kind == "array" and "array" or nil)
  if type.kind == "bundle" then
    if value and value.kind == "bundle" and value.type == type then return value end
    ctx:fail(node, "a kernel cannot make a bundle; pass one in, or declare a record")
  elseif type.kind == "array" then
    if value and arrays.fits(type, value) then return ir.with(value, { type = false }) end
    ctx:fail(node, "a local of an array type is another name for an array like that; to make one, write '%s %s[%s]'",
      type.element.name, node.name, ("n, "):rep(type.rank):sub(1, -3))
  elseif value and value.expr and is_const and type.kind == "scalar" and type.class ~= "float" then
    local constant = convert.value(ctx, value, type, node.value)
    if constant.expr.tag == "const" then return constant end
  end
  return variable_with(ctx, type, value or copying.zero, node)
end

---@param ctx Context
---@param node Node
function locals.declare(ctx, node)
  for _, declarator in ipairs(node.declarators) do
    local _, value = ctx:attempt(declarator, function() return define(ctx, node, declarator) end)
    local is_const = node.qualifier == "const"
    ctx:bind(declarator, value and is_const and values.read_only(value) or value, is_const and "it is const" or nil)
  end
end

---@param ctx Context
---@param target Value
---@param node Node
---@param binding? NameBinding
local function check_target(ctx, target, node, binding)
  local text, root = syntax.text(node), syntax.root(node)
  if target.whole then
    ctx:fail(node, "%s cannot be assigned as a whole; write a forall over its elements", target.whole)
  elseif target.writable then
    return
  elseif binding and binding.value.member and binding.value.writable then
    ctx:fail(node, "'%s' cannot be assigned: only the arrays of a bundle are written; copy it to a local, or give the "
      .. "new value back through an 'out' argument", text)
  elseif binding and binding.why and not binding.value.writable then
    local subject = text == root and "it" or ("'%s'"):format(root)
    ctx:fail(node, "'%s' cannot be assigned: %s", text, (binding.why:gsub("^it", subject)))
  elseif root and not binding then
    ctx:fail(node, "'%s' cannot be assigned: '%s' is fixed at generation time", text, root)
  end
  ctx:fail(node, "'%s' cannot be assigned", text)
end

---Pairs the subscripts of an assignment's target with those of the same element in its value, as in `a[p] = a[p] + e`.
---@param target Node
---@param value Node
---@param twins table<Node, Twin> gets them
---@return table<Node, Twin> twins
local function find_twins(target, value, twins)
  if value.tag == "binary" and value.op ~= "&&" and value.op ~= "||" then
    return find_twins(target, value.right, find_twins(target, value.left, twins))
  end
  for _, argument in ipairs(value.tag == "call" and value.arguments or {}) do find_twins(target, argument, twins) end
  if not syntax.same(target, value) then return twins end
  while target.base and value.base do
    for position, written in ipairs(target.subscripts or {}) do
      twins[written] = twins[written] or {}
      twins[value.subscripts[position]] = twins[written]
    end
    target, value = target.base, value.base
  end
  return twins
end

---@param ctx Context
---@param node Node
function locals.assign(ctx, node)
  local binding, op = ctx:binding(syntax.root(node.target)), node.op
  local carried = binding and binding.carried
  if binding and carried then clauses.update(ctx, binding, node) end
  local names_itself = node.target.base and (syntax.mentions(node.target)[syntax.root(node.target)] or 0) > 1
  local twins = node.target.base and find_twins(node.target, node.value, {}) or {}
  local target = ctx:within({ twins = twins }, function()
    return ctx:evaluate(node.target, names_itself and "place" or nil)
  end)
  check_target(ctx, target, node.target, binding)
  local value = ctx:within({ twins = twins }, function() return ctx:evaluate(node.value) end)
  local function combine(old, operand)
    if op == "+" and carried then return arithmetic.accumulate(ctx, old, operand, node) end
    return arithmetic.binary(ctx, op, old, operand, node)
  end
  if value.kind == "list" then
    local hint = target.fields and ("; write %s(...)"):format(target.type.name) or ""
    ctx:fail(node.value, "braces only initialise a declaration%s", hint)
  elseif target.kind ~= "tile" then
    if value.kind == "tile" and target.at then
      ctx:fail(node.target, "to take a tile, index '%s' with ':' or spans", syntax.text(node.target))
    elseif target.is_local and not op then
      local_arrays.assign(ctx, target, value, node.target, node.value)
      return
    end
    return copying.assign(ctx, target, op and combine(target, value) or value, node.value)
  end
  tiles.assign(ctx, target, value, node, op and function(old, indices, operand)
    if op == "+" and operand.seeded then return operand.at(indices, nil, old) end
    return combine(old, tiles.lane(operand, indices))
  end)
end

return locals
