-- A loop whose body is one `if` on its index, such as `if (rank < n)`, becomes a loop over just those indices.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")

---@param range Range
---@param condition Expr
---@param changing table<Var|Buffer, boolean>
---@return Range, Expr rest what the range does not express
local function absorbed(range, condition, changing)
  if condition.op == "&&" then
    local first, second
    range, first = absorbed(range, condition[1], changing)
    range, second = absorbed(range, condition[2], changing)
    return range, ir.both(first, second)
  end
  local rows, lo, hi = {}, range.lo, range.hi
  if not effects.harmless(condition) or not inequalities.of_condition(condition, true, rows) then
    return range, condition
  end
  for _, row in ipairs(rows) do
    local factor = affine.factor(row, range.var)
    local rest = affine.combine(row, affine.of(range.var), -factor)
    if math.abs(factor) ~= 1 or effects.mentions(affine.expr(rest), changing) then return range, condition end
    -- The author's bound may be the greatest or the least integer, so it is clamped before anything is added to it.
    local bound = factor == 1 and inequalities.scaled(rest, -1) or inequalities.scaled(rest, 1, 1)
    local shift = #bound.terms > 0 and bound.constant or 0
    local value = ir.call("min", ir.sub(hi, shift), affine.expr(inequalities.scaled(bound, 1, -shift)))
    value = ir.add(ir.call("max", ir.sub(lo, shift), value), shift)
    if factor == 1 then lo = value else hi = value end
  end
  return ir.range(range.var, lo, hi), ir.yes
end

---@param range Range with step 1
---@param body Stmt[]
---@return Range, Stmt[]
return function(range, body)
  local only = body[1]
  if #body ~= 1 or only.tag ~= "if" or #only.no > 0 then return range, body end
  local changing = effects.of(body).written
  changing[range.var] = true
  local narrow, rest = absorbed(range, only.condition, changing)
  return narrow, rest.value == true and only.yes or { ir.with(only, { condition = rest }) }
end
