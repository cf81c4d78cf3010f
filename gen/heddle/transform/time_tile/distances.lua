-- How far a subscript that is clamped, picked or wrapped round may be from the one that its stencil stores to.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local distances = {}

local WIDEST, MOST_LAPS, MOST_CASES, LARGEST_SUBSCRIPT = 8, 2, 4, 100

---@param loop Stmt
---@param known Knowledge
---@return System
local function facts_in(loop, known)
  local facts = ir.append({}, known.facts)
  for _, range in ipairs(loop.ranges) do
    local index = affine.of(range.var)
    table.insert(facts, inequalities.at_least(index, affine.of(range.lo, known.definitions)))
    table.insert(facts, inequalities.at_least(affine.of(range.hi, known.definitions), index, 1))
  end
  return facts
end

---What the integers of a loop's body stand for. These are only reasoned with, so they may divide.
---@param loop Stmt
---@param known Knowledge
---@return Definitions
local function definitions_in(loop, known)
  local definitions, written = setmetatable({}, { __index = known.definitions }), effects.of(loop.body).written
  local sizes = {}
  for _, stmt in ipairs(loop.body) do
    local value = stmt.tag == "let" and stmt.var.type == types.i64 and not written[stmt.var] and stmt.value
    if value and not effects.mentions(value, written) and walk.size(value, sizes) <= LARGEST_SUBSCRIPT
      and not effects.contains(value, function(node) return node.tag == "load" or node.tag == "intrinsic" end) then
      definitions[stmt.var], sizes[stmt.var] = value, walk.size(value, sizes)
    end
  end
  return definitions
end

---@param gap Affine
---@param facts System
---@return integer? bound the least on its size, if there is a small one
local function bound_on(gap, facts)
  local function is_within(bound)
    return inequalities.implies(facts, inequalities.scaled(gap, 1, bound))
      and inequalities.implies(facts, inequalities.scaled(gap, -1, bound))
  end
  for bound = 0, is_within(WIDEST) and WIDEST or -1 do
    if is_within(bound) then return bound end
  end
end

---The same on a ring, where a remainder is as good as its dividend, and whole laps do not count.
---@param gap Affine
---@param facts System
---@param length Affine of the ring
---@param cases integer how many more choices it may look into
---@return integer?
local function bound_round(gap, facts, length, cases)
  for _, term in ipairs(gap.terms) do
    local atom = term.atom
    local function with(value, more_facts)
      local other = affine.combine(affine.combine(gap, affine.of(atom), -term.factor), affine.of(value), term.factor)
      return bound_round(other, more_facts, length, cases - 1)
    end
    if (atom.op == "%" or atom.name == "mod") and atom.type == types.i64 then
      return affine.difference(atom[2], affine.expr(length)) == 0 and with(atom[1], facts) or nil
    elseif atom.tag == "select" and cases > 0 then
      local holds, fails = ir.append({}, facts), ir.append({}, facts)
      inequalities.of_condition(atom[1], true, holds)
      inequalities.of_condition(atom[1], false, fails)
      local first, second = with(atom[2], holds), with(atom[3], fails)
      return first and second and math.max(first, second)
    end
  end
  local least
  for laps = -MOST_LAPS, MOST_LAPS do
    local bound = bound_on(affine.combine(gap, length, laps), facts)
    least = bound and math.min(bound, least or bound) or least
  end
  return least
end

---The least bound on the distance between two subscripts in a loop, if there is a small one.
---@param a Expr
---@param b Expr
---@param loop Stmt
---@param known Knowledge
---@param length? Expr measures the shortest way round a ring so long
---@return integer?
function distances.bound(a, b, loop, known, length)
  local gap, facts = affine.of(effects.written_out(ir.sub(a, b), definitions_in(loop, known))), facts_in(loop, known)
  if not length then return bound_on(gap, facts) end
  return bound_round(gap, facts, affine.of(effects.written_out(length, known.definitions)), MOST_CASES)
end

return distances
