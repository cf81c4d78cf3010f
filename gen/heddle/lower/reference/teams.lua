-- A league on the reference target: its body becomes the function that every member runs, as a coroutine of
-- hd_reference.h, with a barrier on each side of every uniform store and dealt loop.
local distribute = require("heddle.transform.team.distribute")
local exchange = require("heddle.transform.team.exchange")
local ir = require("heddle.ir")
local place_barriers = require("heddle.transform.team.barriers")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- How many teams fill the machine: several, and a prime, so that work seldom divides evenly.
local TEAMS = 3
local STACK_BYTES = 64 * 1024

---The first member of the team or warp works out the results, between two barriers.
---@param stmt Stmt
---@param league Stmt
---@return Stmt[]
local function exchanged(stmt, league)
  local team, parts = league.team, stmt.carry.parts
  local wide, count = exchange.slots(stmt, team.members, "scratch"), stmt.scope == "team" and team.members or team.warp
  local barrier = ir.stmt("barrier", { scope = stmt.scope })
  return ir.append(walk.map(wide, ir.declare), exchange.move(parts, wide, league.member, "deposit"), barrier,
    ir.when(ir.eq(ir.rem(league.member, count), 0), exchange.collective(stmt, wide, league.member, count)), barrier,
    exchange.move(parts, wide, league.member, "fetch"))
end

---@param buffer Buffer
---@param number integer
---@return Stmt[]
local function scratch(buffer, number)
  local memory, count = ir.var("memory", types.address), ir.expr(1)
  for _, extent in ipairs(buffer.extents) do count = ir.mul(count, extent) end
  local format = ("hd_league_scratch(league, %d, %%s, %d)"):format(number, buffer.element.bytes)
  return {
    ir.let(memory, ir.native(types.address, format, count)), ir.line("if (!%s) return;", memory),
    ir.stmt("view", { buffer = buffer, address = memory }),
  }
end

---@param worker Function whose body is the league
---@param entry Function
---@param plan ReferencePlan
---@return Function[]
return function(worker, entry, plan)
  local options = { every = not plan.few_barriers, order = plan.order }
  local league = distribute.league(place_barriers(worker.body[1], options), plan.order)
  local scratches, waits, local_bytes = 0, false, 0
  local body = plan.instrument and plan.instrument(league.body, league) or league.body
  body = walk.map_stmts(body, function(stmt) return stmt.carry and exchanged(stmt, league) end)
  body = walk.map_stmts(body, function(stmt)
    if stmt.tag == "barrier" then
      waits = true
      return ir.line(("hd_league_barrier(league, %s);"):format(stmt.scope == "team"))
    elseif stmt.tag == "alloc" and stmt.buffer.space == "scratch" then
      scratches = scratches + 1
      return scratch(stmt.buffer, scratches - 1)
    elseif stmt.tag == "alloc" or stmt.tag == "let" then
      local_bytes = local_bytes + (stmt.buffer and ir.integer(ir.span(stmt.buffer)) * stmt.buffer.element.bytes or 8)
    end
  end)

  local member = ir.with(worker, {
    name = worker.name:gsub("body$", "member"), body = body, bound = ir.with(worker.bound, {
      [league.size] = "league_size", [league.index] = "league_rank", [league.member] = "team_rank",
    }),
    parameters = {
      "hd_league *league", worker.parameters[1], "hd_fault *fault", "int64_t league_size", "int64_t league_rank",
      "int64_t team_rank",
    },
  })
  local adapter = ir.with(entry, {
    name = worker.name, prefix = "static void", parameters = { "hd_league *league", "int64_t team_rank" },
    body = { ir.line(member.name .. "(league, league->args, league->fault, league->size, league->index, team_rank);") },
  })
  -- Sanitizers put wide margins round every local.
  local stack = waits and (STACK_BYTES + 8 * local_bytes) // 4096 * 4096 or 0
  local fields = (".body = %s, .args = args, .size = %%s, .members = %d, .warp = %d, .scratch_count = %d, "
    .. ".stack_bytes = %d, .reverse = %s"):format(adapter.name, league.team.members, league.team.warp or 1, scratches,
    stack, plan.reverse)
  return { member, adapter, ir.with(entry, {
    bound = { [{ name = "league" }] = "league" },
    body = {
      ir.line(("hd_league league = {%s};"):format(fields), league.count or TEAMS),
      ir.line("return hd_league_run(call, &league);"),
    },
  }) }
end
