-- What a declaration returns to the spec: an opaque, read-only stand-in that prints as its name. The declaration
-- itself never reaches the spec's Lua.
local handles = {}

---@type table<table, Declaration>
local declarations = setmetatable({}, { __mode = "k" })

local READABLE = { name = true, kind = true, rank = true, layout = true, index = true, offset = true, warp = true }

local Handle = { __metatable = false, __name = "handle" }

---@param handle table
---@param key any
---@return any
function Handle.__index(handle, key)
  return READABLE[key] and declarations[handle][key] or nil
end

function Handle.__newindex()
  error("a handle cannot be changed", 2)
end

---@param handle table
---@return string
function Handle.__tostring(handle)
  return declarations[handle].name
end

---@param left any
---@param right any
---@return string
function Handle.__concat(left, right)
  return (declarations[left] and tostring(left) or left) .. (declarations[right] and tostring(right) or right)
end

---@param declaration Declaration
---@return table
function handles.new(declaration)
  local handle = setmetatable({}, Handle)
  declarations[handle] = declaration
  return handle
end

---@param value any
---@return Declaration?
function handles.declaration(value)
  return declarations[value]
end

return handles
