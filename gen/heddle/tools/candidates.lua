-- The schedules that `heddle tune` tries for one kernel on one back end. It climbs: each candidate is the best schedule
-- so far with one loop's steps changed.
local console = require("heddle.tools.console")
local Diagnostics = require("heddle.diagnostics")
local ir = require("heddle.ir")
local kernels = require("heddle.pipeline.kernels")
local notation = require("heddle.schedule.notation")
local pipeline = require("heddle.pipeline")
local search = require("heddle.schedule.search")
local walk = require("heddle.ir.walk")

---@class Candidate
---@field schedule KernelSchedule
---@field moves Move[] that led to it
---@field build string its name in the program
---@field c string
---@field cuda? string

---@class Candidates
---@field first Candidate the schedule that the kernel has now
---@field private spec Spec
---@field private prepared Prepared
---@field private back_end string
---@field private base Candidate
---@field private queue Move[] from the base, still to try
---@field private lost table<string, boolean> the moves that did no good, by key
---@field private seen table<string, boolean> the code of each candidate so far
---@field private count integer
local Candidates = {}
Candidates.__index = Candidates

-- A candidate with so many times the code of the first would take too long to compile.
local MOST_GROWTH = 8

---@param move Move
---@return string
local function key_of(move)
  return ("%s %s %s"):format(move.back_end, move.loop, notation.steps(move.steps))
end

---@private
---@param schedule KernelSchedule
---@return GenerateOptions
function Candidates:options(schedule)
  local back_ends = { [self.back_end] = true }
  if self.back_end == "cuda" then back_ends.generic = true end
  return { target = "cpu", back_ends = back_ends, schedules = { [self.prepared.name] = schedule } }
end

---@private
---@param schedule KernelSchedule
---@param moves Move[]
---@param diagnostics Diagnostics gets a fault if the schedule is illegal
---@return Candidate
function Candidates:generate(schedule, moves, diagnostics)
  local list, options = { self.prepared }, self:options(schedule)
  self.count = self.count + 1
  return {
    schedule = schedule, moves = moves, build = "candidate" .. self.count,
    c = pipeline.c(self.spec, list, options, diagnostics),
    cuda = self.back_end == "cuda" and pipeline.cuda(list, options, diagnostics) or nil,
  }
end

---Different steps often give the same code, but for its comments.
---@param candidate Candidate
---@return string
local function code_of(candidate)
  return ((candidate.cuda or candidate.c):gsub("/%*.-%*/", ""):gsub("%s+", " "))
end

---@param spec Spec
---@param prepared Prepared
---@param back_end string
---@param diagnostics Diagnostics gets a fault if the kernel's present schedule is illegal
---@return Candidates
function Candidates.new(spec, prepared, back_end, diagnostics)
  local self = setmetatable({
    spec = spec, prepared = prepared, back_end = back_end == "neon" and "generic" or back_end, lost = {}, seen = {},
    count = 0,
  }, Candidates)
  self.first = self:generate(prepared.schedule or { name = prepared.name, sections = {}, notes = {} }, {}, diagnostics)
  self.first.build, self.seen[code_of(self.first)] = "fast", true
  if not diagnostics:failed() then self:start_from(self.first, {}) end
  return self
end

---Takes one from each list in turn, so that a short search reaches every loop.
---@param lists Move[][]
---@return Move[]
local function interleaved(lists)
  local moves, longest = {}, 0
  for _, list in ipairs(lists) do longest = math.max(longest, #list) end
  for position = 1, longest do
    for _, list in ipairs(lists) do moves[#moves + 1] = list[position] end
  end
  return moves
end

---@param base Candidate
---@param promising Move[] to try first
function Candidates:start_from(base, promising)
  local options = ir.with(self:options(base.schedule), { survey = true, back_ends = { [self.back_end] = true } })
  local sections, lists = kernels.schedule(self.prepared, options, Diagnostics.new()).sections, {}
  for _, name in ipairs(self.back_end == "cuda" and { "cuda" } or { self.back_end, "cpu" }) do
    local by_loop = {}
    for _, move in ipairs(sections[name] and search.moves(sections[name]) or {}) do
      if not by_loop[move.loop] then
        by_loop[move.loop] = {}
        table.insert(lists, by_loop[move.loop])
      end
      if not self.lost[key_of(move)] then table.insert(by_loop[move.loop], move) end
    end
  end
  self.base, self.queue = base, ir.append(ir.append({}, promising), interleaved(lists))
end

---A bug that one candidate meets does not end a long search.
---@private
---@param schedule KernelSchedule
---@param moves Move[]
---@return Candidate?
function Candidates:if_legal(schedule, moves)
  local diagnostics = Diagnostics.new()
  local survived, result = pcall(self.generate, self, schedule, moves, diagnostics)
  if survived then return not diagnostics:failed() and result or nil end
  if tostring(result):find("^[^\n]*interrupted!") then error(result, 0) end
  console.progress("  '%s' dropped out, over a bug in Heddle: %s", key_of(moves[#moves]),
    tostring(result):match("[^\n]*"))
  return nil
end

---The next that is legal and has code of its own; nothing when all are tried.
---@return Candidate?
function Candidates:next()
  while #self.queue > 0 do
    local move = table.remove(self.queue, 1)
    -- The heuristics' reasons are not those of a tuned schedule.
    move.steps = walk.map(move.steps, function(step) return ir.with(step, { reason = false }) end)
    local moves = ir.append({}, self.base.moves, { move })
    local candidate = self:if_legal(search.moved(self.base.schedule, move), moves)
    local code = candidate and code_of(candidate)
    if code and not self.seen[code] and #code <= MOST_GROWTH * #code_of(self.first) then
      self.seen[code] = true
      return candidate
    end
    self.lost[key_of(move)] = true
  end
end

---Its last move is not tried again, from any base.
---@param candidate Candidate
function Candidates:discard(candidate)
  self.lost[key_of(candidate.moves[#candidate.moves])] = true
end

return Candidates
