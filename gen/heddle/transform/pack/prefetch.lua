-- Overlaps a packed contraction's memory traffic with its arithmetic. Before each register tile runs, it asks for the
-- results that the tile will update, a share of the next rows and, where rows are few, a share of the next columns.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local prefetch = require("heddle.transform.loop.prefetch")
local split = require("heddle.transform.loop.split")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---The loops round the register tiles.
---@class PackedLoops
---@field rows Range of one block
---@field row_count Expr in all
---@field columns Range the first index of each block
---@field depth Range likewise
---@field last_pass Expr
---@field finishes boolean whether the results are made after it
---@field once Stmt[] these three get what is worked out for the call, a pass and a row of tiles
---@field each_pass Stmt[]
---@field each_tile Stmt[]

---@param operands Expr[]
---@return Expr[]
local function places_of(operands)
  return prefetch.places(walk.map(operands, function(operand) return ir.perform("evaluate", operand) end))
end

---@param range Range
---@param first Operand
---@param count Operand
---@return Range
local function from(range, first, count)
  return ir.range(range.var, first, ir.add(first, count))
end

---Whether the operands outgrow the second level of cache.
---@param packing Packing
---@param loops PackedLoops
---@return Expr
local function is_large(packing, loops)
  local function real(range) return ir.cast(types.f64, affine.normal(ir.sub(range.hi, range.lo))) end
  local rows, across, deep = ir.cast(types.f64, loops.row_count), real(loops.columns), real(loops.depth)
  local elements = ir.add(ir.mul(rows, ir.add(across, deep)), ir.mul(across, deep))
  return ir.lt(2 * packing.machine.second_level_bytes // packing.shape.mask_bytes, elements)
end

---One panel's share of the next block of columns, which runs along whichever way its operand lies.
---@param packing Packing
---@param loops PackedLoops
---@param tiles Expr rows of them in a block
---@param panels Expr
---@return fun(place: Expr): Range[]
local function next_columns(packing, loops, tiles, panels)
  local depth, columns, panel = packing.depth, packing.columns, packing.panel
  local function per_pass(name, value) return ir.named(loops.each_pass, name, value) end
  local share = per_pass("tile_share", ir.ceil_div(ir.sub(depth.hi, depth.lo), tiles))
  local parts = per_pass("parts", ir.call("max", ir.div(panels, ir.call("max", share, 1)), 1))
  local deep = per_pass("part_depth", ir.ceil_div(share, panels))
  local wide = per_pass("part_width", ir.mul(ir.ceil_div(panels, parts), packing.width))
  local left = per_pass(columns.var.name .. "_next", ir.select(loops.last_pass, columns.hi, columns.lo))
  local tile = ir.div(ir.sub(loops.rows.var, loops.rows.lo), packing.shape.rows)
  local top = ir.named(loops.each_tile, depth.var.name .. "_next",
    ir.add(ir.select(loops.last_pass, loops.depth.lo, depth.hi), ir.mul(tile, share)))
  return function(place)
    if accesses.distance(place, columns.var) > 2 then
      return { from(depth, top, share), from(columns, ir.add(left, ir.mul(panel, packing.width)), packing.width) }
    end
    return {
      from(depth, ir.add(top, ir.mul(ir.div(panel, parts), deep)), deep),
      from(columns, ir.add(left, ir.mul(ir.rem(panel, parts), wide)), wide),
    }
  end
end

---@param packing Packing
---@param loops PackedLoops
---@return Stmt[]
return function(packing, loops)
  local found, height, depth, columns = packing.found, packing.shape.rows, packing.depth, packing.columns
  local large = ir.named(loops.once, "large", is_large(packing, loops))
  local tiles = ir.named(loops.each_pass, "tiles", ir.ceil_div(ir.sub(loops.rows.hi, loops.rows.lo), height))
  local panels = ir.named(loops.each_pass, "shares",
    ir.call("max", ir.div(ir.sub(columns.hi, columns.lo), packing.width), 1))
  local indices, names = walk.clone(split.unflatten(packing.rows, loops.rows.var))
  ir.append(loops.each_tile, indices)
  local function ask(places, box_of)
    local stmts = {}
    for _, place in ipairs(places) do
      ir.append(stmts, prefetch.box(place, ir.append(box_of(place), { table.unpack(packing.depths, 2) }),
        packing.machine))
    end
    return (walk.clone(stmts, names))
  end

  local row = packing.rows[#packing.rows]
  local epilogue = loops.finishes and ir.append({}, packing.products.before, packing.products.after) or {}
  -- A split sum stores its results under a condition.
  local results = ask(prefetch.places(epilogue, true), function()
    local left = ir.add(columns.lo, ir.mul(packing.panel, packing.width))
    return { from(row, names[row.var], height), from(columns, left, packing.width) }
  end)

  local line = packing.machine.line_bytes // packing.shape.mask_bytes
  local share = ir.named(loops.each_pass, "panel_share",
    ir.mul(ir.ceil_div(ir.ceil_div(ir.sub(depth.hi, depth.lo), line), panels), line))
  local rows = ask(places_of(found.row_operands), function(place)
    local ahead = accesses.distance(place, row.var) <= 2 and math.max(height, line) or height
    local first = ir.add(depth.lo, ir.mul(packing.panel, share))
    local slice = ir.range(depth.var, first, ir.call("min", ir.add(first, share), depth.hi))
    return { from(row, ir.add(names[row.var], ahead), height), slice }
  end)

  local blocks = ask(places_of(found.column_operands), next_columns(packing, loops, tiles, panels))
  local few = ir.le(tiles, packing.machine.product.few_tiles)
  return { ir.when(large, { ir.when(loops.last_pass, results), ir.when(few, blocks, rows) }) }
end
