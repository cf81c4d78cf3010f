-- The driver's test that no written array overlaps another. The runtime loops over the pairs; this writes the table of
-- those that may be one view (hd_twins), with operands that are alike in one class, so that it stays small.
local ir = require("heddle.ir")
local types = require("heddle.ir.types")

---@alias TwinSets table<ArrayOperand, table<Array, boolean>>

---Whether every third operand may be the same view as both, or as neither.
---@param a ArrayOperand
---@param b ArrayOperand
---@param operands ArrayOperand[]
---@param twins TwinSets
---@return boolean
local function alike(a, b, operands, twins)
  for _, other in ipairs(operands) do
    if other ~= a and other ~= b and twins[a][other.array] ~= twins[b][other.array] then return false end
  end
  return true
end

---@param operands ArrayOperand[]
---@param twins TwinSets
---@return ArrayOperand[][] classes, integer[] class_of from 0, for each operand
local function classify(operands, twins)
  local classes, class_of = {}, {}
  for position, operand in ipairs(operands) do
    local number = 1
    while classes[number] and not alike(classes[number][1], operand, operands, twins) do number = number + 1 end
    classes[number] = classes[number] or {}
    table.insert(classes[number], operand)
    class_of[position] = number - 1
  end
  return classes, class_of
end

---@param classes ArrayOperand[][]
---@param twins TwinSets
---@return Expr[] literals one for each row
local function matrix(classes, twins)
  local rows = {}
  for row, class in ipairs(classes) do
    local digits = {}
    for column, other in ipairs(classes) do digits[column] = twins[class[1]][other[#other].array] and "1" or "0" end
    rows[row] = ir.text(table.concat(digits))
  end
  return rows
end

---@param operands ArrayOperand[]
---@return Stmt[]
return function(operands)
  local twins, any_written, any_twins = {}, false, false
  for _, operand in ipairs(operands) do
    twins[operand] = {}
    for _, twin in ipairs(operand.twins) do twins[operand][twin] = true end
    any_written = any_written or operand.written
    any_twins = any_twins or #operand.twins > 0
  end
  if #operands < 2 or not any_written then return {} end
  if not any_twins then return { ir.perform("refuse_overlap", ir.intrinsic("null")) } end

  local classes, class_of = classify(operands, twins)
  local numbers, allowed = ir.var("twin_classes", types.u16), ir.var("twins", types.foreign("hd_twins"))
  local rows = ir.intrinsic("joined_text", table.unpack(matrix(classes, twins)))
  return {
    ir.with(ir.let(numbers, ir.typed("list", numbers.type, table.unpack(class_of))), { static = true, list = true }),
    ir.with(ir.let(allowed, ir.typed("list", allowed.type, numbers, #classes, rows)), { static = true }),
    ir.perform("refuse_overlap", ir.intrinsic("pointer_to", allowed)),
  }
end
