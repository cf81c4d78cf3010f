-- Inspector and executor for a list of indices. Lists of cells or of active points mostly count up by one, and in such
-- a run the accesses through the list are contiguous. Sorted keys stay the same, and then the updates through them are
-- reductions. What lies between the runs goes as it was written.
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local reduce_run = require("heddle.transform.loop.equal_keys")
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

---@param site LoopSite
---@param loop Stmt
---@param role string
---@return Stmt[]
local function part(site, loop, role)
  return site:schedule(walk.clone { step.marked(loop, { listed = true, outermost = false }) }, role)
end

---What runs a nest whose list counts up by one, if that makes enough accesses contiguous.
---@param site LoopSite
---@param nest Stmt over the run
---@param entry Expr
---@return Stmt[]?
local function rising(site, nest, entry)
  local range, shift = nest.ranges[1], ir.var("shift")
  local has_atomic = walk.find(nest.body, function(stmt) return stmt.tag == "atomic" end)
  if has_atomic or #(nest.carries or {}) > 0 then return nil end
  local body, checks = in_run(nest, entry, ir.add(range.var, shift))
  -- The list itself is one of those before.
  local gained = contiguous_accesses(body, range) - (contiguous_accesses(nest.body, range) - 1)
  if gained < site.machine.runs.fewest_accesses then return nil end
  local function at(expr, position) return walk.substitute(expr, { [range.var] = position }) end
  local stmts = { ir.let(shift, ir.sub(ir.cast(types.i64, at(entry, range.lo)), range.lo)) }
  for _, check in ipairs(checks) do
    ir.append(stmts, ir.perform("evaluate", at(check, range.lo)),
      ir.perform("evaluate", at(check, ir.sub(range.hi, 1))))
  end
  return ir.append(stmts, part(site, ir.with(nest, { body = body }), "run"))
end

---What runs a nest whose list stays the same, if it only makes updates through it.
---@param site LoopSite
---@param nest Stmt over the run
---@param entry Expr
---@return Stmt[]?
local function level(site, nest, entry)
  local range, key = nest.ranges[1], ir.var("key", entry.type)
  local before, loop, after = reduce_run(ir.with(nest, { body = walk.map_exprs(nest.body, function(expr)
    return expr.tag == "load" and ir.key(expr) == ir.key(entry) and ir.expr(key) or nil
  end) }))
  if not (before and loop and effects.of(ir.append({}, before, after)).read[key]) then return nil end
  local first = ir.let(key, walk.substitute(entry, { [range.var] = range.lo }))
  return (walk.clone(ir.append({ first }, before, part(site, loop, "run"), after)))
end

---@type StepKind
return {
  name = "split_runs",
  summary = "finds where a list of indices counts up or stays the same for at least so many entries",
  arguments = { "index", "count" },
  apply = function(site, nest, var, shortest)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local range, tuning = legality.last(site, nest, var), site.machine.runs
    legality.unit_step(site, range)
    if #nest.ranges > 1 then site:refuse("it has other indices") end
    if nest.mapping and nest.mapping.listed then site:refuse("it is one of the versions already") end
    local entry = listed_index(nest, var) or site:refuse("it reads no list of indices at %s", var.name)
    local start, length, stop = ir.var("start"), ir.var("length"), ir.var("stop")
    local function up_to(hi) return ir.with(nest, { ranges = { ir.range(var, start, hi) } }) end
    local run, rise = rising(site, up_to(stop), entry), 1
    if not run then run, rise = level(site, up_to(stop), entry), 0 end
    if not run then site:refuse("too few accesses would become contiguous, and no update a reduction") end

    local done, resume = ir.var("done"), ir.var("resume")
    local stmts = { ir.let(done, range.lo) }
    local hi, first = ir.named(stmts, "last", range.hi), walk.substitute(entry, { [var] = start })
    local most = ir.call("min", ir.sub(hi, start), tuning.longest)
    local gap = rise == 1 and tuning.between or tuning.between_keys
    local between = { ir.let(resume, ir.call("min", ir.add(start, gap), hi)) }
    return ir.append(stmts, ir.stmt("while", { condition = ir.lt(done, hi), body = {
      ir.let(start, ir.expr(done)),
      ir.let(length, ir.intrinsic("run_length", ir.address(first), entry.buffer.strides[1], most, rise)),
      ir.when(ir.le(shortest, length), ir.append({ ir.let(stop, ir.add(start, length)) }, run, ir.set(done, stop)),
        ir.append(between, part(site, up_to(resume), "listed"), ir.set(done, resume))),
    } }))
  end,
}
