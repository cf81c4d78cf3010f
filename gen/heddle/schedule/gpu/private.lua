-- Updates that meet: `reduce` arrays whose subscripts are data, and atomics that many iterations make to one element.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local atomics = require("heddle.transform.loop.atomics")
local effects = require("heddle.ir.effects")
local frame = require("heddle.transform.threads.frame")
local hoist_loads = require("heddle.transform.threads.hoist_loads")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local walk = require("heddle.ir.walk")

local private = {}

---Whether some subscript of a buffer is no constant, which keeps it out of registers.
---@param body Stmt[]
---@param buffer Buffer
---@return boolean
local function is_indexed(body, buffer)
  return walk.any(body, function(expr) return expr.buffer == buffer and not affine.constant_offset(expr) end)
end

---Whether each iteration has its own element: every index of the nest stands in a term by itself.
---@param nest Stmt
---@param place Expr
---@return boolean
local function is_spread(nest, place)
  local form = affine.offset(place, effects.definitions(nest.body))
  for _, range in ipairs(nest.ranges) do
    local found = false
    for _, term in ipairs(form.terms) do
      found = found or term.atom.var == range.var or term.atom.op == "*" and term.atom[1].var == range.var
    end
    if not found then return false end
  end
  return true
end

---The arguments whose atomics may well meet.
---@param nest Stmt
---@return Buffer[]
local function contended(nest)
  local buffers, all, seen = {}, atomics.of(nest), {}
  walk.stmts(nest.body, function(stmt)
    local updates = stmt.tag == "atomic" and all[stmt.place.buffer]
    if updates and not updates.refusal and not seen[updates] and not is_spread(nest, stmt.place) then
      seen[updates] = true
      table.insert(buffers, updates.buffer)
    end
  end)
  return buffers
end

---The indexed `reduce` arrays: those of which each thread can have a copy in shared memory, and the integer ones of
---which a block can.
---@param plan GpuPlan
---@return Buffer[] own, Buffer[] binned
local function reduced(plan)
  local nest, limits, own, binned = plan.nest, plan.machine.bins, {}, {}
  local passed = {}
  for _, of in ipairs((frame.reductions(nest.carries or {}, plan.machine))) do passed[of] = true end
  for _, of in ipairs(nest.carries or {}) do
    local buffer = of.parts[1] --[[@as Buffer]]
    if frame.is_elementwise(of) and is_indexed(nest.body, buffer) then
      if passed[of] and nests.bytes(ir.append({}, own, buffer)) <= limits.own_bytes then
        table.insert(own, buffer)
      elseif not passed[of] and atomics.for_reduction(nest, buffer) then
        table.insert(binned, buffer)
      end
    end
  end
  return own, binned
end

---@param plan GpuPlan
---@param arrays Buffer[]
local function end_version(plan, arrays)
  plan:add({ "privatise", plan.exploring and 1 or plan.machine.bins.updates, table.unpack(arrays) },
    "many iterations may update one element")
  plan:add { "otherwise" }
end

---Whether a block can run along one range within the parts of some arrays that the other ranges own.
---@param plan GpuPlan
---@param last Range
---@param arrays Buffer[]
---@return boolean
local function stays_in_parts(plan, last, arrays)
  local nest, is_updated, definitions = plan.nest, {}, effects.definitions(plan.nest.body)
  for _, buffer in ipairs(arrays) do
    if atomics.owned_dimension(nest, buffer, last.var) then return false end
    if not atomics.has_parts(nest, buffer, last) then return false end
    is_updated[buffer] = true
  end
  for _, access in ipairs(plan.exploring and {} or accesses.of(nest.body)) do
    local distance = accesses.distance(access.place, last.var, definitions)
    if not is_updated[access.place.buffer] and distance > plan.machine.near then return false end
  end
  return ir.integer(last.step) == 1
end

---Adds a version in which a block gathers only its own part of arrays that are too large as a whole.
---@param plan GpuPlan
---@param arrays Buffer[]
local function add_parts(plan, arrays)
  local ranges, limits = plan.nest.ranges, plan.machine.parts
  for position = plan:reduces() and 0 or #ranges, 1, -1 do
    if stays_in_parts(plan, ranges[position], arrays) then
      local order, back = { position }, {}
      for other = #ranges, 1, -1 do order[#order + 1] = other ~= position and other or nil end
      for place, from in ipairs(order) do back[#ranges + 1 - from] = #ranges + 1 - place end
      plan:reorder(order, "a block runs along %s")
      local is_simple = nests.is_simple(plan.nest.body, plan.machine.slices.body_operations)
      local updates = plan.exploring and 1 or limits.updates
      plan:add({ "parts", updates, is_simple and limits.copies or 1, table.unpack(arrays) },
        "the outer indices own parts of what is updated")
      plan:add { "otherwise" }
      return plan:reorder(back)
    end
  end
end

---Adds a version in which each block gathers its atomics, if those may well meet.
---@param plan GpuPlan
---@param bind fun(plan: GpuPlan) adds the steps of a plain version
function private.atomics(plan, bind)
  local arrays = contended(plan.nest)
  if #arrays == 0 then return end
  bind(plan)
  end_version(plan, arrays)
end

---Adds a version for iterations that walk along rows of their own, which narrow loads would crowd out of the cache.
---@param plan GpuPlan
---@param arrays Buffer[]
---@param bind fun(plan: GpuPlan)
local function add_wide(plan, arrays, bind)
  local limits = plan.machine.lookahead
  local options = { registers = limits.row_registers, limits = limits, wide = true }
  local pipelined, alignments = hoist_loads(plan.launch, plan.nest.body, options)
  if not (pipelined and alignments[1]) then return end
  bind(plan)
  plan:add({ "hoist_loads", limits.row_registers }, "an inner loop runs along memory")
  plan:add({ "widen" }, "one load then serves several of its steps")
  end_version(plan, arrays)
end

---Adds a version with private copies, if any array needs them.
---@param plan GpuPlan
---@param bind fun(plan: GpuPlan, threads?: integer) adds the steps of a plain version
---@return boolean done whether the plan needs no other version
function private.copies(plan, bind)
  local limits, own, binned = plan.machine.bins, reduced(plan)
  local arrays = ir.append(contended(plan.nest), binned)
  if #own + #arrays == 0 then return false end
  local threads = plan.machine.threads
  while threads * nests.bytes(own) > limits.own_block_bytes do threads = threads // 2 end
  if #own + #binned == 0 then add_wide(plan, arrays, bind) end
  bind(plan, threads)
  for _, buffer in ipairs(own) do plan:add({ "keep_shared", buffer }, "its subscripts are not constants") end
  if #arrays == 0 then
    plan:waves(1)
    return true
  end
  end_version(plan, arrays)
  add_parts(plan, arrays)
  for _, buffer in ipairs(binned) do plan.nest = assert(atomics.for_reduction(plan.nest, buffer)) end
  return false
end

return private
