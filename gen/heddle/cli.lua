-- The command line. Parses the arguments, runs one module of commands/, prints the faults and gives the exit status:
-- 0, 1 for a fault or a failed check, 2 for a wrong command line.
local argparse = require("argparse")
local Diagnostics = require("heddle.diagnostics")
local version = require("heddle.version")

---@class Command
---@field summary string one line for the list of commands
---@field define fun(command: any) adds the description, arguments and options to an argparse command
---@field run fun(arguments: table, diagnostics: Diagnostics): integer? the status; by default 1 after a fault, else 0

local cli = {}

local COMMANDS = { "gen", "runtime", "check", "bench", "tune", "explain", "init", "where" }

local INTERRUPTED = 130

---@param first? string the first word; if it names a command, the others need not be loaded
---@return any parser, table<string, any> parsers of the commands
local function define(first)
  local parser = argparse("heddle", "Turns specs of arrays and kernels, written in Lua, into C11 and CUDA.")
    :epilog("'heddle COMMAND --help' describes a command. 'heddle init DIR' writes a project to start from.")
    :command_target("command")
    :help_max_width(100)
    :usage_max_width(100)
  parser:flag("--version", "Print the version and exit."):action(function()
    print("heddle " .. version.text)
    os.exit(0)
  end)
  local parsers, names = {}, COMMANDS
  for _, name in ipairs(COMMANDS) do
    if name == first then names = { name } end
  end
  for _, name in ipairs(names) do
    local command = require("heddle.commands." .. name) ---@type Command
    parsers[name] = parser:command(name):summary(command.summary)
    command.define(parsers[name])
  end
  return parser, parsers
end

---@param words string[]
---@param diagnostics Diagnostics
---@return integer?
local function run(words, diagnostics)
  local parser, parsers = define(words[1])
  local ok, arguments = parser:pparse(words)
  if not ok then
    io.stderr:write((parsers[words[1]] or parser):get_usage(), "\n\nheddle: error: ", arguments, "\n")
    return 2
  end
  return require("heddle.commands." .. arguments.command).run(arguments, diagnostics)
end

---@param thrown any
local function report_bug(thrown)
  local message = Diagnostics.is_bug(thrown) and thrown.message or tostring(thrown)
  io.stderr:write(("heddle: internal error: %s\n"):format(message),
    ("This is a bug in Heddle %s, not a fault in your spec. Please report it with the spec.\n"):format(version.text))
  if not os.getenv("HEDDLE_TRACEBACK") then
    io.stderr:write("Set HEDDLE_TRACEBACK=1 to see where it happened.\n")
  elseif Diagnostics.is_bug(thrown) then
    io.stderr:write(thrown.traceback:sub(2), "\n")
  end
end

---@param words string[] the command line after the program's name
---@return integer status
function cli.main(words)
  local diagnostics = Diagnostics.new()
  local survived, outcome, status = pcall(diagnostics.attempt, diagnostics, run, words, diagnostics)
  io.stderr:write(diagnostics:render())
  if survived then return status or diagnostics:failed() and 1 or 0 end
  if tostring(outcome):find("^[^\n]*interrupted!") then return INTERRUPTED end
  report_bug(outcome)
  return 1
end

return cli
