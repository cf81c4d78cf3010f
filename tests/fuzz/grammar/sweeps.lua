-- Stencil sweeps over the fields of one grid, for fusion and time tiling: in a row, or as the steps of a time loop.
local values = require("tests.fuzz.grammar.values")

local sweeps = {}

local WORDS = { values.types.u32, values.types.u64 }
local WIDEST = 2

local Grid = {}
Grid.__index = Grid

local function new_grid(scope)
  local dice, case = scope.dice, scope.case
  local self = setmetatable({
    dice = dice, case = case, type = dice:pick(WORDS), fields = {}, locals = {}, stored = {},
    terms = { "1" }, wrapping = 2, total = case:fresh "s", arguments = {},
  }, Grid)
  local bases, axes, layout = {}, {}, dice:chance(85) and dice:pick { "right", "right", "left" } or nil
  for dimension = 1, dice:pick { 1, 2, 2, 2, 3 } do
    bases[dimension] = case:open_axis()
    axes[dimension] = case:scaled(bases[dimension], 1, 2 * WIDEST)
  end
  table.insert(case.nests, bases)
  for position = 1, 1 + dice:roll(3) do
    local array = case:array(self.type, axes, true, layout)
    array.bound, self.fields[position], self.arguments[position] = 2 ^ self.type.bits, array.name, array
    if position == 2 and dice:chance(25) then
      local first = self.arguments[1]
      -- Neither may get a further twin.
      array.is_scattered, first.is_scattered = true, true
      array.twin, array.type, first.is_doubled = first, first.type, true
    end
  end
  -- This one's bounds are only sometimes the others'.
  local longer = { case:scaled(bases[1], 1, 2 * WIDEST + dice:roll(2) - 1), table.unpack(axes, 2) }
  self.input = case:array(self.type, longer, false, layout).name
  return self
end

local function range_of(dimension, margin, owner)
  local low, high = ("%s.lo(%d)"):format(owner, dimension - 1), ("%s.hi(%d)"):format(owner, dimension - 1)
  return margin > 0 and ("%s + %d..%s - %d"):format(low, margin, high, margin) or low .. ".." .. high
end

function Grid:rank()
  return #self.arguments[1].axes
end

function Grid:header(margin, skipped)
  local indices, ranges, owner = {}, {}, self.arguments[self.dice:chance(20) and 2 or 1].name
  for dimension = 1, self:rank() do
    indices[dimension] = self.case:fresh "i"
    local step = self.dice:chance(4) and " step 2" or ""
    if dimension ~= skipped then
      table.insert(ranges, ("%s in %s%s"):format(indices[dimension], range_of(dimension, margin, owner), step))
    end
  end
  return indices, ranges
end

function Grid:element(name, indices, reach)
  local subscripts = {}
  for dimension, index in ipairs(indices) do
    local offset = self.dice:chance(60) and self.dice:roll(2 * reach + 1) - reach - 1 or 0
    subscripts[dimension] = offset == 0 and index or ("%s %+d"):format(index, offset)
  end
  return ("%s[%s]"):format(name, table.concat(subscripts, ", "))
end

-- Mostly what was stored last, so that loops depend on each other.
function Grid:source(except)
  local name = self.dice:chance(60) and self.stored[#self.stored + 1 - self.dice:roll(2)]
    or self.dice:chance(15) and self.input or self.dice:pick(self.fields)
  return not except[name] and name or self.input
end

-- A neighbour on a periodic axis, in one of the ways that people write it.
function Grid:round(index, dimension)
  local form = self.dice:pick {
    "LO + (I - LO + 1) % N", "LO + (I - LO + N - 2) % N", "LO + mod(I - LO - 1, N)", "(I == LO ? HI - 1 : I - 1)",
    "(I + 2 < HI ? I + 2 : I + 2 - N)", "LO + (I - LO + 1) % (N - 1)", "(I == LO + 3 ? HI - 1 : I)",
  }
  local function of(what) return ("%s.%s(%d)"):format(self.arguments[1].name, what, dimension - 1) end
  return (form:gsub("%u+", { I = index, LO = of "lo", HI = of "hi", N = of "extent" }))
end

function Grid:value(indices, reach, except)
  local dice, terms = self.dice, { self.dice:pick(self.terms) }
  for position = 2, 1 + dice:roll(3) do
    terms[position] = ("%d * %s"):format(2 * position + 1, self:element(self:source(except), indices, reach))
  end
  if dice:chance(12) then
    local before = { indices[1] .. " - 1", table.unpack(indices, 2) }
    local neighbour = self:element(self:source(except), before, 0)
    table.insert(terms, ("(%s > %s.lo(0) ? %s : 3)"):format(indices[1], self.input, neighbour))
  end
  if dice:chance(10) then
    local name, last = self:source(except), #indices
    local clamped = { table.unpack(indices) }
    clamped[last] = ("min(%s + 2, %s.hi(%d) - 1)"):format(indices[last], self.arguments[1].name, last - 1)
    table.insert(terms, self:element(name, clamped, 0))
  end
  if dice:chance(self.wrapping) then
    local wrapped = { table.unpack(indices) }
    for _ = 1, dice:roll(2) do
      local dimension = dice:roll(#indices)
      wrapped[dimension] = self:round(indices[dimension], dimension)
    end
    table.insert(terms, self:element(self:source(except), wrapped, 0))
  end
  return table.concat(terms, " + ")
end

function Grid:sweep(may_reduce)
  local dice, lines = self.dice, {}
  local margin = self.margin and dice:chance(70) and self.margin or dice:roll(WIDEST + 1) - 1
  local indices, ranges = self:header(margin)
  local reach, order = dice:chance(65) and margin or 0, dice:shuffled(self.fields)
  local targets, except = { self.locals[1] and table.remove(self.locals) or order[1] }, {}
  if dice:chance(20) and order[2] ~= targets[1] then targets[2] = order[2] end
  for _, name in ipairs(targets) do except[name] = true end
  for position, name in ipairs(targets) do
    local guard = dice:chance(6) and ("if (%s %% 3 != 0) "):format(indices[1]) or ""
    lines[position] = ("%s%s %s %s;\n"):format(guard, self:element(name, indices, 0),
      name:find("^m") and "=" or dice:pick { "=", "+=" }, self:value(indices, reach, except))
  end
  local clause = may_reduce and dice:chance(15) and (" reduce(+: %s_more)"):format(self.total) or ""
  if clause ~= "" then table.insert(lines, ("%s_more += %s;\n"):format(self.total, self:value(indices, 0, except))) end
  self.margin = margin
  for _, name in ipairs(targets) do table.insert(self.stored, name) end
  return ("forall (%s)%s {\n%s}\n"):format(table.concat(ranges, ", "), clause, table.concat(lines))
end

function Grid:reduction()
  local indices, ranges = self:header(self.margin or 0)
  return ("%s = 3 * %s + sum(%s for %s);\n")
    :format(self.total, self.total, self:value(indices, 0, {}), table.concat(ranges, ", "))
end

-- Copies of the next layer, a mirror image, or now and then the far side.
function Grid:boundary()
  local dice, name, dimension = self.dice, self.dice:pick(self.fields), self.dice:roll(self:rank())
  local indices, ranges = self:header(dice:roll(2) - 1, dimension)
  local low, high = ("%s.lo(%d)"):format(name, dimension - 1), ("%s.hi(%d)"):format(name, dimension - 1)
  local function layer(position)
    indices[dimension] = position
    return self:element(name, indices, 0)
  end
  local kind, mirror = dice:chance(self.wrapping) and 8 or dice:roll(8), self.case:fresh "d"
  local body = ("%s = 3 * %s + 1;\n"):format(layer(low), layer(kind == 8 and high .. " - 2" or low .. " + 1"))
  if kind > 4 then
    local source = kind == 8 and low .. " + 1" or high .. " - 2"
    body = body .. ("%s += %s;\n"):format(layer(high .. " - 1"), layer(source))
  end
  if kind == 4 then
    table.insert(ranges, mirror .. " in 0..2")
    body = ("%s = %s;\n"):format(layer(low .. " + 1 - " .. mirror), layer(low .. " + 2 + " .. mirror))
  end
  return ranges[1] and ("forall (%s) {\n%s}\n"):format(table.concat(ranges, ", "), body) or body
end

-- A total for each row, and a sweep that adds it in.
function Grid:row_totals()
  local indices, ranges = self:header(0)
  if #ranges == 1 then return self:sweep(true) end
  local name, target = self.case:fresh "r", self.locals[1] and table.remove(self.locals) or self.dice:pick(self.fields)
  local text = ("%s %s[%s.axis(0)];\nforall (%s) %s[%s] = sum(%s for %s);\n"):format(self.type.name, name,
    self.arguments[1].name, ranges[1], name, indices[1], self:value(indices, 0, {}), table.concat(ranges, ", ", 2))
  indices, ranges = self:header(0)
  text = text .. ("forall (%s) %s = %s[%s] + %s;\n"):format(table.concat(ranges, ", "),
    self:element(target, indices, 0), name, indices[1], self:value(indices, 0, { [target] = true }))
  table.insert(self.stored, target)
  return text
end

function Grid:source_point()
  local subscripts, name = {}, self.dice:pick(self.fields)
  for dimension = 1, self:rank() do subscripts[dimension] = ("%s.lo(%d) + 2"):format(name, dimension - 1) end
  return ("%s[%s] += %s;\n"):format(name, table.concat(subscripts, ", "), self.dice:pick(self.terms))
end

-- Mostly an element of its own for each step.
function Grid:probe(trace, time)
  local subscripts, name = {}, self.dice:pick(self.fields)
  for dimension = 1, self:rank() do
    subscripts[dimension] = self.dice:pick { "%s.lo(%d) + 1", "%s.hi(%d) - 2" }:format(name, dimension - 1)
  end
  local row = self.dice:pick { time, time, time, time .. " + 1", time .. " / 2" }
  self.column = self.dice:chance(15) and self.column or 1 - (self.column or 1)
  return ("%s[%s, %d] = %s[%s];\n"):format(trace, row, self.column, name, table.concat(subscripts, ", "))
end

function Grid:temporary()
  local name = self.case:fresh "m"
  table.insert(self.locals, name)
  local filling = self.dice:pick { "", "", " = 2" }
  return ("%s %s[%s]%s;\n"):format(self.type.name, name, self.arguments[1].name, filling), name
end

-- A copy of the first field, and a step that fills it anew and swaps the two.
function Grid:double_buffer()
  local field, name = self.fields[1], self.case:fresh "m"
  local ahead = ("%s %s[%s] = %s;\n"):format(self.type.name, name, field, field)
  if self.dice:chance(20) then ahead = ahead .. self:boundary() end
  self.locals, self.stored, self.spare = { name }, { field, field }, name
  local step = self:sweep(false) .. ("swap(%s, %s);\n"):format(field, name)
  self.stored = { field }
  return ahead, step
end

function Grid:colours()
  local colour = self.case:fresh "c"
  table.insert(self.terms, ("%s(%s)"):format(self.type.name, colour))
  local sweep = self:sweep(false)
  table.remove(self.terms)
  return ("for (%s in 1..3) {\n%s}\n"):format(colour, sweep)
end

function Grid:wrapped(body)
  local type, total, result = self.type.name, self.total, self.case:scalar(self.type, true).name
  return ("{\n%s %s = 1, %s_more = 0;\n%s%s = %s + %s_more;\n}\n")
    :format(type, total, total, body, result, total, total)
end

function sweeps.chain(scope)
  if not scope:spend() then return nil end
  local grid, dice, lines = new_grid(scope), scope.dice, {}
  table.insert(grid.terms, grid.total)
  for _ = 1, 1 + dice:roll(4) do
    table.insert(lines, dice:part(function()
      if dice:chance(15) then return grid:reduction() end
      if dice:chance(5) then return grid:boundary() end
      local declaration = dice:chance(45) and grid:temporary() or ""
      return declaration .. (dice:chance(20) and grid:row_totals() or grid:sweep(true))
    end))
  end
  local body = table.concat(lines)
  return grid:wrapped(dice:chance(30) and ("for (%s in 0..3) {\n%s}\n"):format(grid.case:fresh "t", body) or body)
end

function sweeps.steps(scope)
  if not scope:spend() then return nil end
  local grid, dice, ahead, lines = new_grid(scope), scope.dice, "", {}
  local time = grid.case:fresh "t"
  table.insert(grid.terms, ("%s(%s)"):format(grid.type.name, time))
  if dice:chance(20) then
    lines[1] = ("const f64 %s_real = 0.5 * %s;\n"):format(time, time)
    table.insert(grid.terms, ("%s(4 * %s_real)"):format(grid.type.name, time))
  end
  if dice:chance(20) then
    table.insert(lines, ("%s = 3 * %s + 1;\n"):format(grid.total, grid.total))
    table.insert(grid.terms, grid.total)
  end
  if dice:chance(25) then grid.wrapping = 50 end
  if dice:chance(25) then ahead, lines[#lines + 1] = grid:double_buffer() end
  if ahead == "" and dice:chance(40) then
    ahead, grid.fields[#grid.fields + 1] = grid:temporary()
    grid.locals = {}
  end
  for _ = 1, dice:roll(3) - (ahead:find("= %a") and 1 or 0) do
    table.insert(lines, dice:part(function()
      local text = (dice:chance(20) and grid:temporary() or "") .. grid:sweep(false)
      if dice:chance(25) then text = text .. grid:boundary() end
      if dice:chance(8) then text = text .. grid:source_point() end
      if dice:chance(10) then text = text .. grid:colours() end
      local other = grid.fields[1] ~= grid.stored[#grid.stored] and grid.stored[#grid.stored]
      return other and dice:chance(45) and text .. ("swap(%s, %s);\n"):format(grid.fields[1], other) or text
    end))
  end
  local trace = dice:chance(15) and grid.case:fresh "m"
  if trace then
    ahead = ("%s %s[%s.extent(0) + 16, 2];\n%s"):format(grid.type.name, trace, grid.input, ahead)
    table.insert(lines, dice:roll(#lines + 1), grid:probe(trace, time) .. grid:probe(trace, time))
  end
  local loop = ("for (%s in 1..%d) {\n%s}\n"):format(time, 2 + dice:roll(14), table.concat(lines))
  grid.terms, grid.stored = { "1" }, {}
  if dice:chance(15) then loop = ("for (%s in 0..2) {\n%s%s}\n"):format(grid.case:fresh "t", loop, grid:reduction()) end
  if trace then
    loop = loop .. ("%s += sum(%s[a, b] * %s(a + b) for a, b in %s);\n")
      :format(grid.total, trace, grid.type.name, trace)
  end
  if grid.spare and dice:chance(30) then
    grid.stored = { grid.spare, grid.spare }
    loop = loop .. grid:reduction()
  end
  return grid:wrapped(ahead .. loop)
end

return sweeps
