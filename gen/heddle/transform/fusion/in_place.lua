-- An update in place cannot compute its neighbours' values again, as it might read what they have already stored. So it
-- stores to a second buffer. In a serial loop where nothing else stores to the array, the two then change places;
-- elsewhere the new values are copied back. A call that has no room for it runs the loops apart.
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local second_buffer = require("heddle.transform.fusion.second_buffer")
local temporaries = require("heddle.transform.fusion.temporaries")
local walk = require("heddle.ir.walk")

local FEW_LAYERS = 8

---The arrays that the consumer stores to and the producers read, unless each iteration keeps to its own elements.
---@param gathered Gathered
---@param loop Stmt with the producers in it
---@param known Knowledge
---@return Buffer[]
local function endangered(gathered, loop, known)
  local stored, is_input, found = dependences.summary(gathered.sweeps[#gathered.sweeps].loop).written, {}, {}
  for position = 1, #gathered.sweeps - 1 do
    for name in pairs(dependences.summary(gathered.sweeps[position].loop).read) do is_input[name] = stored[name] end
  end
  local list = dependences.accesses(loop, known.definitions)
  for _, dependence in ipairs(dependences.between(list, list)) do
    local buffer = dependence.earlier.place.buffer
    for position = 1, is_input[buffer] and buffer == dependence.later.place.buffer and #loop.ranges or 0 do
      if dependence.distance[position] ~= 0 and not found[buffer] then
        found[buffer], found[#found + 1] = true, buffer
      end
    end
  end
  return found
end

---The stores to a buffer, if every iteration of the consumer makes them, and reads none of them back.
---@param consumer Stmt
---@param buffer Buffer
---@param known Knowledge
---@return Expr[]? places
local function plain_stores(consumer, buffer, known)
  local places, declared = {}, dependences.summary(ir.loop({}, consumer.body)).declared
  for _, stmt in ipairs(temporaries.forwarded(consumer.body)) do
    local summary = dependences.summary(stmt)
    if places[1] and summary.read[buffer] then return nil end
    if summary.written[buffer] then
      if stmt.tag ~= "store" then return nil end
      for _, subscript in ipairs(stmt.place) do
        if not driver.is_steady(known, { subscript }) or effects.mentions(subscript, declared) then
          return nil
        end
      end
      table.insert(places, stmt.place)
    end
  end
  return places
end

---Whether a buffer can take turns with its second one: the elements that are not stored must stay alike in both. It
---pays only if the swap exchanges pointers.
---@param buffer Buffer
---@param gathered Gathered
---@param sweep Sweep
---@param known Knowledge
---@return boolean
local function can_take_turns(buffer, gathered, sweep, known)
  local serial = driver.serial_loop(gathered.spot)
  if not (serial and second_buffer.can_swap(buffer)) then return false end
  for _, stmt in ipairs(ir.append({}, gathered.before, gathered.after)) do
    local summary = dependences.summary(stmt)
    for _, name in ipairs(summary.free) do
      if summary.written[name] and name.array and dependences.may_overlap(name, buffer) then return false end
    end
  end
  local bounds = driver.bounds(gathered.sweeps[#gathered.sweeps].loop)
  return not dependences.summary(serial).declared[buffer] and driver.is_steady(known, ir.append(bounds, sweep.assumes))
end

---Whether some declarations can leave the serial loop round a spot.
---@param declarations Stmt[]
---@param spot Spot
---@return boolean
local function can_go_ahead(declarations, spot)
  local serial = driver.serial_loop(spot)
  if not serial then return false end
  local summary = dependences.summary(serial)
  for _, name in ipairs(effects.of(declarations).free) do
    if summary.declared[name] or summary.written[name] then return false end
  end
  return true
end

---Whether two buffers have one size, but for a few layers.
---@param a Buffer
---@param b Buffer
---@param definitions Definitions
---@return boolean
local function are_about_alike(a, b, definitions)
  local function length(extent)
    extent = effects.written_out(extent, definitions)
    return extent.name == "max" and ir.integer(extent[2]) == 0 and extent[1] or extent
  end
  for dimension, extent in ipairs(a.extents) do
    local gap = b.extents[dimension] and affine.difference(length(extent), length(b.extents[dimension]), definitions)
    if not gap or math.abs(gap) > FEW_LAYERS then return false end
  end
  return #a.extents == #b.extents
end

---Whether the local arrays that go are as large as the second buffers, so that the loops apart would need no less room.
---@param buffers Buffer[]
---@param dropped table<Buffer, boolean>
---@param known Knowledge
---@return boolean
local function pays_for_itself(buffers, dropped, known)
  local bytes = 0
  for _, buffer in ipairs(buffers) do
    if not are_about_alike(buffer, buffers[1], known.definitions) then return false end
    bytes = bytes + buffer.element.bytes
  end
  for buffer in pairs(dropped) do
    local counts = buffers[1] and are_about_alike(buffer, buffers[1], known.definitions)
    if counts then bytes = bytes - buffer.element.bytes end
  end
  return bytes <= 0
end

---@param gathered Gathered
---@param sweep Sweep what takes the place of its loops
---@param known Knowledge
---@param dropped table<Buffer, boolean>
---@param finish? fun(loop: Stmt): Stmt gives the loop its last form
---@return Fusion? fusion, string? why_not
return function(gathered, sweep, known, dropped, finish)
  local consumer = gathered.sweeps[#gathered.sweeps]
  local like = ir.with(sweep.launch, { number = sweep.members[1] .. "to" .. sweep.members[#sweep.members] })
  local buffers, seconds, ahead, before, after, back = endangered(gathered, sweep.loop, known), {}, {}, {}, {}, {}
  local fusion = { sweep = sweep, parts = gathered.sweeps, buffered = buffers, copied = {}, dropped = dropped }
  local is_spare, has_room = not pays_for_itself(buffers, dropped, known), {}
  for position, buffer in ipairs(buffers) do
    local places = plain_stores(consumer.loop, buffer, known)
    if not places then return nil, ("%s is updated in place, and not by plain stores"):format(buffer.name) end
    -- A GPU goes on after a failed check, and would bring back elements that nothing has stored.
    if dependences.summary(consumer.loop).fails then
      return nil, ("%s is updated in place, by a loop that may fail"):format(buffer.name)
    end
    local second, declarations = second_buffer.declare(buffer)
    seconds[buffer] = second
    if is_spare then
      declarations[#declarations] = ir.with(declarations[#declarations], { spare = ir.yes })
      has_room[position] = ir.binary("!=", ir.first_element(second), ir.intrinsic("null"))
    end
    if can_take_turns(buffer, gathered, sweep, known) then
      local copy = second_buffer.copy(like, "start" .. position, second, buffer)
      ir.append(ahead, declarations, is_spare and ir.when(has_room[position], { copy }) or copy)
      ir.append(after, second_buffer.swap(like, "swap" .. position, buffer, second))
    else
      -- Time tiles need to know before their loop whether there is room.
      ir.append(is_spare and can_go_ahead(declarations, gathered.spot) and ahead or before, declarations)
      fusion.copied[buffer] = true
      for _, place in ipairs(places) do ir.append(back, ir.set(place, ir.load(second, place, place))) end
    end
  end
  if back[1] then
    local loop = ir.loop(consumer.loop.ranges, back, { independent = true, loc = consumer.loop.loc })
    ir.append(after, second_buffer.launch(like, "back", walk.clone({ loop })[1]))
  end
  sweep.loop = ir.with(sweep.loop, { body = walk.map_stmts(temporaries.forwarded(sweep.loop.body), function(stmt)
    local second = stmt.tag == "store" and seconds[stmt.place.buffer]
    return second and ir.with(stmt, { place = ir.load(second, stmt.place, stmt.place) }) or nil
  end) })
  local spot = gathered.spot
  local final = ir.with(sweep, {
    loop = finish and finish(sweep.loop), assumes = ir.append({}, sweep.assumes, has_room),
  })
  local stmts = driver.statements(final, not is_spare and before or nil, after)
  local block = ir.append({}, gathered.before, is_spare and before or {}, stmts, gathered.after)
  if ahead[1] then
    local outer = spot.outer --[[@as Spot]]
    spot, block = outer, driver.spliced(outer.block, outer.position, ir.append(ahead, driver.holder(spot, block)))
  end
  fusion.body = temporaries.released(driver.rebuilt(spot, block), dropped)
  return fusion
end
