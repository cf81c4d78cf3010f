-- Unroll-and-jam across the consecutive iterations of a thread. Where each runs an inner loop along a sliding window,
-- as a filter or a correlation does, they run those as one, and an element that is loaded once serves them all.
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local simt = require("heddle.ir.simt")
local walk = require("heddle.ir.walk")

local jam_lanes = {}

---The first inner loop, if neighbouring iterations start it alike and end it a constant apart.
---@param nest Stmt
---@return integer? position
function jam_lanes.loop(nest)
  local body, fast, position = nest.body, nest.ranges[#nest.ranges].var, 1
  while body[position] and not body[position].ranges do position = position + 1 end
  local inner, facts = body[position], effects.of(body)
  if not inner or inner.tag ~= "loop" or #inner.ranges > 1 or inner.ends_with or inner.unroll then return nil end
  if facts.opaque or facts.escapes or #(nest.carries or {}) > 0 then return nil end
  if not nests.is_simple(inner.body, math.huge) then return nil end
  local range, definitions = inner.ranges[1], effects.definitions(body)
  local lo, hi = affine.normal(range.lo, definitions), affine.normal(range.hi, definitions)
  local varying = setmetatable(ir.with(facts.written, { [fast] = true }), { __index = facts.declared })
  local rest = affine.normal(walk.substitute(hi, { [fast] = ir.expr(0) }))
  local moves = affine.difference(walk.substitute(hi, { [fast] = ir.add(fast, 1) }), hi)
  local is_alike = effects.harmless(lo) and effects.harmless(hi) and not effects.mentions(lo, varying)
    and not effects.mentions(rest, varying)
  return is_alike and moves and math.abs(moves) <= 1 and ir.integer(range.step) == 1 and position or nil
end

---@param launch Launch
---@param nest Stmt
---@param instances Instance[] consecutive along the last range
---@return Stmt[] all their work
function jam_lanes.apply(launch, nest, instances)
  local position = assert(jam_lanes.loop(nest))
  local inner, definitions = nest.body[position], effects.definitions(nest.body)
  local range = inner.ranges[1]
  local lo, common = walk.substitute(affine.normal(range.lo, definitions), instances[1].indices), nil
  local ends = walk.map(instances, function(instance)
    local hi = affine.normal(walk.substitute(affine.normal(range.hi, definitions), instance.indices))
    if not common or affine.difference(hi, common) < 0 then common = hi end
    return hi
  end)
  ---@cast common Expr
  local index, heads, turns, tails = ir.with(range.var), {}, {}, {}
  for lane, instance in ipairs(instances) do
    local body = walk.clone(nest.body, instance.indices)
    local own = body[position].ranges[1].var
    ir.append(heads, { table.unpack(body, 1, position - 1) })
    ir.append(turns, (walk.clone(body[position].body, { [own] = index })))
    if affine.difference(ends[lane], common) > 0 then
      local rest = ir.range(own, ir.call("max", common, lo), ends[lane])
      ir.append(tails, simt.rolled(ir.loop({ rest }, body[position].body)))
    end
    ir.append(tails, { table.unpack(body, position + 1) })
  end
  -- The check of an inner array is a branch, which would part the lanes' loads.
  local stores = walk.find(turns, function(stmt) return stmt.place ~= nil end)
  if walk.find(turns, nests.opens_inner_array) and not stores then
    turns = Batch.new(launch, turns, { { indices = {} } }, { opens_inner = true }):statements()
  end
  return ir.append(heads, ir.loop({ ir.range(index, lo, common) }, turns), tails)
end

return jam_lanes
