-- The values of some carries as one C++ struct with `reset` and `join`, which is what the device headers' collectives,
-- reductions and scans work on, and the statements that move values in and out of it.
local affine = require("heddle.analysis.affine")
local carry = require("heddle.ir.carry")
local ir = require("heddle.ir")
local Names = require("heddle.ir.names")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---A struct, printed among a launch's functions.
---@class Struct
---@field name string
---@field fields string[] C declarations
---@field members Function[]

---@class State
---@field name string
---@field type Scalar
---@field carries Carry[]
---@field parts (Var|Buffer)[]
---@field fields table<Var|Buffer, string>
local State = {}
State.__index = State

---@param part Var|Buffer
---@return integer
local function scalars(part)
  return part.tag == "var" and 1 or assert(ir.integer(ir.span(part --[[@as Buffer]])))
end

---@param carries Carry[]
---@return (Var|Buffer)[]
function State.parts_of(carries)
  local parts = {}
  for _, each in ipairs(carries) do ir.append(parts, each.parts) end
  return parts
end

---The most that the struct of some parts can take, padding included.
---@param parts (Var|Buffer)[]
---@return integer
function State.bytes(parts)
  local bytes, widest = 0, 1
  for _, part in ipairs(parts) do
    local size = (part.type or part.element).bytes
    bytes, widest = (bytes + size - 1) // size * size + size * scalars(part), math.max(widest, size)
  end
  return (bytes + widest - 1) // widest * widest
end

---@param name string
---@param carries Carry[]
---@param parts? (Var|Buffer)[] of a struct that is never joined, in place of carries
---@return State
function State.new(name, carries, parts)
  local self = setmetatable({ name = name, type = types.foreign(name), carries = carries, fields = {} }, State)
  self.parts = parts or State.parts_of(carries)
  local names = Names.new { "reset", "join", "other", name }
  for _, part in ipairs(self.parts) do self.fields[part] = names:declare(part) end
  return self
end

---A string that carries share if one struct serves both.
---@param carries Carry[]
---@return string
function State.signature(carries)
  return table.concat(walk.map(carries, function(each)
    local parts = walk.map(each.parts, function(part)
      return part.tag == "var" and part.type.name or ("%s[%d]"):format(part.element.name, scalars(part))
    end)
    return ("%s %d(%s)"):format(each.op, #each.join, table.concat(parts, ","))
  end))
end

---The same struct, for other carries of its signature.
---@param carries Carry[]
---@return State
function State:on(carries)
  local other = setmetatable(ir.with(self, { carries = carries, parts = State.parts_of(carries), fields = {} }), State)
  for position, part in ipairs(other.parts) do other.fields[part] = self.fields[self.parts[position]] end
  return other
end

---@return Struct
function State:struct()
  local bound, reset, join = {}, {}, {}
  for _, each in ipairs(self.carries) do
    local parts, others = carry.fresh(each, ""), carry.fresh(each, "")
    for position, part in ipairs(each.parts) do
      bound[parts[position]], bound[others[position]] = self.fields[part], "other." .. self.fields[part]
    end
    ir.append(reset, carry.reset(each, parts))
    ir.append(join, carry.join(each, parts, others))
  end
  local prefix = "__host__ __device__ void"
  return {
    name = self.name,
    fields = walk.map(self.parts, function(part)
      if part.tag == "var" then return ("%s %s"):format(part.type.c, self.fields[part]) end
      return ("%s %s[%d]"):format(part.element.c, self.fields[part], scalars(part))
    end),
    members = #self.carries == 0 and {} or {
      { name = "reset", prefix = prefix, parameters = {}, body = reset, bound = bound },
      {
        name = "join", prefix = prefix, parameters = { ("const %s &other"):format(self.name) }, body = join,
        bound = bound,
      },
    },
  }
end

---Calls `action` with each scalar of the parts, the text that selects its field, and the operands of that text.
---@param action fun(scalar: Expr, selector: string, ...: Expr): Stmt
---@return Stmt[]
function State:each_scalar(action)
  local stmts = {}
  for _, part in ipairs(self.parts) do
    ir.append(stmts, carry.each_element({ part }, function(scalar)
      if part.tag == "var" then return action(scalar, "." .. self.fields[part]) end
      local dense = ir.buffer { name = part.name, element = part.element, space = "local", extents = part.extents }
      return action(scalar, "." .. self.fields[part] .. "[%s]", affine.expr(affine.offset(ir.load(dense, scalar))))
    end))
  end
  return stmts
end

---The struct as one expression, if all its parts are variables.
---@return Expr?
function State:literal()
  for _, part in ipairs(self.parts) do
    if part.tag ~= "var" then return nil end
  end
  local format = ("%s{%s}"):format(self.name, ("%s"):rep(#self.parts, ", "))
  return ir.native(self.type, format, table.unpack(self.parts --[=[@as Var[]]=]))
end

---Copies the parts into an existing struct.
---@param target Operand
---@return Stmt[]
function State:put(target)
  local literal = self:literal()
  if literal then return { ir.line("%s = %s;", target, literal) } end
  return self:each_scalar(function(scalar, selector, offset)
    return ir.line("%s" .. selector .. " = %s;", target, offset or scalar, offset and scalar)
  end)
end

---Declares a struct that holds the parts' present values, and that later statements may change.
---@param name string
---@return Var struct, Stmt[] declaration
function State:pack(name)
  local var, literal = ir.var(name, self.type), self:literal()
  if not literal then return var, ir.append({ ir.let(var) }, self:put(var)) end
  return var, { ir.let(var, literal) }
end

---Copies a struct into the parts.
---@param source Operand
---@return Stmt[]
function State:unpack(source)
  return self:each_scalar(function(scalar, selector, offset)
    return ir.set(scalar, ir.native(scalar.type, "%s" .. selector, source, offset))
  end)
end

---Sets the parts to their identities.
---@return Stmt[]
function State:reset()
  local stmts = {}
  for _, each in ipairs(self.carries) do ir.append(stmts, carry.reset(each, each.parts)) end
  return stmts
end

---Declares a kernel's own copies of the parts, with no values yet.
---@return Stmt[]
function State:declare()
  return walk.map(self.parts, ir.declare)
end

---A statement of C text that changes the struct `var`, its first operand.
---@param format string
---@param var Var
---@param ... Operand
---@return Stmt
function State.update(format, var, ...)
  return ir.with(ir.line(format, var, ...), { writes = { var } })
end

return State
