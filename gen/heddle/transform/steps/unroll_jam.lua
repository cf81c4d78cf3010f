-- Marks an index for unroll-and-jam: several of its values, or of its vectors, run in step through the loops inside.
-- They share loads and hide each other's latency. Of two such indices, the copies go along the later one first.
local effects = require("heddle.ir.effects")
local legality = require("heddle.transform.legality")
local privatise = require("heddle.transform.loop.privatise")
local step = require("heddle.transform.step")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local MOST_COPIES = 64

---Scalar rows past the end repeat the last one, which is harmless only if all the copies stay in step.
---@param site LoopSite
---@param nest Stmt
---@param range Range
local function check_repeatable(site, nest, range)
  if walk.find(nest.body, function(stmt) return stmt.tag == "atomic" end) then site:refuse("it has an atomic") end
  local parts, carried = privatise.parts(nest.carries), {}
  for _, part in ipairs(parts) do carried[part] = true end
  -- A branch that changes only what is carried, as a search does, changes a copy that each row has to itself.
  for stmt in pairs(variation(nest.body, range, parts).divergent) do
    local facts = stmt.tag == "if" and effects.of { stmt }
    local own = facts and not facts.escapes
    for name in pairs(facts and facts.written or {}) do own = own and (carried[name] or name.tag == "var") end
    if not own then site:refuse("the values of %s take different ways through the body", range.var.name) end
  end
end

---@type StepKind
return {
  name = "unroll_jam",
  summary = "runs so many values, or vectors, of an index in step",
  arguments = { "index", "count" },
  apply = function(site, nest, var, count)
    legality.free(site, nest)
    local mapping, position = nest.mapping or {}, legality.own(site, nest, var)
    if mapping.remainder or mapping.streamed or mapping.prefetch_runs or mapping.prefetch_slabs or mapping.unrolled then
      site:refuse("it must come before remainder, stream and prefetch, and cannot follow unroll")
    end
    if count < 2 or count > MOST_COPIES then site:refuse("the count must be from 2 to %d", MOST_COPIES) end
    legality.copies(site, nest.body, count * (mapping.columns or 1) * (mapping.rows or 1))
    if mapping.lanes and position == #nest.ranges then
      if mapping.columns > 1 then site:refuse("%s runs in step already", var.name) end
      return site:continue(step.marked(nest, { columns = count, by_columns = false }))
    end
    if mapping.rows then site:refuse("only one index besides that of the lanes can run in step") end
    legality.small_step(site, nest.ranges[position])
    if not mapping.lanes then check_repeatable(site, nest, legality.last(site, nest, var)) end
    return site:continue(step.marked(nest, { row = position, rows = count, by_columns = (mapping.columns or 1) > 1 }))
  end,
}
