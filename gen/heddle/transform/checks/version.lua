-- Takes the checks that conditions guard out of a CPU's innermost loops. By index-set splitting, the turns in which
-- none could fail run without them, and only the edges with them. Checks that the driver has spared go by unswitching.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local merge_checks = require("heddle.transform.checks.merge")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- Beyond this many nodes, a loop's checks are lost in its work.
local LARGEST_BODY = 1500
local FEWEST_TRIPS, FAR = 16, 2.0 ^ 61

local CHECKS = {
  checked_index = true, checked_index_if = true, check_index = true, check_span = true, check_ramp = true,
  check_lanes = true, check_each_lane = true,
}

---What a check tests: the indices from `index` + `least` to `index` + `greatest`.
---@class Tested
---@field index? Expr
---@field least integer
---@field greatest integer
---@field lo Expr
---@field extent Expr

---@param node Expr|Stmt
---@return Tested?
local function tested_by(node)
  local name, operands = node.operation, node.operands or node
  if not CHECKS[name] then return nil end
  local lo, extent = table.unpack(operands, #operands - 3)
  local tested = { index = operands[1], least = 0, greatest = 0, lo = lo, extent = extent }
  local width = ir.integer(operands[2])
  if name == "check_ramp" then width = width * (operands[3].type.lanes - 1) end
  if name == "check_lanes" or name == "check_each_lane" or name == "check_span" and not width then
    tested.index = nil
  elseif name == "check_span" or name == "check_ramp" then
    ---@cast width -nil
    tested.least, tested.greatest = math.min(width, 0), math.max(width, 0)
  end
  return tested
end

---The turns of a loop that need some of its checks.
---@class Edges
---@field range Range
---@field changing table<Var|Buffer, boolean>
---@field definitions Definitions
---@field magnitudes table<Var, number> of the indices of the loops round it
---@field rows System on the index and what stays the same, under which those checks pass
---@field flags table<Var, boolean> others pass when these are false
---@field flag Expr whether any is true
---@field checked table<Stmt[], boolean> the copies of inner loops that run only when a flag is true
---@field by_flags? boolean whether a check under one of them goes by that, even if it has rows
local Edges = {}
Edges.__index = Edges

---Adds the rows under which a check passes, if it has such rows.
---@param tested Tested
---@return boolean
function Edges:admit(tested)
  if not tested.index then return false end
  local form = affine.of(tested.index, self.definitions)
  local rest = affine.expr(affine.replaced(form, self.range.var, affine.zero))
  for _, expr in ipairs { rest, tested.lo, tested.extent } do
    if effects.mentions(expr, self.changing) or not effects.harmless(expr) then return false end
  end
  if math.abs(affine.factor(form, self.range.var)) > 1 then return false end
  if bounds.magnitude(rest, self.magnitudes) > 2 * FAR + 2 ^ 57 then return false end
  local position = affine.combine(form, affine.of(tested.lo), -1)
  local room = affine.combine(affine.of(tested.extent), position, -1)
  table.insert(self.rows, { constant = position.constant + tested.least, terms = position.terms })
  table.insert(self.rows, { constant = room.constant - 1 - tested.greatest, terms = room.terms })
  return true
end

---Whether the checks under a condition can be left out, by a flag that the loop leaves alone.
---@param condition Expr
---@return boolean
function Edges:spare(condition)
  if not condition.var or self.changing[condition.var] then return false end
  if not self.flags[condition.var] then self.flag = ir.either(self.flag, condition) end
  self.flags[condition.var] = true
  return true
end

---@param stmts Stmt[]
---@return Stmt[] without the checks that need not be made
function Edges:without_checks(stmts)
  local function in_place(expr)
    local tested = tested_by(expr)
    if not tested or expr.operation == "checked_index_if" and expr[2].operation == "checks_all" then return nil end
    if self.by_flags and expr.operation == "checked_index_if" and self.flags[expr[2].var] then return expr[1] end
    if self:admit(tested) then return affine.normal(expr[1]) end
    return expr.operation == "checked_index_if" and self:spare(expr[2]) and expr[1] or nil
  end
  local result = {}
  for _, stmt in ipairs(stmts) do
    local own = walk.map_stmt(stmt, function(expr) return walk.map_expr(expr, in_place) end, function(block)
      local test = stmt.condition
      local stays = test and (test.operation == "checks_all" or self.by_flags and self.flags[test.var])
      return (stays or self.checked[block]) and block or self:without_checks(block)
    end)
    local tested, only_checks = tested_by(stmt), own.tag == "if" and #own.no == 0
    for _, inner in ipairs(own.yes or {}) do only_checks = only_checks and tested_by(inner) ~= nil end
    local is_gone = tested and self:admit(tested) or only_checks and (#own.yes == 0 or self:spare(own.condition))
    result[#result + 1] = not is_gone and own or nil
  end
  return result
end

---The first turn that needs no check, and the first after it that does.
---@param stmts Stmt[] gets their declarations
---@return Expr first, Expr last
function Edges:inner_turns(stmts)
  local range, possible = self.range, ir.unary("!", self.flag)
  local first, last = range.lo, range.hi
  for _, row in ipairs(inequalities.strongest(self.rows)) do
    local factor, rest = affine.factor(row, range.var), affine.replaced(row, range.var, affine.zero)
    if factor == 0 then possible = ir.both(possible, ir.le(0, affine.expr(rest))) end
    if factor > 0 then first = ir.call("max", first, affine.expr(affine.combine(affine.zero, rest, -1))) end
    if factor < 0 then last = ir.call("min", last, ir.add(affine.expr(rest), 1)) end
  end
  local function turn(name, value, from)
    value = ir.call("max", ir.call("min", value, range.hi), from)
    if ir.integer(range.step) ~= 1 then
      value = ir.add(from, ir.mul(ir.ceil_div(ir.sub(value, from), range.step), range.step))
    end
    return ir.named(stmts, range.var.name .. name, value)
  end
  first = turn("_safe", first, range.lo)
  return first, turn("_unsafe", ir.select(possible, last, first), first)
end

---@param loop Stmt
---@return boolean
local function is_worth_it(loop)
  local range, size = loop.ranges[1], 0
  local is_short = (affine.trips(range) or math.huge) < FEWEST_TRIPS or range.lo.var and range.lo.var.leaves
  if is_short or not affine.has_small_step(range) or not effects.may_fail(loop.body) then return false end
  local inner = walk.find(loop.body, function(stmt)
    walk.values(stmt, function(expr) size = size + walk.size(expr) end)
    return stmt.tag == "while" or stmt.tag == "loop" and not affine.trips(stmt.ranges[1])
  end)
  return not inner and size <= LARGEST_BODY and effects.harmless(range.lo) and effects.harmless(range.hi)
end

---@param loop Stmt
---@param magnitudes table<Var, number>
---@param checked table<Stmt[], boolean> see Edges; gets more
---@return Stmt[]?
local function versioned(loop, magnitudes, checked)
  local range, facts = loop.ranges[1], effects.of { loop }
  local self = setmetatable({
    range = range, changing = setmetatable(facts.written, { __index = facts.declared }), magnitudes = magnitudes,
    definitions = merge_checks.definitions(loop.body), rows = {}, flags = {}, flag = ir.no, checked = checked,
  }, Edges)
  local fast = ir.with(loop, { body = self:without_checks(loop.body) })
  -- Where a flag is true every turn is checked, so the other checks under it need no edges.
  if next(self.flags) and #self.rows > 0 then
    self.rows, self.by_flags = {}, true
    fast = ir.with(loop, { body = self:without_checks(loop.body) })
  end
  if #self.rows == 0 then
    if not next(self.flags) then return nil end
    local both = ir.when(self.flag, { loop }, (walk.clone { fast }))
    checked[both.yes] = true
    return { both }
  end

  local stmts, side = {}, ir.var("side")
  local first, last = self:inner_turns(stmts)
  local is_before, edge = ir.eq(side, 0), {}
  local from = ir.named(edge, range.var.name .. "_from", ir.select(is_before, range.lo, last))
  local to = ir.named(edge, range.var.name .. "_to", ir.select(is_before, first, range.hi))
  local middle = walk.clone { ir.with(fast, { ranges = { ir.range(range.var, first, last, range.step) } }) }
  ir.append(edge, ir.with(loop, { ranges = { ir.range(range.var, from, to, range.step) }, unroll_by_four = false }),
    ir.when(is_before, middle))
  return ir.append(stmts, ir.loop({ ir.range(side, 0, 2) }, edge))
end

---@param stmts Stmt[] whose loops have one range each
---@return Stmt[]
return function(stmts)
  local magnitudes, checked = {}, {}
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "loop" and stmt.ranges[1].var.type == types.i64 then magnitudes[stmt.ranges[1].var] = 2 * FAR end
  end)
  return walk.map_stmts(stmts, function(stmt)
    return stmt.tag == "loop" and is_worth_it(stmt) and versioned(stmt, magnitudes, checked) or nil
  end)
end
