-- The parser's position in a list of tokens, and the nodes and faults that it makes there.
local habits = require("heddle.front.habits")
local lex = require("heddle.front.syntax.lexer")
local limits = require("heddle.front.limits")

---A node of the syntax tree. The parsers list the tags and their fields.
---@class Node
---@field tag string
---@field source Text
---@field from integer its first byte
---@field to integer its last byte
---@field at? integer the byte that a fault points at, if not the first
---@field [string] any

---@class Cursor
---@field source Text
---@field diagnostics Diagnostics
---@field tokens Token[]
---@field position integer
---@field token Token the current one
---@field depth { nesting: integer, parentheses: integer } of statements and of expressions
---@field operators integer in the current expression
---@field failed boolean
local Cursor = {}
Cursor.__index = Cursor

local RESERVED = {}
for word in ("if else for while break continue return const auto"):gmatch("%S+") do RESERVED[word] = true end

---@param source Text
---@param diagnostics Diagnostics
---@return Cursor
function Cursor.new(source, diagnostics)
  local tokens = lex(source.text)
  return setmetatable({
    source = source, diagnostics = diagnostics, tokens = tokens, position = 1, token = tokens[1],
    depth = { nesting = 0, parentheses = 0 }, operators = 0, failed = false,
  }, Cursor)
end

---@param ahead integer
---@return Token
function Cursor:peek(ahead)
  return self.tokens[math.min(self.position + ahead, #self.tokens)]
end

---@param position integer
function Cursor:seek(position)
  self.position = math.min(position, #self.tokens)
  self.token = self.tokens[self.position]
end

---@return Token passed
function Cursor:advance()
  local token = self.token
  self:seek(self.position + 1)
  return token
end

---@param text string
---@return Token?
function Cursor:accept(text)
  return self.token.text == text and self:advance() or nil
end

---@param at { from: integer }
---@param format string
function Cursor:fail(at, format, ...)
  self.failed = true
  self.diagnostics:raise(self.source.locate(at.from), format:format(...))
end

---@param wanted string
function Cursor:unexpected(wanted)
  local token, previous = self.token, self.tokens[self.position - 1]
  local gap = previous and self.source.text:sub(previous.to + 1, token.from)
  if wanted == "';'" and token.kind ~= "bad" and (token.kind == "end" or gap:find("[\r\n]")) then
    self:fail({ from = previous.to + 1 }, "expected ';' after '%s'", previous.text:sub(1, 40))
  elseif habits.symbols[token.text] then
    self:fail(token, "%s", habits.symbols[token.text])
  elseif token.text:find("^/%*") then
    self:fail(token, "this comment is never closed with '*/'")
  elseif token.kind == "bad" then
    local code = utf8.len(token.text) == 1 and utf8.codepoint(token.text) or token.text:byte()
    self:fail(token, "the character %s can only appear in a comment",
      token.text:find("^[!-~]$") and "'" .. token.text .. "'" or ("U+%04X"):format(code))
  end
  self:fail(token, "expected %s, not %s", wanted,
    token.kind == "end" and "the end of the text" or "'" .. token.text:sub(1, 40) .. "'")
end

---@param text string
---@return Token
function Cursor:expect(text)
  if self.token.text ~= text then self:unexpected("'" .. text .. "'") end
  return self:advance()
end

---@param ahead? integer
---@return boolean
function Cursor:at_name(ahead)
  local token = self:peek(ahead or 0)
  return token.kind == "name" and not RESERVED[token.text]
end

---Makes `fields` a node that runs from `first` to the last token passed.
---@param tag string
---@param first { from: integer }
---@param fields? table
---@return Node
function Cursor:node(tag, first, fields)
  fields = fields or {}
  fields.tag, fields.source, fields.from = tag, self.source, first.from
  fields.to = self.position > 1 and self.tokens[self.position - 1].to or 0
  return fields
end

---@param wanted string
---@return Node
function Cursor:name(wanted)
  if not self:at_name() then self:unexpected(wanted) end
  local token = self:advance()
  return self:node("name", token, { name = token.text })
end

---Parses one level further in.
---@generic T
---@param parse fun(cursor: Cursor): T
---@param limit "nesting"|"parentheses"
---@return T
function Cursor:nested(parse, limit)
  self.depth[limit] = self.depth[limit] + 1
  if self.depth[limit] > limits[limit] then
    self:fail(self.token, "this is nested past the limit of %d levels", limits[limit])
  end
  local node = parse(self)
  self.depth[limit] = self.depth[limit] - 1
  return node
end

---One or more items with commas between them.
---@generic T
---@param parse fun(cursor: Cursor): T
---@return T[]
function Cursor:list(parse)
  local items = {}
  repeat table.insert(items, (parse(self))) until not self:accept(",")
  return items
end

return Cursor
