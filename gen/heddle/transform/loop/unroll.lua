-- Writes out loops of constant length, innermost ranges first, for as long as the result stays within a size.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local split = require("heddle.transform.loop.split")
local walk = require("heddle.ir.walk")

local unroll = {}

---About how many operations the statements' text holds, subscripts aside.
---@param stmts Stmt[]
---@return integer
function unroll.size(stmts)
  local size = 0
  walk.exprs(stmts, function(expr)
    size = size + (#expr > 0 and 1 or 0)
    return expr.tag ~= "load" and expr.tag ~= "address"
  end)
  walk.stmts(stmts, function() size = size + 1 end)
  return size
end

---Some iterations of a range, from the index `first` on.
---@param range Range
---@param first Operand
---@param count integer
---@param body Stmt[]
---@return Stmt[]
function unroll.from(range, first, count, body)
  local copies = {}
  for trip = 0, count - 1 do
    for _, stmt in ipairs(walk.clone(body, { [range.var] = ir.add(first, ir.mul(trip, range.step)) })) do
      copies[#copies + 1] = (trip == 0 or stmt.tag ~= "comment") and stmt or nil
    end
  end
  return copies
end

---A loop over a range as one over groups of written-out iterations, and one over those that are left.
---@param range Range
---@param count integer in a group
---@param body Stmt[]
---@param wrap? fun(stmts: Stmt[], whole: boolean): Stmt[] applied to the body of each
---@return Stmt[]
function unroll.in_groups(range, count, body, wrap)
  local groups, group = split.groups(range, count), unroll.from(range, range.var, count, body)
  local whole = ir.loop({ groups.whole }, wrap and wrap(group, true) or group)
  local rest = ir.loop({ groups.rest }, wrap and wrap(body, false) or body)
  return { groups.bound, walk.clone { whole }[1], walk.clone { rest }[1] }
end

---@param range Range of constant length
---@param body Stmt[]
---@return Stmt[]
function unroll.range(range, body)
  return unroll.from(range, range.lo, affine.trips(range) --[[@as integer]], body)
end

---@param stmts Stmt[]
---@param limit integer the greatest `unroll.size` that one loop may grow to
---@param allowed? fun(loop: Stmt): boolean
---@return Stmt[]
function unroll.small(stmts, limit, allowed)
  return walk.map_stmts(stmts, function(loop)
    if loop.tag ~= "loop" or loop.group then return nil end
    local ranges, body = { table.unpack(loop.ranges) }, loop.body
    local function last_fits()
      local trips = affine.trips(ranges[#ranges])
      return trips and trips <= limit and (trips <= 1 or trips * unroll.size(body) <= limit)
    end
    if ranges[1] and not last_fits() or allowed and not allowed(loop) then return nil end
    while ranges[1] and last_fits() do body = unroll.range(table.remove(ranges), body) end
    return #ranges == 0 and body or ir.with(loop, { ranges = ranges, body = body })
  end)
end

---The turns of a `while` that a counter alone drives from a constant, as in `for (i64 gap = 128; gap > 0; gap /= 2)`.
---@param start Stmt the statement before it
---@param loop Stmt
---@param most integer turns
---@return Stmt[]?
local function counted_turns(start, loop, most)
  local counter, step = start.tag == "let" and start.var, loop.body[#loop.body]
  if not (counter and start.value and step and step.tag == "assign" and step.var == counter) then return nil end
  local body, value, turns = { table.unpack(loop.body, 1, #loop.body - 1) }, start.value, {}
  if effects.of(body).written[counter] then return nil end
  for _ = 0, most do
    local goes_on = ir.integer(value) and walk.substitute(loop.condition, { [counter] = value })
    if not goes_on or goes_on.tag ~= "const" then return nil end
    if not goes_on.value then return ir.append(turns, ir.set(counter, value)) end
    ir.append(turns, (walk.clone(body, { [counter] = value })))
    value = walk.substitute(step.value, { [counter] = value })
  end
end

---Writes out the `while` loops that make at most so many turns, and hold no loop, jump or array.
---@param stmts Stmt[]
---@param most integer
---@param limit integer the greatest `unroll.size` that one loop may grow to
---@return Stmt[]? stmts nothing if there is no such loop
function unroll.whiles(stmts, most, limit)
  local any = false
  local function block(list)
    local result = {}
    for position, stmt in ipairs(list) do
      local is_flat = stmt.tag == "while" and position > 1 and not effects.of(stmt.body).escapes
        and not walk.find(stmt.body, function(inner) return inner.body or inner.buffer end)
      local turns = is_flat and counted_turns(list[position - 1], stmt, most)
      if turns and unroll.size(turns) <= limit then
        any = true
        ir.append(result, turns)
      else
        ir.append(result, (stmt.body or stmt.yes) and walk.map_stmt(stmt, nil, block) or stmt)
      end
    end
    return result
  end
  local result = walk.find(stmts, function(stmt) return stmt.tag == "while" end) and block(stmts)
  return any and result or nil
end

return unroll
