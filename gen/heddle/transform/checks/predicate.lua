-- Predicated accesses, for a GPU's loops that hold collectives. If a thread may leave such a loop, the compiler has to
-- gather its warp again at every shuffle. So a stray access is skipped and noted, and fails after the loop.
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- Each takes registers for the whole loop.
local MOST_NOTES = 4

---@class Notes
---@field changing table<Var|Buffer, boolean> in the loop
---@field before Stmt[] their declarations
---@field after Stmt[] a check for each
local Notes = {}
Notes.__index = Notes

---@param place Expr
---@param ahead Stmt[]
---@param taken Expr whether the access is made
---@return Expr place with no open subscript if it can, Expr strays
function Notes:access(place, ahead, taken)
  local opens, strays = checks.open(place), ir.no
  for _, subscript in ipairs(place) do
    if not effects.harmless(subscript) then return place, strays end
  end
  for _, open in ipairs(opens) do
    local bounds = ir.typed("list", types.i64, open.operands[1], open.operands[2])
    if effects.mentions(bounds, self.changing) then return place, strays end
  end
  local subscripts = { table.unpack(place) }
  for _, open in ipairs(opens) do
    local index = ir.named(ahead, "index", place[open.position])
    local test = ir.both(open.condition, ir.intrinsic("strays", index, 0, open.operands[1], open.operands[2]))
    local outside = ir.named(ahead, "outside", ir.both(taken, test))
    local strayed, stray = ir.var("strayed", types.bool), ir.var("stray")
    ir.append(self.before, ir.let(strayed, ir.no), ir.let(stray, 0))
    ir.append(ahead, ir.when(outside, { ir.set(strayed, ir.yes), ir.set(stray, index) }))
    ir.append(self.after, checks.statement("check_index", ir.with(open, { condition = ir.expr(strayed) }), stray))
    subscripts[open.position], strays = index, ir.either(strays, outside)
  end
  return ir.load(place.buffer, subscripts), strays
end

---@param expr Expr
---@param ahead Stmt[]
---@param taken Expr
---@return Expr
function Notes:value(expr, ahead, taken)
  if expr.tag == "address" or effects.is_lazy(expr) and not effects.harmless(expr[1]) then return expr end
  if expr.op == "&&" then return ir.both(expr[1], self:value(expr[2], ahead, ir.both(taken, expr[1]))) end
  if expr.tag == "select" then
    local yes = self:value(expr[2], ahead, ir.both(taken, expr[1]))
    return ir.select(expr[1], yes, self:value(expr[3], ahead, ir.both(taken, ir.unary("!", expr[1]))))
  end
  if effects.is_lazy(expr) then return expr end
  if not effects.is_open(expr) then
    return walk.map_operands(expr, function(operand) return self:value(operand, ahead, taken) end)
  end
  local load, strays = self:access(expr, ahead, taken)
  return ir.select(strays, ir.const(expr.type, 0), load)
end

---@param stmt Stmt
---@return Stmt[]?
function Notes:statement(stmt)
  if not stmt.value or stmt.tag == "atomic" or stmt.operation then return nil end
  local ahead = {}
  local own = ir.with(stmt, { value = self:value(stmt.value, ahead, ir.yes) })
  if not (stmt.place and effects.is_open(stmt.place)) then return ir.append(ahead, own) end
  local place, strays = self:access(stmt.place, ahead, ir.yes)
  own = ir.with(own, { place = place })
  return ir.append(ahead, strays == ir.no and own or ir.when(ir.unary("!", strays), { own }))
end

---@param stmt Stmt
---@return boolean
local function is_collective(stmt)
  return (stmt.operation or stmt.value and stmt.value.operation or ""):find("^group_") ~= nil
end

---A thread that goes on with a wrong value must not hang, print or call out.
---@param stmt Stmt
---@return boolean
local function is_unsafe(stmt)
  return stmt.tag == "while" or stmt.tag == "loop" or stmt.tag == "exit" or effects.is_print(stmt)
    or effects.calls_out(stmt)
end

---@param loop Stmt
---@return Stmt[]?
local function predicated(loop)
  if loop.tag ~= "loop" or walk.find(loop.body, is_unsafe) then return nil end
  if not walk.find(loop.body, is_collective) then return nil end
  local facts = effects.of { loop }
  local changing = setmetatable(facts.written, { __index = facts.declared })
  local self = setmetatable({ changing = changing, before = {}, after = {} }, Notes)
  local body = walk.map_stmts(loop.body, function(stmt) return self:statement(stmt) end)
  if #self.after == 0 or #self.after > MOST_NOTES or effects.may_fail(body) then return nil end
  return ir.append(self.before, ir.with(loop, { body = body }), self.after)
end

---@param stmts Stmt[] whose loops have one range each
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, predicated)
end
