-- Unroll-and-jam within an iteration. Where each step of a loop runs an inner loop of its own, as a search does for
-- each distance, several steps run theirs as one: they load once what they share, and their chains overlap. What
-- follows the inner loop keeps its order.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local simt = require("heddle.ir.simt")
local split = require("heddle.transform.loop.split")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

---@param loop Stmt
---@return boolean
local function is_plain(loop)
  return loop.tag == "loop" and #loop.ranges == 1 and not (loop.ends_with or loop.unroll)
end

---Whether the start of a step can go ahead of earlier steps: it changes only its own, and reads nothing that they do.
---@param head Stmt[]
---@param all Effects of the whole step
---@return boolean
local function can_go_ahead(head, all)
  local facts, changed = effects.of(head), {}
  for _, name in ipairs(all.free) do
    if all.written[name] and name.tag == "buffer" then table.insert(changed, name) end
  end
  for _, name in ipairs(facts.free) do
    if all.written[name] then return false end
    if name.tag == "buffer" and aliasing.meets_any(name --[[@as Buffer]], changed) then return false end
  end
  return true
end

---The position of the loop that the steps of another can run together.
---@param loop Stmt
---@param count integer
---@param operations integer the most in the steps of a group
---@return integer?
local function inner_position(loop, count, operations)
  if not is_plain(loop) or not affine.has_small_step(loop.ranges[1]) then return nil end
  local body, position = loop.body, 1
  while body[position] and not body[position].ranges do position = position + 1 end
  local inner, facts = body[position], effects.of(body)
  if not (inner and is_plain(inner) and nests.is_simple(inner.body, math.huge)) then return nil end
  if facts.opaque or facts.escapes or count * unroll.size(body) > operations then return nil end
  if walk.find(body, function(stmt) return stmt.buffer ~= nil end) then return nil end
  local varying, is_alike, shares = ir.with(facts.declared, { [loop.ranges[1].var] = true }), true, false
  varying[inner.ranges[1].var] = nil
  walk.values(inner, function(bound) is_alike = is_alike and not effects.mentions(bound, varying) end)
  for _, access in ipairs(accesses.of(inner.body)) do
    shares = shares or not effects.mentions(access.place, varying)
  end
  return is_alike and shares and can_go_ahead({ table.unpack(body, 1, position) }, facts) and position or nil
end

---@param loop Stmt
---@param position integer
---@param count integer
---@return Stmt[]
local function jammed(loop, position, count)
  local range, first = loop.ranges[1], ir.with(loop.ranges[1].var)
  local heads, turns, carries, tails, along = {}, {}, {}, {}, nil
  for step = 0, count - 1 do
    local body = walk.clone(loop.body, { [range.var] = ir.add(first, ir.mul(step, range.step)) })
    local inner = body[position]
    along = along or inner.ranges[1]
    ir.append(heads, { table.unpack(body, 1, position - 1) })
    ir.append(turns, (walk.clone(inner.body, { [inner.ranges[1].var] = along.var })))
    ir.append(carries, inner.carries or {})
    ir.append(tails, { table.unpack(body, position + 1) })
  end
  local inner = ir.with(loop.body[position], { ranges = { along }, body = turns, carries = #carries > 0 and carries })
  local groups = split.groups(range, count)
  local whole = ir.with(loop, { ranges = { ir.with(groups.whole, { var = first }) },
    body = ir.append(heads, inner, tails) })
  return { groups.bound, simt.rolled(whole), ir.with(loop, { ranges = { groups.rest } }) }
end

---@param body Stmt[] of one iteration
---@param count integer steps that run together
---@param operations integer the most that those may have
---@return Stmt[]? body nothing if it has no such loops
return function(body, count, operations)
  local any = false
  body = walk.map_stmts(body, function(loop)
    local position = inner_position(loop, count, operations)
    any = any or position ~= nil
    return position and jammed(loop, position, count)
  end)
  return any and body or nil
end
