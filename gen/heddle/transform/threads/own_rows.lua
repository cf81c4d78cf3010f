-- The arrays of which each iteration of a loop reads only the row with its own index.
local accesses = require("heddle.analysis.accesses")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")

---@class OwnRows
---@field buffer Buffer
---@field reread boolean whether an inner loop reads it again at each of its steps

---@param launch Launch
---@param nest Stmt
---@return OwnRows[] list which is also keyed by buffer
return function(launch, nest)
  local range, all, list = nest.ranges[1], {}, {}
  if #nest.ranges > 1 or ir.integer(range.step) ~= 1 then return list end
  for _, access in ipairs(accesses.of(nest.body)) do
    local place, buffer = access.place, access.place.buffer
    if not all[buffer] then
      all[buffer] = { buffer = buffer, reread = false }
      table.insert(all, all[buffer])
    end
    local found = all[buffer]
    found.stray = found.stray or #place ~= 2 or place[1].var ~= range.var
    for _, inner in ipairs(effects.harmless(place[#place] or place) and #access.ranges > 1 and access.ranges or {}) do
      found.reread = found.reread or not effects.mentions(place, { [inner.var] = true })
    end
  end
  for _, found in ipairs(all) do
    local buffer = found.buffer
    local is_plain = not (found.stray or buffer.inner or buffer.flat) and ir.integer(buffer.strides[2]) == 1
    if is_plain and buffer.element.class ~= "bool" and aliasing.is_steady(buffer, launch.body) then
      table.insert(list, found)
      list[buffer] = found
    end
  end
  return list
end
