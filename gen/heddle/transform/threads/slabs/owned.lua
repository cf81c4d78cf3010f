-- Finds the arrays of which each index of a range owns one slab: a contiguous piece of fixed size that holds all that
-- its iterations touch there. Such slabs can be copied in before the iterations run, and out after them.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@class Slab
---@field buffer Buffer
---@field dimension integer that counts the slabs
---@field shift Expr what that subscript adds to the range's index
---@field size integer scalars in one
---@field fetched boolean whether its earlier contents matter
---@field stored boolean

local LARGEST = 16 * 1024

---The dimension whose stride spans all the others densely.
---@param buffer Buffer
---@return integer? dimension, integer size
local function slowest(buffer)
  local order, size = {}, 1
  for dimension, stride in ipairs(buffer.strides) do
    if not ir.integer(stride) then return nil, 0 end
    order[dimension] = dimension
  end
  local function key(dimension)
    return ir.integer(buffer.strides[dimension]), ir.integer(buffer.extents[dimension]) or math.huge
  end
  table.sort(order, function(a, b)
    local stride_a, extent_a = key(a)
    local stride_b, extent_b = key(b)
    return stride_a < stride_b or stride_a == stride_b and (extent_a < extent_b or extent_a == extent_b and a > b)
  end)
  for position, dimension in ipairs(order) do
    local stride, extent = key(dimension)
    if stride ~= size then break end
    if position == #order then return dimension, size end
    size = size * extent
  end
  return nil, 0
end

---@param access LoopAccess
---@return boolean
local function has_iterations(access)
  for _, range in ipairs(access.ranges) do
    if (affine.trips(range) or 0) == 0 then return false end
  end
  return true
end

---The offsets within a slab that an access names, if constants decide them.
---@param access LoopAccess
---@param slab Slab
---@param definitions Definitions
---@return table<integer, boolean>?
local function offsets_of(access, slab, definitions)
  local subscripts = { table.unpack(access.place) }
  subscripts[slab.dimension] = slab.buffer.lows[slab.dimension]
  local form, steps = affine.offset(ir.load(slab.buffer, subscripts), definitions), {}
  for position = #access.ranges, 1, -1 do
    local range = access.ranges[position]
    local factor, trips = affine.factor(form, range.var), affine.trips(range)
    if factor ~= 0 then
      if not trips or trips > slab.size then return nil end
      form = affine.combine(form, affine.of(ir.sub(range.lo, range.var), definitions), factor)
      steps[#steps + 1] = { by = factor * ir.integer(range.step), trips = trips }
    end
  end
  if #form.terms > 0 then return nil end
  local offsets, list = { [form.constant] = true }, { form.constant }
  for _, step in ipairs(steps) do
    for earlier = 1, #list do
      for trip = 1, step.trips - 1 do
        local offset = list[earlier] + trip * step.by
        if offset < 0 or offset >= slab.size then return nil end
        list[#list + 1], offsets[offset] = not offsets[offset] and offset or nil, true
      end
    end
  end
  return offsets
end

---@param slab Slab
---@param offsets table<integer, boolean>
---@return number
local function share(slab, offsets)
  local count = 0
  for offset = 0, slab.size - 1 do count = count + (offsets[offset] and 1 or 0) end
  return count / slab.size
end

---@param launch Launch
---@param body Stmt[]
---@param range Range
---@param list LoopAccess[] all those to one array
---@return Slab?
local function slab_of(launch, body, range, list)
  local buffer, definitions = list[1].place.buffer, effects.definitions(body)
  local dimension, size = slowest(buffer)
  if not dimension or size < 2 or size > LARGEST or buffer.inner then return nil end
  local shift = affine.normal(ir.sub(list[1].place[dimension], range.var), definitions)
  if not host.knows(launch, shift) then return nil end
  local slab = { buffer = buffer, dimension = dimension, shift = shift, size = size, fetched = false, stored = false }
  local touched, overwritten, exists, scattered = {}, {}, false, false
  local jumps = walk.find(body, function(stmt) return stmt.tag == "exit" end)
  for _, access in ipairs(list) do
    local place = access.place
    if place.buffer ~= buffer or place.unchecked then return nil end
    if affine.difference(place[dimension], ir.add(range.var, shift), definitions) ~= 0 then return nil end
    local offsets, surely = offsets_of(access, slab, definitions), has_iterations(access)
    for offset in pairs(offsets or {}) do
      touched[offset] = true
      overwritten[offset] = overwritten[offset] or access.write and surely and not access.conditional and not jumps
    end
    exists, scattered = exists or surely, scattered or not offsets
    slab[access.write and "stored" or "fetched"] = true
  end
  slab.fetched = slab.fetched or share(slab, overwritten) < 1
  return exists and (scattered or share(slab, touched) >= 0.5) and slab or nil
end

---Whether the statements have done with one buffer before they store to another.
---@param stmts Stmt[]
---@param read Buffer
---@param written Buffer
---@return boolean
local function reads_first(stmts, read, written)
  local stored = false
  for _, stmt in ipairs(stmts) do
    local facts = effects.of { stmt }
    local both = facts.read[read] and facts.written[written]
    if facts.written[read] or stored and facts.read[read] or both and stmt.tag ~= "store" then return false end
    stored = stored or facts.written[written] or false
  end
  return true
end

---@param launch Launch
---@param loop Stmt
---@param range Range one of the loop's, of step 1
---@return Slab[]
return function(launch, loop, range)
  local others, by_array, arrays, atomic, found = {}, {}, {}, {}, {}
  for _, each in ipairs(loop.ranges) do others[#others + 1] = each ~= range and each or nil end
  local body = { ir.loop(others, loop.body) }
  walk.stmts(body, function(stmt) atomic[stmt.tag == "atomic" and stmt.place.buffer.array or stmt] = true end)
  for _, access in ipairs(accesses.of(body)) do
    local array = access.place.buffer.space == "argument" and access.place.buffer.array
    if array and not by_array[array] then by_array[array], arrays[#arrays + 1] = {}, array end
    if array then table.insert(by_array[array], access) end
  end
  local written = effects.of(body).written
  for _, array in ipairs(arrays) do
    local slab = not atomic[array] and slab_of(launch, body, range, by_array[array])
    -- A copy would hide from an argument what is stored through another that is the same view.
    for _, other in ipairs(slab and launch.buffers or {}) do
      local own = by_array[array][1].place.buffer
      if other.array ~= array and aliasing.may_share(own, other) then
        if written[own] and not reads_first(loop.body, other, own) then slab = nil end
        if written[other] and not reads_first(loop.body, own, other) then slab = nil end
      end
    end
    found[#found + 1] = slab or nil
  end
  return found
end
