-- The back end that the instruction sets share: which indices of a launch's loop go to threads, and how.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local box = require("heddle.transform.loop.box")
local effects = require("heddle.ir.effects")
local kinds = require("heddle.schedule.cpu.steps")
local Offer = require("heddle.schedule.cpu.offer")
local products = require("heddle.analysis.products")
local reorder = require("heddle.transform.loop.reorder")
local walk = require("heddle.ir.walk")
local workload = require("heddle.schedule.cpu.workload")

---Joins the innermost ranges for as long as the types alone show them to be one run.
---@param offer Offer
---@return Offer
local function collapsed(offer)
  if #offer.nest.ranges < 2 then return offer end
  local ordered = offer:by_layout()
  local var = ordered.nest.ranges[#ordered.nest.ranges].var
  local joined = ordered:try { name = "collapse", var, reason = "its rows follow each other in memory" }
  return joined and collapsed(joined) or offer
end

---Shares an inner parallel loop too, if the data decide its length: a few lists of very different lengths.
---@param offer Offer
---@return Offer
local function with_pieces(offer)
  local nest, machine = offer.nest, offer.machine
  local inner, declared = nest.body[#nest.body], effects.of(nest.body).declared
  if not (inner and inner.independent) or not workload.of(nest, {}, machine).open then return offer end
  for position = #inner.ranges, 1, -1 do
    local range = inner.ranges[position]
    if effects.mentions(range.hi, declared) then
      return offer:add { name = "share", range.var, machine.threads.pieces, reason = "its lengths may be very uneven" }
    end
  end
  return offer
end

---Whether a nest multiplies two matrices that both hold its terms in the same dimension, as observations are held.
---@param nest Stmt
---@param inner Stmt
---@return boolean
local function is_gram_matrix(nest, inner)
  local var, found = inner.ranges[1].var, {}
  for _, access in ipairs(accesses.of(inner.body)) do
    for dimension, subscript in ipairs(#access.place > 1 and access.place or {}) do
      if subscript.var == var then found[dimension] = true end
    end
  end
  return #nest.ranges == 2 and found[1] ~= found[2] and products(nest, { 1, 2 }) ~= nil
end

---Shares the terms of a sum too, where that is all that a loop does: there may be few rows, and a thread that sums a
---few columns reads little of each row.
---@param offer Offer
---@return Offer
local function with_slices(offer)
  local nest, tuning, loops = offer.nest, offer.machine.sums, {}
  walk.stmts(nest.body, function(stmt) loops[#loops + 1] = stmt.body and stmt end)
  local inner = #loops == 1 and loops[1].ranges and loops[1]
  if not inner or affine.trips(inner.ranges[1]) then return offer end
  if #nest.ranges > 1 then
    return is_gram_matrix(nest, inner) and offer:add {
      name = "split_sum", inner.ranges[1].var, tuning.few_products, reason = "the results may be few",
    } or offer
  end
  local is_matrix, walks_columns = false, false
  for _, access in ipairs(accesses.of(inner.body)) do
    local across, down = accesses.distance(access.place, nest.ranges[1].var),
      accesses.distance(access.place, inner.ranges[1].var)
    if access.place.buffer.inner then return offer end
    is_matrix = is_matrix or across > 0 and down > 0 and math.max(across, down) < math.huge
    walks_columns = walks_columns or across > 0 and down > across
  end
  return is_matrix and offer:add {
    name = "split_sum", inner.ranges[1].var, walks_columns and tuning.few_columns or tuning.few_rows,
    reason = walks_columns and "each thread can read whole rows" or "the rows may be few",
  } or offer
end

---The positions of the ranges that are long enough to share, in the order of the layouts.
---@param nest Stmt
---@param machine CpuMachine
---@return integer[]
local function long_ranges(nest, machine)
  local all_fixed, positions = true, {}
  for _, range in ipairs(nest.ranges) do all_fixed = all_fixed and affine.trips(range) ~= nil end
  for place, position in ipairs(reorder.by_layout(nest)) do
    local shortest = all_fixed and place == 1 and 1 or machine.threads.shortest_range
    if (affine.trips(nest.ranges[position]) or math.huge) > shortest then
      positions[math.min(#positions + 1, box.MOST_DIMENSIONS)] = position
    end
  end
  return positions
end

---@param site LoopSite
---@param nest Stmt
---@return Step[]
local function choose(site, nest)
  local offer = with_slices(with_pieces(collapsed(Offer.new(nest, site.machine))))
  local positions = long_ranges(offer.nest, site.machine)
  local bind = { name = "bind", "threads", reason = "when the call is large" }
  if reorder.scans(nest) then bind.reason = "when the call is large, each block is summed and then replayed" end
  for _, position in ipairs(positions) do table.insert(bind, offer.nest.ranges[position].var) end
  ---@type Offer?, string?
  local bound, why = nil, "it has too few iterations to share"
  if #positions > 0 then bound, why = offer:try(bind) end
  if not bound then return offer:closed { name = "scalar", reason = why }.steps end
  -- The step that made the loop has given it a cost, and iterations of one size.
  if (nest.mapping or {}).cost then return bound.steps end
  local work = workload.of(bound.nest, positions, site.machine)
  if work.open then
    return bound:add { name = "balance", "timed", reason = "the data decide how long an iteration takes" }.steps
  end
  return (work.uneven and bound:add { name = "balance", "dynamic", reason = "iterations differ in cost" }
    or bound).steps
end

---@param _ LoopSite
---@param nest Stmt
---@return Step[][]
local function alternatives(_, nest)
  local lists = { { { name = "scalar" } } }
  for _, range in ipairs(nest.ranges) do
    local bind = { name = "bind", "threads", range.var }
    table.insert(lists, { bind, { name = "balance", "dynamic" } })
    table.insert(lists, { bind, { name = "cost", 10000 } })
  end
  return lists
end

---@param machine CpuMachine
---@return BackEnd
return function(machine)
  return {
    name = "cpu", machine = machine, steps = kinds.threads, choose = choose, alternatives = alternatives,
    finish = function(_, nest) return { nest } end,
  }
end
