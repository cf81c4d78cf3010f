-- The names of a spec's Fortran module. Fortran is blind to case and allows 63 characters, so names that are fine in C
-- can collide or overflow here: exported ones are refused, and arguments are renamed.
local reserved = require("heddle.reserved")

local names = {}

local LONGEST = 63

local SUFFIXES = {
  array = "type create load offset slice wrap access pointer fill save share swap destroy",
  bundle = "destroy",
}

---The procedures of an array that have a form for each kind of integer.
names.GENERICS = { "create", "load", "offset", "slice" }

local TYPE_KINDS = reserved.set_of "array record tile bundle"

-- What an array's procedures call, and the intrinsic types: no derived type may hide these.
local INTRINSIC = reserved.set_of [[all associated lbound present transfer ubound integer real complex logical character
  doubleprecision doublecomplex]]

local ISO_C_BINDING = reserved.set_of [[
  iso_c_binding c_int c_short c_long c_long_long c_signed_char c_size_t c_int8_t c_int16_t
  c_int32_t c_int64_t c_int128_t c_intmax_t c_intptr_t c_ptrdiff_t c_float c_double c_long_double c_float128
  c_float_complex c_double_complex c_long_double_complex c_float128_complex c_bool c_char c_null_char c_alert
  c_backspace c_form_feed c_new_line c_carriage_return c_horizontal_tab c_vertical_tab c_ptr c_funptr c_null_ptr
  c_null_funptr c_associated c_f_pointer c_f_procpointer c_funloc c_loc c_sizeof]]

---@param spec Spec
---@return string
function names.module(spec)
  return spec.name:gsub("[^A-Za-z0-9_]", "_"):gsub("^[%d_]", "spec_%0") .. "_mod"
end

---@param declaration Declaration
---@return boolean
function names.is_type(declaration)
  return TYPE_KINDS[declaration.kind] or false
end

---@param declaration Declaration
---@return string[] # what its module exports for it
function names.exported(declaration)
  if not (names.is_type(declaration) or declaration.kind == "kernel" or declaration.export) then return {} end
  local list = { declaration.name }
  for suffix in (SUFFIXES[declaration.kind] or ""):gmatch("%S+") do
    table.insert(list, declaration.name .. "_" .. suffix)
  end
  return list
end

---@param declaration Declaration
---@return string[] # every name that it takes in its module
local function declared(declaration)
  local list = names.exported(declaration)
  for _, generic in ipairs(declaration.kind == "array" and names.GENERICS or {}) do
    table.insert(list, ("%s_%s_32"):format(declaration.name, generic))
    table.insert(list, ("%s_%s_64"):format(declaration.name, generic))
  end
  return list
end

---@param name string
---@param is_type? boolean
---@return string?
local function problem_of(name, is_type)
  local lower = name:lower()
  if #name > LONGEST then return ("'%s' is longer than %d characters"):format(name, LONGEST) end
  if lower:find("^_") then return ("'%s' does not start with a letter"):format(name) end
  if lower:find("^hd_") then return ("'%s' starts with Heddle's hd_"):format(name) end
  if lower == "mpi_comm" then return ("'%s' is a type of MPI"):format(name) end
  if ISO_C_BINDING[lower] then return ("'%s' is a name of iso_c_binding"):format(name) end
  if is_type and INTRINSIC[lower] then return ("'%s' is intrinsic"):format(name) end
  return nil
end

---@class FortranScope
---@field taken table<string, { name: string, loc: Location }> by the name in lower case
---@field diagnostics Diagnostics
local Scope = {}
Scope.__index = Scope

---@param name string
---@param loc Location
---@param problem? string
---@return boolean claimed
function Scope:claim(name, loc, problem)
  local earlier = self.taken[name:lower()]
  if problem then
    self.diagnostics:error(loc, "this name cannot be used in Fortran: " .. problem)
  elseif earlier then
    local how = name == earlier.name and "" or ", which is blind to case"
    self.diagnostics:error(loc, ("'%s' and '%s' collide in Fortran%s"):format(name, earlier.name, how),
      { { loc = earlier.loc, message = ("'%s' comes from here"):format(earlier.name) } })
  else
    self.taken[name:lower()] = { name = name, loc = loc }
  end
  return not problem and not earlier
end

---Gives a function that picks the names of one procedure's arguments: as wished, if nothing in scope has that name.
---@return fun(wish: string): string
function Scope:arguments()
  local used = {}
  return function(wish)
    local stem = (problem_of(wish) and "arg_" .. wish or wish):sub(1, LONGEST - 6)
    local name, attempts = stem, 0
    while used[name:lower()] or self.taken[name:lower()] do
      attempts = attempts + 1
      name = stem .. "_" .. (attempts > 1 and attempts or "")
    end
    used[name:lower()] = true
    return name
  end
end

---@param diagnostics Diagnostics
---@return FortranScope
local function new_scope(diagnostics)
  return setmetatable({ taken = {}, diagnostics = diagnostics }, Scope)
end

---@param field_name string
---@return string
function names.component(field_name)
  return (field_name:gsub("^_", "f_"))
end

---@param record Declaration or a bundle
---@param diagnostics Diagnostics
local function check_components(record, diagnostics)
  local scope = new_scope(diagnostics)
  for _, field in ipairs(record.fields) do
    local name = names.component(field.name)
    scope:claim(name, field.loc or record.loc, #name > LONGEST and problem_of(name) or nil)
  end
end

---Checks every name that a module can see.
---@param specs Spec[] a spec, after all that it uses
---@param diagnostics Diagnostics
---@return FortranScope
function names.scope(specs, diagnostics)
  local scope = new_scope(diagnostics)
  for _, spec in ipairs(specs) do
    scope:claim(names.module(spec), spec.loc, problem_of(names.module(spec)))
    for _, declaration in ipairs(spec.declarations) do
      for _, name in ipairs(declared(declaration)) do
        if not scope:claim(name, declaration.loc, problem_of(name, names.is_type(declaration))) then break end
      end
      if declaration.fields then check_components(declaration, diagnostics) end
    end
  end
  return scope
end

return names
