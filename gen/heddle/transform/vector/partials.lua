-- The partial results of a vector reduction: a vector for each column of the loop, joined pairwise and then by halves,
-- in an order that depends on nothing but the schedule.
local carry = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local privatise = require("heddle.transform.loop.privatise")
local types = require("heddle.ir.types")
local vector = require("heddle.ir.vector")
local vectoriser = require("heddle.transform.vector.lanes")
local walk = require("heddle.ir.walk")

local partials = {}

---Runs statements about scalar parts on vectors that stand for them.
---@param stmts Stmt[]
---@param wide Substitution
---@param lanes integer
---@param mask_bytes integer
---@return Stmt[]
local function in_lanes(stmts, wide, lanes, mask_bytes)
  local options = { lanes = lanes, mask_bytes = mask_bytes, private_parts = wide, tuning = vectoriser.UNTUNED }
  return (vectoriser.vectorise(stmts, ir.range(ir.var("lane"), 0, lanes), options))
end

---@param carries Carry[]
---@param mapping Mapping
---@param stmts Stmt[] gets the declarations, each at its identity
---@return Substitution[] sets the vector for each part, in each column of each row
function partials.declare(carries, mapping, stmts)
  local parts, sets, copies = privatise.parts(carries), {}, mapping.columns * (mapping.rows or 1)
  local count = mapping.screened and 1 or copies
  for copy = 1, count do
    sets[copy] = vectoriser.widen_parts(parts, mapping, count > 1 and "_lanes" .. copy or "_lanes")
    ir.append(stmts, walk.map(parts, function(part) return ir.declare(sets[copy][part]) end))
    ir.append(stmts, in_lanes(privatise.reset(carries, {}), sets[copy], mapping.lanes, mapping.mask_bytes))
  end
  for copy = count + 1, copies do sets[copy] = sets[1] end
  return sets
end

---@param carries Carry[]
---@param into Substitution
---@param from Substitution
---@param lanes integer
---@param mask_bytes integer
---@return Stmt[]
local function join_vectors(carries, into, from, lanes, mask_bytes)
  if lanes == 1 then return privatise.join(carries, into, from) end
  local others, wide = privatise.copies(carries, ""), {}
  for part, other in pairs(others) do wide[part], wide[other] = into[part], from[part] end
  return in_lanes(privatise.join(carries, {}, others), wide, lanes, mask_bytes)
end

---Where two vectors in step each update their own minimum or maximum, one takes both, with one test for NaN.
---@param stmts Stmt[]
---@param carries Carry[]
---@param sets Substitution[]
---@param bytes integer of the vectors that gain
---@return Stmt[]
function partials.with_extrema_paired(stmts, carries, sets, bytes)
  local carry_of, result = {}, {}
  for _, of in ipairs(carries) do
    for _, set in ipairs((of.op == "min" or of.op == "max") and sets or {}) do carry_of[set[of.parts[1]]] = of end
  end
  local function updated(stmt)
    local of = stmt and stmt.tag == "assign" and carry_of[stmt.var]
    local is_plain = of and stmt.value.name == of.op and stmt.value[1].var == stmt.var
      and not effects.mentions(stmt.value[2], carry_of)
    return is_plain and stmt.var.type.class == "float" and stmt.var.type.bytes == bytes and of
  end
  for _, stmt in ipairs(stmts) do
    local of, last = updated(stmt), result[#result]
    if of and updated(last) == of then
      local var = last.var
      result[#result] = ir.set(var, ir.typed(of.op .. "_with_two", var.type, var, last.value[2], stmt.value[2]))
    else
      result[#result + 1] = stmt
    end
  end
  return result
end

---Joins all the lanes of all the sets into the parts themselves.
---@param carries Carry[]
---@param mapping Mapping
---@param sets Substitution[]
---@return Stmt[]
function partials.join(carries, mapping, sets)
  local parts, stmts, gap = privatise.parts(carries), {}, 1
  if #parts == 0 then return stmts end
  while gap < #sets and not mapping.screened do
    for column = 1, #sets - gap, 2 * gap do
      ir.append(stmts, join_vectors(carries, sets[column], sets[column + gap], mapping.lanes, mapping.mask_bytes))
    end
    gap = 2 * gap
  end
  local whole, lanes = sets[1], mapping.lanes
  while lanes > 1 do
    lanes = lanes // 2
    local halves = walk.map({ "_low", "_high" }, function(suffix, which)
      local half = lanes == 1 and privatise.copies(carries, suffix)
        or vectoriser.widen_parts(parts, { lanes = lanes, mask_bytes = mapping.mask_bytes }, suffix .. lanes)
      for _, part in ipairs(parts) do
        ir.append(stmts, ir.declare(half[part]), carry.each_element({ half[part], whole[part] }, function(to, from)
          local value = vector.half(from, which)
          return ir.set(to, to.type == types.bool and ir.cast(types.bool, value) or value)
        end))
      end
      return half
    end)
    ir.append(stmts, join_vectors(carries, halves[1], halves[2], lanes, mapping.mask_bytes))
    whole = halves[1]
  end
  return ir.append(stmts, privatise.join(carries, {}, whole))
end

return partials
