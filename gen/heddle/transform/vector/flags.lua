-- Lanes cannot jump apart, so a jump that only some iterations take sets a flag, and what it would skip tests that.
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@param stmts Stmt[]
---@param label table
---@param left Var
---@return Stmt[]
local function flagged(stmts, label, left)
  local result, stays = {}, ir.unary("!", left)
  local function is_jump(stmt) return stmt.tag == "exit" and stmt.label == label end
  for position, stmt in ipairs(stmts) do
    if is_jump(stmt) then return ir.append(result, ir.set(left, ir.yes)) end
    if walk.find({ stmt }, is_jump) then
      local copy = walk.map_stmt(stmt, nil, function(inner) return flagged(inner, label, left) end)
      if stmt.tag == "while" then copy.condition = ir.both(stays, stmt.condition) end
      -- The loop keeps its length, so its index stays one scalar. It ends early once every lane has left.
      if stmt.tag == "loop" then copy.body, copy.ends_with = { ir.when(stays, copy.body) }, left end
      local rest = flagged({ table.unpack(stmts, position + 1) }, label, left)
      return ir.append(result, copy, #rest > 0 and ir.when(stays, rest) or {})
    end
    result[#result + 1] = stmt
  end
  return result
end

---@param stmts Stmt[]
---@param labels table<table, boolean> those of the blocks to take apart
---@return Stmt[]
return function(stmts, labels)
  return walk.map_stmts(stmts, function(stmt)
    if stmt.tag ~= "block" or not labels[stmt.label] then return nil end
    local left = ir.var("left", ir.no.type)
    return ir.append({ ir.let(left, ir.no) }, flagged(stmt.body, stmt.label, left))
  end)
end
