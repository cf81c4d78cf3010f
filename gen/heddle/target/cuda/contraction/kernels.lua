-- Lowers one tiling of a product: the kernel whose blocks take a tile each and pipeline its depth through shared
-- memory, and, where the tiles are too few and blocks share their depth, a second one that joins the parts in order.
local carry = require("heddle.ir.carry")
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local nest = require("heddle.target.cuda.nest")
local Numbering = require("heddle.target.cuda.numbering")
local Panels = require("heddle.target.cuda.contraction.panels")
local Sums = require("heddle.target.cuda.contraction.sums")
local Tile = require("heddle.target.cuda.contraction.tile")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Tiling
---@field least_part? integer if blocks may share a tile's depth, about the least that one takes

---@class ProductKernels
---@field numberings table<"row"|"column"|"depth"|"batch", Numbering>
---@field private entry Entry
---@field private product Product
local Kernels = {}
Kernels.__index = Kernels

---The depth cut into parts, and their sums.
---@class Parted
---@field length Expr
---@field count Expr
---@field buffer Buffer by accumulator, part and result

---@param entry Entry
---@param product Product
---@return ProductKernels
function Kernels.new(entry, product)
  local numberings = {
    row = Numbering.of_ranges(entry, product.rows.ranges, "rows"),
    column = Numbering.of_ranges(entry, product.columns.ranges, "columns"),
    depth = Numbering.of_ranges(entry, product.depth, "depth"),
    batch = Numbering.of_ranges(entry, product.batch, "batches"),
  }
  return setmetatable({ entry = entry, product = product, numberings = numberings }, Kernels)
end

---The digits of a tile's number: its column, its row, and the ranges of the batch.
---@private
---@param tiling Tiling
---@return Digit[]
function Kernels:digits(tiling)
  local digits = walk.map({ "column", "row" }, function(side)
    return { name = side, count = Numbering.pieces(self.numberings[side].size, Tile.size(tiling, side)) }
  end)
  return ir.append(digits, self.numberings.batch.digits)
end

---@private
---@param tiling Tiling
---@return Expr
function Kernels:tiles(tiling)
  local tiles = ir.expr(1)
  for _, digit in ipairs(self:digits(tiling)) do tiles = Numbering.times(tiles, digit.count) end
  return tiles
end

---The host's estimate of a tiling's time.
---@param tiling Tiling
---@return Expr
function Kernels:cost(tiling)
  local rows, columns = Tile.size(tiling, "row"), Tile.size(tiling, "column")
  return self.entry:value(("cost_%dx%d"):format(rows, columns), ir.native(types.f64,
    "hd_tiling_cost(call, %s, %s, %s, %s)", self:tiles(tiling), rows, columns, Panels.new(self.product, tiling).bytes))
end

---@private
---@param tiling Tiling
---@return Parted
function Kernels:cut_depth(tiling)
  local entry, numberings, accumulators = self.entry, self.numberings, self.product.found.accumulators
  local length = entry:value("part_depth", ir.native(types.i64, "hd_part_depth(call, %s, %s, %s, %s)",
    self:tiles(tiling), numberings.depth.size, tiling.depth, tiling.least_part))
  local count = entry:value("parts", ir.call("max", Numbering.pieces(numberings.depth.size, length), 1))
  local results = entry:value("results",
    Numbering.times(Numbering.times(numberings.column.size, numberings.row.size), numberings.batch.size))
  local element = accumulators[1].type
  local memory = ir.var("memory", types.foreign(element.c .. " *"))
  local buffer = ir.buffer {
    name = "partial", element = element, space = "workspace", extents = { count, results, #accumulators },
  }
  entry:add(ir.let(memory, ir.native(memory.type, "nullptr")), ir.when(ir.lt(1, count), {
    ir.with(Entry.try("hd_workspace(call, HD_SLOT_PARTIALS, %s, &%s)", ir.mul(count, buffer.strides[1]), memory),
      { writes = { memory } }),
  }), ir.stmt("view", { buffer = buffer, address = memory }))
  return { length = length, count = count, buffer = buffer }
end

---A thread for each result runs the spec's body, with the parts in place of the inner loop.
---@private
---@param parts Parted
---@param suffix string
function Kernels:join(parts, suffix)
  local entry, product, found = self.entry, self.product, self.product.found
  local ranges = ir.append({}, product.columns.ranges, product.rows.ranges, product.batch)
  local numbering = Numbering.of_ranges(entry, ranges, "results")
  local result, part, places, joins = ir.var("result"), ir.var("part"), {}, {}
  for position, var in ipairs(found.accumulators) do
    places[var] = ir.load(parts.buffer, { part, result, position - 1 })
  end
  for _, each in ipairs(found.inner.carries) do
    ir.append(joins, carry.join(each, each.parts, walk.map(each.parts, function(var) return places[var] end)))
  end
  local loop = ir.with(ir.loop({ ir.range(part, 0, parts.count) }, joins), { pragma = "unroll 16" })
  local indices, stmts = numbering:indices(ranges, result)
  local body = ir.append({}, found.before, loop, found.after)
  ir.append(stmts, (walk.clone(product.guard.value and body or { ir.when(product.guard, body) }, indices)))
  local kernel = entry:kernel {
    body = { ir.let(result, ir.native(types.i64, "hd_thread()")), ir.when(ir.lt(result, numbering.size), stmts) },
    threads = nest.THREADS, suffix = suffix,
  }
  entry:start(kernel, entry:shape("hd_thread_each(call, %s, %s)", numbering.size, nest.THREADS))
end

---Each turn starts to copy one slice of the depth, and multiplies the one that is `stages - 1` behind it.
---@private
---@param tile Tile
---@param panels Panels
---@param sums Sums
---@param first Operand
---@param stop Operand
---@return Stmt[]
function Kernels:pipeline(tile, panels, sums, first, stop)
  local stages, ahead, slot = tile.tiling.stages, ir.var("ahead"), ir.var("slot", types.i32)
  local lag = (stages - 1) * tile.depth.size
  local fill = ir.append(Tile.start(tile.depth, ahead, stop), panels:fill(self.entry, tile, slot))
  local step = ir.append(Tile.start(tile.depth, ir.sub(ahead, lag), stop), sums:step(panels, slot))
  local turn = {
    ir.line(("hd_await_fetches<%d>();"):format(stages - 2)),
    ir.when(ir.lt(ahead, stop), (walk.clone(fill))),
    ir.line("hd_close_fetches();"),
    ir.set(slot, ir.select(ir.eq(slot, stages - 1), ir.const(types.i32, 0), ir.add(slot, 1))),
    ir.when(ir.both(ir.le(ir.add(first, lag), ahead), tile:warp_has_results()), (walk.clone(step))),
  }
  local loop = ir.loop({ ir.range(ahead, first, ir.add(stop, lag), tile.depth.size) }, turn)
  return { ir.let(slot, 0), nest.rolled(loop) }
end

---Adds a tiling's kernels to the entry, starts them, and ends the entry.
---@param tiling Tiling
function Kernels:add(tiling)
  local entry, numberings = self.entry, self.numberings
  local parts, digits = tiling.least_part and self:cut_depth(tiling), self:digits(tiling)
  for position = 1, 2 do
    digits[position].count = entry:value(digits[position].name .. "_tiles", digits[position].count)
  end
  digits[#digits + 1] = parts and { name = "part", count = parts.count } or nil
  local blocks, block = Numbering.new(entry, digits, "blocks"), ir.var("block")
  local tile, panels = Tile.new(self.product, tiling, numberings), Panels.new(self.product, tiling)
  local sums, values, stmts = Sums.new(tile), blocks:decode(block)
  ir.append(stmts, tile:locate(values), sums:skip(), panels:declare())

  ---@type Operand, Operand
  local first, stop, apart, finish = ir.expr(0), numberings.depth.size, ir.no, sums:finish(entry.launch)
  if parts then
    local part, batch = values[#values], ir.expr(0)
    for position = #values - 1, 3, -1 do batch = ir.add(ir.mul(batch, digits[position].count), values[position]) end
    first, stop, apart = ir.var("part_first"), ir.var("part_stop"), ir.lt(1, parts.count)
    ir.append(stmts, ir.let(first, ir.mul(part, parts.length)),
      ir.let(stop, ir.call("min", ir.add(first, parts.length), numberings.depth.size)))
    finish = { ir.when(apart, sums:each(function(result)
      local row = ir.add(ir.mul(batch, numberings.row.size), result.row)
      local number = ir.add(ir.mul(row, numberings.column.size), result.column)
      return { ir.when(result.exists, walk.map(self.product.found.accumulators, function(var, position)
        return ir.set(ir.load(parts.buffer, { part, number, position - 1 }), result.places[var])
      end)) }
    end), finish) }
  end
  ir.append(stmts, sums:start(apart), self:pipeline(tile, panels, sums, first, stop), finish)

  local suffix = ("%dx%d"):format(tile.row.size, tile.column.size)
  local kernel = entry:kernel {
    body = { ir.let(block, ir.native(types.i64, "hd_block()")), ir.when(ir.lt(block, blocks.size), stmts) },
    threads = tile.threads, blocks = tiling.blocks, suffix = "tiles_" .. suffix,
  }
  entry:start(kernel, entry:shape("hd_shape{%s, %s, %s}", blocks.size, tile.threads, panels.bytes), "hd_launch_tiles")
  if parts then entry:under(apart, function() self:join(parts, "join_" .. suffix) end) end
  entry:leave()
end

return Kernels
