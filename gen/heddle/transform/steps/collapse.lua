-- Loop collapsing, where the types show that each row begins where the one before it ends.
local affine = require("heddle.analysis.affine")
local box = require("heddle.transform.loop.box")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local split = require("heddle.transform.loop.split")
local walk = require("heddle.ir.walk")

---@type StepKind
return {
  name = "collapse",
  summary = "runs the innermost index on through the one outside it",
  arguments = { "index" },
  apply = function(site, nest, var)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    legality.last(site, nest, var)
    local ranges = ir.append({}, nest.ranges)
    local inner, outer = table.remove(ranges), table.remove(ranges)
    if not outer or box.continues(nest, outer, inner, affine.count(inner)).value ~= true then
      site:refuse("the rows along %s are not sure to follow each other in memory", var.name)
    end
    local index = ir.with(var, { unbounded = true })
    table.insert(ranges, ir.range(index, inner.lo, ir.add(inner.lo, split.volume { outer, inner })))
    local body = walk.clone(nest.body, { [outer.var] = outer.lo, [var] = index })
    return site:continue(ir.with(nest, { ranges = ranges, body = body }))
  end,
}
