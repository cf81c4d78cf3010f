-- The critical path of a loop: how long each iteration must wait for the variables that the one before it leaves.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param expr Expr
---@param prices table
---@return number
local function latency_of(expr, prices)
  local entry = ops.of(expr)
  if expr.tag == "load" or entry and entry.pattern then return prices.load_latency end
  if types.element(expr.type).class ~= "float" or expr.tag == "select" then return prices.integer_latency end
  if expr.op == "/" then return prices.division_latency end
  if entry and expr.tag == "call" and entry.cost >= prices.real_division then
    return prices.division_latency + entry.cost
  end
  return (expr.tag == "binary" or expr.tag == "call" or expr.tag == "cast") and prices.latency or 0
end

---When an expression's value is ready; nothing if it does not wait for the chain.
---@param expr Expr
---@param ready table<Var, number>
---@param prices table
---@return number?
local function ready_at(expr, ready, prices)
  if expr.var or not effects.mentions(expr, ready) then return ready[expr.var] end
  local latest = 0
  for _, operand in ipairs(expr) do latest = math.max(latest, ready_at(operand, ready, prices) or 0) end
  return latest + latency_of(expr, prices)
end

---@param stmts Stmt[]
---@param ready table<Var, number>
---@param prices table
---@param decided? number when the condition round them is known, which a selection would wait for
local function run(stmts, ready, prices, decided)
  for _, stmt in ipairs(stmts) do
    if stmt.var and stmt.value then
      local time = ready_at(stmt.value, ready, prices)
      if decided and stmt.tag == "assign" then
        time = math.max(time or 0, decided, ready[stmt.var] or 0) + prices.integer_latency
      end
      ready[stmt.var] = time
    end
    -- A branch on a flag, or on a whole mask, is foreseen.
    local tested = stmt.tag == "if" and stmt.condition.tag == "binary" and ready_at(stmt.condition, ready, prices)
    for _, block in ipairs(walk.blocks(stmt)) do run(block, ready, prices, tested or decided) end
  end
end

local recurrence = {}

---How long after its index is known an iteration has its last value, in simple operations.
---@param loop Stmt
---@param machine CpuMachine
---@return number
function recurrence.depth(loop, machine)
  local ready, depth = { [loop.ranges[#loop.ranges].var] = 0 }, 0
  run(loop.body, ready, machine.cost)
  walk.stmts(loop.body, function(stmt)
    depth = math.max(depth, stmt.value and ready_at(stmt.value, ready, machine.cost) or 0)
  end)
  return depth
end

---@param loop Stmt a loop or a `while`
---@param machine CpuMachine
---@return number latency in simple operations
---@return integer variables how many pass from one iteration to the next
function recurrence.of(loop, machine)
  local facts, ready, carried = effects.of(loop.body), {}, {}
  for name in pairs(facts.written) do
    if name.tag == "var" and not facts.declared[name] then ready[name], carried[#carried + 1] = 0, name end
  end
  if #carried == 0 then return 0, 0 end
  run(loop.body, ready, machine.cost)
  local first, latency = ir.with(ready), 0
  run(loop.body, ready, machine.cost)
  for _, var in ipairs(carried) do latency = math.max(latency, (ready[var] or 0) - (first[var] or 0)) end
  return latency, #carried
end

return recurrence
