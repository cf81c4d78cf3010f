-- How a block takes a tile of a product: what each of its threads owns, and how the factors lie in shared memory.
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local stage = require("heddle.transform.loop.stage")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local tilings = {}

---How a block covers one side.
---@class Cover
---@field warps integer
---@field each integer indices that a thread owns

---@class Tiling
---@field row Cover
---@field column Cover
---@field depth integer of one stage
---@field stages integer in shared memory at once
---@field tensor boolean whether tensor cores multiply

---The lanes of a warp stand in 4 rows of 8, as hd_gpu_product.cuh has them.
tilings.LANES = { row = 4, column = 8 }

---Of one step on tensor cores.
tilings.TENSOR_DEPTH = 4

-- Keeps both the copies and the reads of a warp in different banks, and rows aligned to 16 bytes.
local PADDING = 4

---@param tiling Tiling
---@param side "row"|"column"
---@return integer
function tilings.size(tiling, side)
  return tiling[side].warps * tilings.LANES[side] * tiling[side].each
end

---@param tiling Tiling
---@return integer
function tilings.threads(tiling)
  return simt.WARP * tiling.row.warps * tiling.column.warps
end

---What the sums of one result fill of a thread's registers.
---@param found Contraction
---@return integer bytes
function tilings.sum_bytes(found)
  local bytes = 0
  for _, var in ipairs(found.accumulators) do bytes = bytes + math.max(4, var.type.bytes) end
  return bytes
end

---@param product Product
---@return boolean
function tilings.suits_tensor_cores(product)
  for _, var in ipairs(product.found.accumulators) do
    if var.type ~= types.f64 then return false end
  end
  -- Several terms go one after another over a whole slice, which only a reduction allows.
  return product.terms ~= nil and (product.found.inner.independent or #product.terms == 1)
end

---@param product Product
---@param tiling Tiling
---@return boolean
function tilings.can_pipeline(product, tiling)
  return tiling.tensor and #product.terms == 1 and tiling.depth >= 2 * tilings.TENSOR_DEPTH
end

---Whether parts of the depth can be summed apart and joined.
---@param product Product
---@return boolean
function tilings.is_divisible(product)
  local found, carried = product.found, 0
  for _, carry in ipairs(found.inner.independent and found.inner.carries or {}) do
    for _, part in ipairs(carry.parts) do
      if carry.kind ~= "reduce" or part.type ~= found.accumulators[1].type then return false end
      carried = carried + 1
    end
  end
  return carried == #found.accumulators
end

---A factor in shared memory.
---@class Panel
---@field buffer Buffer
---@field offset integer in bytes
---@field depth_fastest boolean

---Tensor cores read a panel either way round, so theirs lie as they do in global memory.
---@param product Product
---@param tiling Tiling
---@return table<Factor, Panel> panels, integer bytes
function tilings.panels(product, tiling)
  local panels, bytes = {}, 0
  for _, factor in ipairs(product.factors) do
    local depth_fastest, sizes = tiling.tensor and factor.along_depth, { tiling.stages, tiling.depth }
    table.insert(sizes, depth_fastest and 2 or 3, tilings.size(tiling, factor.side.name))
    local axes = walk.map(sizes, function(size) return { range = ir.range(ir.var("at"), 0, size), capacity = size } end)
    local name = factor.var.name .. "_panel"
    local buffer = stage(factor.value, axes, { name = name, space = "scratch", padding = PADDING }).buffer
    panels[factor] = { buffer = buffer, offset = bytes, depth_fastest = depth_fastest }
    bytes = bytes + simt.padded(ir.integer(ir.span(buffer)) * buffer.element.bytes)
  end
  return panels, bytes
end

return tilings
