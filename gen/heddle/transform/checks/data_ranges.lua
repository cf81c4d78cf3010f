-- Loops whose bounds are data, such as those over the rows of a sparse matrix. A subscript that follows the index is
-- checked once, by the loop's end: the loop cannot start without that, so no step can part them.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local RING = { ["+"] = true, ["-"] = true, ["*"] = true }

---@class DataRanges
---@field private facts Footprint
---@field private checks table<Stmt, table> for a loop, the operands of each check on its end, also by key
local DataRanges = {}
DataRanges.__index = DataRanges

---@param facts Footprint
---@return DataRanges
function DataRanges.new(facts)
  return setmetatable({ facts = facts, checks = {} }, DataRanges)
end

---The loop of one index that runs a region in each of its turns.
---@param region Region
---@return Stmt?
local function loop_round(region)
  while not (region.conditional or region.indices[1]) and region.parent do region = region.parent --[[@as Region]] end
  local index = not region.conditional and #region.indices == 1 and region.indices[1]
  return index and not index.erratic and region.stmt.ranges and ir.integer(index.range.step) == 1 and region.stmt or nil
end

---Has the end of an access's loop check one of its subscripts, if it can.
---@param span Span
---@param site string
---@return Var? index of that loop
function DataRanges:cover(span, site)
  local access, buffer = span.access, span.access.place.buffer
  local loop = loop_round(access.region)
  local range = loop and loop.ranges[1]
  if not (loop and range and range.hi.var and self.facts:is_data(range.hi, access.region.launch)) then return nil end
  local inside, shift = effects.of { loop }, affine.normal(ir.sub(access.place[span.dimension], range.var))
  local operands = { shift, buffer.lows[span.dimension], buffer.extents[span.dimension] }
  for _, operand in ipairs { range.lo, table.unpack(operands) } do
    local varies = effects.mentions(operand, inside.declared) or effects.mentions(operand, inside.written)
    if varies or not effects.harmless(operand) then return nil end
  end
  -- A `require` may be there to stop the loop in time.
  if bounds.magnitude(shift) > 2.0 ^ 61 or walk.find(loop.body, function(stmt) return stmt.tag == "check" end) then
    return nil
  end
  local checks, key = self.checks[loop] or {}, ir.key(ir.typed("list", shift.type, table.unpack(operands)))
  checks[#checks + 1] = not checks[key] and ir.append(operands, ir.text(site), ir.expr(span.dimension - 1)) or nil
  self.checks[loop], checks[key] = checks, true
  return range.var
end

---Whether an expression may have any 64-bit value at all.
---@private
---@param expr Expr
---@return boolean
function DataRanges:may_be_huge(expr)
  if expr.type ~= types.i64 then return false end
  if expr.var then
    local value = self.facts.values[expr.var]
    if expr.var.bounded or expr.var.shape or self.facts.is_index[expr.var] then return false end
    return not value or self:may_be_huge(value)
  end
  if expr.tag == "cast" then return expr[1].type.bytes == 8 or expr[1].type.class == "float" end
  for _, operand in ipairs(expr.tag ~= "load" and expr or {}) do
    if self:may_be_huge(operand) then return true end
  end
  return expr.tag == "load"
end

---Whether a bound may be huge, and nothing refuses that. The call limits those that it can work out, and sums with
---indices; but not data, nor a choice between an argument and an index.
---@private
---@param bound Expr
---@param launch Launch
---@return boolean
function DataRanges:is_wild(bound, launch)
  local value = self.facts:expanded(bound)
  local chooses = walk.contains(value, function(node)
    return (node.tag == "select" or node.tag == "call" or node.op and not RING[node.op]) and self:may_be_huge(node)
  end)
  local moves = walk.contains(value, function(node) return node.var and self.facts.is_index[node.var] end)
  return (self.facts:is_data(bound, launch) or chooses and moves) and self:may_be_huge(bound)
end

---An empty range whose ends are near each other, or the range itself. Steps compute with the distance between the ends,
---which would overflow for some that are empty, and then the loop would run.
---@private
---@param range Range
---@param launch Launch
---@param stmts Stmt[] gets declarations
---@return Range
function DataRanges:tamed(range, launch, stmts)
  local lo, hi, name = range.lo, range.hi, range.var.name
  local is_wild = { self:is_wild(lo, launch), self:is_wild(hi, launch) }
  if affine.trips(range) or not (is_wild[1] or is_wild[2]) then return range end
  if is_wild[1] and is_wild[2] then
    local runs = ir.named(stmts, name .. "_runs", ir.lt(lo, hi))
    lo = ir.named(stmts, name .. "_from", ir.select(runs, lo, 0))
    hi = ir.named(stmts, name .. "_to", ir.select(runs, hi, 0))
  elseif is_wild[1] then
    lo = ir.named(stmts, name .. "_from", ir.call("min", lo, hi))
  else
    hi = ir.named(stmts, name .. "_to", ir.call("max", hi, lo))
  end
  return ir.range(range.var, lo, hi, range.step)
end

---@param loop Stmt as the footprint has it
---@param rewritten Stmt
---@param launch Launch
---@return Stmt[]
function DataRanges:guarded(loop, rewritten, launch)
  local stmts = {}
  local ranges = walk.map(rewritten.ranges, function(range) return self:tamed(range, launch, stmts) end)
  local first, stop = ranges[1], ranges[1] and ranges[1].hi
  for _, operands in ipairs(self.checks[loop] or {}) do
    stop = ir.intrinsic("checked_end", stop, first.lo, table.unpack(operands))
  end
  if self.checks[loop] then
    ranges[1] = ir.range(first.var, first.lo, ir.named(stmts, first.var.name .. "_stop", stop))
  end
  return ir.append(stmts, ir.with(rewritten, { ranges = ranges }))
end

return DataRanges
