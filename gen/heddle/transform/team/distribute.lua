-- Turns each dealt loop of a league into serial loops over one worker's share. Its reduce and scan clauses become
-- private parts and collectives. Barriers must have been placed already, as they depend on the groups.
local affine = require("heddle.analysis.affine")
local carries = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local split = require("heddle.transform.loop.split")
local uniformity = require("heddle.analysis.uniformity")
local walk = require("heddle.ir.walk")

local distribute = {}

---@alias Order "strided"|"contiguous"

---A worker's number in its group, and how many there are.
---@param group Group
---@param league Stmt
---@return Expr index, Expr size
function distribute.worker(group, league)
  if group.origin == "explicit" then
    local index, size = ir.expr(0), ir.expr(1)
    for dimension, extent in ipairs(group.size) do
      index, size = ir.add(ir.mul(index, extent), group.index[dimension]), ir.mul(size, extent)
    end
    return index, ir.call("max", size, 1)
  end
  local team = league.team
  if group.origin == "warp" then return ir.rem(league.member, team.warp), ir.expr(team.warp) end
  local width = group.unit == "thread" and 1 or group.unit == "warp" and team.warp or team.members
  local index = group.unit == "team" and ir.expr(0) or ir.div(league.member, width)
  local size = ir.expr(team.members // width)
  if group.origin == "team" then return index, size end
  return ir.add(ir.mul(league.index, size), index), ir.mul(league.size, size)
end

---The part of a range that goes to worker `index` of `size`.
---@param stmts Stmt[] gets the declarations that it needs
---@param range Range
---@param index Expr
---@param size Expr
---@param order Order
---@return Range
function distribute.share(stmts, range, index, size, order)
  if ir.integer(size) == 1 then return range end
  local function at(position) return ir.add(range.lo, ir.mul(position, range.step)) end
  if order == "strided" then return ir.range(range.var, at(index), range.hi, ir.mul(size, range.step)) end
  local count = ir.named(stmts, "count", affine.count(range))
  local each, spare = ir.named(stmts, "each", ir.div(count, size)), ir.named(stmts, "spare", ir.rem(count, size))
  local function start(worker) return ir.add(ir.mul(worker, each), ir.call("min", worker, spare)) end
  local first = ir.named(stmts, range.var.name .. "_first", at(start(index)))
  return ir.range(range.var, first, ir.named(stmts, range.var.name .. "_end", at(start(ir.add(index, 1)))), range.step)
end

---One range for a product of ranges, and the statements that get the indices back from it.
---@param stmts Stmt[] gets the declarations that they need
---@param ranges Range[]
---@return Range, Stmt[]
local function linear(stmts, ranges)
  if #ranges == 1 then return ranges[1], {} end
  local item, indices, faster = ir.var("item"), {}, ir.expr(1)
  for dimension = #ranges, 1, -1 do
    local range = ranges[dimension]
    local count = ir.named(stmts, range.var.name .. "_count", affine.count(range))
    -- With no items the division is never reached, but a compiler would warn of a constant zero.
    if ir.integer(count) == 0 then return ir.range(item, 0, 0), walk.map(ranges, function(each)
      return ir.let(each.var, each.lo)
    end) end
    local position = dimension == 1 and ir.div(item, faster) or ir.rem(ir.div(item, faster), count)
    indices[dimension] = ir.let(range.var, ir.add(range.lo, ir.mul(position, range.step)))
    faster = ir.mul(faster, count)
  end
  return ir.range(item, 0, ir.named(stmts, "items", faster)), indices
end

---The serial loop over the running member's share of a loop, with its carries left as they are.
---@param loop Stmt
---@param league Stmt
---@param order Order
---@return Stmt[]
function distribute.own_share(loop, league, order)
  local stmts, group, like = {}, loop.group, { loc = loop.loc }
  if group.order and #group.index == #loop.ranges and #loop.ranges > 1 then
    local ranges = walk.map(loop.ranges, function(range, dimension)
      return distribute.share(stmts, range, group.index[dimension], ir.call("max", group.size[dimension], 1), order)
    end)
    return ir.append(stmts, ir.loop(ranges, loop.body, like))
  end
  local index, size = distribute.worker(group, league)
  if ir.integer(size) == 1 then return { ir.loop(loop.ranges, loop.body, like) } end
  local range, indices = linear(stmts, loop.ranges)
  local own = distribute.share(stmts, range, index, size, order)
  return ir.append(stmts, ir.loop({ own }, ir.append(indices, loop.body), like))
end

---@param op string
---@param scope string
---@param carry Carry
---@param parts Parts
---@param rank? integer
---@return Stmt[]
local function collective(op, scope, carry, parts, rank)
  local stmt = ir.stmt("collective", { op = op, scope = scope, carry = carry, rank = rank })
  return (walk.clone({ stmt }, carries.mapping(carry.parts, parts)))
end

---What `stmts` join into the scans, written to other parts, and nothing else that they do.
---@param stmts Stmt[]
---@param parts Substitution
---@return Stmt[]
local function contribution(stmts, parts)
  local declared = effects.of(stmts).declared
  return remove_dead_code((walk.clone(walk.map_stmts(stmts, function(stmt)
    local target = stmt.tag == "assign" and stmt.var or stmt.tag == "store" and stmt.place.buffer
    if target and not parts[target] and not (declared[target] and target.space ~= "argument") then return {} end
    if stmt.tag == "atomic" then return { stmt.result and ir.let(stmt.result) } end
    if stmt.tag == "check" or stmt.tag == "barrier" or effects.is_print(stmt) then return {} end
  end), parts)))
end

---Starts a worker's partial result of a carry.
---@param stmts Stmt[]
---@param carry Carry
---@param mapping Substitution
---@return Parts
local function private_parts(stmts, carry, mapping)
  local parts, declarations = carries.fresh(carry, "_part")
  ir.append(stmts, declarations, carries.reset(carry, parts))
  carries.mapping(carry.parts, parts, mapping)
  return parts
end

---All the members of a warp hold the same partial result, so only its last one may count.
---@param league Stmt
---@param carry Carry
---@param parts Parts
---@return Stmt
local function once_per_warp(league, carry, parts)
  local warp = league.team.warp
  return ir.when(ir.lt(ir.rem(league.member, warp), warp - 1), carries.reset(carry, parts))
end

---Runs `work`, in which each worker has a run of consecutive iterations, with the scans' variables at their prefixes.
---@param work Stmt[]
---@param scans Carry[]
---@param group Group
---@param league Stmt
---@return Stmt[]
local function scanned(work, scans, group, league)
  local stmts, mapping = {}, {}
  local privates = walk.map(scans, function(carry) return private_parts(stmts, carry, mapping) end)
  ir.append(stmts, contribution(work, mapping))
  -- Each worker goes on from its own prefix in a copy, so that the variable itself stays uniform.
  local running, totals = {}, {}
  local last = (group.origin == "warp" and league.team.warp or league.team.members) - 1
  for position, carry in ipairs(scans) do
    local parts = privates[position]
    local own, declarations = carries.fresh(carry, "_here")
    carries.mapping(carry.parts, own, running)
    ir.append(stmts, group.unit == "warp" and once_per_warp(league, carry, parts) or {},
      collective("scan", group.origin, carry, parts), declarations, carries.copy(own, carry.parts),
      carries.join(carry, own, parts))
    local total, more = carries.fresh(carry, "_total")
    ir.append(totals, more, carries.copy(total, own), collective("broadcast", group.origin, carry, total, last),
      carries.copy(carry.parts, total))
  end
  return ir.append(stmts, (walk.clone(work, running)), totals)
end

---A loop of one index as rounds of one iteration for each worker, which is how a strided scan must go.
---@param loop Stmt
---@param scans Carry[]
---@param league Stmt
---@return Stmt[]
function distribute.in_rounds(loop, scans, league)
  local range, round = loop.ranges[1], ir.var("round")
  local index, size = distribute.worker(loop.group, league)
  local work = { ir.when(ir.lt(range.var, range.hi), loop.body) }
  local body = ir.append({ ir.let(range.var, ir.add(round, ir.mul(index, range.step))) },
    #scans > 0 and scanned(work, scans, loop.group, league) or work)
  return { ir.loop({ ir.range(round, range.lo, range.hi, ir.mul(size, range.step)) }, body, { loc = loop.loc }) }
end

---One dealt loop. `distribute.annotated` must have seen it.
---@param loop Stmt
---@param league Stmt
---@param order Order used unless the group has its own
---@return Stmt[]
function distribute.loop(loop, league, order)
  order = loop.group.order or order
  if not uniformity.is_dealt(loop) then return distribute.own_share(loop, league, order) end
  local stmts, joins, mapping, scans = {}, {}, {}, {}
  for position, carry in ipairs(loop.carries or {}) do
    if carry.kind == "scan" then
      scans[#scans + 1] = carry
    else
      local parts = private_parts(stmts, carry, mapping)
      ir.append(joins, loop.replicated[position] and once_per_warp(league, carry, parts) or {},
        collective("reduce", loop.group.origin, carry, parts), carries.join(carry, carry.parts, parts))
    end
  end
  if #joins > 0 then loop = ir.with(loop, { body = (walk.clone(loop.body, mapping)) }) end
  local work = #scans == 0 and distribute.own_share(loop, league, order)
    or order == "strided" and not loop.uneven and distribute.in_rounds(loop, scans, league)
    or scanned(distribute.own_share(loop, league, "contiguous"), scans, loop.group, league)
  return ir.append(stmts, work, joins)
end

---The league with what `distribute.loop` needs to know of uniformity noted on its dealt loops. Their steps will be
---multiplied by the number of workers, so those that could then overflow are taken out.
---@param league Stmt
---@return Stmt
function distribute.annotated(league)
  local facts = uniformity.of(league)
  local function block(stmts)
    return walk.map(stmts, function(stmt)
      local copy = walk.map_stmt(stmt, nil, block)
      if uniformity.is_dealt(stmt) then
        copy.uneven = facts.operands[stmt] < uniformity.levels[stmt.group.origin]
        copy.replicated = walk.map(stmt.carries or {}, function(carry)
          return stmt.group.unit == "warp" and facts:of_name(carry) >= uniformity.WARP
        end)
      end
      if not stmt.group then return copy end
      return split.counted(copy, function(range)
        return not affine.has_small_step(range) or stmt.group.origin == "explicit" and ir.integer(range.step) ~= 1
      end)
    end)
  end
  return walk.map_stmt(league, nil, block)
end

---@param league Stmt
---@param order Order|fun(loop: Stmt): Order for the loops that leave it to the generator
---@return Stmt league with no group left in it
function distribute.league(league, order)
  league = distribute.annotated(league)
  return ir.with(league, {
    body = walk.map_stmts(league.body, function(stmt)
      if not stmt.group then return nil end
      return distribute.loop(stmt, league, type(order) == "function" and order(stmt) or order --[[@as Order]])
    end),
  })
end

return distribute
