-- Signed arithmetic on data, made to wrap where a test of its value keeps a subscript inside. With `p = list[i] + 1`, a
-- compiler may else take `p >= 0` for `list[i] >= -1`, and let through the `p` that has overflowed.
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local RING = { ["+"] = true, ["-"] = true, ["*"] = true }
local LIMITING = { min = true, max = true, mod = true }
local UNSIGNED = { [types.i32] = types.u32, [types.i64] = types.u64 }

---@param expr Expr
---@param changing table<Var|Buffer, boolean>
---@return boolean
local function is_data(expr, changing)
  return walk.contains(expr, function(node)
    return node.tag == "load" and node.buffer.space ~= "constant" or changing[node.var]
  end)
end

---@param expr Expr
---@return boolean
local function may_overflow(expr)
  if expr.type == types.i32 then return true end
  local magnitudes = {}
  for _, var in ipairs(effects.names(expr)) do magnitudes[var] = var.bounded and 2.0 ^ 56 or nil end
  return bounds.magnitude(expr, magnitudes) >= 2.0 ^ 63
end

---@param expr Expr
---@param changing table<Var|Buffer, boolean>
---@return Expr
local function wrapped(expr, changing)
  if expr.tag == "load" or not is_data(expr, changing) then return expr end
  local own, unsigned = walk.map_operands(expr, wrapped, changing), UNSIGNED[expr.type]
  if not (unsigned and RING[expr.op] and may_overflow(expr)) then return own end
  return ir.cast(expr.type, ir.rebuild(own, walk.map(own, function(operand)
    return operand.tag == "cast" and operand[1].type == unsigned and operand[1] or ir.cast(unsigned, operand)
  end)))
end

---The constants that some expressions depend on.
---@param exprs Expr[]
---@param values table<Var, Expr>
---@return table<Var|Buffer, boolean>
local function sources(exprs, values)
  local found = {}
  while exprs[1] do
    walk.expr(table.remove(exprs), function(node)
      if node.var and not found[node.var] then found[node.var], exprs[#exprs + 1] = true, values[node.var] end
      return node.tag ~= "load"
    end)
  end
  return found
end

---@param body Stmt[] of a launch
---@return Stmt[]
return function(body)
  local changing, values, subscripts, tested = effects.of(body).written, {}, {}, {}
  walk.stmts(body, function(stmt)
    if stmt.tag == "let" and not changing[stmt.var] then values[stmt.var] = stmt.value end
  end)
  walk.exprs(body, function(expr)
    local list = expr.tag == "load" and subscripts or (ir.comparisons[expr.op] or LIMITING[expr.name]) and tested
    for _, operand in ipairs(list and expr or {}) do
      if types.is_integer(operand.type) then table.insert(list, operand) end
    end
  end)
  local in_subscript, in_test = sources(subscripts, values), sources(tested, values)

  local function with_wrapped_limits(subscript)
    if LIMITING[subscript.name] then return wrapped(subscript, changing) end
    return subscript.tag == "load" and subscript or walk.map_operands(subscript, with_wrapped_limits)
  end
  body = walk.map_stmts(body, function(stmt)
    if stmt.tag ~= "let" or not (values[stmt.var] and in_subscript[stmt.var]) then return nil end
    local value = in_test[stmt.var] and wrapped(stmt.value, changing) or with_wrapped_limits(stmt.value)
    return ir.with(stmt, { value = value })
  end)
  return walk.map_exprs(body, function(expr)
    return expr.tag == "load" and walk.map_operands(expr, with_wrapped_limits) or nil
  end)
end
