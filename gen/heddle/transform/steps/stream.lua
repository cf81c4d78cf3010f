-- Marks stores of a vector loop as non-temporal.
local locality = require("heddle.analysis.locality")
local step = require("heddle.transform.step")

-- In bytes. No instruction streams a narrower vector.
local NARROWEST_STORE = 16

---@type StepKind
return {
  name = "stream",
  summary = "stores to these arrays past the cache, when the call moves more than that holds",
  arguments = { "array", "array..." },
  apply = function(site, nest, ...)
    local mapping, machine = nest.mapping or {}, site.machine
    if not machine.streams then site:refuse("%s has no such stores", machine.name) end
    if not mapping.lanes or mapping.streamed then site:refuse("it must follow vectorise, once") end
    if mapping.rows then site:refuse("rows in step need not start on a cache line together") end
    local streamable, streamed = {}, {}
    for _, place in ipairs(locality.streamable(nest.body, nest.ranges[#nest.ranges])) do
      streamable[place.buffer] = true
    end
    for _, buffer in ipairs { ... } do
      if not streamable[buffer] then
        site:refuse("the loop does not simply overwrite %s along its lanes", buffer.name)
      end
      local bytes = mapping.lanes * buffer.element.bytes
      if bytes < NARROWEST_STORE or bytes * mapping.columns % machine.line_bytes ~= 0 then
        site:refuse("a step does not fill whole cache lines of %s", buffer.name)
      end
      streamed[buffer] = true
    end
    return site:continue(step.marked(nest, { streamed = streamed }))
  end,
}
