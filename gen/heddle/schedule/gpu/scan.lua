-- Scans. A thread takes several runs of consecutive iterations, as many as its registers can hold the loads of.
local Batch = require("heddle.transform.threads.batch")
local effects = require("heddle.ir.effects")
local nests = require("heddle.transform.threads.nest")

---@param plan GpuPlan
---@param site LoopSite
return function(plan, site)
  local _, why = site:trial(plan.nest, { { name = "scan" } })
  if why then return plan:add({ "serial" }, "%s", why) end
  plan:unroll()
  local nest, limits = plan.nest, plan.machine.scan
  local bytes, range = nests.carried_bytes(nest), nest.ranges[1]
  plan:add({ "scan" }, "one pass over memory")
  if not nests.is_simple(nest.body, limits.body_operations) or effects.of(nest.body).escapes then
    return plan:several({ "coarsen", bytes <= limits.light_bytes and limits.plain_rounds or 1 }, "fewer tiles to join")
  end
  local lanes = math.min(limits.lanes, nests.lanes(nest.body, range))
  local each = lanes * Batch.new(plan.launch, nest.body, { { indices = {} } }, Batch.for_scan(nest)):registers()
  if bytes <= limits.light_bytes and nests.is_light(nest.body) then
    plan:add({ "threads", limits.light_threads }, "larger tiles wait less for each other")
    plan:light(limits.light_threads)
  end
  plan:several({ "vectorise", range.var, lanes }, "for wide accesses")
  plan:several({ "coarsen", math.min(limits.rounds, limits.registers // (each + (bytes + 3) // 4)) },
    "the registers hold the loads of that many runs")
  plan:add({ "widen" }, "whole tiles load everything first, and once")
end
