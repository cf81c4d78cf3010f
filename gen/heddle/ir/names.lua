-- C names for variables, buffers and labels: the author's own, unless C reserves it or it is in use in an open scope.
local reserved = require("heddle.reserved")

---@class Names
---@field private given table<table, string>
---@field private taken table<string, boolean>
---@field private scopes string[][]
---@field private next_suffix table<string, integer>
local Names = {}
Names.__index = Names

---@param taken? string[] names to keep clear of
---@return Names
function Names.new(taken)
  local self = setmetatable({ given = {}, taken = {}, scopes = { {} }, next_suffix = {} }, Names)
  for _, name in ipairs(taken or {}) do self.taken[name] = true end
  return self
end

function Names:open()
  table.insert(self.scopes, {})
end

function Names:close()
  for _, name in ipairs(table.remove(self.scopes)) do self.taken[name] = nil end
  self.next_suffix = {}
end

---@param subject { name: string }
---@param name string
function Names:bind(subject, name)
  self.given[subject], self.taken[name] = name, true
end

---@param subject { name: string }
---@return string
function Names:declare(subject)
  local stem = subject.name:gsub("[^%w_]", "_"):gsub("__+", "_")
  if stem:find("^_") or stem:find("^[Hh][Dd]_") or stem:find("^%d") then stem = "my_" .. stem:gsub("^_", "") end
  local name = reserved.is_reserved(stem) and stem:gsub("_$", "") .. "_" or stem
  if reserved.is_reserved(name) then stem, name = "my_" .. stem, "my_" .. stem end
  while self.taken[name] or reserved.is_reserved(name) do
    local suffix = self.next_suffix[stem] or 2
    name, self.next_suffix[stem] = stem:gsub("_$", "") .. "_" .. suffix, suffix + 1
  end
  self:bind(subject, name)
  table.insert(self.scopes[#self.scopes], name)
  return name
end

---@param subject { name: string }
---@return string
function Names:of(subject)
  return self.given[subject] or error(("%s is used where it is not declared"):format(subject.name))
end

---@param subject table
---@return boolean
function Names:has(subject)
  return self.given[subject] ~= nil
end

return Names
