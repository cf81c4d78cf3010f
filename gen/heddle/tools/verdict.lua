-- Runs one kernel's cases in the program of `heddle check`, and decides whether it passed, failed or was not checked.
local Program = require("heddle.tools.program")
local advice = require("heddle.tools.advice")
local cases = require("heddle.tools.cases")
local console = require("heddle.tools.console")
local ir = require("heddle.ir")
local outside = require("heddle.tools.outside")
local sites = require("heddle.ir.sites")
local Tracing = require("heddle.tools.tracing")

---@class Verdict
---@field outcome "passed"|"FAILED"|"not checked"
---@field summary string
---@field details string[]

---@class TrialSetup
---@field program Program
---@field kernel integer its place in the program, from 0
---@field shapes Shapes
---@field places Expr[] by their number in the trace, plus 1
---@field back_ends string[]
---@field timeout integer
---@field idle number a case with no more work than this shows nothing

---@class Trial: TrialSetup
---@field package case Case the one that runs
---@field package build string the one that runs
---@field package faults string[] of the case that failed
---@field package culprits string[] the builds that they are laid to
---@field package results table<Case, string> "informative", "idle", "unstable", "refused", "outside" or "crashed"
---@field package reasons table<Case, string> why the reference did not run it
---@field package first_refusals table<Case, string> from before its retries
---@field package differing? string the argument that differed
---@field package racers? string what raced: "iteration", "team" or "member"
---@field package reordered table<integer, boolean>
local Trial = {}
Trial.__index = Trial

local MOST_CRASHES = 40
local RACERS = { iteration = "a parallel loop's iterations", team = "a league's teams", member = "a team's members" }

---@param parameter string from 0
---@return Input
function Trial:input(parameter)
  return self.shapes.sample.inputs[math.tointeger(parameter) + 1]
end

---@param build string
---@param text string
function Trial:blame(build, text)
  table.insert(self.culprits, build)
  table.insert(self.faults, text)
end

---What each line of the program's answer does.
---@type table<string, fun(self: Trial, ...: string)>
local answers = {}

---@param _ string
---@param result string
function answers:agreed(_, result) self.results[self.case] = result end

---@param parameter string
function answers:reordered(parameter) self.reordered[math.tointeger(parameter) + 1] = true end

---@param build string
---@param message string
function answers:failed(build, message)
  self:blame(build, ("%s fails, and the reference does not: %s"):format(build, message))
end

---@param _ string
---@param status string
---@param message string
function answers:refused(_, status, message)
  self.results[self.case], self.reasons[self.case] = status == "HD_ERR_BOUNDS" and "outside" or "refused", message
end

---@param build string
---@param parameter string
function answers:strayed(build, parameter)
  self:blame(build, ("%s writes outside the elements of %s"):format(build, self:input(parameter).name))
end

---@param build string
---@param parameter string
---@param place string
---@param leaf string
---@param position string
---@param got string
---@param wanted string
---@param count string
---@param total string
function answers:differs(build, parameter, place, leaf, position, got, wanted, count, total)
  local input = self:input(parameter)
  self.differing = input.name
  local element = input.name .. place .. input.leaves[math.tointeger(leaf) + 1].labels[math.tointeger(position) + 1]
  local extent = total == "1" and "" or (" (%s of %s elements differ%s)")
    :format(count, total, count == "1" and "s" or "")
  self:blame(build, (build == "reversed" and "%s is %s with the iterations in reverse, and %s in order%s"
    or "%s is %s on " .. build .. ", and %s in the reference%s"):format(element, got, wanted, extent))
end

---@param self Trial
---@param subscripts string empty unless the place is in an argument
---@param between string
---@param writer string
---@param other string
---@param both_write string
function answers.conflict(self, subscripts, between, writer, other, both_write)
  local first, second = self.places[math.tointeger(writer) + 1], self.places[math.tointeger(other) + 1]
  local name = (first.buffer.array or first.buffer).name
  self.racers = between
  self:blame("traced", ("%s is written by one %s (%s) and %s by another (%s)"):format(
    subscripts == "" and "an element of " .. name or name .. subscripts, between, sites.access(first),
    both_write == "1" and "written" or "read", sites.access(second)))
  if Tracing.is_promised(first) then table.insert(self.faults, "that breaks the promise of 'unique'") end
end

---Runs cases until one fails or the program stops.
---@param list Case[]
---@return string? problem, integer? signal
function Trial:run(list)
  local by_number = {}
  for _, case in ipairs(list) do by_number[tostring(case.number)] = case end
  self.case, self.build = list[1], "reference"
  local text = cases.text(self.shapes, self.kernel, list)
  return self.program:run_cases(text, self.timeout, self.back_ends, function(kind, ...)
    if kind == "run" then
      self.case, self.build = by_number[...], select(2, ...)
    elseif answers[kind] then
      answers[kind](self, ...)
    end
  end)
end

---@param outcome string
---@param summary string
---@param ... string
---@return Verdict
function Trial:verdict_at_case(outcome, summary, ...)
  local inputs = ("with %s%s"):format(self.case.is_sample and "the sample, " or "",
    cases.describe(self.shapes, self.case))
  return { outcome = outcome, summary = summary, details = ir.append({ inputs }, self.faults, { ... }) }
end

---@return Verdict
function Trial:failure()
  local first = self.culprits[1]
  if first == "reversed" and self.shapes.flow.any_order and self.differing then
    return self:verdict_at_case("not checked", "its result depends on the order of its atomics",
      "to check the rest, leave it out: " .. advice.sample { { self.differing, "{ compare = false }" } })
  elseif first == "jittered" then
    return self:verdict_at_case("not checked", "its results differ, and rounding alone can make it crash or hang")
  elseif first == "reversed" or first == "traced" then
    local indices = advice.index_array(self.shapes)
    return self:verdict_at_case("FAILED", "its result depends on the order of " .. RACERS[self.racers or "iteration"],
      indices and ("if %s never repeats a value, say so: %s")
        :format(indices, advice.sample { { indices, '"permutation"' } }))
  end
  return self:verdict_at_case("FAILED", ("%s %s from the reference"):format(table.concat(self.culprits, ", "),
    #self.culprits == 1 and "differs" or "differ"),
    self.shapes.flow.fills_machine and "each back end picks its own count for a league that has none" or nil)
end

---Runs every case. One on which the reference itself crashes counts as refused, and the rest go on.
---@param list Case[]
---@return Verdict? verdict if the kernel's fate is sealed
function Trial:run_all(list)
  local crashes = 0
  while #list > 0 do
    local problem, signal = self:run(list)
    local ending = signal and Program.ending(signal, self.timeout, problem)
    if ending and self.build ~= "reference" and not (self.build == "traced" and signal == Program.TIMED_OUT) then
      self:blame(self.build, ("%s %s"):format(self.build == "traced" and "the traced reference" or self.build, ending))
    end
    if #self.faults > 0 then return self:failure() end
    if not problem then return nil end
    if self.case.is_extra and signal == Program.TIMED_OUT then
      -- The others of its kind would take as long.
      for position = #list, 1, -1 do
        if list[position].is_extra and list[position].is_large == self.case.is_large then
          self.results[list[position]] = self.results[list[position]] or "refused"
          if list[position] ~= self.case then table.remove(list, position) end
        end
      end
    elseif not signal then
      return self:verdict_at_case("not checked", problem)
    elseif signal == Program.TIMED_OUT or crashes == MOST_CRASHES then
      return self:verdict_at_case("not checked", "the reference " .. ending,
        "give it inputs on which it ends, and the sizes to try, in a sample")
    else
      crashes = crashes + 1
      self.results[self.case], self.reasons[self.case] = "crashed", "the reference " .. ending
    end
    while table.remove(list, 1) ~= self.case do end
  end
end

---The cases that went outside an array or crashed, changed for another try.
---@param list Case[]
---@return Case[]
function Trial:retries(list)
  local again = {}
  for _, case in ipairs(list) do
    if self.results[case] == "outside" or self.results[case] == "crashed" then
      local refusal = self:refusal(case)
      if outside.ease(self.shapes, case, self.reasons[case]) then
        self.first_refusals[case] = refusal
        table.insert(again, case)
      end
    end
  end
  return again
end

---@param case Case
---@return string
function Trial:refusal(case)
  return self.first_refusals[case] or ("with %s: %s"):format(cases.describe(self.shapes, case), self.reasons[case])
end

---A kernel that still goes outside an array, after the retries, does not pass, unless it runs on its own sample and
---the other cases may be to blame.
---@param list Case[] those that the reference did not run
---@return Verdict?
function Trial:straying(list)
  local doubtful
  for _, case in ipairs(list) do
    if self.results[case] == "outside" then
      self.case = case
      if outside.culprit(self.shapes, self.reasons[case]) == "kernel" then
        return self:verdict_at_case("FAILED", "it goes outside an array", self.reasons[case],
          "guard the access; or, if it is not meant for such inputs, say so with a require or in a sample")
      end
      if not doubtful and not case.is_extra and outside.had_all_room(case) then doubtful = case end
    end
  end
  if not doubtful or self.shapes.sample.given then return nil end
  self.case = doubtful
  return self:verdict_at_case("not checked", "it goes outside an array on some of the inputs tried",
    self.reasons[doubtful], advice.inputs(self.shapes))
end

---The cases by what became of them.
---@class CaseTally
---@field agreed integer
---@field telling integer those of them that show something
---@field refused Case[] by the reference
---@field unstable Case[]
---@field eased Case[] they ran only with greater sizes or other values

---@param list Case[]
---@return CaseTally
function Trial:tally(list)
  local tally = { agreed = 0, telling = 0, refused = {}, unstable = {}, eased = {} }
  for _, case in ipairs(list) do
    local result = self.results[case]
    if result == "informative" or result == "idle" then
      tally.agreed = tally.agreed + 1
      if result == "informative" and case.shape.work > self.idle then tally.telling = tally.telling + 1 end
      if case.request.least and not case.is_extra then table.insert(tally.eased, case) end
    elseif result == "outside" and not case.request.same or not case.is_extra then
      table.insert(result == "unstable" and tally.unstable or tally.refused, case)
    end
  end
  return tally
end

---The sample, if it is in the list, or else the middle case.
---@param list Case[]
---@return Case?
local function example_of(list)
  for _, case in ipairs(list) do
    if case.is_sample then return case end
  end
  return list[#list // 2 + 1]
end

---What a pass leaves out.
---@param tally CaseTally
---@return string[]
function Trial:caveats(tally)
  local details, refused, unstable = {}, example_of(tally.refused), example_of(tally.unstable)
  if refused then
    table.insert(details, ("%s left out, such as the one %s")
      :format(console.counted(#tally.refused, "case"), self:refusal(refused)))
  end
  if #tally.eased > 0 then
    table.insert(details, ("%s ran only with greater sizes or other values, such as the one %s")
      :format(console.counted(#tally.eased, "case"), self:refusal(tally.eased[#tally.eased])))
  end
  if unstable then
    table.insert(details, ("%s left out%s, where rounding alone changes the results")
      :format(console.counted(#tally.unstable, "case"), unstable.is_sample and " (the sample too)" or ""))
  end
  for position, input in ipairs(self.shapes.sample.inputs) do
    if self.reordered[position] then
      table.insert(details, ("%s is compared in any order, as atomics decide it"):format(input.name))
    end
    if not input.compare then table.insert(details, ("%s is not compared"):format(input.name)) end
  end
  return details
end

---@param list Case[]
---@return Verdict
function Trial:conclusion(list)
  local tally, sample_ran = self:tally(list), false
  local example = example_of(tally.refused)
  for _, case in ipairs(list) do sample_ran = sample_ran or case.is_sample == true and not self.reasons[case] end
  if example and example.is_sample and not sample_ran then
    return { outcome = "FAILED", summary = "it cannot run on its sample", details = { self:refusal(example) } }
  end
  local straying = self:straying(tally.refused)
  if straying then return straying end
  if tally.telling > 0 then
    return { outcome = "passed", summary = console.counted(tally.agreed, "case"), details = self:caveats(tally) }
  end
  local summary = "it gives no new number to compare on the inputs tried"
  if #tally.unstable > 0 then summary = "rounding alone changes its results on the inputs tried" end
  if example then summary = "no inputs were found on which it runs" end
  local details = { example and self:refusal(example) }
  return { outcome = "not checked", summary = summary, details = ir.append(details, { advice.inputs(self.shapes) }) }
end

---@param fields TrialSetup
---@param list Case[]
---@return Verdict
return function(fields, list)
  local state = { faults = {}, culprits = {}, results = {}, reasons = {}, first_refusals = {}, reordered = {} }
  local self = setmetatable(ir.with(fields, state), Trial) --[[@as Trial]]
  local pending = list
  while #pending > 0 do
    for _, case in ipairs(pending) do self.reasons[case] = nil end
    local verdict = self:run_all(table.move(pending, 1, #pending, 1, {}))
    if verdict then return verdict end
    pending = self:retries(pending)
  end
  return self:conclusion(list)
end
