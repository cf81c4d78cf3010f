-- Random expressions. Each builder takes a scope, the type that is wanted and a depth, and may give another type.
local values = require("tests.fuzz.grammar.values")

local expressions = {}

local types, new, within, LIMIT = values.types, values.new, values.within, values.LIMIT
local ANY

local RECORD = 'record "%s" [=[ %s x[3]; %s id; %s w; ]=]'

function expressions.record(scope)
  local case = scope.case
  if not case.record then
    local x, id, w = scope:type(values.FLOATS), scope.dice:pick(values.INTEGERS), scope:type(values.NUMBERS)
    case.record = {
      name = case:declare("Record", RECORD, x.name, id.name, w.name),
      scalars = x.scalars:rep(3) .. id.scalars .. w.scalars,
      fields = { { "x[0]", x }, { "x[1]", x }, { "x[2]", x }, { "id", id }, { "w", w } },
    }
  end
  return case.record
end

local function scalar_of(scope, element)
  if not (element and element.type.fields) then return element end
  local field = scope.dice:pick(element.type.fields)
  return new(field[2], element.bound, "%s.%s", element.text, field[1])
end

local function literal(scope, type)
  return new(type, 5, "%s(%d)", type.name, scope.dice:roll(5))
end

local function variable(scope)
  local found = scope.dice:pick(scope.variables)
  if found then found.unread = nil end
  return found
end

local function index(scope)
  local found = not scope.leaf and scope.dice:pick(scope.indices)
  return found and new(types.i64, found.axis.fixed or 2 * values.VOLUME, "%s", found.name)
end

local function argument(scope, type)
  return not scope.closed and #scope.case.arguments < 8 and new(type, values.INPUT, "%s", scope.case:scalar(type).name)
end

local function tabulated(scope)
  local entries, axis = {}, scope.case:fixed(scope.dice:pick { 2, 3, 4, 5, 8 })
  if scope.leaf or scope.gathering then return nil end
  for position = 1, axis.fixed do entries[position] = scope.dice:roll(9) - 4 end
  local name = scope.case:declare("table", "constants { %s = { %s } }", table.concat(entries, ", "))
  return new(types.i32, 5, "i32(%s[%s])", name, scope:subscript(axis))
end

local LEAVES = {
  { 1, literal }, { 16, variable }, { 3, index }, { 3, argument }, { 1, tabulated },
  { 14, function(scope) return not scope.leaf and scalar_of(scope, scope:known_element()) end },
  { 16, function(scope, type) return scope.leaf and scope.leaf(type) or scope:input(type) end },
  { 1, function(scope) return not scope.leaf and scalar_of(scope, scope:input(expressions.record(scope))) end },
}

-- Near the wanted type: the same, but for the integers that C promotes and for an occasional mixture.
function expressions.near(scope, type, depth)
  local value = scope.dice:one_of(depth > 0 and ANY or LEAVES, scope, type, depth - 1)
  local mixes = (type.real or not value.type.real) and (value.type.bits < 32 or scope.dice:chance(40))
  return mixes and value or values.convert(value, type)
end

function expressions.of(scope, type, depth, changes)
  return values.convert(expressions.near(changes and scope:inner(changes) or scope, type, depth), type)
end

local near, of = expressions.near, expressions.of

function expressions.combined(a, op, b)
  local type = values.common(a.type, b.type)
  if values.wraps(type) then return new(type, 2 ^ type.bits, "(%s %s %s)", a.text, op, b.text) end
  if op ~= "*" then
    a, b = within(a, LIMIT / 2), within(b, LIMIT / 2)
    return new(type, a.bound + b.bound, "(%s %s %s)", a.text, op, b.text)
  end
  if a.bound * b.bound > LIMIT / 2 then a, b = within(a, 1024), within(b, 1024) end
  return new(type, a.bound * b.bound * (type.real and 2 or 1), "(%s * %s)", a.text, b.text)
end

local function arithmetic(scope, type, depth)
  return expressions.combined(near(scope, type, depth), scope.dice:pick { "+", "*", "-" }, near(scope, type, depth))
end

local function with_literal(scope, type, depth)
  local a = near(scope, type, depth)
  local number = scope.dice:roll(4) + 1
  local text = a.type.real and scope.dice:pick { "%d", "%di" } or a.type.float and scope.dice:pick { "%d", "%d.0" }
    or "%d"
  return expressions.combined(a, scope.dice:pick { "*", "+", "-" }, new(a.type, number, text, number))
end

function expressions.condition(scope, depth)
  local dice, type = scope.dice, scope:type(values.REALS)
  local form = depth > 0 and dice:roll(8) or 1
  if form >= 7 then
    local a, b = expressions.condition(scope, depth - 1), expressions.condition(scope, depth - 1)
    return new(types.bool, 1, dice:pick { "(%s && %s)", "(%s || %s)", "(!%s && %s)", "(%s != %s)" }, a.text, b.text)
  end
  local position = form == 6 and index(scope)
  if position then
    return new(types.bool, 1, dice:pick { "(%s < %d)", "(%s >= %d)", "(%s %% %d == 1)" }, position.text,
      dice:roll(6) + 1)
  end
  local a = within(of(scope, type, math.min(depth, 1) * dice:roll(2) - 1), LIMIT)
  local b = dice:chance(40) and within(of(scope, type, 0), LIMIT).text or dice:roll(4)
  return new(types.bool, 1, "(%s %s %s)", a.text, dice:pick { "<", ">", "<=", ">=", "==", "!=" }, b)
end

local function either(format, a, b, ...)
  local type = values.common(a.type, b.type)
  if not values.wraps(type) then a, b = within(a, LIMIT), within(b, LIMIT) end
  return new(type, values.wraps(type) and 2 ^ type.bits or math.max(a.bound, b.bound), format, a.text, b.text, ...)
end

local function choice(scope, type, depth)
  local test = expressions.condition(scope, depth)
  return either(("(%s ? %%s : %%s)"):format(test.text:gsub("%%", "%%%%")), near(scope, type, depth),
    near(scope, type, depth))
end

local function extreme(scope, type, depth)
  local names = type.float and { "min", "max", "fmin", "fmax" } or { "min", "max" }
  return type.bits >= 32 and not type.real
    and either(scope.dice:pick(names) .. "(%s, %s)", of(scope, type, depth), of(scope, type, depth))
end

-- In these, A is a value, B another, and T their type.
local FLOAT = {
  "abs(A)", "(-A)", "floor(A * 0.5)", "ceil(A / 3)", "round(A * 0.25)", "trunc(A / (abs(B) + 1))",
  "floor(sqrt(abs(A)))", "fmod(A, 3)", "copysign(A, fmax(B, -9) + 0.5)", "fma(A, 1, -1)",
  "round(3 * sin(clamp(A, -4, 4)))", "round(exp(clamp(A, -2, 2)))",
  "round(log(clamp(A, 1, 9)))", "round(3 * tanh(A))", "round(pow(clamp(A, 1, 3), 2))", "round(2 * atan(A))",
  "rint(A * 0.5)", "ldexp(A, 1)", "T(signbit(fmax(A, -9) + 0.5))", "round(tgamma(clamp(A, 1, 4)))",
  "round(lgamma(clamp(A, 1, 6)))", "T(i8(A * 32) / 16)", "T(u32(A * 1073741824) >> 29)",
  "T(floor(8 * random_uniform(3, u64(i64(A)), u64(i64(B)))))", "T(round(random_normal(u64(i64(A)), 9)))",
}
local INTEGER = {
  "(A / 3)", "(A % 5)", "(A >> 1)", "(A & B)", "(A ^ B)", "(A | 1)", "floordiv(A, 4)", "mod(A, 7)", "(A / (B % 3 + 4))",
  "(A % (B % 3 + 4))", "(A >> (B & 3))", "mod(A, B % 3 + 4)", "clamp(A, 1, 5)", "(A >> abs(B))",
  "T(clz(A) & 7)", "T(ctz(A) % 9)",
}
local SIGNED = { "abs(A)", "(-A)", "(~A)", "(B != 0 ? A / B : A)", "floordiv(A, B % 3 - 4)" }
local WRAPPING = { "(A << 3)", "(A << (B & 7))", "(~A)", "(A * 2654435761u)", "(A + popcount(B))", "(A << B)",
  "T(random_bits(u64(B), u64(A)))", "T(bit_cast(u32, f32(A & 1023)))" }
local COMPLEX = { "conj(A)", "(-A)", "(A * 1i)" }

local function formula(scope, type, depth)
  type = values.promoted(type)
  local wraps = values.wraps(type)
  local format = scope.dice:pick(type.real and COMPLEX or type.float and FLOAT
    or scope.dice:chance(30) and (wraps and WRAPPING or SIGNED) or INTEGER)
  local operands, bound = {}, 9
  local text = format:gsub("T", type.name):gsub("[AB]", function(letter)
    operands[letter] = operands[letter] or within(of(scope, type, depth), wraps and math.huge or LIMIT / 4)
    bound = math.max(bound, 2 * operands[letter].bound + 1)
    return operands[letter].text
  end)
  return new(type, wraps and 2 ^ type.bits or bound, "%s", text)
end

local function complex(scope, type, depth)
  if type.real then
    local both = either(type.name .. "(%s, %s)", of(scope, type.real, depth), of(scope, type.real, depth))
    return new(type, both.bound, "%s", both.text)
  end
  if not scope.favourite.real then return nil end
  local value = within(of(scope, scope.favourite, depth), 1024)
  return scope.dice:chance(30) and new(value.type.real, 2 * value.bound ^ 2, "norm(%s)", value.text)
    or values.part(value, scope.dice:pick { "re", "im" })
end

-- A neighbour that may lie outside the array, under a test.
local function guarded(scope, type)
  local along = not (scope.leaf or scope.closed) and scope.indices[#scope.indices]
  if not along then return nil end
  local array, shift = scope.case:array(type, { along.axis }), scope.dice:roll(3)
  local format = scope.dice:pick { "(I + S < X.hi(0) ? X[I + S] : 2)", "(I - S < X.lo(0) ? 1 : X[I - S])" }
  return new(values.promoted(type), array.bound, "%s",
    (format:gsub("[ISX]", { I = along.name, S = shift, X = array.name })))
end

local function call(scope, type, depth)
  if scope.leaf or not scope:spend() then return nil end
  local inside = scope:inner {
    indices = {}, variables = {}, arrays = {}, closed = true, mute = true, frozen = 0, depth = 2,
  }
  inside.jumps, inside.returns, inside.level = nil, type, scope.level and "thread"
  local parameters, arguments = {}, {}
  for position = 1, scope.dice:roll(3) do
    local given = within(of(scope, scope:type(values.SCALARS), depth), values.TERM)
    local own = inside:variable(given.type, values.TERM)
    parameters[position], arguments[position] = given.type.name .. " " .. own.text, given.text
  end
  local body = require("tests.fuzz.grammar.statements").sequence(inside, 2)
  local name = scope.case:declare("func", 'func "%s" { args = "%s", returns = "%s", body = [=[\n%sreturn %s; ]=] }',
    table.concat(parameters, ", "), type.name, body, values.fitted(near(inside, type, 1), type, values.TERM).text)
  return new(type, values.TERM, "%s(%s)", name, table.concat(arguments, ", "))
end

local function extern(scope, _, depth)
  if scope.leaf then return nil end
  local name = scope.case:declare("pick",
    'func "%s" { args = "i64 a, f64 b", returns = "i32", extern = "fuzz_pick", include = "externs.h" }')
  return new(types.i32, 7, "%s(%s, %s)", name, of(scope, types.i64, depth).text, of(scope, types.f64, 0).text)
end

function expressions.accumulator(type)
  return (type.float or type.real) and type or values.wraps(type) and types.u64 or types.i64
end

-- A reduction expression; `by` is its group, if it is dealt.
function expressions.reduction(scope, type, depth, by)
  local dice = scope.dice
  local name = dice:pick(type.real and { "sum" }
    or { "sum", "sum", "sum", "sum", "min", "max", "any", "all", "argmin", "argmax", "product" })
  local axes = scope:axes(name:find("^arg") and 1 or dice:pick { 1, 1, 2 })
  local inside = not (scope.leaf or scope.closed or scope.gathering) and scope:spend() and scope:loop(axes, true)
  if not inside then return nil end
  local term, bound
  if name == "any" or name == "all" then
    term, type, bound = expressions.condition(inside, 1), types.bool, 1
  elseif name == "product" then
    term = new(type, 1, "(%s ? %s(1) : -%s(1))", expressions.condition(inside, 0).text, type.name, type.name)
    type, bound = expressions.accumulator(type), type.unsigned and 2 ^ 64 or 1
  else
    term = within(of(inside, type, math.max(depth, dice:roll(2) - 1)), values.TERM)
    type = name == "sum" and expressions.accumulator(term.type) or name:find("^arg") and types.i64 or term.type
    bound = (name == "min" or name == "max") and math.huge or values.TERM * values.VOLUME
  end
  inside:close()
  return new(type, bound, "%s(%s for %s%s)", name, term.text, inside:ranges(scope), by or "")
end

ANY = {
  { 12, function(scope, type) return scope.dice:one_of(LEAVES, scope, type) end }, { 24, arithmetic },
  { 6, with_literal }, { 5, choice }, { 3, extreme }, { 8, formula }, { 4, complex }, { 2, guarded }, { 2, call },
  { 4, expressions.reduction }, { 1, extern },
  { 1, function(scope, _, depth) return expressions.condition(scope, depth) end },
}

return expressions
