-- `heddle check`: runs each kernel on every back end present, and compares it with the reference.
local console = require("heddle.tools.console")
local options = require("heddle.tools.options")

local check = { summary = "Run kernels on every back end present, and compare them with the reference." }

---@param command any
function check.define(command)
  command:description("Builds each kernel for the reference, every instruction set of this machine, the debug device "
    .. "and the GPU, if there is one. Runs it on its sample and on awkward sizes, and shows the first element that "
    .. "differs. Also finds parallel loops whose result depends on the order of their iterations. "
    .. "The exit status is 0 only if every kernel passed.")
  options.define(command, { "generic", "neon", "avx2", "avx512", "debug", "cuda" })
  options.define_size(command, "Also run with every open size at N, in place of the sample's extents.")
  options.define_running(command)
end

---@param program Program
---@param subject Subject
---@param arguments table
---@param tally table<string, integer> by outcome
---@param diagnostics Diagnostics
local function check_subject(program, subject, arguments, tally, diagnostics)
  console.progress("%s: building %s", subject.spec.path, console.counted(#subject.kernels, "kernel"))
  local verdict_on = require("heddle.tools.checking").prepare(program, subject, arguments, diagnostics)
  if not verdict_on then return end
  local usual = program:instruction_sets()
  local back_ends = program:back_ends(arguments.on, table.move({ "debug", "cuda" }, 1, 2, #usual + 1, usual))
  console.report("%s: comparing %s with the reference", subject.spec.path, table.concat(back_ends, ", "))
  for position, kernel in ipairs(subject.kernels) do
    local verdict = verdict_on(position, back_ends)
    tally[verdict.outcome] = tally[verdict.outcome] + 1
    console.report("  %s: %s: %s", kernel.name, verdict.outcome, verdict.summary)
    for _, detail in ipairs(verdict.details) do console.report("    %s", detail) end
  end
end

---@param arguments table
---@param diagnostics Diagnostics
---@return integer?
function check.run(arguments, diagnostics)
  local subjects = options.sampled_subjects(arguments, diagnostics)
  if not subjects then return end
  local program <close> = require("heddle.tools.checking").program(arguments.on, diagnostics)
  local tally = { passed = 0, FAILED = 0, ["not checked"] = 0 }
  for _, subject in ipairs(subjects) do
    check_subject(program, subject, arguments, tally, diagnostics)
    if diagnostics:failed() then return end
  end
  console.report("%d passed, %d failed, %d not checked", tally.passed, tally.FAILED, tally["not checked"])
  return tally.FAILED + tally["not checked"] == 0 and 0 or 1
end

return check
