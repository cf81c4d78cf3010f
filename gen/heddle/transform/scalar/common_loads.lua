-- Code hoisting: a load that both arms of an `if` start with is made once, ahead of it. It then waits for no condition,
-- and can be checked before its loop.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local STRAIGHT = { let = true, assign = true, store = true, comment = true }

---The loads of arguments that an arm is sure to make, with subscripts that are known ahead of it.
---@param arm Stmt[]
---@param stored table<Var|Buffer, boolean> by the whole launch
---@return Expr[] loads which is also a set of their keys
local function sure_loads(arm, stored)
  local facts, found = effects.of(arm), {}
  local function visit(expr)
    if effects.is_lazy(expr) then return false end
    local is_input = expr.buffer and expr.buffer.space == "argument" and not stored[expr.buffer]
    if is_input and not (effects.mentions(expr, facts.declared) or effects.mentions(expr, facts.written)) then
      found[#found + 1], found[ir.key(expr)] = expr, true
    end
  end
  for _, stmt in ipairs(arm) do
    if not STRAIGHT[stmt.tag] or stmt.opens_view then break end
    if stmt.value then walk.expr(stmt.value, visit) end
    -- What is stored might be read under another name.
    if stmt.tag == "store" then break end
  end
  return found
end

---@param arm Stmt[]
---@param named table<string, Expr>
---@return Stmt[]
local function with_names(arm, named)
  local result, is_ahead = {}, true
  local function replaced(expr) return named[ir.key(expr)] or walk.map_operands(expr, replaced) end
  for position, stmt in ipairs(arm) do
    is_ahead = is_ahead and STRAIGHT[stmt.tag] and not stmt.opens_view
    result[position] = is_ahead and stmt.value and ir.with(stmt, { value = replaced(stmt.value) }) or stmt
    is_ahead = is_ahead and stmt.tag ~= "store"
  end
  return result
end

---@param stmts Stmt[] of a launch
---@return Stmt[]
return function(stmts)
  if stmts[1].tag ~= "loop" then return stmts end
  local stored = effects.of(stmts).written
  return walk.map_stmts(stmts, function(stmt)
    if stmt.tag ~= "if" or #stmt.no == 0 then return nil end
    local others, lets, named = sure_loads(stmt.no, stored), {}, {}
    for _, load in ipairs(sure_loads(stmt.yes, stored)) do
      local key = ir.key(load)
      if others[key] and not named[key] then named[key] = ir.named(lets, load.buffer.name .. "_at", load) end
    end
    if #lets == 0 then return nil end
    return ir.append(lets, ir.with(stmt, { yes = with_names(stmt.yes, named), no = with_names(stmt.no, named) }))
  end)
end
