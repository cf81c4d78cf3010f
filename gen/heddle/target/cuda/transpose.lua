-- Loops whose loads and stores disagree on the fast index. A block takes a square of the two indices, stages the loads
-- that run across it in padded shared memory, reading along their own rows, and then runs the body along the others'.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.target.cuda.batch")
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local nest = require("heddle.target.cuda.nest")
local Numbering = require("heddle.target.cuda.numbering")
local stage = require("heddle.rewrite.stage")
local stream = require("heddle.target.cuda.stream")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local transpose = { name = "transpose", optional = true }

-- An access is coalesced if neighbours are at most this many scalars apart, as those of small records are.
local NEAR = 4
local SHORTEST, SHARED_BYTES = 12, 40 * 1024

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
    if plain and along > 0 and along <= NEAR and accesses.distance(place, fast.var) > NEAR then found[#found + 1] = load end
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
  local edge = nest.choose(options, bytes <= 4 and 64 or 32, { 16, 32 })
  local text = "blocks take squares of %d over %s, and stage %s in padded shared memory, which is contiguous along %s"
  local ranges = nest.ranges(loop, order)
  return {
    order = order, width = edge, height = edge, threads = nest.THREADS, short = stream.plan(launch, options),
    notes = {
      { loc = launch.loc, text = text:format(edge, nest.names { fast, ranges[2] }, loads[1].place.buffer.name, ranges[2].var.name) },
      { loc = launch.loc, text = ("if either has under %d indices, a thread for each iteration"):format(SHORTEST) },
    },
  }
end

---A block's pass over its square, with neighbouring threads along `along`.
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

---@param launch Launch
---@param plan CudaPlan
---@return (Function|Struct)[]
function transpose.lower(launch, plan)
  local entry, loop = Entry.new(launch), assert(nest.of(launch))
  local ranges, sizes = nest.ranges(loop, plan.order), { plan.width, plan.height }
  local squares, long = table.move(ranges, 1, #ranges, 1, {}), ir.yes
  local digits = walk.map(ranges, function(range) return { name = range.var.name, count = entry:count(range) } end)
  for side, size in ipairs(sizes) do
    local range = ranges[side]
    long = ir.both(long, ir.le(SHORTEST, digits[side].count))
    squares[side] = ir.range(ir.var(range.var.name .. "_first"), range.lo, range.hi, size)
    digits[side].count = entry:value(range.var.name .. "_squares", Numbering.pieces(digits[side].count, size))
  end
  local numbering, square = Numbering.new(entry, digits, "squares"), ir.var("square")
  local indices, stmts = numbering:indices(squares, square)
  local axes, whole = {}, ir.yes
  for side, size in ipairs(sizes) do
    local first = indices[squares[side].var]
    axes[side] = { range = ir.range(ranges[side].var, first, ranges[side].hi), capacity = size }
    whole = ir.both(whole, ir.le(ir.add(first, size), ranges[side].hi))
  end
  local fill, staged, batch = {}, {}, Batch.new(launch, loop.body, { { indices = {} } })
  for _, load in ipairs(crossing(batch, loop, ranges[1], ranges[2])) do
    local place = load.place
    local padding = math.max(1, 4 // place.type.bytes)
    local tile = stage(place, axes, { name = place.buffer.name .. "_square", padding = padding, space = "scratch" })
    tile.buffer.qualifier, staged[load] = "__shared__", { ir.let(load.var, tile.element) }
    ir.append(stmts, ir.declare(tile.buffer))
    ir.append(fill, ir.set(tile.element, place))
  end
  local body = batch:statements(staged)
  local function passes(guarded)
    return ir.append(pass(launch, (walk.clone(fill, indices)), axes[2], axes[1], plan.threads, guarded),
      ir.line("__syncthreads();"), pass(launch, (walk.clone(body, indices)), axes[1], axes[2], plan.threads, guarded))
  end
  ir.append(stmts, ir.when(whole, passes(false), passes(true)))
  local kernel = entry:kernel {
    body = { ir.let(square, ir.native(types.i64, "hd_block()")), ir.when(ir.lt(square, numbering.size), stmts) },
    threads = plan.threads, suffix = "staged",
  }
  entry:under(long, function()
    entry:start(kernel, entry:shape("hd_shape{%s, %s, 0}", numbering.size, plan.threads))
    entry:leave()
  end)
  if long.value ~= true then stream.add(entry, plan.short) end
  return entry:functions()
end

return transpose
