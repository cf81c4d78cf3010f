-- The step that runs several steps of a time loop for each pass over memory, as each target does it.
local double_buffers = require("heddle.transform.time_tile.double_buffers")
local driver = require("heddle.transform.fusion.driver")
local fusion = require("heddle.transform.steps.fusion")
local ir = require("heddle.ir")
local overlap = require("heddle.transform.time_tile.overlap")
local recognise = require("heddle.transform.time_tile.recognise")
local skew = require("heddle.transform.time_tile.skew")
local unroll = require("heddle.transform.loop.unroll")

local time_tile = {}

local KIB, MOST_STEPS, LARGEST_TEAM, LARGEST_BODY = 1024, 256, 1024, 20000

---@param site LoopSite
---@param spot Spot of a statement in a serial loop
---@return TimeLoop? time, string? why_not
local function outermost(site, spot)
  local outer, serial = spot.outer, driver.serial_loop(spot)
  ---@cast outer -nil
  ---@cast serial -nil
  if serial.tiled then return nil, "its time loop is tiled already" end
  if recognise.is_short(serial) and driver.serial_loop(outer) then
    local time, why = outermost(site, outer)
    if time or driver.serial_loop(outer).tiled then return time, why end
  end
  site.state[serial] = site.state[serial] or { recognise.time_loop(outer, fusion.knowledge(site)) }
  local time, why = table.unpack(site.state[serial], 1, 2)
  return time and ir.with(time, { spot = outer }), why
end

---The serial loop round one of a driver's loops; or, if that is short, the one round it that can be tiled.
---@param site LoopSite
---@param body Stmt[]
---@param number string
---@return TimeLoop? time, string? why_not
function time_tile.around(site, body, number)
  local spot = driver.find(body, number)
  if not spot then return nil, ("the kernel has no loop %s"):format(number) end
  if not driver.serial_loop(spot) then return nil, ("loop %s is not a statement of a serial loop"):format(number) end
  return outermost(site, spot)
end

---@param site LoopSite
---@param nest Stmt
---@param number string
---@return TimeLoop
local function time_loop(site, nest, number)
  local time, why = time_tile.around(site, nest.body, number)
  if not time then site:refuse("%s", why) end
  return time --[[@as TimeLoop]]
end

---@type StepKind
time_tile.cpu = {
  name = "time_tile",
  summary = "up to COUNT steps of the serial loop round LOOP in each pass, from COUNT KiB for each thread, in tiles of "
    .. "a COUNT for each axis",
  arguments = { "loop", "count", "count", "count..." },
  apply = function(site, nest, number, steps, least, ...)
    local time, sizes = time_loop(site, nest, number), { ... }
    if #sizes ~= #time.dimensions then site:refuse("a tile needs %d sizes, one for each axis", #time.dimensions) end
    if steps > MOST_STEPS then site:refuse("a pass has at most %d steps", MOST_STEPS) end
    local limits = site.machine.tiling[#sizes]
    local choice = {
      steps = steps, fewest_sweeps = limits.fewest_sweeps, sizes = sizes, least_bytes = least * KIB,
      crowded_bytes = (limits.crowded_kib or 0) * KIB,
    }
    local body = skew.apply(time, choice, fusion.knowledge(site))
    return site:continue(ir.with(nest, { body = body }))
  end,
}

---@type StepKind
time_tile.cuda = {
  name = "time_tile",
  summary = "COUNT steps of the serial loop round LOOP in each pass, from COUNT KiB for a field, in tiles COUNT wide; "
    .. "on three axes, COUNT members high with COUNT rows each",
  arguments = { "loop", "count", "count", "count", "count?", "count?" },
  apply = function(site, nest, number, steps, least, width, height, rows)
    local time, size = time_loop(site, nest, number), 0
    if (#time.dimensions == 3) ~= (height ~= nil) then site:refuse("only a tile of three axes has a height") end
    local shape = { width = width, height = height or 1, rows = rows or 1 }
    local doubles, grain = double_buffers.of(time, fusion.knowledge(site))
    steps = math.max(steps // grain, 1) * grain
    for _, turn in ipairs(time.turns) do size = size + unroll.size(turn.stencil.body) end
    if shape.width * shape.height > LARGEST_TEAM then site:refuse("a team has at most %d members", LARGEST_TEAM) end
    if size / time.period * steps * shape.rows > LARGEST_BODY then site:refuse("that would be too much code") end
    local limits = site.machine.tiling[#time.dimensions]
    local choice = { steps = steps, doubles = doubles, shape = shape, least_bytes = least * KIB, limits = limits }
    choice.fewest_passes = math.max(limits.fewest_steps // steps, 1)
    local body, why = overlap.apply(time, choice, fusion.knowledge(site))
    if not body then site:refuse("%s", why) end
    return site:continue(ir.with(nest, { body = body }))
  end,
}

return time_tile
