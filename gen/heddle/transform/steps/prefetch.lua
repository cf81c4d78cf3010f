-- Marks a vector loop, or an unrolled one, for software prefetching.
local prefetch = require("heddle.transform.loop.prefetch")
local step = require("heddle.transform.step")
local vector_loop = require("heddle.transform.vector.loop")

---@type StepKind
return {
  name = "prefetch",
  summary = "asks ahead for the runs of memory that a large call reads, or for the next problem's slabs in a batch",
  arguments = { "runs|slabs" },
  apply = function(site, nest, what)
    local mapping = nest.mapping or {}
    local indices = mapping.lanes and mapping.lanes * mapping.columns or mapping.unrolled
    if not indices then site:refuse("it must follow vectorise or unroll") end
    local fetches = what == "runs" and prefetch.runs(nest, indices, site.machine)
      or mapping.row and vector_loop.next_slabs(nest, indices, mapping.rows, site.machine) or {}
    if #fetches == 0 then site:refuse("the loop reads no %s that can be foreseen", what) end
    return site:continue(step.marked(nest, { ["prefetch_" .. what] = true }))
  end,
}
