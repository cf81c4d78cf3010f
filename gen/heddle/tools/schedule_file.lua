-- Puts new schedules into the file beside a spec. The file is replaced in one step, and keeps its other entries.
local files = require("heddle.files")
local ir = require("heddle.ir")
local lfs = require("lfs")
local notation = require("heddle.schedule.notation")
local output = require("heddle.output")
local reader = require("heddle.schedule.reader")
local schedules = require("heddle.pipeline.schedules")

local MOST_LINKS = 40

---The file that a path leads to, so that a link is written through and stays a link.
---@param path string
---@return string
local function resolved(path)
  for _ = 1, MOST_LINKS do
    if lfs.symlinkattributes(path, "mode") ~= "link" then break end
    local target = lfs.symlinkattributes(path, "target") --[[@as string]]
    path = target:find("^/") and target or (path:match("^.*/") or "") .. target
  end
  return path
end

---Replaces a kernel's entry, or adds one. The sections that `tuned` does not name stay as the file has them now, since
---another run may have tuned other back ends meanwhile.
---@param file ScheduleFile
---@param prepared Prepared
---@param tuned string[]
local function put(file, prepared, tuned)
  local fingerprint, position = schedules.fingerprint(prepared.kernel), #file + 1
  for at = #file, 1, -1 do
    local is_current = (file[at].fingerprint or fingerprint) == fingerprint
    if file[at].name == prepared.name and (is_current or not file[position]) then position = at end
  end
  local entry = file[position]
  if not entry or (entry.fingerprint or fingerprint) ~= fingerprint then
    entry = { name = prepared.name, fingerprint = fingerprint, sections = {}, notes = {} }
  end
  file[position] = ir.with(entry, { sections = ir.with(entry.sections) })
  for _, name in ipairs(tuned) do file[position].sections[name] = prepared.schedule.sections[name] end
end

---@param spec Spec
---@param changes { prepared: Prepared, sections: string[] }[] kernels with new schedules, and the sections that are new
---@param diagnostics Diagnostics
return function(spec, changes, diagnostics)
  local path = resolved(schedules.path(spec))
  local old = lfs.attributes(path) and files.read(path, reader.MOST_BYTES + 1)
  local file = old and reader.parse(old, path, diagnostics) or { notes = {} }
  for _, change in ipairs(changes) do put(file, change.prepared, change.sections) end
  local function is_unchanged(text) return text == old end
  output.write({ { path = path, text = notation.file(file), owns = is_unchanged } }, diagnostics)
end
