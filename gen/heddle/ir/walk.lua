-- Visiting, mapping and copying IR trees, driven by the nodes' declarations.
local ir = require("heddle.ir")
local nodes = require("heddle.ir.nodes")

local walk = {}

local none = {}

-- Most statements are of these kinds. They hold no block, and no expression but `place`, `value` and `operands`.
local PLAIN = { let = true, assign = true, store = true }

---@generic A, B
---@param list A[]
---@param transform fun(item: A, position: integer): B
---@return B[]
function walk.map(list, transform)
  local result = list[2] and { nil, nil, nil, nil } or {} -- room for a few, which spares it growing
  for position, item in ipairs(list) do result[position] = transform(item, position) end
  return result
end

---Visits an expression, then its operands unless `visit` returns false.
---@param expr Expr
---@param visit fun(expr: Expr): boolean?
local function walk_expr(expr, visit)
  if visit(expr) == false then return end
  for position = 1, #expr do walk_expr(expr[position], visit) end
end
walk.expr = walk_expr

---@type table<Expr, number>
local sizes = setmetatable({}, { __mode = "k" })

---How many nodes an expression has when it is written out. Trees share nodes, so that can be far more than were built.
---@param expr Expr
---@param named? table<Var, number> the sizes that variables count for
---@return number
function walk.size(expr, named)
  if #expr == 0 then return named and named[expr.var] or 1 end
  if not named and sizes[expr] then return sizes[expr] end
  local size = 1.0
  for position = 1, #expr do size = size + walk.size(expr[position], named) end
  if not named then sizes[expr] = size end
  return size
end

---An expression with each of its own operands transformed; itself, if none changes.
---@param expr Expr
---@param transform fun(operand: Expr, context: any): Expr
---@param context? any
---@return Expr
function walk.map_operands(expr, transform, context)
  local count = #expr
  if count == 0 then return expr end
  local a = transform(expr[1], context)
  local b = count > 1 and transform(expr[2], context) or nil
  local changed, operands = a ~= expr[1] or b ~= expr[2], count > 2 and { a, b, nil }
  for position = 3, count do
    ---@cast operands Expr[]
    operands[position] = transform(expr[position], context)
    changed = changed or operands[position] ~= expr[position]
  end
  return changed and ir.rebuild(expr, operands or b and { a, b } or { a }) or expr
end

---Rebuilds an expression from its leaves up. `transform` returns a replacement, or nil to keep the node.
---@param expr Expr
---@param transform fun(expr: Expr): Expr?
---@return Expr
function walk.map_expr(expr, transform)
  if not expr[1] then return transform(expr) or expr end
  local rebuilt = walk.map_operands(expr, walk.map_expr, transform)
  -- A node that folds away leaves an operand, which has been transformed already.
  return rebuilt.tag == expr.tag and transform(rebuilt) or rebuilt
end

---Calls `visit` on each expression that a statement holds itself, places included. An `alloc` holds its extents.
---@param stmt Stmt
---@param visit fun(expr: Expr, field: string)
function walk.values(stmt, visit)
  if PLAIN[stmt.tag] and not stmt.operands then
    if stmt.place then visit(stmt.place, "place") end
    if stmt.value then visit(stmt.value, "value") end
    return
  end
  local fields = nodes.roles[stmt.tag].values
  for at = 1, #fields do
    if stmt[fields[at]] then visit(stmt[fields[at]], fields[at]) end
  end
  if not (stmt.operands or stmt.ranges or stmt.buffer) then return end
  local operands, ranges, indices = stmt.operands or none, stmt.ranges or none, stmt.group and stmt.group.index or none
  for at = 1, #operands do visit(operands[at], "operands") end
  for at = 1, #ranges do
    visit(ranges[at].lo, "ranges")
    visit(ranges[at].hi, "ranges")
    visit(ranges[at].step, "ranges")
  end
  for dimension = 1, #indices do
    visit(indices[dimension], "group")
    visit(stmt.group.size[dimension], "group")
  end
  if stmt.tag == "alloc" then
    for _, extent in ipairs(stmt.buffer.extents) do visit(extent, "buffer") end
  end
end

---The lists of statements directly inside a statement.
---@param stmt Stmt
---@return Stmt[][]
function walk.blocks(stmt)
  return (stmt.body or stmt.yes) and { stmt.body or stmt.yes, stmt.no } or none
end

---The variables and buffers that a statement declares, a loop's indices included.
---@param stmt Stmt
---@return (Var|Buffer)[]
function walk.declared(stmt)
  local fields = nodes.roles[stmt.tag].declares
  if #fields == 0 and not stmt.ranges then return none end
  local names = {}
  for at = 1, #fields do names[#names + 1] = stmt[fields[at]] end
  for _, range in ipairs(stmt.ranges or none) do names[#names + 1] = range.var end
  return names
end

---Visits each statement, then those inside it unless `visit` returns false.
---@param stmts Stmt[]
---@param visit fun(stmt: Stmt): boolean?
function walk.stmts(stmts, visit)
  for position = 1, #stmts do
    local stmt = stmts[position]
    if visit(stmt) ~= false then
      if stmt.body or stmt.yes then walk.stmts(stmt.body or stmt.yes, visit) end
      if stmt.no then walk.stmts(stmt.no, visit) end
    end
  end
end

---Visits every expression node under `stmts`, places included.
---@param stmts Stmt[]
---@param visit fun(expr: Expr): boolean?
function walk.exprs(stmts, visit)
  local function root(expr) walk_expr(expr, visit) end
  walk.stmts(stmts, function(stmt) walk.values(stmt, root) end)
end

---The first statement, at any depth, that passes `test`.
---@param stmts Stmt[]
---@param test fun(stmt: Stmt): any
---@return Stmt?
function walk.find(stmts, test)
  for position = 1, #stmts do
    local stmt = stmts[position]
    if test(stmt) then return stmt end
    local inner = stmt.body or stmt.yes
    local found = inner and walk.find(inner, test) or stmt.no and walk.find(stmt.no, test)
    if found then return found end
  end
end

---Whether an expression holds a node that passes `test`.
---@param expr Expr
---@param test fun(expr: Expr): any
---@return boolean
local function contains(expr, test)
  if test(expr) then return true end
  for position = 1, #expr do
    if contains(expr[position], test) then return true end
  end
  return false
end
walk.contains = contains

---Whether any expression node under `stmts`, places included, passes `test`.
---@param stmts Stmt[]
---@param test fun(expr: Expr): any
---@return boolean
function walk.any(stmts, test)
  local found = false
  local function root(expr) found = found or contains(expr, test) end
  return walk.find(stmts, function(stmt)
    walk.values(stmt, root)
    return found
  end) ~= nil
end

---@param exprs Expr[]
---@param on_value fun(expr: Expr, field: string): Expr
---@param field string
---@return Expr[]
local function each(exprs, on_value, field)
  local result = {}
  for position = 1, #exprs do result[position] = on_value(exprs[position], field) end
  return result
end

---`ir.with`, with the commonest statements spelled out for speed.
---@param stmt Stmt
---@return Stmt
local function copy_of(stmt)
  local tag = stmt.tag
  if tag == "assign" or tag == "let" and not (stmt.list or stmt.static or stmt.opens_view) then
    return { tag = tag, var = stmt.var, value = stmt.value, loc = stmt.loc }
  end
  if tag ~= "store" then return ir.with(stmt) end
  return {
    tag = tag, place = stmt.place, value = stmt.value, loc = stmt.loc, operation = stmt.operation,
    operands = stmt.operands,
  }
end

---A copy of a statement with its own expressions and its blocks transformed; either function may be absent.
---@param stmt Stmt
---@param on_value? fun(expr: Expr, field: string): Expr
---@param on_block? fun(stmts: Stmt[]): Stmt[]
---@return Stmt
function walk.map_stmt(stmt, on_value, on_block)
  local copy = copy_of(stmt)
  if on_value then
    local fields = nodes.roles[stmt.tag].values
    for at = 1, #fields do
      local field = fields[at]
      if stmt[field] then copy[field] = on_value(stmt[field], field) end
    end
    if stmt.operands then copy.operands = each(stmt.operands, on_value, "operands") end
    if stmt.ranges then
      copy.ranges = walk.map(stmt.ranges, function(range)
        local lo, hi = on_value(range.lo, "ranges"), on_value(range.hi, "ranges")
        return ir.range(range.var, lo, hi, (on_value(range.step, "ranges")))
      end)
    end
    if stmt.group then
      local index, size = each(stmt.group.index, on_value, "group"), each(stmt.group.size, on_value, "group")
      copy.group = ir.with(stmt.group, { index = index, size = size })
    end
  end
  if on_block and (stmt.body or stmt.yes) then
    copy.body = stmt.body and on_block(stmt.body)
    copy.yes = stmt.yes and on_block(stmt.yes)
    copy.no = stmt.no and on_block(stmt.no)
  end
  return copy
end

---Rebuilds statements from the inside out. `transform` returns a statement, a list, or nil to keep the statement.
---@param stmts Stmt[]
---@param transform fun(stmt: Stmt): Stmt|Stmt[]|nil
---@return Stmt[]
function walk.map_stmts(stmts, transform)
  local function block(list) return walk.map_stmts(list, transform) end
  local result = {}
  for position = 1, #stmts do
    local stmt = stmts[position]
    if stmt.body or stmt.yes then stmt = walk.map_stmt(stmt, nil, block) end
    local replacement = transform(stmt)
    if replacement then ir.append(result, replacement) else result[#result + 1] = stmt end
  end
  return result
end

---`walk.map_expr` on every expression under `stmts`, places included.
---@param stmts Stmt[]
---@param transform fun(expr: Expr): Expr?
---@return Stmt[]
function walk.map_exprs(stmts, transform)
  local function on_value(expr) return walk.map_expr(expr, transform) end
  return walk.map_stmts(stmts, function(stmt) return walk.map_stmt(stmt, on_value) end)
end

---Maps a variable to an operand (a variable or a place, if it is assigned), a buffer to a buffer, a label to a label.
---@alias Substitution table<table, any>

---@param expr Expr
---@param substitution Substitution
---@return Expr
function walk.substitute(expr, substitution)
  -- Taken first, since `(i + 1) - 1` folds to an `i` that must not be replaced again.
  local name = expr.var or expr.buffer
  if expr[1] then expr = walk.map_operands(expr, walk.substitute, substitution) end
  if expr.open then
    expr = ir.with(expr, { open = walk.map(expr.open, function(test) return walk.substitute(test, substitution) end) })
  end
  local replacement = name and substitution[name]
  if not replacement then return expr end
  return expr.var and ir.expr(replacement, expr.type) or ir.load(replacement, expr, expr)
end

---@param carry Carry
---@param substitution Substitution
---@return Carry
function walk.clone_carry(carry, substitution)
  local parts = walk.map(carry.parts, function(part)
    local replacement = substitution[part] or part
    return replacement.tag == "ref" and replacement.var or replacement
  end)
  return ir.with(carry, {
    parts = parts, reset = walk.clone(carry.reset, substitution), join = walk.clone(carry.join, substitution),
  })
end

---@param stmts Stmt[]
---@param renamed Substitution
---@return Stmt[]
local function clone(stmts, renamed)
  local function on_value(expr) return walk.substitute(expr, renamed) end
  local function fresh(name)
    local shape = name.tag == "buffer" and {
      extents = walk.map(name.extents, on_value), lows = walk.map(name.lows, on_value),
      strides = walk.map(name.strides, on_value),
    }
    renamed[name] = ir.with(name, shape or nil)
    return renamed[name]
  end
  return walk.map(stmts, function(stmt)
    if stmt.tag == "assign" then
      local copy = ir.set(renamed[stmt.var] or stmt.var, walk.substitute(stmt.value, renamed))
      copy.loc = stmt.loc or copy.loc
      return copy
    end
    local copy = walk.map_stmt(stmt, on_value)
    if PLAIN[stmt.tag] then
      copy.var = stmt.var and fresh(stmt.var)
      return copy
    end
    for _, field in ipairs(nodes.roles[stmt.tag].declares) do
      if stmt[field] then copy[field] = fresh(stmt[field]) end
    end
    for _, range in ipairs(copy.ranges or none) do range.var = fresh(range.var) end
    if stmt.label then copy.label = stmt.tag == "block" and fresh(stmt.label) or renamed[stmt.label] or stmt.label end
    copy.writes = stmt.writes and walk.map(stmt.writes, function(var) return renamed[var] or var end)
    copy.carry = stmt.carry and walk.clone_carry(stmt.carry, renamed)
    copy.carries = stmt.carries and walk.map(stmt.carries, function(of) return walk.clone_carry(of, renamed) end)
    copy.body = stmt.body and clone(stmt.body, renamed)
    copy.yes = stmt.yes and clone(stmt.yes, renamed)
    copy.no = stmt.no and clone(stmt.no, renamed)
    return copy
  end)
end

---`walk.clone`, which adds the new names to `renamed` itself, so that later statements can be copied to match.
walk.clone_into = clone

---A copy in which everything declared is new and the free names are substituted.
---@param stmts Stmt[]
---@param substitution? Substitution
---@return Stmt[] copy
---@return Substitution renamed what each name, declared or free, became
function walk.clone(stmts, substitution)
  local renamed = setmetatable({}, { __index = substitution })
  return clone(stmts, renamed), renamed
end

return walk
