-- `min` and `max` give NaN if either operand is one, which takes an instruction or two more than the processor's own.
-- The result of a network of them is NaN just where one of its inputs is, so the network runs on the plain
-- instructions, and the inputs are looked at once.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

-- Statements in a list. The time for one network grows with their square.
local LONGEST = 2000

---Some inputs of a network.
---@class Inputs
---@field ids integer[] of their variables, in order
---@field nans Expr NaN where any of them is
---@field parts? Inputs[] the two that it is joined from, until that join has been counted

---One list of statements as it is being rewritten.
---@class Network
---@field machine CpuMachine
---@field stmts Stmt[]
---@field owed table<Var, Inputs> of the variables that hold plain results: the inputs whose NaNs they lack
---@field copies table<Var, Inputs> of the variables that are inputs
---@field joined table<string, Inputs> by their ids
---@field gain number in instructions
local Network = {}
Network.__index = Network

---@param expr Expr
---@return boolean
function Network:is_extremum(expr)
  local type = expr.type
  return (expr.name == "min" or expr.name == "max") and type.lanes ~= nil and type.class == "float"
    and type.bytes == self.machine.vector_bytes
end

---Joins are written as early as may be, so that no input waits in a register. Unused ones are dropped later.
---@param a? Inputs
---@param b? Inputs
---@return Inputs?
function Network:union(a, b)
  if not (a and b) then return a or b end
  local ids, seen = {}, {}
  for _, id in ipairs(table.move(b.ids, 1, #b.ids, #a.ids + 1, { table.unpack(a.ids) })) do
    if not seen[id] then seen[id], ids[#ids + 1] = true, id end
  end
  if #ids == #a.ids or #ids == #b.ids then return #ids == #a.ids and a or b end
  table.sort(ids)
  local key = table.concat(ids, " ")
  self.joined[key] = self.joined[key] or {
    ids = ids, nans = ir.named(self.stmts, "nans", ir.typed("join_nan", a.nans.type, a.nans, b.nans)), parts = { a, b },
  }
  return self.joined[key]
end

---@param inputs Inputs
function Network:count_joins(inputs)
  local parts = inputs.parts
  if not parts then return end
  self.gain, inputs.parts = self.gain - 1, nil
  for _, part in ipairs(parts) do self:count_joins(part) end
end

---An expression in which plain results get the NaNs of their inputs.
---@param expr Expr
---@return Expr
function Network:exact(expr)
  local inputs = self.owed[expr.var]
  if not inputs then return walk.map_operands(expr, function(operand) return self:exact(operand) end) end
  self:count_joins(inputs)
  self.gain = self.gain - 2
  return ir.typed("with_nan", expr.type, expr, inputs.nans)
end

---@param expr Expr
---@return Expr value, Inputs? inputs
function Network:plain(expr)
  if self.owed[expr.var] then return expr, self.owed[expr.var] end
  if expr.operation == "splat" and expr[1].tag == "const" and expr[1].value == expr[1].value then return expr, nil end
  if self:is_extremum(expr) then
    local a, first = self:plain(expr[1])
    local b, second = self:plain(expr[2])
    self.gain = self.gain + self.machine.nan_instructions
    return ir.typed("plain_" .. expr.name, expr.type, a, b), self:union(first, second)
  end
  local input = self.copies[expr.var]
  if not input then
    local copy = ir.var("operand", expr.type)
    ir.append(self.stmts, ir.let(copy, self:exact(expr)))
    input = { ids = { copy.id }, nans = ir.expr(copy) }
  end
  if expr.var then self.copies[expr.var] = input end
  return input.nans, input
end

---@param stmt Stmt
---@param own table<Var|Buffer, boolean> what the list declares
function Network:add(stmt, own)
  local value = (stmt.tag == "let" or stmt.tag == "assign") and stmt.value
  if value and own[stmt.var] and (self:is_extremum(value) or self.owed[value.var]) then
    local plain, inputs = self:plain(value)
    ir.append(self.stmts, ir.with(stmt, { value = plain }))
    self.owed[stmt.var], self.copies[stmt.var] = inputs, nil
    return
  end
  local facts = effects.of { stmt }
  if stmt.body or stmt.yes or stmt.writes then
    for _, name in ipairs(facts.free) do
      if self.owed[name] then
        ---@cast name Var
        local settled = ir.set(name, self:exact(ir.expr(name)))
        ir.append(self.stmts, settled)
        self.owed[name] = nil
      end
    end
  end
  local exact = walk.map_stmt(stmt, function(expr) return self:exact(expr) end)
  ir.append(self.stmts, exact)
  for _, name in ipairs(facts.free) do
    if facts.written[name] then self.owed[name], self.copies[name] = nil, nil end
  end
end

---@param stmts Stmt[]
---@param machine CpuMachine
---@return Stmt[]
local function in_networks(stmts, machine)
  local self = setmetatable({ machine = machine, stmts = {}, owed = {}, copies = {}, joined = {}, gain = 0 }, Network)
  local own, found = {}, false
  stmts = walk.map(stmts, function(stmt)
    if stmt.tag == "let" then own[stmt.var] = true end
    found = found or stmt.var and stmt.value and self:is_extremum(stmt.value)
    if not (stmt.body or stmt.yes) then return stmt end
    return walk.map_stmt(stmt, nil, function(inner) return in_networks(inner, machine) end)
  end)
  for _, stmt in ipairs(found and #stmts <= LONGEST and stmts or {}) do self:add(stmt, own) end
  return self.gain > 0 and self.stmts or stmts
end

return in_networks
