-- `while`, both kinds of `for`, and `forall`. A C-style `for` that plainly counts becomes a loop over a range.
local affine = require("heddle.analysis.affine")
local check_scan = require("heddle.front.scans")
local clauses = require("heddle.front.clauses")
local convert = require("heddle.front.conversions")
local copying = require("heddle.front.copying")
local funcs = require("heddle.front.funcs")
local groups = require("heddle.front.groups")
local ir = require("heddle.ir")
local jumps = require("heddle.front.jumps")
local names = require("heddle.front.names")
local ranges = require("heddle.front.ranges")
local scalars = require("heddle.ir.types")
local syntax = require("heddle.front.syntax")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local loops = {}

---Emits a loop's body, with `continue` going to its end.
---@param ctx Context
---@param body Node
---@param targets Jumps where the other jumps go
local function emit_body(ctx, body, targets)
  local label = { name = "next" }
  local stmts = ctx:capture(function() ctx:execute(body) end,
    { jumps = ir.with(targets, { continue = label }), repeats = ctx.hoisted })
  ctx:emit(jumps.block(stmts, label))
end

---Emits what `action` does, in a scope of its own, with `break` going to its end.
---@param ctx Context
---@param action fun(targets: Jumps)
local function breakable(ctx, action)
  local label = { name = "done" }
  local stmts = ctx:capture(function() action(ir.with(ctx.jumps, { ["break"] = label })) end)
  local loop = table.remove(stmts)
  ctx:emit(ir.append(stmts, jumps.block({ loop }, label)))
end

---@param ctx Context
---@param axes Axis[]
---@param fields table
---@param action fun() emits the body
---@param changes? table to the surroundings of the body
---@return Stmt
local function emit_loop(ctx, axes, fields, action, changes)
  local since = ctx.clock
  local body = ctx:capture(function()
    ranges.bind(ctx, axes)
    action()
  end, changes)
  local loop = ranges.loop(ctx, axes, body, since, fields)
  ctx:emit(loop)
  return loop
end

---@param ctx Context
---@param node Node
function loops.ranged(ctx, node)
  local runs = ranges.runs(node.ranges)
  breakable(ctx, function(targets)
    local function nest(level)
      if not runs[level] then return emit_body(ctx, node.body, targets) end
      emit_loop(ctx, ranges.read(ctx, runs[level], true), { loc = ctx:locate(node) }, function() nest(level + 1) end)
    end
    nest(1)
  end)
end

---@param ctx Context
---@param node Node
function loops.forall(ctx, node)
  local _, dependence = ranges.runs(node.ranges)
  if dependence then
    ctx:fail(node, "the bounds of a forall cannot depend on its own index '%s'; nest a second loop in it", dependence)
  end
  local scan
  for _, clause in ipairs(node.clauses) do scan = scan or clause.kind == "scan" and clause end
  local axes = ranges.read(ctx, node.ranges, scan and true)
  if scan and #axes > 1 then ctx:fail(scan, "a scan runs over one index, not %d", #axes) end
  local group = (ctx.league or node.group) and groups.of_loop(ctx, node.group, #axes, #node.clauses > 0, node) or nil
  ctx:parallel(function()
    local carries, scope = clauses.read(ctx, node)
    local fields = { independent = true, carries = carries, group = group, loc = ctx:locate(node) }
    local loop = emit_loop(ctx, axes, fields, function() emit_body(ctx, node.body, { within = "forall" }) end,
      { scope = { names = {}, parent = scope }, dealt = group or ctx.dealt })
    ctx:attempt(node, function() check_scan(ctx, node, loop) end)
    -- A loop by `this_thread` is a plain serial one.
    if node.group and not group then loop.independent, loop.carries = nil, nil end
  end)
end

local DIRECTIONS = { ["<"] = "+", ["<="] = "+", [">"] = "-", [">="] = "-" }

---The parts of `for (T i = lo; i < hi; i += step)` or its mirror image, if the loop has that form and its body assigns
---none of them.
---@param ctx Context
---@param node Node
---@return Node? declarator, Type? type
local function counter_of(ctx, node)
  local setup, test, next = node.setup[1], node.condition, node.next[1]
  if not (setup and setup.tag == "declare" and #setup.declarators == 1 and not setup.qualifier and test and next) then
    return nil
  end
  local counter = setup.declarators[1]
  local type = setup.type and names.type(ctx, setup.type)
  if type ~= scalars.i64 and type ~= scalars.i32 or not counter.value or counter.extents or #node.next > 1
    or not DIRECTIONS[test.op] or test.left.tag ~= "name" or test.left.name ~= counter.name
    or next.op ~= DIRECTIONS[test.op] or next.target.tag ~= "name" or next.target.name ~= counter.name then
    return nil
  end
  local writes, mentions = funcs.writes(ctx.frame.declaration, node.body), syntax.mentions { test.right, next.value }
  for name in pairs(mentions) do
    local binding = ctx:binding(name)
    local value = binding and binding.value or {}
    if writes[name] and not (value.at or value.member) then return nil end
  end
  if writes[counter.name] or mentions[counter.name] then return nil end
  return counter, type
end

---The value of a signed integer that has no side effects and reads nothing that another thread may write.
---@param ctx Context
---@param node Node
---@param reads Expr[] gets the variables and elements that it reads
---@return Expr?
local function plain_bound(ctx, node, reads)
  local value, stmts = ctx:probe(node, function() return ctx:evaluate(node) end)
  if not value or not value.expr or value.type.class ~= "int" then return nil end
  local is_plain = not walk.find(stmts or {}, function(stmt) return not stmt.opens_view end)
  local function visit(part)
    if part.var or part.buffer then table.insert(reads, part) end
    if part.buffer and not part.buffer.read_only and ctx.league then is_plain = false end
  end
  walk.expr(value.expr, visit)
  walk.exprs(stmts or {}, visit)
  return is_plain and value.expr or nil
end

---Whether a store may change what a load reads. Within a parallel statement, two arguments are the same view only
---where both have the same subscripts.
---@param ctx Context
---@param place Expr
---@param load Expr
---@return boolean
local function overwrites(ctx, place, load)
  if not copying.may_alias(place, load) then return false end
  if not ctx.hoisted or place.buffer.array == load.buffer.array or place.buffer.inner then return true end
  for dimension, subscript in ipairs(load) do
    if #place ~= #load or affine.difference(subscript, place[dimension], ctx.definitions) ~= 0 then return false end
  end
  return true
end

---Whether a loop's body changes what its bound reads, under any name.
---@param ctx Context
---@param reads Expr[]
---@param body Stmt[]
---@param since integer
---@return boolean
local function changes_any(ctx, reads, body, since)
  for _, read in ipairs(reads) do
    if (ctx.assigned[read.var] or 0) > since then return true end
    if read.buffer and walk.find(body, function(stmt) return stmt.place and overwrites(ctx, stmt.place, read) end) then
      return true
    end
  end
  return false
end

---Emits a `while` that tests `condition`, which may emit statements, before each turn.
---@param ctx Context
---@param node Node
---@param targets Jumps
---@param condition fun(): Expr
---@param turn fun() emits the body and the step
local function emit_while(ctx, node, targets, condition, turn)
  local body, test = ctx:capture(condition)
  ir.append(body, (ctx:capture(function()
    if #body > 0 then
      local leave = ctx:capture(function() jumps.exit(ctx, "break", node) end, { jumps = targets })
      ctx:emit(ir.when(ir.unary("!", test), leave), node.condition)
      test = ir.yes
    end
    turn()
  end)))
  ctx:emit(ir.stmt("while", { condition = test, body = body }), node)
end

---@param ctx Context
---@param node Node
---@return boolean is_counting
local function counting(ctx, node)
  local counter, type = counter_of(ctx, node)
  local reads, limit = {}, node.condition and node.condition.right
  local step = counter and plain_bound(ctx, limit, reads) and plain_bound(ctx, node.next[1].value, reads)
  if not (counter and type and step) or (ir.integer(step) or 0) < 1 then return false end
  step = ir.cast(scalars.i64, step)
  local op = node.condition.op
  local function bound() return convert.cast(ctx:evaluate(limit), scalars.i64) end
  breakable(ctx, function(targets)
    local first = convert.cast(convert.value(ctx, ctx:evaluate(counter.value), type, counter.value), scalars.i64)
    local axis = { node = counter, step = step }
    if DIRECTIONS[op] == "+" then
      axis = ranges.axis(ctx, counter, first, ir.add(bound(), op == "<=" and 1 or 0), step)
    else
      ranges.descend(ctx, axis, first, ir.add(bound(), op == ">" and 1 or 0))
    end
    local since = ctx.clock
    local body = ctx:capture(function()
      ranges.bind(ctx, { axis })
      axis.index.fits_i32 = type == scalars.i32 or nil
      ctx:binding(counter.name).value = values.scalar(ir.cast(type --[[@as Scalar]], axis.index))
      emit_body(ctx, node.body, targets)
    end)
    if not changes_any(ctx, reads, body, since) then
      return ctx:emit(ranges.loop(ctx, { axis }, body, since, { loc = ctx:locate(node) }))
    end
    local next = copying.new(ctx, scalars.i64, counter.name .. "_next", values.scalar(axis.lo), counter, true).expr
    local index = axis.first and ir.sub(axis.first, next) or next
    emit_while(ctx, node, targets, function() return ir.binary(op, index, bound()) end, function()
      ctx:emit(ir.append({ ir.let(axis.var, next) }, body))
      ctx:set(next, ir.add(next, step), node)
    end)
  end)
  return true
end

---@param ctx Context
---@param node Node
loops["for"] = function(ctx, node)
  if counting(ctx, node) then return end
  breakable(ctx, function(targets)
    for _, setup in ipairs(node.setup) do ctx:execute(setup) end
    emit_while(ctx, node, targets, function()
      return node.condition and convert.truth(ctx, ctx:evaluate(node.condition), node.condition) or ir.yes
    end, function()
      emit_body(ctx, node.body, targets)
      for _, next in ipairs(node.next) do ctx:execute(next) end
    end)
  end)
end

return loops
