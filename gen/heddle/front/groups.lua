-- Worker groups, and the ranks and sizes of a league, as expressions of the league's three linear variables.
local arrays = require("heddle.front.arrays")
local convert = require("heddle.front.conversions")
local ir = require("heddle.ir")
local names = require("heddle.front.names")
local syntax = require("heddle.front.syntax")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local groups = {}

---@class League
---@field team Declaration
---@field size Var
---@field index Var
---@field member Var
---@field extents Expr[] one for each of its dimensions
---@field scratch Stmt[] allocations written inside other statements, to put first in its body
---@field top Stmt[] its body

---@param ctx Context
---@param node Node
---@param what string
---@return League
function groups.league(ctx, node, what)
  return ctx.league or ctx:fail(node, "%s can only be used inside a league", what)
end

---@param ctx Context
---@param node Node
---@param what string
---@return integer
function groups.warp(ctx, node, what)
  local team = groups.league(ctx, node, what).team
  if not team.warp then
    ctx:raise(ctx:locate(node), ("%s needs a team with the field 'warp'"):format(what),
      { { loc = team.loc, message = ("give '%s' one here, as in warp = 32"):format(team.name) } })
  end
  return team.warp
end

---From each list, the item for the dimension that is the one argument of a call.
---@param ctx Context
---@param node Node
---@param ... Expr[]
---@return Expr[]
function groups.pick(ctx, node, ...)
  local rank, argument = #..., node.arguments[1]
  if #node.arguments ~= 1 then ctx:fail(node, "'%s' takes one dimension, counted from 0", syntax.text(node.callee)) end
  local dimension = convert.integer(ctx, ctx:evaluate(argument), argument)
  local known = ir.integer(dimension)
  if known and (known < 0 or known >= rank) then
    ctx:fail(argument, "there is no dimension %d: %s, and they count from 0", known,
      rank == 1 and "there is one" or ("there are %d"):format(rank))
  end
  dimension = values.share(ctx, values.scalar(dimension), "dimension", node).expr
  return walk.map({ ... }, function(list)
    local picked = list[rank]
    for position = rank - 1, 1, -1 do picked = ir.select(ir.eq(dimension, position - 1), list[position], picked) end
    return picked
  end)
end

---@param origin string
---@param unit string
---@param index Operand
---@param extents Operand[]
---@param size? Operand
---@return Value
local function group(origin, unit, index, extents, size)
  extents = walk.map(extents, function(extent) return ir.expr(extent) end)
  local count = ir.expr(size or arrays.size(extents))
  local linear = { origin = origin, unit = unit, index = { ir.expr(index) }, size = { count } }
  local shaped = ir.with(linear, { index = arrays.unflatten(ir.expr(index), extents), size = extents })
  return { kind = "group", group = shaped, linear = linear }
end

---@type table<string, fun(league: League, warp: integer): Value>
local PREDEFINED = {}

---@param league League
---@return Value
function PREDEFINED.teams_in_league(league)
  return group("league", "team", league.index, league.extents, league.size)
end

---@param league League
---@return Value
function PREDEFINED.threads_in_team(league)
  return group("team", "thread", league.member, league.team.size)
end

---@param league League
---@return Value
function PREDEFINED.threads_in_league(league)
  local members = league.team.members
  local all = group("league", "thread", ir.add(ir.mul(league.index, members), league.member),
    { ir.mul(league.size, members) })
  if #league.extents ~= #league.team.size then return all end
  local teams, threads = PREDEFINED.teams_in_league(league, 0).group, PREDEFINED.threads_in_team(league, 0).group
  for dimension, size in ipairs(#league.extents > 1 and threads.size or {}) do
    all.group.index[dimension] = ir.add(ir.mul(teams.index[dimension], size), threads.index[dimension])
    all.group.size[dimension] = ir.mul(teams.size[dimension], size)
  end
  return all
end

---@param league League
---@param warp integer
---@return Value
function PREDEFINED.warps_in_team(league, warp)
  return group("team", "warp", ir.div(league.member, warp), { league.team.members // warp })
end

---@param league League
---@param warp integer
---@return Value
function PREDEFINED.warps_in_league(league, warp)
  local warps = league.team.members // warp
  return group("league", "warp", ir.add(ir.mul(league.index, warps), ir.div(league.member, warp)),
    { ir.mul(league.size, warps) })
end

---@param league League
---@param warp integer
---@return Value
function PREDEFINED.threads_in_warp(league, warp)
  return group("warp", "thread", ir.rem(league.member, warp), { warp })
end

---@return Value
function PREDEFINED.this_thread()
  return group("thread", "thread", 0, { 1 })
end

---@param ctx Context
---@param name string
---@param node Node
---@return Value
function groups.named(ctx, name, node)
  local what = ("'%s'"):format(name)
  return PREDEFINED[name](groups.league(ctx, node, what), name:find("warp") and groups.warp(ctx, node, what) or 0)
end

---@param value Value
---@param name string
---@return Value?
function groups.member(value, name)
  if name == "idx" or name == "size" then return values.scalar(value.linear[name == "idx" and "index" or name][1]) end
  if name == "linear" then return ir.with(value, { group = value.linear }) end
  if name ~= "strided" and name ~= "contiguous" then return nil end
  local order = { order = name }
  return ir.with(value, { group = ir.with(value.group, order), linear = ir.with(value.linear, order) })
end

---The group that a loop of `rank` indices is dealt to, if it is dealt at all.
---@param ctx Context
---@param by? Node what follows `by`
---@param rank integer
---@param joins boolean the loop reduces or scans
---@param node Node the loop
---@return Group?
function groups.of_loop(ctx, by, rank, joins, node)
  groups.league(ctx, by or node, "'by'")
  local value = by and ctx:evaluate(by) or groups.named(ctx, "threads_in_team", node)
  if value.kind ~= "group" then values.refuse(ctx, by or node, "a worker group", value) end
  local dealt = value.group.order and #value.group.index == rank and value.group or value.linear
  if dealt.origin == "thread" then return nil end
  if joins and dealt.origin ~= "team" and dealt.origin ~= "warp" then
    ctx:fail(by or node, "a reduction or scan needs a group within a team, such as threads_in_team; to reduce over "
      .. "all teams, put the reduce clause on the league")
  elseif ctx.dealt and ctx.dealt.unit == "thread" and ctx.dealt.origin ~= "explicit" and dealt.origin ~= "explicit" then
    ctx:fail(by or node, "this loop is dealt out inside one that is dealt to single threads, so control is not uniform "
      .. "here; write 'for', or 'by this_thread'")
  end
  return dealt
end

---@param ctx Context
---@param node Node
---@return Value
local function workers(ctx, node)
  if #node.arguments ~= 2 then ctx:fail(node, "write workers(idx, size) or workers({i, j}, {m, n})") end
  local index, size = table.unpack(walk.map(node.arguments, function(argument, position)
    return walk.map(argument.items or { argument }, function(item)
      return ctx:pin(position == 1 and "worker" or "workers", convert.integer(ctx, ctx:evaluate(item), item), item)
    end)
  end))
  if #index ~= #size or #index == 0 then ctx:fail(node, "'workers' needs as many indices as sizes") end
  local linear = ir.expr(0)
  for dimension, extent in ipairs(size) do
    if (ir.integer(extent) or 1) < 1 then ctx:fail(node.arguments[2], "a group needs at least one worker") end
    linear = ir.add(ir.mul(linear, extent), index[dimension])
  end
  local value = group("explicit", "thread", linear, size)
  value.group.index = index
  return value
end

names.define("workers", workers)

for name in pairs(PREDEFINED) do names.predefined[name] = { kind = "group", name = name } end

for name, field in pairs { league_rank = "index", league_size = "size", team_rank = "index", team_size = "size" } do
  names.define(name, function(ctx, node)
    local league = name == "team_size" and ctx.team and { team = ctx.team, member = 0 }
      or groups.league(ctx, node, name .. "()")
    local value = (name:find("^team") and PREDEFINED.threads_in_team or PREDEFINED.teams_in_league)(league, 0)
    return values.scalar((node.arguments[1] and groups.pick(ctx, node, value.group[field]) or value.linear[field])[1])
  end)
end

return groups
