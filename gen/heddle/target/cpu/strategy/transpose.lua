-- For a loop whose loads run along another index than its stores: works in tiles, and stages those loads in a padded
-- buffer, transposed, so that both sides move whole cache lines.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.analysis.effects")
local ir = require("heddle.ir")
local machines = require("heddle.target.cpu.machines")
local prefetch = require("heddle.target.cpu.prefetch")
local reorder = require("heddle.rewrite.reorder")
local split = require("heddle.rewrite.split")
local stage = require("heddle.rewrite.stage")
local walk = require("heddle.ir.walk")

local transpose = {}

---@class TransposeChoice: Choice
---@field along integer the position of the range that the stores run along
---@field across integer that of the range that the staged loads run along
---@field length integer of a tile
---@field height integer

local SHORTEST, MOST_STAGED, HEIGHT, LENGTH_BYTES = 32, 4, 64, 512

---The loads that run across the stores, and that nothing in their iteration writes ahead of them.
---@param loop Stmt
---@param along Var
---@param across Var
---@param distinct? boolean
---@return Expr[]
local function crossing_loads(loop, along, across, distinct)
  local declared, loads, seen, writes = effects.of(loop.body).declared, {}, {}, {}
  for _, stmt in ipairs(loop.body) do
    local list = accesses.of { stmt }
    for _, access in ipairs(stmt.tag == "store" and {} or list) do writes[#writes + 1] = access.write and access.place or nil end
    for _, access in ipairs(list) do
      local place = access.place
      local step, drift = accesses.distance(place, along), accesses.distance(place, across)
      local crosses = not access.write and step >= SHORTEST and step < math.huge and drift > 0 and drift <= 2
      local early = not (access.conditional or effects.mentions(place, declared))
      for _, write in ipairs(writes) do early = early and not accesses.may_meet(write, place, distinct) end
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
      and crossing_loads(loop, loop.ranges[along].var, range.var, planner.distinct) or {}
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
---@param loads Expr[]
---@param along Range of the tile
---@param across Range
---@param choice TransposeChoice
---@return Stmt
local function prefetch_next(loads, along, across, choice)
  local share, body = choice.length // choice.height, {}
  for _, load in ipairs(loads) do
    local bytes = choice.height * load.type.bytes * math.floor(accesses.distance(load, across.var))
    for line = 0, bytes - 1, machines.line_bytes do
      body[#body + 1] = prefetch.past(walk.substitute(load, { [across.var] = across.lo }), bytes + line)
    end
  end
  local first = ir.add(along.lo, ir.mul(ir.sub(across.var, across.lo), share))
  return walk.clone { ir.loop({ ir.range(along.var, first, ir.call("min", ir.add(first, share), along.hi)) }, body) }[1]
end

---@param loop Stmt
---@param choice TransposeChoice
---@param planner Planner
---@return Stmt[]
function transpose.apply(loop, choice, planner)
  local ranges = reorder.apply(loop, choice.order).ranges
  local across = split.blocks(table.remove(ranges), choice.height)
  local along = split.blocks(table.remove(ranges), choice.length)
  local loads = crossing_loads(loop, along.inner.var, across.inner.var, planner.distinct)
  local body, staged = { along.bound, across.bound }, {}
  local axes = { { range = across.inner, capacity = choice.height }, { range = along.inner, capacity = choice.length } }
  for _, load in ipairs(loads) do
    local tile = stage(load, axes, { name = load.buffer.name .. "_tile", padding = machines.line_bytes // load.type.bytes })
    ir.append(body, ir.declare(tile.buffer), planner:lower { ir.with(tile.fill, { staging = true }) })
    staged[ir.key(load)] = tile.element
  end
  local function from_tiles(expr, field)
    return field ~= "place" and expr.tag == "load" and staged[ir.key(expr)] or walk.map_operands(expr, from_tiles)
  end
  local inside = walk.map_stmts(loop.body, function(stmt) return walk.map_stmt(stmt, from_tiles) end)
  local row = planner:lower { ir.with(loop, { ranges = { along.inner }, body = inside, staging = true }) }
  local ahead = ir.when(planner.stream --[[@as Expr]], { prefetch_next(loads, along.inner, across.inner, choice) })
  ir.append(body, ir.loop({ across.inner }, ir.append({ ahead }, row)))
  return { ir.loop(ir.append(ranges, { along.outer, across.outer }), body, { loc = loop.loc }) }
end

return transpose
