-- Calls of the user's own C functions. Each is assigned to a variable where it stands, so that no step moves it.
local c_names = require("heddle.reserved.c_names")
local convert = require("heddle.front.conversions")
local copying = require("heddle.front.copying")
local ir = require("heddle.ir")
local limits = require("heddle.front.limits")
local scalars = require("heddle.ir.types")
local structs = require("heddle.ir.structs")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local externs = {}

---@class Expr
---@field func? Declaration of the operation `extern`

---@param type Type
---@return number
local function scalars_in(type)
  if type.real then return 2 end
  local count = type.fields and 0 or 1
  if type.element then count = scalars_in(type.element) end
  for _, field in ipairs(type.fields or {}) do count = count + scalars_in(field.type) end
  for _, extent in ipairs(type.shape or {}) do count = count * extent end
  return count
end

---@param ctx Context
---@param parameters Parameter[]
---@param returns Type
function externs.check(ctx, parameters, returns)
  local function check(type, node, is_reference)
    if is_reference or not types.is_plain(type) then
      ctx:fail(node, "an extern func takes and gives scalars and records, by value; pass it the elements that it "
        .. "needs, and return several values as a record")
    elseif scalars_in(type) > limits.extern_scalars then
      ctx:fail(node, "'%s' is past the limit of %d scalars for an extern func", type.name, limits.extern_scalars)
    end
  end
  for _, parameter in ipairs(parameters) do
    check(parameter.type, parameter.node, parameter.node.extents or parameter.qualifier == "out")
  end
  check(returns, ctx.frame.declaration.parsed.returns)
end

---@param type Type
---@return Scalar
local function c_type(type)
  if type.kind == "scalar" then return type --[[@as Scalar]] end
  return scalars.foreign(c_names.type(type), type.kind ~= "fixed" and types.bytes(type) or nil)
end

---A value as C writes it in an initialiser.
---@param value Value
---@param outer? Expr[] of an array: the subscripts so far
---@return Expr
local function packed(value, outer)
  if value.expr then return ir.typed("exactly", value.expr.type, value.expr) end
  if value.re then return ir.typed("complex", c_type(value.type), packed(value.re), packed(value.im)) end
  if value.fields then
    local fields = walk.map(value.fields, function(field) return packed(field) end)
    return ir.typed("list", scalars.address, table.unpack(fields))
  end
  outer = outer or {}
  if #outer == #value.extents then return packed(value.at(outer)) end
  local items = {}
  for index = 1, ir.integer(value.extents[#outer + 1]) do
    items[index] = packed(value, ir.joined(outer, { ir.expr(index - 1) }))
  end
  return ir.typed("list", scalars.address, table.unpack(items))
end

---A part of a C value, as a number or as the list that would initialise it.
---@param expr Expr
---@param type Type
---@param depth? integer of an array: how many subscripts it has had
---@return Value
local function unpacked(expr, type, depth)
  if type.kind == "scalar" then return values.scalar(expr) end
  if type.real then
    return values.complex(values.scalar(ir.typed("real_part", type.real, expr)),
      values.scalar(ir.typed("imaginary_part", type.real, expr)))
  end
  local items = walk.map(type.fields or {}, function(field)
    return unpacked(structs.get(expr, c_names.field(type, field.name), c_type(field.type)), field.type)
  end)
  depth = (depth or 0) + 1
  for index = 1, type.shape and type.shape[depth] or 0 do
    local is_last = depth == #type.shape
    local element = ir.typed("element", c_type(type.element), expr, index - 1)
    items[index] = unpacked(element, is_last and type.element or type, not is_last and depth or nil)
  end
  return { kind = "list", items = items, nodes = {} }
end

---@param ctx Context
---@param declaration Declaration
---@param arguments Value[] as many as it takes
---@param nodes Node[]
---@param node Node
---@return Value
function externs.call(ctx, declaration, arguments, nodes, node)
  local parsed, type = declaration.parsed, declaration.parsed.result_type
  local operands = walk.map(parsed.parameters, function(parameter, position)
    local value = arguments[position]
    if value.kind == "array" then
      ctx:fail(nodes[position], "an extern func takes no array; pass it the elements that it needs")
    elseif value.kind == "list" then
      value = copying.new(ctx, parameter.type, parameter.node.name, value, nodes[position])
    end
    local operand = packed(convert.value(ctx, value, parameter.type, nodes[position]))
    return parameter.type.fields and ir.typed("record", c_type(parameter.type), operand) or operand
  end)
  local result = ctx:variable(declaration.name .. "_result", c_type(type), node)
  ctx:emit(ir.let(result), node)
  local call = ir.typed("extern", result.type, ir.symbol(declaration.extern), table.unpack(operands))
  ctx:set(ir.expr(result), ir.with(call, { func = declaration }), node)
  local value = unpacked(ir.expr(result), type)
  return value.expr and value or values.temporary(copying.new(ctx, type, declaration.name .. "_value", value, node))
end

---The first of the extern funcs that some statements call that is for the host only.
---@param stmts Stmt[]
---@return Declaration?
function externs.host_only(stmts)
  local found
  walk.stmts(stmts, function(stmt)
    local func = stmt.value and stmt.value.func
    found = found or func and func.host_only and func or nil
    for _, carry in ipairs(stmt.carries or { stmt.carry }) do
      found = found or externs.host_only(ir.append({}, carry.reset, carry.join))
    end
  end)
  return found
end

return externs
