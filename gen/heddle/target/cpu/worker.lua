-- The workers of a launch: for each instruction set, a function that runs the plan over one part of the box.
local affine = require("heddle.analysis.affine")
local carried = require("heddle.target.cpu.carried")
local effects = require("heddle.ir.effects")
local interleave = require("heddle.transform.vector.interleave")
local ir = require("heddle.ir")
local machines = require("heddle.target.cpu.machines")
local ops = require("heddle.ir.ops")
local Planner = require("heddle.target.cpu.planner")
local prefetch = require("heddle.target.cpu.prefetch")
local share = require("heddle.target.cpu.share")
local simplify = require("heddle.transform.scalar.simplify")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local vector = require("heddle.ir.vector")
local walk = require("heddle.ir.walk")

local worker = {}

---@class Worker: Function
---@field section string an instruction set, or "checked"
---@field workspace Expr bytes
---@field vector_bytes integer of its widest vector
---@field math boolean whether it needs hd_simd_math.h
---@field checked_out? boolean whether `HD_CHECKED` builds leave it out

local SMALL_LOOP, LOOP_OVER_REGISTERS, MOST_REGISTER_BYTES, MOST_TRIPS = 200, 1500, 2048, 16
local FEWEST_SUMS, FEWEST_TRIPS, LARGEST_TILE = 8, 12, 24

---Whether a loop's index picks elements of a local array that is small enough for registers.
---@param loop Stmt
---@return boolean
local function indexes_registers(loop)
  local indices, found = {}, false
  for _, range in ipairs(loop.ranges) do indices[range.var] = (affine.trips(range) or 0) <= MOST_TRIPS or nil end
  walk.exprs(loop.body, function(expr)
    local span = expr.buffer and expr.buffer.space == "local" and ir.integer(ir.span(expr.buffer))
    if not span or span * expr.buffer.element.bytes > MOST_REGISTER_BYTES then return end
    found = found or effects.mentions(expr, indices)
  end)
  return found or false
end

---Marks the loop of a register tile for unrolling: its own test and steps take slots that the arithmetic needs.
---@param loop Stmt
---@return Stmt?
local function with_unrolling(loop)
  if loop.tag ~= "loop" or #loop.ranges ~= 1 or #loop.body > LARGEST_TILE then return nil end
  -- gcc warns of a pragma that it cannot attach, as happens where the loop's test has branches of its own.
  if #loop.ranges[1].hi > 0 or (affine.trips(loop.ranges[1]) or FEWEST_TRIPS) < FEWEST_TRIPS then return nil end
  local sums = 0
  for _, stmt in ipairs(loop.body) do
    if stmt.tag ~= "let" and stmt.tag ~= "assign" then return nil end
    sums = sums + (stmt.tag == "assign" and stmt.value.name == "madd" and stmt.value.type.lanes and 1 or 0)
  end
  return sums >= FEWEST_SUMS and ir.with(loop, { hint = "HD_UNROLL_BY_4" }) or nil
end

---Moves the arrays that are large, or of no fixed size, to the thread's workspace.
---@param stmts Stmt[]
---@return Stmt[] stmts, Expr bytes
local function place_arrays(stmts)
  local definitions, bytes, stack = effects.definitions(stmts), ir.expr(0), 0
  return walk.map_stmts(stmts, function(stmt)
    if stmt.tag ~= "alloc" then return nil end
    local size = ir.mul(ir.span(stmt.buffer), stmt.buffer.element.bytes)
    local fixed = ir.integer(size)
    if fixed and fixed <= machines.stack_array_bytes and stack + fixed <= 4 * machines.stack_array_bytes then
      stack = stack + fixed
      stmt.buffer.alignment = fixed >= machines.line_bytes and machines.line_bytes or nil
      return nil
    end
    local address = ir.native(types.address, "hd_workspace_at(task, %s)", bytes)
    local lines = ir.ceil_div(ir.call("max", effects.written_out(size, definitions), 1), machines.line_bytes)
    bytes = affine.normal(ir.add(bytes, ir.mul(lines, machines.line_bytes)))
    return ir.stmt("view", { buffer = stmt.buffer, address = address })
  end), bytes
end

---Whether any access is checked in place under `HD_CHECKED`.
---@param stmts Stmt[]
---@return boolean
function worker.has_checks(stmts)
  local found = false
  walk.exprs(stmts, function(expr) found = found or expr.unchecked ~= nil end)
  return found
end

---@param launch Launch
---@param plan CpuPlan
---@param stmts Stmt[] the plan's body or its totals
---@param machine? Machine absent for the scalar worker of `HD_CHECKED` builds
---@return Worker
function worker.of(launch, plan, stmts, machine)
  local stream = ir.var("stream", types.bool)
  local planner = Planner.new {
    machine = machine or machines.all[1], random = plan.random, scalar = not machine,
    choices = machine and plan.choices[machine.name] or {}, stream = ir.expr(stream),
    written_only = plan.written_only,
  }
  local body = { ir.let(stream, ir.native(types.bool, "task->stream")) }
  for place, dimension in ipairs(plan.dimensions) do
    ir.append(body, ir.let(dimension.first, ir.native(types.i64, ("task->lo[%d]"):format(place - 1))),
      ir.let(dimension.last, ir.native(types.i64, ("task->hi[%d]"):format(place - 1))))
  end
  ir.append(body, carried.round(launch, plan, planner:lower(stmts)))
  local vector_bytes, has_math = 0, false
  walk.exprs(body, function(expr)
    vector_bytes = math.max(vector_bytes, expr.type.lanes and expr.type.bytes or 0)
    has_math = has_math or expr.tag == "call" and ops.of(expr).approximate or false
  end)
  if vector_bytes > 0 then
    body = unroll.small(unroll.small(body, SMALL_LOOP), LOOP_OVER_REGISTERS, indexes_registers)
  end
  body = share(interleave(simplify(body)))
  if planner.machine.streams then body = walk.map_stmts(prefetch.after_groups(body), with_unrolling) end
  -- Scalar code must round as vectors do, so that no schedule changes a result.
  body = walk.map_exprs(body, function(expr)
    if expr.tag == "call" and ops.of(expr).approximate and not expr.type.lanes then
      return ir.typed("vector_" .. expr.name, expr.type, table.unpack(expr))
    end
    if expr.tag == "cast" and expr.type.lanes then return vector.convert(expr.type --[[@as Vector]], expr[1]) end
    return machine and expr.unchecked and ir.with(expr, { unchecked = false }) or nil
  end)
  local placed, workspace = place_arrays(body)
  local preamble = carried.preamble(launch, plan)
  if worker.has_checks(body) or walk.find(body, function(stmt) return stmt.tag == "check" end) then
    preamble[#preamble + 1] = "hd_fault *const fault HD_IGNORED = task->fault;"
  end
  return {
    name = "", prefix = "HD_TARGET static void", parameters = { "const void *arguments", "const hd_task *task" },
    unpacking = ("const %s *const args = arguments;"):format(launch.struct.type.c), reserved = { "args" },
    preamble = preamble, launch = launch, arguments = "args->", body = placed,
    section = machine and machine.name or "checked", workspace = workspace, vector_bytes = vector_bytes,
    math = has_math,
  }
end

return worker
