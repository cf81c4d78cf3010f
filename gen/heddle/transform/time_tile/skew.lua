-- Time skewing, for the CPU: several steps run in place on one tile before the next, and each stencil's box leans back
-- by as much as its dependences reach. Threads share the slowest axis by split tiling: first each takes a band that
-- shrinks from step to step, and then the wedges between the bands. No memory is added, and no point computed twice.
-- A periodic axis is a ring. It is cut open, and each stencil starts as much further round it as it leans back.
local double_buffers = require("heddle.transform.time_tile.double_buffers")
local driver = require("heddle.transform.fusion.driver")
local ir = require("heddle.ir")
local second_buffer = require("heddle.transform.fusion.second_buffer")
local stencils = require("heddle.transform.time_tile.stencils")
local step = require("heddle.transform.step")
local walk = require("heddle.ir.walk")

local skew = {}

---@class Mapping
---@field in_tile? boolean it is a stencil on a time tile, whose data stay in cache

-- What a band counts as to the runtime, so that each goes to a thread.
local BAND_COST = 1e6

---The greatest distance along an axis between two points at which two turns reach one element.
---@param a Turn
---@param b Turn
---@param axis integer
---@return integer? nothing if they share none
local function distance(a, b, axis)
  local greatest
  for _, first in ipairs(a.stencil.accesses) do
    local buffer = a.memory[first.place.buffer]
    for _, second in ipairs(buffer and b.stencil.accesses or {}) do
      if (first.write or second.write) and b.memory[second.place.buffer] == buffer then
        local gap = first.offsets[axis] - second.offsets[axis]
        greatest = math.max(greatest or 0, gap + first.slack[axis], second.slack[axis] - gap)
      end
    end
  end
  return greatest
end

---How far the turns lag along one axis.
---@class Lean
---@field [integer] integer for each turn of the first period
---@field period integer what each further period adds
---@field greatest integer in the first

---@param time TimeLoop
---@return Lean[] by axis
function skew.leans(time)
  return walk.map(time.dimensions, function(_, axis)
    local lean = { period = 0, greatest = 0 }
    for position, turn in ipairs(time.turns) do
      lean[position] = 0
      for earlier = 1, position - 1 do
        local apart = distance(time.turns[earlier], turn, axis)
        lean[position] = math.max(lean[position], apart and lean[earlier] + apart or 0)
      end
      lean.greatest = math.max(lean.greatest, lean[position])
    end
    for position, turn in ipairs(time.turns) do
      for later, following in ipairs(time.turns) do
        local apart = distance(turn, following, axis)
        lean.period = math.max(lean.period, apart and lean[position] + apart - lean[later] or 0)
      end
    end
    return lean
  end)
end

---@param lean Lean
---@param periods Operand
---@return Expr
local function last_lag(lean, periods)
  return ir.add(ir.mul(lean.period, ir.sub(periods, 1)), lean.greatest)
end

---@class Skewing
---@field time TimeLoop
---@field leans Lean[]
---@field lo Expr[] by axis: the grid
---@field hi Expr[]
---@field sizes Expr[] of a tile
---@field is_cut? Expr a ring along the rows has several tiles; otherwise nothing need lean on it
---@field next_step Var
---@field periods Var in a pass
---@field bands Var
---@field phase Var 0 for the bands, and 1 for the wedges

---How far past the grid's end the tiles of an axis must go.
---@param self Skewing
---@param axis integer not the first
---@param periods Operand
---@return Expr
local function overhang(self, axis, periods)
  local lag = ir.mul(self.time.rings[axis] and 2 or 1, last_lag(self.leans[axis], periods))
  return self.is_cut and axis == #self.leans and ir.select(self.is_cut, lag, 0) or lag
end

---A turn on its part of a tile.
---@param self Skewing
---@param position integer
---@param period Var
---@param corner Var[] of the tile
---@param band { lo: Expr, hi: Expr, slope: Expr }
---@return Stmt[]
local function clipped(self, position, period, corner, band)
  local turn, stmts, clips, ranges, point, inside, laps = self.time.turns[position], {}, {}, {}, {}, {}, {}
  for axis, range in ipairs(turn.stencil.ranges) do
    local lag = ir.add(ir.mul(self.leans[axis].period, period), self.leans[axis][position])
    if self.is_cut and axis == #corner then lag = ir.named(stmts, "lag", ir.select(self.is_cut, lag, 0)) end
    local ring, start = self.time.rings[axis], ir.named(stmts, "start", ir.sub(corner[axis], lag))
    local lo, hi = start, ir.add(start, self.sizes[axis])
    if axis == 1 then
      local inset = ir.named(stmts, "inset", ir.mul(band.slope, lag))
      lo, hi = ir.call("max", lo, ir.add(band.lo, inset)), ir.call("min", hi, ir.sub(band.hi, inset))
    elseif ring then
      lo, hi = ir.call("max", lo, ir.add(self.lo[axis], lag)), ir.call("min", hi, ir.add(self.hi[axis], lag))
    end
    if ring then
      lo, hi = ir.named(stmts, "from", lo), ir.named(stmts, "to", hi)
      local lap = ir.var("lap")
      table.insert(laps, ir.range(lap, ir.add(ir.call("floordiv", ir.sub(range.lo, hi), ring), 1),
        ir.add(ir.call("floordiv", ir.sub(ir.sub(range.hi, 1), lo), ring), 1)))
      lo, hi = ir.add(lo, ir.mul(lap, ring)), ir.add(hi, ir.mul(lap, ring))
    end
    lo, hi = ir.call("max", range.lo, lo), ir.call("min", range.hi, hi)
    if ir.integer(range.step) ~= 1 then
      lo = ir.add(range.lo, ir.mul(ir.ceil_div(ir.sub(lo, range.lo), range.step), range.step))
    end
    point[axis] = ir.with(range.var)
    lo, hi = ir.named(clips, range.var.name .. "_lo", lo), ir.named(clips, range.var.name .. "_hi", hi)
    table.insert(inside, ir.lt(lo, hi))
    ranges[#ranges + 1] = not turn.stencil.is_flat[axis] and ir.range(point[axis], lo, hi, range.step) or nil
  end
  local now = ir.add(ir.add(self.next_step, ir.mul(self.time.period, period)), turn.step)
  local body = stencils.at(self.time, turn, point, now)
  if ranges[1] then body = { step.marked(ir.loop(ranges, body, { independent = true }), { in_tile = true }) } end
  ir.append(clips, ir.when(ir.all(inside), body))
  return ir.append(stmts, laps[1] and ir.loop(laps, clips) or clips)
end

---The loop over the bands, or over the wedges. A wedge is a band of no height that grows.
---@param self Skewing
---@return Stmt
local function band_loop(self)
  local number, period, stmts, band = ir.var("band"), ir.var("period"), {}, {}
  local reach = ir.named(stmts, "reach", last_lag(self.leans[1], self.periods))
  local height = ir.named(stmts, "height", ir.div(ir.sub(self.hi[1], self.lo[1]), self.bands))
  local is_wedge, edge = ir.eq(self.phase, 1), ir.add(self.lo[1], ir.mul(number, height))
  band.slope = ir.named(stmts, "slope", ir.select(is_wedge, -1, 1))
  -- The outer bands do not shrink from the grid's ends, unless those meet and have a wedge between them.
  local is_ring = self.time.rings[1] ~= nil
  local beyond = is_ring and 0 or reach
  band.lo = ir.named(stmts, "band_lo", is_ring and edge or ir.select(ir.eq(number, 0), ir.sub(self.lo[1], reach), edge))
  band.hi = ir.named(stmts, "band_hi", ir.select(is_wedge, edge,
    ir.select(ir.eq(number, ir.sub(self.bands, 1)), ir.add(self.hi[1], beyond), ir.add(edge, height))))
  local corner, body = walk.map(self.lo, function(_, axis) return ir.var("corner" .. axis - 1) end), {}
  for position = 1, #self.time.turns do ir.append(body, clipped(self, position, period, corner, band)) end
  local last = ir.select(is_wedge, ir.add(band.hi, ir.mul(2, reach)), band.hi)
  body = { ir.loop({ ir.range(period, 0, self.periods) }, body) }
  body = { ir.loop({ ir.range(corner[1], band.lo, last, self.sizes[1]) }, body) }
  for axis = #corner, 2, -1 do
    local hi = ir.add(self.hi[axis], overhang(self, axis, self.periods))
    body = { ir.loop({ ir.range(corner[axis], self.lo[axis], hi, self.sizes[axis]) }, body) }
  end
  local loop = ir.loop({ ir.range(number, is_ring and 0 or self.phase, self.bands) }, ir.append(stmts, body),
    { independent = true, loc = self.time.like.loc })
  return step.marked(loop, { cost = BAND_COST })
end

---Names the grid and the tiles' sizes. Rows are cut evenly, and where they are short a tile takes more of them.
---@param self Skewing
---@param sizes integer[]
---@param most integer periods
---@param definitions Definitions
---@return Stmt[]
local function measured(self, sizes, most, definitions)
  local stmts, last = {}, #self.leans
  for axis = 1, last do
    local lows = walk.map(self.time.turns, function(turn) return turn.stencil.ranges[axis].lo end)
    local highs = walk.map(self.time.turns, function(turn) return turn.stencil.ranges[axis].hi end)
    self.lo[axis] = ir.named(stmts, "grid_lo" .. axis - 1, stencils.extreme("min", lows, definitions))
    local ring = self.time.rings[axis]
    local hi = ring and ir.add(self.lo[axis], ring) or stencils.extreme("max", highs, definitions)
    self.hi[axis] = ir.named(stmts, "grid_hi" .. axis - 1, hi)
    self.sizes[axis] = ir.expr(sizes[axis])
  end
  if last == 1 then return stmts end
  local length = ir.named(stmts, "length", ir.call("max", ir.sub(self.hi[last], self.lo[last]), 1))
  local across = ir.named(stmts, "across", ir.ceil_div(length, sizes[last]))
  self.is_cut = self.time.rings[last] and ir.lt(1, across)
  self.sizes[last] = ir.named(stmts, "width", ir.ceil_div(ir.add(length, overhang(self, last, most)), across))
  local more = ir.div(sizes[last - 1] * sizes[last], ir.ceil_div(length, across))
  self.sizes[last - 1] = last == 3 and ir.named(stmts, "rows", more) or self.sizes[last - 1]
  return stmts
end

---@class SkewChoice
---@field steps integer in a pass, at most
---@field fewest_sweeps integer in a pass, for each step of a period
---@field sizes integer[] of a tile, by axis
---@field least_bytes integer of the grid, for each thread
---@field crowded_bytes integer in all, for many threads; or 0

---@param time TimeLoop
---@param choice SkewChoice
---@param known Knowledge
---@return Stmt[] driver
function skew.apply(time, choice, known)
  local most = math.max(choice.steps // time.period, 1)
  local fewest = math.min(math.ceil(choice.fewest_sweeps * time.period / stencils.sweeps(time)), most)
  -- Passes need only the edges of a double buffer's copy.
  local spot, copies, edge_copies = time.spot, {}, {}
  for _, double in ipairs((double_buffers.of(time, known))) do
    local edges = not double.is_watched and double_buffers.edge_copy(double, time.dimensions)
    if edges then
      copies[#copies + 1], edge_copies[#edge_copies + 1] = double.copy, edges
      spot = double_buffers.without_copy(spot, double)
    end
  end
  local replaced = stencils.replacement(time, fewest * time.period, function(next_step, left)
    local self = {
      time = time, leans = skew.leans(time), lo = {}, hi = {}, sizes = {}, next_step = next_step,
      periods = ir.var("periods"), bands = ir.var("bands"), phase = ir.var("phase"),
    }
    local stmts, lean = measured(self, choice.sizes, most, known.definitions), self.leans[1]
    local length = ir.sub(self.hi[1], self.lo[1])
    local bytes = ir.mul(driver.volume(time.main.ranges), stencils.point_bytes(time))
    local room = ir.div(length, ir.call("max", ir.mul(2, last_lag(lean, fewest)), 1))
    local bands = ir.intrinsic("time_bands", bytes, choice.least_bytes, choice.crowded_bytes, room)
    ir.append(stmts, ir.let(self.bands, bands))

    -- Two wedges must not meet.
    local half = ir.div(ir.div(length, self.bands), 2)
    local fit = lean.period > 0 and ir.add(ir.div(ir.sub(half, lean.greatest), lean.period), 1) or most
    local deepest = ir.var("most_periods")
    local steps = ir.mul(self.periods, time.period)
    local tables
    self.time, tables = stencils.tabulated(time, next_step, steps, most * time.period)
    local pass = ir.append({ ir.let(self.periods, ir.call("min", deepest, ir.div(left, time.period))) }, tables, {
      ir.loop({ ir.range(self.phase, 0, time.rings[1] and 2 or ir.call("min", self.bands, 2)) }, {
        second_buffer.launch(time.like, "tiled", band_loop(self)),
      }),
      ir.set(next_step, ir.add(next_step, steps)),
    })
    local pays = { ir.lt(0, self.bands), time.rings[1] and ir.lt(0, room) }
    for axis = 2, #time.dimensions do pays[#pays + 1] = time.rings[axis] and ir.lt(0, time.rings[axis]) end
    local has_wedges = time.rings[1] and ir.yes or ir.lt(1, self.bands)
    return ir.append(stmts, ir.when(ir.all(ir.append(pays, time.assumes)), ir.append({}, time.allocs, edge_copies,
      ir.let(deepest, ir.select(has_wedges, ir.call("min", fit, most), most)),
      ir.stmt("while", { condition = ir.le(fewest * time.period, left), body = pass }))))
  end, copies)
  return driver.rebuilt(spot, driver.spliced(spot.block, spot.position, replaced))
end

return skew
