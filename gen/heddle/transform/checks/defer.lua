-- Clamped gathers, for a GPU's counted loops. A branch for each check would keep one load in flight at a time. So a
-- subscript that is data is clamped into its array, and the highest that there was is checked after the loop. It is
-- unsigned, so one below the array is the highest of all.
local affine = require("heddle.analysis.affine")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local NEAR = 1 << 16

---Subscripts in one statement that add constants to one value.
---@class Window
---@field base Expr an `i32` or an `i64`
---@field lo Expr
---@field extent Expr
---@field least integer of the constants
---@field width integer from that to the greatest
---@field members { constant: integer, open: OpenSubscript }[]
---@field clamped? Expr the least subscript

---The windows of a loop that are alike but for their values, as in the copies of an unrolled body.
---@class Watch
---@field window Window the first
---@field shift Expr from a value to the position of its least subscript
---@field highest Var position
---@field last Var the highest that is inside

---@class Deferral
---@field changing table<Var|Buffer, boolean> in the loop
---@field data table<Var|Buffer, boolean> the variables that are no plain function of its indices
---@field zero_unless table<Var, string> the keys of the conditions without which variables are 0
---@field watches Watch[] also by key
---@field statement integer the number of the one in hand
---@field sure table<string, integer> the first statement to make, in every turn, a check of what no turn changes
local Deferral = {}
Deferral.__index = Deferral

---@param expr Expr
---@return boolean
function Deferral:is_fixed(expr)
  return effects.harmless(expr) and not effects.mentions(expr, self.changing)
end

---A subscript that follows the index is better tested ahead of the loop.
---@param expr Expr
---@return boolean
function Deferral:is_data(expr)
  return effects.mentions(expr, self.data) or walk.contains(expr, function(node)
    local is_converted = node.type.class == "float" or effects.divides(node)
    return node.tag == "load" or is_converted and effects.mentions(node, self.changing)
  end)
end

---Adds a subscript to its window, if its check can wait.
---@param windows table<string, Window>
---@param subscript Expr
---@param open OpenSubscript
---@return Window?
function Deferral:window(windows, subscript, open)
  local lo, extent, form = open.operands[1], open.operands[2], affine.of(subscript)
  ---@cast lo Expr
  ---@cast extent Expr
  if not (open.condition.value and self:is_fixed(lo) and self:is_fixed(extent)) then return nil end
  if not self:is_data(subscript) or math.abs(form.constant + 0.0) > NEAR then return nil end
  local key = table.concat({ affine.key(form), ir.key(lo), ir.key(extent) }, " ")
  if not windows[key] then
    local base = affine.expr { constant = 0, terms = form.terms }
    local source = base.tag == "cast" and base[1].type or types.i64
    local is_narrow = source == types.i32 or types.is_integer(source) and source.bytes < 4
    if is_narrow and math.abs(ir.integer(lo) or math.huge) <= NEAR then base = ir.cast(types.i32, base[1]) end
    windows[key] = { base = base, lo = lo, extent = extent, least = form.constant, width = 0, members = {} }
  end
  return windows[key]
end

---@param window Window
---@param is_sure boolean whether every turn makes its accesses
---@return Watch? none if no turn is sure to need an element, as an array without one has nothing to clamp to
function Deferral:watch(window, is_sure)
  local parts = { window.base.type.name, ir.key(window.lo), ir.key(window.extent) }
  for _, member in ipairs(window.members) do
    ir.append(parts, { member.constant, ir.key(member.open.operands[3]), ir.key(member.open.operands[4]) })
  end
  local key = table.concat(parts, " ")
  if is_sure and not self.watches[key] then
    local type = window.base.type == types.i32 and types.u32 or types.u64
    self.watches[key] = {
      window = window, shift = ir.sub(ir.cast(type, window.least), ir.cast(type, window.lo)),
      highest = ir.var("highest", type), last = ir.var("last", type),
    }
    table.insert(self.watches, self.watches[key])
  end
  return self.watches[key]
end

---@param window Window
---@param watch Watch
---@param base Expr with its own gathers clamped
---@param ahead Stmt[]
---@param taken Expr
---@return Expr
local function clamped(window, watch, base, ahead, taken)
  local type = watch.highest.type
  local position = ir.add(ir.cast(type, base), watch.shift)
  position = ir.named(ahead, "position", ir.select(taken, position, ir.const(type, 0)))
  table.insert(ahead, ir.set(watch.highest, ir.call("max", watch.highest, position)))
  return ir.add(ir.named(ahead, "inside", ir.cast(types.i64, ir.call("min", position, watch.last))), window.lo)
end

---Visits the loads of an expression, inner ones first, but not those that a lazy operator may skip.
---@param expr Expr
---@param visit fun(load: Expr)
local function each_load(expr, visit)
  if expr.tag == "address" then return end
  for position = 1, effects.is_lazy(expr) and 1 or #expr do each_load(expr[position], visit) end
  if expr.tag == "load" then visit(expr) end
end

---@param expr Expr
---@param ahead Stmt[]
---@param taken Expr whether it is evaluated, if its statement is
---@param is_sure boolean whether every turn evaluates it
---@return Expr
function Deferral:value(expr, ahead, taken, is_sure)
  local windows, members = {}, {}
  each_load(expr, function(load)
    for _, open in ipairs(checks.open(load)) do
      local subscript = load[open.position]
      local window, constant = self:window(windows, subscript, open), affine.of(subscript).constant
      if window and not members[ir.key(load) .. open.position] then
        local greatest = math.max(window.least + window.width, constant)
        window.least = math.min(window.least, constant)
        window.width = greatest - window.least
        table.insert(window.members, { constant = constant, open = open })
        members[ir.key(load) .. open.position] = window
      end
    end
  end)

  local rewritten
  ---@param load Expr
  ---@return Expr
  local function access(load)
    local result, done = ir.with(load, { open = { table.unpack(load.open) } }), {}
    for _, open in ipairs(checks.open(load)) do
      local at = open.position
      local window, is_made = members[ir.key(load) .. at], false
      local watch = window and self:watch(window, is_sure or load.buffer.has_elements == true and window.width == 0)
      if watch then
        local is_zero_else = self.zero_unless[window.base.var] == ir.key(taken) and watch.shift.value == 0
        window.clamped = window.clamped
          or clamped(window, watch, rewritten(window.base), ahead, is_zero_else and ir.yes or taken)
        result[at], done[at] = ir.add(window.clamped, affine.of(load[at]).constant - window.least), true
      elseif self:is_fixed(load[at]) then
        local key = ir.key(ir.typed("list", types.i64, load[at], open.condition, open.operands[1], open.operands[2]))
        is_made = not is_sure and self.sure[key] and self.sure[key] < self.statement
        if is_sure then self.sure[key] = self.sure[key] or self.statement end
      end
      if watch or is_made then result.open[at + #load.open - #load] = ir.no end
    end
    for at, subscript in ipairs(load) do
      if not done[at] then result[at] = rewritten(subscript) end
    end
    return result
  end
  ---@param node Expr
  ---@return Expr
  function rewritten(node)
    if node.tag == "select" and effects.harmless(node[1]) then
      local yes = self:value(node[2], ahead, ir.both(taken, node[1]), false)
      return ir.select(node[1], yes, self:value(node[3], ahead, ir.both(taken, ir.unary("!", node[1])), false))
    end
    if effects.is_lazy(node) then return ir.rebuild(node, { rewritten(node[1]), table.unpack(node, 2) }) end
    if node.tag == "address" then return node end
    return effects.is_open(node) and access(node) or walk.map_operands(node, rewritten)
  end
  return rewritten(expr)
end

---@param stmts Stmt[]
---@param is_sure boolean whether every turn runs them
---@return Stmt[]
function Deferral:block(stmts, is_sure)
  local result = {}
  for _, stmt in ipairs(stmts) do
    self.statement = self.statement + 1
    local function on_value(expr, field)
      local is_read = field == "value" or field == "condition" or field == "place" and stmt.tag == "atomic"
      return is_read and self:value(expr, result, ir.yes, is_sure) or expr
    end
    local runs = is_sure and stmt.ranges ~= nil and (affine.trips(stmt.ranges[1]) or 0) > 0
    local own = walk.map_stmt(stmt, on_value, function(inner) return self:block(inner, runs) end)
    table.insert(result, own)
  end
  return result
end

---@param watch Watch
---@param before Stmt[] gets its variables
---@param runs Expr whether the loop has a turn
---@return Stmt after
local function settled(watch, before, runs)
  local window, type, first = watch.window, watch.highest.type, watch.window.members[1].open
  local last = ir.sub(window.extent, window.width + 1)
  if type == types.u32 then last = ir.call("min", last, (1 << 31) - 1 + window.least - window.lo.value) end
  local has_room = ir.lt(window.width, window.extent)
  if has_room.value ~= true then
    local site, dimension = first.operands[3].value:gsub("%%", "%%%%"), first.operands[4].value
    table.insert(before, ir.stmt("check", {
      condition = ir.either(ir.unary("!", runs), has_room), status = "HD_ERR_BOUNDS",
      message = ("%s: an index is outside %%d..%%d in dimension %d"):format(site, dimension),
      operands = { window.lo, ir.add(window.lo, window.extent) },
    }))
  end
  ir.append(before, ir.let(watch.last, ir.cast(type, ir.call("max", last, 0))), ir.let(watch.highest, 0))
  local value = ir.cast(types.i64, ir.cast(window.base.type, ir.sub(watch.highest, watch.shift)))
  return ir.when(ir.intrinsic("rarely", ir.lt(watch.last, watch.highest)), walk.map(window.members, function(member)
    local wraps = type == types.u64 and member.constant ~= 0
    local index = wraps and ir.intrinsic("index_past", value, member.constant) or ir.add(value, member.constant)
    return checks.statement("check_index", member.open, index)
  end))
end

local PLAIN = { let = true, view = true, alloc = true, assign = true, store = true, comment = true, ["if"] = true }

---Whether a wrong element can do no more than spoil the results of a call that will fail.
---@param stmt Stmt
---@return boolean
local function is_plain(stmt)
  local plain = PLAIN[stmt.tag] or stmt.tag == "loop" and affine.trips(stmt.ranges[1]) ~= nil
    or stmt.tag == "atomic" and stmt.place.buffer.has_elements == true and not stmt.result
    or stmt.tag == "intrinsic" and ops.intrinsics[stmt.operation].follows_failure == true
  walk.values(stmt, function(value)
    plain = plain and not walk.contains(value, function(node)
      return node.operation == "extern" or node.operation and ops.intrinsics[node.operation].fails
    end)
  end)
  return plain
end

---@param loop Stmt
---@return Stmt[]?
local function deferred(loop)
  if loop.tag ~= "loop" or walk.find(loop.body, function(stmt) return not is_plain(stmt) end) then return nil end
  local facts, range = effects.of { loop }, loop.ranges[1]
  local changing = setmetatable(ir.with(facts.written), { __index = facts.declared })
  local self = setmetatable({
    changing = changing, data = ir.with(facts.written), zero_unless = {}, watches = {}, sure = {}, statement = 0,
  }, Deferral)
  walk.stmts(loop.body, function(stmt)
    local value = stmt.tag == "let" and stmt.value
    if not value then return end
    if self:is_data(value) then self.data[stmt.var] = true end
    local is_guarded = value.tag == "select" and ir.integer(value[3]) == 0 and not facts.written[stmt.var]
    if is_guarded and effects.harmless(value[1]) and not effects.mentions(value[1], facts.written) then
      self.zero_unless[stmt.var] = ir.key(value[1])
    end
  end)
  local body = self:block(loop.body, true)
  if #self.watches == 0 then return nil end
  local before, name = {}, range.var.name
  local function held(suffix, bound)
    return effects.harmless(bound) and bound or ir.named(before, name .. suffix, bound)
  end
  range = ir.range(range.var, held("_first", range.lo), held("_end", range.hi), range.step)
  local after = walk.map(self.watches, function(watch) return settled(watch, before, ir.lt(range.lo, range.hi)) end)
  return ir.append(before, ir.with(loop, { ranges = { range }, body = body }), after)
end

---The outermost loops first, so that a check waits as long as it can.
---@param stmts Stmt[] whose loops have one range each
---@return Stmt[]
local function defer_checks(stmts)
  local result = {}
  for _, stmt in ipairs(stmts) do
    for _, each in ipairs(deferred(stmt) or { stmt }) do
      table.insert(result, walk.map_stmt(each, nil, defer_checks))
    end
  end
  return result
end

return defer_checks
