-- Builds the loops of a nest that stays scalar, with its last index unrolled or jammed if it is marked so.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local prefetch = require("heddle.transform.loop.prefetch")
local privatise = require("heddle.transform.loop.privatise")
local split = require("heddle.transform.loop.split")
local unroll = require("heddle.transform.loop.unroll")
local unroll_jam = require("heddle.transform.loop.unroll_jam")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local serial_loop = {}

---@class Mapping
---@field unrolled? integer iterations of the last range that share a loop test

---Whether a row may run twice in one step: all the copies stay in step, and so compute before any stores.
---@param nest Stmt
---@return boolean
local function may_repeat(nest)
  local function has_effect(stmt) return stmt.tag == "atomic" or stmt.tag == "intrinsic" or effects.calls_out(stmt) end
  if walk.find(nest.body, has_effect) then return false end
  return not next(variation(nest.body, nest.ranges[#nest.ranges], privatise.parts(nest.carries)).divergent)
end

---One step of a nest whose last index is jammed. If they may, rows past the end repeat the last one, so that no other
---loop is needed for them. What a repeated row adds to a reduction is dropped.
---@param nest Stmt
---@return Stmt[]
function serial_loop.jammed(nest)
  local range, carries, repeats = nest.ranges[#nest.ranges], nest.carries or {}, may_repeat(nest)
  local stmts, joins, instances, earlier = {}, {}, {}, nil
  for row = 1, nest.mapping.rows do
    local names, declarations = privatise.copies(carries, "_row")
    local index, join = ir.add(range.var, ir.mul(row - 1, range.step)), privatise.join(carries, {}, names)
    if repeats and earlier then
      local later = ir.add(earlier, range.step)
      index = ir.named(stmts, range.var.name, ir.select(ir.lt(later, range.hi), later, earlier))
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
  if mapping.rows and not may_repeat(nest) then
    local groups = split.groups(range, mapping.rows)
    local whole = ir.loop({ groups.whole }, site:schedule(serial_loop.jammed(nest)))
    local rest = ir.loop({ groups.rest }, site:schedule(nest.body, "rest"))
    return { ir.loop(ranges, { groups.bound, whole, walk.clone({ rest })[1] }, { loc = nest.loc }) }
  end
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
