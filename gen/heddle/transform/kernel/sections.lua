-- Cuts a driver into what runs before the arrays move, the work itself, and what runs after success.
local walk = require("heddle.ir.walk")

---@param stmt Stmt
---@return boolean
local function stores_output(stmt)
  return walk.find({ stmt }, function(inner)
    return inner.tag == "store" and inner.place.buffer.space == "host"
  end) ~= nil
end

---@param stmt Stmt
---@return boolean
local function allocates(stmt)
  return stmt.tag == "alloc" and stmt.buffer.space == "argument"
end

---@param stmt Stmt
---@return boolean
local function needs_the_queue(stmt)
  return walk.find({ stmt }, function(inner) return inner.launch or allocates(inner) end) ~= nil
end

---@param stmts Stmt[]
---@return Stmt[] entry, Stmt[] body, Stmt[] outputs
return function(stmts)
  local first, last = 1, #stmts
  while last > 0 and stores_output(stmts[last]) do last = last - 1 end
  local entry, body = {}, {}
  -- The checks that follow an allocation can still come before the arrays move.
  while first <= last and (allocates(stmts[first]) or not needs_the_queue(stmts[first])) do
    table.insert(allocates(stmts[first]) and body or entry, stmts[first])
    first = first + 1
  end
  return entry, table.move(stmts, first, last, #body + 1, body), table.move(stmts, last + 1, #stmts, 1, {})
end
