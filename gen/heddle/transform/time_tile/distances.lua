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
      and not walk.contains(value, function(node) return node.tag == "load" or node.tag == "intrinsic" end) then
      definitions[stmt.var], sizes[stmt.var] = value, walk.size(value, sizes)
    end
  end
  return definitions
end

---@class Distances
---@field least integer
---@field most integer less than the least, if the code never runs

---@param interval Distances
---@return integer
function distances.size(interval)
  return math.max(-interval.least, interval.most)
end

---@param gap Affine
---@param facts System
---@return integer? bound the least above it, if there is a small one
local function bound_above(gap, facts)
  local bound = WIDEST + 1
  while bound > -WIDEST and inequalities.implies(facts, inequalities.scaled(gap, -1, bound - 1)) do
    bound = bound - 1
  end
  return bound <= WIDEST and bound or nil
end

---@param gap Affine
---@param facts System
---@return Distances?
local function bound_on(gap, facts)
  local above = bound_above(gap, facts)
  local below = above and bound_above(inequalities.scaled(gap, -1), facts)
  return below and { least = -below, most = above }
end

---The same, case by case. On a ring a remainder is as good as its dividend, and whole laps do not count.
---@param gap Affine
---@param facts System
---@param length? Affine of the ring
---@param cases integer how many more choices it may look into
---@return Distances?
local function bound_by_cases(gap, facts, length, cases)
  for _, term in ipairs(gap.terms) do
    local atom = term.atom
    local function with(value, more_facts)
      local other = affine.combine(affine.combine(gap, affine.of(atom), -term.factor), affine.of(value), term.factor)
      return bound_by_cases(other, more_facts, length, cases - 1)
    end
    if length and (atom.op == "%" or atom.name == "mod") and atom.type == types.i64 then
      return affine.difference(atom[2], affine.expr(length)) == 0 and with(atom[1], facts) or nil
    elseif atom.tag == "select" and cases > 0 then
      local holds, fails = ir.append({}, facts), ir.append({}, facts)
      inequalities.of_condition(atom[1], true, holds)
      inequalities.of_condition(atom[1], false, fails)
      local first, second = with(atom[2], holds), with(atom[3], fails)
      return first and second
        and { least = math.min(first.least, second.least), most = math.max(first.most, second.most) }
    end
  end
  if not length then return bound_on(gap, facts) end
  local nearest
  for laps = -MOST_LAPS, MOST_LAPS do
    local found = bound_on(affine.combine(gap, length, laps), facts)
    if found and not (nearest and distances.size(nearest) <= distances.size(found)) then nearest = found end
  end
  return nearest
end

---What one subscript less another may be in a loop, if that is small.
---@param a Expr
---@param b Expr
---@param loop Stmt
---@param known Knowledge
---@param length? Expr measures the shortest way round a ring so long
---@return Distances?
function distances.between(a, b, loop, known, length)
  local gap, facts = affine.of(effects.written_out(ir.sub(a, b), definitions_in(loop, known))), facts_in(loop, known)
  return bound_by_cases(gap, facts, length and affine.of(effects.written_out(length, known.definitions)), MOST_CASES)
end

return distances
