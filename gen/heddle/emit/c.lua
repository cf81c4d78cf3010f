-- The one printer: functions of any target as C text, which CUDA shares.
local effects = require("heddle.ir.effects")
local flatten = require("heddle.transform.scalar.flatten")
local ir = require("heddle.ir")
local Lines = require("heddle.emit.lines")
local literals = require("heddle.emit.literals")
local Names = require("heddle.ir.names")
local Printer = require("heddle.emit.statement")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local walk = require("heddle.ir.walk")

local c = {}

---@class PrintOptions
---@field line_directives? boolean

---@type table<Launch, Names>
local field_names = setmetatable({}, { __mode = "k" })

---@param launch Launch
---@return (Var|Buffer)[]
local function fields(launch)
  return ir.append({}, launch.buffers, launch.inputs, launch.results)
end

---@param launch Launch
---@return Names
local function names_of_fields(launch)
  if not field_names[launch] then
    field_names[launch] = Names.new()
    for _, field in ipairs(fields(launch)) do field_names[launch]:declare(field) end
  end
  return field_names[launch]
end

---The name of a variable's or buffer's field in its launch's struct.
---@param launch Launch
---@param subject Var|Buffer
---@return string
function c.field(launch, subject)
  return names_of_fields(launch):of(subject)
end

---@param buffer Buffer
---@return string
local function pointer_type(buffer)
  return (buffer.read_only and "const " or "") .. buffer.element.c .. " *"
end

---Declares runs of variables of one type together.
---@param lines Lines
---@param declarations { type: string, text: string }[]
local function declare_together(lines, declarations)
  local run = {}
  for position, declaration in ipairs(declarations) do
    run[#run + 1] = declaration.text
    local following = declarations[position + 1]
    local pointer = declaration.type:find("%*")
    if pointer or not following or following.type ~= declaration.type then
      lines:add(declaration.type .. (declaration.type:find("%*$") and "" or " ") .. table.concat(run, ", ") .. ";")
      run = {}
    end
  end
end

---The struct that carries a launch's arguments.
---@param launch Launch
---@return string
function c.arguments(launch)
  local lines = Lines.new()
  lines:add(("struct %s_args {"):format(launch.name))
  lines:indent(1)
  declare_together(lines, walk.map(fields(launch), function(field)
    local type = field.tag == "var" and field.type.c or pointer_type(field --[[@as Buffer]])
    return { type = type, text = c.field(launch, field) }
  end))
  if #fields(launch) == 0 then lines:add("char unused;") end
  lines:indent(-1)
  lines:add("};")
  return lines:text()
end

---@param fn Function
---@param facts Effects
---@param names Names
---@return (Var|Buffer)[]
local function fields_used(fn, facts, names)
  local used = {}
  for _, field in ipairs(fn.launch and fields(fn.launch) or {}) do
    local touched = facts.read[field] or facts.written[field]
    if touched and not facts.declared[field] and not names:has(field) then used[#used + 1] = field end
  end
  return used
end

---Declares the launch's fields and the constant tables that a body uses.
---@param printer Printer
---@param fn Function
---@param facts Effects
---@param used (Var|Buffer)[]
local function prologue(printer, fn, facts, used)
  declare_together(printer.lines, walk.map(used, function(field)
    local type = field.tag == "buffer" and pointer_type(field) .. (fn.restrict or "const")
      or (facts.written[field] and "" or "const ") .. field.type.c
    local text = ("%s = %s%s"):format(printer.names:declare(field), fn.arguments, c.field(fn.launch, field))
    return { type = type, text = text }
  end))
  for _, name in ipairs(facts.free) do
    if name.values and not printer.names:has(name) then
      local values = walk.map(name.values, function(value) return literals.number(name.element, value) end)
      printer.lines:add(("static const %s %s[%d] = {%s};"):format(name.element.c, printer.names:declare(name),
        math.max(#values, 1), #values > 0 and table.concat(values, ", ") or "0"))
    end
  end
end

---@param fn Function
---@param options PrintOptions
---@return string
local function function_text(fn, options)
  local body = flatten(remove_dead_code(fn.body), fn.offset_type)
  local facts, lines = effects.of(body), Lines.new()
  local taken = walk.map(fn.parameters, function(parameter) return parameter:match("([%w_]+)[%[%]%d]*$") end)
  local kept_clear = ir.append({ "fault" }, taken, fn.reserved or {})
  for _, line in ipairs(fn.preamble or {}) do kept_clear[#kept_clear + 1] = line:match("([%w_]+) =") end
  local printer = setmetatable({
    lines = lines, names = Names.new(kept_clear), read = facts.read, written = facts.written, fail = fn.fail,
    line_directives = options.line_directives, loops = {}, gotos = {}, goto_names = Names.new(), returns = {},
  }, Printer)
  for subject, name in pairs(fn.bound or {}) do printer.names:bind(subject, name) end
  if fn.comment then printer:statements { { tag = "comment", text = fn.comment } } end
  local parameters = #fn.parameters > 0 and table.concat(fn.parameters, ", ") or "void"
  lines:add(("%s %s(%s) {"):format(fn.prefix, fn.name, parameters))
  lines:indent(1)
  local unpacked = fields_used(fn, facts, printer.names)
  if #unpacked > 0 and fn.unpacking then lines:add(fn.unpacking) end
  for _, line in ipairs(fn.preamble or {}) do lines:add(line) end
  prologue(printer, fn, facts, unpacked)
  while #body > 0 and body[#body].tag == "block" and fn.prefix:find("%f[%w]void%f[%W]") do
    local block = table.remove(body)
    printer.returns[block.label] = true
    table.move(block.body, 1, #block.body, #body + 1, body)
  end
  printer:statements(body)
  local text = lines:text()
  local opening = select(2, text:find(") {\n", 1, true))
  -- A name in a string or a comment, or that of a member, is no use of a parameter.
  local unused, code = {}, text:sub(opening):gsub("\\.", ""):gsub('"[^"\n]*"', ""):gsub("//[^\n]*", "")
    :gsub("/%*.-%*/", ""):gsub("%->[%w_]+", ""):gsub("%.[%a_][%w_]*", "")
  for _, name in ipairs(taken) do
    if not code:find("%f[%w_]" .. name .. "%f[^%w_]") then
      table.insert(unused, "  (void)" .. name .. ";\n")
    end
  end
  return text:sub(1, opening) .. table.concat(unused) .. text:sub(opening + 1) .. "}\n"
end

---@param functions Function[]
---@param options? PrintOptions
---@return string
function c.functions(functions, options)
  return table.concat(walk.map(functions, function(fn) return function_text(fn, options or {}) end), "\n")
end

return c
