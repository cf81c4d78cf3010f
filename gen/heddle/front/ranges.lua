-- The ranges of loops and reductions: their bounds, and the indices or spans that they declare.
local affine = require("heddle.analysis.affine")
local convert = require("heddle.front.conversions")
local ir = require("heddle.ir")
local limits = require("heddle.front.limits")
local members = require("heddle.front.members")
local names = require("heddle.front.names")
local range_checks = require("heddle.front.range_checks")
local scalars = require("heddle.ir.types")
local syntax = require("heddle.front.syntax")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local ranges = {}

---@class Axis: Range
---@field node Node the name of its index
---@field width? integer of its spans
---@field size? Expr of its spans
---@field first? Expr where the index goes down: it is this less `var`
---@field index Var what its name stands for
---@field unlimited? { expr: Expr, node: Node }[] its bounds that are yet to be held to the limit on ranges

---@class Value
---@field unlimited? { lo: Node?, hi: Node? } of a range: the same

---@param ctx Context
---@param name string
---@param expr Expr
---@param node Node
---@return Expr
local function without_loads(ctx, name, expr, node)
  local varies = walk.contains(expr, function(part) return part.buffer or part.observes end)
  return varies and ctx:let(name, expr, node) or expr
end

---@param ctx Context
---@param index Node with the `name` of the index
---@param lo Expr
---@param hi Expr
---@param step Expr
---@return Axis
function ranges.axis(ctx, index, lo, hi, step)
  lo = without_loads(ctx, index.name .. "_begin", lo, index)
  return { node = index, lo = lo, hi = without_loads(ctx, index.name .. "_end", hi, index), step = step }
end

---@param ctx Context
---@param node Node what follows `step`
---@return Expr
local function read_step(ctx, node)
  local step = convert.integer(ctx, ctx:evaluate(node), node)
  if (ir.integer(step) or 1) < 1 then
    ctx:fail(node, "a step must be positive, not %d; to count down write for (i in reverse(0..n))", step.value)
  end
  step = without_loads(ctx, "step", step, node)
  ctx:check(node, ir.binary(">", step, 0), "HD_ERR_ARGUMENT",
    ("the step '%s' is %%d, and must be positive"):format(syntax.quoted(node)), { step })
  if range_checks.limit(ctx, step, node) then range_checks.in_call(ctx, step, node) end
  return step
end

---@param ctx Context
---@param node Node `lo..hi`
---@return Value
function ranges.bounds(ctx, node)
  local lo = convert.integer(ctx, ctx:evaluate(node.lo), node.lo)
  local hi = convert.integer(ctx, ctx:evaluate(node.hi), node.hi)
  local unlimited = { lo = range_checks.limit(ctx, lo, node.lo), hi = range_checks.limit(ctx, hi, node.hi) }
  range_checks.direction(ctx, node, lo, hi)
  local step = node.step and read_step(ctx, node.step)
  return { kind = "box", lows = { lo }, highs = { hi }, step = step, unlimited = unlimited }
end

---The indices of an array or a range.
---@param ctx Context
---@param node Node
---@return Value
local function box_of(ctx, node)
  local over = ctx:evaluate(node, "range")
  return members.box(over) or ctx:fail(node, "expected an array or a range, not %s%s", values.describe(over),
    over.expr and ("; write 0..%s"):format(syntax.text(node)) or "")
end

names.define("reverse", function(ctx, node)
  names.count_arguments(ctx, node, 1)
  local box = box_of(ctx, node.arguments[1])
  if #box.lows > 1 then
    ctx:fail(node, "'reverse' takes a range of one index, and this has %d; write reverse(%s.axis(d))", #box.lows,
      syntax.text(node.arguments[1]))
  end
  return ir.with(box, { reversed = not box.reversed })
end)

---@param ctx Context
---@param node Node a range
---@return Value
local function read_box(ctx, node)
  if node.over.lo and #node.indices > 1 then
    ctx:fail(node, "'lo..hi' gives one index, so give '%s' a range of its own (indices with no range come last)",
      node.indices[1].name)
  end
  local box = box_of(ctx, node.over)
  if #box.lows ~= #node.indices then
    ctx:fail(node, "'%s' has %d dimension%s, and %d ind%s given%s", syntax.text(node.over), #box.lows,
      #box.lows > 1 and "s" or "", #node.indices, #node.indices > 1 and "ices are" or "ex is",
      #node.indices < #box.lows and "; write .axis(d) for one dimension" or "")
  elseif box.reversed and (node.step or node.tile) then
    ctx:fail(node.step or node.tile, "a reversed range takes no 'tile', and its step goes inside: reverse(0..n step 2)")
  elseif box.step and (node.step or node.tile) then
    ctx:fail(node.step or node.tile, node.tile and "a range takes 'step' or 'tile', not both"
      or "this range has a step already")
  end
  return box
end

---Makes an axis count the turns of a loop whose index goes down from `first`.
---@param ctx Context
---@param axis Axis
---@param first Expr
---@param last Expr the least value that the index may have
function ranges.descend(ctx, axis, first, last)
  axis.first = ctx:pin(axis.node.name .. "_first", first, axis.node)
  local count = affine.normal(ir.add(ir.sub(axis.first, last), 1))
  axis.lo, axis.hi = ir.expr(0), without_loads(ctx, axis.node.name .. "_count", count, axis.node)
end

---@param ctx Context
---@param axis Axis
local function reverse(ctx, axis)
  local first = ir.sub(axis.hi, 1)
  if ir.integer(axis.step) ~= 1 then
    first = ir.add(axis.lo, ir.mul(ir.call("floordiv", ir.sub(first, axis.lo), axis.step), axis.step))
  end
  if not range_checks.may_be_huge(ctx, axis.lo) then return ranges.descend(ctx, axis, first, axis.lo) end
  -- The turns keep the range's own bounds, since a count from zero could overflow.
  axis.first = ctx:pin(axis.node.name .. "_mirror", ir.add(first, axis.lo), axis.node)
end

---Gives widths to the last axes: the same to all of the range's, or one to each dimension of a tile type.
---@param ctx Context
---@param node Node the range
---@param axes Axis[]
local function read_widths(ctx, node, axes)
  if node.step then ctx:fail(node.step, "a range takes 'step' or 'tile', not both") end
  local named = node.tile.tag == "name" and not ctx:binding(node.tile.name) and names.find(ctx, node.tile.name)
  local widths = named and named.kind == "type" and named.type.kind == "tile" and named.type.shape
  if not widths then
    local width = convert.fixed_integer(ctx, node.tile, "the width of a tile", 1, limits.tile_view_lanes)
    widths = walk.map(node.indices, function() return width end)
  elseif #widths > #axes then
    ctx:fail(node.tile, "the tile '%s' has 2 dimensions, and there is 1 index; write 'tile %d' or 'tile %d'",
      node.tile.name, widths[1], widths[2])
  end
  for position, width in ipairs(widths) do
    local axis = axes[#axes - #widths + position]
    if axis.width or ir.integer(axis.step) ~= 1 then ctx:fail(axis.node, "this index already has a step or a tile") end
    axis.width, axis.step = width, ir.expr(width)
  end
end

---Evaluates the bounds of ranges that do not depend on each other.
---@param ctx Context
---@param nodes Node[]
---@param is_ordered? boolean the order of the indices shows, so `reverse` counts
---@return Axis[]
function ranges.read(ctx, nodes, is_ordered)
  local axes = {}
  for _, node in ipairs(nodes) do
    local box = read_box(ctx, node)
    local step = node.step and read_step(ctx, node.step) or box.step or ir.expr(1)
    for position, index in ipairs(node.indices) do
      table.insert(axes, ranges.axis(ctx, index, box.lows[position], box.highs[position], step))
    end
    local axis = axes[#axes]
    axis.unlimited = {}
    for _, side in ipairs(box.unlimited and { "lo", "hi" } or {}) do
      if box.unlimited[side] then table.insert(axis.unlimited, { expr = axis[side], node = box.unlimited[side] }) end
    end
    if box.reversed and is_ordered then reverse(ctx, axis) end
    if node.tile then read_widths(ctx, node, axes) end
  end
  return axes
end

---Splits ranges into runs, each of which depends only on the indices of the runs before it.
---@param nodes Node[]
---@return Node[][] runs, string? dependence the first index that a bound depends on
function ranges.runs(nodes)
  local runs, declared, dependence = { {} }, {}, nil
  for _, node in ipairs(nodes) do
    local mentions = syntax.mentions { over = node.over, step = node.step or nil }
    for _, index in ipairs(declared) do
      if mentions[index.name] then
        runs[#runs + 1], declared, dependence = {}, {}, dependence or index.name
        break
      end
    end
    table.insert(runs[#runs], node)
    table.move(node.indices, 1, #node.indices, #declared + 1, declared)
  end
  return runs, dependence
end

---Declares the indices in the current scope.
---@param ctx Context
---@param axes Axis[]
function ranges.bind(ctx, axes)
  for _, axis in ipairs(axes) do
    local name = axis.node.name
    axis.var = ctx:variable(axis.first and name .. "_turn" or name, scalars.i64, axis.node)
    axis.index = axis.first and ctx:let(name, ir.sub(axis.first, axis.var), axis.node).var or axis.var
    axis.index.bounded = true
    local value = values.scalar(axis.index)
    if ctx.hoisted then ctx.indices = { { name = name, value = value.expr }, table.unpack(ctx.indices) } end
    if axis.width then
      local lo, hi = ir.integer(axis.lo), ir.integer(axis.hi)
      local count = lo and hi and math.max(hi - lo, 0)
      if axis.width == 1 or count and (count % axis.width == 0 or count < axis.width) then
        axis.size = ir.expr(math.min(axis.width == 1 and 1 or count or 0, axis.width))
      else
        axis.size = ir.expr(ctx:variable(name .. "_size", scalars.i64, axis.node))
        axis.size.var.span_width, axis.size.var.bounded = axis.width, true
      end
      local lane = #name == 1 and name .. name or name .. "_lane"
      value = { kind = "span", begin = value.expr, size = axis.size, width = axis.width, name = lane }
    end
    ctx:bind(axis.node, value, "it is the index of a loop")
  end
end

---Builds the loop round a body, first evaluating the bounds that the body has changed since the time `since`.
---@param ctx Context
---@param axes Axis[]
---@param body Stmt[]
---@param since integer
---@param fields table more fields of the loop
---@return Stmt
function ranges.loop(ctx, axes, body, since, fields)
  local function fixed(axis, expr, suffix)
    local changes = walk.contains(expr, function(part) return (ctx.assigned[part.var] or 0) > since end)
    return changes and ctx:let(axis.node.name .. suffix, expr, axis.node) or expr
  end
  fields.body = {}
  fields.ranges = walk.map(axes, function(axis)
    range_checks.limit_inside(ctx, axis, body)
    local range = ir.range(axis.var, fixed(axis, axis.lo, "_begin"), fixed(axis, axis.hi, "_end"),
      fixed(axis, axis.step, "_step"))
    if axis.size and axis.size.var then
      table.insert(fields.body, ir.let(axis.size.var, ir.call("min", axis.width, ir.sub(range.hi, axis.var))))
    end
    return range
  end)
  ir.append(fields.body, body)
  return ir.stmt("loop", fields)
end

return ranges
