-- Turns the benchmark programs' result files into tables, one JSON file and a chart, or into the manual's figures.
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path

local argparse = require "argparse"
local json = require "dkjson"

local chart = require "chart"
local results = require "results"
local summary = require "summary"
local tables = require "tables"

local BEGIN, END = "<!-- figures begin -->", "<!-- figures end -->"
local FIGURES = "docs/figures/"

---Passes on a value, or ends the program with the fault that came in its place.
---@generic T
---@param value T?
---@param fault string?
---@return T
local function insist(value, fault)
  if value then return value end
  io.stderr:write("bench report: ", fault, "\n")
  os.exit(1)
end

---@param path string
---@return string
local function read(path)
  local file <close> = insist(io.open(path, "rb"))
  local text, fault = file:read("a")
  return insist(text, ("%s: %s"):format(path, fault))
end

---@param path string
---@param text string
local function write(path, text)
  local file = insist(io.open(path .. ".new", "wb"))
  insist(file:write(text))
  insist(file:close())
  insist(os.rename(path .. ".new", path))
end

---@param rows BenchRow[]
---@return string[]
local function json_lines(rows)
  local order, lines = { table.unpack(results.TEXT_FIELDS) }, {}
  table.move(results.NUMBER_FIELDS, 1, #results.NUMBER_FIELDS, #order + 1, order)
  table.move({ "peer", "note", "version" }, 1, 3, #order + 1, order)
  for i, row in ipairs(rows) do lines[i] = json.encode(row, { keyorder = order }) end
  return lines
end

---@param path string
---@param figures string
local function replace_figures(path, figures)
  local page = read(path)
  local _, begin_at = page:find(BEGIN, 1, true)
  local end_at = begin_at and page:find(END, begin_at, true)
  insist(end_at, ("%s lacks the lines %s and %s"):format(path, BEGIN, END))
  write(path, page:sub(1, begin_at) .. "\n\n" .. figures .. "\n" .. page:sub(end_at))
end

---@param rows BenchRow[]
local function update_manual(rows)
  local runs, by_device = results.runs(rows), { cpu = {}, gpu = {} }
  for _, run in ipairs(runs) do table.insert(by_device[run.on_gpu and "gpu" or "cpu"], run) end
  replace_figures("README.md", summary.headlines(rows))
  replace_figures("docs/performance.md", summary.families(runs))
  write(FIGURES .. "rows.jsonl", table.concat(json_lines(rows), "\n") .. "\n")
  for device, own in pairs(by_device) do write(FIGURES .. device .. ".svg", chart.svg(own, "spreads")) end
  write(FIGURES .. "sweeps.svg", chart.svg(runs, "sweeps"))
end

local parser = argparse("report", "Reports benchmark results.")
parser:argument("results", "Files or logs with the programs' result lines."):args("*")
parser:flag("--markdown", "Print the tables as Markdown.")
parser:option("--json", "Write all rows to this file.")
parser:option("--chart", "Write an SVG chart to this file.")
parser:option("--manual", "Merge the rows into the manual's figures, as measured with this version of Heddle.")
parser:option("--base", "Results of another checkout, to compare with row by row."):count("*")
local options = parser:parse()

---@param paths string[]
---@return BenchRow[]
local function rows_in(paths)
  local files = {}
  for i, path in ipairs(paths) do files[i] = { path = path, text = read(path) } end
  return insist(results.parse(files, #options.base > 0))
end

local rows = rows_in(options.results)
local runs = results.runs(rows)

if #options.base > 0 then
  io.write(tables.compared(results.compare(rows, rows_in(options.base))))
elseif options.manual then
  update_manual(insist(summary.merge(rows_in { FIGURES .. "rows.jsonl" }, rows, options.manual)))
else
  io.write(options.markdown and tables.markdown(runs) or tables.plain(runs))
end
if options.json then write(options.json, "[\n" .. table.concat(json_lines(rows), ",\n") .. "\n]\n") end
if options.chart then write(options.chart, chart.svg(runs)) end
