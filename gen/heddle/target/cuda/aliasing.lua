-- Which arguments of a launch may be the same memory. A call lets a written array share elements with another only if
-- both are one view and every access to either, within a parallel statement, has the same subscripts.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.analysis.effects")
local walk = require("heddle.ir.walk")

local aliasing = {}

---@class Sharing
---@field written Buffer[]
---@field subscripts table<Array, string|false> the one list that all accesses to an array use, if there is one

---@type table<Launch, Sharing>
local known = setmetatable({}, { __mode = "k" })

---@param launch Launch
---@return Sharing
local function sharing(launch)
  if known[launch] then return known[launch] end
  local found, seen, lanes = { written = {}, subscripts = {} }, {}, {}
  local definitions = effects.definitions(launch.body)
  -- One span is written alike wherever it stands, but each use has loops of its own over the lanes.
  walk.stmts(launch.body, function(stmt)
    for _, range in ipairs(stmt.lanes and stmt.ranges or {}) do lanes[range.var] = true end
  end)
  local function key(subscript)
    local form = affine.of(subscript, definitions)
    for _, term in ipairs(form.terms) do
      if not term.atom.var or lanes[term.atom.var] then return "*" end
    end
    return affine.key(form) .. "+" .. form.constant
  end
  for _, access in ipairs(accesses.of(launch.body)) do
    local place, buffer = access.place, access.place.buffer
    if buffer.space == "argument" then
      local keys = table.concat(walk.map(place, key), ",", 1, math.min(#place, #buffer.array.extents))
      local earlier = found.subscripts[buffer.array]
      found.subscripts[buffer.array] = (earlier == nil or earlier == keys) and keys
      if access.write and not seen[buffer] then seen[buffer], found.written[#found.written + 1] = true, buffer end
    end
  end
  known[launch] = found
  return found
end

---Whether a store to one buffer may change the other.
---@param launch Launch
---@param a Buffer
---@param b Buffer
---@return boolean
function aliasing.may_share(launch, a, b)
  if not effects.may_alias(a, b) then return false end
  if a == b or a.array == b.array then return true end
  if launch.distinct or launch.kind == "serial" then return not launch.distinct end
  if a.flat or b.flat or a.inner or b.inner then return true end
  local subscripts = sharing(launch).subscripts
  return subscripts[a.array] and subscripts[a.array] == subscripts[b.array] or false
end

---Whether nothing that the launch does can change an argument's buffer.
---@param launch Launch
---@param buffer Buffer
---@return boolean
function aliasing.is_steady(launch, buffer)
  for _, written in ipairs(sharing(launch).written) do
    if aliasing.may_share(launch, buffer, written) then return false end
  end
  return buffer.space == "argument"
end

---Whether a pointer may be `__restrict__`. One that a league writes may not: its members talk through it.
---@param launch Launch
---@param buffer Buffer
---@return boolean
function aliasing.is_restricted(launch, buffer)
  if aliasing.is_steady(launch, buffer) then return true end
  if launch.kind ~= "forall" or buffer.space ~= "argument" then return false end
  for _, other in ipairs(launch.buffers) do
    if other ~= buffer and aliasing.may_share(launch, buffer, other) then return false end
  end
  return true
end

return aliasing
