-- The geometry of one block's tile of a product: where it lies, and which of its rows and columns each thread owns.
local ir = require("heddle.ir")
local Numbering = require("heddle.lower.cuda.numbering")
local simt = require("heddle.ir.simt")
local tilings = require("heddle.transform.threads.product.tiling")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---One side, or the depth, as a block sees it.
---@class Edge
---@field ranges Range[]
---@field numbering Numbering
---@field first Var the number at which the tile starts
---@field left Var how many of the tile's indices exist
---@field size integer
---@field each integer on a side
---@field run? integer how many of a thread's indices are neighbours in shared memory
---@field warp? Var the position at which the warp's part starts
---@field lane? Var

---@class Tile
---@field product Product
---@field tiling Tiling
---@field threads integer
---@field row Edge
---@field column Edge
---@field depth Edge
---@field batch Substitution
local Tile = {}
Tile.__index = Tile

---A loop that the compiler writes out, so that the arrays it indexes stay in registers.
---@param name string of its index
---@param count integer
---@param build fun(index: Expr): Stmt[]
---@return Stmt[]
function Tile.unrolled(name, count, build)
  if count == 1 then return build(ir.expr(0)) end
  local index = ir.var(name)
  return { simt.unrolled(ir.loop({ ir.range(index, 0, count) }, build(ir.expr(index)))) }
end

---@param product Product
---@param tiling Tiling
---@param numberings table<"row"|"column"|"depth"|"batch", Numbering>
---@return Tile
function Tile.new(product, tiling, numberings)
  local self = setmetatable({ product = product, tiling = tiling, batch = {} }, Tile)
  self.threads = tilings.threads(tiling)
  local function edge(name, ranges, size)
    return {
      ranges = ranges, numbering = numberings[name], size = size, first = ir.var("first_" .. name),
      left = ir.var(name == "depth" and "depth_left" or name .. "s_left", types.i32),
    }
  end
  self.depth = edge("depth", product.depth, tiling.depth)
  for _, side in ipairs { product.rows, product.columns } do
    local name, widest = side.name, 4
    for _, factor in ipairs(side.factors) do widest = math.max(widest, factor.var.type.bytes) end
    self[name] = ir.with(edge(name, side.ranges, tilings.size(tiling, name)), {
      each = tiling[name].each, warp = ir.var("warp_" .. name, types.i32), lane = ir.var("lane_" .. name, types.i32),
      run = tiling.tensor and (name == "row" and 2 or 1) or math.min(simt.WIDE_BYTES // widest, tiling[name].each),
    })
  end
  return self
end

---Declares where the tile starts along an edge, and how much of it lies before `stop`.
---@param edge Edge
---@param first Operand
---@param stop Operand
---@return Stmt[]
function Tile.start(edge, first, stop)
  local left = ir.call("min", ir.sub(stop, edge.first), edge.size)
  return { ir.let(edge.first, first), ir.let(edge.left, ir.cast(types.i32, left)) }
end

---Declares the tile's place in the product, and the thread's in the tile.
---@param digits Expr[] the tile's position along the columns, the rows, and each range of the batch
---@return Stmt[]
function Tile:locate(digits)
  local stmts, warp, across = {}, ir.div(simt.thread, simt.WARP), self.tiling.column.warps
  self.batch = Numbering.declare(self.product.batch, { table.unpack(digits, 3) }, stmts)
  for position, name in ipairs { "column", "row" } do
    local edge, place = self[name], name == "row" and ir.div(warp, across) or ir.rem(warp, across)
    ir.append(stmts, Tile.start(edge, ir.mul(digits[position], edge.size), edge.numbering.size),
      ir.let(edge.warp, ir.cast(types.i32, ir.mul(place, tilings.LANES[name] * edge.each))),
      ir.let(edge.lane, ir.intrinsic((self.tiling.tensor and "tensor_" or "lane_") .. name)))
  end
  return stmts
end

---Whether a warp should multiply. The test pays only where tiles may well be mostly empty.
---@param may_be_empty boolean
---@return Expr
function Tile:warp_has_results(may_be_empty)
  local function within(side)
    return may_be_empty and self.tiling[side].warps > 1 and ir.lt(self[side].warp, self[side].left) or ir.yes
  end
  return ir.both(within("row"), within("column"))
end

---Whether more than half of the warps have results. It is the same all through a block.
---@return Expr
function Tile:is_mostly_full()
  return ir.all(walk.map({ "row", "column" }, function(side)
    return self.tiling[side].warps > 1 and ir.lt(self[side].size // 2, self[side].left) or ir.yes
  end))
end

---Where in shared memory a thread finds one of its rows or columns.
---@param side "row"|"column"
---@param own Expr from 0 up to `each`
---@return Expr
function Tile:position(side, own)
  local edge = self[side]
  local base = ir.cast(types.i64, ir.add(edge.warp, ir.mul(edge.lane, edge.run)))
  return ir.add(base, ir.add(ir.mul(ir.div(own, edge.run), tilings.LANES[side] * edge.run), ir.rem(own, edge.run)))
end

---Which of the tile's rows or columns lies at a position. A thread's columns are eight apart, yet read in runs.
---@param side "row"|"column"
---@param position Expr
---@return Expr
function Tile:offset_at(side, position)
  local run, lanes = self[side].run, tilings.LANES[side]
  if side == "row" or run == 1 then return position end
  local within = ir.rem(position, lanes * run)
  return ir.add(ir.sub(position, within), ir.add(ir.div(within, run), ir.mul(ir.rem(position, run), lanes)))
end

---Which of the tile's rows or columns is one of a thread's own.
---@param side "row"|"column"
---@param own Expr
---@return Expr
function Tile:offset(side, own)
  if side == "row" then return self:position(side, own) end
  return ir.add(ir.cast(types.i64, ir.add(self.column.warp, self.column.lane)), ir.mul(own, tilings.LANES.column))
end

---Declares the spec's indices at an offset along an edge.
---@param edge Edge
---@param offset Expr
---@param indices Substitution gets them
---@return Stmt[] declarations, Expr exists
function Tile.indices(edge, offset, indices)
  local own, stmts = edge.numbering:indices(edge.ranges, ir.add(edge.first, ir.cast(types.i64, offset)))
  for _, range in ipairs(edge.ranges) do indices[range.var] = own[range.var] end
  return stmts, ir.lt(ir.cast(types.i32, offset), edge.left)
end

return Tile
