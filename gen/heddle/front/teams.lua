-- `league` and `scratch`, with the checks of their sizes that a call makes first.
local arrays = require("heddle.front.arrays")
local clauses = require("heddle.front.clauses")
local convert = require("heddle.front.conversions")
local copying = require("heddle.front.copying")
local groups = require("heddle.front.groups")
local ir = require("heddle.ir")
local jumps = require("heddle.front.jumps")
local limits = require("heddle.front.limits")
local names = require("heddle.front.names")
local scalars = require("heddle.ir.types")
local shapes = require("heddle.front.shapes")
local storage = require("heddle.front.storage")
local syntax = require("heddle.front.syntax")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local teams = {}

local MOST_MEMBERS = 1 << 62

---Checks that no extent is negative and that their product is at most `most`.
---@param ctx Context
---@param extents Expr[]
---@param nodes Node[]
---@param what string
---@param most integer
---@param unit string
local function check_extents(ctx, extents, nodes, what, most, unit)
  local fixed, varying, may_overflow = 1.0, nil, false
  for position, extent in ipairs(extents) do
    local known = ir.integer(extent)
    if known and known < 0 then ctx:fail(nodes[position], "%s cannot have the extent %d", what, known) end
    fixed = fixed * (known or 1)
    if not known then
      may_overflow = may_overflow or varying ~= nil or shapes.unbounded(extent).tag == "binary"
      varying = varying and ir.mul(varying, shapes.unbounded(extent)) or shapes.unbounded(extent)
    end
  end
  if not varying and fixed > most then
    ctx:fail(nodes[1], "%s has %.0f %s; the limit is %d", what, fixed, unit, most)
  elseif varying and may_overflow then
    local total = fixed == 1 and varying or ir.mul(varying, ir.const(scalars.f64, fixed))
    ctx:check(nodes[1], ir.le(ir.call("abs", total), ir.const(scalars.f64, most)), "HD_ERR_ARGUMENT",
      ("%s would have %%g %s; the limit is %d"):format(what, unit, most), { total })
  end
  local largest = math.floor(most / math.max(fixed, 1))
  for position, extent in ipairs(varying and extents or {}) do
    local text = syntax.text(nodes[position]):gsub("%%", "%%%%")
    local fits = ir.both(ir.binary(">=", extent, 0), ir.integer(extent) and ir.yes or ir.le(extent, largest))
    ctx:check(nodes[position], fits, "HD_ERR_ARGUMENT",
      ("the extent '%s' of %s is %%d, and must be from 0 to %d"):format(text, what, largest), { extent })
  end
end

---A league's body that members may leave early.
---@param body Stmt[]
---@param label table
---@param scratch Stmt[] gets the body's declarations of scratch, which must stay at the top level
---@return Stmt[]
local function leaving(body, label, scratch)
  local rest = {}
  for _, stmt in ipairs(body) do
    table.insert(stmt.tag == "alloc" and stmt.buffer.space == "scratch" and scratch or rest, stmt)
  end
  return jumps.block(rest, label)
end

---@param ctx Context
---@param node Node
function teams.league(ctx, node)
  local named = names.global(ctx, node.team)
  if named.kind ~= "team" then values.refuse(ctx, node.team, "the name of a team", named) end
  if ctx.hoisted then
    ctx:fail(node, "a league starts from serial code, not from inside a forall, a league or a reduction")
  elseif #node.counts > 3 then
    ctx:fail(node.counts[4], "a league has at most 3 dimensions")
  elseif node.group then
    ctx:fail(node.group, "a league takes no 'by'; deal out a forall inside it")
  end
  for _, clause in ipairs(node.clauses) do
    if clause.kind == "scan" then ctx:fail(clause, "a league takes no scan, because its teams have no order") end
  end
  local team = named.declaration
  local extents = walk.map(node.counts, function(count)
    local value = ctx:within({ team = team }, function() return ctx:evaluate(count) end)
    return ctx:pin("teams", convert.integer(ctx, value, count), count)
  end)
  check_extents(ctx, extents, node.counts, "the league", MOST_MEMBERS // team.members, "teams")
  ctx:parallel(function()
    local carries, scope = clauses.read(ctx, node)
    local league = { team = team, scratch = {} }
    for _, field in ipairs { { "size", "league_size" }, { "index", "league_rank" }, { "member", "team_rank" } } do
      league[field[1]] = ctx:variable(field[2], scalars.i64, node)
    end
    league.extents = #extents > 1 and extents or { ir.expr(league.size) }
    ctx.definitions[league.size] = extents[1] and arrays.size(extents)
    -- Where nothing follows the league, a member that leaves it has left the kernel.
    local leave = ctx.frame.last == node and not ctx.frame.returns and { name = "member_end" } or nil
    local body = ctx:capture(function()
      league.top = ctx.out
      ctx.indices = {
        { name = "team_rank()", value = ir.expr(league.member) },
        { name = "league_rank()", value = ir.expr(league.index) },
      }
      ctx:execute(node.body)
    end, {
      scope = { names = {}, parent = scope }, league = league, team = team,
      jumps = { within = "league", ["return"] = leave },
    })
    if leave and leave.used then body = leaving(body, leave, league.scratch) end
    ctx:emit(ir.stmt("league", {
      team = { size = team.size, members = team.members, warp = team.warp }, count = ctx.definitions[league.size],
      size = league.size, index = league.index, member = league.member, carries = carries,
      body = ir.append(league.scratch, body),
    }), node)
  end)
end

---Has the team store zeros in scratch.
---@param ctx Context
---@param array Value
---@param node Node
local function clear(ctx, array, node)
  local extents = array.extents[1] and array.extents or { ir.expr(1) }
  local loop = storage.each_index(ctx, extents, node, function(indices)
    copying.assign(ctx, array.at(array.extents[1] and indices or {}), copying.zero, node)
  end, nil, array.extents[1] and array)
  loop.lanes, loop.fill, loop.group = nil, true, groups.of_loop(ctx, nil, #extents, false, node)
  ctx:emit(loop)
end

---Allocates scratch at the top level of the league.
---@param ctx Context
---@param type Type
---@param node Node the declarator
---@return Value
function teams.scratch(ctx, type, node)
  local league = groups.league(ctx, node, "'scratch'")
  if node.value then
    ctx:fail(node.value, "scratch starts as zeros, and has no initialiser; fill it with a forall")
  elseif not types.is_plain(type) then
    ctx:fail(node, "scratch holds numbers or records, not the %s '%s'", type.kind, type.name)
  end
  local list = shapes.read(ctx, node,
    "an extent of scratch may depend only on constants, team_size() and the kernel's arguments")
  local function each(field) return walk.map(list, function(bounds) return bounds[field] end) end
  check_extents(ctx, each("extent"), list[1] and each("node") or { node }, ("the scratch '%s'"):format(node.name),
    limits.scratch_bytes // types.bytes(type), "elements")
  local array = storage.allocate(ctx, type, node.name, { extents = each("extent"), lows = each("lo") }, "scratch", node)
  local is_first = ctx.out == league.top and not ctx:may_be_skipped()
  local start = { out = is_first and ctx.out or league.scratch, dealt = false }
  ctx:within(start, function() storage.declare(ctx, ir.with(array, { storage = array.buffers })) end)
  local is_repeated = ctx.repeats == ctx.hoisted and not (ctx.dealt and ctx.dealt.unit ~= "team")
  ctx:within(is_repeated and {} or start, function() clear(ctx, array, node) end)
  if node.extents then return ir.with(array, { whole = "scratch" }) end
  return ir.with(array.at({}, { loc = ctx:locate(node), text = node.name }), { storage = false })
end

return teams
