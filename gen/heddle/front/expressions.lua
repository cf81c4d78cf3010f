-- Gives the value of each kind of expression, emitting first whatever statements it needs.
local algebra = require("heddle.front.tile_algebra")
local arithmetic = require("heddle.front.arithmetic")
local clauses = require("heddle.front.clauses")
local conditions = require("heddle.front.conditions")
local convert = require("heddle.front.conversions")
local copying = require("heddle.front.copying")
local funcs = require("heddle.front.funcs")
local groups = require("heddle.front.groups")
local habits = require("heddle.front.habits")
local ir = require("heddle.ir")
local limits = require("heddle.front.limits")
local members = require("heddle.front.members")
local names = require("heddle.front.names")
local ranges = require("heddle.front.ranges")
local reductions = require("heddle.front.reductions")
local storage = require("heddle.front.storage")
local subscripts = require("heddle.front.subscripts")
local syntax = require("heddle.front.syntax")
local tiles = require("heddle.front.tiles")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

require("heddle.front.collectives")
require("heddle.front.functions")
require("heddle.front.bits")
require("heddle.front.printing")
require("heddle.front.reordering")
require("heddle.front.requirements")

local expressions = {}

---@type table<string, fun(ctx: Context, node: Node, purpose?: string): Value>
local evaluators = {
  index = subscripts, member = members.value, conditional = conditions.conditional, reduction = reductions.evaluate,
  bounds = ranges.bounds,
}

function evaluators.number(_, node)
  if node.is_hex and not node.type then return values.hexadecimal(node.value) end
  local value = node.type and values.scalar(ir.const(node.type, node.value)) or values.constant(node.value)
  if not node.imaginary then return value end
  local zero = values.scalar(ir.const(value.expr.type, 0), value.untyped)
  return ir.with(values.complex(zero, value), { imaginary = true })
end

function evaluators.name(ctx, node)
  local binding = ctx:binding(node.name)
  if binding then
    return binding.carried and clauses.mention(ctx, binding, node) or binding.value or ctx:abandon()
  end
  local value = names.global(ctx, node)
  return value.kind == "group" and groups.named(ctx, value.name, node) or value
end

function evaluators.list(ctx, node)
  local items = walk.map(node.items, function(item) return ctx:evaluate(item) end)
  return { kind = "list", items = items, nodes = node.items }
end

function evaluators.string(ctx, node)
  return ctx:fail(node, "%s", habits.text)
end

function evaluators.whole(ctx, node)
  return ctx:fail(node, "expected an extent")
end

function evaluators.operator(ctx, node)
  return ctx:fail(node, "expected an expression, not '%s'", node.name)
end

function evaluators.unary(ctx, node)
  return tiles.map(ctx, { ctx:evaluate(node.operand) }, node, function(operand)
    return arithmetic.unary(ctx, node.op, operand, node.operand)
  end)
end

function evaluators.binary(ctx, node)
  local op = node.op
  if op == "&&" or op == "||" then return conditions.logical(ctx, node) end
  local left, right = ctx:evaluate(node.left), ctx:evaluate(node.right)
  if op == "@" then return algebra.product(ctx, left, right, node) end
  local span = op == "+" and right.kind == "span" and right or (op == "+" or op == "-") and left.kind == "span" and left
  if span then
    local shift = span == left and convert.integer(ctx, right, node.right) or convert.integer(ctx, left, node.left)
    return ir.with(span, { begin = ir.binary(op, span.begin, ctx:pin("shift", shift, node)) })
  end
  return tiles.map(ctx, { left, right }, node, function(a, b) return arithmetic.binary(ctx, op, a, b, node) end)
end

---A record from its fields. It is stored only if it holds arrays.
---@param ctx Context
---@param type Type
---@param node Node
---@return Value
local function record(ctx, type, node)
  if #node.arguments ~= #type.fields then
    ctx:fail(node, "'%s' has %d field%s, and %d value%s given", type.name, #type.fields, #type.fields > 1 and "s" or "",
      #node.arguments, #node.arguments == 1 and " is" or "s are")
  end
  local items = names.arguments(ctx, node, #type.fields)
  for position, field in ipairs(type.fields) do
    if field.type.kind == "fixed" or items[position].kind == "list" then
      local list = { kind = "list", items = items, nodes = node.arguments }
      return values.read_only(copying.new(ctx, type, type.name:lower(), list, node))
    end
  end
  return values.read_only { kind = "record", type = type, fields = walk.map(type.fields, function(field, position)
    return convert.value(ctx, items[position], field.type, node.arguments[position])
  end) }
end

---A cast, or a complex number, record or tile from its parts.
---@param ctx Context
---@param type Type
---@param node Node
---@return Value
local function construct(ctx, type, node)
  if type.kind == "record" then return record(ctx, type, node) end
  if type.kind == "bundle" then ctx:fail(node, "a kernel cannot make a bundle; pass it as an argument") end
  if type.kind == "array" then ctx:fail(node, "a local array is declared with its extents, as in 'f64 t[n];'") end
  local operands = names.arguments(ctx, node, 1, type.real and 2 or nil)
  if type.kind == "tile" then
    return values.read_only(tiles.initialise(ctx, storage.new(ctx, type, type.name:lower(), node), operands[1], node))
  end
  return tiles.map(ctx, operands, node, function(first, second)
    if not second then return values.read_only(convert.value(ctx, first, type, node.arguments[1], true)) end
    return values.read_only(values.complex(convert.value(ctx, first, type.real, node.arguments[1]),
      convert.value(ctx, second, type.real, node.arguments[2])))
  end)
end

function evaluators.call(ctx, node, purpose)
  if node.callee.tag == "member" then return members.call(ctx, node) end
  local name = node.callee.tag == "name" and node.callee.name
  local callee = name and names.find(ctx, name)
  if callee and callee.kind == "builtin" then return callee.call(ctx, node, purpose == "unused") end
  if callee and callee.kind == "func" then return funcs.call(ctx, callee.declaration, node) end
  if callee and callee.kind == "type" then return construct(ctx, callee.type, node) end
  local value, text = ctx:evaluate(node.callee), syntax.text(node.callee)
  return ctx:fail(node, "'%s' is %s, which cannot be called%s", text, values.describe(value),
    value.at and ("; write %s[...] for an element"):format(text) or value.kind == "kernel" and "; make it a func" or "")
end

---Counts the work that inlining does, which can grow faster than the text.
---@param ctx Context
function expressions.spend(ctx)
  if not ctx.frame.call then return end
  ctx.expansion = ctx.expansion + 1
  if ctx.expansion <= limits.expansion then return end
  local frame = ctx.frame
  while frame.caller and frame.caller.call do frame = frame.caller --[[@as Frame]] end
  if ctx.expansion > limits.expansion + 1 then ctx:abandon() end
  ctx.diagnostics:raise(frame.call, ("with its funcs inlined, this body is past the limit of %d operations")
    :format(limits.expansion))
end

---@param ctx Context
---@param node Node
---@param purpose? Purpose
---@return Value
function expressions.evaluate(ctx, node, purpose)
  expressions.spend(ctx)
  ctx.height = ctx.height + 1
  if ctx.height > 2 * limits.operators then
    ctx:fail(node, "with the funcs that it calls, this expression is past the limit of %d levels", 2 * limits.operators)
  end
  local value = evaluators[node.tag](ctx, node, purpose)
  ctx.height = ctx.height - 1
  return value
end

return expressions
