-- Marks how a vector loop runs the iterations that do not fill a vector. Without this step they are scalar.
local affine = require("heddle.analysis.affine")
local legality = require("heddle.transform.legality")
local step = require("heddle.transform.step")
local vector_loop = require("heddle.transform.vector.loop")

---@type StepKind
return {
  name = "remainder",
  summary = "runs the iterations that fill no vector under a mask, or as a vector that overlaps the one before",
  arguments = { "masked|overlapped" },
  apply = function(site, nest, how)
    local mapping, range = nest.mapping or {}, nest.ranges[#nest.ranges]
    if not mapping.lanes or mapping.remainder then site:refuse("it must follow vectorise, once") end
    legality.small_step(site, range)
    local trips = affine.trips(range)
    if how == "masked" then
      if not vector_loop.has_room_for_mask(nest) then site:refuse("a mask would need wider lanes than it has") end
    elseif not trips then
      legality.unit_step(site, range)
      if not vector_loop.may_run_twice(nest) then site:refuse("it may read what it stores, or has other effects") end
    else
      if trips < mapping.lanes then site:refuse("%s does not fill a vector", range.var.name) end
      if trips % mapping.lanes > 0 and mapping.columns == 1 then
        site:refuse("the two vectors that overlap must run in step; unroll_jam %s first", range.var.name)
      end
      if not vector_loop.may_repeat(nest) then site:refuse("it has a reduction, an atomic or a branch") end
    end
    return site:continue(step.marked(nest, { remainder = how }))
  end,
}
