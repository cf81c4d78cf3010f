-- `heddle init`: writes a small project that builds and runs as it is.
local files = require("heddle.files")
local output = require("heddle.output")
local paths = require("heddle.paths")
local template = require("heddle.emit.template")

local init = { summary = "Write a starter project: a spec, a C program and a Makefile." }

local STARTER = {
  { name = "kernels.lua", from = "starter/kernels.lua.in" },
  { name = "main.c", from = "starter/main.c.in" },
  { name = "Makefile", from = "starter/Makefile.in" },
  { name = "CMakeLists.txt", from = "starter/CMakeLists.txt.in" },
  { name = "heddle.mk", from = "make/heddle.mk" },
  { name = ".luarc.json", from = "starter/luarc.json.in" },
  { name = ".editor/heddle.d.lua", from = "editor/heddle.d.lua" },
}

---@param command any
function init.define(command)
  command:description("Writes a spec, a C program that calls it, and builds for Make and CMake. "
    .. "If one of their names is taken, it writes nothing.")
  command:argument("folder", "The project's folder; made if missing."):argname("DIR"):convert(files.usable_path)
end

---@param word string
---@return string
local function shell_word(word)
  return word:find("^[%w_./+-]+$") and word or "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param arguments table
---@param diagnostics Diagnostics
function init.run(arguments, diagnostics)
  -- The interpreter and its options, with which LuaRocks sets the module path.
  local words = { shell_word(paths.launcher) }
  while arg[-#words] do table.insert(words, 1, shell_word(arg[-#words])) end
  local command = table.concat(words, " ")
  local data = { command = command:gsub("%$", "$$"):gsub("(\\*)#", "%1%1\\#") }
  local list = {}
  for position, file in ipairs(STARTER) do
    list[position] = {
      path = files.join(arguments.folder, file.name),
      text = template.render(file.from, data),
      owns = function() return false end,
    }
  end
  output.write(list, diagnostics)
  if diagnostics:failed() then return end
  print(("Wrote a starter project. Run it with: make -C %s run"):format(shell_word(arguments.folder)))
end

return init
