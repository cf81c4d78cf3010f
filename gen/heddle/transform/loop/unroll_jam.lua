-- Unroll-and-jam: several iterations of an independent loop run in step, statement by
-- statement. What they share is written once, and inner loops that they run alike are fused. Every instance's value is
-- computed before any is stored, so instances may overlap, as long as the body has no atomic and no divergent control.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local lockstep = require("heddle.transform.loop.lockstep")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

---@class Jam
---@field variation Variation
---@field instances Substitution[]
local Jam = {}
Jam.__index = Jam

---@param stmt Stmt
---@return boolean
function Jam:shares(stmt)
  if stmt.tag == "atomic" or stmt.tag == "intrinsic" then return false end
  local shared = not self.variation.changing[stmt.var or stmt.buffer]
  walk.values(stmt, function(expr) shared = shared and self.variation:uniform(expr) end)
  return shared
end

---@param stmt Stmt
---@return Stmt[]
function Jam:copies(stmt)
  return walk.map(self.instances, function(names) return walk.clone_into({ stmt }, names)[1] end)
end

---@param stores Stmt[]
---@return Stmt[]
local function values_first(stores)
  local values = {}
  for position, store in ipairs(stores) do
    if walk.contains(store.value, function(expr) return expr.tag == "load" end) then
      local value = ir.var("value", store.value.type)
      values[#values + 1] = ir.let(value, store.value)
      stores[position] = ir.with(store, { value = ir.expr(value) })
    end
  end
  return ir.append(values, stores)
end

---@param loop Stmt
---@return Carry[]
function Jam:carries(loop)
  local carries = {}
  for _, carry in ipairs(loop.carries) do
    local alone = ir.loop({}, {}, { carries = { carry } })
    for _, copy in ipairs(self.variation.changing[carry.parts[1]] and self:copies(alone) or { alone }) do
      carries[#carries + 1] = copy.carries[1]
    end
  end
  return carries
end

---One loop for all instances, which ends with the last of theirs.
---@param loop Stmt
---@return Stmt[]
function Jam:to_furthest(loop)
  local range, stmts, hi = loop.ranges[1], {}, nil
  for _, names in ipairs(self.instances) do
    local own = walk.substitute(range.hi, names)
    hi = hi and ir.call("max", hi, own) or own
  end
  range = ir.range(range.var, range.lo, ir.named(stmts, range.var.name .. "_furthest", hi), range.step)
  return ir.append(stmts, ir.with(loop, { ranges = { range }, body = self:block(loop.body) }))
end

---The copies of an `if` that few vectors enter, behind one test of all their masks.
---@param stmt Stmt
---@return Stmt?
function Jam:behind_one_test(stmt)
  local rare = stmt.partial and #stmt.yes == 0 and stmt.condition.op == "!" and stmt.condition[1]
  local mask = rare and rare.operation == "rarely" and rare[1].operation == "any_lane" and rare[1][1]
  if not (mask and effects.harmless(mask)) or self:shares(stmt) then return nil end
  local all
  for _, names in ipairs(self.instances) do
    all = all and ir.binary("|", all, walk.substitute(mask, names)) or walk.substitute(mask, names)
  end
  local is_usual = ir.unary("!", ir.intrinsic("rarely", ir.intrinsic("any_lane", all)))
  return ir.with(stmt, { condition = is_usual, no = self:copies(stmt) })
end

---Whether statements only add products to several sums of each copy's own, as the parts of a complex product do.
---@param stmts Stmt[]
---@return boolean
function Jam:only_accumulates(stmts)
  for _, stmt in ipairs(stmts) do
    if stmt.tag ~= "assign" or stmt.value.name ~= "madd" or not self.variation.changing[stmt.var] then return false end
  end
  return #stmts > 1
end

---@param stmts Stmt[]
---@return Stmt[]
function Jam:block(stmts)
  local result = {}
  if self:only_accumulates(stmts) then
    -- Copy by copy, so that a row's operands soon leave their registers.
    for _, names in ipairs(self.instances) do ir.append(result, walk.clone_into(stmts, names)) end
    return result
  end
  for _, stmt in ipairs(stmts) do
    local range = stmt.overruns and self.variation.divergent[stmt] and stmt.ranges[1]
    local rare = self:behind_one_test(stmt)
    if rare then
      ir.append(result, rare)
    elseif range and self.variation:uniform(range.lo) and self.variation:uniform(range.step) then
      ir.append(result, self:to_furthest(stmt))
    elseif self.variation.divergent[stmt] and lockstep.applies(stmt) then
      ir.append(result, lockstep.jam(stmt, self.instances))
    elseif self.variation.divergent[stmt] or not self:shares(stmt) then
      ir.append(result, stmt.tag == "store" and values_first(self:copies(stmt)) or self:copies(stmt))
    else
      local fused = walk.map_stmt(stmt, nil, function(inner) return self:block(inner) end)
      fused.carries = stmt.carries and self:carries(stmt)
      result[#result + 1] = fused
    end
  end
  return result
end

---Each instance gives the indices their values, and each carried part a copy of its own.
---@param body Stmt[]
---@param instances Substitution[]
---@param is_cloned_later? boolean so that the result may declare the body's own names
---@return Stmt[]
return function(body, instances, is_cloned_later)
  local own = {}
  for name in pairs(instances[1]) do own[#own + 1] = name end
  local copies = walk.map(instances, function(names) return setmetatable({}, { __index = names }) end)
  if #instances == 1 then return walk.clone_into(body, copies[1]) end
  local self = setmetatable({ variation = variation(body, nil, own), instances = copies }, Jam)
  return is_cloned_later and self:block(body) or (walk.clone(self:block(body)))
end
