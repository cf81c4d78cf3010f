-- Finds 32-bit forms of 64-bit integer expressions. Extents and a choice between literals are `i64`, and would halve
-- the lanes of a loop whose data are no wider than 32 bits.
local effects = require("heddle.ir.effects")
local interval = require("heddle.analysis.intervals")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")

local words = {}

local LEAST, GREATEST = -(1 << 31), (1 << 31) - 1
local exact

---An operand of `min` or `max`, where passing the end of the `i32`s would only make it lose: a saturating sum.
---@param expr Expr
---@param name "min"|"max"
---@return Expr?
local function saturated(expr, name)
  if expr.op ~= "+" then return nil end
  local base, step, bounds = exact(expr[1]), exact(expr[2]), interval(expr[2], {})
  if not (base and step) or name == "min" and bounds[1] < 0 or name == "max" and bounds[2] > 0 then return nil end
  return ir.add(ir.call(name, base, ir.sub(ir.const(types.i32, name == "min" and GREATEST or LEAST), step)), step)
end

---The same value as an `i32`, if it is sure to be one.
---@param expr Expr an `i64`
---@return Expr?
function exact(expr)
  if expr.tag == "const" then
    return expr.value >= LEAST and expr.value <= GREATEST and ir.cast(types.i32, expr) or nil
  end
  if expr.tag == "cast" then
    local source = expr[1].type
    return (source == types.i32 or source.class ~= "float" and source.bytes < 4) and ir.cast(types.i32, expr[1]) or nil
  end
  if expr.tag == "select" then
    local yes, no = exact(expr[2]), exact(expr[3])
    return yes and no and ir.select(expr[1], yes, no)
  end
  local name = expr.name
  if name ~= "min" and name ~= "max" then return nil end
  ---@cast name "min"|"max"
  local a, b = exact(expr[1]), exact(expr[2])
  if not (a or b) then return nil end
  a, b = a or saturated(expr[1], name), b or saturated(expr[2], name)
  return a and b and ir.call(name, a, b)
end

local WRAPS = { ["+"] = true, ["-"] = true, ["*"] = true, ["&"] = true, ["|"] = true, ["^"] = true }

---The low 32 bits as a `u32`, if no 64-bit lanes are needed for them.
---@param expr Expr an `i64`
---@param along Variation
---@return Expr?
function words.low(expr, along)
  local whole = along:uniform(expr) and expr or exact(expr)
  if whole then return ir.cast(types.u32, whole) end
  if expr.tag ~= "binary" or not WRAPS[expr.op] then return nil end
  local a, b = words.low(expr[1], along), words.low(expr[2], along)
  return a and b and ir.binary(expr.op, a, b)
end

local MIRRORED = { ["<"] = ">", ["<="] = ">=", [">"] = "<", [">="] = "<=", ["=="] = "==", ["!="] = "!=" }

---A comparison of `i64`s as one of `i32`s. A uniform side is clamped, and decides alone if that changes it.
---@param expr Expr
---@param along Variation
---@return Expr?
function words.compared(expr, along)
  local op, left, right = expr.op --[[@as string]], expr[1], expr[2]
  if along:uniform(left) then op, left, right = MIRRORED[op], right, left end
  local lanes, other = exact(left), exact(right)
  if not lanes then return nil end
  if other then return ir.binary(op, lanes, other) end
  if not (along:uniform(right) and effects.harmless(right)) then return nil end
  local clamped = ir.call("min", ir.call("max", right, LEAST), GREATEST)
  local narrow = ir.binary(op, lanes, ir.cast(types.i32, clamped))
  local holds_at_end = op == "<=" or op == ">=" or op == "=="
  if holds_at_end then return ir.both(narrow, ir.binary(op, clamped, right)) end
  return ir.either(narrow, ir.binary(op, clamped, right))
end

return words
