-- Turns a kernel's arguments and body into a Kernel of the IR.
local arrays = require("heddle.front.arrays")
local copying = require("heddle.front.copying")
local funcs = require("heddle.front.funcs")
local ir = require("heddle.ir")
local jumps = require("heddle.front.jumps")
local limits = require("heddle.front.limits")
local storage = require("heddle.front.storage")
local values = require("heddle.front.values")

---@class KernelParameter
---@field name string
---@field type Type
---@field mode "value"|"const"|"mutable"|"out"
---@field loc Location

---The caller's memory for an argument that is neither an array nor a real scalar by value.
---@param ctx Context
---@param kernel Kernel
---@param parameter Parameter
---@param position integer
---@return Value
local function host_value(ctx, kernel, parameter, position)
  local node, is_out = parameter.node, parameter.qualifier == "out"
  local tree = storage.build(parameter.type, node.name .. (is_out and "_out" or "_in"), function(leaf)
    table.insert(kernel.host, ir.buffer {
      name = leaf.name, element = leaf.element, space = "host", extents = leaf.extents, strides = storage.strides(leaf),
      parameter = position, byte_offset = leaf.offset, read_only = not is_out or nil, loc = ctx:locate(node),
    })
    return kernel.host[#kernel.host]
  end)
  return storage.value(parameter.type, tree, is_out, {}, { loc = ctx:locate(node), text = node.name })
end

---@param ctx Context
---@param kernel Kernel
---@param parameter Parameter
---@param position integer
---@param results [Value, Value, Node][] gets the caller's memory and the local, for an `out` argument
---@return Value value, string mode
local function receive(ctx, kernel, parameter, position, results)
  local node, type, qualifier = parameter.node, parameter.type, parameter.qualifier
  if node.extents then
    ctx:fail(node, "a kernel cannot take a fixed array; declare an array or a tile with that shape, or a record")
  elseif type.kind == "array" then
    local value, array = arrays.argument(ctx, type, node, position, qualifier == "const")
    table.insert(kernel.arrays, array)
    return value, qualifier or "mutable"
  end
  local given
  if type.kind == "scalar" and qualifier ~= "out" then
    kernel.scalars[position] = ctx:variable(node.name, type, node)
    given = values.scalar(kernel.scalars[position])
    if not ctx.frame.writes[node.name] then return given, "value" end
  end
  given = given or host_value(ctx, kernel, parameter, position)
  local value = copying.new(ctx, type, node.name, given, node, ctx.frame.writes[node.name])
  if qualifier == "out" then table.insert(results, { given, value, node }) end
  return qualifier == "const" and values.read_only(value) or value, qualifier == "out" and "out" or "value"
end

---Fills in `parameters` and `ir`.
---@param ctx Context
---@param declaration Declaration parsed already
return function(ctx, declaration)
  local kernel = {
    name = declaration.name, declaration = declaration, arrays = {}, scalars = {}, host = {}, body = ctx.out,
  }
  local parsed, parameters, results = declaration.parsed, {}, {}
  -- Each pair of arrays gets a test for overlap.
  if #parsed.arguments > limits.arguments then
    ctx:fail(parsed.arguments[limits.arguments + 1], "this kernel is past the limit of %d arguments; gather some in a "
      .. "record or an array of arrays", limits.arguments)
  end
  ctx.frame.writes, ctx.frame.last = parsed.writes, parsed.body.body[#parsed.body.body]
  for position, argument in ipairs(parsed.arguments) do
    local _, value = ctx:attempt(argument, function()
      local parameter = funcs.parameter(ctx, argument)
      local received, mode = receive(ctx, kernel, parameter, position, results)
      local node = parameter.node
      parameters[position] = { name = node.name, type = parameter.type, mode = mode, loc = ctx:locate(node) }
      return received
    end)
    ctx:attempt(argument, function() ctx:bind(argument.declarators[1], value, "it is const") end)
  end
  local label = { name = "finish" }
  ctx:emit(jumps.block(ctx:capture(function() ctx:execute(parsed.body) end, { jumps = { ["return"] = label } }), label))
  for _, result in ipairs(results) do copying.assign(ctx, table.unpack(result)) end
  declaration.parameters, declaration.ir = parameters, kernel
end
