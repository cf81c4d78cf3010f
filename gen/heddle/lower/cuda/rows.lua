-- Staging of short rows. Where each thread walks a row of its own, its block first copies those rows to shared memory
-- with coalesced loads, at an odd pitch so that the threads then read from different banks.
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Rows
---@field bytes Expr of shared memory
---@field fit Expr whether a block has room for them
---@field private source Buffer
---@field private all Buffer the block's rows
---@field private own Buffer the thread's, under the subscripts of the source
local Rows = {}
Rows.__index = Rows

---@param entry Entry
---@param source Buffer of rank 2
---@param threads integer
---@return Rows
function Rows.new(entry, source, threads)
  local room, element = entry.machine.shared.plain_bytes, source.element
  local pitch = entry:value(source.name .. "_pitch", ir.binary("|", ir.call("min", source.extents[2], room), 1))
  local bytes = ir.mul(pitch, threads * element.bytes)
  return setmetatable({
    source = source, bytes = bytes, fit = ir.le(bytes, room),
    all = ir.buffer { name = source.name .. "_rows", element = element, space = "scratch",
      extents = { threads, pitch } },
    own = ir.buffer {
      name = source.name .. "_row", element = element, space = "scratch", extents = source.extents, lows = source.lows,
      strides = { 0, 1 },
    },
  }, Rows)
end

---@param body Stmt[]
---@return Stmt[]
function Rows:read_by(body)
  return (walk.clone(body, { [self.source] = self.own }))
end

---What the whole block does first. It leaves out rows that lie outside the array, which no valid access reads.
---@param number Var of the thread's iteration
---@param range Range whose index is the row
---@param size Expr how many iterations there are
---@return Stmt[]
function Rows:fill(number, range, size)
  local source, thread, stmts = self.source, ir.cast(types.i64, simt.thread), {}
  local first = ir.named(stmts, "first_item", ir.sub(number, thread))
  local length = ir.named(stmts, "length", ir.cast(types.u32, source.extents[2]))
  local count = ir.cast(types.u32, ir.call("min", ir.sub(size, first), simt.block_size))
  local at, copy = ir.var("at", types.u32), {}
  local row = ir.named(copy, "row", ir.cast(types.i64, ir.div(at, length)))
  local column = ir.named(copy, "column", ir.cast(types.i64, ir.rem(at, length)))
  local index = ir.named(copy, range.var.name, ir.add(range.lo, ir.add(first, row)))
  local exists = ir.both(ir.le(source.lows[1], index), ir.lt(index, ir.add(source.lows[1], source.extents[1])))
  local from = ir.address(ir.load(source, { index, ir.add(source.lows[2], column) }))
  ir.append(copy, ir.perform("fetch", 1, ir.address(ir.load(self.all, { row, column })),
    ir.cast(structs.pointer(source.element, true), from), exists))
  return ir.append(stmts, ir.stmt("view", { buffer = self.all, address = ir.intrinsic("shared_memory") }),
    ir.stmt("view", { buffer = self.own, address = ir.address(ir.load(self.all, { thread, 0 })) }),
    ir.loop({ ir.range(at, simt.thread, ir.mul(count, length), ir.intrinsic("block_size")) }, copy),
    ir.perform("close_fetches"), ir.perform("await_fetches", 0))
end

return Rows
