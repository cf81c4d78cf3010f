-- Which reductions inside an iteration's serial loops a warp can share. All its lanes run the serial code alike, since
-- each join gives them the same bits, and one makes the stores.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local privatise = require("heddle.transform.loop.privatise")
local simt = require("heddle.ir.simt")
local slices = require("heddle.transform.threads.slices")
local walk = require("heddle.ir.walk")

local warps = {}

---Whether a body may read what it stores outside its own arrays.
---@param body Stmt[]
---@return boolean
local function reads_its_stores(body)
  local list, stored = accesses.of(body), {}
  for _, access in ipairs(list) do
    if access.write and access.place.buffer.space ~= "local" then table.insert(stored, access.place.buffer) end
  end
  for _, access in ipairs(list) do
    if not access.write and aliasing.meets_any(access.place.buffer, stored) then return true end
  end
  return false
end

---@param nest Stmt
---@param machine GpuMachine
---@return Stmt[]? loops to share, which is also a set of them
function warps.shared_loops(nest, machine)
  local facts, found = effects.of(nest.body), {}
  -- A lane that failed a check would leave the others without its part.
  if #(nest.carries or {}) > 0 or facts.opaque or effects.may_fail(nest.body) then return nil end
  walk.stmts(nest.body, function(stmt)
    local shared = #(stmt.carries or {}) > 0 and slices.is_pure(stmt, facts.declared) and slices.of(
      ir.with(nest, { body = ir.append(walk.map(privatise.parts(stmt.carries), ir.declare), stmt) }), machine)
    if shared then found[#found + 1], found[stmt] = stmt, true end
    return not shared
  end)
  return found[1] and not reads_its_stores(nest.body) and found or nil
end

---How many iterations an inner loop has, if the host can tell.
---@param launch Launch
---@param nest Stmt
---@param loop Stmt
---@return Expr?
function warps.length(launch, nest, loop)
  local definitions, length = effects.definitions(nest.body), ir.expr(1)
  for _, range in ipairs(loop.ranges) do
    local span = affine.normal(ir.sub(range.hi, range.lo), definitions)
    local count = affine.count(ir.range(range.var, 0, span, range.step))
    if not host.knows(launch, count) then return nil end
    length = simt.times(length, count)
  end
  return length
end

return warps
