-- Nests whose iterations hold long independent loops of their own, such as row sums and matrix-vector products.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local effects = require("heddle.ir.effects")
local frame = require("heddle.transform.threads.frame")
local hoist_loads = require("heddle.transform.threads.hoist_loads")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local jam_lanes = require("heddle.transform.threads.jam_lanes")
local nests = require("heddle.transform.threads.nest")
local private = require("heddle.schedule.gpu.private")
local slices = require("heddle.transform.threads.slices")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")
local warps = require("heddle.transform.threads.warps")

---How many of the accesses of a loop's body move far when an index grows by one.
---@param body Stmt[]
---@param var Var
---@param definitions Definitions
---@param near integer the most scalars that are not far
---@param addresses table<Buffer, Expr> of inner arrays, which lie anywhere
---@return integer
local function scattered(body, var, definitions, near, addresses)
  local count = 0
  for _, access in ipairs(accesses.of(body)) do
    local buffer = access.place.buffer
    local is_another = addresses[buffer] and effects.mentions(addresses[buffer], { [var] = true })
    if is_another or buffer.space == "argument" and accesses.distance(access.place, var, definitions) > near then
      count = count + 1
    end
  end
  return count
end

---Whether neighbouring threads do better to share an inner loop than to differ in the outer index `across`.
---@param plan GpuPlan
---@param body Stmt[]
---@param inner Stmt
---@param across Var
---@return boolean
local function runs_along(plan, body, inner, across)
  local range, definitions, near = inner.ranges[nests.fastest_first(inner)[1]], effects.definitions(body),
    plan.machine.near
  -- Where each iteration has its own start, as the rows of a sparse matrix do, what moves with the loop lies apart.
  local starts_vary = effects.mentions(affine.normal(range.lo, definitions), slices.following(body, across))
  local addresses = {}
  walk.stmts(body, function(stmt)
    if nests.opens_inner_array(stmt) then addresses[stmt.buffer] = stmt.address end
  end)
  local along = scattered(inner.body, range.var, definitions, near, addresses)
  local apart = math.max(scattered(inner.body, across, definitions, near, addresses),
    starts_vary and scattered(inner.body, range.var, definitions, 0, addresses) or 0)
  return along < apart or along == apart and not host.knows_ranges(plan.launch, inner)
end

---Whether threads that differ in `across` start an inner loop alike, and only read memory that lies together.
---@param plan GpuPlan
---@param body Stmt[]
---@param inner Stmt
---@param across Var
---@return boolean
local function is_alike_across(plan, body, inner, across)
  local facts = effects.of(inner.body)
  for _, name in ipairs(facts.free) do
    if name.tag == "buffer" and (name.inner or facts.written[name]) then return false end
  end
  return #inner.ranges == 1 and host.knows(plan.launch, inner.ranges[1].lo) and not plan.exploring
    and nests.is_simple(inner.body, plan.machine.slices.body_operations)
    and not walk.find(inner.body, function(stmt) return stmt.tag == "view" end)
    and scattered(inner.body, across, effects.definitions(body), plan.machine.near, {}) == 0
end

---Whether an inner loop slides a window: its next step loads what the next iteration loads at this one.
---@param plan GpuPlan
---@param inner Stmt
---@param across Var
---@return boolean
local function slides(plan, inner, across)
  local definitions = effects.definitions(plan.nest.body)
  for _, access in ipairs(accesses.of(inner.body)) do
    local offset = affine.offset(access.place, definitions)
    if math.abs(affine.factor(offset, across) * affine.factor(offset, inner.ranges[1].var)) == 1 then return true end
  end
  return false
end

---Starts a version in which a thread runs the inner loops of several iterations as one, if it can.
---@param plan GpuPlan
---@param threads integer
---@param lanes integer
---@param reason string what those share
---@return boolean
local function start_jammed(plan, threads, lanes, reason)
  local fast = plan.nest.ranges[#plan.nest.ranges]
  if ir.integer(fast.step) ~= 1 or not jam_lanes.loop(plan.nest) then return false end
  plan:add({ "threads", threads }, "neighbours differ in %s", fast.var.name)
  plan:add({ "vectorise", fast.var, lanes }, reason)
  plan:add({ "jam_lanes" }, "what is loaded once then serves them all")
  return true
end

---@param plan GpuPlan
---@param part integer of the device that the iterations must fill
local function end_unsliced(plan, part)
  plan:add({ "if_many", part }, "fewer would do better to share their inner loops")
  plan:add { "otherwise" }
end

---Versions for the calls with many iterations, whose inner loops load the same or the next element.
---@param plan GpuPlan
---@param inner Stmt
---@param across Var
local function add_alike(plan, inner, across)
  local ahead, window, many = plan.machine.lookahead, plan.machine.window, plan.machine.slices.many
  local hoists = hoist_loads(plan.launch, plan.nest.body, { registers = ahead.registers, limits = ahead })
  if hoists and slides(plan, inner, across) and start_jammed(plan, window.threads, window.lanes, "windows overlap") then
    plan:add({ "hoist_loads", window.registers }, "each thread hides the latency of the cache itself")
    plan:add({ "widen" }, "one load then serves several steps")
    plan:add({ "residents", 1 }, "the loads may fill all the registers")
    end_unsliced(plan, many)
  end
  plan:add({ "threads", plan.machine.threads }, "neighbours differ in %s, and load the same or the next element",
    across.name)
  if hoists then
    plan:add({ "hoist_loads", ahead.registers }, "each thread hides the latency of the cache itself")
    plan:add({ "residents", ahead.alike_residents }, "128 registers hold those loads")
  end
  end_unsliced(plan, many)
end

---The same, where each step of the inner loop opens an inner array.
---@param plan GpuPlan
---@param across Var
local function add_openers(plan, across)
  local limits, threads = plan.machine.openers, plan.machine.threads
  if start_jammed(plan, threads, limits.lanes, "they open the same arrays") then end_unsliced(plan, limits.many) end
  plan:add({ "threads", threads }, "neighbours differ in %s, and open the same arrays", across.name)
  end_unsliced(plan, limits.many)
end

---Whether only the data tell how long an inner loop is.
---@param plan GpuPlan
---@param body Stmt[]
---@param inner Stmt
---@return boolean
local function is_uneven(plan, body, inner)
  local indices, range = {}, inner.ranges[nests.fastest_first(inner)[1]]
  for _, outer in ipairs(plan.nest.ranges) do indices[outer.var] = true end
  return not host.knows(plan.launch, affine.normal(ir.sub(range.hi, range.lo), effects.definitions(body)), indices)
end

---Threads that share an iteration would each have to fill its large arrays.
---@param plan GpuPlan
---@param inner Stmt
---@return boolean
local function stays_private(plan, inner)
  return #frame.spilled(plan.nest.body, plan.machine) > 0 and not plan.exploring
    and host.knows_ranges(plan.launch, inner)
end

---Whether some statements have a long loop that every lane of a warp would run whole.
---@param stmts Stmt[]
---@param shared table<Stmt, boolean>
---@param least integer trips
---@return boolean
local function repeats_long_work(stmts, shared, least)
  local found = false
  walk.stmts(stmts, function(stmt)
    local is_long = stmt.tag == "while" or stmt.ranges and not nests.is_short(stmt, least)
    found = found or is_long and not walk.find({ stmt }, function(inner) return shared[inner] end) or false
    return not shared[stmt]
  end)
  return found
end

---Gives a warp the reductions that lie inside serial loops, where no slices reach.
---@param plan GpuPlan
---@return boolean done whether the plan needs no other version
local function add_warps(plan)
  local nest, shared = plan.nest, warps.shared_loops(plan.nest, plan.machine)
  if not shared or #frame.spilled(nest.body, plan.machine) > 0 then return false end
  local inner, across = shared[1], nest.ranges[nests.fastest_first(nest)[1]].var
  local length, limits = warps.length(plan.launch, nest, inner), plan.machine.slices
  local pays = length and (ir.integer(length) or math.huge) >= limits.warp_terms
    and runs_along(plan, nest.body, inner, across) and not repeats_long_work(nest.body, shared, limits.least_trips)
  if not (pays or plan.exploring) then return false end
  plan:add({ "warps", plan.exploring and 1 or limits.warp_terms },
    "lanes share the loop over %s, along which its accesses are contiguous", nests.names(inner.ranges))
  if length and ir.integer(length) or plan.exploring then return true end
  plan:add { "otherwise" }
  return false
end

---@type GpuHeuristic
return function(plan)
  local nest, limits = plan:unrolled(), plan.machine.slices
  local found = slices.of(nest, plan.machine)
  local inner = found and found.body[found.positions[1]]
  if not found then return add_warps(plan) end
  if not inner or stays_private(plan, inner) then return false end
  plan:unroll()
  plan:reorder(nests.fastest_first(nest))
  local across, names = plan.nest.ranges[#nest.ranges].var, nests.names(inner.ranges)
  local along = runs_along(plan, found.body, inner, across)
  local batch, gathers = Batch.new(plan.launch, inner.body, { { indices = {} } }), false
  for _, load in ipairs(batch.loads) do gathers = gathers or load.level > 1 end
  local uneven = is_uneven(plan, found.body, inner)
  local balances = slices.can_defer(found) and not plan:reduces() and (plan.exploring or uneven)
  if along and not uneven and is_alike_across(plan, found.body, inner, across) then
    add_alike(plan, inner, across)
  elseif not (along or uneven or plan.exploring) and walk.find(inner.body, nests.opens_inner_array) then
    add_openers(plan, across)
  end
  local is_light = #found.positions == 1 and nests.is_light(inner.body)
    and unroll.size(nest.body) <= limits.light_operations
  local function version()
    if along then
      plan:add({ "slice", "along" }, "neighbours share the loop over %s, along which its accesses are contiguous",
        names)
    else
      plan:add({ "slice", "across" }, "neighbours differ in %s; if they are too few, several share the loop over %s",
        across.name, names)
    end
    for _, rule in ipairs(nests.is_simple(inner.body, limits.body_operations) and limits.copies or {}) do
      if batch:registers() <= rule.registers then
        local count = gathers and math.min(rule.count, limits.gather_copies) or rule.count
        plan:add({ "coarsen", count }, "keeps several loads in flight")
        -- Loops whose lengths are data gain more from further threads than from those registers.
        if is_light and not balances then plan:light(plan.machine.threads) end
        return
      end
    end
  end
  if slices.can_privatise(found) then private.atomics(plan, version) end
  version()
  plan:waves(limits.waves)
  if balances then
    local longest = (plan.exploring or nests.has_long_turns(inner)) and limits.most_long_turns or limits.longest
    plan:add({ "balance", longest }, "only the data tell how long the loop over %s is", names)
    if along and slices.can_pool(found) and nests.is_simple(inner.body, limits.body_operations) then
      local pool = plan.machine.pool
      plan:add({ "pool", plan.exploring and limits.longest or pool.terms, plan.exploring and 1 or pool.iterations },
        "short loops would leave lanes idle")
    end
  end
  return true
end
