-- The counters of a `while` that lanes leave at different times. One that starts alike in all, and that every turn
-- moves by a constant, is the same in all the lanes that are still running.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local counters = {}

---@class Counter
---@field var Var
---@field start Expr
---@field step Expr

---@param loop Stmt
---@param before Stmt[] the list that holds it
---@param along Variation
---@return Counter[]
function counters.of(loop, before, along)
  local found, steps = {}, {}
  for _, stmt in ipairs(loop.body) do
    local value = stmt.tag == "assign" and stmt.value
    local counts = value and (value.op == "+" or value.op == "-") and value[1].var == stmt.var and value[2]
      and ir.integer(value[2])
    if value and counts and steps[stmt.var] == nil then
      steps[stmt.var] = value.op == "+" and value[2] or ir.unary("-", value[2])
    else
      for name in pairs(effects.of({ stmt }).written) do steps[name] = false end
    end
  end
  local starts = {}
  for _, stmt in ipairs(before) do
    if stmt == loop then break end
    local written = effects.of({ stmt }).written
    for var, start in pairs(starts) do
      if written[var] or effects.mentions(start, written) then starts[var] = nil end
    end
    local start = stmt.tag == "let" and steps[stmt.var] and stmt.value
    if start and along:uniform(start) and effects.harmless(start) then starts[stmt.var] = start end
  end
  for _, name in ipairs(effects.of({ loop }).free) do
    if steps[name] and starts[name] then
      table.insert(found, { var = name, start = starts[name], step = steps[name] })
    end
  end
  return found
end

---Parts a condition into a test for all lanes and one for each, where the second may be made even if the first fails.
---@param condition Expr
---@param along Variation
---@return Expr for_all, Expr for_each
function counters.parted(condition, along)
  local is_safe = effects.harmless(condition) and not walk.contains(condition, effects.may_raise)
  for side = 1, condition.op == "&&" and is_safe and 2 or 0 do
    if along:uniform(condition[side]) then return condition[side], condition[3 - side] end
  end
  return ir.yes, condition
end

return counters
