-- A scheduled launch as functions for the CPU: its workers, the joins of what it carries, and its entry.
local carried = require("heddle.lower.openmp.carried")
local entry = require("heddle.lower.openmp.entry")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local printer = require("heddle.ir.printer")
local privatise = require("heddle.transform.loop.privatise")
local walk = require("heddle.ir.walk")
local worker = require("heddle.lower.openmp.worker")

-- In the order of `hd_isa`.
local INSTRUCTION_SETS = { "generic", "avx2", "avx512" }

---Whether a worker is of no more use than the one before it: their code agrees, and no instruction would differ.
---@param candidate Function
---@param earlier Function
---@return boolean
local function repeats(candidate, earlier)
  local differs = walk.any(candidate.body, function(expr)
    local operation = ops.of(expr)
    local is_extension = expr.type.lanes or expr.tag == "call" and operation and operation.extension
    local is_math = operation and operation.needs and operation.needs:find("^hd_math_")
    return is_math or is_extension and (earlier.isa == "generic" or expr.type.bytes > 32)
  end)
  return not differs and printer.text(candidate.body) == printer.text(earlier.body)
end

---@class Lowering
---@field launch Launch
---@field scheduled CpuSchedule
---@field carried? Struct
---@field definitions Definition[]
---@field workspaces Expr[]
local Lowering = {}
Lowering.__index = Lowering

---@param stmts Stmt[]
---@param machine CpuMachine
---@return Function
function Lowering:worker(stmts, machine)
  local fn, workspace = worker.of {
    launch = self.launch, dimensions = self.scheduled.box and self.scheduled.box.dimensions or {},
    carried = self.carried, stmts = stmts, machine = machine,
  }
  table.insert(self.workspaces, workspace)
  return fn
end

---Adds a worker for each instruction set that needs its own. One that is not wanted takes the next narrower.
---@param field "stmts"|"totals" of each body
---@param stem string
---@return Expr list of them by instruction set
function Lowering:workers(field, stem)
  local bodies, by_name, previous = self.scheduled.bodies, {}, nil
  for _, body in ipairs(bodies) do
    local own = self:worker(body[field], body.machine)
    if not (previous and repeats(own, previous)) then
      local comment = field == "stmts" and body.description or "What the scans add up to over a part."
      previous = ir.with(own, { name = stem .. "_" .. body.name, comment = comment })
      table.insert(self.definitions, previous)
    end
    by_name[body.name] = ir.symbol(previous.name)
  end
  local symbols = {}
  for position, name in ipairs(INSTRUCTION_SETS) do
    symbols[position] = by_name[name] or symbols[position - 1] or by_name[bodies[1].name]
  end
  return ir.intrinsic("workers", table.unpack(symbols))
end

---@param sizes Expr[]
---@return Expr
local function greatest(sizes)
  local result, seen = ir.expr(0), { [ir.key(ir.expr(0))] = true }
  for _, size in ipairs(sizes) do
    if not seen[ir.key(size)] then result = ir.call("max", result, size) end
    seen[ir.key(size)] = true
  end
  return result
end

---@param launch Launch
---@param scheduled CpuSchedule
---@return Definition[]
return function(launch, scheduled)
  local struct, shape = carried.struct(launch, scheduled), scheduled.box
  local self = setmetatable({
    launch = launch, scheduled = scheduled, carried = struct, definitions = { struct }, workspaces = {},
  }, Lowering)
  local fields = { { "workers", self:workers("stmts", launch.name) } }
  if scheduled.bodies[1].totals then
    table.insert(fields, { "totals", self:workers("totals", launch.name .. "_totals") })
  end
  for _, join in ipairs { { kind = "reduce", field = "join" }, { kind = "scan", field = "advance" } } do
    local carries = shape and #shape.dimensions > 0 and privatise.select(shape.loop.carries, join.kind) or {}
    if struct and #carries > 0 then
      local name = launch.name .. "_" .. join.field
      table.insert(self.definitions, carried.join(struct, carries, name))
      table.insert(fields, { join.field, ir.symbol(name) })
    end
  end
  table.insert(self.definitions, entry {
    launch = launch, scheduled = scheduled, carried = struct, fields = fields, workspace = greatest(self.workspaces),
  })
  return self.definitions
end
