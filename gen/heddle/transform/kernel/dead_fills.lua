-- Dead-store elimination for the loops that give local arrays and scratch their first values: a store goes where all
-- that is read of its buffer is stored first.
local definedness = require("heddle.analysis.definedness")
local walk = require("heddle.ir.walk")

---@param stmt Stmt
---@return boolean
local function is_store(stmt)
  return stmt.tag == "store"
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  local filled = {}
  walk.stmts(stmts, function(loop)
    walk.stmts(loop.fill and loop.body or {}, function(stmt)
      if is_store(stmt) then filled[stmt.place.buffer] = loop.ranges end
    end)
  end)
  if not next(filled) then return stmts end
  local is_dead = definedness(stmts, filled)
  return walk.map_stmts(stmts, function(loop)
    return loop.fill and walk.map_stmts({ loop }, function(stmt)
      if is_store(stmt) and is_dead[stmt.place.buffer] or stmt.body and not walk.find(stmt.body, is_store) then
        return {}
      end
    end)
  end)
end
