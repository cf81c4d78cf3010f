-- Updates that commute: arrays that a nest touches only through atomics of one kind, whose results it does not use, and
-- `reduce` arrays of integers, which such atomics can stand for.
local aliasing = require("heddle.analysis.aliasing")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local updates = {}

---The operator that joins two partial results of each atomic.
updates.JOINS = { add = "+", min = "min", max = "max", ["and"] = "&", ["or"] = "|", xor = "^" }

---@param stmts Stmt[]
---@param buffer Buffer
---@return integer
local function count_accesses(stmts, buffer)
  local count = 0
  walk.exprs(stmts, function(expr)
    if expr.tag == "load" and aliasing.may_share(expr.buffer, buffer) then count = count + 1 end
  end)
  return count
end

---The one atomic that is all that a body does with a buffer, and with whatever may be the same memory.
---@param body Stmt[]
---@param buffer Buffer
---@return string? op
function updates.atomic_of(body, buffer)
  local op, count = nil, 0
  walk.stmts(body, function(stmt)
    if stmt.tag == "atomic" and stmt.place.buffer == buffer and not stmt.result and stmt.op == (op or stmt.op) then
      op, count = stmt.op, count + 1
    end
  end)
  return updates.JOINS[op] and count == count_accesses(body, buffer) and op or nil
end

---@param store Stmt
---@return Stmt? atomic
local function as_atomic(store)
  local value = store.value
  if #value ~= 2 or value.tag == "load" or ir.key(value[1]) ~= ir.key(store.place) then return nil end
  local joined, operand = value.op or value.name, value[2]
  if joined == "-" then joined, operand = "+", ir.unary("-", operand) end
  for op, join in pairs(updates.JOINS) do
    if join == joined then return ir.stmt("atomic", { op = op, place = store.place, value = operand, loc = store.loc }) end
  end
end

---A nest that reduces into an array of integers, as one that updates it atomically. Integers take any order.
---@param nest Stmt
---@param buffer Buffer
---@return Stmt?
function updates.as_atomics(nest, buffer)
  if not types.is_integer(buffer.element) or buffer.element.bytes < 4 then return nil end
  local is_alone = true
  local result = walk.map_stmts({ nest }, function(stmt)
    if stmt.tag == "store" and stmt.place.buffer == buffer then return as_atomic(stmt) end
    local kept = {}
    for _, of in ipairs(stmt.carries or {}) do
      if of.parts[1] ~= buffer then table.insert(kept, of) else is_alone = is_alone and #of.parts == 1 end
    end
    return stmt.carries and ir.with(stmt, { carries = kept })
  end)[1]
  return is_alone and updates.atomic_of(result.body, buffer) and result or nil
end

return updates
