-- Loops over spans. Their lane-by-lane arithmetic comes from the grammar of scalars, with tiles for its leaves.
local expressions = require("tests.fuzz.grammar.expressions")
local values = require("tests.fuzz.grammar.values")

local tiles = {}

local WIDTHS, TERM = { 4, 2, 3, 4, 8, 8, 16, 1 }, values.TERM

local function load(scope, type, spans, written)
  local axes, names = {}, {}
  local indices = written and { table.unpack(scope.indices) } or { table.unpack(spans) }
  if not written and #scope.indices > #scope.own and scope.dice:chance(50) then
    table.insert(indices, scope.dice:roll(#indices + 1), scope.indices[1])
  end
  for dimension, index in ipairs(indices) do
    local shift = not written and index.margin > 0 and scope.dice:pick { "", " + 1", " - 1" } or ""
    axes[dimension], names[dimension] = index.axis, index.name .. shift
  end
  local array = scope.case:array(type, axes, written)
  array.is_whole = true
  if written then array.busy = scope.outermost end
  return values.new(type, array.bound, "%s[%s]", array.name, table.concat(names, ", ")), array
end

-- A tile over the spans of `scope`.
local function leaf(scope, type)
  local dice, spans = scope.dice, scope.own
  local form = dice:roll(8)
  if form == 8 and #spans == 2 then
    local turned = load(scope, type, { spans[2], spans[1] })
    return values.new(type, turned.bound, "transpose(%s)", turned.text)
  elseif form == 7 and #spans == 2 and type.bits >= 32 then
    return values.new(type, 2 * values.INPUT ^ 2, "outer(%s, %s)", load(scope, type, { spans[1] }).text,
      load(scope, type, { spans[2] }).text)
  elseif form >= 7 and #spans == 1 then
    local pool = scope.case:array(type, { scope.case:fixed(8) })
    pool.is_whole = true
    return values.new(type, pool.bound, "%s[%s & 7]", pool.name, load(scope, dice:pick(values.INTEGERS), spans).text)
  end
  return (load(scope, type, spans))
end

local function lanewise(scope, type)
  local rest = expressions.of(scope, type, scope.dice:roll(3) - 1, { leaf = function(own) return leaf(scope, own) end })
  return expressions.combined(leaf(scope, type), scope.dice:pick { "+", "*", "-" }, rest)
end

local function tile_type(scope, type)
  local shape = {}
  for dimension, span in ipairs(scope.own) do shape[dimension] = span.width end
  return scope.case:declare("Tile", 'tile "%s" { type = "%s", shape = { %s }, layout = "%s" }', type.name,
    table.concat(shape, ", "), scope.dice:pick { "right", "left" })
end

local function spans(scope, count, parallel)
  local axes = {}
  for position = 1, count do axes[position] = scope.case:axis() end
  local inside = scope:loop(axes, parallel)
  local width = scope.dice:pick(WIDTHS)
  for _, span in ipairs(inside and inside.own or {}) do span.width = width end
  return inside
end

local function store(scope, value, op)
  local place, array = load(scope, value.type, scope.own, true)
  array.bound = op and value.type.unsigned and 2 ^ 64 or value.bound + values.INPUT
  return ("%s %s= %s;\n"):format(place.text, op or "", value.text)
end

local function elementwise(scope, type)
  local value, name = values.within(lanewise(scope, type), values.LIMIT), scope.case:fresh "t"
  local form = scope.dice:roll(4)
  if form <= 2 then return store(scope, value, form == 2 and "+" or nil) end
  return ("%s %s = %s;\n%s"):format(form == 3 and "auto" or tile_type(scope, value.type), name, value.text,
    store(scope, values.new(value.type, value.bound, name)))
end

local function product(scope, type)
  local deep = spans(scope, 1, false)
  if not deep then return nil end
  local k, i, j = deep.own[1], scope.own[1], scope.own[2]
  local plain = scope:inner { indices = scope.own }
  local a, b = load(plain, type, { i, k }), load(plain, type, { k, j })
  local wide, name = expressions.accumulator(type), scope.case:fresh "t"
  return ("%s %s = 0;\nfor (%s tile %d) %s += %s @ %s;\n%s")
    :format(tile_type(scope, wide), name, deep:ranges(), k.width,
    name, a.text, b.text, store(scope, values.new(wide, TERM * values.VOLUME, name)))
end

-- Reduces each tile to a number, and those to one.
local function total(scope, type, outer)
  local value = values.within(lanewise(scope, type), TERM)
  local op = value.type.real and "+" or scope.dice:pick { "+", "max", "+" }
  local wide = op == "+" and expressions.accumulator(value.type) or value.type
  local name = outer:variable(wide, TERM * values.VOLUME).text
  local reduced = (#scope.own == 2 and op == "+" and scope.dice:pick { "sum(%s)", "sum(sum(%s, 0))", "sum(sum(%s, 1))" }
    or op == "+" and "sum(%s)" or "max(%s)"):format(value.text)
  scope.before, scope.clause = ("%s %s = 0;\n"):format(wide.name, name), (" reduce(%s: %s)"):format(op, name)
  return (op == "+" and "%s += %s;\n" or "%s = max(" .. name .. ", %s);\n"):format(name, reduced)
end

function tiles.loop(scope)
  local inside = not scope.mute and #scope.indices <= 1 and scope:spend() and spans(scope, scope.dice:roll(2), true)
  if not inside then return nil end
  local type, width = scope:type(values.NUMBERS), inside.own[1].width
  if #inside.own == 2 and scope.dice:chance(60) then
    inside.own[2].width = scope.dice:pick(WIDTHS)
    width = tile_type(inside, type)
  end
  local body = scope.dice:one_of({ { 5, elementwise }, { 4, product }, { 2, total } }, inside, type, scope)
  inside:close()
  local ranges = inside:ranges()
  -- A width belongs to one range, while a type covers the last indices.
  if math.type(width) then ranges = ranges:gsub("( in .-)(, i%d+ in )", "%1 tile " .. width .. "%2") end
  return ("%sforall (%s tile %s)%s {\n%s}\n"):format(inside.before or "", ranges, width, inside.clause or "", body)
end

return tiles
