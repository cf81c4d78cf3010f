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
---@field package stmts Stmt[]

local opaque = {
  atomic = true, barrier = true, collective = true, check = true, launch = true, intrinsic = true, sort = true,
}

local none = {}

---A list of names with those that some expressions read. Lists are shared, so one is copied before it first grows.
---@param list (Var|Buffer)[]
---@param is_own boolean whether it has been copied
---@param exprs Expr[]
---@return (Var|Buffer)[] list, boolean is_own
local function gather(list, is_own, exprs)
  for position = 1, #exprs do
    local names = exprs[position].names or effects.names(exprs[position])
    local count = #list
    if count == 0 then list, names = names, none end
    for at = 1, #names do
      local name, earlier = names[at], count
      while earlier > 0 and list[earlier] ~= name do earlier = earlier - 1 end
      if earlier == 0 then
        if not is_own then list, is_own = { table.unpack(list) }, true end
        list[#list + 1] = name
      end
    end
  end
  return list, is_own
end

---@type table<Buffer, (Var|Buffer)[]> a buffer, and what its lows and strides read
local shapes = setmetatable({}, { __mode = "k" })

---The variables and buffers that an expression reads, the shapes of its buffers included. A load's own buffer is first.
---@param expr Expr
---@return (Var|Buffer)[]
function effects.names(expr)
  if expr.names then return expr.names end
  local buffer, list = expr.buffer, none
  if buffer and not expr.flattened then
    shapes[buffer] = shapes[buffer] or gather(gather({ buffer }, true, buffer.lows), true, buffer.strides)
    list = shapes[buffer]
    if expr.unchecked then list = gather(list, false, buffer.extents) end
    if expr.open then list = gather(list, false, expr.open) end
  elseif buffer or expr.var then
    list = { buffer or expr.var }
  end
  expr.names = gather(list, false, expr)
  return expr.names
end

---What a statement reads and writes besides its expressions.
---@param stmt Stmt
---@return (Var|Buffer)[]
local function updated_by(stmt)
  if stmt.launch then return ir.joined(stmt.launch.results, stmt.launch.buffers) end
  local names = ir.append({}, stmt.writes)
  for _, carry in ipairs(stmt.carries or { stmt.carry }) do ir.append(names, carry.parts) end
  return names
end

---Notes all but what statements read, which takes no look into their expressions.
---@param stmts Stmt[]
---@param found Effects
---@param labels table<table, boolean> of the blocks among them
local function note_changes(stmts, found, labels)
  local written, declared = found.written, found.declared
  for position = 1, #stmts do
    local stmt = stmts[position]
    local tag = stmt.tag
    if opaque[tag] or stmt.value and stmt.value.operation == "extern" then found.opaque = true end
    if tag == "let" then
      declared[stmt.var] = true
    elseif tag == "assign" or tag == "store" then
      written[stmt.var or stmt.place.buffer] = true
    else
      if stmt.place then written[stmt.place.buffer] = true end
      for _, operand in ipairs(stmt.stores and stmt.operands or none) do
        if operand.tag == "address" then written[operand[1].buffer] = true end
      end
      for _, name in ipairs(walk.declared(stmt)) do declared[name] = true end
      if stmt.writes or stmt.carry or stmt.carries or stmt.launch then
        for _, name in ipairs(updated_by(stmt)) do written[name] = true end
      end
      if tag == "block" then labels[stmt.label] = true end
      if tag == "exit" and not labels[stmt.label] then found.escapes = true end
      if stmt.body or stmt.yes then note_changes(stmt.body or stmt.yes, found, labels) end
      if stmt.no then note_changes(stmt.no, found, labels) end
    end
  end
end

---@param stmts Stmt[]
---@return table<Var|Buffer, boolean> read, (Var|Buffer)[] free
local function uses(stmts)
  local read, declared, touched, order = {}, {}, {}, {}
  local is_store = false
  local function touch(name)
    if not touched[name] then touched[name], order[#order + 1] = true, name end
  end
  local function read_all(names, first)
    for at = first or 1, #names do
      local name = names[at]
      if not read[name] then
        read[name] = true
        if not declared[name] then touch(name) end
      end
    end
  end
  local function on_value(expr, field)
    local names, is_target = expr.names or effects.names(expr), is_store and field == "place"
    if is_target then touch(names[1]) end
    read_all(names, is_target and 2)
  end
  walk.stmts(stmts, function(stmt)
    is_store = stmt.tag == "store"
    walk.values(stmt, on_value)
    if is_store then return end
    if stmt.tag == "assign" then return touch(stmt.var) end
    if stmt.tag == "let" then
      declared[stmt.var] = true
      return
    end
    for _, name in ipairs(walk.declared(stmt)) do declared[name] = true end
    read_all(stmt.writes or none)
    for _, carry in ipairs(stmt.carries or stmt.carry and { stmt.carry } or none) do
      read_all(carry.parts)
      for _, name in ipairs(select(2, uses(ir.joined(carry.reset, carry.join)))) do
        local placeholder = false
        for _, other in ipairs(carry.others) do placeholder = placeholder or name == other end
        if not placeholder then read_all { name } end
      end
    end
    if stmt.launch then read_all(ir.joined(stmt.launch.inputs, updated_by(stmt))) end
  end)
  local free = {}
  for at = 1, #order do
    if not declared[order[at]] then free[#free + 1] = order[at] end
  end
  return read, free
end

-- Most callers want only what is written or declared, so what is read is worked out when it is first asked for.
local Deferred = {}

function Deferred.__index(found, field)
  if field ~= "read" and field ~= "free" then return nil end
  found.read, found.free = uses(found.stmts)
  return found[field]
end

---@param stmts Stmt[]
---@return Effects
function effects.of(stmts)
  local found = {
    written = {}, declared = {}, escapes = false, opaque = false, stmts = table.move(stmts, 1, #stmts, 1, {}),
  }
  note_changes(stmts, found, {})
  return setmetatable(found, Deferred)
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
  return walk.find(stmts, fails) ~= nil or walk.any(stmts, fails)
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
  return walk.any(stmts, function(expr) return expr.tag == "call" and effects.may_raise(expr) end)
end

---@param node Expr
---@return boolean
local function may_harm(node)
  if node.tag == "intrinsic" then return not (ops.of(node) or none).pure end
  return node.tag == "load" or effects.divides(node)
end

---Whether an expression may be evaluated where the author's code would not: it touches no memory and cannot trap.
---@param expr Expr
---@return boolean
function effects.harmless(expr)
  return not walk.contains(expr, may_harm)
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
