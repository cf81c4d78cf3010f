-- What a kernel does with each of its inputs: which numbers size its loops, which arrays hold subscripts or the ends of
-- ranges, and which dimensions no check at entry measures. The tools choose inputs from this.
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@alias NameSet table<Var|Buffer, boolean>

---A subscript, and the dimension that it picks from.
---@class Subscripting
---@field place Expr
---@field dimension integer
---@field sources NameSet

---@class Flow
---@field driver Stmt[]
---@field definitions table<Var, Expr> of the variables that are never assigned
---@field ranges table<Var, Range>
---@field used NameSet what anything but a check is computed from
---@field counts NameSet what the ranges of launches are computed from
---@field scratch NameSet what the extents of scratch are computed from
---@field locals Buffer[] of its local arrays
---@field control NameSet what any range or condition is computed from
---@field ranged NameSet the buffers from which the ends of a range are loaded
---@field measured table<Var, boolean> for the extents that the driver checks: whether the arguments alone decide it
---@field subscripts Subscripting[] those that only a checked build tests
---@field read table<Array, boolean>
---@field updated NameSet the buffers that atomics update
---@field any_order boolean an atomic's result is used, or the last of several wins
---@field steered boolean what it writes decides where it goes or what it touches
---@field fills_machine? boolean a league leaves the number of its teams to the back end
---@field single boolean some arithmetic is in f32
---@field constants table<integer, boolean> the steps of its loops, the sizes of its teams, and its divisors
---@field feeds table<Var|Buffer, Expr[]> what goes into each
---@field package assigned NameSet
---@field package repeated table<Stmt, boolean> what lies in a loop of the driver
local Flow = {}
Flow.__index = Flow

---Visits the statements of a driver and of its launches.
---@param stmts Stmt[]
---@param visit fun(stmt: Stmt, launch: Launch?)
local function each_statement(stmts, visit)
  walk.stmts(stmts, function(stmt)
    visit(stmt)
    if stmt.launch then walk.stmts(stmt.launch.body, function(inner) visit(inner, stmt.launch) end) end
  end)
end

---Adds what an expression is computed from. A load depends on what its buffer holds, and not on its subscripts.
---@param expr Expr
---@param found? NameSet
---@return NameSet found
function Flow:sources(expr, found)
  found = found or {}
  local pending = { expr }
  while #pending > 0 do
    walk.expr(table.remove(pending), function(node)
      local name = node.var or node.buffer
      if name and not found[name] then
        found[name] = true
        ir.append(pending, self.feeds[name] or {})
      end
      return not node.buffer
    end)
  end
  return found
end

---@param sources NameSet
---@return boolean whether they depend on the contents of memory, or on a variable that changes
function Flow:is_computed(sources)
  for name in pairs(sources) do
    if self.assigned[name] or name.tag == "buffer" and name.space ~= "host" then return true end
  end
  return false
end

---Whether a name is memory that the caller gives.
---@param name Var|Buffer
---@return boolean
function Flow.is_input(name)
  return name.space == "host" or name.array ~= nil and not name.array.is_local
end

---@package
---@param name Var|Buffer
---@param ... Expr
function Flow:feed(name, ...)
  self.feeds[name] = ir.append(self.feeds[name] or {}, ...)
end

---@package
---@param stmt Stmt
function Flow:connect(stmt)
  local target = stmt.var or stmt.place and stmt.place.buffer
  -- What an argument held at the call is what matters of it here.
  if target and stmt.value and not self.is_input(target) then
    self:feed(target, stmt.value)
  end
  if stmt.tag == "let" then self.definitions[stmt.var] = stmt.value end
  if stmt.tag == "assign" then self.assigned[stmt.var] = true end
  for _, range in ipairs(stmt.ranges or {}) do
    self.ranges[range.var] = range
    self:feed(range.var, range.lo, range.hi, range.step)
  end
  if stmt.tag == "league" and stmt.count then
    self:feed(stmt.index, stmt.count)
    self:feed(stmt.size, stmt.count)
  end
  for _, part in ipairs(stmt.carry and stmt.carry.parts or { stmt.result }) do
    self.assigned[part] = true
    if stmt.place then self:feed(part, stmt.place) end
  end
end

---@package
---@param expr Expr
---@param is_stored boolean
function Flow:note_expression(expr, is_stored)
  walk.expr(expr, function(node)
    self.single = self.single or node.type == types.f32
    local divisor = (node.op == "/" or node.op == "%" or node.name == "floordiv") and ir.integer(node[2])
    if divisor then self.constants[divisor] = true end
    if node.buffer and node.buffer.array and not (is_stored and node == expr) then
      self.read[node.buffer.array] = true
    end
    for dimension = 1, node.buffer and #node or 0 do
      self:sources(node[dimension], self.used)
      if node.unchecked then
        table.insert(self.subscripts, { place = node, dimension = dimension, sources = self:sources(node[dimension]) })
      end
    end
  end)
end

---@package
---@param stmt Stmt
---@param launch? Launch
function Flow:note_control(stmt, launch)
  for _, range in ipairs(stmt.ranges or {}) do
    local sources = self:sources(range.hi, self:sources(range.lo))
    for name in pairs(sources) do
      self.control[name], self.ranged[name] = true, name.tag == "buffer" or nil
      self.counts[name] = self.counts[name] or launch ~= nil
    end
    self.constants[ir.integer(range.step) or 1] = true
  end
  if stmt.condition then self:sources(stmt.condition, self.control) end
  if stmt.tag ~= "league" then return end
  self.fills_machine = self.fills_machine or not stmt.count
  self.constants[stmt.team.members], self.constants[stmt.team.warp or 1] = true, true
  for name in pairs(stmt.count and self:sources(stmt.count) or {}) do
    self.control[name], self.counts[name] = true, true
  end
end

---@package
---@param stmt Stmt
---@param launch? Launch
function Flow:note(stmt, launch)
  if stmt.operation == "check_indices" then
    local extent, reach = stmt.operands[4].var, self:sources(stmt.operands[1], self:sources(stmt.operands[2]))
    local steady = not self:is_computed(reach) and not self.repeated[stmt]
    if extent then self.measured[extent] = self.measured[extent] ~= false and steady end
    return
  end
  walk.values(stmt, function(expr, field)
    if stmt.tag ~= "check" then self:sources(expr, self.used) end
    self:note_expression(expr, field == "place" and stmt.tag == "store")
  end)
  self:note_control(stmt, launch)
  if stmt.tag == "alloc" and stmt.buffer.space == "scratch" then
    for _, extent in ipairs(stmt.buffer.extents) do self:sources(extent, self.scratch) end
  elseif stmt.tag == "alloc" then
    table.insert(self.locals, stmt.buffer)
  end
  if stmt.place and stmt.tag ~= "store" and not stmt.implied then
    self.updated[stmt.place.buffer] = true
    self.any_order = self.any_order or stmt.tag ~= "atomic" or stmt.result ~= nil or stmt.op == "exchange"
      or stmt.op == "cas"
  end
end

---@package
---@param operands ArrayOperand[]
---@return boolean
function Flow:is_steered(operands)
  local written, sets = {}, walk.map(self.subscripts, function(subscript) return subscript.sources end)
  for _, operand in ipairs(operands) do written[operand.array] = operand.written end
  for _, names in ipairs(ir.append(sets, { self.control })) do
    for name in pairs(names) do
      if written[name.array] then return true end
    end
  end
  return false
end

---@param prepared Prepared
---@return Flow
return function(prepared)
  local self = setmetatable({
    driver = ir.append({}, prepared.entry, prepared.body, prepared.outputs), definitions = {}, ranges = {}, used = {},
    counts = {}, control = {}, ranged = {}, measured = {}, subscripts = {}, read = {}, updated = {}, any_order = false,
    single = false, constants = {}, feeds = {}, assigned = {}, repeated = {}, scratch = {}, locals = {},
  }, Flow)
  each_statement(self.driver, function(stmt) self:connect(stmt) end)
  walk.stmts(self.driver, function(loop)
    if loop.ranges then walk.stmts(loop.body, function(stmt) self.repeated[stmt] = true end) end
    return not loop.ranges
  end)
  for var in pairs(self.assigned) do self.definitions[var] = nil end
  each_statement(self.driver, function(stmt, launch) self:note(stmt, launch) end)
  self.steered = self:is_steered(prepared.operands)
  return self
end
