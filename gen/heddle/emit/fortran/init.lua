-- The iso_c_binding module of a spec. It calls the kernels and the runtime directly, so the C is the same with or
-- without it. A module holds the runtime's interface itself, or has it from the first module that it uses.
local constants = require("heddle.emit.fortran.constants")
local names = require("heddle.emit.fortran.names")
local spelling = require("heddle.emit.api.spelling")
local template = require("heddle.emit.template")
local text = require("heddle.emit.text")

local fortran = {}

local joined = spelling.joined

local LINE_WIDTH = 120

-- Extents and bounds come in either kind. Where a generic's list is left out, the default kind's procedure serves.
local KINDS = { { bits = 32, is_default = true }, { bits = 64, is_default = false } }

local BY_REFERENCE = { array = true, bundle = true, tile = true, fixed = true }

local INTRINSIC_TYPES = {
  bool = "logical(c_bool)", f32 = "real(c_float)", f64 = "real(c_double)",
  cf32 = "complex(c_float_complex)", cf64 = "complex(c_double_complex)",
}

---Fortran has no unsigned integers; they cross as the signed ones of the same size.
---@param type ApiType
---@return string
local function type_text(type)
  if type.kind == "fixed" then return type_text(type.element) end
  if type.kind ~= "scalar" and type.kind ~= "complex" then return ("type(%s)"):format(type.name) end
  return INTRINSIC_TYPES[type.name] or ("integer(c_int%d_t)"):format(8 * type.bytes)
end

---@param shape? integer[]
---@param layout? string
---@return string # such as "(3, 2)", fastest dimension first
local function dimensions(shape, layout)
  if not shape then return "" end
  return "(" .. joined(#shape, ", ", function(d) return shape[layout == "left" and d or #shape + 1 - d] end) .. ")"
end

---@param type ApiType of a bundle's member
---@return string # lets a constructor leave the member out, as C's does
local function initialiser(type)
  if type.kind == "array" then return (" = %s(hd_array())"):format(type.name) end
  if type.name == "bool" then return " = .false." end
  if type.kind == "scalar" or type.kind == "complex" then return " = 0" end
  return ""
end

---@param declaration Declaration an array, record, tile or bundle
---@return string[]
local function components(declaration)
  if declaration.kind == "array" then return { "type(hd_array) :: base" } end
  if declaration.kind == "tile" then
    return { type_text(declaration.element) .. " :: data" .. dimensions(declaration.shape, declaration.layout) }
  end
  local list = {}
  for position, field in ipairs(declaration.fields) do
    local shape = field.type.kind == "fixed" and field.type.shape or nil
    list[position] = ("%s :: %s%s"):format(type_text(field.type), names.component(field.name), dimensions(shape))
    if declaration.kind == "bundle" then list[position] = list[position] .. initialiser(field.type) end
  end
  return list
end

---@param bundle Declaration
---@param scope FortranScope
---@return table
local function bundle_data(bundle, scope)
  local holders = {}
  for _, field in ipairs(bundle.fields) do
    if field.type.kind == "array" or field.type.kind == "bundle" then
      table.insert(holders, { type = field.type.name, member = names.component(field.name) })
    end
  end
  return { name = bundle.name, b = scope:arguments()("b"), holders = holders }
end

---@param array Declaration
---@param scope FortranScope
---@return table
local function array_data(array, scope)
  local rank, element, pick = array.rank, array.element, scope:arguments()
  local nested = element.kind == "array"
  local dtype = not nested and spelling.dtype(element)
  local extent_names = {}
  for d = 1, rank do extent_names[d] = not array.shape[d] and pick("n" .. d - 1) end
  local listed = joined(rank, ", ", function(d) return extent_names[d] end)
  local function each(pattern) return joined(rank, ", ", function(d) return pattern:format(d) end) end
  local far_ends = {}
  for far = 1, rank do
    local subscripts = joined(rank, ", ", function(d) return (d == far and "hd_hi(%d)" or "hd_lo(%d)"):format(d) end)
    far_ends[far] = { dimension = far, subscripts = subscripts }
  end
  return {
    name = array.name, name_length = #array.name + 1, rank = rank, value = type_text(element),
    a = pick("a"), b = pick("b"), x = pick("x"), q = pick("q"), mode = pick("mode"), path = pick("path"),
    first = pick("first"), lower = pick("lower"), upper = pick("upper"), kinds = KINDS, generics = names.GENERICS,
    shape = joined(rank, ", ", function(d) return array.shape[d] and array.shape[d] .. "_c_int64_t" or 0 end),
    layout = "HD_LAYOUT_" .. array.layout:upper(),
    index_type = "HD_INDEX_" .. array.index:upper(),
    offset = tostring(array.offset),
    align = nested and 8 or select(2, spelling.footprint(element)),
    dtype = dtype, dtype_length = dtype and #dtype + 1, inner = nested and element.name,
    has_extents = listed ~= "",
    extent_names = listed,
    extent_arguments = listed ~= "" and ", " .. listed or "",
    extents = joined(rank, ", ", function(d) return extent_names[d] or array.shape[d] .. "_c_int64_t" end),
    colons = each(":"), near_end = each("hd_lo(%d)"), far_ends = far_ends,
    lower_bounds = each("hd_view%%lower(%d):"), section = each(":hd_view%%extent(%d)"),
  }
end

-- The kinds of type that come with procedures, each in the template of its name.
local PROCEDURE_DATA = { array = array_data, bundle = bundle_data }

---@param kernel Declaration
---@param scope FortranScope
---@return table
local function kernel_data(kernel, scope)
  local pick, listed, arguments = scope:arguments(), {}, {}
  for position, parameter in ipairs(kernel.parameters) do
    local type, passing = parameter.type, "value"
    if parameter.mode == "out" or parameter.mode == "mutable" then
      passing = "intent(inout)" -- a refused call leaves it as it was
    elseif BY_REFERENCE[type.kind] then
      passing = "intent(in)"
    end
    listed[position] = pick(parameter.name)
    arguments[position] = ("%s, %s :: %s%s")
      :format(type_text(type), passing, listed[position], dimensions(type.kind == "fixed" and type.shape or nil))
  end
  table.insert(listed, 1, pick("q"))
  table.insert(arguments, 1, "type(c_ptr), value :: " .. listed[1])
  local doc = text.doc_lines(kernel.doc or "")
  for position, line in ipairs(doc) do doc[position] = line:gsub("\t", " ") end
  return { name = kernel.name, names = table.concat(listed, ", "), arguments = arguments, doc = doc }
end

---Continues a line that is too long. With a leading "&", a line may break anywhere, even in a string.
---@param line string
---@return string
local function folded(line)
  if line:find("^ *!") then return (line:gsub("! $", "!")) end
  local pieces, start = {}, 1
  local margin = line:match("^ *") .. "  &"
  while #line - start + 1 > LINE_WIDTH - (start > 1 and #margin or 0) do
    local window = line:sub(start, start + LINE_WIDTH - #margin - 2)
    table.insert(pieces, window:match("^.*,") or window)
    start = start + #pieces[#pieces]
  end
  table.insert(pieces, line:sub(start))
  return table.concat(pieces, "&\n" .. margin)
end

---@param spec Spec
---@param reached table<Spec|integer, Spec|boolean> a set, and a list in which each follows those that it uses
---@return Spec[]
local function closure(spec, reached)
  if not reached[spec] then
    reached[spec] = true
    for _, used in ipairs(spec.uses) do closure(used, reached) end
    table.insert(reached, spec)
  end
  return reached
end

---The first used module comes in whole. The others have their own copy of the runtime's interface, which stays out.
---@param spec Spec
---@param reached Spec[]
---@return string[]
local function use_statements(spec, reached)
  if not spec.uses[1] then return {} end
  local statements, covered = { names.module(spec.uses[1]) }, closure(spec.uses[1], {})
  for _, used in ipairs(reached) do
    for _, declaration in ipairs(used ~= spec and not covered[used] and used.declarations or {}) do
      local listed = table.concat(names.exported(declaration), ", ")
      if listed ~= "" then table.insert(statements, ("%s, only: %s"):format(names.module(used), listed)) end
    end
  end
  return statements
end

---@param spec Spec checked by the front end
---@param diagnostics Diagnostics
---@return string
function fortran.module(spec, diagnostics)
  local reached = closure(spec, {})
  local scope = names.scope(reached, diagnostics)
  local data = {
    module = names.module(spec), uses = use_statements(spec, reached), has_runtime = #spec.uses == 0,
    constants = {}, types = {}, procedures = {}, kernels = {}, kinds = KINDS,
    halo_calls = { "exchange", "begin", "end" },
    file_calls = { { verb = "save", intent = "in" }, { verb = "load", intent = "inout" } },
  }
  for _, declaration in ipairs(spec.declarations) do
    local kind = declaration.kind
    if kind == "kernel" then
      data.has_kernels = true
      table.insert(data.kernels, kernel_data(declaration, scope))
    elseif declaration.export then
      data.has_constants = true
      table.insert(data.constants, constants.declaration(declaration))
    elseif names.is_type(declaration) then
      local describe = PROCEDURE_DATA[kind]
      local described = describe and describe(declaration, scope) or { name = declaration.name }
      described.components = components(declaration)
      table.insert(data.types, template.render("fortran/type.f90.in", described))
      if describe then table.insert(data.procedures, template.render(("fortran/%s.f90.in"):format(kind), described)) end
    end
  end
  return (template.render("fortran/module.f90.in", data):gsub("[^\n]+", folded))
end

return fortran
