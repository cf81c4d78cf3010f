-- Pauses: what a time loop does only in some steps, such as a test for convergence under `if (t % 10 == 0)`. The host
-- can tell beforehand which steps those are, so the stretches between them are tiled, and they run as they are written.
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local pauses = {}

---@class Pauses
---@field [integer] Stmt
---@field condition Expr of the step; it holds at least where one of theirs does

---A condition that holds wherever another does, made of its equations of integers in the step.
---@param condition Expr
---@param step Var
---@param changing table<Var|Buffer, boolean> but for the step
---@return Expr
local function foreseen(condition, step, changing)
  if condition.op == "&&" or condition.op == "||" then
    local first, second = foreseen(condition[1], step, changing), foreseen(condition[2], step, changing)
    if condition.op == "||" then return ir.either(first, second) end
    -- A step whose test may fail the call must make it.
    local may_fail = effects.may_fail { ir.let(ir.var("holds", condition.type), condition[1]) }
    return may_fail and first or ir.both(first, second)
  end
  -- The checks that leave such a branch have `t % 10 <= 0` for its equation.
  local is_rare = condition.op == "==" or condition.op == "<=" and condition[1].op == "%"
  if not is_rare or not effects.mentions(condition, { [step] = true }) then return ir.yes end
  condition = walk.map_expr(condition, function(expr) return expr.operation == "divisor" and expr[1] or nil end)
  local may_trap, is_known = ir.no, not effects.mentions(condition, changing)
  walk.expr(condition, function(expr)
    is_known = is_known and expr.tag ~= "load" and expr.tag ~= "intrinsic" and expr.type.class ~= "float"
    if effects.divides(expr) then may_trap = ir.either(ir.le(expr[2], 0), may_trap) end
  end)
  return is_known and ir.either(may_trap, condition) or ir.yes
end

---The `if` with no `else` that a statement is. Serial code that only moves elements is better off in the tiles.
---@param stmt Stmt
---@return Stmt?
local function branch_of(stmt)
  local launch, summary = stmt.launch, dependences.summary(stmt)
  if launch and launch.kind == "serial" and #launch.body == 1
    and (summary.fails or summary.opaque or launch.results[1]) then
    stmt = launch.body[1]
  end
  return stmt.tag == "if" and not (stmt.no and stmt.no[1]) and not driver.version(stmt) and stmt or nil
end

---@param loop Stmt a serial one
---@return Pauses? found
---@return Stmt[] rest of its body
function pauses.of(loop)
  local facts, step = effects.of(loop.body), loop.ranges[1].var
  local changing, definitions = ir.with(facts.declared, facts.written), effects.definitions(loop.body)
  local found, rest = { condition = ir.no }, {}
  for _, stmt in ipairs(loop.body) do
    local branch = branch_of(stmt)
    local condition = branch and foreseen(effects.written_out(branch.condition, definitions), step, changing) or ir.yes
    if condition.tag == "const" then
      table.insert(rest, stmt)
    else
      found[#found + 1], found.condition = stmt, ir.either(found.condition, condition)
    end
  end
  return found[1] and found or nil, rest
end

---Moves a variable on to the first step that may pause, or to the end.
---@param found Pauses
---@param range Range of the time loop
---@param stop Var
---@return Stmt
function pauses.search(found, range, stop)
  local is_pause = walk.substitute(found.condition, { [range.var] = stop })
  local goes_on = ir.both(ir.lt(stop, range.hi), ir.unary("!", is_pause))
  return ir.stmt("while", { condition = goes_on, body = { ir.set(stop, ir.add(stop, 1)) } })
end

return pauses
