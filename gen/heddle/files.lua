-- Reading files and folders, for the commands. Failures come back as the system's reason, without the path.
local lfs = require("lfs")

local files = {}

---The reason at the end of a message of `io` or `os`.
---@param message? string
---@return string
function files.reason(message)
  return (message or "unknown error"):match("([^:]*)$"):match("^ ?(.*)")
end

---@param path string
---@param most? integer how many bytes to read at most
---@return string? bytes
---@return string detail the same for every path to this file; after a failure, the reason
function files.read(path, most)
  local file <close>, problem = io.open(path, "rb")
  if not file then return nil, files.reason(problem) end
  local bytes, failure = file:read(most or "a")
  if failure then return nil, failure end
  local attributes = lfs.attributes(path)
  return bytes or "", attributes.dev .. ":" .. attributes.ino
end

---@param folder string
---@return string[] names in sorted order, without hidden ones; none if the folder cannot be read
function files.list(folder)
  local names = {}
  local ok, iterate, entries = pcall(lfs.dir, folder)
  if not ok then return names end
  for name in iterate, entries do
    if not name:find("^%.") then table.insert(names, name) end
  end
  table.sort(names)
  return names
end

---@param folder string
---@param name string
---@return string
function files.join(folder, name)
  return folder:gsub("/+$", "") .. "/" .. name
end

---Checks a path on the command line.
---@param path string
---@return string? path, string? problem
function files.usable_path(path)
  if path == "" or path:find("\n") then return nil, "a path may not be empty or hold a line break" end
  return path
end

return files
