-- Array data flow: whether every element of a buffer that some statements read is one that they have stored before.
-- What is sure to be stored is a union of polyhedra, over a coordinate for each dimension and the names in scope.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local at_least = inequalities.at_least

-- The effort spent on one load: the latest polyhedra, and the proofs tried with them.
local MOST_PIECES, MOST_PROOFS = 64, 200

local WITHIN_TEAM = { team = true, warp = true }

---Elements that are sure to have been stored.
---@class Piece
---@field buffer Buffer
---@field rows System
---@field is_dealt? boolean the members store them together, so it holds only if that does not depend on the member

---A list that shares its tail.
---@class Stored
---@field piece? Piece
---@field earlier? Stored

---@class Definedness
---@field open table<Buffer, Range[]> those of which no load has been found wanting, with their indices
---@field coordinates table<integer, Var>
---@field definitions Definitions
---@field changing table<Var|Buffer, boolean>
---@field summaries table<table, Piece[]> by statement
---@field league? Stmt
---@field proofs integer
local Definedness = {}
Definedness.__index = Definedness

---@param dimension integer
---@return Affine
function Definedness:coordinate(dimension)
  self.coordinates[dimension] = self.coordinates[dimension] or ir.var("coordinate")
  return affine.of(self.coordinates[dimension])
end

---@param expr Expr
---@return boolean
function Definedness:is_steady(expr)
  return not walk.contains(expr, function(node) return node.buffer or self.changing[node.var] end)
end

---Appends the rows of `lo <= value < hi`, for the bounds that never change. True if those are both.
---@param rows System
---@param value Affine
---@param lo Expr
---@param hi Expr
---@return boolean
function Definedness:between(rows, value, lo, hi)
  local has_lo, has_hi = self:is_steady(lo), self:is_steady(hi)
  if has_lo then table.insert(rows, at_least(value, affine.of(lo, self.definitions))) end
  if has_hi then table.insert(rows, at_least(affine.of(hi, self.definitions), value, 1)) end
  return has_lo and has_hi
end

---@param condition Expr
---@param holds boolean
---@return System rows, boolean whole
function Definedness:condition(condition, holds)
  local rows = {}
  if not self:is_steady(condition) then return rows, false end
  return rows, inequalities.of_condition(effects.written_out(condition, self.definitions), holds, rows)
end

---@param piece Piece
---@param names table<Var|Buffer, boolean>
---@return boolean
local function mentions(piece, names)
  for _, row in ipairs(piece.rows) do
    for _, term in ipairs(row.terms) do
      if effects.mentions(term.atom, names) then return true end
    end
  end
  return false
end

---What some pieces come to over all the values of an index from `lo` up to `hi`, which may be the index itself.
---@param pieces Piece[]
---@param index Var
---@param lo Expr
---@param hi Expr
---@return Piece[]
function Definedness:swept(pieces, index, lo, hi)
  local result, turn = {}, ir.var("turn")
  for _, piece in ipairs(pieces) do
    local rows = walk.map(piece.rows, function(row) return affine.replaced(row, index, affine.of(turn)) end)
    local is_linear = not mentions({ buffer = piece.buffer, rows = rows }, { [index] = true })
    local projected = is_linear and self:between(rows, affine.of(turn), lo, hi)
      and inequalities.project(rows, function(atom) return atom.var == turn end)
    if projected then table.insert(result, ir.with(piece, { rows = projected })) end
  end
  return result
end

---What one iteration of a loop is sure to store, in terms of its indices and of names outside it.
---@param loop Stmt
---@return Piece[]
function Definedness:iteration(loop)
  local result, pieces = {}, self:sequence(loop.body)
  local declared = pieces[1] and effects.of(loop.body).declared
  for _, piece in ipairs(pieces) do
    -- A member runs only its share of a dealt loop, so the team must share the array.
    local is_shared = not loop.group or piece.buffer.space == "scratch" and WITHIN_TEAM[loop.group.origin]
    if is_shared and not mentions(piece, declared) then
      table.insert(result, loop.group and ir.with(piece, { is_dealt = true }) or piece)
    end
  end
  return result
end

---@param pieces Piece[]
---@param ranges Range[]
---@param first integer
---@return Piece[]
function Definedness:over(pieces, ranges, first)
  for position = #ranges, first, -1 do
    local range = ranges[position]
    pieces = ir.integer(range.step) == 1 and self:swept(pieces, range.var, range.lo, range.hi) or {}
  end
  return pieces
end

---@param piece Piece
---@return string
local function key_of(piece)
  return piece.buffer.id .. table.concat(walk.map(piece.rows, function(row)
    return affine.key(row) .. "+" .. row.constant
  end), ",")
end

---@param stmt Stmt an `if`
---@return Piece[]
function Definedness:branches(stmt)
  local result, in_first = {}, {}
  for side, block in ipairs { stmt.yes, stmt.no } do
    local pieces, guard, is_whole = self:sequence(block), {}, false
    if pieces[1] then guard, is_whole = self:condition(stmt.condition, side == 1) end
    for _, piece in ipairs(pieces) do
      if side == 2 and in_first[key_of(piece)] then
        table.insert(result, piece)
      elseif is_whole then
        table.insert(result, ir.with(piece, { rows = ir.append({}, piece.rows, guard) }))
      end
      in_first[key_of(piece)] = side == 1 or nil
    end
  end
  return result
end

---@param stmt Stmt
---@return Piece[]
function Definedness:summarise(stmt)
  if stmt.tag == "store" and self.open[stmt.place.buffer] then
    local rows = {}
    for dimension, subscript in ipairs(stmt.place) do
      if not self:between(rows, self:coordinate(dimension), subscript, ir.add(subscript, 1)) then return {} end
    end
    return { { buffer = stmt.place.buffer, rows = rows } }
  end
  if stmt.tag == "if" then return self:branches(stmt) end
  if stmt.tag == "block" then return self:sequence(stmt.body) end
  if stmt.tag ~= "loop" or stmt.fill then return {} end
  local pieces = self:over(self:iteration(stmt), stmt.ranges, 1)
  return pieces[1] and effects.of(stmt.body).escapes and {} or pieces
end

---What a statement is sure to store, however it ends.
---@param stmt Stmt
---@return Piece[]
function Definedness:summary(stmt)
  if not self.summaries[stmt] then
    local pieces = {}
    for _, piece in ipairs(self:summarise(stmt)) do
      if not (piece.is_dealt and mentions(piece, { [self.league.member] = true })) then table.insert(pieces, piece) end
    end
    self.summaries[stmt] = pieces
  end
  return self.summaries[stmt]
end

---@param stmts Stmt[]
---@return Piece[]
function Definedness:sequence(stmts)
  local pieces, unseen = {}, 1
  for position, stmt in ipairs(stmts) do
    local own = self:summary(stmt)
    if own[1] then
      if effects.of(table.move(stmts, unseen, position - 1, 1, {})).escapes then break end
      unseen = position
      ir.append(pieces, own)
    end
  end
  return table.move(pieces, math.max(#pieces - MOST_PIECES, 0) + 1, #pieces, 1, {})
end

---Whether the points that satisfy `facts` all lie in the systems from `first` on.
---@param facts System
---@param systems System[]
---@param first integer
---@return boolean
function Definedness:covers(facts, systems, first)
  for _, row in ipairs(systems[first] or {}) do
    self.proofs = self.proofs + 1
    if self.proofs > MOST_PROOFS then return false end
    if not inequalities.implies(facts, row)
      and not self:covers(ir.append({}, facts, { inequalities.scaled(row, -1, -1) }), systems, first + 1) then
      return false
    end
  end
  return systems[first] ~= nil
end

---@param load Expr
---@param facts System
---@param stored Stored
---@return boolean
function Definedness:is_stored(load, facts, stored)
  local point, systems = {}, {}
  facts = ir.append({}, facts)
  for dimension, subscript in ipairs(load) do
    point[dimension] = self:coordinate(dimension)
    if self:is_steady(subscript) then point[dimension] = affine.of(subscript, self.definitions) end
    local range, buffer = self.open[load.buffer][dimension], load.buffer
    self:between(facts, point[dimension], buffer.lows[dimension],
      range and range.hi or ir.add(buffer.lows[dimension], buffer.extents[dimension]))
  end
  while stored.piece and #systems < MOST_PIECES do
    if stored.piece.buffer == load.buffer then
      local is_apart = false
      local rows = walk.map(stored.piece.rows, function(row)
        for dimension, form in ipairs(point) do row = affine.replaced(row, self.coordinates[dimension], form) end
        is_apart = is_apart or #row.terms == 0 and row.constant < 0
        return row
      end)
      if not is_apart then table.insert(systems, rows) end
    end
    stored = stored.earlier --[[@as Stored]]
  end
  -- Most often one piece is enough, and an early one.
  for position = #systems, 2, -1 do
    self.proofs = 0
    if self:covers(facts, { systems[position] }, 1) then return true end
  end
  self.proofs = 0
  return self:covers(facts, systems, 1)
end

---@param expr Expr
---@param facts System
---@param stored Stored
function Definedness:read(expr, facts, stored)
  if expr.tag == "address" then self.open[expr[1].buffer] = nil end
  if self.open[expr.buffer] and not self:is_stored(expr, facts, stored) then self.open[expr.buffer] = nil end
  for position, operand in ipairs(expr) do
    local is_guarded = position > 1 and (expr.tag == "select" or expr.op == "&&" or expr.op == "||")
      and effects.mentions(operand, self.open)
    local guard = is_guarded and self:condition(expr[1], position == 2 and expr.op ~= "||")
    self:read(operand, guard and ir.append({}, facts, guard) or facts, stored)
  end
end

---@param stored Stored
---@param pieces Piece[]
---@return Stored
local function extended(stored, pieces)
  for _, piece in ipairs(pieces) do stored = { piece = piece, earlier = stored } end
  return stored
end

---@param loop Stmt
---@param facts System
---@param stored Stored
function Definedness:loop(loop, facts, stored)
  local pieces = loop.independent and {} or self:iteration(loop)
  facts = ir.append({}, facts)
  for position, range in ipairs(loop.ranges) do
    self:between(facts, affine.of(range.var), range.lo, range.hi)
    if ir.integer(range.step) == 1 then
      local inner = self:over(pieces, loop.ranges, position + 1)
      stored = extended(stored, self:swept(inner, range.var, range.lo, ir.expr(range.var)))
    end
  end
  self:block(loop.body, facts, stored)
end

---What the whole team has stored, once its members have met.
---@param stored Stored
---@return Stored
function Definedness:shared(stored)
  local league, own, rest = self.league --[[@as Stmt]], {}, stored
  while rest.piece and #own < MOST_PIECES do
    if rest.piece.buffer.space == "scratch" and mentions(rest.piece, { [league.member] = true }) then
      table.insert(own, rest.piece)
    end
    rest = rest.earlier --[[@as Stored]]
  end
  return extended(stored, self:swept(own, league.member, ir.expr(0), ir.expr(league.team.members)))
end

---@param stmts Stmt[]
---@param facts System
---@param stored Stored
function Definedness:block(stmts, facts, stored)
  for _, stmt in ipairs(stmts) do
    walk.values(stmt, function(expr, field)
      for _, read in ipairs(stmt.tag == "store" and field == "place" and expr or { expr }) do
        self:read(read, facts, stored)
      end
    end)
    for _, carry in ipairs(stmt.carries or { stmt.carry }) do
      for _, part in ipairs(carry.parts) do self.open[part] = nil end
    end
    if stmt.tag == "loop" then
      self:loop(stmt, facts, stored)
    elseif stmt.tag == "if" then
      self:block(stmt.yes, ir.append({}, facts, (self:condition(stmt.condition, true))), stored)
      self:block(stmt.no, ir.append({}, facts, (self:condition(stmt.condition, false))), stored)
    elseif stmt.tag == "league" then
      local ranks = ir.append({}, facts)
      self:between(ranks, affine.of(stmt.member), ir.expr(0), ir.expr(stmt.team.members))
      self.league = stmt
      self:block(stmt.body, ranks, stored)
    elseif stmt.body then
      self:block(stmt.body, facts, stored)
    elseif stmt.tag == "barrier" and stmt.scope == "team" then
      stored = self:shared(stored)
    end
    stored = extended(stored, self:summary(stmt))
  end
end

---Which buffers never have their first values read.
---@param stmts Stmt[]
---@param filled table<Buffer, Range[]> the ranges of the loop marked `fill` that gives each its first values
---@return table<Buffer, any>
return function(stmts, filled)
  local self = setmetatable({
    open = ir.with(filled), coordinates = {}, definitions = effects.definitions(stmts),
    changing = effects.of(stmts).written, summaries = {}, proofs = 0,
  }, Definedness)
  self:block(stmts, {}, {})
  return self.open
end
