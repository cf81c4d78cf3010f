-- Tiling with staging, for a loop whose loads run along another index than its stores. Those loads go through a padded
-- buffer, transposed, so that both sides move whole cache lines.
local box = require("heddle.transform.loop.box")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local locality = require("heddle.analysis.locality")
local prefetch = require("heddle.transform.loop.prefetch")
local split = require("heddle.transform.loop.split")
local stage = require("heddle.transform.loop.stage")
local step = require("heddle.transform.step")
local transposition = require("heddle.analysis.transposition")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Mapping
---@field staging? boolean it fills or empties a buffer that stays in cache

---While one row of a tile is written, asks for a share of the next tile's rows, which are too many and too short for
---the hardware to foresee.
---@param body Stmt[]
---@param staged table<string, Expr>
---@param tile { along: Range, across: Range, length: integer, height: integer }
---@param machine CpuMachine
---@return Stmt[]
local function prefetch_next(body, staged, tile, machine)
  local along, across, height, ahead = tile.along, tile.across, tile.height, machine.transpose.rows_ahead
  local function share(row) return ir.add(along.lo, ir.div(ir.mul(row, ir.sub(along.hi, along.lo)), height)) end
  local row, stmts, read = ir.sub(across.var, across.lo), {}, effects.of(body).read
  local next_across = ir.range(across.var, ir.add(across.lo, height), ir.add(across.lo, 2 * height))
  local later_row = ir.range(across.var, ir.add(across.var, ahead), ir.add(across.var, ahead + 1))
  for _, place in ipairs(prefetch.places(body)) do
    if staged[ir.key(place)] then
      local part = ir.range(along.var, share(row), share(ir.add(row, 1)))
      ir.append(stmts, prefetch.box(place, { part, next_across }, machine))
    elseif read[place.buffer] and effects.mentions(place, { [across.var] = true }) then
      local whole = ir.range(along.var, along.lo, ir.add(along.lo, tile.length))
      ir.append(stmts, prefetch.box(place, { later_row, whole }, machine))
    end
  end
  return stmts
end

---Moves the ends of a tile's rows back to the starts of their lines, so that streaming stores fill whole ones.
---@param nest Stmt
---@param place Expr what is stored to
---@param along Range of the tile
---@param across Range
---@param machine CpuMachine
---@return Stmt[] start whose last declares where the tile now starts
---@return Stmt[] ends declare where a row does, and where it ends
local function skew(nest, place, along, across, machine)
  local whole = nest.ranges[#nest.ranges - 1]
  local function past_line(row)
    local at = walk.substitute(place, { [along.var] = along.lo, [across.var] = row })
    return prefetch.past_line(at, #(nest.carries or {}) > 0, machine)
  end
  local function back(index, distance) return ir.call("max", ir.sub(index, distance), whole.lo) end
  local name, shift, ragged = along.var.name, ir.var("skew"), ir.var("ragged", types.bool)
  local margin = ir.select(ragged, machine.line_bytes // place.type.bytes, 0)
  return {
    ir.let(ragged, ir.both(prefetch.large, ir.lt(0, ir.add(past_line(across.lo), past_line(ir.add(across.lo, 1)))))),
    ir.let(ir.var(name .. "_staged"), back(along.lo, margin)),
  }, {
    ir.let(shift, ir.select(ragged, past_line(across.var), 0)),
    ir.let(ir.var(name .. "_from"), back(along.lo, shift)),
    ir.let(ir.var(name .. "_to"), ir.select(ir.lt(along.hi, whole.hi), back(along.hi, shift), along.hi)),
  }
end

---@param site LoopSite
---@param nest Stmt
---@param loads Expr[]
---@param length integer
---@param height integer
---@return Stmt[]
local function tiled(site, nest, loads, length, height)
  local ranges, machine = ir.append({}, nest.ranges), site.machine
  local across, whole = split.blocks(table.remove(ranges), height), table.remove(ranges)
  local along = split.blocks(whole, length)
  local body, row, tile_range, row_range = { along.bound, across.bound }, {}, along.inner, along.inner
  local streamed = machine.streams and locality.streamable(nest.body, whole)[1]
  local margin = streamed and machine.line_bytes // streamed.type.bytes or 0
  if streamed and length % margin == 0 then
    local start, ends = skew(nest, streamed, along.inner, across.inner, machine)
    tile_range = ir.range(whole.var, start[#start].var, along.inner.hi)
    body, row, row_range = ir.append(body, start), ends, ir.range(whole.var, ends[2].var, ends[3].var)
  end

  local axes = { { range = across.inner, capacity = height }, { range = tile_range, capacity = length + margin } }
  local staged = {}
  for _, load in ipairs(loads) do
    local padding = margin > 0 and 0 or machine.line_bytes // load.type.bytes
    local tile = stage(load, axes, { name = load.buffer.name .. "_tile", padding = padding })
    ir.append(body, ir.declare(tile.buffer), site:schedule({ step.marked(tile.fill, { staging = true }) }, "fill"))
    staged[ir.key(load)] = tile.element
  end
  local function from_tiles(expr, field)
    return field ~= "place" and expr.tag == "load" and staged[ir.key(expr)] or walk.map_operands(expr, from_tiles)
  end
  local inside = walk.map_stmts(nest.body, function(stmt) return walk.map_stmt(stmt, from_tiles) end)
  local tile = { along = tile_range, across = across.inner, length = length, height = height }
  ir.append(row, ir.when(prefetch.large, prefetch_next(nest.body, staged, tile, machine)),
    site:schedule({ ir.with(nest, { ranges = { row_range }, body = inside, mapping = { staging = true } }) }, "row"))
  ir.append(body, ir.loop({ across.inner }, row))
  return { ir.loop(ir.append(ranges, { along.outer, across.outer }), body, { loc = nest.loc }) }
end

local LONGEST_SIDE = 1024

---@type StepKind
return {
  name = "transpose",
  summary = "tiles the last two indices, and turns the loads that run along the second in a buffer",
  arguments = { "index", "count", "index", "count" },
  apply = function(site, nest, along_var, length, across_var, height)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local across, along = legality.last(site, nest, across_var), nest.ranges[#nest.ranges - 1]
    if not along or along.var ~= along_var then
      site:refuse("%s must come just before %s", along_var.name, across_var.name)
    end
    legality.unit_step(site, along)
    legality.unit_step(site, across)
    if math.max(length, height) > LONGEST_SIDE then site:refuse("a tile's side is at most %d", LONGEST_SIDE) end
    if walk.find(nest.body, function(stmt) return stmt.body end) then site:refuse("it has a loop or a jump inside") end
    local tuning = site.machine.transpose
    local loads = transposition.crossing_loads(nest.body, along_var, across_var, tuning.shortest_range)
    if #loads == 0 then
      site:refuse("no load that runs along %s can be made ahead of its iteration", across_var.name)
    end
    box.prefer(site, nest, nest.ranges, { [across] = tuning.height_grain, [along] = tuning.length_grain })
    return tiled(site, nest, loads, length, height)
  end,
}
