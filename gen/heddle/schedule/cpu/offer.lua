-- A list of steps that a heuristic is putting together, and the nest as they would leave it. Each step is tried as it
-- is added, so a heuristic never repeats a step's test of legality, and learns the true reason for a refusal.
local arguments = require("heddle.schedule.arguments")
local cost = require("heddle.schedule.cpu.cost")
local Diagnostics = require("heddle.diagnostics")
local ir = require("heddle.ir")
local kinds = require("heddle.schedule.cpu.steps")
local notation = require("heddle.schedule.notation")
local reorder = require("heddle.transform.loop.reorder")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

---@class Offer
---@field machine CpuMachine
---@field steps Step[] with their arguments spelled
---@field nest Stmt
---@field made? Stmt[] what the last step built, if no step can follow it
---@field cost number of the whole nest, once the offer is complete
---@field vectorised? boolean
---@field clear_win? boolean no other offer need be costed
local Offer = {}
Offer.__index = Offer

---@param nest Stmt
---@param machine CpuMachine
---@return Offer
function Offer.new(nest, machine)
  return setmetatable({ machine = machine, steps = {}, nest = nest, cost = 0 }, Offer)
end

---@param changes table
---@return Offer
function Offer:with(changes)
  return setmetatable(ir.with(self, changes), Offer)
end

---@class Outcome
---@field nest? Stmt
---@field made? Stmt[]
---@field why? string

---Runs a step on a site that goes no further.
---@param nest Stmt
---@param machine CpuMachine
---@param own Step
---@return Outcome
local function preview(nest, machine, own)
  local outcome, site = {}, { machine = machine, state = {} }
  function site.schedule(_, stmts) return stmts end
  function site.continue(_, result)
    outcome.nest = result
    return {}
  end
  function site.refuse(_, format, ...)
    outcome.why = format:format(...)
    error(outcome)
  end
  local kind = kinds.vectors[own.name] or kinds.threads[own.name]
  local ok, made = xpcall(kind.apply, Diagnostics.capture, site, nest, table.unpack(own))
  if not ok and not outcome.why then error(made, 0) end
  if ok and not outcome.nest then outcome.made = made end
  return outcome
end

-- These give the same for every instruction set, which then share the result and all that is known of it.
local COMMON = {
  reorder = true, reverse = true, nest = true, tighten = true, peel = true, unroll = true, unroll_fixed = true,
}

---@type table<Stmt, table<string, Outcome>>
local outcomes = setmetatable({}, { __mode = "k" })

---The offer with a last step added, untried.
---@param own Step
---@return Offer
function Offer:closed(own)
  return self:with { steps = ir.append({}, self.steps, arguments.spelled({ own }, self.nest)) }
end

---The offer with one more step, if that is legal.
---@param own Step
---@return Offer? offer
---@return string? why_not
function Offer:try(own)
  local offer = self:closed(own)
  outcomes[self.nest] = outcomes[self.nest] or {}
  local known, key = COMMON[own.name] and outcomes[self.nest] or {}, notation.step(offer.steps[#offer.steps])
  known[key] = known[key] or preview(self.nest, self.machine, own)
  if known[key].why then return nil, known[key].why end
  return offer:with { nest = known[key].nest, made = known[key].made }, nil
end

---The offer with one more step if that is legal, and else as it is.
---@param own Step
---@return Offer
function Offer:add(own)
  return self:try(own) or self
end

---The offer with the nest's ranges in an order.
---@param order integer[] their positions
---@param reason? string
---@return Offer
function Offer:ordered(order, reason)
  local own, changes = { name = "reorder", reason = reason or "the last index moves least through memory" }, false
  for place, position in ipairs(order) do
    own[place], changes = self.nest.ranges[position].var, changes or place ~= position
  end
  return changes and self:add(own) or self
end

---The offer with the nest's ranges in the order of the arrays' layouts.
---@return Offer
function Offer:by_layout()
  return #self.nest.ranges > 1 and self:ordered(reorder.by_layout(self.nest)) or self
end

---The offer with its small innermost loops unrolled.
---@param count integer
---@param largest integer the size of their bodies
---@param wanted? table<Var, boolean> by their last index; all by default
---@param reason string
---@return Offer
function Offer:unrolled_inside(count, largest, wanted, reason)
  local offer = self
  walk.stmts(self.nest.body, function(loop)
    local var = loop.ranges and loop.ranges[#loop.ranges].var
    local is_wanted = var and (not wanted or wanted[var]) and unroll.size(loop.body) <= largest
    if is_wanted and cost.trips(loop)[#loop.ranges] >= count then
      offer = offer:add { name = "unroll", var, count, reason = reason }
    end
  end)
  return offer
end

---The offer, and then one for the nest that it leaves.
---@param rest Offer
---@return Offer
function Offer:followed_by(rest)
  return rest:with { steps = ir.append({}, self.steps, rest.steps) }
end

return Offer
