-- Finds the interior of a range: the indices at which a body's clamps, wraps and tests for an edge all come out the
-- usual way, and the simpler body that they run. Which way is usual is a guess; the result is right for any guess.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local tighten = require("heddle.transform.loop.tighten")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Interior
---@field var Var
---@field length integer the likely one of its range
---@field widest integer the most indices that an edge has
---@field definitions Definitions
---@field changing table<Var|Buffer, boolean>
---@field inner table<Var, Range> the ranges of the loops inside
---@field rows System what holds in the interior
local Interior = {}
Interior.__index = Interior

---An inequality on the index alone that implies `row` for all the indices of the loops inside.
---@param row Affine
---@return Affine?
function Interior:tightened(row)
  for _, term in ipairs(row.terms) do
    local range = self.inner[term.atom.var]
    if range then
      local worst = affine.of(term.factor > 0 and range.lo or ir.sub(range.hi, 1), self.definitions)
      row = affine.replaced(row, range.var, worst)
    end
  end
  local factor = affine.factor(row, self.var)
  local rest = affine.expr(affine.combine(row, affine.of(self.var), -factor))
  local steady = effects.harmless(rest) and not effects.mentions(rest, self.changing)
  return math.abs(factor) == 1 and steady and math.abs(row.constant + 0.0) < 2 ^ 32 and row or nil
end

---Takes some inequalities to hold in the interior, if they can all bound the index.
---@param ... Affine
---@return boolean
function Interior:assume(...)
  local rows = {}
  for position, row in ipairs { ... } do
    rows[position] = self:tightened(row)
    if not rows[position] then return false end
  end
  ir.append(self.rows, rows)
  return true
end

---Whether an inequality likely fails only at a few indices next to one end of the range.
---@param row Affine
---@return boolean
function Interior:is_edge(row)
  local factor, sized, shifted = affine.factor(row, self.var), false, false
  for _, term in ipairs(row.terms) do
    local var = term.atom.var or {}
    local inner = self.inner[var]
    if inner and (affine.trips(inner) or math.huge) > 2 * self.widest + 1 then return false end
    shifted = shifted or inner ~= nil
    sized = sized or var ~= self.var and not inner and not (var.shape and not var.natural)
  end
  local width = math.min(self.widest, self.length // 4)
  if factor == 1 then return not sized and row.constant >= -width end
  return sized and (shifted or row.constant < -1) or not sized and row.constant >= self.length - 1 - width
end

---@param expr Expr a comparison
---@param difference Affine of its operands
---@return Expr?
function Interior:compared(expr, difference)
  for _, sign in ipairs { 1, -1 } do
    -- The comparison has one value for all differences of this sign from `least` on.
    local function value(at) return ir.binary(expr.op, sign * at, 0) end
    local least = value(0).value == value(1).value and 0 or 1
    local row = inequalities.scaled(difference, sign, -least)
    if self:is_edge(row) and self:assume(row) then return value(least) end
  end
end

---@param expr Expr
---@return Expr?
function Interior:resolved(expr)
  local op = expr.op or expr.name
  local kinked = ir.comparisons[op] or op == "min" or op == "max" or op == "%" or op == "mod"
  if not kinked or expr[1].type ~= types.i64 then return nil end
  local a, b = affine.of(expr[1], self.definitions), affine.of(expr[2], self.definitions)
  local difference, moving = affine.combine(a, b, -1), affine.factor(a, self.var) ~= 0 and 1 or 2
  if math.abs(affine.factor(difference, self.var)) ~= 1 then return nil end
  if ir.comparisons[op] then return self:compared(expr, difference) end
  if op == "min" or op == "max" then
    local row = inequalities.scaled(difference, (op == "max") == (moving == 1) and 1 or -1)
    return self:assume(row) and expr[moving] or nil
  end
  -- A small divisor makes a pattern, not a wrap. One divisor added to the dividend keeps it positive.
  if moving == 2 or #b.terms == 0 and b.constant < self.length - self.widest then return nil end
  local added = #difference.terms < #a.terms or #b.terms == 0 and a.constant * 2 > b.constant
  local position = added and difference or a
  if not self:assume(position, inequalities.at_least(b, position, 1)) then return nil end
  return added and affine.normal(ir.sub(expr[1], expr[2])) or expr[1]
end

---@param loop Stmt
---@param range Range one of its own
---@param length integer how many indices it likely has
---@param widest integer
---@return Range? interior
---@return Stmt[] body
return function(loop, range, length, widest)
  local facts = effects.of { loop }
  local self = setmetatable({
    var = range.var, length = length, widest = widest, definitions = effects.definitions(loop.body), inner = {},
    rows = {}, changing = setmetatable(facts.declared, { __index = facts.written }),
  }, Interior)
  walk.stmts(loop.body, function(stmt)
    for _, inner in ipairs(stmt.ranges or {}) do self.inner[inner.var] = inner end
  end)
  local body = walk.map_exprs(loop.body, function(expr) return self:resolved(expr) end)
  if #self.rows == 0 or ir.integer(range.step) ~= 1 then return nil, loop.body end
  -- Of the rows that differ by a constant, the tightest says it all.
  local tightest, keys, condition = {}, {}, ir.yes
  for _, row in ipairs(self.rows) do
    local key = affine.key(row)
    keys[#keys + 1] = not tightest[key] and key or nil
    if not tightest[key] or row.constant < tightest[key].constant then tightest[key] = row end
  end
  for _, key in ipairs(keys) do condition = ir.both(condition, ir.le(0, affine.expr(tightest[key]))) end
  local interior, rest = tighten(range, { ir.when(condition, {}) })
  return #rest == 0 and interior or nil, body
end
