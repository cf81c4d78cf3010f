-- What a call checks. An access that is in bounds by its form needs nothing. One that is unconditional and affine is
-- checked once, as early in the driver as its bounds are known. Every other one is marked `unchecked`.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local footprint = require("heddle.analysis.footprint")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local reach = require("heddle.analysis.reach")
local sites = require("heddle.ir.sites")
local walk = require("heddle.ir.walk")

---A check of one dimension, for all the accesses whose subscripts differ by a constant.
---@class Demand
---@field reach Reach
---@field least integer added to the first index
---@field greatest integer added to the last
---@field access Access
---@field dimension integer
---@field shared? boolean by accesses that are written differently

---The checks that go ahead of one statement of the driver.
---@class Slot
---@field [integer] Stmt|{ guard: System, [integer]: Demand }
---@field by_key table<string, table>

---@class Checker
---@field slots table<Stmt, Slot>
---@field turns Substitution see Footprint
---@field moved table<Stmt, boolean>
---@field cache table<table, table> by region, statement or list
local Checker = {}
Checker.__index = Checker

---@generic T
---@param owner table
---@param key string
---@param compute fun(): T
---@return T
function Checker:memo(owner, key, compute)
  self.cache[owner] = self.cache[owner] or {}
  if self.cache[owner][key] == nil then self.cache[owner][key] = compute() or false end
  return self.cache[owner][key]
end

---@param stmt Stmt
---@return table<Var|Buffer, boolean> what it declares or writes, also inside its launches
function Checker:changes(stmt)
  return self:memo(stmt, "changes", function()
    local changed = {}
    local function add(stmts)
      local facts = effects.of(stmts)
      for name in pairs(facts.written) do changed[name] = true end
      for name in pairs(facts.declared) do changed[name] = true end
    end
    add { stmt }
    walk.stmts({ stmt }, function(inner)
      if inner.launch then add(inner.launch.body) end
    end)
    return changed
  end)
end

---For each name, the positions in a list that change it; and for each position, the next that starts a launch.
---@param list Stmt[]
---@return { changes: table<table, integer[]>, launch: integer[] }
function Checker:timeline(list)
  return self:memo(list, "timeline", function()
    local changes, launch = {}, { [#list + 1] = #list + 1 }
    for position = #list, 1, -1 do
      for name in pairs(self:changes(list[position])) do
        changes[name] = changes[name] or {}
        table.insert(changes[name], position)
      end
      launch[position] = walk.find({ list[position] }, function(stmt) return stmt.launch end) and position
        or launch[position + 1]
    end
    return { changes = changes, launch = launch }
  end)
end

---The first position from which some expressions have the values that they have throughout a site's statement.
---@param site Site
---@param exprs Expr[]
---@return integer? position 0 if they have them outside the site's list too
function Checker:earliest(site, exprs)
  local changes, earliest, known = self:timeline(site.list).changes, site.floor > 1 and site.floor or 0, true
  for _, root in ipairs(exprs) do
    walk.expr(root, function(expr)
      known = known and expr.tag ~= "load"
      for _, position in ipairs(changes[expr.var] or {}) do
        known = known and position ~= site.position
        if position < site.position then
          earliest = math.max(earliest, position + 1)
          break
        end
      end
    end)
  end
  return known and earliest or nil
end

---Moves something out of the driver's blocks and loops for as long as `attempt` can express it there. It then goes
---just ahead of the first launch that it can precede, so that the author's own checks keep their order.
---@generic T
---@param site Site
---@param attempt fun(site: Site): T?, Expr[]
---@return T? result, Stmt anchor
function Checker:hoisted(site, attempt)
  local best, anchor
  while site do
    local result, exprs = attempt(site)
    local earliest = result and self:earliest(site, exprs)
    if not earliest then break end
    best, anchor = result, site.list[math.min(self:timeline(site.list).launch[math.max(earliest, 1)], site.position)]
    if earliest > 0 then break end
    site = site.parent
  end
  return best, anchor
end

---@param anchor Stmt
---@return Slot
function Checker:slot(anchor)
  self.slots[anchor] = self.slots[anchor] or { by_key = {} }
  return self.slots[anchor]
end

---@param forms Affine[]
---@return string
local function key_of(forms)
  return table.concat(walk.map(forms, function(form) return affine.key(form) .. "+" .. form.constant end), ",")
end

---@param anchor Stmt
---@param found Reach
---@param shift integer
---@param access Access
---@param dimension integer
function Checker:demand(anchor, found, shift, access, dimension)
  if inequalities.is_contradiction(found.guard) then return end
  local slot, guard = self:slot(anchor), key_of(found.guard)
  if not slot.by_key[guard] then
    slot.by_key[guard] = { guard = found.guard }
    slot[#slot + 1] = slot.by_key[guard]
  end
  local key = table.concat({
    guard, key_of(found.first), key_of(found.last), ir.key(access.lows[dimension]), ir.key(access.extents[dimension]),
  }, ";")
  local demand = slot.by_key[key]
  if not demand then
    demand = { reach = found, least = shift, greatest = shift, access = access, dimension = dimension }
    slot.by_key[key] = demand
    table.insert(slot.by_key[guard], demand)
  end
  demand.shared = demand.shared or shift ~= demand.least
  demand.least, demand.greatest = math.min(demand.least, shift), math.max(demand.greatest, shift)
end

---@param access Access
---@param dimension integer
---@return boolean
function Checker:is_in_bounds(access, dimension)
  local subscript, lo, extent = access.subscripts[dimension], access.lows[dimension], access.extents[dimension]
  local region = access.region
  while region.parent and #region.indices == 0 and not region.facts do region = region.parent --[[@as Region]] end
  return self:memo(region, ir.key(subscript) .. ir.key(lo) .. ir.key(extent), function()
    local known = footprint.known(region)
    local position = inequalities.at_least(reach.form(subscript, known), affine.of(lo))
    return inequalities.implies(known, position)
      and inequalities.implies(known, inequalities.at_least(affine.of(extent), position, 1))
  end)
end

---Has the driver check one dimension of an access, if it can.
---@param access Access
---@param dimension integer
---@return boolean
function Checker:cover(access, dimension)
  local subscript = access.subscripts[dimension]
  local parts, anchor = self:hoisted(access.site, function(site)
    local indices = reach.indices(access.region, site.region, subscript)
    local found, exprs = {}, { access.lows[dimension], access.extents[dimension] }
    for position, corner in ipairs(indices and reach.corners(subscript, indices) or {}) do
      local form = reach.form(corner, footprint.known(access.region))
      local own = self:memo(access.region, ("%d %s"):format(#indices, affine.key(form)), function()
        return reach.of({ constant = 0, terms = form.terms }, indices --[[@as Index[] ]])
      end)
      if not own then return nil, {} end
      found[position] = { reach = own, shift = form.constant }
      for _, row in ipairs(ir.append({}, own.guard, own.first, own.last)) do
        for _, term in ipairs(row.terms) do exprs[#exprs + 1] = term.atom end
      end
    end
    return #found > 0 and found or nil, exprs
  end)
  for _, part in ipairs(parts or {}) do self:demand(anchor, part.reach, part.shift, access, dimension) end
  return parts ~= nil
end

---Moves a check of the driver ahead of the launches that it does not depend on.
---@param check { stmt: Stmt, region: Region, site: Site, expanded: Stmt }
function Checker:advance(check)
  local exprs = { check.expanded.condition, table.unpack(check.expanded.operands or {}) }
  local _, anchor = self:hoisted(check.site, function(site)
    local indices = reach.indices(check.region, site.region, exprs[1])
    return indices and #indices == 0 or nil, exprs
  end)
  if not anchor or anchor == check.stmt then return end
  self.moved[check.stmt] = true
  table.insert(self:slot(anchor), walk.map_stmt(check.expanded, bounds.untrapped))
end

---@param demand Demand
---@return Stmt
local function index_check(demand)
  local access, dimension, place = demand.access, demand.dimension, demand.access.place
  local site = demand.shared and sites.access(ir.with(place, { text = (place.buffer.array or place.buffer).name }))
    or sites.access(place)
  return ir.perform("check_indices",
    bounds.extreme("max", demand.reach.first, demand.least), bounds.extreme("min", demand.reach.last, demand.greatest),
    bounds.untrapped(access.lows[dimension]), bounds.untrapped(access.extents[dimension]), ir.text(site), dimension - 1)
end

---@param stmts Stmt[]
---@return Stmt[]
function Checker:rebuilt(stmts)
  local result = {}
  for _, stmt in ipairs(stmts) do
    for _, item in ipairs(self.slots[stmt] or {}) do
      local checks = item.guard and walk.map(item, index_check) or { item }
      if #(item.guard or {}) > 0 then checks = { ir.when(bounds.condition(item.guard), checks) } end
      ir.append(result, (walk.clone(checks, self.turns)))
    end
    if not self.moved[stmt] then
      ir.append(result, walk.map_stmt(stmt, nil, function(block) return self:rebuilt(block) end))
    end
  end
  return result
end

---@param access Access
---@param dimension integer
---@return string
local function element_key(access, dimension)
  local form = affine.of(access.subscripts[dimension])
  return key_of { form } .. ir.key(access.lows[dimension]) .. ir.key(access.extents[dimension])
end

---A marked access reads its buffer's extents too, so what is cached on it and on the expressions round it is stale.
---@param stmts Stmt[]
local function forget_names(stmts)
  walk.exprs(stmts, function(expr) expr.names = nil end)
  walk.stmts(stmts, function(stmt)
    if stmt.launch then forget_names(stmt.launch.body) end
  end)
end

---@param facts Footprint its accesses are marked in place
---@param kernel string its name
---@return Stmt[] driver
return function(facts, kernel)
  local self = setmetatable({ slots = {}, moved = {}, cache = {}, turns = facts.turns }, Checker)
  for _, check in ipairs(facts.checks) do self:advance(check) end

  -- A conditional access is safe too where an unconditional one in the same launch has the same subscript.
  local covered, open = {}, {}
  for _, access in ipairs(facts.accesses) do
    for dimension = 1, #access.subscripts do
      if not self:is_in_bounds(access, dimension) then
        if not self:cover(access, dimension) then
          open[#open + 1] = { access = access, key = element_key(access, dimension) }
        elseif access.site.region ~= access.region then
          covered[access.region] = covered[access.region] or {}
          covered[access.region][element_key(access, dimension)] = true
        end
      end
    end
  end
  for _, item in ipairs(open) do
    local region = item.access.region
    while region and not (covered[region] or {})[item.key] do region = region.parent end
    if not region then item.access.place.unchecked = kernel .. ": " .. sites.access(item.access.place) end
  end
  forget_names(facts.body)
  return self:rebuilt(facts.body)
end
