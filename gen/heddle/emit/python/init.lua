-- The files that make an output folder a Python project, with a package for each spec that was named. A package has
-- the kernels, records and exported constants of its spec and of those that it uses.
local binding = require("heddle.emit.python.binding")
local names = require("heddle.emit.python.names")
local spelling = require("heddle.emit.api.spelling")
local stub = require("heddle.emit.python.stub")
local template = require("heddle.emit.template")
local text = require("heddle.emit.text")

local python = {}

-- Each file's path and its template: in the output folder, and in the folder of a package.
local PROJECT_FILES = {
  { "pyproject.toml", "pyproject.toml.in" },
  { "setup.py", "setup.py" },
  { "python/hd_python.h", "hd_python.h" },
  { "python/hd_python_arrays.c", "hd_python_arrays.c" },
  { "python/hd_python_call.c", "hd_python_call.c" },
  { "python/hd_python_call.h", "hd_python_call.h" },
  { "python/hd_python_values.c", "hd_python_values.c" },
}
local PACKAGE_FILES = {
  { "__init__.py", "__init__.py.in" },
  { "__init__.pyi", "__init__.pyi.in" },
  { "_support.py", "_support.py" },
  { "kernels.c", "kernels.c.in" },
  { "py.typed" },
}

---Whether --python writes a file with this path below the output folder.
---@param path string
---@return boolean
function python.has_file(path)
  local in_package = path:match("^python/[^/]+/([^/]+)$")
  for _, file in ipairs(in_package and PACKAGE_FILES or PROJECT_FILES) do
    if file[1] == (in_package or path) then return true end
  end
  return false
end

---@param spec Spec
---@param reached table<Spec, true>
---@return table<Spec, true> reached the spec and all that it uses
local function closure(spec, reached)
  if not reached[spec] then
    reached[spec] = true
    for _, used in ipairs(spec.uses) do closure(used, reached) end
  end
  return reached
end

---@param spec Spec
---@param units Unit[]
---@return table data for the templates of its package
local function package_data(spec, units)
  local reached, exported, prepared = closure(spec, {}), {}, {}
  for _, unit in ipairs(units) do
    for _, kernel in ipairs(unit.prepared) do prepared[kernel.kernel.declaration] = kernel end
    for _, declaration in ipairs(reached[unit.spec] and unit.spec.declarations or {}) do
      if declaration.kind == "kernel" or declaration.kind == "record" or declaration.export then
        table.insert(exported, declaration)
      end
    end
  end

  local called = names.of_declarations(exported)
  local data = {
    package = names.of_package(spec), header = text.include(spec.name .. ".h"),
    exports = {}, records = {}, kernels = {}, bindings = {},
  }
  for _, declaration in ipairs(exported) do
    local name = called[declaration]
    if declaration.kind == "kernel" then
      table.insert(data.kernels, stub.kernel(declaration, name))
      table.insert(data.bindings, binding.of(prepared[declaration], name))
    elseif declaration.kind == "record" then
      table.insert(data.records, { name = name, dtype = spelling.dtype(declaration) })
    else
      table.insert(data.exports, stub.export(declaration, name))
    end
  end
  return data
end

---@param path string
---@param source? string its template
---@param data table
---@param spec? Spec
---@return GeneratedFile
local function rendered(path, source, data, spec)
  local comment = path:find("%.[ch]$") and "/* %s */\n" or "# %s\n"
  local contents = source and template.render("python/" .. source, data) or ""
  return { name = path, text = comment:format(text.banner(spec)) .. contents }
end

---@param units Unit[]
---@param diagnostics Diagnostics
---@return GeneratedFile[]
function python.files(units, diagnostics)
  local generated, packages, first = {}, {}, nil
  for _, unit in ipairs(units) do
    local spec, package = unit.spec, names.of_package(unit.spec)
    if unit.named and not package then
      diagnostics:error(spec.loc, "Python could not import this spec; name it like a variable, such as my_spec.lua")
    elseif unit.named then
      local data = package_data(spec, units)
      for _, file in ipairs(PACKAGE_FILES) do
        table.insert(generated, rendered(("python/%s/%s"):format(package, file[1]), file[2], data, spec))
      end
      table.insert(packages, ('"%s"'):format(package))
      first = first or spec
    end
  end
  if not first then return generated end
  local project = { distribution = first.name:gsub("_+$", ""), packages = table.concat(packages, ", ") }
  for _, file in ipairs(PROJECT_FILES) do table.insert(generated, rendered(file[1], file[2], project)) end
  return generated
end

return python
