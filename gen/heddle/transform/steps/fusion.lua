-- The steps that join a kernel's loops.
local driver = require("heddle.transform.fusion.driver")
local fuse = require("heddle.transform.fusion.fuse")
local inline = require("heddle.transform.fusion.inline")
local ir = require("heddle.ir")
local rows = require("heddle.transform.fusion.rows")
local window = require("heddle.transform.fusion.window")

local steps = {}

---@param site LoopSite
---@return Knowledge
function steps.knowledge(site)
  local state = site.state
  state.knowledge = state.knowledge or driver.knowledge(state.prepared.entry, state.prepared.body)
  return state.knowledge
end

---@type table<string, fun(body: Stmt[], known: Knowledge, values: any[], site: LoopSite): Fusion?, string?>
local TRANSFORMS = { inline = inline, contract = rows.contract }

function TRANSFORMS.fuse(body, known, values)
  return fuse.apply(body, known, values)
end

function TRANSFORMS.fuse_rows(body, known, values)
  return rows.fuse(body, known, { table.unpack(values, 2) }, values[1])
end

function TRANSFORMS.window(body, known, values, site)
  local least, width, height = table.unpack(values)
  local choice = { least_bytes = least * 1024, width = width, height = height, team = site.machine.window.team }
  return window(body, known, { table.unpack(values, 4) }, choice)
end

---What a step makes of a driver. A heuristic tries the steps that it then takes, so that is kept.
---@param site LoopSite
---@param body Stmt[]
---@param name string
---@param values any[] its arguments
---@return Fusion? fusion, string? why_not
function steps.result(site, body, name, values)
  site.state[body] = site.state[body] or {}
  local results, key = site.state[body], name .. " " .. table.concat(values, " ")
  results[key] = results[key] or { TRANSFORMS[name](body, steps.knowledge(site), values, site) }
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

---@param name string
---@return fun(site: LoopSite, nest: Stmt, ...: any): Stmt[]
local function applying(name)
  return function(site, nest, ...)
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
  arguments = { "loop", "loop", "loop..." }, apply = applying("inline"),
}

---@type StepKind
steps.window = {
  name = "window",
  summary = "from so many KiB on, the last loop runs in tiles so wide and high, with the others' values for each",
  arguments = { "count", "count", "count", "loop", "loop", "loop..." }, apply = applying("window"),
}

---@type StepKind
steps.fuse_rows = {
  name = "fuse_rows", summary = "two loops share their slowest index, if that has at least so many values",
  arguments = { "count", "loop", "loop" }, apply = applying("fuse_rows"),
}

---@type StepKind
steps.contract = {
  name = "contract", summary = "each iteration keeps its own row of the local arrays that only this loop touches",
  arguments = { "loop" }, apply = applying("contract"),
}

return steps
