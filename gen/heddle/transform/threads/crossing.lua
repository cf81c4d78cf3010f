-- The loads that make a loop a transpose: coalesced along one index, and not along the one that threads differ in.
local Batch = require("heddle.transform.threads.batch")
local transposition = require("heddle.analysis.transposition")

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
    local crosses = transposition.crosses(place, fast.var, across.var, near, near + 1)
    if crosses and Batch.is_fixed(batch.launch, place, indices) then
      found[#found + 1], bytes = load, bytes + load.var.type.bytes
    end
  end
  return found, bytes
end
