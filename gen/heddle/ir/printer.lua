-- The IR as text, for reading between passes. It follows the declarations of the nodes, so a new one needs no code.
local Names = require("heddle.ir.names")
local nodes = require("heddle.ir.nodes")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local printer = {}

---@class IrPrinter
---@field names Names
---@field lines string[]
---@field bare boolean whether to leave out what does not change the work: comments, and the words of messages
local Printer = {}
Printer.__index = Printer

---@param subject { name: string }
---@return string
function Printer:name(subject)
  return self.names:has(subject) and self.names:of(subject) or self.names:declare(subject)
end

---@param items table[]
---@return string
function Printer:list(items)
  return table.concat(walk.map(items, function(item) return self:value(item) end), ", ")
end

---@param expr Expr
---@return string
function Printer:expr(expr)
  if expr.tag == "const" then
    if expr.type == types.text then return self.bare and "text" or ("%q"):format(expr.value) end
    return expr.type.class == "float" and ("%.17g"):format(expr.value):gsub(",", ".") or tostring(expr.value)
  end
  if expr.tag == "ref" then return self:name(expr.var) end
  if expr.tag == "load" then
    return ("%s[%s]%s"):format(self:name(expr.buffer), self:list(expr), expr.unchecked and "?" or "")
  end
  if expr.tag == "binary" then return ("(%s %s %s)"):format(self:expr(expr[1]), expr.op, self:expr(expr[2])) end
  local head = expr.op or expr.name or expr.operation or expr.tag == "cast" and expr.type.name or expr.tag
  return ("%s(%s)"):format(head, self:list(expr))
end

---@param fields table
---@return string
function Printer:record(fields)
  local parts = {}
  for key in pairs(fields) do
    if type(key) == "string" and key ~= "loc" then table.insert(parts, key) end
  end
  table.sort(parts)
  for position, key in ipairs(parts) do parts[position] = key .. " " .. self:value(fields[key]) end
  return ("{%s}"):format(table.concat(parts, ", "))
end

---Anything that a field may hold.
---@param value any
---@return string
function Printer:value(value)
  if type(value) ~= "table" then return tostring(value) end
  if value.tag == "var" or value.tag == "buffer" or value.name and not value.tag then return self:name(value) end
  if value.tag then return value.type and self:expr(value) or value.tag end
  if value.lo then
    return ("%s in %s..%s step %s"):format(self:name(value.var), self:expr(value.lo), self:expr(value.hi),
      self:expr(value.step))
  end
  if value.parts then return ("%s(%s: %s)"):format(value.kind, value.op, self:list(value.parts)) end
  return (value[1] ~= nil or next(value) == nil) and ("(%s)"):format(self:list(value)) or self:record(value)
end

---@param name Var|Buffer
---@return string
function Printer:declaration(name)
  if name.tag == "var" then return ("%s %s"):format(name.type.name, self:name(name)) end
  return ("%s %s %s[%s]"):format(name.space, name.element.name, self:name(name), self:list(name.extents))
end

local WORDING = { message = true, text = true }

---@param stmt Stmt
---@return string
function Printer:heading(stmt)
  if stmt.launch then return ("launch %s %s"):format(stmt.launch.number, stmt.launch.kind) end
  local parts = { stmt.tag }
  for _, field in ipairs(nodes.fields[stmt.tag]) do
    local value = stmt[field.name]
    if value and field.role == "declares" then
      table.insert(parts, self:declaration(value))
    elseif value and (field.role == "uses" or field.name == "operation" or field.name == "condition") then
      table.insert(parts, self:value(value))
    elseif value == true then
      table.insert(parts, field.name)
    elseif value and field.role ~= "blocks" and not (self.bare and WORDING[field.name]) then
      table.insert(parts, field.name .. "=" .. self:value(value))
    end
  end
  return table.concat(parts, " ")
end

---@param stmts Stmt[]
---@param depth integer
function Printer:block(stmts, depth)
  local indent = ("  "):rep(depth)
  for _, stmt in ipairs(stmts) do
    if not (self.bare and stmt.tag == "comment") then table.insert(self.lines, indent .. self:heading(stmt) .. "\n") end
    for position, block in ipairs(stmt.launch and { stmt.launch.body } or walk.blocks(stmt)) do
      if position > 1 and #block > 0 then table.insert(self.lines, indent .. "else\n") end
      self:block(block, depth + 1)
    end
  end
end

---@param bare? boolean
---@return IrPrinter
local function new(bare)
  return setmetatable({ names = Names.new(), lines = {}, bare = bare or false }, Printer)
end

---@param stmts Stmt[]
---@param bare? boolean
---@return string
function printer.text(stmts, bare)
  local self = new(bare)
  self:block(stmts, 0)
  return table.concat(self.lines)
end

---The types and layouts of a kernel's arrays.
---@param kernel Kernel
---@return string
function printer.signature(kernel)
  local self = new()
  for _, array in ipairs(kernel.arrays) do
    for _, buffer in ipairs(array.buffers) do
      table.insert(self.lines, ("%s strides=(%s)\n"):format(self:declaration(buffer), self:list(buffer.strides)))
    end
  end
  return table.concat(self.lines)
end

return printer
