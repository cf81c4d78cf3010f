-- Loop reversal, which turns a stride of -1 into a stride of 1.
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")

---@type StepKind
return {
  name = "reverse",
  summary = "runs an index downward",
  arguments = { "index" },
  apply = function(site, nest, var)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    ---@type Range[], integer
    local ranges, position = ir.append({}, nest.ranges), legality.own(site, nest, var)
    local range, turn = ranges[position], ir.with(var)
    legality.unit_step(site, range)
    ranges[position] = ir.range(turn, range.lo, range.hi)
    local index = ir.let(var, ir.sub(ir.sub(range.hi, 1), ir.sub(turn, range.lo)))
    return site:continue(ir.with(nest, { ranges = ranges, body = ir.append({ index }, nest.body) }))
  end,
}
