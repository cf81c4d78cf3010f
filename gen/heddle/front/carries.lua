-- The carries that join a variable of any type: one for each scalar or buffer under a built-in operator, and one for
-- the whole variable under a reducer or a complex product.
local arithmetic = require("heddle.front.arithmetic")
local carry = require("heddle.ir.carry")
local copying = require("heddle.front.copying")
local funcs = require("heddle.front.funcs")
local names = require("heddle.front.names")
local storage = require("heddle.front.storage")
local syntax = require("heddle.front.syntax")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local carries = {}

---@class Operator
---@field name string
---@field reducer? Declaration

local BUILT_IN = {}
for name in ("+ * min max & | ^ && ||"):gmatch("%S+") do BUILT_IN[name] = { name = name } end

---@param ctx Context
---@param node Node
---@return Operator
function carries.operator(ctx, node)
  local name = (node.tag == "operator" or node.tag == "name") and node.name or syntax.text(node)
  local value = name:find("^[%a_][%w_]*$") and names.find(ctx, name)
  if value and value.kind == "reducer" then return { name = value.name, reducer = value.declaration } end
  if not BUILT_IN[name] and not value and name:find("^[%a_][%w_]*$") then names.global(ctx, node) end
  return BUILT_IN[name] or ctx:fail(node, "'%s' cannot join values; use one of + * min max & | ^ && || or a reducer%s",
    name, (name == "-" or name == "sum") and " ('+' serves for sums and differences)" or "")
end

---A reducer's identity, converted to its type.
---@param ctx Context
---@param reducer Declaration
---@param target Value
function carries.set_identity(ctx, reducer, target)
  ctx:within({ frame = { declaration = reducer, writes = {} }, scope = { names = {} } }, function()
    copying.assign(ctx, target, ctx:evaluate(reducer.parsed_identity), reducer.parsed_identity)
  end)
end

---A carry whose reset and join are what the two functions emit, for each element of a fixed array.
---@param ctx Context
---@param fields table `kind` and `op`
---@param variable Value
---@param node Node
---@param reset fun(target: Value)
---@param join fun(target: Value, other: Value): Value
---@return Carry
function carries.custom(ctx, fields, variable, node, reset, join)
  local parts = storage.parts(variable.storage)
  local name = parts[1].name .. "_other"
  local other = variable.type and storage.new(ctx, variable.type, name, node, true)
    or storage.allocate(ctx, variable.element, name, variable --[[@as ArrayShape]], "local", node, variable.layout)
  local function each(action)
    return (ctx:capture(function()
      if not variable.at then return action(variable, other) end
      ctx:emit(storage.each_index(ctx, variable.extents, node, function(indices)
        action(variable.at(indices), other.at(indices))
      end, nil, variable))
    end))
  end
  fields.parts, fields.others = parts, storage.parts(assert(other.storage or other.buffers))
  fields.reset = each(reset)
  fields.join = each(function(target, source) copying.assign(ctx, target, join(target, source), node) end)
  for position, part in ipairs(parts) do
    if part.tag == "var" then fields.others[position].name = part.name .. "_other" end
  end
  return fields
end

---@param type Type
---@return boolean
local function has_complex(type)
  for _, field in ipairs(type.fields or {}) do
    if has_complex(field.type) then return true end
  end
  return type.real ~= nil or type.element ~= nil and has_complex(type.element)
end

---@param ctx Context
---@param kind "reduce"|"scan"
---@param operator Operator
---@param variable Value a whole local variable
---@param node Node
---@return Carry[]
function carries.of(ctx, kind, operator, variable, node)
  local op, reducer, element = operator.name, operator.reducer, variable.element or variable.type
  if reducer then
    if element ~= reducer.value_type then
      ctx:fail(node, "the reducer '%s' joins values of type %s, not %s", op, reducer.value_type.name,
        types.show(element))
    end
    return { carries.custom(ctx, { kind = kind, op = op }, variable, node,
      function(target) carries.set_identity(ctx, reducer, target) end,
      function(a, b) return funcs.inline(ctx, reducer.func, { a, b }, { node, node }, node) end) }
  elseif op == "*" and element.real then
    return { carries.custom(ctx, { kind = kind, op = "complex product" }, variable, node,
      function(target) copying.assign(ctx, target, values.constant(1), node) end,
      function(a, b) return arithmetic.binary(ctx, "*", a, b, node) end) }
  elseif op ~= "+" and has_complex(element) then
    ctx:fail(node, "'%s' cannot join the complex numbers of a %s; declare a reducer", op, types.show(element))
  end
  return walk.map(storage.parts(variable.storage), function(part)
    local type = part.type or part.element
    if type.class == "float" and op:find("^[&|^]$") then
      ctx:fail(node, "'%s' takes integers, not %s", op, type.name)
    end
    if kind == "reduce" and op == "+" and type.class == "float" then part.sums = true end
    return carry.builtin(kind, op, part)
  end)
end

---@param name string a built-in operator
---@return Operator
function carries.built_in(name)
  return BUILT_IN[name]
end

return carries
