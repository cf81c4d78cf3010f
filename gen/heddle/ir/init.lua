-- Constructors for the IR. They check their operands' types and fold integer and boolean constants; floating-point
-- arithmetic is never changed. Wherever an operand is wanted, a Var stands for its value and a Lua integer for a
-- constant of the other operand's type (`i64` when alone).
local fold = require("heddle.ir.fold")
local nodes = require("heddle.ir.nodes")
local ops = require("heddle.ir.ops")
local types = require("heddle.ir.types")

local ir = {}

---@alias Operand Expr|Var|integer

local last_id, number_type, I64 = 0, math.type, types.i64

local INTEGERS, NOWHERE = { int = true, uint = true }, {}

-- Leaves are shared, so that what is cached on them is worked out once.
---@type table<number|boolean, any>
local small_integers = {}
for value = -64, 1024 do small_integers[value] = { tag = "const", type = I64, value = value } end

---@return integer
local function fresh_id()
  last_id = last_id + 1
  return last_id
end

---A shallow copy of a node, with some fields replaced (`false` removes one). A variable or buffer becomes a new one.
---@generic T
---@param node T
---@param changes? table
---@return T
function ir.with(node, changes)
  -- Room for as many fields as most nodes have, since a table is copied each time that it outgrows its room.
  local copy = { tag = nil, id = nil, type = nil, loc = nil, value = nil }
  for field, value in next, node do copy[field] = value end
  if changes then
    for field, value in next, changes do copy[field] = value or nil end
  end
  if copy.tag then copy.key, copy.names, copy.form = nil, nil, nil end
  if copy.id then copy.id, copy.ref = fresh_id(), nil end
  return copy
end

---@param name string
---@param type? ValueType `i64` by default
---@param loc? Location
---@return Var
function ir.var(name, type, loc)
  return { tag = "var", id = fresh_id(), name = name, type = type or types.i64, loc = loc }
end

---@param type ValueType
---@param value number|boolean
---@return Expr
function ir.const(type, value)
  local small = type == I64 and small_integers[value]
  if small then return small end
  if type.class == "float" then
    value = fold.convert(type, types.f64, value) --[[@as number]]
  elseif type.class == "bool" then
    value = value ~= false and value ~= 0
  else
    value = fold.wrap(type, assert(math.tointeger(value), "an integer constant with a fraction"))
  end
  return { tag = "const", type = type, value = value }
end

---@param operand Operand
---@param type? ValueType of a Lua number
---@return Expr
function ir.expr(operand, type)
  if number_type(operand) then return ir.const(type or I64, operand --[[@as integer]]) end
  if operand.tag ~= "var" then return operand --[[@as Expr]] end
  ---@diagnostic disable-next-line: missing-fields
  if not operand.ref then operand.ref = { tag = "ref", type = operand.type, var = operand } end
  return operand.ref
end

---Makes expressions of a new node's operands. They come in its constructor, so that it need not grow for them.
---@param node table
---@return Expr
local function completed(node)
  for position = 1, #node do node[position] = ir.expr(node[position]) end
  return node
end

---The value of an integer constant, else nil.
---@param operand Operand
---@return integer?
function ir.integer(operand)
  if number_type(operand) then return operand --[[@as integer]] end
  return operand.tag == "const" and INTEGERS[operand.type.class] and operand.value or nil
end

---Lows default to 0, and strides to those of a dense array with its last index fastest.
---@param fields table name, element, space, extents, and any other field of Buffer
---@return Buffer
function ir.buffer(fields)
  local buffer = ir.with(fields, { tag = "buffer", id = 0, extents = {}, lows = {}, strides = {} })
  local stride = ir.expr(1)
  for dimension = #fields.extents, 1, -1 do
    buffer.extents[dimension] = ir.expr(fields.extents[dimension])
    buffer.lows[dimension] = ir.expr(fields.lows and fields.lows[dimension] or 0)
    buffer.strides[dimension] = ir.expr(fields.strides and fields.strides[dimension] or stride)
    stride = ir.mul(stride, buffer.extents[dimension])
  end
  return buffer
end

---How many elements a buffer spans, padding included.
---@param buffer Buffer
---@return Expr
function ir.span(buffer)
  local last = ir.expr(0)
  for dimension, extent in ipairs(buffer.extents) do
    last = ir.add(last, ir.mul(ir.sub(extent, 1), buffer.strides[dimension]))
  end
  return ir.add(last, 1)
end

---@param buffer Buffer
---@param subscripts Operand[]
---@param origin? table an earlier load, or where this one is written
---@return Expr
function ir.load(buffer, subscripts, origin)
  assert(#subscripts == #buffer.extents, "a load with the wrong number of subscripts")
  origin = origin or NOWHERE
  return completed {
    tag = "load", type = buffer.element, buffer = buffer, loc = origin.loc, text = origin.text,
    unchecked = origin.unchecked, open = origin.open, table.unpack(subscripts),
  }
end

---@param place Expr
---@return Expr
function ir.address(place)
  return { tag = "address", type = types.address, place }
end

---The address of a buffer's first element.
---@param buffer Buffer
---@return Expr
function ir.first_element(buffer)
  return ir.address(ir.load(buffer, buffer.lows))
end

---@param conditions Expr[]
---@return Expr
function ir.all(conditions)
  local all = ir.yes
  for _, condition in ipairs(conditions) do all = ir.both(all, condition) end
  return all
end

---An operation of ir/ops whose result has the type given.
---@param operation string
---@param type ValueType
---@param ... Operand
---@return Expr
function ir.typed(operation, type, ...)
  if not ops.intrinsics[operation] then error("no operation is called " .. operation) end
  return completed { tag = "intrinsic", type = type, operation = operation, ... }
end

---An operation of ir/ops whose result has one type.
---@param operation string
---@param ... Operand
---@return Expr
function ir.intrinsic(operation, ...)
  return ir.typed(operation, (ops.intrinsics[operation] or {}).type, ...)
end

---A string literal.
---@param text string
---@return Expr
function ir.text(text)
  return { tag = "const", type = types.text, value = text }
end

---The name of a function, a type or a constant that is declared outside any function.
---@param name string
---@return Expr
function ir.symbol(name)
  return { tag = "const", type = types.symbol, value = name }
end

---@param type ValueType
---@param operand Operand
---@return Expr
function ir.cast(type, operand)
  local expr = ir.expr(operand)
  if expr.type == type then return expr end
  if expr.tag == "const" and type.class ~= "foreign" then
    local value = fold.convert(type, expr.type, expr.value)
    if value ~= nil then return ir.const(type, value) end
  end
  if expr.type.class == "float" and type.kind == "scalar" and types.is_integer(type) and type.bytes < 4 then
    -- Only conversions to 32 and 64 bits saturate by themselves.
    local least, greatest = fold.convert(type, types.f64, -math.huge), fold.convert(type, types.f64, math.huge)
    expr = ir.call("min", ir.call("max", ir.cast(types.i32, expr), least --[[@as integer]]), greatest --[[@as integer]])
  end
  return { tag = "cast", type = type, expr }
end

---@param op "-"|"!"|"~"
---@param operand Operand
---@return Expr
function ir.unary(op, operand)
  local expr = ir.expr(operand)
  if expr.tag == "unary" and expr.op == op then return expr[1] end
  if expr.tag == "const" then
    if op == "!" then return ir.const(types.bool, not expr.value) end
    return ir.const(expr.type, op == "-" and -expr.value or ~expr.value)
  end
  return { tag = "unary", type = expr.type, op = op, expr }
end

ir.comparisons = { ["<"] = true, ["<="] = true, [">"] = true, [">="] = true, ["=="] = true, ["!="] = true }
ir.negations = { ["<"] = ">=", ["<="] = ">", [">"] = "<=", [">="] = "<", ["=="] = "!=", ["!="] = "==" }

---@param op string
---@param a Expr
---@param b Expr
---@return Expr?
local function integer_identity(op, a, b)
  local left = a.tag == "const" and a.value
  local right = b.tag == "const" and INTEGERS[b.type.class] and b.value
  if left and right then
    local value = fold.integers(op, a.type, left, right)
    if value == nil then return nil end
    return ir.const(ir.comparisons[op] and types.bool or a.type, value)
  end
  if op == "+" and left == 0 or op == "*" and left == 1 then return b end
  if op == "*" and (left == 0 or right == 0) or op == "%" and right == 1 then return ir.const(a.type, 0) end
  if (op == "*" or op == "/") and right == 1 then return a end
  if op ~= "+" and op ~= "-" or not right then return nil end
  if right == 0 then return a end
  if a.type.class ~= "int" then return nil end
  local sum = op == "+" and right or -right
  local inner = a.tag == "binary" and (a.op == "+" or a.op == "-") and ir.integer(a[2])
  if inner then return ir.add(a[1], ir.const(a.type, sum + (a.op == "+" and inner or -inner))) end
  if right < 0 and fold.wrap(a.type, -right) > 0 then
    return ir.binary(op == "+" and "-" or "+", a, ir.const(a.type, -right))
  end
end

---@param op string
---@param a Expr
---@param b Expr
---@return Expr
local function binary(op, a, b)
  if a.type ~= b.type and op ~= "<<" and op ~= ">>" then
    error(("operands of %s differ: %s and %s"):format(op, a.type.name, b.type.name))
  end
  if op == "&&" or op == "||" then
    if a.tag == "const" then return a.value == (op == "&&") and b or a end
    if b.tag == "const" then return b.value == (op == "&&") and a or b end
  elseif (a.tag == "const" or b.tag == "const") and a.type.kind == "scalar" and INTEGERS[a.type.class] then
    local folded = integer_identity(op, a, b)
    if folded then return folded end
  end
  local type = a.type
  if ir.comparisons[op] then
    type = type.lanes and types.vector(types.signed(type.element.bytes), type.lanes) or types.bool
  end
  return { tag = "binary", type = type, op = op, a, b }
end

---@param op string
---@param a Operand
---@param b Operand
---@return Expr
function ir.binary(op, a, b)
  if number_type(a) or a.tag == "var" then a = ir.expr(a, not number_type(b) and b.type or nil) end
  if number_type(b) or b.tag == "var" then b = ir.expr(b, a.type) end
  return binary(op, a --[[@as Expr]], b --[[@as Expr]])
end

---Only the chosen operand is evaluated, unless they are vectors.
---@param condition Operand
---@param yes Operand
---@param no Operand
---@return Expr
function ir.select(condition, yes, no)
  local test = ir.expr(condition)
  local a = ir.expr(yes, not math.type(no) and no.type or nil)
  local b = ir.expr(no, a.type)
  assert(a.type == b.type, "the branches of a select differ in type")
  if test.tag == "const" then return test.value and a or b end
  return { tag = "select", type = a.type, test, a, b }
end

---A function that is called lane by lane leaves its results in the lanes of its operand.
---@param entry LanguageFunction
---@param type ValueType of the operands
---@return ValueType
local function result_type(entry, type)
  local result = entry.result or entry.results and entry.results[types.element(type).name]
  if not result or type.lanes and not entry.vector then return type end
  return type.lanes and types.vector(result, type.lanes) or result
end

---A function of the language. The operands share one type. There is no `clamp`: it is a `min` of a `max`.
---@param name string
---@param ... Operand
---@return Expr
function ir.call(name, ...)
  local node = { tag = "call", name = name, type = nil, ... }
  local type = types.i64 ---@type ValueType
  for position = 1, #node do
    if not number_type(node[position]) then type = node[position].type end
  end
  node.type = result_type(ops.functions[name], type)
  for position = 1, #node do node[position] = ir.expr(node[position], type) end
  if #node == 1 and node[1].tag == "const" then
    local bits = fold.bits(name, type, node[1].value)
    return bits and ir.const(node.type, bits) or node
  end
  if #node ~= 2 then return node end
  local a, b = ir.integer(node[1]), ir.integer(node[2])
  local value = a and b and fold.integers(name, type, a, b)
  return value and ir.const(type, value) or node
end

---@param op string
---@return fun(a: Operand, b: Operand): Expr
local function operator(op)
  return function(a, b) return ir.binary(op, a, b) end
end

ir.add, ir.sub, ir.mul, ir.div, ir.rem = operator("+"), operator("-"), operator("*"), operator("/"), operator("%")
ir.lt, ir.le, ir.eq, ir.both, ir.either = operator("<"), operator("<="), operator("=="), operator("&&"), operator("||")
ir.yes, ir.no = ir.const(types.bool, true), ir.const(types.bool, false)

---The quotient rounded up, for a dividend that is not negative.
---@param a Operand
---@param b Operand
---@return Expr
function ir.ceil_div(a, b)
  return ir.div(ir.add(a, ir.sub(b, 1)), b)
end

---The same operation on other operands, folded anew.
---@param expr Expr
---@param operands Expr[]
---@return Expr
function ir.rebuild(expr, operands)
  local tag = expr.tag
  -- The commonest nodes are spelled out, which is several times quicker than `ir.with`.
  if tag == "load" and not (expr.flattened or expr.subscript_key or expr.subscript_vars or expr.observes) then
    return completed {
      tag = tag, type = expr.type, buffer = expr.buffer, loc = expr.loc, text = expr.text, unchecked = expr.unchecked,
      open = expr.open, table.unpack(operands),
    }
  end
  if expr.loc and tag ~= "load" then
    local quotient = ir.rebuild(ir.with(expr, { loc = false }), operands)
    return quotient[2] == operands[2] and ir.with(quotient, { loc = expr.loc }) or quotient
  end
  if tag == "binary" then return ir.binary(expr.op, operands[1], operands[2]) end
  if tag == "address" then return ir.address(operands[1]) end
  if tag == "intrinsic" and not expr.func then
    return completed { tag = tag, type = expr.type, operation = expr.operation, table.unpack(operands) }
  end
  if tag == "unary" then return ir.unary(expr.op, operands[1]) end
  if tag == "select" then return ir.select(operands[1], operands[2], operands[3]) end
  if tag == "cast" then return ir.cast(expr.type, operands[1]) end
  if tag == "call" then return ir.call(expr.name, table.unpack(operands)) end
  return completed(table.move(operands, 1, #operands, 1, ir.with(expr)))
end

---A string that two expressions share exactly when they are written alike.
---@param expr Expr
---@return string
local function key_of(expr)
  local key = expr.key
  if key then return key end
  if expr.tag == "const" then
    key = expr.type == I64 and "#" .. expr.value or ("%s:%q"):format(expr.type.name, expr.value)
  elseif expr.tag == "ref" then
    key = "v" .. expr.var.id
  else
    local head = expr.op or expr.name or expr.buffer and expr.buffer.id
      or (expr.operation or "") .. ":" .. expr.type.name
    local operands = expr[1] and key_of(expr[1]) or ""
    for position = 2, #expr do operands = operands .. "," .. key_of(expr[position]) end
    key = head .. (expr.flattened and "@(" or "(") .. operands .. ")"
  end
  expr.key = key
  return key
end
ir.key = key_of

---Builds any statement, checking its fields against its declaration.
---@param tag string
---@param fields table
---@return Stmt
function ir.stmt(tag, fields)
  local declared = nodes.fields[tag]
  for position = 1, #declared do
    local field = declared[position]
    local value = fields[field.name]
    if value == nil and not field.optional then error(("%s without %s"):format(tag, field.name)) end
    if value and field.role == "values" then fields[field.name] = ir.expr(value) end
  end
  fields.tag = tag
  return fields
end

---@param var Var
---@param value? Operand
---@return Stmt
function ir.let(var, value)
  return { tag = "let", var = assert(var, "let without var"), value = value and ir.expr(value, var.type) }
end

---Gives a value a name, unless it is a constant or has one.
---@param stmts Stmt[] gets the declaration
---@param name string
---@param value Operand
---@return Expr
function ir.named(stmts, name, value)
  local expr = ir.expr(value)
  if expr.tag == "const" or expr.tag == "ref" then return expr end
  stmts[#stmts + 1] = ir.let(ir.var(name, expr.type), expr)
  return ir.expr(stmts[#stmts].var)
end

---Assigns a variable or stores to a place.
---@param target Var|Expr
---@param value Operand
---@return Stmt
function ir.set(target, value)
  local expr = ir.expr(value, target.type)
  if target.tag == "load" then return { tag = "store", place = target, value = expr, loc = target.loc } end
  return { tag = "assign", var = target.var or target, value = expr }
end

---Declares a variable or a buffer, with no value.
---@param name Var|Buffer
---@return Stmt
function ir.declare(name)
  return name.tag == "var" and ir.let(name --[[@as Var]]) or ir.stmt("alloc", { buffer = name })
end

---@param condition Operand
---@param yes Stmt[]
---@param no? Stmt[]
---@return Stmt
function ir.when(condition, yes, no)
  return ir.stmt("if", { condition = condition, yes = yes, no = no or {} })
end

---@param var Var
---@param lo Operand
---@param hi Operand
---@param step? Operand
---@return Range
function ir.range(var, lo, hi, step)
  return { var = var, lo = ir.expr(lo), hi = ir.expr(hi), step = ir.expr(step or 1) }
end

---@param ranges Range[]
---@param body Stmt[]
---@param like? table a loop, or a table, whose `independent`, `carries` and `loc` it takes
---@return Stmt
function ir.loop(ranges, body, like)
  like = like or {}
  return ir.stmt("loop", {
    ranges = ranges, body = body, independent = like.independent, carries = like.carries, loc = like.loc,
  })
end

---An operation of ir/ops as a statement.
---@param operation string
---@param ... Operand
---@return Stmt
function ir.perform(operation, ...)
  local entry = ops.intrinsics[operation] or error("no operation is called " .. operation)
  local stmt = { operation = operation, operands = completed { ... }, stores = entry.stores }
  for _, position in ipairs(entry.writes or {}) do
    local holder = stmt.operands[position]
    while holder.tag == "intrinsic" and holder[1] do holder = holder[1] end
    stmt.writes = ir.append(stmt.writes or {}, { holder.var })
  end
  return ir.stmt("intrinsic", stmt)
end

---Appends nodes, and lists of anything, to `list`.
---@generic T
---@param list T[]
---@param item? table
---@param ... table
---@return T[] list
function ir.append(list, item, ...)
  if not item then return list end
  local count = #list
  if item.tag then
    list[count + 1] = item
  else
    for position = 1, #item do list[count + position] = item[position] end
  end
  return ... and ir.append(list, ...) or list
end

---A new list, of the items of two.
---@generic T
---@param first T[]
---@param second T[]
---@return T[]
function ir.joined(first, second)
  return table.move(second, 1, #second, #first + 1, table.move(first, 1, #first, 1, {}))
end

return ir
