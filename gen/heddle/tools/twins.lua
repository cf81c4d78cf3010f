-- The sets of arguments for which `heddle check` passes one array.
local ir = require("heddle.ir")

local MOST_PAIRS = 24

---Whether one handle can stand for both.
---@param a Declaration
---@param b Declaration
---@return boolean
local function are_alike(a, b)
  if a.layout ~= b.layout or a.offset ~= b.offset then return false end
  for dimension, extent in ipairs(a.shape) do
    if b.shape[dimension] ~= extent then return false end
  end
  return true
end

---As many arrays as can be one, starting from a pair.
---@param pair Array[]
---@param arrays Array[]
---@param allowed table<Array, table<Array, boolean>>
---@param written table<Array, boolean>
---@return Array[]
local function grown(pair, arrays, allowed, written)
  local set = ir.append({}, pair)
  for _, array in ipairs(arrays) do
    local fits = true
    for _, member in ipairs(set) do
      local both_read = member ~= array and not written[member] and not written[array]
      fits = fits and (allowed[member][array] or both_read)
    end
    if fits then table.insert(set, array) end
  end
  return set
end

---The arrays whose subscripts come from data that is made up. Those may repeat, and one array for two would then race.
---@param shapes Shapes
---@return table<Array, boolean>
local function scattered(shapes)
  local found = {}
  for _, subscript in ipairs(shapes.flow.subscripts) do
    for source in pairs(subscript.place.buffer.array and subscript.sources or {}) do
      local input = source.tag == "buffer" and source.array and shapes.sample.inputs[source.array.parameter]
      if input and not input.file and not next(input.fillings[1]) then found[subscript.place.buffer.array] = true end
    end
  end
  return found
end

---Each set starts with the argument whose contents they all get: one that is only read, where there is one.
---@param shapes Shapes
---@return Array[][]
return function(shapes)
  local operands, allowed, written, all = shapes.prepared.operands, {}, {}, {}
  for _, operand in ipairs(operands) do allowed[operand.array], written[operand.array] = {}, operand.written end
  local left_out = scattered(shapes)
  for _, operand in ipairs(operands) do
    local array = operand.array
    for _, twin in ipairs(left_out[array] and {} or operand.twins) do
      if array.parameter < twin.parameter and not left_out[twin] and are_alike(array.declaration, twin.declaration) then
        allowed[array][twin], allowed[twin][array] = true, true
        table.insert(all, written[twin] and { array, twin } or { twin, array })
      end
    end
  end
  local sets = {}
  for turn = 0, math.min(#all, MOST_PAIRS) - 1 do
    table.insert(sets, all[turn * math.max(#all, MOST_PAIRS) // MOST_PAIRS + 1])
  end
  local widest = all[1] and grown(all[1], shapes.prepared.kernel.arrays, allowed, written)
  if widest and #widest > 2 then table.insert(sets, widest) end
  return sets
end
