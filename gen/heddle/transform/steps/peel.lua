-- Index-set splitting: the interior of a range runs without the body's clamps, wraps and tests for an edge. The few
-- indices at each end run as they were written.
local accesses = require("heddle.analysis.accesses")
local interior = require("heddle.transform.loop.interior")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local simplify = require("heddle.transform.scalar.simplify")
local walk = require("heddle.ir.walk")

---@type StepKind
return {
  name = "peel",
  summary = "runs the ends of an index apart, so that nothing between them clamps, wraps or tests it",
  arguments = { "index" },
  apply = function(site, nest, var)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local position = legality.own(site, nest, var)
    local range, stmts = nest.ranges[position], {}
    local length = accesses.likely_trips(range, accesses.of(nest.body))
    local inside, body = interior(nest, range, length, site.machine.edges.widest)
    if not inside then site:refuse("nothing clamps, wraps or tests %s near its ends", var.name) end
    ---@cast inside Range
    local first = inside.lo == range.lo and range.lo or ir.named(stmts, var.name .. "_inside", inside.lo)
    local last = inside.hi == range.hi and range.hi or ir.named(stmts, var.name .. "_outside", inside.hi)
    local function over(lo, hi, own_body)
      local ranges = ir.append({}, nest.ranges)
      ranges[position] = ir.range(var, lo, hi)
      return ir.with(nest, { ranges = ranges, body = own_body })
    end
    local function edge(lo, hi)
      if lo == hi then return {} end
      return (walk.clone { ir.with(over(lo, hi, nest.body), { carries = false, mapping = false }) })
    end
    return ir.append(stmts, edge(range.lo, first), site:continue(over(first, last, simplify(body))),
      edge(last, range.hi))
  end,
}
