-- The GPU's back end for the scheduler. The first heuristic that has steps for a nest decides.
local frame = require("heddle.transform.threads.frame")
local ir = require("heddle.ir")
local league = require("heddle.schedule.gpu.league")
local machine = require("heddle.schedule.machines.gpu")
local match = require("heddle.transform.threads.product.match")
local nests = require("heddle.transform.threads.nest")
local Plan = require("heddle.schedule.gpu.plan")
local privatise = require("heddle.transform.loop.privatise")
local product = require("heddle.schedule.gpu.product")
local rules = require("heddle.transform.steps.gpu.rules")
local step = require("heddle.transform.step")
local untile = require("heddle.transform.loop.untile")
local walk = require("heddle.ir.walk")

---Adds steps to a plan, and says whether those are all that it needs.
---@alias GpuHeuristic fun(plan: GpuPlan): boolean

---Those for a nest whose iterations may run in any order. The last takes any.
---@type GpuHeuristic[]
local HEURISTICS = {
  require("heddle.schedule.gpu.slabs"),
  product.choose,
  require("heddle.schedule.gpu.rows"),
  require("heddle.schedule.gpu.slices"),
  require("heddle.schedule.gpu.transpose"),
  require("heddle.schedule.gpu.stencil"),
  require("heddle.schedule.gpu.stream"),
}

local scan = require("heddle.schedule.gpu.scan")

---A plan that starts by taking a loop over tiles as the loop over their elements.
---@param site LoopSite
---@param nest Stmt
---@return GpuPlan?
local function untiled(site, nest)
  local elements = nest == site.state.nest and untile(site.launch)
  if not elements then return nil end
  local plan = Plan.new(site, nests.normal(elements))
  plan:add({ "untile" }, "the lanes of a tile never meet")
  return plan
end

---@param site LoopSite
---@param nest Stmt
---@return Step[]
local function choose(site, nest)
  local plan, form = Plan.new(site, nest), rules.form(nest)
  if form == "league" then
    league.choose(plan)
  elseif form == "dealt" then
    league.choose_pencil(plan, site.state.nest.team)
  elseif form == "serial" then
    scan(plan, site)
  elseif nest == site.state.nest and product.has_several(plan) then
    plan:add({ "fission" }, "a block has registers for the sums of one product")
  else
    -- A tile's lanes share the loads of its inner loops, which only the tiles of a product make up for.
    local elements = untiled(site, nest)
    if elements and (nests.is_simple(elements.nest.body, math.huge) or match.product(site.launch, elements.nest)) then
      plan = elements
    end
    for _, heuristic in ipairs(HEURISTICS) do
      if heuristic(plan) then break end
    end
  end
  return plan.steps
end

---@param site LoopSite
---@param nest Stmt
---@return Step[][]
local function alternatives(site, nest)
  local form = rules.form(nest)
  if form == "dealt" then
    return walk.map(nest.ranges, function(range) return { { name = "keep", range.var } } end)
  end
  if form == "league" then return { ir.append({ { name = "distribute", "contiguous" } }, choose(site, nest)) } end
  if form == "serial" then return {} end
  local lists = { { { name = "fission" } } }
  for _, start in ipairs { Plan.new(site, nest), untiled(site, nest) } do
    for _, heuristic in ipairs(HEURISTICS) do
      local plan = start:copy()
      if heuristic(plan) then table.insert(lists, plan.steps) end
    end
  end
  -- Each index as the fastest, with all that a thread can take at once.
  for position, range in ipairs(nest.ranges) do
    local other = nest.ranges[position % #nest.ranges + 1]
    table.insert(lists, ir.append({
      { name = "reorder", range.var }, { name = "vectorise", range.var, 2 }, { name = "coarsen", 2 },
      { name = "widen" },
    }, { other ~= range and { name = "unroll_jam", other.var, 2 } or nil }))
  end
  local fast = nest.ranges[#nest.ranges].var
  table.insert(lists, { { name = "vectorise", fast, 2 }, { name = "jam_lanes" }, { name = "otherwise" } })
  return lists
end

---Says where the private memory lies, if not in registers.
---@param site LoopSite
---@param nest Stmt
local function note_workspace(site, nest)
  local _, copied = frame.reductions(privatise.select(nest.carries, "reduce"), site.machine)
  if #copied > 0 and rules.form(nest) ~= "serial" then
    site:note("each thread that runs has a copy of %s in the workspace, and a tree of launches joins those",
      table.concat(walk.map(copied, function(of) return of.parts[1].name end), ", "))
  end
  local spilled = frame.spilled(nest.body, site.machine)
  if #spilled > 0 then
    site:note("too large for a thread's frame, and so in the workspace: %s",
      table.concat(walk.map(spilled, function(buffer) return buffer.name end), ", "))
  end
end

---@param site LoopSite
---@param nest Stmt
---@return Stmt[]
local function finish(site, nest)
  local form = rules.form(nest)
  if form == "dealt" then return { nest } end
  note_workspace(site, nest)
  return { form == "league" and league.finish(site, nest) or nest }
end

---@type BackEnd
local back_end = {
  name = "cuda", machine = machine, choose = choose, alternatives = alternatives, finish = finish,
  steps = ir.append({ (require("heddle.transform.steps.reorder")) }, (require("heddle.transform.steps.gpu.structure")),
    (require("heddle.transform.steps.gpu.threads")), (require("heddle.transform.steps.gpu.privatise")),
    (require("heddle.transform.steps.gpu.forms")), (require("heddle.transform.steps.gpu.product")),
    (require("heddle.transform.steps.gpu.league"))),
}

---@class GpuSchedule
---@field machine GpuMachine
---@field versions Stmt[] each with its `mapping`, after any temporaries and the blocks of earlier nests
---@field bodies { name: string, stmts: Stmt[] }[]

---@param launch Launch
---@param scheduler Scheduler
---@return GpuSchedule
return function(launch, scheduler)
  local site = scheduler:site(back_end, launch)
  if launch.kind == "serial" or launch.kind == "resident" then
    if launch.kind == "serial" then site:note("one thread: this code is serial") end
    return { machine = machine, versions = {}, bodies = { { name = "cuda", stmts = launch.body } } }
  end
  site.state.nest = nests.normal(launch.body[1])
  local versions = site:schedule { site.state.nest }
  local descriptions = (site:description() .. "\notherwise\n"):gmatch("(.-)\n?otherwise[^\n]*\n")
  local function described(stmts, describe)
    return walk.map(stmts, function(stmt)
      if stmt.tag == "alloc" then return stmt end
      if stmt.tag == "block" then return ir.with(stmt, { body = described(stmt.body, describe) }) end
      return step.marked(stmt, { kind = rules.form(stmt), description = describe() })
    end)
  end
  versions = described(versions,
    versions[1].tag == "alloc" and function() return site:description() end or descriptions)
  return { machine = machine, versions = versions, bodies = { { name = "cuda", stmts = versions } } }
end
