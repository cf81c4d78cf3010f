-- Inlining of producers: a loop computes again, for itself, each element that it would load from some earlier loops.
-- Those then go, or join it if what they store is needed later. An array that the loop updates in place, and that
-- the producers read at other points, gets a second buffer.
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local fuse = require("heddle.transform.fusion.fuse")
local in_place = require("heddle.transform.fusion.in_place")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local simplify = require("heddle.transform.scalar.simplify")
local temporaries = require("heddle.transform.fusion.temporaries")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

-- Inner loops are written out up to the first size, so that their subscripts are known. No body grows past the second.
local SMALL_LOOP, LARGEST_BODY = 400, 6000

---@class Producer
---@field sweep Sweep
---@field stores table<Buffer, SweepAccess[]> one for each element that an iteration stores
---@field buffers Buffer[]

---@param sweep Sweep
---@return Sweep
local function written_out(sweep)
  local body = unroll.small(sweep.loop.body, SMALL_LOOP, function(loop) return not loop.lanes end)
  return ir.with(sweep, { loop = ir.with(sweep.loop, { body = temporaries.forwarded(simplify(body)) }) })
end

---Whether a store has each index once, with a constant, and constants for its other subscripts.
---@param access SweepAccess
---@param rank integer
---@return boolean
local function is_pointwise(access, rank)
  local seen = {}
  for _, subscript in ipairs(access.subscripts) do
    if not subscript or #subscript.rest.terms > 0 or seen[subscript.index] then return false end
    if subscript.index then seen[subscript.index], rank = true, rank - 1 end
  end
  return rank == 0 and not access.conditional and #access.ranges == 0 and not access.place.buffer.inner
end

---@param sweep Sweep
---@param known Knowledge
---@return Producer? producer, string? why_not
local function as_producer(sweep, known)
  local loop, summary = sweep.loop, dependences.summary(sweep.loop)
  if summary.fails or summary.opaque then return nil, "it has a check, an atomic or a call" end
  if walk.find(loop.body, function(stmt) return stmt.tag == "while" end) then return nil, "it has a while loop" end
  for _, range in ipairs(loop.ranges) do
    if ir.integer(range.step) ~= 1 then return nil, ("the step of %s is not 1"):format(range.var.name) end
  end
  local producer, list = { sweep = sweep, stores = {}, buffers = {} }, dependences.accesses(loop, known.definitions)
  for _, access in ipairs(list) do
    local buffer = access.place.buffer
    if access.write then
      if not is_pointwise(access, #loop.ranges) or buffer.space ~= "argument" then
        return nil, ("%s is not one element for each iteration"):format(dependences.text(access))
      end
      if summary.read[buffer] then return nil, ("it updates %s in place"):format(buffer.name) end
      producer.buffers[#producer.buffers + 1] = not producer.stores[buffer] and buffer or nil
      producer.stores[buffer] = ir.append(producer.stores[buffer] or {}, { access })
    end
  end
  return producer
end

---The store that gives a load its value, and the producer's indices there.
---@param producer Producer
---@param load Expr
---@param definitions Definitions
---@return SweepAccess? store, Expr[] point
local function source_of(producer, load, definitions)
  local found, point = nil, {}
  for _, store in ipairs(producer.stores[load.buffer]) do
    local matches, own = true, {}
    for dimension, subscript in ipairs(store.subscripts) do
      local expr = affine.normal(ir.sub(load[dimension], subscript.rest.constant), definitions)
      if subscript.index then own[subscript.index] = expr else matches = matches and ir.integer(expr) == 0 end
    end
    if matches and found then return nil, {} end
    if matches then found, point = store, own end
  end
  return found, point
end

---@class Inliner
---@field known Knowledge
---@field assumes Expr[]
---@field others Stmt[] the driver's other launches
---@field outside table<Buffer, boolean> those of the producers that are still loaded, but only where they store nothing
---@field loop Stmt the consumer
local Inliner = {}
Inliner.__index = Inliner

---Whether a range takes in all of some dimension of a store, so that no access that is in bounds can miss it.
---@param range Range
---@param store SweepAccess
---@param position integer
---@return boolean
function Inliner:spans(range, store, position)
  local buffer, definitions = store.place.buffer, self.known.definitions
  for dimension, subscript in ipairs(store.subscripts) do
    if subscript.index == position then
      local extent = effects.written_out(buffer.extents[dimension], definitions)
      if extent.name == "max" and ir.integer(extent[2]) == 0 then extent = extent[1] end
      return affine.difference(ir.add(range.lo, subscript.rest.constant), buffer.lows[dimension], definitions) == 0
        and affine.difference(ir.sub(range.hi, range.lo), extent, definitions) == 0
    end
  end
  return false
end

---What must be tested for `low <= high` to hold in an iteration of the consumer. The call tests what it can.
---@param low Expr
---@param high Expr
---@return Expr
function Inliner:at_most(low, high)
  local least = affine.of(ir.sub(high, low))
  for _, range in ipairs(self.loop.ranges) do
    local factor = affine.factor(least, range.var)
    least = affine.replaced(least, range.var, affine.of(factor > 0 and range.lo or ir.sub(range.hi, 1)))
  end
  local slack = affine.expr(least)
  local form = affine.of(slack, self.known.definitions)
  if inequalities.implies(self.known.facts, form) then return ir.yes end
  local is_known = driver.is_steady(self.known, { slack })
    and not effects.mentions(slack, dependences.summary(self.loop).declared)
  if #form.terms == 0 or form.constant < 0 or not is_known then return ir.le(low, high) end
  driver.assume(self.assumes, { ir.le(0, slack) })
  return ir.yes
end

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
---@field loads { load: Expr, store: SweepAccess, var: Var }[]
---@field is_certain boolean it serves a load that every iteration makes

---@param producer Producer
---@param copy Copy
---@return Stmt[]
function Inliner:computed(producer, copy)
  local loop, names, guards, stmts = producer.sweep.loop, {}, {}, {}
  for position, range in ipairs(loop.ranges) do
    local index = copy.point[position]
    names[range.var] = index
    if not (copy.is_certain and self:spans(range, copy.is_certain, position)) then
      driver.assume(guards, { self:at_most(range.lo, index), self:at_most(index, ir.sub(range.hi, 1)) })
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
  return ir.append(stmts, guards[1] and ir.when(driver.all(guards), fuse.conditional(body), otherwise) or body)
end

---@param producer Producer
---@return string? why_not
function Inliner:take(producer)
  local loop, copies, values = self.loop, {}, {}
  local facts, definitions = effects.of(loop.body), effects.definitions(loop.body)
  for _, access in ipairs(dependences.accesses(loop, self.known.definitions)) do
    local load = access.place
    if producer.stores[load.buffer] then
      local store, point = source_of(producer, load, definitions)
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
        copy.is_certain, copy[store].is_certain = store, true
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
  self.loop = ir.with(loop, { body = simplify(remove_dead_code(body)) })
end

---An iteration of a producer can run at any time if no other producer, nor it itself, changes what it reads or stores.
---@param producers Producer[]
---@param consumer Sweep
---@param assumes Expr[] gets that arrays are not twins
---@return string? why_not
local function interference(producers, consumer, assumes)
  local summaries = walk.map(producers, function(producer) return dependences.summary(producer.sweep.loop) end)
  table.insert(summaries, dependences.summary(consumer.loop))
  local touched = {}
  for _, summary in ipairs(summaries) do ir.append(touched, summary.free) end
  for position, writer in ipairs(summaries) do
    for _, written in ipairs(writer.free) do
      for place, other in ipairs(writer.written[written] and summaries or {}) do
        for _, name in ipairs(other.free) do
          local is_forward = place > position and written.array and not other.written[name]
          if name == written then
            if place ~= position and not is_forward and (position < #summaries or other.written[name] or not name.array) then
              return ("%s is changed between them"):format(name.name)
            end
          elseif name.array and written.array and dependences.may_overlap(name, written) then
            if name.array == written.array or name.inner or written.inner then
              return ("%s is reached in two ways"):format(name.name)
            end
            driver.assume(assumes, { driver.are_distinct(name.array, written.array, touched) })
          end
        end
      end
    end
  end
end

---@param gathered Gathered
---@param known Knowledge
---@return Inliner? inliner, Producer[]|string producers or why not
local function inlined(gathered, known)
  local sweeps, producers = walk.map(gathered.sweeps, written_out), {}
  local consumer = table.remove(sweeps)
  local self = setmetatable({
    known = known, assumes = {}, others = temporaries.others(gathered), outside = {}, loop = consumer.loop,
  }, Inliner)
  local function refusal(sweep, why) return ("loop %s cannot be computed again, as %s"):format(sweep.members[1], why) end
  for _, sweep in ipairs(gathered.sweeps) do driver.assume(self.assumes, sweep.assumes) end
  for position, sweep in ipairs(sweeps) do
    local producer, why = as_producer(sweep, known)
    if not producer then return nil, refusal(sweep, why) end
    producers[position] = producer
  end
  local problem = interference(producers, consumer, self.assumes)
  if problem then return nil, problem end
  for position = #producers, 1, -1 do
    local why = self:take(producers[position])
    if why then return nil, refusal(sweeps[position], why) end
  end
  return self, producers
end

---@param body Stmt[]
---@param known Knowledge
---@param numbers string[] of the producers, and then of their consumer
---@return Fusion? fusion, string? why_not
return function(body, known, numbers)
  local gathered, why = driver.gather(body, numbers)
  if not gathered then return nil, why end
  gathered.sweeps = walk.map(gathered.sweeps, driver.trusting)
  local self, producers = inlined(gathered, known)
  if not self then return nil, producers --[[@as string]] end
  ---@cast producers Producer[]
  local sweep = { loop = self.loop, launch = gathered.sweeps[1].launch, members = {}, assumes = self.assumes, apart = {} }
  local dropped, is_settled = {}, driver.is_steady(known, self.assumes)
  local readers = ir.append({}, self.others)
  for position = #producers, 1, -1 do
    local producer = producers[position]
    local has_one_range = driver.is_steady(known, driver.bounds(producer.sweep.loop))
    local kept = temporaries.without_stores(producer.sweep.loop, function(buffer)
      local is_safe = is_settled and (has_one_range or not self.outside[buffer] and not self.assumes[1])
      dropped[buffer] = is_safe and temporaries.is_unread(buffer, readers) or nil
      return dropped[buffer] or false
    end)
    if kept.body[1] and next(effects.of(kept.body).written) then
      table.insert(readers, kept)
      sweep, why = fuse.join(ir.with(producer.sweep, { loop = kept }), sweep, known, function(dependence)
        local earlier, later = dependence.earlier.place, dependence.later.place
        -- Twins are ruled out, and what the consumer updates may get a second buffer.
        return earlier.buffer ~= later.buffer or not dependence.earlier.write or #readers == #self.others + 1
      end)
      if not sweep then return nil, ("loop %s must still run, and %s"):format(producer.sweep.members[1], why) end
    end
  end
  sweep.members, sweep.apart = {}, {}
  for _, part in ipairs(gathered.sweeps) do
    ir.append(sweep.members, part.members)
    ir.append(sweep.apart, part.apart)
  end
  if not driver.is_steady(known, sweep.assumes) and next(dropped) then return nil, "their ranges change from turn to turn" end
  local fusion
  fusion, why = in_place(gathered, sweep, known)
  return fusion and ir.with(fusion, { body = temporaries.released(fusion.body, dropped), dropped = dropped }), why
end
