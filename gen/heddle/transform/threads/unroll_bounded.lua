-- Unrolls a loop whose end varies below a constant, as a triangular one does, up to that constant and with a test at
-- each step. The subscripts of the small local arrays that it runs along become constants, so those stay in registers.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local interval = require("heddle.analysis.intervals")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local simt = require("heddle.ir.simt")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

---The most indices that each range from a constant has, where that is known.
---@param stmts Stmt[]
---@return table<Var, integer>
local function most_trips(stmts)
  local known, most = {}, {}
  walk.stmts(stmts, function(stmt)
    for _, range in ipairs(stmt.ranges or {}) do
      local lo, hi = ir.integer(range.lo), interval(range.hi, known)[2]
      if lo and math.abs(lo) < 1 << 20 and math.abs(hi) < 1 << 20 and lo < hi and ir.integer(range.step) == 1 then
        known[range.var], most[range.var] = { lo + 0.0, hi - 1.0 }, math.ceil(hi) - lo
      end
    end
  end)
  return most
end

---The indices in the subscripts of local arrays, if those are small and have no others than of bounded innermost loops.
---@param stmts Stmt[]
---@param most table<Var, integer>
---@param most_bytes integer
---@return table<Var, boolean>?
local function subscripting(stmts, most, most_bytes)
  local declared, indices, arrays, seen = effects.of(stmts).declared, {}, {}, {}
  for _, access in ipairs(accesses.of(stmts)) do
    local buffer, inner = access.place.buffer, access.ranges[#access.ranges]
    if buffer.space == "local" and declared[buffer] then
      if not seen[buffer] then seen[buffer], arrays[#arrays + 1] = true, buffer end
      for _, term in ipairs(affine.offset(access.place).terms) do
        if not (inner and term.atom.var == inner.var and most[inner.var]) then return nil end
        indices[inner.var] = true
      end
    end
  end
  return nests.bytes(arrays) <= most_bytes and indices or nil
end

---@param stmts Stmt[]
---@param limits { register_operations: integer, register_bytes: integer }
---@return Stmt[]? stmts nothing if no array gains
return function(stmts, limits)
  local most = most_trips(stmts)
  local indices, size, gains = subscripting(stmts, most, limits.register_bytes), 0, false
  if not indices then return nil end
  stmts = walk.map_stmts(stmts, function(loop)
    local range = loop.tag == "loop" and loop.ranges[#loop.ranges]
    if not (range and indices[range.var]) then return nil end
    local is_plain = #loop.ranges == 1 and not loop.ends_with and nests.is_simple(loop.body, math.huge)
    size = size + (is_plain and effects.harmless(range.hi) and most[range.var] * unroll.size(loop.body) or math.huge)
    if affine.trips(range) then return simt.unrolled(loop) end
    local label, whole = { name = "end" }, ir.with(range, { hi = ir.add(range.lo, most[range.var]) })
    local body = ir.append({ ir.when(ir.le(range.hi, range.var), { ir.stmt("exit", { label = label }) }) }, loop.body)
    gains = true
    return ir.stmt("block", { label = label, body = { simt.unrolled(ir.loop({ whole }, body)) } })
  end)
  return gains and size <= limits.register_operations and stmts or nil
end
