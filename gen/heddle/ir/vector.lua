-- Vector operations, as natives in the vocabulary of hd_simd.h. A mask is a vector of signed integers, 0 or -1.
local ir = require("heddle.ir")
local types = require("heddle.ir.types")

local vector = {}

---How the lanes of a load or store lie in memory: side by side, a uniform stride apart, or anywhere.
---@alias Pattern "whole"|"strided"|"scattered"|"group"

---@class Expr
---@field pattern? Pattern native: a load from the address that is its first operand
---@field masked? boolean
---@field lazy? boolean native: evaluates only some of its operands
---@field per_lane? string native: the function that it calls on each lane

---@param type Vector
---@param value Operand
---@return Expr
function vector.splat(type, value)
  return ir.with(ir.native(type, ("hd_splat(%s, %%s)"):format(type.c), ir.expr(value, type.element)), { splat = true })
end

---The lane numbers 0, 1, 2, ...
---@param type Vector
---@return Expr
function vector.lane_numbers(type)
  local numbers = {}
  for lane = 1, type.lanes do numbers[lane] = lane - 1 end
  return ir.native(type, ("hd_pack(%s, %s)"):format(type.c, table.concat(numbers, ", ")))
end

---@param mask Expr
---@return Expr
function vector.any(mask)
  return ir.native(types.bool, "hd_any(%s)", mask)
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
  return ir.with(ir.native(yes.type, "(%s ? %s : %s)", condition, yes, no), { lazy = true })
end

---The lower (1) or upper (2) half of the lanes; that of two lanes is a scalar.
---@param value Expr
---@param which integer
---@return Expr
function vector.half(value, which)
  local type = value.type
  if type.lanes == 2 then return ir.native(type.element, ("%%s[%d]"):format(which - 1), value) end
  local half = types.vector(type.element, type.lanes // 2)
  return ir.native(half, ("hd_%s_half(%s, %%s)"):format(which == 1 and "low" or "high", half.c), value)
end

---@class Addressing
---@field place Expr the element of the first lane, or the one from which `spacing` counts
---@field pattern Pattern
---@field spacing? Expr a stride, or a vector of offsets
---@field mask? Expr never with "strided"

local loads = { whole = "hd_load", strided = "hd_load_strided", scattered = "hd_gather" }
local stores = { whole = "hd_store", strided = "hd_store_strided", scattered = "hd_scatter" }

---@param type Vector
---@param at Addressing
---@return Expr
function vector.load(type, at)
  local operands = { ir.address(at.place), at.spacing }
  if at.mask then table.insert(operands, 1, vector.mask_for(type, at.mask)) end
  local name = loads[at.pattern] .. (at.mask and "_if" or "")
  local format = ("%s(%s, %s)"):format(name, type.c, ("%s"):rep(#operands, ", "))
  return ir.with(ir.native(type, format, table.unpack(operands)), { pattern = at.pattern, masked = at.mask ~= nil })
end

---@param at Addressing
---@param value Expr
---@return Stmt
function vector.store(at, value)
  local operands, holes = { at.spacing }, { "%1", at.spacing and "%3" }
  if at.mask then
    operands[#operands + 1] = vector.mask_for(value.type --[[@as Vector]], at.mask)
    table.insert(holes, 1, "%" .. #operands + 2)
  end
  local format = ("%s%s(%s, %%2)"):format(stores[at.pattern], at.mask and "_if" or "", table.concat(holes, ", "))
  return ir.stmt("store", {
    place = at.place, value = value, format = format, operands = operands, pattern = at.pattern,
    masked = at.mask ~= nil, loc = at.place.loc,
  })
end

return vector
