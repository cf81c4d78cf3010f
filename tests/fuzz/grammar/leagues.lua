-- Leagues. A scope's `level` says who runs its code together: a "team", a "warp" or one "thread". All that a team or
-- a warp can name is uniform in it.
local carries = require("tests.fuzz.grammar.carries")
local expressions = require("tests.fuzz.grammar.expressions")
local statements = require("tests.fuzz.grammar.statements")
local values = require("tests.fuzz.grammar.values")

local leagues = {}

local TEAMS = {
  { "4", 4, 2 }, { "1", 1, 1 }, { "7", 7, 1 }, { "12", 12, 4 }, { "{ 2, 4 }", 8, 8 }, { "32", 32, 32 }, { "33", 33, 1 },
  { "{ 2, 3, 4 }", 24, 8 }, { "64", 64, 32 }, { "96", 96, 16 }, { "128", 128, 8 }, { "{ 16, 16 }", 256, 32 },
}
local TOGETHER

local function by(scope, group)
  return (" by %s%s"):format(group, scope.dice:pick { "", "", "", ".strided", ".contiguous", ".linear.strided" })
end

-- A group within the team or warp, and the level of its workers.
local function local_group(scope)
  if scope.level == "warp" then return by(scope, "threads_in_warp"), "thread" end
  if scope.dice:chance(30) then return by(scope, "warps_in_team"), "warp" end
  return scope.dice:chance(50) and by(scope, "threads_in_team") or "", "thread"
end

local function options_of(level)
  return level ~= "thread" and TOGETHER or nil
end

local function dealt(scope, group, level)
  local inside = statements.enter(scope, 2, true, { level = level })
  if not inside then return nil end
  local body = statements.block(inside, 2, options_of(level))
  inside:close()
  return ("forall (%s)%s {\n%s}\n"):format(inside:ranges(scope), group, body)
end

local function carrying(scope)
  local group, level = local_group(scope)
  return carries.loop(scope, group, { level = level }, options_of(level))
end

local function reduction(scope)
  local value = expressions.reduction(scope, scope:type(values.NUMBERS), 1,
    by(scope, scope.level == "warp" and "threads_in_warp" or scope.dice:pick { "threads_in_team", "warps_in_team" }))
  return value and ("const %s %s = %s;\n")
    :format(value.type.name, scope:variable(value.type, value.bound).text, value.text)
end

local function scratch(scope)
  if scope.level ~= "team" then return nil end
  local axes = { scope.dice:chance(50) and scope.case:open_axis(true)
    or scope.case:fixed(scope.dice:pick { 8, 3, 40 }) }
  axes[2] = scope.dice:chance(30) and scope.case:fixed(3) or nil
  if not axes[1].fixed then
    for _, index in ipairs(scope.indices) do
      if index.axis == axes[1] then return nil end
    end
  end
  return statements.filled(scope, axes, "scratch ", "forall", by(scope, "threads_in_team"))
end

local COLLECTIVES = { "_reduce(+, %s)", "_scan(%s)", "_broadcast(%s, 0)", "_reduce(max, %s)", "_broadcast(%s, LAST)" }

-- Code that each member runs with values of its own, and collectives over them.
local function members(scope)
  local team, dice = scope.team, scope.dice
  local count = scope.level == "team" and team.members or team.warp
  local inside = scope:spend() and scope:loop({ scope.case:fixed(count) }, true, { level = "thread", whole = true })
  if not inside then return nil end
  local texts = { statements.sequence(inside, 2) }
  for position = 2, dice:roll(3) do
    local type, unit = inside:type(values.WIDE), dice:chance(30) and "warp" or scope.level
    local value = values.within(expressions.of(inside, type, 1), values.TERM)
    local call = dice:pick(COLLECTIVES):gsub("LAST", (unit == "team" and team.members or team.warp) - 1)
      :format(value.text)
    texts[position] = ("const %s %s = %s%s;\n")
      :format(type.name, inside:variable(type, values.TERM * count).text, unit, call)
  end
  if dice:chance(30) then table.insert(texts, statements.sequence(inside, 1)) end
  local shown = statements.reveal(inside, #scope.variables)
  inside:close()
  return ("%s_barrier();\n{\nconst i64 %s = %s;\n%s%s}\n%s_barrier();\n"):format(scope.level, inside.own[1].name,
    scope.level == "team" and "team_rank()" or "threads_in_warp.idx", table.concat(texts), shown, scope.level)
end

TOGETHER = {
  { 0, function() return "" end }, { 10, function(scope) return dealt(scope, local_group(scope)) end }, { 5, carrying },
  { 4, reduction }, { 6, scratch }, { 5, members }, { 2, statements.store }, { 2, statements.update },
  { 2, statements.declare }, { 2, statements.assign },
  { 2, function(scope) return statements.branch(scope, TOGETHER) end },
  { 2, function(scope) return statements.serial(scope, TOGETHER) end },
}

local ACROSS = { { "threads_in_league", "thread" }, { "warps_in_league", "warp" }, { "teams_in_league", "team" } }

function leagues.league(scope)
  local dice, case = scope.dice, scope.case
  local size, count, warp = table.unpack(dice:pick(TEAMS))
  local name = case:declare("Team", 'team "%s" { size = %s, warp = %d }', size, warp)
  local changes = { level = "team", team = { members = count, warp = warp }, whole = true }
  if dice:chance(30) then
    local group = dice:pick(ACROSS)
    local inside = scope:repeated({ case:fixed(group[2] == "team" and count or group[2] == "warp" and warp or 1) },
      changes)
    local body = inside and dealt(inside, by(scope, group[1]), group[2])
    return body and ("league (%s%s) {\n%s}\n"):format(name, dice:pick { ", 3", ", 1", ", 2, 2", "" }, body)
  end
  local axes = { case:open_axis(true), dice:chance(20) and case:fixed(2) or nil }
  local inside = scope:repeated({ case:fixed(math.min(count, 8)) }, changes)
  inside = inside and inside:loop(axes, true, { whole = true })
  if not inside then return nil end
  local carry = dice:chance(25) and inside:repeated { case:fixed(count) } and carries.new(scope)
  local body = statements.block(inside, 3, TOGETHER) .. (carry and carries.update(carry, inside) or "")
  inside:close()
  local extents, ranks = {}, {}
  for dimension, index in ipairs(inside.own) do
    extents[dimension] = select(3, case:bounds(index.axis))
    ranks[dimension] = ("const i64 %s = league_rank(%s);\n"):format(index.name, #axes > 1 and dimension - 1 or "")
  end
  if carry then carry:publish(scope) end
  return ("%sleague (%s, %s)%s {\n%s%s}\n"):format(carry and carry.declaration or "", name, table.concat(extents, ", "),
    carry and (" reduce(%s: %s)"):format(carry.op, carry.name) or "", table.concat(ranks), body)
end

return leagues
