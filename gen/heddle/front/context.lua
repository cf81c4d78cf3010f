-- The state of checking one declaration: the names in scope, the statements written so far, and what encloses them.
-- Every part of the checker emits IR and reports faults through it.
local ir = require("heddle.ir")
local limits = require("heddle.front.limits")
local walk = require("heddle.ir.walk")

---@class NameBinding
---@field value? Value absent when the declaration had a fault
---@field node Node
---@field why? string why it cannot be assigned
---@field carried? Carried

---@class Scope
---@field names table<string, NameBinding>
---@field parent? Scope

---The kernel, or one call of a func.
---@class Frame
---@field declaration Declaration
---@field writes table<string, boolean> the names that its body may change
---@field call? Location
---@field caller? Frame
---@field returns? Type
---@field result? Value
---@field last? Node its last statement
---@field is_direct? boolean `result` is the value of its only `return`, not a variable

---Where `break`, `continue` and `return` go. One that is absent would leave `within`.
---@class Jumps
---@field [string] any

---What is dynamically scoped: `capture` and `attempt` put it back.
---@class Environment
---@field out Stmt[]
---@field scope Scope
---@field frame Frame
---@field jumps Jumps
---@field views table<string, Value> the inner arrays that are in scope already
---@field known table<string, boolean> the checks that every path to here has made
---@field implicit table<Var, IndexedDimension[]> the dimensions that each index with no range has indexed alone
---@field depth integer of statements
---@field height integer of expressions
---@field diagnostics Diagnostics
---@field hoisted Stmt[]|false within a parallel statement: the checks and names to put before it
---@field branching Stmt[]|false `hoisted`, under a condition within that statement
---@field repeats Stmt[]|false `hoisted`, in the body of a loop within that statement
---@field indices { name: string, value: Expr }[] those of the loops round this point in the parallel statement,
---innermost first
---@field league League|false
---@field team Declaration|false of the league, which its head can see too
---@field dealt Group|false the group of the innermost dealt loop

---A "place" is used more than once, so its subscripts are pinned. For a "range" and an "array", `a[i, :]` is a section
---even where it could be a tile.
---@alias Purpose "place"|"unused"|"range"|"array"

---@class Context: Environment
---@field evaluate fun(ctx: Context, node: Node, purpose?: Purpose): Value
---@field execute fun(ctx: Context, node: Node)
---@field inner table<Var, Stmt[]|false> the `hoisted` of the parallel statement that declares a variable
---@field shared table<Buffer, boolean> of the local arrays that serial code declares
---@field if_reached table<Stmt, boolean> the hoisted checks that hold only for a loop that has iterations
---@field mutable table<Var, boolean>
---@field definitions table<Var, Expr> of the variables that are not mutable
---@field loaded table<Var, Expr> the same, where the value is read from memory
---@field assigned table<Var, integer> `clock` at the latest assignment
---@field jumping? Stmt[]|false `hoisted` at the latest jump
---@field clock integer
---@field failures integer statements abandoned so far
---@field expansion integer nodes checked inside funcs
---@field updates table<Node, boolean> the mentions of reduce and scan variables that are part of their own updates
local Context = {}
Context.__index = Context

local SURROUNDINGS = {
  "out", "scope", "frame", "jumps", "views", "implicit", "depth", "height", "diagnostics", "hoisted", "league", "team",
  "dealt", "known", "branching", "repeats", "indices",
}

---@param declaration Declaration
---@param diagnostics Diagnostics
---@param evaluate function
---@param execute function
---@return Context
function Context.new(declaration, diagnostics, evaluate, execute)
  return setmetatable({
    out = {}, scope = { names = {} }, frame = { declaration = declaration, writes = {} }, jumps = {}, views = {},
    depth = 0, diagnostics = diagnostics, hoisted = false, league = false, team = false, dealt = false,
    evaluate = evaluate, execute = execute, inner = {}, mutable = {}, definitions = {}, assigned = {}, clock = 0,
    height = 0, failures = 0, expansion = 0, implicit = {}, updates = {}, known = {}, branching = false,
    repeats = false, indices = {}, shared = {}, if_reached = {}, loaded = {},
  }, Context)
end

---@param node Node
---@return Location
function Context:locate(node)
  if self.frame.declaration.predefined then return self.frame.call end
  node.loc = node.loc or node.source.locate(node.at or node.from)
  return node.loc
end

---@param loc Location
---@param message string
---@param notes? Note[]
function Context:raise(loc, message, notes)
  notes = notes or {}
  local frame = self.frame
  while frame and frame.call and #notes < 4 do
    -- A func that nothing calls is checked as if from its own body.
    if (frame.caller or {}).declaration ~= frame.declaration then
      table.insert(notes, { loc = frame.call, message = ("in this call of '%s'"):format(frame.declaration.name) })
    end
    frame = frame.caller
  end
  self.diagnostics:raise(loc, message, notes)
end

---Reports a fault and abandons the current statement.
---@param node Node
---@param format string
---@return any never
function Context:fail(node, format, ...)
  self:raise(self:locate(node), format:format(...))
end

---Abandons the current statement because of a fault that is reported already.
---@return any never
function Context:abandon()
  local first = self.diagnostics.faults[1] or { message = "an earlier fault" }
  self.diagnostics:raise(first.loc, first.message)
end

---@param changes table
---@return table earlier
function Context:change(changes)
  local earlier = {}
  for field, value in pairs(changes) do earlier[field], self[field] = self[field], value end
  return earlier
end

---Runs `action` with some of the surroundings changed.
---@param changes table
---@param action function
---@return any
function Context:within(changes, action)
  local earlier = self:change(changes)
  local result = action()
  self:change(earlier)
  return result
end

---Runs `action` in a new scope, and gives what it emitted instead of emitting that.
---@param action fun(): any
---@param changes? table
---@return Stmt[] stmts, any result
function Context:capture(action, changes)
  changes = changes or {}
  changes.out, changes.views = {}, setmetatable({}, { __index = self.views })
  changes.indices = self.indices
  changes.known = setmetatable({}, { __index = self.known })
  changes.scope = changes.scope or { names = {}, parent = self.scope }
  return changes.out, self:within(changes, action)
end

---Runs `action`, and goes on after a fault in it.
---@param node Node
---@param action fun(): any
---@return boolean ok, any result
function Context:attempt(node, action)
  if self.depth >= limits.nesting then
    self:fail(node, "with the funcs that it calls, this is nested past the limit of %d levels", limits.nesting)
  end
  local earlier = {}
  for _, field in ipairs(SURROUNDINGS) do earlier[field] = self[field] end
  self.depth = self.depth + 1
  local ok, result = self.diagnostics:attempt(action)
  self:change(earlier)
  if not ok then self.failures = self.failures + 1 end
  return ok, result
end

---The result of `action` if it has no fault. Nothing is reported or emitted.
---@param node Node
---@param action fun(): any
---@return any result, Stmt[]? dropped
function Context:probe(node, action)
  local muted, failures, dropped = self.diagnostics.new(), self.failures, nil
  local _, result = self:attempt(node, function()
    local value
    dropped, value = self:capture(action, { diagnostics = muted, hoisted = self.hoisted and {}, implicit = {} })
    return value
  end)
  self.failures = failures
  if muted:failed() then return nil end
  return result, dropped
end

---@param stmts Stmt|Stmt[]
---@param node? Node where a single statement was written
function Context:emit(stmts, node)
  if node then stmts.loc = stmts.loc or self:locate(node) end
  ir.append(self.out, stmts)
end

---@param name string
---@param type Type
---@param node Node
---@return Var
function Context:variable(name, type, node)
  local var = ir.var(name, type --[[@as Scalar]], self:locate(node))
  self.inner[var] = self.hoisted
  return var
end

---Gives a variable its first value.
---@param var Var
---@param value Operand
---@param node Node
function Context:initialise(var, value, node)
  local let = ir.let(var, value)
  self:emit(let, node)
  if self.mutable[var] or walk.contains(let.value, function(part) return self.mutable[part.var] end) then return end
  local known = Context.loads(let.value) and self.loaded or self.definitions
  known[var] = let.value
end

---Evaluates an expression now, into a variable that never changes.
---@param name string
---@param expr Expr
---@param node Node
---@return Expr
function Context:let(name, expr, node)
  local var = self:variable(name, expr.type, node)
  self:initialise(var, expr, node)
  return ir.expr(var)
end

---@param place Expr a ref or a load
---@param value Operand
---@param node Node
function Context:set(place, value, node)
  self.clock = self.clock + 1
  if place.var then self.assigned[place.var], self.mutable[place.var] = self.clock, true end
  self:emit(ir.set(place, value), node)
end

---@param expr Expr
---@return boolean
function Context.loads(expr)
  return walk.contains(expr, function(node) return node.buffer end)
end

---Whether an expression has one value wherever it is in scope.
---@param expr Expr
---@return boolean
function Context:is_stable(expr)
  return not walk.contains(expr, function(node) return node.buffer or self.mutable[node.var] end)
end

---An expression with the value that `expr` has now, whatever follows.
---@param name string
---@param expr Expr
---@param node Node
---@return Expr
function Context:pin(name, expr, node)
  return self:is_stable(expr) and expr or self:let(name, expr, node)
end

---The same value in terms of what is known before the enclosing parallel statement starts, if that is possible.
---@param expr Expr
---@param may_load? boolean from `const` arrays too
---@return Expr?
function Context:outside(expr, may_load)
  if not self.hoisted then return expr end
  ---@type boolean?, integer
  local possible, steps = true, 0
  local function replace(node)
    steps = steps + 1
    local buffer = node.buffer
    local is_table = buffer and buffer.space == "constant" and self:is_stable(node[1])
    local is_input = may_load and buffer and buffer.array and buffer.array.read_only and not buffer.inner
    possible = possible and steps < limits.operators and not node.observes and (not buffer or is_table or is_input)
    if not possible or not self.inner[node.var] then return nil end
    local definition = self.definitions[node.var] or may_load and self.loaded[node.var]
    possible = definition and true
    return definition and walk.map_expr(definition, replace) or nil
  end
  local result = walk.map_expr(expr, replace)
  return possible and result or nil
end

---Whether an iteration of the enclosing parallel statement may branch or jump past this point.
---@return boolean
function Context:may_be_skipped()
  return self.hoisted and (self.branching == self.hoisted or self.jumping == self.hoisted)
end

---Fails the call unless `condition` holds: before the enclosing parallel statement, if the operands allow.
---@param node Node
---@param condition Expr
---@param status string
---@param message string
---@param operands Expr[]
---@param if_reached? boolean it stays where it is if an iteration may not get there
function Context:check(node, condition, status, message, operands, if_reached)
  if condition.tag == "const" and condition.value then return end
  local check = ir.stmt("check",
    { condition = condition, status = status, message = message, operands = operands, loc = self:locate(node) })
  local movable = not (if_reached and self:may_be_skipped()) and self.hoisted
  local moved = walk.map_stmt(check, function(expr)
    local outside = self:outside(expr)
    if not outside then movable = false end
    return outside or expr
  end)
  if not movable then return self:emit(check) end
  local key = ir.key(moved.condition)
  for position = math.max(#movable - 16, 1), #movable do
    if movable[position].condition and ir.key(movable[position].condition) == key then return end
  end
  table.insert(movable, moved)
  self.if_reached[moved] = if_reached
end

---Whether a parallel statement has no iterations, as far as that can be told ahead of it.
---@param stmts Stmt[] what it takes, and last the statement
---@return Expr
function Context:is_empty(stmts)
  local empty = ir.no
  for _, range in ipairs(stmts[1] and stmts[#stmts].ranges or {}) do
    local is_empty = ir.le(range.hi, range.lo)
    local is_inner = walk.contains(is_empty, function(node) return node.buffer or self.inner[node.var] end)
    if not is_inner then empty = ir.either(empty, is_empty) end
  end
  return empty
end

---Runs `action`, which emits a parallel statement. The checks hoisted out of an outermost one come first.
---@param action function
---@return any
function Context:parallel(action)
  if self.hoisted then return action() end
  local checks, stmts = {}, {}
  local result = self:within({ hoisted = checks, out = stmts }, action)
  for position, check in ipairs(checks) do
    if self.if_reached[check] then
      checks[position] = ir.with(check, { condition = ir.either(check.condition, self:is_empty(stmts)) })
    end
  end
  ir.append(self.out, checks, stmts)
  return result
end

---@param node Node with a `name`
---@param value? Value
---@param why? string why it cannot be assigned
---@return NameBinding
function Context:bind(node, value, why)
  local earlier = self.scope.names[node.name]
  if earlier then
    self:raise(self:locate(node), ("'%s' is already declared"):format(node.name),
      { { loc = self:locate(earlier.node), message = "it is declared here" } })
  end
  self.scope.names[node.name] = { value = value, node = node, why = why }
  return self.scope.names[node.name]
end

---@param name? string
---@return NameBinding?
function Context:binding(name)
  local scope = self.scope
  while scope and not scope.names[name] do scope = scope.parent end
  return scope and scope.names[name]
end

return Context
