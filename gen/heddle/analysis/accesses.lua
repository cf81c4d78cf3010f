-- The memory accesses of statements, and estimates of how they move through memory. The estimates only steer plans;
-- `of` and `may_meet` also decide what is legal.
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local accesses = {}

---What an extent is taken to be when only the call will tell.
accesses.USUAL_EXTENT = 256

---@class LoopAccess
---@field place Expr
---@field write boolean
---@field conditional boolean under an `if`, `while`, `?:`, `&&` or `||`
---@field ranges Range[] of the loops round it, within the statements

---@param stmts Stmt[]
---@return LoopAccess[]
function accesses.of(stmts)
  local found = {}
  local function visit(expr, write, conditional, ranges)
    if expr.operation == "same_view" then return end
    if expr.tag == "load" then
      found[#found + 1] = { place = expr, write = write, conditional = conditional, ranges = ranges }
    end
    local is_lazy = expr.tag == "select" or expr.op == "&&" or expr.op == "||"
    for position = 1, #expr do
      local operand = expr[position]
      if operand[1] or operand.buffer then visit(operand, false, conditional or is_lazy and position > 1, ranges) end
    end
  end
  local function block(list, conditional, ranges)
    local function on_value(expr, field) visit(expr, field == "place", conditional, ranges) end
    for _, stmt in ipairs(list) do
      walk.values(stmt, on_value)
      if stmt.body or stmt.yes then
        local around = stmt.ranges and ir.joined(ranges, stmt.ranges) or ranges
        for _, inner in ipairs(walk.blocks(stmt)) do block(inner, conditional or stmt.tag ~= "loop", around) end
      end
    end
  end
  block(stmts, false, {})
  return found
end

---The likely size of a stride. Where some strides are not constants, the constant ones are at the fast end.
---@param buffer Buffer
---@param dimension integer
---@return number
function accesses.likely_stride(buffer, dimension)
  local known = ir.integer(buffer.strides[dimension])
  if known then return math.abs(known) end
  local size = 2.0
  local toward_fast = ir.integer(buffer.strides[1]) and -1 or 1
  for other = dimension + toward_fast, toward_fast < 0 and 1 or #buffer.strides, toward_fast do
    size = size * (ir.integer(buffer.extents[other]) or accesses.USUAL_EXTENT)
  end
  return size
end

local follows = { min = true, max = true, mod = true, floordiv = true, ["%"] = true, ["/"] = true, [">>"] = true }

---About how much a subscript changes when `var` grows by one. A clamp, a wrap or a quotient follows its operand.
---@param subscript Expr
---@param var Var
---@param definitions? Definitions
---@return number
local function slope(subscript, var, definitions)
  local sum = 0
  for _, term in ipairs(affine.of(subscript, definitions).terms) do
    local atom = term.atom
    if atom.var == var then
      sum = sum + math.abs(term.factor)
    elseif follows[atom.op or atom.name] and atom.type.class == "int" then
      sum = sum + math.abs(term.factor) * math.max(slope(atom[1], var, definitions), slope(atom[2], var, definitions))
    elseif effects.mentions(atom, { [var] = true }) then
      return math.huge
    end
  end
  return sum
end

---How many scalars an access likely moves by when `var` grows by one: 0 if it stays, and infinity if it jumps about.
---@param place Expr
---@param var Var
---@param definitions? Definitions
---@return number
function accesses.distance(place, var, definitions)
  local sum = 0
  for dimension, subscript in ipairs(place) do
    local change = slope(subscript, var, definitions)
    if change == math.huge then return change end
    if change > 0 then sum = sum + change * accesses.likely_stride(place.buffer, dimension) end
  end
  return sum
end

---The number of indices that a range likely has: its own if constant, else the least fixed extent that it indexes.
---@param range Range
---@param list LoopAccess[] those in its loop
---@return integer
function accesses.likely_trips(range, list)
  local trips = affine.trips(range) or range.hi.var and range.hi.var.span_width or range.lo.var and range.lo.var.leaves
  if trips then return trips end
  if range.hi.var and range.hi.var.below then trips = math.min(range.hi.var.below // 2, accesses.USUAL_EXTENT) end
  for _, access in ipairs(range.var.unbounded and {} or list) do
    for dimension, subscript in ipairs(access.place) do
      local extent = subscript.var == range.var and ir.integer(access.place.buffer.extents[dimension])
      if extent and not access.conditional then trips = math.min(trips or extent, extent) end
    end
  end
  return math.max(1, (trips or accesses.USUAL_EXTENT) // (ir.integer(range.step) or 1))
end

---Whether two accesses of one iteration may name the same scalar.
---@param a Expr
---@param b Expr
---@return boolean
function accesses.may_meet(a, b)
  local first, second = a.buffer, b.buffer
  if not aliasing.may_share(first, second) then return false end
  if first ~= second and (first.flat or second.flat or first.inner or second.inner) then return true end
  if first.byte_offset ~= second.byte_offset and first.array == second.array then return false end
  for dimension = 1, #a == #b and #a or 0 do
    if (affine.difference(a[dimension], b[dimension]) or 0) ~= 0 then return false end
  end
  return true
end

return accesses
