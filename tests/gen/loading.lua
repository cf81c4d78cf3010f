-- Loads specs from memory. `files` is the text of t.lua, or a table of texts by path.
local Diagnostics = require("heddle.diagnostics")
local loader = require("heddle.spec")

local loading = {}

function loading.run(files, paths)
  files = type(files) == "string" and { ["t.lua"] = files } or files
  local diagnostics = Diagnostics.new()
  local specs = loader.load_all(paths or { "t.lua" }, function(path)
    return files[path:gsub("[^/]+/%.%./", "")]
  end, diagnostics)
  return specs, diagnostics
end

-- The declarations of a spec that must load, by name.
function loading.declarations(files)
  local specs, diagnostics = loading.run(files)
  if diagnostics:failed() then error(diagnostics:render(), 2) end
  local by_name = {}
  for _, declaration in ipairs(specs[#specs].declarations) do by_name[declaration.name] = declaration end
  return by_name
end

function loading.faults(files, paths)
  local _, diagnostics = loading.run(files, paths)
  return diagnostics:render()
end

return loading
