-- For a loop whose loads run along another index than its stores: works in tiles, and stages those loads in a padded
-- buffer, transposed, so that both sides move whole cache lines.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local locality = require("heddle.target.cpu.locality")
local machines = require("heddle.target.cpu.machines")
local prefetch = require("heddle.target.cpu.prefetch")
local reorder = require("heddle.transform.loop.reorder")
local split = require("heddle.transform.loop.split")
local stage = require("heddle.transform.loop.stage")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local transpose = {}

---@class TransposeChoice: Choice
---@field along integer the position of the range that the stores run along
---@field across integer that of the range that the staged loads run along
---@field length integer of a tile
---@field height integer

local SHORTEST, MOST_STAGED, HEIGHT, LENGTH_BYTES, ROWS_AHEAD = 32, 4, 64, 512, 4

---The loads that run across the stores, and that nothing in their iteration writes ahead of them.
---@param loop Stmt
---@param along Var
---@param across Var
---@return Expr[]
local function crossing_loads(loop, along, across)
  local declared, loads, seen, writes = effects.of(loop.body).declared, {}, {}, {}
  for _, stmt in ipairs(loop.body) do
    local list = accesses.of { stmt }
    for _, access in ipairs(stmt.tag == "store" and {} or list) do
      writes[#writes + 1] = access.write and access.place or nil
    end
    for _, access in ipairs(list) do
      local place = access.place
      local step, drift = accesses.distance(place, along), accesses.distance(place, across)
      local crosses = not access.write and step >= SHORTEST and step < math.huge and drift > 0 and drift <= 2
      local early = not (access.conditional or effects.mentions(place, declared))
      for _, write in ipairs(writes) do early = early and not accesses.may_meet(write, place) end
      if crosses and not early then return {} end
      if crosses and not seen[ir.key(place)] then seen[ir.key(place)], loads[#loads + 1] = true, place end
    end
    writes[#writes + 1] = stmt.place
  end
  return loads
end

---@param loop Stmt
---@param order integer[]
---@return integer position of the range that the stores run along
local function along_stores(loop, order)
  for _, access in ipairs(accesses.of(loop.body)) do
    for position, range in ipairs(access.write and loop.ranges or {}) do
      if accesses.distance(access.place, range.var) == 1 then return position end
    end
  end
  return order[#order]
end

---@param loop Stmt
---@param planner Planner
---@return TransposeChoice[]
function transpose.propose(loop, planner)
  if not reorder.is_free(loop) or #loop.ranges < 2 or loop.staging then return {} end
  if walk.find(loop.body, function(stmt) return stmt.body end) then return {} end
  local order, each, all = reorder.by_layout(loop), planner.trips(loop)
  local function long(position) return each[position] >= SHORTEST and ir.integer(loop.ranges[position].step) == 1 end
  local along = along_stores(loop, order)
  for across, range in ipairs(loop.ranges) do
    local loads = across ~= along and long(across) and long(along)
      and crossing_loads(loop, loop.ranges[along].var, range.var) or {}
    if #loads > 0 and #loads <= MOST_STAGED then
      local outer = {}
      for _, position in ipairs(order) do
        if position ~= along and position ~= across then outer[#outer + 1] = position end
      end
      local height = planner:size(HEIGHT, 20)
      local length = height * planner:size(LENGTH_BYTES // (height * loads[1].type.bytes), 2)
      return { {
        cost = all * planner:plain_cost(loop.body) / 2, decisive = true, along = along, across = across,
        length = length, height = height, order = ir.append(outer, { along, across }),
        grain = { [across] = 16, [along] = 64 },
        reason = ("tiles of %d along %s by %d along %s, as %s runs across the stores and is transposed in a buffer")
          :format(length, loop.ranges[along].var.name, height, range.var.name, loads[1].buffer.name),
      } }
    end
  end
  return {}
end

---While one row of a tile is written, asks for a share of the next tile's rows, which are too many and too short for
---the hardware to foresee.
---@param loop Stmt
---@param staged table<string, Expr>
---@param along Range of the tile
---@param across Range
---@param choice TransposeChoice
---@return Stmt[]
local function prefetch_next(loop, staged, along, across, choice)
  local function share(row) return ir.add(along.lo, ir.div(ir.mul(row, ir.sub(along.hi, along.lo)), choice.height)) end
  local row, stmts = ir.sub(across.var, across.lo), {}
  local next_across = ir.range(across.var, ir.add(across.lo, choice.height), ir.add(across.lo, 2 * choice.height))
  local later_row = ir.range(across.var, ir.add(across.var, ROWS_AHEAD), ir.add(across.var, ROWS_AHEAD + 1))
  local read = effects.of(loop.body).read
  for _, place in ipairs(prefetch.places(loop.body)) do
    if staged[ir.key(place)] then
      ir.append(stmts, prefetch.box(place, { ir.range(along.var, share(row), share(ir.add(row, 1))), next_across }))
    elseif read[place.buffer] and effects.mentions(place, { [across.var] = true }) then
      local whole = ir.range(along.var, along.lo, ir.add(along.lo, choice.length))
      ir.append(stmts, prefetch.box(place, { later_row, whole }))
    end
  end
  return stmts
end

---Moves the ends of a tile's rows back to the starts of their lines, so that streaming stores fill whole ones.
---@param place Expr what is stored to
---@param whole Range
---@param along Range of the tile
---@param across Range
---@param stream Expr
---@return Stmt[] start whose last declares where the tile now starts
---@return Stmt[] ends declare where a row does, and where it ends
local function skew(place, whole, along, across, stream)
  local function past_line(row)
    local at = walk.substitute(place, { [along.var] = along.lo, [across.var] = row })
    return ir.native(types.i64, "hd_past_line(%s)", ir.address(at))
  end
  local function back(index, distance) return ir.call("max", ir.sub(index, distance), whole.lo) end
  local name, shift, ragged = along.var.name, ir.var("skew"), ir.var("ragged", types.bool)
  local margin = ir.select(ragged, machines.line_bytes // place.type.bytes, 0)
  return {
    ir.let(ragged, ir.both(stream, ir.lt(0, ir.add(past_line(across.lo), past_line(ir.add(across.lo, 1)))))),
    ir.let(ir.var(name .. "_staged"), back(along.lo, margin)),
  }, {
    ir.let(shift, ir.select(ragged, past_line(across.var), 0)),
    ir.let(ir.var(name .. "_from"), back(along.lo, shift)),
    ir.let(ir.var(name .. "_to"), ir.select(ir.lt(along.hi, whole.hi), back(along.hi, shift), along.hi)),
  }
end

---@param loop Stmt
---@param choice TransposeChoice
---@param planner Planner
---@return Stmt[]
function transpose.apply(loop, choice, planner)
  local ranges, stream = reorder.apply(loop, choice.order).ranges, planner.stream --[[@as Expr]]
  local across, whole = split.blocks(table.remove(ranges), choice.height), table.remove(ranges)
  local along = split.blocks(whole, choice.length)
  local body, row, tile_range, row_range = { along.bound, across.bound }, {}, along.inner, along.inner
  local streamed = planner.machine.streams and #(loop.carries or {}) == 0
    and locality.streamable(loop.body, whole, planner.written_only)[1]
  local margin = streamed and machines.line_bytes // streamed.type.bytes or 0
  if streamed and choice.length % margin == 0 then
    local start, ends = skew(streamed, whole, along.inner, across.inner, stream)
    tile_range = ir.range(whole.var, start[#start].var, along.inner.hi)
    body, row, row_range = ir.append(body, start), ends, ir.range(whole.var, ends[2].var, ends[3].var)
  end

  local axes, staged = {
    { range = across.inner, capacity = choice.height }, { range = tile_range, capacity = choice.length + margin },
  }, {}
  for _, load in ipairs(crossing_loads(loop, whole.var, across.inner.var)) do
    local padding = margin > 0 and 0 or machines.line_bytes // load.type.bytes
    local tile = stage(load, axes, { name = load.buffer.name .. "_tile", padding = padding })
    ir.append(body, ir.declare(tile.buffer), planner:lower { ir.with(tile.fill, { staging = true }) })
    staged[ir.key(load)] = tile.element
  end
  local function from_tiles(expr, field)
    return field ~= "place" and expr.tag == "load" and staged[ir.key(expr)] or walk.map_operands(expr, from_tiles)
  end
  local inside = walk.map_stmts(loop.body, function(stmt) return walk.map_stmt(stmt, from_tiles) end)
  ir.append(row, ir.when(stream, prefetch_next(loop, staged, tile_range, across.inner, choice)),
    planner:lower { ir.with(loop, { ranges = { row_range }, body = inside, staging = true }) })
  ir.append(body, ir.loop({ across.inner }, row))
  return { ir.loop(ir.append(ranges, { along.outer, across.outer }), body, { loc = loop.loc }) }
end

return transpose
