-- Predicated gathers, for a GPU's loops that only read and sum. A branch for each check would keep one load in flight
-- at a time. So a load from outside its array gives 0 instead, and is reported after the loop.
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Deferral
---@field declared table<Var|Buffer, boolean> by the loop
---@field before Stmt[]
---@field after Stmt[]
---@field notes table<string, { strayed: Var, index: Var }> by site and dimension
local Deferral = {}
Deferral.__index = Deferral

---@param place Expr
---@return boolean
function Deferral:takes(place)
  if not effects.is_open(place) or place.type.class ~= "float" or self.declared[place.buffer] then return false end
  for _, open in ipairs(checks.open(place)) do
    if not open.condition.value then return false end
  end
  return true
end

---@param open OpenSubscript
---@param type ValueType of the index
---@return { strayed: Var, index: Var }
function Deferral:note(open, type)
  local key = ir.key(ir.typed("list", type, table.unpack(open.operands)))
  if not self.notes[key] then
    local note = { strayed = ir.var("strayed", types.bool), index = ir.var("stray", type) }
    self.notes[key] = note
    ir.append(self.before, ir.let(note.strayed, ir.no), ir.let(note.index, 0))
    local report = checks.statement("check_index", open, ir.cast(types.i64, note.index))
    ir.append(self.after, ir.when(note.strayed, { report }))
  end
  return self.notes[key]
end

---@param expr Expr
---@param ahead Stmt[]
---@return Expr
function Deferral:value(expr, ahead)
  if expr.tag == "select" or expr.op == "&&" or expr.op == "||" or expr.tag == "intrinsic" then return expr end
  expr = walk.map_operands(expr, function(operand) return self:value(operand, ahead) end)
  if not self:takes(expr) then return expr end
  local subscripts, strays = { table.unpack(expr) }, ir.no
  for _, open in ipairs(checks.open(expr)) do
    -- A narrow index stays narrow, as registers decide how many threads run at once.
    local subscript, test = expr[open.position], "strays"
    if subscript.tag == "cast" and subscript[1].type == types.i32 then subscript, test = subscript[1], "strays_i32" end
    local index, note = ir.named(ahead, "index", subscript), self:note(open, subscript.type)
    local outside = ir.named(ahead, "outside", ir.intrinsic(test, index, open.operands[1], open.operands[2]))
    ir.append(ahead, ir.set(note.strayed, ir.either(note.strayed, outside)),
      ir.set(note.index, ir.select(outside, index, note.index)))
    subscripts[open.position], strays = ir.cast(types.i64, index), ir.either(strays, outside)
  end
  return ir.select(strays, 0, ir.load(expr.buffer, subscripts))
end

local READING = { let = true, assign = true, comment = true, ["if"] = true }

---@param loop Stmt
---@return Stmt[]?
local function deferred(loop)
  if loop.tag ~= "loop" or walk.find(loop.body, function(stmt) return not READING[stmt.tag] end) then return nil end
  local self = setmetatable({ declared = effects.of({ loop }).declared, before = {}, after = {}, notes = {} }, Deferral)
  -- A subscript that follows the index is better tested ahead of the loop, which may else run on without end.
  local open, is_gather = false, true
  walk.exprs(loop.body, function(expr)
    if not effects.is_open(expr) then return end
    open = true
    for _, each in ipairs(checks.open(expr)) do
      local subscript = expr[each.position]
      is_gather = is_gather and (not effects.harmless(subscript) or subscript.tag == "cast" and subscript[1].var ~= nil)
    end
  end)
  if not (open and is_gather) then return nil end
  local body = walk.map_stmts(loop.body, function(stmt)
    if not stmt.value then return nil end
    local ahead = {}
    return ir.append(ahead, ir.with(stmt, { value = self:value(stmt.value, ahead) }))
  end)
  return ir.append(self.before, ir.with(loop, { body = body }), self.after)
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, deferred)
end
