-- Plans a launch for the CPU: one normal form of its code, and a choice for each loop on each instruction set.
local accumulate = require("heddle.transform.loop.accumulate")
local affine = require("heddle.analysis.affine")
local box = require("heddle.target.cpu.box")
local ir = require("heddle.ir")
local locality = require("heddle.target.cpu.locality")
local machines = require("heddle.target.cpu.machines")
local Planner = require("heddle.target.cpu.planner")
local privatise = require("heddle.transform.loop.privatise")
local reorder = require("heddle.transform.loop.reorder")
local serialise = require("heddle.transform.team.serialise")
local simplify = require("heddle.transform.scalar.simplify")
local sink_stores = require("heddle.transform.scalar.sink_stores")
local split = require("heddle.transform.loop.split")
local walk = require("heddle.ir.walk")

---@class CpuPlan
---@field body Stmt[] what a worker runs
---@field totals? Stmt[] of a scan: what finds a part's total
---@field loop? Stmt the loop that threads share, which is all of `body`
---@field dimensions Dimension[]
---@field length? Var see box.of
---@field written_only table<Array, boolean>
---@field machines Machine[] those that get workers of their own, the widest last
---@field choices table<string, table<Stmt, Choice>> by instruction set
---@field random? fun(count: integer): integer
---@field notes { loc: Location, text: string }[]

---@param launch Launch
---@return Stmt[]
local function normal_form(launch)
  local body = launch.kind == "league" and { serialise(launch.body[1]) }
    or launch.kind == "forall" and { accumulate(launch.body[1]) } or launch.body
  local function tidy(stmts) return simplify(split.spans(sink_stores(simplify(stmts)))) end
  -- The outer loop stays a loop even when it has one iteration or an empty body.
  if launch.kind ~= "serial" then body = { ir.with(body[1], { body = tidy(body[1].body) }) } else body = tidy(body) end
  return reorder.merge(body)
end

---@param stmts Stmt[]
---@param choices table<Stmt, Choice>
---@param note fun(loop: Stmt, text: string)
local function explain(stmts, choices, note)
  walk.stmts(stmts, function(loop)
    local choice = choices[loop]
    if not choice then return true end
    local names = walk.map(choice.order, function(position) return loop.ranges[position].var.name end)
    note(loop, ("(%s) %s"):format(table.concat(names, ", "), choice.reason))
    if choice.inner then
      explain({ choice.inner }, choices, note)
      return false
    end
    walk.stmts(choice.recurses and {} or loop.body, function(inner)
      -- A loop of fixed length is unrolled there, or as good as.
      if not inner.ranges or affine.trips(inner.ranges[1]) then return true end
      local own = walk.map(inner.ranges, function(range) return range.var.name end)
      note(inner, ("(%s) runs inside the vectors of %s"):format(table.concat(own, ", "), table.concat(names, ", ")))
    end)
    return choice.recurses or false
  end)
end

---@param launch Launch
---@param options { random: (fun(count: integer): integer)?, machine: string? } machine: plan for this one alone
---@return CpuPlan
return function(launch, options)
  local plan = { body = normal_form(launch), dimensions = {}, choices = {}, notes = {}, random = options.random }
  plan.machines = options.machine and { machines.named(options.machine) } or machines.all
  local function note(loc, text) table.insert(plan.notes, { loc = loc or launch.loc, text = text }) end
  if launch.kind ~= "serial" and plan.body[1].independent then
    plan.loop, plan.dimensions, plan.length = box.of(box.join_fixed(plan.body[1]))
    plan.body = { plan.loop }
    plan.totals = reorder.scans(plan.loop) and reorder.merge({ privatise.totals(plan.loop) }) or nil
  end
  plan.written_only = locality.written_only(plan.body)
  local shared = walk.map(plan.dimensions, function(dimension) return dimension.whole.var.name end)
  note(nil, #shared == 0 and "one thread" or ("threads share %s when the call is large%s"):format(
    table.concat(shared, ", "), plan.totals and "; each block is summed, then replayed from its prefix" or ""))
  for _, machine in ipairs(plan.machines) do
    local planner = Planner.new {
      machine = machine, random = options.random, written_only = plan.written_only,
    }
    planner:cost(ir.append({}, plan.body, plan.totals or {}))
    plan.choices[machine.name] = planner.choices
    explain(plan.body, planner.choices, function(loop, text) note(loop.loc, machine.name .. ": " .. text) end)
  end
  return plan
end
