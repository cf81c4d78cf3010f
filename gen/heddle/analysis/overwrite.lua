-- When a kernel writes every element of an array before it reads any, so that the old contents need not be moved to
-- the queue's side. The answer is a condition on the arguments.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local reach = require("heddle.analysis.reach")
local walk = require("heddle.ir.walk")

---Whether `lane` runs over the whole of each tile of a tiled index: from 0 to the least of its step and what is left.
---@param tiled Index
---@param lane Index
---@return boolean
local function fills_tiles(tiled, lane)
  local width, range = ir.integer(tiled.range.step), lane.range
  local left = ir.sub(tiled.range.hi, ir.add(tiled.range.lo, ir.mul(tiled.range.step, tiled.var)))
  local function is_enough(hi)
    if hi.name == "min" then return is_enough(hi[1]) and is_enough(hi[2]) end
    return (ir.integer(hi) or 0) >= width or affine.difference(hi, left) == 0
  end
  return lane.var == lane.own and ir.integer(range.lo) == 0 and is_enough(range.hi)
end

---Whether a subscript leaves no gaps, whatever the other subscripts are. Its indices are taken out of `unused`.
---@param form Affine
---@param unused table<Var, Index>
---@param all table<Var, Index>
---@return boolean
local function is_dense(form, unused, all)
  local terms = {}
  for _, term in ipairs(form.terms) do
    if effects.mentions(term.atom, all) then
      if not unused[term.atom.var] then return false end
      terms[#terms + 1], unused[term.atom.var] = { index = unused[term.atom.var], factor = term.factor }, nil
    end
  end
  table.sort(terms, function(a, b) return a.factor > b.factor end)
  local outer = terms[1]
  for _, row in ipairs(outer and outer.index.rows or {}) do
    if reach.mentions(affine.combine(row, affine.of(outer.index.var), -affine.factor(row, outer.index.var)), all) then
      return false
    end
  end
  if #terms < 2 then return not outer or math.abs(outer.factor) == 1 end
  return #terms == 2 and terms[2].factor == 1 and outer.factor == ir.integer(outer.index.range.step)
    and fills_tiles(outer.index, terms[2].index)
end

---The rows under which a store reaches all of its buffer, but for the dimensions in which it has a constant subscript.
---@param access Access
---@param indices Index[]
---@return System?
local function coverage(access, indices)
  local all, unused, rows = {}, {}, {}
  for _, index in ipairs(indices) do
    if index.irregular or index.erratic and not index.rank then return nil end
    all[index.var], unused[index.var] = index, index
  end
  for dimension, subscript in ipairs(access.subscripts) do
    local form, lo = affine.of(subscript), affine.of(access.lows[dimension])
    local found = reach.corners(subscript, indices) and is_dense(form, unused, all) and reach.of(form, indices)
    if not found then return nil end
    ir.append(rows, found.guard)
    if #form.terms > 0 or not ir.integer(access.extents[dimension]) then
      local hi = affine.combine(lo, affine.of(access.extents[dimension]), 1)
      ir.append(rows, walk.map(found.first, function(first) return inequalities.at_least(lo, first) end),
        walk.map(found.last, function(last) return inequalities.at_least(last, hi, -1) end))
    end
  end
  -- Another loop that runs for only some of the elements would leave the rest out.
  for _, index in pairs(unused) do
    for _, row in ipairs(index.rows) do
      if reach.mentions(affine.combine(row, affine.of(index.var), -affine.factor(row, index.var)), all) then
        return nil
      end
    end
  end
  return rows
end

---The region in which a store is sure to be made, given the like stores seen so far: one in each branch of an `if`
---is as good as one outside it.
---@param access Access
---@param branches table<string, table<Stmt, table<boolean, boolean>>>
---@return Region
local function certain_region(access, branches)
  local region, key = access.region, access.place.buffer.id .. table.concat(walk.map(access.subscripts, ir.key), ",")
  branches[key] = branches[key] or {}
  while region.stmt and region.stmt.tag == "if" do
    local sides = branches[key][region.stmt] or {}
    branches[key][region.stmt], sides[region.otherwise or false] = sides, true
    if not (sides[true] and sides[false]) then break end
    region = region.parent --[[@as Region]]
  end
  return region
end

---Which slice of its buffer a store's constant subscripts pick, and how many such slices there are.
---@param access Access
---@return string pattern, string slice, integer slices
local function slice_of(access)
  local pattern, slice, slices = {}, {}, 1
  for dimension, subscript in ipairs(access.subscripts) do
    local index, extent = ir.integer(subscript), ir.integer(access.extents[dimension])
    if index and extent then pattern[#pattern + 1], slice[#slice + 1], slices = dimension, index, slices * extent end
  end
  return table.concat(pattern, ","), table.concat(slice, ","), slices
end

---@param rows System
---@param kernel Kernel
---@return boolean
local function is_known_at_entry(rows, kernel)
  local scalars = {}
  for _, var in pairs(kernel.scalars) do scalars[var] = true end
  for _, row in ipairs(rows) do
    if walk.contains(affine.expr(row), function(expr)
      return expr.tag == "load" or expr.var and not expr.var.shape and not scalars[expr.var]
    end) then
      return false
    end
  end
  return true
end

---@param array Array
---@param accesses Access[] all of its own
---@param kernel Kernel
---@return Expr? condition nothing if it is never known to hold
return function(array, accesses, kernel)
  local function outermost(site) return site.parent and outermost(site.parent) or site end
  local first, branches, progress, complete, rows = outermost(accesses[1].site), {}, {}, {}, {}
  for _, access in ipairs(accesses) do
    if outermost(access.site).position ~= first.position then break end
    if not access.writes or access.atomic or access.place.buffer.inner then return nil end
    local part, region = access.place.buffer.byte_offset or 0, certain_region(access, branches)
    local indices = not complete[part] and reach.indices(region, nil, ir.expr(0))
    for _, subscript in ipairs(access.subscripts) do indices = indices and reach.indices(region, nil, subscript) end
    local needs = indices and coverage(access, indices)
    if needs and is_known_at_entry(needs, kernel) then
      local pattern, slice, slices = slice_of(access)
      local key = access.place.buffer.id .. ":" .. pattern
      local seen = progress[key] or { count = 0, rows = {} } ---@type table
      if not seen[slice] then
        progress[key], seen[slice], seen.count = seen, true, seen.count + 1
        ir.append(seen.rows, needs)
        if seen.count == slices then complete[part] = ir.append(rows, seen.rows) end
      end
    end
  end
  for _, buffer in ipairs(array.buffers) do
    if not complete[buffer.byte_offset or 0] then return nil end
  end
  rows = inequalities.project(rows, function() return false end) --[[@as System]]
  if inequalities.is_contradiction(rows) then return nil end
  -- An empty array has nothing to lose.
  return bounds.condition(inequalities.irredundant(rows, walk.map(array.extents, function(extent)
    return inequalities.scaled(affine.of(extent), 1, -1)
  end)))
end
