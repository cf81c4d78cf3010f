-- Finds a costly value that two loops over one range both compute, as the passes of a softmax do.
local accesses = require("heddle.analysis.accesses")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local walk = require("heddle.ir.walk")

---@class Repeat
---@field first integer the position of the loop that computes it first
---@field statement integer and, in its body, of a statement that always does
---@field value Expr
---@field second integer the position of the other loop
---@field again Expr the value in terms of that loop's index

local MOST_LOOPS = 8

---@param expr Expr
---@param least_cost number
---@param found Expr[] gets the costly calls that are always made, the outermost only
local function costly_calls(expr, least_cost, found)
  if expr.tag == "call" and ops.of(expr).cost >= least_cost then return table.insert(found, expr) end
  for position = 1, effects.is_lazy(expr) and 1 or #expr do costly_calls(expr[position], least_cost, found) end
end

---Whether statements leave a value as it is.
---@param stmts Stmt[]
---@param value Expr
---@return boolean
local function keep(stmts, value)
  if effects.mentions(value, effects.of(stmts).written) then return false end
  for _, store in ipairs(accesses.of(stmts)) do
    for _, load in ipairs(store.write and accesses.of { ir.perform("evaluate", value) } or {}) do
      if aliasing.may_share(store.place.buffer, load.place.buffer) then return false end
    end
  end
  return true
end

---Whether a loop's iterations compute a value before they change what it is made of, and only then.
---@param loop Stmt
---@param value Expr
---@return boolean
local function computes_first(loop, value)
  local last
  for position, stmt in ipairs(loop.body) do
    walk.exprs({ stmt }, function(expr) last = ir.key(expr) == ir.key(value) and position or last end)
  end
  if not last then return false end
  local ends_in_store = loop.body[last].tag == "store" and loop.independent and #(loop.carries or {}) == 0
  return keep(ends_in_store and table.move(loop.body, 1, last - 1, 1, {}) or loop.body, value)
end

---@param a Range
---@param b Range
---@return boolean
local function same_range(a, b)
  return ir.key(a.lo) == ir.key(b.lo) and ir.key(a.hi) == ir.key(b.hi) and ir.integer(a.step) == 1
    and ir.integer(b.step) == 1
end

---@param stmts Stmt[]
---@param first integer
---@param second integer
---@param least_cost number
---@return Repeat?
local function between(stmts, first, second, least_cost)
  local loop, other, passed = stmts[first], stmts[second], table.move(stmts, first, second - 1, 1, {})
  local range, facts = loop.ranges[1], effects.of(loop.body)
  if facts.escapes or not (same_range(range, other.ranges[1]) and keep(passed, ir.sub(range.hi, range.lo))) then
    return nil
  end
  for position, stmt in ipairs(loop.body) do
    local calls = {}
    if stmt.value then costly_calls(stmt.value, least_cost, calls) end
    for _, value in ipairs(calls) do
      local again = walk.substitute(value, { [range.var] = other.ranges[1].var })
      if keep(passed, value) and computes_first(other, again) then
        return { first = first, statement = position, value = value, second = second, again = again }
      end
    end
  end
end

---@param stmts Stmt[]
---@param least_cost number of a function
---@return Repeat?
return function(stmts, least_cost)
  local loops = {}
  for position, stmt in ipairs(stmts) do
    if stmt.ranges and #stmt.ranges == 1 and #loops < MOST_LOOPS then
      for _, earlier in ipairs(loops) do
        local found = between(stmts, earlier, position, least_cost)
        if found then return found end
      end
      table.insert(loops, position)
    end
  end
end
