-- Marks the indices of a launch's loop that threads share.
local box = require("heddle.transform.loop.box")
local legality = require("heddle.transform.legality")
local reorder = require("heddle.transform.loop.reorder")
local step = require("heddle.transform.step")

---@class Mapping
---@field threads? integer[] the positions of the ranges that they share
---@field outermost? boolean it is a launch's own loop, over one thread's part

---@type StepKind
return {
  name = "bind",
  summary = "shares these indices among threads, when the call is large",
  arguments = { "threads", "index", "index..." },
  apply = function(site, nest, _, ...)
    legality.unmarked(site, nest)
    local positions, named = {}, {}
    for place, var in ipairs { ... } do
      if named[var] then site:refuse("%s is named twice", var.name) end
      positions[place], named[var] = legality.own(site, nest, var), true
    end
    if #positions > box.MOST_DIMENSIONS then site:refuse("threads share at most %d indices", box.MOST_DIMENSIONS) end
    if reorder.scans(nest) and #nest.ranges > 1 then site:refuse("a scan over several indices runs in order") end
    return site:continue(step.marked(nest, { threads = positions }))
  end,
}
