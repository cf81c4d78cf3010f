-- The entry of a launch on the CPU: describes the loop to the runtime, which runs a worker on one thread or many.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local carried = require("heddle.target.cpu.carried")
local cost = require("heddle.target.cpu.cost")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local Planner = require("heddle.target.cpu.planner")
local privatise = require("heddle.transform.loop.privatise")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param value number
---@return Expr
local function rounded(value)
  return ir.const(types.f64, tonumber((("%.2g"):format(value):gsub(",", "."))) --[[@as number]])
end

---What one index of the box costs: the plan's estimate, with the lengths that the call gives for those it assumed.
---@param plan CpuPlan
---@return Expr cost, boolean uneven whether it varies from index to index
local function cost_of_index(plan)
  local widest, shared = plan.machines[#plan.machines], {}
  local planner, loop = Planner.new { machine = widest }, plan.loop --[[@as Stmt]]
  local each, declared, uneven = planner.trips(loop), effects.of({ loop }).declared, false
  local estimate, lengths = plan.choices[widest.name][loop].cost, nil
  for _, dimension in ipairs(plan.dimensions) do
    estimate, shared[dimension.position] = estimate / math.max(each[dimension.position], 1), true
  end
  local function correct(range, assumed)
    if affine.trips(range) then return end
    local count = affine.count(range)
    if effects.mentions(count, declared) or not effects.harmless(count) then
      uneven = uneven or not (range.hi.var and range.hi.var.span_width)
      return
    end
    count = ir.cast(types.f64, ir.add(count, 1))
    estimate, lengths = estimate / assumed, lengths and ir.mul(lengths, count) or count
  end
  for position, range in ipairs(loop.ranges) do
    if not shared[position] then correct(range, each[position]) end
  end
  local function descend(stmts)
    local heaviest, most = nil, 0
    walk.stmts(stmts, function(stmt)
      uneven = uneven or stmt.tag == "while"
        or stmt.tag == "if" and not stmt.partial and walk.find(stmt.yes, function(inner) return inner.ranges end) ~= nil
      local work = stmt.tag == "loop" and cost.iteration(stmt, planner:plain_cost { stmt }) or 0
      if work > most then heaviest, most = stmt, work end
      return stmt.tag ~= "loop"
    end)
    if not heaviest then return end
    for position, assumed in ipairs((planner.trips(heaviest))) do correct(heaviest.ranges[position], assumed) end
    descend(heaviest.body)
  end
  descend(loop.body)
  return lengths and ir.mul(rounded(estimate), lengths) or rounded(estimate), uneven
end

---@param a integer
---@param b integer
---@return integer
local function common_multiple(a, b)
  local multiple = a
  while multiple % b ~= 0 do multiple = multiple + a end
  return multiple
end

---The fields of an `hd_loop` that say how its box is shared out.
---@param plan CpuPlan
---@return string[]
local function box_fields(plan)
  local grains, order, place_of, bytes, counted = {}, {}, {}, 0, {}
  for place, dimension in ipairs(plan.dimensions) do
    grains[place], place_of[dimension.position] = 1, place - 1
    for _, machine in ipairs(plan.machines) do
      local grain = plan.choices[machine.name][plan.loop].grain
      grains[place] = common_multiple(grains[place], grain and grain[dimension.position] or 1)
    end
  end
  local widest = plan.choices[plan.machines[#plan.machines].name][plan.loop]
  for _, position in ipairs(widest.order) do order[#order + 1] = place_of[position] end
  for _, access in ipairs(accesses.of(plan.loop.body)) do
    local buffer = access.place.buffer
    if buffer.space == "argument" and not counted[buffer] then
      counted[buffer], bytes = true, bytes + buffer.element.bytes
    end
  end
  if walk.find(plan.loop.body, function(stmt) return stmt.tag == "loop" end) then bytes = 0 end
  return {
    (".rank = %d"):format(#grains), (".order = {%s}"):format(table.concat(order, ", ")),
    (".grain = {%s}"):format(table.concat(grains, ", ")), (".bytes_per_index = %d"):format(bytes),
  }
end

---Extends the innermost dimension over those outside it, for as long as they go on where it ends.
---@param plan CpuPlan
---@param place integer
---@return Stmt[]
local function join_rows(plan, place)
  local dimension, last = plan.dimensions[place], #plan.dimensions - 1
  if not (dimension and dimension.joins) then return {} end
  local length = ir.native(types.i64, ("hd_box_length(&box, %d)"):format(last))
  local join = ir.line(("hd_box_join(&box, %d, %d);"):format(place - 1, last))
  local joins = walk.substitute(dimension.joins, { [plan.length] = length })
  return { ir.when(joins, ir.append({ join }, join_rows(plan, place - 1))) }
end

---@param launch Launch
---@param plan CpuPlan
---@param fields string[] of the `hd_loop`: its workers and joins
---@param workspace Expr bytes for each thread
---@return Function
return function(launch, plan, fields, workspace)
  local body, bound, parts = {}, {}, carried.parts(launch, plan)
  local index_cost = ir.const(types.f64, 0)
  if #plan.dimensions > 0 then
    local uneven
    index_cost, uneven = cost_of_index(plan)
    ir.append(fields, box_fields(plan), uneven and { ".uneven = true" } or {})
  end
  local own, given = carried.fields(launch, parts, "carried.", bound), carried.fields(launch, parts, "args->", bound)
  local shared = #parts > 0 and #plan.dimensions > 0
  if #parts > 0 then
    fields[#fields + 1] = (".carried_bytes = sizeof(struct %s_carried)"):format(launch.name)
    ir.append(body, ir.line(("struct %s_carried carried%s;"):format(launch.name, shared and ", identity" or "")))
    ir.append(body, carried.copy(parts, own, given))
    if shared then
      ir.append(body, privatise.reset(plan.loop.carries, carried.fields(launch, parts, "identity.", bound)))
    end
  end
  table.insert(body, 1, ir.line(("static const hd_loop loop = {%s};"):format(table.concat(fields, ", "))))
  ir.append(body, ir.line(#plan.dimensions > 0 and "hd_box box;" or "static const hd_box box;"))
  for place, dimension in ipairs(plan.dimensions) do
    local range = dimension.whole
    ir.append(body, ir.line(("hd_box_set(&box, %d, %%s, %%s, %%s);"):format(place - 1), range.lo, range.hi, range.step))
  end
  ir.append(body, join_rows(plan, #plan.dimensions - 1))
  local run = ("hd_run(call, &loop, args, &box, %%s, %%s, %s, %s)"):format(#parts > 0 and "&carried" or "NULL",
    shared and "&identity" or "NULL")
  if #parts == 0 then
    ir.append(body, ir.line("return " .. run .. ";", index_cost, workspace))
  else
    ir.append(body, ir.line("HD_TRY(" .. run .. ");", index_cost, workspace), carried.copy(parts, given, own),
      ir.line("return HD_OK;"))
  end
  return {
    name = launch.name .. "_cpu", prefix = "static inline hd_status", body = body, bound = bound, launch = launch,
    arguments = "args->", parameters = { "hd_call *call", launch.struct.type.c .. " *args" },
    reserved = { "loop", "box", "carried", "identity" },
  }
end
