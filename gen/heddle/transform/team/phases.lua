-- The second half of running a team on one thread. Uniform code runs once. The rest is cut into phases at its barriers
-- and collectives, each a loop over the members or the warps, and only what lives from one phase into another is kept
-- in an array.
local carries = require("heddle.ir.carry")
local distribute = require("heddle.transform.team.distribute")
local effects = require("heddle.ir.effects")
local exchange = require("heddle.transform.team.exchange")
local hazards = require("heddle.analysis.hazards")
local ir = require("heddle.ir")
local levels = require("heddle.transform.team.levels")
local tighten = require("heddle.transform.loop.tighten")
local uniformity = require("heddle.analysis.uniformity")
local walk = require("heddle.ir.walk")

local VARYING, WARP = uniformity.VARYING, uniformity.WARP

-- A larger array of members' locals is scratch, which the target keeps off the stack where it must.
local LARGEST_LOCAL_BYTES = 8192

---Where code runs: once for the team, or once for the warp with this number.
---@class Place
---@field level integer
---@field warp? Expr

---The array that keeps a local from phase to phase, with a slot for each member or warp of the team or warp `within`.
---@class Widened
---@field buffer Buffer
---@field level integer
---@field within integer

---Statements that will share one loop.
---@class Phase
---@field stmts Stmt[]
---@field level integer of that loop's body
---@field last integer the position of its last statement
---@field read table<table, boolean>
---@field changed table<table, boolean>
---@field carries Carry[] of the collectives that it ends in

---@class Phases
---@field league Stmt
---@field facts Uniformity
---@field wide table<Var|Buffer, Widened>
---@field views table<Buffer, Stmt> those that later phases declare again
---@field scratch Stmt[] allocations for the top of the team's code
local Phases = {}
Phases.__index = Phases

---Puts `digits` in place of the rank, as a number whose last digit is fastest, and single digits where they are asked
---for.
---@param stmts Stmt[]
---@param digits Operand[]
---@param sizes integer[]
---@return Stmt[]
function Phases:ranked(stmts, digits, sizes)
  local rank, parts = ir.expr(digits[1]), {}
  for position = 2, #digits do
    local slow = rank
    rank = ir.add(ir.mul(slow, sizes[position]), digits[position])
    if sizes[position] > 1 then
      parts[ir.key(ir.div(rank, sizes[position]))] = slow
      parts[ir.key(ir.rem(rank, sizes[position]))] = ir.expr(digits[position])
    end
  end
  return walk.map_exprs(stmts, function(expr)
    return expr.var == self.league.member and rank or (expr.op == "/" or expr.op == "%") and parts[ir.key(expr)] or nil
  end)
end

---The running member's slot in a widened local.
---@param wide Widened
---@return Expr
function Phases:slot(wide)
  local member, warp = self.league.member, self.league.team.warp
  if wide.level == WARP then return ir.div(member, warp) end
  return wide.within == WARP and ir.rem(member, warp) or ir.expr(member)
end

---@param name Var|Buffer
---@param place Place
---@param out Stmt[] gets its allocation
function Phases:widen(name, place, out)
  if self.wide[name] then return end
  local team, level = self.league.team, self.facts:of_name(name)
  local count = level == WARP and team.members // team.warp or team.members
  if place.level == WARP and team.warp then count = team.warp end
  local buffer = exchange.widened(name, count, "local")
  local span = ir.integer(ir.span(buffer)) or math.huge
  if span * buffer.element.bytes > LARGEST_LOCAL_BYTES then buffer.space = "scratch" end
  self.wide[name] = { buffer = buffer, level = level, within = place.level }
  ir.append(buffer.space == "local" and out or self.scratch, ir.declare(buffer))
end

---Statements with their widened fixed arrays replaced, and their widened variables fetched first and deposited last.
---@param stmts Stmt[]
---@param is_kept fun(wide: { level: integer }): boolean
---@return Stmt[]
function Phases:with_slots(stmts, is_kept)
  local function kept(name) return self.wide[name] and is_kept(self.wide[name]) and self.wide[name] end
  local views = {}
  for _, name in ipairs(effects.of(stmts).free) do
    views[#views + 1] = self.views[name] and is_kept({ level = self.facts:of_name(name) }) and self.views[name] or nil
  end
  stmts = ir.append(views, stmts)
  local facts, before, after = effects.of(stmts), {}, {}
  for _, name in ipairs(facts.free) do
    local wide = name.tag == "var" and kept(name)
    if wide then
      local own = ir.load(wide.buffer, { self:slot(wide) })
      ir.append(before, ir.let(name --[[@as Var]], own))
      ir.append(after, facts.written[name] and ir.set(own, name --[[@as Var]]) or {})
    end
  end
  local body = {}
  for _, stmt in ipairs(stmts) do
    local name = stmt.tag == "let" and stmt.var or stmt.result
    local wide = kept(name)
    if wide then ir.append(after, ir.set(ir.load(wide.buffer, { self:slot(wide) }), name)) end
    body[#body + 1] = not (stmt.tag == "alloc" and kept(stmt.buffer)) and stmt or nil
  end
  body = walk.map_stmts(body, function(stmt)
    for _, carry in ipairs(stmt.carries or {}) do
      for _, part in ipairs(carry.parts) do
        if part.tag == "buffer" and kept(part) then return ir.with(stmt, { independent = false, carries = false }) end
      end
    end
  end)
  return ir.append(before, walk.map_exprs(body, function(expr)
    local wide = expr.tag == "load" and kept(expr.buffer)
    return wide and ir.load(wide.buffer, { self:slot(wide), table.unpack(expr) }, expr) or nil
  end), after)
end

---A loop that is independent, unless it reuses memory of the team or adds to scratch atomically.
---@param ranges Range[]
---@param body Stmt[]
---@param own Carry[]
---@param fields table `loc`, and `reuses` if its iterations may take turns at scratch or at a team's own elements
---@return Stmt
function Phases:independent_loop(ranges, body, own, fields)
  local facts, all, carried = effects.of(body), ir.append({}, own), {}
  for _, carry in ipairs(self.league.carries or {}) do
    all[#all + 1] = facts.written[carry.parts[1]] and carry or nil
  end
  for _, carry in ipairs(all) do
    for _, part in ipairs(carry.parts) do carried[part] = true end
  end
  local loop = ir.loop(ranges, body, { independent = true, carries = all, loc = fields.loc })
  local is_reused = fields.reuses and hazards.reused_by(loop)
  local serial = walk.find(body, function(stmt)
    local target = stmt.tag == "assign" and stmt.var or stmt.place and stmt.place.buffer
    if not target or facts.declared[target] and not target.inner or carried[target] then return false end
    if stmt.tag == "atomic" then return target.space == "scratch" end
    return is_reused and (target.space ~= "argument" or is_reused { place = stmt.place })
  end)
  return serial and ir.loop(ranges, body, { loc = fields.loc }) or loop
end

---@param phase Phase
---@param place Place
---@return Stmt
function Phases:loop(phase, place)
  local team = self.league.team
  if phase.level == WARP then
    local warp = ir.var("warp")
    local body = self:with_slots(self:block(phase.stmts, { level = WARP, warp = ir.expr(warp) }), function(wide)
      return wide.level == WARP
    end)
    return (walk.clone { ir.loop({ ir.range(warp, 0, team.members // team.warp) },
      self:ranked(body, { warp, 0 }, { 0, team.warp })) })[1]
  end
  local body = self:with_slots(phase.stmts, function(wide) return wide.level < place.level end)
  local sizes = place.warp and { team.warp } or { team.members }
  walk.exprs(not place.warp and body or {}, function(expr)
    if expr.op == "%" and expr[1].var == self.league.member and ir.integer(expr[2]) == team.size[#team.size] then
      sizes = team.size
    end
  end)
  local ranges = walk.map(sizes, function(size) return ir.range(ir.var(place.warp and "lane" or "member"), 0, size) end)
  local digits = walk.map(ranges, function(range) return range.var end)
  body = place.warp and self:ranked(body, { place.warp, digits[1] }, { 0, team.warp })
    or self:ranked(body, digits, sizes)
  if #ranges == 1 then ranges[1], body = tighten(ranges[1], body) end
  local loop = self:independent_loop(ranges, body, phase.carries, { loc = phase.stmts[1].loc or self.league.loc })
  return (walk.clone { loop })[1]
end

---A collapsed loop as a plain one. If it spans the league, each team takes a block of its first range.
---@param stmt Stmt
---@param place Place
---@param whole? boolean this is all that the league does, so there need be no teams
---@return Stmt[]
function Phases:collapsed(stmt, place, whole)
  local group, ranges, stmts, body = stmt.group, ir.append({}, stmt.ranges), {}, stmt.body
  if group.origin == "league" and not whole then
    ranges[1] = distribute.share(stmts, ranges[1], ir.expr(self.league.index), ir.expr(self.league.size), "contiguous")
  end
  if group.unit ~= "thread" then
    body = self:block(body, group.unit == "warp" and { level = WARP, warp = ir.expr(0) } or place)
  end
  return ir.append(stmts, self:independent_loop(ranges, body, stmt.carries or {},
    { loc = stmt.loc, reuses = group.unit ~= "thread" }))
end

---A scan or broadcast, on the array that holds its operands.
---@param stmt Stmt
---@param place Place
---@return Stmt[]
function Phases:exchanged(stmt, place)
  local team, wide = self.league.team, self.wide[stmt.carry.parts[1]]
  local buffers = walk.map(stmt.carry.parts, function(part) return self.wide[part].buffer end)
  local count = place.warp and team.warp or team.members
  local first = wide.within > place.level and ir.mul(place.warp, count) or 0
  if not stmt.results then return exchange.collective(stmt, buffers, first, count) end
  return exchange.move(stmt.results, buffers, exchange.source(stmt, first, count), "fetch")
end

---Whether a statement that runs once may go ahead of a phase that is still open.
---@param facts Effects
---@param phase Phase
---@return boolean
local function commutes(facts, phase)
  for _, name in ipairs(facts.free) do
    local key = name.space == "argument" and "argument" or name
    if phase.changed[key] or facts.written[name] and phase.read[key] then return false end
  end
  return not facts.escapes and not facts.opaque
end

---@param stmt Stmt a view
---@return Var[] what it takes to declare it again
local function essentials(stmt)
  local names, buffer = { stmt.address.var }, stmt.buffer
  for _, expr in ipairs(ir.append({}, buffer.extents, buffer.lows, buffer.strides)) do
    walk.expr(expr, function(node) names[#names + 1] = node.var end)
  end
  return names
end

---@param stmts Stmt[]
---@param place Place
---@return Stmt[]
function Phases:block(stmts, place)
  local out, all_facts, last_use = {}, {}, {}
  for position, stmt in ipairs(stmts) do
    all_facts[position] = effects.of { stmt }
    for _, name in ipairs(all_facts[position].free) do last_use[name] = position end
    for _, name in ipairs(stmt.results or {}) do last_use[name] = position end
  end
  for position = #stmts, 1, -1 do
    local view = stmts[position]
    for _, name in ipairs(view.tag == "view" and essentials(view) or {}) do
      last_use[name] = math.max(last_use[name] or 0, last_use[view.buffer] or 0)
    end
  end

  local phase ---@type Phase?
  local function flush()
    if not phase then return end
    for _, stmt in ipairs(phase.stmts) do
      local name = not stmt.body and walk.declared(stmt)[1]
      if name and (last_use[name] or 0) > phase.last then
        if stmt.tag == "view" then self.views[name] = stmt else self:widen(name, place, out) end
      end
    end
    ir.append(out, self:loop(phase, place))
    phase = nil
  end
  local function extend(added, facts, level, position)
    phase = phase or { stmts = {}, level = level, read = {}, changed = {}, carries = {}, last = position }
    phase.level, phase.last = math.max(phase.level, level), position
    ir.append(phase.stmts, added)
    for _, name in ipairs(facts.free) do
      local key = name.space == "argument" and "argument" or name
      phase.read[key], phase.changed[key] = true, phase.changed[key] or facts.written[name]
    end
  end

  for position, stmt in ipairs(stmts) do
    local facts, lowest, highest = all_facts[position], levels.of(stmt, self.facts)
    if stmt.tag == "comment" then
      ir.append(phase and phase.stmts or out, stmt)
    elseif lowest >= place.level then
      if phase and not commutes(facts, phase) then flush() end
      ir.append(out, stmt)
    elseif highest < place.level then
      extend(stmt, facts, highest, position)
    elseif stmt.op == "reduce" then
      -- The phase that makes the operands joins them as it goes.
      if phase and phase.level == WARP then flush() end
      ir.append(out, carries.reset(stmt.carry, stmt.results))
      extend(carries.join(stmt.carry, stmt.results, stmt.carry.parts), facts, VARYING, position)
      ir.append(assert(phase).carries,
        { walk.clone({ stmt }, carries.mapping(stmt.carry.parts, stmt.results))[1].carry })
      flush()
    else
      flush()
      ir.append(out, stmt.collapsed and self:collapsed(stmt, place) or stmt.carry and self:exchanged(stmt, place)
        or stmt.scope and {} or ir.with(walk.map_stmt(stmt, nil, function(block) return self:block(block, place) end),
          { independent = false, carries = false, lanes = false }))
    end
  end
  flush()
  return out
end

---@param league Stmt
---@return Phases
return function(league)
  return setmetatable({ league = league, facts = uniformity.of(league), wide = {}, views = {}, scratch = {} }, Phases)
end
