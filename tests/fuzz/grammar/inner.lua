-- Loops whose iterations do much by themselves: a sum for each row of a table, a small block, a counter that halves,
-- a window that slides, a sum whose length is data.
local values = require("tests.fuzz.grammar.values")

local inner = {}

local WORDS = { values.types.u32, values.types.u64 }

local function array(case, type, axes, written)
  local made = case:array(type, axes, written, "right")
  made.bound, made.private = 2 ^ type.bits, true
  return made.name
end

-- In these, S is the sum for row C, L a variable, and Y[I] the result. Some sums depend on the steps before.
local TERMS = { "X[I, D] * W[C, D]", "(X[I, D] ^ W[C, D]) + 1", "X[I, D] * W[C, D] + L", "X[I, D] * W[C, D] + Y[I]" }
local USES = { "L = 3 * L + S;", "L = max(L, S);", "Y[I] = 5 * Y[I] + S;", "if (S % 2 == 0) L += S;" }

function inner.search(scope)
  if not scope:spend() then return nil end
  local dice, case, type = scope.dice, scope.case, scope.dice:pick(WORDS)
  local points, rows, depth = case:open_axis(true), case:open_axis(true), case:open_axis(true)
  table.insert(case.nests, { points, rows, depth })
  local text = "forall (I in Y) {\nT L = 1;\nfor (C in W.axis(0)) {\n"
    .. "const T S = T(sum(%s for D in X.axis(1)));\n%s\n}\nY[I] += L;\n}\n"
  return (text:format(dice:pick(TERMS), dice:pick(USES)):gsub("%u", {
    X = array(case, type, { points, depth }), W = array(case, type, { rows, depth }),
    Y = array(case, type, { points }, true), T = type.name, I = case:fresh "i", C = case:fresh "c", D = case:fresh "d",
    L = case:fresh "l", S = case:fresh "s",
  }))
end

local STEPS = {
  "Y[I, J + K % N] += T(K);", "if (X[I, J] % 2 == 0) K /= 2;", "Y[I, J] = 3 * Y[I, J] + X[I, J + K % N];",
}

function inner.block(scope)
  if not scope:spend() then return nil end
  local dice, case, type = scope.dice, scope.case, scope.dice:pick(WORDS)
  local axes, width = { case:open_axis(true), case:open_axis(true) }, dice:pick { 2, 3, 4, 6, 8 }
  table.insert(case.nests, axes)
  local text = "forall (I in Y.axis(0), J in F..Y.extent(1) - N + 1 step N) {\nT B[N];\n"
    .. "for (U in B) B[U] = T(sum(X[I, J + V] * T(U + V) for V in 0..N));\n"
    .. "for (U in B) Y[I, J + U] = B[N - 1 - U];\n"
    .. (dice:chance(40) and "for (i64 K = 20; K > 1; K /= 2) {\n" .. dice:pick(STEPS) .. "\n}\n" or "") .. "}\n"
  return (text:gsub("%u", {
    X = array(case, type, axes), Y = array(case, type, axes, true), T = type.name, N = width, F = dice:roll(3) - 1,
    I = case:fresh "i", J = case:fresh "j", K = case:fresh "k", U = case:fresh "u", V = case:fresh "v",
    B = case:fresh "b",
  }))
end

local WINDOWS = {
  "X[I, K] * X[I, K + J] for K in F..X.extent(1) - J", "X[I, J - K] + T(K) for K in F..J + 1",
  "X[I, K] ^ T(J) for K in F..X.extent(1)", "X[I, K] for K in J..X.extent(1)",
}

function inner.window(scope)
  if not scope:spend() then return nil end
  local dice, case, type = scope.dice, scope.case, scope.dice:pick(WORDS)
  local rows, along = case:open_axis(true), case:open_axis(true)
  table.insert(case.nests, { rows, along, along })
  local text = "forall (I in Y.axis(0), J in 0..Y.extent(1) / 4 * 4) Y[I, J] += T(sum(%s));\n"
  return (text:format(dice:pick(WINDOWS)):gsub("%u", {
    X = array(case, type, { rows, along }), Y = array(case, type, { rows, along }, true), T = type.name,
    F = dice:roll(3) - 1, I = case:fresh "i", J = case:fresh "j", K = case:fresh "k",
  }))
end

local UNEVEN = { "sum(X[K] * L", "sum(X[K] + T(I)", "max(X[K] ^ L", "sum(X[i64(X[K] % T(X.size))]" }

function inner.uneven(scope)
  if not scope:spend() then return nil end
  local dice, case, type = scope.dice, scope.case, scope.dice:pick(WORDS)
  local axis = case:open_axis(true)
  table.insert(case.nests, { axis, axis })
  local text = "forall (I in Y) {\nconst T L = X[I];\n"
    .. "Y[I] += T(%s for K in i64(L %% T(I + 1))..min(I + i64(L %% 5) - 1, X.size)));\n}\n"
  return (text:format(dice:pick(UNEVEN)):gsub("%u", {
    X = array(case, type, { axis }), Y = array(case, type, { axis }, true), T = type.name, I = case:fresh "i",
    K = case:fresh "k", L = case:fresh "l",
  }))
end

return inner
