-- The stages from spec files to generated text, in order. Touches no file: specs come through `read_file`, and the
-- output goes back as text. Checking goes on past a fault, with the declarations that it leaves whole.
local positions = require("heddle.emit.positions")
local text = require("heddle.emit.text")

---@class Unit
---@field spec Spec
---@field prepared Prepared[] its kernels
---@field named boolean whether it was asked for, and not only used
---@field schedule_path? string the file of schedules beside it, if there is one

---@class GenerateOptions: PrintOptions, CudaOptions
---@field target "cpu"|"reference" the reference is plain serial C, and comes without CUDA
---@field back_ends? table<string, true> which of generic, avx2, avx512 and cuda to write; by default all
---@field fortran? boolean
---@field line_directives? boolean
---@field random? fun(count: integer): integer asks for random legal plans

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
---@return Unit[]? units each after those that it uses; nothing after a fault
function pipeline.analyse(paths, read_file, diagnostics)
  local specs, named = require("heddle.spec").load_all(paths, read_file, diagnostics)
  if not all_complete(specs) or not all_complete(named) then return nil end
  for _, spec in ipairs(specs) do diagnostics:attempt(require("heddle.front").check, spec, diagnostics) end

  local units, is_named = {}, {}
  for _, spec in ipairs(named) do is_named[spec] = true end
  for position, spec in ipairs(specs) do
    units[position] = { spec = spec, prepared = {}, named = is_named[spec] or false }
    for _, declaration in ipairs(spec.declarations) do
      if declaration.kind == "kernel" and not declaration.broken then
        local ok, prepared = diagnostics:attempt(require("heddle.prepare").kernel, declaration.ir, diagnostics)
        if ok and prepared then table.insert(units[position].prepared, prepared) end
      end
    end
  end
  return not diagnostics:failed() and units or nil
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
    add(".c", "/* %s */\n", require("heddle.emit.source").c(spec, unit.prepared, options))
    if options.target ~= "reference" and (not options.back_ends or options.back_ends.cuda) then
      add("_cuda.cu", "/* %s */\n", require("heddle.emit.cuda").cu(spec, unit.prepared, options))
    end
    if options.fortran then add("_mod.f90", "! %s\n", require("heddle.emit.fortran").module(spec, diagnostics)) end
  end
  return not diagnostics:failed() and generated or nil
end

return pipeline
