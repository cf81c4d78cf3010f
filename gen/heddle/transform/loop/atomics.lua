-- Privatised atomics: updates that commute, and whose results are not used, gather in a thread's own memory and reach
-- the array once.
local accesses = require("heddle.analysis.accesses")
local aliasing = require("heddle.analysis.aliasing")
local carry = require("heddle.ir.carry")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local split = require("heddle.transform.loop.split")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local atomics = {}

-- The most lanes that have a subscript of 32 bits.
local SPARE_ELEMENTS = 16

---The operator that joins two partial results of each atomic.
atomics.OPERATORS = { add = "+", mul = "*", min = "min", max = "max", ["and"] = "&", ["or"] = "|", xor = "^" }

---The atomics that a nest makes on one array.
---@class Updates
---@field buffer Buffer
---@field op string
---@field fixed boolean whether all iterations update the same few elements
---@field count number how many one iteration likely makes
---@field refusal? string why they must stay as they are

---@param nest Stmt
---@param also? Buffer a shared array that is no argument
---@return Updates[] list which is also keyed by buffer
function atomics.of(nest, also)
  local found, places = {}, {}
  walk.stmts(nest.body, function(stmt)
    local buffer = stmt.tag == "atomic" and stmt.place.buffer
    if not (buffer and (buffer.space == "argument" or buffer == also)) then return end
    if not found[buffer] then
      found[buffer] = { buffer = buffer, op = stmt.op, fixed = true, count = 0 }
      table.insert(found, found[buffer])
    end
    table.insert(places, stmt.place)
    if stmt.result or not atomics.OPERATORS[stmt.op] or stmt.op ~= found[buffer].op then
      found[buffer].refusal = "their order matters"
    end
  end)
  if #found == 0 then return found end
  local facts, others = effects.of { nest }, {}
  local list = accesses.of(nest.body)
  for _, access in ipairs(list) do
    local buffer, trips = access.place.buffer, 1.0
    others[buffer] = (others[buffer] or 0) + 1
    for _, range in ipairs(found[buffer] and access.ranges or {}) do
      trips = trips * accesses.likely_trips(range, list)
    end
    if found[buffer] then found[buffer].count = found[buffer].count + trips end
  end
  for _, place in ipairs(places) do
    local updates, varies = found[place.buffer], not effects.known_ahead(place, facts.declared)
    for _, subscript in ipairs(place) do varies = varies or effects.mentions(subscript, facts.written) end
    updates.fixed, others[place.buffer] = updates.fixed and not varies, others[place.buffer] - 1
  end
  for _, updates in ipairs(found) do
    if updates.buffer.inner or updates.buffer.flat then updates.refusal = "it is an inner or flat array" end
    for buffer, count in pairs(others) do
      local is_other_member = buffer.array == updates.buffer.array and buffer.byte_offset ~= updates.buffer.byte_offset
      if count > 0 and not is_other_member and aliasing.may_share(buffer, updates.buffer) then
        updates.refusal = "the loop may also read it, or store to it"
      end
    end
  end
  return found
end

---The dimension in which an index is the whole subscript of every atomic on an array, if there is one. Each value of
---the index then *owns* a part of the array.
---@param nest Stmt
---@param buffer Buffer
---@param var Var
---@return integer?
function atomics.owned_dimension(nest, buffer, var)
  for dimension = 1, buffer.inner and 0 or #buffer.extents do
    local strays = walk.find(nest.body, function(stmt)
      if stmt.tag ~= "atomic" or not aliasing.may_share(stmt.place.buffer, buffer) then return false end
      return stmt.place.buffer ~= buffer or stmt.place[dimension].var ~= var
    end)
    if not strays then return dimension end
  end
end

---Whether some ranges of a nest, other than one, own parts of an array, and all those are known to lie inside it.
---@param nest Stmt
---@param buffer Buffer
---@param except Range
---@return boolean
function atomics.has_parts(nest, buffer, except)
  local owned = {}
  for _, range in ipairs(nest.ranges) do
    local dimension = range ~= except and atomics.owned_dimension(nest, buffer, range.var)
    if dimension then owned[dimension] = true end
  end
  return next(owned) ~= nil and not walk.find(nest.body, function(stmt)
    for _, open in ipairs(stmt.tag == "atomic" and stmt.place.buffer == buffer and checks.open(stmt.place) or {}) do
      if owned[open.position] then return true end
    end
    return false
  end)
end

---Whether a nest makes atomics, and those of iterations that differ in an index never meet.
---@param nest Stmt
---@param var Var
---@return boolean
function atomics.are_parted_by(nest, var)
  local found, parted = false, true
  walk.stmts(nest.body, function(stmt)
    if stmt.tag ~= "atomic" or stmt.place.buffer.space == "scratch" then return end
    found, parted = true, parted and atomics.owned_dimension(nest, stmt.place.buffer, var) ~= nil
  end)
  return found and parted
end

---`a op b`. Integers wrap, since a part of a sum may overflow where the whole does not.
---@param op string
---@param a Expr
---@param b Expr
---@return Expr
local function combined(op, a, b)
  if op ~= "add" or a.type.class ~= "int" then return carry.apply(atomics.OPERATORS[op], a, b) end
  local unsigned = types["u" .. 8 * a.type.bytes]
  return ir.cast(a.type, carry.apply("+", ir.cast(unsigned, a), ir.cast(unsigned, b)))
end
atomics.combined = combined

---@param op string
---@param place Expr
---@param value Expr
---@return Stmt
local function handed_over(op, place, value)
  local type = value.type.bytes < 4 and types.i32 or value.type
  local identity = carry.identity(atomics.OPERATORS[op], value.type --[[@as Scalar]])
  local update = ir.stmt("atomic", { op = op, place = place, value = value, loc = place.loc })
  return ir.when(ir.binary("!=", ir.cast(type, value), ir.cast(type, identity)), { update })
end

---Turns the updates of fixed elements into reductions.
---@param nest Stmt
---@param updates Updates
---@param before Stmt[] gets what must run ahead of the nest
---@param after Stmt[] and behind it
---@return Stmt
function atomics.as_reductions(nest, updates, before, after)
  local by_place, carries, operator = {}, {}, atomics.OPERATORS[updates.op]
  return walk.map_stmts({ nest }, function(stmt)
    if stmt.tag == "atomic" and stmt.place.buffer == updates.buffer then
      local key, type = ir.key(stmt.place), stmt.place.type
      if not by_place[key] then
        by_place[key] = ir.var(updates.buffer.name .. "_own", type)
        table.insert(carries, carry.builtin("reduce", operator, by_place[key]))
        ir.append(before, ir.let(by_place[key], carry.identity(operator, type)))
        ir.append(after, handed_over(updates.op, stmt.place, ir.expr(by_place[key])))
      end
      return ir.set(by_place[key], combined(updates.op, ir.expr(by_place[key]), stmt.value))
    end
    if not stmt.independent then return nil end
    local own, written = ir.append({}, stmt.carries or {}), effects.of(stmt.body).written
    for _, of in ipairs(carries) do
      if written[of.parts[1]] then table.insert(own, of) end
    end
    return ir.with(stmt, { carries = own })
  end)[1]
end

---A loop in which each thread starts at its own place in the first range, and wraps round.
---@param ranges Range[]
---@param stmt Stmt
---@return Stmt[]
local function staggered(ranges, stmt)
  local rows, turn, stmts, body = ranges[1], ir.var("turn"), {}, {}
  local count = ir.named(stmts, "rows", ir.sub(rows.hi, rows.lo))
  local start = ir.named(stmts, "start", ir.intrinsic("staggered_start", ir.intrinsic("task"), count))
  local left = ir.sub(count, start)
  ir.append(body, ir.let(rows.var, ir.add(rows.lo, ir.select(ir.lt(turn, left), ir.add(start, turn),
    ir.sub(turn, left)))))
  ir.append(body, #ranges > 1 and ir.loop({ table.unpack(ranges, 2) }, { stmt }) or stmt)
  return ir.append(stmts, ir.loop({ ir.range(turn, 0, count) }, body))
end

---Whether the runtime can add a copy to its array, element by element in memory.
---@param updates Updates
---@param own Buffer
---@return Expr
local function lies_alike(updates, own)
  local buffer = updates.buffer
  -- A copy of fixed size may lie on the stack, which its part gives up.
  if updates.op ~= "add" or buffer.element.bytes < 4 or ir.integer(ir.span(own)) then return ir.no end
  return ir.all(walk.map(buffer.strides, function(stride, dimension) return ir.eq(stride, own.strides[dimension]) end))
end

---Sends the updates of an array to a local copy. They stay atomics, which keeps the iterations independent, until
---`atomics.without_local`.
---@param nest Stmt
---@param updates Updates
---@param capacity integer
---@param before Stmt[] gets what must run ahead of the nest
---@param after Stmt[] and behind it
---@return Stmt nest
---@return Expr cost of the copy to one part of the loop, in elements; over `capacity` if it does not fit
function atomics.in_copy(nest, updates, capacity, before, after)
  local buffer = updates.buffer
  local fields = { element = buffer.element, space = "local" }
  local spare = #buffer.extents == 1 and types.is_integer(buffer.element) and SPARE_ELEMENTS or nil
  local own = ir.buffer(ir.with(fields, {
    name = buffer.name .. "_own", extents = buffer.extents, lows = buffer.lows, spare = spare,
  }))
  local ranges = walk.map(buffer.extents, function(extent, dimension)
    return ir.range(ir.var("bin"), buffer.lows[dimension], ir.add(buffer.lows[dimension], extent))
  end)
  local elements = split.volume(ranges)
  local extent = ir.add(ir.select(ir.le(elements, capacity), elements, 0), spare or 0)
  local room = ir.buffer(ir.with(fields, { name = buffer.name .. "_room", extents = { extent } }))
  local indices = walk.map(ranges, function(range) return range.var end)
  local element = ir.load(own, indices)
  local reset = ir.set(element, carry.identity(atomics.OPERATORS[updates.op], buffer.element --[[@as Scalar]]))
  local handover = staggered(ranges, handed_over(updates.op, ir.load(buffer, indices), element))
  local address = ir.address(ir.load(room, { spare or 0 }))
  ir.append(before, ir.declare(room), ir.stmt("view", { buffer = own, address = address }))
  local may_keep, cost = lies_alike(updates, own), elements
  if may_keep.value == false then
    ir.append(before, ir.loop(ranges, { reset }))
    ir.append(after, (walk.clone(handover)))
  else
    local task, type = ir.intrinsic("task"), buffer.element
    local addend = ir.symbol(("HD_ADD_%s%d"):format(type.class == "float" and "F" or "I", 8 * type.bytes))
    local keeps = ir.intrinsic("keeps_copy", task, ir.first_element(buffer), ir.first_element(own), elements, addend)
    local by_part = ir.named(before, "by_part", ir.unary("!", ir.both(may_keep, keeps)))
    ir.append(before, ir.when(by_part, { ir.loop(ranges, { reset }) }))
    ir.append(after, ir.when(by_part, (walk.clone(handover))))
    cost = ir.select(ir.both(may_keep, ir.le(elements, capacity)), ir.intrinsic("copy_cost", task, elements), elements)
  end
  return walk.clone({ nest }, { [buffer] = own })[1], cost
end

---An atomic as the plain update that it is where no other thread can meet it.
---@param stmt Stmt
---@return Stmt[]? stmts nothing if it is no such atomic
function atomics.plain(stmt)
  if stmt.tag ~= "atomic" or stmt.result or not atomics.OPERATORS[stmt.op] then return nil end
  local lets = {}
  local subscripts = walk.map(stmt.place, function(subscript) return ir.named(lets, "at", subscript) end)
  local place = ir.load(stmt.place.buffer, subscripts, stmt.place)
  return ir.append(lets, ir.set(place, combined(stmt.op, place, stmt.value)))
end

---Names the inputs that neighbouring atomics would each load again, since a C compiler fears the stores between them.
---@param run Stmt[] atomics on local arrays, which change no argument
---@return Stmt[]
local function with_inputs_once(run)
  if #run < 2 then return run end
  local uses, names, result = {}, {}, {}
  local function is_input(expr)
    if expr.tag ~= "load" or expr.buffer.space ~= "argument" or expr.unchecked then return false end
    for _, subscript in ipairs(expr) do
      if walk.contains(subscript, function(node) return node.tag == "load" end) then return false end
    end
    return true
  end
  walk.exprs(run, function(expr)
    if is_input(expr) then uses[ir.key(expr)] = (uses[ir.key(expr)] or 0) + 1 end
  end)
  local function replaced(expr)
    if effects.is_lazy(expr) or expr.tag == "address" or expr.tag == "intrinsic" then return expr end
    if not is_input(expr) or uses[ir.key(expr)] < 2 then return walk.map_operands(expr, replaced) end
    names[ir.key(expr)] = names[ir.key(expr)] or ir.named(result, expr.buffer.name .. "_at", expr)
    return names[ir.key(expr)]
  end
  for _, stmt in ipairs(run) do
    local own = ir.with(stmt, { place = walk.map_operands(stmt.place, replaced), value = replaced(stmt.value) })
    table.insert(result, own)
  end
  return result
end

---Statements with plain updates for their atomics on the local arrays that they declare.
---@param stmts Stmt[]
---@return Stmt[]
function atomics.without_local(stmts)
  local own = {}
  local function block(list)
    local result, run = {}, {}
    local function flush()
      for _, stmt in ipairs(with_inputs_once(run)) do ir.append(result, atomics.plain(stmt) or stmt) end
      run = {}
    end
    for _, stmt in ipairs(list) do
      if stmt.buffer and stmt.buffer.space == "local" then own[stmt.buffer] = true end
      if stmt.place and own[stmt.place.buffer] and atomics.plain(stmt) then
        table.insert(run, stmt)
      else
        flush()
        table.insert(result, walk.map_stmt(stmt, nil, block))
      end
    end
    flush()
    return result
  end
  return block(stmts)
end

---@param store Stmt
---@return Stmt? atomic
local function as_atomic(store)
  local value = store.value
  if #value ~= 2 or value.tag == "load" or ir.key(value[1]) ~= ir.key(store.place) then return nil end
  local joined, operand = value.op or value.name, value[2]
  if joined == "-" then joined, operand = "+", ir.unary("-", operand) end
  for op, join in pairs(atomics.OPERATORS) do
    if join == joined then
      return ir.stmt("atomic", { op = op, place = store.place, value = operand, loc = store.loc })
    end
  end
end

---A nest that reduces into an array of integers, as one that updates it atomically. Integers take any order.
---@param nest Stmt
---@param buffer Buffer
---@return Stmt?
function atomics.for_reduction(nest, buffer)
  if not types.is_integer(buffer.element) or buffer.element.bytes < 4 then return nil end
  local is_alone = true
  local result = walk.map_stmts({ nest }, function(stmt)
    if stmt.tag == "store" and stmt.place.buffer == buffer then return as_atomic(stmt) end
    local kept = {}
    for _, of in ipairs(stmt.carries or {}) do
      if of.parts[1] ~= buffer then table.insert(kept, of) else is_alone = is_alone and #of.parts == 1 end
    end
    return stmt.carries and ir.with(stmt, { carries = kept })
  end)[1]
  local updates = atomics.of(result, buffer)[buffer]
  return is_alone and updates and not updates.refusal and result or nil
end

return atomics
