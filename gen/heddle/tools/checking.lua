-- Builds the program that compares kernels with the reference, and gets a verdict on each from it.
local Program = require("heddle.tools.program")
local Tracing = require("heddle.tools.tracing")
local sizes = require("heddle.tools.sizes")
local verdict = require("heddle.tools.verdict")
local walk = require("heddle.ir.walk")

local checking = {}

---@param chosen string[] the back ends that were asked for
---@param diagnostics Diagnostics
---@return Program
function checking.program(chosen, diagnostics)
  local program = Program.new(chosen, diagnostics)
  -- Threads that spin between short calls would starve each other on a busy machine.
  program.environment = "export OMP_WAIT_POLICY=passive; "
  program.options = "-include hd_tool_magnify.h"
  program:add_fixed({ "check.c", "compare.c", "hd_tool_magnify.h", "jitter.c", "trace.c" }, "-O0")
  return program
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
local function add_builds(program, subject)
  local spec, kernels, tracing = subject.spec, subject.kernels, Tracing.new()
  local traced = walk.map(kernels, function(kernel) return tracing:driver(kernel) end)
  program:add_build("reference", spec, kernels, { target = "reference", optimise = "-O1" })
  program:add_build("reversed", spec, kernels, { target = "reference", optimise = "-O1", reverse = true })
  program:add_build("traced", spec, traced, {
    target = "reference", optimise = "-O1", instrument = function(...) return tracing:launch(...) end,
  })
  return program:add_subject(subject), tracing.places
end

---Builds a subject's kernels, and gives the function that checks one of them.
---@param program Program
---@param subject Subject
---@param options { timeout: integer, size: integer? }
---@param diagnostics Diagnostics
---@return (fun(position: integer, back_ends: string[]): Verdict)? check nothing after a fault
function checking.prepare(program, subject, options, diagnostics)
  local source, places = add_builds(program, subject)
  if diagnostics:failed() then return nil end
  program:build()
  local all_shapes = program:shapes(subject)
  if diagnostics:failed() then return nil end
  return function(position, back_ends)
    local shapes = all_shapes[position]
    local able = Program.able(back_ends, shapes.prepared)
    local host_only = #able < #back_ends and "cuda is left out: " .. shapes.prepared.kernel.host_only or nil
    if #able == 0 then return { outcome = "not checked", summary = host_only, details = {} } end
    local list, idle = sizes.to_check(shapes, steps_of(source, shapes.prepared.name, shapes.flow), options.size)
    local result = verdict({
      program = program, kernel = position - 1, shapes = shapes, places = places, back_ends = able,
      timeout = options.timeout, idle = idle,
    }, list)
    result.details[#result.details + 1] = host_only
    return result
  end
end

return checking
