-- How a loop meets the caches: what runs along its index, what it only writes, and what a stencil reads again.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local locality = {}

---The likely bytes of the local arrays that a loop's body declares, or that it reduces into.
---@param loop Stmt
---@return number
function locality.local_bytes(loop)
  local bytes = 0
  local function add(buffer)
    local size = buffer.element.bytes + 0.0
    for _, extent in ipairs(buffer.extents) do size = size * (ir.integer(extent) or accesses.USUAL_EXTENT // 2) end
    bytes = bytes + size
  end
  walk.stmts(loop.body, function(stmt)
    if stmt.tag == "alloc" then add(stmt.buffer) end
  end)
  for _, of in ipairs(loop.carries or {}) do
    for _, part in ipairs(of.parts) do
      if part.tag == "buffer" then add(part) end
    end
  end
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

---@param expr Expr
---@return boolean
local function is_load(expr)
  return expr.tag == "load"
end

---How many arrays a body walks in rows of their own for each value of `var`. To look things up in a row is no walk.
---@param body Stmt[]
---@param var Var
---@return integer
function locality.rows_apart(body, var)
  local count, seen = 0, {}
  for _, access in ipairs(accesses.of(body)) do
    local buffer = access.place.buffer
    local distance = accesses.distance(access.place, var)
    local is_apart = distance >= accesses.USUAL_EXTENT and distance < math.huge
    for _, subscript in ipairs(access.place) do is_apart = is_apart and not walk.contains(subscript, is_load) end
    if is_apart and not seen[buffer] then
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

---Whether statements store to an argument's element that they also read.
---@param stmts Stmt[]
---@return boolean
function locality.updates_in_place(stmts)
  local uses = {}
  for _, access in ipairs(accesses.of(stmts)) do
    local key = access.place.buffer.array and ir.key(access.place)
    if key and uses[key] ~= nil and uses[key] ~= access.write then return true end
    if key then uses[key] = access.write end
  end
  return false
end

---The places that a body overwrites line after line, and never reads. Their subscripts mean the same ahead of the loop.
---@param body Stmt[]
---@param range Range
---@return Expr[]
function locality.streamable(body, range)
  local declared, along, places = effects.of(body).declared, variation(body, range), {}
  local definitions, written_only = effects.definitions(body), locality.written_only(body)
  for _, stmt in ipairs(body) do
    local array = stmt.tag == "store" and stmt.place.buffer.array
    local place = array and written_only[array] and effects.written_out(stmt.place, definitions)
    local stride = place and effects.known_ahead(place, declared) and along:address_stride(place)
    if stride and ir.integer(stride) == 1 then table.insert(places, place) end
  end
  return places
end

---A stencil reads each plane again at the next values of `var`. This is what one point keeps in cache until then, if
---anything is read again.
---@param body Stmt[] with its loops over neighbours written out
---@param var Var
---@return integer? bytes
function locality.reused_planes(body, var)
  local planes, arrays, bytes = {}, 0, 0
  for _, access in ipairs(accesses.of(body)) do
    local buffer = access.place.buffer
    for _, subscript in ipairs(access.place) do
      local form = affine.of(subscript)
      if affine.factor(form, var) ~= 0 then
        if not planes[buffer] then planes[buffer], arrays = {}, arrays + buffer.element.bytes end
        if not planes[buffer][form.constant] then bytes = bytes + buffer.element.bytes end
        planes[buffer][form.constant] = true
      end
    end
  end
  return bytes > arrays and bytes or nil
end

return locality
