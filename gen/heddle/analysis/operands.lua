-- What a call must know of each array argument: whether it is written, which others it must not overlap, whether it
-- may be the very same view as one of them, and when nothing of its old contents is needed.
local aliasing = require("heddle.analysis.aliasing")
local overwrite = require("heddle.analysis.overwrite")
local walk = require("heddle.ir.walk")

local operands = {}

---@class ArrayOperand
---@field array Array
---@field written boolean
---@field flat boolean it must be contiguous
---@field rivals { array: Array, may_be_same: boolean }[] the pairs that this operand's check covers
---@field twins Array[] all that it may be the same view as, where one of the two is written
---@field overwritten? Expr holds when every element is written before any is read

---@param kernel Kernel
---@param facts Footprint
---@return ArrayOperand[]
function operands.of(kernel, facts)
  local accesses = {}
  for _, array in ipairs(kernel.arrays) do accesses[array] = {} end
  for _, access in ipairs(facts.accesses) do table.insert(accesses[access.place.buffer.array] or {}, access) end
  aliasing.find_twins(kernel.arrays, accesses, facts)
  local result = walk.map(kernel.arrays, function(array)
    local operand = { array = array, written = false, flat = false, rivals = {}, twins = {} }
    for _, access in ipairs(accesses[array]) do
      operand.written = operand.written or access.writes
      operand.flat = operand.flat or access.place.buffer.flat or false
    end
    operand.overwritten = operand.written and overwrite(array, accesses[array], kernel) or nil
    return operand
  end)
  for position, first in ipairs(result) do
    for _, second in ipairs(table.move(result, position + 1, #result, 1, {})) do
      if first.written or second.written then
        local same = first.array.twins[second.array] or false
        local writer, other = first.written and first or second, first.written and second or first
        table.insert(writer.rivals, { array = other.array, may_be_same = same })
        first.twins[#first.twins + 1] = same and second.array or nil
        second.twins[#second.twins + 1] = same and first.array or nil
      end
    end
  end
  return result
end

return operands
