-- Scalar replacement within an iteration: an element that is stored several times, or stored and read back, lives in a
-- variable and is stored once. An argument that may be the same view sees that variable through a test of the two.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local MOST_ACCESSES = 200

---@class Forwarding
---@field place Expr
---@field var Var
---@field state "unset"|"set"|"maybe" whether the variable holds the element, on the path in hand
---@field tests integer
---@field saved integer accesses that the variable replaces
---@field failed? boolean
local Forwarding = {}
Forwarding.__index = Forwarding

---Whether an access is to the element; or, through a twin, is so if this condition holds.
---@param other Expr
---@return boolean is_element, Expr? condition
function Forwarding:relation(other)
  local own, buffer = self.place, other.buffer
  if ir.key(other) == ir.key(own) then return true end
  if self.state == "unset" or not accesses.may_meet(own, other) then return false end
  local alike = buffer.array ~= own.buffer.array and #other == #own and not (buffer.inner or buffer.flat)
  for dimension, subscript in ipairs(own) do alike = alike and affine.difference(subscript, other[dimension]) == 0 end
  if alike and buffer.byte_offset ~= own.buffer.byte_offset then return false end
  self.failed, self.tests = self.failed or not alike or self.state == "maybe", self.tests + 1
  return false, ir.intrinsic("same_view", ir.first_element(own.buffer), ir.first_element(buffer))
end

---@param expr Expr
---@return Expr
function Forwarding:value(expr)
  if expr.operation == "same_view" then return expr end
  expr = walk.map_operands(expr, function(operand) return self:value(operand) end)
  if expr.tag ~= "load" or self.state == "unset" then return expr end
  local is_element, condition = self:relation(expr)
  if not is_element then return condition and ir.select(condition, self.var, expr) or expr end
  self.failed, self.saved = self.failed or self.state == "maybe", self.saved + 1
  return ir.expr(self.var)
end

---@param stmt Stmt
---@return Stmt[]
function Forwarding:store(stmt)
  local value, place = self:value(stmt.value), walk.map_operands(stmt.place, function(each) return self:value(each) end)
  local is_element, condition = self:relation(place)
  if is_element then
    self.state, self.saved = "set", self.saved + 1
    return { ir.set(self.var, value) }
  end
  local stmts = {}
  if condition then
    value = ir.named(stmts, "value", value)
    ir.append(stmts, ir.set(self.var, ir.select(condition, value, self.var)))
  end
  return ir.append(stmts, ir.with(stmt, { place = place, value = value }))
end

---@param stmts Stmt[]
---@return Stmt[]
function Forwarding:block(stmts)
  local result = {}
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "store" then
      ir.append(result, self:store(stmt))
    elseif stmt.tag == "let" or stmt.tag == "assign" then
      ir.append(result, walk.map_stmt(stmt, function(expr) return self:value(expr) end))
    elseif stmt.tag == "if" then
      local condition, before = self:value(stmt.condition), self.state
      local yes, after_yes = self:block(stmt.yes), self.state
      self.state = before
      ir.append(result, ir.with(stmt, { condition = condition, yes = yes, no = self:block(stmt.no) }))
      if self.state ~= after_yes then self.state = "maybe" end
    else
      for _, access in ipairs(accesses.of { stmt }) do
        self.failed = self.failed or accesses.may_meet(self.place, access.place)
      end
      ir.append(result, stmt)
    end
  end
  return result
end

---Statements with one element in a variable from the first that stores to it to the last that touches it.
---@param stmts Stmt[]
---@param place Expr
---@param first integer
---@param last integer
---@param most_tests integer
---@return Stmt[]?
local function forwarded(stmts, place, first, last, most_tests)
  local region = table.move(stmts, first, last, 1, {})
  local facts = effects.of(region)
  if facts.escapes or not effects.known_ahead(place, facts.declared) then return nil end
  for _, subscript in ipairs(place) do
    if effects.mentions(subscript, facts.written) then return nil end
  end
  local var = ir.var(place.buffer.name .. "_value", place.type)
  local self = setmetatable({ place = place, var = var, state = "unset", tests = 0, saved = 0 }, Forwarding)
  region = self:block(region)
  if self.failed or self.state ~= "set" or self.saved < 2 or self.tests > most_tests then return nil end
  local result = ir.append(table.move(stmts, 1, first - 1, 1, {}), ir.let(var), region, ir.set(place, var))
  return table.move(stmts, last + 1, #stmts, #result + 1, result)
end

---The elements of arguments that statements store to and touch again, each with the span of statements that do.
---@param stmts Stmt[]
---@return { place: Expr, first: integer, last: integer, uses: integer }[]
local function candidates(stmts)
  local list, by_key, count = {}, {}, 0
  for position, stmt in ipairs(stmts) do
    for _, access in ipairs(accesses.of { stmt }) do
      local place, key = access.place, ir.key(access.place)
      if access.write and not by_key[key] and place.buffer.array and not (place.buffer.inner or place.buffer.flat) then
        by_key[key] = { place = place, first = position, uses = 0 }
        table.insert(list, by_key[key])
      end
      local found = by_key[key]
      if found then
        found.last, found.uses, found.place = position, found.uses + 1, checks.either(found.place, place)
      end
      count = count + 1
    end
  end
  return count <= MOST_ACCESSES and list or {}
end

---@param stmts Stmt[]
---@param most_tests integer of whether another access meets an element
---@return Stmt[]
local function forward_stores(stmts, most_tests)
  local tried, changed = {}, true
  while changed do
    changed = false
    local list = candidates(stmts)
    for _, found in ipairs(list) do
      local key = ir.key(found.place)
      local result = not (changed or tried[key]) and found.uses > 1
        and forwarded(stmts, found.place, found.first, found.last, most_tests)
      tried[key] = tried[key] or not changed
      if result then stmts, changed = result, true end
    end
  end
  local function inside(block) return forward_stores(block, most_tests) end
  return walk.map(stmts, function(stmt) return walk.map_stmt(stmt, nil, inside) end)
end

return forward_stores
