-- Index-set splitting at the multiples of a divisor. Between two of them the index's quotient is steady and its
-- remainder counts up, so that what they subscript is contiguous.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local simplify = require("heddle.transform.scalar.simplify")
local step = require("heddle.transform.step")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Mapping
---@field periodic? boolean it is one of the versions for a divisor

local PARTS = {
  ["/"] = "quotient", floordiv = "quotient", [">>"] = "quotient",
  ["%"] = "remainder", mod = "remainder", ["&"] = "remainder",
}

---@param count Expr
---@return Expr
local function power_of_two(count)
  return ir.cast(types.i64, ir.binary("<<", ir.const(types.u64, 1), count))
end

---Which part of a division of an index an expression is, if any. For a mask, the divisor must be a power of two.
---@param expr Expr
---@param var Var
---@return "quotient"|"remainder"? part, Expr divisor
local function part_of(expr, var)
  local divides = (expr.tag == "binary" or expr.tag == "call") and expr.type == types.i64
  local part = divides and expr[1] and expr[1].var == var and PARTS[expr.op or expr.name] or nil
  if part and expr.op == ">>" then return part, power_of_two(expr[2]) end
  if part and expr.op == "&" then return part, ir.cast(types.i64, ir.add(ir.cast(types.u64, expr[2]), 1)) end
  return part, expr[2]
end

---A mask is not the remainder that is written with its divisor, unless that is found to be a power of two.
---@param expr Expr
---@param divisor Expr
---@return string
local function key_of(expr, divisor)
  return (expr.op == "&" and "mask " or "") .. ir.key(divisor)
end

---The first divisor of an index that is the same in all iterations, and no constant. A shift and a mask are taken to
---have the same one.
---@param nest Stmt
---@param var Var
---@param is_steady fun(expr: Expr): boolean
---@return Expr? divisor
---@return table<string, boolean> keys of the divisors that are equal to it
---@return Expr condition for that
local function divisor_of(nest, var, is_steady)
  local found, keys, condition, seen = nil, {}, ir.yes, {}
  walk.exprs(nest.body, function(expr)
    local part, divisor = part_of(expr, var)
    if not part or expr[2].tag == "const" or not is_steady(divisor) then return end
    local is_bitwise = expr.op == ">>" or expr.op == "&"
    if found and not (is_bitwise and next(seen) and not seen[expr.op]) then return end
    found, keys[key_of(expr, divisor)] = found or divisor, true
    if is_bitwise then seen[expr.op] = true end
    if found ~= divisor then
      condition = ir.eq(found, divisor)
    elseif expr.op == "&" then
      condition = ir.eq(ir.binary("&", divisor, expr[2]), 0)
    end
  end)
  return found, keys, condition
end

---A power of two that an expression is a multiple of, if it is a shift to the left.
---@param expr Expr
---@return Expr?
local function unit_of(expr)
  local shift = expr.tag == "cast" and expr[1].type == types.u64 and expr[1] or expr
  return shift.op == "<<" and power_of_two(shift[2]) or nil
end

---@type StepKind
return {
  name = "split_periods",
  summary = "runs an index from one multiple of its divisor to the next, in the calls where that is at least so large",
  arguments = { "index", "count" },
  apply = function(site, nest, var, shortest)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local range, stmts, ahead = legality.last(site, nest, var), {}, {}
    legality.unit_step(site, range)
    if #(nest.carries or {}) > 0 then site:refuse("it carries values") end
    if nest.mapping and nest.mapping.periodic then site:refuse("it is one of the versions already") end
    local facts = effects.of { nest }
    local function is_steady(expr)
      return effects.harmless(expr) and not effects.mentions(expr, facts.declared)
        and not effects.mentions(expr, facts.written)
    end
    local divisor, keys, holds = divisor_of(nest, var, is_steady)
    divisor = ir.named(stmts, "length", divisor or site:refuse("nothing steady divides %s", var.name))
    local lo, hi = ir.named(stmts, "first", range.lo), ir.named(stmts, "last", range.hi)
    local period = ir.var("period")
    local start = ir.named(ahead, "start", ir.mul(period, divisor))
    local stop = ir.named(ahead, "stop", ir.add(start, ir.call("min", divisor, ir.sub(hi, start))))
    local remainder = ir.sub(var, start)
    local body = walk.map_exprs(nest.body, function(expr)
      -- Bits that are put above the remainder's are added to it.
      for side = 1, expr.op == "|" and 2 or 0 do
        local unit = ir.key(expr[side]) == ir.key(remainder) and unit_of(expr[3 - side])
        if unit and is_steady(unit) then
          holds = ir.both(holds, ir.le(divisor, unit))
          return ir.add(expr[1], expr[2])
        end
      end
      local part, own = part_of(expr, var)
      if not (part and keys[key_of(expr, own)]) then return nil end
      return part == "quotient" and ir.expr(period) or remainder
    end)
    local within = ir.with(step.marked(nest, { periodic = true, outermost = false }), {
      ranges = { ir.range(var, ir.call("max", lo, start), stop) }, body = simplify(body),
    })
    local ranges = ir.append({}, nest.ranges)
    ranges[#ranges] = ir.range(period, ir.div(lo, divisor), ir.add(ir.div(ir.sub(hi, 1), divisor), 1))
    local long = ir.loop(ranges, ir.append(ahead, site:schedule({ within }, "period")))
    local pays = ir.both(ir.both(ir.le(shortest, divisor), holds), ir.both(ir.le(0, lo), ir.lt(lo, hi)))
    return ir.append(stmts, ir.when(pays, (walk.clone { long }), site:continue(step.marked(nest, { periodic = true }))))
  end,
}
