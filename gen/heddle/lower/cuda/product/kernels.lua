-- Lowers one tiling of a product: the kernel whose blocks take a tile each and pipeline its depth through shared
-- memory, and, where the tiles are too few and blocks share their depth, a second one that joins the parts in order.
local carry = require("heddle.ir.carry")
local ir = require("heddle.ir")
local match = require("heddle.transform.threads.product.match")
local Numbering = require("heddle.lower.cuda.numbering")
local Panels = require("heddle.lower.cuda.product.panels")
local pipelined = require("heddle.lower.cuda.product.pipelined")
local simt = require("heddle.ir.simt")
local structs = require("heddle.ir.structs")
local Sums = require("heddle.lower.cuda.product.sums")
local Tile = require("heddle.lower.cuda.product.tile")
local tilings = require("heddle.transform.threads.product.tiling")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class ProductKernels
---@field numberings table<"row"|"column"|"depth"|"batch", Numbering>
---@field private grid Grid
---@field private entry Entry
---@field private product Product
local Kernels = {}
Kernels.__index = Kernels

---The depth cut into parts, and their sums.
---@class Parted
---@field length Expr
---@field count Expr
---@field buffer Buffer by accumulator, part and result

---@param grid Grid
---@param product Product
---@return ProductKernels
function Kernels.new(grid, product)
  local entry = grid.entry
  local numberings = {
    row = Numbering.of_ranges(entry, product.rows.ranges, "rows"),
    column = Numbering.of_ranges(entry, product.columns.ranges, "columns"),
    depth = Numbering.of_ranges(entry, product.depth, "depth"),
    batch = Numbering.of_ranges(entry, product.batch, "batches"),
  }
  return setmetatable({ grid = grid, entry = entry, product = product, numberings = numberings }, Kernels)
end

---The digits of a tile's number: its column, its row, and the ranges of the batch.
---@private
---@param tiling Tiling
---@return Digit[]
function Kernels:digits(tiling)
  local digits = walk.map({ "column", "row" }, function(side)
    return { name = side, count = simt.pieces(self.numberings[side].size, tilings.size(tiling, side)) }
  end)
  return ir.append(digits, self.numberings.batch.digits)
end

---@param tiling Tiling
---@return Expr
function Kernels:tiles(tiling)
  local tiles = ir.expr(1)
  for _, digit in ipairs(self:digits(tiling)) do tiles = simt.times(tiles, digit.count) end
  return tiles
end

---The host's estimate of a tiling's time.
---@param tiling Tiling
---@return Expr
function Kernels:cost(tiling)
  local rows, columns = tilings.size(tiling, "row"), tilings.size(tiling, "column")
  local _, bytes = tilings.panels(self.product, tiling)
  local cost = ir.intrinsic("tiling_cost", self.entry.call, self:tiles(tiling), rows, columns, bytes)
  return self.entry:value(("cost_%dx%d"):format(rows, columns), cost)
end

---@private
---@param tiling Tiling
---@return Parted
function Kernels:cut_depth(tiling)
  local entry, numberings, accumulators = self.entry, self.numberings, self.product.found.accumulators
  local length = entry:value("part_depth", ir.intrinsic("part_depth", entry.call, self:tiles(tiling),
    numberings.depth.size, tiling.depth, self.grid.mapping.least_part))
  local count = entry:value("parts", ir.call("max", simt.pieces(numberings.depth.size, length), 1))
  local results = entry:value("results",
    simt.times(simt.times(numberings.column.size, numberings.row.size), numberings.batch.size))
  local element = accumulators[1].type
  local memory = ir.var("memory", structs.pointer(element))
  local buffer = ir.buffer {
    name = "partial", element = element, space = "workspace", extents = { count, results, #accumulators },
  }
  local size = ir.mul(count, buffer.strides[1])
  entry:add(ir.let(memory, ir.typed("null", memory.type)),
    ir.when(ir.lt(1, count), { ir.perform("gpu_workspace", entry.call, ir.symbol("HD_SLOT_SCRATCH"), size, memory) }),
    ir.stmt("view", { buffer = buffer, address = memory }))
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
  local loop = simt.unrolled(ir.loop({ ir.range(part, 0, parts.count) }, joins), entry.machine.product.joined_at_once)
  local indices, stmts = numbering:indices(ranges, result)
  local body = ir.append({}, found.before, loop, found.after)
  ir.append(stmts, (walk.clone(product.guard.value and body or { ir.when(product.guard, body) }, indices)))
  local grid = self.grid
  local kernel = grid:sweep {
    body = { ir.when(ir.lt(result, numbering.size), stmts) }, number = result, size = numbering.size,
    per_block = simt.block_size, threads = entry.machine.threads, resizable = true, suffix = suffix,
    comment = "Joins the parts of a product's depth in order, and finishes each result.",
  }
  local shape = grid:shape_for_threads(kernel, numbering.size)
  grid:limit(kernel, shape)
  grid:start(kernel, shape)
end

---Each turn starts to copy one slice of the depth, and multiplies the one that is `stages - 1` behind it.
---@private
---@param tile Tile
---@param panels Panels
---@param sums Sums
---@param first Operand
---@param stop Operand
---@param is_last boolean whether this tiling takes the narrow products
---@return Stmt[]
function Kernels:turns(tile, panels, sums, first, stop, is_last)
  local stages, ahead, slot = tile.tiling.stages, ir.var("ahead"), ir.var("slot", types.i32)
  local lag = (stages - 1) * tile.depth.size
  local fill = ir.append(Tile.start(tile.depth, ahead, stop),
    panels:fill(self.entry, tile, slot, self.grid.mapping.wide))
  local step = ir.append(Tile.start(tile.depth, ir.sub(ahead, lag), stop), sums:step(panels, slot))
  local turn = {
    ir.perform("await_fetches", stages - 2),
    ir.when(ir.lt(ahead, stop), (walk.clone(fill))),
    ir.perform("close_fetches"),
    ir.set(slot, ir.select(ir.eq(slot, stages - 1), ir.const(types.i32, 0), ir.add(slot, 1))),
    ir.when(ir.both(ir.le(ir.add(first, lag), ahead), tile:warp_has_results(is_last)), (walk.clone(step))),
  }
  local loop = ir.loop({ ir.range(ahead, first, ir.add(stop, lag), tile.depth.size) }, turn)
  return { ir.let(slot, 0), simt.rolled(loop) }
end

---Adds a tiling's kernels to the entry, starts them, and ends the entry.
---@param tiling Tiling
---@param is_last boolean
function Kernels:add(tiling, is_last)
  local grid, entry, numberings = self.grid, self.entry, self.numberings
  local parts, digits = grid.mapping.least_part and self:cut_depth(tiling), self:digits(tiling)
  for position = 1, 2 do
    digits[position].count = entry:value(digits[position].name .. "_tiles", digits[position].count)
  end
  digits[#digits + 1] = parts and { name = "part", count = parts.count } or nil
  local blocks, block = Numbering.new(entry, digits, "blocks"), ir.var("block")
  local tile, panels = Tile.new(self.product, tiling, numberings), Panels.new(self.product, tiling)
  local sums, values, located = Sums.new(tile), blocks:decode(block)
  ir.append(located, tile:locate(values))
  -- A shallow product is bound by memory, so the loads that follow it leave room for another block.
  local limits = grid.machine.product
  local is_shallow = (ir.integer(numberings.depth.size) or math.huge) <= limits.shallow_depth
  local finish, has_loads = sums:finish(entry.launch, is_shallow and limits.shallow_loads_ahead or limits.loads_ahead)
  local stmts = panels:declare()

  ---@type Operand, Operand
  local first, stop, apart = ir.expr(0), numberings.depth.size, ir.no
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
  local turns = self:turns(tile, panels, sums, first, stop, is_last)
  local are_wide = grid.mapping.pipelined and panels:are_wide(entry, tile) or ir.no
  if are_wide.value ~= false then
    -- In a pipeline, even the warps that have no results multiply.
    local pays = ir.both(are_wide, is_last and tile:is_mostly_full() or ir.yes)
    turns = { ir.when(pays, pipelined(tile, panels, sums, first, stop), turns) }
  end
  ir.append(stmts, sums:start(apart), turns, finish)

  local suffix = ("%dx%d"):format(tile.row.size, tile.column.size)
  local has_room = is_shallow and has_loads and tile.threads <= limits.shallow_threads
    and tile.row.each * tile.column.each * tilings.sum_bytes(self.product.found) <= limits.shallow_sum_bytes
  local kernel = grid:sweep {
    body = ir.append(located, sums:if_wanted(stmts)), number = block, size = blocks.size, threads = tile.threads,
    once = true, suffix = "tiles_" .. suffix, blocks = has_room and limits.shallow_threads // tile.threads or nil,
  }
  local shape = grid:shape(kernel, blocks.size, panels.bytes)
  grid:open()
  -- Tiles are large, so each keeps a block of its own.
  grid:fit(kernel, shape)
  grid:start(kernel, shape, { launcher = "gpu_launch_tiles", is_last = ir.unary("!", apart) })
  if parts then entry:under(apart, function() self:join(parts, "join_" .. suffix) end) end
  grid:close()
end

---A tiling runs if the product is safe to stage, not too small for tiles, and no later tiling fills the device better.
---@param grid Grid
---@param later Stmt[]
return function(grid, later)
  local product, tiling = assert(match.product(grid.launch, grid.nest)), assert(grid.mapping.tiling)
  local kernels, suits, is_last = Kernels.new(grid, product), ir.yes, true
  local _, bytes = tilings.panels(product, tiling)
  if #later > 0 and later[#later].mapping.kind ~= "product" then
    local rows, columns, least = kernels.numberings.row.size, kernels.numberings.column.size, grid.machine.product
    suits = ir.both(ir.le(least.side, ir.call("min", rows, columns)), ir.le(least.results, simt.times(rows, columns)))
  end
  suits = ir.both(grid.entry:value("suits_tiles", ir.both(suits, product.safe)), grid:takes_once(kernels:tiles(tiling)))
  if grid.mapping.many then
    local enough = ir.div(ir.intrinsic("device_threads", grid.entry.call), grid.mapping.many * tilings.threads(tiling))
    suits = ir.both(suits, ir.le(enough, kernels:tiles(tiling)))
  end
  for _, other in ipairs(later) do
    if other.mapping.tiling then
      suits, is_last = ir.both(suits, ir.lt(kernels:cost(tiling), kernels:cost(other.mapping.tiling))), false
    end
  end
  if is_last and bytes > grid.machine.shared.portable_bytes then
    suits = ir.both(suits, ir.call("isfinite", kernels:cost(tiling)))
  end
  grid.entry:under(suits, function() kernels:add(tiling, is_last) end)
end
