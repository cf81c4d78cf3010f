-- Reads a kernel's `sample` against its arguments. docs/tools.md describes the field.
local Diagnostics = require("heddle.diagnostics")
local Fields = require("heddle.spec.fields")
local front_types = require("heddle.front.types")
local leaves = require("heddle.tools.leaves")
local library = require("heddle.spec.library")
local types = require("heddle.ir.types")

---How the scalars of one leaf start. What is absent is worked out.
---@class Filling
---@field fill? "random"|"sorted"|"permutation"|"whole" only the tools ask for whole reals
---@field min? number
---@field max? number
---@field values? number[] used over and over

---An argument, with what the sample says of it.
---@class Input
---@field name string
---@field levels Declaration[] its array types, outermost first
---@field element_bytes integer
---@field leaves ElementLeaf[]
---@field fillings Filling[] by leaf
---@field extents? integer[]
---@field lo? integer[]
---@field inner? integer[] the extents of the arrays in it
---@field file? string
---@field fixed? boolean its contents decide its extents
---@field compare boolean

---@class Sample
---@field given boolean whether the kernel has one
---@field inputs Input[]
---@field size? integer
---@field sizes? integer[]
---@field tolerance? number

local FILLS = { "random", "sorted", "permutation" }
local FILLING = { "fill", "min", "max", "values" }
local OF_VALUE = { "fill", "min", "max", "values", "fields", "compare" }
local OF_ARRAY = { "extents", "lo", "inner", "file", table.unpack(OF_VALUE) }
local LARGEST = 1 << 40

---@class SampleReader
---@field kernel Declaration
---@field diagnostics Diagnostics
local Reader = {}
Reader.__index = Reader

---@param format string
function Reader:fault(format, ...)
  self.diagnostics:raise(self.kernel.field_loc("sample"),
    ("in the sample of '%s', %s"):format(self.kernel.name, format:format(...)))
end

---@param given any
---@param title string
---@param noun string
---@param known string[]
function Reader:allow(given, title, noun, known)
  local container = ({ argument = "'args'", field = "'fields' of " .. title })[noun] or title
  if type(given) ~= "table" then self:fault("%s must be a table, not %s", container, Fields.show(given)) end
  local is_known = {}
  for _, key in ipairs(known) do is_known[key] = true end
  for _, key in ipairs(library.sorted_keys(given) or {}) do
    if not is_known[key] then
      local hint = Diagnostics.hint(tostring(key), known)
      self:fault("%s has no %s %s%s", title, noun, Fields.show(key),
        hint ~= "" and hint or #known > 0 and "; it has " .. table.concat(known, ", ") or "")
    end
  end
end

---@param given any
---@param title string
---@param count? integer
---@param least integer
---@return integer[]?
function Reader:integers(given, title, count, least)
  if given == nil then return nil end
  local list, length = {}, Fields.length(given)
  for position = 1, length or 0 do list[#list + 1] = Fields.whole(given[position], least, LARGEST) end
  if #list ~= length or count and length ~= count then
    self:fault("%s must be a list of %swhole numbers from %d to %d", title, count and count .. " " or "", least,
      LARGEST)
  end
  return list
end

---@param given any
---@param title string
---@param array Declaration
---@return integer[]?
function Reader:extents(given, title, array)
  local extents = self:integers(given, title, array.rank, 0)
  for dimension, extent in ipairs(extents or {}) do
    if (array.shape[dimension] or extent) ~= extent then
      self:fault("%s has %d in dimension %d, but the type '%s' fixes it at %d", title, extent, dimension - 1,
        array.name, array.shape[dimension])
    end
  end
  return extents
end

---@param given any
---@param title string
---@param scalar Scalar
---@return number
function Reader:scalar(given, title, scalar)
  local value = given == true and 1 or given or 0
  if scalar.class == "float" and type(value) == "number" then return value end
  local least, greatest = 0, 1
  if scalar.class ~= "bool" then least, greatest = types.limits(scalar) --[[@as integer]] end
  local whole = scalar.class ~= "float" and Fields.whole(value, least, greatest < 0 and math.maxinteger or greatest)
  if not whole then self:fault("%s holds %s, which is no %s", title, Fields.show(given), scalar.name) end
  return whole --[[@as integer]]
end

---The items of lists in lists, in order, and the lengths of the lists at each depth.
---@param given any
---@param title string
---@return any[] items, integer[] shape
function Reader:flattened(given, title)
  local items, shape, first = {}, {}, given
  while type(first) == "table" do shape[#shape + 1], first = #first, first[1] end
  local function add(value, depth)
    if Fields.length(value) ~= shape[depth] or type(value) == "table" and not shape[depth] then
      self:fault("the values of %s must be lists of one length, with no gaps", title)
    end
    for position = 1, shape[depth] or 0 do add(value[position], depth + 1) end
    if not shape[depth] then items[#items + 1] = value end
  end
  add(given, 1)
  return items, shape
end

---@param given any
---@return table the long form of a value, a list, a kind of fill or a file
local function long_form(given)
  if type(given) == "string" then return given:find("%.npy$") and { file = given } or { fill = given } end
  return (type(given) ~= "table" or given[1] ~= nil) and { values = given } or given
end

---@param given table
---@param title string
---@param leaf ElementLeaf
---@param shape_of_array? integer[] the extents, if the values list a whole array
---@return number[]
function Reader:values(given, title, leaf, shape_of_array)
  local items, shape = self:flattened(given.values, title)
  local each, values = #leaf.offsets, {}
  for _, extent in ipairs(shape_of_array or {}) do each = each * extent end
  local reals_only = leaf.complex and (#shape == 0 or 2 * #items == each)
  for _, item in ipairs(items) do
    values[#values + 1] = self:scalar(item, title, leaf.scalar)
    values[#values + 1] = reals_only and 0 or nil
  end
  if #shape > 0 and #values ~= each then self:fault("%s needs %d values, and has %d", title, each, #values) end
  return #values > 0 and values or { 0 }
end

---@param given table
---@param title string
---@param leaf ElementLeaf
---@param shape_of_array? integer[]
---@return Filling
function Reader:filling(given, title, leaf, shape_of_array)
  if given.values ~= nil then
    if given.fill or given.min or given.max then self:fault("%s has values, so it takes no fill, min or max", title) end
    return { values = self:values(given, title, leaf, shape_of_array) }
  end
  local filling, known = { fill = given.fill }, given.fill == nil
  for _, fill in ipairs(FILLS) do known = known or fill == given.fill end
  if not known then
    self:fault('the fill of %s must be one of "%s", or a .npy file, not %s%s', title, table.concat(FILLS, '", "'),
      Fields.show(given.fill), Diagnostics.hint(tostring(given.fill), FILLS))
  end
  for _, key in ipairs { "min", "max" } do
    if given[key] ~= nil then
      filling[key] = self:scalar(given[key], ("the %s of %s"):format(key, title), leaf.scalar)
    end
  end
  if filling.min and filling.max and filling.min > filling.max then
    self:fault("%s has its min above its max", title)
  end
  return filling
end

---Takes an array's extents from the list of its values.
---@param input Input
---@param given table
---@param title string
function Reader:listed_extents(input, given, title)
  local array, _, shape = input.levels[1], self:flattened(given.values, title)
  if #input.levels > 1 or input.leaves[1].path ~= "" then
    self:fault("%s holds records or arrays, which cannot be listed; use 'fields' or 'file'", title)
  elseif #shape < array.rank or #shape > array.rank + (input.leaves[1].complex and 1 or 0) then
    self:fault("a list for %s gives its values, so it must be %d deep; for its size, write { extents = { ... } }",
      title, array.rank)
  end
  input.extents, input.fixed = self:extents(table.move(shape, 1, array.rank, 1, {}), title, array), true
end

---@param input Input
---@param given table
---@param title string
function Reader:array(input, given, title)
  local array, inner = input.levels[1], input.levels[2]
  input.extents = self:extents(given.extents, "'extents' of " .. title, array)
  input.lo = self:integers(given.lo, "'lo' of " .. title, array.rank, -LARGEST)
  if input.lo and not array.offset then self:fault("%s has 'lo', but its type lacks offset = true", title) end
  if given.inner and not inner then self:fault("%s has 'inner', but it is no array of arrays", title) end
  input.inner = inner and self:extents(given.inner, "'inner' of " .. title, inner)
  if input.extents and (given.file or type(given.values) == "table") then
    self:fault("%s takes its extents from its %s, so it needs no 'extents'", title, given.file and "file" or "values")
  end
  if type(given.values) == "table" then self:listed_extents(input, given, title) end
  if given.file == nil then return end
  if type(given.file) ~= "string" or given.file:find("%c") then self:fault("the file of %s must be a path", title) end
  if given.fill or given.min or given.max or given.values ~= nil or given.fields or inner then
    self:fault("%s %s", title, inner and "is an array of arrays, which no file can hold" or "has a file and a fill")
  end
  input.file = (given.file:find("^/") and "" or self.kernel.loc.file:match("^.*/") or "") .. given.file
  input.fixed = true
end

---What the sample gives for a bundle is a table of its members.
---@param given any
---@param name string
---@param bundle Declaration
function Reader:members(given, name, bundle)
  local names = {}
  for position, field in ipairs(bundle.fields) do names[position] = field.name end
  self:allow(given, ("'%s'"):format(name), "member", names)
  for _, field in ipairs(bundle.fields) do
    if field.type.kind == "bundle" and given[field.name] ~= nil then
      self:members(given[field.name], name .. "." .. field.name, field.type)
    end
  end
end

---@param args? table the sample's
---@param name string of an argument, such as "g.rho" for a member of a bundle
---@return any
local function given_for(args, name)
  local given = args
  for word in name:gmatch("[^.]+") do
    if type(given) ~= "table" or given[word] == nil then return {} end
    given = given[word]
  end
  return given
end

---@param parameter KernelParameter
---@param given any
---@return Input
function Reader:input(parameter, given)
  if parameter.type.kind == "bundle" then
    self:members(given, parameter.name, parameter.type --[[@as Declaration]])
    return { name = parameter.name, levels = {}, element_bytes = 0, leaves = {}, fillings = {}, compare = true }
  end
  local levels, element = leaves.levels(parameter.type)
  local input = {
    name = parameter.name, levels = levels, element_bytes = front_types.bytes(element), leaves = leaves.of(element),
    fillings = {},
  }
  local title, paths = ("'%s'"):format(parameter.name), {}
  given = long_form(given)
  self:allow(given, title, "option", levels[1] and OF_ARRAY or OF_VALUE)
  if given.compare ~= nil and type(given.compare) ~= "boolean" then
    self:fault("'compare' of %s must be true or false", title)
  end
  input.compare = given.compare ~= false
  if levels[1] then self:array(input, given, title) end
  for _, leaf in ipairs(input.leaves) do paths[#paths + 1] = leaf.path ~= "" and leaf.path or nil end
  if given.fields ~= nil then self:allow(given.fields, title, "field", paths) end
  for position, leaf in ipairs(input.leaves) do
    local own, own_title = (given.fields or {})[leaf.path], ("'%s.%s'"):format(parameter.name, leaf.path)
    if own == nil then
      input.fillings[position] = self:filling(given, title, leaf, input.fixed and input.extents or nil)
    else
      self:allow(long_form(own), own_title, "option", FILLING)
      input.fillings[position] = self:filling(long_form(own), own_title, leaf)
    end
  end
  return input
end

---@return Sample
function Reader:sample()
  local given, names = self.kernel.sample or {}, {}
  for position, parameter in ipairs(self.kernel.parameters) do
    names[position] = parameter.name
    if given[parameter.name] ~= nil and not (" args size sizes tolerance "):find(" " .. parameter.name .. " ") then
      self:fault("an argument goes in 'args', as in sample = { args = { %s = ... } }", parameter.name)
    end
  end
  self:allow(given, "the table", "field", { "args", "size", "sizes", "tolerance" })
  if given.args ~= nil then self:allow(given.args, "the kernel", "argument", names) end
  local sample = {
    given = self.kernel.sample ~= nil, inputs = {}, size = Fields.whole(given.size, 0, LARGEST),
    sizes = self:integers(given.sizes, "'sizes'", nil, 0), tolerance = given.tolerance,
  }
  if given.size ~= nil and not sample.size then self:fault("'size' must be a whole number from 0 to %d", LARGEST) end
  local tolerance = given.tolerance
  if tolerance ~= nil and not (type(tolerance) == "number" and tolerance >= 0 and tolerance < 1) then
    self:fault("'tolerance' must be a number from 0 up to 1, not %s", Fields.show(tolerance))
  end
  for position, argument in ipairs(self.kernel.arguments) do
    local own = given_for(given.args, argument.name)
    sample.inputs[position] = select(2, self.diagnostics:attempt(self.input, self, argument, own))
  end
  return sample
end

---@param kernel Declaration
---@param diagnostics Diagnostics
---@return Sample sample of no use after a fault
return function(kernel, diagnostics)
  local reader = setmetatable({ kernel = kernel, diagnostics = diagnostics }, Reader)
  return (select(2, diagnostics:attempt(reader.sample, reader)))
end
