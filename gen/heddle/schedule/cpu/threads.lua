-- The back end that the instruction sets share: which indices of a launch's loop go to threads, and how.
local affine = require("heddle.analysis.affine")
local box = require("heddle.transform.loop.box")
local effects = require("heddle.ir.effects")
local kinds = require("heddle.schedule.cpu.steps")
local Offer = require("heddle.schedule.cpu.offer")
local reorder = require("heddle.transform.loop.reorder")
local workload = require("heddle.schedule.cpu.workload")

---Joins the innermost ranges for as long as the types alone show them to be one run.
---@param offer Offer
---@return Offer
local function collapsed(offer)
  if #offer.nest.ranges < 2 then return offer end
  local ordered = offer:by_layout()
  local var = ordered.nest.ranges[#ordered.nest.ranges].var
  local joined = ordered:try { name = "collapse", var, reason = "its rows follow each other in memory" }
  return joined and collapsed(joined) or offer
end

---Shares an inner parallel loop too, if the data decide its length: a few lists of very different lengths.
---@param offer Offer
---@return Offer
local function with_pieces(offer)
  local nest, machine = offer.nest, offer.machine
  local inner, declared = nest.body[#nest.body], effects.of(nest.body).declared
  if not (inner and inner.independent) or not workload.of(nest, {}, machine).open then return offer end
  for position = #inner.ranges, 1, -1 do
    local range = inner.ranges[position]
    if effects.mentions(range.hi, declared) then
      return offer:add { name = "share", range.var, machine.threads.pieces, reason = "its lengths may be very uneven" }
    end
  end
  return offer
end

---The positions of the ranges that are long enough to share, in the order of the layouts.
---@param nest Stmt
---@param machine CpuMachine
---@return integer[]
local function long_ranges(nest, machine)
  local all_fixed, positions = true, {}
  for _, range in ipairs(nest.ranges) do all_fixed = all_fixed and affine.trips(range) ~= nil end
  for place, position in ipairs(reorder.by_layout(nest)) do
    local shortest = all_fixed and place == 1 and 1 or machine.threads.shortest_range
    if (affine.trips(nest.ranges[position]) or math.huge) > shortest then
      positions[math.min(#positions + 1, box.MOST_DIMENSIONS)] = position
    end
  end
  return positions
end

---@param site LoopSite
---@param nest Stmt
---@return Step[]
local function choose(site, nest)
  local offer = with_pieces(collapsed(Offer.new(nest, site.machine)))
  local positions = long_ranges(offer.nest, site.machine)
  local bind = { name = "bind", "threads", reason = "when the call is large" }
  if reorder.scans(nest) then bind.reason = "when the call is large, each block is summed and then replayed" end
  for _, position in ipairs(positions) do table.insert(bind, offer.nest.ranges[position].var) end
  local bound, why = nil, "it has too few iterations to share"
  if #positions > 0 then bound, why = offer:try(bind) end
  if not bound then return offer:closed { name = "scalar", reason = why }.steps end
  local work = workload.of(bound.nest, positions, site.machine)
  if work.open then
    return bound:add { name = "balance", "timed", reason = "the data decide how long an iteration takes" }.steps
  end
  return (work.uneven and bound:add { name = "balance", "dynamic", reason = "iterations differ in cost" }
    or bound).steps
end

---@param _ LoopSite
---@param nest Stmt
---@return Step[][]
local function alternatives(_, nest)
  local lists = { { { name = "scalar" } } }
  for _, range in ipairs(nest.ranges) do
    local bind = { name = "bind", "threads", range.var }
    table.insert(lists, { bind, { name = "balance", "dynamic" } })
    table.insert(lists, { bind, { name = "cost", 10000 } })
  end
  return lists
end

---@param machine CpuMachine
---@return BackEnd
return function(machine)
  return {
    name = "cpu", machine = machine, steps = kinds.threads, choose = choose, alternatives = alternatives,
    finish = function(_, nest) return { nest } end,
  }
end
