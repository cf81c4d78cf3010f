-- How a vector loop meets the caches: which stores may bypass them, and which range to block.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local machines = require("heddle.target.cpu.machines")
local unroll = require("heddle.transform.loop.unroll")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local locality = {}

local LARGEST_STENCIL = 300

---The bytes of the fixed arrays that statements declare.
---@param stmts Stmt[]
---@return number
function locality.local_bytes(stmts)
  local bytes = 0
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "alloc" then bytes = bytes + (ir.integer(ir.span(stmt.buffer)) or 0) * stmt.buffer.element.bytes end
  end)
  return bytes
end

---Whether every access to an array stays put or moves by one element along a range.
---@param body Stmt[]
---@param range Range
---@return boolean
function locality.is_contiguous(body, range)
  local along = variation(body, range)
  for _, access in ipairs(accesses.of(body)) do
    local stride = along:address_stride(access.place)
    local step = stride and ir.integer(stride)
    if step ~= 0 and step ~= 1 then return false end
  end
  return true
end

---How many arrays a body touches in rows of their own for each value of `var`.
---@param body Stmt[]
---@param var Var
---@return integer
function locality.rows_apart(body, var)
  local count, seen = 0, {}
  for _, access in ipairs(accesses.of(body)) do
    local buffer = access.place.buffer
    if not seen[buffer] and accesses.distance(access.place, var) >= accesses.USUAL_EXTENT then
      count, seen[buffer] = count + 1, true
    end
  end
  return count
end

---The arrays that statements never read, and store to in one place.
---@param stmts Stmt[]
---@return table<Array, boolean>
function locality.written_only(stmts)
  local arrays = {}
  for _, access in ipairs(accesses.of(stmts)) do
    local array = access.place.buffer.array
    if array then arrays[array] = arrays[array] == nil and access.write end
  end
  return arrays
end

---The places that a body overwrites line after line. Their subscripts mean the same ahead of the loop.
---@param body Stmt[]
---@param range Range
---@param written_only table<Array, boolean>
---@return Expr[]
function locality.streamable(body, range, written_only)
  local declared, along, places = effects.of(body).declared, variation(body, range), {}
  -- Rows in step are several stores to one array, and need not start on a line together.
  local definitions, stored_once = effects.definitions(body), locality.written_only(body)
  for _, stmt in ipairs(body) do
    local array = stmt.tag == "store" and stmt.place.buffer.array
    local place = array and written_only[array] and stored_once[array]
      and effects.written_out(stmt.place, definitions)
    local stride = place and effects.known_ahead(place, declared) and along:address_stride(place)
    places[#places + 1] = stride and ir.integer(stride) == 1 and place or nil
  end
  return places
end

---A body with its short inner loops written out, which shows the neighbours that a stencil's loop over offsets reads.
---@param body Stmt[]
---@return Stmt[]
function locality.spelled_out(body)
  return unroll.small(body, LARGEST_STENCIL)
end

---@class Blocking
---@field position integer of the range to block
---@field bytes integer that one index of it keeps in cache for each index of the range in lanes

---A stencil reads each plane again at the next steps of its outermost index. Blocking the range in between keeps
---those planes in cache.
---@param loop Stmt
---@param choice LanesChoice
---@return Blocking?
function locality.blocking(loop, choice)
  local depth = #choice.order - choice.inside
  if depth < 3 or not loop.outermost or affine.trips(loop.ranges[choice.order[depth - 1]]) then return nil end
  if not affine.has_small_step(loop.ranges[choice.order[depth - 1]]) then return nil end
  local outer, planes, arrays, bytes = loop.ranges[choice.order[depth - 2]].var, {}, 0, 0
  for _, access in ipairs(accesses.of(locality.spelled_out(loop.body))) do
    local buffer = access.place.buffer
    for _, subscript in ipairs(access.place) do
      local form = affine.of(subscript)
      if affine.factor(form, outer) ~= 0 then
        if not planes[buffer] then planes[buffer], arrays = {}, arrays + buffer.element.bytes end
        if not planes[buffer][form.constant] then bytes = bytes + buffer.element.bytes end
        planes[buffer][form.constant] = true
      end
    end
  end
  return bytes > arrays and { position = choice.order[depth - 1], bytes = bytes } or nil
end

---How many indices of the blocked range fit in cache.
---@param blocking Blocking
---@param row Range the one in lanes
---@return Expr
function locality.block_size(blocking, row)
  local budget = machines.second_level_bytes // 2 // blocking.bytes
  return ir.call("max", ir.div(budget, ir.call("max", affine.normal(ir.sub(row.hi, row.lo)), 1)), 8)
end

return locality
