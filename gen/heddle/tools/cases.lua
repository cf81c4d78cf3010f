-- One call of a kernel, as the programs of templates/tools read it (see cases.c) and as a report shows it.
local Estimate = require("heddle.tools.estimate")
local fills = require("heddle.tools.fills")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local cases = {}

---@class Case
---@field number integer seeds its contents
---@field request Request
---@field shape Shape
---@field flavour integer of `fills.flavours`
---@field placement integer 0: in the runtime's memory; 1: with gaps, off the usual alignment; 2: at the end of a page
---@field is_sample? boolean
---@field is_large? boolean it is there for its size, and is not traced
---@field is_extra? boolean the kernel may not be meant for it, so it is left out if the reference fails or takes long

local TOLERANCE = { [true] = 1e-4, [false] = 1e-11 }
-- Past this, the reference is too far from the true sum to judge by.
local WIDEST_DRIFT = 0.05
local PATIENCE_SECONDS = 5
local LARGEST_MAGNIFIED = 1 << 24

---@param shapes Shapes
---@param case Case
---@return number
local function tolerance(shapes, case)
  local drift = Estimate.new(shapes.flow, case.shape.values, 1):drift(shapes.flow.driver)
  return shapes.sample.tolerance or drift > WIDEST_DRIFT and math.huge or math.max(TOLERANCE[shapes.flow.single], drift)
end

---@param shapes Shapes
---@param parameter integer
---@return ArrayOperand?
local function operand_of(shapes, parameter)
  for _, operand in ipairs(shapes.prepared.operands) do
    if operand.array.parameter == parameter then return operand end
  end
end

---@param shapes Shapes
---@param parameter integer
---@return boolean whether the kernel may change it
function cases.is_result(shapes, parameter)
  local operand = operand_of(shapes, parameter)
  return operand and operand.written or shapes.prepared.kernel.declaration.arguments[parameter].mode == "out"
end

---@param shapes Shapes
---@param case Case
---@param array Array
---@return integer[] extents, integer[] lows
local function bounds(shapes, case, array)
  local estimate = Estimate.new(shapes.flow, case.shape.values, 0)
  local function value(expr) return estimate:value(expr) end
  return walk.map(array.extents, value), walk.map(array.lows, value)
end

---@param value number
---@param scalar Scalar
---@return string|number
local function word(value, scalar)
  return scalar.class == "float" and ("%a"):format(value) or value
end

---Where a case passes one array for several arguments, the first of them holds it, and is compared for them all.
---@param shapes Shapes
---@param case Case
---@param parameter integer
---@return boolean compared, integer same_as from 0, or -1
local function role(shapes, case, parameter)
  local same, compared, is_among = case.request.same or {}, true, false
  for _, array in ipairs(same) do
    compared = compared and shapes.sample.inputs[array.parameter].compare
    is_among = is_among or array.parameter == parameter
  end
  if not is_among then return cases.is_result(shapes, parameter) and shapes.sample.inputs[parameter].compare, -1 end
  if same[1].parameter == parameter then return compared, -1 end
  return false, same[1].parameter - 1
end

---@param flag any
---@return integer
local function bit(flag)
  return flag and 1 or 0
end

---@param shapes Shapes
---@param case Case
---@param parameter integer
---@return table words
local function argument_words(shapes, case, parameter)
  local input, operand = shapes.sample.inputs[parameter], operand_of(shapes, parameter)
  local compared, same_as = role(shapes, case, parameter)
  local restored = operand and operand.written and shapes.flow.read[operand.array]
  local words = { bit(compared), bit(restored), same_as, input.element_bytes }
  for depth, level in ipairs(input.levels) do
    local extents, lows = depth == 2 and input.inner or {}, {}
    if depth == 1 then extents, lows = bounds(shapes, case, assert(operand).array) end
    for dimension, fixed in ipairs(level.shape) do
      ir.append(words, { fixed or extents[dimension] or case.shape.inner,
        lows[dimension] or level.offset and case.request.slack == 0 and case.request.low or 0 })
    end
  end
  ir.append(words, { #(input.file or ""), (input.file or ""):byte(1, -1) }, { #input.leaves })
  for position, leaf in ipairs(input.leaves) do
    local filling = fills.of(shapes, case, parameter, position)
    local values = filling.values or { filling.min, filling.max }
    local kind = leaf.scalar.class == "bool" and "u" or leaf.scalar.class:sub(1, 1)
    ir.append(words, { kind, (filling.fill or "values"):sub(1, 1), leaf.scalar.bytes, #leaf.offsets }, leaf.offsets,
      { #values }, walk.map(values, function(value) return word(value, leaf.scalar) end))
  end
  return words
end

---@param shapes Shapes
---@param kernel integer its place in the program, from 0
---@param list Case[]
---@return string
function cases.text(shapes, kernel, list)
  local lines, flat, ragged = { #list }, false, true
  for _, operand in ipairs(shapes.prepared.operands) do flat = flat or operand.flat end
  for _, input in ipairs(shapes.sample.inputs) do ragged = ragged and not input.inner end
  for _, case in ipairs(list) do
    table.insert(lines, table.concat({
      case.number, kernel, flat and case.placement == 1 and 2 or case.placement,
      bit(ragged and case.request.slack == 0 and not case.request.as_sampled), bit(shapes.flow.any_order),
      bit(shapes.flow.steered), bit(not case.is_large), bit(case.shape.bytes <= LARGEST_MAGNIFIED),
      case.is_extra and PATIENCE_SECONDS or 0, ("%a"):format(tolerance(shapes, case)), #shapes.sample.inputs,
    }, " "))
    for parameter in ipairs(shapes.sample.inputs) do
      table.insert(lines, table.concat(argument_words(shapes, case, parameter), " "))
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

---Such as "v[5, -1..6], c = 0.25".
---@param shapes Shapes
---@param case Case
---@return string
function cases.describe(shapes, case)
  local parts = {}
  for parameter, input in ipairs(shapes.sample.inputs) do
    local operand = operand_of(shapes, parameter)
    if operand then
      local extents, lows = bounds(shapes, case, operand.array)
      parts[#parts + 1] = ("%s[%s]"):format(input.name, table.concat(walk.map(extents, function(extent, dimension)
        return lows[dimension] == 0 and extent or ("%d..%d"):format(lows[dimension], lows[dimension] + extent)
      end), ", "))
    end
    for _, quantity in ipairs(cases.is_result(shapes, parameter) and {} or shapes.quantities) do
      if quantity.input == input and quantity.leaf then
        local value = case.shape.values[quantity.name]
        parts[#parts + 1] = (math.type(value) == "float" and "%s%s = %.9g" or "%s%s = %d")
          :format(input.name, input.leaves[quantity.leaf].labels[1], value)
      end
    end
  end
  if case.request.same then
    local names = walk.map(case.request.same, function(array) return array.name end)
    parts[#parts + 1] = "one array for " .. table.concat(names, " and ")
  end
  return #parts > 0 and table.concat(parts, ", ") or "no sizes"
end

return cases
