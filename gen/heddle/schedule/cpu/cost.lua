-- Estimates what statements cost on a CPU, in simple operations.
local accesses = require("heddle.analysis.accesses")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local recurrence = require("heddle.schedule.cpu.recurrence")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local vector = require("heddle.ir.vector")
local walk = require("heddle.ir.walk")

local cost = {}

---@param access Expr|Stmt
---@param type ValueType
---@param machine CpuMachine
---@return number
local function vector_access(access, type, machine)
  local prices, pattern, masked = machine.cost, vector.pattern(access)
  local has_masks = machine.masks or machine.vector_bytes >= 32 and type.element.bytes >= 4
  if masked and not has_masks then return prices.masked_lane * type.lanes + 1 end
  if pattern == "whole" then return masked and prices.masked_access or 1 end
  if pattern == "strided" and type.element.bytes == 1 then return type.lanes * prices.strided_byte end
  return type.lanes * (pattern == "strided" and prices.strided_lane or prices.scattered_lane)
end

---@param expr Expr
---@param machine CpuMachine
---@return number
local function division(expr, machine)
  local prices, lanes = machine.cost, expr.type.lanes
  if expr.type.class == "float" then return prices.real_division end
  local divisor = expr[2].operation == "splat" and expr[2][1] or expr[2]
  if divisor.tag ~= "const" then return prices.integer_division * (lanes or 1) end
  if lanes and types.element(expr.type).bytes == 8 then return prices.wide_constant_division * lanes end
  return prices.constant_division
end

---Whether a node multiplies vectors of 64-bit integers, or converts between them and reals.
---@param expr Expr
---@return boolean
local function needs_wide_integers(expr)
  if not expr.type.lanes or expr.op ~= "*" and expr.tag ~= "cast" then return false end
  local converts = expr.type.class == "float" or expr[1].type.class == "float"
  for _, side in ipairs { expr.type, expr[1].type } do
    if types.is_integer(side) and side.element.bytes == 8 and (converts or expr.op) then return true end
  end
  return false
end

---@param expr Expr
---@param machine CpuMachine
---@return number
local function operation(expr, machine)
  local lanes, entry = expr.type.lanes, ops.of(expr)
  if #expr == 0 or expr.tag == "address" then return 0 end
  if entry and entry.pattern then return vector_access(expr, expr.type, machine) end
  if entry and expr.tag == "call" and lanes and not entry.vector then
    return lanes * (entry.cost + machine.cost.called_lane)
  end
  if entry and entry.cost then return entry.cost end
  if expr.op == "/" or expr.op == "%" then return division(expr, machine) end
  if expr.tag == "cast" and types.is_integer(expr.type) and expr[1].type.class == "float" then
    return machine.cost.saturation
  end
  if not machine.wide_integers and needs_wide_integers(expr) then return machine.cost.wide_lane * lanes end
  -- Index arithmetic runs beside the rest, and a negation folds into its user.
  if expr.tag ~= "load" and (expr.type == types.i64 or expr.tag == "unary") then return 0 end
  return 1
end

---What a store, an atomic or a group access costs besides its operands.
---@param stmt Stmt
---@param machine CpuMachine
---@return number
local function access(stmt, machine)
  local prices, pattern = machine.cost, vector.pattern(stmt)
  if pattern == "group" then
    local each = stmt.stores and prices.group_store_lane or prices.group_load_lane
    return (#stmt.operands - 2) * (prices.group_vector + stmt.operands[3].type.lanes * each)
  end
  if pattern then return vector_access(stmt, stmt.value.type, machine) end
  if stmt.tag ~= "atomic" then return stmt.place and 1 or 0 end
  return stmt.place.buffer.space == "local" and prices.private_atomic or prices.atomic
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
---@param machine CpuMachine
---@return number
function cost.iteration(loop, body, machine)
  if body >= machine.cost.longest_chain then return body + 1 end
  local chain = body < machine.cost.latency and is_chain(loop) and machine.cost.latency or 0
  return math.max(body + 1, chain, (recurrence.of(loop, machine)))
end

---Bounds checks count for nothing, so that they choose no schedule.
---@param stmts Stmt[]
---@return Stmt[]
local function without_checks(stmts)
  local rest = {}
  for _, stmt in ipairs(stmts) do rest[#rest + 1] = not checks.parts(stmt) and stmt or nil end
  return rest
end

---The likely turns of a `while`. One that stands for counted loops in lockstep has theirs.
---@param loop Stmt
---@param prices table
---@return number
local function turns(loop, prices)
  local counted, counters = nil, {}
  walk.stmts(loop.body, function(stmt)
    local function steps(expr) return expr.op == "+" and expr[1].var == stmt.var end
    if stmt.tag == "assign" and walk.contains(stmt.value, steps) then
      counted, counters[stmt.var] = counted or stmt.var.leaves, true
    end
    return not stmt.body
  end)
  if counted then return counted end
  local wanders = walk.any(loop.body, function(expr)
    local pattern, masked = vector.pattern(expr)
    return pattern == "scattered" and masked and effects.mentions(expr, counters)
  end)
  return prices.while_trips * (wanders and prices.wandering or 1)
end

---@param stmts Stmt[]
---@param machine CpuMachine
---@param of_loop fun(loop: Stmt): number
---@return number
function cost.of(stmts, machine, of_loop)
  local total, seen, prices = 0, {}, machine.cost
  local function visit(expr)
    if #expr == 0 and not expr.buffer or seen[ir.key(expr)] then return false end
    seen[ir.key(expr)] = not effects.mentions(expr, seen)
    total = total + operation(expr, machine)
    if vector.pattern(expr) then
      for _, subscript in ipairs(expr[1][1]) do walk.expr(subscript, visit) end
      for position = 2, #expr do walk.expr(expr[position], visit) end
      return false
    end
  end
  for _, stmt in ipairs(without_checks(stmts)) do
    if stmt.tag == "assign" then seen[stmt.var] = true end
    walk.values(stmt, function(expr, field)
      for _, root in ipairs(field == "place" and expr or { expr }) do walk.expr(root, visit) end
    end)
    if stmt.tag == "loop" then
      total = total + of_loop(stmt)
    elseif stmt.partial then
      local partial = cost.of(stmt.no, machine, of_loop) * prices.partial_tile_share
      total = total + cost.of(stmt.yes, machine, of_loop) + partial
    elseif stmt.tag == "if" then
      -- Some lane of a vector nearly always takes a branch, and a scalar half of the time.
      local both = cost.of(stmt.yes, machine, of_loop) + cost.of(stmt.no, machine, of_loop)
      total = total + prices.branch + (stmt.condition.operation == "any_lane" and both or both / 2)
    elseif stmt.tag == "while" then
      total = total + turns(stmt, prices) * cost.iteration(stmt, cost.of(stmt.body, machine, of_loop), machine)
    elseif stmt.body then
      total = total + cost.of(stmt.body, machine, of_loop)
    else
      total = total + access(stmt, machine)
    end
  end
  return total
end

---The likely number of iterations of each of a loop's ranges, and of them all.
---@param loop Stmt
---@return integer[] each, number all
function cost.trips(loop)
  local list, all = accesses.of(loop.body), 1.0
  local short = loop.mapping and loop.mapping.short
  local each = walk.map(loop.ranges, function(range)
    if not (short and short.name == range.var.name) then return accesses.likely_trips(range, list) end
    -- Blocks of columns are made to fill a vector.
    return #loop.ranges > 1 and short.below > 8 and 8 or math.max(short.below // 4, 1)
  end)
  for _, trips in ipairs(each) do all = all * trips end
  return each, all
end

---What statements cost as they stand.
---@param stmts Stmt[]
---@param machine CpuMachine
---@return number
function cost.plain(stmts, machine)
  return cost.of(stmts, machine, function(loop)
    return select(2, cost.trips(loop)) * cost.iteration(loop, cost.plain(loop.body, machine), machine)
  end)
end

---The innermost loop or `while` that does most of the work.
---@param stmts Stmt[]
---@param machine CpuMachine
---@return Stmt?
function cost.hottest(stmts, machine)
  local hottest, most = nil, 0
  local function repeats(stmt) return stmt.tag == "loop" or stmt.tag == "while" end
  walk.stmts(stmts, function(stmt)
    local work = repeats(stmt) and not walk.find(stmt.body, repeats) and cost.plain({ stmt }, machine) or 0
    if work > most then hottest, most = stmt, work end
  end)
  return hottest
end

---How many copies of a nest's body must run in step to hide a chain of several operations in its hottest loop, as far
---as registers and the size of the code allow.
---@param body Stmt[]
---@param machine CpuMachine
---@return integer
function cost.copies_for_chain(body, machine)
  local loop, tuning = cost.hottest(body, machine), machine.chains
  if not loop then return 1 end
  local latency, variables = recurrence.of(loop, machine)
  local work, copies, size = cost.plain(loop.body, machine), 1, unroll.size(body)
  while latency > machine.cost.latency and copies * work < latency * tuning.margin and copies < tuning.most_copies
    and 2 * copies * variables <= machine.registers and 2 * copies * size <= tuning.largest_step do
    copies = 2 * copies
  end
  return copies
end

return cost
