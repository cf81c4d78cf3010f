-- Steps that reshape a nest before it is mapped to threads, and that start another version of it.
local align = require("heddle.transform.threads.align")
local compact = require("heddle.transform.threads.compact")
local fission = require("heddle.transform.threads.product.fission")
local interleave = require("heddle.transform.threads.interleave")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local nests = require("heddle.transform.threads.nest")
local rules = require("heddle.transform.steps.gpu.rules")
local unroll_bounded = require("heddle.transform.threads.unroll_bounded")
local untile = require("heddle.transform.loop.untile")
local walk = require("heddle.ir.walk")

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
      legality.unmarked(site, nest)
      rules.within(site, nest, "threads", "league", "serial")
      return site:continue(ir.with(nest, { body = nests.unrolled(nest.body, trips, site.machine.unroll) }))
    end,
  },
  {
    name = "unroll_bounded", arguments = {},
    summary = "writes out the inner loops that run along small local arrays, with a test where their ends vary",
    apply = function(site, nest)
      rules.free(site, nest)
      local body = unroll_bounded(nest.body, site.machine.unroll)
      if not body then site:refuse("no loop whose end varies below a constant keeps a local array in memory") end
      return site:continue(ir.with(nest, { body = body }))
    end,
  },
  {
    name = "interleave", arguments = { "count" },
    summary = "lets so many steps of an inner loop follow their chains of loads side by side",
    apply = function(site, nest, count)
      rules.free(site, nest)
      if count == 1 then site:refuse("one step is the loop as it is") end
      local body = interleave(nest.body, count, site.machine.chains)
      if not body then site:refuse("no short inner loop only reads, by a long chain of loads in each step") end
      return site:continue(ir.with(nest, { body = body }))
    end,
  },
  {
    name = "compact", arguments = {},
    summary = "gives threads only the values of the last index that pass a test of its remainder round the body",
    apply = function(site, nest)
      rules.free(site, nest)
      local compacted = compact(nest)
      if not compacted then site:refuse("the body is not under a test of the last index's remainder") end
      return site:continue(compacted --[[@as Stmt]])
    end,
  },
  {
    name = "align", arguments = {},
    summary = "starts the inner loops of a warp's threads at one index, where they end at one",
    apply = function(site, nest)
      rules.free(site, nest)
      local body = align.loops(site.launch, nest.body)
      if #body == #nest.body then site:refuse("no inner loop has a start of its own and an end that all share") end
      return site:continue(ir.with(nest, { body = body }))
    end,
  },
  {
    name = "fission", arguments = {},
    summary = "gives each product of the nest a loop of its own, and passes their sums on in temporaries",
    apply = function(site, nest)
      rules.free(site, nest)
      if nest ~= site.state.nest then site:refuse("it must be the first step") end
      local parts, temporaries = fission(site.launch, nest)
      if not parts then site:refuse("the loop has no two products over the same rows and columns") end
      ---@cast parts Stmt[]
      local stmts = walk.map(temporaries, ir.declare)
      for position = 1, #parts - 1 do
        ir.append(stmts, ir.stmt("block", {
          label = { name = "product" }, body = site:schedule({ parts[position] }, "product"),
        }))
      end
      return ir.append(stmts, site:schedule({ parts[#parts] }, "product"))
    end,
  },
  {
    name = "otherwise", arguments = {},
    summary = "starts another version, for the calls that those before it do not suit",
    apply = function(site, nest)
      if not (nest.mapping or {}).per_bin then rules.within(site, nest, "threads", "warps", "transpose", "product") end
      if not nest.mapping then site:refuse("no version comes before it") end
      return ir.append({ nest }, site:continue(ir.with(nest, { mapping = false })))
    end,
  },
}
