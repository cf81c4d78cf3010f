-- Compaction of a red-black sweep: where the body is one `if` on a remainder of the last index, only the iterations
-- that pass are numbered, so that no lane of a warp idles. The nest stays a box, though its rows start apart.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local guard_to_stride = require("heddle.transform.loop.guard_to_stride")
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local walk = require("heddle.ir.walk")

---@param nest Stmt
---@return Stmt?
return function(nest)
  local whole = nest.ranges[#nest.ranges]
  if ir.integer(whole.step) ~= 1 or not effects.harmless(ir.sub(whole.hi, whole.lo)) then return nil end
  local passing, body = guard_to_stride(whole, nest.body)
  if passing == whole then return nil end
  local turn, first, index = ir.var(whole.var.name .. "_turn"), ir.var(whole.var.name .. "_first"), ir.with(whole.var)
  local ranges, gone = { table.unpack(nest.ranges) }, ir.mul(turn, passing.step)
  ranges[#ranges] = ir.range(turn, 0, simt.pieces(affine.count(whole), passing.step))
  return ir.with(nest, { ranges = ranges, body = {
    ir.let(first, passing.lo),
    ir.when(ir.lt(gone, ir.sub(passing.hi, first)),
      ir.append({ ir.let(index, ir.add(first, gone)) }, (walk.clone(body, { [whole.var] = index })))),
  } })
end
