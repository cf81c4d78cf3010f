-- Lays results out as tables, one for each family of each run, in plain text or Markdown.
local results = require "results"

local tables = {}

local WORST_ROWS = 12

local TITLES = {
  stream = "Streams",
  heat = "Stencil",
  layout = "Layout changes and transfers",
  sparse = "Sparse product, scans and compaction",
  mass = "Mass operator",
  contract = "Contractions",
  small = "Small calls",
  teams = "Team kernels",
  second = "Second set",
  shapes = "Matrix shapes (m x n x k)",
  composed = "Loops that do two things",
  language = "Local arrays and bundles",
  sorting = "Sorts",
  functions = "Random numbers and math functions",
  variants_memory = "Changed kernels: memory-bound",
  variants_products = "Changed kernels: contractions",
  variants_teams = "Changed kernels: teams and scans",
  sizes = "Size sweep",
  large = "Ten times the size",
  threads = "Thread sweep",
  compile = "Generating and compiling",
  suite = "Plain kernels beside competent peers",
  fields = "Plain kernels from other fields",
  safety = "The cost of checks",
  programs = "Whole programs",
}

---@param seconds number?
---@return string?
local function duration(seconds)
  if not seconds then return nil end
  for _, unit in ipairs { { 1, "s" }, { 1e-3, "ms" }, { 1e-6, "us" }, { 1e-9, "ns" } } do
    local amount = seconds / unit[1]
    if amount >= 0.9995 then return ("%.3g %s"):format(amount, unit[2]) end
  end
  return ("%.3g ns"):format(seconds * 1e9)
end

---@param row BenchRow
---@return string?
local function rate(row)
  if not row.seconds then return nil end
  if row.flops and not row.goal_share then return ("%.1f GFLOP/s"):format(row.flops / row.seconds / 1e9) end
  return row.bytes and ("%.1f GB/s"):format(row.bytes / row.seconds / 1e9)
end

---@param row BenchRow
---@return string?
local function goal(row)
  if row.goal_ratio then return ("%gx"):format(row.goal_ratio) end
  if row.goal_share then return ("%g%%"):format(100 * row.goal_share) end
  return duration(row.goal_seconds)
end

---@param row BenchRow
---@return string?
local function verdict(row)
  if row.note then return ("%s: %s"):format(row.verdict, row.note) end
  return row.verdict ~= "measured" and row.verdict or nil
end

---@param field string
---@param format string
---@param scale number
---@return fun(row: BenchRow): string?
local function figure(field, format, scale)
  return function(row) return row[field] and format:format(row[field] * scale) end
end

---@type {title: string, numeric: boolean?, cell: fun(row: BenchRow): string?}[]
local COLUMNS = {
  { title = "Kernel", cell = function(row) return row.name end },
  { title = "Size", cell = function(row) return row.size end },
  { title = "Threads", numeric = true, cell = figure("threads", "%g", 1) },
  { title = "Heddle", numeric = true, cell = function(row) return duration(row.seconds) end },
  { title = "Rate", numeric = true, cell = rate },
  { title = "Generated", numeric = true, cell = figure("generated_bytes", "%.0f kB", 1e-3) },
  { title = "Of floor", numeric = true, cell = figure("share", "%.1f%%", 100) },
  { title = "Peer", cell = function(row) return row.peer and tostring(row.peer) end },
  { title = "Its time", numeric = true, cell = function(row) return duration(row.peer_seconds) end },
  { title = "Speed-up", numeric = true, cell = figure("ratio", "%.2fx", 1) },
  { title = "Target", numeric = true, cell = goal },
  { title = "Result", cell = verdict },
}

---The columns that have something to say, each with its title as its first cell.
---@param rows BenchRow[]
---@return {numeric: boolean?, cells: string[]}[]
local function filled_columns(rows)
  local columns = {}
  for _, column in ipairs(COLUMNS) do
    local cells, used = { column.title }, false
    for i, row in ipairs(rows) do
      local cell = column.cell(row)
      cells[i + 1], used = (cell or ""):gsub("%c", " "), used or cell ~= nil
    end
    if used then columns[#columns + 1] = { numeric = column.numeric, cells = cells } end
  end
  return columns
end

---@param text string
---@return string
function tables.markdown_text(text)
  return (text:gsub("%c", " "):gsub("[\\|*`<>%[%]&]", "\\%0"))
end

---@param cells string[]
---@return string
function tables.markdown_line(cells)
  local escaped = {}
  for i, cell in ipairs(cells) do escaped[i] = tables.markdown_text(cell) end
  return "| " .. table.concat(escaped, " | ") .. " |"
end

---@param rows BenchRow[]
---@return string
local function markdown_table(rows)
  local columns, lines = filled_columns(rows), {}
  for line = 1, #rows + 1 do
    local cells = {}
    for i, column in ipairs(columns) do cells[i] = column.cells[line] end
    lines[line] = tables.markdown_line(cells)
  end
  local rule = {}
  for i, column in ipairs(columns) do rule[i] = column.numeric and "--:" or "---" end
  table.insert(lines, 2, "|" .. table.concat(rule, "|") .. "|")
  return table.concat(lines, "\n")
end

---@param rows BenchRow[]
---@return string
local function plain_table(rows)
  local lines = {}
  for _, column in ipairs(filled_columns(rows)) do
    local width = 0
    for _, cell in ipairs(column.cells) do width = math.max(width, #cell) end
    for line, cell in ipairs(column.cells) do
      local padding = (" "):rep(width - #cell)
      lines[line] = (lines[line] or "") .. "  " .. (column.numeric and padding .. cell or cell .. padding)
    end
  end
  for line, text in ipairs(lines) do lines[line] = text:match("^(.*%S)") or "" end
  return table.concat(lines, "\n")
end

---@param run BenchRun
---@return string
local function summary(run)
  local count, lowest, highest = { met = 0, short = 0, wrong = 0, skipped = 0 }, math.huge, 0
  for _, family in ipairs(run.families) do
    for _, row in ipairs(family.rows) do
      count[row.verdict] = (count[row.verdict] or 0) + 1
      if row.copy_rate then lowest, highest = math.min(lowest, row.copy_rate), math.max(highest, row.copy_rate) end
    end
  end
  local text = ("Targets met: %d of %d. Wrong results: %d. Rows skipped: %d."):format(
    count.met, count.met + count.short, count.wrong, count.skipped)
  if highest == 0 then return text end
  return ("%s The device copy rate, measured by each program, was %.0f to %.0f GB/s."):format(
    text, lowest / 1e9, highest / 1e9)
end

---@param rows Comparison[]
---@return string
local function comparison_table(rows)
  local lines = {}
  for i, row in ipairs(rows) do
    lines[i] = ("  %-18s %-50s %9s %9s %6.2fx"):format(row.family, row.name .. ", " .. row.size,
      duration(row.base_seconds), duration(row.seconds), row.ratio)
  end
  return table.concat(lines, "\n")
end

---For each run: every row, the mean of each family and of all, and the worst rows.
---@param comparisons Comparison[]
---@return string
function tables.compared(comparisons)
  local blocks = {}
  for _, run in ipairs(results.runs(comparisons)) do
    local all, means, unmatched = {}, {}, {}
    for _, family in ipairs(run.families) do
      local timed = {}
      for _, row in ipairs(family.rows) do
        table.insert(row.ratio and timed or unmatched, row)
      end
      if #timed > 0 then table.insert(means, ("%s %.2f"):format(family.name, results.geometric_mean(timed))) end
      table.move(timed, 1, #timed, #all + 1, all)
    end
    table.insert(blocks, ("== %s: the base's time, this tree's, and the speed-up"):format(run.title))
    if #all > 0 then
      table.insert(blocks, comparison_table(all))
      table.sort(all, function(a, b) return a.ratio < b.ratio end)
      table.insert(blocks, ("Geometric mean of %d rows on %s: %.3f (%s). The worst:\n%s"):format(#all, run.title,
        results.geometric_mean(all), table.concat(means, ", "), comparison_table { table.unpack(all, 1, WORST_ROWS) }))
    end
    for _, row in ipairs(unmatched) do
      table.insert(blocks, ("Not compared: %s %s, %s (%s)"):format(row.family, row.name, row.size, row.note))
    end
  end
  return table.concat(blocks, "\n") .. "\n"
end

---@param runs BenchRun[]
---@return string
function tables.plain(runs)
  local blocks = {}
  for _, run in ipairs(runs) do
    blocks[#blocks + 1] = "== " .. run.title
    for _, family in ipairs(run.families) do
      blocks[#blocks + 1] = (TITLES[family.name] or family.name) .. "\n" .. plain_table(family.rows)
    end
    blocks[#blocks + 1] = summary(run)
  end
  return "\n" .. table.concat(blocks, "\n\n") .. "\n"
end

---@param runs BenchRun[]
---@return string
function tables.markdown(runs)
  local blocks = {}
  for _, run in ipairs(runs) do
    blocks[#blocks + 1] = "### " .. tables.markdown_text(run.title) .. "\n\n" .. summary(run)
    for _, family in ipairs(run.families) do
      blocks[#blocks + 1] = "#### " .. tables.markdown_text(TITLES[family.name] or family.name)
      blocks[#blocks + 1] = markdown_table(family.rows)
    end
  end
  return table.concat(blocks, "\n\n") .. "\n"
end

return tables
