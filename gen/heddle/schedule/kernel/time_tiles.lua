-- When to run several steps of a time loop in each pass over memory, and how many.
local affine = require("heddle.analysis.affine")
local double_buffers = require("heddle.transform.time_tile.double_buffers")
local driver = require("heddle.transform.fusion.driver")
local fusion = require("heddle.transform.steps.fusion")
local ir = require("heddle.ir")
local overlap = require("heddle.transform.time_tile.overlap")
local pipeline = require("heddle.transform.time_tile.pipeline")
local skew = require("heddle.transform.time_tile.skew")
local stencils = require("heddle.transform.time_tile.stencils")
local time_tile = require("heddle.transform.steps.time_tile")
local traffic = require("heddle.analysis.traffic")
local walk = require("heddle.ir.walk")

---@param time TimeLoop
---@return number operations of a step, for each byte that its sweeps move
local function intensity(time)
  local operations, bytes = 0, 0
  for _, turn in ipairs(time.turns) do
    if not next(turn.stencil.is_flat) then
      local loop = ir.loop(turn.stencil.ranges, turn.stencil.body)
      operations, bytes = operations + traffic.operations(loop.body), bytes + traffic.streams(loop).bytes
    end
  end
  return operations / bytes
end

---The counts of a step for each target, or why it would not pay.
---@type table<string, fun(time: TimeLoop, limits: table, known: Knowledge): integer[]?, string?>
local COUNTS = {}

---The most steps for which the planes between a tile's first stencil and its last fit in the cache. A loop of few
---steps spends its time on memory, which wants longer rows.
function COUNTS.cpu(time, limits)
  local leans, axes = skew.leans(time), #time.dimensions
  local steps = math.min(math.max(affine.trips(time.range) or math.huge, 2), limits.steps)
  for periods = math.max(steps // time.period, 1), time.period == 1 and 2 or 1, -1 do
    local depth = leans[1].period * (periods + 1) + limits.height
    local points, sizes = limits.cache_bytes // (depth * stencils.point_bytes(time)), { limits.height }
    local width = math.min(points // 64 * 64, (limits.width or 0) * (limits.steps // steps))
    if axes == 1 then sizes[1] = math.max(limits.cache_bytes // stencils.point_bytes(time) // 64 * 64, 64) end
    if axes == 2 then sizes[2] = width end
    if axes == 3 then sizes[2], sizes[3] = points // limits.width - leans[2].period, limits.width end
    local is_roomy = axes == 1 or axes == 2 and width >= limits.least_width
      or axes == 3 and sizes[2] >= math.max(leans[2].period * periods, 1)
    if is_roomy then return { periods * time.period, limits.least_kib, table.unpack(sizes) } end
  end
  return nil, "the planes of two steps would not fit in the cache"
end

---@param found Pipeline
---@param shape TileShape
---@param register_bytes integer
---@param limits table
---@return string? why its versions do not fit in registers and scratch, or its halo leaves too little of a tile
local function misfit(found, shape, register_bytes, limits)
  local held, shared, share = 0, 0, 1 / shape.width / shape.height / shape.rows
  for _, version in ipairs(found.versions) do
    local bytes = math.max(version.buffer.element.bytes, 4) * shape.rows
    held, shared = held + bytes * version.oldest, shared + (version.shared_age and 2 * bytes or 0)
  end
  for _, size in pairs(overlap.core(found, shape)) do share = share * math.max(size, 0) end
  if share < limits.least_share then return "its halo would be too much of a tile" end
  if held > register_bytes or shared * shape.width * shape.height > limits.scratch_bytes then
    return "the rows of enough steps would not fit in registers and scratch"
  end
end

---The most steps that fit.
function COUNTS.cuda(time, limits, known)
  local doubles, grain = double_buffers.of(time, known)
  local fewest = math.ceil(math.max(limits.least_sweeps * time.period / stencils.sweeps(time), 2) / grain) * grain
  local tries, why = { limits.deeper and limits.deeper.steps % grain == 0 and limits.deeper or nil }, nil
  for steps = math.max(limits.steps // grain * grain, fewest), fewest, -grain do
    local room = steps == fewest and limits.most_register_bytes or limits.register_bytes
    table.insert(tries, { steps = steps, register_bytes = room, shape = limits.shape })
  end
  for _, try in ipairs(tries) do
    local shape, found, problem = try.shape, pipeline.of(time, doubles, try.steps, limits.ahead)
    if not found then return nil, problem end
    why = misfit(found, shape, try.register_bytes, limits)
    local sizes = #time.dimensions == 3 and { shape.width, shape.height, shape.rows } or { shape.width }
    local least = math.max(limits.least_kib, time.pauses and limits.pausing_kib or 0)
    if not why then return { try.steps, least, table.unpack(sizes) } end
  end
  return nil, why
end

---The first loop in each serial loop.
---@param body Stmt[]
---@return string[]
local function candidates(body)
  local numbers, seen = {}, {}
  driver.each(body, function(spot)
    local serial, number = driver.serial_loop(spot), driver.members(spot.block[spot.position])[1]
    if number and serial and not seen[serial] then
      seen[serial], numbers[#numbers + 1] = true, number
    end
  end)
  return numbers
end

---@param site LoopSite
---@param nest Stmt
---@param earlier Step[]
---@return Step[]
local function choose(site, nest, earlier)
  local steps, body = {}, candidates(nest.body)[1] and site:trial(nest, earlier) or {}
  local is_seen = {}
  for _, number in ipairs(candidates(body)) do
    local time, why = time_tile.around(site, body, number)
    if time and is_seen[time.range] then time = nil elseif time then is_seen[time.range] = true end
    local limits, counts = time and site.machine.tiling[#time.dimensions], nil
    ---@cast limits -nil
    if time and intensity(time) > limits.operations_per_byte then
      why = "arithmetic limits it, and not memory"
    elseif time then
      counts, why = COUNTS[site.state.target](time, limits, fusion.knowledge(site))
    end
    local step = counts and ir.with({ number, table.unpack(counts) }, {
      name = "time_tile", reason = ("%d steps for each pass over a large grid"):format(counts[1]),
    })
    if step and site:trial(ir.with(nest, { body = body }), { step }) then
      table.insert(steps, step)
    elseif why then
      site:note("the steps round loop %s run one at a time: %s", number, why)
    end
  end
  return steps
end

---Small tiles, on grids of any size.
---@param site LoopSite
---@param nest Stmt
---@return Step[][]
local function alternatives(site, nest)
  local lists = {}
  for _, number in ipairs(candidates(nest.body)) do
    local time = time_tile.around(site, nest.body, number)
    local sizes = time and walk.map(time.dimensions, function(_, axis) return 3 * axis end)
    if time and site.state.target == "cuda" then sizes = #sizes == 3 and { 16, 4, 4 } or { 32 } end
    for _, steps in ipairs(sizes and { 2, 4 } or {}) do
      ---@cast sizes -nil
      table.insert(lists, { { name = "time_tile", number, steps, 1, table.unpack(sizes) } })
    end
  end
  return lists
end

---@type KernelHeuristic
return { steps = { cpu = { time_tile.cpu }, cuda = { time_tile.cuda } }, choose = choose, alternatives = alternatives }
