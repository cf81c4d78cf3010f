-- `require(condition)`: a check whose message shows the condition and the values in it.
local ir = require("heddle.ir")
local names = require("heddle.front.names")
local scalars = require("heddle.ir.types")
local syntax = require("heddle.front.syntax")
local values = require("heddle.front.values")

local MOST_SHOWN = 8

---Lists the variables and extents in a condition, in the order in which they are written.
---@param node Node
---@param list Node[]
---@return Node[]
local function terms(node, list)
  if node.tag == "name" or node.tag == "member" or node.tag == "call" and node.callee.tag == "member" then
    table.insert(list, node)
  elseif node.tag ~= "reduction" then
    for _, field in ipairs { "condition", "yes", "no", "left", "right", "operand" } do
      if node[field] then terms(node[field], list) end
    end
    for _, argument in ipairs(node.arguments or {}) do terms(argument, list) end
  end
  return list
end

---@param text string
---@return string
local function escaped(text)
  return (text:gsub("%%", "%%%%"))
end

names.define("require", function(ctx, node)
  local written = node.arguments[1]
  local condition = values.truth(ctx, names.arguments(ctx, node, 1)[1], written)
  if ctx.hoisted then
    ctx:fail(node, "'require' refuses the whole call, so it cannot be inside a parallel statement; move it out")
  elseif condition.value == true then
    return values.nothing
  end
  local shown, operands, seen = {}, {}, {}
  for _, term in ipairs(terms(written, {})) do
    local text = syntax.text(term)
    if #shown < MOST_SHOWN and not seen[text] then
      local value, stmts = ctx:probe(term, function() return ctx:evaluate(term) end)
      local expr = value and #stmts == 0 and value.expr
      -- A load may be guarded by the rest of the condition.
      if expr and not value.untyped and not ctx.loads(expr) then
        ctx:evaluate(term) -- so that a member of a bundle counts as used
        local is_real = expr.type.class == "float"
        table.insert(shown, escaped(text) .. (is_real and " = %g" or " = %d"))
        table.insert(operands, ir.cast(is_real and scalars.f64 or scalars.i64, expr))
      end
    end
    seen[text] = true
  end
  local message = ("require(%s) failed"):format(escaped(syntax.text(written)))
  ctx:emit(ir.stmt("check", {
    condition = condition, status = "HD_ERR_ARGUMENT", assumed = true, operands = operands,
    message = shown[1] and message .. ": " .. table.concat(shown, ", ") or message,
  }), node)
  return values.nothing
end)
