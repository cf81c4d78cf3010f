-- `print(...)`: strings and numbers, as one line of standard output.
local ir = require("heddle.ir")
local limits = require("heddle.front.limits")
local names = require("heddle.front.names")
local scalars = require("heddle.ir.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

---The runtime's code for a scalar, which it takes in 64 bits.
---@param expr Expr
---@param operands Expr[] gets the value
---@return string
local function code(expr, operands)
  local letter, wide = "d", scalars.i64
  if expr.type.class == "float" then
    letter, wide = expr.type == scalars.f32 and "f" or "g", scalars.f64
  elseif expr.type == scalars.u64 then
    letter, wide = "u", scalars.u64
  elseif expr.type == scalars.bool then
    letter = "b"
  end
  table.insert(operands, ir.typed("exactly", wide, ir.cast(wide, expr)))
  return "%" .. letter
end

names.define("print", function(ctx, node)
  names.count_arguments(ctx, node, 0, limits.printed)
  local operands = {}
  local pieces = walk.map(node.arguments, function(argument)
    if argument.tag == "string" then return (argument.value:gsub("%%", "%%%%")) end
    local value = ctx:evaluate(argument)
    if value.kind ~= "scalar" and value.kind ~= "complex" then
      values.refuse(ctx, argument, "a string or a number", value)
    end
    value = values.hold(ctx, value, "shown", argument)
    if value.expr then return code(value.expr, operands) end
    return ("(%s, %s)"):format(code(value.re.expr, operands), code(value.im.expr, operands))
  end)
  ctx:emit(ir.perform("print", ir.text(table.concat(pieces, " ")), table.unpack(operands)), node)
  return values.nothing
end)
