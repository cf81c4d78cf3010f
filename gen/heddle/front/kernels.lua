-- Turns a kernel's arguments and body into a Kernel of the IR. The members of bundles that the body uses become further
-- arguments, so nothing later knows of the others.
local arrays = require("heddle.front.arrays")
local copying = require("heddle.front.copying")
local externs = require("heddle.front.externs")
local funcs = require("heddle.front.funcs")
local ir = require("heddle.ir")
local jumps = require("heddle.front.jumps")
local limits = require("heddle.front.limits")
local storage = require("heddle.front.storage")
local values = require("heddle.front.values")

local kernels = {}

---An entry of a kernel's `parameters`, which are its signature, or of its `arguments`: the parameters again, and then
---the members that it uses. The IR numbers arrays, scalars and host buffers by their place in `arguments`.
---@class KernelParameter
---@field name string of a member, such as "g.rho"
---@field type Type
---@field mode "value"|"const"|"mutable"|"out"
---@field loc Location
---@field bundle? integer of a member: the parameter that it lies in
---@field path? TypeField[] of a member: the way to it from there

---An argument, and its share of the Kernel.
---@class Received
---@field entry KernelParameter
---@field value Value
---@field array? Array
---@field scalar? Var
---@field host Buffer[]
---@field body Stmt[] what the kernel does with it first
---@field result? Value of an `out` argument: the caller's memory
---@field members table<TypeField, Received> of a bundle: those that have been named
---@field is_used? boolean

---The caller's memory for an argument that is neither an array nor a real scalar by value.
---@param ctx Context
---@param parameter Parameter
---@param host Buffer[] gets its buffers
---@return Value
local function host_value(ctx, parameter, host)
  local node, is_out = parameter.node, parameter.qualifier == "out"
  local tree = storage.build(parameter.type, node.name .. (is_out and "_out" or "_in"), function(leaf)
    table.insert(host, ir.buffer {
      name = leaf.name, element = leaf.element, space = "host", extents = leaf.extents, strides = storage.strides(leaf),
      byte_offset = leaf.offset, read_only = not is_out or nil, loc = ctx:locate(node),
    })
    return host[#host]
  end)
  return storage.value(parameter.type, tree, is_out, {}, { loc = ctx:locate(node), text = node.name })
end

---@param ctx Context
---@param parameter Parameter
---@param received Received
---@return Value
local function plain_value(ctx, parameter, received)
  local node, type, qualifier, given = parameter.node, parameter.type, parameter.qualifier, nil
  if type.kind == "scalar" and qualifier ~= "out" then
    received.scalar = ctx:variable(node.name, type, node)
    given = values.scalar(received.scalar)
    if not ctx.frame.writes[node.name] then return given end
  end
  given = given or host_value(ctx, parameter, received.host)
  received.result = qualifier == "out" and given or nil
  local value = copying.new(ctx, type, node.name, given, node, ctx.frame.writes[node.name])
  return qualifier == "const" and values.read_only(value) or value
end

local receive

---A bundle, whose members are received when they are first named, as if at the start of the kernel.
---@param ctx Context
---@param parameter Parameter
---@param received Received
---@return Value
local function bundle_value(ctx, parameter, received)
  local start = { frame = ctx.frame, diagnostics = ctx.diagnostics, hoisted = false, league = false, dealt = false }
  local function member(field)
    if not received.members[field] then
      local is_written = parameter.qualifier ~= "const" and (field.type.kind == "array" or field.type.kind == "bundle")
      received.members[field] = ctx:within(start, function()
        local node = ir.with(parameter.node, { name = parameter.node.name .. "." .. field.name })
        return receive(ctx, { node = node, type = field.type, qualifier = not is_written and "const" or nil })
      end)
    end
    -- A probe, such as of the dead side of a constant condition, has diagnostics of its own.
    if ctx.diagnostics == start.diagnostics then received.members[field].is_used = true end
    return received.members[field].value
  end
  return {
    kind = "bundle", type = parameter.type, whole = "a bundle", writable = parameter.qualifier ~= "const",
    member = member,
  }
end

---@param ctx Context
---@param parameter Parameter
---@return Received
function receive(ctx, parameter)
  local node, type, qualifier = parameter.node, parameter.type, parameter.qualifier
  local entry = { name = node.name, type = type, mode = qualifier or "mutable", loc = ctx:locate(node) }
  local received = { entry = entry, host = {}, members = {}, body = {} }
  if node.extents then
    ctx:fail(node, "a kernel cannot take a fixed array; declare an array or a tile with that shape, or a record")
  elseif type.kind == "array" then
    received.value, received.array = arrays.argument(ctx, type, node, qualifier == "const")
  elseif type.kind == "bundle" then
    received.value = bundle_value(ctx, parameter, received)
  else
    entry.mode = qualifier == "out" and "out" or "value"
    received.body, received.value = ctx:capture(function() return plain_value(ctx, parameter, received) end)
  end
  return received
end

---An array or a bundle of which nothing is known but its type.
---@param ctx Context
---@param parameter Parameter
---@return Value
function kernels.unknown(ctx, parameter)
  return receive(ctx, { node = parameter.node, type = parameter.type }).value
end

---Appends the members of a bundle that are used, in the order of their declaration.
---@param list Received[]
---@param bundle Received
---@param position integer of the parameter
---@param path TypeField[]
local function add_members(list, bundle, position, path)
  for _, field in ipairs(next(bundle.members) and bundle.entry.type.fields or {}) do
    local member = bundle.members[field]
    if member and field.type.kind == "bundle" then
      add_members(list, member, position, ir.joined(path, { field }))
    elseif member and member.is_used then
      member.entry.bundle, member.entry.path = position, ir.joined(path, { field })
      table.insert(list, member)
    end
  end
end

---@param declaration Declaration
---@param list Received[]
---@return Kernel
local function assemble(declaration, list)
  local kernel = { name = declaration.name, declaration = declaration, arrays = {}, scalars = {}, host = {}, body = {} }
  declaration.arguments = {}
  for position, received in ipairs(list) do
    declaration.arguments[position], kernel.scalars[position] = received.entry, received.scalar
    if received.array then
      received.array.parameter = position
      table.insert(kernel.arrays, received.array)
    end
    for _, buffer in ipairs(received.host) do buffer.parameter = position end
    ir.append(kernel.host, received.host)
    ir.append(kernel.body, received.body)
  end
  return kernel
end

---Fills in `parameters`, `arguments` and `ir`.
---@param ctx Context
---@param declaration Declaration parsed already
function kernels.check(ctx, declaration)
  local parsed, list = declaration.parsed, {}
  if #parsed.arguments > limits.arguments then
    ctx:fail(parsed.arguments[limits.arguments + 1], "this kernel is past the limit of %d arguments; gather some in a "
      .. "bundle, a record or an array of arrays", limits.arguments)
  end
  ctx.frame.writes, ctx.frame.last = parsed.writes, parsed.body.body[#parsed.body.body]
  for _, argument in ipairs(parsed.arguments) do
    local _, received = ctx:attempt(argument, function() return receive(ctx, funcs.parameter(ctx, argument)) end)
    list[#list + 1] = received or nil
    ctx:attempt(argument, function() ctx:bind(argument.declarators[1], received and received.value, "it is const") end)
  end
  local label = { name = "finish" }
  ctx:emit(jumps.block(ctx:capture(function() ctx:execute(parsed.body) end, { jumps = { ["return"] = label } }), label))
  declaration.parameters = {}
  for position = 1, #list do
    local received = list[position]
    declaration.parameters[position] = received.entry
    if received.result then
      copying.assign(ctx, received.result, received.value, parsed.arguments[position].declarators[1])
    end
    add_members(list, received, position, {})
  end
  if #list > limits.used_arguments then
    ctx:raise(declaration.loc, ("with the members of bundles that it uses, this kernel is past the limit of %d "
      .. "arguments"):format(limits.used_arguments))
  end
  declaration.ir = assemble(declaration, list)
  ir.append(declaration.ir.body, ctx.out)
  local func = externs.host_only(declaration.ir.body)
  declaration.ir.host_only = func and ("it calls the func '%s', which is host_only"):format(func.name)
end

return kernels
