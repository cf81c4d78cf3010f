-- Vectorisation: the body of an independent loop runs for several neighbouring indices at once. Values
-- that are uniform or have a stride stay scalars, and divergent ifs become masks. The index stands for the first lane.
local carry = require("heddle.ir.carry")
local counters = require("heddle.transform.vector.counters")
local effects = require("heddle.ir.effects")
local flags = require("heddle.transform.vector.flags")
local guarded = require("heddle.transform.loop.guarded")
local ir = require("heddle.ir")
local lane_checks = require("heddle.transform.vector.checks")
local ops = require("heddle.ir.ops")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local variation = require("heddle.analysis.variation")
local vector = require("heddle.ir.vector")
local walk = require("heddle.ir.walk")
local Widener = require("heddle.transform.vector.widen")
local with_common_ranges = require("heddle.transform.vector.ranges")

local lanes = {}

-- For a survey and for the joins of reductions, where nothing is worth skipping or storing.
lanes.UNTUNED = { worth_skipping = math.huge, stored_lanes = math.huge }

-- A mask holds the conditions round it, and is written out wherever it is used, so nested ones grow without end.
local DEEPEST_BRANCH, MOST_GROWTH, SMALL_EXPRESSION = 24, 16, 1000
local TANGLED = "its conditions are nested too deeply"
-- The call of an extern func, and what builds its arguments out of numbers.
local PACKING = { extern = true, exactly = true, record = true, list = true, complex = true }

---@type table<string, fun(self: Widener, stmt: Stmt, mask: Mask, list: Stmt[]): Stmt|Stmt[]>
local vectorisers = {}

---@param stmt Stmt
---@return number size of its own expressions
local function size_of(stmt)
  local size = 0
  walk.values(stmt, function(expr) size = size + walk.size(expr) end)
  return size
end

---Whether the branches and jumps that lanes take in different ways nest more than `room` deep. What follows a jump is
---inside its branch.
---@param stmts Stmt[]
---@param divergent table<table, boolean>
---@param room integer
---@return boolean
local function nests_deeper(stmts, divergent, room)
  for _, stmt in ipairs(next(divergent) and stmts or {}) do
    for _, inner in ipairs(walk.blocks(stmt)) do
      if room < 0 or nests_deeper(inner, divergent, divergent[stmt] and room - 1 or room) then return true end
    end
    if walk.find({ stmt }, function(each) return each.tag == "exit" and divergent[each.label] end) then
      room = room - 1
    end
  end
  return false
end

---Joins the lane loop of an atomic on a private array to that of the atomics before it, so that each lane is taken
---out of its vectors once, and updates neighbouring elements together.
---@param result Stmt[] which ends with that loop
---@param earlier? Stmt the loop of those before
---@return Stmt? loop that the next may join
local function with_updates_joined(result, earlier)
  local loop = result[#result]
  local update = loop.ranges and loop.body[1]
  if not (update and update.tag == "atomic" and update.place.buffer.space == "local") then return nil end
  if not earlier then return loop end
  local position = #result - 1
  while result[position] ~= earlier do position = position - 1 end
  local between = effects.of { table.unpack(result, position + 1, #result - 1) }
  for name in pairs(effects.of({ earlier }).written) do
    if between.read[name] then return loop end
  end
  local body = walk.clone(loop.body, { [loop.ranges[1].var] = earlier.ranges[1].var })
  table.remove(result, position)
  result[#result] = ir.with(earlier, { body = ir.append({}, earlier.body, body) })
  return result[#result]
end

---@param self Widener
---@param stmts Stmt[]
---@param mask Mask
---@return Stmt[]
local function block(self, stmts, mask)
  local result, outer, updates = {}, self.ahead, nil
  for _, stmt in ipairs(stmts) do
    -- The conditions of loops are evaluated again and again.
    self.ahead = not stmt.body and result or nil
    if effects.is_print(stmt) then self.refuse("it prints") end
    local vectoriser = vectorisers[effects.calls_out(stmt) and "extern" or stmt.tag]
      or self.refuse("it has a statement with no vector form")
    local wide = ir.append({}, vectoriser(self, stmt, mask, stmts))
    for _, each in ipairs(wide) do
      local growth = size_of(each) - SMALL_EXPRESSION
      if growth > 0 and growth > MOST_GROWTH * size_of(stmt) then self.refuse(TANGLED) end
    end
    ir.append(result, wide)
    updates = stmt.tag == "atomic" and with_updates_joined(result, updates) or nil
  end
  self.ahead = outer
  return result
end

---A statement that stays scalar, with those inside it vectorised.
---@param self Widener
---@param stmt Stmt
---@param mask Mask
---@return Stmt
local function shared(self, stmt, mask)
  local copy = walk.map_stmt(stmt, function(expr) return self:scalar(expr, mask) end, function(inner)
    return block(self, inner, mask)
  end)
  return ir.with(copy, { carries = false, independent = stmt.independent and #(stmt.carries or {}) == 0 })
end

vectorisers.comment, vectorisers.exit, vectorisers.block = shared, shared, shared

---@param self Widener
function vectorisers.loop(self, stmt, mask)
  local loop, label = shared(self, stmt, mask), { name = "all_left" }
  if not stmt.ends_with then return loop end
  local staying = self.narrow(mask, self:vector(ir.unary("!", stmt.ends_with), mask)).active --[[@as Expr]]
  local finish = ir.when(ir.unary("!", vector.any(staying)), { ir.stmt("exit", { label = label }) })
  local body = ir.append({}, loop.body, finish)
  return ir.stmt("block", { label = label, body = { ir.with(loop, { body = body, ends_with = false }) } })
end

---@param stmts Stmt[]
---@param mask Mask
---@return Stmt[]
local function if_any_lane(stmts, mask)
  return mask.maybe_empty and { ir.when(vector.any(mask.active), stmts) } or stmts
end

---@param self Widener
function vectorisers.check(self, stmt, mask)
  return lane_checks.statement(self, stmt, mask)
end

---@param self Widener
function vectorisers.view(self, stmt, mask)
  if self.variation.changing[stmt.buffer] then self.refuse("each index has another inner array") end
  return shared(self, stmt, mask)
end

---Declares the least or the greatest value of the active lanes.
---@param self Widener
---@param stmt Stmt
---@param mask Mask
---@return Stmt[]
local function joined(self, stmt, mask)
  local op, stmts, value = ops.of(stmt.value).joins_lanes, {}, self:vector(stmt.value[1], mask)
  if mask.active then
    local neutral = vector.splat(value.type --[[@as Vector]], carry.identity(op, stmt.var.type))
    value = vector.select(mask.active, value, neutral)
  end
  while value.type.lanes do
    value = ir.named(stmts, stmt.var.name .. value.type.lanes, value)
    value = ir.call(op, vector.half(value, 1), vector.half(value, 2))
  end
  return ir.append(stmts, ir.let(stmt.var, value))
end

---@param self Widener
function vectorisers.let(self, stmt, mask)
  if stmt.value and stmt.value.operation and ops.of(stmt.value).joins_lanes then return joined(self, stmt, mask) end
  if not self.variation.changing[stmt.var] or self.variation.strides[stmt.var] then return shared(self, stmt, mask) end
  local wide = self:declare(stmt.var, mask)
  return ir.let(wide, stmt.value and self:as(wide.type, stmt.value, mask) or vector.splat(wide.type, 0))
end

---@param self Widener
function vectorisers.alloc(self, stmt, mask)
  if not self.variation.changing[stmt.buffer] then return stmt end
  local span = ir.span(stmt.buffer)
  if stmt.buffer.space == "scratch" and not ir.integer(span) or not self.variation:uniform(span) then
    self.refuse("its scratch has no fixed size")
  end
  return ir.declare(self:declare(stmt.buffer, mask))
end

---@param self Widener
---@param name Var|Buffer
---@param target Expr
---@param value Expr
---@param mask Mask
---@return Stmt
local function update(self, name, target, value, mask)
  local wide = self:as(target.type, value, mask)
  local partly = mask.active and self.declared_under[name] ~= mask.active
  return ir.set(target, partly and vector.select(mask.active, wide, target) or wide)
end

---@param self Widener
function vectorisers.assign(self, stmt, mask)
  if not self.wide[stmt.var] then return shared(self, stmt, mask) end
  return update(self, stmt.var, ir.expr(self.wide[stmt.var]), stmt.value, mask)
end

---@param self Widener
function vectorisers.store(self, stmt, mask)
  local place = stmt.place
  if self.wide[place.buffer] then
    local store = update(self, place.buffer, self:element(place, mask), stmt.value, mask)
    return place.unchecked and if_any_lane({ store }, mask) or store
  end
  if self.variation:uniform(place) and self.variation:uniform(stmt.value) then
    return if_any_lane({ shared(self, stmt, ir.with(mask, { maybe_empty = false })) }, mask)
  end
  local value = self:vector(place.type == types.bool and ir.cast(types.u8, stmt.value) or stmt.value, mask)
  return vector.store(self:addressing(place, mask, mask.active), value)
end

---Whether lanes that are not active can make an atomic too, as an addition of 0 to the first element of a private
---array. That spares a branch for each lane.
---@param stmt Stmt
---@return boolean
local function can_idle(stmt)
  local buffer = stmt.place.buffer
  if buffer.space ~= "local" or stmt.op ~= "add" or not types.is_integer(stmt.value.type) then return false end
  for _, lo in ipairs(buffer.lows) do
    if ir.integer(lo) ~= 0 then return false end
  end
  return true
end

---The call of an extern func for one lane. Its numbers are computed in vectors, by `stmts`.
---@param self Widener
---@param expr Expr
---@param lane Var
---@param mask Mask
---@param stmts Stmt[]
---@return Expr
local function in_lane(self, expr, lane, mask, stmts)
  if self.variation:uniform(expr) then return self:scalar(expr, mask) end
  if PACKING[expr.operation] then
    return ir.rebuild(expr, walk.map(expr, function(operand) return in_lane(self, operand, lane, mask, stmts) end))
  end
  return ir.cast(expr.type, vector.lane(ir.named(stmts, "operand", self:vector(expr, mask)), lane))
end

---Adds to `stmts` a loop that runs a statement for each active lane.
---@param self Widener
---@param own Stmt
---@param lane Var
---@param mask Mask
---@param stmts Stmt[]
---@return Stmt[]
local function for_active_lanes(self, own, lane, mask, stmts)
  if mask.active then
    local is_active = vector.lane(ir.named(stmts, "active", mask.active), lane)
    own = ir.when(ir.binary("!=", ir.cast(types.i64, is_active), 0), { own })
  end
  return ir.append(stmts, ir.loop({ ir.range(lane, 0, self.options.lanes) }, { own }))
end

---Each active lane calls the user's function, and the others give zero.
---@param self Widener
function vectorisers.extern(self, stmt, mask)
  if not stmt.var then self.refuse("it calls an extern func inside another statement") end
  local type = stmt.var.type
  if type.class == "foreign" then self.refuse("an extern func gives it more than one number") end
  local stmts = stmt.tag == "let" and { vectorisers.let(self, ir.let(stmt.var), mask, {}) } or {}
  local lane, wide = ir.var("lane"), self.wide[stmt.var]
  if not wide then return ir.append(stmts, if_any_lane({ ir.set(stmt.var, self:scalar(stmt.value, mask)) }, mask)) end
  local call = in_lane(self, stmt.value, lane, mask, stmts)
  local results = ir.buffer {
    name = stmt.var.name .. "s", element = wide.type.element, space = "local", extents = { self.options.lanes },
  }
  local at = { place = ir.load(results, { 0 }), pattern = "whole" }
  ir.append(stmts, ir.declare(results), mask.active and vector.store(at, vector.splat(wide.type, 0)) or {})
  for_active_lanes(self, ir.set(ir.load(results, { lane }), ir.cast(results.element, call)), lane, mask, stmts)
  local value = vector.load(wide.type, at)
  return ir.append(stmts, ir.set(wide, type == types.bool and ir.unary("-", value) or value))
end

---A subscript of a private array that takes each idle lane to a spare element of its own, if the array has them. Their
---updates then need no values of their own, and do not wait for each other.
---@param self Widener
---@param place Expr
---@param mask Mask
---@return Expr? lanes
local function with_spares(self, place, mask)
  local index = place[1].tag == "cast" and place[1][1].type == types.i32 and place[1][1] or place[1]
  if (place.buffer.spare or 0) < self.options.lanes or index.tag == "cast" and index.type ~= types.i32
    or self.variation:uniform(index) then
    return nil
  end
  local wide = self:vector(index, mask)
  return vector.select(mask.active, wide, ir.unary("~", vector.lane_numbers(wide.type --[[@as Vector]])))
end

---Each active lane makes its own atomic, from operands that were computed in vectors.
---@param self Widener
function vectorisers.atomic(self, stmt, mask)
  if stmt.result or stmt.expected then self.refuse("it uses the result of an atomic") end
  if self.wide[stmt.place.buffer] then self.refuse("it has an atomic on scratch") end
  local stmts, lane, idles = {}, ir.var("lane"), mask.active and can_idle(stmt)
  local function read(wide)
    local how = self.options.lanes >= self.options.tuning.stored_lanes and "stored_lane" or "lane"
    return ir.typed(how, wide.type.element, ir.named(stmts, "operand", wide), lane)
  end
  local function in_lanes(expr)
    -- A real becomes an integer in vectors, since that takes several operations to saturate.
    local saturates = expr.tag == "cast" and expr.type == types.i32 and expr[1].type.class == "float"
    if expr.tag == "cast" and expr[1].type ~= types.bool and not saturates then
      return ir.cast(expr.type, in_lanes(expr[1]))
    end
    -- Neighbouring elements then share the rest of their addresses.
    if not idles and expr.op == "+" and expr.type == types.i64 and expr[2].tag == "const" then
      return ir.add(in_lanes(expr[1]), expr[2])
    end
    local value = self:vector(expr, mask)
    if idles then value = vector.select(mask.active, value, vector.splat(value.type --[[@as Vector]], 0)) end
    return ir.cast(expr.type, read(value))
  end
  local function of_lane(expr)
    return self.variation:uniform(expr) and self:scalar(expr, mask) or in_lanes(expr)
  end
  local place = lane_checks.computed_place(self, stmt.place, mask)
  local index = idles and with_spares(self, place, mask)
  place = ir.load(place.buffer, index and { ir.cast(types.i64, read(index)) } or walk.map(place, of_lane), place)
  local own = ir.with(stmt, { place = place, value = (idles and not index and in_lanes or of_lane)(stmt.value) })
  if not idles then return for_active_lanes(self, own, lane, mask, stmts) end
  return ir.append(stmts, if_any_lane(for_active_lanes(self, own, lane, {}, {}), mask))
end

---The size of some statements, in which a root or a math function counts for the time that it takes.
---@param stmts Stmt[]
---@return number
local function weight(stmts)
  local total = unroll.size(stmts)
  walk.exprs(stmts, function(expr)
    if expr.tag == "call" and effects.may_raise(expr) then total = total + 2 * ops.of(expr).cost end
  end)
  return total
end

---@param self Widener
---@param stmts Stmt[]
---@param mask Mask
---@return Stmt[]
local function branch(self, stmts, mask)
  local heavy = weight(stmts) > self.options.tuning.worth_skipping
    or walk.find(stmts, function(stmt) return stmt.body end)
  if not heavy then return block(self, stmts, mask) end
  return if_any_lane(block(self, stmts, ir.with(mask, { maybe_empty = false })), mask)
end

---`if (a && b)`, where b is dear, and is skipped when no lane passes a.
---@param self Widener
---@param stmt Stmt
---@param mask Mask
---@return Stmt[]
local function screened(self, stmt, mask)
  local stmts, rest = {}, ir.with(stmt, { condition = stmt.condition[2] })
  local passed = self.narrow(mask, ir.named(stmts, "passed", self:vector(stmt.condition[1], mask)))
  self.variation.divergent[rest] = true
  return ir.append(stmts, if_any_lane(block(self, { rest }, ir.with(passed, { maybe_empty = false })), passed))
end

vectorisers["if"] = function(self, stmt, mask)
  if not self.variation.divergent[stmt] then return shared(self, stmt, mask) end
  if stmt.condition.op == "&&" and #stmt.no == 0 and walk.contains(stmt.condition[2], effects.may_raise) then
    return screened(self, stmt, mask)
  end
  local test = self:vector(stmt.condition, mask)
  local taken = ir.var("taken", test.type)
  local stmts = { ir.let(taken, test) }
  ir.append(stmts, branch(self, stmt.yes, self.narrow(mask, ir.expr(taken))))
  local others = self.narrow(mask, ir.unary("~", taken))
  if not stmt.partial then return ir.append(stmts, branch(self, stmt.no, others)) end
  local rare = block(self, stmt.no, ir.with(others, { maybe_empty = false }))
  local is_usual = ir.unary("!", ir.intrinsic("rarely", vector.any(others.active)))
  return ir.append(stmts, ir.with(ir.when(is_usual, {}, rare), { partial = true }))
end

---@param self Widener
vectorisers["while"] = function(self, stmt, mask, list)
  if not self.variation.divergent[stmt] then return shared(self, stmt, mask) end
  local stmts, body, counted, vectors = {}, {}, counters.of(stmt, list, self.variation), {}
  -- In the width of the widest lanes, which most selections need.
  local running = ir.var("running", self:type(types.bool))
  local inner = { active = ir.expr(running), within = mask.within }
  -- Inside the loop a counter is a scalar. Its vector only keeps what each lane leaves with.
  for _, counter in ipairs(counted) do
    local wide = self.wide[counter.var]
    local moved = ir.add(wide, vector.splat(wide.type, counter.step))
    ir.append(stmts, ir.let(counter.var, counter.start))
    ir.append(body, ir.set(wide, vector.select(inner.active, moved, ir.expr(wide))))
    vectors[counter.var], self.wide[counter.var], self.variation.changing[counter.var] = wide, nil, nil
  end
  local for_all, for_each = ir.yes, stmt.condition
  if not self.options.meets_nan then for_all, for_each = counters.parted(stmt.condition, self.variation) end
  self.ahead = stmts
  local test = ir.cast(running.type, self.narrow(mask, self:vector(for_each, mask)).active --[[@as Expr]])
  ir.append(body, block(self, stmt.body, inner))
  self.ahead = body
  local again = self.narrow(inner, self:vector(for_each, inner)).active --[[@as Expr]]
  ir.append(body, ir.set(running, again))
  for var, wide in pairs(vectors) do self.wide[var], self.variation.changing[var] = wide, true end
  local loop = ir.stmt("while", { condition = ir.both(for_all, vector.any(inner.active)), body = body })
  return ir.append(stmts, ir.let(running, test), loop)
end

---@class LaneOptions
---@field lanes integer
---@field mask_bytes integer the width of a lane of a `bool` variable
---@field tuning { worth_skipping: number, stored_lanes: number } the machine's numbers for vectors
---@field private_parts? Substitution the vector that stands for each carried part
---@field stop? Expr lanes from this index on are inactive; the first lane never is
---@field meets_nan? boolean the body tests for NaN, so its guarded comparisons must not see one

---@param body Stmt[]
---@return boolean
local function tests_for_nan(body)
  local found = false
  walk.exprs(body, function(expr)
    local with_itself = (expr.op == "==" or expr.op == "!=") and expr[1].tag ~= "const"
      and ir.key(expr[1]) == ir.key(expr[2])
    found = found or with_itself or expr.name == "isnan" or expr.name == "isfinite"
  end)
  return found
end

---The version for full spans has their widths for bounds, which would take a lane with a partial span past the edge.
---@param stmts Stmt[]
---@param divergent table<table, boolean>
---@return Stmt[]
local function with_full_spans_guarded(stmts, divergent)
  return walk.map(stmts, function(stmt)
    local own = walk.map_stmt(stmt, nil, function(inner) return with_full_spans_guarded(inner, divergent) end)
    return stmt.partial and divergent[stmt] and ir.with(own, { yes = guarded(own.yes) }) or own
  end)
end

---@param body Stmt[]
---@param range Range
---@param options LaneOptions
---@return Stmt[] body
---@return integer widest the bytes of the widest lane
function lanes.vectorise(body, range, options)
  local own = {}
  for name in pairs(options.private_parts or {}) do own[#own + 1] = name end
  local along = variation(body, range, own)
  if nests_deeper(body, along.divergent, DEEPEST_BRANCH) then Widener.refuse(TANGLED) end
  if walk.find(body, function(stmt) return stmt.partial and along.divergent[stmt] end) then
    body = with_full_spans_guarded(body, along.divergent)
    along = variation(body, range, own)
  end
  -- Either rewrite may leave more for the other to do.
  while true do
    local found = walk.find(body, function(stmt) return (stmt.ranges or stmt.label) and along.divergent[stmt] end)
    if not found then break end
    -- A lane that has come to its end would not count as having left.
    if walk.find(body, function(stmt) return stmt.ranges and along.divergent[stmt]
      and effects.of({ stmt }).escapes end) then
      Widener.refuse("it jumps out of an inner loop whose length varies with the index")
    end
    body = found.ranges and with_common_ranges(body, along) or flags(body, along.divergent)
    along = variation(body, range, own)
  end
  local self, stmts, mask = Widener.new(along, ir.with(options, { meets_nan = tests_for_nan(body) })), {}, {}
  if options.stop then
    local type = types.vector(types.signed(options.mask_bytes), options.lanes)
    local inside, left = ir.var("inside", type), ir.ceil_div(ir.sub(options.stop, range.var), range.step)
    local count = ir.cast(type.element, ir.call("min", left, options.lanes))
    stmts[1] = ir.let(inside, ir.lt(vector.lane_numbers(type), vector.splat(type, count)))
    mask = { active = ir.expr(inside), within = ir.expr(inside) }
  end
  if effects.of(body).escapes then self.refuse("it jumps out of the loop") end
  return ir.append(stmts, block(self, body, mask)), self.widest
end

---The vectors that stand for carried parts.
---@param parts Parts
---@param options { lanes: integer, mask_bytes: integer }
---@param suffix string
---@return Substitution
function lanes.widen_parts(parts, options, suffix)
  local wide = {}
  for _, part in ipairs(parts) do wide[part] = Widener.widened(part, options, part.name .. suffix) end
  return wide
end

---Whether a loop's body can run in lanes.
---@param body Stmt[]
---@param range Range
---@param parts Parts what the loop carries
---@param is_masked? boolean as a remainder
---@return integer? widest the bytes of the widest lane
---@return string? reason why not
function lanes.survey(body, range, parts, is_masked)
  local options = { lanes = 2, mask_bytes = 1, tuning = lanes.UNTUNED, stop = is_masked and range.hi or nil }
  options.private_parts = lanes.widen_parts(parts, options, "")
  local ok, failure, widest = pcall(lanes.vectorise, body, range, options)
  if ok then return widest end
  if type(failure) ~= "table" then error(failure, 0) end
  return nil, (failure --[[@as { reason: string }]]).reason
end

return lanes
