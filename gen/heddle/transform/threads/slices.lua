-- Which inner loops of a nest several threads can share. Each of them runs the pure code round those loops, and one
-- runs the code that has effects.
local accesses = require("heddle.analysis.accesses")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local privatise = require("heddle.transform.loop.privatise")
local reorder = require("heddle.transform.loop.reorder")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local slices = {}

-- hd_join_in_block keeps a carry for each thread of a block in shared memory, and a backlog has as much for a part.
local MOST_BYTES = 64

---@class Slicing
---@field body Stmt[] of the nest
---@field active? Var whether the iteration does anything
---@field positions integer[] of the loops to share
---@field talks boolean whether the threads of an iteration may read what one of them has stored

---Whether a statement changes only the variables and fixed arrays of one iteration. It may fail the call.
---@param stmt Stmt
---@param own table<Var|Buffer, boolean>
---@return boolean
function slices.is_pure(stmt, own)
  local facts = effects.of { stmt }
  for name in pairs(facts.written) do
    if not own[name] or name.inner then return false end
  end
  return not facts.escapes
    and not walk.find({ stmt }, function(inner) return inner.tag == "atomic" or inner.tag == "intrinsic" end)
end

---@param stmt Stmt
---@param own table<Var|Buffer, boolean>
---@param totals table<Var|Buffer, boolean> what the outer loop reduces, of which every thread has its own
---@param least integer iterations
---@return boolean
local function is_sliceable(stmt, own, totals, least)
  if not reorder.is_free(stmt) or nests.carried_bytes(stmt) > MOST_BYTES then return false end
  local facts, carried = effects.of { stmt }, {}
  for _, part in ipairs(privatise.parts(stmt.carries)) do carried[part] = own[part] or totals[part] end
  for _, name in ipairs(facts.free) do
    local is_private = name.space ~= "argument" or totals[name]
    if facts.written[name] and is_private and not carried[name] then return false end
  end
  local trips = 1.0
  for _, range in ipairs(stmt.ranges) do trips = trips * accesses.likely_trips(range, accesses.of(stmt.body)) end
  return not facts.escapes and trips >= least
end

---A body that ends with an `if` round all its work, with that work brought to the top level. The declarations ahead of
---its inner loop get their values only if the condition holds; `active` must guard all else.
---@param stmts Stmt[]
---@param least integer
---@return Stmt[] body, Var? active
local function unguarded(stmts, least)
  local branch, inner = stmts[#stmts], 0
  if not branch or branch.tag ~= "if" or #branch.no > 0 then return stmts end
  local own, active = effects.of(stmts).declared, ir.var("active", types.bool)
  local body = ir.append(table.move(stmts, 1, #stmts - 1, 1, {}), ir.let(active, branch.condition))
  for _, stmt in ipairs(body) do
    if stmt.body or not slices.is_pure(stmt, own) then return stmts end
  end
  for position, stmt in ipairs(branch.yes) do
    if stmt.tag == "loop" and is_sliceable(stmt, own, {}, least) then inner = position end
    if stmt.tag ~= "let" and stmt.tag ~= "view" and stmt.tag ~= "comment" then break end
  end
  if inner == 0 then return stmts end
  local function if_active(value)
    if effects.harmless(value) then return value end
    if value.type == types.address then return walk.map_operands(value, if_active) end
    return ir.select(active, value, ir.const(value.type, 0))
  end
  for position, stmt in ipairs(branch.yes) do
    ir.append(body, position < inner and walk.map_stmt(stmt, if_active) or stmt)
  end
  return body, active
end

---Whether one thread can run a statement for all: it is short, and gives the others no value.
---@param stmt Stmt
---@param own table<Var|Buffer, boolean>
---@return boolean
local function is_for_one(stmt, own)
  local facts = effects.of { stmt }
  for _, name in ipairs(facts.free) do
    if facts.written[name] and own[name] and not name.inner then return false end
  end
  return not facts.escapes and #walk.declared(stmt) == 0
    and not walk.find({ stmt }, function(inner) return inner.body end)
end

---The names whose values may follow from an index.
---@param body Stmt[]
---@param index Var
---@return table<Var|Buffer, boolean>
function slices.following(body, index)
  local names = { [index] = true }
  for _, stmt in ipairs(body) do
    local facts, follows = effects.of { stmt }, false
    for _, name in ipairs(facts.free) do follows = follows or names[name] end
    for _, set in ipairs(follows and { facts.declared, facts.written } or {}) do
      for name in pairs(set) do names[name] = true end
    end
  end
  return names
end

---What an inner loop reduces for its own iteration, and not for the whole nest.
---@param inner Stmt
---@param own table<Var|Buffer, boolean>
---@return Carry[]
function slices.own_carries(inner, own)
  local carries = {}
  for _, of in ipairs(inner.carries or {}) do
    if own[of.parts[1]] then table.insert(carries, of) end
  end
  return carries
end

---@param nest Stmt
---@param machine GpuMachine
---@return Slicing?
function slices.of(nest, machine)
  local body, active = unguarded(nest.body, machine.slices.least_trips)
  local own, totals, positions, first_effect = effects.of(body).declared, {}, {}, math.huge
  for _, part in ipairs(privatise.parts(nest.carries)) do totals[part] = true end
  for position, stmt in ipairs(body) do
    local pure, shared = slices.is_pure(stmt, own), is_sliceable(stmt, own, totals, machine.slices.least_trips)
    if not (pure or shared or is_for_one(stmt, own) and not active) then break end
    if shared then table.insert(positions, position) end
    if not pure then first_effect = math.min(first_effect, position) end
    -- Threads with no iteration get no result from a loop with effects, and must stay for the nest's own reductions.
    local strands = shared and not pure and next(totals) and #slices.own_carries(stmt, own) > 0
    if strands or #positions == (active and 1 or machine.slices.most_loops) then break end
  end
  if #positions == 0 then return nil end
  local talks = first_effect <= positions[#positions] and first_effect < #body
  return { body = body, active = active, positions = positions, talks = talks }
end

---Whether the code up to the first loop, or its bounds, may read any of some buffers.
---@param slicing Slicing
---@param written Buffer[]
---@return boolean
local function start_meets(slicing, written)
  local body, position = slicing.body, slicing.positions[1]
  local start = ir.append({ table.unpack(body, 1, position - 1) }, ir.with(body[position], { body = {} }))
  for _, access in ipairs(accesses.of(start)) do
    if aliasing.meets_any(access.place.buffer, written) then return true end
  end
  return false
end

---Whether an iteration can be left for later once its one loop's length is known: nothing has had an effect by then.
---@param slicing Slicing
---@return boolean
function slices.can_defer(slicing)
  local own = effects.of(slicing.body).declared
  for position = 1, slicing.positions[1] - 1 do
    if not slices.is_pure(slicing.body[position], own) then return false end
  end
  return #slicing.positions == 1
end

---Whether the length of an iteration's loop can be found at any time: nothing that leads up to it changes.
---@param slicing Slicing
---@return boolean
function slices.has_steady_start(slicing)
  local written = {}
  for name in pairs(effects.of(slicing.body).written) do
    if name.space == "argument" then table.insert(written, name) end
  end
  return not start_meets(slicing, written)
end

---What the terms of an inner loop take from the iteration that owns it.
---@param inner Stmt
---@param own table<Var|Buffer, boolean> what differs between iterations
---@return (Var|Buffer)[]
function slices.borrowed(inner, own)
  local carried, names = { [inner.ranges[1].var] = true }, {}
  for _, part in ipairs(privatise.parts(inner.carries)) do carried[part] = true end
  for _, name in ipairs(effects.of(inner.body).free) do
    if own[name] and not carried[name] then table.insert(names, name) end
  end
  return names
end

---Whether any lane can compute a term of another's loop: it only reduces, and needs just scalars of its iteration.
---@param slicing Slicing
---@return boolean
function slices.can_pool(slicing)
  local inner, own = slicing.body[slicing.positions[1]], effects.of(slicing.body).declared
  if #inner.ranges > 1 or ir.integer(inner.ranges[1].step) ~= 1 or #(inner.carries or {}) == 0 then return false end
  for _, name in ipairs(slices.borrowed(inner, own)) do
    if name.tag == "buffer" then return false end
  end
  return slices.is_pure(inner, own) and nests.is_simple(inner.body, math.huge)
end

---Whether a block can gather its atomics in shared memory: no join needs that memory, and no thread leaves early.
---@param slicing Slicing
---@return boolean
function slices.can_privatise(slicing)
  local inner = slicing.body[slicing.positions[1]]
  return #slicing.positions == 1 and #slices.own_carries(inner, effects.of(slicing.body).declared) == 0
end

---Whether blocks can share an iteration: one join is all that they need of each other, or nothing at all.
---@param slicing Slicing
---@return boolean
function slices.spans_blocks(slicing)
  local body, position = slicing.body, slicing.positions[1]
  if #slicing.positions > 1 or slicing.talks then return false end
  local written = {}
  for name in pairs(effects.of({ body[position] }).written) do
    if name.space == "argument" then table.insert(written, name) end
  end
  return not start_meets(slicing, written)
end

return slices
