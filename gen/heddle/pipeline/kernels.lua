-- Takes kernels through the passes, and gathers what comes out into the definitions of a C or a CUDA file.
local inspect = require("heddle.pipeline.inspect")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local passes = require("heddle.pipeline.passes")
local public = require("heddle.lower.driver.public")
local Scheduler = require("heddle.schedule.scheduler")
local sections = require("heddle.transform.kernel.sections")
local structs = require("heddle.ir.structs")
local targets = require("heddle.pipeline.targets")
local types = require("heddle.ir.types")

local kernels = {}

---A kernel after the passes that all targets share.
---@class Prepared
---@field name string
---@field kernel Kernel
---@field operands ArrayOperand[]
---@field launches Launch[]
---@field entry Stmt[] runs before anything changes
---@field body Stmt[] runs while the arrays are on the queue's side
---@field whole Launch that body as a driver's arguments see it
---@field outputs Stmt[] stores the `out` parameters, after success
---@field remaining Remaining[] the checks that stay inside its launches
---@field schedule? KernelSchedule from its spec's schedule file

---@param unit Compilation
---@param list Pass[]
---@param options table
---@param last? string the name of the pass to stop after
local function run(unit, list, options, last)
  for _, pass in ipairs(list) do
    pass.run(unit)
    inspect(unit, pass, options)
    if pass.name == last then return end
  end
end

---@param kernel Kernel
---@param diagnostics Diagnostics
---@param options? { print_after: string?, verify: boolean? }
---@return Prepared
function kernels.prepare(kernel, diagnostics, options)
  local unit = { kernel = kernel, body = kernel.body, diagnostics = diagnostics } ---@type Compilation
  run(unit, passes.shared, options or {})
  local entry, body, outputs = sections(unit.body)
  local stem = kernel.declaration.stem or kernel.name
  body = outline.driver(body, outputs, stem)
  return {
    name = kernel.name, kernel = kernel, operands = unit.operands, launches = outline.launches(body), entry = entry,
    body = body, whole = outline.whole(body, outputs, stem), outputs = outputs, remaining = unit.remaining,
  }
end

---@param prepared Prepared
---@param target string
---@param options GenerateOptions
---@param diagnostics Diagnostics
---@param last? string
---@return Compilation
local function compile(prepared, target, options, diagnostics, last)
  local unit = {
    kernel = prepared.kernel, prepared = prepared, body = prepared.body, target = targets[target], options = options,
    diagnostics = diagnostics, scheduler = Scheduler.new(prepared, options, diagnostics),
  }
  run(unit, passes.targeted, options, last)
  unit.scheduler:report_unknown_loops()
  return unit
end

---Why a kernel has no CUDA, if it has none.
---@param prepared Prepared
---@param options GenerateOptions
---@return string?
local function why_no_cuda(prepared, options)
  if options.back_ends and not options.back_ends.cuda then return "it was generated without cuda (--for)" end
  return prepared.kernel.host_only
end

---The steps that a kernel gets on the back ends that are wanted.
---@param prepared Prepared
---@param options GenerateOptions
---@param diagnostics Diagnostics a fault is raised for an illegal step
---@return KernelSchedule
function kernels.schedule(prepared, options, diagnostics)
  local wanted, schedule = options.back_ends, { name = prepared.name, sections = {}, notes = {} }
  local function add(target)
    local applied = compile(prepared, target, options, diagnostics, "loop_steps").scheduler.applied
    for name, section in pairs(applied.sections) do schedule.sections[name] = section end
  end
  if not wanted or wanted.generic or wanted.avx2 or wanted.avx512 then add("cpu") end
  if not why_no_cuda(prepared, options) then add("cuda") end
  return schedule
end

---What the C file holds of a kernel: its launches and driver for the host, and its public function.
---@param prepared Prepared
---@param options GenerateOptions
---@param diagnostics Diagnostics
---@return Definition[]
function kernels.c(prepared, options, diagnostics)
  local definitions, drivers = { { heading = prepared.name } }, { no_gpu = why_no_cuda(prepared, options) }
  if #prepared.body > 0 then
    local struct = prepared.whole.struct
    ir.append(definitions, { struct }, compile(prepared, options.target, options, diagnostics).definitions)
    drivers.host = definitions[#definitions].name
    if options.target ~= "reference" and not drivers.no_gpu then
      drivers.cuda = targets.cuda.driver(prepared.whole.name).name
      table.insert(definitions, {
        name = drivers.cuda, kind = "imported", result = types.status,
        parameters = { ir.var("call", types.call), ir.var("kernel", structs.pointer(struct.type)) },
      })
    end
  end
  return ir.append(definitions, { passes.flattened(public(prepared, drivers)) })
end

---What the CUDA file holds of a kernel.
---@param prepared Prepared
---@param options GenerateOptions
---@param diagnostics Diagnostics
---@return Definition[]
function kernels.cuda(prepared, options, diagnostics)
  if #prepared.body == 0 or why_no_cuda(prepared, options) then return {} end
  local definitions = { { heading = prepared.name }, prepared.whole.struct }
  return ir.append(definitions, compile(prepared, "cuda", options, diagnostics).definitions)
end

return kernels
