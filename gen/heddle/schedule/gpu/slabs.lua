-- Nests in which each index of one range owns a small contiguous slab of its arrays, as in a batch of small products.
local affine = require("heddle.analysis.affine")
local match = require("heddle.transform.threads.product.match")
local nests = require("heddle.transform.threads.nest")
local phases = require("heddle.transform.threads.slabs.phases")
local simt = require("heddle.ir.simt")
local slabs = require("heddle.transform.threads.slabs")
local tilings = require("heddle.transform.threads.product.tiling")
local walk = require("heddle.ir.walk")

---Whether the loop's own accesses would be scattered, or would read the same elements again and again.
---@param plan GpuPlan
---@param work SlabWork
---@return boolean
local function pays(plan, work)
  local limits, largest, fetched, loop = plan.machine.slabs, 0, false, work.loops[1]
  for _, slab in ipairs(work.slabs) do
    largest, fetched = math.max(largest, slab.size * slab.buffer.element.bytes), fetched or slab.fetched
  end
  if #loop.ranges == 0 or largest <= limits.small_bytes then return largest > limits.small_bytes end
  local product = match.product(plan.launch, plan.nest)
  if product and #product.batch == 0 and (product.most_depth or math.huge) >= limits.shared_factor_depth then
    return false
  end
  local fixed, inner = true, false
  walk.stmts(loop.body, function(stmt)
    if stmt.ranges then inner, fixed = true, fixed and phases.are_fixed(stmt.ranges) end
  end)
  return fetched and inner and fixed
end

---The most, up to `most`, that covers a range in as few pieces with as little to spare.
---@param range Range
---@param most integer
---@return integer
local function balanced(range, most)
  local trips = assert(affine.trips(range))
  local pieces = (trips + most - 1) // most
  return (trips + pieces - 1) // pieces
end

---The longer the sums, the more of its loads a thread must share for shared memory to keep up with global memory.
---@param loop Stmt
---@param limits table
---@return RegisterTile
local function register_tile(loop, limits)
  local found = phases.product(loop)
  if not found then return { rows = 1, columns = 1 } end
  local depth, bytes, rows = 1, tilings.sum_bytes(found), nil
  for _, range in ipairs(found.inner.ranges) do depth = depth * (affine.trips(range) or limits.whole_depth) end
  for _, rule in ipairs(limits.rows) do rows = rows or depth >= rule.depth and rule.count end
  local columns = math.max(1, simt.WIDE_BYTES // bytes)
  rows = math.max(1, math.min(rows, limits.sum_bytes // (bytes * columns)))
  return {
    rows = balanced(loop.ranges[found.rows[#found.rows]], rows), columns = balanced(loop.ranges[found.column], columns),
  }
end

---@param work SlabWork
---@param items integer threads that work on a slab
---@param limits table
---@return integer slabs in a block
local function count_of(work, items, limits)
  -- In these steps, the slabs of every block start at a multiple of 16 bytes.
  local unit = 1
  for _, slab in ipairs(work.slabs) do
    while unit * slab.size * slab.buffer.element.bytes % simt.WIDE_BYTES ~= 0 do unit = 2 * unit end
  end
  if items == 1 then unit = simt.WARP end
  local most = math.min(limits.usual_bytes // slabs.bytes_of(work), limits.most_threads // items)
  local count = math.max(unit, most // unit * unit)
  while count * items < limits.fewest_threads do count = count + unit end
  return count
end

---@param plan GpuPlan
---@param work SlabWork
---@param kind "whole"|"phases"
---@return boolean fits
local function add(plan, work, kind)
  local limits, tiles, items = plan.machine.slabs, {}, 1
  for position, loop in ipairs(work.loops) do
    tiles[position] = register_tile(loop, limits)
    items = math.max(items, phases.items(loop, tiles[position]))
  end
  local count = count_of(work, items, limits)
  if slabs.block_bytes(work, count) > slabs.room(plan.nest, plan.machine) then return false end
  local threads = math.min(limits.most_threads, (count * items + simt.WARP - 1) // simt.WARP * simt.WARP)
  local names = table.concat(walk.map(work.slabs, function(slab) return slab.buffer.name end), ", ")
  plan:add({ "slabs", work.range.var, count, threads, kind }, "each %s owns a slab of %s", work.range.var.name, names)
  for position, tile in ipairs(tiles) do
    local ranges = work.loops[position].ranges
    if #tiles > 1 or tile.rows * tile.columns > 1 then
      plan:add({ "register_tile", tile.rows, tile.columns }, "threads share out %s", nests.names(ranges))
    end
  end
  plan:waves(limits.waves)
  return true
end

---@type GpuHeuristic
return function(plan)
  for position = 1, #plan.nest.ranges do
    local work = slabs.work_of(plan.launch, plan.nest, position)
    if work and #work.slabs > 0 and (plan.exploring or pays(plan, work)) then
      local is_large = plan.exploring or slabs.bytes_of(work) > plan.machine.slabs.one_thread_bytes
      local phased = is_large and #plan.nest.ranges == 1 and slabs.work_of(plan.launch, plan.nest, position, true)
      if add(plan, phased or work, phased and "phases" or "whole") then return true end
    end
  end
  return false
end
