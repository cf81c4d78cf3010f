-- A whole C or CUDA file, from its definitions: the parts of the runtime that they need, and each in its `#if`.
local amalgamation = require("heddle.emit.amalgamation")
local c = require("heddle.emit.c")
local literals = require("heddle.emit.literals")
local ops = require("heddle.ir.ops")
local template = require("heddle.emit.template")
local text = require("heddle.emit.text")
local walk = require("heddle.ir.walk")

local unit = {}

---@param definitions Definition[]
---@param first string[]
---@param atomics string the header that has them
---@return string[] macros
local function runtime_parts(definitions, first, atomics)
  local headers, seen, rounds = {}, {}, false
  local function need(header)
    if not seen[header] then table.insert(headers, header) end
    seen[header] = true
    if header:find("^hd_math_") then need("hd_cpu_math.h") end
  end
  local function need_of(node)
    if node.tag == "atomic" then return need(atomics) end
    local entry = (node.operation or node.tag == "call") and ops.of(node)
    if not entry then return end
    rounds = rounds or entry.rounds
    if entry.needs and (node.operation or node.type.lanes) then need(entry.needs) end
  end
  for _, header in ipairs(first) do need(header) end
  for _, definition in ipairs(definitions) do
    for _, header in ipairs(definition.needs or {}) do need(header) end
    walk.stmts(definition.body or {}, need_of)
    walk.exprs(definition.body or {}, need_of)
  end
  local macros = amalgamation.use_macros(headers)
  if rounds then table.insert(macros, "HD_ROUNDS") end
  return macros
end

---The headers of the extern funcs that are called.
---@param definitions Definition[]
---@return string[]
local function extern_headers(definitions)
  local headers, seen = {}, {}
  for _, definition in ipairs(definitions) do
    walk.stmts(definition.body or {}, function(stmt)
      local header = stmt.value and stmt.value.func and stmt.value.func.include
      if header and not seen[header] then seen[header], headers[#headers + 1] = true, header end
    end)
  end
  return headers
end

---@param definition? Definition
---@return boolean
local function needs_x86(definition)
  return definition ~= nil and (definition.isa or "generic") ~= "generic"
end

---@param definition Definition
---@param options PrintOptions
---@return string
local function definition_text(definition, options)
  if definition.heading then return ("/* ---- %s ---- */\n\n"):format(literals.comment(definition.heading)) end
  if definition.remark then return ("/* %s */\n"):format(literals.comment(definition.remark)) end
  if definition.fields then return c.struct(definition --[[@as Struct]], options) .. "\n" end
  local code = c.fn(definition --[[@as Function]], options)
  if definition.isa then code = ("#define HD_ISA %s\n%s#undef HD_ISA\n"):format(definition.isa, code) end
  return code .. "\n"
end

---@param definitions Definition[]
---@param options PrintOptions
---@return string
local function contents(definitions, options)
  local parts = {}
  for position, definition in ipairs(definitions) do
    local code = definition_text(definition, options)
    if needs_x86(definition) then
      if not needs_x86(definitions[position - 1]) then code = "#if HD_X86\n" .. code end
      if not needs_x86(definitions[position + 1]) then code = code:gsub("\n$", "#endif\n\n") end
    end
    parts[position] = code
  end
  return (table.concat(parts):gsub("\n+$", ""))
end

---@param spec Spec
---@param definitions Definition[]
---@param options GenerateOptions
---@return string
function unit.c(spec, definitions, options)
  local reference = options.target == "reference"
  return template.render("source.c.in", {
    header = text.include(spec.name .. ".h"), contents = contents(definitions, options),
    externs = extern_headers(definitions),
    parts = runtime_parts(definitions, { "hd_driver.h", not reference and "hd_cpu.h" or nil }, "hd_atomic.h"),
  })
end

---@param definitions Definition[]
---@param options GenerateOptions
---@return string
function unit.cuda(definitions, options)
  return template.render("cuda.cu.in", {
    externs = extern_headers(definitions), contents = contents(definitions, options),
    parts = runtime_parts(definitions, { "hd_driver.h", "hd_gpu.cuh" }, "hd_gpu_atomic.cuh"),
  })
end

return unit
