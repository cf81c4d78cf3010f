-- The schedule file beside a spec: gives each kernel its entry, unless the kernel has changed since that was made.
local files = require("heddle.files")
local lfs = require("lfs")
local printer = require("heddle.ir.printer")
local reader = require("heddle.schedule.reader")

local schedules = {}

---@param spec Spec
---@return string
function schedules.path(spec)
  return spec.path:gsub("%.lua$", "") .. ".schedule"
end

---The FNV-1a hash of a kernel's IR, which comments, spacing and its place in the file do not change.
---@param kernel Kernel
---@return string
function schedules.fingerprint(kernel)
  local text, hash = printer.signature(kernel) .. printer.text(kernel.body, true), 0x811c9dc5
  for position = 1, #text do hash = (hash ~ text:byte(position)) * 0x01000193 & 0xffffffff end
  return ("%08x"):format(hash)
end

---@param unit Unit
---@param diagnostics Diagnostics
local function attach(unit, diagnostics)
  local kernels = {}
  for _, prepared in ipairs(unit.prepared) do kernels[prepared.name] = prepared end
  for _, entry in ipairs(unit.schedule_file) do
    local prepared = kernels[entry.name]
    if not prepared then
      diagnostics:warn(entry.loc, ("the spec has no kernel '%s', so this schedule is passed over"):format(entry.name))
    elseif entry.fingerprint and entry.fingerprint ~= schedules.fingerprint(prepared.kernel) then
      diagnostics:warn(entry.loc, ("%s has changed since this schedule was made, so it is passed over; run "
        .. "'heddle tune' again, or delete the entry"):format(entry.name))
    elseif prepared.schedule then
      diagnostics:error(entry.loc, ("%s has a schedule already"):format(entry.name),
        { { loc = prepared.schedule.loc, message = "the first is here" } })
    else
      prepared.schedule = entry
    end
  end
end

---Reads a unit's schedule file, if it has one.
---@param unit Unit
---@param diagnostics Diagnostics
function schedules.load(unit, diagnostics)
  local path = schedules.path(unit.spec)
  if not lfs.symlinkattributes(path) then return end
  local text, reason = files.read(path, reader.MOST_BYTES + 1)
  if not text then return diagnostics:error(nil, ("cannot read '%s': %s"):format(path, reason)) end
  unit.schedule_path, unit.schedule_file = path, reader.parse(text, path, diagnostics)
  attach(unit, diagnostics)
end

return schedules
