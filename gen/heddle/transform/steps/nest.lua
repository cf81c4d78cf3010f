-- The opposite of merging loops: some of a nest's ranges become a serial loop in its body.
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")

---@type StepKind
return {
  name = "nest",
  summary = "runs this index, and those after it, as a loop inside",
  arguments = { "index" },
  apply = function(site, nest, var)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local position = legality.own(site, nest, var)
    if position == 1 then site:refuse("no index would be left outside %s", var.name) end
    local inner = ir.loop({ table.unpack(nest.ranges, position) }, nest.body, { loc = nest.loc })
    return site:continue(ir.with(nest, { ranges = { table.unpack(nest.ranges, 1, position - 1) }, body = { inner } }))
  end,
}
