-- Contractions too large for one thread or one block. A block takes a tile of the results and pipelines the factors
-- through shared memory; its threads keep their sums in registers, and use tensor cores for f64 products. The host
-- picks among a few tilings from the extents, and leaves products of a handful of results to the general strategies.
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local Kernels = require("heddle.target.cuda.contraction.kernels")
local match = require("heddle.target.cuda.contraction.match")
local nest = require("heddle.target.cuda.nest")
local Numbering = require("heddle.target.cuda.numbering")
local Panels = require("heddle.target.cuda.contraction.panels")
local slices = require("heddle.target.cuda.slices")
local stream = require("heddle.target.cuda.stream")
local Tile = require("heddle.target.cuda.contraction.tile")
local types = require("heddle.ir.types")

local contraction = { name = "contraction", optional = true }

-- What a block may have on every device, and what lets two share a multiprocessor of the largest.
local PORTABLE_SHARED_BYTES, MOST_SHARED_BYTES = 64 * 1024, 112 * 1024

-- Under these, most of a tile would be padding.
local FEWEST_RESULTS, SHORTEST_SIDE, SHORTEST_DEPTH = 128, 2, 4

local MOST_SUM_BYTES = 32

---@param product Product
---@return boolean
local function suits_tensor_cores(product)
  for _, var in ipairs(product.found.accumulators) do
    if var.type ~= types.f64 then return false end
  end
  -- Several terms go one after another over a whole slice, which only a reduction allows.
  return product.terms ~= nil and (product.found.inner.independent or #product.terms == 1)
end

---Whether parts of the depth can be summed apart and joined.
---@param product Product
---@return boolean
local function is_divisible(product)
  local found, carried = product.found, 0
  for _, carry in ipairs(found.inner.independent and found.inner.carries or {}) do
    for _, part in ipairs(carry.parts) do
      if carry.kind ~= "reduce" or part.type ~= found.accumulators[1].type then return false end
      carried = carried + 1
    end
  end
  return carried == #found.accumulators
end

---@param product Product
---@return integer
local function sum_bytes(product)
  local bytes = 0
  for _, var in ipairs(product.found.accumulators) do bytes = bytes + math.max(4, var.type.bytes) end
  return bytes
end

---@param size integer a power of two
---@param most integer?
---@param least integer
---@return integer
local function shrunk(size, most, least)
  while most and size // 2 >= math.max(most, least) do size = size // 2 end
  return size
end

---@class TileWish
---@field rows integer
---@field columns integer
---@field warps integer
---@field stages integer
---@field shared_bytes integer

---The tiling nearest to a wish that the product's known extents, the registers and shared memory allow.
---@param product Product
---@param wish TileWish
---@param tensor boolean
---@return Tiling?
local function fitted(product, wish, tensor)
  local rows, columns = shrunk(wish.rows, product.rows.most, 8), shrunk(wish.columns, product.columns.most, 16)
  local tiling = {
    row = { warps = 1, each = rows // Tile.LANES.row }, column = { warps = 1, each = columns // Tile.LANES.column },
    depth = shrunk(16, product.most_depth, 4), stages = wish.stages, tensor = tensor, wide = tensor,
  }
  local row, column = tiling.row, tiling.column
  local function longer() return row.each >= column.each and row or column end
  while row.warps * column.warps < wish.warps and longer().each > 2 do
    local cover = longer()
    cover.warps, cover.each = 2 * cover.warps, cover.each // 2
  end
  while row.each * column.each * sum_bytes(product) > (tensor and 512 or 256) do longer().each = longer().each // 2 end
  -- Told to fit in 128 registers, which these can, nvcc uses them all to load ahead.
  if not tensor and sum_bytes(product) == 4 then tiling.blocks = math.min(4, 16 // (row.warps * column.warps)) end
  while Panels.new(product, tiling).bytes > wish.shared_bytes do
    if tiling.depth == 4 then return nil end
    tiling.depth = tiling.depth // 2
  end
  return tiling
end

---The tilings for the host to pick from. The last fits any device.
---@param product Product
---@param options CudaOptions
---@return Tiling[]?
local function tilings_of(product, options)
  local tensor = suits_tensor_cores(product) and not (options.random and options.random(3) == 1)
  local narrow_rows, narrow_columns = (product.rows.most or math.huge) <= 32, (product.columns.most or math.huge) <= 32
  local small = fitted(product, {
    rows = nest.choose(options, narrow_columns and 128 or 64, { 8, 16, 64 }),
    columns = nest.choose(options, narrow_rows and 128 or 64, { 16, 32, 64 }),
    warps = nest.choose(options, 4, { 1, 2, 4 }), stages = nest.choose(options, 3, { 2, 3, 4 }),
    shared_bytes = PORTABLE_SHARED_BYTES,
  }, tensor)
  if not small then return nil end
  small.last = true
  local least_part = nest.choose(options, 256, { 4, 24 })
  if is_divisible(product) and (product.most_depth or math.huge) >= 2 * least_part then
    small.least_part = least_part
  end
  if (product.rows.most or math.huge) <= 64 or (product.columns.most or math.huge) <= 64 then return { small } end
  local large = fitted(product, {
    rows = nest.choose(options, 128, { 32, 128 }), columns = nest.choose(options, 64, { 32, 128 }), warps = 4,
    stages = 3, shared_bytes = MOST_SHARED_BYTES,
  }, tensor)
  local same = large and Tile.size(large, "row") == Tile.size(small, "row")
    and Tile.size(large, "column") == Tile.size(small, "column")
  return large and not same and { large, small } or { small }
end

---@param product Product
---@return boolean
local function is_too_small(product)
  local rows, columns = product.rows.most or math.huge, product.columns.most or math.huge
  return math.min(rows, columns) < SHORTEST_SIDE or rows * columns < FEWEST_RESULTS
    or (product.most_depth or math.huge) < SHORTEST_DEPTH
end

---@param product Product
---@param tilings Tiling[]
---@return string[]
local function reasons(product, tilings)
  local texts = { ("a contraction with rows %s and columns %s, summed over %s"):format(
    nest.names(product.rows.ranges), nest.names(product.columns.ranges), nest.names(product.depth)) }
  for position, tiling in ipairs(tilings) do
    local text = "%sblocks take tiles of %d by %d, with %d slices %d deep in shared memory and %d by %d sums a thread%s"
    texts[#texts + 1] = text:format(position > 1 and "or, if that fills the device better, " or "",
      Tile.size(tiling, "row"), Tile.size(tiling, "column"), tiling.stages, tiling.depth, tiling.row.each,
      tiling.column.each, tiling.tensor and ", on tensor cores" or "")
  end
  if product.guard.value ~= true then texts[#texts + 1] = "tiles in which the condition never holds are skipped" end
  if tilings[#tilings].least_part then
    texts[#texts + 1] = "if the tiles are few, blocks share their depth and a second kernel joins the parts in order"
  end
  return texts
end

---@param launch Launch
---@param options CudaOptions
---@return CudaPlan?
function contraction.plan(launch, options)
  local product = match.product(launch)
  if not product or sum_bytes(product) > MOST_SUM_BYTES or is_too_small(product) and not options.random then
    return nil
  end
  local tilings = tilings_of(product, options)
  if not tilings then return nil end
  local plan = { tilings = tilings, includes = { "hd_gpu_product.cuh" }, notes = {} }
  for position, text in ipairs(reasons(product, tilings)) do
    plan.notes[position] = { loc = launch.loc, text = text }
  end
  if not options.random or product.safe.value ~= true then
    plan.sliced = slices.plan(launch, options)
    plan.streamed = not plan.sliced and stream.plan(launch, options) or nil
  end
  return plan
end

---@param launch Launch
---@param plan CudaPlan
---@return (Function|Struct)[]
function contraction.lower(launch, plan)
  local entry, product = Entry.new(launch), assert(match.product(launch))
  local kernels, worthwhile = Kernels.new(entry, product), ir.yes
  if plan.sliced or plan.streamed then
    local rows, columns = kernels.numberings.row.size, kernels.numberings.column.size
    worthwhile = ir.both(ir.both(ir.le(SHORTEST_SIDE, ir.call("min", rows, columns)),
      ir.le(FEWEST_RESULTS, Numbering.times(rows, columns))), product.safe)
  end
  entry:under(worthwhile, function()
    for position, tiling in ipairs(plan.tilings) do
      local best = ir.yes
      for later = position + 1, #plan.tilings do
        best = ir.both(best, ir.lt(kernels:cost(tiling), kernels:cost(plan.tilings[later])))
      end
      entry:under(best, function() kernels:add(tiling) end)
    end
  end)
  if worthwhile.value ~= true then (plan.sliced and slices or stream).add(entry, plan.sliced or plan.streamed) end
  return entry:functions()
end

return contraction
