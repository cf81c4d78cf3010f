-- The stencils of several steps as a pipeline, for overlapped tiles on a GPU. A team streams along the slowest axis.
-- Each stencil makes a new *version* of the fields that it stores, some rows behind the versions that it reads. This
-- finds those lags, the halo that goes stale, and which values members must hand each other.
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local second_buffer = require("heddle.transform.fusion.second_buffer")
local stencils = require("heddle.transform.time_tile.stencils")
local walk = require("heddle.ir.walk")

local pipeline = {}

local MOST_CHOICES = 9

local box_key = stencils.box_key

---@class Version
---@field buffer Buffer
---@field lag integer rows behind the front
---@field below integer[] by axis: how far in from a tile's ends it is right
---@field above integer[]
---@field stage? Stage that makes it; the first is loaded
---@field reads { lag: integer, is_lateral: boolean }[] each of a row so far behind the front
---@field shared_age? integer the fewest rows after it is made that another member reads it
---@field oldest integer the most that anyone does

---@class Stage
---@field turn Turn
---@field step integer
---@field lag integer
---@field inputs table<Buffer, Version> by the name that the stencil has for it
---@field outputs { name: Buffer, version: Version }[]

---What a pass does with an array.
---@class PipedField
---@field buffer Buffer
---@field first Version
---@field last Version
---@field overwritten? Stencil it starts by storing to all of this one's box, so it needs no loads there
---@field only_edges? boolean that box is no mere boundary, so little else is loaded
---@field needs_copy? boolean teams would store what others have yet to load
---@field copy? Buffer which teams store to, if it needs one
---@field is_private? boolean each step declares it anew

---@class Pipeline
---@field stages Stage[]
---@field fields PipedField[]
---@field versions Version[]
---@field below integer[] by axis: the halo
---@field above integer[]
---@field lag integer the greatest

---Whether a load can be served from a version.
---@param access StencilAccess
---@param time TimeLoop
---@return boolean
function pipeline.carries(access, time)
  return access.offsets ~= nil and #access.place == #time.dimensions and access.place.buffer.space == "argument"
    and not access.place.buffer.inner
end

---All the offsets that an access may have.
---@param access StencilAccess
---@return integer[][]
function pipeline.reaches(access)
  local lists = { {} }
  for axis, least in ipairs(access.offsets) do
    local longer = {}
    for _, list in ipairs(lists) do
      for offset = least, least + access.slack[axis] do table.insert(longer, ir.with(list, { [axis] = offset })) end
    end
    lists = longer
  end
  return lists
end

---That an access which has some slack is at certain offsets.
---@param access StencilAccess
---@param offsets integer[]
---@param stencil Stencil
---@param time TimeLoop
---@return Expr
function pipeline.is_at(access, offsets, stencil, time)
  local condition = ir.yes
  for axis, dimension in ipairs(time.dimensions) do
    local is_there = ir.eq(access.place[dimension], ir.add(stencil.ranges[axis].var, offsets[axis]))
    if access.slack[axis] > 0 then condition = ir.both(condition, is_there) end
  end
  return condition
end

---The rows by which an access is ahead of its point. On a grid of one axis, a row is a stretch of it.
---@param offsets integer[]
---@return integer rows, boolean is_lateral
function pipeline.along(offsets)
  local is_lateral = false
  for axis = math.min(#offsets, 2), #offsets do is_lateral = is_lateral or offsets[axis] ~= 0 end
  return #offsets > 1 and offsets[1] or 0, is_lateral
end

---Members in the halo compute on rubbish, which must do no harm.
---@param stencil Stencil
---@param time TimeLoop
---@return string? why_not
local function obstacle(stencil, time)
  local declared = effects.of(stencil.body).declared
  if walk.find(stencil.body, function(stmt) return stmt.tag == "while" or stmt.tag == "loop" or stmt.buffer end) then
    return "has a loop or an array inside"
  end
  local divides, is_length = false, {}
  for axis, length in pairs(time.rings) do
    if stencil.is_flat[axis] or ir.integer(stencil.ranges[axis].step) ~= 1 then
      return "covers only a part of a periodic axis"
    end
    is_length[ir.key(affine.normal(length, time.definitions))] = true
  end
  walk.exprs(stencil.body, function(expr)
    divides = divides or effects.divides(expr) and not is_length[ir.key(affine.normal(expr[2], time.definitions))]
  end)
  if divides then return "divides by an integer that may be 0 outside its range" end
  for _, access in ipairs(stencil.accesses) do
    local buffer, is_centred = access.place.buffer, stencils.is_centred(access.offsets or {})
    if time.fields[buffer] and not (pipeline.carries(access, time) and second_buffer.can_swap(buffer)) then
      return ("changes %s, which has more than a scalar at each point"):format(buffer.name)
    end
    if time.records[buffer] then return ("stores to %s, which is off the grid"):format(dependences.text(access)) end
    if access.wraps_unevenly or access.offsets and #pipeline.reaches(access) > MOST_CHOICES then
      return ("reaches %s at a distance that varies"):format(dependences.text(access))
    end
    if access.write and not is_centred then
      return ("stores to %s, away from its point"):format(dependences.text(access))
    end
    -- With `checked = false`, only the true data are promised to give subscripts that are inside.
    if not (pipeline.carries(access, time) or effects.known_ahead(access.place, declared)) then
      return ("loads %s through data"):format(dependences.text(access))
    end
  end
end

---@param found Pipeline
---@param fields table
---@return Version
local function new_version(found, fields)
  fields.oldest, fields.reads = 0, {}
  table.insert(found.versions, fields)
  return fields
end

---@param found Pipeline
---@param time TimeLoop
---@param buffer Buffer
---@return PipedField
local function new_field(found, time, buffer)
  local zeros = walk.map(time.dimensions, function() return 0 end)
  local first = new_version(found, { buffer = buffer, lag = 0, below = zeros, above = zeros })
  found.fields[buffer] = { buffer = buffer, first = first, last = first }
  table.insert(found.fields, found.fields[buffer])
  return found.fields[buffer]
end

---@param found Pipeline
---@param time TimeLoop
---@param turn Turn
---@param name Buffer
---@return PipedField
local function field_of(found, time, turn, name)
  local buffer = turn.memory[name] or name
  if not found.fields[buffer] then
    new_field(found, time, buffer).overwritten = stencils.overwrites(turn.stencil, name) and turn.stencil or nil
  end
  return found.fields[buffer]
end

---@param found Pipeline
---@param time TimeLoop
---@param stage Stage
---@param ahead integer rows that are loaded before they are needed
local function add_stage(found, time, stage, ahead)
  local stencil, reads, below, above = stage.turn.stencil, {}, {}, {}
  -- A store reads the earlier version too, which stays where the stencil does not run.
  for _, access in ipairs(stencil.accesses) do
    for _, offsets in ipairs(pipeline.carries(access, time) and pipeline.reaches(access) or {}) do
      local name = access.place.buffer
      local version, rows, is_lateral = field_of(found, time, stage.turn, name).last, pipeline.along(offsets)
      local wait = (version.stage and 0 or ahead) + (is_lateral and 1 or 0)
      stage.inputs[name], stage.lag = version, math.max(stage.lag, version.lag + rows + wait)
      table.insert(reads, { version = version, rows = rows, is_lateral = is_lateral })
      for axis, offset in ipairs(offsets) do
        below[axis] = math.max(below[axis] or 0, version.below[axis] - offset)
        above[axis] = math.max(above[axis] or 0, version.above[axis] + offset)
      end
    end
  end
  for _, read in ipairs(reads) do
    table.insert(read.version.reads, { lag = stage.lag - read.rows, is_lateral = read.is_lateral })
  end
  for _, access in ipairs(stencil.accesses) do
    local name = access.place.buffer
    local field = access.write and field_of(found, time, stage.turn, name)
    if field and field.last.stage ~= stage then
      field.last = new_version(found, {
        buffer = field.buffer, lag = stage.lag, below = below, above = above, stage = stage,
      })
      field.needs_copy = field.needs_copy or not field.overwritten or box_key(field.overwritten) ~= box_key(stencil)
      table.insert(stage.outputs, { name = name, version = field.last })
    end
  end
  for axis = 1, #time.dimensions do
    found.below[axis] = math.max(found.below[axis] or 0, below[axis])
    found.above[axis] = math.max(found.above[axis] or 0, above[axis])
  end
  found.lag = math.max(found.lag, stage.lag)
  table.insert(found.stages, stage)
end

---Loads each field as late as its first reader allows, which keeps the fewest rows, and finds the ages of all reads.
---@param found Pipeline
---@param ahead integer
local function settle_ages(found, ahead)
  for _, field in ipairs(found.fields) do
    local latest = math.maxinteger
    for _, read in ipairs(field.first.reads) do latest = math.min(latest, read.lag - (read.is_lateral and 1 or 0)) end
    -- Such a field is not prefetched, so it is loaded earlier. Ahead of the front, it would miss a team's first row.
    field.only_edges = field.overwritten and not next(field.overwritten.is_flat)
    field.first.lag = math.max(latest - (field.only_edges and 2 * ahead - 1 or ahead), 0)
  end
  for _, version in ipairs(found.versions) do
    for _, read in ipairs(version.reads) do
      local age = read.lag - version.lag
      version.oldest = math.max(version.oldest, age)
      if read.is_lateral then version.shared_age = math.min(version.shared_age or age, age) end
    end
  end
end

---@param time TimeLoop
---@param doubles DoubleBuffer[]
---@param steps integer
---@param ahead integer
---@return Pipeline? pipeline, string? why_not
function pipeline.of(time, doubles, steps, ahead)
  for _, turn in ipairs(time.turns) do
    local why = obstacle(turn.stencil, time)
    if why then return nil, ("loop %s %s"):format(turn.stencil.number, why) end
  end
  local found = { stages = {}, fields = {}, versions = {}, below = {}, above = {}, lag = 0 }
  -- A spare is never loaded: where that would matter, it equals its field.
  for _, double in ipairs(doubles) do
    found.fields[double.spare] = ir.with(new_field(found, time, double.field), { buffer = double.spare })
  end
  for step = 0, steps - 1 do
    for _, turn in ipairs(time.turns) do
      local stage = { turn = turn, step = step, lag = 0, inputs = {}, outputs = {} }
      if turn.step == step % time.period then add_stage(found, time, stage, ahead) end
    end
  end
  for _, double in ipairs(doubles) do
    local field = found.fields[double.field]
    field.last = steps % 2 == 1 and found.fields[double.spare].last or field.last
    field.copy, field.needs_copy = double.spare, false
  end
  settle_ages(found, ahead)
  for _, alloc in ipairs(time.allocs) do
    local field = found.fields[alloc.buffer]
    if field then field.is_private, field.needs_copy = true, false end
  end
  return found
end

return pipeline
