-- `heddle gen`: writes the C and CUDA of some specs, and a copy of the runtime, to a folder.
local files = require("heddle.files")
local output = require("heddle.output")
local passes = require("heddle.pipeline.passes")
local pipeline = require("heddle.pipeline")
local python = require("heddle.emit.python")
local runtime = require("heddle.runtime")
local text = require("heddle.emit.text")

local gen = { summary = "Write the C and CUDA of specs, with the runtime, to a folder." }

local BACK_ENDS = { generic = true, avx2 = true, avx512 = true, cuda = true }

---@param list string names with commas between
---@return table<string, true>? back_ends, string? problem
local function back_end_set(list)
  local chosen = { generic = true }
  for name in (list .. ","):gmatch("%s*(.-)%s*,") do
    if not BACK_ENDS[name] then
      return nil, ("--for takes generic, avx2, avx512 and cuda, with commas between, and not '%s'"):format(name)
    end
    chosen[name] = true
  end
  return chosen
end

---@param command any
function gen.define(command)
  command:description("For NAME.lua, and for each spec that it uses, writes NAME.h, NAME.c and NAME_cuda.cu. "
    .. "A run that fails changes nothing, and a file whose text is unchanged is not rewritten.")
  command:epilog("Build the output with:\n  cc -std=c11 -O2 -fopenmp -I DIR app.c DIR/*.c -lm\n"
    .. "  nvcc -O2 -arch=native -DHD_CUDA -Xcompiler -fopenmp -I DIR app.c DIR/*.c DIR/*.cu")
  command:argument("specs", "The spec files."):argname("SPEC"):args("+"):convert(files.usable_path)
  command:option("-o --output", "The folder to write to; made if missing."):argname("DIR"):count(1):overwrite(false)
    :convert(files.usable_path)
  command:option("--for", "Write only these back ends, of generic, avx2, avx512 and cuda; generic is always there.")
    :argname("LIST"):target("back_ends"):overwrite(false):convert(back_end_set)
  command:flag("--fortran", "Also write NAME_mod.f90, a module for Fortran.")
  command:mutex(
    command:flag("--python", "Also make DIR a package that 'pip install DIR' builds."),
    command:flag("--no-runtime", "Leave out the runtime, for a program that already links one."))
  command:flag("--prune", "Remove from DIR what Heddle wrote earlier and this run does not.")
  command:flag("--check", "Write nothing, and fail if DIR is out of date.")
  command:option("--depfile", "Write to FILE a Make rule that lists the specs and schedules read."):argname("FILE")
    :convert(files.usable_path)
  command:option("--depfile-target", "The target of that rule, in place of the generated files."):argname("NAME")
    :convert(files.usable_path)
  command:flag("--line-directives", "Add #line, so that debuggers and profilers show the spec.")
  command:option("--print-after", "Print each kernel's IR after this pass of the compiler."):choices(passes.names)
  command:option("--target", "'reference' is plain, serial, bounds-checked C with no CUDA.", "cpu")
    :choices { "cpu", "reference" }
end

---A depfile can hold no comment that Ninja would accept, so it is known by its shape.
---@param contents string
---@return boolean
local function is_depfile(contents)
  local rest = contents:match("^[^\n]+: [^\n]+\n(.*)$")
  return contents == "" or rest ~= nil and rest ~= "" and rest:gsub("\n[^\n]+:\n", "") == ""
end

---Each spec also gets an empty rule, so that Make carries on when one goes away.
---@param arguments table
---@param units Unit[]
---@param generated OutputFile[]
---@return OutputFile
local function depfile(arguments, units, generated)
  local targets, specs = {}, {}
  for position, file in ipairs(generated) do targets[position] = text.make_word(file.path) end
  if arguments.depfile_target then targets = { text.make_word(arguments.depfile_target) } end
  for _, unit in ipairs(units) do
    table.insert(specs, text.make_word(unit.spec.path))
    if unit.schedule_path then table.insert(specs, text.make_word(unit.schedule_path)) end
  end
  local rules = ("%s: %s\n\n%s:\n")
    :format(table.concat(targets, " "), table.concat(specs, " "), table.concat(specs, ":\n\n"))
  return { path = arguments.depfile, text = rules, owns = is_depfile }
end

local SUFFIXES = { ".h", ".c", "_cuda.cu", "_mod.f90" }

---Whether a file has a name that Heddle gives to the output of the spec in its first line, as a user's copy has not.
---@param name string
---@param first_line string
---@return boolean
local function is_output_of_a_spec(name, first_line)
  local spec_file = first_line:match(" from (.*)%. Do not edit%.")
  if not spec_file then return false end
  for _, suffix in ipairs(SUFFIXES) do
    if text.comment_line(name) == spec_file:gsub("%.lua$", "") .. suffix then return true end
  end
  return false
end

---Whether to remove a file of an earlier run. Those that would spoil a build of the whole folder go without --prune.
---@param name string
---@param first_line string
---@param arguments table
---@param units Unit[]
---@return boolean
local function is_stale(name, first_line, arguments, units)
  if runtime.has_file(name) then return arguments.prune or not arguments.no_runtime end
  if python.has_file(name) then return arguments.prune or false end
  if not is_output_of_a_spec(name, first_line) then return false end
  for _, unit in ipairs(units) do
    if name == unit.spec.name .. "_cuda.cu" then return true end
  end
  return arguments.prune or false
end

---The paths below a folder at which an earlier run may have written.
---@param folder string
---@return string[]
local function earlier_files(folder)
  local paths = files.list(folder)
  for _, entry in ipairs(files.list(files.join(folder, "python"))) do
    local path = files.join("python", entry)
    table.insert(paths, path)
    for _, name in ipairs(files.list(files.join(folder, path))) do table.insert(paths, files.join(path, name)) end
  end
  return paths
end

local OUT_OF_DATE = {
  absent = "'%s' is missing",
  different = "'%s' is out of date",
  foreign = "'%s' was not written by Heddle",
}

---@param list OutputFile[]
---@param diagnostics Diagnostics
local function check(list, diagnostics)
  for _, file in ipairs(list) do
    local state = output.compare(file)
    if state ~= "same" and (file.text or state == "different") then
      diagnostics:error(nil, OUT_OF_DATE[state]:format(file.path) .. "; run 'heddle gen' without --check")
    end
  end
end

---@param arguments table
---@param diagnostics Diagnostics
function gen.run(arguments, diagnostics)
  local options = {
    target = arguments.target, fortran = arguments.fortran, line_directives = arguments.line_directives,
    back_ends = arguments.back_ends or BACK_ENDS, print_after = arguments.print_after,
  }
  local units = pipeline.load(arguments.specs, diagnostics, options)
  local generated = units and pipeline.generate(units, options, diagnostics)
  if not units or not generated then return end

  local list = output.place(generated, arguments.output, {})
  if arguments.python then output.place(python.files(units, diagnostics), arguments.output, list) end
  if diagnostics:failed() then return end
  local dependencies = arguments.depfile and depfile(arguments, units, list)
  if not arguments.no_runtime then output.place(runtime.files(), arguments.output, list) end
  output.add_removals(list, arguments.output, earlier_files(arguments.output), function(name, first_line)
    return is_stale(name, first_line, arguments, units)
  end)
  if arguments.check then return check(list, diagnostics) end
  list[#list + 1] = dependencies
  output.write(list, diagnostics)
end

return gen
