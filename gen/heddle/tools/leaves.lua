-- The scalars of an argument's element, in groups that are filled alike: one for each field of a record.
local types = require("heddle.front.types")

local leaves = {}

---@class ElementLeaf
---@field path string the names of the fields that lead to it, joined by dots; "" outside a record
---@field scalar Scalar
---@field complex boolean its scalars come in pairs
---@field offsets integer[] in bytes
---@field labels string[] how a spec would name each after the element, such as ".x[1].re"

---Repeats a leaf for each element of a fixed array or a tile, last index fastest.
---@param leaf ElementLeaf
---@param type Type
local function repeat_leaf(leaf, type)
  local offsets, labels, count = {}, {}, 1
  for _, extent in ipairs(type.shape) do count = count * extent end
  for ordinal = 0, count - 1 do
    local subscripts, rest, place = {}, ordinal, ordinal
    for dimension = #type.shape, 1, -1 do
      subscripts[dimension], rest = rest % type.shape[dimension], rest // type.shape[dimension]
    end
    if type.layout == "left" then place = subscripts[1] + (subscripts[2] or 0) * type.shape[1] end
    for position, offset in ipairs(leaf.offsets) do
      offsets[#offsets + 1] = place * types.bytes(type.element) + offset
      labels[#labels + 1] = ("[%s]%s"):format(table.concat(subscripts, ", "), leaf.labels[position])
    end
  end
  leaf.offsets, leaf.labels = offsets, labels
end

---@param type Type anything but an array
---@return ElementLeaf[]
function leaves.of(type)
  if type.kind == "scalar" then
    return { { path = "", scalar = type, complex = false, offsets = { 0 }, labels = { "" } } }
  elseif type.kind == "complex" then
    local offsets = { 0, type.real.bytes }
    return { { path = "", scalar = type.real, complex = true, offsets = offsets, labels = { ".re", ".im" } } }
  elseif type.kind ~= "record" then
    local list = leaves.of(type.element)
    for _, leaf in ipairs(list) do repeat_leaf(leaf, type) end
    return list
  end
  local list = {}
  for _, field in ipairs(type.fields) do
    for _, leaf in ipairs(leaves.of(field.type)) do
      leaf.path = field.name .. (leaf.path == "" and "" or "." .. leaf.path)
      for position, offset in ipairs(leaf.offsets) do
        leaf.offsets[position] = field.offset + offset
        leaf.labels[position] = "." .. field.name .. leaf.labels[position]
      end
      table.insert(list, leaf)
    end
  end
  return list
end

---An argument's array types, outermost first, and the type of what is innermost.
---@param type Type
---@return Declaration[] levels, Type element
function leaves.levels(type)
  local levels = {}
  while type.kind == "array" do levels[#levels + 1], type = type --[[@as Declaration]], type.element end
  return levels, type
end

return leaves
