-- The steps on a whole kernel, which a schedule calls `loop all`. Their nest is a loop of no indices round the driver.
local fusion_numbers = require("heddle.schedule.machines.fusion")
local ir = require("heddle.ir")
local machines = require("heddle.schedule.machines.kernel")
local notation = require("heddle.schedule.notation")
local outline = require("heddle.transform.kernel.outline")
local walk = require("heddle.ir.walk")

---Some steps on whole kernels, and when to take them. `site.state` has the `target`'s name and the `prepared` kernel.
---@class KernelHeuristic
---@field steps table<string, StepKind[]> by target
---@field choose fun(site: LoopSite, nest: Stmt, earlier: Step[]): Step[] what it adds to the earlier heuristics' steps
---@field alternatives fun(site: LoopSite, nest: Stmt): Step[][]

---In the order of their steps.
---@type KernelHeuristic[]
local HEURISTICS = {
  (require("heddle.schedule.kernel.fusion")),
  (require("heddle.schedule.kernel.time_tiles")),
  (require("heddle.schedule.kernel.launches")),
}

---@param site LoopSite
---@param nest Stmt
---@return Step[]
local function choose(site, nest)
  local steps = {}
  for _, heuristic in ipairs(HEURISTICS) do ir.append(steps, heuristic.choose(site, nest, steps)) end
  return steps
end

---@param site LoopSite
---@param nest Stmt
---@return Step[][]
local function alternatives(site, nest)
  local lists = { {} }
  for _, heuristic in ipairs(HEURISTICS) do ir.append(lists, heuristic.alternatives(site, nest)) end
  return lists
end

---@param body Stmt[]
---@return boolean
local function launches_more_than_once(body)
  return #outline.launches(body) > 1 or walk.find(body, function(stmt)
    return (stmt.tag == "loop" or stmt.tag == "while") and #outline.launches(stmt.body) > 0
  end) ~= nil
end

---@param body Stmt[] a driver
---@param prepared Prepared
---@param target "cpu"|"cuda"
---@param scheduler Scheduler
---@return Stmt[]
return function(body, prepared, target, scheduler)
  local given = scheduler:given(target, "all")
  if not given and not launches_more_than_once(body) then return body end
  local kinds = {}
  for _, heuristic in ipairs(HEURISTICS) do ir.append(kinds, heuristic.steps[target] or {}) end
  local site = scheduler:site({
    name = target, machine = ir.with(machines[target], fusion_numbers[target]), steps = kinds, choose = choose,
    alternatives = alternatives, finish = function(_, nest) return nest.body end,
  }, ir.with(prepared.whole, { number = "all", kind = "forall", kernel = prepared.name, loc = false }))
  site.state.target, site.state.prepared = target, prepared
  body = site:schedule { ir.loop({}, body) }

  local section = scheduler.applied.sections[target]
  local record = section.by_name.all
  if #record.steps + #record.notes == 0 and not given and not record.alternatives then notation.truncate(section, 0) end
  return body
end
