-- Parses expressions, with C's precedence, and the ranges of loops and reductions. The nodes:
--   number, string, name {name}, unary {op, operand}, binary {op, left, right}, conditional {condition, yes, no},
--   call {callee, arguments}, index {base, subscripts}, member {base, name}, list {items}, whole (a lone ':'),
--   operator {name} (as an argument), reduction {callee, value, ranges, group?},
--   range {indices, over?, step?, tile?}, bounds {lo, hi, step?}.
local habits = require("heddle.front.habits")
local limits = require("heddle.front.limits")
local number = require("heddle.front.syntax.numbers")

local expressions = {}

local PRECEDENCE = {}
for level, operators in ipairs { "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / % @" } do
  for operator in operators:gmatch("%S+") do PRECEDENCE[operator] = level end
end

local AFTER_EXPRESSION = { ["for"] = true, by = true, step = true, tile = true, reduce = true, scan = true }

---@param cursor Cursor
local function count_operator(cursor)
  cursor.operators = cursor.operators + 1
  if cursor.operators > limits.operators then
    cursor:fail(cursor.token, "this expression is past the limit of %d operators; split it with locals",
      limits.operators)
  end
end

---An expression, or `lo..hi` with any step.
---@param cursor Cursor
---@return Node
function expressions.or_bounds(cursor)
  local lo = expressions.parse(cursor)
  if not cursor:accept("..") then return lo end
  local fields = { lo = lo, hi = expressions.parse(cursor) }
  fields.step = cursor:accept("step") and expressions.parse(cursor) or nil
  return cursor:node("bounds", lo, fields)
end

---@param cursor Cursor
---@return Node
local function range(cursor)
  local first, fields = cursor.token, {}
  if cursor:at_name() and cursor:at_name(1) and cursor:peek(2).text == "in" and cursor:peek(1).text ~= "in" then
    cursor:fail(first, "an index is always i64; leave out '%s'", first.text)
  end
  fields.indices = cursor:list(function() return cursor:name("the name of an index") end)
  if cursor:accept("in") then
    fields.over = expressions.or_bounds(cursor)
    fields.step = cursor:accept("step") and expressions.parse(cursor)
    fields.tile = cursor:accept("tile") and expressions.parse(cursor)
  end
  return cursor:node("range", first, fields)
end

---@param cursor Cursor
---@return Node[]
function expressions.ranges(cursor)
  return cursor:list(range)
end

---@param cursor Cursor
---@return Node
local function argument(cursor)
  if not PRECEDENCE[cursor.token.text] or cursor:peek(1).text ~= "," then return expressions.or_bounds(cursor) end
  local token = cursor:advance()
  return cursor:node("operator", token, { name = token.text })
end

---@param cursor Cursor
---@param callee Node
---@return Node
local function call(cursor, callee)
  local arguments = cursor.token.text == ")" and {} or cursor:list(argument)
  if #arguments == 1 and cursor:accept("for") then
    local fields = { callee = callee, value = arguments[1], ranges = expressions.ranges(cursor) }
    fields.group = cursor:accept("by") and expressions.parse(cursor)
    cursor:expect(")")
    return cursor:node("reduction", callee, fields)
  end
  cursor:expect(")")
  return cursor:node("call", callee, { callee = callee, arguments = arguments })
end

---@param cursor Cursor
---@return Node
local function subscript(cursor)
  local token = cursor.token
  local node = cursor:accept(":") and cursor:node("whole", token) or expressions.parse(cursor)
  if cursor.token.text == ":" then
    cursor:fail(cursor.token, "there is no 'lo:hi'; write span(begin, size, W), or ':' alone for a whole dimension")
  end
  return node
end

---@param cursor Cursor
---@return Node
local function list(cursor)
  local first, items, operators = cursor:advance(), {}, cursor.operators
  while cursor.token.text ~= "}" do
    cursor.operators = operators
    if cursor.token.text == "." then
      cursor:fail(cursor.token, "a list does not name fields; give them all in order, as in Range(lo, hi)")
    end
    table.insert(items, expressions.parse(cursor))
    if not cursor:accept(",") then break end
  end
  cursor:expect("}")
  return cursor:node("list", first, { items = items })
end

---@param cursor Cursor
---@return Node
local function parenthesised(cursor)
  local first, word, after = cursor.token, cursor:peek(1), cursor:peek(3)
  if cursor:at_name(1) and cursor:peek(2).text == ")"
    and (after.kind == "number" or after.text == "(" or cursor:at_name(3) and not AFTER_EXPRESSION[after.text]) then
    cursor:fail(first, "a cast is written like a call: write %s(...) for '(%s)...'",
      habits.casts[word.text] or (habits.names[word.text] or ""):match("write (%w+)$") or word.text, word.text)
  elseif habits.statements[word.text] and cursor:at_name(2) then
    cursor:fail(first, "a cast is written like a call, as in i64(...) or u32(...)")
  end
  cursor:advance()
  local node = expressions.parse(cursor)
  if cursor.token.text == "," then cursor:fail(cursor.token, "there is no comma operator; write two statements") end
  node.at, node.from, node.to = node.at or node.from, first.from, cursor:expect(")").to
  return node
end

local ESCAPES = { ['"'] = '"', ["'"] = "'", ["\\"] = "\\", t = "\t", n = "\n" }

---@param cursor Cursor
---@return Node
local function text(cursor)
  local token = cursor:advance()
  local value = token.text:sub(2, -2):gsub("\\(.)", function(letter)
    return ESCAPES[letter] or cursor:fail(token, [[the escapes of a string are \", \\, \t and \n]])
  end)
  if value:find("\0", 1, true) then cursor:fail(token, "a string cannot hold the character U+0000") end
  return cursor:node("string", token, { value = value })
end

---@param cursor Cursor
---@return Node
local function primary(cursor)
  if cursor.token.kind == "string" then return text(cursor) end
  if cursor.token.kind == "number" then return number(cursor) end
  if cursor.token.text == "(" then return parenthesised(cursor) end
  if cursor.token.text == "{" then return list(cursor) end
  if cursor.token.text == "*" or cursor.token.text == "&" then cursor:fail(cursor.token, "%s", habits.pointers) end
  return cursor:name("an expression")
end

---@param cursor Cursor
---@return Node
function expressions.postfix(cursor)
  local node, links = primary(cursor), 0
  while links <= limits.nesting do
    if cursor:accept("(") then
      node = call(cursor, node)
    elseif cursor:accept("[") then
      local subscripts = cursor:list(subscript)
      cursor:expect("]")
      node = cursor:node("index", node, { base = node, subscripts = subscripts })
    elseif cursor:accept(".") then
      local name = cursor:name("the name of a member")
      node = cursor:node("member", node, { base = node, name = name.name, at = name.from })
    else
      return node
    end
    links = links + 1
  end
  cursor:fail(cursor.token, "this is nested past the limit of %d levels", limits.nesting)
  return node
end

---@param cursor Cursor
---@return Node
local function unary(cursor)
  local token = cursor.token
  if token.kind ~= "symbol" or not token.text:find("^[-+!~]$") then return expressions.postfix(cursor) end
  cursor:advance()
  if token.text == "-" and cursor:accept("9223372036854775808") then
    return cursor:node("number", token, { value = math.mininteger })
  end
  return cursor:node("unary", token, { op = token.text, operand = cursor:nested(unary, "parentheses") })
end

---@param cursor Cursor
---@param least integer the loosest precedence to take
---@return Node
local function binary(cursor, least)
  local left = unary(cursor)
  while (PRECEDENCE[cursor.token.text] or 0) >= least do
    count_operator(cursor)
    local token = cursor:advance()
    local right = binary(cursor, PRECEDENCE[token.text] + 1)
    left = cursor:node("binary", left, { op = token.text, left = left, right = right, at = token.from })
  end
  return left
end

---@param cursor Cursor
---@return Node
local function conditional(cursor)
  local condition = binary(cursor, 1)
  local mark = cursor:accept("?")
  if not mark then return condition end
  local yes = expressions.parse(cursor)
  cursor:expect(":")
  return cursor:node("conditional", condition,
    { condition = condition, yes = yes, no = expressions.parse(cursor), at = mark.from })
end

---@param cursor Cursor
---@return Node
function expressions.parse(cursor)
  return cursor:nested(conditional, "parentheses")
end

---An expression that is part of no other.
---@param cursor Cursor
---@return Node
function expressions.whole(cursor)
  cursor.operators = 0
  return expressions.parse(cursor)
end

return expressions
