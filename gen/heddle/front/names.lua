-- Finds what a name stands for: a local, then a binding of `with`, then a declaration of the spec, then a predefined
-- name. An unknown name gets the likeliest explanation.
local Diagnostics = require("heddle.diagnostics")
local habits = require("heddle.front.habits")
local tables = require("heddle.front.tables")
local types = require("heddle.front.types")
local values = require("heddle.front.values")

local names = {}

---The functions and worker groups add themselves here.
---@type table<string, Value>
names.predefined = {
  ["true"] = values.constant(true), ["false"] = values.constant(false), inf = values.constant(math.huge),
  nan = values.constant((string.unpack(">d", "\x7f\xf8\0\0\0\0\0\0"))), pi = values.constant(math.pi),
}
for name, type in pairs(types.predefined) do names.predefined[name] = { kind = "type", type = type } end

---@param name string
---@param call fun(ctx: Context, node: Node, unused?: boolean): Value
function names.define(name, call)
  names.predefined[name] = { kind = "builtin", name = name, call = call }
end

---Evaluates the arguments of a call of a predefined function.
---@param ctx Context
---@param node Node
---@param least integer
---@param most? integer
---@return Value[]
function names.arguments(ctx, node, least, most)
  names.count_arguments(ctx, node, least, most)
  local list = {}
  for position, argument in ipairs(node.arguments) do list[position] = ctx:evaluate(argument) end
  return list
end

---@param ctx Context
---@param node Node a call
---@param least integer
---@param most? integer
function names.count_arguments(ctx, node, least, most)
  local count = #node.arguments
  if count >= least and count <= (most or least) then return end
  local wanted = not most and least or ("%d %s %d"):format(least, most == least + 1 and "or" or "to", most)
  ctx:fail(node, "'%s' takes %s argument%s, not %d", node.callee.name, wanted, wanted == 1 and "" or "s", count)
end

---@param ctx Context
---@param name string
---@param entity any a Declaration or a Constant
---@return Value
local function value_of(ctx, name, entity)
  if type(entity) ~= "table" then return values.constant(entity) end
  if not entity.kind then return tables.value(name, entity) end
  if entity.kind == "hexadecimal" then
    return type(entity.value) == "table" and tables.value(name, entity.value, true) or values.hexadecimal(entity.value)
  end
  if entity.kind == "constant" then return value_of(ctx, name, entity.value) end
  if entity.broken then ctx:abandon() end
  if entity.kind == "array" or entity.kind == "record" or entity.kind == "bundle" or entity.kind == "tile" then
    return { kind = "type", type = entity }
  end
  return { kind = entity.kind, name = entity.name, declaration = entity }
end

---@param ctx Context
---@param name string
---@param with_locals? boolean
---@return string
local function explain(ctx, name, with_locals)
  local declaration = ctx.frame.declaration
  if name == declaration.name then
    return declaration.kind == "func" and ("'%s' calls itself, and funcs cannot be recursive"):format(name)
      or ("the %s '%s' cannot refer to itself"):format(declaration.kind, name)
  end
  if #ctx.diagnostics.faults > 50 then return ("'%s' is not defined"):format(name) end
  for _, later in ipairs(declaration.spec.declarations) do
    if later.name == name then
      return ("the %s '%s' is declared later, in line %d; move it before '%s'%s"):format(later.kind, name,
        later.loc.line, declaration.name, later.kind == declaration.kind and later.kind == "func"
          and " (funcs cannot be recursive)" or "")
    end
  end
  if habits.names[name] then return habits.names[name] end
  local candidates, scope = declaration.names_in_scope(), with_locals and ctx.scope or nil
  local function add(set)
    for candidate in pairs(set) do table.insert(candidates, candidate) end
  end
  add(names.predefined)
  add(declaration.with or {})
  while scope do
    add(scope.names)
    scope = scope.parent
  end
  return ("'%s' is not defined%s"):format(name, Diagnostics.hint(name, candidates))
end

---What a name or handle in a field of the current declaration stands for.
---@param ctx Context
---@param reference TypeRef
---@param loc Location
---@return Value
function names.resolve(ctx, reference, loc)
  if type(reference) ~= "string" then return value_of(ctx, reference.name, reference) end
  local declared = ctx.frame.declaration.scope(reference)
  local value = declared and value_of(ctx, reference, declared) or names.predefined[reference]
  if not value then ctx:raise(loc, explain(ctx, reference)) end
  return value
end

---What a name stands for, locals aside.
---@param ctx Context
---@param name string
---@return Value?
function names.find(ctx, name)
  local declaration = ctx.frame.declaration
  local bound = (declaration.with or {})[name]
  if type(bound) == "string" then
    return names.resolve(ctx, bound, declaration.field_loc and declaration.field_loc("with"))
  end
  if bound == nil then bound = declaration.scope(name) end
  if bound == nil then return names.predefined[name] end
  return value_of(ctx, name, bound)
end

---@param ctx Context
---@param node Node a name
---@return Value
function names.global(ctx, node)
  return names.find(ctx, node.name) or ctx:fail(node, "%s", explain(ctx, node.name, true))
end

---@param ctx Context
---@param node Node a name
---@return Type
function names.type(ctx, node)
  local value = names.find(ctx, node.name) or ctx:fail(node, "%s", explain(ctx, node.name))
  if value.kind ~= "type" then ctx:fail(node, "'%s' is not a type, but %s", node.name, values.describe(value)) end
  return value.type
end

return names
