-- What `heddle check` suggests for a kernel's sample.
local cases = require("heddle.tools.cases")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local advice = {}

---@param entries string[][] each the name of an argument, such as "x" or "g.rho", and what to give for it
---@return string a table's text, in which the members of a bundle have a table of their own
local function table_text(entries)
  local parts, members = {}, {}
  for _, entry in ipairs(entries) do
    local bundle, member = entry[1]:match("^(.-)%.(.*)")
    if not bundle then
      table.insert(parts, entry)
    elseif members[bundle] then
      table.insert(members[bundle], { member, entry[2] })
    else
      members[bundle] = { { member, entry[2] } }
      table.insert(parts, { bundle })
    end
  end
  return ("{ %s }"):format(table.concat(walk.map(parts, function(part)
    return ("%s = %s"):format(part[1], part[2] or table_text(members[part[1]]))
  end), ", "))
end

---@param entries string[][]
---@return string
function advice.sample(entries)
  return ("sample = { args = %s }"):format(table_text(entries))
end

---The first argument that gives subscripts to an array that is written, if the sample does not say what it holds.
---@param shapes Shapes
---@return string?
function advice.index_array(shapes)
  for position, input in ipairs(shapes.sample.inputs) do
    local is_open = not input.file and not next(input.fillings[1] or {})
    for _, subscript in ipairs(is_open and shapes.flow.subscripts or {}) do
      local target = subscript.place.buffer.array
      local is_written = target and (target.is_local or cases.is_result(shapes, target.parameter))
      for source in pairs(is_written and subscript.sources or {}) do
        if source.array and source.array.parameter == position then return input.name end
      end
    end
  end
end

---A sample to start from, with the arguments whose values matter most.
---@param shapes Shapes
---@return string
function advice.inputs(shapes)
  local flow, steering, entries = shapes.flow, {}, {}
  local sets = walk.map(flow.subscripts, function(subscript) return subscript.sources end)
  for _, names in ipairs(ir.append(sets, { flow.control })) do
    for name in pairs(names) do steering[name.array and name.array.parameter or 0] = true end
  end
  for position, input in ipairs(shapes.sample.inputs) do
    local extents = input.levels[1] and ("extents = { %s }"):format(("N"):rep(input.levels[1].rank, ", "))
    local range = (steering[position] or not cases.is_result(shapes, position)) and ", min = A, max = B" or ""
    if #input.leaves > 0 and (extents or range ~= "") then
      table.insert(entries, { input.name, extents and ("{ %s%s }"):format(extents, range) or "V" })
    end
  end
  local has_result = false
  for position in ipairs(shapes.sample.inputs) do
    has_result = has_result or cases.is_result(shapes, position)
  end
  if not has_result then return "it writes no array and has no 'out' argument" end
  return "give it inputs that it takes: " .. advice.sample(entries)
end

return advice
