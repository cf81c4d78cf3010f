-- A loop whose body is one `if` on the remainder of its index, as in a red-black sweep, becomes a loop over just
-- the indices that pass.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")

---The divisor of `x % m`, `mod(x, m)` or `x & (m - 1)`.
---@param expr Expr
---@return integer?
local function period_of(expr)
  local constant = expr.type == types.i64 and #expr == 2 and ir.integer(expr[2])
  if not constant or constant < 1 or constant > 2 ^ 20 then return nil end
  if expr.op == "&" then return constant & constant + 1 == 0 and constant + 1 or nil end
  return (expr.op == "%" or expr.name == "mod") and constant or nil
end

---The indices at which the index plus `offset` leaves a remainder of `wanted`.
---@param range Range
---@param offset Affine
---@param period integer
---@param wanted Expr
---@param truncates boolean whether a remainder has the sign of its dividend
---@return Range
local function passing(range, offset, period, wanted, truncates)
  local lo, hi = range.lo, range.hi
  if truncates then
    local zero = affine.expr(affine.combine(affine.zero, offset, -1))
    lo = ir.select(ir.lt(0, wanted), ir.call("max", lo, ir.call("min", hi, zero)), lo)
    hi = ir.select(ir.lt(wanted, 0), ir.call("min", hi, zero), hi)
  end
  local possible = ir.both(ir.lt(truncates and -period or -1, wanted), ir.lt(wanted, period))
  local first = ir.call("mod", affine.expr(affine.combine(offset, affine.of(lo), 1)), period)
  local gap = ir.sub(ir.call("mod", wanted, period), first)
  return ir.range(range.var, ir.add(lo, ir.call("mod", gap, period)), ir.select(possible, hi, range.lo), period)
end

---@param range Range with step 1
---@param body Stmt[]
---@return Range, Stmt[]
return function(range, body)
  local test = #body == 1 and body[1].tag == "if" and #body[1].no == 0 and body[1].condition
  if not (test and test.op == "==" and effects.harmless(test)) then return range, body end
  if effects.mentions(test, effects.of(body).written) then return range, body end
  for side = 1, 2 do
    local period, wanted = period_of(test[side]), test[3 - side]
    local offset = period and affine.combine(affine.of(test[side][1]), affine.of(range.var), -1)
    if period and offset and not effects.mentions(ir.add(affine.expr(offset), wanted), { [range.var] = true }) then
      return passing(range, offset, period, wanted, test[side].op == "%"), body[1].yes
    end
  end
  return range, body
end
