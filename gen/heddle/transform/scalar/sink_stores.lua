-- Store sinking: where all the branches of an `if` end with a store to one place, they only compute the value, and the
-- store follows them. The lanes of a vector or a warp then make it together, whichever way each has gone.
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---The argument's element that statements store to last, on every path.
---@param stmts Stmt[]
---@return Expr?
local function last_place(stmts)
  local last = stmts[#stmts]
  if not last or last.tag ~= "if" then
    return last and last.tag == "store" and last.place.buffer.space == "argument" and last.place or nil
  end
  local yes, no = last_place(last.yes), last_place(last.no)
  return yes and no and ir.key(yes) == ir.key(no) and checks.either(yes, no) or nil
end

---@param stmts Stmt[]
---@param var Var
---@return Stmt[]
local function assigning(stmts, var)
  local last, copy = stmts[#stmts], table.move(stmts, 1, #stmts - 1, 1, {})
  return ir.append(copy, last.tag == "store" and ir.set(var, last.value)
    or walk.map_stmt(last, nil, function(branch) return assigning(branch, var) end))
end

---@param stmts Stmt[]
---@return Stmt[]
local function sink_stores(stmts)
  local result = {}
  for _, stmt in ipairs(stmts) do
    local place = stmt.tag == "if" and last_place { stmt }
    if place and not effects.mentions(place, effects.of({ stmt }).declared) then
      local var = ir.var(place.buffer.name .. "_value", place.type)
      ir.append(result, ir.let(var), assigning({ stmt }, var), ir.set(place, var))
    else
      ir.append(result, walk.map_stmt(stmt, nil, sink_stores))
    end
  end
  return result
end

return sink_stores
