-- Loops in which each index of one range owns a small contiguous slab of its arrays, as in a batch of small products. A
-- block copies the slabs of several indices into shared memory, works on them there, and copies its results out, so
-- global memory sees only wide, consecutive accesses, whatever the body does.
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local match = require("heddle.target.cuda.contraction.match")
local nest = require("heddle.target.cuda.nest")
local Numbering = require("heddle.target.cuda.numbering")
local owned = require("heddle.target.cuda.slabs.owned")
local phases = require("heddle.target.cuda.slabs.phases")
local simplify = require("heddle.transform.scalar.simplify")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local slabs = { name = "slabs", optional = true }

-- Of a block's shared memory: enough blocks then share a multiprocessor for some always to be copying.
local USUAL_BYTES, MOST_BYTES = 24 * 1024, 48 * 1024

-- A thread reaches slabs up to the first size well enough by itself, and takes those up to the second whole.
local SMALL_BYTES, ONE_THREAD_BYTES = 32, 512

local FEWEST_THREADS, MOST_THREADS = 48, 256

-- From this depth on, a matrix that all slabs share is better taken as the factor of one large product.
local SHARED_FACTOR_DEPTH = 16

---@class SlabWork
---@field range Range
---@field slabs Slab[]
---@field loops Stmt[] the phases
---@field locals Buffer[] fixed arrays that pass from phase to phase

---Rows of an even number of 16-byte words would start in the same few banks, so one word goes after each.
---@param buffer Buffer
---@param size integer scalars in a slab
---@return integer row, integer pitch
local function padding(buffer, size)
  local bytes, row = buffer.element.bytes, size
  for _, stride in ipairs(buffer.strides) do
    if stride.value * bytes >= 128 and stride.value * bytes % 16 == 0 then row = math.min(row, stride.value) end
  end
  return row, row * bytes % 32 == 0 and row + 16 // bytes or row
end

---The copy in shared memory of `count` slabs.
---@param buffer Buffer
---@param dimension integer
---@param count integer
---@return Buffer
local function shared_copy(buffer, dimension, count)
  local row, pitch = padding(buffer, buffer.strides[dimension].value)
  local extents, lows = { table.unpack(buffer.extents) }, { table.unpack(buffer.lows) }
  extents[dimension], lows[dimension] = ir.expr(count), ir.expr(0)
  return ir.buffer {
    name = buffer.name .. "_slabs", element = buffer.element, space = "scratch", qualifier = "__shared__",
    alignment = 16, extents = extents, lows = lows,
    strides = walk.map(buffer.strides, function(stride) return stride.value + stride.value // row * (pitch - row) end),
  }
end

---@param buffer Buffer a fixed array
---@param count integer
---@return Buffer
local function shared_local(buffer, count)
  return shared_copy(ir.buffer {
    name = buffer.name, element = buffer.element, extents = ir.append({ ir.expr(count) }, buffer.extents),
  }, 1, count)
end

---Shared memory for one index of the range.
---@param work SlabWork
---@return integer
local function bytes_of(work)
  local bytes = 0
  for _, slab in ipairs(work.slabs) do
    local copy = shared_copy(slab.buffer, slab.dimension, 1)
    bytes = bytes + copy.strides[slab.dimension].value * slab.buffer.element.bytes
  end
  for _, buffer in ipairs(work.locals) do
    bytes = bytes + shared_local(buffer, 1).strides[1].value * buffer.element.bytes
  end
  return bytes
end

---@param launch Launch
---@param position integer of the range that owns the slabs
---@param phased? boolean whether to deal out the loops of a body that has no other range
---@return SlabWork?
local function work_of(launch, position, phased)
  local loop = launch.body[1]
  loop = ir.with(loop, { body = simplify(loop.body) })
  local others = { table.unpack(loop.ranges) }
  local range = table.remove(others, position)
  if ir.integer(range.step) ~= 1 or not phases.are_fixed(others) then return nil end
  ---@type Stmt[]?, table?
  local loops, locals = { ir.with(loop, { ranges = others }) }, {}
  if phased then loops, locals = phases.of_body(loop.body) end
  return loops and { range = range, slabs = owned(launch, loop, range), loops = loops, locals = locals }
end

---Whether the loop's own accesses would be scattered, or would read the same elements again and again.
---@param launch Launch
---@param work SlabWork
---@return boolean
local function pays(launch, work)
  local largest, fetched, loop = 0, false, work.loops[1]
  for _, slab in ipairs(work.slabs) do
    largest, fetched = math.max(largest, slab.size * slab.buffer.element.bytes), fetched or slab.fetched
  end
  if #loop.ranges == 0 or largest <= SMALL_BYTES then return largest > SMALL_BYTES end
  local product = match.product(launch)
  if product and #product.batch == 0 and (product.most_depth or math.huge) >= SHARED_FACTOR_DEPTH then return false end
  local fixed, inner = true, false
  walk.stmts(loop.body, function(stmt)
    if stmt.ranges then inner, fixed = true, fixed and phases.are_fixed(stmt.ranges) end
  end)
  return fetched and inner and fixed
end

---@param work SlabWork
---@param options CudaOptions
---@return CudaPlan?
local function sized(work, options)
  local tiles, items, bytes = {}, 1, bytes_of(work)
  for position, loop in ipairs(work.loops) do
    tiles[position] = phases.tile(loop, options)
    items = math.max(items, phases.items(loop, tiles[position]))
  end
  -- In these steps, the slabs of every block start at a multiple of 16 bytes.
  local unit = 1
  for _, slab in ipairs(work.slabs) do
    while unit * slab.size * slab.buffer.element.bytes % 16 ~= 0 do unit = 2 * unit end
  end
  if items == 1 then unit = 32 end
  local count = math.max(unit, math.min(USUAL_BYTES // bytes, MOST_THREADS // items) // unit * unit)
  while count * items < FEWEST_THREADS do count = count + unit end
  if count * bytes + 16 * (#work.slabs + #work.locals) > MOST_BYTES then return nil end
  count = nest.choose(options, count, { 1, math.min(3, count), count })
  local threads = math.min(MOST_THREADS, (count * items + 31) // 32 * 32)
  return { count = count, tiles = tiles, threads = nest.choose(options, threads, { 32, threads }) }
end

---@param work SlabWork
---@param plan CudaPlan
---@return string[]
local function reasons(work, plan)
  local names = walk.map(work.slabs, function(slab) return slab.buffer.name end)
  local texts = { ("each %s owns a slab of %s: blocks of %d threads stage %d of them in shared memory, by wide copies")
    :format(work.range.var.name, table.concat(names, ", "), plan.threads, plan.count) }
  for position, tile in ipairs(plan.tiles) do
    local ranges = work.loops[position].ranges
    texts[#texts + 1] = #ranges == 0 and "a thread takes a whole slab"
      or ("threads share out %s, in register tiles of %d by %d"):format(nest.names(ranges), tile.rows, tile.columns)
  end
  return texts
end

---@param launch Launch
---@param options CudaOptions
---@return CudaPlan?
function slabs.plan(launch, options)
  local loop = nest.free(launch)
  for position = 1, loop and #(loop.carries or {}) == 0 and #loop.ranges or 0 do
    local work = work_of(launch, position)
    if work and #work.slabs > 0 and (options.random or pays(launch, work)) then
      local large = nest.choose(options, bytes_of(work), { 0, math.huge }) > ONE_THREAD_BYTES
      local phased = large and #work.loops[1].ranges == 0 and work_of(launch, position, true)
      local plan = sized(phased or work, options)
      if plan then
        plan.position, plan.phased, plan.includes = position, phased and true, { "hd_gpu_stage.cuh" }
        plan.notes = walk.map(reasons(phased or work, plan), function(text)
          return { loc = launch.loc, text = text }
        end)
        return plan
      end
    end
  end
end

---@class SlabBlock
---@field first Var the block's first index
---@field count Var how many it has
---@field copies table<Buffer, Buffer> in shared memory

---@param block SlabBlock
---@param slab Slab
---@param plan CudaPlan
---@param direction "fetch"|"store"
---@return Stmt
local function transfer(block, slab, plan, direction)
  local subscripts, row, pitch = { table.unpack(slab.buffer.lows) }, padding(slab.buffer, slab.size)
  subscripts[slab.dimension] = ir.add(block.first, slab.shift)
  local to, from = ir.address(ir.load(slab.buffer, subscripts)), Entry.pointer(block.copies[slab.buffer])
  if direction == "fetch" then to, from = from, to end
  local call = ("hd_slabs<%d, %d, %d, %d>::%s"):format(plan.threads, plan.count * slab.size, row, pitch, direction)
  return ir.line(call .. "(%s, %s, %s);", to, from, ir.mul(block.count, slab.size))
end

---@param block SlabBlock
---@param work SlabWork
---@param plan CudaPlan
---@param position integer
---@return Stmt[]
local function phase(block, work, plan, position)
  local loop, tile, dimensions = work.loops[position], plan.tiles[position], {}
  local item, own, index = ir.var("item", types.u32), ir.var("slab"), ir.with(work.range.var)
  for _, slab in ipairs(work.slabs) do dimensions[slab.buffer] = slab.dimension end
  local function staged(stmts)
    return (walk.clone(walk.map_exprs(stmts, function(place)
      if not block.copies[place.buffer] then return nil end
      local subscripts = { table.unpack(place) }
      if dimensions[place.buffer] then
        subscripts[dimensions[place.buffer]] = own
      else
        table.insert(subscripts, 1, own)
      end
      return ir.load(block.copies[place.buffer], subscripts)
    end), { [work.range.var] = index }))
  end
  local items, thread = phases.items(loop, tile), ir.native(types.u32, "threadIdx.x")
  local stop, stmts = ir.mul(block.count, items), ir.append({
    ir.let(own, ir.cast(types.i64, ir.div(item, items))), ir.let(index, ir.add(block.first, own)),
  }, phases.work(loop, tile, item, staged))
  if plan.count * items <= plan.threads then return { ir.let(item, thread), ir.when(ir.lt(item, stop), stmts) } end
  return { nest.rolled(ir.loop({ ir.range(item, thread, stop, plan.threads) }, stmts)) }
end

---@param launch Launch
---@param plan CudaPlan
---@return (Function|Struct)[]
function slabs.lower(launch, plan)
  local entry, work = Entry.new(launch), assert(work_of(launch, plan.position, plan.phased))
  local range, number = work.range, ir.native(types.i64, "hd_block()")
  local block = { first = ir.var(range.var.name .. "_first"), count = ir.var("count", types.u32), copies = {} }
  local stmts = { ir.let(block.count, ir.cast(types.u32, ir.call("min", ir.sub(range.hi, block.first), plan.count))) }
  local fetches, stores = {}, {}
  for _, slab in ipairs(work.slabs) do
    block.copies[slab.buffer] = shared_copy(slab.buffer, slab.dimension, plan.count)
    ir.append(stmts, ir.declare(block.copies[slab.buffer]))
    fetches[#fetches + 1] = slab.fetched and transfer(block, slab, plan, "fetch") or nil
    stores[#stores + 1] = slab.stored and transfer(block, slab, plan, "store") or nil
  end
  for _, buffer in ipairs(work.locals) do
    block.copies[buffer] = shared_local(buffer, plan.count)
    ir.append(stmts, ir.declare(block.copies[buffer]))
  end
  if #fetches > 0 then ir.append(stmts, fetches, ir.line("hd_close_fetches();"), ir.line("hd_await_fetches<0>();")) end
  for position = 1, #work.loops do
    ir.append(stmts, phase(block, work, plan, position))
    if position < #work.loops or #stores > 0 then ir.append(stmts, ir.line("__syncthreads();")) end
  end
  local kernel = entry:kernel {
    body = {
      ir.let(block.first, ir.add(range.lo, ir.mul(number, plan.count))),
      ir.when(ir.lt(block.first, range.hi), ir.append(stmts, stores)),
    },
    threads = plan.threads, suffix = "slabs",
  }
  local blocks = Numbering.pieces(entry:count(range), plan.count)
  entry:start(kernel, entry:shape("hd_shape{%s, %s, 0}", blocks, plan.threads))
  entry:leave()
  return entry:functions()
end

return slabs
