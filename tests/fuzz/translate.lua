-- The text of a random kernel for one target, and the C that describes it to the harness.
local Case = require("tests.fuzz.grammar.case")
local Dice = require("tests.fuzz.dice")

local translate = {}

-- Two kernels in three get a random plan.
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
  local unit = unit_of(case)
  return {
    [".h"] = header(unit),
    ["_reference.c"] = require("heddle.emit.source").c(unit.spec, unit.prepared, { target = "reference" }),
  }, unit
end

function translate.target(case, way, unit)
  unit = unit or unit_of(case)
  -- With a GPU only the driver of the C file runs.
  local options = { target = "cpu", machine = way.machine, random = not way.cuda and planner(case) or nil }
  return {
    [".c"] = require("heddle.emit.source").c(unit.spec, unit.prepared, options),
    [".cu"] = way.cuda and require("heddle.emit.cuda").cu(unit.spec, unit.prepared, { random = planner(case) }) or nil,
  }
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

function translate.description(case)
  local passed, rows = { "NULL" }, {}
  for position, argument in ipairs(case.arguments) do
    local by_value = not argument.axes and not argument.written
    local axes = argument.axes or { argument.size_of or argument.low_of }
    passed[position + 1] = ("%sa[%d]"):format(by_value and ("*(%s *)"):format(c_type(argument.element)) or "",
      position - (argument.twin and 2 or 1))
    rows[position] = ('  {"%s", %s, "%s", %s, %s, %s},\n'):format(argument.name,
      argument.type and "&" .. argument.type .. "_type" or "NULL", argument.element.scalars,
      not argument.axes and #axes > 0, sizes(case, axes, argument.low_of and Case.low or Case.extent),
      sizes(case, axes, Case.low))
  end
  return ("static hd_status call_%s(void **a) { return (void)a, %s(%s); }\n")
    :format(case.name, case.name, table.concat(passed, ", "))
    .. ("static const parameter of_%s[] = {\n%s  {0}};\n"):format(case.name, table.concat(rows))
end

return translate
