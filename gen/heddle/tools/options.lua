-- The command-line options that check, bench and explain share, and the kernels that they choose.
local Diagnostics = require("heddle.diagnostics")
local files = require("heddle.files")
local pipeline = require("heddle.pipeline")

local options = {}

---@param what string
---@param least number
---@param most number
---@param whole? boolean
---@return fun(word: string): number?, string?
function options.number(what, least, most, whole)
  return function(word)
    local value = tonumber(word)
    if value and whole then value = math.tointeger(value) end
    if value and value >= least and value <= most then return value end
    return nil, ("%s must be a %snumber from %s to %s, not '%s'")
      :format(what, whole and "whole " or "", least, most, word)
  end
end

---@param command any
---@param back_ends string[]
function options.define(command, back_ends)
  command:argument("specs", "The spec files."):argname("SPEC"):args("+"):convert(files.usable_path)
  command:option("-k --kernel", "Only this kernel; may be repeated."):argname("NAME"):count("*")
  command:option("--on", "Only this back end; may be repeated."):choices(back_ends):count("*")
end

---@param command any
---@param description string
function options.define_size(command, description)
  command:option("--size", description):argname("N"):convert(options.number("--size", 0, 1 << 40, true))
end

---The options of the commands that run kernels.
---@param command any
function options.define_running(command)
  command:option("--timeout", "The longest that one call may take.", "60"):argname("SECONDS")
    :convert(options.number("--timeout", 1, 1000000, true))
  command:epilog("$CC and $NVCC name the compilers, and $CFLAGS and $NVCCFLAGS add to their options. "
    .. "$LDLIBS gives libraries to link. NVCC= leaves the GPU out.")
end

---@class Subject a spec that the command line names
---@field spec Spec
---@field units Unit[] itself and those that it uses
---@field kernels Prepared[] its own that were asked for
---@field samples? Sample[] by kernel

---Each spec is loaded by itself, so two may declare the same names.
---@param arguments table
---@param diagnostics Diagnostics
---@return Subject[]? subjects nothing after a fault
function options.subjects(arguments, diagnostics)
  local subjects, names, wanted, found = {}, {}, {}, {}
  for _, name in ipairs(arguments.kernel) do wanted[name] = true end
  for _, path in ipairs(arguments.specs) do
    local units = pipeline.load({ path }, diagnostics)
    if not units then return nil end
    local own, kernels = units[#units], {}
    for _, kernel in ipairs(own.prepared) do
      names[#names + 1], found[kernel.name] = kernel.name, true
      if wanted[kernel.name] or not next(wanted) then table.insert(kernels, kernel) end
    end
    if #kernels > 0 then table.insert(subjects, { spec = own.spec, units = units, kernels = kernels }) end
  end
  for _, name in ipairs(arguments.kernel) do
    if not found[name] then
      diagnostics:error(nil, ("no kernel is called '%s'%s"):format(name, Diagnostics.hint(name, names)))
    end
  end
  if #names == 0 then
    diagnostics:error(nil, ("'%s' declares no kernel; for those of a spec that it uses, name that spec")
      :format(arguments.specs[1]))
  end
  return not diagnostics:failed() and subjects or nil
end

---The same, with the kernels' samples read.
---@param arguments table
---@param diagnostics Diagnostics
---@return Subject[]? subjects nothing after a fault
function options.sampled_subjects(arguments, diagnostics)
  local subjects = options.subjects(arguments, diagnostics)
  for _, subject in ipairs(subjects or {}) do
    subject.samples = {}
    for position, kernel in ipairs(subject.kernels) do
      subject.samples[position] = require("heddle.tools.sample")(kernel.kernel.declaration, diagnostics)
    end
  end
  return not diagnostics:failed() and subjects or nil
end

return options
