-- The driver's own fixed arrays in a launch. They go by value if they are small and only read, and else through device
-- memory. So does a variable that kernels update in place, as an array of one element.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local structs = require("heddle.ir.structs")
local walk = require("heddle.ir.walk")

-- A kernel's parameters may take 4 KiB.
local BY_VALUE_BYTES = 2048

---@class HostArrays
---@field cells table<Var, Buffer> for each of the launch's results
---@field private launch Launch
---@field private written table<Var|Buffer, boolean>
---@field private large Buffer[]
---@field private on_device table<Buffer, Var>
---@field private staged? Buffer[] those that this branch of the entry has copied to the device
local HostArrays = {}
HostArrays.__index = HostArrays

---@param buffer Buffer
---@return integer
local function length(buffer)
  return assert(ir.integer(ir.span(buffer)))
end

---@param launch Launch
---@return HostArrays
function HostArrays.new(launch)
  local self = setmetatable({
    launch = launch, written = effects.of(launch.body).written, large = {}, on_device = {}, cells = {},
  }, HostArrays)
  local by_value = 0
  for _, buffer in ipairs(launch.buffers) do
    if buffer.space == "local" or buffer.space == "host" then
      local bytes = simt.padded(length(buffer) * buffer.element.bytes)
      if not self.written[buffer] and by_value + bytes <= BY_VALUE_BYTES then
        by_value = by_value + bytes
      else
        table.insert(self.large, buffer)
      end
    end
  end
  for _, var in ipairs(launch.results) do
    self.cells[var] = ir.buffer { name = var.name .. "_cell", element = var.type, space = "local", extents = { 1 } }
  end
  for _, buffer in ipairs(ir.append({}, self.large,
    walk.map(launch.results, function(var) return self.cells[var] end))) do
    self.on_device[buffer] = ir.var(buffer.name .. "_on_device", structs.pointer(buffer.element))
  end
  return self
end

---@return HostArrays
function HostArrays:branch()
  return setmetatable(ir.with(self), HostArrays)
end

---How a kernel gets any buffer.
---@param buffer Buffer
---@return Var|Buffer parameter, Expr argument
function HostArrays:passed(buffer)
  if self.on_device[buffer] then return buffer, ir.expr(self.on_device[buffer]) end
  if buffer.space ~= "local" and buffer.space ~= "host" then return buffer, ir.first_element(buffer) end
  local holder = ir.var(buffer.name, simt.by_value(buffer.element, length(buffer)))
  return holder, ir.typed("by_value", holder.type, length(buffer), ir.first_element(buffer))
end

---Copies the arrays to the device, unless that is done.
---@param call Var
---@param carried (Var|Buffer)[] those that the launch moves itself
---@param vars Var[] those that need their cells
---@return Stmt[]
function HostArrays:stage(call, carried, vars)
  if self.staged then return {} end
  local stmts, skipped, memory, bytes = {}, {}, ir.var("arrays", simt.bytes), 0
  self.staged = {}
  for _, part in ipairs(carried) do skipped[part] = true end
  for _, buffer in ipairs(self.large) do
    if not skipped[buffer] then table.insert(self.staged, buffer) end
  end
  for _, var in ipairs(vars) do
    ir.append(stmts, ir.declare(self.cells[var]), ir.set(ir.load(self.cells[var], { 0 }), var))
    table.insert(self.staged, self.cells[var])
  end
  for _, buffer in ipairs(self.staged) do
    local copy, size = self.on_device[buffer], length(buffer) * buffer.element.bytes
    ir.append(stmts, ir.let(copy, ir.cast(copy.type, simt.byte_at(memory, bytes))),
      ir.perform("gpu_copy", call, copy, ir.first_element(buffer), size))
    bytes = bytes + simt.padded(size)
  end
  if #self.staged == 0 then return {} end
  return ir.append({ ir.let(memory), ir.perform("gpu_workspace", call, ir.symbol("HD_SLOT_LOCALS"), bytes, memory) },
    stmts)
end

---Copies back what the driver goes on to read.
---@param call Var
---@return Stmt[] copies, Stmt[] assignments to make once those have ended
function HostArrays:bring_back(call)
  local copies, assignments, owners = {}, {}, {}
  for var, cell in pairs(self.cells) do owners[cell] = var end
  for _, buffer in ipairs(self.staged or {}) do
    local owner = owners[buffer] or buffer
    if self.written[owner] and self.launch.needed[owner] then
      local bytes = length(buffer) * buffer.element.bytes
      ir.append(copies, ir.perform("gpu_copy", call, ir.first_element(buffer), self.on_device[buffer], bytes))
      if owners[buffer] then ir.append(assignments, ir.set(owner --[[@as Var]], ir.load(buffer, { 0 }))) end
    end
  end
  return copies, assignments
end

return HostArrays
