-- The IR of code that many threads run in step: where a thread stands, and the types that the device headers have.
local ir = require("heddle.ir")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")

local simt = {}

-- What CUDA fixes for every device: the lanes of a warp, and the bytes of the widest access.
simt.WARP, simt.WIDE_BYTES = 32, 16

-- More blocks than any device runs at once, for a launch that is then cut down to those.
simt.PLENTY = 1 << 30

simt.bytes = types.foreign("char *")
simt.shape = types.foreign("hd_shape")

simt.thread = ir.intrinsic("thread_in_block")
simt.block = ir.intrinsic("block_in_grid")
simt.block_size = ir.cast(types.i64, ir.intrinsic("block_size"))
simt.blocks = ir.cast(types.i64, ir.intrinsic("blocks_in_row"))
simt.barrier = ir.perform("block_barrier")

---An instance of one of the runtime's templates.
---@param name string
---@param ... ValueType|integer
---@return Scalar
function simt.template(name, ...)
  local arguments = {}
  for position, argument in ipairs { ... } do arguments[position] = math.type(argument) and argument or argument.c end
  return types.foreign(("%s<%s>"):format(name, table.concat(arguments, ", ")))
end

---The type of a kernel's parameter that holds an array by value.
---@param element ValueType
---@param length integer
---@return Scalar
function simt.by_value(element, length)
  return types.foreign("const __grid_constant__ " .. simt.template("hd_fixed", element, length).c)
end

---The result of a member function of one of the runtime's structs.
---@param type ValueType
---@param holder Operand
---@param name string
---@param ... Operand
---@return Expr
function simt.ask(type, holder, name, ...)
  return ir.typed("method", type, holder, structs.get(holder, name)[2], ...)
end

---@param memory Operand of the type `simt.bytes`
---@param offset Operand
---@return Expr
function simt.byte_at(memory, offset)
  return ir.integer(offset) == 0 and ir.expr(memory) or ir.intrinsic("byte_at", memory, offset)
end

---Rounds bytes up to whole wide accesses.
---@param bytes integer
---@return integer
function simt.padded(bytes)
  return (bytes + simt.WIDE_BYTES - 1) // simt.WIDE_BYTES * simt.WIDE_BYTES
end

---A product of counts that cannot overflow.
---@param a Operand
---@param b Operand
---@return Expr
function simt.times(a, b)
  local x, y = ir.integer(a), ir.integer(b)
  if x == 1 or y == 1 or x and y and x * 1.0 * y < 2.0 ^ 62 then return ir.mul(a, b) end
  return ir.intrinsic("saturated_product", a, b)
end

---`count / size`, rounded up, for any count.
---@param count Operand
---@param size Operand
---@return Expr
function simt.pieces(count, size)
  if ir.integer(size) == 1 or ir.integer(count) and ir.integer(size) then return ir.ceil_div(count, size) end
  return ir.intrinsic("pieces", count, size)
end

---A loop that nvcc is told to unroll `times` times, or wholly.
---@param loop Stmt
---@param times? integer
---@return Stmt
function simt.unrolled(loop, times)
  return ir.with(loop, { unroll = times or true })
end

---@param loop Stmt
---@return Stmt
function simt.rolled(loop)
  return simt.unrolled(loop, 1)
end

return simt
