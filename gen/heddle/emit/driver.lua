-- The public function of a kernel: it validates its operands, runs the checks that the arguments decide, brings the
-- arrays to the queue's side, starts the launches, and stores its `out` parameters once all has gone well.
local api = require("heddle.emit.api")
local c = require("heddle.emit.c")
local ir = require("heddle.ir")
local literals = require("heddle.emit.literals")
local Names = require("heddle.ir.names")
local overlap_check = require("heddle.emit.overlap")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local driver = {}

---What one driver's statements need to know of each other.
---@class DriverContext
---@field prepared Prepared
---@field names string[] of the kernel's `arguments`, in C
---@field operand table<Array, integer> each array's place in `operands`, from 0
---@field launcher fun(launch: Launch): string the call that starts a launch, with a `%s` for its arguments
---@field last? Stmt the launch after which nothing runs

---@param text string
---@return string literal fit for the format of a native
local function quoted(text)
  return (literals.string(text):gsub("%%", "%%%%"))
end

---@param context DriverContext
---@return Stmt[]
local function opening(context)
  local prepared, items = context.prepared, {}
  for position, operand in ipairs(prepared.operands) do
    local handle = context.names[operand.array.parameter]
    local bundle = context.names[prepared.kernel.declaration.arguments[operand.array.parameter].bundle]
    items[position] = ("{%s, (const hd_array *)%s, %s, NULL}"):format(quoted(operand.array.name),
      bundle and ("(%s ? %s : NULL)"):format(bundle, handle) or handle,
      operand.written and "HD_READ_WRITE" or "HD_READ")
  end
  local stmts = #items > 0 and { ir.line(("hd_operand operands[] = {%s};"):format(table.concat(items, ", "))) } or {}
  ir.append(stmts, ir.line("hd_call call;"), ir.line(("HD_TRY(hd_call_open(&call, q, %s, %s, %d));"):format(
    quoted(prepared.name), #items > 0 and "operands" or "NULL", #items)))
  for position, parameter in ipairs(prepared.kernel.declaration.parameters) do
    if parameter.mode == "out" or parameter.type.kind == "tile" or parameter.type.kind == "bundle" then
      ir.append(stmts, ir.line(("if (!%s) return hd_call_fail(&call, HD_ERR_ARGUMENT, %s);"):format(
        context.names[position], quoted(parameter.name .. " is a null pointer"))))
    end
  end
  return stmts
end

---Reads each array's shape from its handle, and finds the parts of the other parameters.
---@param context DriverContext
---@return Stmt[]
local function unpacking(context)
  local kernel, stmts, seen = context.prepared.kernel, {}, {}
  for _, array in ipairs(kernel.arrays) do
    for _, shape in ipairs { { array.lows, "lo" }, { array.extents, "extent" }, { array.strides, "stride" } } do
      for dimension, expr in ipairs(shape[1]) do
        if expr.var and not seen[expr.var] then
          seen[expr.var] = true
          local field = ("%s->base.%s[%d]"):format(context.names[array.parameter], shape[2], dimension - 1)
          ir.append(stmts, ir.let(expr.var, ir.native(types.i64, field)))
        end
      end
    end
  end
  for position = #kernel.declaration.parameters + 1, #kernel.declaration.arguments do
    local var = kernel.scalars[position]
    if var then ir.append(stmts, ir.let(var, ir.native(var.type, context.names[position]))) end
  end
  for _, buffer in ipairs(kernel.host) do
    local parameter = kernel.declaration.arguments[buffer.parameter]
    local by_pointer = parameter.mode == "out" or parameter.type.kind == "tile"
    local address = (by_pointer and "" or "&") .. context.names[buffer.parameter]
    if (buffer.byte_offset or 0) > 0 then address = ("((char *)%s + %d)"):format(address, buffer.byte_offset) end
    ir.append(stmts, ir.stmt("view", { buffer = buffer, address = ir.native(types.address, address) }))
  end
  return stmts
end

---@param context DriverContext
---@return Stmt[]
local function admission(context)
  local stmts = {}
  for _, operand in ipairs(context.prepared.operands) do
    if operand.flat then
      ir.append(stmts, ir.line(("if (!%s->base.contiguous) return hd_call_fail(&call, HD_ERR_ARGUMENT, %s);"):format(
        context.names[operand.array.parameter], quoted(("%s is not contiguous, which %s.flat needs"):format(
          operand.array.name, operand.array.name)))))
    end
  end
  ir.append(stmts, overlap_check(context.prepared.operands))
  for position, operand in ipairs(context.prepared.operands) do
    if operand.overwritten then
      -- Which mode an operand has makes no difference to arrays that live on the host alone.
      local condition = ir.both(ir.native(types.bool, "!call.plain"), operand.overwritten)
      ir.append(stmts, ir.when(condition, { ir.line(("operands[%d].mode = HD_OVERWRITE;"):format(position - 1)) }))
    end
  end
  return ir.append(stmts, ir.line("HD_TRY(hd_call_begin(&call));"))
end

---@param context DriverContext
---@param buffer Buffer
---@return Expr
local function pointer_to(context, buffer)
  if not buffer.array or buffer.inner then return ir.address(ir.load(buffer, buffer.lows)) end
  local data = ("hd_data(&operands[%d])"):format(context.operand[buffer.array])
  local offset = buffer.byte_offset or 0
  return ir.native(types.address, offset == 0 and data or ("(void *)((char *)%s + %d)"):format(data, offset))
end

---@param context DriverContext
---@param stmt Stmt
---@return Stmt[]
local function launching(context, stmt)
  local launch, designators, values = stmt.launch, {}, {}
  for _, list in ipairs { launch.buffers, launch.inputs, launch.results } do
    for _, field in ipairs(list) do
      designators[#designators + 1] = (".%s = %%s"):format(c.field(launch, field))
      values[#values + 1] = field.tag == "var" and ir.expr(field) or pointer_to(context, field)
    end
  end
  local args = ir.var("args", types.foreign(("struct %s_args"):format(launch.name)))
  local fields = ("{%s}"):format(#values > 0 and table.concat(designators, ", ") or "0")
  local start = ir.line(("HD_TRY_OR_END(&call, %s);"):format(context.launcher(launch)), args)
  local filled = table.move(values, 1, #values, 1, ir.native(args.type, fields))
  local stmts = { ir.let(args, filled), ir.with(start, { writes = { args } }) }
  -- Later launches may rely on a `require` that this one makes.
  if stmt ~= context.last and walk.find(launch.body, function(inner) return inner.tag == "check" end) then
    ir.append(stmts, ir.line("HD_TRY_OR_END(&call, hd_call_wait(&call));"))
  end
  for _, var in ipairs(launch.results) do
    if launch.needed[var] then
      ir.append(stmts, ir.set(var, ir.native(var.type, "%s." .. c.field(launch, var), args)))
    end
  end
  return stmts
end

---@param expr Expr
---@return Expr?
local function with_driver_checks(expr)
  if not expr.unchecked then return nil end
  local site = quoted(expr.unchecked:match("^.-: (.*)$"))
  return ir.load(expr.buffer, walk.map(expr, function(subscript, dimension)
    local format = ("HD_DRIVER_INDEX(&call, %s, %d, %%s, %%s)"):format(site, dimension - 1)
    return ir.native(types.i64, format, subscript, expr.buffer.extents[dimension])
  end))
end

---@param context DriverContext
---@param stmts Stmt[]
---@param begun boolean
---@return Stmt[]
local function lowered(context, stmts, begun)
  return walk.map_exprs(walk.map_stmts(stmts, function(stmt)
    if stmt.launch then return launching(context, stmt) end
    if stmt.indices then
      local format = ("HD_CHECK_INDICES(&call, %s, %d, %%s, %%s, %%s, %%s)"):format(quoted(stmt.indices.site),
        stmt.indices.dimension)
      local attempt = begun and "HD_TRY_OR_END(&call, %s);" or "HD_TRY(%s);"
      return ir.line(attempt:format(format), table.unpack(stmt.operands))
    end
    if stmt.tag == "check" and begun then
      return ir.with(stmt, { fail = "return hd_call_end(&call, hd_call_fail(&call, %s));" })
    end
  end), with_driver_checks)
end

---@param prepared Prepared
---@param launcher fun(launch: Launch): string the call that starts a launch, with a `%s` for its arguments
---@param callees string[] the functions that those calls name
---@return Function
function driver.of(prepared, launcher, callees)
  local declaration, bound = prepared.kernel.declaration, {}
  local own = { "q", "call", "operands", "twins", "twin_classes", table.unpack(callees) }
  for _, parameter in ipairs(declaration.parameters) do own[#own + 1] = api.c_type(parameter.type) end
  local scope = Names.new(own)
  for _, name in ipairs(own) do bound[{ name = name }] = name end
  local context = {
    prepared = prepared, operand = {}, launcher = launcher, last = prepared.body[#prepared.body],
    names = walk.map(declaration.parameters, function(parameter) return scope:declare(parameter) end),
  }
  for position, operand in ipairs(prepared.operands) do context.operand[operand.array] = position - 1 end
  for position, argument in ipairs(declaration.arguments) do
    if argument.bundle then
      local member = ("%s->%s"):format(context.names[argument.bundle], api.member_path(declaration, argument))
      context.names[position] = argument.type.kind == "array" and ("(&%s)"):format(member) or member
    elseif prepared.kernel.scalars[position] then
      bound[prepared.kernel.scalars[position]] = context.names[position]
    end
  end

  local body = ir.append(opening(context), unpacking(context), lowered(context, prepared.entry, false),
    admission(context), lowered(context, prepared.body, true))
  if #prepared.outputs == 0 then
    ir.append(body, ir.line("return hd_call_end(&call, HD_OK);"))
  else
    ir.append(body, ir.line("HD_TRY(hd_call_end(&call, HD_OK));"), prepared.outputs, ir.line("return HD_OK;"))
  end
  local parameters = {}
  for parameter in api.prototype(declaration, "q", context.names):match("%((.*)%)"):gmatch("[^,%s][^,]*") do
    parameters[#parameters + 1] = parameter
  end
  return {
    name = prepared.name, prefix = "hd_status", parameters = parameters, body = body, bound = bound,
    fail = "return hd_call_fail(&call, %s);",
  }
end

return driver
