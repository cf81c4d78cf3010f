-- What fits in a thread's frame. The driver reserves a frame for every thread that the device can hold, whether or not
-- it runs, so larger private arrays and reductions lie in a workspace instead.
local nests = require("heddle.transform.threads.nest")
local privatise = require("heddle.transform.loop.privatise")
local walk = require("heddle.ir.walk")

local frame = {}

---@param buffer Buffer
---@return integer bytes vast, if only the call tells them
local function bytes_of(buffer)
  return nests.bytes { buffer }
end

---The private arrays of some statements that leave the frame, largest first.
---@param stmts Stmt[]
---@param machine GpuMachine
---@return Buffer[] spilled, integer bytes of them all
function frame.spilled(stmts, machine)
  local arrays, order, kept, pinned = {}, {}, 0, {}
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "alloc" and stmt.buffer.space == "local" and not order[stmt.buffer] then
      table.insert(arrays, stmt.buffer)
      order[stmt.buffer], kept = #arrays, kept + bytes_of(stmt.buffer)
    end
  end)
  if kept <= machine.frame.bytes then return {}, 0 end
  -- The runtime takes an array by its address only if it lies in one piece.
  walk.exprs(stmts, function(expr) pinned[expr.tag == "address" and expr[1].buffer or expr] = true end)
  table.sort(arrays, function(a, b)
    if bytes_of(a) ~= bytes_of(b) then return bytes_of(a) > bytes_of(b) end
    return order[a] < order[b]
  end)
  local spilled, bytes = {}, 0
  for _, buffer in ipairs(arrays) do
    if kept > machine.frame.bytes_beside_workspace and not pinned[buffer] then
      table.insert(spilled, buffer)
      kept, bytes = kept - bytes_of(buffer), bytes + bytes_of(buffer)
    end
  end
  return spilled, bytes
end

---Parts the reductions that threads pass round as one struct from those of which each has a copy in the workspace.
---@param carries Carry[]
---@param machine GpuMachine
---@return Carry[] passed, Carry[] copied
function frame.reductions(carries, machine)
  local passed, copied, room = {}, {}, machine.frame.carry_bytes
  for _, of in ipairs(carries) do
    local bytes, has_array = nests.bytes(of.parts), false
    for _, part in ipairs(of.parts) do has_array = has_array or part.tag == "buffer" end
    if has_array and (bytes > room or of.parts[1].space == "argument") then
      table.insert(copied, of)
    else
      table.insert(passed, of)
      room = room - bytes
    end
  end
  return passed, copied
end

---Whether a nest's threads need the workspace.
---@param nest Stmt
---@param machine GpuMachine
---@return boolean
function frame.overflows(nest, machine)
  local _, copied = frame.reductions(privatise.select(nest.carries, "reduce"), machine)
  return #copied > 0 or #frame.spilled(nest.body, machine) > 0
end

local BUILT_IN = { ["+"] = true, ["*"] = true, min = true, max = true, ["&"] = true, ["|"] = true, ["^"] = true,
  ["&&"] = true, ["||"] = true }

---Whether a carry is one array whose elements are joined one by one.
---@param of Carry
---@return boolean
function frame.is_elementwise(of)
  return BUILT_IN[of.op] and #of.parts == 1 and of.parts[1].tag == "buffer" or false
end

return frame
