-- Loops with `reduce` and `scan` clauses. A *carry* has a declaration, a clause, and a way to update it; `publish`
-- lets the code after its loop read it.
local expressions = require("tests.fuzz.grammar.expressions")
local statements = require("tests.fuzz.grammar.statements")
local values = require("tests.fuzz.grammar.values")

local carries = {}

local TERM, TOTAL = values.TERM, values.TERM * (values.VOLUME + 1)

local function term(scope, type)
  return values.within(expressions.of(scope, type, scope.dice:roll(2) - 1), TERM).text
end

local function publish_number(carry, scope)
  local variable = values.new(carry.type, carry.bound, "%s", carry.name)
  variable.unread = true
  table.insert(scope.variables, variable)
  return variable
end

local function number(scope)
  local dice, type = scope.dice, scope:type(scope.dice:chance(15) and values.SCALARS or values.WIDE)
  local op = dice:pick(type.real and { "+" } or type.float and { "+", "+", "min", "max" }
    or type.integer and { "+", "+", "+", "min", "max", "&", "|", "^", values.wraps(type) and "*" or nil }
      or { "&&", "||" })
  local name = scope.case:fresh "s"
  local formats = op:find("^m") and { "V = O(V, E);", "V = O(E, V);" } or #op == 2 and { "V = V O E;" }
    or { "V O= E;", "V = V O E;", op == "+" and "V -= E;" or nil }
  return {
    type = type, name = name, op = op, bound = type.unsigned and 2 ^ type.bits or TOTAL, publish = publish_number,
    declaration = ("%s %s = %s;\n"):format(type.name, name, term(scope, type)),
    update = function(inside)
      local value = term(inside, type)
      return (dice:pick(formats)
        :gsub("[VOE]", { V = name, O = op, E = op == "*" and "(" .. value .. " | 1)" or value }))
    end,
  }
end

local function histogram(scope)
  local type, name, axis = scope:type(values.WIDE), scope.case:fresh "h", scope.case:fixed(scope.dice:pick { 2, 3, 8 })
  return {
    name = name, op = "+", declaration = ("%s %s[%d] = 1;\n"):format(type.name, name, axis.fixed),
    update = function(inside) return ("%s[%s] += %s;"):format(name, inside:subscript(axis), term(inside, type)) end,
    publish = function(_, after)
      table.insert(after.arrays, { name = name, element = type, axes = { axis }, bound = TOTAL, pins = {} })
      return publish_number({ type = type, bound = TOTAL, name = ("%s[%d]"):format(name, axis.fixed - 1) }, after)
    end,
  }
end

local function custom(scope)
  local case, type, name = scope.case, scope:type(values.WIDE), scope.case:fresh "r"
  local pair = case:declare("Pair", 'record "%s" [=[ %s least; i64 total; ]=]', type.name)
  local least = case.has_nans and "min(a.least, b.least)" or "a.least < b.least ? a.least : b.least"
  local join = case:declare("join", 'func "%s" { args = "%s a, %s b", returns = "%s", body = [=[ %s ]=] }',
    pair, pair, pair, ("return %s(%s, a.total + b.total);"):format(pair, least))
  return {
    name = name, declaration = ("%s %s = %s(5, 1);\n"):format(pair, name, pair),
    op = case:declare("reducer", 'reducer "%s" { type = "%s", identity = "%s(1000, 0)", join = "%s" }',
      pair, pair, join),
    update = function(inside)
      return ("%s = %s(%s, %s(%s, %s));")
        :format(name, join, name, pair, term(inside, type), term(inside, values.types.i64))
    end,
    publish = function(_, after)
      publish_number({ type = values.types.i64, bound = TOTAL, name = name .. ".total" }, after)
      return publish_number({ type = type, bound = TERM, name = name .. ".least" }, after)
    end,
  }
end

function carries.new(scope)
  return scope.dice:one_of({ { 10, number }, { 2, histogram }, { 2, custom } }, scope)
end

function carries.update(carry, inside)
  local guard = inside.dice:chance(25) and ("if %s "):format(expressions.condition(inside, 0).text) or ""
  return guard .. carry.update(inside) .. "\n"
end

-- Packs the values that pass a test, as the kernel's own statement.
function carries.compaction(scope)
  local inside = scope:loop({ scope.case:axis() }, true)
  local type, count = scope:type(values.NUMBERS), scope.case:fresh "n"
  local test, value = expressions.condition(inside, 1), expressions.of(inside, type, 1)
  if not type.real and scope.dice:chance(70) then
    value = inside:new_element(type, inside.indices)
    test = values.new(values.types.bool, 1, "(%s > 1)", value.text)
  end
  local list = scope.case:array(type, { inside.own[1].axis }, true)
  list.bound = math.max(value.bound, list.bound)
  inside:close()
  publish_number({ type = values.types.i64, bound = TOTAL, name = count }, scope)
  return (("i64 N = 0;\nforall (R) scan(+: N) if T {\nL[O] = V;\nN++;\n}\n")
    :gsub("O", list.axes[1].offset and "L.lo(0) + N" or "N")
    :gsub("%u", { N = count, R = inside:ranges(scope), T = test.text, L = list.name, V = value.text }))
end

-- `changes` are made to the scope of the body, whose other statements come from `options`.
function carries.loop(scope, group, changes, options)
  local dice, scans = scope.dice, not scope.mute and scope.dice:chance(35)
  local inside = not scope.closed and statements.enter(scope, scans and 1 or 2, true, changes)
  if not inside then return nil end
  local list, declarations, clauses, updates = {}, {}, {}, {}
  for position = 1, dice:pick { 1, 1, 1, 2, 3 } do
    local carry = carries.new(scope)
    local kind = scans and (position == 1 or dice:chance(50)) and "scan" or "reduce"
    list[position], declarations[position], carry.kind = carry, carry.declaration, kind
    clauses[kind] = (clauses[kind] and clauses[kind] .. ", " or "") .. carry.op .. ": " .. carry.name
  end
  -- What a scan joins in must not depend on its body, so its updates are built before the rest.
  local body = not scans and dice:chance(50) and statements.block(inside, 2, options) or ""
  for position, carry in ipairs(list) do updates[position] = carries.update(carry, inside) end
  if scans then
    local known = #inside.variables
    for _, carry in ipairs(list) do
      if carry.kind == "scan" then carry:publish(inside) end
    end
    inside.jumps = nil
    body = (dice:chance(40) and statements.block(inside, 1, options) or "") .. statements.reveal(inside, known)
  end
  inside:close()
  for _, carry in ipairs(list) do carry:publish(scope) end
  body = scans and dice:chance(50) and table.concat(updates) .. body or body .. table.concat(updates)
  return ("%sforall (%s)%s%s%s {\n%s}\n"):format(table.concat(declarations), inside:ranges(scope), group,
    clauses.reduce and (" reduce(%s)"):format(clauses.reduce) or "",
    scans and (" scan(%s)"):format(clauses.scan) or "", body)
end

return carries
