-- Collects the faults that a run finds in its specs, and renders each with its source line and a caret.
-- A fault is the user's; any other Lua error passes through `attempt` untouched and is reported as a bug in Heddle.

---@class Location
---@field file string the path as the user gave it
---@field line integer from 1
---@field column integer from 1, in characters; a tab is one
---@field source_line string
---@field built? Location the place inside a text that the spec's Lua put together

---@class Note
---@field loc? Location
---@field message string

---@class Fault
---@field loc? Location
---@field message string
---@field notes Note[]

---@class Diagnostics
---@field faults Fault[]
---@field warnings Fault[]
---@field private seen table<string, boolean>
local Diagnostics = {}
Diagnostics.__index = Diagnostics

local MOST_SHOWN = 20
local WIDEST_QUOTE = 160
local CHARACTER = "[^\128-\191][\128-\191]*"

-- What `raise` throws.
local UNWIND = setmetatable({}, { __tostring = function() return "a fault was raised outside Diagnostics:attempt" end })

---@class Bug
---@field message string
---@field traceback string
local Bug = {}

---@param bug Bug
---@return string
function Bug.__tostring(bug)
  return bug.message .. bug.traceback
end

---@return Diagnostics
function Diagnostics.new()
  return setmetatable({ faults = {}, warnings = {}, seen = {} }, Diagnostics)
end

---Records a fault. One that repeats, as in a body that is specialised many times, is kept once.
---@param loc? Location
---@param message string
---@param notes? (Note|[Location, string])[]
function Diagnostics:error(loc, message, notes)
  local key = loc and ("%s:%d:%d:%s"):format(loc.file, loc.line, loc.column, message) or message
  if self.seen[key] then return end
  self.seen[key] = true
  local fault = { loc = loc, message = message, notes = {} }
  for position, note in ipairs(notes or {}) do
    fault.notes[position] = { loc = note.loc or note[1], message = note.message or note[2] }
  end
  table.insert(self.faults, fault)
end

---Records what is allowed but likely a slip, once.
---@param loc? Location
---@param message string
function Diagnostics:warn(loc, message)
  local key = loc and ("%s:%d:%d:%s"):format(loc.file, loc.line, loc.column, message) or message
  if not self.seen[key] then table.insert(self.warnings, { loc = loc, message = message, notes = {} }) end
  self.seen[key] = true
end

---Records a fault and unwinds to the nearest `attempt`.
---@param loc? Location
---@param message string
---@param notes? (Note|[Location, string])[]
function Diagnostics:raise(loc, message, notes)
  self:error(loc, message, notes)
  error(UNWIND)
end

---A message handler for `xpcall` that keeps the traceback of an error that is no fault.
---@param thrown any
---@return any
function Diagnostics.capture(thrown)
  if type(thrown) ~= "string" then return thrown end
  return setmetatable({ message = thrown, traceback = debug.traceback("", 2) }, Bug)
end

---@param thrown any
---@return boolean
function Diagnostics.is_bug(thrown)
  return getmetatable(thrown) == Bug
end

---@param ok boolean
---@return boolean ok, any ...
local function settle(ok, ...)
  if ok then return true, ... end
  if ... ~= UNWIND then error((...), 0) end
  return false
end

---Calls `action`. Gives true and its results, or false if it raised a fault.
---@param action function
---@return boolean ok, any ...
function Diagnostics.attempt(_, action, ...)
  return settle(xpcall(action, Diagnostics.capture, ...))
end

---@return boolean
function Diagnostics:failed()
  return #self.faults > 0
end

---Keeps a spec's bytes from steering the terminal.
---@param text string
---@return string
function Diagnostics.printable(text)
  return (text:gsub("[\0-\8\11-\31\127]", "?"))
end

---The line of a location, cut to a window if it is long, over a caret.
---@param loc Location
---@return string
local function quote(loc)
  if loc.source_line == "" then return "" end
  local first = loc.column > WIDEST_QUOTE and loc.column - WIDEST_QUOTE // 2 or 1
  local shown, margin, column = {}, {}, 0
  for character in Diagnostics.printable(loc.source_line):gmatch(CHARACTER) do
    column = column + 1
    if column >= first + WIDEST_QUOTE then break end
    if column >= first then
      table.insert(shown, character)
      if column < loc.column then table.insert(margin, character == "\t" and "\t" or " ") end
    end
  end
  return table.concat(shown) .. "\n" .. table.concat(margin) .. "^\n"
end

---@param loc? Location
---@param severity "error"|"warning"|"note"
---@param message string
---@return string
local function entry(loc, severity, message)
  if not loc then return Diagnostics.printable(("heddle: %s: %s\n"):format(severity, message)) end
  local place = ("%s:%d:%d: "):format(loc.file, loc.line, loc.column)
  local text = Diagnostics.printable(("%s%s: %s\n"):format(place, severity, message)) .. quote(loc)
  if not loc.built then return text end
  local origin = ("%snote: in line %d of the text that the spec built here\n"):format(place, loc.built.line)
  return text .. Diagnostics.printable(origin) .. quote(loc.built)
end

---The faults file by file and line by line, whichever stage found them.
---@param faults Fault[]
---@return Fault[]
local function in_reading_order(faults)
  local sorted, keys, file_ranks = {}, {}, {}
  for position, fault in ipairs(faults) do
    local loc = fault.loc or { file = "", line = 0 }
    file_ranks[loc.file] = file_ranks[loc.file] or position
    sorted[position], keys[fault] = fault, ("%09d %09d %09d"):format(file_ranks[loc.file], loc.line, position)
  end
  table.sort(sorted, function(a, b) return keys[a] < keys[b] end)
  return sorted
end

---@return string
function Diagnostics:render()
  local parts, faults = {}, in_reading_order(self.faults)
  for _, warning in ipairs { table.unpack(self.warnings, 1, math.min(#self.warnings, MOST_SHOWN)) } do
    table.insert(parts, entry(warning.loc, "warning", warning.message))
  end
  for position = 1, math.min(#faults, MOST_SHOWN) do
    local fault = faults[position]
    table.insert(parts, entry(fault.loc, "error", fault.message))
    for _, note in ipairs(fault.notes) do table.insert(parts, entry(note.loc, "note", note.message)) end
  end
  if #self.faults > MOST_SHOWN then
    table.insert(parts, ("heddle: %d more errors are not shown\n"):format(#self.faults - MOST_SHOWN))
  end
  return table.concat(parts)
end

---The number of insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local older, previous = {}, {}
  for j = 0, #b do previous[j] = j end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], older[j - 2] + 1)
      end
    end
    older, previous = previous, row
  end
  return previous[#b]
end

---The candidate that `word` is most likely a slip for, if any is close. The order of the list does not matter.
---@param word string
---@param candidates string[]
---@return string?
function Diagnostics.suggest(word, candidates)
  if #word > 100 then return nil end
  local best, least = nil, (#word + 1) // 3
  for _, candidate in ipairs(candidates) do
    if candidate ~= word and math.abs(#candidate - #word) <= least then
      local distance = edit_distance(word:lower(), candidate:lower())
      if distance < least or distance == least and (not best or candidate < best) then
        best, least = candidate, distance
      end
    end
  end
  return best
end

---The end of a message: "; did you mean 'x'?", or nothing.
---@param word string
---@param candidates string[]
---@return string
function Diagnostics.hint(word, candidates)
  local suggestion = Diagnostics.suggest(word, candidates)
  return suggestion and ("; did you mean '%s'?"):format(suggestion) or ""
end

return Diagnostics
