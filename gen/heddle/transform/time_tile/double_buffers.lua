-- Double buffers: a local array starts as a copy of a field, each step overwrites one box of it, and the two are
-- swapped. They always agree outside that box, so the field is all that goes from one step to the next.
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local second_buffer = require("heddle.transform.fusion.second_buffer")
local stencils = require("heddle.transform.time_tile.stencils")
local walk = require("heddle.ir.walk")

local double_buffers = {}

---@class DoubleBuffer
---@field field Buffer
---@field spare Buffer
---@field copy Stmt the launch that gives the spare its first values
---@field box Range[] by axis: what each step overwrites
---@field is_watched boolean something outside the time loop reads the spare, or the loop runs more than once

---@param stmt Stmt
---@param to Buffer
---@param from Buffer
---@param definitions Definitions
---@return boolean whether it only copies all of one array to all of another
local function is_copy(stmt, to, from, definitions)
  local loop = stmt.launch and #stmt.launch.body == 1 and stmt.launch.body[1]
  local store = loop and loop.fill and #loop.body == 1 and loop.body[1]
  if not (loop and store and store.place and store.place.buffer == to and store.value.tag == "load"
    and store.value.buffer == from and not dependences.summary(stmt).fails) then
    return false
  end
  for dimension, subscript in ipairs(store.place) do
    if ir.key(subscript) ~= ir.key(store.value[dimension])
      or affine.difference(to.lows[dimension], from.lows[dimension], definitions) ~= 0
      or affine.difference(to.extents[dimension], from.extents[dimension], definitions) ~= 0 then
      return false
    end
  end
  return true
end

---@param stmt Stmt
---@param field Buffer
---@param spare Buffer
---@return boolean changes either
---@return boolean reads the spare
local function use_of(stmt, field, spare)
  local summary, changes, reads = dependences.summary(stmt), false, false
  for _, name in ipairs(summary.free) do
    local is_spare = name.array and dependences.may_overlap(name, spare)
    if is_spare then reads = true end
    if summary.written[name] and (is_spare or name.array and dependences.may_overlap(name, field)) then
      changes = true
    end
  end
  return changes, reads
end

---Looks back from a time loop, and outwards, for a copy that nothing but the loop disturbs.
---@param spot Spot?
---@param field Buffer
---@param spare Buffer
---@param definitions Definitions
---@return DoubleBuffer?
local function copied(spot, field, spare, definitions)
  local is_watched = false
  while spot do
    local is_disturbed = false
    for position = spot.position + 1, #spot.block do
      local changes, reads = use_of(spot.block[position], field, spare)
      is_disturbed, is_watched = is_disturbed or changes, is_watched or reads
    end
    for position = spot.position - 1, 1, -1 do
      local stmt = spot.block[position]
      if is_copy(stmt, spare, field, definitions) then
        return { field = field, spare = spare, copy = stmt, is_watched = is_watched }
      end
      local changes, reads = use_of(stmt, field, spare)
      if changes then return nil end
      is_watched = is_watched or reads
    end
    if is_disturbed then return nil end
    spot, is_watched = spot.outer, true
  end
end

---The box in which a step starts the spare afresh, if it stores to neither array elsewhere.
---@param time TimeLoop
---@param field Buffer
---@param spare Buffer
---@param known Knowledge
---@return Range[]?
local function only_box(time, field, spare, known)
  local boxes, first = {}, nil
  for _, turn in ipairs(time.turns) do
    for _, access in ipairs(turn.stencil.accesses) do
      local buffer = turn.memory[access.place.buffer]
      if buffer == spare and not first then
        if turn.step > 0 or not stencils.overwrites(turn.stencil, access.place.buffer) then return nil end
        first = turn.stencil
      end
      if access.write and (buffer == spare or buffer == field) then
        if not stencils.is_centred(access.offsets) then return nil end
        table.insert(boxes, turn.stencil)
      end
    end
  end
  if not first then return nil end
  for _, stencil in ipairs(boxes) do
    if stencils.box_key(stencil) ~= stencils.box_key(first) then return nil end
  end
  -- The box must also be the same each time that the time loop runs.
  local own, declared = effects.definitions(time.prelude), effects.of(time.prelude).declared
  for _, bound in ipairs(driver.bounds(ir.loop(first.ranges, {}))) do
    bound = effects.written_out(bound, own)
    if effects.mentions(bound, declared) or not driver.is_steady(known, { bound }) then return nil end
  end
  return first.ranges
end

---@param time TimeLoop
---@param known Knowledge
---@return DoubleBuffer[] found
---@return integer grain a pass may take any multiple of so many steps
function double_buffers.of(time, known)
  local swapped, uses, found = {}, {}, {}
  for _, item in ipairs(time.items) do ir.append(swapped, item.pairs or {}) end
  for _, pair in ipairs(swapped) do
    for _, buffer in ipairs(pair) do uses[buffer] = (uses[buffer] or 0) + 1 end
  end
  for _, pair in ipairs(swapped) do
    for side = 1, uses[pair[1]] + uses[pair[2]] == 2 and 2 or 0 do
      local field, spare = pair[side], pair[3 - side]
      local double = copied(time.spot, field, spare, known.definitions)
      for _, pause in ipairs(time.pauses or {}) do
        local changes = use_of(pause, field, spare)
        double = double and not changes and ir.with(double, { is_watched = true }) or nil
      end
      local box = double and only_box(time, field, spare, known)
      if box then table.insert(found, ir.with(double, { box = box })) end
    end
  end
  return found, #found == #swapped and 1 or time.period
end

---A spot whose block has lost a double buffer's copy.
---@param spot Spot
---@param double DoubleBuffer that is not watched
---@return Spot
function double_buffers.without_copy(spot, double)
  local position = spot.position - 1
  while spot.block[position] ~= double.copy do position = position - 1 end
  return ir.with(spot, { block = driver.spliced(spot.block, position, {}), position = spot.position - 1 })
end

---A launch that copies only what lies outside the box, a row at a time.
---@param double DoubleBuffer
---@param dimensions integer[]
---@return Stmt? nothing if the box has gaps, or the arrays have no rows
function double_buffers.edge_copy(double, dimensions)
  local field, ranges, indices, is_inside = double.field, {}, {}, ir.yes
  if #dimensions == 1 or #dimensions ~= #field.extents then return nil end
  for axis, dimension in ipairs(dimensions) do
    local lo, box, index = field.lows[dimension], double.box[axis], ir.var("e" .. dimension - 1)
    if ir.integer(box.step) ~= 1 then return nil end
    ranges[axis], indices[dimension] = ir.range(index, lo, ir.add(lo, field.extents[dimension])), index
    if axis < #dimensions then is_inside = ir.both(is_inside, ir.both(ir.le(box.lo, index), ir.lt(index, box.hi))) end
  end
  local row, box, body = table.remove(ranges), double.box[#dimensions], {}
  local stop = ir.named(body, "stop", ir.select(is_inside, ir.call("min", box.lo, row.hi), row.hi))
  local copy = { ir.set(ir.load(double.spare, indices), ir.load(field, indices)) }
  for _, piece in ipairs { { row.lo, stop }, { ir.call("max", ir.call("max", stop, box.hi), row.lo), row.hi } } do
    ir.append(body, (walk.clone { ir.loop({ ir.range(row.var, piece[1], piece[2]) }, copy, { independent = true }) }))
  end
  local launch = double.copy.launch
  return second_buffer.launch(launch, "edges", ir.loop(ranges, body, { independent = true, loc = launch.loc }))
end

return double_buffers
