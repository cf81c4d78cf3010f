-- What a kernel's driver demands of its arguments, and a search that changes extents, lower bounds and scalars as
-- little as it can until every demand is met.
local Estimate = require("heddle.tools.estimate")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local demands = {}

---@class EntryDemand
---@field condition Expr
---@field guards Expr[] it applies where all of these hold
---@field share number 0 at the start of the driver's loops round it, 1 at their end
---@field sources NameSet

---A number that the search may change.
---@class Movable
---@field name Var|Buffer
---@field least? number
---@field up integer how much it matters to raise it: the lowest that will do is changed
---@field down integer the same, to lower it

local MOST_MOVES, FARTHEST_SCAN = 200, 1024

---@param condition Expr
---@param list Expr[]
---@return Expr[] list with the operands of its `&&`
local function conjuncts(condition, list)
  if condition.op ~= "&&" then return ir.append(list, condition) end
  return conjuncts(condition[2], conjuncts(condition[1], list))
end

---@param op string
---@param a Expr
---@param b Expr
---@return Expr a node that only an estimate reads, so its operands may differ in type
local function loosely(op, a, b)
  return { tag = "binary", type = a.type, op = op, a, b }
end

---@param flow Flow
---@return EntryDemand[]
function demands.of(flow)
  local list = {}
  local function add(stmts, guards, in_loop)
    for _, stmt in ipairs(stmts) do
      local conditions = stmt.tag == "check" and conjuncts(stmt.condition, {}) or {}
      if stmt.operation == "check_indices" then
        local first, last, lo, extent = table.unpack(stmt.operands)
        conditions = { loosely("<=", lo, first), loosely("<", last, loosely("+", lo, extent)) }
      end
      for _, condition in ipairs(conditions) do
        for share = 0, in_loop and 1 or 0 do
          table.insert(list, { condition = condition, guards = guards, share = share,
            sources = flow:sources(condition) })
        end
      end
      local entered = walk.map(stmt.ranges or {}, function(range) return ir.lt(range.lo, range.hi) end)
      if stmt.body then add(stmt.body, ir.append(entered, guards), in_loop or stmt.ranges ~= nil) end
      if stmt.yes then
        add(stmt.yes, ir.append({ stmt.condition }, guards), in_loop)
        add(stmt.no, ir.append({ ir.unary("!", stmt.condition) }, guards), in_loop)
      end
    end
  end
  add(flow.driver, {}, false)
  return list
end

---What it takes for several arguments to be one array.
---@param flow Flow
---@param arrays Array[]
---@return EntryDemand[]
function demands.of_one_array(flow, arrays)
  local list = {}
  for position = 2, #arrays do
    local own = ir.append({}, arrays[position].extents, arrays[position].lows)
    for part, first in ipairs(ir.append({}, arrays[1].extents, arrays[1].lows)) do
      local condition = ir.eq(first, own[part])
      table.insert(list, { condition = condition, guards = {}, share = 0, sources = flow:sources(condition) })
    end
  end
  return list
end

---How far a condition is from holding: 0 if it does, or if that is not known.
---@param estimate Estimate
---@param condition Expr
---@return number
local function distance(estimate, condition)
  if estimate:value(condition) ~= false then return 0 end
  local op = condition.op
  if op == "&&" then return distance(estimate, condition[1]) + distance(estimate, condition[2]) end
  if op == "||" then return math.min(distance(estimate, condition[1]), distance(estimate, condition[2])) end
  if not ir.comparisons[op] or op == "!=" then return 1 end
  local gap = math.abs(estimate:value(condition[1]) - estimate:value(condition[2]))
  local least = condition[1].type.class == "float" and 1 / 16 or 1
  return gap ~= gap and 1 or gap + ((op == "<" or op == ">") and least or 0)
end

---@param flow Flow
---@param demand EntryDemand
---@param assignment Assignment
---@param guarded? boolean whether a demand that does not apply counts as met
---@return number
local function shortfall(flow, demand, assignment, guarded)
  local estimate = Estimate.new(flow, assignment, demand.share)
  for _, guard in ipairs(guarded and demand.guards or {}) do
    if estimate:value(guard) == false then return 0 end
  end
  return distance(estimate, demand.condition)
end

---The nearest value in one direction that meets a demand; failing that, one that comes closer.
---@param at fun(value: number): number how far a value is from meeting it
---@param start number
---@param sign integer
---@param least number
---@return number? value, boolean meets
local function nearest(at, start, sign, least)
  local real, now, closer = math.type(start) == "float", at(start), nil
  local unit = real and sign / 16 or sign
  local slope = start + unit >= least and now - at(start + unit) or 0
  if slope > 0 and now / slope < 2 ^ 40 then closer = math.max(least, start + unit * math.ceil(now / slope)) end
  -- A real is first scaled, which keeps its sign.
  if closer and not real and at(closer) == 0 then return closer, true end
  for steps = 1, FARTHEST_SCAN do
    local value = real and start * 2.0 ^ (sign * steps / 4) or start + sign * steps
    if value < least then break end
    if at(value) == 0 then return value, true end
  end
  return closer and at(closer) < now and closer or nil, closer ~= nil and at(closer) == 0
end

---@param movables Movable[]
---@param assignment Assignment
---@return string
local function key_of(movables, assignment)
  return table.concat(walk.map(movables, function(movable) return assignment[movable.name] end), " ")
end

---Changes one number so that a demand is met, or comes closer, and no earlier state returns.
---@param flow Flow
---@param demand EntryDemand
---@param movables Movable[]
---@param assignment Assignment
---@param seen table<string, boolean>
---@return boolean moved
local function move(flow, demand, movables, assignment, seen)
  local ways, fallback = {}, nil
  for position, movable in ipairs(movables) do
    if demand.sources[movable.name] then
      table.insert(ways, { movable = movable, sign = 1, rank = movable.up * #movables - position })
      table.insert(ways, { movable = movable, sign = -1, rank = movable.down * #movables - position + 0.5 })
    end
  end
  table.sort(ways, function(a, b) return a.rank < b.rank end)
  for _, way in ipairs(ways) do
    local name = way.movable.name
    local start = assignment[name]
    local value, meets = nearest(function(trial)
      assignment[name] = trial
      return shortfall(flow, demand, assignment)
    end, start, way.sign, way.movable.least or -math.huge)
    assignment[name] = value or start
    local is_new = value and not seen[key_of(movables, assignment)]
    if is_new and meets then return true end
    assignment[name], fallback = start, fallback or is_new and { name, value } or nil
  end
  if fallback then assignment[fallback[1]] = fallback[2] end
  return fallback ~= nil
end

---@param flow Flow
---@param list EntryDemand[]
---@param movables Movable[]
---@param assignment Assignment changed in place
---@return boolean met
function demands.meet(flow, list, movables, assignment)
  local seen, position, met_in_a_row = {}, 0, 0
  local moves = MOST_MOVES + #list
  while met_in_a_row < #list do
    position = position % #list + 1
    while shortfall(flow, list[position], assignment, true) > 0 do
      seen[key_of(movables, assignment)], moves, met_in_a_row = true, moves - 1, 0
      if moves < 0 or not move(flow, list[position], movables, assignment, seen) then return false end
    end
    met_in_a_row = met_in_a_row + 1
  end
  return true
end

return demands
