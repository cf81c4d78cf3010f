-- Register blocking of a team's loops of fixed extents, as in sum factorisation. Where iterations along one index load
-- the same elements, a member takes that whole index and loads them once. If the team then covers the loop in one
-- round, its loads of arguments are hoisted to the team's start, and those that all teams share ahead of the first.
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local Batch = require("heddle.transform.threads.batch")
local effects = require("heddle.ir.effects")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")
local wide_accesses = require("heddle.transform.threads.wide")

local blocking = {}

---@param stmt Stmt
---@param machine GpuMachine
---@return boolean
function blocking.applies(stmt, machine)
  local group = stmt.group
  if not group or group.origin ~= "team" or group.unit ~= "thread" or group.order or #(stmt.carries or {}) > 0 then
    return false
  end
  for _, range in ipairs(stmt.ranges) do
    if (affine.trips(range) or 0) == 0 then return false end
  end
  return stmt.independent and nests.is_simple(stmt.body, machine.league.pencil_operations)
    and not effects.of(stmt.body).opaque
end

---@param range Range?
---@param indices Substitution
---@param guard? Expr
---@return Instance[]
local function instances_along(range, indices, guard)
  local instances = {}
  for trip = 0, range and affine.trips(range) - 1 or 0 do
    local own = ir.with(indices)
    if range then own[range.var] = ir.add(range.lo, ir.mul(trip, range.step)) end
    instances[trip + 1] = { indices = own, guard = guard }
  end
  return instances
end

---@param ranges Range[]
---@return integer
local function iterations(ranges)
  local count = 1
  for _, range in ipairs(ranges) do count = math.min(count * affine.trips(range), 1 << 30) end
  return count
end

---@param loop Stmt
---@param kept integer
---@return Range[]
local function without(loop, kept)
  local ranges = table.move(loop.ranges, 1, #loop.ranges, 1, {})
  if kept > 0 then table.remove(ranges, kept) end
  return ranges
end

---How many accesses a member makes if it keeps the range at `kept`, or none for 0. One that all teams share counts for
---`shared_weight`.
---@param launch Launch
---@param loop Stmt
---@param kept integer
---@param members integer
---@param shared_weight number
---@return number
function blocking.accesses(launch, loop, kept, members, shared_weight)
  local range = loop.ranges[kept]
  local accesses = range and affine.trips(range) or 1 ---@type number
  for _, load in ipairs(Batch.new(launch, loop.body, instances_along(range, {})).loads) do
    accesses = accesses + (Batch.is_fixed(launch, load.place) and shared_weight or 1)
  end
  return accesses * ((iterations(without(loop, kept)) + members - 1) // members)
end

---The loop over the other indices, with the kept one written out.
---@param launch Launch
---@param loop Stmt
---@param kept integer
---@return Stmt
function blocking.gathered(launch, loop, kept)
  local batch = Batch.new(launch, loop.body, instances_along(loop.ranges[kept], {}), { sink_stores = true })
  return ir.with(loop, { ranges = without(loop, kept), body = batch:statements() })
end

---Where loads that leave their loops go.
---@class Early
---@field lasting Stmt[] before the first team
---@field start Stmt[] at the start of each team
---@field conditions Expr[] for the wide accesses
---@field named table<string, Var> the lasting values
---@field spare { lasting: integer, start: integer } registers that those may still fill

---@param early Early
---@param load Transfer
---@return Stmt[]? replacement
local function keep_for_good(early, load)
  local key, registers = ir.key(load.place), math.max(1, load.var.type.bytes // 4)
  if not early.named[key] then
    if registers > early.spare.lasting then return nil end
    early.named[key], early.spare.lasting = ir.with(load.var), early.spare.lasting - registers
    ir.append(early.lasting, ir.let(early.named[key], load.place))
  end
  return { ir.let(load.var, early.named[key]) }
end

---A loop that the team covers in one round.
---@param launch Launch
---@param loop Stmt
---@param league Stmt
---@param early Early
---@param is_unchanged fun(buffer: Buffer): boolean since the start of the team
---@param wide? boolean
---@return Stmt[]
local function one_round(launch, loop, league, early, is_unchanged, wide)
  local indices, usable, faster = {}, { [league.index] = true }, 1
  for position = #loop.ranges, 1, -1 do
    local range = loop.ranges[position]
    local digit = ir.div(ir.cast(types.u32, league.member), faster)
    if position > 1 then digit = ir.rem(digit, assert(affine.trips(range))) end
    indices[range.var], faster = ir.with(range.var), faster * affine.trips(range)
    usable[indices[range.var]] = true
    local index = ir.add(range.lo, ir.mul(ir.cast(types.i64, digit), range.step))
    ir.append(early.lasting, ir.let(indices[range.var], index))
  end
  local takes_part = faster < league.team.members and ir.lt(league.member, faster) or nil
  local batch = Batch.new(launch, loop.body, { { indices = indices } }, { sink_stores = true })
  local all, moved, ahead = batch.loads, {}, {}
  batch.loads = {}
  for _, load in ipairs(all) do
    local buffer, registers = load.place.buffer, math.max(1, load.var.type.bytes // 4)
    moved[load] = Batch.is_fixed(launch, load.place) and aliasing.is_steady(buffer, launch.body)
      and keep_for_good(early, load) or nil
    if not moved[load] and Batch.is_fixed(launch, load.place, usable) and is_unchanged(buffer)
      and registers <= early.spare.start then
      early.spare.start, load.guards = early.spare.start - registers, takes_part and { takes_part } or false
      ahead[#ahead + 1], moved[load] = load, {}
    end
  end
  batch.loads = ahead
  local found = wide and wide_accesses.of(batch) or { statements = {}, conditions = {} }
  for _, load in ipairs(ahead) do ir.append(early.start, found.statements[load] or Batch.scalar_load(load)) end
  table.move(found.conditions, 1, #found.conditions, #early.conditions + 1, early.conditions)
  batch.loads = all
  local stmts = batch:statements(setmetatable(moved, { __index = found.statements }))
  return takes_part and { ir.when(takes_part, stmts) } or stmts
end

---Deals the loops at the top of a league's body that its team covers in one round.
---@param launch Launch
---@param league Stmt
---@param machine GpuMachine
---@param wide? boolean whether to use wide accesses
---@return Stmt[] body, Early early
function blocking.distribute(launch, league, machine, wide)
  local spare = { lasting = machine.league.lasting_registers, start = machine.league.early_registers }
  local early = { lasting = {}, start = {}, conditions = {}, named = {}, spare = spare }
  local body, changed, open = {}, {}, true
  local function is_unchanged(buffer) return not aliasing.meets_any(buffer, changed) end
  for _, stmt in ipairs(league.body) do
    local fits = open and blocking.applies(stmt, machine) and iterations(stmt.ranges) <= league.team.members
    for _, range in ipairs(fits and stmt.ranges or {}) do fits = fits and host.knows(launch, range.lo) end
    ir.append(body, fits and one_round(launch, stmt, league, early, is_unchanged, wide) or stmt)
    local facts = effects.of { stmt }
    for name in pairs(facts.written) do changed[#changed + 1] = name.tag == "buffer" and name or nil end
    open = open and not facts.escapes and not walk.find({ stmt }, function(inner) return inner.tag == "check" end)
  end
  return ir.append({}, early.start, body), early
end

return blocking
