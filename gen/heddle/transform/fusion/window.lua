-- Overlapped tiling of producers and their consumer: for each tile of the consumer, the producers fill windows with the
-- values that it needs, a halo included. A window lies in a thread's cache or a team's scratch, and only the halo is
-- computed twice.
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local in_place = require("heddle.transform.fusion.in_place")
local ir = require("heddle.ir")
local producers = require("heddle.transform.fusion.producers")
local reorder = require("heddle.transform.loop.reorder")
local temporaries = require("heddle.transform.fusion.temporaries")
local traffic = require("heddle.analysis.traffic")
local walk = require("heddle.ir.walk")

-- In points: how far a halo may reach, and how much a window may hold.
local WIDEST_HALO, LARGEST_WINDOW = 64, 1 << 20

---@class WindowChoice
---@field least_bytes integer that the consumer moves; below that the loops run apart
---@field width integer of a tile, along the fastest index
---@field height integer along each other one
---@field team? integer members for a tile; without it, a tile is an iteration of a forall

---A loop, and how far it must reach past a tile.
---@class Reaching
---@field loop Stmt
---@field below integer[] by index: what its first one is, less the tile's
---@field above integer[] and its last
---@field windows table<Expr, Buffer> by the place of each store

---Widens a producer's reach for a load of a later loop.
---@param supply Supply
---@param producer Producer
---@param own Reaching
---@param reader Reaching
---@param access SweepAccess
---@return { store: SweepAccess, point: Expr[] }? source
local function serve(supply, producer, own, reader, access)
  local load, loop = access.place, reader.loop
  local store, point = producers.source(producer, load, effects.definitions(loop.body))
  if not store or access.write or effects.is_open(load) or #point ~= #loop.ranges then return nil end
  for position, range in ipairs(producer.sweep.loop.ranges) do
    local index = point[position]
    local offset = affine.difference(index, loop.ranges[position].var)
    if not offset or math.abs(offset) > WIDEST_HALO then return nil end
    local is_inside = producers.spans(range, store, position, supply.known.definitions)
      or producers.at_most(supply, loop, range.lo, index) == ir.yes
      and producers.at_most(supply, loop, index, ir.sub(range.hi, 1)) == ir.yes
    if not is_inside then return nil end
    own.below[position] = math.min(own.below[position] or math.maxinteger, reader.below[position] + offset)
    own.above[position] = math.max(own.above[position] or math.mininteger, reader.above[position] + offset)
  end
  return { store = store, point = point }
end

---@param supply Supply
---@return Reaching[]? loops the consumer last
---@return table<string, { store: SweepAccess, point: Expr[], owner: Reaching }>|string sources by load, or why not
local function reaches(supply)
  local zeros = walk.map(supply.consumer.ranges, function() return 0 end)
  local loops, sources = { { loop = supply.consumer, below = zeros, above = zeros, windows = {} } }, {}
  for position = #supply.producers, 1, -1 do
    local producer = supply.producers[position]
    local own = { loop = producer.sweep.loop, below = {}, above = {}, windows = {} }
    local function refusal(why) return nil, producers.refusal(producer.sweep, why) end
    if (own.loop.carries or {})[1] then return refusal("it has a reduction") end
    for _, buffer in ipairs(producer.buffers) do
      if not temporaries.is_unread(buffer, supply.others) then return refusal(buffer.name .. " is needed later") end
    end
    for _, reader in ipairs(loops) do
      for _, access in ipairs(dependences.accesses(reader.loop, supply.known.definitions)) do
        if producer.stores[access.place.buffer] then
          local source = serve(supply, producer, own, reader, access)
          if not source then return refusal(dependences.text(access) .. " may not be a near iteration of it") end
          sources[ir.key(access.place)] = ir.with(source, { owner = own })
        end
      end
    end
    if not own.below[1] then return refusal("the later loops read nothing of it") end
    table.insert(loops, 1, own)
  end
  return loops, sources
end

---@class Windowing
---@field corners Range[] by index
---@field sizes integer[]
---@field order integer[] of the indices, the slowest first
---@field space Space
---@field allocs Stmt[]
local Windowing = {}
Windowing.__index = Windowing

---@param owner Reaching
---@return integer[] extents in the order of memory
---@return integer points
function Windowing:extents(owner)
  local points = 1
  return walk.map(self.order, function(position)
    local extent = self.sizes[position] + owner.above[position] - owner.below[position]
    points = math.min(points * extent, LARGEST_WINDOW + 1)
    return extent
  end), points
end

---The element of a window that stands for a store's at some point.
---@param owner Reaching
---@param store Expr
---@param point Operand[]
---@return Expr
function Windowing:element(owner, store, point)
  if not owner.windows[store] then
    owner.windows[store] = ir.buffer {
      name = store.buffer.name .. "_window", element = store.type, space = self.space, extents = self:extents(owner),
    }
    table.insert(self.allocs, ir.declare(owner.windows[store]))
  end
  return ir.load(owner.windows[store], walk.map(self.order, function(position)
    return affine.normal(ir.sub(ir.sub(point[position], self.corners[position].var), owner.below[position]))
  end))
end

---A loop on its part of a tile.
---@param reaching Reaching
---@param sources table
---@param dropped table<Buffer, boolean>
---@return Stmt
function Windowing:clipped(reaching, sources, dropped)
  local loop = reaching.loop
  local indices = walk.map(loop.ranges, function(range) return range.var end)
  local function value(load)
    local source = sources[ir.key(load)]
    local element = source and self:element(source.owner, source.store.place, source.point)
    return element and ir.with(element, { unchecked = load.unchecked })
  end
  local body = walk.map_stmts(loop.body, function(stmt)
    local place = stmt.tag == "store" and dropped[stmt.place.buffer] and stmt.place
    stmt = temporaries.map_loads(stmt, value)
    return place and ir.set(self:element(reaching, place, indices), stmt.value) or stmt
  end)
  local ranges = walk.map(self.order, function(position)
    local range, corner = loop.ranges[position], self.corners[position]
    local last = ir.call("min", ir.add(corner.var, self.sizes[position]), corner.hi)
    return ir.range(range.var, ir.call("max", range.lo, ir.add(corner.var, reaching.below[position])),
      ir.call("min", range.hi, ir.add(last, reaching.above[position])))
  end)
  return ir.loop(ranges, body, loop)
end

---The loop over tiles as a league, whose members share each loop inside.
---@param loop Stmt
---@param members integer
---@return Stmt
local function as_league(loop, members)
  local tile, member, body, count = ir.var("tile"), ir.var("member"), {}, ir.expr(1)
  for position = #loop.ranges, 1, -1 do
    local range = loop.ranges[position]
    local along = ir.div(tile, ir.call("max", count, 1))
    if position > 1 then along = ir.rem(along, ir.call("max", affine.count(range), 1)) end
    ir.append(body, ir.let(range.var, ir.add(range.lo, ir.mul(along, range.step))))
    count = ir.mul(count, affine.count(range))
  end
  local group = { origin = "team", unit = "thread", index = { ir.expr(member) }, size = { ir.expr(members) } }
  for _, stmt in ipairs(loop.body) do
    ir.append(body, stmt.tag == "loop" and ir.with(stmt, { group = group, carries = false }) or stmt)
  end
  return ir.stmt("league", {
    size = ir.var("tiles"), index = tile, member = member, count = count, body = body, carries = loop.carries,
    team = { size = { members }, members = members }, loc = loop.loc,
  })
end

---What a point of the consumer costs.
---@param self Windowing
---@param loops Reaching[]
---@param dropped table<Buffer, boolean>
---@return number operations, integer bytes
local function costs(self, loops, dropped)
  local operations, bytes, counted, tile = 0, 0, {}, select(2, self:extents(loops[#loops]))
  for _, reaching in ipairs(loops) do
    local summary = dependences.summary(reaching.loop)
    operations = operations + traffic.operations(reaching.loop.body) * select(2, self:extents(reaching)) / tile
    for _, buffer in ipairs(traffic.streams(reaching.loop)) do
      local moves = (summary.written[buffer] and 1 or 0) + (summary.read[buffer] and not counted[buffer] and 1 or 0)
      bytes = bytes + (dropped[buffer] and 0 or moves * buffer.element.bytes)
      counted[buffer] = true
    end
  end
  return operations, bytes
end

---@param body Stmt[]
---@param known Knowledge
---@param numbers string[] of the producers, and then of their consumer
---@param choice WindowChoice
---@return Fusion? fusion, string? why_not
return function(body, known, numbers, choice)
  local supply, why = producers.gather(body, known, numbers)
  if not supply then return nil, why end
  local consumer, dropped = supply.consumer, {}
  local self = setmetatable({
    order = reorder.by_layout(consumer), sizes = {}, corners = {}, allocs = {},
    space = choice.team and "scratch" or "local",
  }, Windowing)
  for position, range in ipairs(consumer.ranges) do
    if ir.integer(range.step) ~= 1 then return nil, ("the step of %s is not 1"):format(range.var.name) end
    self.sizes[position] = position == self.order[#self.order] and choice.width or choice.height
    self.corners[position] = ir.range(ir.var(range.var.name .. "_corner"), range.lo, range.hi, self.sizes[position])
  end
  local loops, sources = reaches(supply)
  if not loops then return nil, sources --[[@as string]] end
  for _, reaching in ipairs(loops) do
    if select(2, self:extents(reaching)) > LARGEST_WINDOW then return nil, "its windows would be too large" end
  end
  -- The other version might read, in a later turn, what this one no longer stores.
  if not driver.is_steady(known, supply.assumes) then return nil, "their ranges change" end
  for _, producer in ipairs(supply.producers) do
    for _, buffer in ipairs(producer.buffers) do dropped[buffer] = true end
  end
  local operations, bytes = costs(self, loops, dropped)
  local inside = walk.map(loops, function(reaching) return self:clipped(reaching, sources --[[@as table]], dropped) end)
  local corners = walk.map(self.order, function(position) return self.corners[position] end)
  local tiles = walk.clone { ir.loop(corners, ir.append(self.allocs, inside), consumer) }[1]
  driver.assume(supply.assumes, { driver.is_large(consumer.ranges, math.max(bytes, 1), choice.least_bytes) })
  local fusion
  fusion, why = in_place(supply.gathered, producers.joined(supply, tiles, supply.assumes), known, dropped,
    choice.team and function(loop) return as_league(loop, choice.team) end)
  return fusion and ir.with(fusion, { operations = operations, bytes = bytes }), why
end
