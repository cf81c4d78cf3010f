-- Turns the exits that leave some statements into flags, so that more can run before the exits are taken.
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param stmts Stmt[]
---@return Stmt[] before, Stmt[] body, Stmt[] after
return function(stmts)
  local inside, flags, before, after, done = {}, {}, {}, {}, { name = "contained" }
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "block" then inside[stmt.label] = true end
  end)
  local body = walk.map_stmts(stmts, function(stmt)
    if stmt.tag ~= "exit" or inside[stmt.label] then return nil end
    if not flags[stmt.label] then
      flags[stmt.label] = ir.var("leave", types.bool)
      ir.append(before, ir.let(flags[stmt.label], ir.no))
      ir.append(after, ir.when(flags[stmt.label], { stmt }))
    end
    return { ir.set(flags[stmt.label], ir.yes), ir.stmt("exit", { label = done }) }
  end)
  return before, #before > 0 and { ir.stmt("block", { label = done, body = body }) } or stmts, after
end
