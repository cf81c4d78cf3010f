-- `heddle explain`: prints each kernel's schedule, with the reasons for its steps, as a schedule file would hold it.
local console = require("heddle.tools.console")
local kernels = require("heddle.pipeline.kernels")
local notation = require("heddle.schedule.notation")
local options = require("heddle.tools.options")
local remaining_checks = require("heddle.tools.remaining_checks")
local schedules = require("heddle.pipeline.schedules")

local explain = { summary = "Print the steps that each loop gets on each back end, and why." }

local BACK_ENDS = { "generic", "avx2", "avx512", "cuda" }
local WIDEST_QUOTE = 100

---@param command any
function explain.define(command)
  command:description("Prints the schedule of each kernel: the steps that its loops get on each back end, with their "
    .. "reasons. The text can be saved as the spec's schedule file, and edited. It needs no compiler and no GPU. NEON "
    .. "runs the generic code.")
  options.define(command, BACK_ENDS)
end

---@param loc Location
---@return string
local function heading(loc)
  local quoted = (loc.built or loc).source_line:match("^%s*(.*)")
  quoted = quoted:gsub("^.-body%s*=%s*%[=*%[%s*", ""):gsub("%s?%]=+%].*", "")
  local cut = utf8.len(quoted) and utf8.offset(quoted, WIDEST_QUOTE + 1)
  if cut and cut <= #quoted then quoted = quoted:sub(1, cut - 1) .. " ..." end
  return ("%s:%d: %s"):format(loc.file, loc.line, quoted)
end

---@param prepared Prepared
---@param wanted table<string, boolean>
---@param diagnostics Diagnostics
---@return string
local function text_of(prepared, wanted, diagnostics)
  local schedule = kernels.schedule(prepared, { target = "cpu", back_ends = wanted }, diagnostics)
  schedule.fingerprint = schedules.fingerprint(prepared.kernel)
  if #prepared.launches == 0 then table.insert(schedule.notes, "no launches; it runs on the host alone") end
  for _, note in ipairs(remaining_checks(prepared)) do table.insert(schedule.notes, note) end
  for name, section in pairs(schedule.sections) do
    for _, loop in ipairs(section.loops) do loop.remark = loop.loc and heading(loop.loc) end
    if name ~= "cpu" and not wanted[name] then schedule.sections[name] = nil end
  end
  return notation.kernel(schedule)
end

---@param arguments table
---@param diagnostics Diagnostics
function explain.run(arguments, diagnostics)
  local wanted, texts = {}, {}
  for _, name in ipairs(#arguments.on > 0 and arguments.on or BACK_ENDS) do wanted[name] = true end
  for _, subject in ipairs(options.subjects(arguments, diagnostics) or {}) do
    for _, prepared in ipairs(subject.kernels) do
      local ok, text = diagnostics:attempt(text_of, prepared, wanted, diagnostics)
      if ok then table.insert(texts, text) end
    end
  end
  if diagnostics:failed() then return end
  for line in table.concat(texts, "\n"):gmatch("(.-)\n") do console.report("%s", line) end
end

return explain
