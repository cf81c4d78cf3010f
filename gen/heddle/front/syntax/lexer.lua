-- Splits the text of a body, an argument list or a record into tokens. It never fails: what is no token becomes one of
-- kind "bad", which the parser reports when it gets there.
local lpeg = require("lpeg")

local P, R, S, Cc, Cp = lpeg.P, lpeg.R, lpeg.S, lpeg.Cc, lpeg.Cp

---@class Token
---@field kind "name"|"number"|"string"|"symbol"|"bad"|"end"
---@field text string
---@field from integer
---@field to integer
---@field comments? string[] the lines of the comments between the previous token and this one
---@field trailing? integer how many of those began on the previous token's line

local letter, digit = R("az", "AZ") + "_", R("09")
local hex = digit + R("af", "AF")
local point = P(".") - ".."

local decimal = (digit ^ 1 * (point * digit ^ 0) ^ -1 + point * digit ^ 1) * (S("eE") * S("+-") ^ -1 * digit ^ 1) ^ -1
local hexadecimal = "0" * S("xX") * hex ^ 1 * (point * hex ^ 0) ^ -1 * (S("pP") * S("+-") ^ -1 * digit ^ 1) ^ -1

local symbol = P(false)
for text in ("<<= >>= .. -> ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= ** ~= ::"):gmatch("%S+") do
  symbol = symbol + text
end
symbol = symbol + S("+-*/%@&|^~!<>=?:;,.()[]{}")

local token = S(" \t\r\n\f\v") ^ 0 * Cp() * (
  "//" * (1 - S("\r\n")) ^ 0 * Cc("comment")
  + "/*" * (1 - P("*/")) ^ 0 * ("*/" * Cc("comment") + Cc("bad"))
  + (hexadecimal + decimal) * (letter + digit) ^ 0 * Cc("number")
  + letter * (letter + digit) ^ 0 * Cc("name")
  + '"' * ("\\" * (1 - S("\r\n")) + (1 - S('"\r\n'))) ^ 0 * '"' * Cc("string")
  + symbol * Cc("symbol")
  + P(1) * R("\128\191") ^ -3 * Cc("bad")
  + Cc("end")
) * Cp()

---@param comment string with its delimiters
---@param lines string[]
local function add_lines(comment, lines)
  local block = comment:find("^/%*")
  for line in comment:sub(3, block and -3 or -1):gmatch("[^\r\n]+") do
    local from = line:find(block and "[^%s*]" or "[^%s/]")
    if from then table.insert(lines, line:match("^.*%S", from)) end
  end
end

---@param text string
---@return Token[] tokens the last is of kind "end"
return function(text)
  local tokens, position, comments, trailing = {}, 1, nil, nil
  repeat
    local from, kind, after = token:match(text, position)
    if kind == "comment" then
      local on_same_line = not comments and #tokens > 0 and not text:sub(position, from):find("[\r\n]")
      comments = comments or {}
      add_lines(text:sub(from, after - 1), comments)
      if on_same_line then trailing = #comments end
    else
      table.insert(tokens, {
        kind = kind, text = text:sub(from, after - 1), from = from, to = after - 1, comments = comments,
        trailing = trailing,
      })
      comments, trailing = nil, nil
    end
    position = after
  until kind == "end"
  return tokens
end
