-- The text of a random kernel for one target, and the C that describes it to the harness.
local Case = require("tests.fuzz.grammar.case")
local Dice = require("tests.fuzz.dice")

local translate = {}

-- Two kernels in three get a random schedule.
local function planner(case)
  local dice = Dice.new(case.plan or case.seed)
  return (case.plan or case.seed) % 3 > 0 and function(count) return dice:roll(count) end or nil
end

local function unit_of(case)
  local diagnostics = require("heddle.diagnostics").new()
  local units = require("heddle.pipeline").analyse({ case.name .. ".lua" }, function() return case.spec end,
    diagnostics)
  return units and units[1] or error("refused: " .. diagnostics:render(), 0)
end

-- The wrappers of the array types are not needed, and would take longer to compile than the kernel.
local function header(unit)
  return (require("heddle.emit.api").header(unit.spec):gsub("\nHD_WRAPPER[^{]*%b{}", ""))
end

function translate.reference(case)
  local pipeline, diagnostics = require("heddle.pipeline"), require("heddle.diagnostics").new()
  local unit = unit_of(case)
  case.description = translate.description(case, unit)
  return {
    [".h"] = header(unit),
    ["_reference.c"] = pipeline.c(unit.spec, unit.prepared, { target = "reference" }, diagnostics),
  }, unit
end

function translate.target(case, way, unit)
  local pipeline, diagnostics = require("heddle.pipeline"), require("heddle.diagnostics").new()
  unit = unit or unit_of(case)
  -- With a GPU only the driver of the C file runs.
  local back_ends = way.machine and { [way.machine] = true, cuda = way.cuda and true }
  local options = { target = "cpu", back_ends = back_ends, random = not way.cuda and planner(case) or nil }
  return {
    [".c"] = pipeline.c(unit.spec, unit.prepared, options, diagnostics),
    [".cu"] = way.cuda and pipeline.cuda(unit.prepared, { random = planner(case) }, diagnostics) or nil,
  }
end

-- Goes only as far as the steps on the whole kernel, and gives nothing.
function translate.kernel_steps(case, way)
  local prepared, options = unit_of(case).prepared[1], { random = planner(case) }
  local scheduler = require("heddle.schedule.scheduler").new(prepared, options, require("heddle.diagnostics").new())
  local body = require("heddle.transform.kernel.host_rows").apply(prepared.body)
  require("heddle.schedule.kernel")(body, prepared, way.cuda and "cuda" or "cpu", scheduler)
end

local function sizes(case, axes, size)
  local calls = {}
  for call = 1, case.calls do
    local list = {}
    for dimension, axis in ipairs(axes) do list[dimension] = size(axis, call) end
    calls[call] = "{" .. (list[1] and table.concat(list, ", ") or "0") .. "}"
  end
  return "{" .. table.concat(calls, ", ") .. "}"
end

local function c_type(element)
  local integer = element.integer and ("%sint%d_t"):format(element.unsigned and "u" or "", element.bits)
  return integer or element.real and "hd_" .. element.name or ({ f32 = "float", f64 = "double" })[element.name]
    or "bool"
end

-- The arguments of a kernel that have a second name get one array for both, if the generator allows it.
local function holder_of(argument, unit)
  for _, array in ipairs(argument.twin and unit.prepared[1].kernel.arrays or {}) do
    for other in pairs(array.name == argument.name and array.twins or {}) do
      if other.name == argument.twin.name then return argument.twin end
    end
  end
  return argument
end

local function call_text(case, unit)
  local pointers, passed, members = {}, { "q" }, {}
  for position, argument in ipairs(case.arguments) do pointers[argument] = ("a[%d]"):format(position - 1) end
  for _, argument in ipairs(case.arguments) do
    local pointer = pointers[holder_of(argument, unit)]
    local value = ("*(%s *)%s"):format(argument.type or c_type(argument.element), pointer)
    if argument.member then
      table.insert(members, value)
    else
      table.insert(passed, (argument.axes or argument.written) and pointer or value)
    end
  end
  if case.bundle then table.insert(passed, ("&(%s){%s}"):format(case.bundle, table.concat(members, ", "))) end
  return ("static hd_status call_%s(hd_queue *q, void **a) { return (void)a, %s(%s); }\n")
    :format(case.name, case.name, table.concat(passed, ", "))
end

function translate.description(case, unit)
  local rows = {}
  for position, argument in ipairs(case.arguments) do
    local axes = argument.axes or { argument.size_of or argument.low_of }
    rows[position] = ('  {"%s", %s, "%s", %s, %s, %s, %s},\n'):format(argument.name,
      argument.type and "&" .. argument.type .. "_type" or "NULL", argument.element.scalars, argument.ragged or false,
      not argument.axes and #axes > 0, sizes(case, axes, argument.low_of and Case.low or Case.extent),
      sizes(case, axes, Case.low))
  end
  return ("%sstatic const parameter of_%s[] = {\n%s  {0}};\n"):format(call_text(case, unit), case.name,
    table.concat(rows))
end

function translate.trial(case)
  return ('  {"%s", %d, %s, %s, call_%s, of_%s},\n')
    :format(case.name, case.seed, case.has_nans or false, case.failure or "HD_OK", case.name, case.name)
end

return translate
