-- Bound tightening: a condition round the whole body, as in a triangular or red-black loop, becomes its range.
local box = require("heddle.transform.loop.box")
local guard_to_stride = require("heddle.transform.loop.guard_to_stride")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local tighten = require("heddle.transform.loop.tighten")

---@type StepKind
return {
  name = "tighten",
  summary = "runs only the values of the innermost index that pass the condition round the body",
  arguments = { "index" },
  apply = function(site, nest, var)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local whole, stmts = legality.last(site, nest, var), {}
    legality.unit_step(site, whole)
    local range, body = guard_to_stride(tighten(whole, nest.body))
    if range == whole then site:refuse("the body is not under a condition that bounds %s", var.name) end
    box.prefer(site, nest, nest.ranges, { [whole] = site.machine.guard.shortest_range })
    local first, last = ir.named(stmts, var.name .. "_from", range.lo), ir.named(stmts, var.name .. "_to", range.hi)
    ir.append(stmts, site:continue(ir.loop({ ir.range(var, first, last, range.step) }, body, nest)))
    return { ir.loop({ table.unpack(nest.ranges, 1, #nest.ranges - 1) }, stmts, { loc = nest.loc }) }
  end,
}
