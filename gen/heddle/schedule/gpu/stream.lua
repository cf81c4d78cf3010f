-- Any nest whose iterations may run in any order. Neighbouring threads take neighbouring elements, and where the body
-- is short a thread takes enough iterations for the device to reach its bandwidth.
local accesses = require("heddle.analysis.accesses")
local aliasing = require("heddle.analysis.aliasing")
local align = require("heddle.transform.threads.align")
local Batch = require("heddle.transform.threads.batch")
local compact = require("heddle.transform.threads.compact")
local effects = require("heddle.ir.effects")
local frame = require("heddle.transform.threads.frame")
local hoist_loads = require("heddle.transform.threads.hoist_loads")
local host = require("heddle.analysis.host")
local interleave = require("heddle.transform.threads.interleave")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local private = require("heddle.schedule.gpu.private")
local unroll = require("heddle.transform.loop.unroll")
local unroll_bounded = require("heddle.transform.threads.unroll_bounded")
local walk = require("heddle.ir.walk")
local wide_accesses = require("heddle.transform.threads.wide")

local BRANCHING = { sin = true, cos = true, tan = true, pow = true }

---@param plan GpuPlan
---@param lanes integer
---@return Batch batch, Runs runs
local function trial(plan, lanes)
  local body, range = plan.nest.body, plan.nest.ranges[#plan.nest.ranges]
  local first, instances, shift = ir.var("first"), {}, nests.shift(body, range)
  for lane = 0, lanes - 1 do instances[lane + 1] = { indices = { [range.var] = ir.add(first, lane - shift) } } end
  local batch = Batch.new(plan.launch, body, instances, { sink_stores = true })
  local pitch = nests.pitch(range, lanes)
  return batch, wide_accesses.of(batch, { vars = { [first] = true }, origin = ir.expr(0), lanes = pitch })
end

---@param plan GpuPlan
---@param batch Batch
---@param most integer
local function coarsen(plan, batch, most)
  local limits, bytes, copies = plan.machine.stream, batch:new_bytes(), 1
  local wanted = plan.launch.live and limits.queued_bytes_in_flight or limits.bytes_in_flight
  if plan:reduces() then wanted = limits.reduction_bytes_in_flight end
  local size = unroll.size(plan.nest.body) * #batch.bodies
  while bytes > 0 and copies < most and 2 * copies * bytes <= wanted
    and 2 * copies * size <= limits.copied_operations do
    copies = 2 * copies
  end
  plan:several({ "coarsen", copies }, "keeps %d bytes in flight", copies * bytes)
end

---@param plan GpuPlan
---@param threads? integer
local function bind(plan, threads)
  local ranges = plan.nest.ranges
  plan:add({ "threads", threads or plan.machine.threads }, "neighbours differ in %s", ranges[#ranges].var.name)
end

---@param plan GpuPlan
---@param threads? integer
local function narrow(plan, threads)
  local limits = plan.machine.stream
  bind(plan, threads)
  if nests.is_simple(plan.nest.body, limits.operations) then
    coarsen(plan, (trial(plan, 1)), plan:reduces() and limits.reduction_copies or limits.copies)
  end
end

---Whether the loads that move with an inner loop all run along memory, and whether all threads make the same ones.
---@param plan GpuPlan
---@return boolean along, boolean alike
local function inner_loads(plan)
  local nest = plan.nest
  local fast, definitions, found, alike = nest.ranges[#nest.ranges].var, effects.definitions(nest.body), false, true
  for _, access in ipairs(accesses.of(nest.body)) do
    local place, inner = access.place, access.ranges[#access.ranges]
    local distance = inner and place.buffer.space == "argument" and accesses.distance(place, inner.var, definitions)
      or 0
    if distance > 0 then
      local is_steady = aliasing.is_steady(place.buffer, plan.launch.body)
        or distance == 1 and Batch.is_input(plan.launch, place.buffer)
      if is_steady and distance ~= 1 then return false, false end
      found = found or is_steady and host.knows(plan.launch, inner.lo) and not effects.is_open(place)
      alike = alike and is_steady and accesses.distance(place, fast, definitions) == 0
    end
  end
  return found, found and alike
end

---Whether each thread's inner loop runs along a row of its own. A sector then serves several steps, but with all the
---threads that a multiprocessor can hold, the cache has lost it by the next.
---@param plan GpuPlan
---@return boolean
local function reads_own_rows(plan)
  local nest = plan.nest
  local fast, definitions = nest.ranges[#nest.ranges].var, effects.definitions(nest.body)
  for _, access in ipairs(accesses.of(nest.body)) do
    local place, inner = access.place, access.ranges[#access.ranges]
    if inner and not access.conditional and aliasing.is_steady(place.buffer, plan.launch.body)
      and place.buffer.space == "argument" and accesses.distance(place, inner.var, definitions) == 1 then
      local apart = accesses.distance(place, fast, definitions)
      if apart > plan.machine.near and apart < math.huge then return true end
    end
  end
  return false
end

---A thread for each iteration.
---@param plan GpuPlan
local function plain(plan)
  local nest, near, apart = plan.nest, plan.machine.near, false
  for _, loop in ipairs(nest.body) do
    for _, access in ipairs(align.applies(plan.launch, loop) and accesses.of(loop.body) or {}) do
      local across = accesses.distance(access.place, nest.ranges[#nest.ranges].var)
      apart = apart or across > 0 and across <= near and accesses.distance(access.place, loop.ranges[1].var) > near
    end
  end
  if apart then plan:add({ "align" }, "neighbours' accesses coalesce only at the same step of an inner loop") end
  bind(plan)
end

---Whether an inner loop loads something only under a condition.
---@param plan GpuPlan
---@return boolean
local function loads_in_branches(plan)
  for _, access in ipairs(accesses.of(plan.nest.body)) do
    local is_load = not access.write and access.place.buffer.space == "argument"
    if is_load and access.conditional and #access.ranges > 0 then return true end
  end
  return false
end

---Versions for a body with long serial loops.
---@param plan GpuPlan
local function pipelined(plan)
  local limits, along, alike = plan.machine.lookahead, inner_loads(plan)
  local function ahead(reason)
    bind(plan, plan:reduces() and limits.reduction_threads or nil)
    plan:add({ "hoist_loads", limits.registers }, reason)
    plan:add({ "residents", 1 }, "the loads may fill all the registers")
  end
  if along then
    ahead("an inner loop runs along memory")
    plan:add({ "widen" }, "one load then serves several of its steps")
    if alike and loads_in_branches(plan) then
      plan:add({ "if_few", limits.few }, "many threads do better to hide the loads that cannot move")
    end
    plan:add { "otherwise" }
  end
  if not alike then
    ahead("each thread hides the latency of memory itself")
    plan:add({ "if_few", limits.few }, "many threads hide it for each other")
    plan:add { "otherwise" }
  end
  local short = { registers = limits.branch_registers, limits = limits }
  if alike and loads_in_branches(plan) and hoist_loads(plan.launch, plan.nest.body, short) then
    bind(plan)
    return plan:add({ "hoist_loads", short.registers }, "a few steps share the work of the loop")
  end
  local options = { registers = limits.row_registers, limits = limits }
  local has_rows = not along and reads_own_rows(plan) and hoist_loads(plan.launch, plan.nest.body, options)
  if not has_rows then return plain(plan) end
  bind(plan)
  plan:add({ "hoist_loads", limits.row_registers }, "several steps use a sector of a row while it is in the cache")
  plan:add({ "residents", limits.row_residents }, "80 registers hold those loads")
end

---Whether an iteration stores a few results to one array, with sines or the like between them. Those have branches,
---past which nvcc moves no store, and the parts of a sector then reach the cache far apart.
---@param plan GpuPlan
---@return boolean
local function has_parted_stores(plan)
  local stores = trial(plan, 1).stores
  if plan:reduces() or #stores < 2 or #stores > plan.machine.near then return false end
  for _, store in ipairs(stores) do
    if store.place.buffer ~= stores[1].place.buffer then return false end
  end
  return walk.any(plan.nest.body, function(expr) return expr.tag == "call" and BRANCHING[expr.name] end)
end

---@param plan GpuPlan
local function batched(plan)
  local nest, limits = plan.nest, plan.machine.stream
  local fast = nest.ranges[#nest.ranges]
  local lanes = nests.lanes(nest.body, fast)
  if lanes * unroll.size(nest.body) > limits.operations or plan:reduces() and #nest.ranges > 1 then lanes = 1 end
  local batch, wide = trial(plan, lanes)
  if not wide_accesses.pay(batch, wide, lanes) then
    if has_parted_stores(plan) then
      bind(plan)
      plan:add({ "widen" }, "an iteration's stores then go together")
      plan:add { "otherwise" }
    end
    return narrow(plan)
  end
  bind(plan)
  plan:several({ "vectorise", fast.var, lanes }, "fills 16 bytes")
  coarsen(plan, batch, limits.copies)
  plan:add({ "widen" }, "neighbouring elements make %d wide accesses", wide.count)
  -- A sum gets a second kernel that deals the iterations alike.
  if nests.rounds_by_order(nest) or #wide.conditions == 0 then return end
  plan:add { "otherwise" }
  narrow(plan)
end

---Whether a long body without loops stores only runs of elements, and loads no more than fits in registers.
---@param plan GpuPlan
---@return boolean
local function has_own_runs(plan)
  local limits = plan.machine.unroll
  if plan:reduces() or not nests.is_simple(plan.nest.body, limits.register_operations) then return false end
  local batch, wide = trial(plan, 1)
  return #batch.stores > 0 and wide_accesses.are_all_stores(batch, wide) and #wide.conditions > 0
    and 4 * batch:registers() <= limits.register_bytes
end

---@type GpuHeuristic
return function(plan)
  plan:unroll()
  plan:reorder(nests.fastest_first(plan.nest))
  local compacted = compact(plan.nest)
  if compacted then
    plan:add({ "compact" }, "the lanes that fail the test would idle")
    plan.nest = compacted
  end
  if private.copies(plan, narrow) then return true end
  local bounded = unroll_bounded(plan.nest.body, plan.machine.unroll)
  if bounded then
    plan:add({ "unroll_bounded" }, "a local array then stays in registers")
    plan.nest = ir.with(plan.nest, { body = bounded })
  end
  local nest, machine = plan.nest, plan.machine
  local ahead = { registers = machine.lookahead.registers, limits = machine.lookahead }
  if frame.overflows(nest, machine) then
    local threads, _, bytes = machine.frame.threads, frame.spilled(nest.body, machine)
    bytes = bytes + nests.carried_bytes(nest)
    while threads > 1 and threads * bytes > machine.frame.workspace_bytes and bytes < nests.VAST do
      threads = threads // 2
    end
    plan:add({ "threads", threads }, "the workspace may hold few, which small blocks spread over the device")
  elseif interleave(nest.body, machine.chains.steps, machine.chains) then
    plan:add({ "interleave", machine.chains.steps }, "each load of a step waits for the one before")
    bind(plan)
    plan:add({ "residents", machine.chains.residents }, "the chains need the registers")
  elseif hoist_loads(plan.launch, nest.body, ahead) then
    pipelined(plan)
  elseif nests.is_simple(nest.body, machine.stream.operations)
    and nests.carried_bytes(nest) <= machine.stream.carry_bytes then
    batched(plan)
  else
    if has_own_runs(plan) then
      bind(plan)
      plan:add({ "widen" }, "an iteration loads and stores whole runs of elements")
      plan:add { "otherwise" }
    end
    plain(plan)
  end
  return true
end
