-- Checks in vector lanes. Each is a statement ahead of the one that it guards, with one test for all active lanes.
local affine = require("heddle.analysis.affine")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local vector = require("heddle.ir.vector")
local walk = require("heddle.ir.walk")

local lane_checks = {}

local LARGEST_STEP = 1 << 20

---Gives a value that varies a name, so that what is checked is what is used.
---@param self Widener
---@param name string
---@param value Expr
---@param mask Mask
---@return Expr scalar which stands for it in the loop's own code
---@return Expr wide
local function named(self, name, value, mask)
  if self.wide[value.var] then return value, ir.expr(self.wide[value.var]) end
  local var, wide = ir.var(name, value.type), self:vector(value, mask)
  self.variation.changing[var] = true
  ir.append(self.ahead, ir.let(self:declare(var, mask), wide))
  return ir.expr(var), ir.expr(self.wide[var])
end

---A subscript as an `i32` if it is no wider, so that its check costs no lanes.
---@param subscript Expr
---@return Expr
local function narrowed(subscript)
  local shift = (subscript.op == "+" or subscript.op == "-") and ir.integer(subscript[2] or subscript)
  if shift and math.abs(shift) <= LARGEST_STEP and narrowed(subscript[1]).type == types.i32 then
    -- It wraps only within that distance of the limits of an `i32`, as the author's sum would.
    return ir.cast(types.i32, ir.binary(subscript.op, ir.cast(types.u32, narrowed(subscript[1])), shift))
  end
  local source = subscript.tag == "cast" and subscript[1].type
  if not source or source.class == "float" or source.bytes > 4 or source == types.u32 then return subscript end
  return ir.cast(types.i32, subscript[1])
end

---Whether a value is an element, or the variable that one was last loaded into.
---@param self Widener
---@param value Expr
---@return boolean
local function is_loaded(self, value)
  for _, stmt in ipairs(value.var and self.ahead or {}) do
    if stmt.tag == "let" and stmt.var == self.wide[value.var] then
      local source = stmt.value.tag == "cast" and stmt.value[1] or stmt.value
      return vector.pattern(source) ~= nil and types.element(source.type).class ~= "float"
    end
  end
  return value.buffer ~= nil
end

---@param self Widener
---@param subscript Expr
---@param open OpenSubscript
---@param mask Mask
---@return Expr subscript
local function checked_lanes(self, subscript, open, mask)
  local form, shift = affine.of(subscript), 0
  if #form.terms == 1 and form.terms[1].factor == 1 and math.abs(form.constant) <= LARGEST_STEP then
    subscript, shift = form.terms[1].atom, form.constant
  end
  local source = narrowed(subscript)
  local scalar, wide = named(self, "index", source, mask)
  local type = wide.type --[[@as Vector]]
  if not mask.active and is_loaded(self, source) then
    -- The access would load these indices one by one, which is faster than taking a vector apart.
    ir.append(self.ahead, checks.statement("check_each_lane", open, wide, shift))
  else
    local active = mask.active and vector.mask_for(type, mask.active) or vector.splat(type, -1)
    ir.append(self.ahead, checks.statement("check_lanes", open, wide, shift, shift, active))
  end
  return ir.add(ir.cast(types.i64, scalar), shift)
end

---Names what a subscript with a stride loads, so that what is checked is what is used.
---@param self Widener
---@param expr Expr
---@param mask Mask
---@return Expr
local function with_loads_named(self, expr, mask)
  if effects.harmless(expr) then return expr end
  if self.variation:uniform(expr) then return ir.named(self.ahead, "index", self:scalar(expr, mask)) end
  return walk.map_operands(expr, function(operand) return with_loads_named(self, operand, mask) end)
end

---Whether a node may give an access another value than it gave its check: an element, or narrow arithmetic that wraps.
---@param expr Expr
---@return boolean
local function is_unsteady(expr)
  return expr.tag == "load" or expr.tag == "intrinsic" or #expr > 1 and expr.type ~= types.i64
end

---@param self Widener
---@param subscript Expr
---@param open OpenSubscript
---@param mask Mask
---@return Expr subscript
local function checked_subscript(self, subscript, open, mask)
  local stride = self.variation:stride(subscript)
  local step = ir.integer(stride or ir.yes)
  if stride and not step and not mask.active and not walk.contains(subscript, is_unsteady) then
    -- With the first two lanes inside, the stride is too small to overflow on the way to the last.
    for _, lane in ipairs { 0, 1, self.options.lanes > 2 and self.options.lanes - 1 or nil } do
      local index = ir.add(ir.cast(types.u64, subscript), ir.mul(ir.cast(types.u64, stride), lane))
      ir.append(self.ahead, checks.statement("check_index", open, ir.cast(types.i64, index)))
    end
    return subscript
  end
  if not step or math.abs(step) > LARGEST_STEP then return checked_lanes(self, subscript, open, mask) end
  subscript = affine.normal(with_loads_named(self, subscript, mask))
  local width = (self.options.lanes - 1) * step
  if step == 0 and not mask.maybe_empty then
    ir.append(self.ahead, checks.statement("check_index", open, subscript))
  elseif mask.active then
    ir.append(self.ahead, checks.statement("check_ramp", open, subscript, step, mask.active))
  else
    local least = ir.add(subscript, math.min(width, 0))
    ir.append(self.ahead, checks.statement("check_span", open, least, math.abs(width)))
  end
  return subscript
end

---Checks the open subscripts of an access.
---@param self Widener
---@param place Expr
---@param mask Mask
---@return Expr place with none open
function lane_checks.place(self, place, mask)
  local opens, subscripts = checks.open(place), { table.unpack(place) }
  if #opens == 0 then return place end
  for _, open in ipairs(opens) do
    subscripts[open.position] = checked_subscript(self, place[open.position], open, mask)
  end
  return ir.with(ir.load(place.buffer, subscripts, place), { open = false })
end

---The same for an access that each lane makes by itself. Indices that it only loads are sooner checked there.
---@param self Widener
---@param place Expr
---@param mask Mask
---@return Expr
function lane_checks.computed_place(self, place, mask)
  for _, open in ipairs(mask.active and {} or checks.open(place)) do
    local form = affine.of(place[open.position])
    if #form.terms == 1 and is_loaded(self, narrowed(form.terms[1].atom)) then return place end
  end
  return lane_checks.place(self, place, mask)
end

---One lane's value of an expression.
---@param self Widener
---@param expr Expr
---@param lane Expr
---@return Expr
local function in_lane(self, expr, lane)
  local own = walk.map_operands(expr, function(operand) return in_lane(self, operand, lane) end)
  local wide, stride = self.wide[expr.var or expr.buffer], self.variation.strides[expr.var]
  if wide then return ir.cast(expr.type, vector.lane(expr.var and ir.expr(wide) or ir.load(wide, own, own), lane)) end
  return stride and ir.add(expr, ir.cast(expr.type, ir.mul(lane, stride))) or own
end

---A `check` statement, which shows the values of the first lane that fails.
---@param self Widener
---@param check Stmt
---@param mask Mask
---@return Stmt[]
function lane_checks.statement(self, check, mask)
  local failed = self.narrow(mask, self:vector(ir.unary("!", check.condition), mask)).active --[[@as Expr]]
  if not (check.operands or {})[1] then return { ir.with(check, { condition = ir.unary("!", vector.any(failed)) }) } end
  local stmts, failure = {}, {}
  failed = ir.named(stmts, "failed", failed)
  local lane = ir.named(failure, "lane", ir.intrinsic("first_lane", failed))
  local shown = walk.map(check.operands, function(operand) return in_lane(self, operand, lane) end)
  ir.append(failure, ir.with(check, { condition = ir.no, operands = shown }))
  return ir.append(stmts, ir.when(vector.any(failed), failure))
end

---@param self Widener
---@param expr Expr a `checked_base`
---@param wide Expr its value
---@param mask Mask
local function check_base(self, expr, wide, mask)
  local type, each = wide.type --[[@as Vector]], {}
  local outside = ir.binary("|", ir.lt(wide, vector.splat(type, expr[2])), ir.lt(vector.splat(type, expr[3]), wide))
  local active = mask.active and vector.mask_for(type, mask.active)
  outside = ir.named(self.ahead, "outside", active and ir.binary("&", outside, active) or outside)
  for first = 4, #expr, 5 do
    table.insert(each, ir.perform("check_active", wide, expr[first], outside, table.unpack(expr, first + 1, first + 4)))
  end
  ir.append(self.ahead, ir.when(ir.intrinsic("rarely", vector.any(outside)), each))
end

---A check that has the value of its first operand, which varies.
---@param self Widener
---@param expr Expr
---@param mask Mask
---@return Expr
function lane_checks.value(self, expr, mask)
  local scalar, wide = named(self, (expr.operation:gsub("checked_", "")), expr[1], mask)
  if expr.operation == "checked_base" then
    check_base(self, expr, wide, mask)
    return wide
  end
  if expr.operation == "divisor" then
    ir.append(self.ahead, lane_checks.statement(self, checks.nonzero(scalar, expr[2].value), mask))
    return wide
  end
  local start, open = named(self, "start", expr[2], mask), { condition = ir.yes, operands = { table.unpack(expr, 4) } }
  local runs = self.narrow(mask, ir.named(self.ahead, "runs", self:vector(ir.lt(start, scalar), mask)))
  checked_lanes(self, ir.add(start, expr[3]), open, runs)
  checked_lanes(self, ir.add(ir.sub(scalar, 1), expr[3]), open, runs)
  return wide
end

return lane_checks
