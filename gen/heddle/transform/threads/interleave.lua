-- Interleaved chains of loads. Where each turn of an inner loop follows a chain of its own, as down a tree, a thread
-- has one load in flight. With the loop unrolled, the compiler runs several turns' chains side by side.
local effects = require("heddle.ir.effects")
local simt = require("heddle.ir.simt")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local READING = { let = true, assign = true, comment = true }

---How many loads of a turn wait for each other; none if the chain runs on from the turn before.
---@param loop Stmt whose body only reads, with no branch
---@return number
local function longest_chain(loop)
  local depths, longest = {}, 0
  for name in pairs(effects.of(loop.body).written) do depths[name] = math.huge end
  local function depth_of(expr)
    local depth = depths[expr.var] or 0
    for _, operand in ipairs(expr) do depth = math.max(depth, depth_of(operand)) end
    if expr.tag ~= "load" or expr.buffer.space ~= "argument" then return depth end
    longest = math.max(longest, depth + 1)
    return depth + 1
  end
  for _, stmt in ipairs(loop.body) do
    if stmt.var then depths[stmt.var] = stmt.value and depth_of(stmt.value) or 0 end
  end
  return longest < math.huge and longest or 0
end

---@param body Stmt[]
---@param count integer
---@param limits { least_loads: integer, operations: integer }
---@return Stmt[]? none if no loop has such chains
return function(body, count, limits)
  local found = false
  local result = walk.map_stmts(body, function(loop)
    if loop.tag ~= "loop" or #loop.ranges ~= 1 or loop.unroll then return nil end
    if walk.find(loop.body, function(stmt) return not READING[stmt.tag] end) then return nil end
    if count * unroll.size(loop.body) > limits.operations then return nil end
    if longest_chain(loop) < limits.least_loads then return nil end
    found = true
    return simt.unrolled(loop, count)
  end)
  return found and result or nil
end
