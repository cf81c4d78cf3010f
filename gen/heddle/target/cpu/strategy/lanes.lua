-- Runs one index of an independent loop in vector lanes, with several vectors and rows in step where an inner loop or
-- a reduction gains from it. This file chooses the index and the sizes; target/cpu/nest.lua builds the loops.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local cost = require("heddle.target.cpu.cost")
local effects = require("heddle.ir.effects")
local interleave = require("heddle.transform.vector.interleave")
local ir = require("heddle.ir")
local lane_body = require("heddle.target.cpu.lane_body")
local locality = require("heddle.target.cpu.locality")
local machines = require("heddle.target.cpu.machines")
local narrow_integers = require("heddle.transform.scalar.narrow_integers")
local nest = require("heddle.target.cpu.nest")
local privatise = require("heddle.transform.loop.privatise")
local reorder = require("heddle.transform.loop.reorder")
local spread = require("heddle.transform.vector.lanes")
local tile = require("heddle.target.cpu.tile")
local unroll = require("heddle.transform.loop.unroll")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local lanes = { apply = nest.build }

---@class LanesChoice: Choice
---@field axis integer the position of the range in lanes
---@field inside integer how many ranges at the end of `order` run inside the lanes
---@field lanes integer
---@field mask_bytes integer
---@field columns integer vectors in step
---@field row? integer the position of a second range that runs in step
---@field rows integer
---@field by_columns? boolean see LaneTile
---@field ends "scalar"|"masked"|"overlapped" how what does not fill a vector is done
---@field short? boolean whether integers are shrunk to 16 bits
---@field streams? boolean
---@field blocking? Blocking

---What each body showed along each index, which is the same for every instruction set.
local surveys = setmetatable({}, { __mode = "k" })

local SHORT, SMALL_BODY, TINY_BODY, ACCUMULATORS, SHORTEST_STREAM, MOST_STREAMS = 32, 40, 12, 4, 256, 16

---@param body Stmt[]
---@param range Range
---@param parts Parts
---@return { widest: integer?, refusal: string?, short: boolean? }
local function survey(body, range, parts)
  surveys[body] = surveys[body] or {}
  if not surveys[body][range.var] then
    local widest, refusal = spread.survey(body, range, parts)
    local shrunk = widest and widest > 2 and narrow_integers(body) or body
    local short = shrunk ~= body and spread.survey(shrunk, range, parts) == 2 or nil
    -- The joins of narrow integers are not shrunk, and would not fit in a vector.
    for _, part in ipairs(parts) do short = short and (part.type or part.element).class == "bool" or nil end
    surveys[body][range.var] = { widest = short and 2 or widest, refusal = refusal, short = short }
  end
  return surveys[body][range.var]
end

---@param number number
---@return integer
local function power_of_two_within(number)
  local power = 1
  while power * 2 <= number do power = power * 2 end
  return power
end

---The innermost loop that does most of the work.
---@param stmts Stmt[]
---@param planner Planner
---@return Stmt?
local function hottest_loop(stmts, planner)
  local hottest, most = nil, 0
  walk.stmts(stmts, function(stmt)
    local leaf = stmt.tag == "loop" and not walk.find(stmt.body, function(inner) return inner.tag == "loop" end)
    local work = leaf and planner:plain_cost { stmt } or 0
    if work > most then hottest, most = stmt, work end
  end)
  return hottest
end

---Sets the vectors and rows in step.
---@param choice LanesChoice
---@param loop Stmt
---@param body Stmt[]
---@param trips integer[]
---@param planner Planner
local function choose_tile(choice, loop, body, trips, planner)
  local range, parts = loop.ranges[choice.axis], #privatise.parts(loop.carries)
  local pieces, fixed = (trips[choice.axis] + choice.lanes - 1) // choice.lanes, choice.ends == "overlapped"
  local small, inner = unroll.size(body) <= SMALL_BODY, hottest_loop(body, planner)
  local divergent = variation(body, range).divergent
  if walk.find(body, function(stmt) return stmt.body and divergent[stmt] end) then
    -- Vectors whose loops end at different times could only run one after another.
    choice.columns = 1
  elseif parts > 0 then
    local wanted = small and not inner and math.max(1, ACCUMULATORS * 2 // math.max(parts, 2)) or 1
    choice.columns = power_of_two_within(math.min(wanted, pieces // 2))
  elseif inner and small and not loop.staging then
    local best
    local function consider(position)
      local row = position and variation(body, loop.ranges[position]).changing or {}
      local profile = tile.profile(inner, variation(body, range).changing, row)
      if position and (profile.column_loads == 0 or not affine.has_small_step(loop.ranges[position])) then return end
      local rows = position and trips[position] or 1
      local offer = tile.choose(profile, planner.machine.registers, {
        columns = pieces, rows = rows, most_columns = fixed and 8 or position and 2 or 4,
        most_rows = position and affine.trips(loop.ranges[position]) and 16 or 4,
      })
      if not best or offer.cycles / rows < best * 0.99 then
        best, choice.row = offer.cycles / rows, offer.rows > 1 and position or nil
        choice.columns, choice.rows, choice.by_columns = offer.columns, offer.rows, offer.by_columns
      end
    end
    consider(nil)
    for place = #choice.order - choice.inside - 1, 1, -1 do consider(choice.order[place]) end
    local streams = choice.lanes * locality.rows_apart(inner.body, range.var)
    if streams > 0 then choice.columns = math.max(1, math.min(choice.columns, MOST_STREAMS // streams)) end
  elseif fixed and small then
    choice.columns = math.min(pieces, 4)
  elseif choice.streams or inner and loop.staging then
    local streamed = locality.streamable(body, range, planner.written_only)[1]
    local bytes = choice.lanes * (streamed and streamed.type.bytes or choice.mask_bytes)
    choice.columns = math.max(1, machines.line_bytes // math.max(bytes, 16))
  end
  choice.columns = planner:size(choice.columns, 3)
  if choice.row then choice.rows = planner:size(choice.rows, 3) end
  -- The last vector overlaps the one before it, so the two must be in step.
  if fixed and trips[choice.axis] % choice.lanes > 0 then choice.columns = math.max(choice.columns, 2) end
end

---Whether masked vectors beat scalars at the ends of a loop. Without mask registers, that takes long ends and a body
---with enough in it to hide a slow store.
---@param choice LanesChoice
---@param body Stmt[]
---@param machine Machine
---@return boolean
local function masks_pay(choice, body, machine)
  if machine.masks or machine.vector_bytes < 32 then return machine.masks or false end
  for _, access in ipairs(accesses.of(body)) do
    if access.place.type.bytes < 4 then return false end
  end
  return choice.lanes >= (choice.streams and 4 or 8) and unroll.size(body) >= TINY_BODY
end

---@param choice LanesChoice
---@param loop Stmt
---@param contiguous boolean
---@return string
local function describe(choice, loop, contiguous)
  local text = ("%d lanes along %s (%s)"):format(choice.lanes, loop.ranges[choice.axis].var.name,
    contiguous and "contiguous" or "not all contiguous, but cheapest")
  if choice.columns > 1 then text = text .. (", %d vectors in step"):format(choice.columns) end
  if choice.row then text = text .. (" by %d rows along %s"):format(choice.rows, loop.ranges[choice.row].var.name) end
  if choice.blocking then
    text = text .. (", %s in blocks that keep neighbouring planes in cache"):format(
      loop.ranges[choice.blocking.position].var.name)
  end
  return text .. (choice.streams and ", streaming stores when the data exceeds the cache" or "")
end

---@param loop Stmt
---@param choice table the order, axis and inside of a LanesChoice
---@param planner Planner
---@return LanesChoice?
local function complete(loop, choice, planner)
  local range, parts, machine = loop.ranges[choice.axis], privatise.parts(loop.carries), planner.machine
  local body = lane_body(loop, choice)
  local found = survey(body, range, parts)
  local widest = found.widest
  choice.short = found.short
  if not widest then
    planner.refusals[loop] = planner.refusals[loop] or found.refusal
    return nil
  end
  local each, all = planner.trips(loop)
  local trips = each[choice.axis]
  choice.lanes = power_of_two_within(math.min(machine.vector_bytes // widest, trips))
  choice.lanes = math.max(choice.lanes >> planner:size(1, 2) - 1, math.min(choice.lanes, 2))
  if choice.lanes < 2 or locality.local_bytes(body) * choice.lanes > machines.first_level_bytes then return nil end

  local branches = walk.find(body, function(stmt) return stmt.tag == "if" or stmt.tag == "while" end)
  local contiguous = locality.is_contiguous(body, range)
  choice.mask_bytes, choice.columns, choice.rows = widest, 1, 1
  choice.streams = machine.streams and trips * widest >= SHORTEST_STREAM
    and #locality.streamable(body, range, planner.written_only) > 0 or nil
  choice.ends = "scalar"
  if affine.has_small_step(range) then
    if contiguous and masks_pay(choice, body, machine) then choice.ends = "masked" end
    if affine.trips(range) and #parts == 0 and not branches then choice.ends = "overlapped" end
  end
  choose_tile(choice, loop, body, each, planner)
  local streamed = choice.streams and choice.rows == 1 and locality.streamable(body, range, planner.written_only)[1]
  choice.streams = streamed and choice.lanes * choice.columns * streamed.type.bytes % machines.line_bytes == 0 or nil
  choice.blocking = not choice.row and locality.blocking(loop, choice) or nil

  local step = planner:plain_cost(interleave(nest.tile(loop, choice, body)))
  step = cost.iteration(loop, step) / (choice.columns * choice.rows)
  local vectors = choice.ends == "scalar" and trips // choice.lanes or (trips + choice.lanes - 1) // choice.lanes
  local rest = choice.ends == "scalar" and trips % choice.lanes * planner:plain_cost(body) or 0
  for place = #choice.order - choice.inside, #choice.order do all = all / math.max(each[choice.order[place]], 1) end
  choice.cost = all * (vectors * step + rest) + #parts * (6 * math.log(choice.lanes, 2) + choice.columns)
  choice.grain = { [choice.axis] = choice.lanes * choice.columns, [choice.row or 0] = choice.rows }
  choice.reason = describe(choice, loop, contiguous)
  local wide = choice.lanes >= math.min(4, machine.vector_bytes // widest)
  choice.decisive = contiguous and wide and choice.cost * 1.3 < planner:plain_cost { loop } or nil
  return choice
end

---Whether any access is contiguous, or nearly so, along a range.
---@param loop Stmt
---@param range Range
---@return boolean
local function runs_along(loop, range)
  local definitions = effects.definitions(loop.body)
  for _, access in ipairs(accesses.of(loop.body)) do
    local distance = accesses.distance(access.place, range.var, definitions)
    if distance > 0 and distance <= 2 then return true end
  end
  return false
end

---@param loop Stmt
---@param planner Planner
---@return LanesChoice[]
function lanes.propose(loop, planner)
  if not reorder.is_free(loop) then return {} end
  local layout, offers, short = reorder.by_layout(loop), {}, true
  local function offer(order, axis, inside)
    offers[#offers + 1] = complete(loop, { order = order, axis = axis, inside = inside }, planner)
  end
  for place = #layout, 1, -1 do
    local axis, others = layout[place], { table.unpack(layout) }
    table.remove(others, place)
    if place == #layout or runs_along(loop, loop.ranges[axis]) then offer(ir.append({}, others, { axis }), axis, 0) end
    if offers[1] and offers[1].decisive and not planner.random then break end
    if place < #layout and short then offer(layout, axis, #layout - place) end
    if loop.staging and place == #layout then offer(ir.append({ axis }, others), axis, #others) end
    short = short and (affine.trips(loop.ranges[axis]) or math.huge) <= SHORT
  end
  return offers
end

return lanes
