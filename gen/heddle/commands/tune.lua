-- `heddle tune`: times other schedules of each kernel, and writes those that clearly win to the spec's schedule file.
local Diagnostics = require("heddle.diagnostics")
local Program = require("heddle.tools.program")
local console = require("heddle.tools.console")
local files = require("heddle.files")
local ir = require("heddle.ir")
local kernels = require("heddle.pipeline.kernels")
local notation = require("heddle.schedule.notation")
local options = require("heddle.tools.options")
local schedules = require("heddle.pipeline.schedules")

local tune = { summary = "Time other schedules of kernels, and keep those that clearly win." }

---@param command any
function tune.define(command)
  command:description("Times other schedules of each kernel on its sample, on the CPU and on the GPU if there is one. "
    .. "Checks each that clearly wins against the reference, and writes it to the schedule file beside the spec, where "
    .. "gen, check, bench and explain find it. The file is written once, at the end. Progress goes to standard error.")
  options.define(command, { "generic", "neon", "avx2", "avx512", "cuda" })
  options.define_size(command, "Make every open size N, in place of the sample's extents.")
  command:option("--seconds", "About how long to search, for each kernel and back end.", "20"):argname("S")
    :convert(options.number("--seconds", 0, 86400))
  options.define_running(command)
end

---@class Tuner
---@field arguments table
---@field diagnostics Diagnostics
---@field program Program
---@field back_ends string[]
---@field checker? Program made for the first winner
---@field failed boolean
local Tuner = {}
Tuner.__index = Tuner

function Tuner:__close()
  self.program:__close()
  if self.checker then self.checker:__close() end
end

---Why a winner cannot be kept, if it cannot.
---@param subject Subject with one kernel, under the winning schedule
---@param back_end string
---@return string[]? lines
function Tuner:objection(subject, back_end)
  local trial = Diagnostics.new()
  trial:attempt(kernels.schedule, subject.kernels[1], { target = "cpu" }, trial)
  if trial:failed() then return { "it does not fit the steps that the schedule file has for other back ends" } end
  local checking = require("heddle.tools.checking")
  self.checker = self.checker or checking.program(self.arguments.on, self.diagnostics)
  local verdict_on = checking.prepare(self.checker, subject, { timeout = self.arguments.timeout }, self.diagnostics)
  if not verdict_on then return { "it could not be checked" } end
  local verdict = verdict_on(1, { back_end })
  if verdict.outcome == "passed" then return nil end
  return { ("heddle check says %s: %s"):format(verdict.outcome, verdict.summary), table.unpack(verdict.details) }
end

---Prints the loops that a winner changes, and notes beside each the inputs that it was timed on.
---@param tuned Tuned
local function describe(tuned)
  local shown = {}
  for _, move in ipairs(tuned.winner.moves) do
    local loop = tuned.winner.schedule.sections[move.back_end].by_name[move.loop]
    if loop and not shown[loop] then
      shown[loop], loop.remark = true, ("tuned with %s"):format(tuned.inputs)
      console.report("  loop %s on %s: %s", loop.name, move.back_end,
        #loop.steps > 0 and notation.steps(loop.steps) or "no steps")
    end
  end
end

---@param subject Subject with one kernel
---@param back_end string
---@return Candidate? winner
function Tuner:kernel(subject, back_end)
  local prepared = subject.kernels[1]
  local title = ("%s on %s"):format(prepared.name, back_end)
  if back_end == "cuda" and prepared.kernel.host_only then
    return console.report("%s: it runs on the host alone", title)
  end
  console.progress("%s: building", title)
  local tuned = require("heddle.tools.tuning").run(self.program, subject, back_end, self.arguments, self.diagnostics)
  if not tuned then return nil end
  local others = console.counted(tuned.tried, "other schedule")
  if tuned.problem then
    self.failed = true
    return console.report("%s: not timed with %s: %s", title, tuned.inputs, tuned.problem)
  end
  if not tuned.winner then return console.report("%s: no clear winner among %s", title, others) end
  console.progress("%s: checking the winner", title)
  local scheduled = ir.with(prepared, { schedule = tuned.winner.schedule })
  local objection = self:objection(ir.with(subject, { kernels = { scheduled } }), back_end)
  console.report("%s: the best of %s takes %s in place of %s%s", title, others,
    console.duration(tuned.ratio * tuned.seconds), console.duration(tuned.seconds),
    objection and ", but is not kept" or "")
  describe(tuned)
  for _, line in ipairs(objection or {}) do console.report("  %s", line) end
  self.failed = self.failed or objection ~= nil
  return not objection and tuned.winner or nil
end

---@param subject Subject
---@return { prepared: Prepared, sections: string[] }[] the kernels that have a winner, with it as their schedule
function Tuner:subject(subject)
  local improved = {}
  for position, original in ipairs(subject.kernels) do
    local prepared, sections = original, {}
    for _, back_end in ipairs(self.back_ends) do
      local single = ir.with(subject, { kernels = { prepared }, samples = { subject.samples[position] } })
      local winner = self:kernel(single, back_end)
      if self.diagnostics:failed() then return {} end
      if winner then prepared = ir.with(prepared, { schedule = winner.schedule }) end
      for _, move in ipairs(winner and winner.moves or {}) do table.insert(sections, move.back_end) end
    end
    if prepared ~= original then table.insert(improved, { prepared = prepared, sections = sections }) end
  end
  return improved
end

---With no core to spare, threads wait for each other so long that any schedule without them wins.
---@param program Program
local function warn_if_busy(program)
  local load = tonumber((files.read("/proc/loadavg") or ""):match("^%S*")) or 0
  if load > math.max(1, program:cores() / 2) then
    console.progress("warning: the machine is busy (its load is %.1f), so what wins now may not win later", load)
  end
end

---@param arguments table
---@param diagnostics Diagnostics
---@return integer?
function tune.run(arguments, diagnostics)
  local subjects = options.sampled_subjects(arguments, diagnostics)
  if not subjects then return end
  local program = Program.new(arguments.on, diagnostics)
  local tuner <close> = setmetatable({ arguments = arguments, diagnostics = diagnostics, program = program }, Tuner)
  warn_if_busy(program)
  require("heddle.tools.race").prepare(program)
  tuner.back_ends = program:timed_back_ends(arguments.on)
  local updates = {}
  for _, subject in ipairs(subjects) do
    local improved = tuner:subject(subject)
    if diagnostics:failed() then return end
    if #improved > 0 then table.insert(updates, { spec = subject.spec, changes = improved }) end
  end
  if #updates == 0 then console.report("no winner, so nothing is written") end
  for _, update in ipairs(updates) do
    require("heddle.tools.schedule_file")(update.spec, update.changes, diagnostics)
    if diagnostics:failed() then return end
    console.report("wrote %s", schedules.path(update.spec))
  end
  return tuner.failed and 1 or nil
end

return tune
