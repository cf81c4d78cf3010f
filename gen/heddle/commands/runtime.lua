-- `heddle runtime`: writes the runtime alone, for kernels that are generated with --no-runtime.
local files = require("heddle.files")
local output = require("heddle.output")
local runtime = require("heddle.runtime")

local command = { summary = "Write the runtime alone to a folder." }

---@param parser any
function command.define(parser)
  parser:description("Writes the one runtime that a program's 'heddle gen --no-runtime' folders share.")
  parser:option("-o --output", "The folder to write to; made if missing."):argname("DIR"):count(1):overwrite(false)
    :convert(files.usable_path)
end

---@param arguments table
---@param diagnostics Diagnostics
function command.run(arguments, diagnostics)
  local list = output.place(runtime.files(), arguments.output, {})
  output.add_removals(list, arguments.output, files.list(arguments.output), runtime.has_file)
  output.write(list, diagnostics)
end

return command
