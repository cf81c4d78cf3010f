-- Statements on whole arrays: local arrays of run-time size, sections, `swap` and `sort`.
local expressions = require("tests.fuzz.grammar.expressions")
local values = require("tests.fuzz.grammar.values")

local arrays = {}

local TERM, TOTAL = values.TERM, values.TERM * values.VOLUME
local WORDS = { values.types.u32, values.types.u64 }

local function filled_in(format, words) return (format:gsub("%u", words)) end

local function index_names(scope)
  local names = {}
  for dimension, index in ipairs(scope.own) do names[dimension] = index.name end
  return table.concat(names, ", ")
end

local function bounds_of(case, axes)
  local ranges = {}
  for dimension, axis in ipairs(axes) do
    local lo, hi, extent = case:bounds(axis)
    ranges[dimension] = lo == "0" and case.dice:chance(50) and extent or lo .. ".." .. hi
  end
  return table.concat(ranges, ", ")
end

-- A local array, of which a loop may set only some elements, and a second loop that reads it.
function arrays.temporary(scope)
  if scope.mute or scope.closed or scope.level and scope.level ~= "thread" or not scope:spend() then return nil end
  local dice, case = scope.dice, scope.case
  local axes = scope:axes(#scope.indices == 0 and 3 or 1)
  local is_parallel = #scope.indices == 0 or not scope.level and dice:chance(20)
  local first = scope:loop(axes, is_parallel, { whole = dice:chance(70) })
  if not first then return nil end
  local type, name, word = scope:type(values.NUMBERS), case:fresh "m", is_parallel and "forall" or "for"
  local value = values.fitted(expressions.near(first, type, 1), type, TERM)
  local guard = dice:chance(25) and ("if %s "):format(expressions.condition(first, 0).text) or ""
  first:close()
  local text = ("%s %s[%s]%s;\n%s (%s) %s%s[%s] %s %s;\n"):format(type.name, name, bounds_of(case, axes),
    dice:pick { "", "", " = 2" }, word, first:ranges(), guard, name, index_names(first), dice:pick { "=", "=", "+=" },
    value.text)
  local array = { name = name, element = type, axes = axes, pins = {}, bound = TERM + 2 }
  if type.unsigned then array.bound = 2 ^ type.bits end
  table.insert(scope.arrays, array)
  local second = scope:loop(axes, is_parallel)
  local reader = second:inner { arrays = { array }, closed = true }
  local stored = second:store(expressions.combined(reader:known_element(), "+", reader:known_element()))
  second:close()
  return ("%s%s (%s) %s"):format(text, word, second:ranges(), stored)
end

-- Down a column and back up, as a tridiagonal solver goes.
function arrays.sweeps(scope)
  local inside = scope:loop(scope:axes(2), true)
  local down = inside and inside:loop({ scope.case:axis() }, false, { whole = true })
  if not down then return nil end
  local case, type, k = scope.case, scope.dice:pick(WORDS), down.own[1]
  local term, place = expressions.of(down, type, 1), down:output(type)
  place.array.bound, place.array.private = 2 ^ type.bits, true
  local lo, hi = case:bounds(k.axis)
  local body = filled_in([[
T M[L..H];
for (K in L..H) M[K] = (K > L ? 3 * M[K - 1] : 1) + V;
T S = 0;
for (K in reverse(L..H)) {
S = 5 * S + M[K];
P = S;
}
]], { T = type.name, M = case:fresh "m", S = case:fresh "s", K = k.name, L = lo, H = hi,
    V = term.text, P = place.text })
  inside:close()
  return ("forall (%s) {\n%s}\n"):format(inside:ranges(), body)
end

-- Steps of a stencil between two arrays that change places.
function arrays.steps(scope)
  local dice, case, type = scope.dice, scope.case, scope.dice:pick(WORDS)
  local axes = { case:open_axis(), dice:chance(60) and case:axis() or nil }
  local inside = scope:loop(axes, true)
  if not inside then return nil end
  for _, index in ipairs(inside.own) do index.margin = (index.axis.fixed or 3) > 2 and 1 or 0 end
  local u, names = case:array(type, axes, true), index_names(inside)
  local v = dice:chance(30) and case:array(type, axes, true) or { name = case:fresh "m" }
  u.bound, v.bound, u.private, v.private = 2 ^ type.bits, 2 ^ type.bits, true, true
  local value = expressions.of(inside, type, 0)
  for _ = 1, dice:roll(3) do
    local subscripts = {}
    for dimension, index in ipairs(inside.own) do subscripts[dimension] = inside:subscript(index.axis, index) end
    local neighbour = values.new(type, u.bound, "%s[%s]", u.name, table.concat(subscripts, ", "))
    value = expressions.combined(value, "+", neighbour)
  end
  inside:close()
  u.private, v.private = nil, nil
  local declaration = v.axes and "" or ("%s %s[%s] = %s;\n"):format(type.name, v.name, u.name, u.name)
  local steps = dice:chance(50) and dice:roll(4) or case:scalar(values.types.i32).name
  return ("%sfor (%s in 0..%s) {\nforall (%s) %s[%s] = %s;\nswap(%s, %s);\n}\n")
    :format(declaration, case:fresh "t", steps, inside:ranges(), v.name, names, value.text, u.name, v.name)
end

-- A func that takes a row or a column.
function arrays.section(scope)
  local dice, case, type = scope.dice, scope.case, scope:type(values.WIDE)
  local inside = scope:loop({ case:axis() }, true)
  local along = inside and inside:loop({ case:axis() }, false)
  if not along then return nil end
  local axes, subscripts = {}, {}
  for dimension, index in ipairs(dice:shuffled(along.indices)) do
    axes[dimension], subscripts[dimension] = index.axis, index == along.own[1] and ":" or index.name
  end
  local array, total = case:array(type, axes), expressions.accumulator(type)
  array.is_whole = true
  local func = case:declare("func", 'func "%s" { args = "const %s m[*]", returns = "%s", body = [=[ %s ]=] }',
    type.name, total.name, "return sum(m[k] * (mod(k, 3) == 1 ? 2 : 1) for k in m);")
  local stored = inside:store(values.new(total, TOTAL, "%s(%s[%s])", func, array.name, table.concat(subscripts, ", ")))
  inside:close()
  return ("forall (%s) %s"):format(inside:ranges(), stored)
end

function arrays.sort(scope)
  local case, axes = scope.case, { scope.case:axis() }
  local names = { case:array(scope:type(values.REALS), axes, true).name }
  if scope.dice:chance(60) then
    local element = scope.dice:chance(20) and expressions.record(scope) or scope:type(values.SCALARS)
    names[2] = case:array(element, axes, true).name
  end
  return ("sort(%s);\n"):format(table.concat(names, ", "))
end

return arrays
