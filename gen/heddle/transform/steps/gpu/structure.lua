-- Steps that reshape a nest before it is mapped to threads, and that start another version of it.
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local rules = require("heddle.transform.steps.gpu.rules")
local untile = require("heddle.transform.loop.untile")

---@type StepKind[]
return {
  {
    name = "untile", arguments = {},
    summary = "takes a loop over tiles whose lanes never meet as the loop over their elements",
    apply = function(site, nest)
      if nest ~= site.state.nest then site:refuse("it must be the first step") end
      local elements = untile(site.launch)
      if not elements then site:refuse("the loop has no tiles, or their lanes meet") end
      return site:continue(nests.normal(elements --[[@as Stmt]]))
    end,
  },
  {
    name = "unroll_short", arguments = { "count" },
    summary = "writes out the inner loops whose ranges have at most so many indices, and the full tiles",
    apply = function(site, nest, trips)
      rules.unmarked(site, nest)
      rules.within(site, nest, "threads", "league", "serial")
      return site:continue(ir.with(nest, { body = nests.unrolled(nest.body, trips, site.machine.unroll.operations) }))
    end,
  },
  {
    name = "otherwise", arguments = {},
    summary = "starts another version, for the calls that those before it do not suit",
    apply = function(site, nest)
      rules.within(site, nest, "threads", "transpose", "product")
      if not nest.mapping then site:refuse("no version comes before it") end
      return ir.append({ nest }, site:continue(ir.with(nest, { mapping = false })))
    end,
  },
}
