-- Marks a loop for dynamic scheduling.
local reorder = require("heddle.transform.loop.reorder")
local step = require("heddle.transform.step")

---@class Mapping
---@field balance? "dynamic"|"timed"

---@type StepKind
return {
  name = "balance",
  summary = "hands out small parts to threads as they come free; `timed` lets the clock say whether threads pay",
  arguments = { "dynamic|timed" },
  apply = function(site, nest, how)
    if not (nest.mapping and nest.mapping.threads) then site:refuse("it must follow bind") end
    if reorder.scans(nest) then site:refuse("the parts of a scan run in order") end
    return site:continue(step.marked(nest, { balance = how }))
  end,
}
