-- Checks that IR is well formed: every field declared, every name in scope, every type in agreement.
local nodes = require("heddle.ir.nodes")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@type table<string, table<string, boolean>>, table<string, table<string, boolean>>
local STATEMENT_FIELDS, OTHER_FIELDS = {}, {}
for tag, fields in pairs(nodes.fields) do
  STATEMENT_FIELDS[tag] = { tag = true, loc = true }
  for _, field in ipairs(fields) do STATEMENT_FIELDS[tag][field.name] = true end
end
for tag, fields in pairs(nodes.others) do
  OTHER_FIELDS[tag] = { tag = true, type = true, key = true, form = true, names = true, ref = true }
  for field in fields:gmatch("%S+") do OTHER_FIELDS[tag][field] = true end
end

---@param condition any
---@param message string
---@param subject { name: string? }?
local function expect(condition, message, subject)
  if not condition then error({ problem = ("%s %s"):format(message, subject and subject.name or "") }) end
end

---@param node table
---@param schema table<string, table<string, boolean>>
local function verify_fields(node, schema)
  local declared = schema[node.tag]
  expect(declared, "a node of the unknown kind", { name = node.tag })
  for field in pairs(node) do
    if not declared[field] and type(field) == "string" then
      expect(false, ("a field that ir/nodes.lua does not declare, in %s:"):format(node.tag), { name = field })
    end
  end
end

---@param expr Expr
---@param scope table<table, boolean>
local function verify_expr(expr, scope)
  verify_fields(expr, OTHER_FIELDS)
  expect(expr.tag ~= "ref" or scope[expr.var], "an undeclared variable", expr.var)
  local buffer = expr.buffer
  expect(not buffer or scope[buffer] or buffer.space == "constant", "an undeclared buffer", buffer)
  for _, operand in ipairs(expr) do
    expect(expr.tag ~= "load" or types.is_integer(operand.type), "a subscript that is no integer in", expr.buffer)
    verify_expr(operand, scope)
  end
end

---@param stmt Stmt
---@param scope table<table, boolean>
local function verify_statement(stmt, scope)
  verify_fields(stmt, STATEMENT_FIELDS)
  walk.values(stmt, function(expr) verify_expr(expr, scope) end)
  expect(stmt.tag ~= "assign" or scope[stmt.var], "an assignment to the undeclared", stmt.var)
  expect(stmt.tag ~= "exit" or scope[stmt.label], "an exit from outside its block", stmt.label)
  expect(not stmt.condition or stmt.condition.type == types.bool, "a condition that is not bool")
  if stmt.value and not stmt.operation then
    local target = stmt.var or stmt.place
    local agrees = stmt.value.type == target.type or target.type.class == "foreign"
    expect(agrees, "a value of the wrong type for", stmt.var or target.buffer)
  end
end

---@param stmts Stmt[]
---@param outer table<table, boolean>
local function verify_block(stmts, outer)
  local scope = setmetatable({}, { __index = outer })
  for _, stmt in ipairs(stmts) do
    verify_statement(stmt, scope)
    local inner = stmt.body and setmetatable({}, { __index = scope }) or scope
    for _, name in ipairs(walk.declared(stmt)) do
      verify_fields(name, OTHER_FIELDS)
      expect(not scope[name], "a second declaration of", name)
      inner[name] = true
    end
    if stmt.tag == "block" then inner[stmt.label] = true end
    for _, block in ipairs(stmt.launch and { stmt.launch.body } or walk.blocks(stmt)) do verify_block(block, inner) end
  end
end

---@param stmts Stmt[]
---@param outside (Var|Buffer)[] what is declared outside them
---@return string? problem
return function(stmts, outside)
  local scope = {}
  for _, name in ipairs(outside) do scope[name] = true end
  local ok, thrown = pcall(verify_block, stmts, scope)
  if ok then return nil end
  if type(thrown) ~= "table" then error(thrown, 0) end
  return (thrown --[[@as { problem: string }]]).problem
end
