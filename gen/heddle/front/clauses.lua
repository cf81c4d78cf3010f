-- `reduce` and `scan` clauses, and the rule that their variables appear only in their own updates.
local carries = require("heddle.front.carries")
local ir = require("heddle.ir")
local names = require("heddle.front.names")
local scalars = require("heddle.ir.types")
local storage = require("heddle.front.storage")
local syntax = require("heddle.front.syntax")
local values = require("heddle.front.values")

local clauses = {}

---@class Carried
---@field kind "reduce"|"scan"
---@field operator Operator
---@field node Node the clause
---@field owner Node the loop or league

---@class Expr
---@field observes? Node a read of a scan's variable, outside its update: the loop

---@param carried Carried
---@param text string
---@return string
local function example(carried, text)
  local operator = carried.operator
  local name = operator.reducer and operator.reducer.func.name or operator.name
  if name:find("^[%a_]") then return ("%s = %s(%s, e)"):format(text, name, text) end
  return #name == 1 and ("%s %s= e"):format(text, name) or ("%s = %s %s e"):format(text, text, name)
end

---@param ctx Context
---@param node Node
---@param carried Carried
---@param text string the variable, or the part of it that is updated
local function refuse(ctx, node, carried, text)
  ctx:raise(ctx:locate(node), ("in this loop '%s' can only %s, as in '%s'"):format(carried.node.variable.name,
    carried.kind == "reduce" and "appear in its own update" or "change by its own update", example(carried, text)),
    { { loc = ctx:locate(carried.node), message = ("this clause makes it a %s variable"):format(carried.kind) } })
end

---@param ctx Context
---@param clause Node
---@param operator Operator
---@return NameBinding
local function variable_of(ctx, clause, operator)
  local name = clause.variable.name
  local binding = ctx:binding(name) or { value = names.global(ctx, clause.variable) }
  local value, outer = binding.value, binding.carried
  if not value then return ctx:abandon() end
  local nests = outer and outer.kind == "reduce" and clause.kind == "reduce" and outer.operator.name == operator.name
  if outer and (not nests or ctx.league) then
    refuse(ctx, clause, outer, name)
  elseif not value.storage or value.whole then
    ctx:fail(clause, "a %s variable is a local or an 'out' argument: a scalar, a record or a local array; '%s' is %s",
      clause.kind, name, value.whole or value.writable and "an element of an array" or "not one")
  elseif not value.writable then
    ctx:fail(clause, "'%s' cannot be a %s variable: %s", name, clause.kind, binding.why)
  end
  return binding
end

---Every name in scope for a variable or a part of it: a func may be given one variable for two arguments.
---@param ctx Context
---@param variable Value
---@return table<string, NameBinding>
local function aliases_of(ctx, variable)
  local is_part, aliases, scope = {}, {}, ctx.scope
  for _, part in ipairs(storage.parts(variable.storage)) do is_part[part] = true end
  while scope do
    for name, binding in pairs(scope.names) do
      local tree = binding.value and binding.value.storage
      if tree and is_part[storage.parts(tree)[1]] and ctx:binding(name) == binding then aliases[name] = binding end
    end
    scope = scope.parent
  end
  return aliases
end

---The carries of a loop or league, and a scope for its body in which their variables are marked.
---@param ctx Context
---@param node Node
---@return Carry[]? carries, Scope scope
function clauses.read(ctx, node)
  local list, scope = {}, { names = {}, parent = ctx.scope }
  for _, clause in ipairs(node.clauses) do
    local name, operator = clause.variable.name, carries.operator(ctx, clause.operator)
    if scope.names[name] then ctx:fail(clause, "'%s' is in two clauses of this %s", name, node.tag) end
    local binding = variable_of(ctx, clause, operator)
    local own = carries.of(ctx, clause.kind, operator, binding.value, clause)
    table.move(own, 1, #own, #list + 1, list)
    local carried = { kind = clause.kind, operator = operator, node = clause, owner = node }
    for alias, other in pairs(aliases_of(ctx, binding.value)) do
      scope.names[alias] = ir.with(other, { carried = carried })
    end
  end
  return list[1] and list, scope
end

---The value of a marked variable where `node` names it.
---@param ctx Context
---@param binding NameBinding
---@param node Node
---@return Value
function clauses.mention(ctx, binding, node)
  local carried = binding.carried --[[@as Carried]]
  if ctx.updates[node] then return binding.value end
  if carried.kind == "reduce" then refuse(ctx, node, carried, node.name) end
  return values.map(binding.value, function(expr) return ir.with(expr, { observes = carried.owner }) end)
end

local SPELLINGS = { fmin = "min", fmax = "max" }
local ON_BOOLS = { ["&"] = "&&", ["|"] = "||", ["&&"] = "&", ["||"] = "|" }

---Where `target` occurs as an operand in a tree of one operator.
---@param ctx Context
---@param node Node
---@param target Node
---@param joins fun(op: string): boolean
---@param reducer? Declaration
---@return Node?
local function operand_in(ctx, node, target, joins, reducer)
  if syntax.same(node, target) then return node end
  local operands = {}
  if node.tag == "binary" then
    if node.op == "-" and joins("+") then operands = { node.left } end
    if joins(node.op) then operands = { node.left, node.right } end
  elseif node.tag == "call" and node.callee.tag == "name" then
    local callee = names.find(ctx, node.callee.name) or {}
    local is_join = reducer and callee.declaration == reducer.func
      or callee.kind == "builtin" and joins(SPELLINGS[callee.name] or callee.name)
    local is_sum = callee.kind == "builtin" and callee.name == "fma" and joins("+")
    if is_sum then operands = { node.arguments[3] } end
    if is_join then operands = node.arguments end
  end
  for _, operand in ipairs(operands) do
    local found = operand_in(ctx, operand, target, joins, reducer)
    if found then return found end
  end
  return nil
end

---Allows the mentions of a marked variable that an assignment to it needs, if it is the variable's own update.
---@param ctx Context
---@param binding NameBinding
---@param node Node
function clauses.update(ctx, binding, node)
  local carried = binding.carried --[[@as Carried]]
  local operator, part = carried.operator, storage.parts(binding.value.storage)[1]
  local function joins(op)
    return not operator.reducer
      and (op == operator.name or (part.type or part.element) == scalars.bool and ON_BOOLS[op] == operator.name)
  end
  local own = node.op and joins(node.op == "-" and "+" or node.op) and node.target
    or not node.op and operand_in(ctx, node.value, node.target, joins, operator.reducer)
  local is_partial = operator.reducer and node.target.tag == "member"
    or operator.name == "*" and (node.target.name == "re" or node.target.name == "im")
      and (binding.value.element or binding.value.type).real and node.target.tag == "member"
  if not own or is_partial then
    refuse(ctx, node.target, carried, is_partial and carried.node.variable.name or syntax.text(node.target))
  end
  for _, mention in ipairs { node.target, own } do
    while mention.base do mention = mention.base end
    ctx.updates[mention] = true
  end
end

return clauses
