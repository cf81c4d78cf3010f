-- Inlining of producers: a loop computes again, for itself, each element that it would load from some earlier loops.
-- Those then go, or join it if what they store is needed later. An array that the loop updates in place, and that
-- the producers read at other points, gets a second buffer.
local dependences = require("heddle.analysis.dependences")
local distribute = require("heddle.transform.fusion.distribute")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local fuse = require("heddle.transform.fusion.fuse")
local in_place = require("heddle.transform.fusion.in_place")
local ir = require("heddle.ir")
local producers = require("heddle.transform.fusion.producers")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local simplify = require("heddle.transform.scalar.simplify")
local temporaries = require("heddle.transform.fusion.temporaries")
local traffic = require("heddle.analysis.traffic")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local LARGEST_BODY = 6000

---@class Inliner: Supply
---@field outside table<Buffer, boolean> those of the producers that are still loaded, but only where they store nothing
---@field failure? Expr a load that can neither be computed nor kept
local Inliner = {}
Inliner.__index = Inliner

---The constant that a local array was filled with, if nothing else but its producer stores to it.
---@param buffer Buffer
---@return Expr?
function Inliner:filling(buffer)
  local value
  for _, stmt in ipairs(self.others) do
    if dependences.summary(stmt).written[buffer] then
      local loop = stmt.launch and stmt.launch.body[1] or {}
      local store = loop.fill and #loop.body == 1 and loop.body[1]
      if value or not (store and store.tag == "store" and store.value.tag == "const") then return nil end
      value = store.value
    end
  end
  return value
end

---One iteration of a producer, within the consumer.
---@class Copy
---@field point Expr[]
---@field loads { load: Expr, store: SweepAccess, var: Var, is_certain: boolean? }[]
---@field certain? SweepAccess a store that serves a load which every iteration makes

---@param producer Producer
---@param copy Copy
---@return Stmt[]
function Inliner:computed(producer, copy)
  local loop, names, guards, stmts = producer.sweep.loop, {}, {}, {}
  for position, range in ipairs(loop.ranges) do
    local index = copy.point[position]
    names[range.var] = index
    if not (copy.certain and producers.spans(range, copy.certain, position, self.known.definitions)) then
      driver.assume(guards, {
        producers.at_most(self, self.consumer, range.lo, index),
        producers.at_most(self, self.consumer, index, ir.sub(range.hi, 1)),
      })
    end
  end
  for _, carry in ipairs(loop.carries or {}) do
    for _, part in ipairs(carry.parts) do
      names[part] = ir.var(part.name, part.type)
      table.insert(stmts, ir.let(names[part], 0))
    end
  end
  local body = walk.clone(walk.map_stmts(loop.body, function(stmt)
    if stmt.tag ~= "store" or not producer.stores[stmt.place.buffer] then return stmt.tag == "comment" and {} or nil end
    for _, use in ipairs(copy.loads) do
      if use.store.place == stmt.place then return ir.set(use.var, stmt.value) end
    end
    return {}
  end), names)
  local otherwise = {}
  for _, use in ipairs(copy.loads) do
    local buffer = use.load.buffer
    local filling = guards[1] and driver.is_steady(self.known, driver.bounds(loop)) and self:filling(buffer)
    if guards[1] and not filling and not use.is_certain then self.failure = use.load end
    self.outside[buffer] = self.outside[buffer] or guards[1] and not filling
    table.insert(stmts, ir.let(use.var))
    table.insert(otherwise, ir.set(use.var, filling or use.load))
  end
  return ir.append(stmts, guards[1] and ir.when(ir.all(guards), fuse.conditional(body), otherwise) or body)
end

---@param producer Producer
---@return string? why_not
function Inliner:take(producer)
  local loop, copies, values = self.consumer, {}, {}
  local facts, definitions = effects.of(loop.body), effects.definitions(loop.body)
  for _, access in ipairs(dependences.accesses(loop, self.known.definitions)) do
    local load = access.place
    if producer.stores[load.buffer] then
      local store, point = producers.source(producer, load, definitions)
      for _, index in ipairs(point) do
        if not effects.harmless(index) or effects.mentions(index, facts.declared) then store = nil end
      end
      if access.write or not store or effects.is_open(load) then
        return ("%s is not one of its iterations"):format(dependences.text(access))
      end
      local key = table.concat(walk.map(point, ir.key), ",")
      if not copies[key] then
        copies[key] = { point = point, loads = {} }
        table.insert(copies, copies[key])
      end
      local copy = copies[key]
      if not copy[store] then
        copy[store] = { load = ir.load(load.buffer, walk.map(load, function(subscript)
          return effects.written_out(subscript, definitions)
        end), load), store = store, var = ir.var(load.buffer.name .. "_value", load.type) }
        table.insert(copy.loads, copy[store])
      end
      if not access.conditional and #access.ranges == 0 and not facts.escapes and not load.unchecked then
        copy.certain, copy[store].is_certain = store, true
      end
      values[ir.key(load)] = ir.expr(copy[store].var)
    end
  end
  if not copies[1] then return "the last loop reads nothing of it" end
  if #copies * unroll.size(producer.sweep.loop.body) + unroll.size(loop.body) > LARGEST_BODY then
    return ("%d copies of it would be too much code"):format(#copies)
  end
  local body = {}
  for _, copy in ipairs(copies) do ir.append(body, self:computed(producer, copy)) end
  if self.failure then return ("%s may lie outside its range"):format(dependences.text { place = self.failure }) end
  ir.append(body, walk.map_stmts(loop.body, function(stmt)
    return temporaries.map_loads(stmt, function(load) return values[ir.key(load)] end)
  end))
  self.consumer = ir.with(loop, { body = simplify(remove_dead_code(body)) })
end

---Joins to the consumer what the producers must still do: their totals, and the stores that something else reads.
---@param dropped table<Buffer, boolean> gets the other arrays
---@return Sweep? sweep, string? why_not
function Inliner:with_remains(dropped)
  local known, readers = self.known, ir.append({}, self.others)
  local sweep, is_settled = producers.joined(self, self.consumer, self.assumes), driver.is_steady(known, self.assumes)
  for position = #self.producers, 1, -1 do
    local producer = self.producers[position].sweep
    local has_one_range = driver.is_steady(known, driver.bounds(producer.loop))
    local kept = temporaries.without_stores(producer.loop, function(buffer)
      -- Otherwise a later turn might load, outside its own range, what this one no longer stores.
      local is_safe = is_settled and (has_one_range or not self.outside[buffer] and not self.assumes[1])
      dropped[buffer] = is_safe and temporaries.is_unread(buffer, readers) or nil
      return dropped[buffer] or false
    end)
    if next(effects.of(kept.body).written) then
      local is_first = #readers == #self.others
      -- Twins are ruled out, an update may get a second buffer, and the consumer loads nothing that a producer stores.
      local joined, why = fuse.join(ir.with(producer, { loop = kept }), sweep, known, function(dependence)
        local earlier = dependence.earlier
        return earlier.place.buffer ~= dependence.later.place.buffer or not earlier.write or is_first
      end)
      if not joined then return nil, ("loop %s must still run, and %s"):format(producer.members[1], why) end
      sweep, readers[#readers + 1] = joined, kept
    end
  end
  return producers.joined(self, sweep.loop, sweep.assumes)
end

---@param body Stmt[]
---@param known Knowledge
---@param numbers string[] of the producers, and then of their consumer
---@return Fusion? fusion, string? why_not
local function inline(body, known, numbers)
  local supply, why = producers.gather(body, known, numbers)
  if not supply then return nil, why end
  local self, dropped = setmetatable(ir.with(supply, { outside = {} }), Inliner) --[[@as Inliner]], {}
  for position = #self.producers, 1, -1 do
    why = self:take(self.producers[position])
    if why then return nil, producers.refusal(self.producers[position].sweep, why) end
  end
  local sweep
  sweep, why = self:with_remains(dropped)
  if not sweep then return nil, why end
  return in_place(self.gathered, sweep, known, dropped)
end

---If the consumer needs a total of its one producer, that total stays where it is.
---@param body Stmt[]
---@param known Knowledge
---@param numbers string[]
---@return Fusion? fusion, string? why_not
return function(body, known, numbers)
  local fusion, why = inline(body, known, numbers)
  if fusion or #numbers > 2 then return fusion, why end
  local apart, whole, totals = distribute(body, numbers[1])
  fusion = apart and inline(apart, known, numbers)
  if not (fusion and totals and next(fusion.dropped)) then return nil, why end
  local loop = fusion.sweep.loop
  return ir.with(fusion, {
    parts = { whole, fusion.parts[2] }, bytes = traffic.streams(totals).bytes + traffic.streams(loop).bytes,
    operations = traffic.operations(totals.body) + traffic.operations(loop.body),
  })
end
