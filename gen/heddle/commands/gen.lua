-- `heddle gen`: writes the C and CUDA of some specs, and a copy of the runtime, to a folder.
local files = require("heddle.files")
local output = require("heddle.output")
local pipeline = require("heddle.pipeline")
local runtime = require("heddle.runtime")
local text = require("heddle.emit.text")

local gen = { summary = "Write the C and CUDA of specs, with the runtime, to a folder." }

---@param command any
function gen.define(command)
  command:description("For NAME.lua, and for each spec that it uses, writes NAME.h, NAME.c and NAME_cuda.cu. "
    .. "A run that fails changes nothing, and a file whose text is unchanged is not rewritten.")
  command:epilog("Build the output with:\n  cc -std=c11 -O2 -fopenmp -I DIR app.c DIR/*.c -lm\n"
    .. "  nvcc -O2 -arch=native -DHD_CUDA -Xcompiler -fopenmp -I DIR app.c DIR/*.c DIR/*.cu")
  command:argument("specs", "The spec files."):argname("SPEC"):args("+"):convert(files.usable_path)
  command:option("-o --output", "The folder to write to; made if missing."):argname("DIR"):count(1):overwrite(false)
    :convert(files.usable_path)
  command:flag("--fortran", "Also write NAME_mod.f90, a module for Fortran.")
  command:flag("--no-runtime", "Leave out the runtime, for a program that already links one.")
  command:flag("--prune", "Remove from DIR what Heddle wrote earlier and this run does not.")
  command:flag("--check", "Write nothing, and fail if DIR is out of date.")
  command:option("--depfile", "Write to FILE a Make rule that lists the specs read."):argname("FILE")
    :convert(files.usable_path)
  command:option("--depfile-target", "The target of that rule, in place of the generated files."):argname("NAME")
    :convert(files.usable_path)
  command:flag("--line-directives", "Add #line, so that debuggers and profilers show the spec.")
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
  for position, unit in ipairs(units) do specs[position] = text.make_word(unit.spec.path) end
  local rules = ("%s: %s\n\n%s:\n")
    :format(table.concat(targets, " "), table.concat(specs, " "), table.concat(specs, ":\n\n"))
  return { path = arguments.depfile, text = rules, owns = is_depfile }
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
  }
  local units = pipeline.analyse(arguments.specs, files.read, diagnostics)
  local generated = units and pipeline.generate(units, options, diagnostics)
  if not units or not generated then return end

  local list = output.place(generated, arguments.output, {})
  local dependencies = arguments.depfile and depfile(arguments, units, list)
  if not arguments.no_runtime then output.place(runtime.files(), arguments.output, list) end
  -- Another version's runtime always goes, as DIR/*.c would build it.
  output.add_removals(list, arguments.output, function(name)
    return arguments.prune or runtime.owns(name) and not arguments.no_runtime
  end)
  if arguments.check then return check(list, diagnostics) end
  list[#list + 1] = dependencies
  output.write(list, diagnostics)
end

return gen
