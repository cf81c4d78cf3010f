-- Array privatisation, for reductions into arrays in the queue's memory. The iterations are cut into chunks, each with
-- a copy of its own, and a last loop joins the copies in order. Their number depends on the sizes and the device alone.
local affine = require("heddle.analysis.affine")
local carry = require("heddle.ir.carry")
local ir = require("heddle.ir")
local place = require("heddle.transform.kernel.place")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- All the copies fit in so many bytes, unless there is one.
local BUDGET = 64 << 20
-- A GPU takes as many as it can use. A CPU takes enough for its threads, and more while they cost next to nothing.
local GPU_COPIES, CPU_COPIES, MOST_CPU_COPIES, ITERATIONS_PER_ELEMENT = 16384, 16, 256, 8

local ATOMICS = ir.with(carry.atomics, { ["*"] = "mul", ["&&"] = "and", ["||"] = "or" })

---@param loop Stmt
---@return Carry[] queued those into the queue's memory
---@return Carry[]? others
local function sorted_carries(loop)
  local queued, others = {}, {}
  for _, of in ipairs(loop.carries or {}) do
    local is_queued = false
    for _, part in ipairs(of.parts) do is_queued = is_queued or part.space == "argument" end
    table.insert(is_queued and queued or others, of)
  end
  return queued, others[1] and others
end

---Inner loops that join into the same arrays do so in order.
---@param stmts Stmt[]
---@return Stmt[]
local function without_inner_carries(stmts)
  return walk.map_stmts(stmts, function(loop)
    return sorted_carries(loop)[1] and ir.with(loop, { independent = false, carries = false })
  end)
end

---Where a scalar of a part lies in one of its copies.
---@param stmts Stmt[]
---@param copies table<Var|Buffer, Buffer>
---@param number Var
---@return Stmt[]
local function in_copy(stmts, copies, number)
  local function on_expr(expr)
    local copy = copies[expr.var or expr.buffer]
    return copy and ir.load(copy, ir.append(table.move(expr, 1, #expr, 1, {}), ir.expr(number)), expr)
  end
  return walk.map_stmts(walk.map_exprs(stmts, on_expr), function(stmt)
    return stmt.tag == "assign" and copies[stmt.var] and ir.set(on_expr(ir.expr(stmt.var)), stmt.value) or nil
  end)
end

---@param part Var|Buffer
---@return Expr
local function span_of(part)
  return part.tag == "buffer" and ir.call("max", ir.span(part --[[@as Buffer]]), 0) or ir.expr(1)
end

---The copies of a part, one after another, with their number as a last subscript.
---@param part Var|Buffer
---@param count Expr
---@return Buffer
local function copies_of(part, count)
  local element = part.element or part.type
  local strides = ir.append({}, part.strides or {}, span_of(part))
  local buffer = ir.buffer {
    name = part.name .. "_copies", element = element, space = "argument", loc = part.loc, byte_offset = 0,
    extents = ir.append({}, part.extents or {}, count), lows = part.lows, strides = strides,
  }
  buffer.array = {
    name = buffer.name, is_local = true, buffers = { buffer }, twins = {}, loc = part.loc, extents = buffer.extents,
    lows = buffer.lows, strides = buffer.strides, element_bytes = element.bytes,
    declaration = { layout = "left", element = element },
  }
  return buffer
end

---@param loop Stmt
---@param parts Parts
---@param trips Expr
---@param stmts Stmt[] gets the declarations
---@return Expr
local function number_of_copies(loop, parts, trips, stmts)
  local elements, bytes, iterations = ir.expr(1), ir.expr(1), ir.expr(1)
  for _, part in ipairs(parts) do
    local span = span_of(part)
    elements, bytes = ir.add(elements, span), ir.add(bytes, ir.mul(span, (part.element or part.type).bytes))
  end
  for _, range in ipairs(loop.ranges) do
    iterations = ir.call("min", ir.mul(iterations, ir.call("min", affine.count(range), 1 << 31)), 1 << 31)
  end
  local cheap = ir.div(ir.div(iterations, ITERATIONS_PER_ELEMENT), elements)
  local wanted = ir.select(ir.intrinsic("on_gpu"), GPU_COPIES,
    ir.call("min", ir.call("max", cheap, CPU_COPIES), MOST_CPU_COPIES))
  local most = ir.call("min", trips, ir.div(BUDGET, bytes))
  return ir.named(stmts, "copies", ir.call("max", ir.call("min", wanted, most), 1))
end

---The loop over the chunks of one index: the first whose length is not a constant, if there is one.
---@param loop Stmt
---@param parts Parts
---@param others? Carry[]
---@param stmts Stmt[] gets the declarations
---@return Stmt chunks, Expr count
local function chunked(loop, parts, others, stmts)
  local ranges, cut = ir.append({}, loop.ranges), 1
  for position = #ranges, 1, -1 do cut = affine.trips(ranges[position]) and cut or position end
  local range, chunk = loop.ranges[cut], ir.var("chunk")
  local trips = ir.named(stmts, "trips", affine.count(range))
  local count = number_of_copies(loop, parts, trips, stmts)
  local length = ir.named(stmts, "chunk_length", ir.mul(ir.ceil_div(trips, count), range.step))
  local first = ir.add(range.lo, ir.mul(chunk, length))
  local lo = ir.integer(range.step) == 1 and ir.call("max", first, range.lo) or first
  ranges[cut] = ir.range(range.var, lo, ir.call("min", ir.add(first, length), range.hi), range.step)
  local inner = ir.loop(ranges, without_inner_carries(loop.body), { loc = loop.loc })
  local like = { independent = true, carries = others, loc = loop.loc }
  return ir.loop({ ir.range(chunk, 0, count) }, { inner }, like), count
end

---Statements of a carry for each copy. The loop over the copies goes inside a loop over elements, which is parallel.
---@param stmts Stmt[]
---@param copies table<Var|Buffer, Buffer>
---@param count Expr
---@param loc Location
---@param is_ordered boolean
---@return Stmt
local function for_each_copy(stmts, copies, count, loc, is_ordered)
  local number = ir.var("copy")
  local each = ir.range(number, 0, count)
  stmts = in_copy(walk.clone(stmts), copies, number)
  local elements = #stmts == 1 and stmts[1].independent and stmts[1] or { ranges = {}, body = stmts }
  if not is_ordered then
    return ir.loop(ir.append({}, { each }, elements.ranges), elements.body, { independent = true, loc = loc })
  end
  local joins = ir.loop({ each }, elements.body, { loc = loc })
  return elements.tag and ir.loop(elements.ranges, { joins }, { independent = true, loc = loc }) or joins
end

---@param loop Stmt
---@param queued Carry[]
---@param others? Carry[]
---@return Stmt[]
local function privatised(loop, queued, others)
  local stmts, parts, copies, resets, joins = {}, {}, {}, {}, {}
  for _, of in ipairs(queued) do ir.append(parts, of.parts) end
  local chunks, count = chunked(loop, parts, others, stmts)
  for _, of in ipairs(queued) do
    local of_others = {}
    for position, part in ipairs(of.parts) do
      copies[part] = copies_of(part, count)
      of_others[of.others[position]] = copies[part]
      ir.append(stmts, ir.with(ir.declare(copies[part]), { loc = loop.loc }))
    end
    ir.append(resets, for_each_copy(of.reset, copies, count, loop.loc, false))
    ir.append(joins, for_each_copy(of.join, of_others, count, loop.loc, true))
  end
  return ir.append(stmts, resets, in_copy({ chunks }, copies, chunks.ranges[1].var), joins)
end

---Compensated summation (Knuth's two-sum) on an atomic: what it rounded away is added up apart.
---@param atomic Stmt
---@param errors Buffer
---@return Stmt[]
local function compensated(atomic, errors)
  local stmts, exact, old = {}, {}, ir.var("old", atomic.value.type)
  local at = walk.map(atomic.place, function(subscript) return ir.named(stmts, "at", subscript) end)
  local term = ir.named(stmts, "term", atomic.value)
  local element = ir.load(atomic.place.buffer, at, atomic.place)
  ir.append(stmts, ir.with(atomic, { place = element, value = term, result = old }))
  local sum = ir.named(stmts, "sum", ir.add(old, term))
  local taken = ir.named(exact, "taken", ir.sub(sum, old))
  local lost = ir.named(exact, "lost", ir.add(ir.sub(old, ir.sub(sum, taken)), ir.sub(term, taken)))
  local keep = ir.with(atomic, { place = ir.load(errors, at), value = ir.cast(types.f64, lost) })
  ir.append(exact, ir.when(ir.binary("!=", lost, ir.const(lost.type --[[@as Scalar]], 0)), { keep }))
  return ir.append(stmts, ir.when(ir.call("isfinite", sum), exact))
end

---Declares zeros for the rounding errors of a sum.
---@param part Buffer
---@param before Stmt[]
---@param after Stmt[] gets the loop that adds them back
---@return Buffer
local function errors_of(part, before, after)
  local errors = ir.buffer {
    name = part.name .. "_errors", element = types.f64, space = "local", extents = part.extents, lows = part.lows,
    loc = part.loc,
  }
  local array, lets = place.new_array(errors, #errors.extents, errors.element.bytes)
  errors = place.within(errors, array, ir.with(errors, { byte_offset = 0 }))
  array.buffers[1] = errors
  ir.append(before, lets, ir.with(ir.declare(errors), { loc = part.loc }), carry.builtin("reduce", "+", errors).reset)
  ir.append(after, carry.each_element({ part, errors }, function(sum, lost)
    return ir.set(sum, ir.cast(sum.type, ir.add(ir.cast(types.f64, sum), lost)))
  end))
  return errors
end

---In a league every member joins in, so each update becomes an atomic one. A sum of reals is rounded once, at the end,
---which hides their order.
---@param league Stmt
---@param queued Carry[]
---@param others? Carry[]
---@param diagnostics Diagnostics
---@return Stmt[]
local function with_atomics(league, queued, others, diagnostics)
  local carry_of, errors, before, after = {}, {}, {}, {}
  for _, of in ipairs(queued) do
    local part = of.parts[1] --[[@as Buffer]]
    carry_of[part] = of
    if not ATOMICS[of.op] then
      diagnostics:raise(league.loc, ("a league joins with '%s' only into an array of constant extents; give it those, "
        .. "or use a forall"):format(of.op))
    elseif part.sums then
      errors[part] = errors_of(part, before, after)
    end
  end
  local body = walk.map_stmts(league.body, function(stmt)
    local of = stmt.tag == "store" and carry_of[stmt.place.buffer]
    if not of then return nil end
    local term = carry.term(of.op, stmt)
    local atomic = ir.stmt("atomic", { op = ATOMICS[of.op], place = stmt.place, value = term, loc = stmt.loc })
    return errors[stmt.place.buffer] and compensated(atomic, errors[stmt.place.buffer]) or atomic
  end)
  return ir.append(before, ir.with(league, { carries = others or false, body = body }), after)
end

---@param stmts Stmt[]
---@param diagnostics Diagnostics
---@return Stmt[]
local function block(stmts, diagnostics)
  local result = {}
  for _, stmt in ipairs(stmts) do
    local queued, others = sorted_carries(stmt)
    local has_scan = false
    for _, of in ipairs(stmt.carries or {}) do has_scan = has_scan or of.kind == "scan" end
    if not queued[1] then
      local is_serial = (stmt.body or stmt.yes) and not stmt.independent and stmt.tag ~= "league"
      if is_serial then stmt = walk.map_stmt(stmt, nil, function(inner) return block(inner, diagnostics) end) end
      ir.append(result, stmt)
    elseif stmt.tag == "league" then
      ir.append(result, with_atomics(stmt, queued, others, diagnostics))
    elseif has_scan then
      ir.append(result, without_inner_carries { stmt })
    else
      ir.append(result, privatised(stmt, queued, others))
    end
  end
  return result
end

return block
