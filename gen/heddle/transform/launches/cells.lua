-- Where a queued loop keeps its scalars on the GPU: a cell for each, which launches see as an array of one.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local place = require("heddle.transform.kernel.place")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local CELL_BYTES = 8

---@class Cells
---@field live Buffer whether the loop goes on
---@field why? string a variable does not fit
---@field private on_gpu table<Var|Buffer, boolean> the variables that live in their cells
---@field private cells table<Var|integer, Buffer>
local Cells = {}
Cells.__index = Cells

---@param name string
---@param type ValueType
---@param length? integer
---@return Buffer
local function device_array(name, type, length)
  local plain = ir.buffer { name = name, element = type, space = "local", extents = { length or 1 }, byte_offset = 0 }
  local array = place.new_array(plain, 1, type.bytes)
  array.buffers[1] = place.within(plain, array, plain)
  return array.buffers[1]
end

---@param on_gpu table<Var|Buffer, boolean>
---@return Cells
function Cells.new(on_gpu)
  local live = device_array("live", types.bool)
  return setmetatable({ live = live, on_gpu = on_gpu, cells = { live } }, Cells)
end

---@param var Var
---@return boolean
local function is_pointer(var)
  return var.type.c:find("%*$") ~= nil
end

---@param var Var
---@return Expr
function Cells:place(var)
  if not self.cells[var] then
    if (var.type.bytes or 0) > CELL_BYTES then self.why = var.name .. " is too wide" end
    self.cells[var] = device_array(var.name .. "_cell", is_pointer(var) and types.u64 or var.type)
    table.insert(self.cells, self.cells[var])
  end
  return ir.load(self.cells[var], { 0 })
end

---@param var Var
---@return Expr
function Cells:fetched(var)
  return is_pointer(var) and ir.typed("pointer_from_bits", var.type, self:place(var)) or self:place(var)
end

---@param vars Var[]
---@return Stmt[]
function Cells:stored(vars)
  return walk.map(vars, function(var)
    return ir.set(self:place(var), is_pointer(var) and ir.intrinsic("pointer_bits", var) or var)
  end)
end

---Statements that work on their own copies of the variables in cells.
---@param stmts Stmt[]
---@param is_exempt? table<Var, any>
---@return Stmt[]
function Cells:with_copies(stmts, is_exempt)
  local lets, copies = {}, {}
  for _, name in ipairs(effects.of(stmts).free) do
    if self.on_gpu[name] and not (is_exempt or copies)[name] then
      ---@cast name Var
      copies[name] = ir.with(name)
      table.insert(lets, ir.let(copies[name], self:fetched(name)))
    end
  end
  return ir.append(lets, (walk.clone(stmts, copies)))
end

---Declares all that have been used.
---@return Stmt[]
function Cells:declarations()
  local record = device_array("cells", types.u64, #self.cells)
  local stmts = { ir.declare(record) }
  for position, cell in ipairs(self.cells) do
    local address = structs.past(ir.first_element(record), (position - 1) * CELL_BYTES)
    table.insert(stmts, ir.stmt("view", { buffer = cell, address = address }))
  end
  return stmts
end

return Cells
