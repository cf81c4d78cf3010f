-- Marks an index for unroll-and-jam: several of its values, or of its vectors, run in step through the loops inside.
-- They share loads and hide each other's latency. Of two such indices, the copies go along the later one first.
local legality = require("heddle.transform.legality")
local step = require("heddle.transform.step")

local MOST_COPIES = 64

---@type StepKind
return {
  name = "unroll_jam",
  summary = "runs so many values, or vectors, of an index in step",
  arguments = { "index", "count" },
  apply = function(site, nest, var, count)
    legality.free(site, nest)
    local mapping, position = nest.mapping or {}, legality.own(site, nest, var)
    if mapping.remainder or mapping.streamed or mapping.prefetch_runs or mapping.prefetch_slabs or mapping.unrolled then
      site:refuse("it must come before remainder, stream and prefetch, and cannot follow unroll")
    end
    if count < 2 or count > MOST_COPIES then site:refuse("the count must be from 2 to %d", MOST_COPIES) end
    legality.copies(site, nest.body, count * (mapping.columns or 1) * (mapping.rows or 1))
    if mapping.lanes and position == #nest.ranges then
      if mapping.columns > 1 then site:refuse("%s runs in step already", var.name) end
      return site:continue(step.marked(nest, { columns = count, by_columns = false }))
    end
    if mapping.rows then site:refuse("only one index besides that of the lanes can run in step") end
    legality.small_step(site, nest.ranges[position])
    if not mapping.lanes then legality.last(site, nest, var) end
    return site:continue(step.marked(nest, { row = position, rows = count, by_columns = (mapping.columns or 1) > 1 }))
  end,
}
