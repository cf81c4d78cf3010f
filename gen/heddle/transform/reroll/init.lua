-- Loop rerolling, for the reader of a finished function: statements that repeat with evenly stepped offsets become a
-- loop, which the compiler is told to unroll again. So the same statements run, in the same order.
local arrays = require("heddle.transform.reroll.arrays")
local copies = require("heddle.transform.reroll.copies")
local effects = require("heddle.ir.effects")
local forward = require("heddle.transform.reroll.forward")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

-- HD_UNROLLED writes out no more copies than the most.
local FEWEST_COPIES, MOST_COPIES, LONGEST_PERIOD = 3, 64, 48

---A list of statements, and what has been worked out about it so far.
---@class RerolledBlock
---@field stmts Stmt[]
---@field kinds any[] copies agree in these, which are quick to compare
---@field sizes integer[] and in these
---@field signatures Signature[]
---@field is_rerolled? boolean it is the body of a new loop
---@field last_uses? table<Var|Buffer, integer>
local Block = {}
Block.__index = Block

---@param position integer
---@return Signature
function Block:signature(position)
  self.signatures[position] = self.signatures[position] or copies.signature(self.stmts[position])
  return self.signatures[position]
end

---Whether what a statement declares is used after a position.
---@param position integer
---@param last integer
---@return boolean
function Block:outlives(position, last)
  local stmt = self.stmts[position]
  local name = stmt.tag == "let" and stmt.var or stmt.buffer
  if not name then return false end
  if not self.last_uses then
    self.last_uses = {}
    for at, each in ipairs(self.stmts) do
      for _, used in ipairs(effects.of({ each }).free) do self.last_uses[used] = at end
    end
  end
  return (self.last_uses[name] or 0) > last
end

---@class Repetition
---@field period integer statements in each copy
---@field count integer of copies
---@field steps Affine[][] for each of those statements
---@field saving integer in lines

---The copies of the statements from a position on. Each statement is followed through them all before the next is, so
---that most periods fail at once.
---@param first integer
---@param period integer
---@return Repetition?
function Block:repeat_at(first, period)
  local fewest = self.is_rerolled and 2 * period == #self.stmts and 2 or FEWEST_COPIES
  local count = math.min(MOST_COPIES, (#self.stmts - first + 1) // period)
  if count < fewest then return nil end
  local last = first + (fewest - 1) * period - 1
  for own = first, last do
    if self.kinds[own] ~= self.kinds[own + period] or self.sizes[own] ~= self.sizes[own + period] then return nil end
  end
  for own = first, last do
    if self:signature(own).shape ~= self:signature(own + period).shape then return nil end
  end
  local steps, originals, lines = {}, {}, 0
  for own = first, first + period - 1 do
    if count < fewest or self:outlives(own, first + period - 1) then return nil end
    local signature, own_steps = self:signature(own), {}
    for copy = 1, count - 1 do
      local other = own + copy * period
      originals[copy] = originals[copy] or {}
      if self:outlives(other, first + (copy + 1) * period - 1)
        or not copies.follows(self:signature(other), signature, copy, own_steps, originals[copy]) then
        count = copy
        break
      end
    end
    steps[#steps + 1], lines = own_steps, lines + signature.lines
  end
  return count >= fewest and { period = period, count = count, steps = steps, saving = (count - 1) * lines } or nil
end

---The repeat from a position on that saves most.
---@param first integer
---@return Repetition?
function Block:best_repeat(first)
  local best
  for period = 1, math.min(LONGEST_PERIOD, (#self.stmts - first + 1) // 2) do
    local found = self.kinds[first] == self.kinds[first + period] and self:repeat_at(first, period)
    if found and found.saving > (best and best.saving or 0) then best = found end
  end
  return best
end

---@param stmt Stmt
---@return any
local function kind_of(stmt)
  if stmt.var then return stmt.tag == "let" and stmt.var.name or stmt.var end
  return stmt.place and stmt.place.buffer.name or stmt.operation or stmt.tag
end

---@param stmt Stmt
---@return integer statements in its blocks and their loops
local function size_of(stmt)
  local size = 0
  for _, block in ipairs(walk.blocks(stmt)) do
    for _, inner in ipairs(block) do size = size + 1 + (inner.body and size_of(inner) or 0) end
  end
  return size
end

---@param stmts Stmt[]
---@param names string[] for the indices of new loops, from the outside in
---@param is_rerolled? boolean
---@return Stmt[]
local function rerolled(stmts, names, is_rerolled)
  local block = setmetatable({
    stmts = stmts, kinds = walk.map(stmts, kind_of), sizes = walk.map(stmts, size_of), signatures = {},
    is_rerolled = is_rerolled,
  }, Block)
  local result, position = {}, 1
  while stmts[position] do
    local stmt, found = stmts[position], block:best_repeat(position)
    if found then
      local index = ir.var(names[1])
      local body = walk.map(found.steps, function(steps, at)
        return copies.numbered(stmts[position + at - 1], steps, index)
      end)
      body = rerolled(body, names[2] and { table.unpack(names, 2) } or names, true)
      stmt = ir.with(ir.loop({ ir.range(index, 0, found.count) }, body, { loc = stmt.loc }), { unroll = true })
    elseif stmt.body or stmt.yes then
      stmt = walk.map_stmt(stmt, nil, function(inner) return rerolled(inner, names) end)
    end
    table.insert(result, stmt)
    position = position + (found and found.period * found.count or 1)
  end
  return result
end

---Whether a register tile has as many sums as there are registers. It then spills, and how much depends on the exact
---text that the compiler is given.
---@param stmts Stmt[]
---@param members Members
---@param registers integer
---@return boolean
local function spills(stmts, members, registers)
  local firsts = {}
  for _, group in pairs(members) do firsts[group[1]] = group[1].type.lanes and #group >= registers or nil end
  return walk.find(stmts, function(stmt) return stmt.tag == "assign" and firsts[stmt.var] end) ~= nil
end

---@param stmts Stmt[] flattened
---@param registers integer for vectors
---@return Stmt[]
return function(stmts, registers)
  -- Repetition that keep their variables to themselves go first, as they need no arrays.
  local rolled = rerolled(forward(stmts), { "e", "f" })
  local gathered, members = arrays.gather(rolled)
  if not next(members) then return rolled end
  if spills(rolled, members, registers) then return stmts end
  return arrays.scatter(rerolled(gathered, { "r", "c", "e" }), members)
end
