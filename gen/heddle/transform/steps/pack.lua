-- The packed matrix product, with any code ahead of its inner loops and behind them.
local box = require("heddle.transform.loop.box")
local inner_loop = require("heddle.transform.pack.inner_loop")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local pack = require("heddle.transform.pack")
local products = require("heddle.analysis.products")
local walk = require("heddle.ir.walk")

local LARGEST_TILE, LARGEST_BLOCK = 64, 1 << 24

---@type StepKind
return {
  name = "pack",
  summary = "packs matrix products; the counts are a register tile's vectors and rows, a block's depth, and its tiles "
    .. "across and down",
  arguments = { "index", "count", "count", "count", "count", "count" },
  apply = function(site, nest, var, columns, rows, depth, panels, height)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local column = legality.last(site, nest, var)
    local found = products(nest, walk.map(nest.ranges, function(_, position) return position end))
    local widest = found and inner_loop.widest(nest, found)
    if not widest then site:refuse("the loop is not a matrix product with %s along its columns", var.name) end
    ---@cast found Products
    ---@cast widest -nil
    local width = columns * site.machine.vector_bytes // widest
    if columns * rows > LARGEST_TILE or 1.0 * panels * width * math.max(depth, height * rows) > LARGEST_BLOCK then
      site:refuse("a tile has at most %d vectors, and a block %d elements", LARGEST_TILE, LARGEST_BLOCK)
    end
    local first = found.terms[1]
    local order = walk.map(ir.append({}, first.outer, { first.column }, first.rows), function(position)
      return nest.ranges[position]
    end)
    local side = #(nest.carries or {}) > 0 and site.machine.product.reduced_side
    local column_grain = math.max(width, side or site.machine.product.column_grain)
    box.prefer(site, nest, order, { [column] = column_grain, [order[#order]] = rows }, side and side * side or nil)
    return pack.build(site, nest, found, {
      lanes = width // columns, mask_bytes = widest, columns = columns, rows = rows, depth = depth, panels = panels,
      tuning = site.machine.vectors,
      height = height,
    })
  end,
}
