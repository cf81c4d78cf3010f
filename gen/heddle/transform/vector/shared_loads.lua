-- Names the vectors that neighbouring statements would each load again, as those of a register tile do.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---The array that a whole vector, or one scalar for all lanes, is loaded from.
---@param expr Expr
---@return Buffer?
local function source(expr)
  if expr.operation == "splat" then return expr[1].buffer end
  return expr.operation == "load_whole" and expr[1][1].buffer or nil
end

---@param expr Expr
---@return boolean
local function is_lazy(expr)
  return expr.operation == "choose" or not expr.type.lanes
end

---@param run Stmt[] lets and assignments
---@return Stmt[]
local function shared_in(run)
  if #run < 2 then return run end
  local uses, repeated, changing, names, result = {}, false, {}, {}, {}
  for _, stmt in ipairs(run) do changing[stmt.var] = true end
  walk.exprs(run, function(expr)
    if not source(expr) or effects.mentions(expr, changing) then return not is_lazy(expr) end
    repeated, uses[ir.key(expr)] = repeated or uses[ir.key(expr)] ~= nil, (uses[ir.key(expr)] or 0) + 1
    return false
  end)
  if not repeated then return run end
  local function replace(expr)
    local buffer = source(expr)
    if not buffer then return is_lazy(expr) and expr or walk.map_operands(expr, replace) end
    local key = ir.key(expr)
    if (uses[key] or 0) > 1 and not names[key] then
      local is_splat = expr.operation == "splat"
      names[key] = ir.var(buffer.name .. (is_splat and "_splat" or "_lanes"), expr.type)
      local held = uses[key] == 2 and not is_splat and expr.type.bytes >= 32
      result[#result + 1] = ir.let(names[key], held and ir.typed("hold", expr.type, expr) or expr)
    end
    return ir.expr(names[key] or expr)
  end
  for _, stmt in ipairs(run) do
    local own = walk.map_stmt(stmt, replace)
    result[#result + 1] = own
  end
  return result
end

---@param stmts Stmt[]
---@return Stmt[]
local function share(stmts)
  local result, run = {}, {}
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "let" or stmt.tag == "assign" then
      run[#run + 1] = stmt
    else
      ir.append(result, shared_in(run), (stmt.body or stmt.yes) and walk.map_stmt(stmt, nil, share) or stmt)
      run = {}
    end
  end
  return ir.append(result, shared_in(run))
end

return share
