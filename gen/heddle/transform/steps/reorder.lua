-- Loop interchange.
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")

---@type StepKind
return {
  name = "reorder",
  summary = "runs the indices in this order, the last fastest, inside those that are not named",
  arguments = { "index", "index..." },
  apply = function(site, nest, ...)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local named, last, ranges = {}, {}, {}
    for _, var in ipairs { ... } do
      if named[var] then site:refuse("%s is named twice", var.name) end
      named[var] = true
      table.insert(last, nest.ranges[legality.own(site, nest, var)])
    end
    for _, range in ipairs(nest.ranges) do
      if not named[range.var] then table.insert(ranges, range) end
    end
    return site:continue(ir.with(nest, { ranges = ir.append(ranges, last) }))
  end,
}
