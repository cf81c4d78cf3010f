-- Leaves a loop as it is, where the heuristic would not.
local legality = require("heddle.transform.legality")

---@type StepKind
return {
  name = "scalar",
  summary = "runs the loop one iteration at a time",
  arguments = {},
  apply = function(site, nest)
    legality.unmarked(site, nest)
    return site:continue(nest)
  end,
}
