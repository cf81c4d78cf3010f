-- Parses the declarations of locals, arguments and fields. The nodes:
--   declare {qualifier? ("const", "out" or "scratch"), type? (absent for `auto`), declarators},
--   declarator {name, extents? (`whole` nodes where any extent will do), value?}.
local expressions = require("heddle.front.syntax.expressions")
local habits = require("heddle.front.habits")

local declarations = {}

---@param cursor Cursor
---@return Node
local function extent(cursor)
  local token = cursor.token
  if token.text == "]" or cursor:accept("*") then return cursor:node("whole", token) end
  cursor.operators = 0
  return expressions.or_bounds(cursor)
end

---@param cursor Cursor
---@return Node
local function declarator(cursor)
  if cursor.token.text:find("^[*&]+$") then cursor:fail(cursor.token, "%s", habits.pointers) end
  local name = cursor:name("a name after the type")
  local fields = { name = name.name }
  if cursor:accept("[") then
    fields.extents = cursor:list(extent)
    cursor:expect("]")
    if cursor.token.text == "[" then
      cursor:fail(cursor.token, "extents go in one pair of brackets: write %s[3, 3] for %s[3][3]", name.name, name.name)
    end
  end
  cursor.operators = 0
  fields.value = cursor:accept("=") and expressions.or_bounds(cursor)
  return cursor:node("declarator", name, fields)
end

---Whether a declaration starts here.
---@param cursor Cursor
---@return boolean
function declarations.ahead(cursor)
  local word, second = cursor.token.text, cursor:peek(1).text
  if word == "const" or word == "auto" then return true end
  if not cursor:at_name() then return false end
  return cursor:at_name(1) or second == "const"
    or second:find("^[*&]+$") ~= nil and cursor:at_name(2) and cursor:peek(3).text == "="
end

---@param cursor Cursor
---@param single? boolean one declarator only
---@return Node
function declarations.parse(cursor, single)
  local first, fields = cursor.token, {}
  if first.text == "const" or (first.text == "out" or first.text == "scratch") and cursor:at_name(2) then
    fields.qualifier = cursor:advance().text
  end
  if habits.statements[cursor.token.text] then
    cursor:fail(cursor.token, "%s", habits.statements[cursor.token.text])
  elseif cursor.token.text == "out" and fields.qualifier and cursor:at_name(2) then
    cursor:fail(first, "an argument cannot be both '%s' and 'out'", fields.qualifier)
  end
  fields.type = not cursor:accept("auto") and cursor:name("a type") or nil
  if not fields.qualifier and cursor:accept("const") then fields.qualifier = "const" end
  if cursor.token.text == "[" then
    cursor:fail(cursor.token, "extents follow the name, as in 'f64 m[3, 3]'")
  end
  fields.declarators = single and { declarator(cursor) } or cursor:list(declarator)
  return cursor:node("declare", first, fields)
end

return declarations
