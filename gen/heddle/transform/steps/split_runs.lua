-- Inspector and executor for a list of indices. Lists of cells or of active points mostly count up by one, and in such
-- a run the accesses through the list are contiguous. What lies between the runs goes as it was written.
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local simplify = require("heddle.transform.scalar.simplify")
local step = require("heddle.transform.step")
local types = require("heddle.ir.types")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

---@class Mapping
---@field listed? boolean it is one of the versions for a list of indices

---The first element of an `i32` array that each iteration reads at its own index, and that is safe to read ahead.
---@param nest Stmt
---@param var Var
---@return Expr?
local function listed_index(nest, var)
  local found
  walk.exprs(nest.body, function(expr)
    if found or expr.tag ~= "load" or expr.type ~= types.i32 or #expr ~= 1 or expr[1].var ~= var then return end
    local is_safe = expr.buffer.space == "argument" and not (expr.buffer.inner or expr.unchecked or expr.open)
    if is_safe and aliasing.is_steady(expr.buffer, nest.body) then found = expr end
  end)
  return found
end

---A body for when the list holds `index`.
---@param nest Stmt
---@param entry Expr the list's element
---@param index Expr
---@return Stmt[] body
---@return Expr[] checks taken from its start; each holds all along a run if it does at both ends
local function in_run(nest, entry, index)
  local facts, narrow = effects.of(nest.body), ir.cast(types.i32, index)
  local same, checks, body, is_start = { [ir.key(narrow)] = true, [ir.key(index)] = true }, {}, {}, true
  local function replaced(expr)
    if expr.tag == "load" and ir.key(expr) == ir.key(entry) then return narrow end
    if expr.tag == "cast" and expr.type == types.i64 and same[ir.key(expr[1])] then return index end
  end
  for _, written in ipairs(nest.body) do
    local stmt = walk.map_exprs({ written }, replaced)[1]
    is_start = is_start and (stmt.tag == "let" or stmt.tag == "comment")
    local value = stmt.tag == "let" and not facts.written[stmt.var] and stmt.value
    local is_check = is_start and value and value.operation == "checked_base" and same[ir.key(value[1])]
    if value and is_check and not effects.mentions(value, facts.declared) then
      table.insert(checks, value)
      value = value[1]
      stmt = ir.with(stmt, { value = value })
    end
    if value and same[ir.key(value)] then same[ir.key(ir.expr(stmt.var))] = true end
    table.insert(body, stmt)
  end
  return simplify(body), checks
end

---How many different accesses move from an element to its neighbour along a range.
---@param body Stmt[]
---@param range Range
---@return integer
local function contiguous_accesses(body, range)
  local along, seen, count = variation(body, range), {}, 0
  walk.exprs(body, function(expr)
    if expr.tag ~= "load" or seen[ir.key(expr)] then return end
    seen[ir.key(expr)] = true
    if ir.integer(along:address_stride(expr) or ir.yes) == 1 then count = count + 1 end
  end)
  return count
end

---@type StepKind
return {
  name = "split_runs",
  summary = "finds where a list of indices counts up for at least so many entries, and makes those accesses contiguous",
  arguments = { "index", "count" },
  apply = function(site, nest, var, shortest)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local range, tuning = legality.last(site, nest, var), site.machine.runs
    legality.unit_step(site, range)
    if #nest.ranges > 1 or #(nest.carries or {}) > 0 then site:refuse("it has other indices, or carries values") end
    if nest.mapping and nest.mapping.listed then site:refuse("it is one of the versions already") end
    local entry = listed_index(nest, var) or site:refuse("it reads no list of indices at %s", var.name)
    local start, stop, shift = ir.var("start"), ir.var("stop"), ir.var("shift")
    local body, checks = in_run(nest, entry, ir.add(var, shift))
    -- The list itself is one of those before.
    local gained = contiguous_accesses(body, range) - (contiguous_accesses(nest.body, range) - 1)
    if gained < tuning.fewest_accesses then site:refuse("too few accesses would become contiguous") end
    local function at(expr, position) return walk.substitute(expr, { [var] = position }) end
    local function part(stmts, role)
      local loop = ir.with(nest, { ranges = { ir.range(var, start, stop) }, body = stmts })
      return site:schedule(walk.clone { step.marked(loop, { listed = true, outermost = false }) }, role)
    end

    local stmts, turn, ends = { ir.let(stop, range.lo) }, { ir.let(start, ir.expr(stop)) }, {}
    local hi = ir.named(stmts, "last", range.hi)
    local function up_to(count) return ir.add(start, ir.call("min", ir.sub(hi, start), count)) end
    ir.append(turn, ir.let(shift, ir.sub(ir.cast(types.i64, at(entry, start)), start)))
    local limit, next_one = ir.named(turn, "limit", up_to(tuning.longest)), ir.var("next")
    local goes_on = ir.both(ir.lt(next_one, limit),
      ir.eq(ir.cast(types.i64, ir.with(at(entry, next_one), { unchecked = true })), ir.add(next_one, shift)))
    local is_run = ir.var("is_run", types.bool)
    ir.append(turn, ir.let(next_one, ir.add(start, 1)),
      ir.stmt("while", { condition = goes_on, body = { ir.set(next_one, ir.add(next_one, 1)) } }),
      ir.let(is_run, ir.le(shortest, ir.sub(next_one, start))))
    for _, check in ipairs(checks) do
      ir.append(ends, ir.perform("evaluate", at(check, start)), ir.perform("evaluate", at(check, ir.sub(stop, 1))))
    end
    ir.append(turn, ir.set(stop, ir.select(ir.expr(is_run), next_one, up_to(tuning.between))),
      ir.when(is_run, ir.append(ends, part(body, "run")), part(nest.body, "listed")))
    return ir.append(stmts, ir.stmt("while", { condition = ir.lt(stop, hi), body = turn }))
  end,
}
