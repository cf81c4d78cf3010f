-- Privatised atomics. A block updates copies of a small array in shared memory, up to one for each lane, and at its end
-- makes one atomic on the array itself for each element that it has changed.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local atomics = require("heddle.transform.loop.atomics")
local carry = require("heddle.ir.carry")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local memory = require("heddle.lower.cuda.memory")
local simt = require("heddle.ir.simt")
local split = require("heddle.transform.loop.split")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---One array's copies.
---@class Binned
---@field buffer Buffer
---@field part Buffer the bounds of what is copied
---@field op string of its atomics
---@field cells Expr
---@field copies Expr a power of two
---@field offset Expr within shared memory

---@class Bins
---@field bytes Expr of shared memory
---@field cells Expr of all the arrays
---@field private turns Expr how often an iteration updates, as far as the host can tell
---@field private arrays Binned[]
local Bins = {}
Bins.__index = Bins

---The part of an array that one value of some indices updates.
---@param nest Stmt
---@param buffer Buffer
---@param owners Range[]
---@return Buffer
local function part_of(nest, buffer, owners)
  local extents, lows = ir.append({}, buffer.extents), ir.append({}, buffer.lows)
  for _, range in ipairs(owners) do
    local dimension = atomics.owned_dimension(nest, buffer, range.var)
    if dimension then extents[dimension], lows[dimension] = ir.expr(1), ir.expr(range.var) end
  end
  return ir.with(buffer, { extents = extents, lows = lows })
end

---@param entry Entry
---@param nest Stmt
---@param buffers Buffer[]
---@param owners? Range[] whose indices have one value in a block, and need no check as subscripts
---@return Bins? bins nothing if there are no buffers
function Bins.new(entry, nest, buffers, owners)
  if #buffers == 0 then return nil end
  local self = setmetatable({ arrays = {}, bytes = ir.expr(0), cells = ir.expr(0), turns = ir.expr(1) }, Bins)
  for _, access in ipairs(accesses.of(nest.body)) do
    local range = access.place.buffer == buffers[1] and access.ranges[1]
    if range and host.knows(entry.launch, affine.count(range)) then self.turns = affine.count(range) end
  end
  for position, buffer in ipairs(buffers) do
    local name, size, part = buffer.name, buffer.element.bytes, part_of(nest, buffer, owners or {})
    local cells = entry:value(name .. "_cells",
      ir.call("min", memory.elements(part), entry.machine.shared.plain_bytes))
    local limits = owners and entry.machine.parts or entry.machine.bins
    local copies = entry:value(name .. "_copies",
      ir.intrinsic("shared_copies", ir.mul(cells, size), limits.usual_bytes // #buffers))
    self.arrays[position] = {
      buffer = buffer, part = part, op = atomics.of(nest, buffer)[buffer].op, cells = cells, copies = copies,
      offset = self.bytes,
    }
    self.bytes = entry:value("after_" .. name, ir.intrinsic("scratch_after", self.bytes, ir.mul(cells, copies), size))
    self.cells = ir.add(self.cells, cells)
  end
  return self
end

---What a call must be like for the copies to fit and to pay.
---@param mapping GpuMapping
---@param iterations Expr
---@return Expr[]
function Bins:suit(mapping, iterations)
  if mapping.kind == "threads" then iterations = simt.times(iterations, self.turns) end
  local conditions = { ir.le(self.bytes, mapping.bin_bytes), ir.le(ir.mul(self.cells, mapping.per_bin), iterations) }
  for _, array in ipairs(self.arrays) do table.insert(conditions, ir.lt(0, array.cells)) end
  return conditions
end

---How many of a launch's threads should run, since every block hands over all its copies.
---@param entry Entry
---@param threads Expr one for each item
---@param iterations Expr
---@return Expr
function Bins:threads_that_pay(entry, threads, iterations)
  local limits = entry.machine.bins
  local blocks = ir.div(simt.times(iterations, self.turns), ir.call("max", ir.mul(self.cells, limits.block_updates), 1))
  local least = ir.div(ir.intrinsic("device_threads", entry.call), limits.spread)
  return ir.call("min", threads, ir.call("max", least, simt.times(blocks, entry.machine.threads)))
end

---@param array Binned
---@param all Buffer its copies, by element and copy
---@param identity Expr
---@return Stmt
local function flush(array, all, identity)
  local cell, copy, total = ir.var("cell"), ir.var("copy"), ir.var("total", all.element)
  -- Each thread starts at another copy, and so in another bank.
  local function place(at) return ir.load(all, { cell, ir.binary("&", ir.add(at, cell), ir.sub(array.copies, 1)) }) end
  local join = ir.set(total, carry.apply(atomics.OPERATORS[array.op], ir.expr(total), place(copy)))
  local ranges = {}
  local target = ir.load(array.buffer, walk.map(memory.ranges(array.part), function(range)
    if affine.trips(range) == 1 then return range.lo end
    table.insert(ranges, range)
    return range.var
  end))
  local update = ir.stmt("atomic", { op = array.op, place = target, value = total })
  return ir.loop({ ir.range(cell, ir.cast(types.i64, simt.thread), array.cells, simt.block_size) }, {
    ir.let(total, place(0)), simt.rolled(ir.loop({ ir.range(copy, 1, array.copies) }, { join })),
    ir.when(ir.binary("!=", total, identity), ir.append(split.unflatten(ranges, cell), update)),
  })
end

---A kernel's body, from the code that each of its threads runs.
---@param work Stmt[]
---@return Stmt[]
function Bins:around(work)
  local before, after, views, thread = {}, {}, {}, ir.cast(types.i64, simt.thread)
  for _, array in ipairs(self.arrays) do
    local buffer, slot = array.buffer, ir.var("slot")
    local identity = carry.identity(atomics.OPERATORS[array.op], buffer.element --[[@as Scalar]])
    local all = ir.buffer {
      name = buffer.name .. "_of_block", element = buffer.element, space = "scratch",
      extents = { array.cells, array.copies },
    }
    views[buffer] = memory.interleaved(array.part, array.copies, {
      name = buffer.name .. "_of_lane", space = "scratch", has_elements = true,
    })
    local own = ir.address(ir.load(all, { 0, ir.binary("&", thread, ir.sub(array.copies, 1)) }))
    ir.append(before, ir.stmt("view", {
      buffer = all, address = simt.byte_at(ir.intrinsic("shared_memory"), array.offset),
    }),
      ir.stmt("view", { buffer = views[buffer], address = own }),
      ir.loop({ ir.range(slot, thread, ir.mul(array.cells, array.copies), simt.block_size) },
        { ir.set(ir.load(all, { 0, slot }), identity) }))
    ir.append(after, flush(array, all, identity))
  end
  return ir.append(before, simt.barrier, (walk.clone(work, views)), simt.barrier, after)
end

return Bins
