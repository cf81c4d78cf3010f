-- The values that a launch carries, as one struct. The runtime copies it for each part of the box, a worker adds into
-- its copy, and generated functions join the copies in order.
local carry = require("heddle.ir.carry")
local ir = require("heddle.ir")
local privatise = require("heddle.transform.loop.privatise")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local carried = {}

---@param launch Launch
---@param scheduled CpuSchedule
---@return Struct?
function carried.struct(launch, scheduled)
  local parts = scheduled.box and privatise.parts(scheduled.box.loop.carries) or launch.results
  if #parts == 0 then return nil end
  local struct = structs.new(launch.name .. "_carried", parts)
  struct.by_value = true
  return struct
end

---Stand-ins for the parts that live in a struct.
---@param parts Parts
---@param struct Struct
---@param holder Var the struct, or a pointer to it
---@param bound table<Var|Buffer, Expr> gets the fields that they stand for
---@return Substitution
function carried.fields(parts, struct, holder, bound)
  local names = {}
  for _, part in ipairs(parts) do
    names[part] = ir.with(part)
    bound[names[part]] = structs.field(struct, holder, part)
  end
  return names
end

---Opens a struct: each part gets a variable that holds its value, or a view of its elements.
---@param parts Parts
---@param struct Struct
---@param holder Var a pointer to it
---@param stmts Stmt[] gets the declarations
---@return Substitution names
---@return Stmt[] stores put the variables back
local function opened(parts, struct, holder, stmts)
  local names, stores = {}, {}
  for _, part in ipairs(parts) do
    local own, field = ir.with(part), structs.field(struct, holder, part)
    if part.tag == "var" then
      ir.append(stmts, ir.let(own --[[@as Var]], field))
      ir.append(stores, ir.with(ir.perform("assign", field, own), { writes = false }))
    else
      ir.append(stmts, ir.stmt("view", { buffer = own, address = field }))
    end
    names[part] = own
  end
  return names, stores
end

---A worker's statements, taking the carried values from its task and leaving them there.
---@param struct Struct
---@param task Var
---@param stmts Stmt[]
---@return Stmt[]
function carried.round(struct, task, stmts)
  local holder = ir.var("carried", structs.pointer(struct.type))
  local body = { ir.let(holder, structs.get(task, "carried", types.address)) }
  local names, stores = opened(struct.fields, struct, holder, body)
  return ir.append(body, (walk.clone(stmts, names)), stores)
end

---The function that joins one struct's values of some carries into another's.
---@param struct Struct
---@param carries Carry[]
---@param name string
---@return Function
function carried.join(struct, carries, name)
  local total, part = ir.var("total", types.address), ir.var("part", types.address)
  local into, from = ir.var("into", structs.pointer(struct.type)), ir.var("from", structs.pointer(struct.type))
  local parts, body = privatise.parts(carries), { ir.let(into, total), ir.let(from, part) }
  local own, stores = opened(parts, struct, into, body)
  local others = opened(parts, struct, from, body)
  ir.append(body, privatise.join(carries, own, others), stores)
  return { name = name, kind = "helper", parameters = { total, part }, body = body }
end

---Copies all the parts from one set of stand-ins to another.
---@param parts Parts
---@param to Substitution
---@param from Substitution
---@return Stmt[]
function carried.copy(parts, to, from)
  local function stand_ins(names) return walk.map(parts, function(part) return names[part] end) end
  return carry.copy(stand_ins(to), stand_ins(from))
end

return carried
