-- Loops whose loads and stores disagree on the fast index. A block takes a box of the two indices, stages the loads
-- that run across it in padded shared memory, reading along their own rows, and then runs the body along the others'.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.target.cuda.batch")
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local nest = require("heddle.target.cuda.nest")
local Numbering = require("heddle.target.cuda.numbering")
local stage = require("heddle.transform.loop.stage")
local stream = require("heddle.target.cuda.stream")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local transpose = { name = "transpose", optional = true }

-- An access is coalesced if neighbours are at most this many scalars apart, as those of small records are.
local NEAR = 4
local SHORTEST, SHARED_BYTES = 12, 40 * 1024

-- From this length on a box is larger: a row of it that does not start on a sector shares its ends with other blocks.
local LONG = 1024

---What a block takes of the two indices, if neither has fewer than `least`.
---@class TransposeBox
---@field width integer
---@field height integer
---@field threads integer
---@field least integer

---The loads that are coalesced along `across` and not along `fast`, and that every iteration makes.
---@param batch Batch of one iteration
---@param loop Stmt
---@param fast Range
---@param across Range
---@return Transfer[]
local function crossing(batch, loop, fast, across)
  local found, indices = {}, {}
  for _, range in ipairs(loop.ranges) do indices[range.var] = true end
  for _, load in ipairs(batch.loads) do
    local place = load.place
    local along = accesses.distance(place, across.var)
    local plain = Batch.is_fixed(batch.launch, place, indices)
    if plain and along > 0 and along <= NEAR and accesses.distance(place, fast.var) > NEAR then
      found[#found + 1] = load
    end
  end
  return found
end

---The loop's ranges from the fastest, but first one along which its first store is coalesced.
---@param loop Stmt
---@return integer[]
local function stores_first(loop)
  local order = nest.fastest_first(loop)
  for _, access in ipairs(accesses.of(loop.body)) do
    for position = 1, access.write and access.place.buffer.space == "argument" and #order or 0 do
      local distance = accesses.distance(access.place, loop.ranges[order[position]].var)
      if distance > 0 and distance <= NEAR then
        table.insert(order, 1, table.remove(order, position))
        return order
      end
    end
  end
  return order
end

---@param range Range
---@return boolean
local function is_long(range)
  return ir.integer(range.step) == 1 and (affine.trips(range) or SHORTEST) >= SHORTEST
end

---@param launch Launch
---@param options CudaOptions
---@return CudaPlan?
function transpose.plan(launch, options)
  local loop = nest.free(launch)
  if not loop or #(loop.carries or {}) > 0 or not nest.is_simple(loop.body) then return nil end
  local order, best, loads = stores_first(loop), nil, {}
  local fast, batch = loop.ranges[order[1]], Batch.new(launch, loop.body, { { indices = {} } })
  for position = 2, is_long(fast) and #order or 0 do
    local range = loop.ranges[order[position]]
    local found = is_long(range) and crossing(batch, loop, fast, range) or {}
    if #found > #loads then best, loads = position, found end
  end
  local bytes = 0
  for _, load in ipairs(loads) do bytes = bytes + load.var.type.bytes end
  if not best or bytes * 32 * 33 > SHARED_BYTES then return nil end
  table.insert(order, 2, table.remove(order, best))
  local edge, ranges = nest.choose(options, bytes <= 4 and 64 or 32, { 16, 32 }), nest.ranges(loop, order)
  local boxes = { { width = edge, height = edge, threads = nest.THREADS, least = SHORTEST } }
  local height = bytes * 2 * edge * 65 <= SHARED_BYTES and 64 or 32
  local may_be_long = math.min(affine.trips(ranges[1]) or LONG, affine.trips(ranges[2]) or LONG) >= LONG
  if may_be_long and bytes * 2 * edge * (height + 1) <= SHARED_BYTES then
    local least = nest.choose(options, LONG, { 20, LONG })
    table.insert(boxes, 1, { width = 2 * edge, height = height, threads = 2 * nest.THREADS, least = least })
  end
  local sizes = walk.map(boxes, function(box) return ("%d by %d"):format(box.width, box.height) end)
  local text = ("blocks take boxes of %s over %s, and stage %s in padded shared memory, as it is contiguous along %s")
    :format(table.concat(sizes, " or "), nest.names { fast, ranges[2] }, loads[1].place.buffer.name, ranges[2].var.name)
  return {
    order = order, boxes = boxes, short = stream.plan(launch, options),
    notes = {
      { loc = launch.loc, text = text },
      { loc = launch.loc, text = ("if either has under %d indices, a thread for each iteration"):format(SHORTEST) },
    },
  }
end

---A block's pass over its box, with neighbouring threads along `along`.
---@param launch Launch
---@param body Stmt[]
---@param along StageAxis
---@param down StageAxis
---@param threads integer
---@param guarded boolean
---@return Stmt[]
local function pass(launch, body, along, down, threads, guarded)
  local index, first, instances = ir.with(along.range.var), ir.with(down.range.var), {}
  local thread, rows = ir.native(types.u32, "threadIdx.x"), threads // along.capacity
  for row = 0, down.capacity - 1, rows do
    instances[#instances + 1] = {
      indices = { [along.range.var] = index, [down.range.var] = ir.add(first, row) },
      guard = guarded and ir.both(ir.lt(index, along.range.hi), ir.lt(ir.add(first, row), down.range.hi)) or nil,
    }
  end
  return ir.append({
    ir.let(index, ir.add(along.range.lo, ir.cast(types.i64, ir.rem(thread, along.capacity)))),
    ir.let(first, ir.add(down.range.lo, ir.cast(types.i64, ir.div(thread, along.capacity)))),
  }, Batch.new(launch, body, instances):statements())
end

---@param entry Entry
---@param loop Stmt
---@param ranges Range[]
---@param box TransposeBox
---@return boolean ended whether the box takes every call
local function lower_box(entry, loop, ranges, box)
  local launch, sizes = entry.launch, { box.width, box.height }
  local boxes, long = table.move(ranges, 1, #ranges, 1, {}), ir.yes
  local digits = walk.map(ranges, function(range) return { name = range.var.name, count = entry:count(range) } end)
  for side, size in ipairs(sizes) do
    local range = ranges[side]
    long = ir.both(long, ir.le(box.least, digits[side].count))
    boxes[side] = ir.range(ir.var(range.var.name .. "_first"), range.lo, range.hi, size)
    digits[side].count = entry:value(range.var.name .. "_boxes", Numbering.pieces(digits[side].count, size))
  end
  local numbering, number = Numbering.new(entry, digits, "boxes"), ir.var("box")
  local indices, stmts = numbering:indices(boxes, number)
  local axes, whole = {}, ir.yes
  for side, size in ipairs(sizes) do
    local first = indices[boxes[side].var]
    axes[side] = { range = ir.range(ranges[side].var, first, ranges[side].hi), capacity = size }
    whole = ir.both(whole, ir.le(ir.add(first, size), ranges[side].hi))
  end
  local fill, staged, batch = {}, {}, Batch.new(launch, loop.body, { { indices = {} } })
  for _, load in ipairs(crossing(batch, loop, ranges[1], ranges[2])) do
    local place = load.place
    local padding = math.max(1, 4 // place.type.bytes)
    local tile = stage(place, axes, { name = place.buffer.name .. "_box", padding = padding, space = "scratch" })
    tile.buffer.qualifier, staged[load] = "__shared__", { ir.let(load.var, tile.element) }
    ir.append(stmts, ir.declare(tile.buffer))
    ir.append(fill, ir.set(tile.element, place))
  end
  local body = batch:statements(staged)
  local function passes(guarded)
    return ir.append(pass(launch, (walk.clone(fill, indices)), axes[2], axes[1], box.threads, guarded),
      ir.line("__syncthreads();"), pass(launch, (walk.clone(body, indices)), axes[1], axes[2], box.threads, guarded))
  end
  ir.append(stmts, ir.when(whole, passes(false), passes(true)))
  local kernel = entry:kernel {
    body = { ir.let(number, ir.native(types.i64, "hd_block()")), ir.when(ir.lt(number, numbering.size), stmts) },
    threads = box.threads, suffix = ("staged_%dx%d"):format(box.width, box.height),
  }
  entry:under(long, function()
    entry:start(kernel, entry:shape("hd_shape{%s, %s, 0}", numbering.size, box.threads))
    entry:leave()
  end)
  return long.value == true
end

---@param launch Launch
---@param plan CudaPlan
---@return (Function|Struct)[]
function transpose.lower(launch, plan)
  local entry, loop, ended = Entry.new(launch), assert(nest.of(launch)), false
  for _, box in ipairs(plan.boxes) do ended = ended or lower_box(entry, loop, nest.ranges(loop, plan.order), box) end
  if not ended then stream.add(entry, plan.short) end
  return entry:functions()
end

return transpose
