-- Recognises a serial loop as steps of stencils: each of its sweeps, boundary loops and single stores covers a box of
-- one grid, and reaches the arrays that change at constant offsets from its point.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local distances = require("heddle.transform.time_tile.distances")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local pauses = require("heddle.transform.time_tile.pauses")
local reorder = require("heddle.transform.loop.reorder")
local simplify = require("heddle.transform.scalar.simplify")
local stencils = require("heddle.transform.time_tile.stencils")
local swaps = require("heddle.analysis.swaps")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local recognise = {}

-- Limits on the code that one tile holds. A range of a few fixed indices is no axis of the grid.
local MOST_AXES, LONGEST_PERIOD, MOST_STENCILS, FEW, SMALL_LOOP = 3, 4, 48, 4, 600
local WIDEST_REACH = 64

local SERIAL_CODE = "its steps hold serial code that differs from one to the next"
local NO_GRID = "it sweeps no grid of one to three dimensions"

---@class StencilAccess: SweepAccess
---@field offsets? integer[] from the point, by axis; only an array that never changes may have none
---@field slack? integer[] how much greater those may be, where a subscript is clamped or picked
---@field wraps_unevenly? boolean it has some on its way round a ring

---@class Stencil
---@field number string of its loop
---@field ranges Range[] by axis, of the point that it first stores to
---@field is_flat table<integer, boolean> the axes on which it has one position, and no index
---@field body Stmt[]
---@field accesses StencilAccess[]

---A stencil in one step of a period.
---@class Turn
---@field stencil Stencil
---@field step integer from 0
---@field memory table<Buffer, Buffer> where the elements of each array then lie, if swaps have moved them

---A loop, or else swaps.
---@class TimeItem
---@field loop? Stmt
---@field number? string
---@field pairs? [Buffer, Buffer][]
---@field pieces? Stmt[]
---@field stencils? Stencil[]

---@class TimeLoop
---@field spot Spot
---@field range Range
---@field like Launch
---@field pauses? Pauses which the rest leaves out
---@field prelude Stmt[] checks and declarations, which are the same in every step
---@field allocs Stmt[]
---@field timed Stmt[] declarations and assignments that depend on the step
---@field carried table<Var, boolean> what those assign
---@field records table<Buffer, Expr[]> arrays that get new elements in each step and are not read, with their stores
---@field assumes Expr[]
---@field items TimeItem[]
---@field fields { [integer]: Buffer, [Buffer]: boolean } the arrays that change, which are also its keys
---@field dimensions integer[] of a field, for each axis; the slowest in memory first
---@field rings table<integer, Expr> by axis: its length, if stencils reach round from one end to the other
---@field definitions Definitions
---@field main Stencil one that has an index for every axis
---@field period integer steps, after which every swap is undone
---@field turns Turn[] of one period

---@param format string
---@param ... any
local function refuse(format, ...)
  error({ why = format:format(...) })
end

---@param launch Launch
---@param time TimeLoop
---@param changing table<Var|Buffer, boolean>
local function add_launch(launch, time, changing)
  local loop, number, now = launch.body[1], tostring(launch.number), {}
  if launch.kind == "serial" then loop = ir.loop({}, launch.body, { independent = true }) end
  for _, var in ipairs(launch.inputs) do
    if time.carried[var] then
      now[var] = ir.var(var.name .. "_now", var.type)
      changing[now[var]], time.timed[#time.timed + 1] = true, ir.let(now[var], var)
    end
  end
  loop = next(now) and walk.clone({ loop }, now)[1] or loop
  if launch.batched or not reorder.is_free(loop) then refuse("loop %s is no plain forall", number) end
  if loop.swaps then return table.insert(time.items, { pairs = swaps.pairs(loop) }) end
  loop = driver.trusted(loop, time.assumes)
  local summary = dependences.summary(loop)
  if summary.fails or summary.opaque then refuse("loop %s has a check, an atomic, a print or a call", number) end
  for _, name in ipairs(summary.free) do
    if summary.written[name] and name.space ~= "argument" then
      refuse("loop %s gives %s, which needs a whole step", number, name.name)
    end
  end
  time.like = time.like or launch
  table.insert(time.items, { loop = loop, number = number })
end

---Whether a statement is a serial loop of a few fixed turns, as over colours or stages, which can be part of a step.
---@param stmt Stmt
---@return boolean
function recognise.is_short(stmt)
  return stmt.tag == "loop" and #stmt.ranges == 1 and (affine.trips(stmt.ranges[1]) or math.huge) <= FEW
    and not stmt.tiled
    and not walk.find(stmt.body, function(inner) return inner.buffer ~= nil or driver.version(inner) ~= nil end)
end

---@param loop Stmt a short one
---@return Stmt[] with its launches once for each turn
local function written_out(loop)
  local range, stmts = loop.ranges[1], {}
  for trip = 0, affine.trips(range) - 1 do
    local body, names = walk.clone(loop.body, { [range.var] = ir.add(range.lo, ir.mul(trip, range.step)) })
    ir.append(stmts, walk.map_stmts(body, function(stmt)
      return stmt.launch and outline.launch(stmt.launch, (walk.clone(stmt.launch.body, names)))
    end))
  end
  return stmts
end

---Sorts the statements of a step.
---@param stmts Stmt[]
---@param time TimeLoop
---@param changing table<Var|Buffer, boolean> gets what depends on the step
local function add_statements(stmts, time, changing)
  for _, stmt in ipairs(stmts) do
    local summary, version, varies = dependences.summary(stmt), driver.version(stmt), false
    for _, name in ipairs(summary.free) do varies = varies or changing[name] or name.space == "local" end
    if stmt.launch then
      add_launch(stmt.launch, time, changing)
    elseif version then
      driver.assume(time.assumes, version.assumes)
      add_statements(stmt.yes, time, changing)
    elseif summary.launches and recognise.is_short(stmt) then
      add_statements(written_out(stmt), time, changing)
    elseif (stmt.tag == "let" or stmt.tag == "assign") and stmt.value and (varies or changing[stmt.var]) then
      if not effects.harmless(stmt.value) then refuse("the host must compute %s in each step", stmt.var.name) end
      changing[stmt.var], time.timed[#time.timed + 1] = true, stmt
      if stmt.tag == "assign" and not time.carried[stmt.var] then refuse(SERIAL_CODE) end
    elseif varies or summary.launches or summary.escapes or summary.prints or next(summary.written)
      or stmt.buffer and (stmt.tag ~= "alloc" or stmt.buffer.space ~= "argument") or changing[stmt.var] then
      refuse(SERIAL_CODE)
    elseif stmt.tag ~= "comment" then
      table.insert(stmt.tag == "alloc" and time.allocs or time.prelude, stmt)
    end
  end
end

---Whether two stores to an array never meet: it has a dimension for the step, and they differ in another.
---@param a Expr
---@param b Expr? nothing, for one store in two steps
---@param step Var
---@return boolean
local function are_apart(a, b, step)
  local by_step, differ = false, not b
  for dimension, subscript in ipairs(a) do
    local gap = affine.difference(subscript, (b or a)[dimension])
    if affine.difference(subscript, step) then by_step = by_step or gap == 0 else differ = differ or (gap or 0) ~= 0 end
  end
  return by_step and differ
end

---@param time TimeLoop
local function find_records(time)
  local is_field = {}
  for _, item in ipairs(time.items) do
    for _, pair in ipairs(item.pairs or {}) do is_field[pair[1]], is_field[pair[2]] = true, true end
    for _, access in ipairs(item.loop and accesses.of(item.loop.body) or {}) do
      local buffer = access.place.buffer
      is_field[buffer] = is_field[buffer] or not (access.write and are_apart(access.place, nil, time.range.var))
      for _, earlier in ipairs(time.records[buffer] or {}) do
        is_field[buffer] = is_field[buffer] or not are_apart(access.place, earlier, time.range.var)
      end
      time.records[buffer] = ir.append(time.records[buffer] or {}, { access.place })
    end
  end
  for buffer in pairs(time.records) do
    if is_field[buffer] or buffer.space ~= "argument" then time.records[buffer] = nil end
  end
end

---@param time TimeLoop
local function find_fields(time)
  local touched, stored = {}, {}
  local function add(buffer)
    if buffer.inner or buffer.flat or not buffer.array then refuse("%s is not a plain array", buffer.name) end
    if stored[buffer] then return end
    stored[buffer], stored[#stored + 1] = true, buffer
    if not time.records[buffer] then time.fields[buffer], time.fields[#time.fields + 1] = true, buffer end
  end
  for _, item in ipairs(time.items) do
    local summary = item.loop and dependences.summary(item.loop) or { free = {} }
    for _, pair in ipairs(item.pairs or {}) do
      walk.map(pair, add)
      ir.append(touched, pair)
    end
    for _, name in ipairs(summary.free) do
      if name.array then table.insert(touched, name) end
      if summary.written[name] then add(name) end
    end
  end
  for _, field in ipairs(stored) do
    for _, other in ipairs(touched) do
      if other ~= field and dependences.may_overlap(field, other) then
        if other.array == field.array or other.inner then refuse("%s is reached in two ways", field.name) end
        driver.assume(time.assumes, { driver.are_distinct(field.array, other.array, touched) })
      end
    end
  end
end

---A loop with its short inner loops written out, and as one loop for each index of its own short ranges.
---@param loop Stmt
---@return Stmt[]
local function pieces_of(loop)
  local bodies, ranges = { loop.body }, {}
  for _, range in ipairs(loop.ranges) do
    local trips, copies = affine.trips(range) or math.huge, {}
    for trip = 0, trips <= FEW and #bodies * trips <= MOST_STENCILS and trips - 1 or -1 do
      local index = ir.add(range.lo, ir.mul(trip, range.step))
      for _, body in ipairs(bodies) do table.insert(copies, unroll.from(range, index, 1, body)) end
    end
    if copies[1] then bodies = copies else table.insert(ranges, range) end
  end
  return walk.map(bodies, function(body)
    body = simplify(unroll.small(body, SMALL_LOOP, function(inner) return not inner.lanes end))
    local definitions = effects.definitions(body)
    body = walk.map_exprs(body, function(expr)
      return expr.tag == "load" and effects.written_out(expr, definitions) or nil
    end)
    return ir.loop(ranges, body, loop)
  end)
end

---The access that gives a loop its point: the first store to a field, or else the first load of one.
---@param list SweepAccess[]
---@param time TimeLoop
---@return SweepAccess?
local function anchor_of(list, time)
  local load
  for _, access in ipairs(list) do
    if time.fields[access.place.buffer] then
      if access.write then return access end
      load = load or access
    end
  end
  return load
end

---@param loop Stmt
---@param time TimeLoop
---@param known Knowledge
local function find_axes(loop, time, known)
  local store, dimensions = anchor_of(dependences.accesses(loop, known.definitions), time), {}
  for dimension, subscript in ipairs(store and store.subscripts or {}) do
    dimensions[#dimensions + 1] = subscript and subscript.index and dimension or nil
  end
  if not store or #dimensions <= #time.dimensions then return end
  table.sort(dimensions, function(a, b)
    local first, second = accesses.likely_stride(store.place.buffer, a), accesses.likely_stride(store.place.buffer, b)
    return first > second or first == second and a < b
  end)
  time.dimensions = dimensions
end

---The distance between two subscripts the shortest way round an axis, which becomes a ring if it is none yet. Its
---length is that of some sweep, or of a field.
---@param a Expr
---@param b Expr
---@param axis integer
---@param loop Stmt
---@param time TimeLoop
---@param known Knowledge
---@return Distances?
local function round_ring(a, b, axis, loop, time, known)
  local dimension, lengths = time.dimensions[axis], {}
  for _, item in ipairs(time.items) do
    for _, piece in ipairs(item.pieces) do
      local store = anchor_of(dependences.accesses(piece, known.definitions), time)
      local range = store and piece.ranges[(store.subscripts[dimension] or {}).index]
      lengths[#lengths + 1] = range and affine.normal(ir.sub(range.hi, range.lo))
    end
  end
  for _, field in ipairs(time.fields) do lengths[#lengths + 1] = field.extents[dimension] end
  local nearest
  for _, length in ipairs(time.rings[axis] and { time.rings[axis] } or lengths) do
    local found = distances.between(a, b, loop, known, length)
    if found and not (nearest and distances.size(nearest) <= distances.size(found)) then
      nearest, time.rings[axis] = found, length
    end
  end
  return nearest
end

---Gives an access its offsets from a store, if it has any.
---@param access StencilAccess
---@param store SweepAccess
---@param loop Stmt
---@param time TimeLoop
---@param known Knowledge
---@param may_wrap? boolean
local function measure(access, store, loop, time, known, may_wrap)
  local offsets, slack = {}, walk.map(time.dimensions, function() return 0 end)
  for axis, dimension in ipairs(time.dimensions) do
    local own, anchor = access.subscripts[dimension], store.subscripts[dimension]
    offsets[axis] = own and anchor and own.index == anchor.index and dependences.gap(own, anchor) or nil
    if not offsets[axis] or math.abs(offsets[axis]) > WIDEST_REACH then
      if access.write or own == nil or not (anchor and time.fields[access.place.buffer]) then return end
      local a, b = access.place[dimension], store.place[dimension]
      local near = distances.between(a, b, loop, known)
      local found = near or may_wrap and round_ring(a, b, axis, loop, time, known)
      if not found then return end
      offsets[axis], slack[axis] = found.least, math.max(found.most - found.least, 0)
      access.wraps_unevenly = access.wraps_unevenly or not near and slack[axis] > 0
    end
  end
  access.offsets, access.slack = offsets, slack
end

---A loop over the points that it first stores to.
---@param loop Stmt
---@param store SweepAccess
---@param dimensions integer[]
---@return Stencil?
local function centred(loop, store, dimensions)
  local stencil, names, used = { ranges = {}, is_flat = {} }, {}, 0
  for axis, dimension in ipairs(dimensions) do
    local subscript, expr = store.subscripts[dimension], store.place[dimension]
    ---@cast subscript Subscript
    local range = loop.ranges[subscript.index]
    if range then
      if names[range.var] or not affine.has_small_step(range) then return nil end
      local shift, point = affine.normal(ir.sub(expr, range.var)), ir.with(range.var)
      stencil.ranges[axis] = ir.range(point, ir.add(range.lo, shift), ir.add(range.hi, shift), range.step)
      names[range.var], used = ir.sub(point, shift), used + 1
    else
      stencil.ranges[axis], stencil.is_flat[axis] = ir.range(ir.var("point"), expr, ir.add(expr, 1)), true
    end
  end
  stencil.body = walk.clone(loop.body, names)
  return used == #loop.ranges and stencil or nil
end

---The stencils of a loop: one, or one for each statement if those store to different places.
---@param loop Stmt
---@param number string
---@param time TimeLoop
---@param known Knowledge
---@return Stencil[]
local function stencils_of(loop, number, time, known)
  local list = dependences.accesses(loop, known.definitions) --[=[@as StencilAccess[]]=]
  local store, is_scattered, stranger = anchor_of(list, time), false, nil
  if not store and walk.find(loop.body, function(stmt) return stmt.place and time.records[stmt.place.buffer] end) then
    refuse("loop %s does not run over the grid", number)
  end
  if not store then return {} end
  local can_split = #loop.body > 1
  for _, stmt in ipairs(loop.body) do can_split = can_split and not (stmt.var or stmt.buffer) end
  for _, access in ipairs(list) do
    measure(access, store, loop, time, known, not can_split)
    if time.fields[access.place.buffer] and not access.offsets then stranger = stranger or access end
    is_scattered = is_scattered or access.write and not stencils.is_centred(access.offsets or {})
  end
  if (stranger or is_scattered) and can_split then
    local found = {}
    for _, stmt in ipairs(loop.body) do
      ir.append(found, stencils_of(ir.with(loop, { body = { stmt } }), number, time, known))
    end
    return found
  end
  if stranger then
    refuse("in loop %s, %s is no fixed distance from %s", number, dependences.text(stranger),
      stranger == store and "its iteration" or dependences.text(store))
  end
  local stencil = centred(loop, store, time.dimensions) or refuse("loop %s does not run over the grid", number)
  ---@cast stencil -nil
  stencil.number, stencil.accesses = number, list
  -- An access keeps its position among those of the body, which has new names now.
  local renamed = dependences.accesses(ir.loop({}, stencil.body), known.definitions)
  if #renamed ~= #list then refuse("loop %s does not run over the grid", number) end
  for position, access in ipairs(list) do access.place = renamed[position].place end
  return { stencil }
end

---@param time TimeLoop
---@param known Knowledge
---@param changing table<Var|Buffer, boolean>
local function find_stencils(time, known, changing)
  for _, item in ipairs(time.items) do
    item.pieces = item.loop and pieces_of(item.loop) or {}
    for _, piece in ipairs(item.pieces) do find_axes(piece, time, known) end
  end
  if #time.dimensions == 0 or #time.dimensions > MOST_AXES then refuse(NO_GRID) end
  for _, item in ipairs(time.items) do
    item.stencils = {}
    for _, piece in ipairs(item.pieces) do ir.append(item.stencils, stencils_of(piece, item.number, time, known)) end
    for _, stencil in ipairs(item.stencils) do
      if not time.main and not next(stencil.is_flat) then time.main = stencil end
      for _, bound in ipairs(driver.bounds(ir.loop(stencil.ranges, {}))) do
        if effects.mentions(bound, changing) or not effects.harmless(bound) then
          refuse("the range of loop %s changes from step to step", item.number)
        end
      end
    end
  end
  if not time.main then refuse(NO_GRID) end
  for _, length in pairs(time.rings) do
    if effects.mentions(length, changing) or not effects.harmless(length) then refuse(NO_GRID) end
  end
end

---@param time TimeLoop
local function find_period(time)
  local memory = {}
  for _, field in ipairs(time.fields) do memory[field] = field end
  for step = 0, LONGEST_PERIOD - 1 do
    for _, item in ipairs(time.items) do
      for _, stencil in ipairs(item.stencils) do
        table.insert(time.turns, { stencil = stencil, step = step, memory = memory })
      end
      memory = item.pairs and ir.with(memory) or memory
      for _, pair in ipairs(item.pairs or {}) do memory[pair[1]], memory[pair[2]] = memory[pair[2]], memory[pair[1]] end
    end
    local is_home = true
    for _, field in ipairs(time.fields) do is_home = is_home and memory[field] == field end
    if #time.turns > MOST_STENCILS then refuse("its steps have too many loops") end
    time.period = step + 1
    if is_home then return end
  end
  refuse("its swaps take too many steps to come round")
end

---@param spot Spot
---@param known Knowledge
---@return TimeLoop
local function analysed(spot, known)
  local loop = spot.block[spot.position]
  if loop.tag ~= "loop" or #loop.ranges ~= 1 or ir.integer(loop.ranges[1].step) ~= 1 then
    refuse("its number of steps is not known when it starts")
  end
  local time = {
    spot = spot, range = loop.ranges[1], prelude = {}, allocs = {}, timed = {}, assumes = {}, items = {}, fields = {},
    dimensions = {}, rings = {}, turns = {}, carried = {}, records = {}, definitions = known.definitions,
  }
  if effects.mentions(time.range.hi, dependences.summary(loop).written) then refuse(SERIAL_CODE) end
  local body
  time.pauses, body = pauses.of(loop)
  loop = time.pauses and ir.with(loop, { body = body }) or loop
  for _, launch in ipairs(outline.launches(loop.body)) do
    if launch.results[1] then refuse("loop %s gives a value, which needs a whole step", launch.number) end
  end
  local changing = { [time.range.var] = true }
  for name in pairs(dependences.summary(loop).written) do
    if name.tag == "var" then changing[name], time.carried[name] = true, true end
  end
  add_statements(loop.body, time, changing)
  if effects.mentions(time.range.lo, changing) then refuse(SERIAL_CODE) end
  if effects.mentions(ir.all(time.assumes), changing) then refuse("its ranges change from step to step") end
  for _, alloc in ipairs(time.allocs) do
    if effects.mentions(ir.all(time.assumes), { [alloc.buffer] = true }) then
      refuse("each step asks whether there is room for %s", alloc.buffer.name)
    end
  end
  find_records(time)
  find_fields(time)
  find_stencils(time, known, changing)
  find_period(time)
  return time --[[@as TimeLoop]]
end

---@param spot Spot of a serial loop
---@param known Knowledge
---@return TimeLoop? time, string? why_not
function recognise.time_loop(spot, known)
  local ok, result = pcall(analysed, spot, known)
  if ok then return result end
  ---@cast result any
  return nil, type(result) == "table" and result.why or error(result, 0)
end

return recognise
