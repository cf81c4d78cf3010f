-- Privatisation of atomics. Fixed elements become reductions. Any other array gets a copy for each part of the loop,
-- in a version for when it is small beside that part.
local atomics = require("heddle.transform.loop.atomics")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local split = require("heddle.transform.loop.split")
local step = require("heddle.transform.step")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")

---@class Mapping
---@field privatised? boolean it is one of the versions for atomics

---@param site LoopSite
---@param nest Stmt
---@param copied Updates[]
---@param capacity integer
---@return Stmt[]
local function versions(site, nest, copied, capacity)
  local shared = step.marked(nest, { privatised = true })
  local own, before, after, small = shared, {}, {}, ir.yes
  if shared.mapping.owned then small = ir.unary("!", structs.get(ir.intrinsic("task"), "alone", types.bool)) end
  local iterations = ir.call("min", split.volume(nest.ranges), 1 << 40)
  for _, updates in ipairs(copied) do
    local elements
    own, elements = atomics.in_copy(own, updates, capacity, before, after)
    local made = ir.mul(iterations, math.ceil(math.min(updates.count, 1 << 20)))
    local most = ir.call("min", ir.div(made, site.machine.atomics.updates_per_element), capacity)
    small = ir.both(small, ir.le(elements, most))
  end
  local otherwise = site:schedule({ shared }, "shared")
  return { ir.when(small, ir.append(before, site:schedule({ own }, "private"), after), otherwise) }
end

---@type StepKind
return {
  name = "privatise",
  summary = "gathers each thread's atomics on these arrays in a copy of at most so many elements",
  arguments = { "count", "array", "array..." },
  apply = function(site, nest, capacity, ...)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local found, copied, named, before, after = atomics.of(nest), {}, {}, {}, {}
    for _, buffer in ipairs { ... } do
      local updates = found[buffer] or site:refuse("the loop makes no atomic on %s", buffer.name)
      if named[buffer] then site:refuse("%s is named twice", buffer.name) end
      if updates.refusal then site:refuse("the atomics on %s must stay: %s", buffer.name, updates.refusal) end
      named[buffer] = true
      if updates.fixed then
        nest = atomics.as_reductions(nest, updates, before, after)
      else
        table.insert(copied, updates)
      end
    end
    return ir.append(before, #copied > 0 and versions(site, nest, copied, capacity) or site:continue(nest), after)
  end,
}
