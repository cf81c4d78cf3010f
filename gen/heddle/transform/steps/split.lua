-- Strip mining, with the loop over the blocks outermost.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local split = require("heddle.transform.loop.split")

---@type StepKind
return {
  name = "split",
  summary = "runs an index in blocks of so many values, or of so many pairs with a second index",
  arguments = { "index", "count", "index?" },
  apply = function(site, nest, var, count, other)
    legality.unmarked(site, nest)
    local position = legality.own(site, nest, var)
    if position > 1 then legality.free(site, nest) end
    ---@type Range[], Stmt[], Expr
    local ranges, stmts, size = ir.append({}, nest.ranges), {}, ir.expr(count)
    legality.small_step(site, ranges[position])
    if other then
      local row = ranges[legality.own(site, nest, other)]
      local length = ir.call("max", affine.normal(ir.sub(row.hi, row.lo)), 1)
      size = ir.named(stmts, "block", ir.call("max", ir.div(count, length), site.machine.stencil.least_block))
    end
    local blocks = split.blocks(ranges[position], size)
    ranges[position] = blocks.inner
    local inside = site:continue(ir.with(nest, { ranges = ranges }))
    -- The many parts of a reduction would each be a single plane, unless they are cut along the blocks first.
    local cuts = other and #(nest.carries or {}) > 0 and nest.mapping and nest.mapping.outermost and site.state.cuts
    if cuts then
      table.insert(cuts.order, 1, var.name)
      cuts.grains[var.name] = site.machine.stencil.block_grain
    end
    return ir.append(stmts, ir.loop({ blocks.outer }, ir.append({ blocks.bound }, inside)))
  end,
}
