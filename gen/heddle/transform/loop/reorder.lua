-- Reordering nests: finding the loops whose order is free, merging those that are perfectly nested, and sorting
-- their ranges so that the innermost moves least through memory.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local carry = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local reorder = {}

-- A shorter loop does better as straight code.
local FEWEST_COUNTED = 128

---@param loop Stmt
---@return boolean
function reorder.scans(loop)
  for _, of in ipairs(loop.carries or {}) do
    if of.kind == "scan" then return true end
  end
  return false
end

---Whether the iterations of a loop may run in any order.
---@param loop Stmt
---@return boolean
function reorder.is_free(loop)
  return loop.tag == "loop" and loop.independent and not loop.group and not reorder.scans(loop) or false
end

---Whether `var` picks one subscript of `place`, which is then another element for each of its values.
---@param place Expr
---@param var Var
---@param varying table<Var|Buffer, boolean>
---@return boolean
local function singles_out(place, var, varying)
  for _, subscript in ipairs(place) do
    local form, others_fixed = affine.of(subscript), true
    for _, term in ipairs(form.terms) do
      others_fixed = others_fixed and (term.atom.var == var or not effects.mentions(term.atom, varying))
    end
    if others_fixed and affine.factor(form, var) ~= 0 then return true end
  end
  return false
end

---Whether a serial loop's iterations provably never meet: each writes its own elements, and reads no other's.
---@param loop Stmt
---@return boolean
function reorder.never_meet(loop)
  local facts, list = effects.of(loop.body), accesses.of(loop.body)
  if facts.escapes or facts.opaque or #list > 200 then return false end
  for _, name in ipairs(facts.free) do
    if name.tag == "var" and facts.written[name] then return false end
  end
  local varying = setmetatable(effects.of({ loop }).declared, { __index = facts.written })
  for _, write in ipairs(list) do
    local buffer = write.place.buffer
    if write.write and (buffer.inner or not facts.declared[buffer]) then
      for _, range in ipairs(loop.ranges) do
        if buffer.inner or not singles_out(write.place, range.var, varying) then return false end
      end
      for _, other in ipairs(list) do
        local related = aliasing.may_share(buffer, other.place.buffer)
        local same = #other.place == #write.place and other.place.buffer.flat == buffer.flat
        for dimension = 1, related and same and #write.place or 0 do
          same = same and affine.difference(write.place[dimension], other.place[dimension]) == 0
        end
        if related and not same then return false end
      end
    end
  end
  return true
end

---@param loop Stmt
---@return string
local function carried(loop)
  local ids = {}
  for _, of in ipairs(loop.carries or {}) do ids[#ids + 1] = of.op .. of.parts[1].id end
  table.sort(ids)
  return table.concat(ids, ",")
end

---Marks the serial loops that are provably independent, and merges independent loops that are perfectly nested.
---@param stmts Stmt[]
---@return Stmt[]
function reorder.merge(stmts)
  return walk.map_stmts(stmts, function(loop)
    if loop.tag ~= "loop" or loop.group then return nil end
    if not loop.independent and carried(loop) == "" and reorder.never_meet(loop) then
      loop = ir.with(loop, { independent = true })
    end
    local code, comments = {}, {}
    for _, stmt in ipairs(loop.body) do table.insert(stmt.tag == "comment" and comments or code, stmt) end
    local inner = #code == 1 and code[1]
    if not (inner and reorder.is_free(loop) and reorder.is_free(inner) and carried(loop) == carried(inner)) then
      return loop
    end
    local indices, rectangular = {}, true
    for _, range in ipairs(loop.ranges) do indices[range.var] = true end
    walk.values(inner, function(bound)
      rectangular = rectangular and effects.harmless(bound) and not effects.mentions(bound, indices)
    end)
    if not rectangular then return loop end
    return ir.with(loop, { ranges = ir.append({}, loop.ranges, inner.ranges), body = ir.append(comments, inner.body) })
  end)
end

---The positions of a loop's ranges, from the one that moves most through memory to the one that moves least. Stores
---count double.
---@param loop Stmt
---@return integer[]
function reorder.by_layout(loop)
  if #loop.ranges == 1 then return { 1 } end
  local list, definitions = accesses.of(loop.body), effects.definitions(loop.body)
  local movement = walk.map(loop.ranges, function(range)
    local sum = 0
    for _, access in ipairs(list) do
      local distance = math.min(accesses.distance(access.place, range.var, definitions), 2.0 ^ 60)
      -- An access that stays put is worth little: what matters is that the others run along their rows.
      sum = sum + (access.write and 2 or 1) * math.log(distance == 0 and 4 or distance)
    end
    return sum
  end)
  local order = walk.map(loop.ranges, function(_, position) return position end)
  table.sort(order, function(a, b)
    if math.abs(movement[a] - movement[b]) > 1e-6 then return movement[a] > movement[b] end
    return a < b
  end)
  return order
end

---@param loop Stmt
---@param order integer[] positions of its ranges, outermost first
---@return Stmt
function reorder.apply(loop, order)
  return ir.with(loop, { ranges = walk.map(order, function(position) return loop.ranges[position] end) })
end

---The variables to which a loop only adds integers, and its body with those additions cut down to their terms.
---@param loop Stmt
---@param barred table<Var|Buffer, boolean>
---@return Var[] counts, Stmt[] terms
local function counts_of(loop, barred)
  local own, counts, is_count = effects.of(loop.body).declared, {}, {}
  local terms = walk.map_stmts(loop.body, function(stmt)
    local var, sum = stmt.var, stmt.tag == "assign" and stmt.value
    if not (sum and sum.op == "+" and sum[1].var == var) or own[var] or barred[var] then return nil end
    if not types.is_integer(sum.type) or sum.type.bytes < 4 then return nil end
    if not is_count[var] then is_count[var], counts[#counts + 1] = true, var end
    return ir.let(ir.var("term", sum.type), sum[2])
  end)
  for _, name in ipairs(effects.of({ ir.with(loop, { body = terms }) }).free) do
    if is_count[name] then return {}, terms end
  end
  return counts, terms
end

---Makes reductions of the long inner loops that only count, since integers add up alike in any order.
---@param loop Stmt independent
---@return Stmt
function reorder.with_counts_free(loop)
  local barred = {}
  walk.stmts({ loop }, function(stmt)
    for _, of in ipairs(stmt.carries or {}) do
      for _, part in ipairs(of.parts) do barred[part] = true end
    end
  end)
  return ir.with(loop, { body = walk.map_stmts(loop.body, function(inner)
    if inner.tag ~= "loop" or inner.independent or inner.group or #(inner.carries or {}) > 0 then return nil end
    local indices, trips = {}, 1.0
    for _, range in ipairs(inner.ranges) do
      if effects.mentions(ir.add(range.lo, ir.add(range.hi, range.step)), indices) then return nil end
      indices[range.var], trips = true, trips * (affine.trips(range) or FEWEST_COUNTED)
    end
    if trips < FEWEST_COUNTED then return nil end
    local counts, terms = counts_of(inner, barred)
    if #counts == 0 or not reorder.never_meet(ir.with(inner, { body = terms })) then return nil end
    local carries = walk.map(counts, function(var) return carry.builtin("reduce", "+", var) end)
    return ir.with(inner, { independent = true, carries = carries })
  end) })
end

---Marks as independent the inner loops that would be so but for atomics, whose order a parallel loop leaves open.
---@param loop Stmt independent
---@return Stmt
function reorder.with_atomics_free(loop)
  return ir.with(loop, { body = walk.map_stmts(loop.body, function(inner)
    if inner.tag ~= "loop" or inner.independent or inner.group or #(inner.carries or {}) > 0 then return nil end
    local updated, op = {}, nil
    local operands = walk.map_stmts(inner.body, function(stmt)
      local commutes = stmt.tag == "atomic" and not (stmt.result or stmt.expected) and stmt.op ~= "exchange"
      if not (commutes and stmt.place.buffer.array and stmt.op == (op or stmt.op)) then return nil end
      updated[#updated + 1], op = stmt.place.buffer, stmt.op
      return walk.map({ stmt.value, table.unpack(stmt.place) }, function(operand)
        return ir.let(ir.var("operand", operand.type), operand)
      end)
    end)
    if not op or not reorder.never_meet(ir.with(inner, { body = operands })) then return nil end
    for _, access in ipairs(accesses.of(operands)) do
      if aliasing.meets_any(access.place.buffer, updated) then return nil end
    end
    return ir.with(inner, { independent = true })
  end) })
end

return reorder
