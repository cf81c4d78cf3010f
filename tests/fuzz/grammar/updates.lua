-- Loops that read and write the same memory again and again. Their integers wrap round, so any order of updates has a
-- defined result, and a wrong order shows.
local expressions = require("tests.fuzz.grammar.expressions")
local values = require("tests.fuzz.grammar.values")

local updates = {}

local WORDS = { values.types.u32, values.types.u64 }
local ANY

local function element(scope)
  return scope:inner({ arrays = scope.rows, closed = true, gathering = not scope.dice:chance(30) }):known_element()
end

local function update(scope)
  local dice, place, other = scope.dice, element(scope), element(scope)
  if not place then return nil end
  local value = expressions.of(scope, place.type, dice:roll(2) - 1)
  if dice:chance(50) then value = expressions.combined(value, dice:pick { "+", "*" }, other) end
  return ("%s %s %s;\n"):format(place.text, dice:pick { "+=", "+=", "=", "*=", "^=" }, value.text)
end

local function block(scope)
  local texts = {}
  for position = 1, scope.dice:roll(2) do texts[position] = scope.dice:one_of(ANY, scope) end
  return table.concat(texts)
end

local function hold(scope)
  local value = expressions.of(scope, scope.rows[1].element, 0)
  if scope.dice:chance(50) then value = element(scope) or value end
  return ("const %s %s = %s;\n"):format(value.type.name, scope:variable(value.type, value.bound).text, value.text)
    .. block(scope)
end

local function serial(scope)
  local dice = scope.dice
  local inside = scope:spend() and scope:loop({ dice:chance(60) and scope.along or scope.case:axis() }, false)
  if not inside then return nil end
  local index, body = inside.own[1], block(inside)
  if not dice:chance(20) then return ("for (%s) {\n%s}\n"):format(inside:ranges(scope), body) end
  local lo, hi = scope.case:bounds(index.axis)
  return ("for (i64 %s = %s - %d; %s >= %s + %d; %s--) {\n%s}\n")
    :format(index.name, hi, index.margin + 1, index.name, lo, index.margin, index.name, body)
end

local function guarded(scope)
  return scope.depth < 5 and ("if %s {\n%s}\n"):format(expressions.condition(scope, 1).text, block(scope:inner()))
end

ANY = { { 0, function() return "" end }, { 10, update }, { 9, serial }, { 2, hold }, { 1, guarded } }

-- Each iteration has rows of its own to work on.
function updates.rows(scope)
  local dice, case = scope.dice, scope.case
  local inside = scope:loop(scope:axes(dice:pick { 1, 1, 2 }), true)
  if not inside then return nil end
  local type = dice:pick(WORDS)
  inside.along, inside.rows, inside.budget = case:axis(), {}, { left = 4 }
  for position = 1, dice:roll(2) do
    local axes, pins, place = {}, {}, dice:roll(#inside.own + 2)
    for dimension = 1, #inside.own + (place <= #inside.own + 1 and 1 or 0) do
      local index = dimension ~= place and inside.own[dimension - (dimension > place and 1 or 0)]
      axes[dimension] = index and index.axis or inside.along
      pins[dimension] = index and { index = index, text = index.name } or nil
    end
    local array = case:array(type, axes, true)
    array.bound, array.pins, inside.rows[position] = 2 ^ type.bits, pins, array
  end
  local body = (dice:part(serial, inside) or "") .. block(inside)
  inside:close()
  return ("forall (%s) {\n%s}\n"):format(inside:ranges(scope), body)
end

-- Every access to one array has the same subscripts, so a call may pass it under two names.
function updates.twins(scope)
  local dice, case = scope.dice, scope.case
  local inside = scope:loop(scope:axes(2), true)
  local across = inside and dice:chance(60) and inside:loop({ case:axis() }, false, { whole = true })
  local point = across or inside
  if not point then return nil end
  local type, axes, names, texts = dice:pick(WORDS), {}, {}, {}
  for dimension, index in ipairs(dice:chance(70) and point.indices or dice:shuffled(point.indices)) do
    axes[dimension], names[dimension] = index.axis, index.name
  end
  local array = case:array(type, axes, true)
  array.private, array.wants_twin = true, true
  local place = values.new(type, 2 ^ type.bits, "%s[%s]", array.name, table.concat(names, ", "))
  local ranges = across and across:ranges()
  for position = 1, dice:roll(3) + 1 do
    local value = expressions.of(point, type, 0, { gathering = true })
    if dice:chance(50) then value = expressions.combined(place, "+", value) end
    local text = ("%s %s %s;\n"):format(place.text, dice:pick { "=", "+=", "*=" }, value.text)
    if dice:chance(20) then text = ("for (%s in 0..3) %s"):format(case:fresh "i", text) end
    if dice:chance(40) then text = text .. point:store(place) end
    texts[position] = across and ("%s (%s) {\n%s}\n"):format(dice:pick { "for", "for", "forall" }, ranges, text) or text
    if across and dice:chance(20) then
      local total = values.new(values.types.u64, 2 ^ 64, "sum(%s for %s)", place.text, ranges)
      texts[position] = texts[position] .. inside:store(total)
    end
  end
  inside:close()
  return ("forall (%s) {\n%s}\n"):format(inside:ranges(scope), table.concat(texts))
end

-- An update through a subscript that no analysis can follow, with the promise that it never repeats.
function updates.unique(scope)
  local inside = scope:loop({ scope.case:axis() }, true)
  local type, index = scope.dice:pick(WORDS), inside.own[1]
  local value, array = expressions.of(inside, type, 1), scope.case:array(type, { index.axis }, true)
  local lo, _, extent = scope.case:bounds(index.axis)
  array.bound = 2 ^ type.bits
  inside:close()
  return ("forall (%s) %s[unique(%s + mod(%s + %s, %s))] += %s;\n"):format(inside:ranges(), array.name, lo, index.name,
    scope.case:scalar(values.types.i32).name, extent, value.text)
end

return updates
