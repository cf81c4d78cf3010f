-- Sums of absolute differences of bytes. One x86 instruction adds those of eight lanes into one, which will do where
-- the lanes are the partial results of a sum, and only their total counts.
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- Narrower vectors may be those of another kind of processor.
local LEAST_BYTES = 32

---@param expr Expr
---@return Expr? bytes
local function widened_bytes(expr)
  return expr.tag == "cast" and types.element(expr[1].type) == types.u8 and expr[1] or nil
end

---@param term Expr
---@return Expr?
local function summed(term)
  local inner = term.tag == "cast" and term[1] or term
  local difference = inner.name == "abs" and types.element(inner.type) == types.i32 and inner[1]
  if not difference or difference.op ~= "-" then return nil end
  local a, b = widened_bytes(difference[1]), widened_bytes(difference[2])
  return a and b and ir.typed("distances", term.type, a, b) or nil
end

---@param stmts Stmt[] a vector loop's step
---@param carries Carry[]
---@param partials Substitution the vector for each part
---@return Stmt[]
return function(stmts, carries, partials)
  local is_sum = {}
  for _, of in ipairs(carries) do
    local type = partials[of.parts[1]].type
    if of.op == "+" and type and types.is_integer(type) and type.element.bytes >= 4 then
      is_sum[partials[of.parts[1]]] = type.element.bytes * type.lanes >= LEAST_BYTES
    end
  end
  return walk.map(stmts, function(stmt)
    local sum = stmt.tag == "assign" and is_sum[stmt.var] and stmt.value
    local term = sum and sum.op == "+" and sum[1].var == stmt.var and summed(sum[2])
    return term and ir.set(stmt.var, ir.add(stmt.var, term)) or stmt
  end)
end
