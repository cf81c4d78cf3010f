-- Builds the functions of one launch: its structs, its kernels, and the host entry that starts them. Whatever a
-- kernel's body leaves free becomes one of its parameters, so a lowering just uses the launch's names and those that it
-- has computed on the host.
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local choices = require("heddle.lower.cuda.choices")
local effects = require("heddle.ir.effects")
local HostArrays = require("heddle.lower.cuda.host_arrays")
local ir = require("heddle.ir")
local Names = require("heddle.ir.names")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local simt = require("heddle.ir.simt")
local State = require("heddle.lower.cuda.state")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")
local with_angles_paired = require("heddle.transform.threads.angles")
local with_distances_fused = require("heddle.transform.threads.distances")
local with_near_wraps = require("heddle.transform.threads.wraps")

---@class Entry
---@field launch Launch
---@field machine GpuMachine
---@field call Var the entry's first parameter
---@field fault Var a kernel's last parameter, if a thread may fail
---@field arrays HostArrays
---@field comment? string of the kernels that are defined next
---@field ended boolean whether every call has found a kernel
---@field private args Var
---@field private label? table of the stage in hand, unless that is the last
---@field private host Stmt[] the entry's statements so far
---@field private definitions (Function|Struct)[]
---@field private names Names of the definitions
---@field private states table<string, State> by signature
---@field private values table<string, Var> what the host has computed, by key
local Entry = {}
Entry.__index = Entry

---@class CudaKernel
---@field name Expr a symbol
---@field arguments Expr[] on the host

---@class KernelOptions
---@field body Stmt[]
---@field threads integer the most in a block
---@field blocks? integer how many blocks a multiprocessor should be able to hold
---@field suffix? string tells it from the launch's other kernels
---@field first? Var a parameter that must come first, and that the launcher supplies
---@field comment? string
---@field talks? boolean whether threads may read what others have stored

---@param launch Launch
---@param machine GpuMachine
---@return Entry
function Entry.new(launch, machine)
  return setmetatable({
    launch = launch, machine = machine, arrays = HostArrays.new(launch), ended = false,
    call = ir.var("call", types.foreign("hd_call *")), fault = ir.var("fault", types.fault),
    args = ir.var("args", structs.pointer(launch.struct.type)),
    host = {}, definitions = {}, names = Names.new(), values = {}, states = {},
  }, Entry)
end

---@param ... Stmt|Stmt[]
function Entry:add(...)
  ir.append(self.host, ...)
end

---Adds a call of the runtime that takes the call first.
---@param operation string
---@param ... Operand
function Entry:perform(operation, ...)
  self:add(ir.perform(operation, self.call, ...))
end

---Computes a value on the host, unless it is a constant or has a name already.
---@param name string
---@param value Operand
---@return Expr
function Entry:value(name, value)
  local expr = ir.expr(value)
  if expr.tag == "const" or expr.tag == "ref" then return expr end
  if not self.values[ir.key(expr)] then
    self.values[ir.key(expr)] = ir.var(name, expr.type)
    self:add(ir.let(self.values[ir.key(expr)], expr))
  end
  return ir.expr(self.values[ir.key(expr)])
end

---How many indices a range has, computed on the host.
---@param range Range
---@return Expr
function Entry:count(range)
  return self:value(range.var.name .. "_count", affine.count(range))
end

---The statements that `build` adds, as a block of their own.
---@private
---@param build fun()
---@return Stmt[]
function Entry:block(build)
  local outer, values, arrays, ended, block = self.host, self.values, self.arrays, self.ended, {}
  self.host, self.values, self.arrays = block, setmetatable({}, { __index = values }), arrays:branch()
  build()
  self.host, self.values, self.arrays, self.ended = outer, values, arrays, ended
  return block
end

---@param condition Expr
---@param build fun()
function Entry:under(condition, build)
  if condition.value == true then return build() end
  if condition.value == false then return end
  self:add(ir.when(condition, self:block(build)))
end

---@param condition Expr
---@param build fun()
function Entry:repeatedly(condition, build)
  self:add(ir.stmt("while", { condition = condition, body = self:block(build) }))
end

---The branches that `build` adds, each of which goes on to what follows in place of returning. They fetch nothing.
---@param label table
---@param build fun()
function Entry:stage(label, build)
  self.label = label
  self:add(ir.stmt("block", { label = label, body = self:block(build) }))
  self.label = nil
end

---@private
---@param suffix string
---@return string
function Entry:file_name(suffix)
  return self.names:declare { name = self.launch.name .. "_" .. suffix }
end

---The struct of some carries, or of plain values.
---@param carries Carry[]
---@param parts? (Var|Buffer)[]
---@return State
function Entry:state(carries, parts)
  local key = State.signature(carries)
  if self.states[key] and not parts then return self.states[key]:on(carries) end
  self.states[key] = State.new(self:file_name(parts and "results" or "carry"), carries, parts)
  table.insert(self.definitions, self.states[key]:struct())
  return self.states[key]
end

---Whether a thread may leave the launch early.
---@return Expr
function Entry:may_fail()
  return effects.may_fail(self.launch.body) and ir.yes or ir.no
end

---Whether a pointer may be `__restrict__`. One that threads talk through may not, as the members of a league do.
---@param launch Launch
---@param buffer Buffer
---@param talks? boolean
---@return boolean
local function is_restricted(launch, buffer, talks)
  if aliasing.is_steady(buffer, launch.body) then return true end
  if talks or launch.kind ~= "forall" or buffer.space ~= "argument" then return false end
  for _, other in ipairs(launch.buffers) do
    if other ~= buffer and aliasing.may_share(buffer, other) then return false end
  end
  return true
end

---@param body Stmt[]
---@return (Var|Buffer)[] names buffers before variables, each in the order of their making
local function free_names(body)
  local free = {}
  for _, subject in ipairs(effects.of(body).free) do
    if not subject.values then table.insert(free, subject) end
  end
  table.sort(free, function(a, b) return a.tag < b.tag or a.tag == b.tag and a.id < b.id end)
  return free
end

---Marks the atomic adds to device memory whose old values nobody waits for.
---@param stmts Stmt[]
---@return Stmt[]
local function with_posted_adds(stmts)
  return walk.map_stmts(stmts, function(stmt)
    local is_posted = stmt.tag == "atomic" and stmt.op == "add" and not stmt.result and stmt.place.type.bytes >= 4
    return is_posted and stmt.place.buffer.space ~= "scratch" and ir.with(stmt, { op = "post_add" }) or nil
  end)
end

---A kernel's body that does nothing once its queued loop has ended, and that first runs the launch's prologue.
---@param launch Launch
---@param body Stmt[]
---@return Stmt[]
local function in_queued_loop(launch, body)
  local guard = ir.when(ir.unary("!", ir.load(launch.live, { 0 })), { ir.perform("return") })
  return ir.append({ guard }, launch.prologue or {}, walk.map_exprs(body, function(expr)
    local newer = launch.newer and launch.newer[expr.buffer]
    return newer and ir.load(newer, expr, expr)
  end))
end

---Whether a buffer is a member of a constant argument, and nothing changes it under another name.
---@param launch Launch
---@param buffer Buffer
---@return boolean
local function is_constant_member(launch, buffer)
  local array = buffer.space == "argument" and buffer.read_only and not buffer.inner and buffer.array
  for _, member in ipairs(array and not array.is_local and array.buffers or {}) do
    if member == buffer then return aliasing.is_steady(buffer, launch.body) end
  end
  return false
end

---Reaches the members of a constant array of records from one pointer, so that an element's address is computed once.
---@param launch Launch
---@param body Stmt[]
---@param mixed table<Buffer, boolean> those that must keep their own
---@return Stmt[]
local function with_shared_pointers(launch, body, mixed)
  local firsts, views, stmts = {}, {}, {}
  for _, name in ipairs(launch.kind == "forall" and free_names(body) or {}) do
    local buffer = name --[[@as Buffer]]
    if not mixed[buffer] and is_constant_member(launch, buffer) then
      local first = firsts[buffer.array] or buffer
      firsts[buffer.array] = first
      if first.element == buffer.element and first.byte_offset < buffer.byte_offset then
        local address = structs.past(ir.first_element(first), buffer.byte_offset - first.byte_offset)
        views[buffer] = ir.with(buffer)
        ir.append(stmts, ir.stmt("view", { buffer = views[buffer], address = address }))
      end
    end
  end
  return #stmts == 0 and body or ir.append(stmts, (walk.clone(body, views)))
end

---Defines a kernel.
---@param options KernelOptions
---@return CudaKernel
function Entry:kernel(options)
  local name, arguments = self:file_name(options.suffix or "kernel"), {}
  local body = with_posted_adds(with_near_wraps(with_angles_paired(remove_dead_code(options.body))))
  body = with_distances_fused(body)
  if self.launch.live then body = in_queued_loop(self.launch, body) end
  local mixed = choices.mixed_with_written(self.launch.body)
  body = with_shared_pointers(self.launch, body, mixed)
  local fn = {
    name = name, kind = "kernel", parameters = { options.first }, body = body, bound = {}, restricted = {},
    threads = options.threads, blocks = options.blocks, comment = options.comment or self.comment,
    first = { self.fault },
  }
  for _, subject in ipairs(free_names(body)) do
    if subject.tag == "buffer" then
      local parameter, argument = self.arrays:passed(subject --[[@as Buffer]])
      if parameter ~= subject then fn.bound[subject] = structs.get(parameter --[[@as Var]], "at") end
      fn.restricted[subject] = not mixed[subject]
        and is_restricted(self.launch, subject --[[@as Buffer]], options.talks)
      ir.append(fn.parameters, parameter)
      ir.append(arguments, argument)
    elseif subject ~= options.first and subject ~= self.fault then
      ir.append(fn.parameters, subject)
      ir.append(arguments, ir.expr(subject --[[@as Var]]))
    end
  end
  if self:may_fail() ~= ir.no or effects.prints(self.launch.body) then
    ir.append(fn.parameters, self.fault)
    ir.append(arguments, structs.get(self.call, "fault", self.fault.type))
  end
  table.insert(self.definitions, fn)
  return { name = ir.symbol(name), arguments = arguments }
end

---Declares the shape of a launch, which the runtime's functions may then adjust.
---@param value Expr
---@return Var
function Entry:shape(value)
  local shape = ir.var("shape", simt.shape)
  self:add(ir.let(shape, value))
  return shape
end

---Starts a kernel.
---@param kernel CudaKernel
---@param shape Operand
---@param launcher? string the operation, if not `gpu_launch`
---@param ... Operand what that takes before the kernel's arguments
function Entry:start(kernel, shape, launcher, ...)
  local operands = { kernel.name, shape, ... }
  table.move(kernel.arguments, 1, #kernel.arguments, #operands + 1, operands)
  self:perform(launcher or "gpu_launch", table.unpack(operands))
end

---After a kernel that counts its blocks as they finish.
function Entry:clear_counters()
  if self:may_fail() ~= ir.no then self:perform("renew_counters") end
end

---Whether the driver reads any of these after the launch.
---@param parts? (Var|Buffer)[]
---@return boolean
function Entry:needs(parts)
  for _, part in ipairs(parts or {}) do
    if self.launch.needed[part] then return true end
  end
  return false
end

---Ends the entry, or a branch of it. It waits only if the driver reads something that the launch computed.
---@param fetch? Stmt[] sets the launch's results, if they are needed, once it has ended
---@param wait? Stmt in place of a wait for the whole stream
function Entry:leave(fetch, wait)
  self.ended = true
  if self.label then return self:add(ir.stmt("exit", { label = self.label })) end
  local copies, fetched = self.arrays:bring_back(self.call)
  self:add(copies)
  if fetch or #copies > 0 then self:add(#copies == 0 and wait or ir.perform("gpu_wait", self.call)) end
  self:add(fetched, fetch or {})
  for _, result in ipairs((fetch or #fetched > 0) and self.launch.results or {}) do
    self:add(ir.perform("assign", structs.field(self.launch.struct, self.args, result), result))
  end
  self:add(ir.perform("return", ir.symbol("HD_OK")))
end

---@return (Function|Struct)[] definitions without the kernels of versions that no call can take
function Entry:functions()
  local named, definitions = {}, {}
  walk.exprs(self.host, function(expr)
    if expr.type == types.symbol then named[expr.value] = true end
  end)
  for _, definition in ipairs(self.definitions) do
    if definition.kind ~= "kernel" or named[definition.name] then table.insert(definitions, definition) end
  end
  return ir.append(definitions, { {
    name = self.launch.name .. "_cuda", kind = "helper", result = types.status, parameters = { self.call, self.args },
    launch = self.launch, arguments = self.args, body = self.host,
  } })
end

return Entry
