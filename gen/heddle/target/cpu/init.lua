-- The CPU target: OpenMP threads, and explicit vectors for each instruction set.
local c = require("heddle.emit.c")
local carried = require("heddle.target.cpu.carried")
local entry = require("heddle.target.cpu.entry")
local ir = require("heddle.ir")
local machines = require("heddle.target.cpu.machines")
local privatise = require("heddle.transform.loop.privatise")
local walk = require("heddle.ir.walk")
local worker = require("heddle.target.cpu.worker")

local flattened = require("heddle.pipeline.passes").flattened
local cpu = { plan = require("heddle.target.cpu.plan") }

---Whether a worker is of no more use than the one before it: their texts agree, and no instruction would differ.
---@param candidate Worker
---@param earlier Worker
---@return boolean
local function repeats(candidate, earlier)
  if candidate.math or candidate.vector_bytes ~= earlier.vector_bytes then return false end
  local text = c.fn(flattened(candidate))
  return text == c.fn(flattened(ir.with(earlier, { name = "" })))
    and (earlier.section ~= "generic" or not (candidate.vector_bytes > 0 or text:find("hd_madd") or text:find("fma")))
end

---Appends the workers for some statements.
---@param functions Function[]
---@param launch Launch
---@param plan CpuPlan
---@param stmts Stmt[]
---@param stem string
---@return string table the C initialiser that lists them by instruction set
local function add_workers(functions, launch, plan, stmts, stem)
  local names, checks, previous = {}, worker.has_checks(stmts), nil
  for _, machine in ipairs(plan.machines) do
    local own = worker.of(launch, plan, stmts, machine)
    if not (previous and repeats(own, previous)) then
      previous = ir.with(own, { name = stem .. "_" .. machine.name, checked_out = checks })
      functions[#functions + 1] = previous
    end
    names[#names + 1] = previous.name
  end
  for position = #names + 1, #machines.all do names[position] = previous.name end
  if not checks then return ("HD_WORKERS(%s)"):format(table.concat(names, ", ")) end
  functions[#functions + 1] = ir.with(worker.of(launch, plan, stmts), { name = stem .. "_checked" })
  return ("HD_WORKERS_OR_CHECKED(%s, %s_checked)"):format(table.concat(names, ", "), stem)
end

---@param launch Launch
---@param plan CpuPlan
---@return Function[]
function cpu.lower(launch, plan)
  local functions = {}
  local fields = { ".workers = " .. add_workers(functions, launch, plan, plan.body, launch.name) }
  if plan.totals then
    fields[#fields + 1] = ".totals = " .. add_workers(functions, launch, plan, plan.totals, launch.name .. "_totals")
  end
  local workspace, seen = ir.expr(0), { [ir.key(ir.expr(0))] = true }
  for _, fn in ipairs(functions) do
    if not seen[ir.key(fn.workspace)] then workspace = ir.call("max", workspace, fn.workspace) end
    seen[ir.key(fn.workspace)] = true
  end
  for _, join in ipairs(#plan.dimensions > 0 and { { "reduce", "join" }, { "scan", "advance" } } or {}) do
    local carries = privatise.select(plan.loop.carries, join[1])
    if #carries > 0 then
      functions[#functions + 1] = carried.join(launch, carries, launch.name .. "_" .. join[2])
      fields[#fields + 1] = (".%s = %s"):format(join[2], functions[#functions].name)
    end
  end
  functions[1].definitions = carried.definition(launch, plan)
  return ir.append(functions, { entry(launch, plan, fields, workspace) })
end

---@param functions Worker[] of a whole file
---@return string[]
function cpu.includes(functions)
  local has_math, has_groups
  for _, fn in ipairs(functions) do
    has_math = has_math or fn.math
    has_groups = has_groups or walk.find(fn.body, function(stmt) return (stmt.operation or ""):find("_group") end)
  end
  return ir.append({ "hd_cpu.h" }, { has_math and "hd_cpu_math.h" or nil },
    { has_groups and "hd_simd_groups.h" or nil })
end

return cpu
