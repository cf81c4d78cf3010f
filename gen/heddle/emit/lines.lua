-- Collects lines of C, indents them, and folds the long ones at their loosest operator or comma.
local WIDTH, LONGEST_DECLARATION = 120, 600

---@class Lines
---@field private list string[]
---@field private depth integer
---@field private declaration? table the last one, which the next may join
local Lines = {}
Lines.__index = Lines

---@return Lines
function Lines.new()
  return setmetatable({ list = {}, depth = 0 }, Lines)
end

local looseness = { ["||"] = 1, ["?"] = 1, [":"] = 1, ["&&"] = 2, ["+"] = 3, ["-"] = 3, ["*"] = 4, ["/"] = 4 }

---The spaces outside string literals at which a line may be folded, each with what it costs.
---@param text string
---@return { at: integer, cost: integer }[]
local function fold_points(text)
  local points, nesting, quoted, escaped = {}, 0, false, 0
  for at, char in text:gmatch('()([ "\\()%[%]])') do
    if at == escaped or quoted and char ~= '"' then
      if char == "\\" and at ~= escaped then escaped = at + 1 end
    elseif char == '"' then
      quoted = not quoted
    elseif char == "(" or char == "[" then
      nesting = nesting + (char == "[" and 3 or 1)
    elseif char == ")" or char == "]" then
      nesting = nesting - (char == "]" and 3 or 1)
    else
      local cost = text:find("^[,;]", at - 1) and 0 or looseness[text:match("^ (%S+) ", at --[[@as integer]])]
      if cost then points[#points + 1] = { at = at, cost = nesting * 5 + cost } end
    end
  end
  return points
end

---@param text string
function Lines:add(text)
  local indent = ("  "):rep(self.depth)
  if #indent + #text <= WIDTH or text:find("^/%*") then return table.insert(self.list, indent .. text) end
  local points, first, start, hang = fold_points(text), 1, 1, indent
  while #hang + #text - start >= WIDTH and points[first] do
    local room, best = start + WIDTH - #hang, first
    for candidate = first + 1, #points do
      if points[candidate].at > room then break end
      local too_early = points[best].at < start + 30
      if too_early or points[candidate].cost <= points[best].cost then best = candidate end
    end
    table.insert(self.list, hang .. text:sub(start, points[best].at - 1))
    first, start, hang = best + 1, points[best].at + 1, indent .. "    "
  end
  table.insert(self.list, hang .. text:sub(start))
end

---The head of a loop or an `if`, and the one statement that it governs: on one line if they fit there.
---@param head string
---@param statement string
function Lines:add_governed(head, statement)
  if 2 * self.depth + #head + #statement < WIDTH then return self:add(head .. " " .. statement) end
  self:add(head)
  self:indent(1)
  self:add(statement)
  self:indent(-1)
end

---Declares a variable. One that is `short` shares the declaration before it, if that is as short and of the same type.
---@param type string
---@param declarator string
---@param short? boolean
function Lines:declare(type, declarator, short)
  local open = self.declaration
  if short and open and open.type == type and open.last == #self.list and open.depth == self.depth then
    for position = open.last, open.first, -1 do self.list[position] = nil end
    open.text = open.text .. ", " .. declarator
  else
    open = { type = type, text = type .. " " .. declarator, first = #self.list + 1, depth = self.depth }
  end
  self:add(open.text .. ";")
  open.last = #self.list
  self.declaration = short and #open.text < LONGEST_DECLARATION and open or nil
end

---A preprocessor line, or an empty one.
---@param text string
function Lines:flush_left(text)
  table.insert(self.list, text)
end

---@param change integer
function Lines:indent(change)
  self.depth = self.depth + change
end

---@return string
function Lines:text()
  return table.concat(self.list, "\n") .. "\n"
end

return Lines
