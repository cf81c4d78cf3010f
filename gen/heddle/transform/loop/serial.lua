-- Builds the loops of a nest that stays scalar, with its last index unrolled or jammed if it is marked so.
local ir = require("heddle.ir")
local prefetch = require("heddle.transform.loop.prefetch")
local privatise = require("heddle.transform.loop.privatise")
local unroll = require("heddle.transform.loop.unroll")
local unroll_jam = require("heddle.transform.loop.unroll_jam")

local serial_loop = {}

---@class Mapping
---@field unrolled? integer iterations of the last range that share a loop test

---One step of a nest whose last index is jammed. Rows past the end repeat the last one, so that all run the same code
---and round alike wherever threads cut the range. What a repeated row adds to a reduction is dropped.
---@param nest Stmt
---@return Stmt[]
function serial_loop.jammed(nest)
  local range, carries = nest.ranges[#nest.ranges], nest.carries or {}
  local stmts, joins, instances, earlier = {}, {}, {}, nil
  for row = 1, nest.mapping.rows do
    local names, declarations = privatise.copies(carries, "_row")
    local index, join = range.var, privatise.join(carries, {}, names)
    if earlier then
      local later = ir.add(earlier, range.step)
      index = ir.var(range.var.name)
      ir.append(stmts, ir.let(index, ir.select(ir.lt(later, range.hi), later, earlier)))
      if #join > 0 then join = { ir.when(ir.lt(earlier, index), join) } end
    end
    ir.append(stmts, declarations, privatise.reset(carries, names))
    ir.append(joins, join)
    names[range.var], instances[row], earlier = index, names, index
  end
  return ir.append(stmts, unroll_jam(nest.body, instances), joins)
end

---@param site LoopSite schedules the loops inside
---@param nest Stmt
---@return Stmt[]
function serial_loop.build(site, nest)
  local mapping, ranges = nest.mapping or {}, ir.append({}, nest.ranges)
  if not (mapping.rows or mapping.unrolled) then
    return { ir.with(nest, { body = site:schedule(nest.body), carries = false, mapping = false }) }
  end
  local range = table.remove(ranges)
  if mapping.rows then
    table.insert(ranges, ir.range(range.var, range.lo, range.hi, ir.mul(mapping.rows, range.step)))
    return { ir.loop(ranges, site:schedule(serial_loop.jammed(nest)), { loc = nest.loc }) }
  end
  local ahead = mapping.prefetch_runs and {
    ir.when(prefetch.large, prefetch.runs(nest, mapping.unrolled, site.machine)),
  }
  local groups = unroll.in_groups(range, mapping.unrolled, site:schedule(nest.body), function(stmts, whole)
    return whole and ahead and ir.append(ahead, stmts) or stmts
  end)
  return { ir.loop(ranges, groups, { loc = nest.loc }) }
end

return serial_loop
