-- Every access of an outlined kernel, with the loops and conditions round it and its subscripts in terms of their
-- indices. It works on a copy in which no node is shared, so that a rewrite can tell the accesses apart.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local footprint = {}

---One index of a loop or league. One with a constant step is replaced by a counter from 0.
---@class Index
---@field var Var as it appears in subscripts
---@field own Var as the loop declares it
---@field range Range of `own`, in terms of outer indices
---@field rows System what bounds `var`
---@field irregular? boolean its step is not a constant, so it skips values that `rows` allow
---@field rank? "league"|"team" it is a rank in the league, or in the team
---@field erratic? boolean a jump may end its loop early, or the target picks its count

---A stretch of code that runs under the same loops and conditions.
---@class Region
---@field parent? Region
---@field stmt? Stmt the statement whose block it is
---@field indices Index[]
---@field conditional? boolean reaching `parent` does not mean reaching this, even where the ranges are not empty
---@field condition? Expr of an `if`; it is false in the region when `otherwise`
---@field guard? Expr in a launch, likewise: all that makes it conditional, with unknowns for what may change
---@field otherwise? boolean
---@field launch? Launch the enclosing one
---@field facts? System from a check of the driver
---@field league? Stmt the enclosing one

---Where a statement of the driver stands.
---@class Site
---@field list Stmt[]
---@field position integer
---@field floor integer the first position from which this one is sure to be reached
---@field region Region
---@field parent? Site

---@class Access
---@field place Expr
---@field subscripts Expr[] with the values of constant variables written out, as are `lows` and `extents`
---@field lows Expr[]
---@field extents Expr[]
---@field writes boolean
---@field atomic boolean
---@field region Region
---@field site Site the innermost statement of the driver that holds it

---An author's integer division whose divisor is not a constant.
---@class Division
---@field node Expr
---@field divisor Expr expanded
---@field region Region
---@field site Site

---@class DriverCheck
---@field stmt Stmt
---@field expanded Stmt
---@field region Region
---@field site Site
---@field is_fact boolean what follows it may rely on it

---@class Footprint
---@field body Stmt[]
---@field accesses Access[] in the order of the source
---@field launches table<Launch, Launch> for each of `body`, the one that its regions name
---@field divisions Division[]
---@field checks DriverCheck[]
---@field values table<Var, Expr> of all the variables that are never assigned, expanded
---@field declared_in table<Var, Region> likewise
---@field turns Substitution for the variable that counts the turns of a stepped loop, its value inside that loop
---@field is_index table<Var, boolean> of the loops and leagues in launches
---@field private definitions Definitions
---@field private digits table<string, Expr> by key: the ranks of a league in each of its dimensions
---@field private counters table<string, boolean> by key: indices that the author declared as `i32`
---@field private from_data table<Var, number> the indices whose ranges are data, with a bound on their magnitudes
---@field private changing table<Var|Buffer, boolean>
---@field private data table<Launch, table<Var|Buffer, boolean>> what each declares or assigns, but for loop indices
local Footprint = {}
Footprint.__index = Footprint

-- Definitions that use each other can grow exponentially when they are written out.
local LONGEST_DEFINITION = 300

---@param expr Expr
---@return Expr
function Footprint:expanded(expr)
  return walk.map_expr(expr, function(node)
    if node.tag == "cast" and node.type == types.i64 and node[1].tag == "cast" then
      -- The counter of `for (i32 i = ...)`.
      local counter = node[1][1]
      return self.counters[ir.key(counter)] and counter or nil
    end
    return self.definitions[node.var] or (node.op == "/" or node.op == "%") and self.digits[ir.key(node)] or nil
  end)
end

---@param expr Expr
---@return boolean
function Footprint:is_steady(expr)
  return not walk.contains(expr, function(node)
    return node.tag == "load" or node.tag == "intrinsic" or self.changing[node.var]
  end)
end

---Whether an expanded expression has a value that only its launch can know.
---@param expr Expr
---@param launch? Launch
---@return boolean
function Footprint:is_data(expr, launch)
  local data = self.data[launch] or {}
  return walk.contains(expr, function(node)
    return node.tag == "load" or node.tag == "intrinsic" or data[node.var]
  end)
end

local UNKNOWN = ir.expr(ir.var("unknown", types.bool))

---@param condition Expr
---@return Expr
function Footprint:guard(condition)
  if condition.op == "&&" or condition.op == "||" or condition.op == "!" then
    return walk.map_operands(condition, function(operand) return self:guard(operand) end)
  end
  return self:is_steady(condition) and self:expanded(condition) or UNKNOWN
end

---Forms whose least value is that of `form`, with each `min` taken apart.
---@param form Affine
---@param room integer
---@return Affine[]
local function pieces(form, room)
  for _, term in ipairs(room > 0 and form.terms or {}) do
    if term.atom.name == (term.factor > 0 and "min" or "max") then
      local rest = affine.combine(form, affine.of(term.atom), -term.factor)
      return ir.append(pieces(affine.combine(rest, affine.of(term.atom[1]), term.factor), room - 1),
        pieces(affine.combine(rest, affine.of(term.atom[2]), term.factor), room - 1))
    end
  end
  return { form }
end

---An end that is held at or above the start makes no difference to a range.
---@param hi Expr
---@param lo Expr
---@return Expr
local function unclamped(hi, lo)
  if hi.name == "min" then return ir.call("min", unclamped(hi[1], lo), unclamped(hi[2], lo)) end
  for side = 1, hi.name == "max" and 2 or 0 do
    if (affine.difference(hi[side], lo) or 1) <= 0 then return unclamped(hi[3 - side], lo) end
  end
  return hi
end

---Whether an expanded expression is data, or moves with an index whose range is.
---@param expr Expr
---@param launch Launch
---@return boolean
function Footprint:follows_data(expr, launch)
  return self:is_data(expr, launch) or effects.mentions(expr, self.from_data)
end

---@param expr Expr expanded
---@return number
function Footprint:magnitude(expr)
  local magnitudes = {}
  for _, var in ipairs(effects.names(expr)) do
    magnitudes[var] = self.from_data[var] or var.bounded and 2.0 ^ 56 or nil
    if self.values[var] and not var.bounded then magnitudes[var] = bounds.magnitude(self.values[var]) end
  end
  return bounds.magnitude(expr, magnitudes)
end

---A bound in which each sum or product that data can make overflow is one unknown, of which nothing can be proved.
---@param bound Expr expanded
---@param launch Launch
---@return Expr
function Footprint:distrusted(bound, launch)
  if bound.type ~= types.i64 or not self:follows_data(bound, launch) then return bound end
  if bound.op ~= "+" and bound.op ~= "-" and bound.op ~= "*" then
    return walk.map_operands(bound, function(operand) return self:distrusted(operand, launch) end)
  end
  return self:magnitude(bound) < 2.0 ^ 63 and bound or ir.cast(types.i64, ir.cast(types.u64, bound))
end

---@param range Range
---@param launch? Launch
---@return Index
function Footprint:index(range, launch)
  local lo, hi, step = self:expanded(range.lo), self:expanded(range.hi), self:expanded(range.step)
  -- Ends that are a constant apart wrap together, or leave the range empty.
  if launch and (affine.difference(hi, lo) or -1) < 0 then
    lo, hi = self:distrusted(lo, launch), self:distrusted(hi, launch)
  end
  local index = { var = range.var, own = range.var, range = ir.range(range.var, lo, hi, step) }
  local stride, value = ir.integer(step), affine.of(range.var)
  if stride and stride > 1 then
    index.var = ir.var(range.var.name)
    self.definitions[range.var] = ir.add(lo, ir.mul(stride, index.var))
    self.turns[index.var] = ir.div(ir.sub(range.var, range.lo), stride)
    value, index.rows = affine.of(self.definitions[range.var]), { affine.of(index.var) }
  else
    index.irregular, index.rows = stride ~= 1, pieces(inequalities.at_least(value, affine.of(lo)), 3)
  end
  if launch and (self:follows_data(lo, launch) or self:follows_data(hi, launch)) then
    self.from_data[index.var] = math.min(math.max(self:magnitude(lo), self:magnitude(hi)), 2.0 ^ 62)
  end
  self.is_index[index.var] = launch ~= nil or nil
  self.counters[ir.key(self:expanded(ir.expr(range.var)))] = range.var.fits_i32
  ir.append(index.rows, pieces(inequalities.at_least(affine.of(unclamped(hi, lo)), value, 1), 3))
  return index
end

---@param region Region
---@param fields table
---@return Region
local function within(region, fields)
  fields.parent, fields.indices, fields.league = region, fields.indices or {}, fields.league or region.league
  fields.launch = fields.launch or region.launch
  return fields
end

---The part of a region in which a condition has one value.
---@param region Region
---@param condition Expr
---@param holds boolean
---@return Region
function Footprint:branch(region, condition, holds)
  return within(region, { conditional = true, guard = region.launch and self:guard(condition), otherwise = not holds })
end

---@param expr Expr
---@param region Region
---@param site Site
---@param writer? Stmt the statement whose place it is
---@return Expr copy
function Footprint:value(expr, region, site, writer)
  if #expr == 0 and expr.tag ~= "load" then return expr end
  local copy, lazy = ir.with(expr), expr.tag == "select" or expr.op == "&&" or expr.op == "||"
  for position, operand in ipairs(expr) do
    local own = lazy and position > 1 and self:branch(region, expr[1], position == 2 and expr.op ~= "||") or region
    copy[position] = self:value(operand, own, site)
  end
  if expr.loc and effects.divides(expr) and not ir.integer(expr[2]) then
    table.insert(self.divisions, { node = copy, divisor = self:expanded(expr[2]), region = region, site = site })
  end
  if expr.tag == "load" then
    local function expanded(list) return walk.map(list, function(each) return self:expanded(each) end) end
    self.accesses[#self.accesses + 1] = {
      place = copy, subscripts = expanded(expr), lows = expanded(expr.buffer.lows),
      extents = expanded(expr.buffer.extents), writes = writer ~= nil,
      atomic = writer and writer.tag ~= "store" or false,
      region = region, site = site,
    }
  end
  return copy
end

---The indices of a rank below `count`: one for each factor of a product, as a league has one for each dimension.
---@param rank Var
---@param count Expr
---@return Index[] indices, Expr rank in terms of them
function Footprint:digits_of(rank, count)
  if count.op ~= "*" then return { self:index(ir.range(rank, 0, count)) }, ir.expr(rank) end
  local indices, slow = self:digits_of(ir.with(rank), count[1])
  local fast = ir.with(rank)
  local whole = ir.add(ir.mul(slow, count[2]), fast)
  self.digits[ir.key(ir.div(whole, count[2]))], self.digits[ir.key(ir.rem(whole, count[2]))] = slow, ir.expr(fast)
  indices[#indices + 1] = self:index(ir.range(fast, 0, count[2]))
  return indices, whole
end

---@param stmt Stmt
---@param region Region
---@return Region
function Footprint:league(stmt, region)
  local count, by_dimension = self:expanded(stmt.count or ir.expr(stmt.size)), false
  if stmt.count and self:is_steady(stmt.count) then self.definitions[stmt.size] = count end
  walk.exprs(count.op == "*" and stmt.body or {}, function(expr)
    by_dimension = by_dimension or (expr.op == "/" or expr.op == "%") and expr[1].var == stmt.index
      and ir.key(self:expanded(expr[2])) == ir.key(count[2])
  end)
  local indices = { self:index(ir.range(stmt.index, 0, count)) }
  if by_dimension then indices, self.definitions[stmt.index] = self:digits_of(stmt.index, count) end
  for _, index in ipairs(indices) do index.rank, index.erratic = "league", not stmt.count end
  indices[#indices + 1] = ir.with(self:index(ir.range(stmt.member, 0, stmt.team.members)), { rank = "team" })
  for _, index in ipairs(indices) do self.is_index[index.var] = true end
  return within(region, { stmt = stmt, league = stmt, indices = indices })
end

---The region of a statement's first block.
---@param stmt Stmt
---@param region Region
---@return Region
function Footprint:entered(stmt, region)
  if stmt.tag == "league" then return self:league(stmt, region) end
  local inner = within(region, { stmt = stmt, conditional = stmt.condition ~= nil })
  if stmt.tag == "if" and self:is_steady(stmt.condition) then inner.condition = self:expanded(stmt.condition) end
  if stmt.tag == "if" and region.launch then inner.guard = self:guard(stmt.condition) end
  local jumps = stmt.ranges and effects.of(stmt.body).escapes
  for position, range in ipairs(stmt.ranges or {}) do
    inner.indices[position] = self:index(range, region.launch)
    inner.indices[position].erratic = jumps
  end
  for _, size in ipairs(stmt.group and stmt.group.origin == "explicit" and stmt.group.size or {}) do
    inner.conditional = inner.conditional or ir.integer(size) ~= 1
  end
  return inner
end

---@param stmt Stmt
---@param region Region
---@param site Site
---@param in_driver boolean
---@return Stmt copy
function Footprint:statement(stmt, region, site, in_driver)
  if stmt.launch then
    local outer = self.changing
    self.changing = effects.of(stmt.launch.body).written
    self.data[stmt.launch] = ir.with(self.changing)
    local body = self:block(stmt.launch.body, within(region, { launch = stmt.launch }), site, false)
    self.changing = outer
    local copy = ir.with(stmt.launch, { body = body })
    self.launches[copy] = stmt.launch
    return ir.with(stmt, { launch = copy })
  end
  local name = stmt.var or stmt.result
  if name and region.launch then self.data[region.launch][name] = true end
  local repeated = stmt.tag == "while" and within(region, { conditional = true })
  local copy = walk.map_stmt(stmt, function(expr, field)
    -- What a check shows is read only when it fails.
    local own = repeated or field == "operands" and within(region, { conditional = true }) or region
    return self:value(expr, own, site, field == "place" and stmt or nil)
  end)
  if stmt.tag == "let" and stmt.value and not self.changing[stmt.var] then
    local value = self:expanded(stmt.value)
    if value.type == types.i64 then value = affine.normal(value) end
    self.values[stmt.var], self.declared_in[stmt.var] = value, region
    -- A caller can make narrow arithmetic on its arguments overflow, so the driver tests the value that comes out.
    local may_wrap = not region.launch and bounds.has_narrow_arithmetic(stmt.value)
    local is_definition = self:is_steady(stmt.value) and #ir.key(value) <= LONGEST_DEFINITION and not may_wrap
    self.definitions[stmt.var] = is_definition and value or nil
  elseif stmt.body or stmt.yes then
    local inner, field = self:entered(copy, region), stmt.body and "body" or "yes"
    copy[field] = self:block(stmt[field], inner, site, in_driver)
    copy.no = stmt.no and self:block(stmt.no, ir.with(inner, { otherwise = true }), site, in_driver)
  end
  return copy
end

---The region of what follows a statement that may jump.
---@param stmt Stmt
---@param region Region
---@return Region
function Footprint:after_jump(stmt, region)
  for side, block in ipairs(stmt.tag == "if" and { stmt.yes, stmt.no } or {}) do
    if block[1] and block[#block].tag == "exit" then
      local after = self:branch(region, stmt.condition, side == 2)
      return effects.of(side == 1 and stmt.no or stmt.yes).escapes and within(after, { conditional = true }) or after
    end
  end
  return within(region, { conditional = true })
end

---@param stmts Stmt[]
---@param region Region
---@param outer? Site
---@param in_driver boolean
---@return Stmt[] copy
function Footprint:block(stmts, region, outer, in_driver)
  local list, floor = {}, 1
  for position, stmt in ipairs(stmts) do
    local site = in_driver and { list = list, position = position, floor = floor, region = region, parent = outer }
      or outer --[[@as Site]]
    list[position] = self:statement(stmt, region, site, in_driver)
    if stmt.tag == "check" and in_driver then
      local expanded, facts = walk.map_stmt(stmt, function(expr) return self:expanded(expr) end), {}
      if self:is_steady(stmt.condition) then inequalities.of_condition(expanded.condition, true, facts) end
      table.insert(self.checks, {
        stmt = list[position], region = region, site = site, expanded = expanded, is_fact = #facts > 0,
      })
      if #facts > 0 then region = within(region, { facts = facts }) end
    elseif (stmt.body or stmt.yes or stmt.tag == "exit") and effects.of({ stmt }).escapes then
      region, floor = self:after_jump(stmt, region), position + 1
    end
    -- A check must not get ahead of a print, which may be there to explain it.
    if in_driver and effects.prints { stmt } then floor = position + 1 end
  end
  return list
end

---@param driver Stmt[]
---@return Footprint
function footprint.of(driver)
  local self = setmetatable({
    accesses = {}, checks = {}, values = {}, definitions = {}, turns = {}, digits = {}, counters = {},
    declared_in = {}, launches = {}, divisions = {}, data = {}, from_data = {}, is_index = {},
    changing = effects.of(driver).written,
  }, Footprint)
  self.body = self:block(driver, { indices = {} }, nil, true)
  return self
end

-- A proof looks only at the latest checks, so that a kernel with many takes no longer for each.
local MOST_FACTS = 24

---What is known in a region, whichever way its conditions go.
---@param region Region
---@return System
function footprint.known(region)
  local system, facts = {}, 0
  while region do
    for _, index in ipairs(region.indices) do ir.append(system, index.rows) end
    if region.facts and facts < MOST_FACTS then
      ir.append(system, region.facts)
      facts = facts + 1
    end
    region = region.parent
  end
  return system
end

return footprint
