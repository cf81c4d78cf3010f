-- Software pipelining of a product on tensor cores. A lane loads the operands of each step during the one before, also
-- across the barrier between two slices, and the copies of a later slice are spread among the steps. No branch parts
-- them: past the end of the depth they write zeros.
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local Tile = require("heddle.lower.cuda.product.tile")
local tilings = require("heddle.transform.threads.product.tiling")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param tile Tile
---@param panels Panels whose copies are all wide
---@param sums Sums
---@param first Operand
---@param stop Operand
---@return Stmt[]
return function(tile, panels, sums, first, stop)
  local stages, depth, term = tile.tiling.stages, tile.depth, tile.product.terms[1]
  local steps, lag = depth.size // tilings.TENSOR_DEPTH, (stages - 1) * depth.size
  local type = simt.template("hd_operands", tile.row.each, tile.column.each)
  local operands = { [0] = ir.var("even", type), ir.var("odd", type) }
  local function load(slot, step)
    return ir.perform("load_operands", operands[step % 2], panels:of_warp(term.row, slot, tile.row),
      panels:of_warp(term.column, slot, tile.column), step * tilings.TENSOR_DEPTH)
  end
  local function after(slot) return ir.select(ir.eq(slot, stages - 1), ir.const(types.i32, 0), ir.add(slot, 1)) end
  local close, await = ir.perform("close_fetches"), ir.perform("await_fetches", stages - 2)

  local stage = ir.var("stage")
  local fill = ir.append(Tile.start(depth, ir.add(first, ir.mul(stage, depth.size)), stop),
    panels:fill_part(tile, stage, 0, 1), close)
  local free, ahead = ir.var("free", types.i32), ir.var("ahead")
  local turn = Tile.start(depth, ahead, stop)
  local slot = ir.named(turn, "slot", after(free))
  for step = 0, steps - 2 do
    ir.append(turn, load(slot, step + 1), (walk.clone(panels:fill_part(tile, free, step, steps - 1))),
      sums:add(operands[step % 2]))
  end
  ir.append(turn, close, await, load(after(slot), 0), sums:add(operands[1]), ir.set(free, slot))
  return {
    simt.rolled(ir.loop({ ir.range(stage, 0, stages - 1) }, (walk.clone(fill)))),
    ir.let(operands[0]), ir.let(operands[1]), await, load(0, 0), ir.let(free, stages - 1),
    simt.rolled(ir.loop({ ir.range(ahead, ir.add(first, lag), ir.add(stop, lag), depth.size) }, (walk.clone(turn)))),
    ir.perform("await_fetches", 0),
  }
end
