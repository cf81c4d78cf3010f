-- Takes the branches out of small ifs, for scalar loops whose conditions the data decides. A store that must not
-- happen goes to a spare place.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local LARGEST = 16

---Whether an expression can be evaluated whatever the condition's value.
---@param expr Expr
---@param loaded table<string, boolean> what the condition has read
---@return boolean
local function is_safe(expr, loaded)
  return not effects.contains(expr, function(node)
    return node.tag == "load" and not loaded[ir.key(node)] or node.tag == "intrinsic" or node.tag == "call"
      or effects.divides(node) or effects.may_raise(node)
  end)
end

---@param stmt Stmt
---@param taken Var
---@param loaded table<string, boolean>
---@return Stmt?
local function predicated(stmt, taken, loaded)
  if stmt.tag == "comment" then return stmt end
  if not (stmt.value and is_safe(stmt.value, loaded)) then return nil end
  if stmt.tag == "store" and stmt.place.buffer.space == "argument" and not stmt.operation then
    for _, subscript in ipairs(stmt.place) do
      if not is_safe(subscript, loaded) then return nil end
    end
    return ir.with(stmt, { operation = "store_when", operands = { ir.expr(taken) } })
  end
  local sum = stmt.value
  if stmt.tag == "assign" and sum.op == "+" and sum[1].var == stmt.var and types.is_integer(sum.type) then
    return ir.set(stmt.var, ir.add(stmt.var, ir.mul(ir.cast(sum.type, taken), sum[2])))
  end
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, function(stmt)
    if stmt.tag ~= "if" or #stmt.no > 0 or unroll.size(stmt.yes) > LARGEST then return nil end
    local loaded, taken = {}, ir.var("taken", types.bool)
    for _, access in ipairs(accesses.of { ir.line("", stmt.condition) }) do
      loaded[ir.key(access.place)] = not access.conditional or nil
    end
    local result = { ir.let(taken, stmt.condition) }
    for position, inner in ipairs(stmt.yes) do
      result[position + 1] = predicated(inner, taken, loaded)
      if not result[position + 1] then return nil end
    end
    return result
  end)
end
