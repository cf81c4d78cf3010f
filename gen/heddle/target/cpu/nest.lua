-- Builds the loops of a vector choice from the shared rewrites: split, privatise, and spread as lanes and then copies.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local lane_body = require("heddle.target.cpu.lane_body")
local locality = require("heddle.target.cpu.locality")
local machines = require("heddle.target.cpu.machines")
local narrow_integers = require("heddle.transform.scalar.narrow_integers")
local partials = require("heddle.target.cpu.partials")
local prefetch = require("heddle.target.cpu.prefetch")
local split = require("heddle.transform.loop.split")
local spread = require("heddle.transform.vector.lanes")
local tile = require("heddle.target.cpu.tile")
local types = require("heddle.ir.types")
local unroll_jam = require("heddle.transform.loop.unroll_jam")
local walk = require("heddle.ir.walk")

local nest = {}

local LONG = 128

---@class TileShape
---@field offsets? integer[] of each vector's first lane, in indices; `columns` vectors side by side by default
---@field rows? integer
---@field stop? Expr see LaneOptions
---@field partials? Substitution[] the carried vectors of each column

---One step of a vector loop.
---@param loop Stmt
---@param choice LanesChoice
---@param body Stmt[]
---@param shape? TileShape
---@return Stmt[]
function nest.tile(loop, choice, body, shape)
  shape = shape or {}
  local range, row = loop.ranges[choice.axis], loop.ranges[choice.row]
  local sets = shape.partials or partials.declare(loop.carries or {}, choice, {})
  local options = { lanes = choice.lanes, mask_bytes = choice.mask_bytes, private_parts = sets[1], stop = shape.stop }
  local columns, rows, instances = shape.offsets and #shape.offsets or choice.columns, shape.rows or choice.rows, {}
  for column = 1, columns do
    local offset = shape.offsets and shape.offsets[column] or (column - 1) * choice.lanes
    for down = 1, rows do
      local names = { [range.var] = columns > 1 and ir.add(range.var, ir.mul(offset, range.step)) or nil }
      if rows > 1 then names[row.var] = ir.add(row.var, ir.mul(down - 1, row.step)) end
      for part, first in pairs(sets[1]) do names[first] = sets[column][part] end
      instances[choice.by_columns and (column - 1) * rows + down or (down - 1) * columns + column] = names
    end
  end
  return unroll_jam(spread.spread(choice.short and narrow_integers(body) or body, range, options), instances)
end

---The places that a loop may store to past the cache, at one of its indices.
---@param body Stmt[]
---@param range Range
---@param index Expr
---@param planner Planner
---@return Expr[]
local function streamed_at(body, range, index, planner)
  return walk.map(locality.streamable(body, range, planner.written_only), function(place)
    return walk.substitute(place, { [range.var] = index })
  end)
end

---The loop over whole steps. Where the call is large, it prefetches what it reads, and its stores bypass the cache if
---they fill whole lines.
---@param loop Stmt
---@param choice LanesChoice
---@param body Stmt[]
---@param steps Range
---@param shape TileShape
---@param planner Planner
---@return Stmt[]
local function whole_steps(loop, choice, body, steps, shape, planner)
  local range, stream, stmts, flags = loop.ranges[choice.axis], planner.stream --[[@as Expr]], {}, {}
  local indices = shape.offsets and shape.offsets[#shape.offsets] + choice.lanes or choice.lanes * choice.columns
  local packed = not shape.offsets or indices == #shape.offsets * choice.lanes
  for _, place in ipairs(choice.streams and packed and streamed_at(body, range, steps.lo, planner) or {}) do
    if indices * place.type.bytes % machines.line_bytes == 0 then
      flags[place.buffer] = ir.var("stream_" .. place.buffer.name, types.bool)
      local aligned = ir.intrinsic("starts_line", ir.address(place))
      stmts[#stmts + 1] = ir.let(flags[place.buffer], ir.both(stream, aligned))
    end
  end
  local step = walk.map(nest.tile(loop, choice, body, shape), function(stmt)
    local flag = stmt.operation == "store_whole" and flags[stmt.place.buffer]
    return flag and ir.with(stmt, { operation = "store_or_stream", operands = { ir.expr(flag) } }) or stmt
  end)
  if planner.machine.streams and not loop.staging and (affine.trips(range) or LONG) >= LONG then
    table.insert(step, 1, ir.when(stream, prefetch.runs(loop, locality.spelled_out(body), range, indices)))
  end
  local row, batch = loop.ranges[choice.row], loop.ranges[choice.order[1]]
  local height, width = row and affine.trips(row), affine.trips(range)
  if planner.machine.streams and loop.outermost and height and width and batch ~= row then
    local done = ir.add(ir.mul(ir.sub(row.var, row.lo), width), ir.mul(ir.sub(range.var, range.lo), shape.rows))
    local progress = { done = done, step = indices * shape.rows, total = height * width }
    step = ir.append(prefetch.slabs(body, batch.var, progress), step)
  end
  return ir.append(stmts, ir.loop({ steps }, step, { loc = loop.loc }))
end

---The loops along a range of fixed length, whose last vector overlaps the one before it.
---@param loop Stmt
---@param choice LanesChoice
---@param body Stmt[]
---@param rows integer
---@param planner Planner
---@return Stmt[]
local function overlapped(loop, choice, body, rows, planner)
  local range = loop.ranges[choice.axis]
  local trips, stmts, done = affine.trips(range), {}, 0
  local function run(size, count, pulled_back)
    local offsets = {}
    for column = 1, size do offsets[column] = (column - 1) * choice.lanes - (column == size and pulled_back or 0) end
    local length = ir.mul(size * choice.lanes, range.step)
    local first = ir.add(range.lo, ir.mul(done, range.step))
    local steps = ir.range(range.var, first, ir.add(first, ir.mul(count, length)), length)
    ir.append(stmts, whole_steps(loop, choice, body, steps, { offsets = offsets, rows = rows }, planner))
    done = done + size * count * choice.lanes
  end
  local runs, excess = tile.runs((trips + choice.lanes - 1) // choice.lanes, choice.columns), -trips % choice.lanes
  for position, next_run in ipairs(runs) do
    local last_apart = position == #runs and excess > 0
    if next_run.count > (last_apart and 1 or 0) then run(next_run.size, next_run.count - (last_apart and 1 or 0), 0) end
    if last_apart then run(next_run.size, 1, excess) end
  end
  return stmts
end

---The loops along a range of any length: whole steps from the first cache line, single vectors, and the ends.
---@param loop Stmt
---@param choice LanesChoice
---@param body Stmt[]
---@param shape TileShape
---@param planner Planner
---@return Stmt[]
local function stepped(loop, choice, body, shape, planner)
  local range, row, stmts = loop.ranges[choice.axis], loop.ranges[choice.row], {}
  local function remainder(part)
    if choice.ends == "masked" then
      local steps = ir.range(part.var, part.lo, part.hi, ir.mul(choice.lanes, part.step))
      return ir.loop({ steps }, nest.tile(loop, choice, body, ir.with(shape, { offsets = { 0 }, stop = part.hi })))
    end
    local rows = {}
    for down = 1, shape.rows do
      rows[down] = row and { [row.var] = ir.add(row.var, ir.mul(down - 1, row.step)) } or {}
    end
    return ir.loop({ part }, unroll_jam(body, rows))
  end
  -- Where a reduction's steps began would depend on an address, and so would its rounding.
  local start, stream = range.lo, planner.stream --[[@as Expr]]
  if choice.streams and #(loop.carries or {}) == 0 then
    local aligned, place = ir.var(range.var.name .. "_aligned"), streamed_at(body, range, range.lo, planner)[1]
    local gap = ir.intrinsic("to_line", ir.address(place))
    local reached = ir.call("min", ir.add(range.lo, ir.mul(gap, range.step)), range.hi)
    stmts[1] = ir.let(aligned, ir.select(stream, reached, range.lo))
    -- The lines at both ends are stored to in part, so they must be read, and would hold up the stores behind them.
    local last = streamed_at(body, range, ir.sub(range.hi, 1), planner)[1]
    stmts[2] = not loop.staging and ir.when(stream, { prefetch.past(place, 0), prefetch.past(last, 0) }) or nil
    range = ir.range(range.var, aligned, range.hi, range.step)
  end
  local groups = split.groups(range, choice.lanes * choice.columns)
  ir.append(stmts, groups.bound, whole_steps(loop, choice, body, groups.whole, shape, planner))
  if choice.ends == "scalar" and choice.columns > (choice.streams and 2 or 1) then
    groups = split.groups(groups.rest, choice.lanes, range.var.name .. "_tail")
    ir.append(stmts, groups.bound,
      ir.loop({ groups.whole }, nest.tile(loop, choice, body, ir.with(shape, { offsets = { 0 } }))))
  end
  if start == range.lo then return ir.append(stmts, remainder(groups.rest)) end
  -- One copy of the body does the end, and then what came before the first line.
  local side, first, last = ir.var("side"), ir.var(range.var.name .. "_first"), ir.var(range.var.name .. "_last")
  return ir.append(stmts, ir.loop({ ir.range(side, 0, ir.select(stream, 2, 1)) }, {
    ir.let(first, ir.select(ir.eq(side, 0), groups.rest.lo, start)),
    ir.let(last, ir.select(ir.eq(side, 0), range.hi, range.lo)),
    remainder(ir.range(range.var, first, last, range.step)),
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
  return walk.map(tile.runs(trips, most), function(run)
    local length = ir.mul(run.size, range.step)
    local steps = ir.range(range.var, first, ir.add(first, ir.mul(run.count, length)), length)
    first = steps.hi
    return ir.loop({ steps }, columns(run.size))
  end)
end

---@param loop Stmt
---@param choice LanesChoice
---@param planner Planner
---@return Stmt[]
function nest.build(loop, choice, planner)
  local body, carries, before = lane_body(loop, choice), loop.carries or {}, {}
  local sets = partials.declare(carries, choice, before)
  local function columns(rows)
    if choice.ends == "overlapped" then return overlapped(loop, choice, body, rows, planner) end
    return stepped(loop, choice, body, { rows = rows, partials = sets }, planner)
  end
  local stmts = choice.row and down_rows(loop.ranges[choice.row], choice.rows, columns) or columns(1)
  local outer, blocks = {}, nil
  for place = 1, #choice.order - choice.inside - 1 do
    local position = choice.order[place]
    if choice.blocking and choice.blocking.position == position then
      local size = ir.var("block")
      ir.append(before, ir.let(size, planner.random and planner.random(4)
        or locality.block_size(choice.blocking, loop.ranges[choice.axis])))
      blocks = split.blocks(loop.ranges[position], size)
    end
    outer[#outer + 1] = blocks and blocks.inner.var == loop.ranges[position].var and blocks.inner
      or position ~= choice.row and loop.ranges[position] or nil
  end
  stmts = { ir.loop(outer, stmts, { loc = loop.loc }) }
  if blocks then stmts = { ir.loop({ blocks.outer }, ir.append({ blocks.bound }, stmts)) } end
  -- The copies of the body all declare the same indices, and must not share them.
  return (walk.clone(ir.append(before, stmts, partials.join(carries, choice, sets))))
end

return nest
