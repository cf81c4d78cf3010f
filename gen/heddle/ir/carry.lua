-- Values that loops and collectives join: the built-in operators, and the statements that reset, copy and join
-- private copies of any carry.
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local carry = {}

---The atomic operation that does what a built-in operator does.
carry.atomics = { ["+"] = "add", min = "min", max = "max", ["&"] = "and", ["|"] = "or", ["^"] = "xor" }

---@alias Parts (Var|Buffer)[]

---Statements for each element of equally shaped variables or buffers.
---@param parts table[] variables or buffers
---@param action fun(...: Expr): Stmt|Stmt[] gets a ref or a place for each part
---@return Stmt[]
function carry.each_element(parts, action)
  if parts[1].tag == "var" then return ir.append({}, action(table.unpack(walk.map(parts, function(var)
    return ir.expr(var)
  end)))) end
  local ranges = walk.map(parts[1].extents, function(extent, dimension)
    return ir.range(ir.var("e"), parts[1].lows[dimension], ir.add(parts[1].lows[dimension], extent))
  end)
  local indices = walk.map(ranges, function(range) return range.var end)
  local body = ir.append({}, action(table.unpack(walk.map(parts, function(part) return ir.load(part, indices) end))))
  return #ranges == 0 and body or { ir.loop(ranges, body, { independent = true }) }
end

---@param op string
---@param type Scalar
---@return Expr
function carry.identity(op, type)
  local least, greatest = types.limits(type)
  local ones = type.class == "bool" and 1 or -1
  local values = { ["*"] = 1, min = greatest, max = least, ["&"] = ones, ["&&"] = 1 }
  if values[op] == nil then return ir.const(type, 0) end
  return ir.const(type, values[op])
end

---`a op b` in the operands' type, by way of C's promotions.
---@param op string
---@param a Expr
---@param b Expr
---@return Expr
function carry.apply(op, a, b)
  local type = a.type
  local through = (op == "&&" or op == "||") and types.bool or type.bytes < 4 and types.i32 or type
  a, b = ir.cast(through, a), ir.cast(through, b)
  return ir.cast(type, (op == "min" or op == "max") and ir.call(op, a, b) or ir.binary(op, a, b))
end

---What an update of a carried variable or element joins into it.
---@param op string
---@param update Stmt
---@return Expr
function carry.term(op, update)
  local value, part = update.value, update.var or update.place.buffer
  if value.op == op and (value[1].var or value[1].buffer) == part then return value[2] end
  return walk.map_expr(value, function(expr)
    return (expr.var or expr.buffer) == part and carry.identity(op, expr.type --[[@as Scalar]]) or nil
  end)
end

---@param kind "reduce"|"scan"
---@param op string
---@param part Var|Buffer
---@return Carry
function carry.builtin(kind, op, part)
  local other = ir.with(part, { name = part.name .. "_other" })
  return {
    kind = kind, op = op, parts = { part }, others = { other },
    reset = carry.each_element({ part }, function(a)
      return ir.set(a, carry.identity(op, a.type --[[@as Scalar]]))
    end),
    join = carry.each_element({ part, other }, function(a, b) return ir.set(a, carry.apply(op, a, b)) end),
  }
end

---@param from Parts
---@param to (Var|Buffer|Expr)[]
---@param substitution? Substitution
---@return Substitution
function carry.mapping(from, to, substitution)
  substitution = substitution or {}
  for position, part in ipairs(from) do substitution[part] = to[position] end
  return substitution
end

---Sets `parts` to the identity. Here and below, a place may stand for a variable.
---@param of Carry
---@param parts (Var|Buffer|Expr)[]
---@return Stmt[]
function carry.reset(of, parts)
  return (walk.clone(of.reset, carry.mapping(of.parts, parts)))
end

---Joins `others` into `parts`.
---@param of Carry
---@param parts (Var|Buffer|Expr)[]
---@param others (Var|Buffer|Expr)[]
---@return Stmt[]
function carry.join(of, parts, others)
  return (walk.clone(of.join, carry.mapping(of.others, others, carry.mapping(of.parts, parts))))
end

---@param to (Var|Buffer|Expr)[]
---@param from (Var|Buffer|Expr)[]
---@return Stmt[]
function carry.copy(to, from)
  local stmts = {}
  for position, part in ipairs(to) do
    local source = from[position]
    ir.append(stmts, part.tag == "buffer" and carry.each_element({ part, source }, ir.set)
      or ir.set(part --[[@as Var]], source --[[@as Var]]))
  end
  return stmts
end

---New local parts like those of a carry, and their declarations, with no values yet.
---@param of Carry
---@param suffix string added to their names
---@return Parts parts, Stmt[] declarations
function carry.fresh(of, suffix)
  local parts = walk.map(of.parts, function(part)
    if part.tag == "var" then return ir.with(ir.var(part.name .. suffix, part.type), { sums = part.sums }) end
    return ir.buffer {
      name = part.name .. suffix, element = part.element, space = "local", extents = part.extents, lows = part.lows,
      sums = part.sums,
    }
  end)
  return parts, walk.map(parts, ir.declare)
end

return carry
