-- A second buffer for an array that is updated in place, and the loops that move elements between the two.
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local place = require("heddle.transform.kernel.place")
local walk = require("heddle.ir.walk")

local second_buffer = {}

---Whether a buffer is all that its array holds, so that the two can exchange their memory.
---@param buffer Buffer
---@return boolean
function second_buffer.can_swap(buffer)
  local array = buffer.array
  return array ~= nil and #array.buffers == 1 and array.buffers[1] == buffer and not buffer.flat
    and #array.extents == #buffer.extents and array.element_bytes == buffer.element.bytes
end

---A dense local array with the bounds of a buffer, and with its fastest dimension at the same end.
---@param buffer Buffer
---@return Buffer next, Stmt[] declarations
function second_buffer.declare(buffer)
  local rank, strides, stride = #buffer.extents, {}, ir.expr(1)
  local is_left = rank > 1 and ir.integer(buffer.strides[1]) and not ir.integer(buffer.strides[rank])
  for step = 1, rank do
    local dimension = is_left and step or rank + 1 - step
    strides[dimension], stride = stride, ir.mul(stride, buffer.extents[dimension])
  end
  local dense = ir.buffer {
    name = buffer.name .. "_next", element = buffer.element, space = "local", extents = buffer.extents,
    lows = buffer.lows, strides = strides, byte_offset = 0, loc = buffer.loc,
  }
  local array, lets = place.new_array(dense, rank, buffer.element.bytes)
  array.buffers[1] = place.within(dense, array, dense)
  return array.buffers[1], ir.append(lets, ir.declare(array.buffers[1]))
end

---A launch that does something to each element of two buffers.
---@param like Launch
---@param suffix string of its number
---@param pair [Buffer, Buffer]
---@param action fun(a: Expr, b: Expr): Stmt[]
---@param marks? table of the loop
---@return Stmt
local function elementwise(like, suffix, pair, action, marks)
  local ranges = walk.map(pair[1].extents, function(extent, dimension)
    local lo = pair[1].lows[dimension]
    return ir.range(ir.var("e" .. dimension - 1), lo, ir.add(lo, extent))
  end)
  local indices = walk.map(ranges, function(range) return range.var end)
  local loop = ir.loop(ranges, action(ir.load(pair[1], indices), ir.load(pair[2], indices)),
    { independent = true, loc = like.loc })
  return second_buffer.launch(like, suffix, ir.with(loop, marks))
end

---@param like Launch
---@param suffix string of its number
---@param loop Stmt
---@return Stmt
function second_buffer.launch(like, suffix, loop)
  local kind, number = loop.tag == "league" and "league" or "forall", like.number .. "_" .. suffix:gsub("[^%w_]", "_")
  return outline.launch({ kind = kind, number = number, kernel = like.kernel, loc = like.loc }, { loop })
end

---@param like Launch
---@param suffix string
---@param to Buffer
---@param from Buffer
---@return Stmt
function second_buffer.copy(like, suffix, to, from)
  return elementwise(like, suffix, { to, from }, function(a, b) return { ir.set(a, b) } end)
end

---@param like Launch
---@param suffix string
---@param first Buffer
---@param second Buffer
---@return Stmt
function second_buffer.swap(like, suffix, first, second)
  return elementwise(like, suffix, { first, second }, function(a, b)
    local held = ir.var("held", a.type)
    return { ir.let(held, a), ir.set(a, b), ir.set(b, held) }
  end, { swaps = true })
end

return second_buffer
