-- The first half of running a team on one thread. A dealt loop whose body does not care which worker runs it is marked
-- `collapsed`, to be run as the plain loop that it looks like; every other one is dealt out for real.
local distribute = require("heddle.transform.team.distribute")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local privatise = require("heddle.transform.loop.privatise")
local sites = require("heddle.ir.sites")
local uniformity = require("heddle.analysis.uniformity")
local walk = require("heddle.ir.walk")

local collapse = {}

local LONGEST_INLINED = 120

---Writes out the integer locals that follow from the rank alone. They then need no storage across a barrier, and the
---subscripts that use them stay affine.
---@param league Stmt
---@return Stmt
function collapse.inlined(league)
  local facts, written, values = uniformity.of(league), effects.of(league.body).written, {}
  local function is_per_member(expr)
    return expr.var and expr.var ~= league.member and facts:of_name(expr.var) < uniformity.TEAM
  end
  walk.stmts(league.body, function(stmt)
    if stmt.tag == "let" and stmt.value and stmt.var.type.class == "int" and not written[stmt.var]
      and not stmt.opens_view then
      local value = walk.substitute(stmt.value, values)
      if effects.mentions(value, { [league.member] = true }) and effects.harmless(value)
        and not effects.mentions(value, written) and not walk.contains(value, is_per_member)
        and #ir.key(value) <= LONGEST_INLINED then
        values[stmt.var] = value
      end
    end
  end)
  local body = walk.map_stmts(league.body, function(stmt)
    return stmt.tag == "let" and values[stmt.var] and {} or nil
  end)
  return ir.with(league, { body = walk.map_exprs(body, function(expr) return values[expr.var] end) })
end

---What a dealt loop does, without the groups, which all name the rank. A lane's number within its warp is no rank.
---@param loop Stmt
---@param league Stmt
---@return Effects
local function effects_of(loop, league)
  local lane = loop.group.unit == "warp" and ir.key(ir.rem(league.member, league.team.warp))
  local plain = walk.map_stmts({ loop }, function(stmt)
    return uniformity.is_dealt(stmt) and ir.with(stmt, { group = false }) or nil
  end)
  return effects.of(walk.map_exprs(plain, function(expr)
    return expr.op == "%" and ir.key(expr) == lane and ir.typed("evaluate", expr.type) or nil
  end))
end

---@param loop Stmt
---@param league Stmt
---@param facts Uniformity
---@return boolean
local function is_anonymous(loop, league, facts)
  local group, joined = loop.group, {}
  -- Across a league, an order that the author chose decides which team sees what was written.
  if loop.uneven or group.origin == "league" and group.order then return false end
  if group.unit == "team" then return true end
  for _, part in ipairs(privatise.parts(league.carries)) do joined[part] = true end
  for position, carry in ipairs(loop.carries or {}) do
    if joined[carry.parts[1]] or group.unit == "warp" and not loop.replicated[position] then return false end
  end
  for _, name in ipairs(effects_of(loop, league).free) do
    if not joined[name] and facts:of_name(name) < uniformity.levels[group.origin] then return false end
  end
  return true
end

---The one loop that a league amounts to, if all it does is to deal that loop across itself.
---@param league Stmt after `collapse.loops`
---@return Stmt?
function collapse.sole_loop(league)
  local found
  for _, stmt in ipairs(league.body) do
    if stmt.tag ~= "comment" then
      if found or not stmt.collapsed or stmt.group.origin ~= "league" then return nil end
      found = stmt
    end
  end
  return found
end

---@param loop Stmt
---@param league Stmt
---@return Stmt[]
local function dealt_out(loop, league)
  local group = loop.group
  -- Members that have no iteration left must not look ahead, as vector lanes may for an access that is known safe.
  loop = ir.with(loop, { body = walk.map_exprs(loop.body, function(expr)
    return expr.tag == "load" and not expr.unchecked and ir.with(expr, { unchecked = sites.access(expr) }) or nil
  end) })
  if group.order == "strided" and group.unit == "thread" and uniformity.is_dealt(loop) and #loop.ranges == 1
    and #(loop.carries or {}) == 0 and not loop.uneven then
    -- Member by member, each would stride through all the memory.
    return { ir.with(distribute.in_rounds(loop, {}, league)[1], { lockstep = true }) }
  end
  return distribute.loop(loop, league, "contiguous")
end

---@param league Stmt with its barriers placed
---@return Stmt
function collapse.loops(league)
  league = distribute.annotated(league)
  local facts = uniformity.of(league)
  local function block(stmts)
    local result = {}
    for _, stmt in ipairs(stmts) do
      local collapsed = uniformity.is_dealt(stmt) and is_anonymous(stmt, league, facts)
      local copy = walk.map_stmt(stmt, nil, block)
      ir.append(result, collapsed and ir.with(copy, { collapsed = true })
        or stmt.group and dealt_out(copy, league) or copy)
    end
    return result
  end
  return walk.map_stmt(league, nil, block)
end

return collapse
