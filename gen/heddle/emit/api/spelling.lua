-- How the front end's types, a record's fields and a kernel's signature are written in C and in NumPy.
local c_names = require("heddle.reserved.c_names")

local spelling = {}

---@alias ApiType table a scalar, a complex, a fixed array, or the declaration of an array, record, bundle or tile

---Joins what `item` gives for 1 to `count`, leaving out what is nil or false.
---@param count integer
---@param separator string
---@param item fun(position: integer): string|integer|false|nil
---@return string
function spelling.joined(count, separator, item)
  local parts = {}
  for position = 1, count do parts[#parts + 1] = item(position) or nil end
  return table.concat(parts, separator)
end

---How C reaches a member from its bundle, such as "gas.rho".
---@param kernel Declaration
---@param member KernelParameter
---@return string
function spelling.member_path(kernel, member)
  local names, owner = {}, kernel.parameters[member.bundle].type
  for position, field in ipairs(member.path) do
    names[position], owner = c_names.field(owner, field.name), field.type
  end
  return table.concat(names, ".")
end

---@param type ApiType
---@param name string
---@return string # such as "double x[3]"
function spelling.declarator(type, name)
  local extents = type.kind == "fixed" and "[" .. table.concat(type.shape, "][") .. "]" or ""
  return ("%s %s%s"):format(c_names.type(type), name, extents)
end

---@param parameter { type: ApiType, mode: string }
---@param name string
---@return string
local function parameter_text(parameter, name)
  local type, written = parameter.type, parameter.mode == "out" or parameter.mode == "mutable"
  if type.kind == "fixed" then return (written and "" or "const ") .. spelling.declarator(type, name) end
  if written then return ("%s *%s"):format(c_names.type(type), name) end
  local by_pointer = type.kind == "array" or type.kind == "bundle" or type.kind == "tile"
  return (by_pointer and "const %s *%s" or "%s %s"):format(c_names.type(type), name)
end

local LINE_WIDTH = 118

---A kernel's signature, without the semicolon.
---@param kernel Declaration
---@param queue_name string
---@param names string[] one for each parameter
---@return string
function spelling.prototype(kernel, queue_name, names)
  local opening = ("hd_status %s("):format(kernel.name)
  local lines = { opening .. "hd_queue *" .. queue_name }
  for position, parameter in ipairs(kernel.parameters) do
    local piece = parameter_text(parameter, names[position])
    lines[#lines] = lines[#lines] .. ","
    if #lines[#lines] + #piece >= LINE_WIDTH then table.insert(lines, (" "):rep(#opening - 1)) end
    lines[#lines] = lines[#lines] .. " " .. piece
  end
  return table.concat(lines, "\n") .. ")"
end

---A kernel's signature with the spec's own names, as far as C allows.
---@param kernel Declaration
---@return string
function spelling.declaration(kernel)
  local items = { table.unpack(kernel.parameters) }
  local queue_name = "q"
  for _, parameter in ipairs(items) do
    if parameter.name == "q" then queue_name = "queue" end
  end
  return spelling.prototype(kernel, queue_name, c_names.usable(items, { [queue_name] = true }))
end

---@param type ApiType
---@return integer bytes, integer alignment
function spelling.footprint(type)
  if type.kind == "complex" then return 2 * type.real.bytes, type.real.bytes end
  if type.kind ~= "fixed" then return type.bytes, type.align or type.bytes end
  local bytes, alignment = spelling.footprint(type.element)
  for _, extent in ipairs(type.shape) do bytes = bytes * extent end
  return bytes, alignment
end

local NUMPY_KINDS = { bool = "b", int = "i", uint = "u", float = "f" }

---NumPy's `descr` of a scalar, a complex or a record, with the record's padding spelled out.
---@param type ApiType
---@return string
function spelling.dtype(type)
  if type.kind ~= "record" then
    local bytes = spelling.footprint(type)
    return ("%s%s%d"):format(bytes == 1 and "|" or "<", NUMPY_KINDS[type.class] or "c", bytes)
  end
  local entries, reached = {}, 0
  local function pad_to(offset)
    if offset > reached then table.insert(entries, ("('', '|V%d')"):format(offset - reached)) end
  end
  for _, field in ipairs(type.fields) do
    local fixed = field.type.kind == "fixed" and field.type
    local element = fixed and fixed.element or field.type
    local descr = (element.kind == "record" and "%s" or "'%s'"):format(spelling.dtype(element))
    local shape = fixed and (", (%s%s)"):format(table.concat(fixed.shape, ", "), #fixed.shape == 1 and "," or "")
    pad_to(field.offset)
    table.insert(entries, ("('%s', %s%s)"):format(field.name, descr, shape or ""))
    reached = field.offset + spelling.footprint(field.type)
  end
  pad_to(type.bytes)
  return "[" .. table.concat(entries, ", ") .. "]"
end

return spelling
