-- Loops over the rows of an array of arrays, whose lengths differ.
local expressions = require("tests.fuzz.grammar.expressions")
local values = require("tests.fuzz.grammar.values")

local function rows_of(case, type, outer, inner, written)
  local rows = case:array(type, { outer, inner }, written)
  rows.type = case:array_type(case:array_type(type.name, { inner }), { outer }, "right")
  rows.ragged, rows.private = true, true
  return rows
end

return function(scope)
  local dice, case = scope.dice, scope.case
  local outer, inner = case:fixed(dice:pick { 3, 1, 9, 33, 70 }), { offset = dice:chance(30) }
  table.insert(case.axes, inner)
  local inside = scope:loop({ outer }, true)
  -- The rows' own index is hidden from the rest, since other arrays know nothing of their lengths.
  local along = inside and inside:repeated { inner }
  if not along then return nil end
  local type, written = scope:type(values.NUMBERS), dice:chance(50)
  local rows, j = rows_of(case, type, outer, inner, written), case:fresh "j"
  local row, body = ("%s[%s]"):format(rows.name, inside.own[1].name), ""
  if dice:chance(40) then
    local name = case:fresh "row"
    row, body = name, ("auto %s = %s;\n"):format(name, row)
  end
  local element = values.new(type, values.INPUT, "%s[%s]", row, j)
  if written then
    local value = expressions.combined(element, dice:pick { "+", "*" }, expressions.of(along, type, 1))
    body = ("%s%s (%s in %s) %s = %s;\n")
      :format(body, dice:pick { "for", "forall" }, j, row, element.text, values.fitted(value, type, values.TERM).text)
  end
  if not written or dice:chance(50) then
    local bound = type.unsigned and 2 ^ 64 or values.TERM * values.VOLUME
    body = body .. inside:store(values.new(expressions.accumulator(type), bound, "sum(%s for %s in %s)", element.text,
      j, row))
  end
  inside:close()
  return ("forall (%s) {\n%s}\n"):format(inside:ranges(), body)
end
