-- A cheap test ahead of a search's full comparison, against a bar that all lanes share: the best that any has seen.
-- The n-th step of a search in random order passes it once in n times.
local carry = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local step = require("heddle.transform.step")
local variation = require("heddle.analysis.variation")

---@class Mapping
---@field screened? boolean its search is updated seldom, and by one vector at a time

local SEARCHES = {
  argmin = { op = "min", worse = ">", join = "least_of_lanes" },
  argmax = { op = "max", worse = "<", join = "greatest_of_lanes" },
}

---A body in which the comparison, and the two assignments that follow it, run only for a candidate that passes the bar.
---Iterations may set the bar in any order: whatever it is, some candidate has reached it.
---@param nest Stmt
---@param search Carry
---@param bar Var
---@return Stmt[]?
local function screened(nest, search, bar)
  local body, along = nest.body, variation(nest.body, nest.ranges[1])
  local best, position, kind = search.parts[1], search.parts[2], SEARCHES[search.op]
  for at = 2, #body - 1 do
    local test, update = body[at - 1], body[at]
    local is_update = update.tag == "assign" and update.var == best and body[at + 1].var == position
    if is_update and test.tag == "let" and update.value.tag == "select" and update.value[1].var == test.var then
      local later, rare = table.move(body, at + 2, #body, 1, {}), { test, update, body[at + 1] }
      if effects.of(later).read[test.var] or #nest.ranges > 1 or along:uniform(update.value[2]) then return nil end
      ir.append(rare, ir.set(bar, ir.named(rare, "reached", ir.typed(kind.join, bar.type, best --[[@as Var]]))))
      local branch = ir.when(ir.binary(kind.worse, update.value[2], bar), {}, rare)
      return ir.append(table.move(body, 1, at - 2, 1, {}), ir.with(branch, { partial = true }), later)
    end
  end
end

---@type StepKind
return {
  name = "screen",
  summary = "skips the candidates of an argmin or argmax that are plainly worse than the best so far",
  arguments = {},
  apply = function(site, nest)
    legality.unmarked(site, nest)
    local search = nest.carries and #nest.carries == 1 and SEARCHES[nest.carries[1].op] and nest.carries[1]
      or site:refuse("it is not a plain search")
    local bar = ir.var("bar", search.parts[1].type)
    local body = screened(nest, search, bar) or site:refuse("it is not a plain search")
    local start = ir.let(bar, carry.identity(SEARCHES[search.op].op, bar.type --[[@as Scalar]]))
    return ir.append({ start }, site:continue(step.marked(ir.with(nest, { body = body }), { screened = true })))
  end,
}
