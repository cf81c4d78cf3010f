-- Moves ahead of a loop what every turn works out alike, and a C compiler cannot move past the stores: math functions,
-- and from an innermost loop inner arrays, divisions and indices as reals. Only what the first turn would run moves, if
-- there is one. A math function under a condition stays there, and its value is kept for the later turns.
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local host_rows = require("heddle.transform.kernel.host_rows")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local vector = require("heddle.ir.vector")
local walk = require("heddle.ir.walk")

---@class Invariants
---@field changing table<Var|Buffer, boolean>
---@field stored Buffer[]
---@field ahead Stmt[]
---@field named table<string, Expr>
---@field is_costly fun(expr: Expr): boolean
---@field gains boolean
---@field past_bounds_check? boolean the loads that follow may count on it
local Invariants = {}
Invariants.__index = Invariants

---@param expr Expr
---@return boolean
function Invariants:is_steady(expr)
  return not effects.mentions(expr, self.changing) and not walk.contains(expr, function(node)
    if node.tag == "intrinsic" then
      return not (ops.of(node).pure or ops.of(node).pattern or node.operation == "hold")
    end
    if node.tag ~= "load" then return false end
    return self.past_bounds_check or not host_rows.is_table(node.buffer)
      and aliasing.meets_any(node.buffer, self.stored)
  end)
end

---@param expr Expr
---@return boolean
local function is_costly(expr)
  return effects.may_raise(expr) or effects.divides(expr) or expr.operation == "ramp"
end

---@param expr Expr
---@return boolean
local function is_math_function(expr)
  return expr.tag == "call" and expr.name ~= "sqrt" and effects.may_raise(expr)
end

---An expression with its costly, steady parts named ahead.
---@param expr Expr
---@return Expr
function Invariants:value(expr)
  if not walk.contains(expr, self.is_costly) then return expr end
  if expr.tag ~= "load" and expr.tag ~= "address" and self:is_steady(expr) then
    local key = ir.key(expr)
    self.named[key], self.gains = self.named[key] or ir.named(self.ahead, "steady", expr), true
    return self.named[key]
  end
  if effects.is_lazy(expr) then return expr end
  return walk.map_operands(expr, function(operand) return self:value(operand) end)
end

---@param stmt Stmt
---@return boolean
local function is_bounds_check(stmt)
  return checks.parts(stmt) ~= nil
end

---Whether a statement may check a subscript that is the same in every turn.
---@param stmt Stmt
---@return boolean
function Invariants:may_be_guarded_by(stmt)
  return walk.find({ stmt }, function(inner)
    if inner.tag == "if" or not is_bounds_check(inner) then return false end
    return inner.operation == "check_span" or not effects.mentions(inner.operands[1], self.changing)
  end) ~= nil
end

---Whether the statements after this one may count on a test of its own, other than of bounds.
---@param stmt Stmt
---@return boolean
local function may_leave(stmt)
  return effects.of({ stmt }).escapes or walk.find({ stmt }, function(inner)
    local entry = inner.tag == "intrinsic" and ops.of(inner)
    return inner.tag == "check" or entry and not (entry.hint or entry.pattern or is_bounds_check(inner))
  end) ~= nil
end

---@param body Stmt[]
---@param changing table<Var|Buffer, boolean> besides what the body changes
---@return Invariants, Effects
local function invariants_of(body, changing)
  local facts, stored = effects.of(body), {}
  setmetatable(changing, { __index = function(_, name) return facts.written[name] or facts.declared[name] end })
  for name in pairs(facts.written) do stored[#stored + 1] = name.tag == "buffer" and name or nil end
  local self = { changing = changing, stored = stored, ahead = {}, named = {}, gains = false }
  return setmetatable(self, Invariants), facts
end

---@param stmt Stmt
---@return boolean
local function repeats(stmt)
  return stmt.tag == "loop" or stmt.tag == "while"
end

---@param stmt Stmt
---@return boolean
local function is_view(stmt)
  return stmt.tag == "view"
end

---@param loop Stmt
---@param only_math? boolean
---@return Stmt[]? ahead, Stmt[]? body, Expr? runs whether the loop's last range has an index
local function parted(loop, only_math)
  local range = loop.tag == "loop" and not loop.ends_with and loop.ranges[#loop.ranges]
  if not (range and affine.has_small_step(range)) or walk.find(loop.body, effects.calls_out) then return nil end
  only_math = only_math or walk.find(loop.body, repeats) ~= nil
  local trips, runs = affine.trips(range), ir.lt(range.lo, range.hi)
  if trips and trips < 2 or not effects.harmless(runs) then return nil end
  local is_wanted = only_math and is_math_function or is_costly
  if not walk.find(loop.body, is_view) and not walk.any(loop.body, is_wanted) then return nil end

  local self, facts = invariants_of(loop.body, { [range.var] = true })
  self.is_costly = is_wanted
  local body, is_reached = {}, true
  for _, stmt in ipairs(loop.body) do
    local value = stmt.tag == "let" and not stmt.list and not facts.written[stmt.var] and stmt.value or stmt.address
    if only_math and (stmt.tag == "view" or stmt.opens_view) then value = nil end
    if is_reached and value and self:is_steady(value) then
      table.insert(self.ahead, stmt)
      facts.declared[stmt.var or stmt.buffer] = nil
      self.gains = self.gains or stmt.tag == "view" or walk.contains(value, self.is_costly)
    else
      is_reached = is_reached and not may_leave(stmt)
      self.past_bounds_check = self.past_bounds_check or self:may_be_guarded_by(stmt)
      table.insert(body, is_reached and walk.map_stmt(stmt, function(expr) return self:value(expr) end) or stmt)
    end
  end
  if not self.gains then return nil end
  return self.ahead, body, runs
end

---Memoisation: the steady math functions that a branch of a loop starts with are worked out when it is first taken.
---@param loop Stmt
---@return Stmt[]?
local function with_memory(loop)
  if loop.tag ~= "loop" or walk.find(loop.body, effects.calls_out) then return nil end
  local indices, stmts = {}, {}
  for _, range in ipairs(loop.ranges) do indices[range.var] = true end
  local self, facts
  local body = walk.map(loop.body, function(branch)
    if branch.tag ~= "if" or not walk.find(branch.yes, repeats) then return branch end
    local first, rest = {}, { table.unpack(branch.yes) }
    while rest[1].tag == "let" and rest[1].value and rest[1].var.type.lanes
      and walk.contains(rest[1].value, is_math_function) do
      if not self then self, facts = invariants_of(loop.body, indices) end
      if facts.written[rest[1].var] or not self:is_steady(rest[1].value) then break end
      local let = table.remove(rest, 1)
      ir.append(stmts, ir.let(let.var, vector.splat(let.var.type, 0)))
      ir.append(first, ir.set(let.var, let.value))
    end
    if #first == 0 then return branch end
    local known = ir.var("known", ir.no.type)
    ir.append(stmts, ir.let(known, ir.no))
    local once = ir.when(ir.unary("!", known), ir.append(first, ir.set(known, ir.yes)))
    return ir.with(branch, { yes = ir.append({ once }, rest) })
  end)
  return #stmts > 0 and ir.append(stmts, ir.with(loop, { body = body })) or nil
end

---@param loop Stmt
---@return Stmt?
local function under_guard(loop)
  local ahead, body, runs = parted(loop)
  if not (ahead and runs) then return nil end
  local outer = { table.unpack(loop.ranges) }
  local guarded = ir.when(runs, ir.append(ahead, ir.with(loop, { ranges = { table.remove(outer) }, body = body })))
  return #outer > 0 and ir.loop(outer, { guarded }, loop) or guarded
end

---A `while` whose test loads its limits once. Those after an `&&` are loaded if the first test gets so far, and if it
---does not there is no other.
---@param loop Stmt
---@return Stmt[]?
local function with_steady_limits(loop)
  if loop.condition.op ~= "&&" or effects.of(loop.body).opaque then return nil end
  local self, stmts = invariants_of(loop.body, {}), {}
  local function named(test, reached)
    if test.op == "&&" then
      local first = named(test[1], reached)
      return ir.both(first, named(test[2], ir.both(reached, first)))
    end
    if not ir.comparisons[test.op] then return test end
    return walk.map_operands(test, function(operand)
      local is_limit = operand.tag == "load" and self:is_steady(operand)
      return is_limit and ir.named(stmts, "limit", ir.select(reached, operand, ir.const(operand.type, 0))) or operand
    end)
  end
  local condition = named(loop.condition, ir.yes)
  return ir.append(stmts, ir.with(loop, { condition = condition }))
end

---@param loop Stmt
---@return Stmt[]?
local function in_place(loop)
  if loop.tag == "while" then return with_steady_limits(loop) end
  if not loop.ranges or #loop.ranges > 1 then return nil end
  local ahead, body, runs = parted(loop, true)
  if not (ahead and runs) then return nil end
  local lets = walk.map(ahead, function(let)
    return ir.with(let, { value = ir.select(runs, let.value, ir.const(let.var.type, 0)) })
  end)
  return ir.append(lets, ir.with(loop, { body = body }))
end

---@param stmts Stmt[]
---@param ahead_of_steps? boolean whether to move only math functions and limits, and leave each loop in its place
---@return Stmt[]
return function(stmts, ahead_of_steps)
  if ahead_of_steps then return walk.map_stmts(stmts, in_place) end
  return walk.map_stmts(walk.map_stmts(stmts, under_guard), with_memory)
end
