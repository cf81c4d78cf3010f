-- Copies what an iteration reads in every turn of an inner loop into a local array. In vector lanes, that turns the
-- strided loads of each turn into whole ones.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local ordered_searches = require("heddle.transform.scalar.ordered_searches")
local stage = require("heddle.transform.loop.stage")
local step = require("heddle.transform.step")
local walk = require("heddle.ir.walk")

---@class Mapping
---@field staged? boolean its inner loops read copies of each index's own elements

---The fixed or short ranges that an access runs over, if every turn of its loop makes it alike.
---@param access LoopAccess
---@param facts Effects of that loop
---@param capacity integer
---@return StageAxis[]?
local function axes_of(access, facts, capacity)
  local place, axes, own, size = access.place, {}, {}, 1.0
  if access.conditional or place.buffer.space ~= "argument" then return nil end
  for _, range in ipairs(access.ranges) do
    local trips = affine.trips(range) or ir.integer(range.lo) == 0 and range.hi.var and range.hi.var.below
    if not (ir.integer(range.lo) and trips and trips > 0 and ir.integer(range.step) == 1) then return nil end
    if effects.mentions(range.hi, facts.declared) then return nil end
    if not effects.mentions(place, { [range.var] = true }) then
      -- It may be empty, and the access then never made.
      if not affine.trips(range) then return nil end
    else
      axes[#axes + 1], own[range.var], size = { range = range, capacity = trips }, true, size * trips
    end
  end
  for _, name in ipairs(effects.names(place)) do
    if not own[name] and (facts.declared[name] or facts.written[name]) then return nil end
  end
  for name in pairs(facts.written) do
    if name.tag == "buffer" and aliasing.may_share(place.buffer, name) then return nil end
  end
  return #axes > 0 and size <= capacity and effects.known_ahead(place, {}) and axes or nil
end

---@param loop Stmt
---@param var Var
---@param capacity integer
---@return Stmt?
local function staged(loop, var, capacity)
  local range = loop.tag == "loop" and #loop.ranges == 1 and loop.ranges[1]
  if not range or affine.trips(range) then return nil end
  local runs, facts, copies, stmts = ir.lt(range.lo, range.hi), effects.of { loop }, {}, {}
  local jumps = walk.find(loop.body, function(stmt) return stmt.tag == "exit" end)
  if jumps or facts.opaque or not effects.harmless(runs) or effects.mentions(runs, { [var] = true }) then return nil end
  for _, access in ipairs(accesses.of(loop.body)) do
    local place, key = access.place, ir.key(access.place)
    local axes = not copies[key] and accesses.distance(place, var) > 1 and axes_of(access, facts, capacity)
    if axes then
      local copy = stage(place, axes, { name = place.buffer.name .. "_own" })
      copies[key] = copy.element
      ir.append(stmts, ir.declare(copy.buffer), copy.fill)
    end
  end
  if #stmts == 0 then return nil end
  return ir.when(runs, ir.append(stmts, walk.map_exprs({ loop }, function(expr)
    return expr.tag == "load" and copies[ir.key(expr)] or nil
  end)))
end

---@type StepKind
return {
  name = "stage",
  summary = "copies up to so many elements of an index's own, which an inner loop reads in every turn",
  arguments = { "index", "count" },
  apply = function(site, nest, var, capacity)
    legality.unmarked(site, nest)
    local found = false
    -- A search must be seen beside its start, which the copy comes between.
    local body = walk.map(ordered_searches(nest.body), function(stmt)
      local new = staged(stmt, var, capacity)
      found = found or new ~= nil
      return new or stmt
    end)
    if not found then site:refuse("no inner loop of open length reads the same elements of its own in every turn") end
    return site:continue(step.marked(ir.with(nest, { body = body }), { staged = true }))
  end,
}
