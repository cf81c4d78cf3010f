-- The accesses that a league's statements make to shared memory, and which pairs of them need a barrier in between
-- for uniform stores and dealt loops to behave as if one thread ran them in order.
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local uniformity = require("heddle.analysis.uniformity")
local walk = require("heddle.ir.walk")

local hazards = {}

---@class SharedAccess
---@field place Expr
---@field writes boolean
---@field commutes? string the operation of an atomic whose result is not used
---@field ordered boolean made by a uniform store or a dealt loop
---@field owner? string accesses with one owner meet at an element only within one member

---What lies round an access.
---@class Setting
---@field ordered? boolean
---@field owner? string
---@field loop? Stmt the enclosing loop that is dealt to threads

---@class Hazards
---@field private options SynchroniseOptions
---@field private inner table<Var|Buffer, boolean> what the league declares
---@field private changed Buffer[] what it writes
local Hazards = {}
Hazards.__index = Hazards

---@param buffer Buffer
---@return boolean
function hazards.is_shared(buffer)
  return buffer.space == "argument" or buffer.space == "scratch"
end

---@param league Stmt
---@param options SynchroniseOptions
---@return Hazards
function hazards.of(league, options)
  local facts, changed = effects.of { league }, {}
  for name in pairs(facts.written) do changed[#changed + 1] = name.tag == "buffer" and name or nil end
  return setmetatable({ options = options, inner = facts.declared, changed = changed }, Hazards)
end

---Two loops of one shape are dealt alike, so an element that each reaches from the same iteration has one owner.
---@param loop Stmt
---@param place Expr
---@return string?
function Hazards:owner(loop, place)
  local group, order = loop.group, self.options.order
  order = group.order or type(order) == "function" and order(loop) or order
  if not order or place.buffer.inner then return nil end
  local keys = { group.origin, order, group.order and #group.index or 1 }
  for _, range in ipairs(loop.ranges) do
    for _, bound in ipairs { range.lo, range.hi, range.step } do
      if effects.mentions(bound, self.inner) or not effects.harmless(bound) then return nil end
      keys[#keys + 1] = ir.key(bound)
    end
    local found
    for dimension, subscript in ipairs(place) do
      local shift = not found and affine.difference(subscript, range.var)
      if shift then found = ("%d%+d"):format(dimension, shift) end
    end
    if not found then return nil end
    keys[#keys + 1] = found
  end
  return table.concat(keys, " ") .. (place.buffer.flat and " flat" or "")
end

---The accesses of a statement's own expressions.
---@param stmt Stmt
---@param setting Setting
---@param list SharedAccess[] gets them
---@return SharedAccess[] list
function Hazards:own(stmt, setting, list)
  local function add(place, writes)
    local buffer = place.buffer
    if not hazards.is_shared(buffer) or not aliasing.meets_any(buffer, self.changed) then return end
    list[#list + 1] = {
      place = place, writes = writes, ordered = setting.ordered or false,
      commutes = writes and stmt.tag == "atomic" and not stmt.result and not stmt.expected and stmt.op ~= "exchange"
        and stmt.op or nil,
      owner = setting.owner or setting.loop and self:owner(setting.loop, place),
    }
  end
  walk.values(stmt, function(root, field)
    walk.expr(root, function(expr)
      if expr.tag == "load" then add(expr, expr == root and field == "place") end
    end)
  end)
  return list
end

---All the accesses under some statements. A statement that only one member runs has that member as its `owner`.
---@param stmts Stmt[]
---@param setting Setting
---@param list SharedAccess[] gets them
---@return SharedAccess[] list
function Hazards:all(stmts, setting, list)
  for _, stmt in ipairs(stmts) do
    self:own(stmt, setting, list)
    local inner = setting
    if stmt.owner then
      inner = { ordered = true, owner = stmt.owner }
    elseif uniformity.is_dealt(stmt) and stmt.group.unit ~= "team" then
      inner = { ordered = true, loop = stmt.group.unit == "thread" and stmt or nil }
    end
    for _, block in ipairs(walk.blocks(stmt)) do self:all(block, inner, list) end
  end
  return list
end

---Whether any of the `earlier` accesses must be over before one of the `later` ones starts.
---@param earlier SharedAccess[]
---@param later SharedAccess[]
---@param matters? fun(write: SharedAccess): boolean
---@return boolean
function Hazards:between(earlier, later, matters)
  for _, a in ipairs(earlier) do
    for _, b in ipairs(later) do
      if a.ordered or b.ordered then
        if self.options.every then return true end
        local write = a.writes and a or b.writes and b
        if write and not (a.owner and a.owner == b.owner) and not (a.commutes and a.commutes == b.commutes)
          and (not matters or matters(write))
          and aliasing.may_share(a.place.buffer, b.place.buffer)
          and uniformity.may_coincide(a.place, b.place) then
          return true
        end
      end
    end
  end
  return false
end

---The iterations of a forall are independent, so they can meet only in memory that they all reuse: scratch, and
---elements that they name without their indices.
---@param loop Stmt
---@return fun(write: { place: Expr }): boolean
function hazards.reused_by(loop)
  local derived = {}
  for _, range in ipairs(loop.ranges) do derived[range.var] = true end
  walk.stmts(loop.body, function(stmt)
    walk.values(stmt, function(expr)
      for _, name in ipairs(effects.mentions(expr, derived) and walk.declared(stmt) or {}) do derived[name] = true end
    end)
  end)
  return function(write)
    return write.place.buffer.space == "scratch" or not effects.mentions(write.place, derived)
  end
end

return hazards
