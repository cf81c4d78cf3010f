-- A league as an ordinary independent loop, in which one thread runs a whole team. No league, barrier, collective or
-- group is left in it, and its scratch is still allocated in the loop's body.
local carries = require("heddle.ir.carry")
local collapse = require("heddle.transform.team.collapse")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local levels = require("heddle.transform.team.levels")
local phases = require("heddle.transform.team.phases")
local place_barriers = require("heddle.transform.team.barriers")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local types = require("heddle.ir.types")
local uniformity = require("heddle.analysis.uniformity")
local walk = require("heddle.ir.walk")

local operators = { add = "+", mul = "*", ["and"] = "&", ["or"] = "|", xor = "^", min = "min", max = "max" }

---With one thread to a team, an atomic on scratch is a plain update.
---@param stmt Stmt
---@return Stmt[]?
local function without_scratch_atomic(stmt)
  if stmt.tag ~= "atomic" or stmt.place.buffer.space ~= "scratch" then return nil end
  local stmts = {}
  local place = ir.load(stmt.place.buffer, walk.map(stmt.place, function(subscript)
    if #subscript == 0 then return subscript end
    stmts[#stmts + 1] = ir.let(ir.var("at"), subscript)
    return stmts[#stmts].var
  end), stmt.place)
  local old = stmt.result or ir.var("old", place.type)
  if stmt.expected and place.type.class == "float" then return nil end
  local update = ir.set(place, operators[stmt.op] and carries.apply(operators[stmt.op], ir.expr(old), stmt.value)
    or stmt.value)
  if stmt.expected then
    local wide = place.type.bytes < 4 and types.i32 or place.type
    update = ir.when(ir.eq(ir.cast(wide, old), ir.cast(wide, stmt.expected)), { update })
  end
  return ir.append(stmts, ir.let(old, place), update)
end

---@param stmts Stmt[]
---@return Stmt[]
local function finished(stmts)
  return remove_dead_code(walk.map_stmts(stmts, function(stmt)
    local atomic = stmt.independent and walk.find(stmt.body, function(inner)
      return inner.tag == "atomic" and inner.place.buffer.space == "scratch"
    end)
    return atomic and ir.with(stmt, { independent = false, carries = false }) or nil
  end))
end

---@param league Stmt
---@param teams integer how many, if the league leaves that open
---@return Stmt loop
return function(league, teams)
  league = place_barriers(league, {})
  league = ir.with(league, { body = walk.map_stmts(league.body, function(stmt) return stmt.owner and stmt.yes end) })
  league = levels.without_divergent_exits(collapse.inlined(collapse.loops(collapse.inlined(league))))
  league = ir.with(league, { body = levels.with_results(league.body) })
  local team, once = phases(league), { level = uniformity.TEAM }

  local sole = collapse.sole_loop(league)
  local loop = sole and team:collapsed(sole, once, true)[1]
  local ranks = loop and effects.of({ loop }).read or {}
  if loop and loop.independent and not ranks[league.index] and not ranks[league.size] and #team.scratch == 0 then
    local first = loop.ranges[1]
    if league.count then
      loop.ranges[1] = ir.with(first, { hi = ir.select(ir.lt(0, league.count), first.hi, first.lo) })
    end
    return ir.with(loop, { body = finished(loop.body), carries = league.carries })
  end

  team = phases(league)
  local count = league.count or ir.expr(teams)
  local body = finished(team:block(league.body, once))
  body = walk.map_stmts(ir.append(team.scratch, body), without_scratch_atomic)
  return ir.loop({ ir.range(league.index, 0, count) }, (walk.clone(body, { [league.size] = count })),
    { independent = true, carries = league.carries, loc = league.loc })
end
