-- Forward substitution, which makes the copies of a statement alike: a real or a vector that only renames another gives
-- way to it, and each multiply-add of a register tile loads its own vectors. The compiler still loads each once.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local walk = require("heddle.ir.walk")

---The variables of a block that hold another's value for as long as they live.
---@param block Stmt[]
---@return Substitution
local function renamings(block)
  local sources, written, scanned = {}, {}, #block
  for position = #block, 1, -1 do
    local stmt = block[position]
    local source = stmt.tag == "let" and stmt.value and stmt.value.var
    if source and (source.type.lanes or source.type.class == "float") then
      for name in pairs(effects.of(table.move(block, position + 1, scanned, 1, {})).written) do written[name] = true end
      scanned = position
      if not written[stmt.var] and not written[source] then sources[stmt.var] = source end
    end
  end
  return sources
end

---@param value? Expr
---@return boolean
local function is_vector_load(value)
  return value ~= nil and (value.operation == "load_whole" or value.operation == "splat" and value[1].tag == "load")
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  local changed, sources = false, {}
  local function renamed(expr)
    if not effects.mentions(expr, sources) then return expr end
    changed = true
    if sources[expr.var] then return renamed(ir.expr(sources[expr.var])) end
    return walk.map_operands(expr, renamed)
  end
  local function block(list)
    local own, loads = renamings(list), {}
    for var, source in pairs(own) do sources[var] = source end
    local result = walk.map(list, function(stmt)
      stmt = walk.map_stmt(stmt, renamed, block)
      if stmt.tag ~= "let" and stmt.tag ~= "assign" or effects.calls_out(stmt) then
        loads = {}
      elseif stmt.tag == "let" then
        loads[stmt.var] = is_vector_load(stmt.value) and stmt.value or nil
      else
        local a, b, sum = table.unpack(stmt.value)
        if stmt.value.name == "madd" and (loads[a.var] or loads[b.var]) then
          stmt.value, changed = ir.call("madd", loads[a.var] or a, loads[b.var] or b, sum), true
        end
        for var, load in pairs(loads) do
          if var == stmt.var or effects.mentions(load, { [stmt.var] = true }) then loads[var] = nil end
        end
      end
      return stmt
    end)
    -- Another block may declare the same variables.
    for var in pairs(own) do sources[var] = nil end
    return result
  end
  local result = block(stmts)
  return changed and remove_dead_code(result) or stmts
end
