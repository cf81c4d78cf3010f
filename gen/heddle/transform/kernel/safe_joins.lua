-- A reducer's join also runs on partial results, in places where nothing can fail. So there it keeps its subscripts
-- inside their arrays and its divisors away from zero, and notes that it had to in one more part of the carry, which is
-- checked afterwards. It neither requires nor prints there.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local carries = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local interval = require("heddle.analysis.intervals")
local ir = require("heddle.ir")
local sites = require("heddle.ir.sites")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Join
---@field failure Var 0, or the position in `faults` of one that has happened
---@field faults { status: string, message: string }[]
---@field ranges table<Var, Range>
---@field intervals table<Var|Expr, Interval>
local Join = {}
Join.__index = Join

---@param stmts Stmt[]
---@return Stmt[]
local function silenced(stmts)
  return walk.map_stmts(stmts, function(stmt) return (stmt.tag == "check" or effects.is_print(stmt)) and {} or nil end)
end

---@param subscript Expr
---@param lo Expr
---@param hi Expr
---@return boolean
function Join:is_inside(subscript, lo, hi)
  local range = self.ranges[subscript.var]
  if range and affine.difference(range.lo, lo) == 0 and affine.difference(range.hi, hi) == 0 then return true end
  local values = interval(subscript, self.intervals)
  return values[1] >= (ir.integer(lo) or math.huge) and values[2] < (ir.integer(hi) or -math.huge)
end

---@param notes Stmt[] gets the statement that notes a fault
---@param happens Expr
---@param status string
---@param text string
function Join:note(notes, happens, status, text)
  table.insert(self.faults, { status = status, message = text:gsub("%%", "%%%%") .. " in a join of partial results" })
  table.insert(notes, ir.set(self.failure, ir.select(happens, ir.const(types.i32, #self.faults), self.failure)))
end

---@param expr Expr
---@param taken Expr it is evaluated only if this holds
---@param notes Stmt[]
---@return Expr
function Join:confined(expr, taken, notes)
  if #expr == 0 then return expr end
  local operands = {}
  for position, operand in ipairs(expr) do
    local own = taken
    if position > 1 and (expr.tag == "select" or expr.op == "&&" or expr.op == "||") then
      own = ir.both(taken, position == 2 and expr.op ~= "||" and operands[1] or ir.unary("!", operands[1]))
    end
    operands[position] = self:confined(operand, own, notes)
  end
  for dimension, subscript in ipairs(expr.tag == "load" and operands or {}) do
    local lo = expr.buffer.lows[dimension]
    local hi = ir.add(lo, expr.buffer.extents[dimension])
    if not self:is_inside(subscript, lo, hi) then
      operands[dimension] = ir.call("max", ir.call("min", subscript, ir.sub(hi, 1)), lo)
      self:note(notes, ir.both(taken, ir.binary("!=", operands[dimension], subscript)), "HD_ERR_BOUNDS",
        sites.access(expr) .. ": an index is outside its array")
    end
  end
  local own = ir.rebuild(expr, operands)
  if not (expr.loc and effects.divides(own)) or ir.integer(own[2]) then return own end
  self:note(notes, ir.both(taken, ir.eq(own[2], 0)), "HD_ERR_ARGUMENT",
    sites.line(expr.loc) .. ": an integer is divided by zero")
  return bounds.untrapped(own)
end

---@param stmts Stmt[]
---@return Stmt[]
function Join:block(stmts)
  local result = {}
  for _, stmt in ipairs(stmts) do
    for _, range in ipairs(stmt.ranges or {}) do
      self.ranges[range.var] = range
      local first, stop = ir.integer(range.lo), ir.integer(range.hi)
      self.intervals[range.var] = first and stop and { first + 0.0, stop - 1.0 } or nil
    end
    local notes = {}
    local own = walk.map_stmt(stmt, function(expr) return self:confined(expr, ir.yes, notes) end,
      function(inner) return self:block(inner) end)
    if stmt.tag == "while" then ir.append(own.body, notes) end
    ir.append(result, notes, own)
  end
  return result
end

---Whether both sides of a join are the identity, as those of idle workers are. No fault of such a join counts.
---@param carry Carry
---@param stmts Stmt[] gets the statements that find out
---@return Var
local function is_idle(carry, stmts)
  local idle, identity, declarations = ir.var("idle", types.bool), carries.fresh(carry, "_identity")
  ir.append(stmts, declarations, carries.reset(carry, identity), ir.let(idle, ir.yes))
  for position, part in ipairs(carry.parts) do
    ir.append(stmts, carries.each_element({ part, carry.others[position], identity[position] }, function(a, b, unit)
      local type = unit.type.bytes < 4 and types.i32 or unit.type
      local function is_unit(value) return ir.eq(ir.cast(type, value), ir.cast(type, unit)) end
      return ir.set(idle, ir.both(idle, ir.both(is_unit(a), is_unit(b))))
    end))
  end
  return idle
end

---@param carry Carry
---@param before Stmt[] gets what goes ahead of its statement
---@param after Stmt[] and what follows it
---@return Carry
local function checked(carry, before, after)
  local self = setmetatable({ failure = ir.var("failure", types.i32), faults = {}, ranges = {}, intervals = {} }, Join)
  carry = ir.with(carry, { reset = silenced(carry.reset), join = silenced(carry.join) })
  local confined = self:block(carry.join)
  if #self.faults == 0 then return carry end
  local failed, other, join = ir.var("join_failed", types.i32), ir.var("join_failed_other", types.i32), {}
  local idle = is_idle(carry, join)
  ir.append(join, ir.let(self.failure, 0), confined,
    ir.set(failed, ir.call("max", ir.call("max", failed, other), ir.select(idle, 0, self.failure))))
  table.insert(before, ir.let(failed, 0))
  for position, fault in ipairs(self.faults) do
    table.insert(after, ir.stmt("check", ir.with(fault, { condition = ir.binary("!=", failed, position) })))
  end
  return ir.with(carry, {
    parts = ir.append({}, carry.parts, failed), others = ir.append({}, carry.others, other),
    reset = ir.append({}, carry.reset, ir.set(failed, 0)), join = join,
  })
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, function(stmt)
    if not (stmt.carry or stmt.carries) then return nil end
    local before, after = {}, {}
    local function own(carry) return checked(carry, before, after) end
    local changes = { carry = stmt.carry and own(stmt.carry), carries = stmt.carries and walk.map(stmt.carries, own) }
    return ir.append(before, ir.with(stmt, changes), after)
  end)
end
