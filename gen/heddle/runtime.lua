-- The runtime as it is vendored: the sources in the folders of runtime/, joined.
local amalgamation = require("heddle.emit.amalgamation")
local files = require("heddle.files")
local paths = require("heddle.paths")
local text = require("heddle.emit.text")

local runtime = {}

---Whether a file of this name belongs to the runtime of some version.
---@param name string
---@return boolean
function runtime.owns(name)
  return name == "heddle.h" or name:find("^hd_") ~= nil
end

---@return RuntimeSource[]
local function read_sources()
  local sources = {}
  for _, folder in ipairs(files.list(paths.runtime)) do
    for _, name in ipairs(files.list(files.join(paths.runtime, folder))) do
      if runtime.owns(name) and (name:find("%.cu?$") or name:find("%.h$") or name:find("%.cuh$")) then
        local path = files.join(folder, name)
        table.insert(sources, { path = path, text = assert(files.read(files.join(paths.runtime, path))) })
      end
    end
  end
  assert(#sources > 0, "the runtime is missing from " .. paths.runtime)
  return sources
end

---@return GeneratedFile[]
function runtime.files()
  local joined = amalgamation.join(read_sources())
  for _, file in ipairs(joined) do file.text = ("/* %s */\n"):format(text.banner()) .. file.text end
  return joined
end

return runtime
