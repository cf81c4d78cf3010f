-- A league on the reference target: its body becomes the function that every member runs, as a coroutine of
-- hd_reference.h, with a barrier on each side of every uniform store and dealt loop.
local distribute = require("heddle.transform.team.distribute")
local exchange = require("heddle.transform.team.exchange")
local ir = require("heddle.ir")
local place = require("heddle.transform.kernel.place")
local place_barriers = require("heddle.transform.team.barriers")
local structs = require("heddle.ir.structs")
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

---@param running Var the league
---@param buffer Buffer
---@param number integer
---@param league Stmt
---@return Stmt[]
local function scratch(running, buffer, number, league)
  local memory, count = ir.var("memory", types.address), ir.expr(1)
  for _, extent in ipairs(buffer.extents) do count = ir.mul(count, extent) end
  -- A member's own array is one of as many in scratch.
  local address = ir.expr(memory)
  if buffer.space == "local" then
    address = ir.intrinsic("bytes_past", memory, ir.mul(ir.mul(count, buffer.element.bytes), league.member))
    count = ir.mul(count, league.team.members)
  end
  return {
    ir.let(memory, ir.intrinsic("league_scratch", running, number, count, buffer.element.bytes)),
    ir.when(ir.eq(memory, ir.intrinsic("null")), { ir.perform("return") }),
    ir.stmt("view", { buffer = buffer, address = address }),
  }
end

---@param worker Function whose body is the league
---@param entry Function
---@param plan ReferencePlan
---@return Function[]
return function(worker, entry, plan)
  local options = { every = not plan.few_barriers, order = plan.order }
  local league = distribute.league(place_barriers(worker.body[1], options), plan.order)
  local running = ir.var("league", types.foreign("hd_league *"))
  local scratches, waits, local_bytes = 0, false, 0
  local body = plan.instrument and plan.instrument(league.body, league) or league.body
  body = walk.map_stmts(body, function(stmt) return stmt.carry and exchanged(stmt, league) end)
  body = walk.map_stmts(body, function(stmt)
    if stmt.tag == "barrier" then
      waits = true
      return ir.perform("league_barrier", running, stmt.scope == "team" and ir.yes or ir.no)
    elseif stmt.tag == "alloc" and (stmt.buffer.space == "scratch" or not place.fits_stack(stmt.buffer)) then
      scratches = scratches + 1
      return scratch(running, stmt.buffer, scratches - 1, league)
    elseif stmt.tag == "alloc" or stmt.tag == "let" then
      local_bytes = local_bytes + (stmt.buffer and ir.integer(ir.span(stmt.buffer)) * stmt.buffer.element.bytes or 8)
    end
  end)

  local args, fault = table.unpack(worker.parameters)
  local member = ir.with(worker, {
    name = worker.name:gsub("body$", "member"), body = body,
    parameters = { running, args, fault, league.size, league.index, league.member },
  })
  local fields = walk.map({ "args", "fault", "size", "index" }, function(name) return structs.get(running, name) end)
  local adapter = {
    name = worker.name, kind = "helper", parameters = { running, league.member },
    body = { ir.perform("invoke", ir.symbol(member.name), running, table.unpack(ir.append(fields, league.member))) },
  }
  -- Sanitizers put wide margins round every local.
  local stack = waits and (STACK_BYTES + 8 * local_bytes) // 4096 * 4096 or 0
  local record = ir.var("league", types.foreign("hd_league"))
  local filled = structs.initialiser(record.type, {
    { "body", ir.symbol(adapter.name) }, { "args", args --[[@as Var]] }, { "size", league.count or TEAMS },
    { "members", league.team.members }, { "warp", league.team.warp or 1 }, { "scratch_count", scratches },
    { "stack_bytes", stack }, { "reverse", plan.reverse and ir.yes or ir.no },
  })
  local run = ir.perform("return", ir.intrinsic("run_league", entry.parameters[1] --[[@as Var]], record))
  local start = { ir.let(record, filled), ir.with(run, { writes = { record } }) }
  return { member, adapter, ir.with(entry, { body = start }) }
end
