-- The C that describes one kernel to the Python extension: the data for templates/python/kernels.c.in.
local c_names = require("heddle.reserved.c_names")
local literals = require("heddle.emit.literals")
local names = require("heddle.emit.python.names")
local spelling = require("heddle.emit.api.spelling")
local text = require("heddle.emit.text")

local binding = {}

---@param type ApiType a scalar, a record or a tile
---@return string
local function descr(type)
  if type.kind ~= "tile" then return spelling.dtype(type) end
  return ("('%s', (%s,))"):format(spelling.dtype(type.element), table.concat(type.shape, ", "))
end

---The fields of an hd_py_parameter for an array or a value.
---@param type ApiType
---@param written boolean
---@return string
local function description(type, written)
  local fields = { written and ".written = true" or nil }
  if type.kind == "array" then
    table.insert(fields, (".array = &%s_type"):format(type.name))
  else
    table.insert(fields, ('.dtype = "%s", .bytes = sizeof(%s)'):format(descr(type), c_names.type(type)))
    if type.kind == "tile" and type.layout == "left" then table.insert(fields, ".transposed = true") end
  end
  return table.concat(fields, ", ")
end

---@alias UsedMembers table<table, UsedMembers|boolean> by field: those of an inner bundle, or whether it is written

---@param prepared Prepared
---@param position integer of a bundle among the parameters
---@return UsedMembers
local function used_members(prepared, position)
  local written, used = {}, {}
  for _, operand in ipairs(prepared.operands) do written[operand.array.parameter] = operand.written end
  for number, argument in ipairs(prepared.kernel.declaration.arguments) do
    if argument.bundle == position then
      local inner, path = used, argument.path
      for depth = 1, #path - 1 do
        inner[path[depth]] = inner[path[depth]] or {}
        inner = inner[path[depth]]
      end
      inner[path[#path]] = written[number] or false
    end
  end
  return used
end

---Adds the table of a bundle's members, after those of the bundles inside it.
---@param bundle Declaration
---@param used UsedMembers
---@param kernel Declaration
---@param tables table[]
---@return string fields of the bundle's own hd_py_parameter
local function describe_bundle(bundle, used, kernel, tables)
  local rows = {}
  for _, field in ipairs(bundle.fields) do
    local use = used[field]
    if use ~= nil then
      local fields = type(use) == "table" and describe_bundle(field.type, use, kernel, tables)
        or description(field.type, use == true)
      table.insert(rows, ('"%s", offsetof(%s, %s), %s')
        :format(field.name, c_names.type(bundle), c_names.field(bundle, field.name), fields))
    end
  end
  local name = ("hd_members%d_%s"):format(#tables + 1, kernel.name)
  table.insert(tables, { table = name, rows = rows })
  return ".members = " .. name
end

---A doc string opens with the signature, in the form that `inspect` reads.
---@param kernel Declaration
---@param name string
---@return string
local function doc_string(kernel, name)
  local called, listed, results = names.of_parameters(kernel.parameters), {}, {}
  for _, parameter in ipairs(kernel.parameters) do
    local is_number = parameter.type.kind == "scalar" or parameter.type.kind == "complex"
    if parameter.mode == "out" then
      table.insert(results, called[parameter] .. (is_number and "=0" or "=..."))
    else
      table.insert(listed, called[parameter])
    end
  end
  if results[1] then table.insert(listed, "*, " .. table.concat(results, ", ")) end
  local doc = table.concat(text.doc_lines(kernel.doc or "", text.plain_line), "\n")
  return (literals.string(("%s(%s)\n--\n\n%s"):format(name, table.concat(listed, ", "), doc))
    :gsub("\\(.)(%d?%d?)", function(first, rest) return first .. rest == "012" and "\\n" or nil end))
end

local BY_POINTER = { array = true, bundle = true, tile = true }

---@param prepared Prepared
---@param name string in Python
---@return table
function binding.of(prepared, name)
  local kernel = prepared.kernel.declaration
  local called, fields, passed, rows, tables = names.of_parameters(kernel.parameters), {}, {}, {}, {}
  for position, parameter in ipairs(kernel.parameters) do
    local type, field = parameter.type, "arg_" .. parameter.name
    local described
    if type.kind == "bundle" then
      described = describe_bundle(type, used_members(prepared, position), kernel, tables)
    else
      described = description(type, parameter.mode == "out" or parameter.mode == "mutable")
    end
    fields[position] = spelling.declarator(type, field)
    passed[position] = ((BY_POINTER[type.kind] or parameter.mode == "out") and ", &hd_a->" or ", hd_a->") .. field
    rows[position] = ('"%s", offsetof(struct hd_arguments_%s, %s), %s')
      :format(called[parameter], kernel.name, field, described)
  end
  table.insert(tables, { table = "hd_parameters_" .. kernel.name, rows = rows })
  return {
    name = name, c_name = kernel.name, c_doc = doc_string(kernel, name), tables = tables,
    fields = fields[1] and fields or { "char none" }, passed = table.concat(passed),
  }
end

return binding
