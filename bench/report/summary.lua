-- Sums results up for the manual: for each family, the mean speed-up over its peers and the spread.
local results = require "results"
local tables = require "tables"

local summary = {}

-- The peers of these families answer different questions, so each has a line of its own.
local SPLIT_BY_PEER = { programs = true, variants_products = true }

local HEADLINES = {
  {
    title = "Jacobi sweeps like those above, on a large grid", against = "The same, one pass over memory for each step",
    match = { family = "programs", name = "jacobi2", size = "large" },
  },
  {
    title = "Kernels of several loops", against = "OpenMP or CUDA, fused and tiled in time by hand",
    match = { family = "programs", peer = "by hand" },
  },
  {
    title = "The suite, most of it after RAJAPerf", against = "Careful OpenMP or CUDA, and libraries",
    match = { family = "suite" },
  },
  { title = "Kernels from other fields", against = "Careful OpenMP or CUDA", match = { family = "fields" } },
}

---The manual's rows after a run. A new row replaces the one of its name on the same kind of device, and none has a
---target. Means, and rows that did not meet their peer, are left out.
---@param kept BenchRow[]
---@param fresh BenchRow[]
---@param version string
---@return BenchRow[]? rows
---@return string? fault
function summary.merge(kept, fresh, version)
  local function key(row)
    return table.concat({ tostring(row.target == "cuda"), row.family, row.name, row.size }, "\0")
  end
  local rows, newest = {}, {}
  for _, row in ipairs(fresh) do
    if row.verdict == "wrong" then return nil, ("%s, %s is wrong on %s"):format(row.name, row.size, row.target) end
    if row.seconds and (row.ratio or row.family == "compile") then
      row.version, row.verdict, row.goal_ratio, row.goal_share, row.goal_seconds = version, "measured", nil, nil, nil
      newest[key(row)] = row
    end
  end
  for _, row in ipairs(fresh) do
    if newest[key(row)] == row then table.insert(rows, row) end
  end
  for _, row in ipairs(kept) do
    if not newest[key(row)] then table.insert(rows, row) end
  end
  return rows
end

---@class Spread
---@field title string
---@field peers string
---@field rows BenchRow[] the worst first

---@param rows BenchRow[]
---@return BenchRow[]
local function worst_first(rows)
  local compared = {}
  for _, row in ipairs(rows) do
    if row.ratio and row.seconds then table.insert(compared, row) end
  end
  table.sort(compared, function(a, b) return a.ratio < b.ratio end)
  return compared
end

---@param rows BenchRow[]
---@param name_of fun(row: BenchRow): string
---@return string
local function distinct(rows, name_of)
  local names = {}
  for i, group in ipairs(results.group(rows, name_of)) do names[i] = group.name end
  table.sort(names)
  return table.concat(names, "; ")
end

---@param run BenchRun
---@return Spread[]
function summary.spreads(run)
  local spreads = {}
  for _, family in ipairs(run.families) do
    local function part_of(row) return SPLIT_BY_PEER[family.name] and tostring(row.peer) or "" end
    for _, part in ipairs(results.group(worst_first(family.rows), part_of)) do
      local peers = distinct(part.rows, function(row) return (tostring(row.peer):gsub("^plain .*", "plain")) end)
      table.insert(spreads, { title = family.name, peers = peers, rows = part.rows })
    end
  end
  return spreads
end

---@param ratio number
---@return string
local function times(ratio)
  return (ratio < 9.995 and "%.2fx" or "%.0fx"):format(ratio)
end

---@param runs BenchRun[]
---@return string
function summary.families(runs)
  local lines = {}
  for _, run in ipairs(runs) do
    table.insert(lines, ("### %s\n"):format(tables.markdown_text(run.title)))
    table.insert(lines, "| Family | Against | Rows | Mean | Best | Worst | The worst row |")
    table.insert(lines, "|---|---|--:|--:|--:|--:|---|")
    for _, spread in ipairs(summary.spreads(run)) do
      local rows, worst = spread.rows, spread.rows[1]
      table.insert(lines, tables.markdown_line {
        spread.title, spread.peers, tostring(#rows), times(results.geometric_mean(rows)), times(rows[#rows].ratio),
        times(worst.ratio), worst.name .. ", " .. worst.size,
      })
    end
    table.insert(lines, "")
  end
  return table.concat(lines, "\n")
end

---@param rows BenchRow[]
---@param match table<string, string>
---@param on_gpu boolean
---@return BenchRow[]
local function matching(rows, match, on_gpu)
  local found = {}
  for _, row in ipairs(rows) do
    local fits = (row.target == "cuda") == on_gpu
    for field, value in pairs(match) do fits = fits and row[field] == value end
    if fits then table.insert(found, row) end
  end
  return worst_first(found)
end

---@param rows BenchRow[] the worst first
---@return string
local function mean_and_range(rows)
  if #rows == 0 then return "not measured" end
  local mean = times(results.geometric_mean(rows))
  if #rows == 1 then return mean end
  return ("%s (%s to %s)"):format(mean, times(rows[1].ratio), times(rows[#rows].ratio))
end

---The README's table, and the machines that its figures come from.
---@param rows BenchRow[]
---@return string
function summary.headlines(rows)
  local lines, used = { "| Kernels | Against | CPU | GPU |", "|---|---|---|---|" }, {}
  for _, headline in ipairs(HEADLINES) do
    local cells = { headline.title, headline.against }
    for _, on_gpu in ipairs { false, true } do
      local found = matching(rows, headline.match, on_gpu)
      table.move(found, 1, #found, #used + 1, used)
      table.insert(cells, mean_and_range(found))
    end
    table.insert(lines, tables.markdown_line(cells))
  end
  local machines = distinct(used, function(row) return ("%s (%s)"):format(row.machine, row.target) end)
  return ("%s\n\nMeasured on: %s.\n"):format(table.concat(lines, "\n"), tables.markdown_text(machines))
end

return summary
