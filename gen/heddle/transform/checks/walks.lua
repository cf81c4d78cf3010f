-- Loop versioning for a `while` that walks along arrays, as a merge does. An index that only counts up by one, and that
-- the condition keeps under a limit, needs no check if its start and that limit lie inside the array.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local MOST_STATEMENTS = 32
local PLAIN = { let = true, assign = true, store = true, comment = true, ["if"] = true }

---Whether an integer is 0 or 1.
---@param expr Expr
---@param bits table<Var, boolean> the variables that are
---@return boolean
local function is_bit(expr, bits)
  if expr.tag == "cast" then return expr[1].type == types.bool or is_bit(expr[1], bits) end
  if expr.op == "|" then return is_bit(expr[1], bits) and is_bit(expr[2], bits) end
  return bits[expr.var] or ir.integer(expr) == 1
end

---The variables that a turn raises by at most one.
---@param body Stmt[] without loops
---@param written table<Var|Buffer, boolean>
---@return table<Var, boolean>
local function counters(body, written)
  local bits, found = {}, {}
  walk.stmts(body, function(stmt)
    local var, value = stmt.var, stmt.value
    if stmt.tag == "let" then
      bits[var] = value and not written[var] and is_bit(value, bits)
    elseif stmt.tag == "assign" then
      found[var] = found[var] == nil and value.op == "+" and value[1].var == var and is_bit(value[2], bits)
    end
  end)
  return found
end

---What a condition keeps a variable under.
---@param condition Expr
---@param var Var
---@return Expr?
local function limit_of(condition, var)
  if condition.op == "&&" then return limit_of(condition[1], var) or limit_of(condition[2], var) end
  return condition.op == "<" and condition[1].var == var and condition[2].type == var.type and condition[2] or nil
end

---What makes a check pass in every turn, if its index is a counter that the turn has not yet raised.
---@param loop Stmt
---@param check Stmt
---@param fresh table<Var, boolean> such counters
---@param written table<Var|Buffer, boolean>
---@return Expr?
local function assurance(loop, check, fresh, written)
  local index, lo, extent = table.unpack(check.operands)
  local var = index.tag == "cast" and index.type == types.i64 and index[1].var or index.var
  local limit = fresh[var] and (var.type == types.i32 or var.type == types.i64) and limit_of(loop.condition, var)
  if not limit then return nil end
  local declared = effects.of(loop.body).declared
  for _, bound in ipairs { limit, lo, extent } do
    if not effects.harmless(bound) or effects.mentions(bound, written) or effects.mentions(bound, declared) then
      return nil
    end
  end
  return ir.both(ir.le(lo, ir.cast(types.i64, var)), ir.le(ir.cast(types.i64, limit), ir.add(lo, extent)))
end

---@param loop Stmt
---@return Stmt?
local function versioned(loop)
  local count = 0
  if loop.tag ~= "while" or walk.find(loop.body, function(stmt)
    count = count + 1
    local is_plain = stmt.operation == "check_index" or PLAIN[stmt.tag] and not effects.calls_out(stmt)
    return not is_plain or count > MOST_STATEMENTS
  end) then return nil end
  local written, body, assured = effects.of({ loop }).written, {}, {}
  local fresh = counters(loop.body, written)
  for _, stmt in ipairs(loop.body) do
    local test = stmt.operation == "check_index" and assurance(loop, stmt, fresh, written)
    table.insert(test and assured or body, test or stmt)
    for name in pairs(effects.of({ stmt }).written) do fresh[name] = nil end
  end
  if #assured == 0 then return nil end
  return ir.when(ir.all(assured), (walk.clone { ir.with(loop, { body = body }) }), { loop })
end

---@param stmts Stmt[] with their checks written
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, versioned)
end
