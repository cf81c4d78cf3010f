-- What every kernel of a nest has round its own work, whichever steps made that: its reductions, its privatised arrays,
-- the workspace for what its frame cannot hold, and the loop that lets fewer blocks do the work when any of these needs
-- it. So every nest can reduce.
local Bins = require("heddle.lower.cuda.bins")
local Copies = require("heddle.lower.cuda.copies")
local frame = require("heddle.transform.threads.frame")
local ir = require("heddle.ir")
local memory = require("heddle.lower.cuda.memory")
local nests = require("heddle.transform.threads.nest")
local privatise = require("heddle.transform.loop.privatise")
local simt = require("heddle.ir.simt")
local Totals = require("heddle.lower.cuda.totals")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Grid
---@field entry Entry
---@field launch Launch
---@field machine GpuMachine
---@field nest Stmt in terms of a thread's own copies
---@field mapping GpuMapping
---@field totals? Totals
---@field copies? Copies
---@field bins? Bins
---@field carried (Var|Buffer)[] what goes between host and device in a struct
local Grid = {}
Grid.__index = Grid

---@class GridKernel: CudaKernel
---@field threads integer
---@field workspace? Workspace
---@field loops boolean whether any number of blocks does all the work
---@field resizable? boolean whether it takes blocks of any size
---@field leaves_parts? boolean

---@class GridOptions: KernelOptions
---@field resizable? boolean whether the work takes blocks of any size
---@field leaves_parts? boolean whether blocks are many and short, so that a second launch may join their totals
---@field reduce_with? Expr[] the last arguments of hd_reduce_grid

---@param entry Entry
---@param nest Stmt
---@return Grid
function Grid.new(entry, nest)
  local mapping = nest.mapping or {}
  local passed, copied = frame.reductions(privatise.select(nest.carries, "reduce"), entry.machine)
  local totals, copies = Totals.new(entry, passed), Copies.new(entry, copied)
  return setmetatable({
    entry = entry, launch = entry.launch, machine = entry.machine, mapping = mapping, totals = totals, copies = copies,
    nest = copies and walk.clone({ nest }, copies.names)[1] or nest, bins = Bins.new(entry, nest, mapping.binned or {}),
    carried = ir.append(privatise.parts(passed), privatise.parts(privatise.select(nest.carries, "scan"))),
  }, Grid)
end

---Defines a kernel whose blocks loop over the work, or that sizes its own launches.
---@param options GridOptions
---@return GridKernel
function Grid:kernel(options)
  local body, threads, workspace = options.body, options.threads, nil
  local resizable = options.resizable and not self.totals
  if self.bins then body = self.bins:around(body) end
  if self.copies then body = self.copies:around(body) end
  local leaves_parts = options.leaves_parts and self.totals and self.totals:is_posted()
  if leaves_parts then
    body = self.totals:around_part(body, threads)
  elseif self.totals then
    body = self.totals:around(body, threads, table.unpack(options.reduce_with or {}))
  end
  if self.mapping.in_shared then body = memory.share(body, self.mapping.in_shared, threads) end
  local spilled = ir.append({}, self.copies and self.copies.buffers or {}, (frame.spilled(body, self.machine)))
  if #spilled > 0 then body, workspace = memory.spill(self.entry, body, spilled, threads, resizable) end
  local blocks = self.mapping.residents
    and math.max(1, math.min(self.mapping.residents, self.machine.light_residents // threads)) or options.blocks
  local kernel = self.entry:kernel(ir.with(options, { body = body, blocks = blocks }))
  return ir.with(kernel, { threads = threads, workspace = workspace, loops = true,
    resizable = resizable, leaves_parts = leaves_parts }) --[[@as GridKernel]]
end

---Work in numbered pieces: one for each block, or with `per_block` that many, of which a thread starts at its own.
---@class SweepOptions: GridOptions
---@field number Var of the piece in the body
---@field size Operand how many there are
---@field per_block? Expr the body then tests for the end itself
---@field once? boolean whether the launch has met `Grid:takes_once`
---@field reuses_shared? boolean whether a block needs a barrier between two pieces

---Whether a reduction can keep a part for each of so many blocks, which then need no loop round their work.
---@param blocks Expr
---@return Expr
function Grid:takes_once(blocks)
  if not self.totals then return ir.yes end
  local most = self.machine.frame.parts_bytes // nests.bytes(self.totals.state.parts)
  return ir.both(ir.lt(0, blocks), ir.le(blocks, most))
end

---Defines a kernel with a block for each piece of the work, or with blocks that loop over them.
---@param options SweepOptions
---@return GridKernel
function Grid:sweep(options)
  local first, stride, body = simt.block, simt.blocks, options.body
  if options.per_block then
    first = ir.add(ir.mul(first, options.per_block), ir.cast(types.i64, simt.thread))
    stride = ir.mul(options.per_block, stride)
  end
  if self.totals and not options.once or self.copies or self.bins or #frame.spilled(body, self.machine) > 0 then
    if options.reuses_shared then body = ir.append({}, body, simt.barrier) end
    local loop = simt.rolled(ir.loop({ ir.range(options.number, first, options.size, stride) }, body))
    return self:kernel(ir.with(options, { body = { loop } }))
  end
  if not options.per_block then body = { ir.when(ir.lt(options.number, options.size), body) } end
  local kernel = self:kernel(ir.with(options, { body = ir.append({ ir.let(options.number, first) }, body) }))
  return ir.with(kernel, { loops = false })
end

---The shape that gives a kernel `count` threads.
---@param kernel GridKernel
---@param count Expr
---@return Var
function Grid:shape_for_threads(kernel, count)
  local entry = self.entry
  if kernel.resizable and not self.bins then
    return entry:shape(ir.intrinsic("thread_each", entry.call, count, kernel.threads))
  end
  return self:shape(kernel, simt.pieces(count, kernel.threads), self.bins and self.bins.bytes)
end

---@param kernel GridKernel
---@param blocks Operand
---@param shared_bytes? Operand
---@return Var
function Grid:shape(kernel, blocks, shared_bytes)
  local bytes = shared_bytes or 0
  if not ir.integer(bytes) then bytes = ir.cast(types.u64, bytes) end
  return self.entry:shape(ir.intrinsic("shape", blocks, kernel.threads, bytes))
end

---Leaves a kernel that loops no more blocks than pay. Their number fixes the order of a sum, so kernels that must sum
---alike are limited `like` one of them.
---@param kernel GridKernel
---@param shape Var
---@param like? GridKernel
function Grid:limit(kernel, shape, like)
  if not kernel.loops then return end
  local entry, waves = self.entry, self.mapping.waves
  if self.copies then
    local bytes = ir.call("max", kernel.workspace.layout.bytes, 1)
    entry:add(ir.set(shape, ir.intrinsic("fit_copies", entry.call, shape, bytes, self.machine.frame.copies_per_root)))
  end
  if kernel.workspace or self.bins then waves = 1 end
  entry:add(ir.set(shape, waves and ir.intrinsic("in_waves", entry.call, (like or kernel).name, shape, waves)
    or ir.intrinsic("fill_device", entry.call, shape)))
  if self.totals then entry:add(ir.set(shape, self.totals:fit(shape))) end
end

---Limits the blocks only as far as the workspace and the reductions need.
---@param kernel GridKernel
---@param shape Var
function Grid:fit(kernel, shape)
  if kernel.workspace then return self:limit(kernel, shape) end
  if self.totals and kernel.loops then self.entry:add(ir.set(shape, self.totals:fit(shape))) end
end

---Readies the host's side for the kernels of one branch of the entry.
function Grid:open()
  local entry = self.entry
  entry:add(entry.arrays:stage(entry.call, self.carried, self.copies and self.copies.vars or {}))
  if self.totals then self.totals:declare() end
end

---@class StartOptions
---@field launcher? string the operation, if not `gpu_launch`
---@field operands? Operand[] what that takes before the kernel's arguments
---@field is_last? Expr whether the kernel has the reductions' result, if not always
---@field counts? boolean whether it uses the queue's counters, whatever it reduces

---@param kernel GridKernel
---@param shape Var
---@param options? StartOptions
function Grid:start(kernel, shape, options)
  local entry, workspace = self.entry, kernel.workspace
  options = options or {}
  if workspace then
    entry:add(ir.let(workspace.var))
    entry:perform("prepare_locals", shape, workspace.layout.bytes, ir.integer(workspace.width) or 0,
      self.machine.frame.workspace_bytes, workspace.var)
  end
  if self.copies then self.copies:clear(workspace --[[@as Workspace]]) end
  if self.totals then self.totals:prepare(shape, options.is_last or ir.yes) end
  entry:start(kernel, shape, options.launcher, table.unpack(options.operands or {}))
  if kernel.leaves_parts then self.totals:join(shape) end
  if self.totals or options.counts then entry:clear_counters() end
  if self.copies then self.copies:join(workspace --[[@as Workspace]]) end
end

---Ends the branch.
---@param fetch? Stmt[] sets further results, which only the end of the stream shows
function Grid:close(fetch)
  local totals = self.totals and self.totals:fetch()
  if fetch then return self.entry:leave(ir.append(totals or {}, fetch)) end
  self.entry:leave(totals, totals and self.totals:await())
end

---A branch of the entry that starts one kernel.
---@param kernel GridKernel
---@param shape Var
---@param like? GridKernel
function Grid:run(kernel, shape, like)
  self:open()
  self:limit(kernel, shape, like)
  self:start(kernel, shape)
  self:close()
end

return Grid
