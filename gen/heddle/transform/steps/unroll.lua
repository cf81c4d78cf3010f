-- Partial unrolling, of a nest's own last index or of an innermost loop in its body.
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local step = require("heddle.transform.step")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

---@type StepKind
return {
  name = "unroll",
  summary = "writes out so many iterations of an index at a time",
  arguments = { "index", "count" },
  apply = function(site, nest, var, count)
    legality.unmarked(site, nest)
    if count == 1 then site:refuse("one iteration at a time is the loop as it is") end
    for _, range in ipairs(nest.ranges) do
      if range.var == var then
        legality.last(site, nest, var)
        legality.copies(site, nest.body, count)
        return site:continue(step.marked(nest, { unrolled = count }))
      end
    end
    local found = false
    local body = walk.map_stmts(nest.body, function(loop)
      local range = loop.ranges and loop.ranges[#loop.ranges]
      if not range or range.var ~= var or walk.find(loop.body, function(stmt) return stmt.body end) then
        return nil
      end
      found = true
      legality.copies(site, loop.body, count)
      local groups = unroll.in_groups(range, count, loop.body)
      return #loop.ranges > 1 and ir.loop({ table.unpack(loop.ranges, 1, #loop.ranges - 1) }, groups) or groups
    end)
    if not found then site:refuse("%s is not the last index of an innermost loop", var.name) end
    return site:continue(ir.with(nest, { body = body }))
  end,
}
