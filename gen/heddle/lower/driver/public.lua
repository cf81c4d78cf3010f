-- The public function of a kernel: it validates its operands, runs the checks that the arguments decide, brings the
-- arrays to the queue's side, runs that side's driver, and stores its `out` parameters once all has gone well.
local driver = require("heddle.lower.driver")
local ir = require("heddle.ir")
local refuse_overlap = require("heddle.lower.driver.overlap")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local HANDLE, OPERAND = types.foreign("const hd_array *"), types.foreign("hd_operand")

---@class PublicFunction
---@field prepared Prepared
---@field queue Var
---@field parameters Var[] one for each of the kernel's `arguments`
---@field call Var
---@field operands Var
---@field position table<Array, integer> each array's place in `operands`, from 0
local Public = {}
Public.__index = Public

---@param parameter KernelParameter
---@return boolean
local function is_pointer(parameter)
  return parameter.mode == "out" or parameter.type.kind == "tile" or parameter.type.kind == "bundle"
end

---@param pointer Var
---@return Expr
local function is_given(pointer)
  return ir.binary("!=", pointer, ir.intrinsic("null"))
end

---@param condition Operand
---@param status string
---@param message string
---@return Stmt
local function demand(condition, status, message)
  return ir.stmt("check", { condition = condition, status = status, message = (message:gsub("%%", "%%%%")) })
end

---@param array Array
---@return Expr
function Public:handle(array)
  return ir.expr(self.parameters[array.parameter])
end

---A field of an array's `hd_array`.
---@param array Array
---@param name string
---@param type? ValueType
---@return Expr
function Public:base(array, name, type)
  return structs.get(structs.get(self:handle(array), "base", types.foreign("hd_array")), name, type)
end

---@param array Array
---@return Expr
function Public:operand(array)
  return ir.typed("element", OPERAND, self.operands, self.position[array])
end

---@return Stmt[]
function Public:opening()
  local prepared, stmts = self.prepared, {}
  local items = walk.map(prepared.operands, function(operand)
    local mode = ir.symbol(operand.written and "HD_READ_WRITE" or "HD_READ")
    local handle = ir.cast(HANDLE, self:handle(operand.array))
    local bundle = self.parameters[prepared.kernel.declaration.arguments[operand.array.parameter].bundle]
    if bundle then handle = ir.select(is_given(bundle), handle, ir.typed("null", HANDLE)) end
    return ir.typed("list", OPERAND, ir.text(operand.array.name), handle, mode, ir.intrinsic("null"))
  end)
  if items[1] then
    ir.append(stmts, ir.with(ir.let(self.operands, ir.typed("list", OPERAND, table.unpack(items))), { list = true }))
  end
  local operands = items[1] and self.operands or ir.intrinsic("null")
  ir.append(stmts, ir.with(ir.let(self.call), { list = 1 }),
    ir.perform("open_call", self.call, self.queue, ir.text(prepared.name), operands, #items))
  for position, parameter in ipairs(prepared.kernel.declaration.parameters) do
    if is_pointer(parameter) then
      local message = parameter.name .. " is a null pointer"
      ir.append(stmts, demand(is_given(self.parameters[position]), "HD_ERR_ARGUMENT", message))
    end
  end
  return stmts
end

---Reads each array's shape from its handle, and finds the parts of the other parameters.
---@return Stmt[]
function Public:unpacking()
  local kernel, stmts, seen = self.prepared.kernel, {}, {}
  for _, array in ipairs(kernel.arrays) do
    for _, shape in ipairs { { array.lows, "lo" }, { array.extents, "extent" }, { array.strides, "stride" } } do
      for dimension, expr in ipairs(shape[1]) do
        if expr.var and not seen[expr.var] then
          seen[expr.var] = true
          ir.append(stmts, ir.let(expr.var, ir.typed("element", types.i64, self:base(array, shape[2]), dimension - 1)))
        end
      end
    end
  end
  for _, buffer in ipairs(kernel.host) do
    local address = ir.expr(self.parameters[buffer.parameter])
    if not is_pointer(kernel.declaration.arguments[buffer.parameter]) then
      address = ir.intrinsic("pointer_to", address)
    end
    ir.append(stmts, ir.stmt("view", { buffer = buffer, address = structs.past(address, buffer.byte_offset) }))
  end
  return stmts
end

---@return Stmt[]
function Public:admission()
  local stmts = {}
  for _, operand in ipairs(self.prepared.operands) do
    local name = operand.array.name
    if operand.flat then
      ir.append(stmts, demand(self:base(operand.array, "contiguous", types.bool), "HD_ERR_ARGUMENT",
        ("%s is not contiguous, which %s.flat needs"):format(name, name)))
    end
  end
  ir.append(stmts, refuse_overlap(self.prepared.operands))
  for _, operand in ipairs(self.prepared.operands) do
    if operand.overwritten then
      -- Which mode an operand has makes no difference to arrays that live on the host alone.
      local moves = ir.unary("!", ir.intrinsic("on_host_alone"))
      local mode = structs.get(self:operand(operand.array), "mode")
      local overwrite = ir.perform("assign", mode, ir.symbol("HD_OVERWRITE"))
      ir.append(stmts, ir.when(ir.both(moves, operand.overwritten), { overwrite }))
    end
  end
  return ir.append(stmts, ir.perform("begin_call"))
end

---@class Drivers
---@field host? string the name of the driver for the CPU, unless the kernel starts no launch
---@field cuda? string
---@field no_gpu? string why a GPU's queue is refused

---Runs the driver, and ends the call.
---@param drivers Drivers
---@return Stmt[]
function Public:work(drivers)
  local whole, stmts, status = self.prepared.whole, {}, ir.symbol("HD_OK")
  local results = {}
  if drivers.host then
    local packed = driver.pack(whole, function(buffer)
      if not self.position[buffer.array] or buffer.inner then return ir.first_element(buffer) end
      return structs.past(ir.intrinsic("operand_data", self:operand(buffer.array)), buffer.byte_offset)
    end)
    stmts, results = { packed }, driver.unpack(whole, packed.var)
    status = drivers.cuda and ir.intrinsic("drive", ir.symbol(drivers.host), ir.symbol(drivers.cuda), packed.var)
      or ir.intrinsic("drive_host", ir.symbol(drivers.host), packed.var)
  end
  local outputs = self.prepared.outputs
  local finish = ir.perform(#outputs > 0 and "try" or "return", ir.intrinsic("end_call", status))
  ir.append(stmts, ir.with(finish, { writes = { stmts[1] and stmts[1].var } }))
  if #outputs == 0 then return stmts end
  return ir.append(stmts, results, outputs, ir.perform("return", ir.symbol("HD_OK")))
end

---@param prepared Prepared
---@param drivers Drivers
---@return Function
return function(prepared, drivers)
  local declaration = prepared.kernel.declaration
  local self = setmetatable({
    prepared = prepared, queue = ir.var("q", types.address), call = ir.var("call", types.foreign("hd_call")),
    operands = ir.var("operands", OPERAND), position = {},
    parameters = walk.map(declaration.arguments, function(parameter, position)
      return prepared.kernel.scalars[position] or ir.var(parameter.name, types.address)
    end),
  }, Public)
  for position, operand in ipairs(prepared.operands) do self.position[operand.array] = position - 1 end

  local body = self:opening()
  if drivers.no_gpu then
    ir.append(body, demand(ir.unary("!", ir.intrinsic("on_gpu")), "HD_ERR_DEVICE", drivers.no_gpu))
  end
  ir.append(body, self:unpacking(), prepared.entry, self:admission(), self:work(drivers))
  return {
    name = prepared.name, kind = "public", declaration = declaration, result = types.status, body = body,
    parameters = { self.queue, table.unpack(self.parameters, 1, #declaration.parameters) },
    bundled = { table.unpack(self.parameters, #declaration.parameters + 1) }, first = { self.call, self.operands },
  }
end
