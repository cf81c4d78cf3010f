-- Loop fission. Where a short loop fills one small local array and its inner loop another, as with the sides of normal
-- equations, each gets a loop of its own, which can run in lanes.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local walk = require("heddle.ir.walk")

---Whether each statement writes only local arrays, which no other touches.
---@param stmts Stmt[]
---@return boolean
local function keep_apart(stmts)
  local facts, users = effects.of(stmts), {}
  if facts.opaque or facts.escapes or walk.find(stmts, function(stmt) return stmt.tag == "view" end) then
    return false
  end
  for _, stmt in ipairs(stmts) do
    if stmt.tag ~= "store" and stmt.tag ~= "loop" then return false end
    for _, name in ipairs(effects.of({ stmt }).free) do
      if facts.written[name] and (users[name] or name.space ~= "local" or name.sums) then return false end
      users[name] = true
    end
  end
  return true
end

---@param stmts Stmt[]
---@param most_trips integer
---@return Stmt[]
return function(stmts, most_trips)
  return walk.map_stmts(stmts, function(loop)
    if loop.tag ~= "loop" or loop.group or #(loop.carries or {}) > 0 or #loop.body ~= 2 then return nil end
    local outer, first, second = { table.unpack(loop.ranges) }, table.unpack(loop.body)
    local range = table.remove(outer)
    if first.tag == second.tag or (affine.trips(range) or math.huge) > most_trips or not keep_apart(loop.body) then
      return nil
    end
    local parts = walk.map(loop.body, function(stmt)
      return walk.clone({ ir.with(loop, { ranges = { range }, body = { stmt } }) })[1]
    end)
    if not reorder.never_meet(parts[first.tag == "store" and 1 or 2]) then return nil end
    return #outer > 0 and ir.with(loop, { ranges = outer, body = parts }) or parts
  end)
end
