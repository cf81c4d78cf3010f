-- Which values and statements of a league are the same in all members of a team, or of a warp. The rules are the
-- language's own and look at no values, so what is accepted does not depend on how well a kernel is optimised.
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local uniformity = {}

local VARYING, WARP, TEAM = 0, 1, 2
uniformity.VARYING, uniformity.WARP, uniformity.TEAM = VARYING, WARP, TEAM

---The level of a barrier's or collective's scope, or of a group's origin or unit.
---@type table<string, integer>
uniformity.levels = { thread = VARYING, warp = WARP, team = TEAM, league = TEAM }
local levels = uniformity.levels

---How uniform the control is at some point, and the statement that made it no better.
---@class Control
---@field level integer
---@field cause? Stmt

---@class Uniformity
---@field league Stmt
---@field control table<Stmt, Control> under which a statement is reached
---@field operands table<Stmt, integer> the least level among a statement's own expressions
---@field inside table<Stmt, integer> the control in the blocks of a compound statement
---@field escape table<Stmt, integer> the least control of the exits that leave a statement
---@field package names table<table, integer>
---@field package atomic table<table, Expr[]> the places that atomics update, by array or scratch
---@field private alias table<table, table> what a part stands for before its collective, or inside its dealt loop
---@field private repeats table<Stmt, Control> of the exits that leave a loop
---@field package changed boolean
local Uniformity = {}
Uniformity.__index = Uniformity

---Whether a loop is dealt to workers that the generator keeps in step. One by `workers` is a plain serial loop.
---@param stmt Stmt
---@return boolean
function uniformity.is_dealt(stmt)
  return stmt.group ~= nil and stmt.group.origin ~= "explicit"
end

---Whether two places in one array, or in one view of it, may be the same scalar.
---@param a Expr
---@param b Expr
---@return boolean
function uniformity.may_coincide(a, b)
  local x, y = a.buffer, b.buffer
  if x.inner or y.inner or x.flat ~= y.flat then return x.inner == y.inner end
  if (x.byte_offset or 0) ~= (y.byte_offset or 0) or x.element ~= y.element or #a ~= #b then return false end
  for dimension, subscript in ipairs(a) do
    local left, right = ir.integer(subscript), ir.integer(b[dimension])
    if left and right and left ~= right then return false end
  end
  return true
end

---The level of a variable or fixed array; for the carry of a dealt loop, that of a worker's partial result.
---@param name Var|Buffer|Carry
---@return integer
function Uniformity:of_name(name)
  return self.names[self.alias[name] or name] or TEAM
end

---The level of the element that a place names, whatever it holds.
---@param place Expr
---@return integer
function Uniformity:of_place(place)
  local level = place.buffer.space == "local" and TEAM or self:of_name(place.buffer)
  for _, subscript in ipairs(place) do level = math.min(level, self:of_value(subscript)) end
  return level
end

---@param expr Expr
---@return integer
function Uniformity:of_value(expr)
  if expr.tag == "ref" then return self:of_name(expr.var) end
  local warp, divisor = self.league.team.warp, expr.op == "/" and ir.integer(expr[2])
  if warp and divisor and divisor % warp == 0 and expr[1].var == self.league.member then return WARP end
  for _, place in ipairs(expr.buffer and self.atomic[expr.buffer.array or expr.buffer] or {}) do
    if uniformity.may_coincide(place, expr) then return VARYING end
  end
  local level = expr.buffer and self:of_name(expr.buffer) or TEAM
  for _, operand in ipairs(expr) do level = math.min(level, self:of_value(operand)) end
  return level
end

---The level at which a statement does the same in every member: that of its control and its own expressions.
---@param stmt Stmt
---@return integer
function Uniformity:of_statement(stmt)
  return math.min(self.control[stmt].level, self.operands[stmt])
end

---@param name table
---@param level integer
function Uniformity:lower(name, level)
  if level < self:of_name(name) then self.names[self.alias[name] or name], self.changed = level, true end
end

---@param control Control
---@param level integer
---@param cause? Stmt
---@return Control
local function narrowed(control, level, cause)
  return level < control.level and { level = level, cause = cause } or control
end

---@alias Exits { label: table, control: Control }[]

---@param stmt Stmt
---@param control Control
---@param exits Exits
function Uniformity:loop(stmt, control, exits)
  local dealt, outer = uniformity.is_dealt(stmt), {}
  local inner = narrowed(control, math.min(self.operands[stmt], dealt and levels[stmt.group.unit] or TEAM), stmt)
  if self.repeats[stmt] then inner = narrowed(inner, self.repeats[stmt].level, self.repeats[stmt].cause) end
  self.inside[stmt] = inner.level
  for _, range in ipairs(stmt.ranges or {}) do self:lower(range.var, inner.level) end
  for _, carry in ipairs(dealt and stmt.carries or {}) do
    self:lower(carry, inner.level)
    for _, part in ipairs(carry.parts) do
      self:lower(part, math.min(control.level, levels[stmt.group.origin]))
      outer[part], self.alias[part] = self.alias[part] or false, carry
    end
  end
  local first = #exits + 1
  self:block(stmt.body, inner, exits)
  for part, alias in pairs(outer) do self.alias[part] = alias or nil end
  -- A member that leaves in one iteration misses all of the next.
  for position = first, #exits do
    if exits[position].control.level < inner.level then
      inner = exits[position].control
      self.repeats[stmt], self.changed = inner, true
    end
  end
end

---@param stmt Stmt
---@param control Control
---@param exits Exits
function Uniformity:statement(stmt, control, exits)
  -- An update happens as often as the source says, though its operands may have been simplified since.
  local operands = stmt.implied or TEAM
  walk.values(stmt, function(expr, field)
    if field == "group" and uniformity.is_dealt(stmt) then return end
    operands = math.min(operands, field == "place" and self:of_place(expr) or self:of_value(expr))
  end)
  self.operands[stmt] = math.min(operands, self.operands[stmt] or TEAM)
  self.control[stmt] = narrowed(self.control[stmt] or control, control.level, control.cause)
  local level = math.min(control.level, operands)
  if stmt.var or stmt.buffer then
    self:lower(stmt.var or stmt.buffer, stmt.buffer and stmt.buffer.space == "scratch" and TEAM or level)
  elseif stmt.tag == "store" and stmt.place.buffer.space == "local" then
    self:lower(stmt.place.buffer, level)
  elseif stmt.result then
    self:lower(stmt.result, VARYING)
  elseif stmt.tag == "collective" then
    for _, part in ipairs(stmt.carry.parts) do
      if self.alias[part] == stmt then self.alias[part] = nil end
      self:lower(part, (stmt.op == "scan" or stmt.results) and VARYING or math.min(control.level, levels[stmt.scope]))
    end
    for _, result in ipairs(stmt.results or {}) do self:lower(result, math.min(control.level, levels[stmt.scope])) end
  elseif stmt.tag == "exit" then
    exits[#exits + 1] = { label = stmt.label, control = control }
  elseif stmt.tag == "loop" or stmt.tag == "while" then
    self:loop(stmt, control, exits)
  elseif stmt.body or stmt.yes then
    local inner, own = narrowed(control, operands, stmt), {}
    self.inside[stmt] = inner.level
    for _, block in ipairs(walk.blocks(stmt)) do self:block(block, inner, own) end
    for _, exit in ipairs(own) do
      if exit.label ~= stmt.label then exits[#exits + 1] = exit end
    end
  end
end

---@param stmts Stmt[]
---@param control Control
---@param exits Exits gets those that leave `stmts`
function Uniformity:block(stmts, control, exits)
  local declared = {}
  for _, stmt in ipairs(stmts) do
    declared[stmt.tag == "let" and stmt.var or stmt.buffer or stmt] = true
    for _, part in ipairs(stmt.carry and not stmt.results and stmt.carry.parts or {}) do
      if declared[part] then self.alias[part], declared[part] = stmt, nil end
    end
  end
  for _, stmt in ipairs(stmts) do
    local first = #exits + 1
    self:statement(stmt, control, exits)
    for position = first, #exits do
      local exit = exits[position].control
      self.escape[stmt] = math.min(self.escape[stmt] or TEAM, exit.level)
      control = narrowed(control, exit.level, exit.cause)
    end
  end
end

---@param league Stmt
---@return Uniformity
function uniformity.of(league)
  local self = setmetatable({
    league = league, control = {}, operands = {}, inside = {}, escape = {},
    names = { [league.member] = league.team.warp == 1 and WARP or VARYING }, atomic = {}, alias = {}, repeats = {},
  }, Uniformity)
  for _, carry in ipairs(league.carries or {}) do
    for _, part in ipairs(carry.parts) do self.names[part] = VARYING end
  end
  walk.stmts(league.body, function(stmt)
    local memory = stmt.place and stmt.tag ~= "store" and not stmt.implied
      and (stmt.place.buffer.array or stmt.place.buffer)
    if memory then self.atomic[memory] = ir.append(self.atomic[memory] or {}, stmt.place) end
  end)
  repeat
    self.changed = false
    self:block(league.body, { level = TEAM }, {})
  until not self.changed
  return self
end

---@param cause Stmt
---@param scope string
---@return table note
local function explanation(cause, scope)
  local text = "this condition can differ between the members of a %s"
  if cause.ranges then
    local dealt = uniformity.is_dealt(cause) and levels[cause.group.unit] < levels[scope]
    text = dealt and "this loop gives different iterations to the members of a %s"
      or "the bounds of this loop can differ between the members of a %s"
  end
  return { loc = cause.loc, message = text:format(scope) }
end

---@param stmt Stmt
---@return string? what, string scope the members that must reach it together
local function meeting(stmt)
  if stmt.tag == "barrier" or stmt.tag == "collective" then
    return ("%s_%s"):format(stmt.scope, stmt.op or "barrier"), stmt.scope
  end
  if not uniformity.is_dealt(stmt) then return nil, "" end
  local group = stmt.group
  return ("a loop dealt to %ss_in_%s"):format(group.unit, group.origin), group.origin == "warp" and "warp" or "team"
end

---What is wrong with a collective or dealt loop that all the right members do reach.
---@param facts Uniformity
---@param stmt Stmt
---@param scope string
---@return string?
local function misuse(facts, stmt, scope)
  local varies = facts.operands[stmt] < levels[scope]
  if stmt.tag == "collective" and varies then
    return ("the %s of %s_%s must be the same in all members of the %s"):format(stmt.rank and "rank" or "place", scope,
      stmt.op, scope)
  end
  for _, carry in ipairs(stmt.carries or {}) do
    if stmt.group.origin == "league" then
      return ("a %s needs a group within a team; to join across teams, give the league a reduce clause"):format(
        carry.kind == "scan" and "scan" or "reduction")
    elseif carry.kind == "scan" and varies and stmt.group.order == "strided" then
      return ("the bounds of a strided scan must be the same in all members of the %s"):format(scope)
    elseif carry.kind == "scan" and facts:of_name(carry) < levels[stmt.group.unit] then
      return ("what a scan over warps joins into '%s' must be the same in all members of a warp"):format(
        carry.parts[1].name)
    end
  end
end

---Reports the collectives and dealt loops that only some members of a team or warp might reach.
---@param league Stmt
---@param diagnostics Diagnostics
function uniformity.check(league, diagnostics)
  local facts, blamed = uniformity.of(league), {}
  walk.stmts(league.body, function(stmt)
    local what, scope = meeting(stmt)
    if not what then return true end
    local control, loc = facts.control[stmt], stmt.loc or league.loc
    if control.level < levels[scope] then
      if blamed[control.cause] then return false end
      blamed[control.cause] = true
      local note = explanation(control.cause, scope)
      diagnostics:error(loc, ("%s must be reached by all members of a %s, but its control is not uniform"):format(what,
        scope), note.loc and { note })
      return false
    end
    local problem = misuse(facts, stmt, scope)
    if problem then diagnostics:error(loc, problem) end
  end)
end

return uniformity
