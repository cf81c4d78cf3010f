-- A reducer's join also runs on partial results, in places where nothing can fail. The loop's own updates are checked,
-- so there its subscripts are only kept inside their arrays, and its divisors away from zero. It neither requires nor
-- prints there.
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@param stmts Stmt[]
---@return Stmt[]
local function silenced(stmts)
  return walk.map_stmts(stmts, function(stmt) return (stmt.tag == "check" or effects.is_print(stmt)) and {} or nil end)
end

---@param carry Carry
---@return Carry
local function confined(carry)
  local indices = {}
  walk.stmts(carry.join, function(stmt)
    for _, range in ipairs(stmt.ranges or {}) do indices[range.var] = true end
  end)
  local function is_data(expr) return expr.buffer or expr.var and not indices[expr.var] end
  return ir.with(carry, { reset = silenced(carry.reset), join = walk.map_exprs(silenced(carry.join), function(expr)
    if expr.tag ~= "load" then return expr.loc and bounds.untrapped(expr) end
    return ir.rebuild(expr, walk.map(expr, function(subscript, dimension)
      if not effects.contains(subscript, is_data) then return subscript end
      local lo, extent = expr.buffer.lows[dimension], expr.buffer.extents[dimension]
      return ir.call("max", ir.call("min", subscript, ir.sub(ir.add(lo, extent), 1)), lo)
    end))
  end) })
end

---@param stmt Stmt
---@return Stmt
return function(stmt)
  if not (stmt.carry or stmt.carries) then return stmt end
  return ir.with(stmt, {
    carry = stmt.carry and confined(stmt.carry), carries = stmt.carries and walk.map(stmt.carries, confined),
  })
end
