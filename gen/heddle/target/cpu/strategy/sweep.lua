-- For a loop that is contiguous in its own index while a long loop inside it strides across rows, as a column sum or
-- a recurrence down columns does: takes a block of columns and walks the rows outermost.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.analysis.effects")
local ir = require("heddle.ir")
local loops = require("heddle.rewrite.spread.loops")
local machines = require("heddle.target.cpu.machines")
local reorder = require("heddle.rewrite.reorder")
local split = require("heddle.rewrite.split")

local sweep = {}

---@class SweepChoice: Choice
---@field block integer

local LONG = 64

---Whether the long inner loops run down columns, and none along rows.
---@param loop Stmt
---@param var Var
---@return boolean
local function walks_columns(loop, var)
  local list, definitions, found = accesses.of(loop.body), effects.definitions(loop.body), false
  for _, access in ipairs(list) do
    local inner = access.ranges[#access.ranges]
    local along = inner and accesses.distance(access.place, var, definitions) or 0
    if along > 2 then return false end
    found = found or along > 0 and accesses.likely_trips(inner, list) >= LONG
      and accesses.distance(access.place, inner.var, definitions) >= LONG
  end
  return found
end

---@param loop Stmt
---@param planner Planner
---@return SweepChoice[]
function sweep.propose(loop, planner)
  if not reorder.is_free(loop) or #(loop.carries or {}) > 0 then return {} end
  local order, each, all = reorder.by_layout(loop), planner.trips(loop)
  local range = loop.ranges[order[#order]]
  if each[order[#order]] < LONG or not walks_columns(loop, range.var) or not loops.applies(loop.body, range) then
    return {}
  end
  local block = planner:size(machines.first_level_bytes // 16, 40)
  return { {
    cost = all * planner:plain_cost(loop.body) * 8 / planner.machine.vector_bytes, decisive = true,
    order = order, block = block, grain = { [order[#order]] = LONG },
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
  local body = planner:lower(loops.spread(loop.body, blocks.inner, choice.block))
  return { ir.loop(ir.append(ranges, { blocks.outer }), ir.append({ blocks.bound }, body), { loc = loop.loc }) }
end

return sweep
