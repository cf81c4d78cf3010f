-- Estimates what statements cost on a CPU, in simple operations, of which a core does about two in a cycle.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local vector = require("heddle.ir.vector")
local ops = require("heddle.ir.ops")
local walk = require("heddle.ir.walk")

local cost = {}

local LATENCY, BRANCH, WHILE_TRIPS, PARTIAL_SHARE = 8, 4, 16, 0.05

---@param access Expr|Stmt
---@param type ValueType
---@param machine Machine
---@return number
local function vector_access(access, type, machine)
  local pattern, masked = vector.pattern(access)
  local by_lane = masked and not machine.masks and (machine.vector_bytes < 32 or type.element.bytes < 4)
  if by_lane then return 5 * type.lanes + 1 end
  if pattern == "whole" then return masked and 4 or 1 end
  return type.lanes * (pattern == "strided" and 2 or 3)
end

---@param expr Expr
---@param machine Machine
---@return number
local function operation(expr, machine)
  local lanes = expr.type.lanes
  if #expr == 0 or expr.operation == "splat" or expr.tag == "address" then return 0 end
  if vector.pattern(expr) then return vector_access(expr, expr.type, machine) end
  if expr.tag == "call" and lanes and not ops.of(expr).vector then return lanes * (ops.of(expr).cost + 4) end
  if expr.tag == "call" then return ops.of(expr).cost end
  if expr.op == "/" or expr.op == "%" then
    if expr.type.class == "float" then return 8 end
    local divisor = expr[2].operation == "splat" and expr[2][1] or expr[2]
    if divisor.tag ~= "const" then return 24 * (lanes or 1) end
    return lanes and types.element(expr.type).bytes == 8 and 5 * lanes or 4
  end
  local wide = lanes and not machine.wide_integers and (expr.op == "*" or expr.tag == "cast")
  for _, side in ipairs(wide and { expr.type, expr[1].type } or {}) do
    local converts = expr.type.class == "float" or expr[1].type.class == "float"
    if types.is_integer(side) and side.element.bytes == 8 and (converts or expr.op) then return 2 * lanes end
  end
  -- Index arithmetic runs beside the rest, and a negation folds into its user.
  if expr.tag ~= "load" and (expr.type == types.i64 or expr.tag == "unary") then return 0 end
  return 1
end

---Whether each iteration waits for a real that the one before computed.
---@param loop Stmt
---@return boolean
local function is_chain(loop)
  local facts = effects.of(loop.body)
  for _, name in ipairs(facts.free) do
    local real = (name.type or name.element).class == "float"
    local passed_on = facts.read[name] and facts.written[name] and (name.tag == "var" or not loop.independent)
    if real and passed_on then return true end
  end
  return false
end

---One iteration of a loop whose body costs `body`.
---@param loop Stmt
---@param body number
---@return number
function cost.iteration(loop, body)
  return body + 1 < LATENCY and is_chain(loop) and LATENCY or body + 1
end

---@param stmts Stmt[]
---@param machine Machine
---@param of_loop fun(loop: Stmt): number
---@return number
function cost.of(stmts, machine, of_loop)
  local total, seen = 0, {}
  local function visit(expr)
    if #expr == 0 and not expr.buffer or seen[ir.key(expr)] then return false end
    seen[ir.key(expr)] = not effects.mentions(expr, seen)
    total = total + operation(expr, machine)
    if vector.pattern(expr) then
      for _, subscript in ipairs(expr[1].tag == "address" and expr[1][1] or {}) do walk.expr(subscript, visit) end
      for position = 2, #expr do walk.expr(expr[position], visit) end
      return false
    end
  end
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "assign" then seen[stmt.var] = true end
    walk.values(stmt, function(expr, field)
      for _, root in ipairs(field == "place" and expr or { expr }) do walk.expr(root, visit) end
    end)
    if stmt.tag == "loop" then
      total = total + of_loop(stmt)
    elseif stmt.tag == "if" then
      local yes, no = cost.of(stmt.yes, machine, of_loop), cost.of(stmt.no, machine, of_loop)
      local shared = stmt.condition.tag == "intrinsic" and yes + no or (yes + no) / 2
      total = total + (stmt.partial and yes + no * PARTIAL_SHARE or BRANCH + shared)
    elseif stmt.body then
      total = total + cost.of(stmt.body, machine, of_loop) * (stmt.tag == "while" and WHILE_TRIPS or 1)
    elseif vector.pattern(stmt) == "group" then
      total = total + (#stmt.operands - 2) * (0.5 + stmt.operands[3].type.lanes * (stmt.stores and 0.6 or 0.45))
    elseif vector.pattern(stmt) then
      total = total + vector_access(stmt, stmt.value.type, machine)
    elseif stmt.place then
      total = total + (stmt.tag == "atomic" and 30 or 1)
    end
  end
  return total
end

return cost
