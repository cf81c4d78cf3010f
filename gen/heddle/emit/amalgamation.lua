-- Amalgamation: joins the runtime's many sources into the few files that a project vendors.
--
--   heddle.h, hd_mpi.h, hd_dlpack.h   each with the headers that it includes pasted in
--   hd_runtime.h, hd_runtime.cuh      the other headers, as parts that are compiled only where they are asked for
--   hd_inserts.h                      headers that parts include under a condition, or more than once
--   hd_runtime.c, hd_runtime_cuda.cu  the sources, one after another

---@class RuntimeSource
---@field path string below runtime/
---@field text string

---@class RuntimeFile: RuntimeSource
---@field name string
---@field lines string[]
---@field guarded boolean whether one include guard covers it all
---@field includes table<integer, { name: string, conditional: boolean }> of other runtime files, by line

local amalgamation = {}

local PUBLIC = { "heddle.h", "hd_dlpack.h", "hd_mpi.h" }
local INSERTS = "hd_inserts.h"

amalgamation.NAMES = {
  "hd_runtime.h", "hd_runtime.cuh", "hd_runtime.c", "hd_runtime_cuda.cu", INSERTS, table.unpack(PUBLIC),
}

local PARTS_SUMMARY = [[
/* What generated kernels and the runtime's own sources need, in parts. A file defines HD_USE_NAME for each part that it
 * wants and then includes this one, so it compiles no others. Programs include heddle.h instead. */
]]
local INSERTS_SUMMARY = [[
/* Text that the other files of the runtime insert under a condition, or more than once. HD_INSERT_NAME picks it. */
]]

---@param prefix string
---@param name string of a header
---@return string
local function macro(prefix, name)
  return prefix .. name:gsub("^hd_", ""):gsub("%.h$", ""):gsub("%.", "_"):upper()
end

---The macros with which a file asks for headers of the runtime: HD_USE_CPU for hd_cpu.h.
---@param names string[]
---@return string[]
function amalgamation.use_macros(names)
  local macros = {}
  for position, name in ipairs(names) do macros[position] = macro("HD_USE_", name) end
  return macros
end

---@param source RuntimeSource
---@return RuntimeFile
local function parse(source)
  local lines, includes, depth, groups = {}, {}, 0, 0
  for line in source.text:gmatch("([^\n]-)\r?\n") do
    table.insert(lines, line)
    if line:find("^#if") then
      if depth == 0 then groups = groups + 1 end
      depth = depth + 1
    elseif line:find("^#endif") then
      depth = depth - 1
    end
    local name = line:match('^#include "(.-)"')
    if name then includes[#lines] = { name = name, depth = depth } end
  end
  local guard, defined = ("\n" .. source.text):match("\n#ifndef ([%w_]+)%s+#define ([%w_]+)")
  local guarded = source.path:find("h$") ~= nil and guard ~= nil and guard == defined and groups == 1
  for _, include in pairs(includes) do include.conditional = include.depth > (guarded and 1 or 0) end
  return {
    path = source.path, text = source.text, name = source.path:match("[^/]*$"), lines = lines, includes = includes,
    guarded = guarded,
  }
end

---@class Joiner
---@field files RuntimeFile[]
---@field named table<string, RuntimeFile>
---@field public_home table<string, string> the public header that holds a file
---@field parts RuntimeFile[] each after those that it needs
---@field is_part table<RuntimeFile, boolean>
local Joiner = {}
Joiner.__index = Joiner

---The files that one includes, in order, apart from what the public headers hold.
---@param file RuntimeFile
---@return { file: RuntimeFile, conditional: boolean }[]
function Joiner:included_by(file)
  local list = {}
  for number = 1, #file.lines do
    local include = file.includes[number]
    if include and not self.public_home[include.name] then
      local target = assert(self.named[include.name], ("%s includes the unknown %s"):format(file.path, include.name))
      table.insert(list, { file = target, conditional = include.conditional })
    end
  end
  return list
end

---@param name string
---@return string
function Joiner:public_header(name)
  local function paste(file, lines)
    for number, line in ipairs(file.lines) do
      local include = file.includes[number]
      local home = include and self.public_home[include.name]
      if include and not home then
        self.public_home[include.name] = name
        paste(self.named[include.name], lines)
      elseif home ~= name then
        table.insert(lines, line)
      end
    end
    return lines
  end
  return table.concat(paste(self.named[name], {}), "\n") .. "\n"
end

---The parts that must come before a file, for its own sake or that of its inserts.
---@param file RuntimeFile
---@param found? table<RuntimeFile, boolean>|RuntimeFile[]
---@return RuntimeFile[]
function Joiner:needs(file, found)
  found = found or {}
  for _, include in ipairs(self:included_by(file)) do
    if not found[include.file] then
      found[include.file] = true
      if self.is_part[include.file] then table.insert(found, include.file) else self:needs(include.file, found) end
    end
  end
  return found
end

---A part is a guarded header that no header includes, or that a part or a source includes outright.
function Joiner:find_parts()
  local included = {}
  for _, file in ipairs(self.files) do
    for _, include in ipairs(self:included_by(file)) do
      if file.name:find("h$") then included[include.file] = true end
    end
  end
  local function mark(file)
    if self.is_part[file] then return end
    self.is_part[file] = file.guarded
    for _, include in ipairs(self:included_by(file)) do
      if include.file.guarded and not include.conditional then mark(include.file) end
    end
  end
  for _, file in ipairs(self.files) do
    if not included[file] and not self.public_home[file.name] then mark(file) end
  end

  local placed = {}
  local function place(file)
    if placed[file] then return end
    placed[file] = true
    for _, needed in ipairs(self:needs(file)) do place(needed) end
    table.insert(self.parts, file)
  end
  for _, file in ipairs(self.files) do
    if self.is_part[file] then place(file) end
  end
end

---A file's text under its path, without the includes of parts, which come before it.
---@param file RuntimeFile
---@return string
function Joiner:section(file)
  local lines = { ("/* ======== %s ======== */\n"):format(file.path) }
  for number, line in ipairs(file.lines) do
    local name = file.includes[number] and file.includes[number].name
    if not name then
      table.insert(lines, line)
    elseif self.public_home[name] then
      table.insert(lines, ('#include "%s"'):format(self.public_home[name]))
    elseif not self.is_part[self.named[name]] then
      table.insert(lines, ('#define %s\n#include "%s"'):format(macro("HD_INSERT_", name), INSERTS))
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param parts RuntimeFile[]
---@return string
local function requests(parts)
  local lines = {}
  for position, part in ipairs(parts) do lines[position] = ("#define %s\n"):format(macro("HD_USE_", part.name)) end
  return table.concat(lines)
end

---@param pattern string for the names of its parts
---@param base string the include of the header that it builds on
---@return string
function Joiner:parts_header(pattern, base)
  local implied, sections = {}, {}
  for _, part in ipairs(self.parts) do
    if part.name:find(pattern) then
      local wanted, needs = macro("HD_USE_", part.name), requests(self:needs(part))
      if needs ~= "" then table.insert(implied, 1, ("#ifdef %s\n%s#endif\n"):format(wanted, needs)) end
      table.insert(sections, ("#ifdef %s\n%s#endif /* %s */\n"):format(wanted, self:section(part), wanted))
    end
  end
  return ("%s\n/* What each part needs. */\n%s\n%s\n%s")
    :format(PARTS_SUMMARY, table.concat(implied), base, table.concat(sections, "\n"))
end

---@return string
function Joiner:inserts()
  local sections = {}
  for _, file in ipairs(self.files) do
    if file.name:find("h$") and not self.is_part[file] and not self.public_home[file.name] then
      local name = macro("HD_INSERT_", file.name)
      table.insert(sections, ("#ifdef %s\n#undef %s\n%s#endif /* %s */\n"):format(name, name, self:section(file), name))
    end
  end
  return INSERTS_SUMMARY .. "\n" .. table.concat(sections, "\n")
end

local FEATURE_TEST = "\n#define (_[%u_]+_SOURCE)([^\n]*)"

---Feature-test macros must precede every system header, so those of all files go first.
---@param files RuntimeFile[]
---@return string
local function feature_tests(files)
  local lines, seen = {}, {}
  for _, file in ipairs(files) do
    for name, value in ("\n" .. file.text):gmatch(FEATURE_TEST) do
      if not seen[name] then table.insert(lines, ("#ifndef %s\n#define %s%s\n#endif\n"):format(name, name, value)) end
      seen[name] = true
    end
  end
  return table.concat(lines)
end

---A source's own macros end with it, as if it were compiled alone.
---@param file RuntimeFile
---@return string
local function undefinitions(file)
  local lines, seen = {}, {}
  for name in ("\n" .. file.text):gmatch("\n#define (%a[%w_]*)") do
    if not seen[name] then table.insert(lines, ("#undef %s\n"):format(name)) end
    seen[name] = true
  end
  return table.concat(lines)
end

---@param pattern string for the names of its sources
---@param header string
---@return string
function Joiner:source(pattern, header)
  local needs, sections = {}, {}
  for _, file in ipairs(self.files) do
    if file.name:find(pattern) then
      self:needs(file, needs)
      table.insert(sections, self:section(file):gsub(FEATURE_TEST, "") .. undefinitions(file))
    end
  end
  return ('%s\n%s#include "%s"\n\n%s'):format(feature_tests(self.files), requests(needs), header,
    table.concat(sections, "\n"))
end

---@param sources RuntimeSource[] in the order of their paths
---@return GeneratedFile[]
function amalgamation.join(sources)
  local joiner = setmetatable({ files = {}, named = {}, public_home = {}, parts = {}, is_part = {} }, Joiner)
  for position, source in ipairs(sources) do
    local file = parse(source)
    assert(not joiner.named[file.name], "the runtime has two files named " .. file.name)
    joiner.files[position], joiner.named[file.name] = file, file
  end

  local joined = {}
  local function add(name, text) table.insert(joined, { name = name, text = (text:gsub("\n\n\n+", "\n\n")) }) end
  for _, name in ipairs(PUBLIC) do joiner.public_home[name] = name end
  for _, name in ipairs(PUBLIC) do add(name, joiner:public_header(name)) end
  joiner:find_parts()
  add("hd_runtime.h", joiner:parts_header("%.h$", ""))
  add("hd_runtime.cuh", joiner:parts_header("%.cuh$", '#include "hd_runtime.h"\n'))
  add(INSERTS, joiner:inserts())
  add("hd_runtime.c", joiner:source("%.c$", "hd_runtime.h"))
  add("hd_runtime_cuda.cu", joiner:source("%.cu$", "hd_runtime.cuh"))
  return joined
end

return amalgamation
