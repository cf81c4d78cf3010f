-- Bounds on integers that come from narrow types and constants alone.
local ir = require("heddle.ir")
local rules = require("heddle.analysis.interval_rules")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local ANY = { -math.huge, math.huge }

---Whether 16-bit lanes lack an operation, since a result that fits in them may be worked out in them.
---@param expr Expr
---@param right? Interval
---@return boolean?
local function needs_wide_lanes(expr, right)
  if expr.op == "<<" or expr.op == ">>" then return right and right[2] > 15 end
  return expr.name == "mod" or expr.name == "floordiv"
end

---@param type ValueType
---@return Interval
local function of_type(type)
  if type == types.bool then return { 0, 1 } end
  if not types.is_integer(type) or type.bytes > 2 then return ANY end
  local count = 2.0 ^ (8 * type.bytes)
  return type.class == "int" and { -count / 2, count / 2 - 1 } or { 0, count - 1 }
end

---What an expression's value lies within; its type's own limits, or none, where nothing better is known.
---@param expr Expr
---@param known table<Var|Expr, Interval> of variables; it also keeps the answers
---@return Interval
local function interval(expr, known)
  if known[expr.var or expr] then return known[expr.var or expr] end
  local constant, found = ir.integer(expr), nil
  if constant and (constant >= 0 or expr.type.class == "int") then
    found = { constant + 0.0, constant + 0.0 }
  elseif expr.type.class == "int" and expr.tag ~= "load" then
    local operands = walk.map(expr, function(operand) return interval(operand, known) end)
    local rule = not needs_wide_lanes(expr, operands[2]) and rules[expr.op or expr.name] or nil ---@type function?
    for position = expr.tag == "select" and 2 or 1, #operands do rule = operands[position] ~= ANY and rule or nil end
    found = rule and rule(operands[1], operands[2]) or expr.tag == "cast" and expr.type.bytes > 2 and operands[1]
      or expr.tag == "select" and { math.min(operands[2][1], operands[3][1]), math.max(operands[2][2], operands[3][2]) }
    if found and (found[1] < -2 ^ 31 or found[2] >= 2 ^ 31) then found = nil end
  end
  known[expr] = found or of_type(expr.type)
  return known[expr]
end

return interval
