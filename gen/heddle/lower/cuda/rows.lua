-- Staging of short rows. Where each thread walks a row of its own, its block first copies those rows to shared memory
-- with coalesced loads, at an odd pitch so that the threads then read from different banks. A table that all of
-- them run through may follow, or each of its lines would miss the cache in turn.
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
---@field private table Buffer
---@field private copy? Buffer of the table, with its strides, so that wide loads stay aligned
---@field private offset Expr where that starts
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

---@param entry Entry
---@param source Buffer of rank 2
function Rows:add_table(entry, source)
  local room, pitch = entry.machine.shared.plain_bytes, source.strides[1]
  local rows = ir.call("min", source.extents[1], room)
  self.table = source
  self.copy = ir.buffer {
    name = source.name .. "_copy", element = source.element, space = "scratch", extents = source.extents,
    lows = source.lows, strides = source.strides,
  }
  self.offset = entry:value(source.name .. "_offset", ir.mul(simt.pieces(self.bytes, simt.WIDE_BYTES), simt.WIDE_BYTES))
  self.bytes = ir.add(self.offset, ir.mul(ir.mul(rows, ir.call("min", pitch, room)), source.element.bytes))
  self.fit = ir.both(ir.le(source.extents[2], pitch), ir.le(self.bytes, room))
end

---Turns the finished work on the table into that on its copy.
---@param work Stmt[]
---@return Stmt[]
function Rows:with_copy(work)
  return self.copy and (walk.clone(work, { [self.table] = self.copy })) or work
end

---@param body Stmt[]
---@return Stmt[]
function Rows:read_by(body)
  return (walk.clone(body, { [self.source] = self.own }))
end

---The block's copy of some rows of a matrix, which leaves out those outside it, as no valid access reads them.
---@param source Buffer
---@param first Expr the index of the first
---@param count Expr
---@param place fun(row: Expr, column: Expr): Expr of an element in shared memory, counted from 0
---@return Stmt[]
local function fetched(source, first, count, place)
  local stmts, at, copy = {}, ir.var("at", types.u32), {}
  local length = ir.named(stmts, "length", ir.cast(types.u32, source.extents[2]))
  local row = ir.named(copy, "row", ir.cast(types.i64, ir.div(at, length)))
  local column = ir.named(copy, "column", ir.cast(types.i64, ir.rem(at, length)))
  local index = ir.named(copy, "index", ir.add(first, row))
  local exists = ir.both(ir.le(source.lows[1], index), ir.lt(index, ir.add(source.lows[1], source.extents[1])))
  local from = ir.address(ir.load(source, { index, ir.add(source.lows[2], column) }))
  ir.append(copy, ir.perform("fetch", 1, ir.address(place(row, column)),
    ir.cast(structs.pointer(source.element, true), from), exists))
  local all = ir.mul(ir.cast(types.u32, count), length)
  return ir.append(stmts, ir.loop({ ir.range(at, simt.thread, all, ir.intrinsic("block_size")) }, copy))
end

---What the whole block does first.
---@param number Var of the thread's iteration
---@param range Range whose index is the row
---@param size Expr how many iterations there are
---@return Stmt[]
function Rows:fill(number, range, size)
  local thread, stmts, shared, copy = ir.cast(types.i64, simt.thread), {}, ir.intrinsic("shared_memory"), self.copy
  local first = ir.named(stmts, "first_item", ir.sub(number, thread))
  ir.append(stmts, ir.stmt("view", { buffer = self.all, address = shared }),
    ir.stmt("view", { buffer = self.own, address = ir.address(ir.load(self.all, { thread, 0 })) }),
    fetched(self.source, ir.add(range.lo, first), ir.call("min", ir.sub(size, first), simt.block_size),
      function(row, column) return ir.load(self.all, { row, column }) end))
  if copy then
    ir.append(stmts, ir.stmt("view", { buffer = copy, address = simt.byte_at(shared, self.offset) }),
      fetched(self.table, copy.lows[1], copy.extents[1], function(row, column)
        return ir.load(copy, { ir.add(copy.lows[1], row), ir.add(copy.lows[2], column) })
      end))
  end
  return ir.append(stmts, ir.perform("close_fetches"), ir.perform("await_fetches", 0))
end

return Rows
