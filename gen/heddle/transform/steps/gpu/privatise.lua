-- Privatisation in shared memory, of an array that many iterations update.
local atomics = require("heddle.transform.loop.atomics")
local effects = require("heddle.ir.effects")
local frame = require("heddle.transform.threads.frame")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local privatise = require("heddle.transform.loop.privatise")
local rules = require("heddle.transform.steps.gpu.rules")
local slices = require("heddle.transform.threads.slices")
local step = require("heddle.transform.step")

---@param nest Stmt
---@param buffer Buffer
---@param machine GpuMachine
---@return boolean is_reduced, boolean is_passed in the struct of the nest's reductions
local function standing(nest, buffer, machine)
  for position, carries in ipairs { frame.reductions(nest.carries or {}, machine) } do
    for _, part in ipairs(privatise.parts(carries)) do
      if part == buffer then return true, position == 1 end
    end
  end
  return false, false
end

---@type StepKind[]
return {
  {
    name = "keep_shared", arguments = { "array" },
    summary = "keeps each thread's copy of a small `reduce` array in shared memory",
    apply = function(site, nest, buffer)
      rules.within(site, nest, "threads")
      local mapping = nest.mapping or {}
      if mapping.binned or mapping.staged then site:refuse("it must come before 'privatise', and without 'stage'") end
      if not select(2, standing(nest, buffer, site.machine)) then
        site:refuse("%s is no small `reduce` array", buffer.name)
      end
      for _, earlier in ipairs(mapping.in_shared or {}) do
        if earlier == buffer then site:refuse("%s is named twice", buffer.name) end
      end
      local buffers = ir.append({}, mapping.in_shared or {}, buffer)
      if nests.bytes(buffers) * (mapping.threads or site.machine.threads) > site.machine.shared.plain_bytes then
        site:refuse("the copies of a block's threads do not fit in shared memory")
      end
      return site:continue(step.marked(nest, { kind = "threads", in_shared = buffers }))
    end,
  },
  {
    name = "privatise", arguments = { "count", "array", "array..." },
    summary = "gives a block its own copies of arrays that get only atomics or integer reductions, in the calls where "
      .. "they fit in shared memory and have at least so many iterations for each element",
    apply = function(site, nest, per_bin, ...)
      rules.within(site, nest, "threads", "slices")
      local mapping, named, is_sliced = nest.mapping or {}, {}, rules.form(nest) == "slices"
      if is_sliced and not slices.can_privatise(assert(slices.of(nest, site.machine))) then
        site:refuse("several inner loops are sliced, or the one reduces")
      end
      for _, buffer in ipairs(mapping.in_shared or {}) do named[buffer] = true end
      for _, buffer in ipairs { ... } do
        if named[buffer] then site:refuse("%s is named twice", buffer.name) end
        named[buffer] = true
        if standing(nest, buffer, site.machine) then
          if is_sliced then site:refuse("a sliced nest keeps its reduction of %s", buffer.name) end
          nest = atomics.for_reduction(nest, buffer) or nest
        end
        local updates = not effects.of(nest.body).declared[buffer] and atomics.of(nest, buffer)[buffer]
        if not updates then site:refuse("%s gets neither atomics nor a plain reduction of integers", buffer.name) end
        if updates and updates.refusal then
          site:refuse("the atomics on %s must stay: %s", buffer.name, updates.refusal)
        end
      end
      local taken = nests.bytes(mapping.in_shared or {}) * (mapping.threads or site.machine.threads)
      return rules.mark(site, nest, {
        binned = { ... }, per_bin = per_bin, bin_bytes = site.machine.shared.plain_bytes - taken,
      })
    end,
  },
  {
    name = "parts", arguments = { "count", "count", "array", "array..." },
    summary = "gives a block one value of the outer indices, and its own copies of the parts of arrays that those own, "
      .. "in the calls where they fit in shared memory and have at least so many iterations for each element; a "
      .. "thread takes so many at a time",
    apply = function(site, nest, per_bin, copies, ...)
      rules.free(site, nest)
      if #(nest.carries or {}) > 0 then site:refuse("the loop reduces") end
      if ir.integer(nest.ranges[#nest.ranges].step) ~= 1 then site:refuse("the last index must have a step of 1") end
      local named = {}
      for _, buffer in ipairs { ... } do
        if named[buffer] then site:refuse("%s is named twice", buffer.name) end
        named[buffer] = true
        local updates = atomics.of(nest)[buffer] or site:refuse("the loop makes no atomic on %s", buffer.name)
        if updates.refusal then site:refuse("the atomics on %s must stay: %s", buffer.name, updates.refusal) end
        if not atomics.has_parts(nest, buffer, nest.ranges[#nest.ranges]) then
          site:refuse("the outer indices own no parts of %s, or some may lie outside it", buffer.name)
        end
      end
      return rules.mark(site, nest, {
        kind = "parts", parted = { ... }, per_bin = per_bin, copies = copies,
        bin_bytes = site.machine.shared.plain_bytes,
      })
    end,
  },
}
