-- If-conversion for scalar loops whose conditions the data decides: small ifs lose their branches. A store that must
-- not
-- happen goes to a spare place.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

---Whether an expression can be evaluated whatever the condition's value.
---@param expr Expr
---@param loaded table<string, boolean> what the condition has read
---@return boolean
local function is_safe(expr, loaded)
  return not walk.contains(expr, function(node)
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

---@param stmt Stmt
---@param largest integer
---@return Stmt[]?
local function converted(stmt, largest)
  if stmt.tag ~= "if" or #stmt.no > 0 or unroll.size(stmt.yes) > largest then return nil end
  local loaded, taken = {}, ir.var("taken", types.bool)
  for _, access in ipairs(accesses.of { ir.perform("evaluate", stmt.condition) }) do
    loaded[ir.key(access.place)] = not access.conditional or nil
  end
  local result = { ir.let(taken, stmt.condition) }
  for position, inner in ipairs(stmt.yes) do
    result[position + 1] = predicated(inner, taken, loaded)
    if not result[position + 1] then return nil end
  end
  return result
end

---@type StepKind
return {
  name = "branchless",
  summary = "runs the small ifs of a serial loop without branches",
  arguments = {},
  apply = function(site, nest)
    legality.unmarked(site, nest)
    local found = false
    local body = walk.map_stmts(nest.body, function(stmt)
      local stmts = converted(stmt, site.machine.scalar.branchless_body)
      found = found or stmts ~= nil
      return stmts
    end)
    if not found then site:refuse("it has no small if that only stores and counts") end
    -- No vector makes such a store, so the loop and those inside it stay scalar.
    local function serial(stmt)
      return stmt.independent and ir.with(stmt, { independent = false, carries = false }) or nil
    end
    return site:continue(walk.map_stmts({ ir.with(nest, { body = body }) }, serial)[1])
  end,
}
