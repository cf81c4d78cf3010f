-- Affine forms as expressions for a driver to evaluate on any arguments at all: they cannot overflow, as they are
-- computed in 128 bits where a caller can make them huge, and they cannot divide by zero.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local bounds = {}

-- The runtime's `hd_wide`. Its constants all fit in 64 bits, which is what `bytes` decides.
local WIDE = { kind = "scalar", name = "wide", class = "int", bytes = 8, c = "hd_wide" }

local SHAPE, ROOM = 2.0 ^ 56, 2.0 ^ 62

---@param expr Expr
---@param known? table<Var, number> of some variables
---@return number a bound on its magnitude
function bounds.magnitude(expr, known)
  local function of(position) return expr[position] and bounds.magnitude(expr[position], known) or 0 end
  if expr.tag == "const" then return math.abs(expr.value * 1.0) end
  if expr.tag == "ref" and expr.var.shape then return SHAPE end
  if known and known[expr.var] then return known[expr.var] end
  if expr.tag == "cast" and expr[1].type.bytes < 8 and expr[1].type.class ~= "float" then
    return 2.0 ^ (8 * expr[1].type.bytes)
  end
  local op = expr.type == types.i64 and (expr.op or expr.name)
  if op == "+" or op == "-" then return of(1) + of(2) end
  if op == "*" then return of(1) * of(2) end
  if op == "min" or op == "max" then return math.max(of(1), of(2)) end
  if expr.tag == "select" then return math.max(of(2), of(3)) end
  if op == "mod" then return of(2) end
  return (op == "/" or op == "floordiv" or op == "%" or op == ">>") and of(1) or 2.0 ^ 63
end

local widening = { ["+"] = true, ["-"] = true, ["*"] = true, ["/"] = true, min = true, max = true }

---@param expr Expr
---@return boolean
local function is_arithmetic(expr)
  return expr.type == types.i64 and (widening[expr.op or expr.name] or inequalities.divisor(expr) ~= nil)
end

---@param expr Expr
---@return boolean
local function may_overflow(expr)
  if not is_arithmetic(expr) then return false end
  if expr.tag ~= "call" and expr.op ~= "/" then return bounds.magnitude(expr) > ROOM end
  return may_overflow(expr[1]) or may_overflow(expr[2])
end

---@param expr Expr
---@return Expr
local function widened(expr)
  if not may_overflow(expr) then return ir.cast(WIDE, expr) end
  return ir.rebuild(expr, walk.map(expr, widened))
end

---An expression that gives some value where it would divide by zero: a check that comes early may meet a divisor
---that the kernel itself never would.
---@param expr Expr
---@return Expr
function bounds.untrapped(expr)
  return walk.map_expr(expr, function(node)
    if not effects.divides(node) then return nil end
    local divisor = node[2]
    if divisor.tag == "select" and ir.key(divisor[1]) == ir.key(ir.eq(divisor[3], 0)) and divisor[2].value == 1 then
      return nil
    end
    return ir.rebuild(node, { node[1], ir.select(ir.eq(node[2], 0), 1, node[2]) })
  end)
end

---@param exprs Expr[]
---@return Expr[] in one type
local function safe(exprs)
  local wide = false
  for _, expr in ipairs(exprs) do wide = wide or may_overflow(expr) end
  return walk.map(exprs, function(expr) return bounds.untrapped(wide and widened(expr) or expr) end)
end

---Whether proofs look through a node of `i32` to its operands. A product of two unknowns is one unknown to them.
---@param expr Expr
---@return boolean
local function is_transparent(expr)
  if expr.op == "*" then return #affine.of(expr[1]).terms == 0 or #affine.of(expr[2]).terms == 0 end
  if expr.op == "/" or expr.name == "floordiv" then return (ir.integer(expr[2]) or 0) > 0 end
  return expr.op == "+" or expr.op == "-" or expr.name == "min" or expr.name == "max"
end

---Whether a proof would look through a sum or product of `i32` in an expression, as if it could not overflow.
---@param expr Expr
---@return boolean
function bounds.has_narrow_arithmetic(expr)
  if expr.type == types.i32 then
    if expr.op == "+" or expr.op == "-" or expr.op == "*" then return true end
    if not is_transparent(expr) then return false end
  elseif expr.type ~= types.i64 or expr.tag == "load" or expr.tag == "intrinsic" then
    return false
  end
  for _, operand in ipairs(expr) do
    if bounds.has_narrow_arithmetic(operand) then return true end
  end
  return false
end

---@param expr Expr an `i32`
---@return Expr
local function as_i64(expr)
  if expr.tag == "cast" and expr[1].var and expr[1].var.fits_i32 then return expr[1] end
  if not (bounds.has_narrow_arithmetic(expr) and is_transparent(expr)) then return ir.cast(types.i64, expr) end
  return ir.rebuild(expr, walk.map(expr, as_i64))
end

---An `i64` with that arithmetic done in 64 bits.
---@param expr Expr
---@return Expr
function bounds.in_64_bits(expr)
  if expr.type ~= types.i64 or not bounds.has_narrow_arithmetic(expr) then return expr end
  return expr.tag == "cast" and as_i64(expr[1]) or walk.map_operands(expr, bounds.in_64_bits)
end

---That arithmetic as unsigned, which wraps. A compiler may else take `n - 1 > 0` for `n > 1`, and skip a test.
---@param expr Expr
---@return Expr
function bounds.wrapping(expr)
  if not bounds.has_narrow_arithmetic(expr) then return expr end
  local own = walk.map_operands(expr, bounds.wrapping)
  if own.type ~= types.i32 or own.op ~= "+" and own.op ~= "-" and own.op ~= "*" then return own end
  return ir.cast(types.i32, ir.rebuild(own, walk.map(own, function(operand)
    return operand.tag == "cast" and operand[1].type == types.u32 and operand[1] or ir.cast(types.u32, operand)
  end)))
end

---A condition whose comparisons of signed integers are those of mathematics; itself, if they are already.
---@param condition Expr
---@return Expr
function bounds.unwrapped(condition)
  if condition.op == "&&" or condition.op == "||" or condition.op == "!" then
    return walk.map_operands(condition, bounds.unwrapped)
  end
  if not ir.comparisons[condition.op] or condition[1].type.class ~= "int" then return condition end
  local left, right = ir.cast(types.i64, condition[1]), ir.cast(types.i64, condition[2])
  local is_narrow = bounds.has_narrow_arithmetic(left) or bounds.has_narrow_arithmetic(right)
  if not (is_narrow or may_overflow(left) or may_overflow(right)) then return condition end
  return ir.rebuild(condition, safe { bounds.in_64_bits(left), bounds.in_64_bits(right) })
end

---The least or greatest of some forms.
---@param name "min"|"max"
---@param forms Affine[]
---@param shift integer
---@return Expr
function bounds.extreme(name, forms, shift)
  local result
  for _, expr in ipairs(safe(walk.map(forms, function(form)
    return affine.expr(inequalities.scaled(form, 1, shift))
  end))) do
    result = result and ir.call(name, result, expr) or expr
  end
  return result
end

---@param row Affine
---@return Expr
local function comparison(row)
  local more, less = { constant = 0, terms = {} }, { constant = 0, terms = {} }
  for _, term in ipairs(row.terms) do
    table.insert((term.factor > 0 and more or less).terms, { atom = term.atom, factor = math.abs(term.factor) })
  end
  local strict = row.constant < 0 and #more.terms > 0
  if #more.terms == 0 then more.constant = row.constant else less.constant = -row.constant - (strict and 1 or 0) end
  local sides = safe { affine.expr(more), affine.expr(less) }
  if #more.terms == 0 then return ir.le(sides[2], sides[1]) end
  return ir.binary(strict and ">" or ">=", sides[1], sides[2])
end

---Whether all the rows hold.
---@param system System
---@return Expr
function bounds.condition(system)
  local condition = ir.yes
  for _, row in ipairs(system) do condition = ir.both(condition, comparison(row)) end
  return condition
end

---Whether one row of each system holds.
---@param tests System[]
---@return Expr
function bounds.all_of_any(tests)
  local single, condition, seen = {}, ir.yes, {}
  for _, rows in ipairs(tests) do
    local any = ir.no
    for _, row in ipairs(rows) do any = ir.either(any, comparison(row)) end
    if #rows == 1 then
      table.insert(single, rows[1])
    elseif not seen[ir.key(any)] then
      condition, seen[ir.key(any)] = ir.both(condition, any), true
    end
  end
  return ir.both(bounds.condition(inequalities.strongest(single)), condition)
end

return bounds
