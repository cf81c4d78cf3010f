-- The entry of a launch on the CPU: describes the loop to the runtime, which runs a worker on one thread or many.
local accesses = require("heddle.analysis.accesses")
local carried = require("heddle.lower.openmp.carried")
local ir = require("heddle.ir")
local privatise = require("heddle.transform.loop.privatise")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local LOOP, BOX = types.foreign("hd_loop"), types.foreign("hd_box")

---@param a integer
---@param b integer
---@return integer
local function common_multiple(a, b)
  local multiple = a
  while multiple % b ~= 0 do multiple = multiple + a end
  return multiple
end

---@param values integer[]
---@return Expr
local function list_of(values)
  return ir.typed("list", types.address, table.unpack(values))
end

---The bytes of array elements that one iteration touches; 0 when loops inside make that unknown.
---@param body Stmt[]
---@return integer
local function bytes_per_index(body)
  if walk.find(body, function(stmt) return stmt.tag == "loop" end) then return 0 end
  local bytes, counted = 0, {}
  for _, access in ipairs(accesses.of(body)) do
    local buffer = access.place.buffer
    if buffer.space == "argument" and not counted[buffer] then
      counted[buffer], bytes = true, bytes + buffer.element.bytes
    end
  end
  return bytes
end

---The fields of an `hd_loop` that say how its box is cut. Every instruction set has its grain, and the widest its
---order.
---@param scheduled CpuSchedule
---@return [string, Operand][]
local function cut_fields(scheduled)
  local dimensions, grains, order, rank_of = scheduled.box.dimensions, {}, {}, {}
  for place, dimension in ipairs(dimensions) do
    grains[place], order[place] = 1, place - 1
    for _, body in ipairs(scheduled.bodies) do
      grains[place] = common_multiple(grains[place], body.cuts and body.cuts.grains[dimension.whole.var.name] or 1)
    end
  end
  local cuts = scheduled.bodies[#scheduled.bodies].cuts
  for rank, name in ipairs(cuts and cuts.order or {}) do rank_of[name] = rank_of[name] or rank end
  local function key(place) return (rank_of[dimensions[place + 1].whole.var.name] or 1000) * #order + place end
  table.sort(order, function(a, b) return key(a) < key(b) end)
  local fields = cuts and cuts.part_size and { { "part_size", cuts.part_size } } or {}
  return ir.append(fields, {
    { "rank", #dimensions }, { "order", list_of(order) }, { "grain", list_of(grains) },
    { "bytes_per_index", bytes_per_index(scheduled.box.loop.body) },
  })
end

---Extends the innermost dimension over those outside it, for as long as they go on where it ends.
---@param shape Box
---@param var Var the runtime's box
---@param place integer
---@return Stmt[]
local function join_rows(shape, var, place)
  local dimension, last = shape.dimensions[place], #shape.dimensions - 1
  if not (dimension and dimension.joins) then return {} end
  local joins = walk.substitute(dimension.joins, { [shape.length] = ir.intrinsic("box_length", var, last) })
  return {
    ir.when(joins, ir.append({ ir.perform("join_box", var, place - 1, last) }, join_rows(shape, var, place - 1))),
  }
end

---Declares a struct of carried values: on the stack, or in the call's memory if it is large.
---@param fn Function gets the declaration
---@param struct Struct
---@param name "total"|"identity"
---@param machine CpuMachine
---@return Substitution fields
---@return Expr address
local function declare_carried(fn, struct, name, machine)
  local bytes = 0
  for _, part in ipairs(struct.fields) do
    bytes = bytes + (part.type or part.element).bytes * (part.extents and ir.integer(ir.span(part --[[@as Buffer]]))
      or 1)
  end
  local is_large = bytes > machine.stack_array_bytes // 2
  local holder = ir.var(name, is_large and structs.pointer(struct.type) or struct.type)
  if is_large then
    local memory, size = ir.var(name .. "_memory", types.address), ir.intrinsic("sizeof", ir.symbol(struct.type.c))
    ir.append(fn.body, ir.let(memory), ir.perform("reserve", ir.symbol("HD_SLOT_" .. name:upper()), size, memory),
      ir.let(holder, memory))
  else
    ir.append(fn.body, ir.let(holder))
  end
  table.insert(fn.first, holder)
  return carried.fields(struct.fields, struct, holder, fn.bound), is_large and ir.expr(holder)
    or ir.intrinsic("pointer_to", holder)
end

---@class EntrySource
---@field launch Launch
---@field scheduled CpuSchedule
---@field carried? Struct
---@field fields [string, Operand][] of the `hd_loop`: its workers and joins
---@field workspace Expr bytes for each thread

---Declares the `hd_loop` and the `hd_box`.
---@param stmts Stmt[]
---@param source EntrySource
---@return Var loop, Var box
local function describe(stmts, source)
  local scheduled, fields, loop, box = source.scheduled, source.fields, ir.var("loop", LOOP), ir.var("box", BOX)
  local dimensions = scheduled.box and scheduled.box.dimensions or {}
  if #dimensions > 0 then ir.append(fields, cut_fields(scheduled)) end
  if #dimensions > 0 and scheduled.box.owners > 0 then table.insert(fields, { "owners", scheduled.box.owners }) end
  if scheduled.balance then table.insert(fields, { "uneven", ir.yes }) end
  if scheduled.balance == "timed" then
    local pace = ir.var("pace", types.foreign("hd_pace"))
    ir.append(stmts, ir.with(ir.let(pace), { static = true }))
    table.insert(fields, { "pace", ir.intrinsic("pointer_to", pace) })
  end
  local slicing = #dimensions > 0 and scheduled.slicing
  if slicing then ir.append(fields, { { "slice_below", slicing.below }, { "partial_bytes", slicing.bytes } }) end
  if source.carried then
    table.insert(fields, { "carried_bytes", ir.intrinsic("sizeof", ir.symbol(source.carried.type.c)) })
  end
  ir.append(stmts, ir.with(ir.let(loop, structs.initialiser(LOOP, fields)), { static = true }))
  ir.append(stmts, ir.with(ir.let(box), { static = #dimensions == 0 }))
  for place, dimension in ipairs(dimensions) do
    ir.append(stmts, ir.perform("set_box", box, place - 1, dimension.whole.lo, dimension.whole.hi,
      dimension.whole.step))
  end
  if slicing then ir.append(stmts, ir.perform("assign", structs.get(box, "terms"), slicing.terms)) end
  ir.append(stmts, #dimensions > 1 and join_rows(scheduled.box, box, #dimensions - 1) or {})
  return loop, box
end

---@param source EntrySource
---@return Function
return function(source)
  local launch, scheduled, struct = source.launch, source.scheduled, source.carried
  local call, args = ir.var("call", types.call), ir.var("args", structs.pointer(launch.struct.type))
  local fn = {
    name = launch.name .. "_cpu", kind = "inline", result = types.status, parameters = { call, args }, body = {},
    launch = launch, arguments = args, bound = {}, first = {}, comment = scheduled.description,
  }
  local loop, box = describe(fn.body, source)
  local function run(total, identity)
    local null = ir.intrinsic("null")
    return ir.intrinsic("run_loop", loop, args, box, scheduled.cost, source.workspace, total or null, identity or null)
  end
  if not struct then
    ir.append(fn.body, ir.perform("return", run()))
    return fn
  end
  local machine, given = scheduled.bodies[1].machine, carried.fields(struct.fields, launch.struct, args, fn.bound)
  local own, total = declare_carried(fn, struct, "total", machine)
  local reset, identity = {}, nil
  if scheduled.box and #scheduled.box.dimensions > 0 then
    local fields
    fields, identity = declare_carried(fn, struct, "identity", machine)
    reset = privatise.reset(scheduled.box.loop.carries, fields)
  end
  ir.append(fn.body, carried.copy(struct.fields, own, given), reset, ir.perform("try", run(total, identity)),
    carried.copy(struct.fields, given, own), ir.perform("return", ir.symbol("HD_OK")))
  return fn
end
