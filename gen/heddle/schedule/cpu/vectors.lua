-- The heuristic for vector lanes: which index runs in them, and how the loop ends and meets the caches.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local cost = require("heddle.schedule.cpu.cost")
local effects = require("heddle.ir.effects")
local interleave = require("heddle.transform.vector.interleave")
local ir = require("heddle.ir")
local locality = require("heddle.analysis.locality")
local prefetch = require("heddle.transform.loop.prefetch")
local privatise = require("heddle.transform.loop.privatise")
local reorder = require("heddle.transform.loop.reorder")
local step_shape = require("heddle.schedule.cpu.step_shape")
local unroll = require("heddle.transform.loop.unroll")
local vector_loop = require("heddle.transform.vector.loop")
local walk = require("heddle.ir.walk")

---The indices of the inner loops along which an access moves to its neighbours while the lanes stride.
---@param nest Stmt
---@param group integer
---@return table<Var, boolean>
local function across_lanes(nest, group)
  local var, found, definitions = nest.ranges[#nest.ranges].var, {}, effects.definitions(nest.body)
  for _, access in ipairs(accesses.of(nest.body)) do
    local distance = accesses.distance(access.place, var, definitions)
    for _, range in ipairs(distance > 1 and distance < math.huge and access.ranges or {}) do
      local own = accesses.distance(access.place, range.var, definitions)
      if own > 0 and own < distance and own <= group then found[range.var] = true end
    end
  end
  return found
end

---Inner loops that walk across the lanes' stride are written out, so that their accesses can be grouped.
---@param offer Offer
---@return Offer
local function with_groups(offer)
  local tuning, reason = offer.machine.vectors, "each lane's neighbouring elements then move as a group"
  if not next(across_lanes(offer.nest, tuning.group)) then return offer end
  local whole = offer:add { name = "unroll_fixed", tuning.whole_body, reason = reason }
  local body = whole.nest.body
  if unroll.size(body) <= tuning.whole_body and not walk.find(body, function(stmt) return stmt.ranges end) then
    return whole
  end
  local part = offer:add { name = "unroll_fixed", tuning.part_of_body, reason = reason }
  return part:unrolled_inside(tuning.group, tuning.grouped_body, across_lanes(part.nest, tuning.group), reason)
end

---What is known of a nest once its lanes are chosen.
---@class LaneFacts
---@field nest Stmt
---@field machine CpuMachine
---@field range Range in lanes
---@field trips integer[] of each range
---@field lanes integer
---@field widest integer
---@field vectors integer along the range
---@field contiguous boolean
---@field is_sparse_row boolean whether it is an inner sum of unknown length, whose terms are gathered
---@field overlaps boolean whether the last vector can overlap the one before it
---@field in_registers boolean whether it runs along a local array that should become variables
---@field streamed Expr[] the places that should bypass the cache

---Whether masked vectors beat scalars at the ends of a loop. Without mask registers, that takes long ends and a body
---with enough in it to hide a slow store, and short vectors must not be loaded from where they were just stored.
---@param facts LaneFacts
---@return boolean
local function masks_pay(facts)
  local machine = facts.machine
  if machine.masks or machine.vector_bytes < 32 then return machine.masks or false end
  for _, access in ipairs(accesses.of(facts.nest.body)) do
    if access.place.type.bytes < 4 then return false end
  end
  local is_one_way = facts.streamed[1] and not locality.updates_in_place(facts.nest.body)
  return facts.lanes >= (is_one_way and 4 or 8) and unroll.size(facts.nest.body) >= machine.vectors.masked_body
end

---Cache blocking for a stencil, which reads each plane again at the next steps of its outermost index.
---@param offer Offer
---@return Offer
local function with_blocks(offer)
  local nest, machine = offer.nest, offer.machine
  local outer, middle, row = table.unpack(nest.ranges, #nest.ranges - 2)
  if not (outer and nest.mapping and nest.mapping.outermost) or affine.trips(middle) then return offer end
  local bytes = locality.reused_planes(unroll.small(nest.body, machine.stencil.largest_body), outer.var)
  return bytes and offer:add {
    name = "split", middle.var, math.max(1, machine.second_level_bytes // 2 // bytes), row.var,
    reason = "neighbouring planes stay in cache",
  } or offer
end

---@param offer Offer vectorised
---@param facts LaneFacts
---@param shape StepShape
---@return Offer
local function in_step(offer, facts, shape)
  local columns = { name = "unroll_jam", facts.range.var, shape.columns, reason = shape.reason }
  local rows = shape.row and {
    name = "unroll_jam", facts.nest.ranges[shape.row].var, shape.rows, reason = shape.reason,
  }
  if rows and not shape.by_columns then offer = offer:add(rows) end
  offer = offer:add(columns)
  return rows and shape.by_columns and offer:add(rows) or offer
end

---@param offer Offer
---@param facts LaneFacts
---@return Offer
local function with_ends(offer, facts)
  local overlapped = facts.overlaps and offer:try { name = "remainder", "overlapped", reason = "its length is fixed" }
  if overlapped then return overlapped end
  if facts.in_registers or not facts.contiguous then return offer end
  if masks_pay(facts) then
    local may_overlap = not (facts.machine.masks or affine.trips(facts.range))
      and facts.lanes < facts.machine.vectors.overlapped_lanes
    overlapped = may_overlap and offer:try { name = "remainder", "overlapped", reason = "masked moves are slow" }
    return overlapped or offer:add { name = "remainder", "masked", reason = "masks cost less than scalar code" }
  end
  if affine.trips(facts.range) or facts.lanes < facts.machine.vectors.overlapped_lanes then return offer end
  return offer:add { name = "remainder", "overlapped", reason = "its ends would be long" }
end

---@param offer Offer
---@param facts LaneFacts
---@return Offer
local function with_traffic(offer, facts)
  local machine, mapping = facts.machine, offer.nest.mapping
  if mapping.in_tile then return offer:try { name = "align", reason = "its data are in cache" } or offer end
  if not machine.streams then return offer end
  local stream = { name = "stream", reason = "only written; past the cache when the call outgrows it" }
  for _, place in ipairs(facts.streamed) do
    if offer:try { name = "stream", place.buffer } then table.insert(stream, place.buffer) end
  end
  if #stream > 0 then offer = offer:add(stream) end
  local is_long = (affine.trips(facts.range) or math.huge) >= machine.prefetch.shortest_range and not mapping.short
  local function repeats(stmt) return stmt.tag == "while" or stmt.ranges and not affine.trips(stmt.ranges[1]) end
  is_long = is_long and not walk.find(facts.nest.body, repeats)
  -- It only gets in the way of a loop that updates many runs in place.
  local crowds = not mapping.sunk and locality.updates_in_place(facts.nest.body)
    and #prefetch.runs(facts.nest, 1, machine) > machine.prefetch.most_runs_in_place
  if is_long and not mapping.staging and not crowds then
    offer = offer:add { name = "prefetch", "runs", reason = "in a large call" }
  end
  if mapping.outermost and mapping.row then
    offer = offer:add { name = "prefetch", "slabs", reason = "the next problem of the batch" }
  end
  return offer
end

---Whether the heaviest loop inside a nest could fill whole vectors by itself, and so need no transposes.
---@param nest Stmt
---@param lanes integer
---@param machine CpuMachine
---@return boolean
local function fills_lanes_inside(nest, lanes, machine)
  local fills, most = false, 0
  for _, stmt in ipairs(nest.body) do
    local work = stmt.independent and cost.plain({ stmt }, machine) or 0
    if work > most then fills, most = (affine.trips(stmt.ranges[#stmt.ranges]) or 1) % lanes == 0, work end
  end
  return fills
end

---@param offer Offer complete
---@param facts LaneFacts
---@param written Stmt the nest before its inner loops were written out
---@return number
local function cost_of(offer, facts, written)
  local nest, machine, mapping = offer.nest, facts.machine, offer.nest.mapping
  local each_step = cost.iteration(nest, cost.plain(interleave(vector_loop.tile(nest)), machine), machine)
  local trips, outer = facts.trips[#nest.ranges], 1.0
  local vectors = mapping.remainder and facts.vectors or trips // facts.lanes
  local rest = mapping.remainder and 0 or trips % facts.lanes * cost.plain(nest.body, machine)
  for position = 1, #nest.ranges - 1 do outer = outer * facts.trips[position] end
  local joins = #privatise.parts(nest.carries) * (machine.cost.fold * math.log(facts.lanes, 2) + mapping.columns)
  local local_bytes = locality.local_bytes(nest) * facts.lanes
  if local_bytes > machine.first_level_bytes then
    each_step = each_step * machine.vectors.spill_factor
  elseif local_bytes > machine.first_level_bytes // 4 and not facts.contiguous
    and fills_lanes_inside(written, facts.lanes, machine) then
    each_step = each_step * machine.vectors.crowded_factor
  end
  return outer * (vectors * each_step / (mapping.columns * (mapping.rows or 1)) + rest) + joins
end

---@param nest Stmt
---@param most_bytes integer
---@return boolean
local function touches_small_array(nest, most_bytes)
  for _, name in ipairs(effects.of({ nest }).free) do
    local span = name.space == "local" and ir.integer(ir.span(name --[[@as Buffer]]))
    if span and span * name.element.bytes <= most_bytes then return true end
  end
  return false
end

---Whether a nest is a small reduction inside another loop, which joins its lanes anew in each of that one's turns.
---@param nest Stmt
---@param machine CpuMachine
---@return boolean
local function is_inner_sum(nest, machine)
  local mapping = nest.mapping or {}
  if #(nest.carries or {}) == 0 or #nest.ranges > 1 or mapping.outermost or mapping.staging then return false end
  return not mapping.listed and cost.plain(nest.body, machine) <= machine.vectors.small_body
end

---A version for an inner reduction that turns out to have too few terms to pay for joining its lanes.
---@param offer Offer
---@param facts LaneFacts
---@return Offer
local function with_short_version(offer, facts)
  -- Several joins overlap their latency.
  if not is_inner_sum(facts.nest, facts.machine) or facts.contiguous and #facts.nest.carries > 1 then return offer end
  return offer:add {
    name = "version_short", facts.range.var, facts.machine.vectors.short_sum,
    reason = "a few terms do not pay for joining lanes",
  }
end

---A version for rows of a few elements that are updated in place. Each masked load would overlap the masked store of
---the row before, which no processor forwards.
---@param offer Offer
---@param facts LaneFacts
---@return Offer
local function with_narrow_version(offer, facts)
  local nest, tuning = facts.nest, facts.machine.vectors
  local is_plain = #nest.ranges > 1 and (nest.mapping or {}).outermost and #(nest.carries or {}) == 0
    and unroll.size(nest.body) <= tuning.masked_body and not walk.find(nest.body, function(stmt) return stmt.body end)
  if not (is_plain and facts.contiguous and masks_pay(facts) and locality.updates_in_place(nest.body)) then
    return offer
  end
  return offer:add {
    name = "version_short", facts.range.var, tuning.narrow_row, reason = "a narrow row would wait for the one before",
  }
end

---@param nest Stmt
---@param planner Planner
---@return LaneFacts?, string? why there are no lanes
local function facts_of(nest, planner)
  local found, range, machine = vector_loop.survey(nest), nest.ranges[#nest.ranges], planner.machine
  if not found.widest then return nil, found.refusal end
  local trips = cost.trips(nest)
  local lanes = step_shape.power_of_two_within(math.min(machine.vector_bytes // found.widest, trips[#trips]))
  local contiguous = locality.is_contiguous(nest.body, range)
  local is_sparse_row = not contiguous and not affine.trips(range) and is_inner_sum(nest, machine)
  if is_sparse_row then lanes = math.min(lanes, machine.vectors.sparse_row.lanes) end
  local mostly_updates = step_shape.private_updates(nest.body) >= machine.vectors.many_updates
  if mostly_updates and found.widest == 8 and not effects.calls_math(nest.body) then
    lanes = math.min(lanes, machine.vectors.stored_lanes // 2)
  end
  if lanes < 2 then return nil, ("%s has only one value"):format(range.var.name) end
  if found.selects and lanes < machine.vectors.selecting_lanes then return nil, found.refusal end
  if locality.local_bytes(nest) * lanes > machine.vectors.local_bytes then
    return nil, "the lanes' local arrays would take too much memory"
  end
  local in_registers = affine.trips(range) ~= nil and touches_small_array(nest, machine.vectors.register_array_bytes)
  local streamed = {}
  local is_long = trips[#trips] * found.widest >= machine.vectors.shortest_stream_bytes
  if machine.streams and is_long and not (nest.mapping or {}).brief then
    for _, place in ipairs(locality.streamable(nest.body, range)) do
      if planner.written_only[place.buffer.array] then table.insert(streamed, place) end
    end
  end
  return {
    nest = nest, machine = machine, range = range, trips = trips, lanes = lanes, widest = found.widest,
    vectors = (trips[#trips] + lanes - 1) // lanes, contiguous = contiguous, is_sparse_row = is_sparse_row,
    overlaps = affine.trips(range) ~= nil and affine.has_small_step(range) and vector_loop.may_repeat(nest)
      and not (in_registers and trips[#trips] % lanes > 0),
    in_registers = in_registers, streamed = streamed,
  }
end

---An offer with its last index in lanes.
---@param offer Offer
---@param planner Planner
---@return Offer? offer
---@return string? why_not
local function along_last(offer, planner)
  local written = offer.nest
  offer = with_groups(offer:add {
    name = "stage", offer.nest.ranges[#offer.nest.ranges].var, planner.machine.vectors.staged_elements,
    reason = "each lane's elements are gathered once",
  })
  local facts, why = facts_of(offer.nest, planner)
  if not facts then return nil, why end
  local shape = step_shape.of(facts)
  if facts.overlaps and facts.trips[#facts.trips] % facts.lanes > 0 and shape.columns == 1 then
    shape = ir.with(shape, { columns = 2, reason = "the last vector overlaps the one before it" })
  end
  if offer.nest.mapping and offer.nest.mapping.outermost and not affine.trips(facts.range) then
    offer = offer:add { name = "screen", reason = "a long search seldom finds a better candidate" }
  end
  offer = with_narrow_version(with_short_version(shape.row and offer or with_blocks(offer), facts), facts)
  local reason = facts.contiguous and "contiguous" or "not all contiguous, but cheapest"
  offer = offer:add { name = "vectorise", facts.range.var, facts.lanes, reason = reason }
  offer = with_traffic(with_ends(in_step(offer, facts, shape), facts), facts)
  local wide = facts.lanes >= math.min(4, planner.machine.vector_bytes // facts.widest)
  return offer:with {
    cost = cost_of(offer, facts, written), vectorised = true, clear_win = facts.contiguous and wide,
  }, nil
end

---Whether any access is contiguous, or nearly so, along a range.
---@param nest Stmt
---@param range Range
---@return boolean
local function runs_along(nest, range)
  local definitions = effects.definitions(nest.body)
  for _, access in ipairs(accesses.of(nest.body)) do
    local distance = accesses.distance(access.place, range.var, definitions)
    if distance > 0 and distance <= 2 then return true end
  end
  return false
end

---The ways of bringing an index last that are worth costing, the likeliest first: by moving it there, or by running
---the short ranges after it inside its lanes.
---@param start Offer
---@return (fun(): Offer)[]
local function arrangements(start)
  local nest, list, short = start.nest, {}, true
  local layout = reorder.by_layout(nest)
  local function consider(order, inside, reason)
    table.insert(list, function()
      local offer = start:ordered(order, reason)
      if inside == 0 then return offer end
      return offer:add {
        name = "nest", offer.nest.ranges[#order - inside + 1].var, reason = "it runs inside the lanes",
      }
    end)
  end
  for place = #layout, 1, -1 do
    local axis, others = layout[place], { table.unpack(layout) }
    table.remove(others, place)
    if place == #layout then
      consider(layout, 0)
      if nest.mapping and nest.mapping.staging and #others > 0 then
        consider(ir.append({ axis }, others), #others, "each vector is filled whole")
      end
    else
      if runs_along(nest, nest.ranges[axis]) then
        consider(ir.append(others, { axis }), 0, "lanes cost least along the last")
      end
      if short then consider(layout, #layout - place) end
    end
    short = short and (affine.trips(nest.ranges[axis]) or math.huge) <= start.machine.vectors.short_range
  end
  return list
end

---@param start Offer
---@param planner Planner
---@return Offer[] offers
---@return string why the nest has no lanes, if none of them is taken
return function(start, planner)
  local nest, machine = start.nest, planner.machine
  if reorder.scans(nest) then return {}, "each step of a scan needs the one before" end
  if not reorder.is_free(nest) then return {}, "its iterations run in order, and may depend on each other" end
  if nest.mapping and nest.mapping.short and #nest.ranges == 1 and #(nest.carries or {}) > 0 then
    return {}, "it has too few terms to pay for joining lanes"
  end
  if nest.mapping and nest.mapping.short and nest.mapping.short.below <= machine.vectors.narrow_row then
    return {}, "its rows are too narrow for lanes"
  end
  local offers, refusal = {}, nil
  for position, arranged in ipairs(arrangements(start)) do
    local offer, why = along_last(arranged(), planner)
    refusal = refusal or why
    if offer then
      offer.clear_win = position == 1 and offer.clear_win
        and offer.cost * machine.vectors.clear_win < cost.plain({ nest }, machine)
      table.insert(offers, offer)
      if offer.clear_win and not planner.exploring then break end
    end
  end
  if #offers == 0 then return offers, refusal --[[@as string]] end
  if walk.find(nest.body, function(stmt) return stmt.ranges end) then
    return offers, "it costs less to schedule the loops inside by themselves"
  end
  return offers, "vectors would cost more: it is short, or its lanes would move or compute one by one"
end
