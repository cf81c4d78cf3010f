-- Proofs look through sums of `i32` as if they could not overflow. So where such a sum becomes a loop's bound, an `i64`
-- or a term of a subscript, also by way of constants, it is done in 64 bits: what runs is then what was proved.
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")
local wrapped_data = require("heddle.transform.checks.wrapped_data")

-- More than any definition that a proof looks through.
local LARGEST_SUM = 300

---@param expr Expr an `i64`
---@param sums Definitions
---@return Expr
local function widened(expr, sums)
  local whole = effects.written_out(expr, sums)
  return bounds.has_narrow_arithmetic(whole) and bounds.in_64_bits(whole) or expr
end

---A subscript that is one narrow value stays narrow, for the sake of gathers.
---@param expr Expr
---@param sums Definitions
---@return Expr
local function with_wide_subscripts(expr, sums)
  if not effects.mentions(expr, sums) then return expr end
  return walk.map_operands(expr, function(operand)
    local own = with_wide_subscripts(operand, sums)
    return expr.tag == "load" and own.tag ~= "cast" and effects.mentions(own, sums) and widened(own, sums) or own
  end)
end

---@param stmts Stmt[]
---@param sums Definitions of the narrow constants of a launch. The driver's are tested as the values that they have.
---@param written? table<Var|Buffer, boolean> by the launch that holds the statements
---@return Stmt[]
local function block(stmts, sums, written)
  local result = {}
  for _, stmt in ipairs(stmts) do
    local own = walk.map_stmt(stmt, function(expr, field)
      local value = with_wide_subscripts(expr, sums)
      return field == "ranges" and widened(value, sums) or value
    end, function(inner) return block(inner, sums, written) end)
    local value = stmt.tag == "let" and written and not written[stmt.var] and own.value
    if value and not effects.mentions(value, written or {})
      and not walk.contains(value, function(node) return node.tag == "load" or node.tag == "intrinsic" end) then
      local whole = effects.written_out(value, sums)
      if value.type == types.i64 then
        own.value = widened(value, sums)
      elseif walk.size(whole) <= LARGEST_SUM and bounds.has_narrow_arithmetic(whole) then
        sums[stmt.var] = whole
      end
    end
    local body = stmt.launch and wrapped_data(stmt.launch.body)
    ir.append(result, body and outline.launch(stmt.launch, block(body, {}, effects.of(body).written)) or own)
  end
  return result
end

---@param driver Stmt[]
---@return Stmt[]
return function(driver)
  return block(driver, {})
end
