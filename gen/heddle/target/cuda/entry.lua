-- Builds the functions of one launch: its structs, its kernels, and the host entry that starts them. Whatever a
-- kernel's body leaves free becomes one of its parameters, so a strategy just uses the launch's names and those that it
-- has computed on the host.
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local c = require("heddle.emit.c")
local effects = require("heddle.ir.effects")
local flatten = require("heddle.transform.scalar.flatten")
local ir = require("heddle.ir")
local Names = require("heddle.ir.names")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local State = require("heddle.target.cuda.state")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- A kernel's parameters may take 4 KiB.
local BY_VALUE_BYTES = 2048

---@class Entry
---@field launch Launch
---@field facts Effects of the launch's body
---@field host Stmt[] the entry's statements so far
---@field private definitions (Function|Struct)[]
---@field private names Names of the definitions
---@field private reserved table<table, string> the same, to keep locals clear of them
---@field private staged table<Buffer, Var> the device copies of the driver's fixed arrays
---@field private copies_back Stmt[]
---@field private states table<string, State> by signature
---@field private values table<string, Var> what the host has computed, by key
local Entry = {}
Entry.__index = Entry

Entry.shape_type = types.foreign("hd_shape")

---@class CudaKernel
---@field name string
---@field arguments Expr[] on the host

---@class KernelOptions
---@field body Stmt[]
---@field threads integer the most in a block
---@field blocks? integer how many blocks a multiprocessor should be able to hold
---@field suffix? string tells it from the launch's other kernels
---@field comment? string
---@field first? Var a parameter that must come first, and that the launcher supplies

---@param buffer Buffer
---@return Expr
function Entry.pointer(buffer)
  return ir.address(ir.load(buffer, buffer.lows))
end

---A call that returns from the entry if it fails.
---@param format string
---@param ... Operand
---@return Stmt
function Entry.try(format, ...)
  return ir.line("HD_TRY(" .. format .. ");", ...)
end

---@param buffer Buffer
---@return integer
local function length(buffer)
  return assert(ir.integer(ir.span(buffer)))
end

---The driver's fixed arrays go by value if they are small and only read, and else through device memory.
---@private
---@param carried table<Var|Buffer, boolean>
function Entry:stage_locals(carried)
  local by_value, offsets, total, large = 0, {}, 0, {}
  for _, buffer in ipairs(self.launch.buffers) do
    if (buffer.space == "local" or buffer.space == "host") and not carried[buffer] then
      local bytes = (length(buffer) * buffer.element.bytes + 15) // 16 * 16
      if not self.facts.written[buffer] and by_value + bytes <= BY_VALUE_BYTES then
        by_value = by_value + bytes
      else
        large[#large + 1], offsets[buffer], total = buffer, total, total + bytes
      end
    end
  end
  if #large == 0 then return end
  local memory = ir.var("locals", types.foreign("char *"))
  self:add(ir.let(memory), Entry.try(("hd_workspace(call, HD_SLOT_LOCALS, %d, &%%s)"):format(total), memory))
  for _, buffer in ipairs(large) do
    local type, bytes = types.foreign(buffer.element.c .. " *"), length(buffer) * buffer.element.bytes
    local copy = ir.var(buffer.name .. "_on_device", type)
    self.staged[buffer] = copy
    self:add(ir.let(copy, ir.cast(type, ir.native(types.address, "&%s[%s]", memory, offsets[buffer]))),
      Entry.try("hd_copy_local(call, %s, %s, %s)", copy, Entry.pointer(buffer), bytes))
    if self.facts.written[buffer] and self.launch.needed[buffer] then
      table.insert(self.copies_back, Entry.try("hd_copy_local(call, %s, %s, %s)", Entry.pointer(buffer), copy, bytes))
    end
  end
end

---@param launch Launch
---@param carries? Carry[] those whose parts the strategy moves between host and device itself
---@return Entry
function Entry.new(launch, carries)
  local self = setmetatable({
    launch = launch, facts = effects.of(launch.body), host = {}, definitions = {}, names = Names.new(), reserved = {},
    staged = {}, copies_back = {}, values = {}, states = {},
  }, Entry)
  local carried = {}
  for _, part in ipairs(State.parts_of(carries or {})) do carried[part] = true end
  self:stage_locals(carried)
  return self
end

---@param ... Stmt|Stmt[]
function Entry:add(...)
  ir.append(self.host, ...)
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

---Whether the host can compute an expression before the launch.
---@param launch Launch
---@param expr Expr
---@param also? table<Var, boolean> further names to take as known
---@return boolean
function Entry.is_known(launch, expr, also)
  local inputs = setmetatable({}, { __index = also })
  for _, input in ipairs(launch.inputs) do inputs[input] = true end
  return effects.harmless(expr)
    and not effects.contains(expr, function(node) return node.var and not inputs[node.var] end)
end

---The statements that `build` adds, under a condition; they must end by returning.
---@param condition Expr
---@param build fun()
function Entry:under(condition, build)
  if condition.value == true then return build() end
  local outer, values = self.host, self.values
  self.host, self.values = {}, setmetatable({}, { __index = values })
  build()
  ir.append(outer, ir.when(condition, self.host))
  self.host, self.values = outer, values
end

---@private
---@param suffix string
---@return string
function Entry:file_name(suffix)
  local subject = { name = self.launch.name .. "_" .. suffix }
  self.reserved[subject] = self.names:declare(subject)
  return self.reserved[subject]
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

---Whether a thread may leave the launch early: in any build, or only under HD_CHECKED.
---@return "true"|"HD_IS_CHECKED"|nil
function Entry:may_fail()
  if walk.find(self.launch.body, function(stmt) return stmt.tag == "check" end) then return "true" end
  local unchecked = false
  walk.exprs(self.launch.body, function(expr) unchecked = unchecked or expr.unchecked ~= nil end)
  return unchecked and "HD_IS_CHECKED" or nil
end

---Whether a pointer may be `__restrict__`. One that a league writes may not: its members talk through it.
---@param launch Launch
---@param buffer Buffer
---@return boolean
local function is_restricted(launch, buffer)
  if aliasing.is_steady(buffer, launch.body) then return true end
  if launch.kind ~= "forall" or buffer.space ~= "argument" then return false end
  for _, other in ipairs(launch.buffers) do
    if other ~= buffer and aliasing.may_share(buffer, other) then return false end
  end
  return true
end

---@private
---@param subject Var|Buffer
---@param name string
---@return string declaration, Expr argument, string use
function Entry:parameter(subject, name)
  if subject.tag == "var" then
    local type = subject.type.c
    return type .. (type:find("%*$") and "" or " ") .. name, ir.expr(subject --[[@as Var]]), name
  end
  ---@cast subject Buffer
  local element, pointer = subject.element.c, Entry.pointer(subject)
  if subject.space ~= "argument" and subject.space ~= "workspace" and not self.staged[subject] then
    local type = ("hd_fixed<%s, %d>"):format(element, length(subject))
    return ("const __grid_constant__ %s %s"):format(type, name),
      ir.native(types.foreign(type), ("hd_by_value<%d>(%%s)"):format(length(subject)), pointer), name .. ".at"
  end
  local read_only = subject.space == "argument" and not self.facts.written[subject]
  local restrict = is_restricted(self.launch, subject) and "__restrict__ " or ""
  return ("%s%s *%s%s"):format(read_only and "const " or "", element, restrict, name),
    self.staged[subject] and ir.expr(self.staged[subject]) or pointer, name
end

---Defines a kernel.
---@param options KernelOptions
---@return CudaKernel
function Entry:kernel(options)
  local name = self:file_name(options.suffix or "kernel")
  local names, bound, parameters, arguments = Names.new { "fault" }, {}, {}, {}
  for subject, taken in pairs(self.reserved) do
    bound[subject] = taken
    names:bind(subject, taken)
  end
  local function take(subject)
    local declaration, argument, use = self:parameter(subject, names:declare(subject))
    parameters[#parameters + 1], bound[subject] = declaration, use
    if subject ~= options.first then arguments[#arguments + 1] = argument end
  end
  if options.first then take(options.first) end
  local free = {}
  for _, subject in ipairs(effects.of(remove_dead_code(flatten(remove_dead_code(options.body)))).free) do
    if not subject.values and subject ~= options.first then free[#free + 1] = subject end
  end
  table.sort(free, function(a, b) return a.tag < b.tag or a.tag == b.tag and a.id < b.id end)
  for _, subject in ipairs(free) do take(subject) end
  if self:may_fail() then
    parameters[#parameters + 1] = "hd_fault *fault"
    arguments[#arguments + 1] = ir.native(types.address, "call->fault")
  end
  local bounds = options.threads .. (options.blocks and ", " .. options.blocks or "")
  table.insert(self.definitions, {
    name = name, prefix = ("static __global__ void __launch_bounds__(%s)"):format(bounds), parameters = parameters,
    body = options.body, bound = bound, comment = options.comment,
  })
  return { name = name, arguments = arguments }
end

---Declares the shape of a launch, which the runtime's functions may then adjust.
---@param format string
---@param ... Operand
---@return Var
function Entry:shape(format, ...)
  local shape = ir.var("shape", Entry.shape_type)
  self:add(ir.let(shape, ir.native(Entry.shape_type, format, ...)))
  return shape
end

---Starts a kernel.
---@param kernel CudaKernel
---@param shape Operand
---@param launcher? string the runtime's function, if not `hd_launch`
---@param ... Operand what that function takes before the kernel's arguments
function Entry:start(kernel, shape, launcher, ...)
  local operands = { shape, ... }
  table.move(kernel.arguments, 1, #kernel.arguments, #operands + 1, operands)
  local format = ("%s(call, %s, %s)"):format(launcher or "hd_launch", kernel.name, ("%s"):rep(#operands, ", "))
  self:add(Entry.try(format, table.unpack(operands)))
end

---After a kernel that counts its blocks as they finish.
function Entry:clear_counters()
  local may_fail = self:may_fail()
  if may_fail then self:add(Entry.try(("hd_clear_counters(call, %s)"):format(may_fail))) end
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
  self:add(self.copies_back)
  if fetch or #self.copies_back > 0 then self:add(wait or Entry.try("hd_call_wait(call)")) end
  if fetch then
    self:add(fetch)
    for _, result in ipairs(self.launch.results) do
      self:add(ir.line(("args->%s = %%s;"):format(c.field(self.launch, result)), result))
    end
  end
  self:add(ir.line("return HD_OK;"))
end

---@return (Function|Struct)[]
function Entry:functions()
  local launch = self.launch
  table.insert(self.definitions, {
    name = "hd_cuda_" .. launch.name, prefix = 'extern "C" hd_status', body = self.host, launch = launch,
    parameters = { "hd_call *call", launch.struct.type.c .. " *args" }, arguments = "args->",
    bound = self.reserved,
  })
  return self.definitions
end

return Entry
