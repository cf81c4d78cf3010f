-- Marks a vector loop to be peeled for alignment, so that its first store never straddles two cache lines.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local step = require("heddle.transform.step")
local variation = require("heddle.analysis.variation")

---@type StepKind
return {
  name = "align",
  summary = "starts the whole vectors of each row where its first store starts a cache line",
  arguments = {},
  apply = function(site, nest)
    local mapping, range = nest.mapping or {}, nest.ranges[#nest.ranges]
    if not mapping.lanes or mapping.aligned then site:refuse("it must follow vectorise, once") end
    if #(nest.carries or {}) > 0 then site:refuse("its totals would depend on where its arrays lie") end
    local declared, along = effects.of(nest.body).declared, variation(nest.body, range)
    for _, stmt in ipairs(nest.body) do
      local place = stmt.tag == "store" and stmt.place.buffer.array and not stmt.place.unchecked and stmt.place
      local stride = place and effects.known_ahead(place, declared) and along:address_stride(place)
      if stride and ir.integer(stride) == 1 then return site:continue(step.marked(nest, { aligned = place })) end
    end
    site:refuse("it has no plain store along its lanes")
    error("unreachable")
  end,
}
