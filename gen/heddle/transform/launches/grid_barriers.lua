-- Which launches of a resident loop must wait for the whole grid. A launch need not wait for an earlier one if they
-- touch nothing in common, or only elements that the same thread has in both: loops over the same ranges are dealt
-- alike. This is a forward data-flow analysis of the accesses made since the last barrier.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@class GridAccess
---@field buffer Buffer
---@field write boolean
---@field owner? string shared by the accesses in which each element belongs to the same thread

---@class BarrierPlacer
---@field varying table<Var|Buffer, "written"|"declared"> what the loop declares or changes
---@field summaries table<Launch, GridAccess[]>
---@field waits table<Launch, boolean>
---@field leaving table<table, table<GridAccess, boolean>> by label: what is pending at the exits to it
local Placer = {}
Placer.__index = Placer

---The dimension whose subscript is a multiple of one index, plus what never changes.
---@param place Expr
---@param index Var
---@param definitions Definitions
---@return string?
function Placer:pinned(place, index, definitions)
  for dimension, subscript in ipairs(place) do
    local form = affine.of(subscript, definitions)
    local factor = affine.factor(form, index)
    local rest = affine.replaced(form, index, affine.of(0))
    if factor ~= 0 and not effects.mentions(affine.expr(rest), self.varying) then
      return ("%d:%d*%s%+d"):format(dimension, factor, affine.key(rest), rest.constant)
    end
  end
end

---@param place Expr
---@param loop Stmt
---@param definitions Definitions
---@return string?
function Placer:owner(place, loop, definitions)
  if place.buffer.inner or self.varying[place.buffer] == "declared" then return nil end
  local parts = { place.buffer.flat and "flat" or "" }
  for _, range in ipairs(loop.ranges) do
    local pinned = self:pinned(place, range.var, definitions)
    for _, bound in ipairs { range.lo, range.hi, range.step } do
      if not pinned or effects.mentions(bound, self.varying) then return nil end
      table.insert(parts, ir.key(bound))
    end
    table.insert(parts, pinned)
  end
  return table.concat(parts, " ")
end

---@param launch Launch
---@return GridAccess[]
function Placer:summary(launch)
  if self.summaries[launch] then return self.summaries[launch] end
  local list, seen, definitions = {}, {}, effects.definitions(launch.body)
  for _, access in ipairs(accesses.of(launch.body)) do
    local buffer = access.place.buffer
    if buffer.space == "argument" then
      local owner = launch.kind == "forall" and self:owner(access.place, launch.body[1], definitions) or nil
      local key = ("%d %s %s"):format(buffer.id, access.write, owner)
      if not seen[key] then table.insert(list, { buffer = buffer, write = access.write, owner = owner }) end
      seen[key] = true
    end
  end
  self.summaries[launch] = list
  return list
end

---An array that the loop itself declares may be another one in each turn, as after a `swap`.
---@param buffer Buffer
---@return boolean
function Placer:moves(buffer)
  return self.varying[buffer] == "declared" and not buffer.inner
end

---@param a GridAccess
---@param b GridAccess
---@return boolean
function Placer:conflict(a, b)
  if not a.write and not b.write then return false end
  if self:moves(a.buffer) or self:moves(b.buffer) then return true end
  return aliasing.may_share(a.buffer, b.buffer) and (not a.owner or a.owner ~= b.owner)
end

---@param ... table<GridAccess, boolean>
---@return table<GridAccess, boolean> union, integer size
local function union(...)
  local all, size = {}, 0
  for _, set in ipairs { ... } do
    for access in pairs(set) do
      if not all[access] then all[access], size = true, size + 1 end
    end
  end
  return all, size
end

-- Stands for a `require`, on which anything later may rely.
local PROMISE = { write = true }

---@param launch Launch
---@param pending table<GridAccess, boolean>
---@return table<GridAccess, boolean>
function Placer:launch(launch, pending)
  local own = {}
  for _, access in ipairs(self:summary(launch)) do
    own[access] = true
    for earlier in pairs(pending) do
      if earlier == PROMISE or self:conflict(access, earlier) then self.waits[launch] = true end
    end
  end
  -- Joining a total is a barrier too.
  if launch.kind == "forall" and #(launch.body[1].carries or {}) > 0 then return {} end
  own[PROMISE] = walk.find(launch.body, function(stmt) return stmt.tag == "check" end) and true or nil
  return self.waits[launch] and own or (union(pending, own))
end

---@param stmts Stmt[]
---@param pending table<GridAccess, boolean> before them
---@return table<GridAccess, boolean> after
function Placer:block(stmts, pending)
  for _, stmt in ipairs(stmts) do
    if stmt.launch then
      pending = self:launch(stmt.launch, pending)
    elseif stmt.tag == "if" then
      pending = union(self:block(stmt.yes, pending), self:block(stmt.no, pending))
    elseif stmt.tag == "exit" then
      self.leaving[stmt.label], pending = union(self.leaving[stmt.label] or {}, pending), {}
    elseif stmt.tag == "block" then
      pending = self:block(stmt.body, pending)
      pending = union(pending, self.leaving[stmt.label] or {})
    elseif stmt.body then
      local size = select(2, union(pending))
      repeat
        local before = size
        pending, size = union(pending, self:block(stmt.body, pending))
      until size == before
    end
  end
  return pending
end

---@param stmts Stmt[] serial code and its launches, whose ranges are in the order in which they are dealt
---@param opened Effects of the same with each launch opened
---@return table<Launch, boolean> those that need a barrier before them
return function(stmts, opened)
  local self = setmetatable({ varying = {}, summaries = {}, waits = {}, leaving = {} }, Placer)
  for name in pairs(opened.written) do self.varying[name] = "written" end
  for name in pairs(opened.declared) do self.varying[name] = "declared" end
  self:block(stmts, {})
  return self.waits
end
