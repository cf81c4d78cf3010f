-- Writes out loops of constant length, innermost ranges first, for as long as the result stays within a size.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local split = require("heddle.transform.loop.split")
local walk = require("heddle.ir.walk")

local unroll = {}

---About how many operations the statements' text holds, subscripts aside.
---@param stmts Stmt[]
---@return integer
function unroll.size(stmts)
  local size = 0
  walk.exprs(stmts, function(expr)
    size = size + (#expr > 0 and 1 or 0)
    return expr.tag ~= "load" and expr.tag ~= "address"
  end)
  walk.stmts(stmts, function() size = size + 1 end)
  return size
end

---Some iterations of a range, from the index `first` on.
---@param range Range
---@param first Operand
---@param count integer
---@param body Stmt[]
---@return Stmt[]
function unroll.from(range, first, count, body)
  local copies = {}
  for trip = 0, count - 1 do
    for _, stmt in ipairs(walk.clone(body, { [range.var] = ir.add(first, ir.mul(trip, range.step)) })) do
      copies[#copies + 1] = (trip == 0 or stmt.tag ~= "comment") and stmt or nil
    end
  end
  return copies
end

---A loop over a range as one over groups of written-out iterations, and one over those that are left.
---@param range Range
---@param count integer in a group
---@param body Stmt[]
---@param wrap? fun(stmts: Stmt[], whole: boolean): Stmt[] applied to the body of each
---@return Stmt[]
function unroll.in_groups(range, count, body, wrap)
  local groups, group = split.groups(range, count), unroll.from(range, range.var, count, body)
  local whole = ir.loop({ groups.whole }, wrap and wrap(group, true) or group)
  local rest = ir.loop({ groups.rest }, wrap and wrap(body, false) or body)
  return { groups.bound, walk.clone { whole }[1], walk.clone { rest }[1] }
end

---@param range Range of constant length
---@param body Stmt[]
---@return Stmt[]
function unroll.range(range, body)
  return unroll.from(range, range.lo, affine.trips(range) --[[@as integer]], body)
end

---@param stmts Stmt[]
---@param limit integer the greatest `unroll.size` that one loop may grow to
---@param allowed? fun(loop: Stmt): boolean
---@return Stmt[]
function unroll.small(stmts, limit, allowed)
  return walk.map_stmts(stmts, function(loop)
    if loop.tag ~= "loop" or loop.group or allowed and not allowed(loop) then return nil end
    local ranges, body = { table.unpack(loop.ranges) }, loop.body
    while #ranges > 0 do
      local trips = affine.trips(ranges[#ranges])
      if not trips or trips > limit or trips > 1 and trips * unroll.size(body) > limit then break end
      body = unroll.range(table.remove(ranges), body)
    end
    return #ranges == 0 and body or ir.with(loop, { ranges = ranges, body = body })
  end)
end

return unroll
