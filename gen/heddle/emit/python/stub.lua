-- A spec's kernels and constants as Python source: the data for templates/python/__init__.py.in and its stub.
local literals = require("heddle.emit.literals")
local names = require("heddle.emit.python.names")
local spelling = require("heddle.emit.api.spelling")
local text = require("heddle.emit.text")

local stub = {}

local BUILTINS = { bool = "bool", int = "int", uint = "int", float = "float" }

---@param type ApiType a scalar, a complex or a record
---@return string
local function numpy_type(type)
  if type.kind == "record" then return "numpy.void" end
  if type.class == "bool" then return "numpy.bool_" end
  return ("numpy.%s%d"):format(type.class or "complex", 8 * spelling.footprint(type))
end

---@param type ApiType
---@return string
local function result_type(type)
  if type.kind == "tile" then return ("_Support.Tile[%s]"):format(numpy_type(type.element)) end
  if type.kind == "record" then return "numpy.void" end
  return BUILTINS[type.class] or "complex"
end

---@param type ApiType
---@return string
local function argument_type(type)
  if type.kind == "array" and type.element.kind == "array" then return "_Support.Arrays" end
  if type.kind == "array" then return ("_Support.Array[%s]"):format(numpy_type(type.element)) end
  if type.kind == "tile" then return "_Support.TileLike" end
  if type.kind == "record" or type.kind == "bundle" then return "object" end
  return ("%s | %s"):format(result_type(type), numpy_type(type))
end

---Text for the inside of a Python string.
---@param line string
---@return string
local function escaped(line)
  return (text.plain_line(line):gsub('[\\"]', "\\%0"))
end

---@param kernel Declaration
---@param name string in Python
---@return table
function stub.kernel(kernel, name)
  local called, listed, keywords, results = names.of_parameters(kernel.parameters), {}, {}, {}
  for _, parameter in ipairs(kernel.parameters) do
    local annotated = ("%s: %s"):format(called[parameter], argument_type(parameter.type))
    if parameter.mode == "out" then
      table.insert(keywords, annotated .. " = ...")
      table.insert(results, result_type(parameter.type))
    else
      table.insert(listed, annotated)
    end
  end
  if keywords[1] then table.insert(listed, "*, " .. table.concat(keywords, ", ")) end
  local returns = results[1] or "None"
  if results[2] then returns = ("tuple[%s]"):format(table.concat(results, ", ")) end
  local doc = text.doc_lines(kernel.doc or "", escaped)
  return {
    name = name, annotated = table.concat(listed, ", "), returns = returns,
    docstring = doc[1] and ('"""%s"""'):format(table.concat(doc, "\n")) or "",
  }
end

---@param type ValueType
---@param value any
---@return string
local function literal(type, value)
  if type.class == "bool" then return value and "True" or "False" end
  if type.class == "uint" and value < 0 then return ("0x%x"):format(value) end
  if type.class ~= "float" then return tostring(value) end
  if value ~= value then return 'float("nan")' end
  if math.abs(value) == math.huge then return value < 0 and 'float("-inf")' or 'float("inf")' end
  return literals.number(type, value)
end

---@param constant Declaration
---@param name string in Python
---@return table
function stub.export(constant, name)
  local type = constant.export.type
  return { name = name, annotation = BUILTINS[type.class], value = literal(type, constant.export.value) }
end

return stub
