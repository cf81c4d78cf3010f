-- One run of the scheduler over one kernel: what its schedule file gives, and the record of what was applied.
local notation = require("heddle.schedule.notation")
local Site = require("heddle.schedule.site")
local walk = require("heddle.ir.walk")

---@class ScheduleOptions
---@field back_ends? table<string, boolean> those that are wanted; all by default
---@field random? Random asks for random legal steps
---@field survey? boolean also record the other steps that each loop might take
---@field schedules? table<string, KernelSchedule> by kernel, in place of what the schedule files say

---@class Scheduler
---@field back_ends table<string, boolean>
---@field random? Random
---@field survey? boolean
---@field diagnostics Diagnostics
---@field applied KernelSchedule
---@field private schedule? KernelSchedule
local Scheduler = {}
Scheduler.__index = Scheduler

local ALL = { generic = true, avx2 = true, avx512 = true, cuda = true }

---@param prepared Prepared
---@param options ScheduleOptions
---@param diagnostics Diagnostics
---@return Scheduler
function Scheduler.new(prepared, options, diagnostics)
  return setmetatable({
    back_ends = options.back_ends or ALL, random = options.random, survey = options.survey, diagnostics = diagnostics,
    schedule = options.schedules and options.schedules[prepared.name] or prepared.schedule,
    applied = { name = prepared.name, sections = {}, notes = {} },
  }, Scheduler)
end

---Where a back end starts to schedule a launch.
---@param back_end BackEnd
---@param launch Launch
---@return LoopSite
function Scheduler:site(back_end, launch)
  local sections = self.applied.sections
  sections[back_end.name] = sections[back_end.name] or notation.section(back_end.name)
  return Site.new(back_end, launch, self, sections[back_end.name])
end

---@param back_end string
---@param loop string
---@return LoopSchedule?
function Scheduler:given(back_end, loop)
  local section = self.schedule and self.schedule.sections[back_end]
  return section and section.by_name[loop]
end

---Reports the loops that the schedule gives steps for, and that the kernel turned out not to have.
function Scheduler:report_unknown_loops()
  for _, name in ipairs(notation.BACK_ENDS) do
    local given, applied = self.schedule and self.schedule.sections[name], self.applied.sections[name]
    for _, loop in ipairs(given and applied and given.loops or {}) do
      if not applied.by_name[loop.name] then
        local names = walk.map(applied.loops, function(each) return each.name end)
        self.diagnostics:error(loop.loc, ("with these steps, %s has no loop %s on %s; it has: %s")
          :format(self.applied.name, loop.name, name, table.concat(names, " ")))
      end
    end
  end
end

return Scheduler
