-- Other ways to pass a finished kernel its arguments, none of which changes what it computes: one array under two
-- names, an array as an array of arrays, and arguments as the members of a bundle.
local Case = require("tests.fuzz.grammar.case")

local MOST_ROWS = 300

local function word(name) return "%f[%w_]" .. name .. "%f[^%w_]" end

-- Each access to an array that is written gets either name. The harness passes one array where the call allows it.
local function twice(case, body, array)
  local dice = case.dice
  if not array.written or array.ragged or not dice:chance(array.wants_twin and 95 or 25) then return body end
  local twin = case:add {
    name = case:fresh "y", type = array.type, element = array.element, axes = array.axes, written = true, twin = array,
  }
  array.is_doubled = true
  body = body:gsub("\n(" .. word(array.name) .. "%b[]) ([-+*])= ([^\n]*);%f[\n]", function(place, op, value)
    return dice:chance(40) and ("\n%s = %s %s (%s);"):format(place, place, op, value) or nil
  end)
  return (body:gsub(word(array.name) .. "%[", function() return dice:pick { array.name, twin.name } .. "[" end))
end

-- The text before and after the comma that follows so many subscripts.
local function split(list, count)
  local depth = 0
  for position, mark in list:gmatch("()([][(),])") do
    if mark ~= "," then depth = depth + (mark:find("[[(]") and 1 or -1) end
    if mark == "," and depth == 0 then count = count - 1 end
    if count == 0 then return list:sub(1, position - 1), list:sub(position + 2) end
  end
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
  local function rewritten(text)
    return (text:gsub(word(array.name) .. "(%b[])", function(list)
      return ("%s[%s][%s]"):format(array.name, split(rewritten(list:sub(2, -2)), outer))
    end))
  end
  return rewritten(body)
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
    if array.axes then body = case.dice:part(nest, case, case.dice:part(twice, case, body, array), array) end
  end
  return case.dice:part(bundle, case, body)
end
