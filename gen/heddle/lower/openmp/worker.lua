-- The workers of a launch: for each instruction set, a function that runs its statements over one part of the box.
local affine = require("heddle.analysis.affine")
local atomics = require("heddle.transform.loop.atomics")
local carried = require("heddle.lower.openmp.carried")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local vector = require("heddle.ir.vector")
local walk = require("heddle.ir.walk")

local worker = {}

local TASK, ARGUMENTS = types.foreign("const hd_task *"), types.foreign("const void *")

---Moves the arrays that are large, or of no fixed size, to the thread's workspace, and aligns those on the stack.
---@param stmts Stmt[]
---@param task Var
---@param machine CpuMachine
---@return Stmt[] stmts, Expr bytes of the workspace
local function with_arrays_placed(stmts, task, machine)
  local definitions, bytes, stack, aligned = nil, ir.expr(0), 0, {}
  local placed = walk.map_stmts(stmts, function(stmt)
    if stmt.tag ~= "alloc" then return nil end
    local buffer = stmt.buffer
    local size = ir.mul(ir.span(buffer), buffer.element.bytes)
    local fixed = ir.integer(size)
    local most = buffer.element.lanes and machine.stack_bytes or machine.stack_array_bytes
    if fixed and fixed <= most and stack + fixed <= machine.stack_bytes then
      stack = stack + fixed
      if fixed < machine.line_bytes then return nil end
      aligned[buffer] = aligned[buffer] or ir.with(buffer, { alignment = machine.line_bytes })
      return ir.declare(aligned[buffer])
    end
    definitions = definitions or effects.definitions(stmts)
    local address = ir.intrinsic("workspace_at", task, bytes)
    local lines = ir.ceil_div(ir.call("max", effects.written_out(size, definitions), 1), machine.line_bytes)
    bytes = affine.normal(ir.add(bytes, ir.mul(lines, machine.line_bytes)))
    return ir.stmt("view", { buffer = buffer, address = address })
  end)
  if not next(aligned) then return placed, bytes end
  return walk.map_exprs(placed, function(expr)
    return aligned[expr.buffer] and ir.load(aligned[expr.buffer], expr, expr)
  end), bytes
end

---A conversion of vectors, in the steps that the machine has instructions for.
---@param cast Expr
---@param machine CpuMachine
---@return Expr
local function converted(cast, machine)
  local type = cast.type --[[@as Vector]]
  local from, to = cast[1].type.element --[[@as Scalar]], type.element
  local is_far_down = types.is_integer(from) and types.is_integer(to) and from.bytes > 2 * to.bytes
  if not (machine.truncates and is_far_down and type.lanes >= 8) then return vector.convert(type, cast[1]) end
  local function signed(bytes) return types.vector(types.signed(bytes), type.lanes) end
  return ir.cast(type, ir.cast(signed(to.bytes), ir.cast(signed(from.bytes), cast[1])))
end

---@class WorkerSource
---@field launch Launch
---@field dimensions Dimension[]
---@field carried? Struct
---@field stmts Stmt[]
---@field machine CpuMachine

---@param source WorkerSource
---@return Function worker without a name
---@return Expr workspace its bytes
function worker.of(source)
  local arguments, task = ir.var("arguments", ARGUMENTS), ir.var("task", TASK)
  local stream, fault = ir.var("stream", types.bool), ir.var("fault", types.fault)
  local stmts = walk.map_exprs(source.stmts, function(expr)
    if expr.operation == "outgrows_cache" then return ir.expr(stream) end
    if expr.operation == "task" then return ir.expr(task) end
    -- Scalar code must round as vectors do, so that no schedule changes a result.
    if expr.tag == "call" and ops.of(expr).approximate and not expr.type.lanes then
      return ir.typed("vector_" .. expr.name, expr.type, table.unpack(expr))
    end
    if expr.tag == "cast" and expr.type.lanes then return converted(expr, source.machine) end
  end)
  local alone = ir.var("alone", types.bool)
  stmts = walk.map_stmts(stmts, function(stmt)
    local plain = atomics.plain(stmt)
    if stmt.pending then
      local operands = { ir.symbol(stmt.place.type.name), stmt.pending }
      stmt = ir.with(ir.set(stmt.place, stmt.value), { operation = "store_combined", operands = operands })
    end
    return plain and ir.when(alone, plain, { stmt })
  end)
  local body = { effects.may_fail(stmts) and ir.perform("take_fault", task) or nil }
  ir.append(body, ir.let(stream, structs.get(task, "stream", types.bool)))
  ir.append(body, ir.let(alone, structs.get(task, "alone", types.bool)))
  for place, dimension in ipairs(source.dimensions) do
    for _, side in ipairs { { dimension.first, "lo" }, { dimension.last, "hi" } } do
      ir.append(body, ir.let(side[1], ir.typed("element", types.i64, structs.get(task, side[2], types.address),
        place - 1)))
    end
  end
  local placed, workspace = with_arrays_placed(stmts, task, source.machine)
  ir.append(body, source.carried and carried.round(source.carried, task, placed) or placed)
  return {
    name = "", kind = "worker", parameters = { arguments, task }, launch = source.launch, arguments = arguments,
    body = body, first = { fault }, isa = source.machine.name,
  }, workspace
end

return worker
