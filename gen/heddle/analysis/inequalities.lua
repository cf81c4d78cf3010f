-- Systems of linear inequalities over the integers, each an affine form that is not negative: what they imply, and
-- what is left of them once some atoms are projected away. Both are Fourier-Motzkin elimination, with a bounded effort.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")

local inequalities = {}

---@alias System Affine[]

local MOST_ROWS, MOST_ATOMS, LARGEST = 120, 40, 2.0 ^ 62

---@param form Affine
---@param factor integer
---@param shift? integer
---@return Affine factor * form + shift
function inequalities.scaled(form, factor, shift)
  return affine.combine({ constant = shift or 0, terms = {} }, form, factor)
end
local scaled = inequalities.scaled

---@param a Affine
---@param b Affine
---@param margin? integer
---@return Affine a >= b + margin
function inequalities.at_least(a, b, margin)
  local form = affine.combine(a, b, -1)
  form.constant = form.constant - (margin or 0)
  return form
end
local at_least = inequalities.at_least

---@param form Affine
---@param key string of an atom
---@return integer
local function factor_of(form, key)
  for _, term in ipairs(form.terms) do
    if ir.key(term.atom) == key then return term.factor end
  end
  return 0
end

---The divisor of an atom that is a quotient rounded down by a positive constant.
---@param atom Expr
---@return integer?
function inequalities.divisor(atom)
  local divisor = atom.name == "floordiv" and atom.type == types.i64 and ir.integer(atom[2])
  return divisor and divisor > 0 and divisor or nil
end

---What holds of an atom by its very form.
---@param atom Expr
---@return System
function inequalities.axioms(atom)
  local self = { constant = 0, terms = { { atom = atom, factor = 1 } } }
  local function within(least, greatest) return { scaled(self, 1, -least), scaled(self, -1, greatest) } end
  if atom.var then
    if atom.var.span_width then return within(0, atom.var.span_width) end
    return atom.var.natural and { self } or {}
  end
  local inner = atom.tag == "cast" and atom[1] or atom
  local op, right = inner.op or inner.name, #inner == 2 and inner.tag ~= "load" and ir.integer(inner[2]) or 0
  if inner.type.class == "float" then return {} end
  if op == "&" and right > 0 then return within(0, right) end
  if right > 0 and (op == "mod" or op == "%" and inner.type.class == "uint") then return within(0, right - 1) end
  if inner.type == types.bool then return within(0, 1) end
  if inner.type.class ~= "int" then
    if inner.type.bytes == 8 and not (op == ">>" and right > 1) then return {} end
    return within(0, (1 << 8 * inner.type.bytes - (op == ">>" and right or 0)) - 1)
  end
  if op == "%" and right > 0 then return within(1 - right, right - 1) end
  if op == "min" or op == "max" then
    local sign = op == "max" and 1 or -1
    return { scaled(at_least(self, affine.of(inner[1])), sign), scaled(at_least(self, affine.of(inner[2])), sign) }
  end
  if right > 0 and (op == "floordiv" or op == "/") then
    local rest = at_least(affine.of(inner[1]), scaled(self, right))
    return { scaled(rest, 1, op == "/" and right - 1 or 0), scaled(rest, -1, right - 1) }
  end
  return inner.type.bytes < 8 and within(types.limits(inner.type --[[@as Scalar]])) or {}
end

---The same integer points, with no common factor left.
---@param form Affine
---@return Affine
local function tightened(form)
  local divisor = 0
  for _, term in ipairs(form.terms) do
    local other = math.abs(term.factor)
    while other ~= 0 do divisor, other = other, divisor % other end
  end
  if divisor <= 1 then return form end
  local terms = {}
  for position, term in ipairs(form.terms) do
    terms[position] = { atom = term.atom, factor = term.factor // divisor }
  end
  return { constant = form.constant // divisor, terms = terms }
end

---Keeps the strongest of rows that differ by a constant. A contradiction comes out as one negative constant.
---@param system System
---@return System
local function normalised(system)
  local rows, by_key = {}, {}
  for _, form in ipairs(system) do
    if #form.terms == 0 and form.constant < 0 then return { form } end
    if #form.terms > 0 then
      local row = tightened(form)
      local key = affine.key(row)
      by_key[key] = by_key[key] or #rows + 1
      local earlier = rows[by_key[key]]
      if not earlier or row.constant < earlier.constant then rows[by_key[key]] = row end
    end
  end
  return rows
end

inequalities.strongest = normalised

---@param system System normalised
---@return boolean
function inequalities.is_contradiction(system)
  return #system == 1 and #system[1].terms == 0
end

---@param form Affine
---@return number
local function magnitude(form)
  local largest = math.abs(form.constant * 1.0)
  for _, term in ipairs(form.terms) do largest = math.max(largest, math.abs(term.factor * 1.0)) end
  return largest
end

---How many rows eliminating an atom would make, and whether every integer point of them would come from one.
---@param system System
---@param key string
---@return integer pairs, boolean exact
local function prospects(system, key)
  local below, above, steepest, flattest = 0, 0, 0, 0
  for _, form in ipairs(system) do
    local factor = factor_of(form, key)
    below, above = below + (factor > 0 and 1 or 0), above + (factor < 0 and 1 or 0)
    steepest, flattest = math.max(steepest, factor), math.min(flattest, factor)
  end
  return below * above, steepest <= 1 or flattest >= -1
end

---@param system System
---@param key string
---@return System? nothing if it grows too large
local function without(system, key)
  local rows, lower, upper = {}, {}, {}
  for _, form in ipairs(system) do
    local factor = factor_of(form, key)
    local bounds = factor > 0 and lower or upper
    table.insert(factor == 0 and rows or bounds, form)
  end
  if #rows + #lower * #upper > MOST_ROWS then return nil end
  for _, low in ipairs(lower) do
    for _, high in ipairs(upper) do
      local a, b = factor_of(low, key), -factor_of(high, key)
      if magnitude(low) * b + magnitude(high) * a > LARGEST then return nil end
      rows[#rows + 1] = affine.combine(scaled(low, b), high, a)
    end
  end
  return normalised(rows)
end

---@param system System
---@param wanted? fun(atom: Expr): boolean
---@return string[] keys of the atoms, in order of appearance
local function atoms_of(system, wanted)
  local keys, seen = {}, {}
  for _, form in ipairs(system) do
    for _, term in ipairs(form.terms) do
      local key = ir.key(term.atom)
      if not seen[key] and (not wanted or wanted(term.atom)) then keys[#keys + 1] = key end
      seen[key] = true
    end
  end
  return keys
end

---The goal, and the facts and axioms that share atoms with it, at any remove.
---@param goal Affine
---@param facts System
---@return System
local function relevant(goal, facts)
  local system, seen, taken, atoms = { goal }, {}, {}, 0
  for _, form in ipairs(system) do
    for _, term in ipairs(form.terms) do
      local key = ir.key(term.atom)
      if not seen[key] and atoms < MOST_ATOMS then
        seen[key], atoms = true, atoms + 1
        ir.append(system, inequalities.axioms(term.atom))
        for position, fact in ipairs(facts) do
          if not taken[position] and factor_of(fact, key) ~= 0 then
            system[#system + 1], taken[position] = fact, true
          end
        end
      end
    end
  end
  return system
end

---The atom to eliminate next.
---@param rows System
---@param keys string[]
---@return string?
local function cheapest(rows, keys)
  local best, least = nil, math.huge
  for _, key in ipairs(keys) do
    local count, exact = prospects(rows, key)
    if count + (exact and 0 or 8) < least then best, least = key, count + (exact and 0 or 8) end
  end
  return best
end

---@param system System
---@return boolean
local function is_infeasible(system)
  local rows = normalised(system) ---@type System?
  while rows and #rows > 1 do rows = without(rows, cheapest(rows, atoms_of(rows)) --[[@as string]]) end
  return rows ~= nil and inequalities.is_contradiction(rows)
end

---Whether `goal` holds wherever the facts do. False also means "not found out".
---@param facts System
---@param goal Affine
---@param splits? integer how many more times it may be split into cases
---@return boolean
function inequalities.implies(facts, goal, splits)
  if #goal.terms == 0 then return goal.constant >= 0 end
  if magnitude(goal) < LARGEST and is_infeasible(relevant(scaled(goal, -1, -1), facts)) then return true end
  splits = splits or 4
  for _, term in ipairs(splits > 0 and goal.terms or {}) do
    local atom = term.atom
    if atom.tag == "select" or atom.name == (term.factor > 0 and "min" or "max") then
      local rest = affine.combine(goal, affine.of(atom), -term.factor)
      return inequalities.implies(facts, affine.combine(rest, affine.of(atom[#atom - 1]), term.factor), splits - 1)
        and inequalities.implies(facts, affine.combine(rest, affine.of(atom[#atom]), term.factor), splits - 1)
    end
  end
  return false
end

---Whether some rows cannot all hold beside the facts. False also means "not found out".
---@param facts System
---@param rows System
---@return boolean
function inequalities.refutes(facts, rows)
  for position, row in ipairs(rows) do
    local others = table.move(rows, 1, position - 1, #facts + 1, ir.append({}, facts))
    if inequalities.implies(others, scaled(row, -1, -1), 0) then return true end
  end
  return false
end

---The real shadow: rows without the hidden atoms that follow from a system and those atoms' axioms.
---@param system System
---@param hidden fun(atom: Expr): boolean
---@return System? nothing if they grow too many
function inequalities.shadow(system, hidden)
  local all, seen = ir.append({}, system), {}
  for _, form in ipairs(all) do
    for _, term in ipairs(#all < MOST_ROWS and form.terms or {}) do
      if not seen[ir.key(term.atom)] and hidden(term.atom) then ir.append(all, inequalities.axioms(term.atom)) end
      seen[ir.key(term.atom)] = true
    end
  end
  local rows = normalised(all) ---@type System?
  while rows do
    local key = cheapest(rows, atoms_of(rows, hidden))
    if not key then return rows end
    rows = without(rows, key)
  end
end

---Writes `c * t <= x` as `t <= floordiv(x, c)`, in rows where t is the only atom to go and `keep` has no part.
---@param system System
---@param hidden fun(atom: Expr): boolean
---@param keep? Var
---@return System
local function with_unit_factors(system, hidden, keep)
  local rows = {}
  for position, form in ipairs(system) do
    local own, rest = {}, { constant = form.constant, terms = {} }
    for _, term in ipairs(form.terms) do table.insert(hidden(term.atom) and own or rest.terms, term) end
    local factor = #own == 1 and not (keep and affine.factor(form, keep) ~= 0) and math.abs(own[1].factor) or 1
    rows[position] = factor == 1 and form or affine.combine(affine.of(ir.call("floordiv", affine.expr(rest), factor)),
      affine.of(own[1].atom), own[1].factor // factor)
  end
  return rows
end

---What must hold of the other atoms for the hidden ones to have integer values that satisfy the system.
---@param system System
---@param hidden fun(atom: Expr): boolean
---@param keep? Var an atom that must stay out of quotients
---@return System? nothing unless that is exact
function inequalities.project(system, hidden, keep)
  local rows, divided = normalised(system), false ---@type System?, boolean
  while rows do
    local keys = atoms_of(rows, hidden)
    if #keys == 0 then return rows end
    local best, least = nil, math.huge
    for _, key in ipairs(keys) do
      local count, exact = prospects(rows, key)
      if exact and count < least then best, least = key, count end
    end
    if not best and divided then return nil end
    if best then rows = without(rows, best) else rows = with_unit_factors(rows, hidden, keep) end
    divided = not best
  end
end

---The rows that the facts and the other rows do not imply. Of two that imply each other, the shorter stays.
---@param system System
---@param facts System
---@return System
function inequalities.irredundant(system, facts)
  local order, dropped = {}, {}
  for position, form in ipairs(system) do
    order[position] = { position = position, weight = 0 }
    for _, term in ipairs(form.terms) do
      order[position].weight = order[position].weight + (term.atom.var and 1 or 10)
    end
  end
  table.sort(order, function(a, b) return a.weight > b.weight or a.weight == b.weight and a.position > b.position end)
  local function others(except)
    local rows = {}
    for position, form in ipairs(system) do
      rows[#rows + 1] = not dropped[position] and position ~= except and form or nil
    end
    return rows
  end
  for _, item in ipairs(order) do
    dropped[item.position] = inequalities.implies(ir.append(others(item.position), facts), system[item.position])
  end
  return others()
end

local orderings = { ["<"] = { -1, 1 }, ["<="] = { -1, 0 }, [">"] = { 1, 1 }, [">="] = { 1, 0 } }

---The inequalities that follow from a condition having a value.
---@param condition Expr
---@param holds boolean
---@param system System gets them
---@return boolean whole whether they say all that the condition does
function inequalities.of_condition(condition, holds, system)
  local op = condition.op
  if op == "!" then return inequalities.of_condition(condition[1], not holds, system) end
  if op == (holds and "&&" or "||") then
    local first = inequalities.of_condition(condition[1], holds, system)
    return inequalities.of_condition(condition[2], holds, system) and first
  end
  if not ir.comparisons[op] or condition[1].type.class ~= "int" then return false end
  local difference = at_least(affine.of(condition[1]), affine.of(condition[2]))
  if orderings[op] then
    local form = scaled(difference, orderings[op][1], -orderings[op][2])
    system[#system + 1] = holds and form or scaled(form, -1, -1)
  elseif holds == (op == "==") then
    ir.append(system, { difference, scaled(difference, -1) })
  end
  return orderings[op] ~= nil or holds == (op == "==")
end

return inequalities
