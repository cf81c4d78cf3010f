-- What a point in a random kernel may name, and the accesses that are free of races there.
--
-- Every store names all the indices round it. While the parallel loop of such an index is `live`, the array's dimension
-- is *pinned* to that subscript for readers too.
local values = require("tests.fuzz.grammar.values")

local Scope = {}
Scope.__index = Scope

local MOST_INDICES, MOST_ARGUMENTS = 5, 9
local i64 = values.types.i64

local function copied(list) return { table.unpack(list) } end

function Scope.new(case)
  return setmetatable({
    case = case, dice = case.dice, indices = {}, variables = {}, arrays = {}, nest = {}, depth = 0,
    budget = { left = 4 }, favourite = case.dice:pick(values.NUMBERS),
  }, Scope)
end

function Scope:inner(changes)
  local scope = {}
  for field, value in pairs(self) do scope[field] = value end
  scope.indices, scope.variables, scope.arrays = copied(self.indices), copied(self.variables), copied(self.arrays)
  scope.depth = self.depth + 1
  for field, value in pairs(changes or {}) do scope[field] = value end
  return setmetatable(scope, Scope)
end

-- Mostly the kernel's favourite type, if that is in the list.
function Scope:type(list)
  for _, type in ipairs(self.dice:chance(35) and {} or list) do
    if type == self.favourite then return type end
  end
  return self.dice:pick(list)
end

-- Whether one more costly construct may be added.
function Scope:spend()
  self.budget.left = self.budget.left - 1
  return self.budget.left >= 0
end

-- The scope of what repeats over some axes, without indices; nil if that would be too much work.
function Scope:repeated(axes, changes)
  local nest, fixed = table.move(axes, 1, #axes, #self.nest + 1, copied(self.nest)), 1
  for _, axis in ipairs(nest) do fixed = fixed * (axis.fixed or 4) end
  if fixed > values.VOLUME or #self.indices + #axes > MOST_INDICES then return nil end
  table.insert(self.case.nests, nest)
  local scope = self:inner(changes)
  scope.nest = nest
  return scope
end

-- The scope of a loop's body. Its `own` indices are the new ones.
function Scope:loop(axes, parallel, changes)
  local scope = self:repeated(axes, changes)
  if not scope then return nil end
  scope.own, scope.jumps = {}, nil
  for position, axis in ipairs(axes) do
    local margin = not scope.whole and (axis.fixed or 9) > 4 and self.dice:chance(20) and self.dice:pick { 1, 1, 2 }
      or 0
    scope.own[position] = { name = self.case:fresh "i", axis = axis, margin = margin, live = parallel }
    table.insert(scope.indices, scope.own[position])
  end
  scope.whole = nil
  if parallel then
    scope.outermost, scope.frozen = self.outermost or scope.own[1], #self.variables
  end
  return scope
end

function Scope:close()
  for _, index in ipairs(self.own) do index.live = false end
end

function Scope:axes(most)
  local axes = {}
  for position = 1, self.dice:roll(most) do axes[position] = self.case:axis() end
  return axes
end

-- The header of the loop whose body this is. Bounds may use the indices of `outer`.
function Scope:ranges(outer)
  local dice, own, names = self.dice, self.own, {}
  for position, index in ipairs(own) do names[position] = index.name end
  for _, array in ipairs((dice:chance(40) or self.closed) and {} or self.case.arguments) do
    local fits = array.axes and #array.axes == #own
    for position, index in ipairs(own) do
      fits = fits and array.axes[position] == index.axis and index.margin == own[1].margin
    end
    if fits then
      return ("%s in %s%s"):format(table.concat(names, ", "), array.name,
        own[1].margin > 0 and (".interior(%d)"):format(own[1].margin) or "")
    end
  end
  for position, index in ipairs(own) do
    local lo, hi = self.case:bounds(index.axis)
    if index.margin > 0 then lo, hi = lo .. " + " .. index.margin, hi .. " - " .. index.margin end
    local other = outer and dice:chance(30) and outer:index_on(index.axis)
    if other and dice:chance(50) then
      lo = ("max(%s, %s)"):format(lo, other.name)
    elseif other then
      hi = ("min(%s, %s + 1)"):format(hi, other.name)
    end
    local step = outer and dice:chance(12) and " step " .. dice:pick { 2, 3, 5 } or ""
    names[position] = ("%s in %s..%s%s"):format(index.name, lo, hi, step)
  end
  return table.concat(names, ", ")
end

function Scope:index_on(axis)
  local found = {}
  for _, index in ipairs(self.indices) do found[#found + 1] = index.axis == axis and index or nil end
  return self.dice:pick(found)
end

function Scope:has(wanted)
  for _, index in ipairs(self.indices) do
    if index == wanted then return true end
  end
end

-- Any subscript within an axis that is known not to be empty.
function Scope:anywhere(axis)
  local lo, _, extent = self.case:bounds(axis)
  local choice = require("tests.fuzz.grammar.expressions").of(self, i64, self.gathering and 0 or 1,
    { gathering = true })
  return ("%smod(%s, %s)"):format(lo == "0" and "" or lo .. " + ", values.within(choice, values.LIMIT).text, extent)
end

function Scope:subscript(axis, index)
  local dice = self.dice
  index = index or self:index_on(axis.base or axis)
  if not index or index.axis ~= axis and not axis.base then
    return not self.gathering and dice:chance(35) and self:anywhere(axis) or tostring(dice:roll(axis.fixed) - 1)
  elseif axis.base then
    return ("%d * %s + %d"):format(axis.scale, index.name, dice:roll(axis.scale + axis.extra) - 1)
  elseif index.margin > 0 and dice:chance(70) then
    return ("%s %s %d"):format(index.name, dice:pick { "+", "-" }, dice:roll(index.margin))
  elseif self.gathering or not dice:chance(14) then
    return index.name
  end
  local lo, hi = self.case:bounds(axis)
  return dice:pick {
    ("%s + %s - 1 - %s"):format(lo, hi, index.name), ("max(%s - 1, %s)"):format(index.name, lo),
    ("min(%s + 2, %s - 1)"):format(index.name, hi), ("%s + (%s - %s) / 2"):format(lo, index.name, lo), false, false,
  } or self:anywhere(axis)
end

function Scope:reaches(array)
  if not array.axes or array.private or array.busy and array.busy.live then return false end
  for dimension, axis in ipairs(array.axes) do
    local pin = array.pins[dimension]
    if pin and pin.index.live and not self:has(pin.index) then return false end
    if not axis.fixed and not self:index_on(axis.base or axis) then return false end
  end
  return true
end

-- An element of an array that exists, if one is in reach.
function Scope:known_element()
  local arrays = {}
  for _, list in ipairs { self.arrays, self.arrays, self.closed and {} or self.case.arguments } do
    for _, array in ipairs(list) do arrays[#arrays + 1] = self:reaches(array) and array or nil end
  end
  local array, subscripts = self.dice:pick(arrays), {}
  for dimension, axis in ipairs(array and array.axes or {}) do
    local pin = array.pins[dimension]
    subscripts[dimension] = pin and pin.index.live and pin.text or self:subscript(axis)
  end
  return array and values.new(array.element, array.bound, "%s[%s]", array.name, table.concat(subscripts, ", "))
end

-- A new array over some indices, and one of its elements.
function Scope:new_element(element, indices, written)
  local dice, case, axes, subscripts, pins = self.dice, self.case, {}, {}, {}
  for dimension, index in ipairs(dice:chance(25) and dice:shuffled(indices) or indices) do
    local scale = dimension == #indices and dice:chance(10) and dice:pick { 2, 3 }
    axes[dimension] = scale and case:scaled(index.axis, scale, 0) or index.axis
    subscripts[dimension] = scale and ("%d * %s + %d"):format(scale, index.name, dice:roll(scale) - 1)
      or written and index.name or self:subscript(index.axis, index)
    pins[dimension] = written and { index = index, text = subscripts[dimension] } or nil
  end
  if #axes == 0 or dice:chance(12) then
    axes[#axes + 1] = case:fixed(dice:pick { 2, 3, 4 })
    subscripts[#axes] = self:subscript(axes[#axes])
  end
  local array = case:array(element, axes, written)
  array.pins = pins
  local value = values.new(element, array.bound, "%s[%s]", array.name, table.concat(subscripts, ", "))
  value.array = array
  return value
end

function Scope:input(element)
  if self.closed or #self.case.arguments >= MOST_ARGUMENTS then return nil end
  local indices = {}
  for position, index in ipairs(self.indices) do
    indices[#indices + 1] = not self.dice:chance(position == #self.indices and 10 or 25) and index or nil
  end
  return self:new_element(element, indices)
end

-- A place that only this iteration writes. Its writer must raise `place.array.bound`.
function Scope:output(element)
  if #self.indices > 0 then return self:new_element(element, self.indices, true) end
  local result = self.case:scalar(element, true)
  return { type = element, bound = values.INPUT, text = result.name, array = result }
end

function Scope:store(value, implicit_type)
  local type = implicit_type or value.type
  local place, stored = self:output(type), values.convert(value, type, true)
  place.array.bound = math.max(stored.bound, values.INPUT)
  return ("%s = %s;\n"):format(place.text, stored.text), place.array
end

function Scope:variable(type, bound, assignable)
  local variable = values.new(type, bound, "%s", self.case:fresh "v")
  variable.assignable, variable.unread = assignable, true
  table.insert(self.variables, variable)
  return variable
end

return Scope
