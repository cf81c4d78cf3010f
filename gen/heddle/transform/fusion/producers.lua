-- Producers: loops of which a later one, their consumer, can run any iteration again for itself.
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local simplify = require("heddle.transform.scalar.simplify")
local temporaries = require("heddle.transform.fusion.temporaries")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local producers = {}

-- Inner loops are written out up to this size, so that their subscripts are known.
local SMALL_LOOP = 400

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
function producers.source(producer, load, definitions)
  local found, point = nil, {}
  for _, store in ipairs(producer.stores[load.buffer]) do
    local matches, own = true, {}
    for dimension, subscript in ipairs(store.subscripts) do
      ---@cast subscript Subscript
      local expr = affine.normal(ir.sub(load[dimension], subscript.rest.constant), definitions)
      if subscript.index then own[subscript.index] = expr else matches = matches and ir.integer(expr) == 0 end
    end
    if matches and found then return nil, {} end
    if matches then found, point = store, own end
  end
  return found, point
end

---Whether a range takes in all of some dimension of a store, so that no access that is in bounds can miss it.
---@param range Range
---@param store SweepAccess
---@param position integer
---@param definitions Definitions
---@return boolean
function producers.spans(range, store, position, definitions)
  local buffer = store.place.buffer
  for dimension, subscript in ipairs(store.subscripts) do
    ---@cast subscript Subscript
    if subscript.index == position then
      local extent = effects.written_out(buffer.extents[dimension], definitions)
      if extent.name == "max" and ir.integer(extent[2]) == 0 then extent = extent[1] end
      return affine.difference(ir.add(range.lo, subscript.rest.constant), buffer.lows[dimension], definitions) == 0
        and affine.difference(ir.sub(range.hi, range.lo), extent, definitions) == 0
    end
  end
  return false
end

---An iteration of a producer can run at any time if nothing among the loops changes what it reads or stores.
---@param list Producer[]
---@param consumer Sweep
---@param assumes Expr[] gets that arrays are not twins
---@return string? why_not
local function interference(list, consumer, assumes)
  local summaries = walk.map(list, function(producer) return dependences.summary(producer.sweep.loop) end)
  table.insert(summaries, dependences.summary(consumer.loop))
  local touched = {}
  for _, summary in ipairs(summaries) do ir.append(touched, summary.free) end
  for position, writer in ipairs(summaries) do
    for _, written in ipairs(writer.free) do
      for place, other in ipairs(writer.written[written] and summaries or {}) do
        for _, name in ipairs(other.free) do
          local is_forward = place > position and written.array and not other.written[name]
          if name == written then
            -- What the consumer updates may get a second buffer.
            local is_update = position == #summaries and name.array and not other.written[name]
            if place ~= position and not is_forward and not is_update then
              return ("more than one of them touches %s, and not only to pass it on"):format(name.name)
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

---Loops that have been brought together, as producers and their consumer.
---@class Supply
---@field gathered Gathered
---@field known Knowledge
---@field producers Producer[]
---@field consumer Stmt
---@field assumes Expr[]
---@field others Stmt[] the driver's other launches

---@param producer Sweep
---@param why string
---@return string
function producers.refusal(producer, why)
  return ("loop %s cannot be computed again, as %s"):format(producer.members[1], why)
end

---@param body Stmt[]
---@param known Knowledge
---@param numbers string[] of the producers, and then of their consumer
---@return Supply? supply, string? why_not
function producers.gather(body, known, numbers)
  local gathered, why = driver.gather(body, numbers)
  if not gathered then return nil, why end
  gathered.sweeps = walk.map(gathered.sweeps, driver.trusting)
  local sweeps, list, assumes = walk.map(gathered.sweeps, written_out), {}, {}
  for _, sweep in ipairs(sweeps) do driver.assume(assumes, sweep.assumes) end
  local consumer = table.remove(sweeps)
  for position, sweep in ipairs(sweeps) do
    list[position], why = as_producer(sweep, known)
    if why then return nil, producers.refusal(sweep, why) end
  end
  why = interference(list, consumer, assumes)
  if why then return nil, why end
  return {
    gathered = gathered, known = known, producers = list, consumer = consumer.loop, assumes = assumes,
    others = temporaries.others(gathered),
  }
end

---What must be tested for `low <= high` to hold in an iteration of a loop. The call tests what it can.
---@param supply Supply
---@param loop Stmt
---@param low Expr
---@param high Expr
---@return Expr
function producers.at_most(supply, loop, low, high)
  local least, known = affine.of(ir.sub(high, low)), supply.known
  for _, range in ipairs(loop.ranges) do
    local factor = affine.factor(least, range.var)
    least = affine.replaced(least, range.var, affine.of(factor > 0 and range.lo or ir.sub(range.hi, 1)))
  end
  local slack = affine.expr(least)
  local form = affine.of(slack, known.definitions)
  if inequalities.implies(known.facts, form) then return ir.yes end
  local is_known = driver.is_steady(known, { slack })
    and not effects.mentions(slack, dependences.summary(loop).declared)
  if #form.terms == 0 or form.constant < 0 or not is_known then return ir.le(low, high) end
  driver.assume(supply.assumes, { ir.le(0, slack) })
  return ir.yes
end

---The sweep that stands for them all.
---@param supply Supply
---@param loop Stmt
---@param assumes Expr[]
---@return Sweep
function producers.joined(supply, loop, assumes)
  local sweeps = supply.gathered.sweeps
  local sweep = { loop = loop, launch = sweeps[1].launch, members = {}, assumes = assumes, apart = {} }
  for _, part in ipairs(sweeps) do
    ir.append(sweep.members, part.members)
    ir.append(sweep.apart, part.apart)
  end
  return sweep
end

return producers
