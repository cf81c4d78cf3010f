-- What packing must know of a product's inner loop: whether it can be packed, how its sums start, which of its ranges
-- is cut into blocks, and what one step computes.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local lanes = require("heddle.transform.vector.lanes")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local inner_loop = {}

---@param found Contraction
---@param var Var
---@return Expr? start the constant that the accumulator can start from, if there is one
---@return boolean? added whether its own first value must then be added at the end
function inner_loop.start_of(found, var)
  for _, stmt in ipairs(found.before) do
    if stmt.var == var and stmt.value and stmt.value.tag == "const" then return stmt.value end
  end
  for _, carry in ipairs(found.inner.carries or {}) do
    if carry.kind == "reduce" and carry.op == "+" and carry.parts[1] == var then
      return ir.const(var.type, 0), true
    end
  end
end

---Whether the inner loop could raise a floating-point exception on zeros that pad a tile.
---@param found Contraction
---@return boolean
function inner_loop.minds_zeros(found)
  local function may_raise(stmt) return walk.contains(stmt.value, effects.may_raise) end
  return walk.find(inner_loop.arithmetic(found), may_raise) ~= nil
end

---The bytes of the widest lane of the products' register tiles, if they can be packed.
---@param nest Stmt
---@param found Products
---@return integer?
function inner_loop.widest(nest, found)
  local widest = 0
  for _, term in ipairs(found.terms) do
    for _, var in ipairs(term.accumulators) do
      if not inner_loop.start_of(term, var) and inner_loop.minds_zeros(term) then return nil end
      if var.type == types.bool or var.type.bytes < 4 then return nil end
    end
    for _, range in ipairs(ir.append({}, nest.ranges, term.inner.ranges)) do
      if ir.integer(range.step) ~= 1 then return nil end
    end
    local own = lanes.survey(inner_loop.arithmetic(term), nest.ranges[term.column], term.accumulators)
    if not own then return nil end
    widest = math.max(widest, own)
    for _, operand in ipairs(term.column_operands) do widest = math.max(widest, operand.type.bytes) end
  end
  return widest
end

---The range of a term's inner loop that is cut into blocks. Those after it are short, and stay whole.
---@param found Contraction
---@param machine CpuMachine
---@return integer position
---@return integer whole how many indices those have together
function inner_loop.blocked(found, machine)
  local position, whole = #found.inner.ranges, 1
  while position > 1 do
    local trips = affine.trips(found.inner.ranges[position])
    if not trips or whole * trips > machine.product.whole_depth then break end
    position, whole = position - 1, whole * math.max(trips, 1)
  end
  return position, whole
end

---The arithmetic of one step of the inner loop, on operands that are in registers.
---@param found Contraction
---@return Stmt[]
function inner_loop.arithmetic(found)
  return inner_loop.step(found, function(operand) return ir.expr(ir.var("operand", operand.type)) end)
end

---One step of the inner loop with its operands replaced.
---@param found Contraction
---@param replacement fun(operand: Expr): Expr
---@return Stmt[]
function inner_loop.step(found, replacement)
  local operands = {}
  for _, operand in ipairs(ir.append({}, found.row_operands, found.column_operands)) do
    operands[ir.key(operand)] = replacement(operand)
  end
  local function replace(expr)
    return operands[ir.key(expr)] or walk.map_operands(expr, replace)
  end
  return walk.map(found.inner.body, function(stmt) return walk.map_stmt(stmt, replace) end)
end

return inner_loop
