-- A collective as plain serial code, for targets on which one thread can see what every member holds.
local carries = require("heddle.ir.carry")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local exchange = {}

---A buffer with room for `count` copies of a variable or fixed array, the copy's number first.
---@param part Var|Buffer
---@param count integer
---@param space Space
---@return Buffer
function exchange.widened(part, count, space)
  return ir.buffer {
    name = part.name, element = part.element or part.type, space = space,
    extents = { count, table.unpack(part.extents or {}) }, lows = { 0, table.unpack(part.lows or {}) },
  }
end

---Copies between `parts` and copy number `slot` of their widened buffers.
---@param parts Parts
---@param wide Buffer[]
---@param slot Operand
---@param direction "fetch"|"deposit"
---@return Stmt[]
function exchange.move(parts, wide, slot, direction)
  local stmts = {}
  for position, part in ipairs(parts) do
    ir.append(stmts, carries.each_element({ part }, function(own)
      local kept = ir.load(wide[position], { slot, table.unpack(own) })
      return direction == "fetch" and ir.set(own, kept) or ir.set(kept, own)
    end))
  end
  return stmts
end

---Reserves the total at a scan's place, and joins the base that it gets into every slot.
---@param stmt Stmt
---@param total Parts
---@param each_slot fun(body: fun(slot: Var): Stmt[]): Stmt
---@param wide Buffer[]
---@return Stmt[]
local function reservation(stmt, total, each_slot, wide)
  local base, type = ir.var("base", stmt.place.type), total[1].type
  return {
    ir.stmt("atomic", {
        op = "add", result = base, place = stmt.place, value = ir.cast(base.type, total[1] --[[@as Var]]),
      }),
    each_slot(function(slot)
      local kept = ir.load(wide[1], { slot })
      return { ir.set(kept, carries.apply("+", ir.cast(type, base), kept)) }
    end),
  }
end

---The slot that a broadcast takes its value from. As in a GPU's warp, a rank that is too large wraps round.
---@param stmt Stmt
---@param first Operand
---@param count integer
---@return Expr
function exchange.source(stmt, first, count)
  return ir.add(first, ir.call("mod", stmt.rank, count))
end

---Replaces what members `first` to `first + count - 1` have put in `wide` by what the collective gives them.
---@param stmt Stmt
---@param wide Buffer[] one for each part
---@param first Operand
---@param count integer
---@return Stmt[]
function exchange.collective(stmt, wide, first, count)
  local carry = stmt.carry
  local total, stmts = carries.fresh(carry, "_all")
  local function each_slot(body)
    local slot = ir.var("member")
    return ir.loop({ ir.range(slot, first, ir.add(first, count)) }, body(slot))
  end
  if stmt.op == "broadcast" then
    ir.append(stmts, exchange.move(total, wide, exchange.source(stmt, first, count), "fetch"))
  else
    ir.append(stmts, carries.reset(carry, total), each_slot(function(slot)
      local own, body = carries.fresh(carry, "_own")
      return ir.append(body, exchange.move(own, wide, slot, "fetch"),
        stmt.op == "scan" and exchange.move(total, wide, slot, "deposit") or {}, carries.join(carry, total, own))
    end))
  end
  if stmt.op == "scan" then return ir.append(stmts, stmt.place and reservation(stmt, total, each_slot, wide) or {}) end
  return ir.append(stmts, each_slot(function(slot) return exchange.move(total, wide, slot, "deposit") end))
end

---@param stmt Stmt a collective
---@param count integer
---@param space Space
---@return Buffer[]
function exchange.slots(stmt, count, space)
  return walk.map(stmt.carry.parts, function(part) return exchange.widened(part, count, space) end)
end

return exchange
