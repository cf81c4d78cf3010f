-- The bounds in the declarator of a local array or of scratch, and the checks of sizes that a call makes.
local affine = require("heddle.analysis.affine")
local convert = require("heddle.front.conversions")
local ir = require("heddle.ir")
local members = require("heddle.front.members")
local range_checks = require("heddle.front.range_checks")
local scalars = require("heddle.ir.types")
local syntax = require("heddle.front.syntax")
local values = require("heddle.front.values")

local shapes = {}

---One dimension of a declarator.
---@class Bounds
---@field lo Expr
---@field extent Expr
---@field hi? Expr of a range: where it ends, which is below `lo` if it is empty
---@field node Node
---@field from? Value the array that it is a dimension of
---@field layout? string of the array that its range comes from

---Whether an expression is not negative by its form.
---@param ctx Context
---@param expr Expr
---@return boolean
function shapes.is_natural(ctx, expr)
  local form = affine.of(expr)
  for _, term in ipairs(form.terms) do
    local var = term.atom.var
    local definition = var and not var.is_extent and ctx.definitions[var]
    if definition and definition.var then var = definition.var end
    if term.factor < 0 or not (var and var.is_extent) then return false end
  end
  return form.constant >= 0
end

---The value that an integer expression would have if its sums and products could not overflow.
---@param expr Expr
---@return Expr # an `f64`
function shapes.unbounded(expr)
  if expr.tag ~= "binary" or not expr.op:find("^[-+*]$") then return convert.cast(values.scalar(expr), scalars.f64) end
  return ir.binary(expr.op, shapes.unbounded(expr[1]), shapes.unbounded(expr[2]))
end

---@param ctx Context
---@param node Node an extent, a range or an array
---@param list Bounds[] gets its dimensions
local function read_item(ctx, node, list)
  local value = ctx:evaluate(node, "range")
  local box = (value.kind == "array" or value.kind == "box") and members.box(value)
  if not box then
    return table.insert(list, { lo = ir.expr(0), extent = convert.integer(ctx, value, node), node = node })
  elseif box.step or box.reversed then
    ctx:fail(node, "the indices of an array have no step and no 'reverse'")
  end
  for dimension, lo in ipairs(box.lows) do
    local hi = box.highs[dimension]
    local extent = value.extents and value.extents[dimension] or affine.normal(ir.sub(hi, lo))
    if not value.extents and not shapes.is_natural(ctx, extent) then extent = ir.call("max", extent, 0) end
    table.insert(list, { lo = lo, extent = extent, hi = hi, node = node, from = value.extents and value })
    list[#list].layout = value.layout
  end
end

---A bound that is read from `const` arrays, at places that are known before the parallel statement.
---@param ctx Context
---@param bound Expr
---@param node Node
---@return Expr?
local function loaded_ahead(ctx, bound, node)
  local outside = ctx:outside(bound, true)
  return outside and ctx:within({ out = ctx.hoisted, hoisted = false }, function()
    return ctx:let("bound", outside, node)
  end)
end

---The dimensions of a declarator. Within a parallel statement they are in terms of what is known before it.
---@param ctx Context
---@param node Node
---@param rule string what to say of a bound that is not known then
---@return Bounds[]
function shapes.read(ctx, node, rule)
  local list = {}
  for _, item in ipairs(node.extents or {}) do
    local listed = item.tag == "whole" and #node.extents == 1 and node.value and node.value.items
    if listed and listed[1] then return { { lo = ir.expr(0), extent = ir.expr(#listed), node = item } } end
    read_item(ctx, item, list)
  end
  for _, bounds in ipairs(list) do
    for _, field in ipairs { "lo", "extent", bounds.hi and "hi" } do
      bounds[field] = ctx:outside(bounds[field]) or ctx:outside(affine.normal(bounds[field]))
        or loaded_ahead(ctx, bounds[field], bounds.node) or ctx:fail(bounds.node, "%s", rule)
    end
  end
  return list
end

---Fails the call if an extent is negative, or the array would have more than `most` bytes.
---@param ctx Context
---@param name string
---@param list Bounds[]
---@param bytes integer of an element
---@param most integer
function shapes.check(ctx, name, list, bytes, most)
  local fixed, varying, is_small = 1.0 * bytes, nil, true
  for _, bounds in ipairs(list) do
    local known = ir.integer(bounds.extent)
    if known and known < 0 then ctx:fail(bounds.node, "'%s' cannot have the extent %d", name, known) end
    fixed = fixed * (known or 1)
    if not known then
      local size = shapes.unbounded(bounds.extent)
      if not bounds.hi then size = ir.call("max", size, ir.const(scalars.f64, 0)) end
      -- One size, or the shape of an array that exists, times a few bytes.
      is_small = is_small and (bounds.from and bounds.from == list[1].from
        or not varying and not range_checks.may_be_huge(ctx, bounds.extent) and #affine.of(bounds.extent).terms == 1
          and affine.of(bounds.extent).terms[1].atom.op ~= "*") or false
      varying = varying and ir.mul(varying, size) or size
    end
  end
  if not varying and fixed > most then
    ctx:fail(list[1].node, "'%s' has %.0f bytes; the limit is %d", name, fixed, most)
  elseif varying and (not is_small or fixed > 1 << 12) then
    local total = ir.mul(varying, ir.const(scalars.f64, fixed))
    ctx:check(list[1].node, ir.le(total, ir.const(scalars.f64, most)), "HD_ERR_MEMORY",
      ("the local array '%s' would have %%g bytes"):format(name), { total })
  end
  for _, bounds in ipairs(list) do
    if not bounds.hi and not shapes.is_natural(ctx, bounds.extent) then
      ctx:check(bounds.node, ir.le(0, bounds.extent), "HD_ERR_ARGUMENT",
        ("the extent '%s' of '%s' is %%d, and cannot be negative"):format(syntax.quoted(bounds.node), name),
        { bounds.extent }, true)
      if ctx:may_be_skipped() then bounds.extent = ir.call("max", bounds.extent, 0) end
    end
  end
end

return shapes
