-- Draws results as one SVG picture: for each run, bars for the rows that have a target, and curves for the sweeps.
local results = require "results"

local chart = {}

local WIDTH, BAR_LEFT, BAR_RIGHT, BAR_STEP, PLOT_HEIGHT = 900, 330, 760, 16, 170
local VERDICT_COLOURS = { met = "#2b7bba", short = "#e08214" }
local CURVE_COLOURS = { "#2b7bba", "#e08214", "#1b9e77", "#984ea3", "#a6761d" }

-- These families have too many rows for bars.
local NOT_DRAWN = { shapes = true, variants_memory = true, variants_products = true, variants_teams = true }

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

local BAR_KINDS = {
  {
    title = "speed-up over the peer", value = "ratio", goal = "goal_ratio", origin = 1,
    ticks = { 0.25, 0.5, 1, 2, 4, 8, 16 },
    place = log_scale(0.25, 16, BAR_LEFT, BAR_RIGHT),
    label = function(value) return ("%.3gx"):format(value) end,
  },
  {
    title = "share of the bandwidth floor", value = "share", goal = "goal_share", origin = 0,
    ticks = { 0, 0.25, 0.5, 0.75, 1 },
    place = function(value) return BAR_LEFT + (BAR_RIGHT - BAR_LEFT) * math.min(value / 1.1, 1) end,
    label = function(value) return ("%.0f%%"):format(100 * value) end,
  },
}

---@param canvas BenchCanvas
---@param run BenchRun
---@param kind table one of BAR_KINDS
local function draw_bars(canvas, run, kind)
  local rows = {}
  for _, family in ipairs(run.families) do
    for _, row in ipairs(NOT_DRAWN[family.name] and {} or family.rows) do
      if row[kind.value] and row[kind.goal] then rows[#rows + 1] = row end
    end
  end
  if #rows == 0 then return end
  canvas:heading(("%s: %s (the mark is the target; orange falls short)"):format(run.title, kind.title))
  local top, bottom = canvas.y, canvas.y + BAR_STEP * #rows
  for _, tick in ipairs(kind.ticks) do
    canvas:line("#ddd", kind.place(tick), top, kind.place(tick), bottom)
    canvas:text(kind.place(tick), bottom + 13, kind.label(tick), 'text-anchor="middle"')
  end
  for i, row in ipairs(rows) do
    local y, value = top + BAR_STEP * (i - 1), row[kind.value]
    local from, to, goal = kind.place(kind.origin), kind.place(value), kind.place(row[kind.goal])
    canvas:text(BAR_LEFT - 8, y + 12, row.name .. ", " .. row.size, 'text-anchor="end"')
    canvas:add('<rect x="%.1f" y="%.1f" width="%.1f" height="10" fill="%s"/>',
      math.min(from, to), y + 3, math.max(math.abs(to - from), 1), VERDICT_COLOURS[row.verdict] or "#888")
    canvas:line("#000", goal, y + 1, goal, y + BAR_STEP - 1)
    canvas:text(BAR_RIGHT + 8, y + 12, kind.label(value) .. " " .. (row.goal_ratio and tostring(row.peer or "") or ""))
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
  local top, bottom, left, right = canvas.y, canvas.y + PLOT_HEIGHT, 70, BAR_RIGHT - 20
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
      canvas:text(BAR_RIGHT, top + BAR_STEP * curve.number, curve.name, ('fill="%s"'):format(colour))
    end
  end
  canvas.y = bottom + 20
end

---@param runs BenchRun[]
---@return string
function chart.svg(runs)
  local canvas = setmetatable({ y = 0 }, Canvas)
  for _, run in ipairs(runs) do
    for _, kind in ipairs(BAR_KINDS) do draw_bars(canvas, run, kind) end
    for _, family in ipairs(run.families) do
      if SWEEPS[family.name] then draw_sweep(canvas, run, family) end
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
