-- When to join loops: where that saves memory traffic, costs little arithmetic, and loses no better plan.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local rows = require("heddle.transform.fusion.rows")
local steps = require("heddle.transform.steps.fusion")
local traffic = require("heddle.analysis.traffic")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

---Whether all that a loop streams through lies in memory in the order of one of its indices.
---@param loop Stmt
---@return boolean
local function runs_along_rows(loop)
  local order, streams = reorder.by_layout(loop), traffic.streams(loop)
  local fastest = loop.ranges[order[#order]].var
  for _, access in ipairs(#order > 1 and accesses.of(loop.body) or {}) do
    local distance = streams.has[access.place.buffer] and accesses.distance(access.place, fastest) or 0
    if distance >= accesses.USUAL_EXTENT and distance < math.huge then return false end
  end
  return true
end

---@type table<Stmt, string|false>
local plans = setmetatable({}, { __mode = "k" })

---What a loop has that its own steps would do better with, if anything.
---@param loop Stmt
---@param limits table
---@return string|false
local function own_plan(loop, limits)
  if plans[loop] == nil then
    local inner = walk.find(loop.body, function(stmt)
      local trips = stmt.tag == "while" and math.huge or 1
      for _, range in ipairs(stmt.ranges or {}) do trips = trips * (affine.trips(range) or math.huge) end
      return trips > limits.inner_trips or stmt.lanes or stmt.tag == "atomic"
    end)
    plans[loop] = inner and (inner.tag == "atomic" and "atomics" or "a long loop or tiles inside") or false
    for _, carry in ipairs(loop.carries or {}) do
      if carry.parts[1].tag == "buffer" then plans[loop] = "a reduction into an array" end
    end
    if not plans[loop] and not runs_along_rows(loop) then plans[loop] = "accesses across rows" end
  end
  return plans[loop]
end

---How many long loops lie inside each other in some statements.
---@param stmts Stmt[]
---@param limits table
---@return number
local function depth_of(stmts, limits)
  local deepest = 0
  walk.stmts(stmts, function(stmt)
    local own = (stmt.tag == "while" or stmt.tag == "atomic" or stmt.lanes) and math.huge or 0
    for _, carry in ipairs(stmt.carries or {}) do
      if carry.kind == "scan" or carry.parts[1].tag == "buffer" then own = math.huge end
    end
    for _, range in ipairs(stmt.ranges or {}) do
      own = own + ((affine.trips(range) or math.huge) > limits.inner_trips and 1 or 0)
    end
    if own > 0 then deepest = math.max(deepest, own + depth_of(stmt.body or {}, limits)) end
    return own == 0
  end)
  return deepest
end

---The matrices that a loop goes through row by row, if it does nothing else for long. A product does.
---@param loop Stmt
---@param limits table
---@return table<Buffer, boolean>?
local function matrices_of(loop, limits)
  local outer, found = rows.nested(loop), {}
  if depth_of({ outer }, limits) > 2 then return nil end
  for _, access in ipairs(accesses.of(outer.body)) do
    local down, inner = accesses.distance(access.place, outer.ranges[1].var), access.ranges[#access.ranges]
    local along = inner and accesses.distance(access.place, inner.var) or 0
    if along > 1 or down == math.huge then return nil end
    if along == 1 and down > 0 and down < accesses.USUAL_EXTENT / 8 then return nil end
    found[access.place.buffer] = found[access.place.buffer] or along == 1 and down > 0 or nil
  end
  return found
end

---@param body Stmt[]
---@return string[]
local function numbers_of(body)
  local numbers = {}
  driver.each(body, function(spot) numbers[#numbers + 1] = driver.members(spot.block[spot.position])[1] end)
  return numbers
end

---The loops that a heuristic has taken so far, and what they have made of the driver.
---@class Joining
---@field site LoopSite
---@field limits table
---@field body Stmt[]
---@field steps Step[]
---@field by_rows table<string, Buffer?> the loops that are fused by rows
---@field reasons table<string, { producer: string, fuse: string?, inline: string? }> by the number of a loop
local Joining = {}
Joining.__index = Joining

---The loops just ahead of one in its block, the nearest first.
---@param number string
---@return Sweep? sweep, Sweep[] earlier
function Joining:neighbours(number)
  local spot, earlier = driver.find(self.body, number), {}
  local sweep = spot and driver.sweep(spot.block[spot.position])
  if not (spot and sweep and sweep.members[1] == number) then return nil, {} end
  for position = spot.position - 1, 1, -1 do
    earlier[#earlier + 1] = #earlier < self.limits.neighbours and driver.sweep(spot.block[position]) or nil
  end
  return sweep, earlier
end

---@param producer Sweep
---@param consumer Sweep
---@return Buffer? buffer one that both stream through
---@return boolean flows whether the first stores it and the second loads it
local function shared(producer, consumer)
  local first, second, found = dependences.summary(producer.loop), dependences.summary(consumer.loop), nil
  for _, buffer in ipairs(traffic.streams(producer.loop)) do
    if traffic.streams(consumer.loop).has[buffer] then
      if first.written[buffer] and second.read[buffer] then return buffer, true end
      found = found or buffer
    end
  end
  return found, false
end

---@param fusion Fusion
---@return string? why it does not pay
function Joining:loss(fusion)
  local loop, limits = fusion.sweep.loop, self.limits
  local extra = fusion.operations or traffic.operations(loop.body)
  local saved = -(fusion.bytes or traffic.streams(loop).bytes)
  for _, part in ipairs(fusion.parts) do
    extra, saved = extra - traffic.operations(part.loop.body), saved + traffic.streams(part.loop).bytes
  end
  if unroll.size(loop.body) > limits.largest_body then return "their body would be too large" end
  if #traffic.streams(loop) > limits.most_streams then return "they would stream through too many arrays" end
  local memory = 0
  for buffer in pairs(fusion.dropped) do memory = memory - buffer.element.bytes end
  for _, buffer in ipairs(fusion.buffered or {}) do
    memory, saved = memory + buffer.element.bytes, saved - (fusion.copied[buffer] and 2 * buffer.element.bytes or 0)
  end
  if memory > 0 then return "second buffers would take more memory than the local arrays do" end
  if saved <= 0 then return "that would save no traffic" end
  if fusion.buffered and extra > limits.operations_per_byte * saved then
    return ("computing it again would take %d more operations to save %d bytes"):format(math.ceil(extra), saved)
  end
end

---Takes a step if it is legal and pays.
---@param step Step with its first arguments
---@param sweeps Sweep[] the rest
---@param is_exact? boolean it may not need guards
---@return boolean taken, string? why_not
function Joining:try(step, sweeps, is_exact)
  for _, sweep in ipairs(sweeps) do
    local plan = own_plan(sweep.loop, self.limits)
    if plan then return false, ("loop %s has %s, and steps of its own for that"):format(sweep.members[1], plan) end
    table.insert(step, sweep.members[1])
  end
  local fusion, why = steps.result(self.site, self.body, step.name, step)
  why = why or fusion and self:loss(fusion)
  if not fusion or why or is_exact and fusion.sweep.has_guards then return false, why end
  if step.name ~= "window" and not runs_along_rows(fusion.sweep.loop) then
    return false, "they run through memory in different orders"
  end
  self.body = fusion.body
  table.insert(self.steps, step)
  return true
end

---Keeps the first reason why each step cannot join a loop with one whose results it reads.
---@param number string
---@param producer Sweep
---@param name "fuse"|"inline"
---@param why? string
function Joining:explain(number, producer, name, why)
  local reasons = self.reasons[number] or why and { producer = producer.members[1] }
  if reasons and reasons.producer == producer.members[1] then reasons[name] = reasons[name] or why end
  self.reasons[number] = reasons
end

---The step for producers that are too dear to compute again at each use, with the largest tile whose windows fit.
---@param number string
---@param sweeps Sweep[] the consumer last
---@return Step?
function Joining:window(number, sweeps)
  local tuning, rank, bytes = self.site.machine.window, #sweeps[#sweeps].loop.ranges, 0
  local spot = driver.find(self.body, number)
  while spot and tuning.team do
    -- A league would keep a serial loop of small calls from staying on the GPU.
    if spot.block[spot.position].body then return nil end
    spot = spot.outer
  end
  for position = 1, #sweeps - 1 do
    local loop = sweeps[position].loop
    for _, buffer in ipairs(traffic.streams(loop)) do
      bytes = bytes + (dependences.summary(loop).written[buffer] and buffer.element.bytes or 0)
    end
  end
  for _, tile in ipairs(tuning.tiles[rank] or {}) do
    if bytes * tile[1] * tile[2] ^ (rank - 1) <= tuning.bytes then
      return { name = "window", tuning.least_kib, tile[1], tile[2], reason = "too dear to compute at each use" }
    end
  end
end

---Fuses a loop with the nearest earlier one that it can, unless that has had its turn in this round.
---@param number string
---@param round { is_exact: boolean, busy: table<string, boolean>, refused: table<Stmt, table<Stmt, boolean>> }
function Joining:fuse(number, round)
  local sweep, earlier = self:neighbours(number)
  if not sweep then return end
  local refused = round.refused[sweep.loop] or {}
  round.refused[sweep.loop] = refused
  for _, other in ipairs(earlier) do
    local buffer, flows = shared(other, sweep)
    if buffer and not refused[other.loop] then
      if round.busy[other.members[1]] then return end
      local reason = (flows and "one stores %s, and the other loads it" or "both pass over %s"):format(buffer.name)
      local taken, why = self:try({ name = "fuse", reason = reason }, { other, sweep }, round.is_exact)
      round.busy[other.members[1]], refused[other.loop] = taken or nil, true
      if taken then return end
      if flows then self:explain(number, other, "fuse", why) end
    end
  end
end

---Fuses in pairs, round after round, so that a long row of loops is not copied once for each.
---@param is_exact boolean
function Joining:fuse_all(is_exact)
  local round = { is_exact = is_exact, refused = {} }
  repeat
    round.busy = {}
    for _, number in ipairs(numbers_of(self.body)) do self:fuse(number, round) end
  until not next(round.busy)
end

---Tries all the producers of a loop at once, with theirs; then fewer and fewer; then each by itself.
---@param number string
function Joining:inline(number)
  local sweep, earlier = self:neighbours(number)
  ---@cast sweep -nil
  local chain, direct, lists = { sweep }, {}, {}
  for _, other in ipairs(earlier) do
    local feeds = false
    for _, later in ipairs(chain) do feeds = feeds or select(2, shared(other, later)) end
    if feeds then
      table.insert(chain, 1, other)
      table.insert(lists, 1, ir.append({}, chain))
      direct[#direct + 1] = #chain > 2 and select(2, shared(other, sweep)) and { other, sweep } or nil
    end
  end
  for _, list in ipairs(ir.append(lists, direct)) do
    local taken, why = self:try({ name = "inline", reason = "cheaper to compute again than to load" }, list)
    if taken then return self:inline(list[1].members[1]) end
    local window = self:window(number, list)
    if window and self:try(window, list) then return end
    if #list == 2 then self:explain(number, list[1], "inline", why) end
  end
end

---Fuses by rows the loops from a first one to a later one that goes through the same matrix, with any between them.
---@param number string of the later one
function Joining:fuse_rows(number)
  local sweep, earlier = self:neighbours(number)
  local own, chain, common = sweep and matrices_of(sweep.loop, self.limits), { sweep }, nil
  if not (sweep and own and next(own)) then return end
  for _, other in ipairs(earlier) do
    local theirs = matrices_of(other.loop, self.limits)
    if not theirs then return end
    table.insert(chain, 1, other)
    for _, name in ipairs(dependences.summary(other.loop).free) do
      common = common or theirs[name] and own[name] and name
    end
    if common then break end
  end
  -- Loops of one rank that could not be fused whole have some other obstacle.
  if not common or #chain == 2 and #chain[1].loop.ranges > 1 and #sweep.loop.ranges > 1 then return end
  local body, taken = self.body, {}
  for position = 2, #chain do
    local step = {
      name = "fuse_rows", self.limits.fewest_rows, chain[1].members[1], chain[position].members[1],
      reason = ("a row of %s stays in cache"):format(common.name),
    }
    local fusion = steps.result(self.site, body, step.name, step)
    if not fusion or fusion.sweep.has_guards or #fusion.sweep.members > self.limits.most_in_row then return end
    body, taken[#taken + 1] = fusion.body, step
  end
  self.body, self.by_rows[chain[1].members[1]] = body, common
  ir.append(self.steps, taken)
end

---@param number string
function Joining:contract(number)
  local step = { name = "contract", number, reason = "one row at a time is needed" }
  local fusion = self.by_rows[number] and self.limits.contracts and steps.result(self.site, self.body, step.name, step)
  if fusion then self.body, self.steps[#self.steps + 1] = fusion.body, step end
end

---A loop with guards cannot be computed again, so those come last.
---@param site LoopSite
---@param nest Stmt
---@return Step[]
local function choose(site, nest)
  local self = setmetatable({
    site = site, limits = site.machine.joining, body = nest.body, steps = {}, reasons = {}, by_rows = {},
  }, Joining)
  self:fuse_all(true)
  local numbers = numbers_of(self.body)
  for position = #numbers, 1, -1 do self:inline(numbers[position]) end
  self:fuse_all(false)
  for _, number in ipairs(numbers_of(self.body)) do self:fuse_rows(number) end
  for _, number in ipairs(numbers_of(self.body)) do
    self:contract(number)
    local reasons = self.reasons[number]
    if reasons then
      local both = reasons.fuse and reasons.inline ~= reasons.fuse and reasons.inline
      site:note("loop %s stays apart from loop %s: %s%s", number, reasons.producer, reasons.fuse or reasons.inline,
        both and "; and " .. both or "")
    end
  end
  return self.steps
end

---Every two or three loops that follow each other, whether or not that pays.
---@param site LoopSite
---@param nest Stmt
---@return Step[][]
local function alternatives(site, nest)
  local lists, numbers = {}, numbers_of(nest.body)
  for position = 2, math.min(#numbers, site.machine.joining.neighbours) do
    local first, last = numbers[position - 1], numbers[position]
    for _, step in ipairs {
      { name = "fuse", first, last }, { name = "inline", first, last }, { name = "window", 1, 8, 3, first, last },
      { name = "fuse_rows", 2, first, last },
      position > 2 and { name = "inline", numbers[position - 2], first, last } or nil,
    } do
      local is_legal = steps.result(site, nest.body, step.name, step) ~= nil
      lists[#lists + 1] = is_legal and { step } or nil
      lists[#lists + 1] = is_legal and step.name == "fuse_rows" and { step, { name = "contract", first } } or nil
    end
  end
  return lists
end

local kinds = { steps.fuse, steps.inline, steps.window, steps.fuse_rows, steps.contract }

---@type KernelHeuristic
return { steps = { cpu = kinds, cuda = kinds }, choose = choose, alternatives = alternatives }
