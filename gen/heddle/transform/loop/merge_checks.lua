-- Makes bounds checks few. One that every turn of a loop makes, on a subscript that moves with its index, becomes one
-- test ahead of the loop; one that has been made is dropped; and neighbours gather, so that no branch parts the loads.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local SAFE_WIDTH = 2.0 ^ 62

---The values of a loop's variables that wrap just as a subscript made from them would.
---@param body Stmt[]
---@return Definitions
local function wide_definitions(body)
  local function is_narrow(expr) return expr.type ~= types.i64 and #expr > 0 end
  local definitions = effects.definitions(body)
  for var, value in pairs(definitions) do
    if var.type ~= types.i64 or effects.contains(value, is_narrow) then definitions[var] = nil end
  end
  return definitions
end

---How far a range's last index is from its first.
---@param range Range it is not empty, and its step is a constant
---@return Expr distance, boolean is_small
local function last_distance(range)
  local distance = affine.normal(ir.sub(ir.sub(range.hi, range.lo), 1))
  local is_small = bounds.magnitude(distance) < SAFE_WIDTH / 2 ^ 16
  if not is_small then
    distance = ir.sub(ir.sub(ir.cast(types.u64, range.hi), ir.cast(types.u64, range.lo)), 1)
  end
  local step = ir.integer(range.step) --[[@as integer]]
  return ir.mul(ir.div(distance, step), step), is_small
end

---The one check that stands for a check in every turn of a loop.
---@param check Stmt
---@param range Range
---@param changing table<Var|Buffer, boolean> in the loop, but for its index
---@param definitions Definitions
---@return Stmt?
local function over_range(check, range, changing, definitions)
  if check.operation ~= "check_index" and check.operation ~= "check_span" then return nil end
  local operands = { table.unpack(check.operands) }
  local form = affine.of(table.remove(operands, 1), definitions)
  local width = 0 ---@type integer?
  if check.operation == "check_span" then width = ir.integer(table.remove(operands, 1)) end
  if not width then return nil end
  local factor = affine.factor(form, range.var)
  local rest = affine.expr(affine.replaced(form, range.var, affine.zero))
  for _, expr in ipairs { rest, table.unpack(operands) } do
    local varies = effects.mentions(expr, changing) or effects.mentions(expr, { [range.var] = true })
    if varies or not effects.harmless(expr) then return nil end
  end
  local distance, is_small = last_distance(range)
  local is_simple = factor == 0 or math.abs(factor) == 1 and width < (ir.integer(range.step) or 0)
  if not (is_simple or is_small and math.abs(factor) < 2 ^ 16) then return nil end
  local least = factor < 0 and ir.add(range.lo, ir.cast(types.i64, distance)) or range.lo
  local first = affine.expr(affine.replaced(form, range.var, affine.of(least)))
  if factor == 0 and width == 0 then return ir.perform("check_index", first, table.unpack(operands)) end
  return ir.perform("check_span", first, ir.add(ir.mul(distance, math.abs(factor)), width), table.unpack(operands))
end

---@param loop Stmt
---@return Stmt[]?
local function hoisted(loop)
  local range = loop.tag == "loop" and loop.ranges[1]
  if not (range and affine.has_small_step(range) and range.var.type == types.i64) then return nil end
  if not walk.find(loop.body, checks.parts) then return nil end
  -- A `require` may be there to stop the loop in time.
  local facts = effects.of(loop.body)
  if facts.escapes or walk.find(loop.body, function(stmt) return stmt.tag == "check" end) then return nil end

  local result, ahead, body, definitions = {}, {}, {}, wide_definitions(loop.body)
  local changing = setmetatable(facts.written, { __index = facts.declared })
  -- The loop must run over the very range that was checked, whatever other threads store.
  local function held(name, bound)
    return effects.harmless(bound) and bound or ir.named(result, range.var.name .. name, bound)
  end
  range = ir.range(range.var, held("_first", range.lo), held("_end", range.hi), range.step)
  for _, stmt in ipairs(loop.body) do
    local check, condition = checks.parts(stmt)
    local is_steady = check and effects.harmless(condition) and not effects.mentions(condition, changing)
      and not effects.mentions(condition, { [range.var] = true })
    local whole = check and is_steady and over_range(check, range, changing, definitions)
    if whole then
      local trips = affine.trips(range)
      local runs = ir.both(condition, trips and ir.lt(0, trips) or ir.lt(range.lo, range.hi))
      table.insert(ahead, runs.value and whole or ir.when(runs, { whole }))
    else
      table.insert(body, stmt)
    end
  end
  return ahead[1] and ir.append(result, ahead, ir.with(loop, { ranges = { range }, body = body })) or nil
end

---A string that checks share if they pass alike.
---@param check Stmt
---@return string
local function key_of(check)
  local tested = { table.unpack(check.operands, 1, #check.operands - 2) }
  return check.operation .. table.concat(walk.map(tested, ir.key), " ")
end

local PLAIN = { let = true, assign = true, store = true, comment = true }

---Checks under one condition, which stand together at one place in a block.
---@class CheckGroup
---@field condition Expr
---@field checks Stmt[]
---@field since table<Var|Buffer, boolean> what has been given a value after that place

---@param stmts Stmt[]
---@param assigned table<Var|Buffer, boolean>
---@param outer table<string, boolean> the checks that have been made
---@return Stmt[]
local function gathered(stmts, assigned, outer)
  local items, made = {}, setmetatable({}, { __index = outer })
  local groups = {} ---@type table<string, CheckGroup>
  for _, stmt in ipairs(stmts) do
    local check, condition = checks.parts(stmt)
    local read = check and ir.typed("list", types.i64, condition, table.unpack(check.operands))
    if check and read and not effects.contains(read, function(expr) return expr.tag == "load" end) then
      local key, under = key_of(check), ir.key(condition)
      if not (made[key .. ir.key(ir.yes)] or made[key .. under]) then
        if not groups[under] or effects.mentions(read, groups[under].since) then
          groups[under] = { condition = condition, checks = {}, since = {} }
          table.insert(items, groups[under])
        end
        table.insert(groups[under].checks, check)
        made[key .. under] = not effects.mentions(read, assigned)
      end
    else
      table.insert(items, walk.map_stmt(stmt, nil, function(inner) return gathered(inner, assigned, made) end))
      if not PLAIN[stmt.tag] then groups = {} end
      for _, group in pairs(stmt.var and groups or {}) do group.since[stmt.var] = true end
    end
  end
  local result = {}
  for _, item in ipairs(items) do
    ir.append(result, item.tag and item or item.condition.value and item.checks or ir.when(item.condition, item.checks))
  end
  return result
end

---@param stmts Stmt[] whose loops have one range each
---@return Stmt[]
return function(stmts)
  stmts = walk.map_stmts(stmts, hoisted)
  return gathered(stmts, effects.of(stmts).written, {})
end
