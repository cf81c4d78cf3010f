#!/usr/bin/env lua5.4
-- The `heddle` command. It finds its modules beside this file (LuaRocks moves it to a bin/ beside gen/).
local folder = (arg[0]:match("^(.*)/") or "."):gsub("/bin$", "/gen")
package.path = folder .. "/?.lua;" .. folder .. "/?/init.lua;" .. package.path
os.setlocale("C")

if _VERSION ~= "Lua 5.4" then
  io.stderr:write(("heddle: error: Heddle needs Lua 5.4, and was started with %s\n"):format(_VERSION))
  os.exit(1)
end
for module, package_name in pairs { lpeg = "lua-lpeg", argparse = "lua-argparse", lfs = "lua-filesystem" } do
  if not pcall(require, module) then
    io.stderr:write(("heddle: error: %s cannot load the module '%s'; Debian has it in %s\n")
      :format(_VERSION, module, package_name))
    os.exit(1)
  end
end

-- Rewrites make much short-lived garbage, and collecting it less often halves the time that they take. The negative
-- step, in kilobytes, puts off the first collection, and small runs then end without one.
collectgarbage("incremental", 500)
collectgarbage("step", -80 * 1024)

os.exit(require("heddle.cli").main(arg))
