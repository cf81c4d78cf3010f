-- Other ways to write a finished kernel, none of which changes the sizes of its values or adds a race: one array under
-- two names, an array as an array of arrays or through sections, loops in reverse, and arguments in a bundle.
local Case = require("tests.fuzz.grammar.case")
local text = require("tests.fuzz.grammar.text")

local MOST_ROWS = 100
local word, split = text.word, text.split

-- Each access to an array that is written gets either name. The harness passes one array where the call allows it.
local function twice(case, body, array)
  local dice = case.dice
  if not array.written or array.ragged or array.is_scattered then return body end
  if not dice:chance(array.wants_twin and 95 or 25) then return body end
  local twin = case:add {
    name = case:fresh "y", type = array.type, element = array.element, axes = array.axes, written = true, twin = array,
  }
  array.is_doubled = true
  body = body:gsub("\n(" .. word(array.name) .. "%b[]) ([-+*])= ([^\n]*);%f[\n]", function(place, op, value)
    return dice:chance(40) and ("\n%s = %s %s (%s);"):format(place, place, op, value) or nil
  end)
  return (body:gsub(word(array.name) .. "%[", function() return dice:pick { array.name, twin.name } .. "[" end))
end

-- Rewrites the subscripts of each access to an array.
local function with_accesses(body, array, rewrite)
  return (body:gsub(word(array.name) .. "(%b[])", function(list)
    return array.name .. rewrite(with_accesses(list:sub(2, -2), array, rewrite))
  end))
end

local function nest(case, body, array)
  local rank = #array.axes
  if rank < 2 or array.is_whole or array.is_doubled or array.ragged or not case.dice:chance(20) then return body end
  local outer = case.dice:roll(rank - 1)
  for call = 1, case.calls do
    local rows = 1
    for dimension = 1, outer do rows = rows * Case.extent(array.axes[dimension], call) end
    if rows > MOST_ROWS then return body end
  end
  -- It must not serve as a range, or be asked for the bounds of an inner dimension.
  for after in body:gmatch(word(array.name) .. "()") do
    local asked = tonumber(body:match("^%.%l+%((%d)%)", after) or "")
    if body:find("^%.interior", after) or not body:find("^%[", after) and (asked or rank) >= outer then return body end
  end
  local inner = case:array_type(array.element.name, { table.unpack(array.axes, outer + 1) })
  array.type = case:array_type(inner, { table.unpack(array.axes, 1, outer) }, case.dice:pick { "right", "left" })
  array.is_nested = true
  return with_accesses(body, array, function(list) return ("[%s][%s]"):format(split(list, outer)) end)
end

local function sections(case, body, array)
  local rank, dice = #array.axes, case.dice
  if rank < 2 or array.is_whole or array.is_nested or array.ragged or not dice:chance(10) then return body end
  return with_accesses(body, array, function(list)
    local first, rest = split(list, 1)
    if array.axes[1].fixed or not dice:chance(60) then return "[" .. list .. "]" end
    return ("[:, %s][%s]"):format(rest, first)
  end)
end

local function reverse(case, body)
  return (body:gsub("%f[%w]for %((i%d+) in ([^\n]*)%) {\n", function(index, range)
    if split(range, 1) or range:find(" tile ") or range:find("^reverse") or not case.dice:chance(12) then return nil end
    return ("for (%s in reverse(%s)) {\n"):format(index, range)
  end))
end

local function bundle(case, body)
  for _, argument in ipairs(case.dice:chance(15) and case.arguments or {}) do
    local is_out = argument.written and not argument.axes
    if not (is_out or argument.twin or argument.is_doubled) and case.dice:chance(70) then
      argument.member, body = true, body:gsub(word(argument.name), "g.%0")
    end
  end
  return body
end

return function(case, body)
  for position = 1, #case.arguments do
    local array = case.arguments[position]
    for _, way in ipairs(array.axes and { twice, nest, sections } or {}) do
      body = case.dice:part(way, case, body, array)
    end
  end
  return case.dice:part(bundle, case, case.dice:part(reverse, case, body))
end
