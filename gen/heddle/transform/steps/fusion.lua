-- The steps that join a kernel's loops.
local driver = require("heddle.transform.fusion.driver")
local fuse = require("heddle.transform.fusion.fuse")
local inline = require("heddle.transform.fusion.inline")
local ir = require("heddle.ir")

local steps = {}

---@param site LoopSite
---@return Knowledge
function steps.knowledge(site)
  local state = site.state
  state.knowledge = state.knowledge or driver.knowledge(state.prepared.entry, state.prepared.body)
  return state.knowledge
end

local TRANSFORMS = { fuse = fuse.apply, inline = inline }

---What a step makes of a driver. A heuristic tries the steps that it then takes, so that is kept.
---@param site LoopSite
---@param body Stmt[]
---@param name "fuse"|"inline"
---@param numbers string[]
---@return Fusion? fusion, string? why_not
function steps.result(site, body, name, numbers)
  site.state[body] = site.state[body] or {}
  local results, key = site.state[body], name .. " " .. table.concat(numbers, " ")
  results[key] = results[key] or { TRANSFORMS[name](body, steps.knowledge(site), numbers) }
  return results[key][1], results[key][2]
end

---@param buffers Buffer[]
---@return string
local function listed(buffers)
  local names = {}
  for position, buffer in ipairs(buffers) do names[position] = buffer.name end
  table.sort(names)
  return table.concat(names, ", ")
end

---@param name "fuse"|"inline"
---@return fun(site: LoopSite, nest: Stmt, ...: string): Stmt[]
local function applying(name)
  return function(site, nest, ...)
    if select("#", ...) < 2 then site:refuse("it needs two loops") end
    local fusion, why = steps.result(site, nest.body, name, { ... })
    if not fusion then site:refuse("%s", why) end
    ---@cast fusion Fusion
    local dropped = {}
    for buffer in pairs(fusion.dropped) do table.insert(dropped, buffer) end
    if dropped[1] then site:note("no longer stored: %s", listed(dropped)) end
    if (fusion.buffered or {})[1] then
      site:note("updated in place, and so given a second buffer: %s", listed(fusion.buffered))
    end
    return site:continue(ir.with(nest, { body = fusion.body }))
  end
end

---@type StepKind
steps.fuse = {
  name = "fuse", summary = "two loops become one, with the reductions of both", arguments = { "loop", "loop" },
  apply = applying("fuse"),
}

---@type StepKind
steps.inline = {
  name = "inline", summary = "the last loop computes again what it would load from the others",
  arguments = { "loop", "loop..." }, apply = applying("inline"),
}

return steps
