-- Reduction expressions: an accumulator, and loops that carry it. An index with no range takes one from the
-- dimensions that it indexes alone.
local accumulators = require("heddle.front.accumulators")
local carry = require("heddle.ir.carry")
local convert = require("heddle.front.conversions")
local effects = require("heddle.ir.effects")
local groups = require("heddle.front.groups")
local ir = require("heddle.ir")
local names = require("heddle.front.names")
local ranges = require("heddle.front.ranges")
local scalars = require("heddle.ir.types")
local storage = require("heddle.front.storage")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local reductions = {}

---Emits the update of `argmin` or `argmax`: the lowest index among ties wins, and the first NaN over any number.
---@param ctx Context
---@param name string
---@param term Value
---@param axis Axis
---@param node Node
---@return Accumulator accumulator its `first` is for the best value
---@return Var position
local function search(ctx, name, term, axis, node)
  local type = types.promoted(values.real(ctx, term, node.value).type) --[[@as Scalar]]
  local best, position = ctx:variable("best", type, node), ctx:variable(name, scalars.i64, node)
  local function take(value, index)
    local tie = ir.lt(index, position)
    local wins = ir.either(ir.binary(name == "argmin" and "<" or ">", value, best), ir.both(ir.eq(value, best), tie))
    if type.class == "float" then
      wins = ir.either(wins, ir.both(ir.call("isnan", value), ir.either(ir.unary("!", ir.call("isnan", best)), tie)))
    end
    wins = ctx:let("better", wins, node)
    ctx:set(ir.expr(best), ir.select(wins, value, best), node)
    ctx:set(ir.expr(position), ir.select(wins, index, position), node)
  end
  ctx.mutable[best], ctx.mutable[position] = true, true
  take(values.hold(ctx, values.scalar(convert.cast(term, type)), "candidate", node).expr, axis.var)
  local others = { ir.with(best, { name = "best_other" }), ir.with(position, { name = name .. "_other" }) }
  local worst = carry.identity(name:sub(4), type)
  local joined = {
    kind = "reduce", op = name, parts = { best, position }, others = others,
    reset = { ir.set(best, worst), ir.set(position, math.maxinteger) },
    join = ctx:capture(function() take(others[1], others[2]) end),
  }
  local variable = storage.value(type, best)
  return { variable = variable, carries = { joined }, first = values.scalar(worst) }, position
end

---@param dimension IndexedDimension
---@return string
local function show(dimension)
  return ("dimension %d of '%s'"):format(dimension.number, dimension.array)
end

---Takes the range of an index from its dimensions, preferring a fixed one, and checks that the others agree.
---@param ctx Context
---@param axis Axis
---@param dimensions IndexedDimension[]
local function agree(ctx, axis, dimensions)
  local chosen, name, seen = dimensions[1], axis.node.name, {}
  for _, dimension in ipairs(dimensions) do
    if ir.integer(dimension.extent) and not ir.integer(chosen.extent) then chosen = dimension end
  end
  local function same(a, b) return ir.key(a) == ir.key(b) and ir.yes or ir.eq(a, b) end
  for _, other in ipairs(dimensions) do
    local fits = ir.both(same(chosen.lo, other.lo), same(chosen.extent, other.extent))
    if fits.value == false then
      ctx:fail(other.node, "the dimensions that give '%s' its range differ: %s has %d elements, and %s has %d", name,
        show(chosen), chosen.extent.value, show(other), other.extent.value)
    elseif not seen[ir.key(fits)] then
      seen[ir.key(fits)] = true
      local message = ("the dimensions that give '%s' its range differ: %s runs over \0..\0, and %s over \0..\0")
      ctx:check(other.node, fits, "HD_ERR_BOUNDS",
        (message:format(name, show(chosen), show(other)):gsub("[%%\0]", { ["%"] = "%%", ["\0"] = "%d" })),
        { chosen.lo, ir.add(chosen.lo, chosen.extent), other.lo, ir.add(other.lo, other.extent) })
    end
  end
  axis.lo, axis.hi = chosen.lo, ir.add(chosen.lo, chosen.extent)
end

---Takes from `body` the statements that open inner arrays and depend on nothing else in it, nor on `inside`.
---@param body Stmt[]
---@param inside table<Var, boolean> on return it holds all that the rest of `body` declares too
---@return Stmt[] views, Stmt[] rest
local function split_views(body, inside)
  local views, rest = {}, {}
  for _, stmt in ipairs(body) do
    local is_free = stmt.opens_view
    walk.exprs({ is_free and stmt }, function(expr) is_free = is_free and not inside[expr.var or expr.buffer] end)
    table.insert(is_free and views or rest, stmt)
    walk.stmts(is_free and {} or { stmt }, function(inner)
      for _, name in ipairs(walk.declared(inner)) do inside[name] = true end
    end)
  end
  return views, rest
end

---The statements before a loop of the nest, and its axes.
---@class Level
---@field before Stmt[]
---@field axes Axis[]

---Gives each index with no range its place in the nest: a loop of its own if its range depends on earlier indices.
---@param ctx Context
---@param levels Level[]
---@param open Axis[]
---@param body Stmt[]
---@return Stmt[] body
local function place_open_axes(ctx, levels, open, body)
  for position, axis in ipairs(open) do
    local dimensions, level, inside, outer = ctx.implicit[axis.var], levels[#levels], {}, {}
    for later = position, #open do inside[open[later].var] = true end
    for _, earlier in ipairs(level.axes) do outer[earlier.var] = true end
    local views, rest = split_views(body, inside)
    for _, view in ipairs(views) do outer[view.var or view.buffer] = true end
    local usable, is_dependent = {}, false
    for _, dimension in ipairs(dimensions) do
      local bounds = ir.add(dimension.lo, dimension.extent)
      if not walk.contains(bounds, function(expr) return inside[expr.var] end) then
        table.insert(usable, dimension)
        is_dependent = is_dependent or walk.contains(bounds, function(expr) return outer[expr.var] end)
      end
    end
    if not usable[1] then
      ctx:fail(axis.node, "'%s' indexes no dimension alone, so it has no range; write '%s in lo..hi'", axis.node.name,
        axis.node.name)
    elseif is_dependent then
      if level.axes[1] then table.insert(levels, { before = {}, axes = {} }) end
      level, body = levels[#levels], rest
      ir.append(level.before, views)
    end
    ir.append(level.before, (ctx:capture(function() agree(ctx, axis, usable) end)))
    table.insert(level.axes, axis)
  end
  return body
end

---The active lanes of a reduction of tiles: those of its terms, or all where they change from term to term.
---@param active Expr[]
---@param widths integer[]
---@param loop Stmt
---@return Expr[]
local function lasting_lanes(active, widths, loop)
  local declared = effects.of({ loop }).declared
  return walk.map(active, function(extent, dimension)
    return effects.mentions(extent, declared) and ir.expr(widths[dimension]) or extent
  end)
end

---@param ctx Context
---@param node Node
---@return string
local function operation(ctx, node)
  local callee = node.callee.tag == "name" and (names.predefined[node.callee.name] or names.global(ctx, node.callee))
  local name = callee and callee.kind == "builtin" and callee.name or ""
  if not accumulators.operators[name] and name ~= "argmin" and name ~= "argmax" then
    ctx:fail(node.callee, "only sum, product, min, max, any, all, argmin and argmax take 'for'; a reducer goes in the "
      .. "reduce clause of a forall")
  end
  return name
end

---@param ctx Context
---@param node Node
---@return Value
function reductions.evaluate(ctx, node)
  local name, given = operation(ctx, node), table.move(node.ranges, 1, #node.ranges, 1, {})
  local last = given[#given]
  local open = walk.map(not last.over and table.remove(given).indices or {}, function(index)
    return { node = index, step = ir.expr(1) }
  end)
  local runs, since = ranges.runs(given), ctx.clock
  local levels = { { before = {}, axes = ranges.read(ctx, runs[1]) } }
  local rank = #levels[1].axes + (runs[2] and 0 or #open)
  local group = node.group and groups.of_loop(ctx, node.group, rank, true, node) or nil
  local accumulator, position
  local result = ctx:parallel(function()
    local body = ctx:capture(function()
      ranges.bind(ctx, levels[1].axes)
      for level = 2, #runs do
        local before, axes = ctx:capture(function() return ranges.read(ctx, runs[level]) end)
        ranges.bind(ctx, axes)
        levels[level] = { before = before, axes = axes }
      end
      ranges.bind(ctx, open)
      for _, axis in ipairs(open) do ctx.implicit[axis.var] = {} end
      local term = ctx:evaluate(node.value)
      if accumulators.operators[name] then
        accumulator = accumulators.update(ctx, name, term, node)
      elseif #runs > 1 or rank > 1 or last.tile then
        ctx:fail(node, "'%s' runs over one index, and takes no 'tile'", name)
      else
        accumulator, position = search(ctx, name, term, open[1] or levels[1].axes[1], node)
      end
    end, { dealt = group or ctx.dealt })
    body = place_open_axes(ctx, levels, open, body)
    for depth = #levels, 2, -1 do
      local fields = { independent = true, carries = accumulator.carries, loc = ctx:locate(node) }
      body = ctx:capture(function()
        ctx:emit(levels[depth].before)
        ctx:emit(ranges.loop(ctx, levels[depth].axes, body, since, fields))
      end)
    end
    ctx:emit(levels[1].before)
    local loop = ranges.loop(ctx, levels[1].axes, body, since,
      { independent = true, carries = accumulator.carries, group = group, loc = ctx:locate(node) })
    local total = accumulators.start(ctx, accumulator, node)
    if position then ctx:initialise(position, loop.ranges[1].hi, node) end
    ctx:emit(loop)
    if accumulator.active then total.extents = lasting_lanes(accumulator.active, total.widths, loop) end
    return position and values.temporary(storage.value(scalars.i64, position)) or total
  end)
  -- What the expression gives belongs to the code round it.
  for _, part in ipairs(accumulator.carries) do
    for _, var in ipairs(part.parts) do ctx.inner[var] = ctx.hoisted end
  end
  return result
end

return reductions
