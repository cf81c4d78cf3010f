-- Chooses how each loop runs on one instruction set, by asking every strategy and taking the cheapest offer, and then
-- applies the choices. Loops that a strategy creates are chosen for in the same way.
local accesses = require("heddle.analysis.accesses")
local cost = require("heddle.target.cpu.cost")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---Plain data. Each strategy adds the sizes that it needs.
---@class Choice
---@field strategy string
---@field cost number of the whole loop
---@field reason string
---@field order integer[] positions of the loop's ranges, in the order in which threads should share them out
---@field grain? table<integer, integer> by position: threads share a range out in multiples of this
---@field decisive? boolean later strategies need not be asked
---@field recurses? boolean the loops inside have choices of their own
---@field inner? Stmt a loop that the strategy made from this one, which does most of its work and has its own choice

---@class Strategy
---@field propose fun(loop: Stmt, planner: Planner): Choice[]
---@field apply fun(loop: Stmt, choice: any, planner: Planner): Stmt[]

---@class Planner
---@field machine Machine
---@field random? fun(count: integer): integer
---@field scalar? boolean whether to leave every loop as it is
---@field choices table<Stmt, Choice>
---@field refusals table<Stmt, string> why a loop has no vector form
---@field written_only table<Array, boolean> see locality.written_only
---@field stream? Expr whether the call is large enough for streaming stores
local Planner = {}
Planner.__index = Planner

local STRATEGIES = { "tally", "strides", "guard", "edges", "product", "transpose", "sweep", "lanes", "rows", "serial" }

---@param name string
---@return Strategy
local function strategy(name)
  return (require("heddle.target.cpu.strategy." .. name))
end

---@param fields table
---@return Planner
function Planner.new(fields)
  return setmetatable(ir.with({ choices = {}, refusals = {}, written_only = {} }, fields), Planner)
end

---A tuned size; for a random plan, any from 1 to `most`.
---@param size integer
---@param most integer
---@return integer
function Planner:size(size, most)
  return self.random and self.random(most) or size
end

---The likely number of iterations of each of a loop's ranges, and of them all.
---@param loop Stmt
---@return integer[] each, number all
function Planner.trips(loop)
  local list, all = accesses.of(loop.body), 1.0
  local each = walk.map(loop.ranges, function(range) return accesses.likely_trips(range, list) end)
  for _, trips in ipairs(each) do all = all * trips end
  return each, all
end

---@param loop Stmt
---@return Choice
function Planner:choose(loop)
  if self.choices[loop] then return self.choices[loop] end
  local offers, best = {}, nil
  for _, name in ipairs(self.scalar and { "serial" } or STRATEGIES) do
    for _, offer in ipairs(strategy(name).propose(loop, self)) do
      offer.strategy, offers[#offers + 1] = name, offer
      if not best or offer.cost < best.cost then best = offer end
    end
    if best and best.decisive and not self.random then break end
  end
  self.choices[loop] = self.random and offers[self.random(#offers)] or best
  return self.choices[loop]
end

---What statements cost once their loops are planned.
---@param stmts Stmt[]
---@return number
function Planner:cost(stmts)
  return cost.of(stmts, self.machine, function(loop) return self:choose(loop).cost end)
end

---What statements cost as they stand.
---@param stmts Stmt[]
---@return number
function Planner:plain_cost(stmts)
  return cost.of(stmts, self.machine, function(loop)
    return select(2, self.trips(loop)) * cost.iteration(loop, self:plain_cost(loop.body))
  end)
end

---@param stmts Stmt[]
---@return Stmt[]
function Planner:lower(stmts)
  local result = {}
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "loop" then
      local choice = self:choose(stmt)
      ir.append(result, strategy(choice.strategy).apply(stmt, choice, self))
    else
      result[#result + 1] = walk.map_stmt(stmt, nil, function(inner) return self:lower(inner) end)
    end
  end
  return result
end

return Planner
