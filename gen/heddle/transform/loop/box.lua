-- The box of a launch's loop: the ranges that the runtime shares out among threads. A worker runs the loop over its
-- own part of the box. Ranges that are one run in memory are joined first, so that short rows cost nothing.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local atomics = require("heddle.transform.loop.atomics")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local box = {}

-- The runtime's HD_BOX_RANK.
box.MOST_DIMENSIONS = 4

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
function box.continues(loop, outer, inner, length)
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

---@class Box
---@field loop Stmt over a worker's part
---@field dimensions Dimension[] outermost first
---@field length Var the innermost one's, which `joins` mentions
---@field owners integer a bit for each dimension along which parts never meet in their atomics

---@class Mapping
---@field owned? boolean some ways of cutting its box leave each thread alone with what it updates

---@param loop Stmt independent
---@param positions integer[] of the ranges that threads share
---@return Box
function box.of(loop, positions)
  local ranges, length = ir.append({}, loop.ranges), ir.var("length", types.i64)
  local inner = loop.ranges[positions[#positions]]
  local dimensions = walk.map(positions, function(position)
    local whole = loop.ranges[position]
    local first, last = ir.var(whole.var.name .. "_begin"), ir.var(whole.var.name .. "_end")
    local joins = whole ~= inner and box.continues(loop, whole, inner, ir.expr(length)) or ir.no
    ranges[position] = ir.range(whole.var, first, last, whole.step)
    return {
      position = position, whole = whole, first = first, last = last, joins = joins.value ~= false and joins or nil,
    }
  end)
  local owners, may_join = 0, false
  for place, dimension in ipairs(dimensions) do
    if atomics.are_parted_by(loop, dimension.whole.var) then owners = owners | 1 << place - 1 end
    may_join = may_join or dimension.joins ~= nil
  end
  -- A joined index runs on into the rows of others.
  if may_join then owners = 0 end
  local part = ir.with(loop, { ranges = ranges, mapping = { outermost = true, owned = owners > 0 or nil } })
  return { loop = part, dimensions = dimensions, length = length, owners = owners }
end

---How a worker would like the box to be cut.
---@class Cuts
---@field order string[] the names of the indices, those to cut first ahead
---@field grains table<string, integer> a cut should fall on a multiple of so many steps
---@field part_size? integer a reduction's parts should have so many indices, while that leaves enough of them

---Tells the threads how to cut the box, if the nest is the one that they share.
---@param site LoopSite
---@param nest Stmt
---@param ranges Range[] those to cut first ahead
---@param grains table<Range, integer>
---@param part_size? integer
function box.prefer(site, nest, ranges, grains, part_size)
  if not (nest.mapping and nest.mapping.outermost) then return end
  site.state.cuts = { order = walk.map(ranges, function(range) return range.var.name end), grains = {} }
  site.state.cuts.part_size = part_size
  for range, grain in pairs(grains) do site.state.cuts.grains[range.var.name] = grain end
end

return box
