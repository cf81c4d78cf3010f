-- A spec's constant tables as arrays. An element at constant subscripts is an untyped constant; any other is loaded
-- from a constant buffer, which is `f32` where the element meets an `f32`.
local ir = require("heddle.ir")
local scalars = require("heddle.ir.types")
local storage = require("heddle.front.storage")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local tables = {}

---@type table<table, Value>
local made = setmetatable({}, { __mode = "k" })

---@param rows table
---@param list number[]
---@return number[]
local function flatten(rows, list)
  for _, row in ipairs(rows) do
    if type(row) == "table" then flatten(row, list) else list[#list + 1] = row end
  end
  return list
end

---@param name string
---@param rows table
---@param is_unsigned? boolean
---@return Value
local function make(name, rows, is_unsigned)
  local shape, row, element, fits_f32 = {}, rows, is_unsigned and scalars.u64 or scalars.i64, true
  while type(row) == "table" do shape[#shape + 1], row = #row, row[1] end
  local numbers = flatten(rows, {})
  for _, number in ipairs(numbers) do
    if math.type(number) == "float" then element = scalars.f64 end
    if math.abs(number) > 0x1.fffffep127 and math.abs(number) < math.huge then fits_f32 = false end
  end
  local buffers = {}
  local function buffer(type)
    buffers[type] = buffers[type] or ir.buffer {
      name = name, element = type, space = "constant", extents = shape, read_only = true,
      values = walk.map(numbers, function(number) return ir.const(type, number).value end),
    }
    return buffers[type]
  end
  local array = storage.array(element, {}, shape)
  array.is_table, array.buffers = true, nil
  function array.at(subscripts, origin)
    local number = rows ---@type any
    for _, subscript in ipairs(subscripts) do
      local known = ir.integer(subscript)
      number = number and known and number[known + 1]
    end
    if number and element == scalars.u64 then return values.hexadecimal(number) end
    if number then return values.constant(number) end
    local value = values.scalar(ir.load(buffer(element), subscripts, origin), element == scalars.f64 and fits_f32)
    function value.as_f32() return ir.load(buffer(scalars.f32), subscripts, origin) end
    return value
  end
  return array
end

---@param name string
---@param rows table a rectangular nest of lists of numbers
---@param is_unsigned? boolean its integers are `u64`
---@return Value
function tables.value(name, rows, is_unsigned)
  made[rows] = made[rows] or make(name, rows, is_unsigned)
  return made[rows]
end

return tables
