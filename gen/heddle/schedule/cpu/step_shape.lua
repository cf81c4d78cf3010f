-- The heuristic for unroll-and-jam of a vector loop: how many vectors and rows run in step, where an inner loop, a
-- reduction or a long chain gains from it.
local affine = require("heddle.analysis.affine")
local cost = require("heddle.schedule.cpu.cost")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local locality = require("heddle.analysis.locality")
local privatise = require("heddle.transform.loop.privatise")
local recurrence = require("heddle.schedule.cpu.recurrence")
local register_tile = require("heddle.schedule.cpu.register_tile")
local unroll = require("heddle.transform.loop.unroll")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local step_shape = {}

---@param number number
---@return integer
local function power_of_two_within(number)
  local power = 1
  while power * 2 <= number do power = power * 2 end
  return power
end
step_shape.power_of_two_within = power_of_two_within

---@class StepShape
---@field columns integer
---@field row? integer
---@field rows? integer
---@field by_columns? boolean
---@field reason? string

---The register tile that runs an inner loop fastest, with its rows along any of the other ranges or none.
---@param facts LaneFacts
---@param inner Stmt
---@return StepShape
local function tiled_shape(facts, inner)
  local nest, machine, tuning = facts.nest, facts.machine, facts.machine.register_tile
  local column, best, least = variation(nest.body, facts.range).changing, nil, math.huge
  for position = #nest.ranges, 1, -1 do
    local row = position < #nest.ranges and nest.ranges[position]
    local profile = register_tile.profile(inner, column, row and variation(nest.body, row).changing or {})
    local rows = row and facts.trips[position] or 1
    if not row or profile.column_loads > 0 and rows > 0 and affine.has_small_step(row) then
      local columns = row and tuning.columns_with_rows or tuning.columns
      local tile = register_tile.choose(profile, machine, {
        columns = facts.vectors, rows = rows, most_columns = facts.overlaps and tuning.fixed_columns or columns,
        most_rows = row and affine.trips(row) and tuning.fixed_rows or tuning.rows,
      })
      if tile.cycles / rows < least * tuning.gain_from_rows then
        least = tile.cycles / rows
        best = { columns = tile.columns, rows = tile.rows, by_columns = tile.by_columns }
        if tile.rows > 1 then best.row = position end
      end
    end
  end
  ---@cast best -nil
  local streams = facts.lanes * locality.rows_apart(inner.body, facts.range.var)
  if streams > 0 then best.columns = math.max(1, math.min(best.columns, machine.vectors.most_streams // streams)) end
  return ir.with(best, { reason = "a register tile for the inner loop" })
end

---Copies that hide a long chain: more vectors, or more rows where the range has too few.
---@param facts LaneFacts
---@param copies integer
---@return StepShape
local function chained_shape(facts, copies)
  local ranges, reason = facts.nest.ranges, "their chains through the inner loop overlap"
  local outer = ranges[#ranges - 1]
  if copies == 1 or facts.vectors >= 2 * copies or not (outer and affine.has_small_step(outer)) then
    return { columns = math.min(copies, facts.vectors), reason = reason }
  end
  return { columns = 1, row = #ranges - 1, rows = math.max(copies, facts.machine.register_tile.rows), reason = reason }
end

---Whether a statement is a loop that calls a root or a math function.
---@param stmt Stmt
---@return boolean
local function repeats_math(stmt)
  return stmt.ranges ~= nil and effects.calls_math(stmt.body)
end

---Whether a node makes an integer of a real.
---@param expr Expr
---@return boolean
local function truncates(expr)
  return expr.tag == "cast" and expr.type.class == "int" and expr[1].type.class == "float"
end

---Whether two vectors in step would share a minimum or a maximum, and its test for NaN.
---@param nest Stmt
---@param machine CpuMachine
---@return boolean
local function pairs_extrema(nest, machine)
  for _, of in ipairs(machine.pairs_extrema and nest.carries or {}) do
    if (of.op == "min" or of.op == "max") and (of.parts[1].type or {}).class == "float" then return true end
  end
  return false
end

---How many updates of private arrays a body has.
---@param body Stmt[]
---@return integer
function step_shape.private_updates(body)
  local count = 0
  walk.stmts(body, function(stmt)
    if stmt.tag == "atomic" and stmt.place.buffer.space == "local" then count = count + 1 end
  end)
  return count
end

---How many vectors and rows run in step.
---@param facts LaneFacts
---@return StepShape
function step_shape.of(facts)
  local nest, machine, tuning = facts.nest, facts.machine, facts.machine.vectors
  local parts, staging = #privatise.parts(nest.carries), nest.mapping and nest.mapping.staging
  local small, inner = unroll.size(nest.body) <= tuning.small_body, cost.hottest(nest.body, machine)
  local divergent, copies = variation(nest.body, facts.range).divergent, cost.copies_for_chain(nest.body, machine)
  local in_step = not walk.find(nest.body, function(stmt) return stmt.body and divergent[stmt] end)
  local fits = small or inner and unroll.size(inner.body) <= tuning.small_body
    and ((nest.mapping or {}).staged or unroll.size(nest.body) <= tuning.tiled_body and locality.local_bytes(nest) == 0)
  local tile = in_step and inner and inner.ranges and fits and not staging and tiled_shape(facts, inner)
  local streams = inner and facts.lanes * locality.rows_apart(inner.body, facts.range.var) or 0
  if streams > 0 then copies = math.max(1, math.min(copies, tuning.most_streams // streams)) end
  if tile and tile.columns * tile.rows >= copies then return tile end
  if copies > 1 or not in_step then return chained_shape(facts, copies) end
  local bytes = facts.lanes * (facts.streamed[1] and facts.streamed[1].type.bytes or facts.widest)
  local line = {
    columns = math.max(1, machine.line_bytes // math.max(bytes, 16)), reason = "a step fills a cache line",
  }
  if parts > 0 and small and not inner then
    local wanted = math.min(math.max(machine.registers // 2 // parts, pairs_extrema(nest, machine) and 2 or 1),
      facts.is_sparse_row and tuning.sparse_row.columns or tuning.accumulators, facts.vectors // 2)
    -- More chains than fill the pipeline only leave more to join, and more of a short row to the remainder.
    while wanted // 2 * parts >= tuning.enough_chains do wanted = wanted // 2 end
    -- What is left after whole steps is not streamed, and memory is slower than any chain.
    local columns = facts.streamed[1] and math.max(line.columns, math.min(wanted, 2)) or power_of_two_within(wanted)
    return { columns = columns, reason = "partial results overlap their chains" }
  end
  local updates = step_shape.private_updates(nest.body)
  if small and not inner and updates > 0 and walk.any(nest.body, effects.may_raise) then
    return { columns = math.min(tuning.before_updates, facts.vectors), reason = "their chains to the updates overlap" }
  end
  -- Several updates in a row overlap the next operands as they are.
  local is_binning = updates == 1 and walk.any(nest.body, truncates)
  if not inner and is_binning and unroll.size(nest.body) <= tuning.tiled_body then
    return { columns = math.min(2, facts.vectors), reason = "one's updates overlap the other's operands" }
  end
  if not inner and recurrence.depth(nest, machine) >= tuning.deep_body and not staging then
    local columns = math.min(tuning.deep_columns, tuning.largest_deep_step // unroll.size(nest.body), facts.vectors)
    if columns > 1 then return { columns = power_of_two_within(columns), reason = "their long chains overlap" } end
  end
  local local_bytes = locality.local_bytes(nest) * facts.lanes * tuning.inner_columns
  if local_bytes > 0 and local_bytes <= machine.first_level_bytes // 2 and not staging
    and streams == 0 and facts.vectors >= tuning.inner_columns and walk.find(nest.body, repeats_math)
    and unroll.size(nest.body) * tuning.inner_columns <= tuning.largest_deep_step then
    return { columns = tuning.inner_columns, reason = "their long chains overlap between the local arrays' updates" }
  end
  if facts.overlaps and small then
    return { columns = math.min(facts.vectors, machine.register_tile.columns), reason = "the range is short and fixed" }
  end
  if nest.mapping and nest.mapping.in_tile and small then
    local has_rows = #nest.ranges == 2 and affine.has_small_step(nest.ranges[1])
    return has_rows and { columns = line.columns, row = 1, rows = 2, reason = "neighbours share their loads" } or line
  end
  return (facts.streamed[1] or inner and staging) and line or { columns = 1 }
end

return step_shape
