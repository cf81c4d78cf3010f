-- The search of `heddle tune` for one kernel on one back end: heats of a few candidates against the best so far, until
-- the time is up, and then a final between that one and the schedule that the kernel has now.
local Candidates = require("heddle.tools.candidates")
local console = require("heddle.tools.console")
local ir = require("heddle.ir")
local Race = require("heddle.tools.race")
local walk = require("heddle.ir.walk")

local tuning = {}

---@class Tuned
---@field tried integer how many other schedules were timed
---@field inputs string
---@field seconds? number of a call, as the kernel is now
---@field winner? Candidate
---@field ratio? number of the winner's time to that
---@field problem? string why the kernel could not be timed

-- To lead after a heat, a candidate must save this share of the time; and to win the final, this.
local LEAD, CLEAR = 0.03, 0.05
-- It must also be ahead in this share of the final's laps, which chance does less than once in a hundred times.
local SURE, FINAL_LAPS, HEAT_LAPS = 0.9, 7, 3
local HEAT_SECONDS, FINAL_SHARE = 0.3, 0.1
local FEWEST_IN_A_HEAT, MOST_IN_A_HEAT = 3, 12

---@param standing Standing
---@return boolean
function tuning.is_clear_win(standing)
  return standing.ratio <= 1 - CLEAR and standing.laps >= FINAL_LAPS and standing.wins >= SURE
end

---@class TuningSearch
---@field race Race
---@field candidates Candidates
---@field best Candidate
---@field ratio number of its time to the first's
---@field tried integer
local Search = {}
Search.__index = Search

---@param entrants Candidate[]
---@return string? problem
function Search:heat(entrants)
  local standings = self.race:run(ir.append({ self.best }, entrants), HEAT_SECONDS, HEAT_LAPS)
  if standings[self.best].problem then return standings[self.best].problem end
  local ahead = {}
  for _, entrant in ipairs(entrants) do
    local standing = standings[entrant]
    if standing.problem then console.progress("  a schedule dropped out: %s", standing.problem) end
    if standing.ratio <= 1 - LEAD then table.insert(ahead, entrant) else self.candidates:discard(entrant) end
  end
  self.tried = self.tried + #entrants
  if #ahead == 0 then return nil end
  table.sort(ahead, function(a, b) return standings[a].ratio < standings[b].ratio end)
  self.best = table.remove(ahead, 1)
  self.ratio = self.ratio * standings[self.best].ratio
  -- The others that were ahead may add to its gain.
  self.candidates:start_from(self.best, walk.map(ahead, function(entrant) return entrant.moves[#entrant.moves] end))
end

---@param width integer
---@return Candidate[]
function Search:entrants(width)
  local list = {}
  for position = 1, width do list[position] = self.candidates:next() end
  return list
end

---@param program Program
---@param subject Subject with one kernel
---@param back_end string
---@param options { seconds: number, timeout: integer, size: integer? }
---@param diagnostics Diagnostics
---@return Tuned? tuned nothing after a fault
function tuning.run(program, subject, back_end, options, diagnostics)
  local start, title = os.time(), ("%s on %s"):format(subject.kernels[1].name, back_end)
  local candidates = Candidates.new(subject.spec, subject.kernels[1], back_end, diagnostics)
  if diagnostics:failed() then return nil end
  local race = Race.new(program, subject, candidates.first, back_end, options)
  if diagnostics:failed() then return nil end
  local search = setmetatable({ race = race, candidates = candidates, best = candidates.first, ratio = 1, tried = 0 },
    Search)
  local width = math.min(math.max(program:cores(), FEWEST_IN_A_HEAT), MOST_IN_A_HEAT)
  local problem
  repeat
    local before, entrants = os.time(), search:entrants(width)
    if #entrants == 0 then break end
    problem = search:heat(entrants)
    local spent = os.time() - start
    console.progress("%s: %d s, %s tried, the best takes %.0f%% of the time", title, spent,
      console.counted(search.tried, "schedule"), 100 * search.ratio)
  until problem or spent + (os.time() - before) / 2 > (1 - FINAL_SHARE) * options.seconds

  local tuned = { tried = search.tried, problem = problem, inputs = race:inputs() }
  if problem or search.best == candidates.first then return tuned end
  local standings = race:run({ candidates.first, search.best }, math.min(FINAL_SHARE * options.seconds, 5), FINAL_LAPS)
  if tuning.is_clear_win(standings[search.best]) then
    tuned.winner, tuned.seconds = search.best, standings[candidates.first].seconds
    tuned.ratio = standings[search.best].ratio
  end
  return tuned
end

return tuning
