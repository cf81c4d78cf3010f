-- `heddle check`: runs each kernel on every back end present, and compares it with the reference.
local Program = require("heddle.tools.program")
local console = require("heddle.tools.console")
local options = require("heddle.tools.options")
local walk = require("heddle.ir.walk")

local check = { summary = "Run kernels on every back end present, and compare them with the reference." }

---@param command any
function check.define(command)
  command:description("Builds each kernel for the reference, every instruction set of this machine, the debug device "
    .. "and the GPU, if there is one. Runs it on its sample and on awkward sizes, and shows the first element that "
    .. "differs. Also finds parallel loops whose result depends on the order of their iterations. "
    .. "The exit status is 0 only if every kernel passed.")
  options.define(command, { "generic", "neon", "avx2", "avx512", "debug", "cuda" })
  command:option("--size", "Also run with every open size at N, in place of the sample's extents."):argname("N")
    :convert(options.number("--size", 0, 1 << 40, true))
  options.define_running(command)
end

---The steps of the loops that each kernel was given, which are the sizes of its vectors, tiles and blocks.
---@param source string
---@param name string
---@param flow Flow
---@return integer[]
local function steps_of(source, name, flow)
  local steps = {}
  local first = select(2, source:find(("/* ---- %s ---- */"):format(name), 1, true)) or 1
  for step in source:sub(first, (source:find("/* ---- ", first, true))):gmatch("%+= (%d+)%) ") do
    steps[#steps + 1] = math.tointeger(step)
  end
  for constant in pairs(flow.constants) do steps[#steps + 1] = constant end
  return steps
end

---@param program Program
---@param subject Subject
---@return string source of the C kernels
---@return Expr[] places by their number in the trace, plus 1
local function build(program, subject)
  local spec, kernels, tracing = subject.spec, subject.kernels, require("heddle.tools.tracing").new()
  local traced = walk.map(kernels, function(kernel) return tracing:driver(kernel) end)
  program:add_build("reference", spec, kernels, { target = "reference", optimise = "-O1" })
  program:add_build("reversed", spec, kernels, { target = "reference", optimise = "-O1", reverse = true })
  program:add_build("traced", spec, traced, {
    target = "reference", optimise = "-O1", instrument = function(...) return tracing:launch(...) end,
  })
  local source = program:add_subject(subject)
  program:build()
  return source, tracing.places
end

---@param program Program
---@param subject Subject
---@param arguments table
---@param tally table<string, integer> by outcome
---@param diagnostics Diagnostics
local function check_subject(program, subject, arguments, tally, diagnostics)
  console.progress("%s: building %s", subject.spec.path, console.counted(#subject.kernels, "kernel"))
  local source, places = build(program, subject)
  local usual = program:instruction_sets()
  local back_ends = program:back_ends(arguments.on, table.move({ "debug", "cuda" }, 1, 2, #usual + 1, usual))
  local all_shapes = program:shapes(subject)
  if diagnostics:failed() then return end
  console.report("%s: comparing %s with the reference", subject.spec.path, table.concat(back_ends, ", "))
  for position, shapes in ipairs(all_shapes) do
    local name = shapes.prepared.name
    local steps = steps_of(source, name, shapes.flow)
    local list, idle = require("heddle.tools.sizes").to_check(shapes, steps, arguments.size)
    local verdict = require("heddle.tools.verdict")({
      program = program, kernel = position - 1, shapes = shapes, places = places, back_ends = back_ends,
      timeout = arguments.timeout, idle = idle,
    }, list)
    tally[verdict.outcome] = tally[verdict.outcome] + 1
    console.report("  %s: %s: %s", name, verdict.outcome, verdict.summary)
    for _, detail in ipairs(verdict.details) do console.report("    %s", detail) end
  end
end

---@param arguments table
---@param diagnostics Diagnostics
---@return integer?
function check.run(arguments, diagnostics)
  local subjects = options.sampled_subjects(arguments, diagnostics)
  if not subjects then return end
  local program <close> = Program.new(arguments.on, diagnostics)
  -- Threads that spin between short calls would starve each other on a busy machine.
  program.environment = "export OMP_WAIT_POLICY=passive; "
  program.c_options = "-include hd_tool_magnify.h"
  program:add_fixed({ "check.c", "compare.c", "hd_tool_magnify.h", "jitter.c", "trace.c" }, "-O0")
  local tally = { passed = 0, FAILED = 0, ["not checked"] = 0 }
  for _, subject in ipairs(subjects) do
    check_subject(program, subject, arguments, tally, diagnostics)
    if diagnostics:failed() then return end
  end
  console.report("%d passed, %d failed, %d not checked", tally.passed, tally.FAILED, tally["not checked"])
  return tally.FAILED + tally["not checked"] == 0 and 0 or 1
end

return check
