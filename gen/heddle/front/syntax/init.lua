-- Parses each kind of text in a spec into a syntax tree, and answers questions about the trees. A text with faults
-- gives nil, once they are all recorded.
local Cursor = require("heddle.front.syntax.cursor")
local declarations = require("heddle.front.syntax.declarations")
local expressions = require("heddle.front.syntax.expressions")
local statements = require("heddle.front.syntax.statements")

local syntax = {}

---@param parse fun(cursor: Cursor): any
---@param ending string what may follow
---@return fun(source: Text, diagnostics: Diagnostics): any
local function entry(parse, ending)
  return function(source, diagnostics)
    local cursor = Cursor.new(source, diagnostics)
    local ok, tree = diagnostics:attempt(function()
      local result = parse(cursor)
      if cursor.token.kind ~= "end" then cursor:unexpected(ending) end
      return result
    end)
    return ok and not cursor.failed and tree or nil
  end
end

syntax.body = entry(function(cursor)
  local first = cursor.token
  return cursor:node("block", first, { body = statements.sequence(cursor) })
end, "a statement")

syntax.expression = entry(expressions.whole, "the end of the expression")

syntax.type = entry(function(cursor) return cursor:name("a type") end, "the name of a type alone")

---A list of `declare` nodes, each with one declarator.
syntax.arguments = entry(function(cursor)
  if cursor.token.kind == "end" then return {} end
  return cursor:list(function() return declarations.parse(cursor, true) end)
end, "','")

---A list of `declare` nodes.
syntax.fields = entry(function(cursor)
  local list = {}
  while cursor.token.kind ~= "end" do
    table.insert(list, declarations.parse(cursor))
    cursor:expect(";")
  end
  return list
end, "a field")

---A node as the author wrote it, on one line and cut short if it is long.
---@param node Node
---@return string
function syntax.text(node)
  local text = node.source.text:sub(node.from, math.min(node.to, node.from + 400))
  text = text:gsub("//[^\r\n]*", " "):gsub("/%*.-%*/", " "):gsub("[^!-~]+", " ")
  return #text > 120 and text:sub(1, 117) .. "..." or text
end

---`syntax.text`, fit to stand in the format of a message.
---@param node Node
---@return string
function syntax.quoted(node)
  return (syntax.text(node):gsub("%%", "%%%%"))
end

---Whether two nodes are spelled alike, white space aside.
---@param a Node
---@param b Node
---@return boolean
function syntax.same(a, b)
  if a.tag ~= b.tag then return false end
  if a.tag == "name" then return a.name == b.name end
  return a.source.text:sub(a.from, a.to):gsub("%s+", "") == b.source.text:sub(b.from, b.to):gsub("%s+", "")
end

---The name at the root of `a[i].x`, if there is one.
---@param node Node
---@return string?
function syntax.root(node)
  while node.base do node = node.base end
  return node.tag == "name" and node.name or nil
end

---Visits every node under `tree`, in no fixed order.
---@param tree Node|Node[]
---@param visit fun(node: Node)
function syntax.each(tree, visit)
  if tree.tag then visit(tree) end
  for field, child in pairs(tree) do
    if type(child) == "table" and field ~= "source" and field ~= "loc" then syntax.each(child, visit) end
  end
end

---How often each name occurs under `tree`.
---@param tree Node|Node[]
---@return table<string, integer>
function syntax.mentions(tree)
  local counts = {}
  syntax.each(tree, function(node)
    if node.tag == "name" then counts[node.name] = (counts[node.name] or 0) + 1 end
  end)
  return counts
end

return syntax
