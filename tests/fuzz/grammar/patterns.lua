-- The loop nests that targets have strategies for, which a general grammar would seldom hit on: contractions,
-- transposes, stencils, and batches of small problems.
local expressions = require("tests.fuzz.grammar.expressions")
local statements = require("tests.fuzz.grammar.statements")
local values = require("tests.fuzz.grammar.values")

local patterns = {}

local function operand(scope, type, indices, written, layout)
  local axes, names = {}, {}
  for dimension, index in ipairs(indices) do axes[dimension], names[dimension] = index.axis, index.name end
  local array = scope.case:array(type, axes, written, layout)
  return values.new(type, array.bound, "%s[%s]", array.name, table.concat(names, ", ")), array
end

local function axes_of(scope, count, open)
  local axes = {}
  for position = 1, count do axes[position] = open and scope.case:open_axis() or scope.case:axis() end
  return axes
end

local function nest(scope, inside, body)
  local first, last = inside.own[1].name, inside.own[#inside.own].name
  if scope.dice:chance(15) then
    body = ("if (%s %s %s) {\n%s}\n")
      :format(last, scope.dice:pick { "<", "<=", ">=", "!=" }, first == last and 5 or first, body)
  end
  inside:close()
  return ("forall (%s) {\n%s}\n"):format(inside:ranges(scope.dice:chance(20) and scope or nil), body)
end

-- A value that is stored as it is, or after some more arithmetic.
local function finish(inside, value)
  if inside.dice:chance(40) then
    value = expressions.combined(value, inside.dice:pick { "+", "-" }, expressions.near(inside, value.type, 1))
  end
  return inside:store(value)
end

function patterns.contraction(scope)
  local dice, open = scope.dice, scope.dice:chance(40)
  local inside = scope:loop(axes_of(scope, dice:pick { 2, 2, 2, 3, 3, 1 }, open), true, { whole = dice:chance(85) })
  local deep = inside and inside:loop(axes_of(scope, dice:pick { 1, 1, 1, 2 }, open), true, { whole = true })
  if not deep then return nil end
  local type, sides = scope:type(values.NUMBERS), { { table.unpack(deep.own) }, { table.unpack(deep.own) } }
  for position, index in ipairs(dice:shuffled(inside.own)) do
    local side = position <= 2 and position or dice:roll(3)
    if side ~= 2 then table.insert(sides[1], index) end
    if side ~= 1 then table.insert(sides[2], index) end
  end
  local a, b = operand(deep, type, dice:shuffled(sides[1])), operand(deep, type, dice:shuffled(sides[2]))
  local term = expressions.combined(a, "*", b)
  if dice:chance(20) then
    term = values.within(expressions.combined(term, "+", expressions.of(deep, type, 0)), values.TERM)
  end
  deep:close()
  local bound = values.wraps(term.type) and 2 ^ 64 or values.TERM * values.VOLUME
  local total = values.new(expressions.accumulator(term.type), bound, "")
  local ranges, form = deep:ranges(), dice:roll(4)
  if form == 4 then
    local place = inside:output(total.type)
    place.array.bound = total.bound + values.INPUT
    return nest(scope, inside, ("for (%s) %s += %s;\n"):format(ranges, place.text, term.text))
  elseif form == 3 then
    local start = dice:chance(40) and values.fitted(expressions.of(inside, type, 1), total.type, values.TERM).text
      or "0"
    total.text = scope.case:fresh "s"
    return nest(scope, inside, ("%s %s = %s;\nfor (%s) %s += %s;\n%s")
      :format(total.type.name, total.text, start, ranges, total.text, term.text, finish(inside, total)))
  end
  local implied = form == 2 and #deep.own == 1
  total.text = ("sum(%s for %s)"):format(term.text, implied and deep.own[1].name or ranges)
  return nest(scope, inside, finish(inside, total))
end

-- A product with its sum's loop in the middle.
function patterns.by_rows(scope)
  local dice, type = scope.dice, scope:type(values.FLOATS)
  local inside = scope:loop(axes_of(scope, 1), true)
  local deep = inside and inside:loop(axes_of(scope, 1), false)
  local across = deep and deep:loop(axes_of(scope, 1), false)
  if not across then return nil end
  local i, k, j = table.unpack(across.indices)
  local a, b = operand(deep, type, dice:shuffled { i, k }), operand(deep, type, dice:shuffled { k, j })
  local place, array = operand(deep, type, dice:shuffled { i, j }, true)
  array.bound = values.TERM * values.VOLUME
  local format = dice:pick { "", "for (J) C = 0;\n", "for (J) C *= 3;\n" }
    .. dice:pick { "for (K) for (J) C += A * B;\n", "for (K) {\nconst auto a = A;\nforall (J) C -= B * a;\n}\n" }
  return nest(scope, inside,
    (format:gsub("%u", { J = across:ranges(), K = deep:ranges(), A = a.text, B = b.text, C = place.text })))
end

function patterns.convolution(scope)
  local dice, case, type = scope.dice, scope.case, scope:type(values.WIDE)
  local inside = scope:loop(axes_of(scope, dice:roll(3)), true)
  local width, scale = dice:pick { 3, 2, 5 }, dice:pick { 1, 1, 2 }
  local deep = inside and inside:loop({ case:axis(), case:fixed(width) }, true, { whole = true })
  if not deep then return nil end
  local last, channel, shift = inside.own[#inside.own], deep.own[1], deep.own[2]
  local window = {
    axis = case:scaled(last.axis, scale, width), name = ("%d * %s + %s"):format(scale, last.name, shift.name),
  }
  local image = operand(deep, type, #inside.own == 3 and { channel, inside.own[2], window } or { channel, window })
  local filter = operand(deep, type, #inside.own > 1 and { inside.own[1], channel, shift } or deep.own)
  deep:close()
  return nest(scope, inside, finish(inside, values.new(expressions.accumulator(type), values.TERM * values.VOLUME,
    "sum(%s * %s for %s)", filter.text, image.text, deep:ranges())))
end

-- Works on the indices of one colour.
function patterns.coloured(scope)
  local dice, inside = scope.dice, scope:loop(axes_of(scope, scope.dice:roll(3), true), true)
  if not inside then return nil end
  local terms = { dice:roll(5) - 3 }
  for _, index in ipairs(inside.own) do table.insert(terms, index.name) end
  local test = dice:pick { "(%s) %% 2", "(%s) %% 3", "mod(%s, 2)", "((%s) & 3)" }:format(table.concat(terms, " + "))
  local wanted = dice:chance(50) and dice:roll(4) - 2 or scope.case:scalar(values.types.i32).name .. " % 3"
  local body = ("if (%s == %s) {\n%s}\n"):format(test, wanted, statements.block(inside:inner(), 1))
  inside:close()
  return ("forall (%s) %s"):format(inside:ranges(), body)
end

-- Arithmetic on bytes that cover their whole range.
function patterns.pixels(scope)
  local dice, inside = scope.dice, scope:loop(axes_of(scope, scope.dice:roll(2), true), true)
  if not inside then return nil end
  local function byte()
    local type = dice:pick { values.types.u8, values.types.u8, values.types.i8 }
    local weight = dice:pick { 1, 2, 77, 127, 150, 257 }
    return values.new(values.types.i32, 255 * weight, "(%s(%s * %d) * %d)", type.name,
      operand(inside, type, inside.own).text, dice:pick { 51, 37, 85 }, weight)
  end
  local value = expressions.combined(byte(), dice:pick { "+", "-" }, byte())
  local format = dice:pick { "(%s >> 8)", "clamp(%s, 0, 255)", "(abs(%s) / 3)", "(%s > 9000 ? 1 : 2)", "max(%s, 100)" }
  return nest(scope, inside, (inside:store(values.new(value.type, value.bound, format, value.text), values.types.u8)))
end

-- So many updates to a few elements that private copies of those pay.
function patterns.histogram(scope)
  local axis = scope.case:open_axis()
  local inside = scope:loop({ axis }, true)
  if not inside then return nil end
  axis.is_long = true
  return nest(scope, inside, statements.sequence(inside, 2, { { 3, statements.scatter }, { 2, statements.atomic } }))
end

function patterns.transpose(scope)
  local inside = scope:loop(axes_of(scope, scope.dice:pick { 2, 2, 3, 4 }, scope.dice:chance(70)), true)
  if not inside then return nil end
  local type = scope:type(values.SCALARS)
  if not scope.dice:chance(35) then
    return nest(scope, inside, finish(inside, (operand(inside, type, scope.dice:shuffled(inside.own)))))
  end
  local copy, source = operand(inside, type, inside.own, true, "right"), operand(inside, type, inside.own, true, "left")
  return nest(scope, inside, ("%s = %s;\n%s = 1;\n"):format(copy.text, source.text, source.text))
end

-- Sums or recurrences down the columns of an array that is stored by rows.
function patterns.columns(scope)
  local inside = scope:loop(axes_of(scope, 1, true), true)
  local down = inside and inside:loop(axes_of(scope, 1, true), false)
  if not down then return nil end
  local type, cell = scope:type(values.WIDE), { down.own[1], inside.own[1] }
  local total = values.new(type, values.INPUT * values.VOLUME, scope.case:fresh "s")
  local step = ("%s += %s;\n"):format(total.text, operand(down, type, cell, false, "right").text)
  if scope.dice:chance(50) then
    local place, array = operand(down, type, cell, true, "right")
    array.bound, array.private = total.bound, true
    step = ("%s%s = %s;\n"):format(step, place.text, total.text)
  end
  return nest(scope, inside,
    ("%s %s = 0;\nfor (%s) {\n%s}\n%s"):format(type.name, total.text, down:ranges(), step, inside:store(total)))
end

function patterns.stencil(scope)
  local dice = scope.dice
  local inside = scope:loop(axes_of(scope, dice:pick { 2, 3, 3, 1 }, true), true)
  if not inside then return nil end
  local type, layout, margin = scope:type(values.WIDE), dice:pick { "right", "left" }, dice:pick { 1, 1, 2 }
  local value = operand(inside, type, inside.own, false, layout)
  local centre = value.text
  for _, index in ipairs(inside.own) do
    index.margin = margin
    for _, sign in ipairs { " - ", " + " } do
      local text = centre:gsub(index.name .. "%f[%D]", "%0" .. sign .. dice:roll(margin))
      value = expressions.combined(value, dice:pick { "+", "-" }, values.new(type, values.INPUT, "%s", text))
    end
  end
  if dice:chance(30) then value = expressions.combined(value, "*", expressions.of(inside, type, 1)) end
  local place, array = operand(inside, type, inside.own, true, layout)
  array.bound = value.bound
  return nest(scope, inside, ("%s = %s;\n"):format(place.text, value.text))
end

-- Each iteration has a few rows of its own, of fixed extents.
function patterns.batch(scope)
  local dice, inside = scope.dice, scope:loop(axes_of(scope, 1, true), true)
  if not inside then return nil end
  local type, axes, body = scope:type(values.NUMBERS), {}, {}
  for position = 1, dice:roll(2) do axes[position] = scope.case:fixed(dice:pick { 2, 3, 4, 5, 8 }) end
  local rows = inside:loop(axes, false, { whole = true })
  if not rows then return nil end
  local element, source = operand(rows, type, rows.indices)
  inside.arrays = { source, source }
  body[1] = dice:chance(50) and statements.filled(inside, axes, "", "for", "") or ""
  rows.arrays = inside.arrays
  body[2] = rows:store(expressions.combined(element, "+", expressions.near(rows, type, 2)))
  return nest(scope, inside, ("%sfor (%s) %s"):format(body[1], rows:ranges(), body[2]))
end

return patterns
