-- Bound tightening: a loop whose body is one `if` on its index, such as `if (rank < n)`, runs over just those indices.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")

---@class IndexBounds
---@field lower Affine[] the index is at least each of these
---@field upper Affine[] and less than each of these

---Gathers the bounds that a conjunction puts on an index.
---@param var Var
---@param condition Expr
---@param changing table<Var|Buffer, boolean>
---@param found IndexBounds
---@return Expr rest what the bounds do not express
local function gather(var, condition, changing, found)
  if condition.op == "&&" then
    local first = gather(var, condition[1], changing, found)
    return ir.both(first, gather(var, condition[2], changing, found))
  end
  local rows, lower, upper = {}, {}, {}
  if not effects.harmless(condition) or not inequalities.of_condition(condition, true, rows) then return condition end
  for _, row in ipairs(rows) do
    local factor = affine.factor(row, var)
    local rest = affine.combine(row, affine.of(var), -factor)
    -- A constant this large may have wrapped round as the terms were gathered.
    if math.abs(factor) ~= 1 or math.abs(row.constant + 0.0) > 2 ^ 62 then return condition end
    if effects.mentions(affine.expr(rest), changing) then return condition end
    if factor == 1 then
      table.insert(lower, inequalities.scaled(rest, -1))
    else
      table.insert(upper, inequalities.scaled(rest, 1, 1))
    end
  end
  ir.append(found.lower, lower)
  ir.append(found.upper, upper)
  return ir.yes
end

---The greatest or least of some bounds, clamped to `lo..hi`. The author's values may be any integers at all, so nothing
---is added to them in 64 bits before the clamp.
---@param name "min"|"max"
---@param forms Affine[]
---@param lo Expr
---@param hi Expr
---@return Expr
local function clamped(name, forms, lo, hi)
  local terms = forms[1].terms
  if #forms == 1 and #terms == 1 and terms[1].factor == 1 and math.abs(forms[1].constant) < 1 << 32 then
    local shift = forms[1].constant
    return ir.add(ir.call("max", ir.sub(lo, shift), ir.call("min", ir.sub(hi, shift), terms[1].atom)), shift)
  end
  local bound = bounds.extreme(name, forms, 0)
  return ir.cast(types.i64, ir.call("max", ir.cast(bound.type, lo), ir.call("min", ir.cast(bound.type, hi), bound)))
end

---@param range Range with step 1
---@param body Stmt[]
---@return Range, Stmt[]
return function(range, body)
  local only = body[1]
  if #body ~= 1 or only.tag ~= "if" or #only.no > 0 then return range, body end
  local changing, found = effects.of(body).written, { lower = {}, upper = {} }
  changing[range.var] = true
  local rest, lo, hi = gather(range.var, only.condition, changing, found), range.lo, range.hi
  if #found.lower + #found.upper == 0 then return range, body end
  if #found.lower > 0 then lo = clamped("max", found.lower, lo, hi) end
  if #found.upper > 0 then hi = clamped("min", found.upper, lo, hi) end
  return ir.range(range.var, lo, hi), rest.value == true and only.yes or { ir.with(only, { condition = rest }) }
end
