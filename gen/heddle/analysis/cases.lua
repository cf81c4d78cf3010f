-- Case analysis of an integer in a launch: the conditions round it, and the selects, minima and maxima in it, become a
-- few systems of inequalities, in each of which it has one affine form.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local footprint = require("heddle.analysis.footprint")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local overflow = require("heddle.analysis.overflow")
local reach = require("heddle.analysis.reach")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local cases = {}

local MOST_CASES, MOST_ROWS = 16, 20

---@class IntegerCase
---@field rows System
---@field form? Affine

---Whenever a region runs, the rows of one of its cases hold.
---@class Cases: Lifting
---@field [integer] IntegerCase
---@field exact boolean it runs whenever they do, given that its loops run
---@field indices table<Var, boolean>

---@param self Cases
---@param condition Expr a comparison
---@param holds boolean
---@return System[]?
local function of_comparison(self, condition, holds)
  local function is_load(expr) return expr.tag == "load" end
  if not types.is_integer(condition[1].type) or walk.contains(condition, is_load) then return nil end
  local left = overflow.lifted(self, condition[1])
  local right = left and overflow.lifted(self, condition[2])
  if not (left and right) then return nil end
  local gap = inequalities.at_least(reach.form(left, self.known), reach.form(right, self.known))
  local function at_least(margin) return inequalities.scaled(gap, 1, -margin) end
  local function at_most(margin) return inequalities.scaled(gap, -1, margin) end
  local op = holds and condition.op or ir.negations[condition.op]
  if op == "==" then return { { at_least(0), at_most(0) } } end
  if op == "!=" then return { { at_least(1) }, { at_most(-1) } } end
  return { { ({ [">"] = at_least(1), [">="] = at_least(0), ["<"] = at_most(-1), ["<="] = at_most(0) })[op] } }
end

---The systems in which one of each list holds, without those that cannot.
---@param self Cases
---@param first System[]
---@param second System[]
---@return System[]? nothing if they are too many
local function product(self, first, second)
  local result = {}
  for _, a in ipairs(first) do
    for _, b in ipairs(second) do
      local rows = ir.joined(a, b)
      if #rows > MOST_ROWS or #result >= MOST_CASES then return nil end
      if #second == 1 or not inequalities.refutes(ir.joined(self.known, a), b) then table.insert(result, rows) end
    end
  end
  return result
end

---Disjunctive normal form. What it cannot express counts as possible.
---@param self Cases
---@param condition Expr
---@param holds boolean
---@return System[]
local function alternatives(self, condition, holds)
  local op, found = condition.op, nil
  if op == "!" then return alternatives(self, condition[1], not holds) end
  if op == "&&" or op == "||" then
    local first, second = alternatives(self, condition[1], holds), alternatives(self, condition[2], holds)
    if (op == "&&") == holds then
      found = product(self, first, second)
    elseif #first + #second <= MOST_CASES then
      found = table.move(second, 1, #second, #first + 1, first)
    end
  elseif ir.comparisons[op] then
    found = of_comparison(self, condition, holds)
  end
  self.exact = self.exact and found ~= nil
  return found or { {} }
end

---A range's bounds are within 2^62 of zero, and so are its index and a variable that is a bound by itself.
---@param index Index
---@param magnitudes table<Var, number>
local function note_magnitudes(index, magnitudes)
  local most, limit = 0.0, 2.0 ^ 62
  for _, bound in ipairs { index.range.lo, index.range.hi } do
    local terms = affine.of(bound).terms
    local var = #terms == 1 and terms[1].atom.var
    if var then magnitudes[var] = math.min(bounds.magnitude(terms[1].atom, magnitudes), 1.5 * limit) end
    most = math.max(most, bounds.magnitude(bound, magnitudes))
  end
  magnitudes[index.var] = math.min(most, index.own.fits_i32 and 2.0 ^ 31 or limit)
end

---@type table<Region, Cases>
local of_regions = setmetatable({}, { __mode = "k" })

---@param region Region
---@param facts Footprint
---@return Cases
local function of_region(region, facts)
  if of_regions[region] then return of_regions[region] end
  local outer = region.parent and of_region(region.parent, facts)
    or { { rows = {} }, exact = true, provisos = {}, magnitudes = {}, indices = {}, known = {} }
  local self = ir.with(outer) --[[@as Cases]]
  function self.is_data(expr) return facts:is_data(expr, region.launch) end
  if region.indices[1] or region.facts then self.known = footprint.known(region) end
  if region.indices[1] then self.magnitudes, self.indices = ir.with(outer.magnitudes), ir.with(outer.indices) end
  for _, index in ipairs(region.indices) do
    note_magnitudes(index, self.magnitudes)
    self.indices[index.var] = true
  end
  if region.guard then
    self.provisos = ir.append({}, outer.provisos)
    local own, earlier = alternatives(self, region.guard, not region.otherwise), {}
    for position, case in ipairs(outer) do earlier[position], self[position] = case.rows, nil end
    local systems = product(self, earlier, own)
    self.exact = self.exact and systems ~= nil
    for position, rows in ipairs(systems or own) do self[position] = { rows = rows } end
  elseif region.conditional and region.launch then
    self.exact = false
  end
  of_regions[region] = self
  return self
end

---The ways in which an atom picks one of its operands, if it does and that varies within the launch.
---@param self Cases
---@param atom Expr
---@return { rows: System, value: Expr }[]?
local function choices(self, atom)
  local picks = atom.tag == "select" or atom.name == "min" or atom.name == "max"
  if not picks or not (self.is_data(atom) or effects.mentions(atom, self.indices)) then return nil end
  if atom.tag == "call" then
    local gap = inequalities.at_least(affine.of(atom[1]), affine.of(atom[2]))
    if atom.name == "min" then gap = inequalities.scaled(gap, -1) end
    return { { rows = { gap }, value = atom[1] }, { rows = { inequalities.scaled(gap, -1, -1) }, value = atom[2] } }
  end
  local found = {}
  for position = 2, 3 do
    for _, rows in ipairs(alternatives(self, atom[1], position == 2)) do
      table.insert(found, { rows = rows, value = atom[position] })
    end
  end
  return found
end

---What bounds a remainder or a mask whose second operand is not a constant, but has a known sign.
---@param atom Expr
---@param known System
---@return System
local function remainder_rows(atom, known)
  local op, self = atom.op or atom.name, affine.of(atom)
  if op ~= "%" and op ~= "mod" and op ~= "&" or ir.integer(atom[2]) then return {} end
  local greatest = inequalities.scaled(affine.of(atom[2]), 1, op == "&" and 0 or -1)
  if not inequalities.implies(known, greatest) then return {} end
  local dividend, above_least = affine.of(atom[1]), affine.combine(self, greatest, 1)
  if op ~= "%" or inequalities.implies(known, dividend)
    or inequalities.implies(known, inequalities.scaled(greatest, -1)) then
    above_least = self
  elseif inequalities.implies(known, inequalities.scaled(dividend, -1)) then
    above_least = inequalities.at_least(self, dividend)
  end
  return { inequalities.at_least(greatest, self), above_least }
end

---A remainder has the sign of its dividend. That of `(i + n - 2) % n` is negative only for a small `n`.
---@param self Cases
---@param atom Expr
---@param known System
---@return { rows: System, value: Expr }[]?
local function signs(self, atom, known)
  if atom.op ~= "%" or atom.type ~= types.i64 or ir.integer(atom[2]) or self.is_data(atom) then return nil end
  local natural = affine.of(atom[1])
  local negative = inequalities.scaled(natural, -1, -1)
  if inequalities.implies(known, natural) or inequalities.implies(known, negative) then return nil end
  return { { rows = { natural }, value = atom }, { rows = { negative }, value = atom } }
end

---@param self Cases gets the cases
---@param rows System
---@param form Affine
---@param room integer how many times it may yet be split
local function split(self, rows, form, room)
  local known = ir.joined(self.known, rows)
  for _, term in ipairs(room > 0 and form.terms or {}) do
    local found = choices(self, term.atom) or signs(self, term.atom, known)
    if found then
      local rest = affine.combine(form, affine.of(term.atom), -term.factor)
      for _, choice in ipairs(found) do
        if not inequalities.refutes(known, choice.rows) then
          local own = affine.combine(rest, affine.of(choice.value), term.factor)
          split(self, ir.joined(rows, choice.rows), own, #self < MOST_CASES and room - 1 or 0)
        end
      end
      return
    end
  end
  for _, term in ipairs(form.terms) do rows = ir.joined(rows, remainder_rows(term.atom, known)) end
  table.insert(self, { rows = rows, form = form })
end

---@param value Expr an integer, with its variables expanded
---@param region Region
---@param facts Footprint
---@param may_wrap? boolean it is a subscript
---@return Cases? nothing if its value cannot be followed
function cases.of(value, region, facts, may_wrap)
  local outer = of_region(region, facts)
  local self = ir.with(outer, { provisos = ir.append({}, outer.provisos) })
  local lifted = overflow.lifted(self, value, may_wrap)
  if not lifted then return nil end
  for position = 1, #outer do self[position] = nil end
  for _, case in ipairs(outer) do split(self, case.rows, reach.form(lifted, ir.joined(self.known, case.rows)), 3) end
  return self
end

---Whether a node multiplies so many narrow values that 64 bits may not hold the product.
---@param expr Expr
---@return boolean
local function is_long_product(expr)
  return expr.op == "*" and expr.type == types.i64 and bounds.magnitude(expr) > 2.0 ^ 64
    and walk.contains(expr, function(node) return node.tag == "cast" end)
end

---The provisos of a value by itself: a subscript, or a bound that moves with the indices of loops or is such a product.
---@param value Expr
---@param region Region
---@param facts Footprint
---@param may_wrap boolean it is a subscript
---@return Proviso[]
function cases.provisos(value, region, facts, may_wrap)
  local self = ir.with(of_region(region, facts), { provisos = {} })
  if may_wrap or effects.mentions(value, self.indices) or walk.contains(value, is_long_product) then
    overflow.lifted(self, value, may_wrap)
  end
  return self.provisos
end

return cases
