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
---@field highest { var: Var, extent: Expr }[] of the narrow indices into each extent; also keyed by that
---@field facts Effects of the loop
---@field is_sliced boolean whether its step is no constant; it then gains more from threads than from early loads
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

---Notes an index for the test after the loop. Of narrow ones from 0 only the highest is kept, as a flag needs a
---predicate register for each load in flight, and nvcc then issues them one at a time.
---@param index Expr
---@param lo Expr
---@param extent Expr
---@param taken Expr
---@return Stmt?
function Deferral:note_highest(index, lo, extent, taken)
  if self.is_sliced then return nil end
  local changes = effects.mentions(extent, self.facts.declared) or effects.mentions(extent, self.facts.written)
  if index.type ~= types.i32 or ir.integer(lo) ~= 0 or changes or not effects.harmless(extent) then return nil end
  local key = ir.key(extent)
  if not self.highest[key] then
    self.highest[key] = { var = ir.var("highest", types.u32), extent = extent }
    table.insert(self.highest, self.highest[key])
  end
  local var = self.highest[key].var
  return ir.set(var, ir.call("max", var, ir.select(taken, ir.cast(types.u32, index), ir.const(types.u32, 0))))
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
    local note = self:note_highest(index, open.operands[1] --[[@as Expr]], open.operands[2] --[[@as Expr]], taken)
      or ir.set(self.strayed, ir.either(self.strayed, outside))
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
  local facts = effects.of { loop }
  local self = setmetatable({
    strayed = ir.var("strayed", types.bool), checks = {}, highest = {}, facts = facts,
    is_sliced = not ir.integer(loop.ranges[1].step),
  }, Deferral)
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
  -- An empty array is suspect whether or not it was read, and only the second run tells.
  local stmts, suspect, is_empty = {}, ir.no, ir.no
  if effects.of(body).written[self.strayed] then
    stmts, suspect = { ir.let(self.strayed, ir.no) }, ir.expr(self.strayed)
  end
  for _, highest in ipairs(self.highest) do
    ir.append(stmts, ir.let(highest.var, ir.const(types.u32, 0)))
    suspect = ir.either(suspect, ir.intrinsic("strays_i32", ir.cast(types.i32, highest.var), 0, highest.extent))
    is_empty = ir.either(is_empty, ir.eq(highest.extent, 0))
  end
  local failure = ir.stmt("check", { condition = is_empty, status = "HD_ERR_BOUNDS", message = message })
  replay = ir.append(walk.clone(replay), failure)
  return ir.append(stmts, ir.with(loop, { body = body }), ir.when(suspect, replay))
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, deferred)
end
