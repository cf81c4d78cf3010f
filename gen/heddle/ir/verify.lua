-- Checks that IR is well formed: every name in scope, every type in agreement. A failure is a bug in Heddle.
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param condition any
---@param message string
---@param subject { name: string? }?
local function expect(condition, message, subject)
  if not condition then error(("malformed IR: %s %s"):format(message, subject and subject.name or ""), 0) end
end

---@param stmts Stmt[]
---@param outer table<table, boolean>
local function verify_block(stmts, outer)
  local scope = setmetatable({}, { __index = outer })
  local function verify_expr(expr)
    expect(expr.tag ~= "ref" or scope[expr.var], "an undeclared variable", expr.var)
    if expr.tag == "load" then
      expect(scope[expr.buffer] or expr.buffer.space == "constant", "an undeclared buffer", expr.buffer)
      for _, subscript in ipairs(expr) do
        expect(types.is_integer(subscript.type), "a subscript that is no integer in", expr.buffer)
      end
    end
  end
  for _, stmt in ipairs(stmts) do
    walk.values(stmt, function(expr) walk.expr(expr, verify_expr) end)
    expect(stmt.tag ~= "assign" or scope[stmt.var], "an assignment to the undeclared", stmt.var)
    expect(stmt.tag ~= "exit" or scope[stmt.label], "an exit from outside its block", stmt.label)
    expect(not stmt.condition or stmt.condition.type == types.bool, "a condition that is not bool")
    if stmt.value and not (stmt.format or stmt.operation) then
      local target = stmt.var or stmt.place
      expect(stmt.value.type == target.type, "a value of the wrong type for", stmt.var or target.buffer)
    end
    local inner = stmt.body and setmetatable({}, { __index = scope }) or scope
    for _, name in ipairs(walk.declared(stmt)) do
      expect(not scope[name], "a second declaration of", name)
      inner[name] = true
    end
    if stmt.tag == "block" then inner[stmt.label] = true end
    for _, block in ipairs(walk.blocks(stmt)) do verify_block(block, inner) end
  end
end

---@param stmts Stmt[]
---@param ... (Var|Buffer)[] what is declared outside them
return function(stmts, ...)
  local scope = {}
  for _, names in ipairs { ... } do
    for _, name in ipairs(names) do scope[name] = true end
  end
  verify_block(stmts, scope)
end
