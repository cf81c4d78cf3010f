-- Heuristics for the steps that change the shape of a nest.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local atomics = require("heddle.transform.loop.atomics")
local cost = require("heddle.schedule.cpu.cost")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local locality = require("heddle.analysis.locality")
local reorder = require("heddle.transform.loop.reorder")
local short_inner = require("heddle.transform.loop.short_inner")
local transposition = require("heddle.analysis.transposition")
local unroll = require("heddle.transform.loop.unroll")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

---@type table<string, Rule>
local restructuring = {}

---@param offer Offer
---@return Range
local function innermost(offer)
  return offer.nest.ranges[#offer.nest.ranges]
end

---What a nest would cost in plain vectors of 64-bit lanes.
---@param offer Offer
---@return number
local function cost_in_vectors(offer)
  return select(2, cost.trips(offer.nest)) * cost.plain(offer.nest.body, offer.machine) * 8 / offer.machine.vector_bytes
end

function restructuring.privatise(start, planner)
  local mapping = start.nest.mapping or {}
  if not mapping.outermost or mapping.privatised then return nil end
  local own = { name = "privatise", start.machine.atomics.capacity, reason = "threads need not meet at every update" }
  for _, updates in ipairs(atomics.of(start.nest)) do
    if not updates.refusal then table.insert(own, updates.buffer) end
  end
  local offer = #own > 1 and start:try(own)
  if not offer then return nil end
  if offer.made then return offer:with { cost = cost_in_vectors(start) } end
  return offer:followed_by(planner:best(offer.nest, restructuring.privatise))
end

function restructuring.combine(start, planner)
  local mapping, tuning, offer = start.nest.mapping or {}, start.machine.atomics, start
  if not (mapping.outermost and mapping.privatised) then return nil end
  for _, updates in ipairs(atomics.of(start.nest)) do
    if updates.count >= tuning.fewest_combined or planner.exploring then
      offer = offer:add { name = "combine", tuning.slots, updates.buffer, reason = "neighbours share elements" }
    end
  end
  return offer ~= start and offer:followed_by(planner:best(offer.nest, restructuring.combine)) or nil
end

function restructuring.compress(start, planner)
  if not reorder.scans(start.nest) then return nil end
  local each = cost.trips(start.nest)
  if each[#each] < start.machine.scalar.shortest_compressed and not planner.exploring then return nil end
  local offer = start:try { name = "compress", innermost(start).var, reason = "neither loop waits for the count" }
  return offer and offer:with { cost = 4 * cost_in_vectors(start), vectorised = true }
end

function restructuring.version(start)
  local nest = start.nest
  if not (nest.mapping and nest.mapping.outermost) then return nil end
  if unroll.size(nest.body) > start.machine.versions.largest_body then return nil end
  local offer = start:try { name = "version", reason = "strided arrays are mostly dense one way or the other" }
  return offer and offer:with { cost = cost_in_vectors(start) }
end

---How far a nest's inner loops are worth writing out: for accesses through an index list, which scalar code makes
---faster than lanes; for offsets from a constant table; and for triangular loops over small local arrays, as in a
---factorisation.
---@param nest Stmt
---@param machine CpuMachine
---@return integer? size, string? reason
local function worth_writing_out(nest, machine)
  local facts, definitions, var = effects.of(nest.body), effects.definitions(nest.body), nest.ranges[#nest.ranges].var
  local indirect, triangular, along = false, false, variation(nest.body, nest.ranges[#nest.ranges])
  local tabled, from_table = false, {}
  local function is_tabled(expr) return expr.buffer and expr.buffer.space == "constant" or from_table[expr.var] end
  walk.stmts(nest.body, function(stmt)
    if stmt.tag == "let" and stmt.value then from_table[stmt.var] = walk.contains(stmt.value, is_tabled) end
  end)
  for _, access in ipairs(accesses.of(nest.body)) do
    local buffer, fixed = access.place.buffer, #access.ranges > 0
    for _, range in ipairs(access.ranges) do
      local moves = effects.mentions(range.lo, facts.declared) or effects.mentions(range.hi, facts.declared)
      fixed = fixed and affine.trips(range) ~= nil
      triangular = triangular or moves and buffer.space == "local" and along:uniform(ir.add(range.lo, range.hi))
    end
    for _, subscript in ipairs(fixed and access.place or {}) do
      tabled = tabled or walk.contains(subscript, is_tabled)
    end
    local follows = accesses.distance(access.place, var, definitions) > 0
    indirect = indirect or fixed and buffer.space == "argument" and not follows
      and not along:address_stride(access.place)
  end
  if triangular and locality.local_bytes(nest) <= machine.unroll.register_bytes then
    return machine.written_out.triangular_body, "its triangular loops become straight code"
  end
  if tabled then return machine.written_out.indirect_body, "the offsets that it looks up become constants" end
  if indirect then return machine.written_out.indirect_body, "its accesses through an index become straight code" end
end

function restructuring.write_out(start, planner)
  if not walk.find(start.nest.body, function(stmt) return stmt.ranges end) then return nil end
  local ordered = start:by_layout()
  local size, reason = worth_writing_out(ordered.nest, start.machine)
  local offer = size and ordered:try { name = "unroll_fixed", size, reason = reason }
  if not offer or walk.find(offer.nest.body, function(stmt) return stmt.ranges end) then return nil end
  if unroll.size(offer.nest.body) > size then return nil end
  return offer:followed_by(planner:best(offer.nest, restructuring.write_out))
end

function restructuring.reuse(start, planner)
  local offer = start:try { name = "reuse", start.machine.reuse.capacity, reason = "a later loop needs it again" }
  return offer and offer:followed_by(planner:best(offer.nest, restructuring.reuse))
end

function restructuring.reverse(start, planner)
  local ordered, balance = start:by_layout(), 0
  local along = variation(start.nest.body, innermost(ordered))
  for _, access in ipairs(accesses.of(start.nest.body)) do
    local stride = ir.integer(along:address_stride(access.place) or ir.yes)
    if stride == 1 or stride == -1 then balance = balance + stride * (access.write and 2 or 1) end
  end
  local offer = balance < 0 and ordered:try {
    name = "reverse", innermost(ordered).var, reason = "it runs down through memory",
  }
  return offer and offer:followed_by(planner:best(offer.nest, restructuring.reverse)) or nil
end

function restructuring.tighten(start, planner)
  if #start.nest.body ~= 1 or start.nest.body[1].tag ~= "if" then return nil end
  local ordered = start:by_layout()
  local each, all = cost.trips(ordered.nest)
  if each[#each] < start.machine.guard.shortest_range and not planner.exploring then return nil end
  local offer = ordered:try {
    name = "tighten", innermost(ordered).var, reason = "only the values that pass the condition",
  }
  if not offer then return nil end
  local rest = planner:best(offer.nest, restructuring.tighten)
  return offer:followed_by(rest):with { cost = all / math.max(each[#each], 1) * rest.cost }
end

---Whether a nest is a launch's own, with a straight body that is worth having twice.
---@param nest Stmt
---@param largest integer
---@return boolean?
local function is_worth_versions(nest, largest)
  return nest.mapping and nest.mapping.outermost and unroll.size(nest.body) <= largest
    and not walk.find(nest.body, function(stmt) return stmt.body end)
end

function restructuring.split_runs(start)
  local tuning = start.machine.runs
  local offer = is_worth_versions(start.nest, tuning.largest_body) and start:try {
    name = "split_runs", innermost(start).var, tuning.shortest, reason = "lists of indices often have runs",
  }
  return offer and offer:with { cost = 2 * cost_in_vectors(start), vectorised = true } or nil
end

function restructuring.split_periods(start, planner)
  local tuning = start.machine.periods
  if not is_worth_versions(start.nest, tuning.largest_body) then return nil end
  if walk.find(start.nest.body, function(stmt) return stmt.tag == "atomic" end) then return nil end
  local ordered = start:by_layout()
  local offer = ordered:try {
    name = "split_periods", innermost(ordered).var, tuning.shortest, reason = "within a period nothing is divided",
  }
  return offer and offer:followed_by(planner:best(offer.nest, restructuring.split_periods))
end

function restructuring.peel(start, planner)
  local nest, tuning = start.nest, start.machine.edges
  local mapping = nest.mapping or {}
  local has_short_periods = mapping.periodic and mapping.outermost
  if mapping.staging or has_short_periods or unroll.size(nest.body) > tuning.largest_body then return nil end
  local ordered = start:by_layout()
  if cost.trips(ordered.nest)[#nest.ranges] < tuning.shortest_range then return nil end
  local offer = ordered:try {
    name = "peel", innermost(ordered).var, reason = "the interior has no clamp, wrap or test",
  }
  local rest = offer and planner:best(offer.nest, restructuring.peel)
  return offer and rest and (rest.vectorised or planner.exploring) and offer:followed_by(rest) or nil
end

function restructuring.transpose(start)
  local nest, tuning = start.nest, start.machine.transpose
  if #nest.ranges < 2 or nest.mapping and nest.mapping.staging then return nil end
  if walk.find(nest.body, function(stmt) return stmt.body end) then return nil end
  local layout, each = reorder.by_layout(nest), cost.trips(nest)
  local along = transposition.along_stores(nest) or layout[#layout]
  for across, range in ipairs(nest.ranges) do
    local long = across ~= along and math.min(each[across], each[along]) >= tuning.shortest_range
    local var = nest.ranges[along].var
    local loads = long and transposition.crossing_loads(nest.body, var, range.var, tuning.shortest_range) or {}
    if #loads > 0 and #loads <= tuning.most_staged then
      local order = {}
      for _, position in ipairs(layout) do
        if position ~= along and position ~= across then table.insert(order, position) end
      end
      local offer = start:ordered(ir.append(order, { along, across }), "the two indices of a tile come last"):try {
        name = "transpose", var, math.max(tuning.length_bytes // loads[1].type.bytes, tuning.height), range.var,
        tuning.height, reason = ("%s runs across the stores"):format(loads[1].buffer.name),
      }
      return offer and offer:with { cost = cost_in_vectors(start), vectorised = true }
    end
  end
end

---Whether the long inner loops run down columns, and none along rows.
---@param body Stmt[]
---@param var Var
---@param long integer
---@return boolean
local function walks_columns(body, var, long)
  local list, definitions, assigned = accesses.of(body), effects.definitions(body), effects.of(body).written
  local declared, found = {}, false
  walk.stmts(body, function(loop)
    for _, stmt in ipairs(loop.ranges and loop.body or {}) do declared[stmt.buffer or stmt] = true end
  end)
  for _, access in ipairs(list) do
    local inner, down = access.ranges[#access.ranges], 0
    if inner and accesses.likely_trips(inner, list) >= long then
      down = accesses.distance(access.place, inner.var, definitions)
      -- Each turn has another inner array.
      if down == 0 and access.place.buffer.inner and declared[access.place.buffer] then down = long end
    end
    -- The counter of a `while` is an index too.
    for _, name in ipairs(effects.names(access.place)) do
      if name.tag == "var" and assigned[name] then down = math.max(down, accesses.distance(access.place, name)) end
    end
    local along = (inner or down > 0) and accesses.distance(access.place, var, definitions) or 0
    if along > 2 then return false end
    -- Rows that the data pick do not follow each other, so nothing is gained by reading them whole.
    found = found or along > 0 and down >= long and down < math.huge
  end
  return found
end

---How many rows a sweep can read at once without more streams than the hardware follows.
---@param body Stmt[]
---@param tuning table
---@return integer
local function rows_at_once(body, tuning)
  local arrays, count = {}, 0
  for _, access in ipairs(accesses.of(body)) do
    local buffer = access.place.buffer
    if buffer.inner then return 1 end
    if #access.ranges > 0 and #access.place > 1 and not arrays[buffer] then arrays[buffer], count = true, count + 1 end
  end
  return math.min(tuning.most_rows, math.max(1, tuning.streams // math.max(count, 1)))
end

function restructuring.sink(start, planner)
  if not walk.find(start.nest.body, function(stmt) return stmt.ranges or stmt.tag == "while" end) then return nil end
  local ordered, tuning = start:by_layout(), start.machine.sweep
  local var, each = innermost(ordered).var, cost.trips(ordered.nest)
  -- Fixed arrays do better in vectors, on the stack.
  local is_fixed = not walk.find(start.nest.body, function(stmt)
    return stmt.tag == "alloc" and not ir.integer(ir.span(stmt.buffer))
  end) and walk.find(start.nest.body, function(stmt) return stmt.tag == "alloc" end)
  local pays = each[#each] >= tuning.long and not is_fixed and walks_columns(start.nest.body, var, tuning.long)
  if not (pays or planner.exploring) then return nil end
  local own = {
    name = "sink", var, tuning.block, reason = "the loops inside run down columns; now they read whole rows",
  }
  if #each > 1 and cost.copies_for_chain(start.nest.body, start.machine) > 1 then
    local reason = "a narrow block would run one chain at a time"
    ordered = ordered:add { name = "version_short", var, start.machine.narrow_block, reason = reason }
  end
  local unrolled = ordered:unrolled_inside(rows_at_once(start.nest.body, tuning), tuning.small_body, nil,
    "several rows stream in at once, and what passes between them stays in registers")
  local offer = unrolled:try(own) or ordered:try(own)
  return offer and offer:with { cost = cost_in_vectors(start), vectorised = true }
end

---An index of open length along which an iteration reads its own row, again in each turn of another loop.
---@param nest Stmt
---@return Var?
local function reread_along(nest)
  local own = nest.ranges[#nest.ranges].var
  for _, access in ipairs(accesses.of(nest.body)) do
    local outer, inner = table.unpack(access.ranges)
    if #access.ranges == 2 and not affine.trips(inner) and accesses.distance(access.place, own) > 1
      and accesses.distance(access.place, outer.var) == 0 and accesses.distance(access.place, inner.var) > 0 then
      return inner.var
    end
  end
end

function restructuring.stage_short(start, planner)
  local var, count = #start.nest.ranges == 1 and reread_along(start.nest), start.machine.vectors.staged_row
  if not var then return nil end
  local version = select(2, short_inner(start.nest, var, count))
  local first = version and planner:best(version[#version], restructuring.stage_short).steps[1]
  local offer = first and first.name == "stage" and start:try {
    name = "version_short", var, count, reason = "short rows can be copied into lanes, which then need no joining",
  }
  return offer and offer:followed_by(planner:best(offer.nest, restructuring.stage_short)) or nil
end

return restructuring
