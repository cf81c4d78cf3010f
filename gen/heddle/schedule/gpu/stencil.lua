-- Stencils: nests in which iterations along a slow index load the same elements. Register blocking along that index
-- lets a thread keep what it has loaded, and a block covers a patch of the two fastest of the others.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local effects = require("heddle.ir.effects")
local frame = require("heddle.transform.threads.frame")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local unroll = require("heddle.transform.loop.unroll")
local wide_accesses = require("heddle.transform.threads.wide")

---@class GpuStencil
---@field plan GpuPlan
---@field body Stmt[]
---@field fast Range
---@field slow Range

---@param self GpuStencil
---@param lanes integer
---@param steps integer
---@return Batch batch, Runs runs
local function trial(self, lanes, steps)
  local first, instances, shift = ir.var("first"), {}, nests.shift(self.body, self.fast)
  for trip = 0, steps - 1 do
    for lane = 0, lanes - 1 do
      table.insert(instances, { indices = {
        [self.fast.var] = ir.add(first, lane - shift),
        [self.slow.var] = ir.add(self.slow.var, ir.mul(trip, self.slow.step)),
      } })
    end
  end
  local batch = Batch.new(self.plan.launch, self.body, instances, { sink_stores = true })
  return batch, wide_accesses.of(batch, { vars = { [first] = true }, origin = ir.expr(0), lanes = lanes })
end

---How many loads the steps save, of those that move with them.
---@param self GpuStencil
---@return integer
local function saving(self)
  local function moving(steps)
    local count = 0
    for _, load in ipairs(trial(self, 1, steps).loads) do
      if effects.mentions(load.place, { [self.slow.var] = true }) then count = count + 1 end
    end
    return count
  end
  local steps = self.plan.machine.stencil.steps
  return steps * moving(1) - moving(steps)
end

---Whether it only adds up neighbours, from rows that it reads without gaps.
---@param self GpuStencil
---@return boolean
local function is_dense(self)
  for _, access in ipairs(accesses.of(self.body)) do
    if accesses.distance(access.place, self.fast.var) > 1 then return false end
  end
  return nests.is_light(self.body) and not self.plan:reduces()
end

---The most steps that fit in registers.
---@param self GpuStencil
---@param lanes integer
---@return { lanes: integer, steps: integer, light: boolean?, heavy: table? }?
local function fitting(self, lanes)
  local limits = self.plan.machine.stencil
  for _, steps in ipairs { limits.steps, limits.steps // 2 } do
    if lanes * steps * unroll.size(self.body) <= limits.operations then
      local batch, wide = trial(self, lanes, steps)
      if lanes > 1 and not wide_accesses.pay(batch, wide, lanes) then return nil end
      local light = batch:registers() <= limits.light_registers and nests.is_light(self.body)
      if batch:registers() <= limits.registers then return { lanes = lanes, steps = steps, light = light } end
      local is_last = lanes == limits.lanes and steps < limits.steps
      if is_last and batch:registers() <= limits.heavy.registers and is_dense(self) then
        return { lanes = lanes, steps = steps, heavy = limits.heavy }
      end
    end
  end
end

---@param plan GpuPlan
---@param nest Stmt
---@param order integer[]
---@return GpuStencil? stencil along the range that saves most
---@return integer saved
local function best_of(plan, nest, order)
  local best, most, steps = nil, 1, plan.machine.stencil.steps
  for position = 2, #order do
    local self = { plan = plan, body = nest.body, fast = nest.ranges[order[1]], slow = nest.ranges[order[position]] }
    local saved = (affine.trips(self.slow) or steps) >= steps and affine.has_small_step(self.slow) and saving(self) or 0
    if saved >= most then best, most = self, saved end
  end
  return best, most
end

---@type GpuHeuristic
return function(plan)
  local nest, machine = plan:unrolled(), plan.machine
  if #nest.ranges < 2 or not nests.is_simple(nest.body, machine.stencil.body_operations) then return false end
  if nests.carried_bytes(nest) > machine.stream.carry_bytes or frame.overflows(nest, machine) then return false end
  local order = nests.fastest_first(nest)
  local self, saved = best_of(plan, nest, order)
  local narrow = self and fitting(self, 1)
  if not (self and narrow) then return false end
  local lanes = math.min(machine.stencil.lanes, nests.lanes(nest.body, self.fast))
  plan:unroll()
  plan:reorder(order)
  for _, version in ipairs(ir.append({ lanes > 1 and fitting(self, lanes) or nil }, { narrow })) do
    plan:add({ "threads", (version.heavy or machine).threads }, "neighbours differ in %s", self.fast.var.name)
    plan:add({ "unroll_jam", self.slow.var, version.steps }, "%d steps find %d of their loads in registers",
      machine.stencil.steps, saved)
    if #nest.ranges > 2 then
      plan:add({ "patch", (version.heavy or machine.stencil).patch_width, machine.stencil.band },
        "a block's threads then share cache lines")
    end
    if version.heavy then
      plan:add({ "residents", version.heavy.residents }, "its loads need not all be in registers at once")
    elseif version.light and plan:reduces() then
      plan:add({ "residents", machine.stencil.reduction_residents }, "80 registers hold its loads and its total")
    elseif version.light then
      plan:light(machine.threads)
    end
    if plan:reduces() then plan:add({ "rounds", machine.stencil.rounds }, "fewer blocks have a total to join") end
    if version ~= narrow then
      plan:add({ "vectorise", self.fast.var, lanes }, "for wide accesses")
      plan:add({ "widen" }, "where the rows are aligned")
      plan:add { "otherwise" }
    end
  end
  return true
end
