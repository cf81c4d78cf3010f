-- Marks a nest's last index for vector lanes. The loops in its body then run inside the lanes.
local legality = require("heddle.transform.legality")
local step = require("heddle.transform.step")
local vector_loop = require("heddle.transform.vector.loop")

---@type StepKind
return {
  name = "vectorise",
  summary = "runs so many values of the innermost index in the lanes of a vector",
  arguments = { "index", "count" },
  apply = function(site, nest, var, count)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    legality.last(site, nest, var)
    local found = vector_loop.survey(nest)
    if not found.widest then site:refuse("%s", found.refusal) end
    local most = site.machine.vector_bytes // found.widest
    if count < 2 or count > most or count & count - 1 ~= 0 then
      site:refuse("the lanes must be a power of two from 2 to %d", most)
    end
    return site:continue(step.marked(nest, {
      lanes = count, mask_bytes = found.widest, narrow = found.narrow, columns = 1, tuning = site.machine.vectors,
      paired_bytes = site.machine.pairs_extrema and site.machine.vector_bytes,
    }))
  end,
}
