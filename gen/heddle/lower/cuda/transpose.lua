-- Transposes: loops whose loads and stores disagree on the fast index. A block takes a box of the two indices, stages
-- the loads that run across it in padded shared memory, reading along their own rows, and then runs the body along the
-- others'.
local Batch = require("heddle.transform.threads.batch")
local crossing = require("heddle.transform.threads.crossing")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local Numbering = require("heddle.lower.cuda.numbering")
local simt = require("heddle.ir.simt")
local stage = require("heddle.transform.loop.stage")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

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
  local thread, rows = simt.thread, threads // along.capacity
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

---@param grid Grid
return function(grid)
  local entry, launch, loop, box = grid.entry, grid.launch, grid.nest, assert(grid.mapping.box)
  local ranges, sizes = nests.reversed(loop.ranges), { box.width, box.height }
  local boxes, long = table.move(ranges, 1, #ranges, 1, {}), ir.yes
  local digits = walk.map(ranges, function(range) return { name = range.var.name, count = entry:count(range) } end)
  for side, size in ipairs(sizes) do
    local range = ranges[side]
    long = ir.both(long, ir.le(box.least, digits[side].count))
    boxes[side] = ir.range(ir.var(range.var.name .. "_first"), range.lo, range.hi, size)
    digits[side].count = entry:value(range.var.name .. "_boxes", simt.pieces(digits[side].count, size))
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
  for _, load in ipairs((crossing(batch, loop, ranges[1], ranges[2], grid.machine.near))) do
    local place = load.place
    local padding = math.max(1, 4 // place.type.bytes)
    local tile = stage(place, axes, { name = place.buffer.name .. "_box", padding = padding, space = "scratch" })
    tile.buffer.shared, staged[load] = true, { ir.let(load.var, tile.element) }
    ir.append(stmts, ir.declare(tile.buffer))
    ir.append(fill, ir.set(tile.element, place))
  end
  local body = batch:statements(staged)
  local function passes(guarded)
    return ir.append(pass(launch, (walk.clone(fill, indices)), axes[2], axes[1], box.threads, guarded),
      simt.barrier, pass(launch, (walk.clone(body, indices)), axes[1], axes[2], box.threads, guarded))
  end
  ir.append(stmts, ir.when(whole, passes(false), passes(true)))
  local kernel = grid:sweep {
    body = stmts, number = number, size = numbering.size, threads = box.threads, reuses_shared = true,
    suffix = ("staged_%dx%d"):format(box.width, box.height),
  }
  entry:under(long, function() grid:run(kernel, grid:shape(kernel, numbering.size)) end)
end
