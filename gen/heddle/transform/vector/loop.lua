-- Builds the loops of a nest whose last index is marked for vector lanes: split, privatise, widen, unroll-and-jam.
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local lanes = require("heddle.transform.vector.lanes")
local locality = require("heddle.analysis.locality")
local narrow_integers = require("heddle.transform.scalar.narrow_integers")
local ordered_searches = require("heddle.transform.scalar.ordered_searches")
local partials = require("heddle.transform.vector.partials")
local prefetch = require("heddle.transform.loop.prefetch")
local privatise = require("heddle.transform.loop.privatise")
local select_elements = require("heddle.transform.scalar.select_elements")
local split = require("heddle.transform.loop.split")
local sum_distances = require("heddle.transform.vector.distances")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local unroll_jam = require("heddle.transform.loop.unroll_jam")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local vector_loop = {}

---@class Mapping
---@field lanes? integer of the last range
---@field mask_bytes? integer of the widest lane
---@field narrow? Scalar what integers are narrowed to
---@field tuning? table the machine's numbers for vectors
---@field paired_bytes? integer vectors of this size update a minimum or a maximum two at a time
---@field columns? integer vectors in step
---@field row? integer the position of another range that runs in step
---@field rows? integer how many of its indices do
---@field by_columns? boolean the copies go column by column, so that the rows' operands stay in registers
---@field remainder? "scalar"|"masked"|"overlapped" how the iterations that do not fill a vector run
---@field streamed? table<Buffer, boolean> whose stores bypass the cache in a large call
---@field aligned? Expr a place that whole vectors store to from the start of a cache line
---@field prefetch_runs? boolean
---@field prefetch_slabs? boolean

---@class LaneSurvey
---@field widest? integer the bytes of the widest lane; absent if the body cannot run in lanes
---@field refusal? string why not
---@field narrow? Scalar
---@field body Stmt[] as lanes run it
---@field selects boolean it chooses among the elements of a local array

-- Where each lane picks its own element of a local array: among how many, and the largest body with all its selects.
local MOST_CHOICES, LARGEST_SELECTED = 8, 6000

---@type table<Stmt[], table<Var, LaneSurvey>>
local surveys = setmetatable({}, { __mode = "k" })

---What a nest's body shows along its last index, which is the same for every instruction set.
---@param nest Stmt
---@return LaneSurvey
function vector_loop.survey(nest)
  local range, known = nest.ranges[#nest.ranges], surveys[nest.body] or {}
  surveys[nest.body] = known
  if not known[range.var] then
    local body, parts = ordered_searches(nest.body), privatise.parts(nest.carries)
    local widest, refusal = lanes.survey(body, range, parts)
    local selected = not widest and select_elements(body, MOST_CHOICES)
    if selected and unroll.size(selected) <= LARGEST_SELECTED then
      body, widest = selected, lanes.survey(selected, range, parts)
    end
    local narrow
    -- The joins of narrow integers are not narrowed, and would not fit in a vector.
    local may_narrow = widest ~= nil
    for _, part in ipairs(parts) do may_narrow = may_narrow and (part.type or part.element).class == "bool" end
    for _, type in ipairs(may_narrow and { types.u8, types.i16 } or {}) do
      local narrowed = widest > type.bytes and narrow_integers(body, type) or body
      if narrowed ~= body and lanes.survey(narrowed, range, parts) == type.bytes then
        narrow, widest = type, type.bytes
      end
    end
    known[range.var] = { widest = widest, refusal = refusal, narrow = narrow, body = body, selects = body == selected }
  end
  return known[range.var]
end

---@param nest Stmt marked for vectors
---@return Stmt[]
local function narrowed_body(nest)
  local narrow, body = nest.mapping.narrow, vector_loop.survey(nest).body
  return narrow and narrow_integers(body, narrow) or body
end

---Whether a nest's lanes hold all that a mask adds to its body, such as the offsets of a strided store.
---@param nest Stmt marked for vectors
---@return boolean
function vector_loop.has_room_for_mask(nest)
  local mapping = nest.mapping --[[@as table]]
  if mapping.mask_bytes == types.i64.bytes then return true end
  local body = narrowed_body(nest)
  local widest = lanes.survey(body, nest.ranges[#nest.ranges], privatise.parts(nest.carries), true)
  return widest ~= nil and widest <= mapping.mask_bytes
end

---Whether an iteration may run in two vectors at once, both computing before either stores.
---@param nest Stmt
---@return boolean
function vector_loop.may_repeat(nest)
  if #(nest.carries or {}) > 0 then return false end
  local divergent = variation(nest.body, nest.ranges[#nest.ranges]).divergent
  return not walk.find(nest.body, function(stmt)
    return divergent[stmt] or stmt.tag == "if" or stmt.tag == "while" or stmt.tag == "atomic"
  end)
end

---Whether an iteration may run again after it has stored, as it reads nothing that it stores to.
---@param nest Stmt
---@return boolean
function vector_loop.may_run_twice(nest)
  local facts = effects.of(nest.body)
  if #(nest.carries or {}) > 0 or facts.opaque then return false end
  local stored = {}
  for name in pairs(facts.written) do
    if name.inner or not facts.declared[name] then stored[#stored + 1] = name end
  end
  for _, name in ipairs(stored) do
    if name.tag == "var" then return false end
  end
  for name in pairs(facts.read) do
    if name.tag == "buffer" and aliasing.meets_any(name, stored) then return false end
  end
  return true
end

---@class VectorTile
---@field offsets? integer[] of each vector's first lane, in indices; the mapping's columns side by side by default
---@field rows? integer
---@field stop? Expr see LaneOptions
---@field partials? Substitution[] the carried vectors of each copy
---@field widened? Stmt[] the body in unmasked lanes, on the first of the `partials`

---@param nest Stmt
---@param parts Substitution the carried vectors
---@param stop? Expr see LaneOptions
---@return Stmt[]
local function widened(nest, parts, stop)
  local mapping = nest.mapping
  local options = {
    lanes = mapping.lanes, mask_bytes = mapping.mask_bytes, tuning = mapping.tuning, private_parts = parts, stop = stop,
  }
  local body = lanes.vectorise(narrowed_body(nest), nest.ranges[#nest.ranges], options)
  return sum_distances(body, nest.carries or {}, parts)
end

---One step of a vector loop. It shares names with the nest and with other steps, so it must be cloned to stand by them.
---@param nest Stmt
---@param shape? VectorTile
---@return Stmt[]
function vector_loop.tile(nest, shape)
  shape = shape or {}
  local mapping = nest.mapping
  local range, row = nest.ranges[#nest.ranges], nest.ranges[mapping.row]
  local sets = shape.partials or partials.declare(nest.carries or {}, mapping, {})
  local columns, rows, instances = shape.offsets and #shape.offsets or mapping.columns, shape.rows or mapping.rows
    or 1, {}
  for column = 1, columns do
    local offset = shape.offsets and shape.offsets[column] or (column - 1) * mapping.lanes
    for down = 1, rows do
      local names = { [range.var] = columns > 1 and ir.add(range.var, ir.mul(offset, range.step)) or nil }
      if rows > 1 then names[row.var] = ir.add(row.var, ir.mul(down - 1, row.step)) end
      for part, first in pairs(sets[1]) do names[first] = sets[(down - 1) * mapping.columns + column][part] end
      instances[mapping.by_columns and (column - 1) * rows + down or (down - 1) * columns + column] = names
    end
  end
  local step = not shape.stop and shape.widened or widened(nest, sets[1], shape.stop)
  local jammed = unroll_jam(step, instances, true)
  if not (mapping.paired_bytes and nest.carries) then return jammed end
  return partials.with_extrema_paired(jammed, nest.carries, sets, mapping.paired_bytes)
end

---The places that a nest stores to past the cache, at one value of its last index.
---@param nest Stmt
---@param index Expr
---@return Expr[]
local function streamed_at(nest, index)
  local range, places = nest.ranges[#nest.ranges], {}
  for _, place in ipairs(nest.mapping.streamed and locality.streamable(nest.body, range) or {}) do
    if nest.mapping.streamed[place.buffer] then
      table.insert(places, walk.substitute(place, { [range.var] = index }))
    end
  end
  return places
end

---What one step asks for of the next problem of a batch: the nest's first index picks a problem, and its rows and
---lanes have fixed lengths.
---@param nest Stmt
---@param indices integer along the lanes in the step
---@param rows integer
---@param machine CpuMachine
---@return Stmt[]
function vector_loop.next_slabs(nest, indices, rows, machine)
  local batch, row, range = nest.ranges[1], nest.ranges[nest.mapping.row], nest.ranges[#nest.ranges]
  local height, width = row and affine.trips(row), affine.trips(range)
  if not (height and width) or height * width == 0 or batch == row then return {} end
  local done = ir.add(ir.mul(ir.sub(row.var, row.lo), width), ir.mul(ir.sub(range.var, range.lo), rows))
  return prefetch.slabs(nest.body, batch.var, { done = done, step = indices * rows, total = height * width }, machine)
end

---The loop over whole steps. Where the call is large, its stores bypass the cache if they fill whole lines.
---@param nest Stmt
---@param steps Range
---@param shape VectorTile
---@param machine CpuMachine
---@return Stmt[]
local function whole_steps(nest, steps, shape, machine)
  local mapping, stmts, flags = nest.mapping, {}, {}
  local indices = shape.offsets and shape.offsets[#shape.offsets] + mapping.lanes or mapping.lanes * mapping.columns
  local packed = not shape.offsets or indices == #shape.offsets * mapping.lanes
  for _, place in ipairs(packed and streamed_at(nest, steps.lo) or {}) do
    if indices * place.type.bytes % machine.line_bytes == 0 then
      flags[place.buffer] = ir.var("stream_" .. place.buffer.name, types.bool)
      local aligned = ir.intrinsic("starts_line", ir.address(place))
      ir.append(stmts, ir.let(flags[place.buffer], ir.both(prefetch.large, aligned)))
    end
  end
  local body = mapping.prefetch_slabs and vector_loop.next_slabs(nest, indices, shape.rows, machine) or {}
  if mapping.prefetch_runs then ir.append(body, ir.when(prefetch.large, prefetch.runs(nest, indices, machine))) end
  for _, stmt in ipairs(vector_loop.tile(nest, shape)) do
    local flag = stmt.operation == "store_whole" and flags[stmt.place.buffer]
    ir.append(body, flag and ir.with(stmt, { operation = "store_or_stream", operands = { ir.expr(flag) } }) or stmt)
  end
  return ir.append(stmts, ir.loop({ steps }, body, { loc = nest.loc }))
end

---The loops along a range of fixed length, whose last vector overlaps the one before it.
---@param nest Stmt
---@param shape VectorTile
---@param machine CpuMachine
---@return Stmt[]
local function overlapped(nest, shape, machine)
  local range, width = nest.ranges[#nest.ranges], nest.mapping.lanes
  local trips, stmts, done = affine.trips(range), {}, 0
  local function run(size, count, pulled_back)
    local offsets = {}
    for column = 1, size do offsets[column] = (column - 1) * width - (column == size and pulled_back or 0) end
    local length = ir.mul(size * width, range.step)
    local first = ir.add(range.lo, ir.mul(done, range.step))
    local steps = ir.range(range.var, first, ir.add(first, ir.mul(count, length)), length)
    ir.append(stmts, whole_steps(nest, steps, ir.with(shape, { offsets = offsets }), machine))
    done = done + size * count * width
  end
  local runs, excess = split.runs((trips + width - 1) // width, nest.mapping.columns), -trips % width
  for position, next_run in ipairs(runs) do
    local last_apart = position == #runs and excess > 0
    local whole = last_apart and next_run.count - 1 or next_run.count
    if whole > 0 then run(next_run.size, whole, 0) end
    if last_apart then run(next_run.size, 1, excess) end
  end
  return stmts
end

---@param nest Stmt
---@param part Range
---@param shape VectorTile
---@return Stmt
local function one_by_one(nest, part, shape)
  local row = nest.ranges[nest.mapping.row]
  if row and #(nest.carries or {}) > 0 then
    return ir.loop({ part }, unroll.from(row, row.var, shape.rows, nest.body))
  end
  local rows = {}
  for down = 1, shape.rows do
    rows[down] = row and { [row.var] = ir.add(row.var, ir.mul(down - 1, row.step)) } or {}
  end
  return ir.loop({ part }, unroll_jam(nest.body, rows))
end

---The loop over indices that do not fill a step.
---@param nest Stmt
---@param part Range
---@param shape VectorTile
---@return Stmt
local function remainder(nest, part, shape)
  local mapping, whole = nest.mapping, nest.ranges[#nest.ranges]
  local single, length = ir.with(shape, { offsets = { 0 } }), ir.mul(mapping.lanes, part.step)
  if mapping.remainder == "masked" then
    local steps = ir.range(part.var, part.lo, part.hi, length)
    return ir.loop({ steps }, vector_loop.tile(nest, ir.with(single, { stop = part.hi })))
  end
  if mapping.remainder ~= "overlapped" then return one_by_one(nest, part, shape) end
  local wanted = ir.var(part.var.name .. "_next")
  local index = ir.let(part.var, ir.call("min", wanted, ir.sub(whole.hi, length)))
  local body = walk.clone(ir.append({ index }, vector_loop.tile(nest, single)))
  local is_long = ir.both(ir.lt(whole.lo, whole.hi), ir.le(length, ir.sub(whole.hi, whole.lo)))
  -- A plain store into a line that was just streamed must fetch it back, which costs more than cheap scalar turns.
  if mapping.streamed and not mapping.staging and not effects.calls_math(nest.body) then
    is_long = ir.both(ir.unary("!", prefetch.large), is_long)
  end
  return ir.when(is_long, { ir.loop({ ir.range(wanted, part.lo, part.hi, length) }, body) },
    { one_by_one(nest, part, shape) })
end

---Peeling for alignment: the first index at which a large call's streamed stores start a cache line.
---@param nest Stmt
---@param machine CpuMachine
---@return Stmt[] declaration of it, and what goes with that
local function first_line(nest, machine)
  local range = nest.ranges[#nest.ranges]
  local first, last = streamed_at(nest, range.lo)[1], streamed_at(nest, ir.sub(range.hi, 1))[1]
  local gap = ir.intrinsic("to_line", ir.address(first))
  if #(nest.carries or {}) > 0 then
    gap = ir.binary("&", ir.unary("-", prefetch.past_line(first, true, machine)),
      machine.line_bytes // first.type.bytes - 1)
  end
  local reached = ir.call("min", ir.add(range.lo, ir.mul(gap, range.step)), range.hi)
  local pays = prefetch.large
  -- A row of less than a line streams nothing, and in two parts would call its math functions twice.
  if not nest.mapping.outermost and effects.calls_math(nest.body) then
    pays = ir.both(pays, ir.le(machine.line_bytes // first.type.bytes, ir.sub(range.hi, range.lo)))
  end
  local stmts = { ir.let(ir.var(range.var.name .. "_aligned"), ir.select(pays, reached, range.lo)) }
  if nest.mapping.staging then return stmts end
  -- The lines at both ends are stored to in part, so they must be read, and would hold up the stores behind them.
  return ir.append(stmts, ir.when(prefetch.large, { prefetch.past(first, 0), prefetch.past(last, 0) }))
end

---The loops along a range of any length: whole steps from the first cache line, single vectors, and the ends.
---@param nest Stmt
---@param shape VectorTile
---@param machine CpuMachine
---@return Stmt[]
local function stepped(nest, shape, machine)
  local mapping, whole = nest.mapping, nest.ranges[#nest.ranges]
  local stmts, range, name = {}, whole, whole.var.name
  if mapping.streamed then
    stmts = first_line(nest, machine)
  elseif mapping.aligned then
    local gap = ir.intrinsic("to_line", ir.address(walk.substitute(mapping.aligned, { [whole.var] = whole.lo })))
    stmts = { ir.let(ir.var(name .. "_aligned"), ir.call("min", ir.add(whole.lo, ir.mul(gap, whole.step)), whole.hi)) }
  end
  if stmts[1] then range = ir.range(whole.var, stmts[1].var, whole.hi, whole.step) end
  local groups = split.groups(range, mapping.lanes * mapping.columns)
  ir.append(stmts, groups.bound, whole_steps(nest, groups.whole, shape, machine))
  local is_one_way = mapping.streamed and not locality.updates_in_place(nest.body)
  if (mapping.remainder or "scalar") == "scalar" and mapping.columns > (is_one_way and 2 or 1) then
    groups = split.groups(groups.rest, mapping.lanes, name .. "_tail")
    local single = vector_loop.tile(nest, ir.with(shape, { offsets = { 0 } }))
    ir.append(stmts, groups.bound, ir.loop({ groups.whole }, single))
  end
  if range == whole then return ir.append(stmts, remainder(nest, groups.rest, shape)) end
  -- One copy of the body does the end, and then what came before the first line.
  local side, first, last = ir.var("side"), ir.var(name .. "_first"), ir.var(name .. "_last")
  first.leaves = mapping.lanes * mapping.columns // 2
  return ir.append(stmts, ir.loop({ ir.range(side, 0, mapping.streamed and ir.select(prefetch.large, 2, 1) or 2) }, {
    ir.let(first, ir.select(ir.eq(side, 0), groups.rest.lo, whole.lo)),
    ir.let(last, ir.select(ir.eq(side, 0), range.hi, range.lo)),
    remainder(nest, ir.range(range.var, first, last, range.step), shape),
  }))
end

---The loops along the range of rows, round those that `columns` gives for a number of rows in step.
---@param range Range
---@param most integer
---@param columns fun(rows: integer): Stmt[]
---@return Stmt[]
local function down_rows(range, most, columns)
  local trips = affine.trips(range)
  if not trips then
    local groups = split.groups(range, most)
    return { groups.bound, ir.loop({ groups.whole }, columns(most)), ir.loop({ groups.rest }, columns(1)) }
  end
  local first = range.lo
  return walk.map(split.runs(trips, most), function(run)
    local length = ir.mul(run.size, range.step)
    local steps = ir.range(range.var, first, ir.add(first, ir.mul(run.count, length)), length)
    first = steps.hi
    return ir.loop({ steps }, columns(run.size))
  end)
end

---@param nest Stmt
---@param machine CpuMachine
---@return Stmt[]
function vector_loop.build(nest, machine)
  local mapping, carries, before = nest.mapping, nest.carries or {}, {}
  local sets = partials.declare(carries, mapping, before)
  local shape = { partials = sets, widened = widened(nest, sets[1]) }
  local function columns(rows)
    local is_fixed = affine.trips(nest.ranges[#nest.ranges]) ~= nil
    local along = mapping.remainder == "overlapped" and is_fixed and overlapped or stepped
    return along(nest, ir.with(shape, { rows = rows }), machine)
  end
  local stmts = mapping.row and down_rows(nest.ranges[mapping.row], mapping.rows, columns) or columns(1)
  local outer = { table.unpack(nest.ranges, 1, #nest.ranges - 1) }
  if mapping.row then table.remove(outer, mapping.row) end
  -- The copies of the body all declare the same indices, and must not share them.
  return (walk.clone(ir.append(before, ir.loop(outer, stmts, { loc = nest.loc }),
    partials.join(carries, mapping, sets))))
end

return vector_loop
