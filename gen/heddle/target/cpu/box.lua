-- The box of a launch's loop: the ranges that the runtime shares out among threads. A worker runs the loop over its
-- own part of the box. Ranges that are one run in memory are joined first, so that short rows cost nothing.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local types = require("heddle.ir.types")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local box = {}

local MOST_DIMENSIONS, LONG = 4, 64

---@class Dimension
---@field position integer of its range
---@field whole Range
---@field first Var where a worker's part begins
---@field last Var where it ends
---@field joins? Expr whether it goes on where the loop's innermost range ends, as far as that has been extended

---When one step of `outer` equals `length` steps of `inner` in every access, and nothing else uses the two indices.
---@param loop Stmt
---@param outer Range
---@param inner Range
---@param length Expr
---@return Expr
local function continues(loop, outer, inner, length)
  local indices, used = { [outer.var] = true, [inner.var] = true }, false
  walk.exprs(loop.body, function(expr)
    used = used or indices[expr.var] or expr.unchecked and effects.mentions(expr, indices)
    if expr.tag ~= "load" then return true end
    for _, subscript in ipairs(expr) do
      for _, term in ipairs(affine.of(subscript).terms) do
        used = used or not term.atom.var and effects.mentions(term.atom, indices)
      end
    end
    return false
  end)
  if used or ir.integer(outer.step) ~= 1 or ir.integer(inner.step) ~= 1 then return ir.no end
  local along_outer, along_inner = variation(loop.body, outer), variation(loop.body, inner)
  local declared, condition, seen = effects.of(loop.body).declared, ir.yes, {}
  for _, access in ipairs(accesses.of(loop.body)) do
    local jump, step = along_outer:address_stride(access.place), along_inner:address_stride(access.place)
    if not (jump and step) or effects.mentions(ir.add(jump, step), declared) then return ir.no end
    local moves = ir.integer(jump) ~= 0
    if moves ~= (ir.integer(step) ~= 0) then return ir.no end
    local equal = ir.eq(jump, ir.mul(step, length))
    if not seen[ir.key(equal)] then condition, seen[ir.key(equal)] = ir.both(condition, equal), true end
  end
  return condition
end

---Joins the innermost ranges where the types alone show them to be one run.
---@param loop Stmt
---@return Stmt
function box.join_fixed(loop)
  if not reorder.is_free(loop) or #loop.ranges < 2 then return loop end
  local ranges = reorder.apply(loop, reorder.by_layout(loop)).ranges
  local inner, outer = table.remove(ranges), table.remove(ranges)
  if continues(loop, outer, inner, affine.count(inner)).value ~= true then return loop end
  local index = ir.with(inner.var, { unbounded = true })
  ranges[#ranges + 1] = ir.range(index, inner.lo, ir.add(inner.lo, ir.mul(affine.count(outer), affine.count(inner))))
  local body = walk.clone(loop.body, { [outer.var] = outer.lo, [inner.var] = index })
  return box.join_fixed(ir.with(loop, { ranges = ranges, body = body }))
end

---@param loop Stmt independent
---@return Stmt loop over a worker's part
---@return Dimension[] dimensions outermost first
---@return Var length the innermost range's, which `joins` mentions
function box.of(loop)
  local order, dimensions, ranges = reorder.by_layout(loop), {}, { table.unpack(loop.ranges) }
  local all_fixed = true
  for _, range in ipairs(ranges) do all_fixed = all_fixed and affine.trips(range) ~= nil end
  for place, position in ipairs(order) do
    local range = ranges[position]
    local long = (affine.trips(range) or math.huge) > (all_fixed and place == 1 and 1 or LONG) or reorder.scans(loop)
    if long then
      if #dimensions == MOST_DIMENSIONS then table.remove(dimensions) end
      local first, last = ir.var(range.var.name .. "_begin"), ir.var(range.var.name .. "_end")
      dimensions[#dimensions + 1] = { position = position, whole = range, first = first, last = last }
    end
  end
  local length, inner = ir.var("length", types.i64), dimensions[#dimensions]
  for back = 1, #dimensions do
    local dimension = dimensions[#dimensions + 1 - back]
    ranges[dimension.position] = ir.range(dimension.whole.var, dimension.first, dimension.last, dimension.whole.step)
    local adjacent = back > 1 and order[#order + 1 - back] == dimension.position and order[#order] == inner.position
    local joins = adjacent and continues(loop, dimension.whole, inner.whole, ir.expr(length)) or ir.no
    dimension.joins = joins.value ~= false and joins or nil
  end
  return ir.with(loop, { ranges = ranges, outermost = true }), dimensions, length
end

return box
