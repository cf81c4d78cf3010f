-- Staging: the values of an expression over a box of indices are copied once into a buffer, in the order in which
-- they will be read.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@class StageAxis
---@field range Range of step 1
---@field capacity integer the most indices that it can have

---@class Staged
---@field buffer Buffer
---@field copy Stmt the store that copies one element, in terms of the original indices
---@field fill Stmt an independent loop that copies the box
---@field element Expr the copy of the expression, in terms of the original indices

---@param expr Expr
---@param axes StageAxis[] the buffer's dimensions, slowest first
---@param options { name: string, space: Space?, padding: integer? } padding: elements added to each row
---@return Staged
return function(expr, axes, options)
  local extents = walk.map(axes, function(axis) return axis.capacity end)
  extents[#extents] = extents[#extents] + (options.padding or 0)
  local buffer = ir.buffer {
    name = options.name, element = expr.type, space = options.space or "local", extents = extents,
  }
  local element = ir.load(buffer, walk.map(axes, function(axis)
    return affine.normal(ir.sub(axis.range.var, axis.range.lo))
  end))
  local ranges = walk.map(axes, function(axis) return axis.range end)
  local fill = walk.clone { ir.loop(ranges, { ir.set(element, expr) }, { independent = true }) }[1]
  return { buffer = buffer, copy = ir.set(element, expr), fill = fill, element = element }
end
