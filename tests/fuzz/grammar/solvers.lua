-- Many loops on a few arrays, which may share launches: rows of them, and serial loops round them with totals between.
local values = require("tests.fuzz.grammar.values")

local solvers = {}

local WORDS = { values.types.u32, values.types.u64 }

-- In these, A, B and C are different arrays over L..H, and S is a variable.
local UPDATES = {
  "forall (I in L..H) A[I] = 3 * A[I] + B[I] + S;",
  "forall (I in L..H) A[I] += 5 * B[H - 1 - I + L] + C[I];",
  "forall (I in L + 1..H) A[I] += 7 * B[I - 1] + 1;",
  "forall (I in L + 1..H) A[I] = 9 * A[I] + B[I];",
  "forall (I in L..H - 1) A[I + 1] ^= B[I + 1] + 3;",
  "forall (I in L..H) A[I] += B[L] * 11;",
}
local SERIAL = {
  "S = 3 * S + sum(A[I] ^ B[I] for I in L..H);",
  "forall (I in L..H) reduce(+: S) { A[I] += B[I]; S += A[I]; }",
  "if (H > L) S += A[H - 1];",
  "if (H > L) A[H - 1] += S;",
  "if (S % 7 == 0) break;",
}

-- Three arrays on one axis, which have the type of those that they are `like`.
local function field_names(case, type, like)
  local axis, names, array_type = case:open_axis(true), {}, like and like.array_type
  for position = 1, 3 do
    local array = case:array(type, { axis }, true)
    array_type = array_type or array.type
    array.type, array.bound, names[position] = array_type, 2 ^ type.bits, array.name
  end
  return { names = names, array_type = array_type, L = "0", H = names[1] .. ".extent(0)" }
end

local function statement(case, template, fields, order, variable)
  local names = fields.names
  return template:gsub("%u", {
    A = names[order[1]], B = names[order[2]], C = names[order[3]], L = fields.L, H = fields.H, S = variable,
    I = case:fresh "i",
  }) .. "\n"
end

-- One or two sequences of loops, each on several sets of arrays, one set after another or in turns.
function solvers.row(scope)
  if not scope:spend() then return nil end
  local dice, case, type = scope.dice, scope.case, scope.dice:pick(WORDS)
  local kinds, sets, lines = {}, {}, {}
  for kind = 1, dice:roll(2) do
    kinds[kind] = {}
    for step = 1, dice:roll(3) do kinds[kind][step] = { dice:pick(UPDATES), dice:shuffled { 1, 2, 3 } } end
  end
  for set = 1, dice:pick { 2, 3, 4, 4 } do
    local fields = field_names(case, type, sets[1] and dice:chance(90) and sets[1].fields)
    sets[set] = { fields = fields, steps = dice:pick(kinds), scalar = case:scalar(type).name }
  end
  local in_turns = dice:chance(30)
  for outer = 1, 4 do
    for inner = 1, 4 do
      local set = sets[in_turns and inner or outer]
      local step = set and set.steps[in_turns and outer or inner]
      table.insert(lines, step and statement(case, step[1], set.fields, step[2], set.scalar) or "")
    end
  end
  return table.concat(lines)
end

function solvers.iteration(scope)
  if not scope:spend() then return nil end
  local dice, case, type = scope.dice, scope.case, scope.dice:pick(WORDS)
  local fields, variable, turn, lines = field_names(case, type), case:fresh "s", case:fresh "t", {}
  local function add(templates)
    local text = statement(case, dice:pick(templates), fields, dice:shuffled { 1, 2, 3 }, variable)
    table.insert(lines, dice:chance(20) and ("if (%s %% 2 == 0) {\n%s}\n"):format(turn, text) or text)
  end
  add(UPDATES)
  for _ = 1, dice:roll(4) do add(dice:chance(60) and UPDATES or SERIAL) end
  local body = table.concat(lines)
  local is_straight = not body:find("break") and dice:chance(30)
  local head = (is_straight and "const i64 %s = %d;\n{" or "for (%s in 0..%d) {"):format(turn, 1 + dice:roll(5))
  return ("%s %s = 1;\n%s\n%s}\n%s"):format(type.name, variable, head, body,
    statement(case, UPDATES[1], fields, { 1, 2, 3 }, variable))
end

return solvers
