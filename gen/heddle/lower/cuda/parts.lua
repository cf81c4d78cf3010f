-- Privatised atomics on an array of which the outer indices own parts, as each has its own histogram. A block takes one
-- value of those indices and a share of the last one, and keeps only that part in shared memory.
local Batch = require("heddle.transform.threads.batch")
local Bins = require("heddle.lower.cuda.bins")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local Numbering = require("heddle.lower.cuda.numbering")
local simt = require("heddle.ir.simt")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param grid Grid
return function(grid)
  local entry, mapping, threads = grid.entry, grid.mapping, grid.machine.threads
  local outer = nests.reversed(grid.nest.ranges)
  local last = table.remove(outer, 1)
  local bins, length = assert(Bins.new(entry, grid.nest, mapping.parted, outer)), entry:count(last)
  local parts = Numbering.of_ranges(entry, outer, "parts")
  -- Blocks share a part while the device has room for them, and each has enough to pay for its copy.
  local room = ir.div(ir.div(ir.intrinsic("device_threads", entry.call), threads), ir.call("max", parts.size, 1))
  local updates = mapping.per_bin == 1 and 1 or math.max(mapping.per_bin or 1, grid.machine.parts.block_updates)
  local paid = ir.div(length, ir.call("max", ir.mul(bins.cells, updates), threads))
  local shares = entry:value("shares", ir.call("max", ir.call("min", room, paid), 1))
  local units, unit = entry:value("units", simt.times(parts.size, shares)), ir.var("unit")

  local stmts = {}
  local part, share = ir.named(stmts, "part", ir.div(unit, shares)), ir.named(stmts, "share", ir.rem(unit, shares))
  local indices, declarations = parts:indices(outer, part)
  local first = ir.add(ir.mul(share, threads), ir.cast(types.i64, simt.thread))
  local own = ir.range(last.var, ir.add(last.lo, first), last.hi, ir.mul(shares, threads))
  local work = Batch.loop(grid.launch, ir.loop({ own }, grid.nest.body), mapping.copies)
  ir.append(stmts, declarations, (walk.clone(bins:around { work }, indices)))
  local kernel = grid:sweep {
    body = stmts, number = unit, size = units, threads = threads, suffix = "parts", reuses_shared = true,
  }
  entry:under(ir.all(bins:suit(mapping, length)), function()
    grid:run(kernel, grid:shape(kernel, units, bins.bytes))
  end)
end
