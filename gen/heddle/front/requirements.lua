-- `require(condition)`: a check whose message shows the condition, the values in it, and which iteration failed.
local convert = require("heddle.front.conversions")
local ir = require("heddle.ir")
local names = require("heddle.front.names")
local scalars = require("heddle.ir.types")
local sites = require("heddle.ir.sites")
local syntax = require("heddle.front.syntax")
local values = require("heddle.front.values")

local MOST_TERMS, MOST_INDICES = 8, 8

---Lists the variables, extents and elements in a condition, in the order in which they are written.
---@param node Node
---@param is_guarded boolean the rest of the condition may keep it from being evaluated
---@param list { node: Node, is_guarded: boolean }[]
---@return { node: Node, is_guarded: boolean }[]
local function terms(node, is_guarded, list)
  local is_method = node.tag == "call" and node.callee.tag == "member"
  if node.tag == "name" or node.tag == "member" or node.tag == "index" or is_method then
    table.insert(list, { node = node, is_guarded = is_guarded })
  elseif node.tag ~= "reduction" then
    local short_circuits = node.op == "&&" or node.op == "||"
    for _, field in ipairs { "condition", "yes", "no", "left", "right", "operand" } do
      local is_skippable = field == "yes" or field == "no" or field == "right" and short_circuits
      if node[field] then terms(node[field], is_guarded or is_skippable, list) end
    end
    for _, argument in ipairs(node.arguments or {}) do terms(argument, is_guarded, list) end
  end
  return list
end

---@param text string fit for a format
---@param expr Expr
---@param operands Expr[] gets the value
---@return string
local function equation(text, expr, operands)
  local type = scalars.i64
  if expr.type.class == "float" then type = scalars.f64 elseif expr.type == scalars.u64 then type = scalars.u64 end
  table.insert(operands, ir.cast(type, expr))
  return text .. (type == scalars.f64 and " = %g" or " = %d")
end

---@param ctx Context
---@param operands Expr[]
---@param seen table<string, boolean>
---@return string
local function iteration(ctx, operands, seen)
  local shown = {}
  for position = #ctx.indices, math.max(#ctx.indices - MOST_INDICES + 1, 1), -1 do
    local index = ctx.indices[position]
    local binding = ctx:binding(index.name)
    table.insert(shown, equation(index.name, index.value, operands))
    seen[index.name] = binding and binding.value and binding.value.expr == index.value
  end
  return shown[1] and " at " .. table.concat(shown, ", ") or ""
end

---@param ctx Context
---@param condition Node
---@param operands Expr[]
---@param seen table<string, boolean>
---@return string
local function values_in(ctx, condition, operands, seen)
  local shown = {}
  for _, term in ipairs(terms(condition, false, {})) do
    local node, text = term.node, syntax.quoted(term.node)
    if #shown < MOST_TERMS and not seen[text] then
      local value, stmts = ctx:probe(node, function() return ctx:evaluate(node) end)
      local expr = value and #stmts == 0 and value.expr
      if expr and not value.untyped and not (term.is_guarded and ctx.loads(expr)) then
        -- Again and in earnest, so that a member of a bundle counts as used.
        table.insert(shown, equation(text, ctx:evaluate(node).expr, operands))
        seen[text] = true
      end
    end
  end
  return shown[1] and ": " .. table.concat(shown, ", ") or ""
end

names.define("require", function(ctx, node)
  local written = node.arguments[1]
  local condition = convert.truth(ctx, names.arguments(ctx, node, 1)[1], written)
  if condition.value == true then return values.nothing end
  local operands, seen = {}, {}
  local line = sites.line(ctx:locate(node)):gsub("%%", "%%%%")
  local message = ("%s: require(%s) failed"):format(line, syntax.quoted(written)) .. iteration(ctx, operands, seen)
  message = message .. values_in(ctx, written, operands, seen)
  ctx:emit(ir.stmt("check", {
    condition = condition, status = "HD_ERR_ARGUMENT", assumed = not ctx.hoisted or nil, operands = operands,
    message = message,
  }), node)
  return values.nothing
end)
