-- Value-range analysis of a finished function's integers, given bounds on what comes in. A variable has one interval
-- for its whole life, found by iteration with widening; conditions and checks sharpen it until it is next assigned.
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local rules = require("heddle.analysis.interval_rules")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local ANY = { -math.huge, math.huge }
local EXACT = 2.0 ^ 53
-- Where a bound that keeps growing is tried next.
local THRESHOLDS = { 2.0 ^ 29, 2.0 ^ 31 - 1 }
local PATIENT_ROUNDS = 8

---@alias Sharpened table<Var, Interval> it is never changed

---@class Magnitudes
---@field given fun(expr: Expr): Interval? of what comes in
---@field vars table<Var, Interval>
---@field before table<Stmt, Sharpened> what holds for each statement's own expressions
---@field private values table<Var, Expr> of those that are never assigned
---@field package assigned table<Var|Buffer, boolean> or declared in several places
---@field package round integer
---@field package grew boolean in this round
local Magnitudes = {}
Magnitudes.__index = Magnitudes

---@param type ValueType
---@return Interval
local function of_type(type)
  if not types.is_integer(type) and type ~= types.bool then return ANY end
  if type.bytes == 8 then return type.class == "int" and ANY or { 0, math.huge } end
  local count = type == types.bool and 2 or 2.0 ^ (8 * type.bytes)
  return type.class == "int" and { -count / 2, count / 2 - 1 } or { 0, count - 1 }
end

---@param a Interval
---@param b Interval
---@return Interval
local function hull(a, b)
  return { math.min(a[1], b[1]), math.max(a[2], b[2]) }
end

---@param a Interval
---@return boolean
local function is_exact(a)
  return a[1] > -EXACT and a[2] < EXACT
end

-- Those that can bound a result though an operand is unbounded.
local LIMITING = { min = true, max = true, ["&"] = true, ["%"] = true, mod = true }

---The `b` of `a + (b - a) / 2`.
---@param expr Expr
---@return Expr?
local function midpoint(expr)
  local half = expr.op == "+" and expr[2]
  local halves = half and (half.op == "/" and ir.integer(half[2]) == 2 or half.op == ">>" and ir.integer(half[2]) == 1)
  if not (half and halves and half[1].op == "-" and half[1][2]) then return nil end
  if ir.key(half[1][2]) == ir.key(expr[1]) then return half[1][1] end
end

---@param lo Interval
---@param extent Interval
---@return Interval
local function inside(lo, extent)
  return is_exact(lo) and is_exact(extent) and { lo[1], lo[2] + extent[2] - 1 } or ANY
end

local PASSING = { checked_index_if = true, checked_base = true, checked_end = true, divisor = true, of_owner = true }

---@param expr Expr
---@param of fun(operand: Expr): Interval
---@return Interval?
local function of_intrinsic(expr, of)
  local operation = expr.operation
  if operation == "checked_index" then return inside(of(expr[2]), of(expr[3])) end
  if operation == "near_rem" then return rules["%"](of(expr[1]), of(expr[2])) end
  if operation == "near_mod" then return rules.mod(ANY, of(expr[2])) end
  if PASSING[operation] then return of(expr[1]) end
  if operation == "quotient" and of(expr[1])[1] >= 0 then return { 0, of(expr[1])[2] } end
end

---@private
---@param expr Expr
---@param of fun(operand: Expr): Interval
---@return Interval? before it is wrapped into its type
function Magnitudes:compound(expr, of)
  if expr.tag == "intrinsic" then return of_intrinsic(expr, of) end
  if expr.tag == "cast" then return of(expr[1]) end
  if expr.tag == "select" then return hull(of(expr[2]), of(expr[3])) end
  if expr.tag == "load" then return nil end
  local op, a, b = expr.op or expr.name, of(expr[1]), expr[2] and of(expr[2])
  if LIMITING[op] then return rules[op](a, b) end
  if not (rules[op] and is_exact(a) and is_exact(b or a)) then return nil end
  local to = midpoint(expr)
  if to then return { (a[1] + of(to)[1]) // 2, math.max(a[2], (a[2] + of(to)[2]) // 2) } end
  -- A quotient times its divisor is no more than the dividend.
  local quotient = op == "*" and self.values[expr[1].var]
  if quotient and quotient.operation == "quotient" and ir.key(expr[2]) == ir.key(structs.get(quotient[2], "count")) then
    return self.vars[expr[1].var]
  end
  return rules[op](a, b)
end

---A function that gives the intervals of expressions at one place.
---@param sharpened Sharpened
---@return fun(expr: Expr): Interval
function Magnitudes:at(sharpened)
  local known = {}
  local function of(expr)
    if known[expr] then return known[expr] end
    local whole, found = of_type(expr.type), nil
    if expr.tag == "const" then
      found = ir.integer(expr) and { expr.value + 0.0, expr.value + 0.0 }
    elseif types.is_integer(expr.type) then
      found = sharpened[expr.var] or self.vars[expr.var] or self.given(expr) or not expr.var and self:compound(expr, of)
    end
    if not found or found[1] < whole[1] or found[2] > whole[2] then found = whole end
    if not is_exact(found) then
      local is_low, is_high = found[1] > -EXACT, found[2] < EXACT
      found = { is_low and math.min(found[1], 0) or whole[1], is_high and math.max(found[2], 0) or whole[2] }
      local may_wrap = expr.tag == "cast" or (expr.op or expr.name) and not LIMITING[expr.op or expr.name]
      if may_wrap then found = whole end
    end
    known[expr] = found
    return found
  end
  return of
end

---@private
---@param sharpened Sharpened
---@param expr Expr
---@param limits Interval that it lies within
---@return Sharpened
function Magnitudes:within(sharpened, expr, limits)
  local shift = (expr.op == "+" or expr.op == "-") and expr.tag == "binary" and ir.integer(expr[2])
  if shift and expr.type == types.i64 and is_exact(self:at(sharpened)(expr)) then
    if expr.op == "-" then shift = -shift end
    return self:within(sharpened, expr[1], { limits[1] - shift, limits[2] - shift })
  end
  if expr.tag == "cast" and expr.type == types.i64 and expr[1].type == types.i32 then expr = expr[1] end
  if not self.vars[expr.var] then return sharpened end
  local old = sharpened[expr.var] or self.vars[expr.var]
  local new = { math.max(old[1], limits[1]), math.min(old[2], limits[2]) }
  if new[1] > new[2] or new[1] == old[1] and new[2] == old[2] then return sharpened end
  return ir.with(sharpened, { [expr.var] = new })
end

---@private
---@param sharpened Sharpened
---@param condition Expr
---@param holds boolean
---@return Sharpened
function Magnitudes:assuming(sharpened, condition, holds)
  local op, a, b = condition.op, condition[1], condition[2]
  if op == (holds and "&&" or "||") then return self:assuming(self:assuming(sharpened, a, holds), b, holds) end
  if not ir.comparisons[op] or a.type.class ~= "int" then return sharpened end
  op = holds and op or ir.negations[op]
  if op == "==" or op == "!=" then return sharpened end
  if op:find(">") then a, b = b, a end
  local of, gap = self:at(sharpened), op:find("=") and 0 or 1
  sharpened = self:within(sharpened, a, { -math.huge, of(b)[2] - gap })
  return self:within(sharpened, b, { of(a)[1] + gap, math.huge })
end

---@param bound number
---@param is_patient boolean
---@return number
local function widened(bound, is_patient)
  for _, threshold in ipairs(is_patient and THRESHOLDS or {}) do
    if bound <= threshold then return threshold end
  end
  return math.huge
end

---@private
---@param var Var
---@param value Interval
function Magnitudes:takes(var, value)
  local old, whole = self.vars[var], of_type(var.type)
  if not types.is_integer(var.type) then return end
  if not (old and self.assigned[var]) then
    self.vars[var] = value
  elseif value[1] < old[1] or value[2] > old[2] then
    local new, is_patient = hull(old, value), self.round < PATIENT_ROUNDS
    if self.round > 1 and new[1] < old[1] then new[1] = math.max(-widened(-new[1], is_patient), whole[1]) end
    if self.round > 1 and new[2] > old[2] then new[2] = math.min(widened(new[2], is_patient), whole[2]) end
    self.vars[var], self.grew = new, true
  end
end

---@param sharpened Sharpened
---@param stmt Stmt
---@return Sharpened what a statement leaves true
local function unassigned(sharpened, stmt)
  if not next(sharpened) or not (stmt.tag == "assign" or stmt.writes or walk.blocks(stmt)[1]) then return sharpened end
  local written, kept = effects.of({ stmt }).written, {}
  for var, interval in pairs(sharpened) do kept[var] = not written[var] and interval or nil end
  return kept
end

---@package
---@param stmts Stmt[]
---@param sharpened Sharpened
function Magnitudes:block(stmts, sharpened)
  for _, stmt in ipairs(stmts) do
    local after = unassigned(sharpened, stmt)
    if stmt.tag == "loop" or stmt.tag == "while" then sharpened = after end
    self.before[stmt] = sharpened
    local of = self:at(sharpened)
    if stmt.tag == "let" or stmt.tag == "assign" and self.vars[stmt.var] then
      self:takes(stmt.var, stmt.list and ANY or stmt.value and of(stmt.value) or { 0, 0 })
      self.values[stmt.var] = not self.assigned[stmt.var] and stmt.value or nil
    end
    for _, var in ipairs(stmt.writes or {}) do self:takes(var, of_type(var.type)) end
    for _, range in ipairs(stmt.ranges or {}) do
      local lo, hi = of(range.lo), of(range.hi)
      self:takes(range.var, { lo[1], math.max(hi[2] - 1, lo[1]) })
    end
    if stmt.tag == "while" then sharpened = self:assuming(sharpened, stmt.condition, true) end
    if stmt.body then self:block(stmt.body, sharpened) end
    if stmt.yes then
      self:block(stmt.yes, self:assuming(sharpened, stmt.condition, true))
      self:block(stmt.no, self:assuming(sharpened, stmt.condition, false))
    end
    if checks.parts(stmt) == stmt and stmt.operation == "check_index" then
      after = self:within(after, stmt.operands[1], inside(of(stmt.operands[2]), of(stmt.operands[3])))
    end
    sharpened = after
  end
end

---@param stmts Stmt[] each of which stands in one place only
---@param given fun(expr: Expr): Interval?
---@return Magnitudes
return function(stmts, given)
  local self = setmetatable({
    given = given, vars = {}, before = {}, values = {}, assigned = effects.of(stmts).written, round = 0,
  }, Magnitudes)
  local declared = {}
  walk.stmts(stmts, function(stmt)
    for _, name in ipairs(walk.declared(stmt)) do
      self.assigned[name], declared[name] = self.assigned[name] or declared[name], true
    end
  end)
  repeat
    self.round, self.grew = self.round + 1, false
    self:block(stmts, {})
  until not self.grew
  return self
end
