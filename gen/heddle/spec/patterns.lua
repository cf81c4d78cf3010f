-- Lua matches patterns in C, where the time limit cannot interrupt it, and backtracking can take for ever. A match that
-- might be slow is first rehearsed here, step for step in Lua, so that the limit applies. The result is thrown away.
local patterns = {}

local SAFE_STEPS = 1e8

local byte, find, match, sub = string.byte, string.find, string.match, string.sub

---@class PatternItem
---@field accepts? table<integer, boolean> the bytes of a single-character class
---@field repeats? string "*", "+", "-", "?" or ""
---@field special? string an anchored pattern that Lua matches without backtracking: `%bxy`, `%f[set]` or `$`
---@field opens? integer the number of a capture that starts here
---@field closes? integer
---@field repeats_capture? integer

---@param pattern string
---@param position integer
---@return string? class the single-character class that starts at `position`; nil if it is malformed
local function class_at(pattern, position)
  local opening = match(pattern, "^%[%^?", position)
  if not opening then return match(pattern, "^%%.", position) or match(pattern, "^[^%%]", position) end
  local last = position + #opening
  repeat
    last = last + (sub(pattern, last, last) == "%" and 2 or 1)
    if last > #pattern then return nil end
  until sub(pattern, last, last) == "]"
  return sub(pattern, position, last)
end

---@param class string
---@return table<integer, boolean>
local function bytes_of(class)
  if #class == 1 and class ~= "." then return { [byte(class)] = true } end
  local accepts = {}
  for code = 0, 255 do accepts[code] = find(string.char(code), class) ~= nil end
  return accepts
end

---The items of a pattern, up to the first malformed one, at which Lua itself stops with an error.
---@param pattern string
---@return PatternItem[]
local function parse(pattern)
  local items, open, captures, position = {}, {}, 0, 1
  while position <= #pattern do
    local piece = match(pattern, "^[()]", position) or match(pattern, "^%%%d", position)
    local item
    if piece == "(" then
      captures = captures + 1
      open[#open + 1], item = captures, { opens = captures }
    elseif piece then
      item = piece == ")" and { closes = table.remove(open) or 0 } or { repeats_capture = tonumber(sub(piece, 2)) }
    else
      local frontier = find(pattern, "^%%f%[", position) and class_at(pattern, position + 2)
      piece = frontier and "%f" .. frontier or match(pattern, "^%%b..", position) or match(pattern, "^%$$", position)
      item = piece and { special = "^" .. piece .. "()" }
    end
    if piece == "$" then item = { special = "^()$" } end
    if not item then
      local class = class_at(pattern, position)
      if not class then break end
      item = { accepts = bytes_of(class), repeats = match(pattern, "^[*+?-]?", position + #class) }
      piece = class .. item.repeats
    end
    items[#items + 1], position = item, position + #piece
  end
  return items
end

---@param text string
---@param items PatternItem[]
---@return fun(position: integer, index: integer): integer? # where a match of the items from `index` on ends
local function matcher(text, items)
  local starts, stops = {}, {}
  local function step(position, index)
    local item = items[index]
    if not item then return position end
    if item.opens then
      starts[item.opens] = position
    elseif item.closes then
      stops[item.closes] = position
    elseif item.special then
      position = match(text, item.special, position)
    elseif item.repeats_capture then
      local captured = sub(text, starts[item.repeats_capture] or 1, (stops[item.repeats_capture] or 1) - 1)
      position = sub(text, position, position + #captured - 1) == captured and position + #captured
    elseif item.repeats == "-" then
      repeat
        local stop = step(position, index + 1)
        if stop then return stop end
        position = position + 1
      until not item.accepts[byte(text, position - 1)]
      return nil
    else
      local least = (item.repeats == "" or item.repeats == "+") and 1 or 0
      local most, count = (item.repeats == "" or item.repeats == "?") and 1 or #text, 0
      while count < most and item.accepts[byte(text, position + count)] do count = count + 1 end
      for taken = count, least, -1 do
        local stop = step(position + taken, index + 1)
        if stop then return stop end
      end
      return nil
    end
    return position and step(position, index + 1) or nil
  end
  return step
end

---Does the work of finding up to `most` matches, unless even the worst case is quick.
---@param text any
---@param pattern any
---@param start any
---@param most number
function patterns.rehearse(text, pattern, start, most)
  if type(text) ~= "string" or type(pattern) ~= "string" then return end
  local _, loops = string.gsub(pattern, "[*+-]", "")
  local _, options = string.gsub(pattern, "%?", "")
  if (#text + 1.0) ^ (loops + 1) * 2.0 ^ options * #pattern <= SAFE_STEPS then return end
  local anchored = sub(pattern, 1, 1) == "^"
  local step = matcher(text, parse(anchored and sub(pattern, 2) or pattern))
  local position = math.tointeger(start) or 1
  position = math.max(1, position < 0 and #text + position + 1 or position)
  while position <= #text + 1 and most > 0 do
    local stop = step(position, 1)
    if anchored then return end
    if stop then most = most - 1 end
    position = math.max(stop or 0, position + 1)
  end
end

return patterns
