-- Prepares a kernel in memory, and runs its integer skeleton, to see what it would touch for given arguments.
local checking = require("tests.gen.checking")
local Diagnostics = require("heddle.diagnostics")
local fold = require("heddle.ir.fold")
local kernels = require("heddle.pipeline.kernels")
local walk = require("heddle.ir.walk")

local preparing = {}

local DECLARATIONS = [[array "Shifted" { type = "f64", rank = 1, offset = true } team "Few" { size = { 2, 3 } }]]
preparing.ARGUMENTS = "V a, const V b, const Ints idx, M m, Shifted s, i64 n, i64 k, f64 c"

-- The prepared kernel, and its faults.
function preparing.run(body, arguments)
  local kernel = checking.declarations(checking.spec(body, DECLARATIONS, arguments or preparing.ARGUMENTS)).k
  local diagnostics = Diagnostics.new()
  return kernels.prepare(kernel.ir, diagnostics), diagnostics
end

function preparing.kernel(...)
  local prepared, diagnostics = preparing.run(...)
  if diagnostics:failed() then error(diagnostics:render(), 2) end
  return prepared
end

-- The text of a body's faults; "" if it has none.
function preparing.faults(...)
  return select(2, preparing.run(...)):render()
end

-- The accesses that no check ahead of their launch covers, as they are written.
function preparing.unchecked(prepared)
  local texts = {}
  for _, launch in ipairs(prepared.launches) do
    walk.exprs(launch.body, function(expr) texts[#texts + 1] = expr.unchecked and expr.text or nil end)
  end
  table.sort(texts)
  return texts
end

-- The subscripts and divisors that are checked inside loops: "always", by "row", or "unless" the driver spares them.
function preparing.remaining(prepared)
  local texts = walk.map(prepared.remaining, function(check)
    if check.base then return check.base.var.name .. " base" end
    local when = check.row and "row" or check.unless and "unless" or "always"
    return (check.access and check.access.place.text or "divisor") .. " " .. when
  end)
  table.sort(texts)
  return table.concat(texts, "; ")
end

local Machine = {}
Machine.__index = Machine

-- Every element and every real number reads as zero.
function Machine:value(expr)
  if expr.tag == "const" then return expr.value end
  if expr.tag == "ref" then return self.variables[expr.var] end
  if expr.tag == "load" then return self:touch(expr, "read") end
  local a = self:value(expr[1])
  if expr.operation == "divisor" or (expr.operation or ""):find("^checked_") then return a end
  if expr.tag == "select" then return self:value(expr[a and 2 or 3]) end
  if expr.op == "&&" then return a and self:value(expr[2]) end
  if expr.op == "||" then return a or self:value(expr[2]) end
  if expr.tag == "unary" then return expr.op == "-" and -a or expr.op == "!" and not a end
  if expr.tag == "cast" then return a end
  local b = expr[2] and self:value(expr[2])
  if expr[1].type.class == "float" then
    return expr.type.class == "bool" and expr.op == "<=" or expr.type.class == "float" and 0
  end
  return fold.integers(expr.op or expr.name, expr[1].type, a, b)
end

function Machine:touch(place, how)
  local buffer, position = place.buffer, {}
  for dimension, subscript in ipairs(place) do
    position[dimension] = self:value(subscript) - self:value(buffer.lows[dimension])
    if position[dimension] < 0 or position[dimension] >= self:value(buffer.extents[dimension]) then
      local is_checked = place.open and self:value(place.open[dimension])
      self.outside, self.unguarded = true, self.unguarded or not is_checked
    end
  end
  local key = buffer.name .. table.concat(position, ",")
  self.first[key] = self.first[key] or how
  return 0
end

function Machine:nest(ranges, depth, body)
  local range = ranges[depth]
  if not range then return self:run(body) end
  for index = self:value(range.lo), self:value(range.hi) - 1, self:value(range.step) do
    self.variables[range.var] = index
    local left = self:nest(ranges, depth + 1, body)
    if left then return left end
  end
end

function Machine:league(stmt)
  self.variables[stmt.size] = stmt.count and self:value(stmt.count) or 2
  for index = 0, self.variables[stmt.size] * stmt.team.members - 1 do
    self.variables[stmt.index], self.variables[stmt.member] = index // stmt.team.members, index % stmt.team.members
    self:run(stmt.body)
  end
end

-- Gives the label of the exit that leaves the statements, or "refused".
function Machine:run(stmts)
  for _, stmt in ipairs(stmts) do
    local left
    if stmt.operation == "check_indices" then
      local first, last, lo, extent = table.unpack(walk.map(stmt.operands, function(expr) return self:value(expr) end))
      left = (first < lo or last >= lo + extent) and "refused"
    elseif stmt.tag == "check" then
      left = not self:value(stmt.condition) and "refused"
    elseif stmt.var then
      self.variables[stmt.var] = 0
      if stmt.value then self.variables[stmt.var] = self:value(stmt.value) end
    elseif stmt.tag == "store" then
      self:value(stmt.value)
      self:touch(stmt.place, "written")
    elseif stmt.tag == "if" then
      left = self:run(self:value(stmt.condition) and stmt.yes or stmt.no)
    elseif stmt.ranges then
      left = self:nest(stmt.ranges, 1, stmt.body)
    elseif stmt.tag == "league" then
      self:league(stmt)
    elseif stmt.tag == "block" or stmt.launch then
      left = self:run((stmt.launch or stmt).body)
      if left == stmt.label then left = nil end
    elseif stmt.tag == "exit" then
      left = stmt.label
    end
    if left then return left end
  end
end

-- A machine whose parameters and shape variables, such as `a_extent0`, have values from `values`.
function preparing.machine(values)
  return setmetatable({
    first = {}, variables = setmetatable({}, { __index = function(_, var) return values[var.name] end }),
  }, Machine)
end

-- "refused at entry", "refused later" or "accepted".
function preparing.outcome(prepared, values)
  local machine = preparing.machine(values)
  if machine:run(prepared.entry) == "refused" then return "refused at entry", machine end
  return machine:run(prepared.body) == "refused" and "refused later" or "accepted", machine
end

return preparing
