-- For a loop that is contiguous in its own index while a long loop inside it strides across rows, as a column sum or
-- a recurrence down columns does: takes a block of columns and walks the rows outermost.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local loops = require("heddle.transform.loop.sink")
local machines = require("heddle.target.cpu.machines")
local reorder = require("heddle.transform.loop.reorder")
local split = require("heddle.transform.loop.split")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local sweep = {}

---@class SweepChoice: Choice
---@field block integer
---@field rows integer of an inner loop, taken in step

local LONG, STREAMS, MOST_ROWS, SMALL_BODY = 64, 8, 4, 16

---Whether the long inner loops run down columns, and none along rows.
---@param loop Stmt
---@param var Var
---@return boolean
local function walks_columns(loop, var)
  local list, definitions, found = accesses.of(loop.body), effects.definitions(loop.body), false
  local assigned = effects.of(loop.body).written
  for _, access in ipairs(list) do
    local inner, down = access.ranges[#access.ranges], 0
    local long = inner and accesses.likely_trips(inner, list) >= LONG
    if long then down = accesses.distance(access.place, inner.var, definitions) end
    -- The counter of a `while` is an index too.
    for _, name in ipairs(effects.names(access.place)) do
      if name.tag == "var" and assigned[name] then down = math.max(down, accesses.distance(access.place, name)) end
    end
    local along = (inner or down > 0) and accesses.distance(access.place, var, definitions) or 0
    if along > 2 then return false end
    found = found or along > 0 and down >= LONG
  end
  return found
end

---Writes out a few iterations of each small inner loop. Several rows then stream in at once, and what passes from row
---to row stays in registers.
---@param body Stmt[]
---@param rows integer
---@return Stmt[]
local function in_groups(body, rows)
  return walk.map_stmts(body, function(inner)
    local range = inner.ranges and inner.ranges[#inner.ranges]
    local nested = range and walk.find(inner.body, function(stmt) return stmt.body end)
    if not range or nested or unroll.size(inner.body) > SMALL_BODY then return nil end
    local stmts = unroll.in_groups(range, rows, inner.body)
    return #inner.ranges > 1 and ir.loop({ table.unpack(inner.ranges, 1, #inner.ranges - 1) }, stmts) or stmts
  end)
end

---Gives each triangular loop the bounds that cover a whole block of columns, and tests its own inside.
---@param body Stmt[]
---@param block Range not empty
---@return Stmt[] body, boolean changed
local function squared(body, block)
  local own, changed = effects.of(body).declared, false
  return walk.map(body, function(inner)
    local range, test = inner.ranges and #inner.ranges == 1 and inner.ranges[1], ir.yes
    if not range or ir.integer(range.step) ~= 1 then return inner end
    local bounds = { range.lo, range.hi }
    for side, bound in ipairs(bounds) do
      local factor = affine.factor(affine.of(bound), block.var)
      if math.abs(factor) == 1 and effects.harmless(bound) and not effects.mentions(bound, own) then
        test = ir.both(test, side == 1 and ir.le(bound, range.var) or ir.lt(range.var, bound))
        local extreme = (factor == 1) == (side == 1) and block.lo or ir.sub(block.hi, 1)
        bounds[side] = affine.expr(affine.replaced(affine.of(bound), block.var, affine.of(extreme)))
      end
    end
    if test == ir.yes then return inner end
    changed = true
    return ir.loop({ ir.range(range.var, bounds[1], bounds[2]) }, { ir.when(test, inner.body) }, inner)
  end), changed
end

---@param loop Stmt
---@return integer
local function rows_in_step(loop)
  local arrays, count = {}, 0
  for _, access in ipairs(accesses.of(loop.body)) do
    local buffer = access.place.buffer
    if #access.ranges > 0 and #access.place > 1 and not arrays[buffer] then arrays[buffer], count = true, count + 1 end
  end
  return math.min(MOST_ROWS, math.max(1, STREAMS // math.max(count, 1)))
end

---@param loop Stmt
---@param planner Planner
---@return SweepChoice[]
function sweep.propose(loop, planner)
  if not reorder.is_free(loop) or #(loop.carries or {}) > 0 then return {} end
  -- With no loop to move into, the result would be swept again without end.
  if not walk.find(loop.body, function(stmt) return stmt.ranges or stmt.tag == "while" end) then return {} end
  local order, each, all = reorder.by_layout(loop), planner.trips(loop)
  local range = loop.ranges[order[#order]]
  if each[order[#order]] < LONG or not walks_columns(loop, range.var) then return {} end
  local body, triangular = squared(loop.body, range)
  if not loops.applies(body, range) then return {} end
  local block = planner:size(machines.first_level_bytes // 16, 40)
  return { {
    cost = all * planner:plain_cost(loop.body) * 8 / planner.machine.vector_bytes, decisive = true,
    order = order, block = block, rows = triangular and 1 or planner:size(rows_in_step(loop), 3),
    grain = { [order[#order]] = LONG },
    reason = ("blocks of %d along %s, moved inside the inner loop so that rows are read whole"):format(block,
      range.var.name),
  } }
end

---@param loop Stmt
---@param choice SweepChoice
---@param planner Planner
---@return Stmt[]
function sweep.apply(loop, choice, planner)
  local ranges = reorder.apply(loop, choice.order).ranges
  local blocks = split.blocks(table.remove(ranges), choice.block)
  local grouped = choice.rows > 1 and in_groups(loop.body, choice.rows) or squared(loop.body, blocks.inner)
  local body = planner:lower(loops.spread(grouped, blocks.inner, choice.block))
  return { ir.loop(ir.append(ranges, { blocks.outer }), ir.append({ blocks.bound }, body), { loc = loop.loc }) }
end

return sweep
