-- Structs that generated functions share, and the expressions that reach into them and into the runtime's.
local ir = require("heddle.ir")
local Names = require("heddle.ir.names")
local types = require("heddle.ir.types")

local structs = {}

---@class Struct
---@field name string
---@field type Scalar
---@field fields (Var|Buffer)[]
---@field names table<Var|Buffer, string> of the fields
---@field by_value? boolean a buffer's field holds its elements, and does not point to them
---@field members? Function[] in CUDA

---@param name string
---@param fields (Var|Buffer)[]
---@param reserved? string[] names that no field may take
---@return Struct
function structs.new(name, fields, reserved)
  local scope, names = Names.new(reserved), {}
  for _, field in ipairs(fields) do names[field] = scope:declare(field) end
  return { name = name, type = types.foreign("struct " .. name), fields = fields, names = names }
end

---@param address Expr
---@param bytes? integer
---@return Expr
function structs.past(address, bytes)
  return (bytes or 0) > 0 and ir.intrinsic("bytes_past", address, bytes or 0) or address
end

---@param type ValueType
---@param constant? boolean
---@return Scalar
function structs.pointer(type, constant)
  return types.foreign((constant and "const " or "") .. type.c .. " *")
end

---@param name string
---@return Expr
local function field_name(name)
  return { tag = "const", type = types.field_name, value = name }
end

---A field of a struct, or of the struct that a pointer points to.
---@param holder Operand
---@param name string
---@param type? ValueType `i64` by default
---@return Expr
function structs.get(holder, name, type)
  local operation = holder.type.c:find("%*$") and "field" or "member"
  return ir.typed(operation, type or types.i64, holder, field_name(name))
end

---The field that stands for a variable or a buffer.
---@param struct Struct
---@param holder Operand
---@param subject Var|Buffer
---@return Expr
function structs.field(struct, holder, subject)
  return structs.get(holder, struct.names[subject], subject.type or types.address)
end

---An initialiser, from a list of { name, value }.
---@param type ValueType
---@param fields [string, Operand][]
---@return Expr
function structs.initialiser(type, fields)
  local operands = {}
  for _, field in ipairs(fields) do ir.append(operands, field_name(field[1]), ir.expr(field[2])) end
  return ir.typed("structure", type, table.unpack(operands))
end

return structs
