-- Overlapped tiles, for a GPU: each team loads its tile with a halo, runs several steps on it, and stores the part that
-- is still right. It streams along the slowest axis, with the last rows of each version in registers, and takes its
-- neighbours' values from scratch, a row late, so that a row costs one barrier.
local affine = require("heddle.analysis.affine")
local driver = require("heddle.transform.fusion.driver")
local dependences = require("heddle.analysis.dependences")
local double_buffers = require("heddle.transform.time_tile.double_buffers")
local effects = require("heddle.ir.effects")
local fuse = require("heddle.transform.fusion.fuse")
local ir = require("heddle.ir")
local pipeline = require("heddle.transform.time_tile.pipeline")
local second_buffer = require("heddle.transform.fusion.second_buffer")
local simt = require("heddle.ir.simt")
local stencils = require("heddle.transform.time_tile.stencils")
local temporaries = require("heddle.transform.fusion.temporaries")
local traffic = require("heddle.analysis.traffic")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local overlap = {}

local SECTOR_BYTES, CHEAP_OPERATIONS = 32, 6

---@class Mapping
---@field streams? boolean the league ends with a loop over rows, which has no jumps
---@field shared_bytes? integer of shared memory, which the driver has seen that a block can have

---@class TileShape
---@field width integer points along the fastest axis, one for each member
---@field height integer members along the one before it, if there are three axes
---@field rows integer points that each of those takes

---What is left of a tile inside its halo, by axis. Rows keep to whole sectors, if that leaves any.
---@param found Pipeline
---@param shape TileShape
---@return table<integer, integer>
function overlap.core(found, shape)
  local last, grain = #found.below, SECTOR_BYTES // found.fields[1].buffer.element.bytes
  local width = shape.width - found.below[last] - found.above[last]
  local core = { [last] = width >= 4 * grain and width // grain * grain or width }
  if last == 3 then core[2] = shape.height * shape.rows - found.below[2] - found.above[2] end
  return core
end

---The code of one team.
---@class TeamTile
---@field time TimeLoop
---@field found Pipeline
---@field shape TileShape
---@field lo Expr[] by axis: the grid
---@field core table<integer, integer>
---@field corner table<integer, Expr> by axis: this member's first point
---@field member Var
---@field slot Expr its place in a plane of scratch
---@field margin integer round a plane, for the neighbours of the outermost members
---@field first Expr the team's rows
---@field last Expr
---@field start Expr the first that it loads
---@field turns Expr how many it streams through
---@field turn Expr which of those is in hand, in 32 bits
---@field spans table<string, { from: Expr, count: Expr }> the turns in which a point is in a box
---@field front Expr the row that is being loaded
---@field side Expr which of two planes is being written
---@field next_step Var
---@field prefetch integer rows between those that go to the cache and those that go to registers
---@field lines table<Version, table<string, Var[]>> the last values of a version at some point, by age
---@field planes table<Version, Buffer>
---@field setup Stmt[] before the first row
---@field fetches Stmt[] at the start of each
---@field shifts Stmt[] at its end
local Tile = {}
Tile.__index = Tile

---@param lag integer
---@param row Operand among a member's own
---@return Expr[] by axis
function Tile:point(lag, row)
  local along, corner = ir.sub(self.front, lag), self.corner
  if #self.lo == 1 then return { ir.add(corner[1], ir.mul(along, self.core[1])) } end
  return { along, ir.add(corner[2], row), corner[3] }
end

---The point that a member stands for. Past the end of a periodic axis, that is one at the other end.
---@param lag integer
---@param row Operand
---@return Expr[]
function Tile:wrapped(lag, row)
  return walk.map(self:point(lag, row), function(position, axis)
    local lo, length = self.lo[axis], self.time.rings[axis]
    if not length then return position end
    local is_past = ir.le(ir.add(lo, length), position)
    return ir.add(position, ir.select(ir.lt(position, lo), length, ir.select(is_past, ir.sub(0, length), 0)))
  end)
end

---@param version Version
---@param row integer
---@param column integer
---@param side Expr
---@return Expr
function Tile:shared(version, row, column, side)
  if not self.planes[version] then
    local size = self.shape.width * self.shape.height * self.shape.rows + 2 * self.margin
    -- What nobody has stored may be any byte, and a bool must not be.
    local element = version.buffer.element == types.bool and types.u8 or version.buffer.element
    self.planes[version] = ir.buffer {
      name = version.buffer.name .. "_rows", element = element, space = "scratch", extents = { 2, size },
    }
    table.insert(self.setup, ir.declare(self.planes[version]))
  end
  return ir.load(self.planes[version], { side, ir.add(self.slot, row * self.shape.width + column) })
end

---The variable that holds a version near this member's first point, as it was made some rows ago.
---@param version Version
---@param row integer
---@param column integer
---@param age integer
---@return Var
function Tile:value(version, row, column, age)
  self.lines[version] = self.lines[version] or {}
  local key, is_own = row .. " " .. column, column == 0 and row >= 0 and row < self.shape.rows
  local line = self.lines[version][key] or {}
  self.lines[version][key] = line
  if line[age] then return line[age] end
  local steps = version.stage and version.stage.step + 1 or 0
  line[age] = ir.var(("%s_step%d"):format(version.buffer.name, steps), version.buffer.element)
  if age > (is_own and 0 or version.shared_age) then
    local younger = self:value(version, row, column, age - 1)
    table.insert(self.setup, ir.let(line[age], 0))
    table.insert(self.shifts, 1, ir.set(line[age], younger))
  elseif not is_own then
    local fetched = self:shared(version, row, column, ir.sub(1, self.side))
    table.insert(self.fetches, ir.let(line[age], ir.cast(version.buffer.element, fetched)))
  end
  return line[age]
end

---Whether a member's point lies in a box. The turns for which it does are found once, so that a row takes one
---comparison in 32 bits.
---@param ranges Range[]
---@param lag integer
---@param row Operand
---@param owns? Expr with this, the point must also be one that the member stores
---@return Expr
function Tile:contains(ranges, lag, row, owns)
  local point, inside, across = self:point(lag, row), ir.yes, owns or ir.yes
  local lo, hi = ranges[1].lo, ranges[1].hi
  for axis, range in ipairs(ranges) do
    local is_reached = ir.eq(ir.rem(ir.sub(point[axis], range.lo), range.step), 0)
    local is_within = ir.both(ir.le(range.lo, point[axis]), ir.lt(point[axis], range.hi))
    if self.time.rings[axis] and not owns then is_within = ir.yes end
    if axis == 1 then inside = is_reached else across = ir.both(across, ir.both(is_within, is_reached)) end
  end
  if self.time.rings[1] and not owns then return across end
  if #ranges == 1 then
    local function stretch(bound)
      return ir.call("floordiv", ir.add(ir.sub(bound, self.corner[1]), self.core[1] - 1), self.core[1])
    end
    lo, hi = stretch(lo), stretch(hi)
  end
  if owns then lo, hi = ir.call("max", lo, self.first), ir.call("min", hi, self.last) end
  local key = ir.key(lo) .. ir.key(hi) .. ir.key(across)
  if not self.spans[key] then
    local function turn(bound)
      return ir.cast(types.i32, ir.call("min", ir.call("max", ir.sub(bound, self.start), 0), self.turns))
    end
    local from = ir.named(self.setup, "from", turn(lo))
    local count = ir.select(across, ir.call("max", ir.sub(turn(hi), from), 0), 0)
    self.spans[key] = { from = from, count = ir.named(self.setup, "count", ir.cast(types.u32, count)) }
  end
  local span = self.spans[key]
  return ir.both(ir.lt(ir.cast(types.u32, ir.sub(ir.sub(self.turn, lag), span.from)), span.count), inside)
end

---@param buffer Buffer
---@param dimensions integer[]
---@return Range[] by axis
local function bounds_of(buffer, dimensions)
  return walk.map(dimensions, function(dimension)
    local lo = buffer.lows[dimension]
    return { lo = lo, hi = ir.add(lo, buffer.extents[dimension]), step = ir.expr(1) }
  end)
end

---@param buffer Buffer
---@param lag integer
---@param row Operand
---@param owns? Expr
---@return Expr element, Expr exists
function Tile:element(buffer, lag, row, owns)
  local subscripts, point = {}, owns and self:point(lag, row) or self:wrapped(lag, row)
  for axis, dimension in ipairs(self.time.dimensions) do subscripts[dimension] = point[axis] end
  return ir.load(buffer, subscripts), self:contains(bounds_of(buffer, self.time.dimensions), lag, row, owns)
end

---@param field PipedField
---@param row integer
---@return Stmt[]
function Tile:loaded(field, row)
  local var, lag = self:value(field.first, row, 0, 0), field.first.lag
  if field.is_private then return { ir.let(var, 0) } end
  local element, is_needed = self:element(field.buffer, lag, row)
  if field.overwritten then
    is_needed = ir.both(is_needed, ir.unary("!", self:contains(field.overwritten.ranges, lag, row)))
  end
  local stmts = { ir.let(var, ir.select(is_needed, element, 0)) }
  if self.prefetch > 0 and row == 0 and not field.only_edges then
    -- Neighbours share their sectors, so each asks for another one of its rows.
    local later, exists = self:element(field.buffer, lag - self.prefetch, ir.rem(self.member, self.shape.rows))
    ir.append(stmts, ir.when(exists, { ir.perform("gpu_prefetch", ir.address(later)) }))
  end
  return fuse.conditional(stmts)
end

---A stencil at one point. Where it loads nothing but versions it runs anywhere, which keeps branches out of the way;
---but not a dear one that few points need.
---@param stage Stage
---@param row integer
---@return Stmt[]
function Tile:computed(stage, row)
  local stencil, values, results, stmts = stage.turn.stencil, {}, {}, {}
  local branches = next(stencil.is_flat) ~= nil and traffic.operations(stencil.body) > CHEAP_OPERATIONS
  local function input(name, offsets)
    local version, last = stage.inputs[name], #offsets
    return self:value(version, row + (last == 3 and offsets[2] or 0), offsets[last] or 0,
      stage.lag - pipeline.along(offsets) - version.lag)
  end
  for _, output in ipairs(stage.outputs) do
    results[output.name] = ir.var(output.name.name .. "_new", output.name.element)
    table.insert(stmts, ir.let(results[output.name], input(output.name, {})))
  end
  for _, access in ipairs(stencil.accesses) do
    local name, is_carried, value = access.place.buffer, pipeline.carries(access, self.time), nil
    for _, offsets in ipairs(is_carried and pipeline.reaches(access) or {}) do
      local there = ir.expr(stencils.is_centred(offsets) and results[name] or input(name, offsets))
      value = value and ir.select(pipeline.is_at(access, offsets, stencil, self.time), there, value) or there
    end
    values[ir.key(access.place)], branches = value, branches or not is_carried
  end
  ir.append(stmts, walk.map_stmts(stencil.body, function(stmt)
    stmt = temporaries.map_loads(stmt, function(load) return values[ir.key(load)] end)
    return stmt.tag == "store" and ir.set(results[stmt.place.buffer], stmt.value) or stmt
  end))
  local point, before, after = self:wrapped(stage.lag, row), {}, {}
  local inside = ir.named(before, "inside", self:contains(stencil.ranges, stage.lag, row))
  for _, output in ipairs(stage.outputs) do
    local var, old = self:value(output.version, row, 0, 0), input(output.name, {})
    table.insert(before, ir.let(var, old))
    table.insert(after, ir.set(var, branches and results[output.name] or ir.select(inside, results[output.name], old)))
  end
  local body = stencils.at(self.time, stage.turn, point, ir.add(self.next_step, stage.step), ir.append(stmts, after))
  return ir.append(before, branches and ir.when(inside, fuse.conditional(body)) or body)
end

---Where the next pass starts by overwriting a field, only the last pass stores it.
---@param field PipedField
---@param row integer
---@param owns Expr whether the point is inside the halo
---@param is_last Expr
---@return Stmt[]
function Tile:stored(field, row, owns, is_last)
  local element, wanted = self:element(field.copy or field.buffer, field.last.lag, row, owns)
  local is_inside = field.overwritten and self:contains(field.overwritten.ranges, field.last.lag, row)
  if is_inside then
    wanted = ir.both(field.copy and ir.either(is_last, ir.unary("!", is_inside)) or ir.both(is_last, is_inside), wanted)
  end
  return { ir.when(wanted, fuse.conditional { ir.set(element, self:value(field.last, row, 0, 0)) }) }
end

---@param owned fun(row: integer): Expr
---@param is_last Expr
---@return Stmt[]
function Tile:row(owned, is_last)
  local stmts, found = {}, self.found
  local function each(list, action)
    for _, item in ipairs(list) do
      for row = 0, self.shape.rows - 1 do ir.append(stmts, action(item, row) or {}) end
    end
  end
  each(found.fields, function(field, row) return self:loaded(field, row) end)
  each(found.stages, function(stage, row) return self:computed(stage, row) end)
  each(found.fields, function(field, row)
    return field.last.stage and not field.is_private and self:stored(field, row, owned(row), is_last)
  end)
  each(found.versions, function(version, row)
    local place = version.shared_age and self:shared(version, row, 0, self.side)
    return place and ir.set(place, ir.cast(place.type, self:value(version, row, 0, version.shared_age - 1)))
  end)
  local barrier = next(self.planes) and ir.stmt("barrier", { scope = "team" }) or {}
  return ir.append({}, self.fetches, stmts, self.shifts, barrier)
end

---@param shape TileShape
---@param limits table
---@return integer? teams on one multiprocessor, if the machine says
local function residents_of(shape, limits)
  return limits.residents and math.max(limits.residents // (shape.width * shape.height), 1)
end

---How the grid is cut into tiles.
---@class TeamTiling
---@field lo Expr[] by axis
---@field first Expr the rows to stream through
---@field last Expr
---@field rows Expr for a team
---@field across table<integer, Expr> by axis: how many tiles
---@field count Expr
---@field points Expr a real: how many the tiles have room for

---@param self TeamTile
---@param tiling TeamTiling
---@param is_last Expr
---@param limits table
---@return Stmt
local function league_of(self, tiling, is_last, limits)
  local shape, found, last, setup = self.shape, self.found, #self.lo, self.setup
  local tile, member, turn, places = ir.var("tile"), ir.var("member"), ir.var("turn"), {}
  local rest = ir.expr(tile)
  self.member = member
  places[last] = last == 3 and ir.named(setup, "column", ir.rem(member, shape.width)) or ir.expr(member)
  if last == 3 then places[2] = ir.named(setup, "row", ir.mul(ir.div(member, shape.width), shape.rows)) end
  for axis = last, math.min(last, 2), -1 do
    local start = ir.add(self.lo[axis], last > 1 and ir.mul(ir.rem(rest, tiling.across[axis]), self.core[axis]) or 0)
    local name = self.time.main.ranges[axis].var.name
    self.corner[axis] = ir.named(setup, name, ir.add(start, ir.sub(places[axis], found.below[axis])))
    rest = last > 1 and ir.div(rest, tiling.across[axis]) or rest
  end
  local slot = last == 3 and ir.add(ir.mul(places[2], shape.width), places[3]) or member
  self.slot = ir.named(setup, "slot", ir.add(slot, self.margin))
  self.first = ir.named(setup, "first", ir.add(tiling.first, ir.mul(rest, tiling.rows)))
  self.last = ir.named(setup, "last", ir.call("min", ir.add(self.first, tiling.rows), tiling.last))
  local lead, head = last > 1 and found.below[1] or 0, {}
  self.start = ir.named(setup, "start", ir.sub(self.first, lead))
  self.turns = ir.named(setup, "turns", ir.add(ir.sub(self.last, self.start), found.lag))
  self.front = ir.named(head, "front", ir.add(self.start, turn))
  self.turn = ir.named(head, "now", ir.cast(types.i32, turn))
  self.side = ir.named(head, "side", ir.binary("&", turn, 1))
  local body = self:row(function(row)
    local owns = ir.yes
    for axis = last, math.min(last, 2), -1 do
      local place = ir.add(places[axis], axis < last and row or 0)
      owns = ir.both(owns, ir.both(ir.le(found.below[axis], place), ir.lt(place, found.below[axis] + self.core[axis])))
    end
    return owns
  end, is_last)
  local rows = ir.loop({ ir.range(turn, 0, self.turns) }, ir.append(head, body))
  local members, bytes = shape.width * shape.height, 0
  for _, plane in pairs(self.planes) do
    bytes = bytes + simt.padded(2 * ir.integer(plane.extents[2]) * plane.element.bytes)
  end
  return ir.stmt("league", {
    size = ir.var("tiles"), index = tile, member = member, count = tiling.count, loc = self.time.like.loc,
    team = { size = { members }, members = members }, body = ir.append(setup, simt.unrolled(rows, limits.unroll)),
    mapping = {
      residents = residents_of(shape, limits),
      streams = true, shared_bytes = bytes > limits.plain_scratch_bytes and bytes or nil,
    },
  })
end

---How many rows a team streams through.
---@param self TeamTile
---@param length Expr
---@param strips Expr
---@param limits table
---@param stmts Stmt[] gets what it needs
---@return Expr
local function rows_of(self, length, strips, limits, stmts)
  local residents, halo = residents_of(self.shape, limits), self.found.below[1] + self.found.lag
  if residents then return ir.intrinsic("rows_for_waves", length, strips, halo + limits.start_turns, residents) end
  -- Where the halo would be much of the work, a team is better off with a multiprocessor to itself.
  local alone = ir.named(stmts, "rows_alone", ir.intrinsic("rows_for_waves", length, strips, halo, 1))
  local even = ir.call("max", ir.div(ir.mul(length, strips), limits.teams), 1)
  return ir.select(ir.le(alone, 2 * halo), alone, ir.call("min", even, limits.most_rows))
end

---@param self TeamTile
---@param limits table
---@param definitions Definitions
---@return TeamTiling tiling, Stmt[] lets
local function tiling_of(self, limits, definitions)
  local stmts, grid, tiling, strips = {}, {}, { across = {} }, ir.expr(1)
  for axis = 1, #self.time.dimensions do
    local lows, highs = {}, {}
    for _, field in ipairs(self.found.fields) do
      local range = field.last.stage and not field.is_private and bounds_of(field.buffer, self.time.dimensions)[axis]
      if range then lows[#lows + 1], highs[#highs + 1] = range.lo, range.hi end
    end
    self.lo[axis] = ir.named(stmts, "grid_lo" .. axis - 1, stencils.extreme("min", lows, definitions))
    local hi = ir.named(stmts, "grid_hi" .. axis - 1, stencils.extreme("max", highs, definitions))
    grid[axis] = { lo = self.lo[axis], hi = hi }
    if self.core[axis] then
      tiling.across[axis] = ir.named(stmts, "across", ir.ceil_div(ir.sub(hi, self.lo[axis]), self.core[axis]))
      strips = #self.time.dimensions > 1 and ir.mul(strips, tiling.across[axis]) or strips
    end
  end
  tiling.first, tiling.last = grid[1].lo, grid[1].hi
  if #grid == 1 then tiling.first, tiling.last = ir.expr(0), tiling.across[1] end
  local length = ir.sub(tiling.last, tiling.first)
  tiling.rows = ir.named(stmts, "rows", rows_of(self, length, strips, limits, stmts))
  tiling.count = ir.named(stmts, "tile_count", ir.mul(strips, ir.ceil_div(length, tiling.rows)))
  local halo = self.found.below[1] + self.found.lag
  tiling.points = ir.mul(ir.cast(types.f64, strips), ir.cast(types.f64, ir.add(length, halo)))
  for axis = math.min(#grid, 2), #grid do tiling.points = ir.mul(tiling.points, self.core[axis]) end
  return tiling, stmts
end

---@param found Pipeline
---@param shape TileShape
---@return integer
local function margin_of(found, shape)
  local margin = 0
  for _, stage in ipairs(found.stages) do
    for _, access in ipairs(stage.turn.stencil.accesses) do
      for _, offsets in ipairs(access.offsets and pipeline.reaches(access) or {}) do
        local rows = #offsets == 3 and math.abs(offsets[2]) or 0
        margin = math.max(margin, rows * shape.width + math.abs(offsets[#offsets]))
      end
    end
  end
  return margin
end

---That every array and every stencil goes all the way round each periodic axis, and no tile passes it by a lap.
---@param self TeamTile
---@return Expr[]
local function whole_rings(self)
  local boxes, conditions, shape, found = {}, {}, self.shape, self.found
  for _, turn in ipairs(self.time.turns) do table.insert(boxes, turn.stencil.ranges) end
  for _, field in ipairs(found.fields) do table.insert(boxes, bounds_of(field.buffer, self.time.dimensions)) end
  local function equal(a, b) return affine.difference(a, b, self.time.definitions) == 0 and ir.yes or ir.eq(a, b) end
  for axis, lo in ipairs(self.lo) do
    local length, overshoot = self.time.rings[axis], found.below[1] + found.lag + self.prefetch + 1
    if #self.lo == 1 or axis > 1 then overshoot = (axis == 1 and overshoot or 1) * shape.width end
    if #self.lo == 3 and axis == 2 then overshoot = shape.height * shape.rows end
    for _, box in ipairs(length and boxes or {}) do
      local hi = ir.add(lo, length)
      driver.assume(conditions, { equal(box[axis].lo, lo), equal(box[axis].hi, hi), ir.le(overshoot, length) })
    end
  end
  return conditions
end

---Declarations go ahead of as many serial loops as they can, so that those too can exchange pointers.
---@param spot Spot
---@param stmts Stmt[] they take its statement's place
---@param declarations Stmt[]
---@param names (Var|Buffer)[] that those need
---@return Stmt[] driver
local function with_declarations(spot, stmts, declarations, names)
  local outer, is_free = spot.outer, true
  for _, name in ipairs(names) do
    is_free = is_free and outer ~= nil and not dependences.summary(outer.block[outer.position]).declared[name]
  end
  if not (outer and is_free) then
    return driver.rebuilt(spot, driver.spliced(spot.block, spot.position, ir.append(declarations, stmts)))
  end
  local holder = driver.holder(spot, driver.spliced(spot.block, spot.position, stmts))
  return with_declarations(outer, { holder }, declarations, names)
end

---@class OverlapChoice
---@field steps integer in a pass
---@field doubles DoubleBuffer[]
---@field fewest_passes integer
---@field shape TileShape
---@field least_bytes integer of a field
---@field limits table

---@param time TimeLoop
---@param choice OverlapChoice
---@param known Knowledge
---@return Stmt[]? driver, string? why_not
function overlap.apply(time, choice, known)
  local found, why = pipeline.of(time, choice.doubles, choice.steps, choice.limits.ahead)
  if not found then return nil, why end
  local self = setmetatable({
    time = time, found = found, shape = choice.shape, core = overlap.core(found, choice.shape), lo = {}, corner = {},
    margin = margin_of(found, choice.shape), prefetch = choice.limits.prefetch,
    spans = {}, lines = {}, planes = {}, setup = {}, fetches = {}, shifts = {},
  }, Tile)
  for _, size in pairs(self.core) do
    if size < 1 then return nil, "its halo would be all of a tile" end
  end
  local declarations, names, conditions, swaps, largest = {}, {}, ir.append({}, time.assumes), {}, nil
  for _, field in ipairs(found.fields) do
    if field.last.stage and not field.is_private then
      table.insert(names, field.buffer)
      largest = largest or field.buffer
    end
  end
  if not largest then return nil, "nothing that it stores outlives a step" end
  local size_test = driver.is_large(bounds_of(largest, time.dimensions), largest.element.bytes, choice.least_bytes)
  local is_large = ir.var("is_large", types.bool)
  ir.append(declarations, ir.let(is_large, size_test))
  table.insert(conditions, 1, ir.expr(is_large))
  for position, field in ipairs(found.fields) do
    if field.needs_copy then
      local own
      field.copy, own = second_buffer.declare(field.buffer)
      own[#own] = ir.with(own[#own], { spare = ir.expr(is_large) })
      ir.append(declarations, own)
      table.insert(conditions, ir.binary("!=", ir.first_element(field.copy), ir.intrinsic("null")))
    end
    swaps[#swaps + 1] = field.copy and second_buffer.swap(time.like, "turn" .. position, field.buffer, field.copy)
  end
  -- A pass leaves no earlier step in a spare, so one that is watched needs a plain step at the end.
  local steps, plain_steps, copies, spot = choice.steps, 0, {}, time.spot
  for _, double in ipairs(choice.doubles) do
    if double.is_watched then
      plain_steps = 1
    else
      copies[#copies + 1], spot = double.copy, double_buffers.without_copy(spot, double)
    end
  end
  local stmts = stencils.replacement(time, choice.fewest_passes * steps + plain_steps, function(next_step, left)
    local tiling, lets = tiling_of(self, choice.limits, known.definitions)
    local is_last = ir.var("is_last", types.bool)
    local tables
    self.next_step = next_step
    self.time, tables = stencils.tabulated(time, next_step, steps, steps)
    local league = league_of(self, tiling, ir.expr(is_last), choice.limits)
    local pass = ir.append({ ir.let(is_last, ir.lt(left, steps + time.period)) }, tables,
      second_buffer.launch(time.like, "tiled", league), swaps, ir.set(next_step, ir.add(next_step, steps)))
    -- Whole tiles go over the whole of each array, so the loops must cover a good part of those.
    local points = ir.intrinsic("as_if_bytes", driver.volume(time.main.ranges))
    table.insert(conditions, ir.lt(tiling.points, ir.mul(points, choice.limits.sparsest)))
    ir.append(conditions, whole_rings(self))
    if league.mapping.shared_bytes then
      table.insert(conditions, ir.le(league.mapping.shared_bytes, ir.intrinsic("league_shared_bytes")))
    end
    local passes = ir.stmt("while", { condition = ir.le(steps + plain_steps, left), body = pass })
    return ir.append(lets, ir.when(ir.all(conditions), { passes }))
  end, copies, ir.expr(is_large))
  -- As one statement, the passes and the plain steps bring their arrays home only once.
  stmts = { ir.when(ir.lt(time.range.lo, time.range.hi), stmts) }
  return with_declarations(spot, stmts, declarations, ir.append(names, effects.names(size_test)))
end

return overlap
