-- Contractions too large for registers and the first level of cache alone: decides whether to pack their operands, and
-- in what sizes. target/cpu/packed.lua builds the loops.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local contraction = require("heddle.analysis.contraction")
local ir = require("heddle.ir")
local machines = require("heddle.target.cpu.machines")
local packed = require("heddle.target.cpu.packed")
local reorder = require("heddle.transform.loop.reorder")
local spread = require("heddle.transform.vector.lanes")
local tile = require("heddle.target.cpu.tile")
local walk = require("heddle.ir.walk")

local product = { apply = packed.build }

---@class ProductChoice: Choice
---@field layout integer[] the order that the contraction was found with
---@field lanes integer
---@field mask_bytes integer
---@field columns integer vectors in the register tile
---@field rows integer
---@field by_columns? boolean
---@field blocked integer the position of the inner loop's range that is cut into blocks; those after it are short
---@field depth integer of a packed block, in that range
---@field panels integer register tiles across a packed block
---@field height integer register tiles down a block of partial sums

local FEWEST_ROWS, FEWEST_COLUMNS, SMALLEST_VOLUME, DEPTH_BYTES, MOST_WHOLE = 8, 4, 4096, 2048, 64

---The stores decide which index runs along the columns.
---@param loop Stmt
---@return integer[]
local function layout_of_results(loop)
  local stores = {}
  walk.stmts(loop.body, function(stmt) stores[#stores + 1] = stmt.place and ir.set(stmt.place, 0) end)
  return reorder.by_layout(ir.with(loop, { body = stores }))
end

---Whether the column operands already lie as packing would lay them: along the columns, and close together.
---@param found Contraction
---@param range Range
---@return boolean
local function lies_packed(found, range)
  local list = accesses.of(walk.map(found.column_operands, function(operand) return ir.line("", operand) end))
  for _, access in ipairs(list) do
    local reach = access.place.type.bytes
    for _, inner in ipairs(found.inner.ranges) do
      reach = math.max(reach, accesses.distance(access.place, inner.var) * (affine.trips(inner) or math.huge)
        * access.place.type.bytes)
    end
    if accesses.distance(access.place, range.var) > 1 or reach > machines.first_level_bytes then return false end
  end
  return affine.trips(range) ~= nil
end

---@param loop Stmt
---@param planner Planner
---@return ProductChoice[]
function product.propose(loop, planner)
  if not reorder.is_free(loop) or #(loop.carries or {}) > 0 or #loop.ranges < 2 then return {} end
  local layout = layout_of_results(loop)
  local found = contraction(loop, layout)
  if not (found and packed.applies(loop, found)) then return {} end
  local range, each, all = loop.ranges[found.column], planner.trips(loop)
  local rows, depths, depth = 1, planner.trips(found.inner)
  for _, position in ipairs(found.rows) do rows = math.min(rows * each[position], accesses.USUAL_EXTENT) end
  local columns = each[found.column]
  local small = rows < FEWEST_ROWS or columns < FEWEST_COLUMNS or rows * columns * depth <= SMALLEST_VOLUME
  if not planner.random and (small or lies_packed(found, range)) then return {} end

  local step = packed.step(found, function(operand) return ir.expr(ir.var("operand", operand.type)) end)
  local widest, bytes = spread.survey(step, range, found.accumulators), 0
  if not widest then return {} end
  for _, operand in ipairs(found.column_operands) do
    widest, bytes = math.max(widest, operand.type.bytes), bytes + operand.type.bytes
  end
  local lanes = planner.machine.vector_bytes // widest
  local profile = tile.profile(ir.with(found.inner, { body = step }), {}, {})
  profile.column_loads, profile.row_loads, profile.columns_afar = #found.column_operands, #found.row_operands, true
  local shape = tile.choose(profile, planner.machine.registers,
    { columns = (columns + lanes - 1) // lanes, rows = rows, most_columns = 4, most_rows = 8, packed = true })
  local choice = {
    cost = all * depth * shape.cycles * 2 / (rows * columns), decisive = true, layout = layout, lanes = lanes,
    mask_bytes = widest, columns = planner:size(shape.columns, 2), rows = planner:size(shape.rows, 3),
    by_columns = shape.by_columns, order = ir.append({}, found.outer, { found.column }, found.rows),
  }
  local width = choice.columns * lanes
  local position, whole = #depths, 1
  while position > 1 and whole * (affine.trips(found.inner.ranges[position]) or MOST_WHOLE + 1) <= MOST_WHOLE do
    position, whole = position - 1, whole * math.max(depths[position], 1)
  end
  choice.blocked, choice.depth = position, planner:size(math.max(1, math.min(DEPTH_BYTES // (widest * whole),
    depths[position] < accesses.USUAL_EXTENT and depths[position] or math.huge)), 9)
  local panels = math.min(machines.second_level_bytes // (choice.depth * whole * width * bytes), 512 // width)
  choice.panels = planner:size(math.max(panels, 1), 3)
  local sums_per_tile_row = choice.panels * width * choice.rows * widest * #found.accumulators
  choice.height = planner:size(math.max(machines.partial_sums_bytes // sums_per_tile_row, 1), 3)
  choice.grain = { [found.column] = math.max(width, 64), [found.rows[#found.rows]] = choice.rows }
  choice.reason = ("a contraction: register tiles of %d rows by %d lanes along %s, from packed blocks %d deep, %d wide")
    :format(choice.rows, width, range.var.name, choice.depth * whole, choice.panels * width)
  return { choice }
end

return product
