-- Statements whose loop bounds have become a condition. Those bounds may be all that kept an access inside its array,
-- so no lane may make it where the condition fails.
local ir = require("heddle.ir")
local sites = require("heddle.ir.sites")
local walk = require("heddle.ir.walk")

---@param expr Expr
---@return Expr
local function mark(expr)
  if expr.tag == "address" then return expr end
  expr = walk.map_operands(expr, mark)
  return expr.tag == "load" and not expr.unchecked and ir.with(expr, { unchecked = sites.access(expr) }) or expr
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, function(stmt) return walk.map_stmt(stmt, mark) end)
end
