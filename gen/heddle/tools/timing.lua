-- Measures limits and times kernels with the program of `heddle bench`, and sets the two side by side.
local Program = require("heddle.tools.program")
local cases = require("heddle.tools.cases")
local sizes = require("heddle.tools.sizes")

local timing = {}

---@class Limits
---@field back_end string
---@field device string
---@field gb_per_s number
---@field gflop_per_s_f32 number
---@field gflop_per_s_f64 number

---@class Timing
---@field spec string
---@field kernel string
---@field back_end string
---@field inputs string
---@field seconds number the median of one call
---@field least_seconds number
---@field calls integer
---@field bytes number
---@field flops number
---@field gb_per_s number
---@field gflop_per_s number
---@field bound "memory"|"compute" which limit allows less
---@field share_of_limit number the time that the limits allow, over the time taken

local MOST_SLACK = 3

---@param word string
---@return number
local function number(word)
  return assert(tonumber(word)) * 1.0
end

---@param program Program
---@param back_end string
---@param diagnostics Diagnostics
---@return Limits
function timing.limits(program, back_end, diagnostics)
  local limits = { back_end = back_end }
  local problem = program:run({ "limits", back_end }, function(_, device, bytes, f32, f64)
    limits.device, limits.gb_per_s = device, number(bytes) / 1e9
    limits.gflop_per_s_f32, limits.gflop_per_s_f64 = number(f32) / 1e9, number(f64) / 1e9
  end)
  if problem then diagnostics:raise(nil, ("cannot measure the limits of %s: %s"):format(back_end, problem)) end
  return limits
end

---@param row table
---@param work { bytes: number, f32: number, f64: number }
---@param limits Limits
---@return Timing
local function completed(row, work, limits)
  local memory = work.bytes / limits.gb_per_s / 1e9
  local compute = (work.f32 / limits.gflop_per_s_f32 + work.f64 / limits.gflop_per_s_f64) / 1e9
  row.bytes, row.flops = work.bytes, work.f32 + work.f64
  row.gb_per_s, row.gflop_per_s = row.bytes / row.seconds / 1e9, row.flops / row.seconds / 1e9
  row.bound, row.share_of_limit = compute > memory and "compute" or "memory", math.max(memory, compute) / row.seconds
  return row
end

---@class Stopwatch
---@field program Program
---@field back_ends string[]
---@field limits table<string, Limits>
---@field timeout integer
---@field size? integer

---@param watch Stopwatch
---@param kernel integer its place in the program, from 0
---@param shapes Shapes
---@param case Case
---@return Timing[] rows, string? problem, boolean retry whether more room might help
local function time_case(watch, kernel, shapes, case)
  local rows, inputs, work, build, refusal, retry = {}, cases.describe(shapes, case), {}, nil, nil, false
  local text = cases.text(shapes, kernel, { case })
  local able = Program.able(watch.back_ends, shapes.prepared)
  if #able == 0 then return {}, "on cuda: " .. shapes.prepared.kernel.host_only, false end
  local problem, signal = watch.program:run_cases(text, watch.timeout, able, function(kind, a, b, c, d)
    if kind == "run" then
      build = b == "reference" and "the reference, which counts the work," or b
    elseif kind == "refused" then
      refusal, retry = c, b == "HD_ERR_BOUNDS"
    elseif kind == "counted" then
      work = { bytes = number(a), f32 = number(b), f64 = number(c) }
    elseif kind == "timed" then
      table.insert(rows, completed({
        spec = shapes.prepared.kernel.declaration.spec.path, kernel = shapes.prepared.name, back_end = a,
        inputs = inputs,
        seconds = math.max(number(b), 1e-12), least_seconds = number(c), calls = math.tointeger(d),
      }, work, watch.limits[a]))
    end
  end)
  if signal and build then problem = ("%s %s"):format(build, Program.ending(signal, watch.timeout, problem)) end
  problem = problem or refusal
  return rows, problem and ("with %s: %s"):format(inputs, problem), retry
end

---@param watch Stopwatch
---@param kernel integer its place in the program, from 0
---@param shapes Shapes
---@return Timing[] rows
---@return string? problem why some back end has no row
function timing.kernel(watch, kernel, shapes)
  local first
  for slack = 0, MOST_SLACK do
    local rows, problem, retry = time_case(watch, kernel, shapes, sizes.to_time(shapes, watch.size, slack))
    if not retry then return rows, problem end
    first = first or problem
  end
  return {}, first
end

return timing
