-- Loop distribution and interchange: an independent range sinks into the inner loops that all its iterations run alike,
-- and the variables that live from one piece of the body to another become arrays over it.
local affine = require("heddle.analysis.affine")
local blocked_sums = require("heddle.transform.scalar.blocked_sums")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local privatise = require("heddle.transform.loop.privatise")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

---@class Sink
---@field variation Variation
---@field range Range
---@field capacity integer
---@field width Expr
---@field arrays table<Buffer, Buffer> for each local array of an iteration, those of the whole range
---@field definitions Definitions
---@field carries Carry[] of the range's loop
---@field guards table<Expr, boolean> the conditions under which long sums update their totals
---@field names Substitution what stands for the variables and arrays that outlive a piece
local Sink = {}
Sink.__index = Sink

---@param stmt Stmt
---@return boolean
function Sink:is_uniform(stmt)
  if stmt.tag == "view" then return not self.variation.changing[stmt.buffer] end
  return stmt.tag == "comment" or (stmt.tag == "let" or stmt.tag == "assign") and not self.variation.changing[stmt.var]
end

---@param carries Carry[]
---@param stmts Stmt[]
---@return Carry[] those that the statements read or change
local function touched(carries, stmts)
  local facts, found = #carries > 0 and effects.of(stmts), {}
  for _, of in ipairs(carries) do
    ---@cast facts Effects
    local any = false
    for _, part in ipairs(of.parts) do any = any or facts.read[part] or facts.written[part] end
    if any then table.insert(found, of) end
  end
  return found
end

---Whether each update of what is carried would stay within one piece.
---@param stmts Stmt[]
---@return boolean
function Sink:keeps_updates_whole(stmts)
  local begun, cut = {}, {}
  for _, stmt in ipairs(#self.carries > 0 and stmts or {}) do
    local repeats = stmt.tag == "loop" or stmt.tag == "while"
    if repeats and not self:keeps_updates_whole(stmt.body) then return false end
    for of in pairs((repeats or self:is_uniform(stmt)) and begun or {}) do cut[of] = true end
    for _, of in ipairs(touched(self.carries, { stmt })) do
      if cut[of] then return false end
      if not repeats and (stmt.tag ~= "assign" or #of.parts > 1 or stmt.var ~= of.parts[1]) then begun[of] = true end
    end
  end
  return true
end

---Array expansion: the iterations' arrays lie side by side, so that a piece reads a row of them.
---@param buffer Buffer
---@return Stmt
function Sink:expand(buffer)
  -- A cache line more keeps the rows out of each other's sets.
  local pitch = ir.add(self.width, 64 // buffer.element.bytes)
  local strides = walk.map(buffer.strides, function(stride) return ir.mul(stride, pitch) end)
  self.arrays[buffer] = ir.buffer(ir.with(buffer, {
    extents = ir.append({}, buffer.extents, self.width), strides = ir.append(strides, ir.expr(1)),
    sums = false,
  }))
  return ir.declare(self.arrays[buffer])
end

---@param stmts Stmt[]
---@return Stmt[]
function Sink:in_columns(stmts)
  local column = affine.normal(ir.sub(self.range.var, self.range.lo))
  return not next(self.arrays) and stmts or walk.map_exprs(stmts, function(expr)
    local expanded = self.arrays[expr.buffer]
    return expanded and checks.with_last(expr, expanded, column)
  end)
end

---@param stmts Stmt[]
---@param is_rare? boolean they run once for a block of a long sum, so their loops are not worth a schedule
---@return Stmt[]
function Sink:block(stmts, is_rare)
  local result, piece = {}, {}
  local function close(position)
    if #piece == 0 then return end
    local later, body = effects.of(table.move(stmts, position, #stmts, 1, {})), {}
    for _, stmt in ipairs(piece) do
      if stmt.tag == "let" and self.variation.strides[stmt.var] and self.definitions[stmt.var] then
        -- Written out again in each piece, a subscript keeps its stride.
        self.names[stmt.var] = walk.substitute(stmt.value, self.names)
      elseif stmt.tag == "let" and (later.read[stmt.var] or later.written[stmt.var]) then
        local var = stmt.var
        local values = ir.buffer { name = var.name, element = var.type, space = "local", extents = { self.capacity } }
        result[#result + 1] = ir.declare(values)
        self.names[var] = ir.load(values, { affine.normal(ir.sub(self.range.var, self.range.lo)) })
        body[#body + 1] = stmt.value and ir.set(var, stmt.value)
      else
        body[#body + 1] = stmt
      end
    end
    piece = {}
    if #body == 0 then return end
    local placed, carries = walk.clone(self:in_columns(body), self.names), touched(self.carries, body)
    local like = not is_rare and { independent = true, carries = carries } or nil
    ir.append(result, (walk.clone { ir.loop({ self.range }, placed, like) }))
  end
  for position, stmt in ipairs(stmts) do
    if stmt.tag == "loop" then
      close(position)
      result[#result + 1] = ir.loop(stmt.ranges, self:block(stmt.body, is_rare), { loc = stmt.loc })
    elseif stmt.tag == "while" or self.guards[stmt.condition] then
      close(position)
      result[#result + 1] = walk.map_stmt(stmt, nil, function(inner) return self:block(inner, stmt.tag == "if") end)
    elseif stmt.tag == "alloc" then
      result[#result + 1] = self:expand(stmt.buffer)
    elseif self:is_uniform(stmt) then
      close(position)
      result[#result + 1] = stmt
    else
      piece[#piece + 1] = stmt
    end
  end
  close(#stmts + 1)
  return result
end

---Whether a body is plain enough: all its loops can be entered, and what is uniform is assigned only
---outside any `if`.
---@param body Stmt[]
---@return boolean
function Sink:applies(body)
  local along = self.variation
  local function repeats(stmt) return stmt.tag == "loop" or stmt.tag == "while" end
  return not walk.find(body, function(stmt)
    if repeats(stmt) then return along.divergent[stmt] end
    if stmt.tag == "view" then return not (stmt.buffer.inner and self:is_uniform(stmt)) end
    return stmt.result or (stmt.body or stmt.yes) and walk.find({ stmt }, function(inner)
      return repeats(inner) or inner.buffer or inner.tag == "assign" and not along.changing[inner.var]
    end)
  end) and self:keeps_updates_whole(body)
end

---@param body Stmt[]
---@param range Range of step 1
---@param capacity integer the most indices that it can have in any call
---@param width Expr and in this one
---@param carries Carry[]
---@return Stmt[]? stmts nothing if the body is not plain enough
return function(body, range, capacity, width, carries)
  local guards, own = {}, privatise.parts(carries)
  walk.stmts(body, function(stmt) own[#own + 1] = stmt.tag == "alloc" and stmt.buffer or nil end)
  body = blocked_sums(body, own, guards)
  local self = setmetatable({
    variation = variation(body, range, own), arrays = {}, range = range, capacity = capacity, carries = carries,
    width = width, guards = guards, names = {}, definitions = effects.definitions(body),
  }, Sink)
  return self:applies(body) and self:block(body) or nil
end
