-- What statements read, write, declare and leave free, and whether an expression is safe to move.
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local effects = {}

---@class Effects
---@field read table<Var|Buffer, boolean> shape variables of the buffers touched are read too
---@field written table<Var|Buffer, boolean> by assignments, stores, atomics and collectives; not by `let`
---@field declared table<Var|Buffer, boolean>
---@field free (Var|Buffer)[] touched and not declared, in order of first use
---@field escapes boolean an `exit` may leave the statements
---@field opaque boolean holds an atomic, barrier, collective, check, launch, sort, extern call or intrinsic statement

local opaque = {
  atomic = true, barrier = true, collective = true, check = true, launch = true, intrinsic = true, sort = true,
}

local none = {}

---@param list (Var|Buffer)[]
---@param seen table<Var|Buffer, boolean>
---@param exprs Expr[]
local function gather(list, seen, exprs)
  for position = 1, #exprs do
    local names = effects.names(exprs[position])
    for at = 1, #names do
      if not seen[names[at]] then seen[names[at]], list[#list + 1] = true, names[at] end
    end
  end
end

---The variables and buffers that an expression reads, the shapes of its buffers included. A load's own buffer is first.
---@param expr Expr
---@return (Var|Buffer)[]
function effects.names(expr)
  if expr.names then return expr.names end
  local buffer, list = expr.buffer, none
  if buffer or #expr > 1 then
    local seen = {}
    list = { buffer }
    if buffer and not expr.flattened then
      gather(list, seen, buffer.lows)
      gather(list, seen, buffer.strides)
      gather(list, seen, expr.unchecked and buffer.extents or none)
      gather(list, seen, expr.open or none)
    end
    gather(list, seen, expr)
  elseif expr.var or expr[1] then
    list = expr.var and { expr.var } or effects.names(expr[1])
  end
  expr.names = list
  return list
end

---@param stmts Stmt[]
---@return Effects
function effects.of(stmts)
  local found = { read = {}, written = {}, declared = {}, free = {}, escapes = false, opaque = false }
  local read, declared, touched, order, labels = found.read, found.declared, {}, {}, {}
  local current ---@type Stmt
  local function touch(name, set)
    set[name] = true
    if not touched[name] then touched[name], order[#order + 1] = true, name end
  end
  local function update(name)
    touch(name, found.read)
    touch(name, found.written)
  end
  local function on_value(expr, field)
    local names, place = effects.names(expr), field == "place" or current.stores and expr.tag == "address"
    if place then touch(names[1], found.written) end
    for at = place and current.tag == "store" and 2 or 1, #names do
      if not read[names[at]] then touch(names[at], read) end
    end
  end
  walk.stmts(stmts, function(stmt)
    current = stmt
    walk.values(stmt, on_value)
    found.opaque = found.opaque or opaque[stmt.tag] or effects.calls_out(stmt)
    -- Most statements are of these three kinds, and do no more.
    if stmt.tag == "store" then return end
    if stmt.tag == "assign" then return touch(stmt.var, found.written) end
    if stmt.tag == "let" then
      declared[stmt.var] = true
      return
    end
    for _, name in ipairs(walk.declared(stmt)) do declared[name] = true end
    for _, name in ipairs(stmt.writes or stmt.carry and stmt.carry.parts or none) do update(name) end
    for _, carry in ipairs(stmt.carries or stmt.carry and { stmt.carry } or none) do
      for _, part in ipairs(carry.parts) do update(part) end
      for _, name in ipairs(effects.of(ir.append({}, carry.reset, carry.join)).free) do
        local placeholder = false
        for _, other in ipairs(carry.others) do placeholder = placeholder or name == other end
        if not placeholder then touch(name, found.read) end
      end
    end
    if stmt.launch then
      for _, name in ipairs(stmt.launch.inputs) do touch(name, found.read) end
      for _, name in ipairs(stmt.launch.results) do update(name) end
      for _, name in ipairs(stmt.launch.buffers) do update(name) end
    end
    if stmt.tag == "block" then labels[stmt.label] = true end
    if stmt.tag == "exit" and not labels[stmt.label] then found.escapes = true end
  end)
  for _, name in ipairs(order) do
    if not found.declared[name] then found.free[#found.free + 1] = name end
  end
  return found
end

---@param stmt Stmt
---@return boolean
function effects.is_print(stmt)
  return stmt.tag == "intrinsic" and (ops.of(stmt) or none).prints == true
end

---@param stmts Stmt[]
---@return boolean
function effects.prints(stmts)
  return walk.find(stmts, function(stmt)
    return effects.is_print(stmt) or stmt.launch and effects.prints(stmt.launch.body)
  end) ~= nil
end

---Whether a statement calls one of the user's own C functions.
---@param stmt Stmt
---@return boolean
function effects.calls_out(stmt)
  return stmt.value ~= nil and stmt.value.operation == "extern"
end

---Whether an expression reads any variable or buffer of a set.
---@param expr Expr
---@param names table<Var|Buffer, any>
---@return boolean
function effects.mentions(expr, names)
  local own = expr.names or effects.names(expr)
  for at = 1, #own do
    if names[own[at]] then return true end
  end
  return false
end

---Whether an expression holds a node that passes `test`.
---@param expr Expr
---@param test fun(expr: Expr): any
---@return boolean
function effects.contains(expr, test)
  if test(expr) then return true end
  for position = 1, #expr do
    if effects.contains(expr[position], test) then return true end
  end
  return false
end

---Whether a node may evaluate only its first operand.
---@param expr Expr
---@return boolean
function effects.is_lazy(expr)
  return expr.tag == "select" or expr.op == "&&" or expr.op == "||"
    or expr.operation and ops.intrinsics[expr.operation].lazy or false
end

---Whether a node is an access with a subscript that is still to be checked where it stands.
---@param expr Expr
---@return boolean
function effects.is_open(expr)
  return expr.unchecked ~= nil and expr.open ~= nil
end

---Whether statements hold a check, which records a fault and leaves their function if it fails.
---@param stmts Stmt[]
---@return boolean
function effects.may_fail(stmts)
  local function fails(node)
    return node.tag == "check" or effects.is_open(node) or node.operation and ops.intrinsics[node.operation].fails
  end
  return walk.find(stmts, function(stmt)
    local found = fails(stmt)
    walk.values(stmt, function(expr) found = found or effects.contains(expr, fails) end)
    return found
  end) ~= nil
end

local divisions = { ["/"] = true, ["%"] = true, floordiv = true, mod = true }

---Whether this node itself is an integer division that may trap.
---@param expr Expr
---@return boolean
function effects.divides(expr)
  return divisions[expr.op or expr.name] and types.is_integer(expr.type) and (ir.integer(expr[2]) or 0) <= 0 or false
end

---@param expr Expr an integer
---@return boolean
local function is_natural(expr)
  if expr.tag == "const" then return expr.value >= 0 end
  if expr.tag == "ref" then return expr.var.natural or false end
  if expr.operation == "splat" then return is_natural(expr[1]) end
  if expr.name == "max" then return is_natural(expr[1]) or is_natural(expr[2]) end
  local keeps_sign = expr.op == "+" or expr.op == "*" or expr.op == "/" or expr.name == "min"
  return keeps_sign and is_natural(expr[1]) and is_natural(expr[2])
end

---Whether this node itself may divide the least integer by -1, which C leaves undefined.
---@param expr Expr
---@return boolean
function effects.may_overflow(expr)
  if expr.op ~= "/" and expr.op ~= "%" or expr.type.class ~= "int" then return false end
  local dividend, divisor = expr[1], expr[2]
  local source = dividend.tag == "cast" and dividend[1].type
  local is_widened = source and source.class ~= "float" and source ~= types.index and source.bytes < expr.type.bytes
  return not (is_widened or is_natural(dividend) or is_natural(divisor) or (ir.integer(divisor) or -1) ~= -1)
end

---Whether this node itself is a real division, a root or a math function. Those raise floating-point exceptions for
---some operands, so they may run only where the author's code runs them.
---@param expr Expr
---@return boolean
function effects.may_raise(expr)
  if types.element(expr.type).class ~= "float" then return false end
  if expr.op == "/" then return expr[2].tag ~= "const" or expr[2].value == 0 end
  return expr.tag == "call" and not ops.functions[expr.name].total
end

---Whether statements call a root or a math function.
---@param stmts Stmt[]
---@return boolean
function effects.calls_math(stmts)
  local found = false
  walk.exprs(stmts, function(expr)
    found = found or expr.tag == "call" and effects.may_raise(expr)
  end)
  return found
end

---Whether an expression may be evaluated where the author's code would not: it touches no memory and cannot trap.
---@param expr Expr
---@return boolean
function effects.harmless(expr)
  return not effects.contains(expr, function(node)
    if node.tag == "intrinsic" then return not (ops.of(node) or {}).pure end
    return node.tag == "load" or effects.divides(node)
  end)
end

---Whether a place's address can be worked out ahead of the statements that hold it, even if they never reach it.
---@param place Expr
---@param declared table<Var|Buffer, boolean> by them
---@return boolean
function effects.known_ahead(place, declared)
  for _, subscript in ipairs(place) do
    if not effects.harmless(subscript) then return false end
  end
  return not effects.mentions(place, declared)
end

-- Each definition of a chain may use the one before it twice, so written out they could double at every link.
local LARGEST_DEFINITION = 100

---The `let` values of the integer variables that nothing assigns, and that depend on nothing assigned or in memory.
---@param stmts Stmt[]
---@return Definitions
function effects.definitions(stmts)
  local written, definitions, sizes = effects.of(stmts).written, {}, {}
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "let" and stmt.value and stmt.var.type.class == "int" and not written[stmt.var]
      and effects.harmless(stmt.value) and not effects.mentions(stmt.value, written) then
      local size = walk.size(stmt.value, sizes)
      if size <= LARGEST_DEFINITION then definitions[stmt.var], sizes[stmt.var] = stmt.value, size end
    end
  end)
  return definitions
end

---An expression with the variables that have definitions replaced by them.
---@param expr Expr
---@param definitions Definitions
---@return Expr
function effects.written_out(expr, definitions)
  if definitions[expr.var] then return effects.written_out(definitions[expr.var], definitions) end
  if not effects.mentions(expr, definitions) then return expr end
  return walk.map_operands(expr, effects.written_out, definitions)
end

return effects
