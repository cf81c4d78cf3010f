-- Constructors for the operations on vectors of ir/ops. A mask is a vector of signed integers, 0 or -1.
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local types = require("heddle.ir.types")

local vector = {}

---How a load or store of vectors meets memory; nothing for any other node.
---@param node Expr|Stmt
---@return Pattern? pattern
---@return boolean? masked
function vector.pattern(node)
  local entry = ops.intrinsics[node.operation]
  if entry then return entry.pattern, entry.masked end
end

---@param type Vector
---@param value Operand
---@return Expr
function vector.splat(type, value)
  return ir.typed("splat", type, ir.expr(value, type.element))
end

---The lane numbers 0, 1, 2, ...
---@param type Vector
---@return Expr
function vector.lane_numbers(type)
  return ir.typed("lane_numbers", type)
end

---@param mask Expr
---@return Expr
function vector.any(mask)
  return ir.intrinsic("any_lane", mask)
end

---@param value Expr
---@param lane Operand
---@return Expr
function vector.lane(value, lane)
  return ir.typed("lane", value.type.element, value, lane)
end

---A mask with the lane width of `type`.
---@param type Vector
---@param mask Expr
---@return Expr
function vector.mask_for(type, mask)
  return ir.cast(types.vector(types.signed(type.element.bytes), type.lanes), mask)
end

---@param mask Expr
---@param yes Expr
---@param no Expr
---@return Expr
function vector.select(mask, yes, no)
  return ir.select(vector.mask_for(yes.type --[[@as Vector]], mask), yes, no)
end

---A conversion in the steps that have instructions: between reals and narrow integers by way of `i32`, and down by
---halves. Compilers do the others lane by lane.
---@param type Vector
---@param value Expr
---@return Expr
function vector.convert(type, value)
  local from, to = value.type.element --[[@as Scalar]], type.element
  local narrow = math.min(from.bytes, to.bytes) < 4
  local step = (from.class == "float" or to.class == "float") and narrow and types.i32
    or to.class ~= "float" and from.bytes > 2 * to.bytes and types.signed(from.bytes // 2)
  if not step then return ir.cast(type, value) end
  return vector.convert(type, vector.convert(types.vector(step, type.lanes), value))
end

---One of two vectors, by a scalar condition; the other is not evaluated.
---@param condition Expr
---@param yes Expr
---@param no Expr
---@return Expr
function vector.choose(condition, yes, no)
  return ir.typed("choose", yes.type, condition, yes, no)
end

---The lower (1) or upper (2) half of the lanes; that of two lanes is a scalar.
---@param value Expr
---@param which integer
---@return Expr
function vector.half(value, which)
  local type = value.type
  if type.lanes == 2 then return vector.lane(value, which - 1) end
  local half = types.vector(type.element, type.lanes // 2)
  return ir.typed(which == 1 and "low_half" or "high_half", half, value)
end

---@class Addressing
---@field place Expr the element of the first lane, or the one from which `spacing` counts
---@field pattern Pattern
---@field spacing? Expr a stride, or a vector of offsets
---@field mask? Expr never with "strided"

---@param type Vector
---@param at Addressing
---@return Expr
function vector.load(type, at)
  local operands = { ir.address(at.place), at.spacing }
  if at.mask then table.insert(operands, vector.mask_for(type, at.mask)) end
  return ir.typed("load_" .. at.pattern .. (at.mask and "_if" or ""), type, table.unpack(operands))
end

---@param at Addressing
---@param value Expr
---@return Stmt
function vector.store(at, value)
  local operands, operation = { at.spacing }, "store_" .. at.pattern .. (at.mask and "_if" or "")
  if at.mask then table.insert(operands, vector.mask_for(value.type --[[@as Vector]], at.mask)) end
  return ir.stmt("store", {
    place = at.place, value = value, operation = operation, operands = operands, loc = at.place.loc,
  })
end

return vector
