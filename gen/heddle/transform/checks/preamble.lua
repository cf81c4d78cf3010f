-- The tests that go ahead of one statement of a driver. Those that are alike are merged.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local checks = require("heddle.ir.checks")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local sites = require("heddle.ir.sites")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---The indices that one subscript of an access may have: lo..lo + extent.
---@class Span
---@field access Access
---@field dimension integer
---@field lo Expr
---@field extent Expr

---A check of one span, for all the subscripts that differ by a constant.
---@class Demand
---@field reach Reach
---@field least integer added to the first index
---@field greatest integer added to the last
---@field span Span
---@field shared? boolean by accesses that are written differently

---@class Preamble
---@field private groups { guard: System, [integer]: Demand|Stmt }[]
---@field private flags { var: Var, tests: System[] }[]
---@field private values Stmt[]
---@field private by_key table<any, table>
local Preamble = {}
Preamble.__index = Preamble

---@return Preamble
function Preamble.new()
  return setmetatable({ groups = {}, flags = {}, values = {}, by_key = {} }, Preamble)
end

---@param forms Affine[]
---@return string
local function key_of(forms)
  return table.concat(walk.map(forms, function(form) return affine.key(form) .. "+" .. form.constant end), ",")
end

---@private
---@param guard System
---@param key string tells it from others under that guard
---@param item Demand|Stmt
---@return any item or the like one that came first
function Preamble:under(guard, key, item)
  local own = key_of(guard)
  key = own .. ";" .. key
  if self.by_key[key] or inequalities.is_contradiction(guard) then return self.by_key[key] or item end
  if not self.by_key[own] then
    self.by_key[own] = { guard = guard }
    table.insert(self.groups, self.by_key[own])
  end
  self.by_key[key] = item
  table.insert(self.by_key[own], item)
  return item
end

---@param check Stmt
function Preamble:add(check)
  table.insert(self.groups, { guard = {}, check })
end

---Refuses a call in which a subscript leaves its span.
---@param corners Reach[] each with a `shift`
---@param span Span
function Preamble:demand(corners, span)
  for _, corner in ipairs(corners) do
    local key = table.concat({ key_of(corner.first), key_of(corner.last), ir.key(span.lo), ir.key(span.extent) }, ";")
    local shift = corner.shift or 0
    local demand = self:under(corner.guard, key, { reach = corner, least = shift, greatest = shift, span = span })
    demand.shared = demand.shared or shift ~= demand.least
    demand.least, demand.greatest = math.min(demand.least, shift), math.max(demand.greatest, shift)
  end
end

---Refuses a call in which a divisor is zero.
---@param guard System
---@param division Division
function Preamble:divisor(guard, division)
  local site = sites.line(division.node.loc --[[@as Location]])
  self:under(guard, ir.key(division.divisor), checks.nonzero(bounds.untrapped(division.divisor), site))
end

---A variable that is true unless some tests pass, and with them the others of their launch.
---@param tests System[] each passes if any of its rows holds
---@param launch Launch
---@return Expr
function Preamble:flag(tests, launch)
  if not self.by_key[launch] then
    self.by_key[launch] = { var = ir.var("may_stray", types.bool), tests = {} }
    table.insert(self.flags, self.by_key[launch])
  end
  local flag = self.by_key[launch]
  table.move(tests, 1, #tests, #flag.tests + 1, flag.tests)
  return ir.expr(flag.var)
end

---A value that the driver works out for its launches.
---@param name string
---@param value Expr
---@return Expr
function Preamble:value(name, value)
  local key = "value " .. ir.key(value)
  self.by_key[key] = self.by_key[key] or ir.named(self.values, name, value)
  return self.by_key[key]
end

---@param demand Demand
---@return Stmt
local function index_check(demand)
  local span, place = demand.span, demand.span.access.place
  if demand.shared then place = ir.with(place, { text = (place.buffer.array or place.buffer).name }) end
  return ir.perform("check_indices",
    bounds.extreme("max", demand.reach.first, demand.least), bounds.extreme("min", demand.reach.last, demand.greatest),
    bounds.untrapped(span.lo), bounds.untrapped(span.extent), ir.text(sites.access(place)), span.dimension - 1)
end

---@param turns Substitution see Footprint
---@return Stmt[]
function Preamble:statements(turns)
  local stmts = {}
  for _, group in ipairs(self.groups) do
    local own = walk.map(group, function(item) return item.tag and item or index_check(item --[[@as Demand]]) end)
    ir.append(stmts, group.guard[1] and ir.when(bounds.condition(group.guard), own) or own)
  end
  stmts = walk.clone(stmts, turns)
  for _, flag in ipairs(self.flags) do
    ir.append(stmts, ir.let(flag.var, walk.substitute(ir.unary("!", bounds.all_of_any(flag.tests)), turns)))
  end
  for _, let in ipairs(self.values) do ir.append(stmts, ir.let(let.var, walk.substitute(let.value, turns))) end
  return stmts
end

return Preamble
