-- Loops in which each index of one range owns a small contiguous slab of its arrays, as in a batch of small products. A
-- block copies the slabs of several indices into shared memory, works on them there, and copies its results out, so
-- global memory sees only wide, consecutive accesses, whatever the body does.
local ir = require("heddle.ir")
local phases = require("heddle.transform.threads.slabs.phases")
local simt = require("heddle.ir.simt")
local slabs = require("heddle.transform.threads.slabs")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class SlabBlock
---@field first Var the block's first index
---@field count Var how many it has
---@field copies table<Buffer, Buffer> in shared memory

---@param block SlabBlock
---@param slab Slab
---@param plan SlabPlan
---@param direction "fetch"|"store"
---@return Stmt
local function transfer(block, slab, plan, direction)
  local subscripts, row, pitch = { table.unpack(slab.buffer.lows) }, slabs.padding(slab.buffer, slab.size)
  subscripts[slab.dimension] = ir.add(block.first, slab.shift)
  local to, from = ir.address(ir.load(slab.buffer, subscripts)), ir.first_element(block.copies[slab.buffer])
  if direction == "fetch" then to, from = from, to end
  return ir.perform(direction .. "_slabs", plan.threads, plan.count * slab.size, row, pitch, to,
    ir.cast(structs.pointer(slab.buffer.element, true), from), ir.mul(block.count, slab.size))
end

---@param block SlabBlock
---@param work SlabWork
---@param plan SlabPlan
---@param position integer
---@param machine GpuMachine
---@return Stmt[]
local function phase(block, work, plan, position, machine)
  local loop, tile, dimensions = work.loops[position], plan.tiles[position] or { rows = 1, columns = 1 }, {}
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
  local items, thread = phases.items(loop, tile), simt.thread
  local stop, stmts = ir.mul(block.count, items), ir.append({
    ir.let(own, ir.cast(types.i64, ir.div(item, items))), ir.let(index, ir.add(block.first, own)),
  }, phases.work(loop, tile, item, staged, machine))
  if plan.count * items <= plan.threads then return { ir.let(item, thread), ir.when(ir.lt(item, stop), stmts) } end
  return { simt.rolled(ir.loop({ ir.range(item, thread, stop, plan.threads) }, stmts)) }
end

---@param grid Grid
return function(grid)
  local plan = assert(grid.mapping.slabs)
  local work = assert(slabs.work_of(grid.launch, grid.nest, plan.position, plan.phased))
  local range, number = work.range, ir.var("block")
  local block = { first = ir.var(range.var.name .. "_first"), count = ir.var("count", types.u32), copies = {} }
  local stmts = {
    ir.let(block.first, ir.add(range.lo, ir.mul(number, plan.count))),
    ir.let(block.count, ir.cast(types.u32, ir.call("min", ir.sub(range.hi, block.first), plan.count))),
  }
  local fetches, stores = {}, {}
  for _, slab in ipairs(work.slabs) do
    block.copies[slab.buffer] = slabs.shared_copy(slab.buffer, slab.dimension, plan.count)
    ir.append(stmts, ir.declare(block.copies[slab.buffer]))
    fetches[#fetches + 1] = slab.fetched and transfer(block, slab, plan, "fetch") or nil
    stores[#stores + 1] = slab.stored and transfer(block, slab, plan, "store") or nil
  end
  for _, buffer in ipairs(work.locals) do
    block.copies[buffer] = slabs.shared_local(buffer, plan.count)
    ir.append(stmts, ir.declare(block.copies[buffer]))
  end
  if #fetches > 0 then ir.append(stmts, fetches, ir.perform("close_fetches"), ir.perform("await_fetches", 0)) end
  for position = 1, #work.loops do
    ir.append(stmts, phase(block, work, plan, position, grid.machine))
    if position < #work.loops or #stores > 0 then ir.append(stmts, simt.barrier) end
  end
  local blocks = grid.entry:value("blocks", simt.pieces(grid.entry:count(range), plan.count))
  local kernel = grid:sweep {
    body = ir.append(stmts, stores), number = number, size = blocks, threads = plan.threads, reuses_shared = true,
    suffix = "slabs",
  }
  grid:run(kernel, grid:shape(kernel, blocks))
end
