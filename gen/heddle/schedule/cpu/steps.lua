-- The steps that a CPU schedule may take.

---@param names string[]
---@return StepKind[] kinds which are also keyed by name
local function kinds(names)
  local list = {}
  for position, name in ipairs(names) do
    list[position] = require("heddle.transform.steps." .. name)
    list[name] = list[position]
  end
  return list
end

return {
  threads = kinds { "reorder", "collapse", "share", "split_sum", "bind", "balance", "cost", "scalar" },
  vectors = kinds {
    "reorder", "reverse", "nest", "split", "tighten", "peel", "version", "version_short", "privatise", "sink",
    "transpose", "pack", "unroll", "unroll_fixed", "branchless", "vectorise", "unroll_jam", "remainder", "align",
    "stream", "prefetch", "reuse", "screen", "stage", "split_runs", "split_periods", "combine", "compress", "scalar",
  },
}
