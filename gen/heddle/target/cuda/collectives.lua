-- Turns a league's barriers and collectives into calls of runtime/hd_gpu_team.cuh.
local carry = require("heddle.ir.carry")
local ir = require("heddle.ir")
local State = require("heddle.target.cuda.state")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---Adds to each member's exclusive sum a base that the first reserves with one atomic.
---@param stmt Stmt
---@param state State
---@param total Var
---@param rank Expr
---@param size integer
---@return Stmt[]
local function reserve(stmt, state, total, rank, size)
  local part, type = state.parts[1] --[[@as Var]], stmt.place.type
  local base, old = ir.var("base", type), ir.var("old", type)
  local amount = ir.cast(type, ir.native(part.type, "%s." .. state.fields[part], total))
  local add = ir.stmt("atomic", { op = "add", place = stmt.place, value = amount, result = old, loc = stmt.loc })
  local shared = ir.cast(part.type, ir.native(type, ("hd_broadcast<%d>(%%s, 0)"):format(size), base))
  return {
    ir.let(base, 0), ir.when(ir.eq(rank, 0), { add, ir.set(base, old) }),
    ir.set(part, carry.apply("+", shared, ir.expr(part))),
  }
end

---@param entry Entry
---@param stmt Stmt
---@param league Stmt
---@param size integer
---@return Stmt[]
local function collective(entry, stmt, league, size)
  local state = entry:state { stmt.carry }
  local mine, stmts = state:pack("mine")
  if stmt.op == "reduce" then
    ir.append(stmts, ir.set(mine, ir.native(state.type, ("hd_reduce<%d>(%%s)"):format(size), mine)))
  elseif stmt.op == "broadcast" then
    local from = ir.call("mod", ir.cast(types.i64, stmt.rank), size)
    ir.append(stmts, ir.set(mine, ir.native(state.type, ("hd_broadcast<%d>(%%s, %%s)"):format(size), mine, from)))
  elseif stmt.place then
    local total = ir.var("total", state.type)
    local call = State.update(("%%s = hd_scan<%d>(%%s);"):format(size), total, mine)
    ir.append(stmts, ir.let(total), ir.with(call, { writes = { total, mine } }), state:unpack(mine))
    return ir.append(stmts, reserve(stmt, state, total, ir.rem(league.member, size), size))
  else
    ir.append(stmts, State.update(("hd_scan<%d>(%%s);"):format(size), mine))
  end
  return ir.append(stmts, state:unpack(mine))
end

---@param entry Entry
---@param league Stmt
---@param body Stmt[] with no dealt loop left
---@return Stmt[]
return function(entry, league, body)
  local may_fail = entry:may_fail()
  body = walk.map_stmts(body, function(stmt)
    -- A member that has failed a check is gone, and the others may be waiting for what it would have stored.
    if stmt.tag == "while" and may_fail and walk.find(stmt.body, function(inner) return inner.scope end) then
      local build = may_fail == "true" and "" or may_fail .. " && "
      local give_up = ir.line(("if (%shd_has_failed(fault)) return;"):format(build))
      return ir.with(stmt, { body = ir.append({ give_up }, stmt.body) })
    end
  end)
  return walk.map_stmts(body, function(stmt)
    if not stmt.scope then return nil end
    local size = stmt.scope == "team" and league.team.members or league.team.warp
    return stmt.tag == "barrier" and ir.line(("hd_barrier<%d>();"):format(size))
      or collective(entry, stmt, league, size)
  end)
end
