-- What a step of a schedule is, and the marks that steps leave on a nest for a later pass to carry out.
local ir = require("heddle.ir")

local step = {}

---A step as data: its name, then its arguments.
---@class Step
---@field name string
---@field [integer] string|integer|Var|Buffer a heuristic may give an index or an array itself, in place of its name
---@field reason? string
---@field loc? Location in a schedule file

---A step as a transform. It must refuse, or be right, for any arguments and after any other steps.
---@class StepKind
---@field name string
---@field summary string
---@field arguments string[] each "index", "array", "loop", "count" or "word|word"; `?` marks an option, `...` a list
---@field apply fun(site: LoopSite, nest: Stmt, ...: any): Stmt[]

---A nest with some fields of its mapping replaced.
---@param nest Stmt
---@param marks table
---@return Stmt
function step.marked(nest, marks)
  return ir.with(nest, { mapping = ir.with(nest.mapping or {}, marks) })
end

return step
