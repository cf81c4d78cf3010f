-- The names that a spec's declarations and arguments have in Python.
local set_of = require("heddle.reserved").set_of

local names = {}

local KEYWORDS = set_of [[
  False None True __debug__ and as assert async await break class continue def del elif else except finally for from
  global if import in is lambda nonlocal not or pass raise return try while with yield
]]

-- What every package or its stub has.
local PACKAGE_NAMES = set_of "Error offset numpy _kernels _support"

---@param items { name: string }[]
---@param reserved table<string, true>
---@return table<table, string> names by item; each keeps its own, or gets trailing underscores
local function usable(items, reserved)
  local taken, chosen = {}, {}
  for _, item in ipairs(items) do taken[item.name] = true end
  for _, item in ipairs(items) do
    local name = item.name
    if KEYWORDS[name] or reserved[name] then
      while taken[name] do name = name .. "_" end
      taken[name] = true
    end
    chosen[item] = name
  end
  return chosen
end

---@param parameters KernelParameter[]
---@return table<KernelParameter, string>
function names.of_parameters(parameters)
  return usable(parameters, {})
end

---@param declarations Declaration[]
---@return table<Declaration, string>
function names.of_declarations(declarations)
  return usable(declarations, PACKAGE_NAMES)
end

---@param spec Spec
---@return string? name nothing if Python could not import it
function names.of_package(spec)
  if not spec.name:find("^%a[%w_]*$") then return nil end
  return usable({ spec }, {})[spec]
end

return names
