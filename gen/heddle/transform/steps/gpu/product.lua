-- Contractions too large for one thread or one block. A block takes a tile of the results and pipelines the factors
-- through shared memory, and its threads keep their sums in registers.
local match = require("heddle.transform.threads.product.match")
local rules = require("heddle.transform.steps.gpu.rules")
local tilings = require("heddle.transform.threads.product.tiling")

-- A thread has 255 registers.
local MOST_SUM_BYTES = 1020

---@type StepKind[]
return {
  {
    name = "product", arguments = { "count", "count", "count", "count", "count", "count", "tensor|plain" },
    summary = "takes tiles of so many rows and columns, in slices so deep, with so many in flight, by so many rows and "
      .. "columns of warps; of several such versions the call takes the one that fills the device best",
    apply = function(site, nest, rows, columns, depth, stages, row_warps, column_warps, kind)
      rules.free(site, nest)
      local product = match.product(site.launch, nest)
      if not product then site:refuse("the loop is no contraction whose factors are safe to read for whole tiles") end
      ---@cast product Product
      rules.power_of_two(site, "the rows of warps", row_warps, 1, 8)
      rules.power_of_two(site, "the columns of warps", column_warps, 1, 8 // row_warps)
      rules.power_of_two(site, "the rows", rows, 2 * tilings.LANES.row * row_warps)
      rules.power_of_two(site, "the columns", columns, 2 * tilings.LANES.column * column_warps)
      rules.power_of_two(site, "the depth", depth, 4, 64)
      if stages < 2 or stages > 8 then site:refuse("from 2 to 8 slices can be in flight") end
      local tiling = {
        row = { warps = row_warps, each = rows // (tilings.LANES.row * row_warps) },
        column = { warps = column_warps, each = columns // (tilings.LANES.column * column_warps) },
        depth = depth, stages = stages, tensor = kind == "tensor",
      }
      if tiling.tensor and not tilings.suits_tensor_cores(product) then
        site:refuse("tensor cores take only sums of f64 products")
      end
      if tiling.row.each * tiling.column.each * tilings.sum_bytes(product.found) > MOST_SUM_BYTES then
        site:refuse("a thread's sums do not fit in its registers")
      end
      if select(2, tilings.panels(product, tiling)) > site.machine.shared.paired_bytes then
        site:refuse("the slices do not fit in shared memory")
      end
      return rules.mark(site, nest, { kind = "product", tiling = tiling, wide = tiling.tensor })
    end,
  },
  {
    name = "pipeline", arguments = {},
    summary = "loads the operands of a tensor step during the one before, and spreads the copies among the steps",
    apply = function(site, nest)
      rules.within(site, nest, "product")
      if not tilings.can_pipeline(assert(match.product(site.launch, nest)), nest.mapping.tiling) then
        site:refuse("it needs tensor cores, one term, and slices of at least two of their steps")
      end
      return rules.mark(site, nest, { pipelined = true })
    end,
  },
  {
    name = "split_depth", arguments = { "count" },
    summary = "where a product's tiles are few, lets blocks share their depth in parts of at least about so many steps",
    apply = function(site, nest, least)
      rules.within(site, nest, "product")
      if not tilings.is_divisible(assert(match.product(site.launch, nest))) then
        site:refuse("the inner loop must keep its order")
      end
      return rules.mark(site, nest, { least_part = least })
    end,
  },
}
