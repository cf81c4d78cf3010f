-- Times one kernel under several schedules, side by side in the program of `heddle tune`.
local Program = require("heddle.tools.program")
local cases = require("heddle.tools.cases")
local sizes = require("heddle.tools.sizes")
local targets = require("heddle.pipeline.targets")
local template = require("heddle.emit.template")
local walk = require("heddle.ir.walk")

---@class Race
---@field program Program
---@field shapes Shapes
---@field back_end string
---@field timeout integer
---@field size? integer
---@field case Case
---@field private kernels Prepared[]
---@field private built table<Candidate, boolean>
local Race = {}
Race.__index = Race

---How a candidate did against the first.
---@class Standing
---@field seconds number the median of one call
---@field ratio number the median, over the laps, of its time over the first's
---@field wins number the share of the laps in which it was faster
---@field laps integer
---@field problem? string why it dropped out

local MOST_SLACK = 3
-- A quarter of what `heddle bench` allows, since each schedule is called several times.
local MOST_WORK = 1e9

---@param program Program
---@param builds string[]
local function add_table(program, builds)
  program:add_source("table.c", template.render("tools/candidates.c.in", { builds = builds }), "")
end

---Builds the program with no kernel yet.
---@param program Program
function Race.prepare(program)
  program:add_fixed({ "tune.c", "stopwatch.c", "hd_tool_limits.h" }, "-O2")
  program:add_source("fast.c", '#include "hd_tool_build.h"\nconst hd_tool_kernel hd_tool_fast[1];\n', "")
  add_table(program, {})
  program.first_words = { 0, 0 }
  program:build()
end

---@private
---@param candidate Candidate
function Race:add(candidate)
  local driver = targets.cuda.driver(self.kernels[1].whole.name).name
  local renaming = ("#define %s %s_%s\n"):format(driver, driver, candidate.build)
  self.program:add_kernels(candidate.build, self.kernels, renaming .. candidate.c)
  if candidate.cuda then self.program:add_source(candidate.build .. "_cuda.cu", renaming .. candidate.cuda, "-O2") end
  self.built[candidate] = true
end

---@param program Program
---@param subject Subject with one kernel
---@param first Candidate
---@param back_end string
---@param options { timeout: integer, size: integer? }
---@return Race
function Race.new(program, subject, first, back_end, options)
  local self = setmetatable({
    program = program, kernels = subject.kernels, back_end = back_end, timeout = options.timeout, size = options.size,
    built = {},
  }, Race)
  program:shell("rm -f candidate* fast*")
  program:add_headers(subject)
  self:add(first)
  add_table(program, {})
  program:build()
  self.shapes = program:shapes(subject)[1]
  self.case = sizes.to_time(self.shapes, self.size, 0, MOST_WORK)
  return self
end

---Links the program with these candidates, and the first of all, which describes the arguments.
---@private
---@param list Candidate[]
---@return Candidate[] those that compile
function Race:link(list)
  local wanted = {}
  for _, candidate in ipairs(list) do
    wanted[candidate] = true
    if not self.built[candidate] then self:add(candidate) end
  end
  for candidate in pairs(self.built) do
    if not wanted[candidate] and candidate.build ~= "fast" then
      self.program:shell(("rm -f %s.* %s_*"):format(candidate.build, candidate.build))
      self.built[candidate] = nil
    end
  end
  self.program:compile()
  local compiled = {}
  for _, candidate in ipairs(list) do
    local objects = ("%s.c.o %s"):format(candidate.build, candidate.cuda and candidate.build .. "_cuda.cu.o" or "")
    if self.program:shell(("ls %s || { rm -f %s; false; }"):format(objects, objects)) then
      table.insert(compiled, candidate)
    end
  end
  add_table(self.program, walk.map(compiled, function(candidate) return candidate.build end))
  self.program:build()
  return compiled
end

---@param values number[]
---@return number
local function median(values)
  local sorted = table.move(values, 1, #values, 1, {})
  table.sort(sorted)
  return (sorted[(#sorted + 1) // 2] + sorted[#sorted // 2 + 1]) / 2
end

---@param times number[] by lap
---@param first number[] the same, of the first candidate
---@return Standing
function Race.standing(times, first)
  local ratios, wins = {}, 0
  for lap = 1, math.min(#times, #first) do
    ratios[lap] = times[lap] / math.max(first[lap], 1e-12)
    if ratios[lap] < 1 then wins = wins + 1 end
  end
  if #ratios == 0 then return { seconds = math.huge, ratio = math.huge, wins = 0, laps = 0 } end
  return { seconds = median(times), ratio = median(ratios), wins = wins / #ratios, laps = #ratios }
end

---One run of the program.
---@private
---@param count integer of the candidates
---@return Standing[] standings
---@return string? status of the first candidate, if it fails
function Race:attempt(count)
  local times, problems, running, refusal = {}, {}, 1, nil
  for position = 1, count do times[position] = {} end
  local text = cases.text(self.shapes, 0, { self.case })
  local problem, signal = self.program:run_cases(text, self.timeout, { self.back_end }, function(kind, a, b, c)
    if kind == "run" then
      running = math.tointeger(b) + 1
    elseif kind == "timed" then
      table.insert(times[math.tointeger(a) + 1], tonumber(b))
    elseif kind == "failed" then
      problems[math.tointeger(a) + 1] = b
    elseif kind == "refused" then
      refusal, problems[1] = b, c
    end
  end)
  if signal == Program.TIMED_OUT and running > 1 then
    problems[running] = "it is far slower"
  elseif problem then
    problems[running] = signal and "it " .. Program.ending(signal, self.timeout, problem) or problem
  end
  local standings = {}
  for position = 1, count do
    standings[position] = Race.standing(problems[position] and {} or times[position], times[1])
    standings[position].problem = problems[position]
  end
  return standings, refusal
end

---Races candidates against the first in the list. After one ends the program, the rest may have few laps or none.
---@param list Candidate[]
---@param seconds number
---@param fewest_laps integer
---@return table<Candidate, Standing>
function Race:run(list, seconds, fewest_laps)
  local by_candidate = {}
  for _, candidate in ipairs(list) do
    by_candidate[candidate] = Race.standing({}, {})
    by_candidate[candidate].problem = "it does not compile, which is a bug in Heddle"
  end
  list = self:link(list)
  self.program.first_words = { seconds, fewest_laps }
  local standings, status = self:attempt(#list)
  while status == "HD_ERR_BOUNDS" and self.case.request.slack < MOST_SLACK do
    self.case = sizes.to_time(self.shapes, self.size, self.case.request.slack + 1, MOST_WORK)
    standings, status = self:attempt(#list)
  end
  for position, candidate in ipairs(list) do by_candidate[candidate] = standings[position] end
  return by_candidate
end

---@return string
function Race:inputs()
  return cases.describe(self.shapes, self.case)
end

return Race
