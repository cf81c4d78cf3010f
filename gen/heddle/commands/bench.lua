-- `heddle bench`: times each kernel, and sets it against the limits that it measures on the same machine.
local Program = require("heddle.tools.program")
local console = require("heddle.tools.console")
local files = require("heddle.files")
local options = require("heddle.tools.options")
local output = require("heddle.output")
local roofline = require("heddle.tools.roofline")
local walk = require("heddle.ir.walk")

local bench = { summary = "Time kernels against this machine's measured limits." }

---@param command any
function bench.define(command)
  command:description("Times each kernel on its sample, or else at sizes that outgrow the caches, on the CPU and on "
    .. "the GPU if there is one. Prints the time of a call, GB/s, GFLOP/s, and the share of the limit that it measures "
    .. "for memory or arithmetic, whichever allows less. Progress goes to standard error.")
  options.define(command, { "generic", "neon", "avx2", "avx512", "cuda" })
  options.define_size(command, "Make every open size N, in place of the sample's extents.")
  command:option("--seconds", "How long to repeat each measurement.", "0.5"):argname("S")
    :convert(options.number("--seconds", 0, 3600))
  command:flag("--json", "Print JSON in place of the table.")
  command:option("--plot", "Also draw a roofline."):argname("FILE.svg"):convert(files.usable_path)
  options.define_running(command)
end

local duration, figure = console.duration, console.figure

---@class BenchReport
---@field limits Limits[]
---@field results Timing[]
---@field not_timed { spec: string, kernel: string, reason: string }[]

---@param report BenchReport
local function print_table(report)
  for _, limits in ipairs(report.limits) do
    console.report("limits of %s (%s): %s GB/s, %s GFLOP/s in f64, %s in f32", limits.back_end, limits.device,
      figure(limits.gb_per_s), figure(limits.gflop_per_s_f64), figure(limits.gflop_per_s_f32))
  end
  local width, beaten = #"kernel", {}
  for _, row in ipairs(report.results) do width = math.max(width, #row.kernel) end
  local function print_row(kernel, ...)
    console.report("%s  %-7s  %8s  %7s  %7s  %13s  %s", kernel .. (" "):rep(width - #kernel), ...)
  end
  if report.results[1] then print_row("kernel", "on", "time", "GB/s", "GFLOP/s", "of the limit", "inputs") end
  for _, row in ipairs(report.results) do
    print_row(row.kernel, row.back_end, duration(row.seconds), figure(row.gb_per_s), figure(row.gflop_per_s),
      row.share_of_limit == 0 and "-" or ("%.0f%% %-7s"):format(100 * row.share_of_limit, row.bound), row.inputs)
    beaten[row.bound] = beaten[row.bound] or row.share_of_limit > 1.1
  end
  if beaten.memory then
    console.report("Over 100%% of the memory limit: the data stays in a cache, or the machine is busy.")
  end
  if beaten.compute then
    console.report("Over 100%% of the compute limit: the machine was busy when that was measured.")
  end
  for _, missed in ipairs(report.not_timed) do console.report("%s: not timed %s", missed.kernel, missed.reason) end
end

---@param program Program
---@param subject Subject
local function add_builds(program, subject)
  console.progress("%s: building %s", subject.spec.path, console.counted(#subject.kernels, "kernel"))
  local counted = walk.map(subject.kernels, function(kernel)
    local flow = require("heddle.tools.flow")(kernel)
    return require("heddle.tools.instruments").counted(kernel, flow.steered or #flow.subscripts > 0)
  end)
  program:add_build("counted", subject.spec, counted, { target = "reference" })
  program:add_subject(subject)
end

---@param program Program
---@param arguments table
---@param report BenchReport gets the limits
---@param diagnostics Diagnostics
---@return Stopwatch
local function measure_limits(program, arguments, report, diagnostics)
  local back_ends = program:timed_back_ends(arguments.on)
  local watch = { program = program, back_ends = back_ends, limits = {}, timeout = arguments.timeout,
    size = arguments.size }
  for position, back_end in ipairs(back_ends) do
    console.progress("measuring the limits of %s", back_end)
    report.limits[position] = require("heddle.tools.timing").limits(program, back_end, diagnostics)
    watch.limits[back_end] = report.limits[position]
  end
  return watch
end

---@param subjects Subject[]
---@param arguments table
---@param diagnostics Diagnostics
---@return BenchReport?
local function measure(subjects, arguments, diagnostics)
  local program <close> = Program.new(arguments.on, diagnostics)
  program.first_words = { arguments.seconds }
  program:add_fixed({ "bench.c", "stopwatch.c", "hd_tool_limits.h", "limits_cpu.c", "limits_cuda.cu" }, "-O2")
  local report, watch = { limits = {}, results = {}, not_timed = {} }, nil
  for _, subject in ipairs(subjects) do
    add_builds(program, subject)
    if diagnostics:failed() then return nil end
    program:build()
    local all_shapes = program:shapes(subject)
    if diagnostics:failed() then return nil end
    watch = watch or measure_limits(program, arguments, report, diagnostics)
    for position, shapes in ipairs(all_shapes) do
      local name = shapes.prepared.name
      console.progress("[%d/%d] timing %s", position, #all_shapes, name)
      local rows, problem = require("heddle.tools.timing").kernel(watch, position - 1, shapes)
      table.move(rows, 1, #rows, #report.results + 1, report.results)
      if problem then table.insert(report.not_timed, { spec = subject.spec.path, kernel = name, reason = problem }) end
    end
  end
  return report
end

---@param arguments table
---@param diagnostics Diagnostics
---@return integer?
function bench.run(arguments, diagnostics)
  local plot = arguments.plot and { path = arguments.plot, text = "", owns = roofline.owns }
  -- A plot that cannot be written is refused before the minutes of measuring.
  if plot and output.compare(plot) == "foreign" then return output.write({ plot }, diagnostics) end
  local subjects = options.sampled_subjects(arguments, diagnostics)
  local report = subjects and measure(subjects, arguments, diagnostics)
  if not report then return end
  if arguments.json then print(require("heddle.tools.json")(report)) else print_table(report) end
  if plot then
    plot.text = roofline.svg(table.concat(arguments.specs, ", "), report.limits, report.results)
    output.write({ plot }, diagnostics)
  end
  return #report.not_timed > 0 and 1 or nil
end

return bench
