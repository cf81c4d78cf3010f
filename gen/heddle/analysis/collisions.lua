-- Which updates of shared elements may meet in different iterations of a parallel statement, because their subscripts
-- are data. Those whose subscripts determine the iteration cannot, and neither can those that say `unique`.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local collisions = {}

---An update as one parallel statement sees it.
---@class Meeting
---@field subscripts Expr[] those that pick its inner array first
---@field indices Var[] they tell the iterations that make it apart
---@field steered boolean data decides whether it is made

local LARGEST_DEFINITION = 100
local LINEAR = { ["+"] = true, ["-"] = true, ["*"] = true, ["<<"] = true }

---Whether a node by itself can send many values to one. A league's ranks hold divisions, which do not count.
---@param expr Expr
---@return boolean
local function is_source(expr)
  if expr.tag == "cast" then return not types.is_integer(expr[1].type) or expr.type.bytes < 4 end
  if expr.op == "/" or expr.op == "%" then return expr.loc ~= nil end
  return expr.tag == "load" or #expr > 0 and types.is_integer(expr.type) and not LINEAR[expr.op]
end

---@param expr Expr
---@param data table<Var, boolean>
---@return boolean
function collisions.is_data(expr, data)
  if expr.operation == "unique" then return false end
  if is_source(expr) or data[expr.var] then return true end
  for _, operand in ipairs(expr) do
    if collisions.is_data(operand, data) then return true end
  end
  return false
end

---Whether data decides if what is inside a statement runs, or what follows it.
---@param stmt Stmt
---@param data table<Var, boolean>
---@return boolean
function collisions.steers(stmt, data)
  local test = (stmt.tag == "if" or stmt.tag == "while") and stmt.condition
  return test and collisions.is_data(test, data) or false
end

---The variables whose values come from data, or from a choice that data makes. A loop's index is never one.
---@param stmts Stmt[]
---@return table<Var, boolean>
function collisions.data(stmts)
  local data, grew = {}, true
  local function mark(var)
    if not (data[var] or var.bounded) then data[var], grew = true, true end
  end
  local function visit(list, steered)
    for _, stmt in ipairs(list) do
      local is_steered = stmt.tag == "assign" and steered
      if stmt.var and (is_steered or stmt.value and collisions.is_data(stmt.value, data)) then mark(stmt.var) end
      for _, var in ipairs(stmt.carry and stmt.carry.parts or { stmt.result }) do mark(var) end
      local inner = steered or collisions.steers(stmt, data) or stmt.ranges ~= nil and effects.of(stmt.body).escapes
      for _, range in ipairs(stmt.ranges or {}) do inner = inner or collisions.is_data(range.hi, data) end
      for _, block in ipairs(walk.blocks(stmt)) do visit(block, inner) end
      if inner and not steered and stmt.yes then steered = effects.of({ stmt }).escapes end
    end
  end
  while grew do
    grew = false
    visit(stmts, false)
  end
  return data
end

---@class Iterations
---@field data table<Var, boolean>
---@field varying table<Var|Buffer, boolean> between them
---@field definitions Definitions of the variables that keep their values, loads included
---@field bounds table<Var, Expr> of each inner loop's index, as one expression
local Iterations = {}
Iterations.__index = Iterations

---@param stmt Stmt a parallel loop or a league
---@param data table<Var, boolean>
---@param ranks Var[] from outside it that differ between its iterations too
---@return Iterations
function collisions.iterations(stmt, data, ranks)
  local facts, sizes = effects.of { stmt }, {}
  local self = { data = data, varying = ir.with(facts.declared, facts.written), definitions = {}, bounds = {} }
  for _, var in ipairs(ranks) do self.varying[var] = true end
  walk.stmts(stmt.body, function(inner)
    for _, range in ipairs(inner.ranges or {}) do self.bounds[range.var] = ir.add(range.lo, range.hi) end
    if inner.tag == "let" and inner.value and types.is_integer(inner.var.type) and not facts.written[inner.var]
      and not effects.mentions(inner.value, facts.written) and walk.size(inner.value, sizes) <= LARGEST_DEFINITION then
      self.definitions[inner.var], sizes[inner.var] = inner.value, walk.size(inner.value, sizes)
    end
  end)
  return setmetatable(self, Iterations)
end

---@param expr Expr
---@return boolean
function Iterations:varies(expr)
  return effects.mentions(effects.written_out(expr, self.definitions), self.varying)
end

---Whether an expression holds data that differs between the iterations.
---@param expr Expr
---@return boolean
function Iterations:has_own_data(expr)
  if expr.operation == "unique" or not collisions.is_data(expr, self.data) then return false end
  if self.definitions[expr.var] then return self:has_own_data(self.definitions[expr.var]) end
  if is_source(expr) or expr.var then return self:varies(expr) end
  for _, operand in ipairs(expr) do
    if self:has_own_data(operand) then return true end
  end
  return false
end

---Whether an expression follows an index, if only through the bounds of an inner loop, or is promised to.
---@param expr Expr
---@param index Var
---@return boolean
function Iterations:follows(expr, index)
  return walk.contains(effects.written_out(expr, self.definitions), function(node)
    local bounds = self.bounds[node.var]
    return node.var == index or node.operation == "unique" or bounds and self:follows(bounds, index)
  end)
end

---@param update Meeting
---@return boolean
function Iterations:is_suspect(update)
  local sum = ir.typed("list", types.i64, table.unpack(update.subscripts))
  local is_data = update.steered
  for _, subscript in ipairs(update.subscripts) do
    if self:has_own_data(subscript) then return true end
    is_data = is_data or collisions.is_data(subscript, self.data)
  end
  -- Data that is the same for all only moves them all alike.
  for _, index in ipairs(is_data and update.indices or {}) do
    if not self:follows(sum, index) then return true end
  end
  return false
end

---Whether the values of some subscripts determine those of some indices.
---@param subscripts Expr[] written out
---@param indices Var[]
---@return boolean
function Iterations:determine(subscripts, indices)
  local known, halves, is_promised, values = {}, {}, false, ir.append({}, subscripts)
  local function is_known(atom) return known[ir.key(atom)] or not effects.mentions(atom, self.varying) end
  local function learn(atom)
    known[ir.key(atom)] = true
    local inner = atom
    while inner.tag == "cast" and not is_source(inner) do inner = inner[1] end
    is_promised = is_promised or inner.operation == "unique"
    if inner ~= atom then table.insert(values, inner) end
    if inner.op == "^" and is_known(inner[2]) then table.insert(values, inner[1]) end
    if (inner.op == "/" or inner.op == "%") and is_known(inner[2]) then
      local pair = ir.key(inner[1]) .. ir.key(inner[2])
      if halves[pair] and halves[pair] ~= inner.op then table.insert(values, inner[1]) end
      halves[pair] = inner.op
    end
  end
  repeat
    local grew = false
    for _, value in ipairs(values) do
      local unknown = {}
      for _, term in ipairs(types.is_integer(value.type) and affine.of(value).terms or {}) do
        if not is_known(term.atom) then table.insert(unknown, term.atom) end
      end
      if #unknown == 1 then learn(unknown[1]) end
      grew = grew or #unknown == 1
    end
  until not grew
  for _, index in ipairs(indices) do
    if not (is_promised or known[ir.key(ir.expr(index))]) then return false end
  end
  return true
end

---@param updates Meeting[] all of one buffer
---@return Meeting[] those that must be atomic
function Iterations:colliding(updates)
  local others, common, is_suspect = {}, nil, false
  for _, update in ipairs(updates) do
    local own = walk.map(update.subscripts, function(each) return effects.written_out(each, self.definitions) end)
    local is_own_suspect = self:is_suspect(update)
    local is_promised = walk.contains(ir.typed("list", types.i64, table.unpack(own)), function(node)
      return node.operation == "unique"
    end)
    if not (is_promised and (not is_own_suspect or self:determine(own, update.indices))) then
      table.insert(others, update)
      is_suspect, common = is_suspect or is_own_suspect, common or own
      for dimension, subscript in ipairs(common) do
        if not own[dimension] or ir.key(own[dimension]) ~= ir.key(subscript) then common[dimension] = ir.expr(0) end
      end
    end
  end
  for _, update in ipairs(is_suspect and others or {}) do
    if not self:determine(common --[[@as Expr[] ]], update.indices) then return others end
  end
  return {}
end

return collisions
