-- Blocked summation, so that the error of a sum does not grow in step with its length. A long loop that adds to the
-- accumulators of reductions runs in blocks: each is summed from zero, and then added to the totals. This runs on
-- finished functions, so it holds under every schedule; a step that moves accumulators into memory runs it first.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local vector = require("heddle.ir.vector")
local walk = require("heddle.ir.walk")

-- The most terms that are added one after another.
local BLOCK = 4096
-- More accumulators than this are the register tile of a product, which has no room for totals on a GPU.
local MOST_ACCUMULATORS, MOST_ELEMENTS = 16, 64

---Whether a value is `target` plus terms that do not depend on it.
---@param value Expr
---@param target Expr
---@param own table<Var|Buffer, boolean> the target's variable or buffer
---@return boolean
local function adds_to(value, target, own)
  if ir.key(value) == ir.key(target) then return true end
  local places = value.op == "+" and { 1, 2 } or value.op == "-" and #value == 2 and { 1 } or {}
  if value.name == "madd" or value.name == "fma" then places = { 3 } end
  if value.tag == "select" then
    return not effects.mentions(value[1], own) and adds_to(value[2], target, own) and adds_to(value[3], target, own)
  end
  for _, place in ipairs(places) do
    local is_alone = true
    for position, operand in ipairs(value) do
      is_alone = is_alone and (position == place or not effects.mentions(operand, own))
    end
    if is_alone then return adds_to(value[place], target, own) end
  end
  return false
end

---The accumulators from outside a loop that it only adds to.
---@param loop Stmt
---@param excepted table<Var|Buffer, boolean>
---@return (Var|Buffer)[]
local function accumulators_of(loop, excepted)
  local facts, candidates, found = effects.of { loop }, {}, {}
  for name in pairs(facts.escapes and {} or facts.written) do
    if name.sums and not facts.declared[name] and not excepted[name] then
      local elements = name.tag == "var" and 1 or ir.integer(ir.span(name --[[@as Buffer]]))
      candidates[name] = elements and elements <= MOST_ELEMENTS and name.space ~= "argument" or nil
    end
  end
  if not next(candidates) then return found end
  walk.stmts({ loop }, function(stmt)
    local own
    if stmt.tag == "assign" or stmt.tag == "store" and not stmt.operation then
      local target = stmt.place or ir.expr(stmt.var)
      own = target.var or target.buffer
      if candidates[own] and not adds_to(stmt.value, target, { [own] = true }) then candidates[own] = nil end
    end
    walk.values(stmt, function(expr)
      for _, name in ipairs(effects.names(expr)) do
        if name ~= own then candidates[name] = nil end
      end
    end)
  end)
  for _, name in ipairs(facts.free) do found[#found + 1] = candidates[name] and name or nil end
  return found
end

---How often the busiest of some variables is assigned, inner loops aside.
---@param stmts Stmt[]
---@param counted table<Var|Buffer, boolean>
---@return integer
local function most_updates(stmts, counted)
  local updates, most = {}, 0
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "assign" and counted[stmt.var] then
      updates[stmt.var] = (updates[stmt.var] or 0) + 1
      most = math.max(most, updates[stmt.var])
    end
    return not stmt.ranges and stmt.tag ~= "while"
  end)
  return most
end

---An upper bound on `hi - lo`, by their form.
---@param lo Expr
---@param hi Expr
---@param definitions Definitions
---@return number
local function longest(lo, hi, definitions)
  local most = hi.var and (hi.var.span_width or hi.var.below)
  if most and ir.integer(lo) then return most - lo.value end
  if hi.tag == "cast" or lo.tag == "cast" then
    return longest(lo.tag == "cast" and lo[1] or lo, hi.tag == "cast" and hi[1] or hi, definitions)
  end
  if hi.name == "min" then return math.min(longest(lo, hi[1], definitions), longest(lo, hi[2], definitions)) end
  if lo.name == "max" then return math.min(longest(lo[1], hi, definitions), longest(lo[2], hi, definitions)) end
  if lo.type.class ~= "int" or hi.type.class ~= "int" then return math.huge end
  -- The end of whole groups, `lo + (last - lo) / n * n`.
  local groups = hi.op == "+" and hi[2].op == "*" and hi[2][1].op == "/" and hi[2][1]
  if groups and ir.key(hi[1]) == ir.key(lo) and ir.key(groups[2]) == ir.key(hi[2][2]) and groups[1].op == "-"
    and ir.key(groups[1][2]) == ir.key(lo) then
    return longest(lo, groups[1][1], definitions)
  end
  return affine.difference(hi, lo) or definitions[hi.var] and longest(lo, definitions[hi.var], definitions) or math.huge
end

---@param range Range
---@param definitions Definitions
---@param limits table<string, integer> on lengths, by their keys
---@return number
local function most_trips(range, definitions, limits)
  if range.lo.var and range.lo.var.leaves then return range.lo.var.leaves end
  local limit = range.hi.type == range.lo.type and limits[ir.key(ir.sub(range.hi, range.lo))]
  if limit then return limit end
  -- A few steps of a size that only the call tells, as in `each < min(first + 2 * step, n)`.
  local stop, step = range.hi.name == "min" and range.hi[1] or range.hi, affine.of(range.step)
  local span = range.var.type == types.i64 and affine.combine(affine.of(stop), affine.of(range.lo), -1)
  if span and #span.terms == 1 and #step.terms == 1 and step.terms[1].factor == 1 then
    local trips = span.terms[1].factor
    local rest = affine.combine(span, step, -trips)
    if #rest.terms == 0 and rest.constant == 0 then return math.max(trips, 1) end
  end
  return math.max(longest(range.lo, range.hi, definitions) / (ir.integer(range.step) or 1), 1)
end

---Statements for each element of an accumulator and its total.
---@param name Var|Buffer
---@param total Var|Buffer
---@param action fun(own: Expr, total: Expr): Stmt[]
---@return Stmt[]
local function each_element(name, total, action)
  if name.tag == "var" then return action(ir.expr(name --[[@as Var]]), ir.expr(total --[[@as Var]])) end
  local index = ir.var("e")
  local function element(buffer)
    return { tag = "load", type = buffer.element, buffer = buffer, flattened = true, ir.expr(index) }
  end
  return { ir.loop({ ir.range(index, 0, ir.span(name --[[@as Buffer]])) }, action(element(name), element(total))) }
end

---@param place Expr
---@return Stmt
local function cleared(place)
  return ir.set(place, place.type.lanes and vector.splat(place.type --[[@as Vector]], 0) or 0)
end

---A loop over the blocks of a loop's range.
---@param loop Stmt
---@param length integer iterations in a block
---@param stmts Stmt[] gets the declarations
---@return Stmt
local function in_blocks(loop, length, stmts)
  local range = loop.ranges[1]
  local name, type = range.var.name, range.var.type
  local lo = ir.named(stmts, name .. "_begin", ir.cast(types.i64, range.lo))
  local hi = ir.named(stmts, name .. "_end", ir.cast(types.i64, range.hi))
  local step = ir.named(stmts, name .. "_step", ir.cast(types.i64, range.step))
  -- With a huge step there are few iterations, and a block of them would overflow.
  local stride = ir.named(stmts, "block_step", ir.mul(step, ir.select(ir.lt(step, 1 << 48), length, 1)))
  local first, stop = ir.var(name .. "_block"), ir.var(name .. "_stop", type)
  return ir.loop({ ir.range(first, lo, hi, stride) }, {
    ir.let(stop, ir.cast(type, ir.call("min", ir.add(first, stride), hi))),
    ir.with(loop, { ranges = { ir.range(range.var, ir.cast(type, first), stop, range.step) } }),
  })
end

---@class BlockTotals
---@field names (Var|Buffer)[]
---@field each fun(action: fun(own: Expr, total: Expr): Stmt[]): Stmt[]

---@param accumulators (Var|Buffer)[]
---@return BlockTotals
local function totals_of(accumulators)
  local totals = walk.map(accumulators, function(name)
    return ir.with(name, { name = name.name .. "_total", sums = false, space = name.space and "local" })
  end)
  local function each(action)
    return ir.append({}, table.unpack(walk.map(accumulators, function(name, position)
      return each_element(name, totals[position], action)
    end)))
  end
  return { names = totals, each = each }
end

---@param own Expr
---@param total Expr
---@return Stmt[]
local function flushed(own, total)
  return { ir.set(total, ir.add(total, own)), cleared(own) }
end

---The variables whose values come from memory.
---@param stmts Stmt[]
---@return table<Var, boolean>
local function loaded_variables(stmts)
  local loaded = {}
  walk.stmts(stmts, function(stmt)
    if stmt.tag ~= "let" or not stmt.value then return end
    loaded[stmt.var] = walk.contains(stmt.value, function(expr) return expr.tag == "load" or loaded[expr.var] end)
  end)
  return loaded
end

---Whether a loop tells its blocks by counting its turns, which costs more a turn than a second loop and less to start.
---That pays where a GPU is not to unroll it and its start is data, as such rows are mostly short.
---@param loop Stmt
---@param loaded table<Var, boolean>
---@return boolean
local function is_counted(loop, loaded)
  return not loop.ranges or loop.unroll == 1 and effects.mentions(loop.ranges[1].lo, loaded)
end

---Every block starts from zero, so to a loop round it the whole is one term.
---@param loop Stmt
---@param totals BlockTotals
---@param length integer
---@param counts boolean whether to count the turns
---@return Stmt[]
local function blocked(loop, totals, length, counts)
  local stmts = {}
  for _, total in ipairs(totals.names) do stmts[#stmts + 1] = total.tag == "buffer" and ir.declare(total) or nil end
  ir.append(stmts, totals.each(function(own, total)
    return { total.var and ir.let(total.var, own) or ir.set(total, own), cleared(own) }
  end))
  if not counts then
    local blocks = in_blocks(loop, length, stmts)
    ir.append(stmts, ir.with(blocks, { body = ir.append({}, blocks.body, totals.each(flushed)) }))
    return ir.append(stmts, totals.each(function(own, total) return { ir.set(own, total) } end))
  end
  local turn = ir.var("turn", types.u32)
  -- nvcc would flush by selects, in every turn.
  local flush = ir.append(loop.unroll == 1 and { ir.perform("keep_branch") } or {}, totals.each(flushed))
  local counting = { ir.set(turn, ir.add(turn, 1)), ir.when(ir.eq(ir.rem(turn, length), 0), flush) }
  ir.append(stmts, ir.let(turn, 0), ir.with(loop, { body = ir.append(counting, loop.body) }))
  return ir.append(stmts, totals.each(function(own, total) return { ir.set(own, ir.add(total, own)) } end))
end

---Only a loop of more than one block touches the totals, so a short one costs what it did.
---@param loop Stmt
---@param totals BlockTotals
---@param length integer
---@param guards? table<Expr, boolean> gets the conditions, where the totals will be rows in memory
---@return Stmt[]
local function blocked_if_long(loop, totals, length, guards)
  local is_cheap = not guards
  for _, total in ipairs(totals.names) do is_cheap = is_cheap and total.tag == "var" end
  local stmts = walk.map(totals.names, function(total)
    return is_cheap and ir.let(total --[[@as Var]], cleared(ir.expr(total --[[@as Var]])).value) or ir.declare(total)
  end)
  local blocks = in_blocks(loop, length, stmts)
  local range = blocks.ranges[1]
  local function unless_last(first, action)
    local condition = ir.lt(ir.add(first, range.step), range.hi)
    if guards then guards[condition] = true end
    return ir.when(condition, totals.each(action))
  end
  if not is_cheap then ir.append(stmts, unless_last(range.lo, function(_, total) return { cleared(total) } end)) end
  return ir.append(stmts, ir.with(blocks, { body = ir.append({}, blocks.body, unless_last(range.var, flushed)) }),
    unless_last(range.lo, function(own, total) return { ir.set(own, ir.add(total, own)) } end))
end

---@param stmts Stmt[] flattened, if any accumulator is a buffer
---@param except? Parts what is left alone
---@param guards? table<Expr, boolean> gets the conditions under which totals are touched
---@param in_tiles? boolean block register tiles too: a CPU's must round as the narrower ones of their remainders do
---@return Stmt[]
return function(stmts, except, guards, in_tiles)
  local function is_sum(stmt) return (stmt.var or stmt.place and stmt.place.buffer or stmt).sums end
  if not walk.find(stmts, is_sum) then return stmts end
  local definitions, excepted, limits = effects.definitions(stmts), {}, {}
  local loaded = loaded_variables(stmts)
  for _, part in ipairs(except or {}) do excepted[part] = true end

  ---@param list Stmt[]
  ---@param outer table<Var|Buffer, boolean> the accumulators of the loops round it
  ---@return Stmt[] rewritten, number chain how many terms it may add in a row
  local function block(list, outer)
    local result, longest_chain = {}, 1
    for _, stmt in ipairs(list) do
      local accumulators = (stmt.ranges or stmt.tag == "while") and accumulators_of(stmt, excepted) or {}
      if accumulators[1] and stmt.ranges and stmt.ranges[2] then
        local inner = ir.with(stmt, { ranges = { table.unpack(stmt.ranges, 2) } })
        stmt = ir.with(stmt, { ranges = { stmt.ranges[1] }, body = { inner } })
      end
      local inside, is_nested, chain = setmetatable({}, { __index = outer }), false, 1
      for _, name in ipairs(accumulators) do inside[name], is_nested = true, is_nested or outer[name] end
      local copy = walk.map_stmt(stmt, nil, function(body)
        local length = body == stmt.yes and stmt.condition.op == "<" and ir.key(stmt.condition[1]) or ""
        local before = limits[length]
        limits[length] = length ~= "" and ir.integer(stmt.condition[2]) or before
        local rewritten, own = block(body, inside)
        limits[length] = before
        chain = math.max(chain, own)
        return rewritten
      end)
      local trips = accumulators[1] and math.huge or 1
      if accumulators[1] and stmt.ranges then trips = most_trips(stmt.ranges[1], definitions, limits) end
      if trips * chain > BLOCK and (in_tiles or #accumulators <= MOST_ACCUMULATORS) then
        local totals, length = totals_of(accumulators), math.max(math.floor(BLOCK / chain), 1)
        local counts = is_counted(stmt, loaded)
        copy = (is_nested or counts) and blocked(copy, totals, length, counts)
          or blocked_if_long(copy, totals, length, guards)
        chain, trips = 1, 1
      end
      ir.append(result, copy)
      longest_chain = math.max(longest_chain, math.min(chain * trips, BLOCK))
    end
    return result, math.max(longest_chain, most_updates(list, outer))
  end
  return (block(stmts, {}))
end
