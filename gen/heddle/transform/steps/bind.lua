-- Marks the indices of a launch's loop that threads share.
local affine = require("heddle.analysis.affine")
local box = require("heddle.transform.loop.box")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local reorder = require("heddle.transform.loop.reorder")
local step = require("heddle.transform.step")

local MOST_PARTIAL_BYTES = 1 << 20

---@class Mapping
---@field threads? integer[] the positions of the ranges that they share
---@field outermost? boolean it is a launch's own loop, over one thread's part

---The slicing of a nest's sums, with room in each index of the box for the results of the ranges that stay whole.
---@param site LoopSite
---@param nest Stmt
---@param shared table<Var, boolean>
---@return SumSlicing?
local function slicing_of(site, nest, shared)
  local slicing = (nest.mapping or {}).slicing
  for _, range in ipairs(slicing and nest.ranges or {}) do
    local trips = shared[range.var] and 1 or affine.trips(range) or math.huge
    if trips > MOST_PARTIAL_BYTES // slicing.bytes then
      site:refuse("the sums are split, so threads must share %s too", range.var.name)
    end
    slicing = ir.with(slicing, { bytes = slicing.bytes * math.max(trips, 1) })
  end
  return slicing
end

---@type StepKind
return {
  name = "bind",
  summary = "shares these indices among threads, when the call is large",
  arguments = { "threads", "index", "index..." },
  apply = function(site, nest, _, ...)
    legality.unmarked(site, nest)
    local positions, named = {}, {}
    for place, var in ipairs { ... } do
      if named[var] then site:refuse("%s is named twice", var.name) end
      positions[place], named[var] = legality.own(site, nest, var), true
    end
    if #positions > box.MOST_DIMENSIONS then site:refuse("threads share at most %d indices", box.MOST_DIMENSIONS) end
    if reorder.scans(nest) and #nest.ranges > 1 then site:refuse("a scan over several indices runs in order") end
    return site:continue(step.marked(nest, { threads = positions, slicing = slicing_of(site, nest, named) }))
  end,
}
