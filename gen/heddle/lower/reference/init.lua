-- The reference target, which the others are tested against: serial C that runs each launch as it is written, with
-- every access checked and none of the optimising rewrites.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local index_checks = require("heddle.transform.checks.insert")
local ir = require("heddle.ir")
local multiply_add = require("heddle.transform.scalar.multiply_add")
local place = require("heddle.transform.kernel.place")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local sites = require("heddle.ir.sites")
local structs = require("heddle.ir.structs")
local teams = require("heddle.lower.reference.teams")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param stmt Stmt
---@return Stmt?
local function reversed(stmt)
  if stmt.tag ~= "loop" or not stmt.independent or stmt.group then return nil end
  for _, carry in ipairs(stmt.carries or {}) do
    if carry.kind == "scan" then return nil end
  end
  local body = {}
  local ranges = walk.map(stmt.ranges, function(range)
    local turn, count = ir.var(range.var.name .. "_turn"), affine.count(range)
    ir.append(body, ir.let(range.var, ir.add(range.lo, ir.mul(ir.sub(ir.sub(count, 1), turn), range.step))))
    return ir.range(turn, 0, count)
  end)
  return ir.with(stmt, { ranges = ranges, body = ir.append(body, stmt.body) })
end

---Takes the large local arrays of a launch from the queue, since its iterations run one at a time.
---@param stmts Stmt[]
---@param call Var
---@param slot integer
---@return Stmt[]
local function with_local_memory(stmts, call, slot)
  return walk.map_stmts(stmts, function(stmt)
    if stmt.tag ~= "alloc" or place.fits_stack(stmt.buffer) then return nil end
    local memory, bytes = ir.var("memory", types.address), ir.expr(stmt.buffer.element.bytes)
    for _, extent in ipairs(stmt.buffer.extents) do bytes = ir.mul(bytes, extent) end
    slot = slot + 1
    return {
      ir.let(memory, ir.intrinsic("reference_local", call, slot - 1, bytes)),
      ir.when(ir.eq(memory, ir.intrinsic("null")), { ir.perform("return") }),
      ir.stmt("view", { buffer = stmt.buffer, address = memory }),
    }
  end)
end

---@param launch Launch
---@param plan ReferencePlan
---@return Function[]
return function(launch, plan)
  -- What is dead on the other targets goes first, since a mark would keep it.
  local body = walk.map_exprs(multiply_add.separate(remove_dead_code(launch.body)), function(expr)
    if expr.tag ~= "load" then return nil end
    local open = walk.map(expr, function() return ir.yes end)
    return ir.with(expr, { unchecked = launch.kernel .. ": " .. sites.access(expr), open = open })
  end)
  if plan.reverse then body = walk.map_stmts(body, reversed) end
  if plan.instrument and launch.kind ~= "league" then body = plan.instrument(body) end

  local struct = launch.struct
  local call, args = ir.var("call", types.call), ir.var("args", structs.pointer(struct.type))
  local worker = {
    name = launch.name .. "_body", kind = "helper", parameters = { args, ir.var("fault", types.fault) }, body = body,
    launch = launch, arguments = args, bound = {},
  }
  for _, var in ipairs(launch.results) do worker.bound[var] = structs.field(struct, args, var) end
  local entry = {
    name = launch.name .. "_reference", kind = "helper", result = types.status, parameters = { call, args },
    launch = launch, arguments = args, body = {
      ir.perform("invoke", ir.symbol(worker.name), args, structs.get(call, "fault", types.fault)),
      ir.perform("return", ir.symbol("HD_OK")),
    },
  }
  if launch.kind == "league" then
    local member, adapter, start = table.unpack(teams(worker, entry, plan))
    return { ir.with(member, { body = index_checks.in_place(member.body) }), adapter, start }
  end
  worker.body = index_checks.in_place(with_local_memory(body, call, launch.free_slot))
  if effects.of(worker.body).read[call] then
    table.insert(worker.parameters, call)
    table.insert(entry.body[1].operands, ir.expr(call))
  end
  return { worker, entry }
end
