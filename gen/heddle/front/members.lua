-- `x.name` and `x.name(...)`: fields of records, members of bundles, parts of complex numbers, and what arrays, spans
-- and groups tell about themselves.
local arrays = require("heddle.front.arrays")
local convert = require("heddle.front.conversions")
local Diagnostics = require("heddle.diagnostics")
local groups = require("heddle.front.groups")
local ir = require("heddle.ir")
local range_checks = require("heddle.front.range_checks")
local syntax = require("heddle.front.syntax")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local members = {}

local KNOWN = {
  array = { "size", "extent", "lo", "hi", "flat", "axis", "interior" }, tile = { "size", "extent", "axis", "re", "im" },
  complex = { "re", "im" }, span = { "begin", "size" }, group = { "idx", "size", "strided", "contiguous", "linear" },
}
local METHODS = { extent = true, lo = true, hi = true, axis = true, interior = true }

---The indices of an array, a tile or a span.
---@param value Value
---@return Value?
function members.box(value)
  if value.kind == "span" then
    return { kind = "box", lows = { value.begin }, highs = { ir.add(value.begin, value.size) } }
  end
  if not value.at then return value.kind == "box" and value or nil end
  if value.highs then return { kind = "box", lows = value.lows, highs = value.highs } end
  local lows = value.lows or walk.map(value.extents, function() return ir.expr(0) end)
  return { kind = "box", lows = lows, highs = walk.map(lows, function(lo, dimension)
    return ir.add(lo, value.extents[dimension])
  end) }
end

---@param ctx Context
---@param base Value
---@param node Node
---@return any never
local function refuse(ctx, base, node)
  local known = KNOWN[base.kind]
  if base.fields or base.member then known = walk.map(base.type.fields, function(field) return field.name end) end
  local hint = Diagnostics.hint(node.name, known or {})
  if hint == "" and known and #known <= 12 then hint = "; it has " .. table.concat(known, ", ") end
  ctx:fail(node, "'%s' is %s, which has no member '%s'%s", syntax.text(node.base), values.describe(base), node.name,
    hint)
end

---@param ctx Context
---@param node Node
---@param purpose? string
---@return Value
function members.value(ctx, node, purpose)
  local is_pinned, name = purpose == "place" or purpose == "array", node.name
  local base = ctx:evaluate(node.base, is_pinned and "place" or nil)
  for position, field in ipairs((base.fields or base.member) and base.type.fields or {}) do
    if field.name == name then return base.fields and base.fields[position] or base.member(field) end
  end
  local is_part = name == "re" or name == "im"
  if base.kind == "complex" and is_part then return base[name] end
  if base.kind == "tile" and base.element.real and is_part then
    return ir.with(base, {
      element = base.element.real, type = false, storage = false, seeded = false,
      at = function(indices) return base.at(indices)[name] end,
    })
  end
  if base.kind == "span" and (name == "begin" or name == "size") then return values.scalar(base[name]) end
  if base.at and name == "size" then return values.scalar(arrays.size(base.extents)) end
  if base.kind == "array" and name == "flat" then return arrays.flat(base) end
  if base.at and METHODS[name] then
    ctx:fail(node, "'%s' takes %s, as in %s(%s)", name, name == "interior" and "a width" or "a dimension",
      syntax.text(node), name == "interior" and "1" or "0")
  end
  return base.kind == "group" and groups.member(base, name) or refuse(ctx, base, node)
end

---@param ctx Context
---@param box Value
---@param node Node the call
---@return Value
local function interior(ctx, box, node)
  if #node.arguments ~= 1 and #node.arguments ~= #box.lows then
    ctx:fail(node, "'interior' takes the number of layers to leave out: one, or one for each dimension")
  end
  local widths = walk.map(node.arguments, function(argument)
    local layers = convert.integer(ctx, ctx:evaluate(argument), argument)
    range_checks.limit(ctx, layers, argument)
    return values.share(ctx, values.scalar(layers), "layers", node).expr
  end)
  return {
    kind = "box",
    lows = walk.map(box.lows, function(lo, dimension) return ir.add(lo, widths[dimension] or widths[1]) end),
    highs = walk.map(box.highs, function(hi, dimension) return ir.sub(hi, widths[dimension] or widths[1]) end),
  }
end

---@param ctx Context
---@param node Node a call whose callee is a member
---@return Value
function members.call(ctx, node)
  local name = node.callee.name
  local base = ctx:evaluate(node.callee.base, (name == "axis" or name == "interior") and "range" or nil)
  if base.kind == "group" and (name == "idx" or name == "size") then
    return values.scalar(groups.pick(ctx, node, base.group[name == "idx" and "index" or "size"])[1])
  elseif name == "size" and (base.at or base.size) then
    ctx:fail(node.callee, "'size' takes no parentheses; write .extent(d) for one dimension")
  elseif not ((base.at or base.kind == "box") and METHODS[name]) then
    refuse(ctx, base, node.callee)
  end
  local box = members.box(base) --[[@as Value]]
  if box.step or box.reversed then ctx:fail(node.callee, "a range with a step or 'reverse' has no '%s'", name) end
  if name == "interior" then return ir.with(interior(ctx, box, node), { layout = base.layout }) end
  local extents = base.extents or walk.map(box.lows, function(lo, dimension)
    return ir.call("max", ir.sub(box.highs[dimension], lo), 0)
  end)
  local extent, lo, hi = table.unpack(groups.pick(ctx, node, extents, box.lows, box.highs))
  if name == "axis" then return { kind = "box", lows = { lo }, highs = { hi }, layout = base.layout } end
  if name == "hi" then return values.scalar(base.at and ir.add(lo, extent) or hi) end
  return values.scalar(name == "extent" and extent or lo)
end

return members
