-- Draws results as SVG pictures: for each run, the spread of its families' speed-ups, and curves for its sweeps.
local results = require "results"
local summary = require "summary"

local chart = {}

local WIDTH, PLOT_RIGHT, LINE_STEP, PLOT_HEIGHT = 900, 760, 16, 170
local CURVE_COLOURS = { "#2b7bba", "#e08214", "#1b9e77", "#984ea3", "#a6761d" }
local SPEED_UPS = { 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16 }

---@class BenchCanvas
---@field y number where the next panel starts
local Canvas = {}
Canvas.__index = Canvas

---@param format string
function Canvas:add(format, ...)
  self[#self + 1] = format:format(...)
end

---@param x number
---@param y number
---@param text string
---@param attributes string?
function Canvas:text(x, y, text, attributes)
  local escaped = text:gsub("%c", " "):gsub("[&<>]", { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" })
  self:add('<text x="%.1f" y="%.1f" %s>%s</text>', x, y, attributes or "", escaped)
end

---@param colour string
function Canvas:line(colour, ...)
  self:add('<line stroke="%s" x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f"/>', colour, ...)
end

---@param title string
function Canvas:heading(title)
  self:text(10, self.y + 24, title, 'font-size="13" font-weight="bold"')
  self.y = self.y + 36
end

---Maps low..high onto from..to, by logarithm; values outside are held at the ends.
---@param low number
---@param high number
---@param from number
---@param to number
---@return fun(value: number): number
local function log_scale(low, high, from, to)
  local range = math.max(math.log(high / low), 1e-9)
  return function(value) return from + (to - from) * math.max(0, math.min(1, math.log(value / low) / range)) end
end

---A strip plot: a line for each family, with a dot for each row.
---@param canvas BenchCanvas
---@param run BenchRun
local function draw_spreads(canvas, run)
  local spreads = summary.spreads(run)
  if #spreads == 0 then return end
  canvas:heading(run.title .. ": speed-up over the peer (the mark is the mean)")
  local left, top, bottom = 370, canvas.y, canvas.y + LINE_STEP * #spreads
  local place = log_scale(SPEED_UPS[1], SPEED_UPS[#SPEED_UPS], left, WIDTH - 30)
  for _, tick in ipairs(SPEED_UPS) do
    canvas:line(tick == 1 and "#888" or "#ddd", place(tick), top, place(tick), bottom)
    canvas:text(place(tick), bottom + 13, ("%.2gx"):format(tick), 'text-anchor="middle"')
  end
  for i, spread in ipairs(spreads) do
    local y, mean = top + LINE_STEP * (i - 0.5), place(results.geometric_mean(spread.rows))
    canvas:text(left - 12, y + 4, ("%s, against %s"):format(spread.title, spread.peers), 'text-anchor="end"')
    for _, row in ipairs(spread.rows) do
      canvas:add('<circle cx="%.1f" cy="%.1f" r="3" fill="%s" opacity="0.5"/>', place(row.ratio), y,
        CURVE_COLOURS[row.ratio < 1 and 2 or 1])
    end
    canvas:line("#000", mean, y - 7, mean, y + 7)
  end
  canvas.y = bottom + 20
end

local SWEEPS = {
  sizes = {
    title = "GB/s by number of elements",
    height = function(row, seconds) return (row.bytes or 1) / seconds / 1e9 end,
  },
  threads = {
    title = "speed by number of threads, with Heddle's first as 1",
    height = function(_, seconds, first) return first.seconds / seconds end,
  },
}

---The curves of a sweep, Heddle's and the peer's for each kernel, and the range of their points.
---@param family BenchFamily
---@param sweep table one of SWEEPS
---@return table[] curves
---@return {x: number, y: number} low
---@return {x: number, y: number} high
local function sweep_curves(family, sweep)
  local timed, curves, low, high = {}, {}, { x = math.huge, y = math.huge }, { x = 0, y = 0 }
  for _, row in ipairs(family.rows) do
    if row.x and row.seconds and row.peer_seconds then timed[#timed + 1] = row end
  end
  for i, series in ipairs(results.group(timed, function(row) return row.name end)) do
    for _, field in ipairs { "seconds", "peer_seconds" } do
      local curve = { name = series.name, number = i, is_peer = field ~= "seconds" }
      for p, row in ipairs(series.rows) do
        local x, y = row.x, sweep.height(row, row[field], series.rows[1])
        curve[p] = { x = x, y = y }
        low.x, low.y, high.x, high.y = math.min(low.x, x), math.min(low.y, y), math.max(high.x, x), math.max(high.y, y)
      end
      curves[#curves + 1] = curve
    end
  end
  return curves, low, high
end

---Powers of two within low..high, thinned to a handful.
---@param low number
---@param high number
---@return number[]
local function ticks_between(low, high)
  local first, last, ticks = math.ceil(math.log(low, 2)), math.floor(math.log(high, 2)), {}
  for power = first, last, math.max(1, math.ceil((last - first) / 6)) do ticks[#ticks + 1] = 2.0 ^ power end
  return ticks
end

---@param canvas BenchCanvas
---@param run BenchRun
---@param family BenchFamily
local function draw_sweep(canvas, run, family)
  local curves, low, high = sweep_curves(family, SWEEPS[family.name])
  if #curves == 0 then return end
  canvas:heading(("%s: %s (dashed: the peer)"):format(run.title, SWEEPS[family.name].title))
  local top, bottom, left, right = canvas.y, canvas.y + PLOT_HEIGHT, 70, PLOT_RIGHT - 20
  local across, up = log_scale(low.x, high.x, left, right), log_scale(low.y, high.y, bottom, top)
  for _, tick in ipairs(ticks_between(low.x, high.x)) do
    canvas:line("#ddd", across(tick), top, across(tick), bottom)
    canvas:text(across(tick), bottom + 13, ("%.0f"):format(tick), 'text-anchor="middle"')
  end
  for _, tick in ipairs(ticks_between(low.y, high.y)) do
    canvas:line("#ddd", left, up(tick), right, up(tick))
    canvas:text(left - 6, up(tick) + 4, ("%g"):format(tick), 'text-anchor="end"')
  end
  for _, curve in ipairs(curves) do
    local colour, points = CURVE_COLOURS[(curve.number - 1) % #CURVE_COLOURS + 1], {}
    for p, point in ipairs(curve) do points[p] = ("%.1f,%.1f"):format(across(point.x), up(point.y)) end
    canvas:add('<polyline fill="none" stroke="%s" %s points="%s"/>',
      colour, curve.is_peer and 'stroke-dasharray="4 3"' or 'stroke-width="2"', table.concat(points, " "))
    if not curve.is_peer then
      canvas:text(PLOT_RIGHT, top + LINE_STEP * curve.number, curve.name, ('fill="%s"'):format(colour))
    end
  end
  canvas.y = bottom + 20
end

---@param runs BenchRun[]
---@param only? "spreads"|"sweeps"
---@return string
function chart.svg(runs, only)
  local canvas = setmetatable({ y = 0 }, Canvas)
  for _, run in ipairs(runs) do
    if only ~= "sweeps" then draw_spreads(canvas, run) end
    for _, family in ipairs(run.families) do
      if only ~= "spreads" and SWEEPS[family.name] then draw_sweep(canvas, run, family) end
    end
  end
  return ([[
<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="11">
<rect width="100%%" height="100%%" fill="#fff"/>
%s
</svg>
]]):format(WIDTH, canvas.y + 10, table.concat(canvas, "\n"))
end

return chart
