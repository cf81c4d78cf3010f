-- The heuristic for one instruction set. A nest takes the first restructuring that suits it. With none, it takes the
-- cheapest of vectors, rows in step and scalar code.
local cost = require("heddle.schedule.cpu.cost")
local ir = require("heddle.ir")
local Offer = require("heddle.schedule.cpu.offer")
local product = require("heddle.schedule.cpu.product")
local reorder = require("heddle.transform.loop.reorder")
local restructuring = require("heddle.schedule.cpu.restructuring")
local scalars = require("heddle.schedule.cpu.scalars")
local vectors = require("heddle.schedule.cpu.vectors")

---@alias Rule fun(start: Offer, planner: Planner): Offer?

---@class Planner
---@field machine CpuMachine
---@field written_only table<Array, boolean> the arrays that the launch stores to once, and never reads
---@field exploring? boolean whether to offer whatever is legal, and not only what pays
---@field private chosen table<Stmt, Offer>
local Planner = {}
Planner.__index = Planner

---@type Rule[]
local RESTRUCTURINGS = {
  restructuring.privatise, restructuring.combine, restructuring.version, restructuring.write_out,
  restructuring.tighten, restructuring.split_runs, restructuring.split_periods, restructuring.peel, restructuring.reuse,
  restructuring.reverse, product, restructuring.transpose, restructuring.sink, restructuring.stage_short,
}

---@param machine CpuMachine
---@param written_only table<Array, boolean>
---@param exploring? boolean
---@return Planner
function Planner.new(machine, written_only, exploring)
  return setmetatable({ machine = machine, written_only = written_only, exploring = exploring, chosen = {} }, Planner)
end

---@param nest Stmt
---@param after? Rule which made the nest; it and those ahead of it have had their turn
---@return Offer[] offers only one if it is a restructuring, unless exploring
function Planner:offers(nest, after)
  local start, offers = Offer.new(nest, self.machine), {}
  for _, rule in ipairs(reorder.is_free(nest) and RESTRUCTURINGS or { restructuring.compress }) do
    offers[#offers + 1] = not after and rule(start, self) or nil
    if after == rule then after = nil end
    if offers[1] and not self.exploring then return offers end
  end
  local in_lanes, why_not = vectors(start, self)
  ir.append(offers, in_lanes)
  if in_lanes[1] and in_lanes[1].clear_win and not self.exploring then return offers end
  offers[#offers + 1] = scalars.rows_in_step(start, self, why_not)
  return ir.append(offers, { scalars.plain(start, self, why_not) })
end

---@param nest Stmt
---@param after? Rule
---@return Offer
function Planner:best(nest, after)
  if not self.chosen[nest] then
    local best
    for _, offer in ipairs(self:offers(nest, after)) do
      if not best or offer.cost < best.cost then best = offer end
    end
    self.chosen[nest] = best
  end
  return self.chosen[nest]
end

---What statements cost once their loops are scheduled.
---@param stmts Stmt[]
---@return number
function Planner:cost(stmts)
  return cost.of(stmts, self.machine, function(loop) return self:best(loop).cost end)
end

return Planner
