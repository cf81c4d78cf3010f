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

local PARTS = { ["/"] = "quotient", floordiv = "quotient", ["%"] = "remainder", mod = "remainder" }

---Which part of a division of an index an expression is, if any.
---@param expr Expr
---@param var Var
---@return "quotient"|"remainder"?
local function part_of(expr, var)
  local divides = (expr.tag == "binary" or expr.tag == "call") and expr.type == types.i64
  return divides and expr[1] and expr[1].var == var and PARTS[expr.op or expr.name] or nil
end

---The first divisor of an index that is the same in all iterations, and no constant.
---@param nest Stmt
---@param var Var
---@return Expr?
local function divisor_of(nest, var)
  local facts, found = effects.of { nest }, nil
  walk.exprs(nest.body, function(expr)
    local divisor = not found and part_of(expr, var) and expr[2]
    if not divisor or divisor.tag == "const" or not effects.harmless(divisor) then return end
    if not (effects.mentions(divisor, facts.declared) or effects.mentions(divisor, facts.written)) then
      found = divisor
    end
  end)
  return found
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
    local divisor = divisor_of(nest, var) or site:refuse("nothing steady divides %s", var.name)
    local lo, hi = ir.named(stmts, "first", range.lo), ir.named(stmts, "last", range.hi)
    local period = ir.var("period")
    local start = ir.named(ahead, "start", ir.mul(period, divisor))
    local stop = ir.named(ahead, "stop", ir.add(start, ir.call("min", divisor, ir.sub(hi, start))))
    local body = walk.map_exprs(nest.body, function(expr)
      local part = part_of(expr, var)
      if not part or ir.key(expr[2]) ~= ir.key(divisor) then return nil end
      return part == "quotient" and ir.expr(period) or ir.sub(var, start)
    end)
    local within = ir.with(step.marked(nest, { periodic = true, outermost = false }), {
      ranges = { ir.range(var, ir.call("max", lo, start), stop) }, body = simplify(body),
    })
    local ranges = ir.append({}, nest.ranges)
    ranges[#ranges] = ir.range(period, ir.div(lo, divisor), ir.add(ir.div(ir.sub(hi, 1), divisor), 1))
    local long = ir.loop(ranges, ir.append(ahead, site:schedule({ within }, "period")))
    local pays = ir.both(ir.le(shortest, divisor), ir.both(ir.le(0, lo), ir.lt(lo, hi)))
    return ir.append(stmts, ir.when(pays, (walk.clone { long }), site:continue(step.marked(nest, { periodic = true }))))
  end,
}
