-- Code motion in a driver: the earliest place at which a test can stand.
local effects = require("heddle.ir.effects")
local walk = require("heddle.ir.walk")

---@class Hoister
---@field private cache table<table, table> by region, statement or list
local Hoister = {}
Hoister.__index = Hoister

---@return Hoister
function Hoister.new()
  return setmetatable({ cache = {} }, Hoister)
end

---@generic T
---@param owner table
---@param key string
---@param compute fun(): T
---@return T
function Hoister:memo(owner, key, compute)
  self.cache[owner] = self.cache[owner] or {}
  if self.cache[owner][key] == nil then self.cache[owner][key] = compute() or false end
  return self.cache[owner][key]
end

---@param stmt Stmt
---@return table<Var|Buffer, boolean> what it declares or writes, also inside its launches
function Hoister:changes(stmt)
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
function Hoister:timeline(list)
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
function Hoister:earliest(site, exprs)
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
function Hoister:hoisted(site, attempt)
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

return Hoister
