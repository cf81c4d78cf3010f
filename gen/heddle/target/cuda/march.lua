-- Stencils: loops in which iterations along a slow index load the same elements. A thread marches a few steps along
-- that index and keeps what it has loaded in registers, and a block covers a patch of the two fastest of the others, so
-- that its threads share cache lines.
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.target.cuda.batch")
local effects = require("heddle.ir.effects")
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local nest = require("heddle.target.cuda.nest")
local Numbering = require("heddle.target.cuda.numbering")
local runs = require("heddle.target.cuda.runs")
local stream = require("heddle.target.cuda.stream")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local march = { name = "march", optional = true }

local STEPS, MOST_OPERATIONS = 4, 1200

-- What the loads of a march may fill. They are not all live at once, so the lesser figure fits in 64 registers.
local LIGHT_REGISTERS, MOST_REGISTERS = 80, 112

-- The most iterations in a plane of a band: a march then finds in the cache the planes that it shares with the last.
local BAND_ITERATIONS = 5 << 16

local PATCH_WIDTH = 64

-- Narrow kernels start their rows at a multiple of this many scalars, so that warps do not straddle sectors.
local ROW_ALIGNMENT = 16

---@param fast Range
---@param first Operand the fast index of the first lane
---@param slow Range
---@param start Operand the first index of the march
---@param variant Variant
---@param guarded? boolean
---@return Instance[]
local function instances_of(fast, first, slow, start, variant, guarded)
  local instances = {}
  for step = 0, variant.copies - 1 do
    for lane = 0, variant.lanes - 1 do
      local index = ir.add(first, lane)
      local guard = ir.both(lane == variant.lanes - 1 and ir.yes or ir.le(fast.lo, index),
        lane == 0 and ir.yes or ir.lt(index, fast.hi))
      instances[#instances + 1] = {
        indices = { [fast.var] = index, [slow.var] = ir.add(start, ir.mul(step, slow.step)) },
        guard = guarded and variant.lanes > 1 and guard or nil,
      }
    end
  end
  return instances
end

---@param launch Launch
---@param body Stmt[]
---@param fast Range
---@param slow Range
---@param variant Variant
---@return Batch batch, Runs runs
local function trial(launch, body, fast, slow, variant)
  local first = ir.var("first")
  local instances = instances_of(fast, ir.sub(first, nest.shift(body, fast)), slow, slow.var, variant)
  local batch = Batch.new(launch, body, instances, { sink_stores = true })
  return batch, runs.of(batch, { vars = { [first] = true }, origin = ir.expr(0), lanes = variant.lanes })
end

---How many loads a second step along a range saves, of those that move along it.
---@param launch Launch
---@param body Stmt[]
---@param fast Range
---@param slow Range
---@return integer
local function saving(launch, body, fast, slow)
  local function moving(copies)
    local count = 0
    for _, load in ipairs(trial(launch, body, fast, slow, { lanes = 1, copies = copies }).loads) do
      if effects.mentions(load.place, { [slow.var] = true }) then count = count + 1 end
    end
    return count
  end
  return 2 * moving(1) - moving(2)
end

---The longest march that fits in registers.
---@param launch Launch
---@param body Stmt[]
---@param fast Range
---@param slow Range
---@param lanes integer
---@return Variant?
local function fitting(launch, body, fast, slow, lanes)
  for _, steps in ipairs { STEPS, STEPS // 2 } do
    local variant = { lanes = lanes, copies = steps, wide = lanes > 1 or nil }
    if lanes * steps * unroll.size(body) <= MOST_OPERATIONS then
      local batch, wide = trial(launch, body, fast, slow, variant)
      if lanes > 1 and not stream.pays(batch, wide, lanes) then return nil end
      variant.light = batch:registers() <= LIGHT_REGISTERS and nest.is_light(body) or nil
      if batch:registers() <= MOST_REGISTERS then return variant end
    end
  end
end

---@param launch Launch
---@param options CudaOptions
---@return CudaPlan?
function march.plan(launch, options)
  local loop = nest.free(launch)
  if not loop or #loop.ranges < 2 or #(loop.carries or {}) > 0 or not nest.is_simple(loop.body, 400) then return nil end
  local order, best, most = nest.fastest_first(loop, options), nil, 1
  local fast = loop.ranges[order[1]]
  for position = 2, #order do
    local range = loop.ranges[order[position]]
    local saved = (affine.trips(range) or STEPS) >= STEPS and saving(launch, loop.body, fast, range) or 0
    if saved >= most then best, most = position, saved end
  end
  if not best then return nil end
  table.insert(order, table.remove(order, best))
  local ranges = nest.ranges(loop, order)
  local slow, lanes = ranges[#ranges], math.min(4, nest.lanes(loop.body, fast))
  local narrow = fitting(launch, loop.body, fast, slow, 1)
  if not narrow then return nil end
  local variants = { lanes > 1 and fitting(launch, loop.body, fast, slow, lanes) or nil }
  variants[#variants + 1] = narrow
  for _, variant in ipairs(variants) do variant.copies = nest.choose(options, variant.copies, { 1, 2, 3 }) end
  local plan = {
    order = order, variants = variants, threads = nest.choose(options, nest.THREADS, { 64, 256 }),
    patch = #ranges > 2 and nest.choose(options, PATCH_WIDTH, { 4, 32, 64 }) or nil,
    band = nest.choose(options, BAND_ITERATIONS, { 1, 600 }), notes = {},
  }
  local function note(format, ...) table.insert(plan.notes, { loc = launch.loc, text = format:format(...) }) end
  note("blocks of %d threads over %s; neighbouring threads differ in %s, which moves least through memory",
    plan.threads, nest.names({ fast, #ranges > 2 and ranges[2] or nil }), fast.var.name)
  note("a thread marches %d steps along %s, since each step finds %d of its loads in registers", narrow.copies,
    slow.var.name, most)
  if #variants > 1 then note("where the rows are aligned, %d lanes a thread, with wide accesses", lanes) end
  return plan
end

---Numbers the threads: by patches if the plan has them, and in a patch by rows. A band of patches makes all its marches
---before the next band starts.
---@param entry Entry
---@param plan CudaPlan
---@param counts Expr[] of each range, in threads
---@param names string[]
---@param lanes integer
---@return Numbering numbering
---@return fun(values: Expr[]): Expr[] positions along each range, from the digits; the first two may be past the end
local function number_threads(entry, plan, counts, names, lanes)
  local digits = walk.map(counts, function(count, position) return { name = names[position], count = count } end)
  if not plan.patch then return Numbering.new(entry, digits), function(values) return values end end
  local width = entry:value("width", ir.native(types.i64, "hd_patch_width(%s, %s)", counts[1], plan.patch))
  local height = entry:value("height", ir.call("max", ir.call("min", ir.div(plan.threads, width), counts[2]), 1))
  digits[1].count = entry:value(names[1] .. "_patches", Numbering.pieces(counts[1], width))
  digits[2].count = entry:value(names[2] .. "_patches", Numbering.pieces(counts[2], height))
  local patches = digits[2].count
  local bands = entry:value("bands", ir.native(types.i64, "hd_bands(%s, %s, %s)", patches,
    ir.mul(ir.mul(counts[1], lanes), height), plan.band))
  digits[2].count = entry:value("band_patches", Numbering.pieces(patches, bands))
  local ordered = {
    { name = "column", count = width }, { name = "row", count = height }, digits[1], digits[2], digits[#digits],
    { name = "band", count = bands }, table.unpack(digits, 3, #digits - 1),
  }
  return Numbering.new(entry, ordered), function(values)
    local patch = ir.add(ir.mul(values[6], digits[2].count), values[4])
    local along = { ir.add(ir.mul(values[3], width), values[1]), ir.add(ir.mul(patch, height), values[2]) }
    return ir.append(along, { table.unpack(values, 7) }, values[5])
  end
end

---@param entry Entry
---@param loop Stmt
---@param plan CudaPlan
---@param variant Variant
local function lower_variant(entry, loop, plan, variant)
  local ranges, lanes = nest.ranges(loop, plan.order), variant.lanes
  local fast, counts = ranges[1], walk.map(ranges, function(range) return entry:count(range) end)
  local lead, shift = nest.lead(entry, loop.body, fast, lanes > 1 and lanes or ROW_ALIGNMENT)
  if lanes == 1 then lead, shift = entry:value("lead", ir.select(ir.lt(counts[1], 128), 0, lead)), 0 end
  counts[1] = entry:value("runs", Numbering.pieces(ir.add(counts[1], lead), lanes))
  counts[#counts] = entry:value("marches", Numbering.pieces(counts[#counts], variant.copies))
  local names = walk.map(ranges, function(range) return range.var.name end)
  local numbering, positions = number_threads(entry, plan, counts, names, lanes)

  ranges = walk.map(ranges, function(range)
    local name = range.var.name
    local lo, hi = entry:value(name .. "_begin", range.lo), entry:value(name .. "_end", range.hi)
    return ir.range(range.var, lo, hi, range.step)
  end)
  fast = ranges[1]
  local slow = ranges[#ranges]
  local item, origin = ir.var("item"), entry:value("origin", ir.add(ir.sub(fast.lo, lead), shift))
  local values, stmts = numbering:decode(item)
  local strided = table.move(ranges, 1, #ranges, 1, {})
  strided[1] = ir.range(fast.var, origin, fast.hi, ir.mul(lanes, fast.step))
  strided[#ranges] = ir.range(slow.var, slow.lo, slow.hi, ir.mul(variant.copies, slow.step))
  local indices = Numbering.declare(strided, positions(values), stmts)
  local aligned, start = indices[fast.var], indices[slow.var]
  local first = ir.sub(aligned, shift)
  indices[fast.var], indices[slow.var] = nil, nil
  local body = walk.clone(loop.body, indices)

  local batch = Batch.new(entry.launch, body, instances_of(fast, first, slow, start, variant, true),
    { sink_stores = variant.wide })
  local wide = variant.wide
    and runs.of(batch, { vars = { [aligned] = true }, origin = origin, lanes = lanes, guards = lanes })
  local across = ir.range(fast.var, ir.call("max", first, fast.lo), ir.call("min", ir.add(first, lanes), fast.hi))
  local rest = ir.loop({ ir.range(slow.var, start, slow.hi, slow.step), lanes > 1 and across or nil }, body)
  local one_by_one = walk.clone({ nest.rolled(rest) }, { [fast.var] = lanes == 1 and first or nil })
  local exists = ir.both(lanes == 1 and ir.le(fast.lo, first) or ir.lt(fast.lo, fast.hi), ir.lt(first, fast.hi))
  if plan.patch then exists = ir.both(exists, ir.lt(indices[ranges[2].var], ranges[2].hi)) end
  local is_whole = ir.lt(ir.add(start, ir.mul(variant.copies - 1, slow.step)), slow.hi)
  ir.append(stmts, ir.when(exists, { ir.when(is_whole, batch:statements(wide and wide.statements), one_by_one) }))

  local kernel = entry:kernel {
    body = { ir.let(item, ir.native(types.i64, "hd_thread()")), ir.when(ir.lt(item, numbering.size), stmts) },
    threads = plan.threads, blocks = variant.light and nest.LIGHT_RESIDENTS // plan.threads or nil,
    suffix = variant.wide and "wide" or nil,
  }
  entry:under(runs.all(wide and wide.conditions or {}), function()
    entry:start(kernel, entry:shape("hd_thread_each(call, %s, %s)", numbering.size, plan.threads))
    entry:leave()
  end)
end

---@param launch Launch
---@param plan CudaPlan
---@return (Function|Struct)[]
function march.lower(launch, plan)
  local entry = Entry.new(launch)
  for _, variant in ipairs(plan.variants) do lower_variant(entry, assert(nest.of(launch)), plan, variant) end
  return entry:functions()
end

return march
