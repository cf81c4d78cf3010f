-- Makes bounds checks few. One that every turn of a loop makes, on a subscript that moves with its index, becomes one
-- test ahead of the loop; one that has been made is dropped; and neighbours gather, so that no branch parts the loads.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local merge_checks = {}

-- A distance this small can be multiplied by a factor this near.
local SMALL, NEAR = 2.0 ^ 46, 1 << 16

---The values of a loop's variables that wrap just as a subscript made from them would.
---@param body Stmt[]
---@return Definitions
function merge_checks.definitions(body)
  local function is_narrow(expr) return expr.type ~= types.i64 and #expr > 0 end
  local definitions = effects.definitions(body)
  for var, value in pairs(definitions) do
    if var.type ~= types.i64 or walk.contains(value, is_narrow) then definitions[var] = nil end
  end
  return definitions
end

---How far a range's last index is from its first.
---@param range Range it is not empty, and its step is a constant
---@return Expr distance, boolean is_small
local function last_distance(range)
  local distance = affine.normal(ir.sub(ir.sub(range.hi, range.lo), 1))
  local is_small = bounds.magnitude(distance) < SMALL
  if not is_small then
    distance = ir.sub(ir.sub(ir.cast(types.u64, range.hi), ir.cast(types.u64, range.lo)), 1)
  end
  local step = ir.integer(range.step) --[[@as integer]]
  return ir.mul(ir.div(distance, step), step), is_small
end

---The checks in every turn of a loop whose subscripts differ by constants.
---@class SweptCheck
---@field form Affine of the least
---@field width integer from it to the greatest
---@field condition Expr
---@field operands Expr[] the last four

---@param stmt Stmt
---@param range Range
---@param changing table<Var|Buffer, boolean> in the loop, its index included
---@param definitions Definitions
---@return SweptCheck?
local function sweep_of(stmt, range, changing, definitions)
  local check, condition = checks.parts(stmt)
  if not check or check.operation ~= "check_index" and check.operation ~= "check_span" then return nil end
  local width = check.operation == "check_index" and 0 or ir.integer(check.operands[2])
  local form = affine.of(check.operands[1], definitions)
  local operands = { table.unpack(check.operands, #check.operands - 3) }
  local rest = affine.expr(affine.replaced(form, range.var, affine.zero))
  for _, expr in ipairs { rest, condition, table.unpack(operands) } do
    if effects.mentions(expr, changing) or not effects.harmless(expr) then return nil end
  end
  -- The distance between the ends must not wrap.
  local factor, _, is_small = math.abs(affine.factor(form, range.var)), last_distance(range)
  if not width or math.abs(form.constant) > NEAR or factor > (is_small and NEAR or 1) then return nil end
  return { form = form, width = width, condition = condition, operands = operands }
end

---@param sweep SweptCheck
---@param range Range
---@return Stmt
local function whole_check(sweep, range)
  local factor, distance = affine.factor(sweep.form, range.var), last_distance(range)
  local least = factor < 0 and ir.add(range.lo, ir.cast(types.i64, distance)) or range.lo
  local first = affine.expr(affine.replaced(sweep.form, range.var, affine.of(least)))
  local width = ir.add(ir.mul(distance, math.abs(factor)), sweep.width)
  local check = ir.integer(width) == 0 and ir.perform("check_index", first, table.unpack(sweep.operands))
    or ir.perform("check_span", first, width, table.unpack(sweep.operands))
  local trips = affine.trips(range)
  local runs = ir.both(sweep.condition, trips and ir.lt(0, trips) or ir.lt(range.lo, range.hi))
  return runs.value and check or ir.when(runs, { check })
end

---Adds a sweep to a list, or widens one that differs from it by a constant.
---@param sweeps table
---@param sweep SweptCheck
local function add_sweep(sweeps, sweep)
  local lo, extent = table.unpack(sweep.operands)
  local key = table.concat({ affine.key(sweep.form), ir.key(sweep.condition), ir.key(lo), ir.key(extent) }, " ")
  local known = sweeps[key]
  if not known then
    sweeps[key], sweeps[#sweeps + 1] = sweep, sweep
    return
  end
  local last = math.max(known.form.constant + known.width, sweep.form.constant + sweep.width)
  if sweep.form.constant < known.form.constant then known.form = sweep.form end
  known.width = last - known.form.constant
end

---@param loop Stmt
---@return Stmt[]?
local function hoisted(loop)
  local range = loop.tag == "loop" and loop.ranges[1] or nil
  if not (range and affine.has_small_step(range) and range.var.type == types.i64) then return nil end
  if not walk.find(loop.body, checks.parts) then return nil end
  -- A `require` may be there to stop the loop in time.
  local facts = effects.of { loop }
  if facts.escapes or walk.find(loop.body, function(stmt) return stmt.tag == "check" end) then return nil end

  local result, sweeps, body, definitions = {}, {}, {}, merge_checks.definitions(loop.body)
  local changing = setmetatable(facts.written, { __index = facts.declared })
  for _, stmt in ipairs(loop.body) do
    local sweep = sweep_of(stmt, range, changing, definitions)
    if sweep then add_sweep(sweeps, sweep) else table.insert(body, stmt) end
  end
  if #sweeps == 0 then return nil end
  -- The loop must run over the very range that was checked, whatever other threads store.
  local function held(name, bound)
    return effects.harmless(bound) and bound or ir.named(result, range.var.name .. name, bound)
  end
  range = ir.range(range.var, held("_first", range.lo), held("_end", range.hi), range.step)
  for _, sweep in ipairs(sweeps) do ir.append(result, whole_check(sweep, range)) end
  return ir.append(result, ir.with(loop, { ranges = { range }, body = body }))
end

---The checks that every turn of a `while` makes alike are made once, ahead of it.
---@param loop Stmt
---@return Stmt[]?
local function hoisted_from_while(loop)
  if not (effects.harmless(loop.condition) and walk.find(loop.body, checks.parts)) then return nil end
  local facts = effects.of { loop }
  if facts.escapes or walk.find(loop.body, function(stmt) return stmt.tag == "check" end) then return nil end
  local ahead, body, changing = {}, {}, setmetatable(facts.written, { __index = facts.declared })
  for _, stmt in ipairs(loop.body) do
    local check, condition = checks.parts(stmt)
    local is_fixed = check ~= nil
    for _, operand in ipairs(check and { condition, table.unpack(check.operands) } or {}) do
      is_fixed = is_fixed and effects.harmless(operand) and not effects.mentions(operand, changing)
    end
    table.insert(is_fixed and ahead or body, stmt)
  end
  return ahead[1] and { ir.when(loop.condition, ahead), ir.with(loop, { body = body }) }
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

---The span from the start of one to the end of another, if that lies a little further along in the same access.
---@param a Stmt
---@param b Stmt
---@return Stmt?
local function joined_spans(a, b)
  local function subject(of) return table.concat(walk.map({ table.unpack(of.operands, 3) }, ir.key), " ") end
  if a.operation ~= "check_span" or b.operation ~= "check_span" or subject(a) ~= subject(b) then return nil end
  local gap = affine.combine(affine.of(b.operands[1]), affine.of(a.operands[1]), -1)
  local width, further = ir.integer(a.operands[2]), ir.integer(b.operands[2])
  if #gap.terms > 0 or not (width and further) or (gap.constant | width | further) >> 16 ~= 0 then return nil end
  return ir.perform("check_span", a.operands[1], math.max(width, gap.constant + further), table.unpack(a.operands, 3))
end

---Adds a check to a group. One test serves a vector of indices whatever constants are added to it.
---@param group Stmt[]
---@param check Stmt
local function add_to(group, check)
  local function subject(of)
    local vector, _, _, mask, lo, extent = table.unpack(of.operands)
    return of.operation == "check_lanes" and ir.key(ir.typed("list", types.i64, vector, mask, lo, extent))
  end
  for position, other in ipairs(check.operation == "check_lanes" and group or {}) do
    if other.operation == check.operation and subject(other) == subject(check) then
      local operands = { table.unpack(other.operands) }
      operands[2] = ir.call("min", operands[2], check.operands[2])
      operands[3] = ir.call("max", operands[3], check.operands[3])
      -- The site names the array alone, as it stands for several accesses.
      operands[7] = ir.text((operands[7].value:gsub("%b[]$", "")))
      group[position] = ir.with(other, { operands = operands })
      return
    end
  end
  local joined = group[1] and joined_spans(group[#group], check)
  group[joined and #group or #group + 1] = joined or check
end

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
    if check and read and not walk.contains(read, function(expr) return expr.tag == "load" end) then
      local key, under = key_of(check), ir.key(condition)
      if not (made[key .. ir.key(ir.yes)] or made[key .. under]) then
        if not groups[under] or effects.mentions(read, groups[under].since) then
          groups[under] = { condition = condition, checks = {}, since = {} }
          table.insert(items, groups[under])
        end
        add_to(groups[under].checks, check)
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

---Moves indices that are checked one by one, and their loads, down to their first use, as each takes a register.
---@param stmts Stmt[]
---@return Stmt[]
local function sunk(stmts)
  local result, waiting, by_lane = {}, {}, {}
  for _, stmt in ipairs(stmts) do
    if stmt.operation == "check_each_lane" then by_lane[stmt.operands[1].var] = true end
  end
  for _, stmt in ipairs(stmts) do
    local is_check, facts = stmt.operation == "check_each_lane", next(waiting) and effects.of { stmt }
    local own = is_check and stmt.operands[1].var or stmt.tag == "let" and by_lane[stmt.var] and stmt.var
    local passes = is_check or stmt.tag == "let" or stmt.tag == "assign"
    local later = {}
    for _, held in ipairs(waiting) do
      ---@cast facts Effects
      local is_needed = facts.read[held.var] and not (is_check and own == held.var)
      local is_due = not passes or is_needed or stmt.tag == "assign" and effects.of({ held.stmt }).read[stmt.var]
      table.insert(is_due and result or later, is_due and held.stmt or held)
    end
    waiting = later
    if own then
      table.insert(waiting, { var = own, stmt = stmt })
    else
      table.insert(result, walk.map_stmt(stmt, nil, sunk))
    end
  end
  return ir.append(result, walk.map(waiting, function(held) return held.stmt end))
end

---@param stmts Stmt[] whose loops have one range each
---@return Stmt[]
function merge_checks.merged(stmts)
  stmts = walk.map_stmts(stmts, function(stmt)
    if stmt.tag == "while" then return hoisted_from_while(stmt) end
    return hoisted(stmt)
  end)
  return sunk(gathered(stmts, effects.of(stmts).written, {}))
end

return merge_checks
