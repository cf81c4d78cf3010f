-- Loops that treat the ends of their ranges specially: by wrapping, clamping or testing their subscripts.
local expressions = require("tests.fuzz.grammar.expressions")
local values = require("tests.fuzz.grammar.values")

-- I is an index; L, H and N are the bounds and extent of its axis; D is a small distance; X is the array.
local SUBSCRIPTS = {
  "I", "max(I - D, L)", "min(H - 1, I + D)", "clamp(I - D, L, H - 1)", "L + (I - L + D) % N", "L + mod(I - L - D, N)",
  "L + (I - L + N - 1) % N", "I == L ? H - 1 : I - 1", "I + 1 == H ? L : I + 1", "I < H - D ? I + D : I",
  "L + min(abs(I - L - D), N - 1)",
}
local TERMS = {
  "X[S]", "X[S]", "X[S]", "(I >= L + D ? X[I - D] : 3)", "(I == L || I >= H - D ? 1 : X[I - 1] + X[I + D])",
  "(I != H - 1 && I > L ? X[I + 1] : 2)", "(I <= L + D - 1 ? 4 : X[I - D])", "(H - I > D ? X[I + D] : 5)",
  "sum(I + b >= L && I + b < H ? X[I + b] : 0 for b in -D..D + 1)", "sum(X[clamp(I + b, L, H - 1)] for b in -1..D + 1)",
}

local function term(scope, array)
  local dice, along = scope.dice, scope.dice:roll(#scope.own)
  local function filled(format, dimension)
    local index = scope.own[dimension]
    local lo, hi, extent = scope.case:bounds(index.axis)
    return (format:gsub("[ILHND]", { I = index.name, L = lo, H = hi, N = extent, D = dice:roll(3) }))
  end
  local text = filled(dice:pick(TERMS):gsub("S", function() return dice:pick(SUBSCRIPTS) end), along)
  return text:gsub("X(%b[])", function(own)
    local subscripts = {}
    for dimension in ipairs(scope.own) do
      subscripts[dimension] = dimension == along and own:sub(2, -2)
        or filled(dice:chance(25) and dice:pick(SUBSCRIPTS) or "I", dimension)
    end
    return ("%s[%s]"):format(array.name, table.concat(subscripts, ", "))
  end)
end

return function(scope)
  local dice, case, axes = scope.dice, scope.case, {}
  for position = 1, dice:pick { 1, 2, 2, 3 } do
    axes[position] = dice:chance(20) and case:fixed(dice:pick { 33, 40, 70 }) or case:open_axis()
  end
  local inside = scope:loop(axes, true)
  if not inside then return nil end
  local type = scope:type(values.WIDE)
  local array, value = case:array(type, axes), expressions.of(inside, type, 0)
  for _ = 1, dice:roll(3) do
    value = expressions.combined(value, "+",
      values.new(type, 7 * values.INPUT, "%s(%s)", type.name, dice:part(term, inside, array)))
  end
  local body, first = inside:store(value), inside.own[#inside.own]
  if dice:chance(30) then
    local lo, hi = case:bounds(first.axis)
    body = dice:pick { "if (I == L || I == H - 1) continue;\n", "if (I > L + 1) ", "if (I + 2 < H && I != L) " }
      :gsub("[ILH]", { I = first.name, L = lo, H = hi }) .. body
  end
  inside:close()
  return ("forall (%s) {\n%s}\n"):format(inside:ranges(dice:chance(20) and scope or nil), body)
end
