-- What both forms of time tile ask of the stencils of a time loop, and the code that both put round their tiles.
local affine = require("heddle.analysis.affine")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local pauses = require("heddle.transform.time_tile.pauses")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local simplify = require("heddle.transform.scalar.simplify")
local temporaries = require("heddle.transform.fusion.temporaries")
local traffic = require("heddle.analysis.traffic")
local walk = require("heddle.ir.walk")

local stencils = {}

---Ahead of each pass, the host computes the scalars that go from step to step, and the reals that depend on the step,
---which a launch would round otherwise.
---@param time TimeLoop
---@param first Var the pass's first step
---@param count Operand of its steps
---@param most integer
---@return TimeLoop time which loads them
---@return Stmt[] stmts that compute them
function stencils.tabulated(time, first, count, most)
  local step, stmts, stores = time.range.var, {}, {}
  local function is_real(expr) return expr.type.class == "float" end
  local timed = walk.map_stmts(time.timed, function(let)
    if time.carried[let.var] then return {} end
    if not (effects.mentions(let.value, time.carried) or walk.contains(let.value, is_real)) then return nil end
    local name = let.var.name .. "_by_step"
    local values = ir.buffer { name = name, element = let.var.type, space = "local", extents = { most } }
    local element = ir.load(values, { affine.normal(ir.sub(step, first)) })
    table.insert(stmts, ir.declare(values))
    table.insert(stores, ir.set(element, let.var))
    return ir.let(let.var, element)
  end)
  local fill = ir.loop({ ir.range(step, first, ir.add(first, count)) }, ir.append({}, time.timed, stores))
  if stmts[1] or next(time.carried) then ir.append(stmts, (walk.clone { fill })) end
  return ir.with(time, { timed = timed }), stmts
end

---The statements of a turn at one point, in one step.
---@param time TimeLoop
---@param turn Turn
---@param point Operand[]
---@param step Expr
---@param body? Stmt[] in the place of its stencil's
---@return Stmt[]
function stencils.at(time, turn, point, step, body)
  local names = ir.with(turn.memory, { [time.range.var] = step })
  for axis, range in ipairs(turn.stencil.ranges) do names[range.var] = point[axis] end
  return simplify(temporaries.forwarded((walk.clone(ir.append({}, time.timed, body or turn.stencil.body), names))))
end

---@param offsets integer[]
---@return boolean
function stencils.is_centred(offsets)
  for _, offset in ipairs(offsets) do
    if offset ~= 0 then return false end
  end
  return true
end

---@param stencil Stencil
---@return string
function stencils.box_key(stencil)
  return table.concat(walk.map(driver.bounds(ir.loop(stencil.ranges, {})), ir.key), ",")
end

---@param stencil Stencil
---@param name Buffer
---@return boolean whether it stores to an array at every point, and reads none of it
function stencils.overwrites(stencil, name)
  local facts = effects.of(stencil.body)
  for _, stmt in ipairs(stencil.body) do
    if stmt.tag == "store" and stmt.place.buffer == name then return not facts.read[name] end
  end
  return false
end

---@param time TimeLoop
---@return integer how many stencils of a period cover the grid
function stencils.sweeps(time)
  local sweeps = 0
  for _, turn in ipairs(time.turns) do sweeps = sweeps + (next(turn.stencil.is_flat) and 0 or 1) end
  return sweeps
end

---The bytes that the arrays of a step hold for each point.
---@param time TimeLoop
---@return integer
function stencils.point_bytes(time)
  local bytes, seen = 0, {}
  for _, turn in ipairs(time.turns) do
    for _, access in ipairs(next(turn.stencil.is_flat) and {} or turn.stencil.accesses) do
      local buffer = turn.memory[access.place.buffer] or access.place.buffer
      local key = buffer.id .. traffic.component(access.place)
      if access.offsets and not seen[key] then seen[key], bytes = true, bytes + buffer.element.bytes end
    end
  end
  return bytes
end

---The least or the greatest of some bounds.
---@param name "min"|"max"
---@param bounds Expr[]
---@param definitions Definitions
---@return Expr
function stencils.extreme(name, bounds, definitions)
  local kept, result = {}, nil
  for _, bound in ipairs(bounds) do
    local position, gap = #kept + 1, nil
    for at, other in ipairs(kept) do
      local difference = affine.difference(bound, other, definitions)
      if difference then position, gap = at, difference end
    end
    if not gap or (gap < 0) == (name == "min") then kept[position] = bound end
  end
  for _, bound in ipairs(kept) do result = result and ir.call(name, result, bound) or bound end
  return result
end

---What takes a time loop's place: passes of several steps, and then the loop itself for the steps that are left. Where
---it has pauses, that is repeated for the stretch up to each.
---@param time TimeLoop
---@param fewest integer steps, below which there are no passes
---@param passes fun(next_step: Var, left: Expr): Stmt[]
---@param instead Stmt[] what runs if no pass has
---@param may_pay? Expr without which the loop stays in one piece
---@return Stmt[]
function stencils.replacement(time, fewest, passes, instead, may_pay)
  local range, loop = time.range, time.spot.block[time.spot.position]
  local next_step, pause = ir.var("next_" .. range.var.name), ir.var("pause")
  local stop = time.pauses and ir.expr(pause) or range.hi
  local has_steps = ir.le(ir.add(next_step, fewest), stop)
  local tiled = ir.when(has_steps, ir.append({}, time.prelude, passes(next_step, ir.sub(stop, next_step))))
  local last = time.pauses and ir.call("min", ir.add(pause, 1), range.hi) or range.hi
  local stmts = ir.append(remove_dead_code { tiled }, instead[1] and ir.when(ir.eq(next_step, range.lo), instead) or {},
    ir.with(loop, { ranges = { ir.range(range.var, next_step, last) }, tiled = true }))
  if time.pauses then
    local body = ir.append({ ir.let(pause, ir.select(may_pay or ir.yes, next_step, range.hi)) },
      pauses.search(time.pauses, range, pause), stmts, ir.set(next_step, last))
    stmts = { ir.stmt("while", { condition = ir.lt(next_step, range.hi), body = body }) }
  end
  return ir.append({ ir.let(next_step, range.lo) }, stmts)
end

return stencils
