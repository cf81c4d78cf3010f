-- Runs spec files and gives their declarations, checked and with defaults filled in. Types and kernel text are left
-- to the front end. A file that several specs use runs once.
local Fields = require("heddle.spec.fields")
local Sandbox = require("heddle.spec.sandbox")
local Source = require("heddle.spec.source")
local collisions = require("heddle.spec.collisions")
local constants = require("heddle.spec.kinds.constants")
local handles = require("heddle.spec.handles")
local limits = require("heddle.spec.limits")

---@class Spec
---@field name string the file's name without its folder and ".lua"; the generated files are named after it
---@field path string
---@field loc Location the file's start, or the `use` that first named it
---@field uses Spec[] those it names itself
---@field declarations Declaration[] its own, in order, without those that are broken
---@field complete? boolean whether it ran to its end with every name declared, so that checking it makes sense

---@class Declaration
---@field kind "array"|"record"|"bundle"|"tile"|"team"|"constant"|"func"|"reducer"|"kernel"
---@field name string
---@field loc Location
---@field spec Spec
---@field broken? boolean it has a fault that is reported; what uses it is not checked
---@field scope fun(name: string): Declaration? what was declared before it, here or in a used spec
---@field names_in_scope fun(): string[]
---@field field_loc fun(key: string): Location where the value of one of its fields is written
---@field [string] any the fields of its kind, and what the front end adds

---Gives at most `most` bytes of a file, and optionally a key that is the same for every path to it; or nil and why.
---@alias ReadFile fun(path: string, most: integer): string?, string?

---@class SpecFile a spec while and after it runs
---@field spec Spec
---@field visible Declaration[] in the order in which they became so
---@field positions table<string, integer> in `visible`
---@field undefined table<string, boolean> the globals that it read without their being set
---@field unfinished table<Declaration, boolean> those that have a name and no table yet
---@field started Declaration[]
---@field lacks_names? boolean
---@field state "running"|"done"|"failed"
---@field result any what `use` returns

---@class Loader
---@field read_file ReadFile
---@field diagnostics Diagnostics
---@field sandbox Sandbox
---@field files table<string, SpecFile>
---@field running SpecFile[] the chain of `use`
---@field specs Spec[] each after those that it uses
---@field declared integer
---@field hexadecimals table<integer, true> see Fields
local Loader = {}
Loader.__index = Loader

local KINDS = {}
for _, kind in ipairs { "array", "record", "tile", "team", "func", "reducer", "kernel" } do
  KINDS[kind] = require("heddle.spec.kinds." .. kind)
end
KINDS.bundle = KINDS.record

---@param path string
---@return string # the same path without "." and "name/.."
local function normalise(path)
  local parts = {}
  for part in path:gmatch("[^/]+") do
    if part == ".." and #parts > 0 and parts[#parts] ~= ".." then
      parts[#parts] = nil
    elseif part ~= "." then
      parts[#parts + 1] = part
    end
  end
  return path:match("^/?") .. table.concat(parts, "/")
end

---@param a? Constant
---@param b? Constant
---@return boolean
local function same_scalar(a, b)
  if type(a) == "table" and type(b) == "table" then return same_scalar(a.value, b.value) end
  return a ~= nil and a == b and math.type(a) == math.type(b)
end

---Makes a declaration visible in a file, unless its name is taken there.
---@param file SpecFile
---@param declaration Declaration
---@param use_loc? Location the `use` that brings it in
---@return boolean
function Loader:reveal(file, declaration, use_loc)
  local earlier = file.visible[file.positions[declaration.name]]
  if not earlier then
    table.insert(file.visible, declaration)
    file.positions[declaration.name] = #file.visible
    return true
  end
  local same_constant = earlier.spec ~= declaration.spec and same_scalar(earlier.value, declaration.value)
  if earlier ~= declaration and not same_constant then
    local notes = { { loc = earlier.loc, message = ("the earlier %s is declared here"):format(earlier.kind) } }
    if use_loc then table.insert(notes, { loc = use_loc, message = "this 'use' brings the two together" }) end
    self.diagnostics:error(declaration.loc, ("'%s' is already declared"):format(declaration.name), notes)
    file.lacks_names = true
  end
  return false
end

---Adds a declaration to the spec that is running.
---@param declaration table
---@param fields Fields
function Loader:add(declaration, fields)
  self.declared = self.declared + 1
  if self.declared > limits.declarations then
    self.sandbox:stop(declaration.loc, ("the limit is %d declarations in one run"):format(limits.declarations))
  end
  local file = self.running[#self.running]
  local horizon = #file.visible
  declaration.spec = file.spec
  function declaration.scope(name)
    local position = file.positions[name]
    return position and position <= horizon and file.visible[position] or nil
  end
  function declaration.names_in_scope()
    local names = {}
    for position = 1, horizon do names[position] = file.visible[position].name end
    return names
  end
  function declaration.field_loc(key) return fields:locate(key) end
  declaration.broken = fields.failed
  local is_new = self:reveal(file, declaration) or declaration.export and not file.lacks_names
  if is_new and not fields.failed then table.insert(file.spec.declarations, declaration) end
end

---A reader for the declaration that the spec is in the middle of.
---@param word string
---@param name? any
---@return Fields
function Loader:fields(word, name)
  local source, line = self.sandbox:caller()
  ---@cast source Source
  local offset = source:find_in_line(line, word, Fields.is_name(name) and name or nil)
  return Fields.new {
    source = source, offset = offset, diagnostics = self.diagnostics, title = word, hexadecimals = self.hexadecimals,
  }
end

---`array "Field"`, which gives the function that takes the table.
---@param kind string
---@param name any
---@param surplus any
---@return function
function Loader:declare(kind, name, surplus)
  local fields, file = self:fields(kind, name), self.running[#self.running]
  local example = not KINDS[kind].fields and "[=[ f64 x; ]=]" or "{ ... }"
  local declaration = { kind = kind, name = name, loc = fields:locate() }
  if type(name) ~= "string" or surplus ~= nil then
    self.sandbox:stop(declaration.loc, ("write this as %s \"name\" %s"):format(kind, example))
  elseif not Fields.is_name(name) then
    fields:fault(nil, "%s is not a name: use up to %d ASCII letters, digits and '_', and do not start with a digit",
      Fields.show(name), limits.name_length)
    file.lacks_names = true
  end
  fields.title = ("%s %s"):format(kind, Fields.show(name))
  file.unfinished[declaration] = true
  table.insert(file.started, declaration)
  return self.sandbox:export(function(given)
    local known = KINDS[kind].fields
    if not (known and Fields.is_table(given) or not known and type(given) == "string") then
      self.sandbox:stop(declaration.loc, ("%s must be followed by %s, not by %s")
        :format(fields.title, example, Fields.show(given)))
    elseif not file.unfinished[declaration] then
      self.sandbox:stop(declaration.loc, ("'%s' is already declared"):format(name))
    end
    file.unfinished[declaration], fields.given = nil, given
    if known then fields:allow(known, file.undefined) end
    KINDS[kind].read(fields, declaration)
    self:add(declaration, fields)
    return handles.new(declaration)
  end)
end

---@param word "constants"|"exports"
---@param given any
---@return any # the spec's own table, which serves as the handle
function Loader:constants(word, given)
  local fields = self:fields(word)
  fields.given = given
  for _, constant in ipairs(constants.read(fields)) do
    self:add({
      kind = "constant", name = constant.name, value = constant.value, loc = fields:locate(constant.name, true),
      export = word == "exports" and constants.export(constant.value) or nil,
    }, fields)
  end
  if fields.failed then self.running[#self.running].lacks_names = true end
  return given
end

---@param relative any
---@return any # what the used file returns, or else its handles by name
function Loader:use(relative)
  local fields, user = self:fields("use"), self.running[#self.running]
  local loc = fields:locate()
  if type(relative) ~= "string" or not relative:find("%.lua$") or relative:find("%c") then
    self.sandbox:stop(loc, "'use' takes the path of a spec, as in use \"common.lua\", not " .. Fields.show(relative))
  elseif coroutine.isyieldable() then
    self.sandbox:stop(loc, "'use' cannot be called in a coroutine")
  elseif #self.running >= limits.use_depth then
    self.sandbox:stop(loc, ("'use' is nested past the limit of %d files"):format(limits.use_depth))
  end
  local folder = relative:find("^/") and "" or fields.source.path:match("^.*/") or ""
  local file = self:load(folder .. relative:gsub("^%./", ""), loc)
  if file.state == "running" then
    local chain = {}
    for _, link in ipairs(self.running) do
      if link == file or #chain > 0 then table.insert(chain, link.spec.path) end
    end
    self.sandbox:stop(loc, ("specs use each other in a cycle: %s -> %s"):format(table.concat(chain, " -> "), chain[1]))
  elseif file.state == "failed" then
    self.sandbox:stop()
  end
  for _, used in ipairs(user.spec.uses) do
    if used == file.spec then return file.result end
  end
  table.insert(user.spec.uses, file.spec)
  for _, declaration in ipairs(file.visible) do self:reveal(user, declaration, loc) end
  return file.result
end

---@param file SpecFile
---@return table
function Loader:globals(file)
  local globals = self.sandbox:globals()
  for kind in pairs(KINDS) do
    globals[kind] = self.sandbox:export(function(name, surplus) return self:declare(kind, name, surplus) end)
  end
  for _, word in ipairs { "constants", "exports" } do
    globals[word] = self.sandbox:export(function(given) return self:constants(word, given) end)
  end
  globals.use = self.sandbox:export(function(path) return self:use(path) end)
  return setmetatable(globals, {
    __index = function(_, name)
      if type(name) == "string" then file.undefined[name] = true end
    end,
  })
end

---@param file SpecFile
---@param source Source
function Loader:run(file, source)
  for value in pairs(source.text:find("0[xX]%x%x%x%x%x%x%x%x") and source:hexadecimals() or {}) do
    self.hexadecimals[value] = true
  end
  table.insert(self.running, file)
  local ok, result = self.sandbox:run(source, self:globals(file))
  table.remove(self.running)
  file.state, file.result = ok and "done" or "failed", result
  if not ok then return end
  for _, declaration in ipairs(file.started) do
    if file.unfinished[declaration] then
      self.diagnostics:error(declaration.loc,
        ("%s '%s' has a name and nothing after it"):format(declaration.kind, declaration.name))
      file.lacks_names = true
    end
  end
  file.spec.complete = not file.lacks_names
  if result == nil then
    file.result = {}
    for _, declaration in ipairs(file.visible) do file.result[declaration.name] = handles.new(declaration) end
  end
  table.insert(self.specs, file.spec)
end

---@param path string
---@param use_loc? Location
---@return SpecFile
function Loader:load(path, use_loc)
  local bytes, detail = self.read_file(path, limits.file_bytes + 1)
  local key = bytes and detail or normalise(path)
  if self.files[key] then return self.files[key] end
  local loc = use_loc or { file = path, line = 1, column = 1, source_line = "" }
  local spec = { name = path:match("[^/]*$"):gsub("%.lua$", ""), path = path, loc = loc, uses = {}, declarations = {} }
  local file = { spec = spec, visible = {}, positions = {}, undefined = {}, unfinished = {}, started = {} }
  self.files[key], file.state = file, "failed"
  if not bytes then
    self.diagnostics:error(loc, ("cannot read the spec '%s': %s"):format(path, detail or "no such file"))
  elseif #bytes > limits.file_bytes then
    self.diagnostics:error(loc, ("'%s' is larger than the limit of %d MiB"):format(path, limits.file_bytes >> 20))
  elseif bytes:find("^\255\254") or bytes:find("^\254\255") then
    self.diagnostics:error(loc, ("'%s' is saved as UTF-16; save it as UTF-8"):format(path))
  else
    local source = Source.new(path, bytes)
    file.state, spec.loc = "running", use_loc or source:at(1)
    self:run(file, source)
  end
  return file
end

local spec = {}

---Loads the specs of one run.
---@param paths string[]
---@param read_file ReadFile
---@param diagnostics Diagnostics
---@return Spec[] all that ran to their end, each once, after those that it uses
---@return Spec[] named one for each path
function spec.load_all(paths, read_file, diagnostics)
  local loader = setmetatable({
    read_file = read_file, diagnostics = diagnostics, sandbox = Sandbox.new(diagnostics),
    files = {}, running = {}, specs = {}, declared = 0, hexadecimals = {},
  }, Loader)
  local named = {}
  for position, path in ipairs(paths) do named[position] = loader:load(path).spec end
  collisions.check(loader.specs, diagnostics)
  return loader.specs, named
end

---@param path string
---@param read_file ReadFile
---@param diagnostics Diagnostics
---@return Spec
function spec.load(path, read_file, diagnostics)
  local _, named = spec.load_all({ path }, read_file, diagnostics)
  return named[1]
end

return spec
