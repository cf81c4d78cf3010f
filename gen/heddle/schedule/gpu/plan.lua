-- A list of steps in the making, with the nest as those that reshape it will leave it.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

---@class GpuPlan
---@field steps Step[]
---@field nest Stmt
---@field launch Launch
---@field machine GpuMachine
---@field exploring boolean whether to offer what is legal, and not only what pays
---@field private is_unrolled? boolean
local Plan = {}
Plan.__index = Plan

---@param site LoopSite
---@param nest Stmt
---@return GpuPlan
function Plan.new(site, nest)
  local fields = { steps = {}, nest = nest, launch = site.launch, machine = site.machine, exploring = site.exploring }
  return setmetatable(fields, Plan)
end

---@return GpuPlan
function Plan:copy()
  return setmetatable(ir.with(self, { steps = { table.unpack(self.steps) } }), Plan)
end

---@param step any[] whose first item is its name
---@param reason? string a format
---@param ... any
function Plan:add(step, reason, ...)
  table.insert(self.steps, { name = step[1], reason = reason and reason:format(...), table.unpack(step, 2) })
end

---Adds a step with a count, unless that is 1.
---@param step any[] whose last item is the count
---@param reason string
---@param ... any
function Plan:several(step, reason, ...)
  if step[#step] > 1 then self:add(step, reason, ...) end
end

---@type table<Stmt[], Stmt[]>
local unrolled_bodies = setmetatable({}, { __mode = "k" })

---The nest with its short inner loops written out, which shows what neighbouring iterations share.
---@return Stmt
function Plan:unrolled()
  local body, limits = self.nest.body, self.machine.unroll
  if self.is_unrolled then return self.nest end
  local applies = walk.find(body, function(stmt)
    if stmt.tag == "let" then return stmt.var.span_width end
    return stmt.ranges and not stmt.group and (affine.trips(stmt.ranges[#stmt.ranges]) or math.huge) <= limits.trips
  end)
  if not (applies or unroll.whiles(body, limits.trips, limits.operations)) then return self.nest end
  unrolled_bodies[body] = unrolled_bodies[body] or nests.unrolled(body, limits.trips, limits)
  return ir.with(self.nest, { body = unrolled_bodies[body] })
end

function Plan:unroll()
  local nest = self:unrolled()
  if nest ~= self.nest then
    self:add({ "unroll_short", self.machine.unroll.trips }, "it has short loops of fixed length")
  end
  self.nest, self.is_unrolled = nest, true
end

---@param order integer[] the positions of the nest's ranges, fastest first
---@param reason? string why the first is, with `%s` for its index
function Plan:reorder(order, reason)
  local ranges, changes = nests.reversed(nests.ranges(self.nest, order)), false
  for position, range in ipairs(ranges) do changes = changes or range ~= self.nest.ranges[position] end
  if not changes then return end
  self:add({ "reorder", table.unpack(walk.map(ranges, function(range) return range.var end)) },
    reason or "%s moves least through memory", ranges[#ranges].var.name)
  self.nest = ir.with(self.nest, { ranges = ranges })
end

---Tells a light kernel to fit in 64 registers. Left alone, nvcc aims at 32 by issuing its loads one at a time.
---@param threads integer
function Plan:light(threads)
  self:add({ "residents", self.machine.light_residents // threads }, "64 registers hold all its loads")
end

---@return boolean
function Plan:reduces()
  return #(self.nest.carries or {}) > 0
end

---@param waves integer
function Plan:waves(waves)
  if self:reduces() then self:add({ "waves", waves }, "each block's total is joined once") end
end

return Plan
