-- Parses statements. After a fault it skips to the next one, so that one run finds several. The nodes:
--   block {body}, declare, assign {target, op?, value}, expression {value}, ranged {ranges, body},
--   if {branches {condition, body}, otherwise?}, for {setup, condition?, next, body} (also `while`),
--   forall {ranges, clauses, group?, body}, league {team, counts, clauses, body}, clause {kind, operator, variable},
--   break, continue, return {value?}. Any of them may have `comments`.
local declarations = require("heddle.front.syntax.declarations")
local expressions = require("heddle.front.syntax.expressions")
local habits = require("heddle.front.habits")
local limits = require("heddle.front.limits")

local statements = {}

local UPDATES = { ["++"] = "+", ["--"] = "-" }
local COMPOUND = {}
for op in ("+ - * / % & | ^ << >>"):gmatch("%S+") do COMPOUND[op .. "="] = op end

---An assignment or a call, without its semicolon.
---@param cursor Cursor
---@return Node
local function simple(cursor)
  local first = cursor.token
  if first.text == "--" and (not cursor:at_name(1) or not cursor:peek(2).text:find("^[;,)[.]$")) then
    cursor:fail(first, "comments in a body are C's: write '//' for '--'")
  end
  local update = UPDATES[first.text] and cursor:advance()
  local target = expressions.whole(cursor)
  update = update or UPDATES[cursor.token.text] and cursor:advance()
  if update then
    local one = cursor:node("number", update, { value = 1 })
    return cursor:node("assign", first, { target = target, op = UPDATES[update.text], value = one, at = update.from })
  end
  local token = cursor.token
  if token.text ~= "=" and not COMPOUND[token.text] then return cursor:node("expression", first, { value = target }) end
  cursor:advance()
  return cursor:node("assign", first,
    { target = target, op = COMPOUND[token.text], value = expressions.whole(cursor), at = token.from })
end

---@param cursor Cursor
---@return Node
local function condition(cursor)
  cursor:expect("(")
  local node = expressions.whole(cursor)
  cursor:expect(")")
  return node
end

---The `reduce`, `scan` and `by` clauses, in any order.
---@param cursor Cursor
---@param fields table
local function clauses(cursor, fields)
  fields.clauses = {}
  while true do
    local word, is_clause = cursor.token, cursor:peek(1).text == "(" and cursor:peek(3).text == ":"
    if word.text == "by" and cursor:at_name(1) and not fields.group then
      cursor:advance()
      fields.group = expressions.postfix(cursor)
    elseif is_clause and (word.text == "reduce" or word.text == "scan") then
      cursor:seek(cursor.position + 2)
      local operator
      repeat
        if cursor:peek(1).text == ":" then
          local token = cursor:advance()
          operator = cursor:node("operator", token, { name = token.text })
          cursor:advance()
        end
        local variable = cursor:name("the name of a variable")
        table.insert(fields.clauses,
          cursor:node("clause", variable, { kind = word.text, operator = operator, variable = variable }))
      until not cursor:accept(",")
      cursor:expect(")")
    elseif is_clause and cursor:at_name() then
      cursor:fail(word, "there is no clause '%s'; write reduce(op: variable) or scan(op: variable)", word.text)
    else
      return
    end
  end
end

---@param cursor Cursor
---@return Node[]
local function ranges(cursor)
  cursor.operators = 0
  local list = expressions.ranges(cursor)
  if not list[#list].over then
    if cursor.token.text == "=" or cursor.token.kind == "name" then
      cursor:fail(list[#list], "write the range as 'i in lo..hi'")
    end
    cursor:unexpected("'in' and a range")
  end
  cursor:expect(")")
  return list
end

---@type table<string, fun(cursor: Cursor, first: Token): Node>
local keywords = {}

keywords["if"] = function(cursor, first)
  local fields, token = { branches = {} }, first
  while true do
    local branch = { condition = condition(cursor) }
    branch.body = statements.parse(cursor)
    table.insert(fields.branches, cursor:node("branch", token, branch))
    if #fields.branches > limits.branches then
      cursor:fail(token, "this chain of 'else if' is past the limit of %d branches", limits.branches)
    end
    if not cursor:accept("else") then break end
    token = cursor.token
    if not cursor:accept("if") then
      fields.otherwise = statements.parse(cursor)
      break
    end
  end
  return cursor:node("if", first, fields)
end

keywords["while"] = function(cursor, first)
  local fields = { setup = {}, condition = condition(cursor), next = {} }
  fields.body = statements.parse(cursor)
  return cursor:node("for", first, fields)
end

keywords["for"] = function(cursor, first)
  cursor:expect("(")
  local fields, second = {}, cursor:peek(1).text
  if second == "in" and cursor:peek(2).text ~= "=" or second == ","
    or cursor:at_name(1) and cursor:peek(2).text == "in" then
    fields.ranges = ranges(cursor)
    clauses(cursor, fields)
    if fields.group or fields.clauses[1] then
      cursor:fail(fields.group or fields.clauses[1], "'for' is serial and takes no clause; write 'forall'")
    end
    fields.body = statements.parse(cursor)
    return cursor:node("ranged", first, fields)
  end
  fields.setup = declarations.ahead(cursor) and { declarations.parse(cursor) }
    or cursor.token.text == ";" and {} or cursor:list(simple)
  if cursor.token.text == ":" then cursor:fail(cursor.token, "write 'for (i in x)', and x[i] for each element") end
  cursor:expect(";")
  fields.condition = cursor.token.text ~= ";" and expressions.whole(cursor) or nil
  cursor:expect(";")
  fields.next = cursor.token.text == ")" and {} or cursor:list(simple)
  cursor:expect(")")
  fields.body = statements.parse(cursor)
  return cursor:node("for", first, fields)
end

keywords["return"] = function(cursor, first)
  local value = cursor.token.text ~= ";" and expressions.whole(cursor) or nil
  cursor:expect(";")
  return cursor:node("return", first, { value = value })
end

keywords["break"] = function(cursor, first)
  cursor:expect(";")
  return cursor:node(first.text, first)
end

keywords.continue = keywords["break"]

keywords["{"] = function(cursor, first)
  local body = statements.sequence(cursor)
  if cursor.token.kind == "end" then cursor:fail(first, "this '{' is never closed") end
  cursor:advance()
  return cursor:node("block", first, { body = body })
end

keywords[";"] = function(cursor, first)
  return cursor:node("block", first, { body = {} })
end

---Keywords only before a parenthesis.
---@type table<string, fun(cursor: Cursor, first: Token): Node>
local parallel = {}

---@param cursor Cursor
---@param first Token
---@return Node
function parallel.forall(cursor, first)
  local fields = { ranges = ranges(cursor) }
  clauses(cursor, fields)
  fields.body = statements.parse(cursor)
  return cursor:node("forall", first, fields)
end

---@param cursor Cursor
---@param first Token
---@return Node
function parallel.league(cursor, first)
  local fields = { team = cursor:name("the name of a team") }
  fields.counts = cursor:accept(",") and cursor:list(expressions.whole) or {}
  cursor:expect(")")
  clauses(cursor, fields)
  fields.body = statements.parse(cursor)
  return cursor:node("league", first, fields)
end

---@param cursor Cursor
---@return Node
local function statement(cursor)
  local first, second = cursor.token, cursor:peek(1).text
  if keywords[first.text] then return keywords[first.text](cursor, cursor:advance()) end
  if parallel[first.text] and second == "(" then
    cursor:seek(cursor.position + 2)
    return parallel[first.text](cursor, first)
  end
  local is_variable = second:find("^[=[.]$") or COMPOUND[second] or UPDATES[second]
  if habits.statements[first.text] and not is_variable then
    cursor:fail(first, "%s", habits.statements[first.text])
  elseif parallel[first.text] and not is_variable then
    cursor:fail(cursor:peek(1), "expected '(' after '%s'", first.text)
  elseif second == ":" and cursor:at_name(0) then
    cursor:fail(first, "there are no labels; write 'break', 'continue' or 'return'")
  elseif first.text == "else" then
    cursor:fail(first, "this 'else' follows no 'if'")
  end
  local node = declarations.ahead(cursor) and declarations.parse(cursor) or simple(cursor)
  if cursor.token.text == "," then
    cursor:fail(cursor.token, "there is no comma operator; write two statements")
  elseif cursor.token.text == "(" and node.tag == "declare" then
    cursor:fail(cursor.token, "a body cannot define a function; declare a func in the spec, or write '= ...'")
  end
  cursor:expect(";")
  return node
end

---A statement, with the comments before it and after it on its last line.
---@param cursor Cursor
---@return Node
function statements.parse(cursor)
  local before = cursor.token.comments or {}
  local node = cursor:nested(statement, "nesting")
  local after = cursor.token
  for _ = 1, after.trailing or 0 do table.insert(before, table.remove(after.comments, 1)) end
  node.comments, after.trailing = before[1] and before, nil
  return node
end

---Moves from the start of a faulty statement to the start of the next.
---@param cursor Cursor
local function skip(cursor)
  local braces, in_head = 0, false
  while cursor.token.kind ~= "end" and (braces > 0 or cursor.token.text ~= "}") do
    local text = cursor:advance().text
    braces = braces + (text == "{" and 1 or text == "}" and -1 or 0)
    in_head = (text == "for" or text == "forall") and cursor.token.text == "(" or in_head and text ~= ")"
    local following = cursor.token.text
    if braces == 0 and following ~= "else" and (text == ";" and not in_head
      or text == "}" and following ~= "while" and not following:find("^[;,)]$")) then
      return
    end
  end
end

---The statements up to a closing brace or the end of the text.
---@param cursor Cursor
---@return Node[]
function statements.sequence(cursor)
  local body = {}
  while cursor.token.kind ~= "end" and cursor.token.text ~= "}" do
    local start, depth = cursor.position, cursor.depth.nesting
    local ok, node = cursor.diagnostics:attempt(statements.parse, cursor)
    if ok then
      table.insert(body, node)
    else
      cursor.depth = { nesting = depth, parentheses = 0 }
      cursor:seek(start)
      skip(cursor)
    end
  end
  return body
end

return statements
