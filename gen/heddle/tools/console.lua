-- What the tools print: reports on standard output, and progress on standard error.
local console = {}

---Keeps a spec's bytes from steering the terminal.
---@param text string
---@return string
function console.printable(text)
  return (text:gsub("[\0-\8\11-\31\127]", "?"))
end

---@param format string
function console.report(format, ...)
  io.stdout:write(console.printable(format:format(...)), "\n"):flush()
end

---@param format string
function console.progress(format, ...)
  io.stderr:write(console.printable(format:format(...)), "\n")
end

---Such as "1 case" and "2 cases".
---@param count integer
---@param noun string
---@return string
function console.counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

return console
