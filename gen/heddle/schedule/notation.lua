-- Schedules as data, and as the text that `heddle explain` prints and a schedule file holds.
local walk = require("heddle.ir.walk")

local notation = {}

---@class KernelSchedule
---@field name string
---@field fingerprint? string of the kernel that it was made for; without one, it serves whatever the kernel becomes
---@field sections table<string, Section> by back end
---@field notes string[]
---@field loc? Location

---What a kernel's schedule says for one back end.
---@class Section
---@field name string
---@field loops LoopSchedule[]
---@field by_name table<string, LoopSchedule>

---@class LoopSchedule
---@field name string a launch's number and the path from there, or "all" for the steps on the whole kernel
---@field steps Step[]
---@field notes string[]
---@field loc? Location in the schedule file, or of the loop in the spec
---@field remark? string the comment beside its name
---@field opened? boolean whether a nest has had it
---@field alternatives? Step[][] in a survey
---@field kinds? StepKind[] in a survey

---"cpu" holds what the three instruction sets share.
notation.BACK_ENDS = { "cpu", "generic", "avx2", "avx512", "cuda" }
notation.FORMAT = 1

---@param name string
---@return Section
function notation.section(name)
  return { name = name, loops = {}, by_name = {} }
end

---A section's entry for a loop, which is added if it is missing.
---@param section Section
---@param name string
---@param loc? Location
---@return LoopSchedule
function notation.loop(section, name, loc)
  if not section.by_name[name] then
    section.by_name[name] = { name = name, loc = loc, steps = {}, notes = {} }
    table.insert(section.loops, section.by_name[name])
  end
  return section.by_name[name]
end

---Forgets all but the first `count` loops.
---@param section Section
---@param count integer
function notation.truncate(section, count)
  while #section.loops > count do section.by_name[table.remove(section.loops).name] = nil end
end

---Whether a loop is `outer` or lies inside it.
---@param name string
---@param outer string
---@return boolean
function notation.is_within(name, outer)
  return name == outer or name:sub(1, #outer + 1) == outer .. "."
end

---@param step Step with its arguments spelled
---@return string
function notation.step(step)
  return table.concat({ step.name, table.unpack(step) }, " ")
end

---@param steps Step[]
---@return string
function notation.steps(steps)
  return table.concat(walk.map(steps, notation.step), "; ")
end

local COMMENT_COLUMN = 36

---@param depth integer
---@param text string
---@param comment? string
---@return string
local function line(depth, text, comment)
  text = ("  "):rep(depth) .. text
  if not comment then return text .. "\n" end
  local gap = text:find("%S") and math.max(2, COMMENT_COLUMN - #text) or 0
  return ("%s%s# %s\n"):format(text, (" "):rep(gap), (comment:gsub("%c", "?")))
end

---@param section Section
---@return string
local function section_text(section)
  local lines = {}
  for _, loop in ipairs(section.loops) do
    table.insert(lines, line(2, "loop " .. loop.name, loop.remark))
    for _, step in ipairs(loop.steps) do table.insert(lines, line(3, notation.step(step), step.reason)) end
    for _, note in ipairs(loop.notes) do table.insert(lines, line(3, "", note)) end
  end
  return table.concat(lines)
end

---Back ends that get the same text share it.
---@param schedule KernelSchedule
---@return string
function notation.kernel(schedule)
  local heading = table.concat({ "kernel", schedule.name, schedule.fingerprint }, " ")
  local parts, groups = { line(0, heading) }, {}
  for _, note in ipairs(schedule.notes) do table.insert(parts, line(1, "", note)) end
  for _, name in ipairs(notation.BACK_ENDS) do
    local text = schedule.sections[name] and section_text(schedule.sections[name]) or ""
    local last = groups[#groups]
    if last and last.text == text then
      table.insert(last, name)
    elseif text ~= "" then
      table.insert(groups, { name, text = text })
    end
  end
  for _, group in ipairs(groups) do table.insert(parts, line(1, "on " .. table.concat(group, " ")) .. group.text) end
  return table.concat(parts)
end

---@class ScheduleFile
---@field notes string[] the comments ahead of the first kernel
---@field [integer] KernelSchedule

---@param file ScheduleFile
---@return string
function notation.file(file)
  local notes = table.concat(walk.map(file.notes, function(note) return line(0, "", note) end))
  return ("%sformat %d\n\n%s"):format(notes, notation.FORMAT, table.concat(walk.map(file, notation.kernel), "\n"))
end

---The steps of one launch in words, a line for each. Inner loops that get the same steps in a row share one.
---@param section Section
---@param launch string its number
---@return string
function notation.description(section, launch)
  local lines, alike = {}, {}
  for _, loop in ipairs(section.loops) do
    if notation.is_within(loop.name, launch) then
      local inner = loop.name ~= launch
      if inner and #loop.steps > 0 then
        local steps = notation.steps(loop.steps)
        if steps ~= alike.steps then alike = { steps = steps, line = #lines + 1 } end
        table.insert(alike, loop.name)
        lines[alike.line] = ("loop %s: %s"):format(table.concat(alike, ", "), steps)
      end
      for _, step in ipairs(inner and {} or loop.steps) do
        table.insert(lines, notation.step(step) .. (step.reason and ": " .. step.reason or ""))
      end
    end
  end
  return table.concat(lines, "\n")
end

return notation
