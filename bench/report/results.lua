-- Reads the result lines that the benchmark programs write, and groups them by run and family in their first order.
-- Lines that are not JSON objects are passed over, so a whole log will do. A later row replaces one of the same name.
local json = require "dkjson"

local results = {}

---@class BenchRow
---@field family string
---@field name string
---@field size string
---@field machine string
---@field target string an instruction set, or "cuda"
---@field verdict "met"|"short"|"measured"|"wrong"|"skipped"
---@field [string] any the optional figures listed in bench/README.md

---@class BenchFamily
---@field name string
---@field rows BenchRow[]

---@class BenchRun
---@field title string
---@field on_gpu boolean
---@field families BenchFamily[]

results.TEXT_FIELDS = { "family", "name", "size", "machine", "target", "verdict" }
results.NUMBER_FIELDS = {
  "threads", "copy_rate", "x", "bytes", "flops", "work", "generated_bytes", "seconds", "peer_seconds", "ratio", "share",
  "goal_ratio", "goal_share", "goal_seconds",
}

---@param line string
---@return BenchRow? row
---@return string? fault
local function decode(line)
  local row, _, fault = json.decode(line)
  if not row then return nil, fault end
  for _, field in ipairs(results.TEXT_FIELDS) do
    if type(row[field]) ~= "string" then return nil, ("'%s' must be a string"):format(field) end
  end
  for _, field in ipairs(results.NUMBER_FIELDS) do
    if row[field] ~= nil and not (type(row[field]) == "number" and row[field] > 0) then
      return nil, ("'%s' must be a positive number"):format(field)
    end
  end
  return row
end

---@param row BenchRow
---@return string
local function key_of_row(row)
  return table.concat({ row.machine, row.target, row.family, row.name, row.size }, "\0")
end

---@param files {path: string, text: string}[]
---@param fastest? boolean of the rows of one name it keeps a wrong one or else the fastest, and not the last
---@return BenchRow[]? rows
---@return string? fault
function results.parse(files, fastest)
  local rows, place_of = {}, {}
  for _, file in ipairs(files) do
    local number = 0
    for line in file.text:gsub("^\239\187\191", ""):gmatch("([^\n]*)\n?") do
      number = number + 1
      if line:find('^{"') then
        local row, fault = decode(line)
        if not row then return nil, ("%s:%d: %s"):format(file.path, number, fault) end
        local key = key_of_row(row)
        place_of[key] = place_of[key] or #rows + 1
        local earlier = fastest and rows[place_of[key]]
        local kept = earlier and (earlier.verdict == "wrong" or (earlier.seconds or math.huge) < (row.seconds or 0))
        if not kept then rows[place_of[key]] = row end
      end
    end
  end
  if #rows == 0 then return nil, "no results were found" end
  return rows
end

---@class Comparison: BenchRow
---@field base_seconds? number
---@field ratio? number the base's time over this tree's; without it, `note` says why

---Pairs the rows of this tree with those of another. Means, and rows that both skip, are left out.
---@param rows BenchRow[]
---@param base_rows BenchRow[]
---@return Comparison[]
function results.compare(rows, base_rows)
  local base_of, compared, seen = {}, {}, {}
  for _, row in ipairs(base_rows) do base_of[key_of_row(row)] = row end
  local function add(row, own, base)
    if not (own.seconds or base.seconds or row.verdict == "wrong") then return end
    local both = own.seconds and base.seconds
    local note = own.seconds and "no time for the base" or own.note or "no time for this tree"
    table.insert(compared, {
      machine = row.machine, target = row.target, family = row.family, name = row.name, size = row.size,
      seconds = own.seconds, base_seconds = base.seconds, ratio = both and base.seconds / own.seconds, note = note,
    })
  end
  for _, row in ipairs(rows) do
    seen[key_of_row(row)] = true
    add(row, row, base_of[key_of_row(row)] or {})
  end
  for _, row in ipairs(base_rows) do
    if not seen[key_of_row(row)] then add(row, {}, row) end
  end
  return compared
end

---Splits `rows` into lists that share a key, in the order in which the keys first appear.
---@param rows BenchRow[]
---@param key_of fun(row: BenchRow): string
---@return {name: string, rows: BenchRow[]}[]
function results.group(rows, key_of)
  local groups, by_key = {}, {}
  for _, row in ipairs(rows) do
    local key = key_of(row)
    if not by_key[key] then
      by_key[key] = { name = key, rows = {} }
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key].rows, row)
  end
  return groups
end

---@param rows BenchRow[]
---@return number
function results.geometric_mean(rows)
  local sum = 0
  for _, row in ipairs(rows) do sum = sum + math.log(row.ratio) end
  return math.exp(sum / #rows)
end

---@param row BenchRow
---@return string
local function run_title(row)
  return ("%s (%s)%s"):format(row.machine, row.target, row.version and (", Heddle %s"):format(row.version) or "")
end

---@param rows BenchRow[]
---@return BenchRun[]
function results.runs(rows)
  local runs = {}
  for i, run in ipairs(results.group(rows, run_title)) do
    runs[i] = {
      title = run.name,
      on_gpu = run.rows[1].target == "cuda",
      families = results.group(run.rows, function(row) return row.family end),
    }
  end
  return runs
end

return results
