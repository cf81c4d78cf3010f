-- An `argmin` or `argmax` may take its candidates in any order, so each comparison also breaks a tie by position. One
-- that is known to run in order needs no such test: the earlier candidate stays.
local carry = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local NO_BETTER = { argmin = ">=", argmax = "<=" }

---Whether the last two statements start a search from nothing.
---@param stmts Stmt[]
---@param search Carry
---@param range Range
---@return boolean
local function starts_afresh(stmts, search, range)
  local best, position = stmts[#stmts - 1], stmts[#stmts]
  if not (best and best.var == search.parts[1] and position.var == search.parts[2]) then return false end
  local worst = carry.identity(search.op:sub(4), best.var.type --[[@as Scalar]])
  return best.value ~= nil and ir.key(best.value) == ir.key(worst)
    and position.value ~= nil and ir.key(position.value) == ir.key(range.hi)
end

---@param loop Stmt
---@param search Carry
---@return Stmt[]? body
local function without_ties(loop, search)
  local body, best = ir.append({}, loop.body), search.parts[1] --[[@as Var]]
  local test, update, moved = table.unpack(body, #body - 2)
  local is_plain = test and test.tag == "let" and update.var == best and update.value.tag == "select"
    and update.value[1].var == test.var and moved.var == search.parts[2] and moved.value.tag == "select"
    and moved.value[2].var == loop.ranges[1].var
  if not is_plain or effects.of({ table.unpack(body, 1, #body - 3) }).written[best] then return nil end
  local better = ir.unary("!", ir.binary(NO_BETTER[search.op], update.value[2], best))
  if best.type.class == "float" then better = ir.both(better, ir.eq(best, best)) end
  body[#body - 2] = ir.with(test, { value = better })
  return body
end

---Whether a search's position can be as narrow as its candidates, and so cost no lanes.
---@param search Carry
---@param range Range
---@return boolean
local function is_narrow(search, range)
  local lo, hi, stop = ir.integer(range.lo), ir.integer(range.hi), range.hi.var
  if lo == 0 and stop and stop.natural then hi = stop.below end
  return search.parts[1].type.bytes <= 4 and lo and hi and 0 <= lo and lo <= hi and hi <= 1 << 31 or false
end

---@param stmts Stmt[]
---@param runs_in_order fun(loop: Stmt): boolean
---@return Stmt[]
local function ordered(stmts, runs_in_order)
  local result, narrowed = {}, {}
  for at, written in ipairs(stmts) do
    if next(narrowed) then
      written = walk.map_exprs({ written }, function(expr) return narrowed[expr.var] end)[1]
    end
    local stmt = walk.map_stmt(written, nil, function(inner) return ordered(inner, runs_in_order) end)
    local search = stmt.ranges and #stmt.ranges == 1 and #(stmt.carries or {}) == 1 and stmt.carries[1]
    local body = search and NO_BETTER[search.op] and runs_in_order(stmt)
      and starts_afresh(result, search, stmt.ranges[1]) and without_ties(stmt, search)
    if search and body then
      -- The first candidate wins even if it is no better than none.
      local range, position = stmt.ranges[1], search.parts[2]
      result[#result] = ir.let(position, ir.call("min", range.lo, range.hi))
      if is_narrow(search, range) and not effects.of({ table.unpack(stmts, at + 1) }).written[position] then
        local narrow = ir.var(position.name, types.i32)
        result[#result], narrowed[position] = ir.let(narrow, ir.cast(types.i32, range.lo)), ir.cast(types.i64, narrow)
        body[#body] = ir.set(narrow, ir.select(body[#body].value[1], ir.cast(types.i32, range.var), narrow))
      end
      stmt = ir.with(stmt, { body = body, independent = false, carries = false })
    end
    result[#result + 1] = stmt
  end
  return result
end

---@param stmts Stmt[]
---@param runs_in_order? fun(loop: Stmt): boolean all do by default
---@return Stmt[]
return function(stmts, runs_in_order)
  local function searches(stmt) return stmt.carries and stmt.carries[1] and NO_BETTER[stmt.carries[1].op] end
  return walk.find(stmts, searches) and ordered(stmts, runs_in_order or function() return true end) or stmts
end
