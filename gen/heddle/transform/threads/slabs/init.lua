-- Batched staging: loops in which each index of one range owns a small contiguous slab of its arrays, as in a batch of
-- small products. This finds the work on one slab, and lays out its copies in shared memory.
local ir = require("heddle.ir")
local owned = require("heddle.transform.threads.slabs.owned")
local phases = require("heddle.transform.threads.slabs.phases")
local simt = require("heddle.ir.simt")
local walk = require("heddle.ir.walk")

local slabs = {}

-- The shared memory that CUDA lets a kernel declare.
local STATIC_BYTES = 48 * 1024

---@class SlabWork
---@field range Range
---@field slabs Slab[]
---@field loops Stmt[] the phases
---@field locals Buffer[] fixed arrays that pass from phase to phase

---Rows of an even number of 16-byte words would start in the same few banks, so one word goes after each.
---@param buffer Buffer
---@param size integer scalars in a slab
---@return integer row, integer pitch
function slabs.padding(buffer, size)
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
function slabs.shared_copy(buffer, dimension, count)
  local row, pitch = slabs.padding(buffer, buffer.strides[dimension].value)
  local extents, lows = { table.unpack(buffer.extents) }, { table.unpack(buffer.lows) }
  extents[dimension], lows[dimension] = ir.expr(count), ir.expr(0)
  return ir.buffer {
    name = buffer.name .. "_slabs", element = buffer.element, space = "scratch", shared = true,
    alignment = 16, extents = extents, lows = lows,
    strides = walk.map(buffer.strides, function(stride) return stride.value + stride.value // row * (pitch - row) end),
  }
end

---@param buffer Buffer a fixed array
---@param count integer
---@return Buffer
function slabs.shared_local(buffer, count)
  return slabs.shared_copy(ir.buffer {
    name = buffer.name, element = buffer.element, extents = ir.append({ ir.expr(count) }, buffer.extents),
  }, 1, count)
end

---Shared memory for one index of the range.
---@param work SlabWork
---@return integer
function slabs.bytes_of(work)
  local bytes = 0
  for _, slab in ipairs(work.slabs) do
    local copy = slabs.shared_copy(slab.buffer, slab.dimension, 1)
    bytes = bytes + copy.strides[slab.dimension].value * slab.buffer.element.bytes
  end
  for _, buffer in ipairs(work.locals) do
    bytes = bytes + slabs.shared_local(buffer, 1).strides[1].value * buffer.element.bytes
  end
  return bytes
end

---@param launch Launch
---@param loop Stmt
---@param position integer of the range that owns the slabs
---@param phased? boolean whether to deal out the loops of a body that has no other range
---@return SlabWork?
function slabs.work_of(launch, loop, position, phased)
  local others = { table.unpack(loop.ranges) }
  local range = table.remove(others, position)
  if ir.integer(range.step) ~= 1 or not phases.are_fixed(others) then return nil end
  ---@type Stmt[]?, table?
  local loops, locals = { ir.with(loop, { ranges = others }) }, {}
  if phased then loops, locals = phases.of_body(loop.body) end
  return loops and { range = range, slabs = owned(launch, loop, range), loops = loops, locals = locals }
end

---What a block that holds `count` slabs takes of shared memory.
---@param work SlabWork
---@param count integer
---@return integer
function slabs.block_bytes(work, count)
  return count * slabs.bytes_of(work) + simt.WIDE_BYTES * (#work.slabs + #work.locals)
end

---What it may take. A reduction needs some too.
---@param nest Stmt
---@param machine GpuMachine
---@return integer
function slabs.room(nest, machine)
  return #(nest.carries or {}) > 0 and machine.shared.plain_bytes or STATIC_BYTES
end

return slabs
