-- Heuristics for a nest that gets no vector lanes. The loops inside it are scheduled in their turn.
local affine = require("heddle.analysis.affine")
local cost = require("heddle.schedule.cpu.cost")
local locality = require("heddle.analysis.locality")
local reorder = require("heddle.transform.loop.reorder")
local serial_loop = require("heddle.transform.loop.serial")
local unroll = require("heddle.transform.loop.unroll")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local scalars = {}

---Whether a body has a long innermost loop with a chain through it, and no deeper one.
---@param body Stmt[]
---@param shortest integer
---@return boolean
local function has_chain(body, shortest)
  local found = false
  for _, stmt in ipairs(body) do
    if stmt.tag == "loop" then
      if walk.find(stmt.body, function(inner) return inner.body end) then return false end
      local chain = not stmt.independent or #(stmt.carries or {}) > 0
      found = found or chain and select(2, cost.trips(stmt)) >= shortest
    end
  end
  return found
end

---Whether a body ends by writing a row of open length. Rows in step could not stream theirs.
---@param body Stmt[]
---@param written_only table<Array, boolean>
---@return boolean
local function writes_row(body, written_only)
  local last = body[#body]
  local range = last.independent and last.ranges[#last.ranges]
  local place = range and not affine.trips(range) and locality.streamable(last.body, range)[1]
  return place and written_only[place.buffer.array] or false
end

---A few iterations in step through the loops inside: the rows of a matrix-vector product, or of a recurrence along the
---contiguous axis.
---@param start Offer
---@param planner Planner
---@param why_no_lanes string
---@return Offer?
function scalars.rows_in_step(start, planner, why_no_lanes)
  local nest, tuning = start.nest, start.machine.rows_in_step
  if not reorder.is_free(nest) or not walk.find(nest.body, function(stmt) return stmt.body end) then return nil end
  local is_long = cost.copies_for_chain(nest.body, start.machine) >= tuning.count
  local is_shared = unroll.size(nest.body) <= tuning.largest_body and has_chain(nest.body, tuning.shortest_inner)
    and not next(variation(nest.body, nest.ranges[#nest.ranges]).divergent)
    and not writes_row(nest.body, planner.written_only)
  if not (is_long or is_shared or planner.exploring) then return nil end
  local ordered = start:by_layout()
  local range = ordered.nest.ranges[#nest.ranges]
  if (affine.trips(range) or tuning.count) < tuning.count then return nil end
  local offer = ordered:try {
    name = "unroll_jam", range.var, tuning.count,
    reason = "the loops inside share their loads and overlap their chains; no lanes, as " .. why_no_lanes,
  }
  if not offer then return nil end
  local each_step = cost.iteration(nest, planner:cost(serial_loop.jammed(offer.nest)), start.machine)
  -- Copies that only save the loop's own test are not worth their code.
  if not is_shared then each_step = each_step * tuning.margin end
  return offer:with { cost = select(2, cost.trips(nest)) * each_step / tuning.count }
end

---A long loop of a few operations runs in groups, which share their loop test and prefetch the runs that they read.
---@param offer Offer
---@return Offer
local function in_groups(offer)
  local nest, machine = offer.nest, offer.machine
  local is_simple = #nest.ranges == 1 and not walk.find(nest.body, function(stmt) return stmt.body end)
  if not (machine.streams and is_simple and unroll.size(nest.body) <= machine.scalar.small_body) then return offer end
  if cost.trips(nest)[1] < machine.prefetch.shortest_range then return offer end
  local unrolled = offer:try {
    name = "unroll", nest.ranges[1].var, machine.scalar.group,
      reason = "a group shares its loop test and its prefetches",
  }
  return unrolled and unrolled:try { name = "prefetch", "runs", reason = "in a large call" } or offer
end

---@param start Offer
---@param planner Planner
---@param why_no_lanes string
---@return Offer
function scalars.plain(start, planner, why_no_lanes)
  local nest = start.nest
  local offer = (reorder.is_free(nest) and start:by_layout() or start):closed { name = "scalar", reason = why_no_lanes }
  if reorder.scans(nest) then offer = offer:add { name = "branchless", reason = "the data decides its branches" } end
  local each = cost.iteration(nest, planner:cost(nest.body), start.machine)
  return in_groups(offer):with { cost = select(2, cost.trips(nest)) * each }
end

return scalars
