-- Sums that are built up in memory, as in `for (k) C[i, j] += ...`, become sums in a variable, which is the form that
-- the planners know. Every element still gets the same operations in the same order.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local walk = require("heddle.ir.walk")

local MOST_ACCESSES = 200

---@param stmt Stmt
---@return boolean
local function is_serial(stmt)
  return stmt.tag == "loop" and not stmt.independent and not stmt.group and #(stmt.carries or {}) == 0
end

---@param exprs Expr[]
---@param facts Effects of the statements that they would move across
---@param indices? table<Var|Buffer, boolean> what those declare, if not all that they do
---@return boolean
local function are_steady(exprs, facts, indices)
  for _, expr in ipairs(exprs) do
    if not effects.harmless(expr) or effects.mentions(expr, indices or facts.declared) then return false end
    if effects.mentions(expr, facts.written) then return false end
  end
  return true
end

---@param ranges Range[]
---@return Expr[]
local function bounds(ranges)
  local exprs = {}
  for _, range in ipairs(ranges) do ir.append(exprs, range.lo, range.hi, range.step) end
  return exprs
end

---`for (k) for (j) C[j] += ...` as `forall (j) for (k) C[j] += ...`.
---@param loop Stmt
---@return Stmt?
local function interchanged(loop)
  local inner, ahead = loop.body[#loop.body], { table.unpack(loop.body, 1, #loop.body - 1) }
  if not (inner and inner.tag == "loop" and not inner.group and #(inner.carries or {}) == 0) then return nil end
  if walk.find(ahead, function(stmt) return stmt.tag ~= "let" and stmt.tag ~= "comment" end) then return nil end
  local facts, outer, updates = effects.of { loop }, effects.of({ ir.with(loop, { body = ahead }) }).declared, false
  for _, stmt in ipairs(inner.body) do
    updates = updates or stmt.tag == "store" and stmt.place.buffer.space == "argument"
      and are_steady(stmt.place, facts, outer)
  end
  for _, stmt in ipairs(ahead) do updates = updates and not facts.written[stmt.var] end
  if not (updates and are_steady(bounds(inner.ranges), facts) and are_steady(bounds(loop.ranges), facts)) then
    return nil
  end
  local swapped = ir.with(inner, { body = { ir.with(loop, { body = ir.append(ahead, inner.body) }) } })
  return reorder.never_meet(swapped) and ir.with(swapped, { independent = true }) or nil
end

---Two loops over the same indices as one.
---@param first? Stmt
---@param second Stmt
---@return Stmt?
local function fused(first, second)
  if not (first and first.tag == "loop" and not first.group and #(first.carries or {}) == 0) then return nil end
  if #first.ranges ~= #second.ranges then return nil end
  local names, own = {}, bounds(second.ranges)
  for position, bound in ipairs(bounds(first.ranges)) do
    if affine.difference(bound, own[position]) ~= 0 then return nil end
  end
  if not are_steady(own, effects.of { first }) then return nil end
  for position, range in ipairs(first.ranges) do names[range.var] = second.ranges[position].var end
  local both = ir.with(second, { body = ir.append(walk.clone(first.body, names), second.body) })
  return reorder.never_meet(both) and both or nil
end

---@param stmts Stmt[]
---@return Stmt[]
local function with_sums_innermost(stmts)
  local result = {}
  for _, original in ipairs(stmts) do
    local stmt = walk.map_stmt(original, nil, with_sums_innermost)
    local swapped = is_serial(stmt) and interchanged(stmt)
    local both = swapped and fused(result[#result], swapped)
    result[#result + (both and 0 or 1)] = both or swapped or stmt
  end
  return result
end

---Whether a variable can stand for `place` all through some statements.
---@param stmts Stmt[]
---@param place Expr
---@return boolean
local function stands_for(stmts, place)
  local facts = effects.of(stmts)
  if facts.opaque or facts.escapes or facts.declared[place.buffer] or not are_steady(place, facts) then return false end
  if walk.find(stmts, function(stmt) return stmt.independent and effects.of(stmt.body).written[place.buffer] end) then
    return false
  end
  for _, access in ipairs(accesses.of(stmts)) do
    if ir.key(access.place) ~= ir.key(place) and accesses.may_meet(access.place, place) then return false end
  end
  return true
end

---@param stmts Stmt[]
---@param place Expr
---@param var Var
---@return Stmt[]
local function replaced(stmts, place, var)
  local function replace(expr)
    if expr.tag == "load" and ir.key(expr) == ir.key(place) then return ir.expr(var) end
    return walk.map_operands(expr, replace)
  end
  return walk.map_stmts(stmts, function(stmt)
    local copy = walk.map_stmt(stmt, replace)
    return copy.tag == "store" and copy.place.var and ir.set(var, copy.value) or copy
  end)
end

---Whether some ranges all have an index.
---@param ranges Range[]
---@return Expr
local function all_run(ranges)
  local condition = ir.yes
  for _, range in ipairs(ranges) do
    local trips = affine.trips(range)
    condition = ir.both(condition, trips and (trips > 0 and ir.yes or ir.no) or ir.lt(range.lo, range.hi))
  end
  return condition
end

---Appends a serial loop to `result`, with variables for the elements that all its iterations update. An element that
---no earlier statement stores to is touched only if the loop runs.
---@param result Stmt[]
---@param loop Stmt
local function append_with_variables(result, loop)
  local list, ranges, nested = accesses.of { loop }, {}, { loop }
  while #nested == 1 and is_serial(nested[1]) do
    ranges, nested = ir.append(ranges, nested[1].ranges), nested[1].body
  end
  local runs, seen, loads, guarded, after = all_run(ranges), {}, {}, {}, {}
  local can_guard = are_steady({ runs }, effects.of { loop })
  for _, access in ipairs(#list <= MOST_ACCESSES and list or {}) do
    local place = access.place
    local wanted = access.write and not access.conditional and place.buffer.space == "argument" and not place.unchecked
    if wanted and not seen[ir.key(place)] and stands_for({ loop }, place) then
      seen[ir.key(place)] = true
      local var, at = ir.var(place.buffer.name .. "_sum", place.type), #result
      while at > 0 and not (result[at].tag == "store" and ir.key(result[at].place) == ir.key(place)) do at = at - 1 end
      local between = { table.unpack(result, at + 1) }
      if at > 0 and stands_for(ir.append({}, between, loop), place) then
        result[at], loop = ir.let(var, result[at].value), replaced({ loop }, place, var)[1]
        table.move(replaced(between, place, var), 1, #between, at + 1, result)
        ir.append(after, ir.set(place, var))
      elseif can_guard and #access.ranges == #ranges then
        loop = replaced({ loop }, place, var)[1]
        ir.append(loads, ir.let(var, place))
        ir.append(guarded, ir.set(place, var))
      end
    end
  end
  local stmts = ir.append(loads, loop, guarded)
  if #guarded > 0 and runs.value ~= true then stmts = { ir.with(ir.when(runs, stmts), { guards = true }) } end
  ir.append(result, stmts, after)
end

---@param stmts Stmt[]
---@return Stmt[]
local function with_variables(stmts)
  local result = {}
  for _, stmt in ipairs(stmts) do
    if is_serial(stmt) then append_with_variables(result, stmt) else result[#result + 1] = stmt end
  end
  return walk.map(result, function(stmt) return walk.map_stmt(stmt, nil, with_variables) end)
end

---A loop whose whole body is under a condition that no iteration changes has no iterations when that is false.
---@param loop Stmt
---@return Stmt
local function with_guard_in_range(loop)
  local only = loop.body[1]
  if #loop.body ~= 1 or not only.guards or not are_steady({ only.condition }, effects.of { loop }) then return loop end
  for position, range in ipairs(loop.ranges) do
    if not affine.trips(range) then
      local ranges = { table.unpack(loop.ranges) }
      ranges[position] = ir.with(range, { hi = ir.select(only.condition, range.hi, range.lo) })
      return ir.with(loop, { ranges = ranges, body = only.yes })
    end
  end
  return loop
end

---@param loop Stmt that of a forall launch
---@return Stmt loop merged with those that it holds perfectly
return function(loop)
  loop = reorder.merge({ ir.with(loop, { body = with_sums_innermost(loop.body) }) })[1]
  return with_guard_in_range(ir.with(loop, { body = with_variables(loop.body) }))
end
