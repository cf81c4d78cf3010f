-- `heddle where`: prints where the files for other tools are installed.
local paths = require("heddle.paths")

local where = { summary = "Print the path of the Make rules, the CMake package or the editor definitions." }

local PLACES = { make = "/make/heddle.mk", cmake = "/cmake", editor = "/editor" }

---@param command any
function where.define(command)
  command:description("Prints the path of heddle.mk (make), of the folder to give as Heddle_DIR (cmake), "
    .. "or of the folder of definitions for lua-language-server (editor).")
  command:argument("what"):choices { "make", "cmake", "editor" }
end

---@param arguments table
function where.run(arguments)
  print(paths.templates .. PLACES[arguments.what])
end

return where
