-- The arguments of steps. A schedule knows an index or an array by its name in the nest; where several share a name,
-- the later ones are k'2, k'3 and so on.
local effects = require("heddle.ir.effects")
local walk = require("heddle.ir.walk")

local arguments = {}

local LARGEST_COUNT = 1 << 20

---@class Directory
---@field names string[]
---@field name_of table<Var|Buffer, string>
---@field named table<string, Var|Buffer>

---@param subjects (Var|Buffer)[]
---@return Directory
local function directory(subjects)
  local found, uses = { names = {}, name_of = {}, named = {} }, {}
  for _, subject in ipairs(subjects) do
    if not found.name_of[subject] then
      local stem = subject.name:gsub("[^%w_]", "_")
      uses[stem] = (uses[stem] or 0) + 1
      local name = uses[stem] == 1 and stem or stem .. "'" .. uses[stem]
      found.name_of[subject], found.named[name] = name, subject
      table.insert(found.names, name)
    end
  end
  return found
end

---@type table<string, fun(nest: Stmt): Var[]|Buffer[]>
local SUBJECTS = {}

function SUBJECTS.index(nest)
  local indices = {}
  walk.stmts({ nest }, function(stmt)
    -- In the order of their making, so that `reorder` leaves each its name.
    local own = walk.map(stmt.ranges or {}, function(range) return range.var end)
    table.sort(own, function(a, b) return a.id < b.id end)
    table.move(own, 1, #own, #indices + 1, indices)
  end)
  return indices
end

function SUBJECTS.array(nest)
  local buffers = {}
  for _, name in ipairs(effects.of({ nest }).free) do
    if name.tag == "buffer" then table.insert(buffers, name) end
  end
  walk.stmts({ nest }, function(stmt)
    if stmt.buffer then table.insert(buffers, stmt.buffer) end
  end)
  return buffers
end

---@type table<Stmt, table<string, Directory>>
local directories = setmetatable({}, { __mode = "k" })

---@param nest Stmt
---@param kind "index"|"array"
---@return Directory
local function directory_of(nest, kind)
  directories[nest] = directories[nest] or {}
  directories[nest][kind] = directories[nest][kind] or directory(SUBJECTS[kind](nest))
  return directories[nest][kind]
end

---Steps with names in the place of their indices and arrays.
---@param steps Step[]
---@param nest Stmt
---@return Step[]
function arguments.spelled(steps, nest)
  return walk.map(steps, function(step)
    local spelled = { name = step.name, reason = step.reason, loc = step.loc }
    for position, argument in ipairs(step) do
      if type(argument) == "table" then
        local kind = argument.tag == "var" and "index" or "array"
        argument = directory_of(nest, kind).name_of[argument] or argument.name
      end
      spelled[position] = argument
    end
    return spelled
  end)
end

---What a step's argument at some position must be.
---@param kind StepKind
---@param position integer
---@return string? sort "index", "array", "loop", "count" or "word|word"; nothing if there is no such argument
function arguments.sort(kind, position)
  local last = kind.arguments[#kind.arguments] or ""
  local declared = kind.arguments[position] or last:find("%.%.%.$") and last
  return declared and declared:match("^[^.?]*") or nil
end

---@param sort string
---@return string[]
function arguments.words(sort)
  local words = {}
  for word in sort:gmatch("[^|]+") do table.insert(words, word) end
  return words
end

---How a step is written, such as "vectorise INDEX COUNT".
---@param kind StepKind
---@return string
function arguments.usage(kind)
  local parts = { kind.name }
  for _, declared in ipairs(kind.arguments) do
    local sort, mark = declared:match("^([^.?]*)(.*)$")
    if sort == "count" or sort == "loop" or SUBJECTS[sort] then sort = sort:upper() end
    table.insert(parts, mark == "?" and ("[%s]"):format(sort) or sort .. mark)
  end
  return table.concat(parts, " ")
end

---@param sort string
---@param argument string|integer
---@param nest Stmt
---@return any value, string? problem
local function resolve(sort, argument, nest)
  if SUBJECTS[sort] then
    local known = directory_of(nest, sort)
    if known.named[argument] then return known.named[argument] end
    return nil, ("the loop has no %s '%s'; it has: %s"):format(sort, argument, table.concat(known.names, " "))
  end
  if sort == "loop" then return tostring(argument) end
  if sort == "count" then
    if math.type(argument) == "integer" and argument >= 1 and argument <= LARGEST_COUNT then return argument end
    return nil, ("'%s' is not a whole number from 1 to %d"):format(argument, LARGEST_COUNT)
  end
  for _, word in ipairs(arguments.words(sort)) do
    if word == argument then return word end
  end
  return nil, ("'%s' is not one of %s"):format(argument, sort)
end

---The values that a step's arguments stand for in a nest.
---@param kind StepKind
---@param step Step
---@param nest Stmt
---@return any[]? values, string? problem
function arguments.values(kind, step, nest)
  local missing = kind.arguments[#step + 1]
  if missing and not missing:find("[?.]$") or #step > 0 and not arguments.sort(kind, #step) then
    return nil, ("it is written '%s'"):format(arguments.usage(kind))
  end
  local values = {}
  for position, argument in ipairs(step) do
    local value, problem = resolve(arguments.sort(kind, position) --[[@as string]], argument --[[@as string]], nest)
    if problem then return nil, problem end
    values[position] = value
  end
  return values
end

return arguments
