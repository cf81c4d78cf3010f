-- Reads a schedule file. This knows only its outline; whether a step is legal is for the step to say.
local Diagnostics = require("heddle.diagnostics")
local notation = require("heddle.schedule.notation")

local reader = { MOST_BYTES = 1 << 20 }

---@class Word
---@field text string
---@field loc Location

---@class Reader
---@field diagnostics Diagnostics
---@field file ScheduleFile
---@field kernel? KernelSchedule
---@field sections? Section[] that the last `on` line named
---@field loop? LoopSchedule
---@field notes string[] gets the comments that have a line to themselves
local Reader = {}
Reader.__index = Reader

---@param word Word
---@param format string
---@param ... any
function Reader:fail(word, format, ...)
  self.diagnostics:raise(word.loc, format:format(...))
end

local HEADINGS = {}

---@param self Reader
---@param words Word[]
function HEADINGS.format(self, words)
  if #words ~= 2 or words[2].text ~= tostring(notation.FORMAT) then
    self:fail(words[2] or words[1], "this Heddle reads schedule files of 'format %d'", notation.FORMAT)
  end
end

---@param self Reader
---@param words Word[]
---@param comment? string
function HEADINGS.kernel(self, words, comment)
  local name, fingerprint = words[2], words[3]
  if not name or #words > 3 or fingerprint and not fingerprint.text:find("^" .. ("%x"):rep(8) .. "$") then
    self:fail(words[#words], "expected 'kernel NAME', with the eight digits that 'heddle explain' prints or without")
  end
  self.kernel = {
    name = name.text, fingerprint = fingerprint and fingerprint.text, sections = {}, notes = { comment },
    loc = name.loc,
  }
  self.sections, self.loop, self.notes = nil, nil, self.kernel.notes
  table.insert(self.file, self.kernel)
end

---@param self Reader
---@param words Word[]
function HEADINGS.on(self, words)
  if not self.kernel then self:fail(words[1], "'on' must follow a line 'kernel NAME'") end
  local known = table.concat(notation.BACK_ENDS, " ")
  if #words == 1 then self:fail(words[1], "expected one or more back ends after 'on', from: %s", known) end
  self.sections, self.loop = {}, nil
  for position = 2, #words do
    local name, sections = words[position].text, self.kernel.sections
    if not (" " .. known .. " "):find(" " .. name .. " ", 1, true) then
      local hint = Diagnostics.hint(name, notation.BACK_ENDS)
      self:fail(words[position], "'%s' is not a back end%s", name, hint ~= "" and hint or "; they are: " .. known)
    end
    sections[name] = sections[name] or notation.section(name)
    table.insert(self.sections, sections[name])
  end
end

---@param self Reader
---@param words Word[]
---@param comment? string
function HEADINGS.loop(self, words, comment)
  if not self.sections then self:fail(words[1], "'loop' must follow a line such as 'on avx2'") end
  if #words ~= 2 then self:fail(words[#words], "expected 'loop NAME', with its steps on the lines below") end
  self.loop = { name = words[2].text, loc = words[2].loc, remark = comment, steps = {}, notes = {} }
  self.notes = self.loop.notes
  for _, section in ipairs(self.sections) do
    if section.by_name[self.loop.name] then
      self:fail(words[2], "loop %s has steps on %s already", self.loop.name, section.name)
    end
    section.by_name[self.loop.name] = self.loop
    table.insert(section.loops, self.loop)
  end
end

---@param words Word[]
---@param comment? string
function Reader:statement(words, comment)
  local first = words[1]
  if HEADINGS[first.text] then return HEADINGS[first.text](self, words, comment) end
  if not self.loop then
    local expected = self.sections and "loop NAME" or self.kernel and "on BACK_END" or "kernel NAME"
    self:fail(first, "expected '%s' here, and found '%s'", expected, first.text:sub(1, 40))
  end
  local step = { name = first.text, reason = comment, loc = first.loc }
  for position = 2, #words do
    local text = words[position].text
    step[position - 1] = text:find("^%d+$") and math.tointeger(tonumber(text)) or text
  end
  table.insert(self.loop.steps, step)
end

local MOST_WORDS = 64

---@param line string
---@param start Location
function Reader:line(line, start)
  local code, comment = line:match("^([^#]*)# ?(.*)$")
  local words = {}
  for column, text in (code or line):gsub(";", " ; "):gmatch("()(%S+)") do
    local loc = { file = start.file, line = start.line, column = column, source_line = line }
    if text:find("[^!-~]") then
      self:fail({ text = text, loc = loc }, "a schedule is plain ASCII text outside its comments; is the file damaged, "
        .. "or saved as UTF-16?")
    elseif #words == MOST_WORDS then
      self:fail(words[1], "this line is past the limit of %d words", MOST_WORDS)
    elseif text ~= ";" then
      table.insert(words, { text = text, loc = loc })
    elseif #words > 0 then
      self:statement(words)
      words = {}
    end
  end
  if #words > 0 then
    self:statement(words, comment)
  elseif comment then
    table.insert(self.notes, comment)
  end
end

---@param text string
---@param path string
---@param diagnostics Diagnostics a fault is raised
---@return ScheduleFile
function reader.parse(text, path, diagnostics)
  if #text > reader.MOST_BYTES then
    diagnostics:raise(nil, ("'%s' is past the limit of 1 MiB for a schedule file"):format(path))
  end
  local file, number = { notes = {} }, 0
  local self = setmetatable({ diagnostics = diagnostics, file = file, notes = file.notes }, Reader)
  for line in (text:gsub("^\239\187\191", ""):gsub("\r\n?", "\n") .. "\n"):gmatch("([^\n]*)\n") do
    number = number + 1
    self:line(line, { file = path, line = number, column = 1, source_line = line })
  end
  return file
end

return reader
