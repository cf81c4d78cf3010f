-- Chooses what an argument holds where the sample does not say. Integers that become subscripts stay inside what they
-- index, those that bound loops rise as the offsets of rows do, and counters start at 0.
local Estimate = require("heddle.tools.estimate")
local types = require("heddle.ir.types")

local fills = {}

---Cases take turns. Both signs take both ways through a branch, positive values keep `log` and `/` meaningful, and
---small whole numbers give flags, zeros and ties. No range is centred on 0, so long sums do not cancel.
fills.flavours = {
  { real = { -0.5, 1 }, whole = { -4, 9 } },
  { real = { 0.125, 1 }, whole = { 1, 9 } },
  { real = { -1, 3 }, whole = { 0, 1 }, fill = "whole" },
}

---The buffers through which a kernel sees one leaf of an argument.
---@param kernel Kernel
---@param parameter integer
---@param leaf ElementLeaf
---@return fun(name: Var|Buffer): boolean
local function views_of(kernel, parameter, leaf)
  return function(name)
    if name.tag == "var" then return kernel.scalars[parameter] == name end
    local is_table = name.array and not name.inner and name.array.declaration.element.kind == "array"
    return (name.array and name.array.parameter or name.parameter) == parameter and not is_table
      and (name.byte_offset or 0) == leaf.offsets[1]
  end
end

---@param names NameSet
---@param test fun(name: Var|Buffer): boolean
---@return Var|Buffer|nil
local function any(names, test)
  for name, present in pairs(names) do
    if present and test(name) then return name end
  end
end

---The subscripts that are valid in every dimension that a leaf's values pick from.
---@param flow Flow
---@param shape Shape
---@param is_view fun(name: Var|Buffer): boolean
---@return integer? first, integer last
local function valid_subscripts(flow, shape, is_view)
  local estimate, first, last = Estimate.new(flow, shape.values, 0), nil, math.maxinteger
  for _, subscript in ipairs(flow.subscripts) do
    if any(subscript.sources, is_view) then
      local buffer, dimension = subscript.place.buffer, subscript.dimension
      local lo = estimate:value(buffer.lows[dimension]) or 0
      local extent = estimate:value(buffer.extents[dimension]) or shape.inner
      first, last = math.max(first or lo, lo), math.min(last, lo + extent - 1)
    end
  end
  return first, last
end

---@param flow Flow
---@param shape Shape
---@param is_view fun(name: Var|Buffer): boolean
---@param request Request
---@return Filling? filling nothing for integers that are plain data
local function structural(flow, shape, is_view, request)
  local slack = request.slack or 0
  local first, last = valid_subscripts(flow, shape, is_view)
  if not first then return nil end
  ---@cast first integer
  if any(flow.updated, is_view) then return { values = { math.max(first, 0) } } end
  -- More slack keeps clear of the ends, for subscripts such as `cell[p] + 1`, and then keeps to small values.
  if slack > 0 and last - first >= 2 * slack then first, last = first + slack, last - slack end
  if request.from_middle and first < last then first = (first + last) // 2 --[[@as integer]] end
  if slack > 1 then last = math.min(last, first + (last - first) // (slack == 2 and 4 or 1 << 30) + 1) end
  if any(flow.ranged, is_view) then return { fill = "sorted", min = first, max = math.max(first, last + 1) } end
  return { min = first, max = math.max(first, last) }
end

---@param value integer
---@param scalar Scalar
---@return integer
local function within(value, scalar)
  if scalar.class == "bool" then return math.max(0, math.min(value, 1)) end
  local least, greatest = types.limits(scalar) --[[@as integer]]
  return math.max(least, math.min(value, greatest < 0 and math.maxinteger or greatest))
end

---@param shapes Shapes
---@param case Case
---@param parameter integer
---@param position integer of the leaf
---@return Filling filling with its values, or else its fill, min and max
function fills.of(shapes, case, parameter, position)
  local input = shapes.sample.inputs[parameter]
  local given, leaf = input.fillings[position], input.leaves[position]
  for _, quantity in ipairs(shapes.quantities) do
    if quantity.input == input and quantity.leaf == position then
      return { values = { case.shape.values[quantity.name] } }
    end
  end
  if given.values then return given end
  local real = leaf.scalar.class == "float"
  local range = fills.flavours[case.flavour][real and "real" or "whole"]
  local is_view = views_of(shapes.prepared.kernel, parameter, leaf)
  local inferred = not real and structural(shapes.flow, case.shape, is_view, case.request)
  if inferred and inferred.values and not next(given) then return inferred end
  local guess = inferred and inferred.min and inferred or { min = range[1], max = range[2] }
  if real and not next(given) then guess.fill = fills.flavours[case.flavour].fill end
  local least, greatest = guess.min or 0, guess.max or 0
  if given.fill == "permutation" and not inferred then least = 0 end
  if inferred and not case.request.as_sampled then
    -- The sample's range suits the sample's extents.
    least, greatest = math.max(given.min or least, least), math.min(given.max or greatest, greatest)
  else
    least = given.min or given.max and given.max <= least and given.max - (greatest - least) or least
    greatest = given.max or least >= greatest and given.min and least + (guess.max - guess.min) or greatest
  end
  if not real then least, greatest = within(least, leaf.scalar), within(greatest, leaf.scalar) end
  return { fill = given.fill or guess.fill or "random", min = least, max = math.max(least, greatest) }
end

return fills
