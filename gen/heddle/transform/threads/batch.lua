-- Runs several iterations of a loop in one thread with all their loads issued first, each element loaded once. A GPU
-- hides the latency of memory only behind other loads, and its compiler moves none past a store or a branch.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local privatise = require("heddle.transform.loop.privatise")
local simt = require("heddle.ir.simt")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---One iteration.
---@class Instance
---@field indices Substitution
---@field guard? Expr whether it exists

---A load that goes ahead of the iterations, or a store that follows them.
---@class Transfer
---@field place Expr
---@field var Var holds the value
---@field guards Expr[]|false it is needed if any holds; false: always
---@field level integer of a load: 1 more than that of the loads which its address needs

---@class BatchOptions
---@field sink_stores? boolean
---@field unaffected? table<Var|Buffer, boolean> what the language says that no store to another buffer changes
---@field ordered? boolean iterations may depend on each other, so only what the launch never changes is loaded early
---@field passes_twins? boolean with `ordered`: also what it changes only under another name, if not by then
---@field opens_inner? boolean inner arrays are opened ahead too, so that their loads can go there; stores come last

---@class Batch
---@field launch Launch
---@field options BatchOptions
---@field lets { stmt: Stmt, level: integer }[] the integers and views that addresses need
---@field loads Transfer[]
---@field stores Transfer[]
---@field bodies Stmt[][] what is left of each iteration
---@field shared integer how many loads an earlier one stood in for
---@field private changed Expr[] the places that the iterations so far store to
---@field private by_key table<string, Transfer>
---@field private levels table<Var|Buffer, integer>
---@field private definitions Definitions
local Batch = {}
Batch.__index = Batch

---@param guards Expr[]|false
---@param guard Expr?
---@return Expr[]|false
function Batch.add_guard(guards, guard)
  if not (guards and guard) then return false end
  for _, known in ipairs(guards) do
    if ir.key(known) == ir.key(guard) then return guards end
  end
  return ir.append({}, guards, guard)
end

---@param guards Expr[]|false
---@return Expr
function Batch.any(guards)
  local condition = guards and ir.no or ir.yes
  for _, guard in ipairs(guards or {}) do condition = ir.either(condition, guard) end
  return condition
end

---Whether a place is an element of an argument whose subscripts need nothing computed before them.
---@param launch Launch
---@param place Expr
---@param also? table<Var, boolean> names that the place may use beside the launch's inputs
---@return boolean
function Batch.is_fixed(launch, place, also)
  for _, subscript in ipairs(place) do
    if not host.knows(launch, subscript, also) then return false end
  end
  local space = place.buffer.space
  return (space == "argument" or space == "workspace") and not place.buffer.inner and not place.unchecked
end

---Whether a launch stores to an argument, if at all, only under the name of a twin.
---@param launch Launch
---@param buffer Buffer
---@return boolean
function Batch.is_input(launch, buffer)
  if buffer.space ~= "argument" or buffer.inner or buffer.flat then return false end
  for name in pairs(effects.of(launch.body).written) do
    if name.array == buffer.array then return false end
  end
  return true
end

---@private
---@param expr Expr
---@return integer
function Batch:level(expr)
  local level = 0
  walk.expr(expr, function(node) level = math.max(level, self.levels[node.var or node.buffer] or 0) end)
  return level
end

---@private
---@param place Expr
---@param guard Expr?
---@return Expr
function Batch:load(place, guard)
  local forms = walk.map(place, function(subscript) return affine.of(subscript, self.definitions) end)
  local keys = walk.map(forms, function(form) return affine.key(form) .. "+" .. form.constant end)
  local key = place.buffer.id .. ":" .. table.concat(keys, ",")
  local load = self.by_key[key]
  if load then
    self.shared = self.shared + 1
  else
    place = ir.load(place.buffer, walk.map(forms, function(form) return affine.expr(form) end), place)
    local var = ir.var(place.buffer.name .. "_at", place.type)
    load = { place = place, var = var, guards = {}, level = self:level(place) + 1 }
    self.by_key[key], self.levels[load.var], self.loads[#self.loads + 1] = load, load.level, load
  end
  load.guards = Batch.add_guard(load.guards, guard)
  return ir.expr(load.var)
end

---@param facts Effects
---@param set table<Var|Buffer, boolean>?
---@return Buffer[]
local function buffers_of(facts, set)
  local buffers = {}
  for _, name in ipairs(facts.free) do
    if name.tag == "buffer" and (not set or set[name]) then buffers[#buffers + 1] = name end
  end
  return buffers
end

---An expression that reads all that says where the elements of an inner array lie, if a statement opens one.
---@param stmt Stmt
---@return Expr? sum
local function inner_layout(stmt)
  local buffer = stmt.tag == "view" and stmt.buffer
  if not (buffer and buffer.inner) then return nil end
  local sum = ir.cast(types.i64, stmt.address)
  for _, part in ipairs(ir.append({}, buffer.extents, buffer.lows, buffer.strides)) do sum = ir.add(sum, part) end
  return sum
end

---Whether a place is of an input that a call may also give as an output, and no store so far can have reached it.
---@private
---@param place Expr
---@return boolean
function Batch:is_unchanged_twin(place)
  if not (self.options.passes_twins and Batch.is_input(self.launch, place.buffer)) then return false end
  for _, changed in ipairs(self.changed) do
    if accesses.may_meet(changed, place) then return false end
  end
  return true
end

---Takes out of one iteration the loads that it surely makes, of what it has not changed by then.
---@private
---@param stmts Stmt[]
---@param guard Expr?
---@return Stmt[] rest
---@return table<Var|Buffer, boolean> late what has no value ahead of the iteration
function Batch:lift(stmts, guard)
  local facts, defined = effects.of(stmts), effects.definitions(stmts)
  local late, stored, rest, open, checked = {}, {}, {}, true, false
  for _, set in ipairs { facts.declared, facts.written } do
    for name in pairs(set) do late[name] = name.tag == "var" or facts.declared[name] end
  end
  local function is_early(node)
    return not (node.tag == "load" or node.tag == "intrinsic" or late[node.var])
  end
  local function all_early(expr)
    return not walk.contains(expr, function(node) return not is_early(node) end)
  end
  local function may_lift(place)
    local buffer = place.buffer
    -- An earlier check may be what keeps an access inside its array.
    if checked and place.unchecked then return false end
    if late[buffer] or buffer.space == "local" or buffer.space == "constant" or buffer.space == "host" then
      return false
    end
    for _, subscript in ipairs(place) do
      if not all_early(subscript) then return false end
    end
    if self.options.ordered then
      return aliasing.is_steady(buffer, self.launch.body) or not facts.opaque and self:is_unchanged_twin(place)
    end
    if (self.options.unaffected or {})[buffer] and not facts.written[buffer] then return true end
    return not aliasing.meets_any(buffer, stored)
  end
  local function lift(expr, is_place)
    if #expr == 0 and expr.tag ~= "load" or expr.tag == "address" then return expr end
    local lazy = expr.tag == "select" or expr.op == "&&" or expr.op == "||"
    local rebuilt = ir.rebuild(expr, walk.map(expr, function(operand, position)
      return lazy and position > 1 and operand or lift(operand)
    end))
    return rebuilt.tag == "load" and not is_place and may_lift(rebuilt) and self:load(rebuilt, guard) or rebuilt
  end
  for _, original in ipairs(stmts) do
    local stmt, own = original, effects.of { original }
    if open and stmt.tag ~= "while" then
      stmt = walk.map_stmt(stmt, function(expr, field) return lift(expr, field == "place") end)
    end
    local value = open and stmt.tag == "let" and not facts.written[stmt.var] and stmt.value
    local layout = open and self.options.opens_inner and inner_layout(stmt)
    if value and types.is_integer(value.type) and effects.harmless(value) and all_early(value) then
      late[stmt.var], self.levels[stmt.var] = nil, self:level(value)
      self.definitions[stmt.var] = defined[stmt.var] and value or nil
      table.insert(self.lets, { stmt = stmt, level = self.levels[stmt.var] })
    elseif layout and all_early(layout) then
      late[stmt.buffer], self.levels[stmt.buffer] = nil, self:level(layout)
      table.insert(self.lets, { stmt = stmt, level = self.levels[stmt.buffer] })
    else
      rest[#rest + 1] = stmt
    end
    ir.append(stored, buffers_of(own, own.written))
    for _, access in ipairs(self.options.passes_twins and accesses.of { original } or {}) do
      if access.write then table.insert(self.changed, access.place) end
    end
    for name in pairs(own.written) do stored[#stored + 1] = name.inner and name or nil end
    open = open and not own.escapes and not walk.find({ original }, function(inner)
      return inner.tag == "barrier" or inner.tag == "collective" or inner.tag == "intrinsic"
    end)
    checked = checked or walk.find({ original }, function(inner) return inner.tag == "check" end) ~= nil
  end
  return rest, late
end

---Takes out of one iteration the stores that nothing later in it can notice.
---@private
---@param stmts Stmt[]
---@param late table<Var|Buffer, boolean>
---@param guard Expr?
---@return Stmt[] declarations, Stmt[] rest
function Batch:sink(stmts, late, guard)
  local touched, sunk, declarations, rest, found = {}, {}, {}, table.move(stmts, 1, #stmts, 1, {}), {}
  for position = #stmts, 1, -1 do
    local stmt, facts = stmts[position], effects.of { stmts[position] }
    if facts.opaque or walk.find({ stmt }, function(inner) return inner.tag == "view" end) then break end
    local place = stmt.tag == "store" and stmt.place.buffer.space == "argument" and stmt.place
    local movable = place and not effects.mentions(place, late) and not aliasing.meets_any(place.buffer, touched)
    for _, subscript in ipairs(place or {}) do movable = movable and effects.harmless(subscript) end
    for _, later in ipairs(movable and sunk or {}) do
      movable = movable and (later.buffer == place.buffer and not accesses.may_meet(later, place)
        or later.buffer ~= place.buffer and not aliasing.may_share(later.buffer, place.buffer))
    end
    if movable then
      local var = ir.var(place.buffer.name .. "_new", place.type)
      local subscripts = walk.map(place, function(subscript) return affine.normal(subscript, self.definitions) end)
      table.insert(found, 1, {
        place = ir.load(place.buffer, subscripts, place), var = var, guards = guard and { guard } or false, level = 0,
      })
      sunk[#sunk + 1] = place
      rest[position] = guard and ir.set(var, stmt.value) or ir.let(var, stmt.value)
      if guard then table.insert(declarations, 1, ir.let(var)) end
      facts = effects.of { rest[position] }
    end
    ir.append(touched, buffers_of(facts))
  end
  table.move(found, 1, #found, #self.stores + 1, self.stores)
  return declarations, rest
end

---If-conversion. What is left of a guarded iteration needs no branch if it only does light arithmetic, and nvcc then
---orders it among the loads, which saves registers.
---@param declarations Stmt[] of the values that it stores
---@param stmts Stmt[]
---@param guard Expr
---@return Stmt[]
local function guarded(declarations, stmts, guard)
  local own, result = effects.of(ir.append({}, declarations, stmts)).declared, ir.append({}, declarations)
  local is_plain = nests.is_light(stmts)
  for _, stmt in ipairs(stmts) do
    local computes = (stmt.tag == "let" or stmt.tag == "assign") and (not stmt.value or effects.harmless(stmt.value))
    is_plain = is_plain and (computes or stmt.tag == "comment")
    local is_outer = stmt.tag == "assign" and not own[stmt.var]
    ir.append(result, is_outer and ir.set(stmt.var, ir.select(guard, stmt.value, stmt.var)) or stmt)
  end
  return is_plain and result or ir.append(declarations, ir.when(guard, stmts))
end

---@param launch Launch
---@param body Stmt[]
---@param instances Instance[]
---@param options? BatchOptions
---@return Batch
function Batch.new(launch, body, instances, options)
  local self = setmetatable({
    launch = launch, options = options or {}, lets = {}, loads = {}, stores = {}, bodies = {}, shared = 0, by_key = {},
    levels = {}, definitions = {}, changed = {},
  }, Batch)
  for position, instance in ipairs(instances) do
    local copy = {}
    for _, stmt in ipairs((walk.clone(body, instance.indices))) do
      copy[#copy + 1] = (position == 1 or stmt.tag ~= "comment") and stmt or nil
    end
    local declarations, rest, late = {}, self:lift(copy, instance.guard)
    if self.options.sink_stores then declarations, rest = self:sink(rest, late, instance.guard) end
    if instance.guard and self.options.sink_stores then
      self.bodies[position] = guarded(declarations, rest, instance.guard)
    else
      self.bodies[position] = ir.append(declarations, instance.guard and ir.when(instance.guard, rest) or rest)
    end
  end
  return self
end

---What is scanned may not depend on the body's stores, so it can be loaded ahead of them.
---@param loop Stmt
---@return BatchOptions
function Batch.for_scan(loop)
  return { sink_stores = true, unaffected = effects.of(privatise.totals(loop).body).read }
end

---How many 32-bit registers the early loads fill.
---@return integer
function Batch:registers()
  local bytes = 0
  for _, load in ipairs(self.loads) do bytes = bytes + math.max(4, load.var.type.bytes) end
  return bytes // 4
end

---How many bytes the early loads bring in that those of neighbouring threads do not: of the elements that lie at
---constant distances from each other, no more than one for each iteration.
---@return integer
function Batch:new_bytes()
  local bytes, counts = 0, {}
  for _, load in ipairs(self.loads) do
    local buffer = assert(load.place.buffer)
    local key = buffer.id .. ":" .. affine.key(affine.offset(load.place))
    counts[key] = (counts[key] or 0) + 1
    local scalars = #buffer.extents > #(buffer.array or buffer).extents and math.huge or #self.bodies
    local is_scalar = #buffer.extents == 1 and ir.integer(buffer.extents[1]) == 1
    if counts[key] <= scalars and not is_scalar then bytes = bytes + load.var.type.bytes end
  end
  return bytes
end

---@param load Transfer
---@return Stmt[]
function Batch.scalar_load(load)
  return { ir.let(load.var, ir.select(Batch.any(load.guards), load.place, ir.const(load.var.type, 0))) }
end

---@param store Transfer
---@return Stmt[]
function Batch.scalar_store(store)
  local stmt = ir.set(store.place, store.var)
  return { store.guards and ir.when(Batch.any(store.guards), { stmt }) or stmt }
end

---What goes ahead of the iterations.
---@param wide? table<Transfer, Stmt[]>|false statements to use for some of the loads
---@return Stmt[]
function Batch:head(wide)
  local stmts, deepest = {}, 0
  for _, load in ipairs(self.loads) do deepest = math.max(deepest, load.level) end
  for level = 0, deepest do
    for _, load in ipairs(self.loads) do
      if load.level == level then ir.append(stmts, wide and wide[load] or Batch.scalar_load(load)) end
    end
    for _, let in ipairs(self.lets) do stmts[#stmts + 1] = let.level == level and let.stmt or nil end
  end
  return stmts
end

---What follows the iterations.
---@param wide? table<Transfer, Stmt[]>|false statements to use for some of the stores
---@return Stmt[]
function Batch:tail(wide)
  local stmts = {}
  for _, store in ipairs(self.stores) do ir.append(stmts, wide and wide[store] or Batch.scalar_store(store)) end
  return stmts
end

---@param wide? table<Transfer, Stmt[]>|false
---@return Stmt[]
function Batch:statements(wide)
  local stmts = self:head(wide)
  for _, body in ipairs(self.bodies) do ir.append(stmts, body) end
  return ir.append(stmts, self:tail(wide))
end

---Whether an iteration is sure to be followed by the next, unless the call fails.
---@param body Stmt[]
---@return boolean
function Batch.runs_through(body)
  return not effects.of(body).escapes
end

---A serial loop of one range that takes `count` iterations at a time, the later ones only if they exist.
---@param launch Launch
---@param loop Stmt
---@param count integer
---@param options? BatchOptions
---@return Stmt
function Batch.loop(launch, loop, count, options)
  local range = loop.ranges[1]
  if count == 1 or not Batch.runs_through(loop.body) then return loop end
  local first, instances = ir.with(range.var), {}
  for copy = 0, count - 1 do
    local index = ir.add(first, ir.mul(copy, range.step))
    instances[copy + 1] = { indices = { [range.var] = index }, guard = copy > 0 and ir.lt(index, range.hi) or nil }
  end
  local function stores_early(stmt) return stmt.place ~= nil and stmt ~= loop.body[#loop.body] end
  options = options or { opens_inner = not walk.find(loop.body, stores_early) }
  local batch = Batch.new(launch, loop.body, instances, options)
  if #batch.loads == 0 then return loop end
  return simt.rolled(ir.with(loop, {
    ranges = { ir.range(first, range.lo, range.hi, ir.mul(count, range.step)) }, body = batch:statements(),
    carries = false, independent = false,
  }))
end

return Batch
