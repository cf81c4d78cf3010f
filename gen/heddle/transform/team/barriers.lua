-- Makes a league whose members really run side by side keep the language's promises: a uniform store is made by one
-- member, and barriers stand wherever that store or a dealt loop could otherwise race with another access.
local effects = require("heddle.ir.effects")
local hazards = require("heddle.analysis.hazards")
local ir = require("heddle.ir")
local uniformity = require("heddle.analysis.uniformity")
local walk = require("heddle.ir.walk")

local VARYING, WARP, TEAM = uniformity.VARYING, uniformity.WARP, uniformity.TEAM

---@class SynchroniseOptions
---@field order? Order|fun(loop: Stmt): Order how the target will deal loops; with it, fewer barriers are needed
---@field repeated? boolean the same members and scratch go on to run another team
---@field every? boolean place barriers without asking whether the accesses can meet

---The level of the uniform stores or the print that are all that a statement does, if that is so.
---@param stmt Stmt
---@param facts Uniformity
---@return integer?
local function uniform_level(stmt, facts)
  local level
  local other = walk.find({ stmt }, function(inner)
    local stores = inner.tag == "store" or inner.implied
    if not effects.is_print(inner) and not (stores and hazards.is_shared(inner.place.buffer)) then
      return inner.group or inner.buffer and inner.buffer.space == "scratch"
    end
    level = level or facts:of_statement(inner)
    return facts:of_statement(inner) ~= level
  end)
  if other or not level or level == VARYING then return nil end
  local all = effects.of { stmt }
  for _, name in ipairs(all.free) do
    if all.written[name] and not (name.tag == "buffer" and hazards.is_shared(name)) then return nil end
  end
  return (effects.is_print(stmt) or stmt.implied or not all.opaque) and not all.escapes and level or nil
end

---@param league Stmt
---@return Stmt
local function guarded(league)
  local facts = uniformity.of(league)
  local function block(stmts)
    local result = {}
    for _, stmt in ipairs(stmts) do
      local level, previous = uniform_level(stmt, facts), result[#result]
      local owner = level and (level == TEAM and "team" or "warp")
      if not owner then
        result[#result + 1] = walk.map_stmt(stmt, nil, block)
      elseif previous and previous.owner == owner then
        table.insert(previous.yes, stmt)
      else
        local rank = owner == "team" and league.member or ir.rem(league.member, league.team.warp)
        result[#result + 1] = ir.with(ir.when(ir.eq(rank, 0), { stmt }), { owner = owner, loc = stmt.loc })
      end
    end
    return result
  end
  return walk.map_stmt(league, nil, block)
end

---What some statements, with their barriers, show to those round them.
---@class Exposure
---@field head SharedAccess[] may come before their first barrier
---@field tail SharedAccess[] may come after their last one
---@field through boolean whether they may pass no barrier at all

---@param accesses SharedAccess[]
---@return Exposure
local function open(accesses)
  return { head = accesses, tail = accesses, through = true }
end

---@param level integer
---@param loc? Location
---@return Stmt
local function barrier(level, loc)
  return ir.stmt("barrier", { scope = level == TEAM and "team" or "warp", loc = loc })
end

---@class Placer
---@field facts Uniformity
---@field hazards Hazards
local Placer = {}
Placer.__index = Placer

---Places barriers in the blocks of a compound statement, and between the iterations of a loop.
---@param stmt Stmt
---@param level integer of the control in its blocks
---@param later SharedAccess[]
---@return Stmt, Exposure
function Placer:compound(stmt, level, later)
  local own, repeats = self.hazards:own(stmt, {}, {}), stmt.tag == "loop" or stmt.tag == "while"
  local exposure = { head = own, tail = repeats and own or {}, through = repeats }
  local placed = walk.map_stmt(stmt, nil, function(stmts)
    local block, inner = self:sequence(stmts, level, later, own)
    local matters = uniformity.is_dealt(stmt) and hazards.reused_by(stmt) or nil
    if repeats and self.hazards:between(inner.tail, inner.head, matters) then
      ir.append(block, barrier(level, stmt.loc))
      if not walk.find(stmts, function(each) return each.tag == "exit" end) then inner.tail = {} end
    end
    exposure.head = ir.append({}, exposure.head, inner.head)
    exposure.tail = ir.append({}, exposure.tail, inner.tail)
    exposure.through = exposure.through or inner.through
    return block
  end)
  if stmt.tag == "block" then
    -- An exit can skip any barrier.
    exposure.tail, exposure.through = self.hazards:all({ stmt }, {}, {}), true
  end
  return placed, exposure
end

---@param stmt Stmt
---@param level integer of its control
---@param later SharedAccess[]
---@return Stmt, Exposure
function Placer:statement(stmt, level, later)
  if stmt.tag == "barrier" and uniformity.levels[stmt.scope] >= level then
    return stmt, { head = {}, tail = {}, through = false }
  end
  local inside = self.facts.inside[stmt]
  if inside == level then return self:compound(stmt, level, later) end
  return inside == WARP and self:compound(stmt, WARP, {}) or stmt, open(self.hazards:all({ stmt }, {}, {}))
end

---@param stmts Stmt[]
---@param level integer of the control at their start
---@param later SharedAccess[] what follows them, once members have left early and no barrier of this level can stand
---@param start SharedAccess[] what comes just before them
---@return Stmt[], Exposure
function Placer:sequence(stmts, level, later, start)
  local result, exposure = {}, open(start)
  for position, stmt in ipairs(stmts) do
    local escape = self.facts.escape[stmt] or level
    local rest = escape < level and table.move(stmts, position + 1, #stmts, 1, {})
    local beyond = rest and self.hazards:all(rest, {}, ir.append({}, later))
      or stmt.tag ~= "block" and later or {}
    local placed, own = self:statement(stmt, level, beyond)
    if self.hazards:between(exposure.tail, rest and ir.append({}, own.head, beyond) or own.head) then
      ir.append(result, barrier(level, stmt.loc))
      exposure.tail, exposure.through = {}, false
    end
    ir.append(result, placed)
    if exposure.through then
      exposure.head = ir.append({}, exposure.head, rest and ir.append({}, own.head, beyond) or own.head)
    end
    exposure.tail = own.through and ir.append({}, exposure.tail, own.tail) or own.tail
    exposure.through = exposure.through and own.through
    if rest then
      exposure.tail = ir.append({}, exposure.tail, beyond)
      local remaining = escape == WARP and self:sequence(rest, WARP, {}, self.hazards:all({ stmt }, {}, {})) or rest
      return ir.append(result, remaining), exposure
    end
  end
  return result, exposure
end

---@param league Stmt with its dealt loops still in it
---@param options SynchroniseOptions
---@return Stmt
return function(league, options)
  league = guarded(league)
  local placer = setmetatable({ facts = uniformity.of(league), hazards = hazards.of(league, options) }, Placer)
  local body, exposure = placer:sequence(league.body, TEAM, {}, {})
  if options.repeated then
    -- Here the author's own stores count too: no author can know that the next team has the same scratch.
    local function scratch(accesses)
      local found = {}
      for _, access in ipairs(accesses) do
        if access.place.buffer.space == "scratch" then found[#found + 1] = ir.with(access, { ordered = true }) end
      end
      return found
    end
    if placer.hazards:between(scratch(exposure.tail), scratch(exposure.head)) then ir.append(body, barrier(TEAM)) end
  end
  return ir.with(league, { body = body })
end
