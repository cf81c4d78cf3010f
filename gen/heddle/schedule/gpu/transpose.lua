-- Transposes: nests whose loads and stores disagree on the fast index.
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local crossing = require("heddle.transform.threads.crossing")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local stream = require("heddle.schedule.gpu.stream")
local transposition = require("heddle.analysis.transposition")

---The loop's ranges from the fastest, but first one along which its first store is coalesced.
---@param loop Stmt
---@param near integer
---@return integer[]
local function stores_first(loop, near)
  local order = nests.fastest_first(loop)
  local first = transposition.along_stores(loop, near, order, "argument") or order[1]
  local sorted = { first }
  for _, position in ipairs(order) do sorted[#sorted + 1] = position ~= first and position or nil end
  return sorted
end

---@type GpuHeuristic
return function(plan)
  local nest, machine, limits = plan:unrolled(), plan.machine, plan.machine.transpose
  if #nest.ranges < 2 or not nests.is_simple(nest.body, limits.body_operations) then return false end
  local function has(range, count) return ir.integer(range.step) == 1 and (affine.trips(range) or count) >= count end
  local order, best, loads, bytes = stores_first(nest, machine.near), nil, {}, 0
  local fast, batch = nest.ranges[order[1]], Batch.new(plan.launch, nest.body, { { indices = {} } })
  for position = 2, has(fast, limits.shortest) and #order or 0 do
    local found, size = crossing(batch, nest, fast, nest.ranges[order[position]], machine.near)
    if #found > #loads and has(nest.ranges[order[position]], limits.shortest) then
      best, loads, bytes = position, found, size
    end
  end
  if not best or bytes * limits.edge * (limits.edge + 1) > limits.shared_bytes then return false end
  table.insert(order, 2, table.remove(order, best))
  local across, edge = nest.ranges[order[2]], bytes <= 4 and limits.narrow_edge or limits.edge
  plan:unroll()
  plan:reorder(order, "the stores run along %s")
  local function box(width, height, threads, least)
    plan:add({ "transpose", width, height, threads, least }, "%s is contiguous along %s", loads[1].place.buffer.name,
      across.var.name)
    plan:waves(limits.waves)
  end
  local function fits(width, height) return bytes * width * (height + 1) <= limits.shared_bytes end
  local height = fits(2 * edge, 2 * limits.edge) and 2 * limits.edge or limits.edge
  if has(fast, limits.long) and has(across, limits.long) and fits(2 * edge, height) then
    box(2 * edge, height, 2 * machine.threads, limits.long)
    if affine.trips(fast) and affine.trips(across) then return true end
    plan:add { "otherwise" }
  end
  box(edge, edge, machine.threads, limits.shortest)
  if affine.trips(fast) and affine.trips(across) then return true end
  plan:add { "otherwise" }
  return stream(plan)
end
