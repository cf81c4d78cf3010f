-- The least and greatest values that a subscript takes in some loops, and when those loops run at all, both exactly
-- and in terms of what the loops do not change. Where either would be an estimate, only `reach.estimate` answers.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local reach = {}

---@class Reach
---@field guard System holds exactly when the subscript is evaluated
---@field first Affine[] it goes down to the greatest of these
---@field last Affine[] and up to the least of these
---@field shift? integer added to both

---A subscript with its divisions by constants as `floordiv`, whose atoms have exact axioms.
---@param expr Expr
---@param known System
---@return Affine
function reach.form(expr, known)
  return affine.of(walk.map_expr(expr, function(node)
    local op = node.type == types.i64 and node.tag ~= "load" and (node.op or node.name)
    local divisor = op and #node == 2 and ir.integer(node[2]) or 0
    if op == ">>" and divisor > 0 and divisor < 32 then return ir.call("floordiv", node[1], 1 << divisor) end
    local rounds_down = divisor > 0
      and (op == "mod" or (op == "/" or op == "%") and inequalities.implies(known, affine.of(node[1])))
    if not rounds_down then return nil end
    local quotient = ir.call("floordiv", node[1], divisor)
    return op == "/" and quotient or ir.sub(node[1], ir.mul(divisor, quotient))
  end))
end

---The rows, with the definitions of the quotients in them; nothing if an index is in any other kind of atom.
---@param system System
---@param indices table<Var, any>
---@return System?
function reach.closed(system, indices)
  local rows, seen = ir.append({}, system), {}
  for _, form in ipairs(rows) do
    for _, term in ipairs(form.terms) do
      local atom = term.atom
      if not atom.var and not seen[ir.key(atom)] and effects.mentions(atom, indices) then
        if not inequalities.divisor(atom) then return nil end
        seen[ir.key(atom)] = true
        ir.append(rows, inequalities.axioms(atom))
      end
    end
  end
  return rows
end

---@param form Affine
---@param names table<Var, any>
---@return boolean
function reach.mentions(form, names)
  for _, term in ipairs(form.terms) do
    if effects.mentions(term.atom, names) then return true end
  end
  return false
end

---@param expr Expr
---@param var Var
---@return number the degree of `expr` as a polynomial in `var`
local function degree(expr, var)
  if expr.tag == "ref" then return expr.var == var and 1 or 0 end
  local sum, highest = 0, 0
  for _, operand in ipairs(expr) do
    local own = degree(operand, var)
    sum, highest = sum + own, math.max(highest, own)
  end
  if expr.type ~= types.i64 or expr.op ~= "+" and expr.op ~= "-" and expr.op ~= "*" then
    return highest > 0 and math.huge or 0
  end
  return expr.op == "*" and sum or highest
end

---@param indices Index[]
---@param var Var
---@return boolean whether the bounds of another index depend on it
local function bounds_others(indices, var)
  for _, index in ipairs(indices) do
    for _, row in ipairs(index.var ~= var and index.rows or {}) do
      if reach.mentions(row, { [var] = true }) then return true end
    end
  end
  return false
end

local MOST_CORNERS = 16

---A subscript such as `i * n + j` is extreme where `i` is, whatever the sign of `n`. So an index with a factor or a
---step that is not a constant is replaced by each of its two ends.
---@param subscript Expr
---@param indices Index[]
---@return Expr[]? corners
function reach.corners(subscript, indices)
  local corners, all = { subscript }, {}
  for _, index in ipairs(indices) do all[index.var] = true end
  for _, index in ipairs(indices) do
    local var, range, in_product = index.var, index.range, false
    for _, term in ipairs(affine.of(subscript).terms) do
      in_product = in_product or term.atom.op == "*" and effects.mentions(term.atom, { [var] = true })
    end
    local used = effects.mentions(subscript, { [var] = true })
    if (index.irregular or index.erratic) and bounds_others(indices, var) or index.erratic and used then return nil end
    if in_product or index.irregular and used then
      if degree(subscript, var) > 1 or bounds_others(indices, var) or #corners >= MOST_CORNERS
        or effects.mentions(ir.add(ir.add(range.lo, range.hi), range.step), all) then
        return nil
      end
      local steps = ir.div(ir.sub(ir.sub(range.hi, 1), range.lo), range.step)
      local ends = var ~= index.own and { 0, steps } or { range.lo, ir.add(range.lo, ir.mul(steps, range.step)) }
      local doubled = {}
      for _, corner in ipairs(corners) do
        for _, value in ipairs(ends) do
          doubled[#doubled + 1] = walk.substitute(corner, { [var] = affine.normal(value) })
        end
      end
      corners = doubled
    end
  end
  return corners
end

---The upper bounds that the rows put on `value`, as few as will do.
---@param rows System
---@param value Var
---@param guard System gets the rows without it
---@return System
local function bounds_on(rows, value, guard)
  local bounds = {}
  for _, row in ipairs(rows) do table.insert(affine.factor(row, value) == 0 and guard or bounds, row) end
  return walk.map(inequalities.irredundant(bounds, guard), function(row)
    local divisor = -affine.factor(row, value)
    local rest = affine.combine(row, affine.of(value), divisor)
    return divisor == 1 and rest or affine.of(ir.call("floordiv", affine.expr(rest), divisor))
  end)
end

---@param form Affine
---@param indices Index[]
---@param conditions? System under which alone it is evaluated
---@return Reach? reach its guard is a contradiction if the loops never run
function reach.of(form, indices, conditions)
  local system, all, value = ir.append({}, conditions or {}), {}, ir.var("reach")
  for _, index in ipairs(indices) do
    all[index.var] = true
    ir.append(system, index.rows)
  end
  local function hidden(atom) return effects.mentions(atom, all) end
  local function projected(...)
    local rows = reach.closed(ir.append({ ... }, system), all)
    return rows and inequalities.project(rows, hidden, value)
  end
  local guard = projected()
  if not guard or inequalities.is_contradiction(guard) then
    return guard and { guard = guard, first = {}, last = {} }
  end
  local up = projected(inequalities.at_least(form, affine.of(value)))
  local down = projected(inequalities.at_least(inequalities.scaled(form, -1), affine.of(value)))
  if not up or not down then return nil end
  return {
    guard = inequalities.irredundant(guard, {}), last = bounds_on(up, value, {}),
    first = walk.map(bounds_on(down, value, {}), function(bound) return inequalities.scaled(bound, -1) end),
  }
end

---An index as one that visits every value between its bounds, which the conditions on it alone draw in.
---@param index Index
---@param conditions System
---@param hidden fun(atom: Expr): boolean
---@return Index
local function widened(index, conditions, hidden)
  if index.rank then return index end
  if index.var ~= index.own then return ir.with(index, { erratic = false }) end
  local lo, hi = index.range.lo, index.range.hi
  for _, row in ipairs(conditions) do
    local factor = affine.factor(row, index.var)
    local rest = affine.expr(affine.combine(row, affine.of(index.var), -factor))
    if factor == 1 and not hidden(rest) then lo = ir.call("max", lo, affine.normal(ir.unary("-", rest))) end
    if factor == -1 and not hidden(rest) then hi = ir.call("min", hi, ir.add(rest, 1)) end
  end
  return ir.with(index, { range = ir.range(index.var, lo, hi), erratic = false, irregular = false })
end

---Bounds that a form never passes, though it may not reach them.
---@param form Affine
---@param indices Index[]
---@param conditions System
---@param is_data fun(expr: Expr): boolean
---@return Reach[]? corners it lies between the least and the greatest of them; they have no guards
function reach.estimate(form, indices, conditions, is_data)
  local system, all, value, loose = ir.append({}, conditions), {}, ir.var("reach"), {}
  local function hidden(atom) return effects.mentions(atom, all) or is_data(atom) end
  for _, index in ipairs(indices) do all[index.var] = true end
  for position, index in ipairs(indices) do
    loose[position] = widened(index, conditions, hidden)
    ir.append(system, index.rows)
  end
  local function greatest(of)
    local rows = inequalities.shadow(ir.append({ inequalities.at_least(of, affine.of(value)) }, system), hidden)
    return rows and bounds_on(rows, value, {}) or {}
  end
  local found = {}
  for position, corner in ipairs(reach.corners(affine.expr(form), loose) or { affine.expr(form) }) do
    local first = walk.map(greatest(inequalities.scaled(affine.of(corner), -1)), function(bound)
      return inequalities.scaled(bound, -1)
    end)
    found[position] = { guard = {}, first = first, last = greatest(affine.of(corner)) }
    if #first == 0 or #found[position].last == 0 then return nil end
  end
  return found
end

---The indices of the loops from `outer` in to `region`, outermost first, unless something conditional lies between.
---@param region Region
---@param outer? Region
---@param subscript Expr
---@param guarded? boolean the caller sees to the conditions inside a launch
---@return Index[]?
function reach.indices(region, outer, subscript, guarded)
  local indices, dealt = {}, {}
  while region ~= outer do
    if region.conditional and not (guarded and region.launch) then return nil end
    local stmt = region.stmt or {}
    if stmt.group and stmt.group.origin ~= "explicit" then
      dealt.team, dealt.league = dealt.team or stmt.group.unit ~= "team", dealt.league or stmt.group.origin == "league"
    end
    for _, index in ipairs(region.indices) do
      -- Which worker gets an iteration of a dealt loop is not known, so neither are its ranks.
      if dealt[index.rank]
        and (effects.mentions(subscript, { [index.var] = true }) or bounds_others(indices, index.var)) then
        return nil
      end
    end
    for position, index in ipairs(region.indices) do
      -- A league that fills the machine has a team at least.
      table.insert(indices, position, index.erratic and index.rank and ir.with(index, { rows = {} }) or index)
    end
    region = region.parent
  end
  return indices
end

---The indices from a site in to a region, if they take exactly the values that their rows and some conditions allow.
---@param region Region
---@param site Site
---@param value Expr
---@param conditions? System all of those in the launch
---@return Index[]?
function reach.exact_indices(region, site, value, conditions)
  for _, row in ipairs(conditions or {}) do value = ir.add(value, affine.expr(row)) end
  local indices = reach.indices(region, site.region, value, conditions ~= nil)
  for _, index in ipairs(conditions and conditions[1] and indices or {}) do
    if index.irregular or index.erratic then return nil end
  end
  return indices
end

return reach
