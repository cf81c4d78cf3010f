-- Integer narrowing of a finished function: the `i64` variables and operations whose values fit in 32 bits get
-- `types.index`. Where that type is `i64` after all, the function does just what it did.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local i64, index = types.i64, types.index
local MOST, NEAR = 2.0 ^ 31 - 1, 1 << 16

---@class Narrowing
---@field magnitudes Magnitudes
---@field vars table<Var, Var> what stands for each that fits
---@field of fun(expr: Expr): Interval in the statement in hand
---@field is_small fun(buffer: Buffer): boolean whether all its offsets fit, with room to spare
---@field irregular? table<Var|Buffer, boolean> what changes in the loop in hand, but not by steps
---@field weight number how much that statement counts
---@field gain number the weights of the operations that have been narrowed
---@field traffic number the weighted bytes of the accesses to the caller's arrays
---@field slow number and those of the conversions and divisions that have not
local Narrowing = {}
Narrowing.__index = Narrowing

---@param interval Interval
---@param most? number
---@return boolean
local function fits(interval, most)
  return interval[1] >= -(most or MOST + 1) and interval[2] <= (most or MOST)
end

---@param expr Expr rewritten
---@return Expr an `i64` that C converts by itself
local function implicit(expr)
  if expr.type ~= index then return expr end
  return expr.tag == "const" and ir.cast(i64, expr) or { tag = "cast", type = i64, implicit = true, expr }
end

---@param expr Expr rewritten
---@return Expr in the type that it had
local function exact(expr)
  if expr.type ~= index then return expr end
  local is_widened = expr.tag == "cast" and expr[1].type.bytes <= 4
  return ir.cast(i64, is_widened and expr[1] or expr)
end

---@param expr Expr an `i64`
---@return boolean
function Narrowing:fits(expr)
  return expr.type == i64 and fits(self.of(expr))
end

---@param expr Expr
---@return boolean
function Narrowing:is_irregular(expr)
  return walk.contains(expr, function(node) return node.tag == "load" or self.irregular[node.var] end)
end

---@param expr Expr that fits
---@return Expr
function Narrowing:narrow(expr)
  return ir.cast(index, self:rewritten(expr))
end

---An operand that a function or an assignment converts.
---@param expr Expr
---@param type ValueType
---@return Expr
function Narrowing:passed(expr, type)
  if type ~= index then return implicit(self:rewritten(expr)) end
  return self:narrow(expr)
end

local SHIFTS, DIVISIONS = { ["<<"] = true, [">>"] = true }, { ["/"] = true, ["%"] = true, mod = true, floordiv = true }

---`min(a, d + c)`, where `c` counts a condition, needs the sum only where it fits.
---@param expr Expr
---@return Expr?
function Narrowing:saturated(expr)
  for position = 1, expr.name == "min" and self:fits(expr) and 2 or 0 do
    local a, sum = expr[3 - position], expr[position]
    if sum.op == "+" and not self:fits(sum) and self:fits(a) and self:fits(sum[1]) and self:fits(sum[2]) then
      local d, c = sum[1], sum[2]
      if self.of(c)[1] < 0 then d, c = c, d end
      if self.of(c)[1] < 0 or self.of(c)[2] > 1 then return nil end
      self.gain = self.gain + 4 * self.weight
      return ir.typed("min_with_step", index, self:narrow(a), self:narrow(d), self:narrow(c))
    end
  end
end

---An operator or a function on `i64` operands.
---@param expr Expr
---@return Expr
function Narrowing:arithmetic(expr)
  local op, first = expr.op or expr.name, expr.tag == "select" and 2 or 1
  local can = expr.type == types.bool or self:fits(expr)
  for position = first, SHIFTS[op] and 1 or #expr do can = can and self:fits(expr[position]) end
  if SHIFTS[op] then can = can and fits(self.of(expr[2]), 30) end
  -- The least integer over -1 would not fit.
  if DIVISIONS[op] then can = can and fits(self.of(expr[1]), MOST) end
  local node, has_wide = ir.with(expr), false
  if can then
    if expr.type == i64 then node.type = index end
    for position, operand in ipairs(expr) do
      node[position] = self:fits(operand) and position >= first and self:narrow(operand) or self:rewritten(operand)
    end
    -- C would take the constants for `int`, whatever the index type is.
    if SHIFTS[op] and node[1].tag == "const" or first == 2 and node[2].tag == "const" and node[3].tag == "const" then
      node[first] = ir.typed("exactly", index, node[first])
    end
    self.gain = self.gain + self.weight
    return node
  end
  if DIVISIONS[op] and expr[2].tag ~= "const" then self.slow = self.slow + self.weight end
  for position, operand in ipairs(expr) do
    node[position] = self:rewritten(operand)
    has_wide = has_wide or node[position].type == i64 and operand.tag ~= "const" and not SHIFTS[op]
  end
  for position = first, #node do
    if node[position].type == index then
      node[position] = (has_wide or expr.tag == "call") and implicit(node[position]) or exact(node[position])
      has_wide = has_wide or node[position].tag ~= "const"
    end
  end
  return node
end

---@param expr Expr
---@return Expr
function Narrowing:cast(expr)
  local source = expr[1]
  -- A number is divided as an unsigned one to save the test of its sign.
  local dividend = source.op == "/" and source.type == types.u64 and source[1].tag == "cast" and source[1][1]
  local is_small = dividend and self:fits(dividend) and self.of(dividend)[1] >= 0 and fits(self.of(source[2]))
  if is_small and source[2].tag == "const" and self:fits(expr) then
    return ir.typed("unsigned_quotient", index, self:narrow(dividend --[[@as Expr]]), source[2])
  end
  local operand = self:rewritten(source)
  if expr.type.class == "float" and operand.type == i64 then
    if self:fits(source) then operand = ir.cast(index, operand) else self.slow = self.slow + self.weight end
  end
  return ir.cast(self:fits(expr) and index or expr.type, operand)
end

---An offset's constant is added in 64 bits, where it costs nothing. The rest of a gather's is cut to 32 if the array is
---small, and the compiler then computes no more than those. One that moves in step with a loop is best left to it.
---@param place Expr
---@param is_made boolean whether the element is touched, and so lies inside
---@return Expr
function Narrowing:access(place, is_made)
  local offset, sign = place[1], place[1].op
  if place.buffer.space == "argument" then
    self.traffic = self.traffic + self.weight * (is_made and place.type.bytes or simt.WIDE_BYTES)
  end
  local constant = (sign == "+" or sign == "-") and offset[2] and ir.integer(offset[2])
  if not constant or math.abs(constant + 0.0) > NEAR then constant = nil end
  local rest = self:rewritten(constant and offset[1] or offset)
  local is_gather = not self.irregular or self:is_irregular(offset)
  if rest.type == i64 and is_made and is_gather and self.is_small(place.buffer) then
    rest, self.gain = ir.cast(index, rest), self.gain + self.weight
  end
  return ir.with(place, { constant and ir.binary(sign --[[@as string]], exact(rest), constant) or rest })
end

-- How many of a check's first operands are integers that it adds, and takes in any type.
local CHECKS = { check_index = 3, checked_index = 3, checked_end = 5, strays = 4 }

---@param node Expr|Stmt
---@param operands Expr[]
---@return Expr[] rewritten, boolean are_narrow
function Narrowing:operands(node, operands)
  local count = CHECKS[node.operation] or 0
  local are_narrow = count > 0 and self:fits(operands[1])
  for position = 2, count do
    local is_start = node.operation == "checked_end" and position == 2
    are_narrow = are_narrow and fits(self.of(operands[position]), is_start and MOST + 1 or MOST / 3)
  end
  if are_narrow then self.gain = self.gain + self.weight end
  return walk.map(operands, function(operand, position)
    local own = self:rewritten(operand)
    return are_narrow and position <= count and implicit(own) or exact(own)
  end), are_narrow
end

---@param expr Expr
---@return Expr
function Narrowing:intrinsic(expr)
  local operation = expr.operation
  if operation == "quotient" and self:fits(expr[1]) and self:fits(expr) and expr[1].tag ~= "const" then
    return ir.typed("narrow_quotient", index, self:narrow(expr[1]), expr[2])
  elseif (operation == "near_rem" or operation == "near_mod") and self:fits(expr[1]) and self:fits(expr[2]) then
    self.gain = self.gain + 4 * self.weight
    return ir.typed(operation, index, self:narrow(expr[1]), self:narrow(expr[2]))
  end
  local operands, are_narrow = self:operands(expr, expr)
  local node = ir.with(expr, operands)
  if are_narrow and operation == "strays" then node.operation = "narrow_strays" end
  return node
end

---@param expr Expr
---@return Expr an `i64` may have become an index
function Narrowing:rewritten(expr)
  if expr.var then return self.vars[expr.var] and ir.expr(self.vars[expr.var]) or expr end
  if not expr[1] then return expr end
  if expr.tag == "cast" then return self:cast(expr) end
  if expr.tag == "load" then return self:access(expr, true) end
  if expr.tag == "address" then return ir.address(self:access(expr[1], false)) end
  if expr.tag == "intrinsic" then return self:intrinsic(expr) end
  if expr[expr.tag == "select" and 2 or 1].type == i64 then return self:saturated(expr) or self:arithmetic(expr) end
  return ir.with(expr, walk.map(expr, function(operand) return exact(self:rewritten(operand)) end))
end

---@param var Var
---@return Var
function Narrowing:declared(var)
  if var.type == i64 and not self.vars[var] and fits(self.magnitudes.vars[var]) then
    self.vars[var] = ir.with(var, { type = index })
  end
  return self.vars[var] or var
end

---@param range Range
---@return Range
function Narrowing:range(range)
  local lo, hi, step = self.of(range.lo), self.of(range.hi), self.of(range.step)
  local can = range.var.type == i64 and fits(hi) and fits(step) and hi[2] - 1 + step[2] <= MOST and lo[1] >= -MOST - 1
  if not can then
    local function wide(expr) return implicit(self:rewritten(expr)) end
    return ir.range(range.var, wide(range.lo), wide(range.hi), wide(range.step))
  end
  local var = ir.with(range.var, { type = index })
  self.vars[range.var], self.gain = var, self.gain + 2 * self.weight
  -- A start that may lie far past the end is as good as the end.
  local first = fits(lo) and range.lo or ir.call("min", range.lo, range.hi)
  return ir.range(var, self:narrow(first), self:narrow(range.hi), self:narrow(range.step))
end

---Whether a branch is for failures, or for the threads at an end that take their iterations one by one.
---@param stmt Stmt
---@param body Stmt[]
---@return boolean
local function is_rare(stmt, body)
  if body == stmt.yes then return stmt.condition.operation == "rarely" end
  return body == stmt.no and walk.find(body, function(loop) return loop.unroll == 1 end) ~= nil
end

---@param stmts Stmt[]
---@param weight number
---@param turns number that a loop counts for
---@return Stmt[]
function Narrowing:block(stmts, weight, turns)
  return walk.map(stmts, function(stmt)
    local own, inner = ir.with(stmt), weight
    local trips = stmt.ranges and stmt.ranges[1].var.type == i64 and affine.trips(stmt.ranges[1])
    if stmt.ranges or stmt.tag == "while" then inner = weight * (trips or turns) end
    self.of, self.weight = self.magnitudes:at(self.magnitudes.before[stmt]), inner
    if stmt.var then
      own.var = stmt.tag == "let" and self:declared(stmt.var) or self.vars[stmt.var] or stmt.var
      if self.irregular and stmt.value and self:is_irregular(stmt.value) then self.irregular[stmt.var] = true end
      own.value = stmt.value and self:passed(stmt.value, own.var.type)
    elseif stmt.ranges then
      self.vars[stmt.ranges[1].var] = nil
      own.ranges = { self:range(stmt.ranges[1]) }
    elseif stmt.tag == "intrinsic" then
      own.operands = stmt.operands and self:operands(stmt, stmt.operands)
    else
      own = walk.map_stmt(stmt, function(expr) return exact(self:rewritten(expr)) end)
    end
    local outer = self.irregular
    if stmt.ranges or stmt.tag == "while" then self.irregular = effects.of({ stmt }).written end
    own = walk.map_stmt(own, nil, function(body)
      return self:block(body, is_rare(stmt, body) and 0 or inner, turns)
    end)
    self.irregular = outer
    return own
  end)
end

---@param stmts Stmt[] flattened
---@param magnitudes Magnitudes of those
---@param parameters Var[] the ones that get the index type
---@param is_small fun(buffer: Buffer): boolean
---@param turns number that a loop of unknown length counts for
---@return Stmt[] narrowed, Narrowing
return function(stmts, magnitudes, parameters, is_small, turns)
  local self = setmetatable({
    magnitudes = magnitudes, is_small = is_small, vars = {}, gain = 0, traffic = 0, slow = 0,
  }, Narrowing)
  for _, var in ipairs(parameters) do self.vars[var] = ir.with(var, { type = index }) end
  return self:block(stmts, 1, turns), self
end
