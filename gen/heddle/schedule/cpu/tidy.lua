-- What follows the steps on every instruction set: small loops are written out, neighbouring accesses merged,
-- and steady values moved out of their loops.
local affine = require("heddle.analysis.affine")
local atomics = require("heddle.transform.loop.atomics")
local cost = require("heddle.schedule.cpu.cost")
local effects = require("heddle.ir.effects")
local in_networks = require("heddle.transform.vector.extrema")
local hoist_invariants = require("heddle.transform.loop.invariants")
local interleave = require("heddle.transform.vector.interleave")
local interleave_arrays = require("heddle.transform.vector.local_arrays")
local ir = require("heddle.ir")
local listed_branches = require("heddle.transform.vector.listed_branches")
local prefetch = require("heddle.transform.loop.prefetch")
local recurrence = require("heddle.schedule.cpu.recurrence")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local share_loads = require("heddle.transform.vector.shared_loads")
local simplify = require("heddle.transform.scalar.simplify")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")
local with_gathers = require("heddle.transform.vector.gathers")

---Whether a loop's index picks elements of a local array that is small enough for registers.
---@param loop Stmt
---@param tuning table
---@return boolean
local function indexes_registers(loop, tuning)
  local indices = {}
  for _, range in ipairs(loop.ranges) do
    indices[range.var] = (affine.trips(range) or 0) <= tuning.register_trips or nil
  end
  return walk.any(loop.body, function(expr)
    local span = expr.buffer and expr.buffer.space == "local" and ir.integer(ir.span(expr.buffer))
    return span and span * expr.buffer.element.bytes <= tuning.register_bytes and effects.mentions(expr, indices)
  end)
end

---Whether writing a loop out leaves the blocks of its sums as they are (transform/scalar/blocked_sums). Size decides
---what is written out, so a loop's body and its remainder may differ in that, and they must still round alike.
---@param loop Stmt
---@return boolean
local function keeps_blocks(loop)
  local declared
  return not walk.find(loop.body, function(inner)
    if not inner.ranges and inner.tag ~= "while" then return false end
    declared = declared or effects.of({ loop }).declared
    for name in pairs(effects.of({ inner }).written) do
      if name.sums and not declared[name] then return true end
    end
    return false
  end)
end

---Whether a loop of several turns checks lanes, which is short to write and takes long to compile.
---@param loop Stmt whose last range, if it has one, is of fixed length
---@return boolean
local function repeats_lane_checks(loop)
  return loop.ranges[1] ~= nil and affine.trips(loop.ranges[#loop.ranges]) > 2 and walk.find(loop.body, function(stmt)
    return stmt.operation == "check_ramp" or stmt.operation == "check_lanes"
  end) ~= nil
end

---Whether a loop is a register tile's, whose own test and steps take slots that the arithmetic needs.
---@param loop Stmt
---@param tuning table
---@return boolean
local function is_register_tile(loop, tuning)
  if loop.tag ~= "loop" or #loop.ranges ~= 1 or #loop.body > tuning.largest_tile then return false end
  -- gcc warns of a pragma that it cannot attach, as happens where the loop's test has branches of its own.
  if #loop.ranges[1].hi > 0 or (affine.trips(loop.ranges[1]) or math.huge) < tuning.fewest_trips then return false end
  local sums = 0
  for _, stmt in ipairs(loop.body) do
    if stmt.tag ~= "let" and stmt.tag ~= "assign" then return false end
    if stmt.tag == "assign" and stmt.value.name == "madd" and stmt.value.type.lanes then sums = sums + 1 end
  end
  return sums >= tuning.fewest_sums
end

---`min(a, b ^ 255) + b` on bytes, as the one instruction that it is.
---@param expr Expr
---@param machine CpuMachine
---@return Expr?
local function saturating_sum(expr, machine)
  local is_sum = expr.op == "+" and expr.type.element == types.u8 and expr.type.bytes == machine.vector_bytes
  local room = is_sum and expr[1].name == "min" and expr[1][2]
  local ones = room and room.op == "^" and room[2]
  if not (room and ones and ones.operation == "splat" and ir.integer(ones[1]) == 255) then return nil end
  return ir.key(room[1]) == ir.key(expr[2]) and ir.typed("saturating_sum", expr.type, expr[1][1], expr[2]) or nil
end

---The update of a vector under a mask, in fewer instructions: a true lane is -1, so subtracting the mask counts.
---@param stmt Stmt
---@param machine CpuMachine
---@return Stmt?
local function masked_update(stmt, machine)
  local value = stmt.tag == "assign" and stmt.value
  if not (value and value.tag == "select" and value.type.lanes and value[3].var == stmt.var) then return nil end
  local mask, sum, type = value[1], value[2], value.type
  local counts = sum.op == "+" and sum[1].var == stmt.var and sum[2].operation == "splat" and ir.integer(sum[2][1]) == 1
  if counts and (mask.tag == "cast" or not machine.masks) then
    return ir.set(stmt.var, ir.sub(stmt.var, ir.cast(type, mask)))
  end
  if not machine.blends or type.bytes ~= machine.vector_bytes or type.element.bytes < 4 then return nil end
  return sum.operation ~= "splat" and ir.set(stmt.var, ir.typed("blend", type, table.unpack(value))) or nil
end

---Lists pay where vectors in step only compare reals: a test that computes would be dear to make twice, should most
---turns pass. The branches then run vector by vector, so they must have no long chain.
---@param loop Stmt
---@param machine CpuMachine
---@return Stmt?
local function with_branches_listed(loop, machine)
  local tuning, compares, computes = machine.lists, false, false
  local tests, branches = listed_branches.parts(loop)
  if not (tests and branches) or #branches < 2 or (affine.trips(loop.ranges[1]) or math.huge) < tuning.fewest_trips then
    return nil
  end
  walk.exprs(tests, function(expr)
    compares = compares or ir.comparisons[expr.op] and expr[1].type.class == "float"
    computes = computes or (expr.op or expr.tag == "call") and expr.type.class == "float"
  end)
  local pays = compares and not computes and cost.plain(tests, machine) * tuning.dearer <= cost.plain(branches, machine)
    and recurrence.of(loop, machine) <= tuning.longest_chain
  return pays and listed_branches.build(loop, tuning.block) or nil
end

---With mask registers, the updates in an inner loop whose length differs between lanes make its test themselves.
---@param loop Stmt
---@param machine CpuMachine
---@return Stmt?
local function with_tests_in_updates(loop, machine)
  if not loop.ranges then return nil end
  local written, tests, found = effects.of(loop.body).written, {}, false
  local body = walk.map(loop.body, function(stmt)
    local value = stmt.var and stmt.value
    if not (value and value.type.lanes == machine.vector_bytes // 8) then return stmt end
    if stmt.tag == "let" and value.op == "<" and value[1].type.element == types.i64 and effects.harmless(value) then
      tests[stmt.var] = not (written[stmt.var] or effects.mentions(value, written)) and value or nil
    end
    local test = value.tag == "select" and value.type.element == types.f64 and tests[value[1].var]
    if not (test and value[3].var == stmt.var) then return stmt end
    found = true
    return ir.set(stmt.var, ir.typed("where_less", value.type, test[1], test[2], value[2], value[3]))
  end)
  return found and remove_dead_code({ ir.with(loop, { body = body }) }) or nil
end

---Gives a sine and a cosine of one vector the forms that share their work.
---@param stmts Stmt[]
---@return Stmt[]
local function with_angles_paired(stmts)
  local angles = { sin = {}, cos = {} }
  local function angle_of(expr)
    return expr.tag == "call" and expr.type.lanes and angles[expr.name] and ir.key(expr[1]) or false
  end
  walk.exprs(stmts, function(expr)
    if angle_of(expr) then angles[expr.name][angle_of(expr)] = true end
  end)
  if not (next(angles.sin) and next(angles.cos)) then return stmts end
  return walk.map_exprs(stmts, function(expr)
    local angle = angle_of(expr)
    return angles.sin[angle] and angles.cos[angle] and ir.typed("paired_" .. expr.name, expr.type, expr[1]) or nil
  end)
end

---@param stmts Stmt[]
---@param machine CpuMachine
---@return Stmt[]
return function(stmts, machine)
  local tuning = machine.unroll
  stmts = atomics.without_local(stmts)
  local has_vectors = walk.any(stmts, function(expr) return expr.type.lanes end)
  if has_vectors then
    local function may_unroll(loop) return not repeats_lane_checks(loop) and keeps_blocks(loop) end
    stmts = unroll.small(stmts, tuning.small_loop, may_unroll)
    stmts = unroll.small(stmts, tuning.over_registers, function(loop)
      return indexes_registers(loop, tuning) and may_unroll(loop)
    end)
  else
    stmts = unroll.small(stmts, tuning.small_scalar_loop, keeps_blocks)
  end
  stmts = simplify(stmts)
  if has_vectors then stmts = walk.map_stmts(stmts, function(stmt) return with_branches_listed(stmt, machine) end) end
  if machine.vector_bytes >= 32 then
    stmts = walk.map_exprs(stmts, function(expr) return saturating_sum(expr, machine) end)
  end
  stmts = with_angles_paired(hoist_invariants(share_loads(interleave(stmts))))
  stmts = walk.map_stmts(stmts, function(stmt) return masked_update(stmt, machine) end)
  if machine.masks and has_vectors then
    stmts = walk.map_stmts(stmts, function(stmt) return with_tests_in_updates(stmt, machine) end)
  end
  if has_vectors then stmts = interleave_arrays(stmts, machine) end
  if machine.nan_instructions then stmts = in_networks(stmts, machine) end
  if machine.gathers then stmts = with_gathers(stmts, machine) end
  if not machine.streams then return stmts end
  return walk.map_stmts(prefetch.after_groups(stmts, machine), function(loop)
    return is_register_tile(loop, tuning) and ir.with(loop, { unroll_by_four = true }) or nil
  end)
end
