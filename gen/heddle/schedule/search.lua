-- Schedules near a known one: for `heddle tune`, and at random for the tests. They need not be legal, since each step
-- checks that itself.
local arguments = require("heddle.schedule.arguments")
local ir = require("heddle.ir")
local notation = require("heddle.schedule.notation")

local search = {}

---@alias Random fun(count: integer): integer from 1 to `count`

---@param loop LoopSchedule
---@param step Step
---@param position integer
---@return string
local function sort_of(loop, step, position)
  for _, kind in ipairs(loop.kinds) do
    if kind.name == step.name then return arguments.sort(kind, position) or "" end
  end
  return ""
end

---A list with one step replaced, or left out.
---@param steps Step[]
---@param at integer
---@param step? Step
---@return Step[]
local function edited(steps, at, step)
  local list = table.move(steps, 1, #steps, 1, {})
  if step then list[at] = step else table.remove(list, at) end
  return list
end

---The lists that differ from one in a count, a word or a missing step.
---@param loop LoopSchedule
---@param steps Step[]
---@param counts fun(count: integer): integer[] what to try in place of a count
---@return Step[][]
local function edits(loop, steps, counts)
  local lists = {}
  for at, step in ipairs(steps) do
    for position, argument in ipairs(step) do
      local sort, values = sort_of(loop, step, position), {}
      if sort == "count" then values = counts(argument --[[@as integer]]) end
      if sort:find("|") then values = arguments.words(sort) end
      for _, value in ipairs(values) do
        if value ~= argument and value ~= 0 then
          table.insert(lists, edited(steps, at, ir.with(step, { [position] = value, reason = false })))
        end
      end
    end
    table.insert(lists, edited(steps, at))
  end
  return lists
end

---Steps for a loop whose alternatives are known. Small counts are likely, so that small arrays reach every path.
---@param loop LoopSchedule
---@param random Random
---@return Step[]
function search.random_steps(loop, random)
  local function counts(count) return { random(3), 1 << random(3), random(9), count // 2, random(count) } end
  local steps = loop.alternatives[random(#loop.alternatives)]
  for _ = 2, random(5) do
    local lists = edits(loop, steps, counts)
    if #lists > 0 then steps = lists[random(#lists)] end
  end
  return steps
end

---A change to one loop of a schedule.
---@class Move
---@field back_end string
---@field loop string
---@field steps Step[]

---@param count integer
---@return integer[]
local function half_and_double(count)
  return { count * 2, count // 2 }
end

---The moves from a section that was surveyed: first other lists for each loop, then small edits to its own.
---@param section Section
---@return Move[]
function search.moves(section)
  local moves, seen = {}, {}
  local function add(loop, lists)
    seen[loop] = seen[loop] or { [notation.steps(loop.steps)] = true }
    for _, steps in ipairs(lists) do
      if not seen[loop][notation.steps(steps)] then
        seen[loop][notation.steps(steps)] = true
        table.insert(moves, { back_end = section.name, loop = loop.name, steps = steps })
      end
    end
  end
  for _, loop in ipairs(section.loops) do add(loop, loop.alternatives or {}) end
  for _, loop in ipairs(section.loops) do add(loop, loop.kinds and edits(loop, loop.steps, half_and_double) or {}) end
  return moves
end

---A schedule with a move made. What it said of the loops inside that one is left to the heuristics again.
---@param schedule KernelSchedule
---@param move Move
---@return KernelSchedule
function search.moved(schedule, move)
  local section, earlier = notation.section(move.back_end), schedule.sections[move.back_end]
  for _, loop in ipairs(earlier and earlier.loops or {}) do
    if not notation.is_within(loop.name, move.loop) then
      section.by_name[loop.name] = loop
      table.insert(section.loops, loop)
    end
  end
  notation.loop(section, move.loop).steps = move.steps
  return ir.with(schedule, { sections = ir.with(schedule.sections, { [move.back_end] = section }) })
end

return search
