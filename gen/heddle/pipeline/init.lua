-- From spec files to generated text. It writes no file, so a fault leaves the output folder as it was. Checking goes on
-- past a fault, with the declarations that it leaves whole. passes.lua lists what happens to each kernel.
local files = require("heddle.files")
local ir = require("heddle.ir")
local kernels = require("heddle.pipeline.kernels")
local positions = require("heddle.emit.positions")
local schedules = require("heddle.pipeline.schedules")
local text = require("heddle.emit.text")
local unit_text = require("heddle.emit.unit")

---@class Unit
---@field spec Spec
---@field prepared Prepared[] its kernels
---@field named boolean whether it was asked for, and not only used
---@field schedule_path? string the file of schedules beside it, if there is one
---@field schedule_file? ScheduleFile

---@class GenerateOptions: PrintOptions, ScheduleOptions
---@field target "cpu"|"reference" the reference is plain serial C, and comes without CUDA
---@field fortran? boolean
---@field print_after? string the name of a pass, after which the IR goes to standard output
---@field verify? boolean the IR between passes

---@class GeneratedFile
---@field name string
---@field text string

local pipeline = {}

---@param specs Spec[]
---@return boolean
local function all_complete(specs)
  for _, spec in ipairs(specs) do
    if not spec.complete then return false end
  end
  return true
end

---Loads, checks and prepares specs and those that they use.
---@param paths string[]
---@param read_file ReadFile
---@param diagnostics Diagnostics
---@param options? { print_after: string?, verify: boolean? }
---@return Unit[]? units each after those that it uses; nothing after a fault
function pipeline.analyse(paths, read_file, diagnostics, options)
  local specs, named = require("heddle.spec").load_all(paths, read_file, diagnostics)
  if not all_complete(specs) or not all_complete(named) then return nil end
  for _, spec in ipairs(specs) do diagnostics:attempt(require("heddle.front").check, spec, diagnostics) end

  local units, is_named = {}, {}
  for _, spec in ipairs(named) do is_named[spec] = true end
  for position, spec in ipairs(specs) do
    units[position] = { spec = spec, prepared = {}, named = is_named[spec] or false }
    for _, declaration in ipairs(spec.declarations) do
      if declaration.kind == "kernel" and not declaration.broken then
        local ok, prepared = diagnostics:attempt(kernels.prepare, declaration.ir, diagnostics, options)
        if ok and prepared then table.insert(units[position].prepared, prepared) end
      end
    end
  end
  return not diagnostics:failed() and units or nil
end

---`analyse` for specs on disk, with the schedule files beside them.
---@param paths string[]
---@param diagnostics Diagnostics
---@param options? { print_after: string?, verify: boolean? }
---@return Unit[]?
function pipeline.load(paths, diagnostics, options)
  local units = pipeline.analyse(paths, files.read, diagnostics, options)
  for _, unit in ipairs(units or {}) do diagnostics:attempt(schedules.load, unit, diagnostics) end
  return not diagnostics:failed() and units or nil
end

---@param list Prepared[]
---@param define fun(prepared: Prepared, options: GenerateOptions, diagnostics: Diagnostics): Definition[]
---@param options GenerateOptions
---@param diagnostics Diagnostics
---@return Definition[]
local function definitions_of(list, define, options, diagnostics)
  local definitions = {}
  for _, prepared in ipairs(list) do
    local ok, own = diagnostics:attempt(define, prepared, options, diagnostics)
    if ok then ir.append(definitions, own) end
  end
  return definitions
end

---The C file of some of a spec's kernels. One whose schedule is illegal is reported, and left out.
---@param spec Spec
---@param list Prepared[]
---@param options GenerateOptions
---@param diagnostics Diagnostics
---@return string
function pipeline.c(spec, list, options, diagnostics)
  return unit_text.c(spec, definitions_of(list, kernels.c, options, diagnostics), options)
end

---Their CUDA file.
---@param list Prepared[]
---@param options GenerateOptions
---@param diagnostics Diagnostics
---@return string
function pipeline.cuda(list, options, diagnostics)
  return unit_text.cuda(definitions_of(list, kernels.cuda, options, diagnostics), options)
end

---The files of each unit, without the runtime.
---@param units Unit[]
---@param options GenerateOptions
---@param diagnostics Diagnostics
---@return GeneratedFile[]? files nothing after a fault
function pipeline.generate(units, options, diagnostics)
  local generated = {}
  for _, unit in ipairs(units) do
    local spec = unit.spec
    local function add(suffix, comment, contents)
      local file = { name = spec.name .. suffix, text = comment:format(text.banner(spec)) .. contents }
      if options.line_directives then file.text = positions.complete(file.text, file.name) end
      table.insert(generated, file)
    end
    add(".h", "/* %s */\n", require("heddle.emit.api").header(spec))
    add(".c", "/* %s */\n", pipeline.c(spec, unit.prepared, options, diagnostics))
    if options.target ~= "reference" and (not options.back_ends or options.back_ends.cuda) then
      add("_cuda.cu", "/* %s */\n", pipeline.cuda(unit.prepared, options, diagnostics))
    end
    if options.fortran then add("_mod.f90", "! %s\n", require("heddle.emit.fortran").module(spec, diagnostics)) end
  end
  return not diagnostics:failed() and generated or nil
end

return pipeline
