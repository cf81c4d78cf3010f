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
local function needs_the_queue(stmt)
  return walk.find({ stmt }, function(inner) return inner.launch end) ~= nil
end

---@param stmts Stmt[]
---@return Stmt[] entry, Stmt[] body, Stmt[] outputs
return function(stmts)
  local first, last = 1, #stmts
  while last > 0 and stores_output(stmts[last]) do last = last - 1 end
  while first <= last and not needs_the_queue(stmts[first]) do first = first + 1 end
  local function part(from, to) return table.move(stmts, from, to, 1, {}) end
  return part(1, first - 1), part(first, last), part(last + 1, #stmts)
end
