-- Random statements. A `mute` scope stores to no array, and the first `frozen` variables of a scope belong to the code
-- outside its parallel loop.
local expressions = require("tests.fuzz.grammar.expressions")
local values = require("tests.fuzz.grammar.values")

local statements = {}

local near, of, within, TERM = expressions.near, expressions.of, values.within, values.TERM
local DEEPEST = 6
local ANY

local function any_value(scope, types)
  return near(scope, scope:type(types or values.SCALARS), scope.dice:roll(3) - 1)
end

local function test(scope)
  return expressions.condition(scope, 1).text:match("^%((.*)%)$")
end

function statements.sequence(scope, most, options)
  local texts = {}
  for position = 1, scope.dice:roll(most) do texts[position] = scope.dice:one_of(options or ANY, scope) end
  return table.concat(texts)
end

local function store(scope)
  if scope.mute then return nil end
  local value = any_value(scope)
  return (scope:store(value, scope.dice:chance(30) and scope:type(values.SCALARS) or nil))
end

-- Stores the variables after the first `known` that nothing has read, so that their work can be seen.
function statements.reveal(scope, known)
  local texts = {}
  for position = known + 1, scope.mute and 0 or #scope.variables do
    local variable = scope.variables[position]
    texts[#texts + 1], variable.unread = variable.unread and scope:store(variable) or nil, nil
  end
  return table.concat(texts)
end

function statements.block(scope, most, options)
  local known, arguments = #scope.variables, #scope.case.arguments
  local text = statements.sequence(scope, most or 2, options) .. statements.reveal(scope, known)
  for position = arguments + 1, #scope.case.arguments do
    if scope.case.arguments[position].written then return text end
  end
  return text .. (scope.dice:part(store, scope) or "")
end

local block = statements.block

local function update(scope)
  if scope.mute then return nil end
  local type = scope:type(values.NUMBERS)
  local value, op = values.fitted(any_value(scope), type, 1000), scope.dice:pick { "+", "-", "*" }
  local place = scope:output(type)
  place.array.bound = type.unsigned and 2 ^ type.bits or 2 * (values.INPUT + 1) * (value.bound + 1)
  return ("%s %s= %s;\n"):format(place.text, op, value.text)
end

local function declare(scope)
  local type = scope:type(values.SCALARS)
  if scope.dice:chance(50) then
    local value = any_value(scope)
    return ("const %s %s = %s;\n"):format(value.type.name, scope:variable(value.type, value.bound).text, value.text)
  end
  local value = values.fitted(any_value(scope), type, TERM)
  return ("%s %s = %s;\n"):format(type.name, scope:variable(type, TERM, true).text, value.text)
end

local function assign(scope)
  local targets = {}
  for position = (scope.frozen or 0) + 1, #scope.variables do
    targets[#targets + 1] = scope.variables[position].assignable and scope.variables[position] or nil
  end
  local target = scope.dice:pick(targets)
  if not target then return nil end
  local value = any_value(scope)
  if scope.dice:chance(50) then value = expressions.combined(target, "+", value) end
  target.unread = true
  return ("%s = %s;\n"):format(target.text, values.fitted(value, target.type, TERM).text)
end

function statements.branch(scope, options)
  if scope.depth >= DEEPEST then return nil end
  local text = ("if (%s) {\n%s}"):format(test(scope), block(scope:inner(), 2, options))
  return text .. (scope.dice:chance(35) and (" else {\n%s}\n"):format(block(scope:inner(), 1, options)) or "\n")
end

-- Every branch ends with a store to one place.
local function either_way(scope)
  if scope.mute or scope.depth >= DEEPEST then return nil end
  local type = scope:type(values.SCALARS)
  local place, branches = scope:output(type), {}
  place.array.private = true
  for position = 1, scope.dice:pick { 2, 2, 3 } do
    local inside = scope:inner()
    local before = scope.dice:chance(30) and statements.sequence(inside, 1) or ""
    local value = values.convert(any_value(inside), type, true)
    place.array.bound = math.max(place.array.bound or values.INPUT, value.bound)
    branches[position] = ("{\n%s%s = %s;\n}"):format(before, place.text, value.text)
  end
  for position = 1, #branches - 1 do branches[position] = ("if (%s) %s"):format(test(scope), branches[position]) end
  return table.concat(branches, " else ") .. "\n"
end

local function jump(scope)
  local word = scope.jumps and scope.dice:pick(scope.jumps) or scope.returns
    and "return " .. values.fitted(any_value(scope), scope.returns, TERM).text
  return word and ("if (%s) %s;\n"):format(test(scope), word)
end

-- The scope of a new loop's body, if there is room for one.
function statements.enter(scope, rank, parallel, changes)
  local dice, axes = scope.dice, scope:axes(rank)
  for position = 1, scope.closed and #axes or 0 do axes[position] = scope.case:fixed(dice:roll(4)) end
  local inside = scope.depth < DEEPEST and scope:spend() and scope:loop(axes, parallel, changes)
  if inside then inside.jumps = parallel and { "continue" } or { "continue", "break" } end
  return inside
end

-- A loop that is parallel within one member of a team.
function statements.own_group(scope)
  return scope.level and " by this_thread" or ""
end

function statements.forall(scope)
  local inside = not scope.mute and statements.enter(scope, #scope.indices == 0 and 3 or 2, true)
  if not inside then return nil end
  local body = block(inside, 3)
  inside:close()
  return ("forall (%s)%s {\n%s}\n"):format(inside:ranges(scope), statements.own_group(scope), body)
end

function statements.serial(scope, options)
  local inside = statements.enter(scope, 2, false)
  local body = inside and block(inside, 2, options)
  return body and ("for (%s) {\n%s}\n"):format(inside:ranges(scope), body)
end

local function counted(scope)
  local start = within(of(scope, values.types.i32, 0), 6)
  local inside = scope.depth < DEEPEST and scope:spend() and scope:repeated({ scope.case:fixed(6) }, { mute = true })
  if not inside then return nil end
  local total = scope:variable(scope:type(values.NUMBERS), TERM, true)
  table.insert(inside.variables, total)
  local counter, plain = inside:variable(values.types.i32, 6).text, scope.dice:chance(50)
  inside.jumps = plain and { "break" } or { "break", "continue" }
  local step = values.fitted(expressions.combined(total, "+", any_value(inside)), total.type, TERM)
  local body = ("%s%s = %s;\n"):format(statements.sequence(inside, 1), total.text, step.text)
  total.unread = true
  local format = plain and "T = 1;\ni32 N = S;\nwhile (N > 0) {\nBN--;\n}\n"
    or "T = 1;\nfor (i32 N = S; N > 0; N--) {\nB}\n"
  return (format:gsub("%u", { T = total.type.name .. " " .. total.text, N = counter, S = start.text, B = body }))
end

-- A serial sum, which may be stored as it grows.
local function accumulate(scope)
  local inside = statements.enter(scope, 2, false)
  if not inside then return nil end
  local type = scope:type(values.WIDE)
  local before = scope.dice:chance(30) and statements.sequence(inside, 1) or ""
  local term = values.fitted(any_value(inside, { type }), type, TERM)
  local total = scope:variable(type, TERM * values.VOLUME)
  local shown = not scope.mute and scope.dice:chance(35) and inside:store(total) or ""
  return ("%s %s = 0;\nfor (%s) {\n%s%s += %s;\n%s}\n")
    :format(type.name, total.text, inside:ranges(scope), before, total.text, term.text, shown)
end

-- Each element of a row depends on the one before it.
local function recurrence(scope)
  local inside = not scope.mute and statements.enter(scope, 1, false, { whole = true })
  if not inside then return nil end
  local type, along = scope:type(values.WIDE), inside.own[1]
  local term = values.fitted(any_value(inside, { type }), type, TERM)
  local place, lo, hi = inside:output(type), scope.case:bounds(along.axis)
  place.array.bound = TERM * values.VOLUME + values.INPUT
  return ("for (%s in %s + 1..%s) %s = %s + %s;\n"):format(along.name, lo, hi, place.text,
    place.text:gsub(along.name .. "%f[%D]", "(%0 - 1)"), term.text)
end

-- Declares an array with `keyword` and fills it with a loop that starts with `loop`.
function statements.filled(scope, axes, keyword, loop, group)
  local inside = scope:spend() and scope:loop(axes, true, { whole = true })
  if not inside then return nil end
  local type, name, extents, indices = scope:type(values.NUMBERS), scope.case:fresh "m", {}, {}
  local value = values.fitted(any_value(inside, { type }), type, 1000)
  inside:close()
  for dimension, index in ipairs(inside.own) do
    extents[dimension], indices[dimension] = select(3, scope.case:bounds(index.axis)), index.name
  end
  table.insert(scope.arrays, { name = name, element = type, axes = axes, bound = value.bound, pins = {} })
  local list = table.concat(indices, ", ")
  return ("%s%s %s[%s];\n%s (%s in %s)%s %s[%s] = %s;\n")
    :format(keyword, type.name, name, table.concat(extents, ", "), loop, list, name, group, name, list, value.text)
end

local function local_array(scope)
  local axes = {}
  for position = 1, scope.dice:roll(2) do axes[position] = scope.case:fixed(scope.dice:pick { 2, 3, 4, 5, 8 }) end
  return statements.filled(scope, axes, "", (scope.level or scope.dice:chance(60)) and "for" or "forall", "")
end

local function record_copy(scope)
  local record = not scope.mute and expressions.record(scope)
  local source = record and scope:input(record)
  if not source then return nil end
  local field, name = scope.dice:pick(record.fields), scope.case:fresh "p"
  local value = values.fitted(any_value(scope), field[2], TERM)
  local stored = scope:store(values.new(record, TERM, name))
  return ("%s %s = %s;\n%s.%s = %s;\n%s"):format(record.name, name, source.text, name, field[1], value.text, stored)
end

-- Many iterations update a few elements, or one updates its own and keeps the old value.
local function atomic(scope)
  if scope.closed or not (scope.outermost and scope.outermost.live) or scope.level and scope.level ~= "thread" then
    return nil
  end
  local dice, type = scope.dice, scope:type(values.WIDE)
  local value = values.fitted(any_value(scope, { type }), type, TERM)
  local name = dice:pick(type.float and { "add", "min", "max" } or { "add", "add", "min", "max", "and", "or", "xor" })
  if not scope.mute and dice:chance(30) then
    local place, call = scope:output(type), dice:pick { name .. "(%s, ", "exchange(%s, ", "cas(%s, 2, " }
    place.array.bound, place.array.busy = 2 * TERM + 2 * values.INPUT, scope.outermost
    return ("const %s %s = atomic_%s%s);\n"):format(type.name, scope:variable(type, values.INPUT).text,
      call:format(place.text), value.text)
  end
  local axis = scope.case:fixed(dice:pick { 4, 1, 16, 70 })
  local subscript, bins = scope:anywhere(axis), scope.case:array(type, { axis }, true)
  bins.bound, bins.busy = TERM * values.VOLUME + values.INPUT, scope.outermost
  return ("atomic_%s(%s[%s], %s);\n"):format(name, bins.name, subscript, value.text)
end

-- In these, P is the place and V a value.
local UPDATES = { "P += V;", "P -= V;", "P++;", "P = P + V;", "P = min(P, V);", "P = max(V, P);" }
local WORD_UPDATES = { "P &= V;", "P |= V;", "P ^= V;", "P *= V | 1;" }

-- An update through an index that is data, which acts as an atomic.
local function scatter(scope)
  if scope.mute or not (scope.outermost and scope.outermost.live) or scope.level and scope.level ~= "thread" then
    return nil
  end
  local dice, case, type = scope.dice, scope.case, scope:type(values.WIDE)
  local value = values.fitted(any_value(scope, { type }), type, TERM)
  local key, axis = scope:new_element(values.types.i32, scope.indices), case:fixed(dice:pick { 4, 2, 16, 70, 20011 })
  local bins = case:array(type, { axis }, true)
  bins.bound, bins.busy = values.wraps(type) and 2 ^ type.bits or TERM * values.VOLUME + values.INPUT, scope.outermost
  local place = ("%s[mod(997 * %s + %s, %d)]"):format(bins.name, key.text, scope.outermost.name, axis.fixed)
  local format = dice:pick(values.wraps(type) and dice:chance(50) and WORD_UPDATES or UPDATES)
  -- The two mentions of a place must stay alike.
  bins.is_scattered, bins.is_whole, case.adds_atomically = true, format:find("^P = ") ~= nil, true
  return format:gsub("[PV]", { P = place, V = ("%s(%s)"):format(type.name, value.text) }) .. "\n"
end

local function is_one_threads(scope)
  return not scope.mute and (not scope.level or scope.level == "thread")
end

local function printing(scope)
  local case, last = scope.case, scope.indices[#scope.indices]
  if case.failure or not is_one_threads(scope) then return nil end
  case.prints = true
  return ('if (%s == 2) print("%s prints", %s, "and", %s);\n')
    :format(last and last.name or 2, case.name, any_value(scope, values.REALS).text, test(scope))
end

local function requirement(scope)
  if scope.case.prints or not is_one_threads(scope) then return nil end
  local key = scope:input(values.types.i32)
  if not key then return nil end
  scope.case.failure = "HD_ERR_ARGUMENT"
  return ("require(%s < 5 || %s);\n"):format(key.text, expressions.condition(scope, 1).text)
end

-- A store that leaves out the last index, under a test that one value of that index passes.
local function singled_out(scope)
  local last = not scope.mute and scope.indices[#scope.indices]
  if not last then return nil end
  local inside = scope:inner()
  table.remove(inside.indices)
  if #inside.indices == 0 then inside.indices[1] = { name = "1", axis = scope.case:fixed(2), margin = 0 } end
  local text, array = inside:store(any_value(scope.dice:chance(50) and inside or scope))
  array.busy = scope.outermost
  return ("if (%s == %d) %s"):format(last.name, scope.dice:roll(4), text)
end

local function carrying(scope)
  return require("tests.fuzz.grammar.carries").loop(scope, statements.own_group(scope))
end

local function tiled(scope)
  return not scope.level and require("tests.fuzz.grammar.tiles").loop(scope)
end

statements.store, statements.update, statements.declare, statements.assign = store, update, declare, assign
statements.atomic, statements.scatter = atomic, scatter

ANY = {
  { 0, function() return "" end }, { 20, store }, { 6, update }, { 10, declare }, { 8, assign },
  { 9, statements.branch }, { 4, jump }, { 5, statements.forall }, { 5, statements.serial }, { 3, counted },
  { 6, accumulate }, { 3, recurrence }, { 4, local_array }, { 2, record_copy }, { 3, atomic }, { 3, singled_out },
  { 4, either_way }, { 3, carrying }, { 1, tiled }, { 3, scatter }, { 1, printing }, { 1, requirement },
  { 2, require("tests.fuzz.grammar.arrays").temporary },
}
statements.ANY = ANY

return statements
