-- The passes that a kernel goes through, in order: those that all targets share, and then each target's own.
local blocked_sums = require("heddle.transform.scalar.blocked_sums")
local atomic_updates = require("heddle.transform.kernel.atomic_updates")
local checks = require("heddle.transform.checks")
local conflicts = require("heddle.analysis.conflicts")
local cpu_machines = require("heddle.schedule.machines.cpu")
local driver = require("heddle.lower.driver")
local flatten = require("heddle.transform.scalar.flatten")
local footprint = require("heddle.analysis.footprint")
local hoist_common_loads = require("heddle.transform.scalar.common_loads")
local host_rows = require("heddle.transform.kernel.host_rows")
local index_types = require("heddle.lower.cuda.index_types")
local ir = require("heddle.ir")
local kernel_steps = require("heddle.schedule.kernel")
local multiply_add = require("heddle.transform.scalar.multiply_add")
local narrow_limits = require("heddle.schedule.machines.narrow")
local operands = require("heddle.analysis.operands")
local outline = require("heddle.transform.kernel.outline")
local partition = require("heddle.transform.kernel.partition")
local place = require("heddle.transform.kernel.place")
local private_copies = require("heddle.transform.kernel.private_copies")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local remove_dead_fills = require("heddle.transform.kernel.dead_fills")
local reroll = require("heddle.transform.reroll")
local rotate = require("heddle.transform.kernel.rotate")
local safe_joins = require("heddle.transform.kernel.safe_joins")
local services = require("heddle.lower.driver.services")
local sites = require("heddle.ir.sites")
local types = require("heddle.ir.types")
local uniformity = require("heddle.analysis.uniformity")
local walk = require("heddle.ir.walk")
local wide_bounds = require("heddle.transform.checks.wide_bounds")
local wide_sums = require("heddle.transform.kernel.wide_sums")

local passes = {}

---A kernel on its way through the passes.
---@class Compilation
---@field kernel Kernel
---@field diagnostics Diagnostics
---@field body Stmt[]
---@field operands? ArrayOperand[]
---@field remaining? Remaining[]
---@field prepared? Prepared this and the rest: in a target's passes
---@field target? Target
---@field options? GenerateOptions
---@field scheduler? Scheduler
---@field launches? Launch[]
---@field scheduled? table<Launch, { bodies: { name: string, stmts: Stmt[], outside: Var[]? }[] }>
---@field definitions? Definition[]

---@class Pass
---@field name string
---@field run fun(unit: Compilation)

---@param unit Compilation
---@param rewrite fun(body: Stmt[]): Stmt[]
local function in_launches(unit, rewrite)
  unit.body = walk.map_stmts(unit.body, function(stmt)
    return stmt.launch and ir.with(stmt, { launch = ir.with(stmt.launch, { body = rewrite(stmt.launch.body) }) })
  end)
end

---@param kernel Kernel
local function describe_shapes(kernel)
  for _, array in ipairs(kernel.arrays) do
    for dimension, extent in ipairs(array.extents) do
      local low = array.lows[dimension].var
      if extent.var then extent.var.natural, extent.var.shape = true, true end
      if low then low.shape = true end
    end
  end
end

---@type Pass[]
passes.shared = {
  { name = "front", run = function(unit)
    describe_shapes(unit.kernel)
    unit.body = remove_dead_fills(unit.body)
    -- Whether a local array is shared depends on its place.
    local placed = place.arrays(unit.body)
    conflicts.assignments(placed, unit.diagnostics)
    walk.stmts(placed, function(stmt)
      if stmt.tag == "league" then uniformity.check(stmt, unit.diagnostics) end
    end)
  end },

  { name = "place", run = function(unit)
    unit.body = private_copies(place.arrays(wide_sums(unit.body)), unit.diagnostics)
  end },

  { name = "updates", run = function(unit) unit.body = atomic_updates(unit.body, unit.diagnostics) end },

  { name = "partition", run = function(unit)
    unit.body = partition(safe_joins(unit.body), unit.kernel)
    in_launches(unit, hoist_common_loads)
  end },

  { name = "checks", run = function(unit)
    local facts = footprint.of(wide_bounds(unit.body))
    conflicts.elements(facts, unit.diagnostics)
    unit.operands = operands.of(unit.kernel, facts)
    unit.body, unit.remaining = checks(facts, unit.kernel)
    unit.body = remove_dead_code(unit.body)
  end },

  { name = "multiply_add", run = function(unit) in_launches(unit, multiply_add.contract) end },
}

---@param unit Compilation
local function outline_launches(unit)
  local whole = unit.prepared.whole
  unit.body = outline.driver(unit.body, unit.prepared.outputs, whole.name)
  local only = #unit.body == 1 and unit.body[1].launch
  if only then unit.body = { ir.with(unit.body[1], { launch = ir.with(only, { struct = whole.struct }) }) } end
  unit.launches = outline.launches(unit.body)
end

---@param unit Compilation
local function lower(unit)
  local whole, entries = unit.prepared.whole, {}
  unit.definitions = {}
  for _, launch in ipairs(unit.launches) do
    local definitions = unit.target.lower(launch, unit.scheduled[launch])
    local struct = launch.struct
    table.insert(unit.definitions, { remark = ("%s: %s"):format(sites.line(launch.loc), launch.kind) })
    ir.append(unit.definitions, { struct ~= whole.struct and struct or nil }, definitions)
    entries[launch] = definitions[#definitions].name
  end
  local body = host_rows.redirected(unit.body)
  ir.append(unit.definitions, driver.of(whole, body, entries, unit.target.driver(whole.name)))
end

---The last that happens to a function: its nests become plain loops, its subscripts offsets, and its sums blocked.
---@param definition Definition
---@return Definition
function passes.flattened(definition)
  if definition.members then
    return ir.with(definition, { members = walk.map(definition.members, passes.flattened) })
  end
  if not definition.body then return definition end
  local body = remove_dead_code(definition.body)
  if definition.result == types.status then body = driver.with_checks(body) end
  -- An offset may leave out a stride, which is then dead too.
  body = remove_dead_code(flatten(body, definition.kind))
  return ir.with(definition, { body = blocked_sums(body, nil, nil, definition.kind == "worker") })
end

---@param definition Definition
---@return Definition
local function rerolled(definition)
  for _, machine in ipairs(cpu_machines) do
    if machine.name == definition.isa then
      return ir.with(definition, { body = reroll(definition.body, machine.registers) })
    end
  end
  return definition
end

---@type Pass[]
passes.targeted = {
  { name = "kernel_steps", run = function(unit)
    local target = unit.target.name
    if target == "reference" then return end
    unit.body = kernel_steps(host_rows.apply(unit.body), unit.prepared, target, unit.scheduler)
  end },

  -- The reference exchanges elements, so that it is a test of this.
  { name = "rotate", run = function(unit)
    if unit.target.name ~= "reference" then unit.body = rotate(unit.body) end
  end },

  { name = "services", run = function(unit) unit.body = services.lower(unit.body, unit.target.name == "cuda") end },

  { name = "outline", run = outline_launches },

  { name = "loop_steps", run = function(unit)
    unit.scheduled = {}
    for _, launch in ipairs(unit.launches) do
      unit.scheduled[launch] = unit.target.schedule(launch, unit.scheduler, unit.options)
    end
  end },

  { name = "lower", run = lower },

  { name = "flatten", run = function(unit) unit.definitions = walk.map(unit.definitions, passes.flattened) end },

  -- Only for the CPU: nvcc makes more instructions of a loop that it unrolls than of the statements written out.
  { name = "reroll", run = function(unit)
    if unit.target.name == "cpu" then unit.definitions = walk.map(unit.definitions, rerolled) end
  end },

  { name = "narrow", run = function(unit)
    if unit.target.name == "cuda" then unit.definitions = index_types(unit.definitions, narrow_limits) end
  end },
}

---@type string[]
passes.names = walk.map(ir.append({}, passes.shared, passes.targeted), function(pass) return pass.name end)

return passes
