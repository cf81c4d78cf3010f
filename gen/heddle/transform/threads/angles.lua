-- The sine and the cosine of one angle as one call, which reduces the angle once and gives the same bits.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local OTHER = { sin = "cos", cos = "sin" }

---The sines and cosines that a statement is sure to work out.
---@param stmt Stmt
---@return Expr[]
local function calls_of(stmt)
  local calls = {}
  local function visit(expr)
    if expr.tag == "call" and OTHER[expr.name] then table.insert(calls, expr) end
    return not effects.is_lazy(expr)
  end
  if stmt.value and not stmt.body then walk.expr(stmt.value, visit) end
  return calls
end

---Where the other function of a call's angle is worked out, before anything can have changed that.
---@param stmts Stmt[]
---@param from integer
---@param call Expr
---@return integer?
local function partner_of(stmts, from, call)
  for position = from, #stmts do
    local stmt = stmts[position]
    for _, other in ipairs(calls_of(stmt)) do
      if other.name == OTHER[call.name] and ir.key(other[1]) == ir.key(call[1]) then return position end
    end
    local is_apart = stmt.tag == "let" or stmt.tag == "assign" and not effects.mentions(call, { [stmt.var] = true })
    if not (is_apart or stmt.tag == "store" and effects.harmless(call[1])) then return nil end
  end
end

---@param block Stmt[]
---@return Stmt[]
local function paired(block)
  local stmts, result = table.move(block, 1, #block, 1, {}), {}
  for position = 1, #stmts do
    for _, call in ipairs(calls_of(stmts[position])) do
      local last, key = partner_of(stmts, position, call), ir.key(call[1])
      if last then
        local values = { sin = ir.var("sine", call.type), cos = ir.var("cosine", call.type) }
        local function replaced(expr)
          local value = expr.tag == "call" and values[expr.name]
          return value and ir.key(expr[1]) == key and ir.expr(value) or nil
        end
        ir.append(result, ir.let(values.sin), ir.let(values.cos),
          ir.perform("sincos", ir.symbol(call.type.name), call[1], values.sin, values.cos))
        for at = position, last do
          stmts[at] = walk.map_stmt(stmts[at], function(expr) return walk.map_expr(expr, replaced) end)
        end
      end
    end
    ir.append(result, walk.map_stmt(stmts[position], nil, paired))
  end
  return result
end

return paired
