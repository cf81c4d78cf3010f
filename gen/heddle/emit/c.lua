-- The one printer: functions and structs of any target as C text, which CUDA shares.
local api = require("heddle.emit.api")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local Lines = require("heddle.emit.lines")
local literals = require("heddle.emit.literals")
local Names = require("heddle.ir.names")
local Printer = require("heddle.emit.statement")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local c = {}

local NEWLINE = ("\n"):byte()

---@class PrintOptions
---@field line_directives? boolean

---@param buffer Buffer
---@return string
local function pointer_type(buffer)
  return structs.pointer(buffer.element, buffer.read_only).c
end

---Declares the launch's fields and the constant tables that a body uses.
---@param printer Printer
---@param fn Function
---@param facts Effects
local function prologue(printer, fn, facts)
  local struct, used = fn.launch and fn.launch.struct, {}
  for _, field in ipairs(struct and struct.fields or {}) do
    local touched = facts.read[field] or facts.written[field]
    if touched and not facts.declared[field] and not printer.names:has(field) then table.insert(used, field) end
  end
  ---@cast struct Struct if any field is used
  local holder = #used > 0 and printer.names:of(fn.arguments) .. "->"
  if #used > 0 and fn.arguments.type.c:find("void %*$") then
    local typed = ir.var("args", structs.pointer(struct.type, true))
    printer:statements { ir.let(typed, fn.arguments) }
    holder = printer.names:of(typed) .. "->"
  end
  for _, field in ipairs(used) do
    local type = field.type and field.type.c or pointer_type(field --[[@as Buffer]])
    local constant = field.tag == "buffer" or not facts.written[field]
    local base, declarator = Printer.declaration_parts(type, printer.names:declare(field), constant)
    printer.lines:declare(base, ("%s = %s%s"):format(declarator, holder, struct.names[field]), true)
  end
  for _, name in ipairs(facts.free) do
    if name.values and not printer.names:has(name) then
      local values = walk.map(name.values, function(value) return literals.number(name.element, value) end)
      printer.lines:add(("static const %s %s[%d] = {%s};"):format(name.element.c, printer.names:declare(name),
        math.max(#values, 1), #values > 0 and table.concat(values, ", ") or "0"))
    end
  end
end

---@type table<FunctionKind, string>
local PREFIXES = {
  worker = "HD_TARGET static ", helper = "static ", inline = "static inline ", imported = "", exported = 'extern "C" ',
  kernel = "static __global__ ", device = "static __device__ ", member = "__host__ __device__ ",
}

---@param fn Function
---@param parameter Var|Buffer
---@param name string
---@param facts Effects
---@return string
local function parameter_text(fn, parameter, name, facts)
  if parameter.tag == "var" then return Printer.declaration(parameter.type, name) end
  local pointer = structs.pointer(parameter.element, not facts.written[parameter]).c
  return pointer .. ((fn.restricted or {})[parameter] and "__restrict__ " or "") .. name
end

---@param fn Function
---@param names string[] of its parameters
---@param facts Effects
---@return string
local function signature(fn, names, facts)
  if fn.kind == "public" then
    return (api.prototype(fn.declaration, names[1], { table.unpack(names, 2) }):gsub("\n *", " "))
  end
  local parameters = walk.map(fn.parameters, function(parameter, position)
    return parameter_text(fn, parameter, names[position], facts)
  end)
  local prefix = PREFIXES[fn.kind] .. (fn.result and fn.result.c or "void")
  if fn.threads then
    prefix = ("%s __launch_bounds__(%s)"):format(prefix, table.concat({ fn.threads, fn.blocks }, ", "))
  end
  return ("%s %s(%s)"):format(prefix, fn.name, #parameters > 0 and table.concat(parameters, ", ") or "void")
end

---A scope in which no local can hide what a function refers to.
---@param fn Function
---@return Names
local function scope_of(fn)
  local taken = {}
  for _, parameter in ipairs(fn.declaration and fn.declaration.parameters or {}) do
    table.insert(taken, api.c_type(parameter.type))
  end
  walk.exprs(fn.body or {}, function(expr)
    if expr.type == types.symbol then table.insert(taken, expr.value) end
  end)
  local names = Names.new(taken)
  for _, var in ipairs(fn.first or {}) do names:bind(var, var.name) end
  return names
end

---Whether a name stands in some text, other than in a string or a comment, or as that of a member.
---@param text string
---@param from integer
---@param name string
---@return boolean
local function uses(text, from, name)
  local first, last = text:find(name, from, true)
  if not first then return false end
  if text:find("^[%w_]", last + 1) or text:find("^[%w_.]", first - 1) or text:find("^%->", first - 2) then
    return uses(text, first + 1, name)
  end
  local start = first
  while text:byte(start) ~= NEWLINE do start = start - 1 end
  local before = text:sub(start, first - 1):gsub("\\.", ""):gsub('"[^"]*"', ""):gsub("/%*.-%*/", "")
  return not (before:find('"') or before:find("/[/*]")) or uses(text, last + 1, name)
end

---Casts to void the parameters that a function's text does not use.
---@param text string
---@param parameters string[]
---@return string
local function with_parameters_used(text, parameters)
  local opening = select(2, text:find(") {\n", 1, true))
  local unused = {}
  for _, name in ipairs(parameters) do
    if not uses(text, opening, name) then table.insert(unused, "  (void)" .. name .. ";\n") end
  end
  return text:sub(1, opening) .. table.concat(unused) .. text:sub(opening + 1)
end

---@param fn Function with its subscripts flattened
---@param options? PrintOptions
---@return string
function c.fn(fn, options)
  ---@type Stmt[], Names
  local body, names = ir.append({}, fn.body or {}), scope_of(fn)
  local facts, lines = effects.of(body), Lines.new()
  local parameters = walk.map(fn.parameters, function(parameter)
    return names:has(parameter) and names:of(parameter) or names:declare(parameter)
  end)
  local printer = setmetatable({
    lines = lines, names = names, read = facts.read, written = facts.written, gives_status = fn.result == types.status,
    line_directives = options and options.line_directives, loops = {}, gotos = {}, goto_names = Names.new(),
    returns = {}, first = {},
  }, Printer)
  for _, var in ipairs(fn.first or {}) do printer.first[var] = true end
  for subject, value in pairs(fn.bound or {}) do names:bind(subject, printer:text(value)) end
  for position, var in ipairs(fn.bundled or {}) do
    local member = fn.declaration.arguments[#fn.declaration.parameters + position]
    local path = ("%s->%s"):format(parameters[member.bundle + 1], api.member_path(fn.declaration, member))
    names:bind(var, member.type.kind == "array" and ("(&%s)"):format(path) or path)
  end
  if fn.has_index_type then lines:add(("template <class %s>"):format(types.index.c)) end
  lines:add(signature(fn, parameters, facts) .. (fn.body and " {" or ";"))
  if not fn.body then return lines:text() end
  lines:indent(1)
  prologue(printer, fn, facts)
  while #body > 0 and body[#body].tag == "block" and not fn.result do
    local block = table.remove(body)
    printer.returns[block.label] = true
    ir.append(body, block.body)
  end
  printer:statements(body)
  return literals.block_comment(fn.comment or "") .. with_parameters_used(lines:text(), parameters) .. "}\n"
end

---@param struct Struct
---@param options? PrintOptions
---@return string
function c.struct(struct, options)
  local lines = Lines.new()
  lines:add(("struct %s {"):format(struct.name))
  lines:indent(1)
  for _, field in ipairs(struct.fields) do
    local type, name = field.type and field.type.c, struct.names[field]
    ---@cast field Buffer unless it has a type
    if not type and struct.by_value then
      type, name = field.element.c, ("%s[%d]"):format(name, ir.integer(ir.span(field)))
    end
    local base, declarator = Printer.declaration_parts(type or pointer_type(field), name)
    lines:declare(base, declarator, true)
  end
  if #struct.fields == 0 then lines:add("char unused;") end
  local members = walk.map(struct.members or {}, function(fn)
    return "\n" .. c.fn(fn, options):gsub("[^\n]+", "  %0")
  end)
  return lines:text() .. table.concat(members) .. "};\n"
end

return c
