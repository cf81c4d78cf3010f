-- Turns a league's barriers and collectives into calls of runtime/gpu/hd_gpu_team.cuh.
local carry = require("heddle.ir.carry")
local frame = require("heddle.transform.threads.frame")
local ir = require("heddle.ir")
local memory = require("heddle.lower.cuda.memory")
local nests = require("heddle.transform.threads.nest")
local simt = require("heddle.ir.simt")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---Adds to each member's exclusive sum a base that the first reserves with one atomic.
---@param stmt Stmt
---@param state State
---@param total Var
---@param rank Expr
---@param size integer
---@return Stmt[]
local function reserve(stmt, state, total, rank, size)
  local part, type = state.parts[1] --[[@as Var]], stmt.place.type
  local base, old = ir.var("base", type), ir.var("old", type)
  local amount = ir.cast(type, state:field(total, 1))
  local add = ir.stmt("atomic", { op = "add", place = stmt.place, value = amount, result = old, loc = stmt.loc })
  local shared = ir.cast(part.type, ir.typed("group_broadcast", type, size, base, 0))
  return {
    ir.let(base, 0), ir.when(ir.eq(rank, 0), { add, ir.set(base, old) }),
    ir.set(part, carry.apply("+", shared, ir.expr(part))),
  }
end

---@param entry Entry
---@param stmt Stmt
---@param league Stmt
---@param size integer
---@param counts? boolean whether each member gives 0 or 1 to a sum
---@return Stmt[]
local function collective(entry, stmt, league, size, counts)
  local scan = counts and "group_count" or "group_scan"
  local state = entry:state { stmt.carry }
  local mine, stmts = state:pack("mine")
  if stmt.op == "reduce" then
    ir.append(stmts, ir.set(mine, ir.typed("group_reduce", state.type, size, mine)))
  elseif stmt.op == "broadcast" then
    local from = ir.call("mod", ir.cast(types.i64, stmt.rank), size)
    ir.append(stmts, ir.set(mine, ir.typed("group_broadcast", state.type, size, mine, from)))
  elseif stmt.place then
    local total = ir.var("total", state.type)
    ir.append(stmts, ir.let(total), ir.perform(scan .. "_with_total", total, size, mine), state:unpack(mine))
    return ir.append(stmts, reserve(stmt, state, total, ir.rem(league.member, size), size))
  else
    ir.append(stmts, ir.perform(scan, size, mine))
  end
  return ir.append(stmts, state:unpack(mine))
end

---A collective on an array that is too large to pass round, as one on each of its elements.
---@param stmt Stmt
---@return Stmt
local function by_elements(stmt)
  local buffer = stmt.carry.parts[1]
  local ranges, value = memory.ranges(buffer), ir.var(buffer.name .. "_element", buffer.element)
  local place = ir.load(buffer, walk.map(ranges, function(range) return range.var end))
  local one = ir.with(stmt, { carry = carry.builtin(stmt.carry.kind, stmt.carry.op, value) })
  return simt.rolled(ir.loop(ranges, { ir.let(value, place), one, ir.set(place, value) }))
end

---Finds the sums to which each member gives a condition, as an `i32`.
---@param stmts Stmt[]
---@param found table<Carry, boolean>
---@return Stmt[] stmts
local function find_counts(stmts, found)
  for position, stmt in ipairs(stmts) do
    local of, before = stmt.tag == "collective" and stmt.carry, stmts[position - 1]
    if of then
      local value = of.op == "+" and before and before.tag == "let" and before.var == of.parts[1] and before.value
      local counts = value and value.type == types.i32 and value.tag == "cast" and value[1].type == types.bool
      found[of] = found[of] ~= false and counts == true
    end
    walk.map_stmt(stmt, nil, function(inner) return find_counts(inner, found) end)
  end
  return stmts
end

---@param entry Entry
---@param league Stmt
---@param body Stmt[] with no dealt loop left
---@return Stmt[]
return function(entry, league, body)
  body = walk.map_stmts(body, function(stmt)
    local of = stmt.tag == "collective" and stmt.carry
    if of and frame.is_elementwise(of) and nests.bytes(of.parts) > entry.machine.frame.carry_bytes then
      return by_elements(stmt)
    end
  end)
  local counts = {}
  return walk.map_stmts(find_counts(body, counts), function(stmt)
    if not stmt.scope then return nil end
    local size = stmt.scope == "team" and league.team.members or league.team.warp
    if stmt.tag == "barrier" then return ir.perform("group_barrier", size) end
    return collective(entry, stmt, league, size, counts[stmt.carry])
  end)
end
