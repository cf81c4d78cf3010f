-- Overrides the estimate that decides whether a call is worth threads.
local step = require("heddle.transform.step")

---@class Mapping
---@field cost? integer of one index of the box, in simple operations

---@type StepKind
return {
  name = "cost",
  summary = "takes an iteration to cost so many operations; a large count forces threads",
  arguments = { "count" },
  apply = function(site, nest, count)
    if not (nest.mapping and nest.mapping.threads) then site:refuse("it must follow bind") end
    return site:continue(step.marked(nest, { cost = count }))
  end,
}
