-- For a loop whose loads run along another index than its stores: works in tiles, and stages those loads in a padded
-- buffer, transposed, so that both sides move whole cache lines.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.analysis.effects")
local ir = require("heddle.ir")
local machines = require("heddle.target.cpu.machines")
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

local SHORTEST, MOST_STAGED = 32, 4

---The loads that run across the stores and can be done ahead of them.
---@param loop Stmt
---@param along Var
---@param across Var
---@param distinct? boolean
---@return Expr[]
local function crossing_loads(loop, along, across, distinct)
  local facts, list, loads, seen = effects.of(loop.body), accesses.of(loop.body), {}, {}
  for _, access in ipairs(list) do
    local place = access.place
    local ahead = not (access.write or access.conditional or effects.mentions(place, facts.declared))
    for _, other in ipairs(ahead and list or {}) do
      ahead = ahead and not (other.write and effects.may_alias(other.place.buffer, place.buffer, distinct)
        and (other.place.buffer.array == place.buffer.array or other ~= list[1] and other.place ~= loop.body[#loop.body].place))
    end
    local step = accesses.distance(place, along)
    if ahead and not seen[ir.key(place)] and step >= SHORTEST and step < math.huge then
      local distance = accesses.distance(place, across)
      seen[ir.key(place)], loads[#loads + 1] = true, distance > 0 and distance <= 2 and place or nil
    end
  end
  return loads
end

---@param loop Stmt
---@param planner Planner
---@return TransposeChoice[]
function transpose.propose(loop, planner)
  if not reorder.is_free(loop) or #loop.ranges < 2 or loop.staging then return {} end
  if walk.find(loop.body, function(stmt) return stmt.body end) then return {} end
  local order, each, all = reorder.by_layout(loop), planner.trips(loop)
  local function long(position) return each[position] >= SHORTEST and ir.integer(loop.ranges[position].step) == 1 end
  local along = order[#order]
  for _, access in ipairs(accesses.of(loop.body)) do
    for position, range in ipairs(access.write and loop.ranges or {}) do
      if accesses.distance(access.place, range.var) == 1 then along = position end
    end
  end
  for across, range in ipairs(loop.ranges) do
    local loads = across ~= along and long(across) and long(along)
      and crossing_loads(loop, loop.ranges[along].var, range.var, planner.distinct) or {}
    if #loads > 0 and #loads <= MOST_STAGED then
      local outer = {}
      for _, position in ipairs(order) do outer[#outer + 1] = position ~= along and position ~= across and position or nil end
      local length = planner:size(tonumber(os.getenv("TL") or 2048) // loads[1].type.bytes, 40)
      local height = planner:size(tonumber(os.getenv("TH") or 512) // loads[1].type.bytes // (#loads > 2 and 2 or 1), 20)
      return { {
        cost = all * planner:plain_cost(loop.body) / 2, decisive = true, along = along, across = across,
        length = length, height = height, order = ir.append(outer, { across, along }),
        grain = { [across] = 16, [along] = 64 },
        reason = ("tiles of %d along %s by %d along %s, as %s runs across the stores and is transposed in a buffer")
          :format(length, loop.ranges[along].var.name, height, range.var.name, loads[1].buffer.name),
      } }
    end
  end
  return {}
end

---@param loop Stmt
---@param choice TransposeChoice
---@param planner Planner
---@return Stmt[]
function transpose.apply(loop, choice, planner)
  local ranges = reorder.apply(loop, choice.order).ranges
  local along, across = split.blocks(table.remove(ranges), choice.length), split.blocks(table.remove(ranges), choice.height)
  local body, staged = { across.bound, along.bound }, {}
  for _, load in ipairs(crossing_loads(loop, along.inner.var, across.inner.var, planner.distinct)) do
    local tile = stage(load, { { range = across.inner, capacity = choice.height }, { range = along.inner, capacity = choice.length } },
      { name = load.buffer.name .. "_tile", padding = machines.line_bytes // load.type.bytes })
    ir.append(body, ir.declare(tile.buffer), planner:lower { ir.with(tile.fill, { staging = true }) })
    staged[ir.key(load)] = tile.element
  end
  local inside = walk.map_exprs(loop.body, function(expr) return expr.tag == "load" and staged[ir.key(expr)] or nil end)
  ir.append(body, planner:lower { ir.with(loop, { ranges = { across.inner, along.inner }, body = inside, staging = true }) })
  return { ir.loop(ir.append(ranges, { across.outer, along.outer }), body, { loc = loop.loc }) }
end

return transpose
