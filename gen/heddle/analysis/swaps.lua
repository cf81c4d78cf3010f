-- The buffers that `swap` exchanges. A loop marked `swaps` stores each buffer of one array, then those of the other.
local walk = require("heddle.ir.walk")

local swaps = {}

---@param loop Stmt
---@return [Buffer, Buffer][]
function swaps.pairs(loop)
  local stored, seen, list = {}, {}, {}
  walk.stmts(loop.body, function(stmt)
    local buffer = stmt.tag == "store" and stmt.place.buffer
    if buffer and not seen[buffer] then table.insert(stored, buffer) end
    seen[buffer or stmt.buffer or stmt] = true
  end)
  for position = 1, #stored // 2 do list[position] = { stored[position], stored[#stored // 2 + position] } end
  return list
end

---Gathers the buffers whose contents can reach each other through some loops.
---@param loops Stmt[]
---@return Buffer[][] classes
---@return table<Buffer, Buffer[]> class_of
function swaps.classes(loops)
  local class_of, order, classes, listed = {}, {}, {}, {}
  for _, loop in ipairs(loops) do
    for _, pair in ipairs(swaps.pairs(loop)) do
      for _, buffer in ipairs(pair) do
        if not class_of[buffer] then class_of[buffer], order[#order + 1] = { buffer }, buffer end
      end
      local class, other = class_of[pair[1]], class_of[pair[2]]
      for _, buffer in ipairs(other ~= class and other or {}) do class_of[buffer], class[#class + 1] = class, buffer end
    end
  end
  for _, buffer in ipairs(order) do
    if not listed[class_of[buffer]] then table.insert(classes, class_of[buffer]) end
    listed[class_of[buffer]] = true
  end
  return classes, class_of
end

return swaps
