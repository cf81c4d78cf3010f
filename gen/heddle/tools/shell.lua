-- Runs other programs. Every word is quoted, so a path or a name stays text.
local shell = {}

---@param word string|number
---@return string
function shell.word(word)
  word = tostring(word)
  return word:find("^[%w_./+-]+$") and word or "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param words (string|number)[]
---@return string
function shell.words(words)
  local quoted = {}
  for position, word in ipairs(words) do quoted[position] = shell.word(word) end
  return table.concat(quoted, " ")
end

local SIGINT = 2

---Runs a command, and hands over each line that it prints on either stream.
---@param command string
---@param on_line fun(line: string)
---@return boolean succeeded
---@return integer? signal that ended it
function shell.stream(command, on_line)
  local pipe = assert(io.popen("exec 2>&1 </dev/null; " .. command))
  for line in pipe:lines() do on_line(line) end
  local ok, how, code = pipe:close()
  if how == "signal" and code == SIGINT then error("interrupted!") end
  return ok == true, how == "signal" and code or nil
end

---@param command string
---@return boolean succeeded, string output
function shell.run(command)
  local lines = {}
  local ok = shell.stream(command, function(line) table.insert(lines, line) end)
  return ok, table.concat(lines, "\n")
end

return shell
