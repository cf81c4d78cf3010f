-- The loads that make a loop a transpose: coalesced along one index, and not along the one that threads differ in.
local accesses = require("heddle.analysis.accesses")
local Batch = require("heddle.transform.threads.batch")

---Of those, the ones that every iteration makes.
---@param batch Batch of one iteration
---@param loop Stmt
---@param fast Range
---@param across Range
---@param near integer the most scalars between neighbours' accesses that are coalesced
---@return Transfer[] loads, integer bytes of one iteration's
return function(batch, loop, fast, across, near)
  local found, indices, bytes = {}, {}, 0
  for _, range in ipairs(loop.ranges) do indices[range.var] = true end
  for _, load in ipairs(batch.loads) do
    local place = load.place
    local along = accesses.distance(place, across.var)
    local plain = Batch.is_fixed(batch.launch, place, indices)
    if plain and along > 0 and along <= near and accesses.distance(place, fast.var) > near then
      found[#found + 1], bytes = load, bytes + load.var.type.bytes
    end
  end
  return found, bytes
end
