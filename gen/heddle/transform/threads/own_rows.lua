-- The matrices of which each iteration of a loop reads only the row with its own index, and those that all iterations
-- read alike.
local accesses = require("heddle.analysis.accesses")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local slices = require("heddle.transform.threads.slices")
local walk = require("heddle.ir.walk")

---@class OwnRows
---@field buffer Buffer
---@field reread boolean whether an inner loop reads it again at each of its steps

---@param launch Launch
---@param nest Stmt
---@return OwnRows[] list which is also keyed by buffer
---@return Buffer[] tables that inner loops run through, in the same way in all iterations; also a set
return function(launch, nest)
  local range, all, list, tables = nest.ranges[1], {}, {}, {}
  if #nest.ranges > 1 or ir.integer(range.step) ~= 1 then return list, tables end
  local varying = slices.following(nest.body, range.var)
  walk.stmts(nest.body, function(stmt)
    for _, inner in ipairs(stmt.ranges or {}) do varying[inner.var] = nil end
  end)
  for _, access in ipairs(accesses.of(nest.body)) do
    local place, buffer = access.place, access.place.buffer
    if not all[buffer] then
      all[buffer] = { buffer = buffer, reread = false }
      table.insert(all, all[buffer])
    end
    local found = all[buffer]
    found.stray = found.stray or #place ~= 2 or place[1].var ~= range.var
    found.varies = found.varies or #place ~= 2 or #access.ranges < 2 or effects.mentions(place, varying)
    for _, inner in ipairs(effects.harmless(place[#place] or place) and #access.ranges > 1 and access.ranges or {}) do
      found.reread = found.reread or not effects.mentions(place, { [inner.var] = true })
    end
  end
  for _, found in ipairs(all) do
    local buffer = found.buffer
    local is_plain = #buffer.extents == 2 and not (buffer.inner or buffer.flat) and ir.integer(buffer.strides[2]) == 1
    if is_plain and buffer.element.class ~= "bool" and aliasing.is_steady(buffer, launch.body) then
      if not found.stray then list[buffer], list[#list + 1] = found, found end
      if not found.varies then tables[buffer], tables[#tables + 1] = true, buffer end
    end
  end
  return list, tables
end
