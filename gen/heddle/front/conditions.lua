-- `?:`, `&&` and `||`. They stay expressions unless an operand that may be skipped needs statements of its own.
local convert = require("heddle.front.conversions")
local copying = require("heddle.front.copying")
local ir = require("heddle.ir")
local jumps = require("heddle.front.jumps")
local scalars = require("heddle.ir.types")
local storage = require("heddle.front.storage")
local tiles = require("heddle.front.tiles")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local conditions = {}

---@param yes Value
---@param no Value
---@return Type type, boolean untyped
local function common_type(yes, no)
  if yes.type == scalars.bool and no.type == scalars.bool then return scalars.bool, false end
  return convert.usual(yes, no)
end

---@class Branch
---@field stmts Stmt[]
---@field value Value
---@field node Node

---@param ctx Context
---@param evaluate fun(): Value
---@param node Node
---@return Branch
local function branch(ctx, evaluate, node)
  local stmts, value = ctx:capture(evaluate, { branching = ctx.hoisted })
  return { stmts = stmts, value = value, node = node }
end

---Emits an `if` whose branches end with what `finish` emits for their values.
---@param ctx Context
---@param test Expr
---@param branches Branch[]
---@param node Node
---@param finish fun(value: Value, node: Node)
local function emit_if(ctx, test, branches, node, finish)
  for _, each in ipairs(branches) do
    ir.append(each.stmts, (ctx:capture(function() finish(each.value, each.node) end)))
  end
  ctx:emit(jumps.branch(test, branches[1].stmts, branches[2].stmts, ctx:locate(node)))
end

---@param ctx Context
---@param test Expr
---@param yes Branch
---@param no Branch
---@param node Node
---@return Value
local function choose(ctx, test, yes, no, node)
  local type = yes.value.fields and yes.value.type
    or common_type(values.number(ctx, yes.value, yes.node), values.number(ctx, no.value, no.node))
  if #yes.stmts + #no.stmts > 0 or not types.is_number(type) then
    local result = storage.new(ctx, type, "chosen", node, true)
    storage.declare(ctx, result)
    emit_if(ctx, test, { yes, no }, node, function(value, at) copying.assign(ctx, result, value, at) end)
    return values.temporary(result)
  end
  local a, b = convert.value(ctx, yes.value, type, yes.node), convert.value(ctx, no.value, type, no.node)
  if a.expr then return values.scalar(ir.select(test, a.expr, b.expr)) end
  if walk.contains(test, function(part) return part.tag == "select" or part.name end) then
    test = ctx:let("condition", test, node)
  end
  return values.complex(values.scalar(ir.select(test, a.re.expr, b.re.expr)),
    values.scalar(ir.select(test, a.im.expr, b.im.expr)))
end

---@param ctx Context
---@param operands Value[] the condition and the two branches
---@param node Node
---@return Value
local function choose_lanes(ctx, operands, node)
  return tiles.map_lazily(ctx, operands, node, function(test, yes, no)
    return choose(ctx, convert.truth(ctx, test(), node.condition), branch(ctx, yes, node.yes), branch(ctx, no, node.no),
      node)
  end)
end

---One condition for whole tiles: the result has the active lanes of the branch that is taken.
---@param ctx Context
---@param test Expr
---@param yes Branch
---@param no Branch
---@param node Node
---@return Value
local function choose_tile(ctx, test, yes, no, node)
  local operands = { values.scalar(test), yes.value, no.value }
  local _, form = ctx:capture(function() return choose_lanes(ctx, operands, node) end)
  local result = storage.new(ctx, { kind = "tile", element = form.element, shape = form.widths }, "chosen", node)
  local sizes = walk.map(form.widths, function(width)
    if tiles.is_full(form) then return ir.expr(width) end
    return copying.new(ctx, scalars.i64, "chosen_size", values.constant(width), node, true).expr
  end)
  storage.declare(ctx, result)
  emit_if(ctx, test, { yes, no }, node, function(value, at)
    tiles.assign(ctx, result, value, at)
    for dimension, size in ipairs(sizes) do
      if size.var and value.extents then ctx:set(size, value.extents[dimension], at) end
    end
  end)
  sizes = walk.map(sizes, function(size) return ctx:pin("active", size, node) end)
  return ir.with(values.read_only(result), { extents = sizes, storage = false })
end

---The live branch of a constant condition. The dead one may have faults, and otherwise has its say in the type.
---@param ctx Context
---@param live Node
---@param dead Node
---@return Value
local function choose_now(ctx, live, dead)
  local value = ctx:evaluate(live)
  local other = (value.expr or value.re) and ctx:probe(dead, function() return ctx:evaluate(dead) end)
  if not other or not (other.expr or other.re) then return values.read_only(value) end
  local type, untyped = common_type(value, other)
  value = values.read_only(convert.value(ctx, value, type, live))
  for _, part in ipairs { value, value.re, value.im } do part.untyped = untyped or nil end
  return value
end

---@param ctx Context
---@param node Node
---@return Value
function conditions.conditional(ctx, node)
  local condition = ctx:evaluate(node.condition)
  if condition.kind == "tile" then
    return choose_lanes(ctx, { condition, ctx:evaluate(node.yes), ctx:evaluate(node.no) }, node)
  end
  local test = convert.truth(ctx, condition, node.condition)
  if test.tag == "const" then
    return choose_now(ctx, test.value and node.yes or node.no, test.value and node.no or node.yes)
  end
  local yes = branch(ctx, function() return ctx:evaluate(node.yes) end, node.yes)
  local no = branch(ctx, function() return ctx:evaluate(node.no) end, node.no)
  return (tiles.among { yes.value, no.value } and choose_tile or choose)(ctx, test, yes, no, node)
end

---@param ctx Context
---@param left Expr
---@param right Branch
---@param node Node
---@return Value
local function short_circuit(ctx, left, right, node)
  local test = convert.truth(ctx, right.value, right.node)
  if #right.stmts == 0 then return values.scalar(ir.binary(node.op, left, test)) end
  local result = copying.new(ctx, scalars.bool, node.op == "&&" and "both" or "either", values.scalar(left), node, true)
  local pending = node.op == "&&" and result.expr or ir.unary("!", result.expr)
  local decide = ctx:capture(function() ctx:set(result.expr, test, node) end)
  ctx:emit(ir.when(pending, ir.append(right.stmts, decide)), node)
  return values.temporary(result)
end

---@param ctx Context
---@param node Node an `&&` or `||`
---@return Value
function conditions.logical(ctx, node)
  local left, right = ctx:evaluate(node.left), nil
  if left.kind ~= "tile" then
    local test = convert.truth(ctx, left, node.left)
    if test.value == (node.op == "||") then return values.scalar(test) end
    right = branch(ctx, function() return ctx:evaluate(node.right) end, node.right)
    if test.tag == "const" or right.value.kind == "tile" then
      ctx:emit(right.stmts)
      right.stmts = {}
    end
    if right.value.kind ~= "tile" then return short_circuit(ctx, test, right, node) end
  end
  return tiles.map_lazily(ctx, { left, right and right.value or ctx:evaluate(node.right) }, node, function(a, b)
    return short_circuit(ctx, convert.truth(ctx, a(), node.left), branch(ctx, b, node.right), node)
  end)
end

return conditions
