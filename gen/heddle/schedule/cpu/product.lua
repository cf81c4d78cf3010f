-- The heuristic for matrix products too large for registers and the first level of cache alone: whether to pack their
-- operands, and in what sizes.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local cost = require("heddle.schedule.cpu.cost")
local inner_loop = require("heddle.transform.pack.inner_loop")
local ir = require("heddle.ir")
local products = require("heddle.analysis.products")
local register_tile = require("heddle.schedule.cpu.register_tile")
local reorder = require("heddle.transform.loop.reorder")
local walk = require("heddle.ir.walk")

---The stores decide which index runs along the columns.
---@param nest Stmt
---@return integer[]
local function layout_of_results(nest)
  local stores = {}
  walk.stmts(nest.body, function(stmt) stores[#stores + 1] = stmt.place and ir.set(stmt.place, 0) end)
  return reorder.by_layout(ir.with(nest, { body = stores }))
end

---Whether the column operands already lie as packing would lay them: along the columns, and close together.
---@param term Contraction
---@param range Range
---@param machine CpuMachine
---@return boolean
local function lies_packed(term, range, machine)
  for _, access in ipairs(accesses.of { ir.perform("evaluate", table.unpack(term.column_operands)) }) do
    local reach = 1
    for _, inner in ipairs(term.inner.ranges) do
      local distance = accesses.distance(access.place, inner.var)
      if distance > 0 then reach = math.max(reach, distance * (affine.trips(inner) or math.huge)) end
    end
    local is_far = reach * access.place.type.bytes > machine.first_level_bytes
    if is_far or accesses.distance(access.place, range.var) > 1 then return false end
  end
  return affine.trips(range) ~= nil
end

---@param term Contraction
---@param extents { columns: integer, rows: integer } in vectors and in rows
---@param machine CpuMachine
---@return LaneTile
local function tile_for(term, extents, machine)
  local profile = register_tile.profile(ir.with(term.inner, { body = inner_loop.arithmetic(term) }), {}, {})
  profile.column_loads, profile.row_loads, profile.columns_afar = #term.column_operands, #term.row_operands, true
  return register_tile.choose(profile, machine, {
    columns = extents.columns, rows = extents.rows, packed = true,
    most_columns = machine.product.tile_columns, most_rows = machine.product.tile_rows,
  })
end

---The term that needs the most registers, how many sums all have, and how deep they likely are together.
---@param found Products
---@return Contraction largest, integer sums, number depth
local function survey(found)
  local largest, sums, depth = found.terms[1], 0, 0
  for _, term in ipairs(found.terms) do
    if #term.accumulators + #term.column_operands > #largest.accumulators + #largest.column_operands then
      largest = term
    end
    sums, depth = sums + #term.accumulators, depth + select(2, cost.trips(term.inner))
  end
  return largest, sums, depth
end

---How many indices of a term's inner loop a packed block holds.
---@param term Contraction
---@param widest integer
---@param machine CpuMachine
---@return integer
local function block_depth(term, widest, machine)
  local position, whole = inner_loop.blocked(term, machine)
  local most, likely = machine.product.depth_bytes // (widest * whole), cost.trips(term.inner)[position]
  return whole * math.max(1, likely < accesses.USUAL_EXTENT and math.min(most, likely) or most)
end

---@type Rule
return function(start, planner)
  if #start.nest.ranges < 2 or not walk.find(start.nest.body, function(stmt) return stmt.ranges end) then return nil end
  local ordered = start:ordered(layout_of_results(start.nest), "the results are stored along the last index")
  local nest, machine, tuning = ordered.nest, start.machine, start.machine.product
  local found = products(nest, walk.map(nest.ranges, function(_, position) return position end))
  local widest = found and inner_loop.widest(nest, found)
  if not (found and widest) then return nil end
  local term, sums, all_depth = survey(found)
  local range, rows, each, all = nest.ranges[#nest.ranges], 1, cost.trips(nest)
  for _, position in ipairs(term.rows) do rows = math.min(rows * each[position], accesses.USUAL_EXTENT) end
  local columns, lanes = each[#each], machine.vector_bytes // widest
  if rows * columns == 0 then return nil end
  local small = rows < tuning.fewest_rows or columns < tuning.fewest_columns
    or rows * columns * all_depth <= tuning.smallest_volume
  if (small or lies_packed(term, range, machine)) and not planner.exploring then return nil end

  local tile = tile_for(term, { columns = (columns + lanes - 1) // lanes, rows = rows }, machine)
  local width, depth, bytes = tile.columns * lanes, 1, 0
  for _, each_term in ipairs(found.terms) do depth = math.max(depth, block_depth(each_term, widest, machine)) end
  for _, operand in ipairs(term.column_operands) do bytes = bytes + operand.type.bytes end
  local panels = math.max(1, math.min(machine.second_level_bytes // (depth * width * bytes),
    tuning.widest_block // width))
  local height = math.max(1, tuning.partial_sums_bytes // (panels * width * tile.rows * widest * sums))
  local reason = ("%s: register tiles of %d rows by %d lanes, from packed blocks %d deep and %d wide"):format(
    #found.terms == 1 and "a product" or #found.terms .. " products", tile.rows, width, depth, panels * width)
  return ordered:closed { name = "pack", range.var, tile.columns, tile.rows, depth, panels, height,
    reason = reason }:with {
    cost = all * all_depth * tile.cycles * machine.register_tile.per_cycle / (rows * columns), vectorised = true,
  }
end
