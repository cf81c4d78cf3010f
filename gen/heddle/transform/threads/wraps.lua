-- Periodic subscripts without a division, which a GPU lacks. The remainder of a sum, as in `(i + 1) % n`, mostly takes
-- at most one subtraction, so that is tried first.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param expr Expr
---@return Expr?
local function wrapped(expr)
  if expr.type ~= types.i64 or expr.op ~= "%" and not (expr.tag == "call" and expr.name == "mod") then return nil end
  local period = ir.integer(expr[2])
  local is_power = period and period > 0 and period & period - 1 == 0
  if expr.name and is_power then return ir.binary("&", expr[1], period - 1) end
  if period or expr[1].op ~= "+" and expr[1].op ~= "-" then return nil end
  return ir.intrinsic(expr.op == "%" and "near_rem" or "near_mod", expr[1], expr[2])
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, function(stmt)
    -- Each has a branch for the rare division, so they stand ahead of the statement and do not part its loads.
    local ahead = {}
    local function named(expr)
      local near = wrapped(expr)
      if not (near and near.operation and stmt.value and effects.harmless(near)) then return near end
      return ir.named(ahead, "wrapped", near)
    end
    local own = walk.map_stmt(stmt, function(expr) return walk.map_expr(expr, named) end)
    return ir.append(ahead, own)
  end)
end
