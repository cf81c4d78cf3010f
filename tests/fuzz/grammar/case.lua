-- One random kernel while it is built: its declarations, its arguments, and the sizes to call it with.
--
-- An *axis* is a range of indices that arrays share. It is `fixed`, or gets its extent and lower bound at the call, or
-- is `scale` times a `base` axis plus `extra`.
local values = require("tests.fuzz.grammar.values")

local Case = {}
Case.__index = Case

local FIXED = { 2, 3, 4, 4, 5, 7, 8, 8, 9, 12, 16, 17, 32, 33, 70 }
-- One list for each call.
local EXTENTS = {
  { 3, 0, 1, 1, 2, 2, 4, 5 },
  { 9, 6, 7, 8, 11, 15, 16, 17, 23, 31, 33, 41, 67 },
  { 40, 32, 64, 65, 100, 127, 130, 257, 1000, 4099, 20011 },
}

function Case.new(name, dice)
  return setmetatable({
    name = name, dice = dice, count = 0, declarations = {}, declared = {}, arguments = {}, axes = {}, nests = {},
    fixed_axes = {},
  }, Case)
end

function Case:fresh(stem)
  self.count = self.count + 1
  return stem .. self.count
end

-- Declares something once, and gives its name. In `format` the first %s is that name.
function Case:declare(stem, format, ...)
  local key = format:format("", ...)
  if not self.declared[key] then
    self.declared[key] = self:fresh(self.name .. "_" .. stem)
    table.insert(self.declarations, format:format(self.declared[key], ...))
  end
  return self.declared[key]
end

function Case:fixed(extent)
  self.fixed_axes[extent] = self.fixed_axes[extent] or { fixed = extent }
  return self.fixed_axes[extent]
end

function Case:open_axis(from_zero)
  local known = self.dice:chance(35) and self.dice:pick(self.axes)
  if known and not (from_zero and known.offset) then return known end
  table.insert(self.axes, { offset = not from_zero and self.dice:chance(30) })
  return self.axes[#self.axes]
end

function Case:axis()
  return self.dice:chance(30) and self:fixed(self.dice:pick(FIXED)) or self:open_axis()
end

function Case:scaled(axis, scale, extra)
  if axis.fixed then return self:fixed(axis.fixed * scale + extra) end
  local key = scale .. "+" .. extra
  axis[key] = axis[key] or { base = axis, scale = scale, extra = extra, offset = axis.offset }
  return axis[key]
end

function Case:add(argument)
  table.insert(self.arguments, argument)
  return argument
end

local LAYOUTS = { "right", "right", "right", "left", "left", "strided" }

-- Declares an array type, and gives its name.
function Case:array_type(element_name, axes, layout)
  local dice, shape, offset = self.dice, {}, self.dice:chance(5)
  for dimension, axis in ipairs(axes) do
    shape[dimension], offset = axis.fixed and not dice:chance(20) and axis.fixed or '"*"', offset or axis.offset
  end
  return self:declare("Array", 'array "%s" { type = "%s", shape = { %s }, layout = "%s", index = "%s"%s }',
    element_name, table.concat(shape, ", "), layout or dice:pick(LAYOUTS),
    dice:pick { "i64", "i64", "i64", "i32", "u32", "u64" }, offset and ", offset = true" or "")
end

function Case:array(element, axes, written, layout)
  return self:add {
    element = element, axes = axes, written = written, bound = values.INPUT, pins = {},
    name = self:fresh(written and "y" or "x"), type = self:array_type(element.name, axes, layout),
  }
end

function Case:scalar(element, written)
  return self:add { name = self:fresh(written and "r" or "c"), element = element, written = written }
end

-- The text of an axis's lower bound, upper bound and extent.
function Case:bounds(axis)
  if axis.fixed then return "0", tostring(axis.fixed), tostring(axis.fixed) end
  for _, array in ipairs(not axis.size and self.dice:chance(85) and self.arguments or {}) do
    for dimension, own in ipairs(array.axes or {}) do
      local function ask(what) return ("%s.%s(%d)"):format(array.name, what, dimension - 1) end
      -- An array of arrays can be asked only for its outer axis.
      if own == axis and not (array.ragged and dimension > 1) then
        return axis.offset and ask "lo" or "0", ask(axis.offset and "hi" or "extent"), ask "extent"
      end
    end
  end
  axis.size = axis.size or self:add {
    name = self:fresh "n", element = self.dice:pick { values.types.i64, values.types.i32 }, size_of = axis,
  }
  if not axis.offset then return "0", axis.size.name, axis.size.name end
  axis.low = axis.low or self:add { name = self:fresh "lo", element = values.types.i64, low_of = axis }
  return axis.low.name, ("(%s + %s)"):format(axis.low.name, axis.size.name), axis.size.name
end

function Case.extent(axis, call)
  return axis.fixed or axis.base and axis.scale * Case.extent(axis.base, call) + axis.extra or axis.extents[call]
end

function Case.low(axis, call)
  return axis.base and axis.scale * Case.low(axis.base, call) or axis.offset and axis.lows[call] or 0
end

-- Halves open extents until a nest of loops has at most VOLUME iterations.
local function confine(dice, nest, call)
  while true do
    local volume, open = 1.0, {}
    for _, axis in ipairs(nest) do
      volume = volume * math.max(Case.extent(axis, call), 1)
      open[#open + 1] = axis.extents and axis.extents[call] > 1 and axis or nil
    end
    if volume <= values.VOLUME then return end
    local first, second = dice:pick(open), dice:pick(open)
    local longer = first.extents[call] > second.extents[call] and first or second
    longer.extents[call] = longer.extents[call] // 2
  end
end

function Case:choose_sizes()
  local dice = self.dice
  for _, axis in ipairs(self.axes) do
    axis.extents, axis.lows = {}, {}
    for call, extents in ipairs(EXTENTS) do
      axis.extents[call], axis.lows[call] = dice:pick(extents), dice:roll(19) - 9
    end
    if axis.is_long then axis.extents[#EXTENTS] = dice:pick { 4099, 20011 } end
  end
  for call in ipairs(EXTENTS) do
    for _, nest in ipairs(self.nests) do confine(dice, nest, call) end
  end
  self.calls = #EXTENTS
end

local function indented(body)
  local depth, lines = 1, {}
  for line in body:gmatch("[^\n]+") do
    if line:find("^}") then depth = depth - 1 end
    lines[#lines + 1] = ("  "):rep(depth) .. line
    if line:find("{$") then depth = depth + 1 end
  end
  return table.concat(lines, "\n")
end

function Case:finish(body)
  local arguments, members = {}, {}
  for _, argument in ipairs(self.arguments) do
    local mode = argument.axes and (argument.written and "" or "const ") or argument.written and "out " or ""
    local declaration = ("%s %s"):format(argument.type or argument.element.name, argument.name)
    table.insert(argument.member and members or arguments, argument.member and declaration or mode .. declaration)
  end
  if #members > 0 then
    self.bundle = self:declare("Bundle", 'bundle "%s" "%s;"', table.concat(members, "; "))
    table.insert(arguments, self.bundle .. " g")
  end
  self.spec = ('%s\nkernel "%s" { args = "%s",%s body = [=[\n%s\n]=] }\n')
    :format(table.concat(self.declarations, "\n"), self.name, table.concat(arguments, ", "),
      self.is_unchecked and " checked = false," or "", indented(body))
  return self
end

return Case
