-- The values of some carries as one C++ struct with `reset` and `join`, which is what the device headers' collectives,
-- reductions and scans work on, and the statements that move values in and out of it.
local affine = require("heddle.analysis.affine")
local carry = require("heddle.ir.carry")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local privatise = require("heddle.transform.loop.privatise")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class State
---@field type Scalar
---@field carries Carry[]
---@field parts (Var|Buffer)[]
---@field private layout Struct
local State = {}
State.__index = State

---@param name string
---@param carries Carry[]
---@param parts? (Var|Buffer)[] of a struct that is never joined, in place of carries
---@return State
function State.new(name, carries, parts)
  parts = parts or privatise.parts(carries)
  local layout = structs.new(name, parts, { "reset", "join", "other", name })
  return setmetatable({ type = types.foreign(name), carries = carries, parts = parts, layout = layout }, State)
end

---A string that carries share if one struct serves both.
---@param carries Carry[]
---@return string
function State.signature(carries)
  return table.concat(walk.map(carries, function(each)
    local parts = walk.map(each.parts, function(part)
      return (part.type or part.element).name .. (part.tag == "var" and "" or "*" .. nests.bytes { part })
    end)
    return ("%s %d(%s)"):format(each.op, #each.join, table.concat(parts, ","))
  end))
end

---The same struct, for other carries of its signature.
---@param carries Carry[]
---@return State
function State:on(carries)
  return setmetatable(ir.with(self, { carries = carries, parts = privatise.parts(carries) }), State)
end

---The field of the part at a position.
---@param holder Operand a struct, or a pointer to one
---@param position integer
---@return Expr
function State:field(holder, position)
  return structs.field(self.layout, holder, self.layout.fields[position])
end

---@return Struct
function State:struct()
  local other = ir.var("other", types.foreign(("const %s &"):format(self.type.c)))
  local own_names, both_names, reset, join, position = {}, {}, {}, {}, 0
  for _, each in ipairs(self.carries) do
    local parts, others = carry.fresh(each, ""), carry.fresh(each, "")
    for at, part in ipairs(each.parts) do
      position = position + 1
      own_names[parts[at]] = ir.symbol(self.layout.names[part])
      both_names[parts[at]], both_names[others[at]] = own_names[parts[at]], self:field(other, position)
    end
    ir.append(reset, carry.reset(each, parts))
    ir.append(join, carry.join(each, parts, others))
  end
  local members = #self.carries == 0 and {} or {
    { name = "reset", kind = "member", parameters = {}, body = reset, bound = own_names },
    { name = "join", kind = "member", parameters = { other }, body = join, bound = both_names },
  }
  return ir.with(self.layout, { by_value = true, members = members })
end

---Statements for each scalar of the parts, and its place in a struct.
---@private
---@param holder Operand
---@param action fun(scalar: Expr, field: Expr): Stmt
---@return Stmt[]
function State:each_scalar(holder, action)
  local stmts = {}
  for position, part in ipairs(self.parts) do
    local field = self:field(holder, position)
    ir.append(stmts, carry.each_element({ part }, function(scalar)
      if part.tag == "var" then return action(scalar, field) end
      local dense = ir.buffer(ir.with(part, { strides = false }))
      return action(scalar, ir.typed("element", scalar.type, field, affine.expr(affine.offset(ir.load(dense, scalar)))))
    end))
  end
  return stmts
end

---The struct as one expression, if all its parts are variables.
---@private
---@return Expr?
function State:literal()
  for _, part in ipairs(self.parts) do
    if part.tag ~= "var" then return nil end
  end
  return ir.typed("carry_of", self.type, table.unpack(self.parts --[=[@as Var[]]=]))
end

---Copies the parts into an existing struct.
---@param target Operand
---@return Stmt[]
function State:put(target)
  local literal = self:literal()
  if literal then return { ir.perform("assign", target, literal) } end
  return self:each_scalar(target, function(scalar, field) return ir.perform("assign", field, scalar) end)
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
  return self:each_scalar(source, ir.set)
end

---Sets the parts to their identities.
---@return Stmt[]
function State:reset()
  return privatise.reset(self.carries, {})
end

---Declares a kernel's own copies of the parts, with no values yet.
---@return Stmt[]
function State:declare()
  return walk.map(self.parts, ir.declare)
end

return State
