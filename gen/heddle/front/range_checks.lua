-- What is asked of the bounds of `lo..hi`: that they lie within 2^62 of zero, and that the range runs upward.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local limits = require("heddle.front.limits")
local syntax = require("heddle.front.syntax")
local walk = require("heddle.ir.walk")

local range_checks = {}

---@class Var
---@field bounded? boolean within the limit on ranges: an index, or a part of an array's shape
---@field is_extent? boolean of an array

---Whether a value may lie far past the limit: it comes from a wide integer that is neither an index nor a size.
---@param ctx Context
---@param expr Expr
---@param is_clear table<Var, boolean> the variables that have been followed
---@return boolean
local function may_be_huge(ctx, expr, is_clear)
  if expr.type.bytes < 8 and expr.type.class ~= "float" then return false end
  if expr.tag == "const" then return not ir.integer(expr) or math.abs(expr.value + 0.0) > 2 ^ 32 end
  if expr.var then
    if expr.var.bounded or is_clear[expr.var] then return false end
    is_clear[expr.var] = true
    return not ctx.definitions[expr.var] or may_be_huge(ctx, ctx.definitions[expr.var], is_clear)
  end
  if expr.buffer then return expr.buffer.space ~= "constant" end
  if expr.op == "<<" or expr.type.class == "uint" then return true end
  for _, operand in ipairs(expr) do
    if may_be_huge(ctx, operand, is_clear) then return true end
  end
  return false
end

---@param ctx Context
---@param expr Expr
---@return boolean
function range_checks.may_be_huge(ctx, expr)
  return may_be_huge(ctx, expr, {})
end

---@param ctx Context
---@param bound Expr
---@param node Node
function range_checks.in_call(ctx, bound, node)
  ctx:check(node, ir.both(ir.le(-limits.range, bound), ir.le(bound, limits.range)), "HD_ERR_ARGUMENT",
    ("'%s' is %%d, and the bounds and step of a range must lie within 2^62 of zero"):format(syntax.quoted(node)),
    { bound })
end

---Refuses a bound or a step past the limit: a constant now, and any other in the call.
---@param ctx Context
---@param bound Expr
---@param node Node
---@return Node? left the node again, if its value is known only inside a parallel statement: see `limit_inside`
function range_checks.limit(ctx, bound, node)
  local known, most = ir.integer(bound), limits.range
  if known and (known > most or known < -most) then
    ctx:fail(node, "this is %d, and the bounds and step of a range must lie within 2^62 of zero", known)
  end
  if known or not may_be_huge(ctx, bound, {}) then return nil end
  if not ctx:outside(bound) then return node end
  local key = "range " .. affine.key(affine.of(bound))
  if ctx.known[key] then return nil end
  ctx.known[key] = ctx:is_stable(bound)
  range_checks.in_call(ctx, bound, node)
  return nil
end

---Whether a loop has its index in a subscript, with nothing wide beside it that could bring a huge one back.
---@param ctx Context
---@param index Var
---@param body Stmt[]
---@return boolean
local function is_subscript(ctx, index, body)
  local found = false
  walk.exprs(body, function(expr)
    for _, subscript in ipairs(expr.tag == "load" and expr or {}) do
      for _, term in ipairs(affine.of(subscript).terms) do
        found = found or term.atom.var == index and not may_be_huge(ctx, subscript, {})
      end
    end
  end)
  return found
end

---@param body Stmt[]
---@return boolean
local function has_conditions(body)
  return walk.find(body, function(stmt) return stmt.condition end) ~= nil or walk.any(body, effects.is_lazy)
end

---Checks the bounds that `limit` has left, ahead of their loop. Where the index is a subscript, as in the rows of a
---sparse matrix, the checks of its accesses do as well; unless a guard could skip them until a step wraps round.
---@param ctx Context
---@param axis Axis
---@param body Stmt[]
function range_checks.limit_inside(ctx, axis, body)
  if not axis.unlimited or not axis.unlimited[1] then return end
  if is_subscript(ctx, axis.index, body) and (ir.integer(axis.step) == 1 or not has_conditions(body)) then return end
  for _, bound in ipairs(axis.unlimited) do range_checks.in_call(ctx, bound.expr, bound.node) end
end

---@param node Node
---@return boolean
local function is_literal(node)
  return (node.operand or node).tag == "number"
end

---@param node Node
---@param method string
---@return boolean
local function asks(node, method)
  if node.tag == "binary" and (node.op == "+" or node.op == "-") then node = node.left end
  return node.tag == "call" and node.callee.tag == "member" and node.callee.name == method
end

---@param ctx Context
---@param node Node the range
---@param lo Expr
---@param hi Expr
---@return boolean
local function looks_downward(ctx, node, lo, hi)
  if asks(node.lo, "hi") and asks(node.hi, "lo") then return true end
  local first, last = ir.integer(lo), ir.integer(hi)
  if not last or not is_literal(node.hi) then return false end
  if first then return first > last and (is_literal(node.lo) or first > last + 1) end
  -- From a size or an argument, less a little, to about zero.
  local form = affine.of(lo, ctx.definitions)
  local term = #form.terms == 1 and form.terms[1]
  if not term or term.factor ~= 1 or math.abs(last) > 1 then return false end
  local var = (term.atom.tag == "cast" and term.atom[1] or term.atom).var
  return var ~= nil and (var.is_extent or not var.bounded and not ctx.mutable[var] and not ctx.inner[var])
end

---Warns of a range such as `9..0`, which is empty.
---@param ctx Context
---@param node Node the range
---@param lo Expr
---@param hi Expr
function range_checks.direction(ctx, node, lo, hi)
  if not looks_downward(ctx, node, lo, hi) then return end
  local first, last = syntax.text(node.lo), syntax.text(node.hi)
  local unless = ir.integer(lo) and "" or (" unless %s < %s"):format(first, last)
  ctx.diagnostics:warn(ctx:locate(node.lo),
    ("a range runs upward, so '%s..%s' is empty%s; to count down write reverse(%s..%s + 1)")
      :format(first, last, unless, last, first))
end

return range_checks
