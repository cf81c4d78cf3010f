-- Schedules a launch for the CPU: one normal form, one box that threads share, and a body for each instruction set.
local accumulate = require("heddle.transform.loop.accumulate")
local box = require("heddle.transform.loop.box")
local convert_merges = require("heddle.transform.scalar.merges")
local fission = require("heddle.transform.loop.fission")
local forward_stores = require("heddle.transform.scalar.forward_stores")
local ir = require("heddle.ir")
local kinds = require("heddle.schedule.cpu.steps")
local locality = require("heddle.analysis.locality")
local machines = require("heddle.schedule.machines.cpu")
local Planner = require("heddle.schedule.cpu.planner")
local privatise = require("heddle.transform.loop.privatise")
local reorder = require("heddle.transform.loop.reorder")
local serial_loop = require("heddle.transform.loop.serial")
local serialise = require("heddle.transform.team.serialise")
local simplify = require("heddle.transform.scalar.simplify")
local sink_stores = require("heddle.transform.scalar.sink_stores")
local split = require("heddle.transform.loop.split")
local threads = require("heddle.schedule.cpu.threads")
local tidy = require("heddle.schedule.cpu.tidy")
local types = require("heddle.ir.types")
local vector_loop = require("heddle.transform.vector.loop")
local walk = require("heddle.ir.walk")
local workload = require("heddle.schedule.cpu.workload")

---@class CpuBody
---@field name string
---@field machine CpuMachine
---@field stmts Stmt[] what a worker runs
---@field totals? Stmt[] of a scan: what finds a part's total
---@field outside Var[] the bounds of the worker's part
---@field cuts? Cuts
---@field description string

---@class CpuSchedule
---@field bodies CpuBody[] the widest instruction set last
---@field box? Box absent if the launch is not a parallel loop
---@field balance? "dynamic"|"timed"
---@field slicing? SumSlicing
---@field cost Expr of one index of the box
---@field description string

---@param launch Launch
---@return Stmt[]
local function normal_form(launch)
  local machine = machines[1]
  local function tidied(stmts)
    stmts = sink_stores(convert_merges(simplify(stmts)))
    stmts = simplify(split.spans(forward_stores(stmts, machine.forwarding_tests)))
    return fission(stmts, machine.vectors.short_range)
  end
  if launch.kind == "serial" then return reorder.merge(tidied(launch.body)) end
  local loop = launch.kind == "league" and serialise(launch.body[1], machine.threads.teams)
    or accumulate(launch.body[1])
  -- The outer loop stays a loop even when it has one iteration or an empty body.
  loop = reorder.merge({ ir.with(loop, { body = tidied(loop.body) }) })[1]
  return { loop.independent and reorder.with_counts_free(reorder.with_atomics_free(loop)) or loop }
end

---@param site LoopSite
---@param nest Stmt
---@return Stmt[]
local function finish(site, nest)
  local mapping, last = nest.mapping or {}, nest.ranges[#nest.ranges]
  local grains = { [last] = (mapping.lanes or 1) * (mapping.columns or 1) }
  if mapping.row then grains[nest.ranges[mapping.row]] = mapping.rows end
  box.prefer(site, nest, nest.ranges, grains, mapping.screened and site.machine.threads.screened_part or nil)
  return mapping.lanes and vector_loop.build(nest, site.machine) or serial_loop.build(site, nest)
end

---@param planner Planner
---@return BackEnd
local function instruction_set(planner)
  return {
    name = planner.machine.name, machine = planner.machine, steps = kinds.vectors, finish = finish,
    choose = function(_, nest) return planner:best(nest).steps end,
    alternatives = function(_, nest)
      local offers = Planner.new(planner.machine, planner.written_only, true):offers(nest)
      return walk.map(offers, function(offer) return offer.steps end)
    end,
  }
end

---The heuristic's estimate for one index of the box, with the lengths that the call gives for those it assumed.
---@param shared Stmt the loop as threads share it
---@param part Stmt as a worker runs it
---@param planner Planner
---@return Expr
local function cost_of_index(shared, part, planner)
  local mapping = shared.mapping or {}
  if mapping.cost or not mapping.threads then return ir.const(types.f64, mapping.cost or 0) end
  local work = workload.of(shared, mapping.threads, planner.machine)
  local estimate = planner:best(part).cost / work.assumed
  if work.open and not work.lengths then estimate = math.max(estimate, planner.machine.threads.least_data_cost) end
  local digits = ("%.2g"):format(math.min(estimate, 1e30)):gsub(",", ".")
  local rounded = ir.const(types.f64, tonumber(digits) --[[@as number]])
  if not work.lengths then return rounded end
  return ir.mul(rounded, walk.substitute(work.lengths, mapping.slicing and mapping.slicing.whole or {}))
end

---@param launch Launch
---@param scheduler Scheduler
---@return CpuSchedule
return function(launch, scheduler)
  local plain, site = normal_form(launch), scheduler:site(threads(machines[#machines]), launch)
  local result, shared, outside = { bodies = {}, cost = ir.const(types.f64, 0) }, nil, {}
  local totals ---@type Stmt[]?
  if launch.kind ~= "serial" and plain[1].independent then
    plain = site:schedule(plain)
    shared = table.remove(plain)
    local mapping = shared.mapping or {}
    result.box, result.balance = box.of(shared, mapping.threads or {}), mapping.balance
    plain[#plain + 1], result.slicing = result.box.loop, mapping.slicing
    if mapping.threads and reorder.scans(shared) then
      totals = reorder.merge { privatise.totals(result.box.loop) }
    end
    for _, dimension in ipairs(result.box.dimensions) do ir.append(outside, dimension.first, dimension.last) end
  else
    site:note("one thread, as it is %s", launch.kind == "serial" and "serial code" or "a loop that runs in order")
  end
  result.description = site:description()

  local written_only, planner = locality.written_only(plain), nil
  for _, machine in ipairs(machines) do
    if scheduler.back_ends[machine.name] then
      planner = Planner.new(machine, written_only)
      local own = scheduler:site(instruction_set(planner), launch)
      local body = { name = machine.name, machine = machine, outside = outside }
      body.stmts, body.cuts = tidy(own:schedule(plain), machine), own.state.cuts
      body.totals = totals and tidy(own:schedule(totals, "totals"), machine)
      body.description = own:description()
      table.insert(result.bodies, body)
    end
  end
  if shared and planner then result.cost = cost_of_index(shared, result.box.loop, planner) end
  return result
end
