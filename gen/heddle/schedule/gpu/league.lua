-- Leagues, and the loops of fixed extents that they deal to a team.
local affine = require("heddle.analysis.affine")
local blocking = require("heddle.transform.team.register_blocking")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local place_barriers = require("heddle.transform.team.barriers")
local simt = require("heddle.ir.simt")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local league = {}

---@param stmt Stmt
---@return integer? bytes of a team's scratch, if they are a constant
local function scratch_bytes(stmt)
  local bytes = 0
  for _, buffer in ipairs(nests.scratch(stmt.body)) do
    if not ir.integer(ir.span(buffer)) then return nil end
    bytes = bytes + simt.padded(nests.bytes { buffer })
  end
  return bytes
end

---@param plan GpuPlan
function league.choose(plan)
  plan:unroll()
  local stmt, limits = plan.nest, plan.machine.league
  local width, bytes, teams = nests.team_width(stmt.team), scratch_bytes(stmt), 1
  if width <= simt.WARP then
    teams = bytes and limits.packed_threads // width or math.min(limits.packed_unknown_teams, simt.WARP // width)
  end
  while teams > 1 and teams * (bytes or 0) > limits.packed_scratch_bytes do teams = teams // 2 end
  plan:several({ "pack", teams }, "a team is only %d lanes of a warp", stmt.team.members)
  if walk.find(stmt.body, function(loop) return loop.group and loop.group.unit == "thread" end) then
    plan:add({ "coarsen", limits.copies }, "keeps loads in flight where a member's share of a short loop is long")
  end
  if stmt.count then
    plan:add({ "waves", plan:reduces() and limits.reduction_waves or limits.waves },
      "a block takes several teams in turn")
  end
  local is_light = unroll.size(stmt.body) <= limits.light_operations and nests.is_light(stmt.body)
  if is_light and teams * width >= limits.light_threads then plan:light(teams * width) end
  local is_blocked = walk.find(stmt.body, function(loop) return blocking.applies(loop, plan.machine) end)
  if is_blocked and stmt.count and not plan:reduces() then
    plan:add({ "widen" }, "for what a team loads at its start")
  end
end

---Keeps the index that leaves a member the fewest accesses, if any does.
---@param plan GpuPlan
---@param team Team
function league.choose_pencil(plan, team)
  local loop, limits = plan.nest, plan.machine.league
  local function accesses(kept) return blocking.accesses(plan.launch, loop, kept, team.members, limits.shared_load) end
  local best, fewest = nil, accesses(0)
  for kept, range in ipairs(loop.ranges) do
    local trips = assert(affine.trips(range))
    if trips <= limits.pencil_trips and trips * unroll.size(loop.body) <= limits.pencil_operations then
      local count = accesses(kept)
      if count < fewest then best, fewest = range, count end
    end
  end
  if best then plan:add({ "keep", best.var }, "that leaves a member the fewest loads and stores") end
end

---@param site LoopSite
---@param stmt Stmt
local function note_scratch(site, stmt)
  local bytes = scratch_bytes(stmt)
  if not bytes or bytes * ((stmt.mapping or {}).teams or 1) > site.machine.shared.league_bytes then
    site:note("scratch lies in shared memory if the device has enough, else in a workspace for the teams in flight")
  elseif bytes > 0 then
    site:note("%d bytes of shared memory for each team's scratch", bytes)
  end
end

---Schedules a league's own loops, and places its barriers.
---@param site LoopSite
---@param stmt Stmt
---@return Stmt
function league.finish(site, stmt)
  if stmt.team.members > simt.WARP then site:note("a block of %d threads for each team", stmt.team.members) end
  note_scratch(site, stmt)
  local written = {} -- the places of the author's own barriers
  local body = walk.map_stmts(stmt.body, function(inner)
    if inner.tag == "barrier" and inner.loc then written[inner.loc] = true end
    return blocking.applies(inner, site.machine) and #inner.ranges > 1 and site:schedule { inner } or nil
  end)
  stmt = place_barriers(ir.with(stmt, { body = body }), { repeated = true })
  walk.stmts(stmt.body, function(barrier)
    if barrier.tag ~= "barrier" or not barrier.loc or written[barrier.loc] then return end
    site:note("a %s barrier before line %d, which touches what other members have just used", barrier.scope,
      barrier.loc.line)
  end)
  return stmt
end

return league
