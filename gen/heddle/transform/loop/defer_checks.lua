-- Predicated gathers, for a GPU's loops that only read and sum. A branch for each check would keep one load in flight
-- at a time. So a load from outside its array gives 0 and sets a flag, which takes no register. If that is set, the
-- loop runs again with its checks alone, to find what to report.
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Deferral
---@field strayed Var
---@field checks table<Stmt, Stmt> for each statement that may set that, the check that it stands for
---@field site? string of one of them
local Deferral = {}
Deferral.__index = Deferral

---@param place Expr
---@param taken Expr
---@return boolean
local function can_wait(place, taken)
  if not effects.is_open(place) or place.type.class ~= "float" then return false end
  for _, open in ipairs(checks.open(place)) do
    if not open.condition.value or not (taken.value or effects.harmless(place[open.position])) then return false end
  end
  return true
end

---@param expr Expr
---@param ahead Stmt[]
---@param taken Expr whether it is evaluated
---@return Expr
function Deferral:value(expr, ahead, taken)
  if expr.tag == "select" and effects.harmless(expr[1]) then
    local yes = self:value(expr[2], ahead, ir.both(taken, expr[1]))
    return ir.select(expr[1], yes, self:value(expr[3], ahead, ir.both(taken, ir.unary("!", expr[1]))))
  end
  if expr.tag == "select" or expr.op == "&&" or expr.op == "||" or expr.tag == "intrinsic" then return expr end
  expr = walk.map_operands(expr, function(operand) return self:value(operand, ahead, taken) end)
  if not can_wait(expr, taken) then return expr end
  local subscripts, strays = { table.unpack(expr) }, ir.no
  for _, open in ipairs(checks.open(expr)) do
    -- A narrow index stays narrow, as registers decide how many threads run at once.
    local subscript, test = expr[open.position], "strays"
    if subscript.tag == "cast" and subscript[1].type == types.i32 then subscript, test = subscript[1], "strays_i32" end
    local index = ir.named(ahead, "index", subscript)
    local outside = ir.intrinsic(test, index, open.operands[1], open.operands[2])
    outside = ir.named(ahead, "outside", ir.both(taken, outside))
    local note = ir.set(self.strayed, ir.either(self.strayed, outside))
    local check = checks.statement("check_index", open, ir.cast(types.i64, index))
    self.checks[note], self.site = taken.value and check or ir.when(outside, { check }), expr.unchecked
    table.insert(ahead, note)
    subscripts[open.position], strays = ir.cast(types.i64, index), ir.either(strays, outside)
  end
  return ir.select(strays, 0, ir.load(expr.buffer, subscripts))
end

local READING = { let = true, view = true, assign = true, comment = true, ["if"] = true }

---@param loop Stmt
---@return Stmt[]?
local function deferred(loop)
  if loop.tag ~= "loop" or walk.find(loop.body, function(stmt) return not READING[stmt.tag] end) then return nil end
  local self = setmetatable({ strayed = ir.var("strayed", types.bool), checks = {} }, Deferral)
  local facts = effects.of { loop }
  -- A subscript that follows the index is better tested ahead of the loop, which may else run on without end.
  local open, is_gather = false, true
  walk.exprs(loop.body, function(expr)
    if not effects.is_open(expr) then return end
    open = true
    for _, each in ipairs(checks.open(expr)) do
      local subscript = expr[each.position]
      local is_loaded = not effects.harmless(subscript) or subscript.tag == "cast" and subscript[1].var ~= nil
      is_gather = is_gather and (is_loaded or facts.declared[expr.buffer])
    end
  end)
  if not (open and is_gather) then return nil end
  local body = walk.map_stmts(loop.body, function(stmt)
    if not stmt.value then return nil end
    local ahead = {}
    return ir.append(ahead, ir.with(stmt, { value = self:value(stmt.value, ahead, ir.yes) }))
  end)
  if not self.site then return nil end

  local replay = remove_dead_code(walk.map_stmts({ ir.with(loop, { body = body, carries = false }) }, function(stmt)
    return self.checks[stmt] or stmt.tag == "assign" and not facts.declared[stmt.var] and {} or nil
  end))
  for _, name in ipairs(effects.of(replay).free) do
    if facts.written[name] then return nil end
  end
  local message = self.site:gsub("%%", "%%%%") .. ": an index was outside its array, and has changed since"
  local failure = ir.stmt("check", { condition = ir.no, status = "HD_ERR_BOUNDS", message = message })
  replay = ir.append(walk.clone(replay), failure)
  return { ir.let(self.strayed, ir.no), ir.with(loop, { body = body }), ir.when(self.strayed, replay) }
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, deferred)
end
