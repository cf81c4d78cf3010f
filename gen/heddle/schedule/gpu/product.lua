-- Contractions too large for one thread or one block. The call picks among a few tilings by its extents, and products
-- of a handful of results go to a last version without tiles.
local fission = require("heddle.transform.threads.product.fission")
local ir = require("heddle.ir")
local match = require("heddle.transform.threads.product.match")
local nests = require("heddle.transform.threads.nest")
local slices = require("heddle.schedule.gpu.slices")
local stream = require("heddle.schedule.gpu.stream")
local tilings = require("heddle.transform.threads.product.tiling")

---@param size integer a power of two
---@param most integer?
---@param least integer
---@return integer
local function shrunk(size, most, least)
  while most and size // 2 >= math.max(most, least) do size = size // 2 end
  return size
end

---The tiling nearest to a wish that the product's known extents, the registers and shared memory allow.
---@param product Product
---@param wish { rows: integer, columns: integer }
---@param shared_bytes integer
---@param limits table
---@return Tiling?
local function fitted(product, wish, shared_bytes, limits)
  local lanes, tensor = tilings.LANES, tilings.suits_tensor_cores(product)
  local row = { warps = 1, each = shrunk(wish.rows, product.rows.most, 2 * lanes.row) // lanes.row }
  local column = { warps = 1, each = shrunk(wish.columns, product.columns.most, 2 * lanes.column) // lanes.column }
  local tiling = {
    row = row, column = column, depth = shrunk(limits.slice, product.most_depth, limits.depth), stages = limits.stages,
    tensor = tensor,
  }
  local function longer() return row.each >= column.each and row or column end
  while row.warps * column.warps < limits.warps and longer().each > 2 do
    local cover = longer()
    cover.warps, cover.each = 2 * cover.warps, cover.each // 2
  end
  local room = tensor and limits.tensor_sum_bytes or limits.sum_bytes
  while row.each * column.each * tilings.sum_bytes(product.found) > room do longer().each = longer().each // 2 end
  while select(2, tilings.panels(product, tiling)) > shared_bytes do
    if tiling.depth == limits.depth then return nil end
    tiling.depth = tiling.depth // 2
  end
  return tiling
end

---@param product Product
---@param limits table
---@return boolean
local function is_shallow(product, limits)
  return (product.most_depth or math.huge) <= limits.shallow_depth
end

---The tilings for the call to pick from. The last fits any device.
---@param product Product
---@param machine GpuMachine
---@return Tiling[]
local function tilings_of(product, machine)
  local limits, rows, columns = machine.product, product.rows.most or math.huge, product.columns.most or math.huge
  -- Memory bounds a shallow product on tensor cores, and a shorter tile has room for deeper slices.
  local long = not (is_shallow(product, limits) and tilings.suits_tensor_cores(product)) and limits.long_side
  local small = fitted(product, {
    rows = columns <= limits.narrow_side and long or limits.small.rows,
    columns = rows <= limits.narrow_side and long or limits.small.columns,
  }, machine.shared.portable_bytes, limits)
  if not small or rows <= limits.small.rows or columns <= limits.small.columns then return { small } end
  local large = fitted(product, limits.large, machine.shared.paired_bytes, limits)
  local same = large and tilings.size(large, "row") == tilings.size(small, "row")
    and tilings.size(large, "column") == tilings.size(small, "column")
  local list = large and not same and { large, small } or { small }
  -- One index against several, such as the channels of a convolution against its pixels, is often short.
  local few_rows, few_columns = #product.rows.ranges == 1, #product.columns.ranges == 1
  if few_rows ~= few_columns and not product.rows.most and not product.columns.most then
    local thin = { rows = few_rows and limits.thin_side or limits.long_side }
    thin.columns = few_rows and limits.long_side or limits.thin_side
    table.insert(list, #list, fitted(product, thin, machine.shared.portable_bytes, limits) or small)
  end
  return list
end

---For the calls in which a plain matrix product is tall and narrow, as a small layer of a network is.
---@param product Product
---@param machine GpuMachine
---@return Tiling?
local function thin_tiling(product, machine)
  local limits, is_plain = machine.product, #product.rows.ranges == 1 and #product.columns.ranges == 1
  if not is_plain or product.columns.most or tilings.sum_bytes(product.found) > 4 then return nil end
  local wish = { rows = limits.long_side, columns = limits.thin_side }
  return fitted(product, wish, machine.shared.portable_bytes, ir.with(limits, { slice = limits.thin_slice }))
end

---@param product Product
---@param limits table
---@return boolean
local function is_too_small(product, limits)
  local rows, columns = product.rows.most or math.huge, product.columns.most or math.huge
  -- Factors that must be computed pay only if each is then used several times.
  for _, factor in ipairs(product.factors) do
    local uses = factor.side == product.rows and columns or rows
    if factor.value.tag ~= "load" and uses < limits.computed_uses then return true end
  end
  return math.min(rows, columns) < limits.side or rows * columns < limits.results
    or (product.most_depth or math.huge) < limits.depth
end

---@param plan GpuPlan
---@param product Product
---@param tiling Tiling
local function add(plan, product, tiling)
  local limits, warps = plan.machine.product, tiling.row.warps * tiling.column.warps
  plan:add({
    "product", tilings.size(tiling, "row"), tilings.size(tiling, "column"), tiling.depth, tiling.stages,
    tiling.row.warps, tiling.column.warps, tiling.tensor and "tensor" or "plain",
  }, "rows %s and columns %s, summed over %s", nests.names(product.rows.ranges), nests.names(product.columns.ranges),
    nests.names(product.depth))
  local is_wide = math.min(tilings.size(tiling, "row"), tilings.size(tiling, "column")) > limits.narrow_side
  if (is_wide and not is_shallow(product, limits) or plan.exploring) and tilings.can_pipeline(product, tiling) then
    plan:add({ "pipeline" }, "its warps are too few to hide the latency of shared memory")
  end
  if not tiling.tensor and tilings.sum_bytes(product.found) == 4 then
    plan:add({ "residents", math.min(limits.residents, limits.resident_warps // warps) },
      "nvcc then uses 128 registers, to load ahead")
  end
end

local heuristic = {}

---Whether a nest holds several products, each of which would get tiles by itself.
---@param plan GpuPlan
---@return boolean
function heuristic.has_several(plan)
  local parts = fission(plan.launch, plan.nest)
  for _, part in ipairs(parts or {}) do
    local product = match.product(plan.launch, part)
    if not product or is_too_small(product, plan.machine.product) then return false end
    if (product.most_depth or math.huge) < plan.machine.product.slice then return false end
  end
  return parts ~= nil
end

---@type GpuHeuristic
function heuristic.choose(plan)
  local product, limits = match.product(plan.launch, plan.nest), plan.machine.product
  if not product or tilings.sum_bytes(product.found) > limits.result_bytes then return false end
  local list = (plan.exploring or not is_too_small(product, limits)) and tilings_of(product, plan.machine) or {}
  local thin = #list > 1 and thin_tiling(product, plan.machine)
  if thin then
    add(plan, product, thin)
    plan:add({ "if_many", limits.thin_many }, "it pays where the rows are many and the columns a handful")
    plan:add { "otherwise" }
  end
  for position, tiling in ipairs(list) do
    if position > 1 then plan:add { "otherwise" } end
    add(plan, product, tiling)
  end
  if #list == 0 then return false end
  local least_part = plan.exploring and limits.depth or limits.least_part
  if tilings.is_divisible(product) and (product.most_depth or math.huge) >= 2 * least_part then
    plan:add({ "split_depth", least_part }, "a few tiles would not fill the device")
  end
  if plan.exploring then return true end
  plan:add { "otherwise" }
  return slices(plan) or stream(plan)
end

return heuristic
