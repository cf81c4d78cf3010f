-- Nests in which each iteration reads its own short row many times, as in a search for the nearest of some points.
local hoist_loads = require("heddle.transform.threads.hoist_loads")
local jam_inner = require("heddle.transform.threads.jam_inner")
local own_rows = require("heddle.transform.threads.own_rows")
local walk = require("heddle.ir.walk")

---Adds versions for the calls with many iterations and short rows, and leaves the others to the next heuristic.
---@type GpuHeuristic
return function(plan)
  local machine, limits, staged = plan.machine, plan.machine.rows, nil
  -- The rows of an array of arrays only say where the inner ones lie.
  if walk.find(plan.nest.body, function(stmt) return stmt.tag == "view" and stmt.buffer.inner end) then return false end
  local own, tables = own_rows(plan.launch, plan:unrolled())
  for _, found in ipairs(own) do
    staged = staged or (found.reread or plan.exploring) and found.buffer
  end
  if not staged then return false end
  plan:unroll()
  local jams = jam_inner(plan.nest.body, limits.jam, limits.operations) ~= nil
  local function version(common)
    plan:add({ "threads", limits.threads }, "a thread for each row")
    plan:add({ "stage", staged }, "each thread reads its own row again and again")
    if common then plan:add({ "stage", common }, "all threads run through it") end
    if jams then plan:add({ "jam_inner", limits.jam }, "one reading of the row then serves several steps") end
    if not plan.exploring then
      plan:add({ "if_many", limits.many }, "fewer would do better to share their inner loops")
    end
  end
  local hoists = hoist_loads(plan.launch, plan.nest.body, { registers = limits.registers, limits = machine.lookahead })
  for _, common in ipairs(tables[1] and { tables[1], false } or { false }) do
    if hoists then
      version(common)
      plan:add({ "hoist_loads", limits.registers }, "the other loads of an inner loop go together")
      plan:add({ "widen" }, "one load then serves several of its steps")
      plan:add { "otherwise" }
    end
    version(common)
    plan:add { "otherwise" }
  end
  return plan.exploring
end
