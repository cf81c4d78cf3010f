-- What the tools print: reports on standard output, and progress on standard error.
local Diagnostics = require("heddle.diagnostics")

local console = {}

---@param format string
function console.report(format, ...)
  io.stdout:write(Diagnostics.printable(format:format(...)), "\n"):flush()
end

---@param format string
function console.progress(format, ...)
  io.stderr:write(Diagnostics.printable(format:format(...)), "\n")
end

---Such as "1 case" and "2 cases".
---@param count integer
---@param noun string
---@return string
function console.counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---@param value number
---@return string with three figures, and no exponent
function console.figure(value)
  if value == 0 then return "-" end
  return (value >= 99.95 and "%.0f" or value >= 9.995 and "%.1f" or value >= 0.9995 and "%.2f" or "%.3f"):format(value)
end

---@param seconds number
---@return string
function console.duration(seconds)
  for _, unit in ipairs { { 1, "s" }, { 1e-3, "ms" }, { 1e-6, "us" } } do
    if seconds >= unit[1] then return console.figure(seconds / unit[1]) .. " " .. unit[2] end
  end
  return console.figure(seconds / 1e-9) .. " ns"
end

return console
