-- Horizontal fusion: a row of small loops becomes one launch, in which each chain of dependent loops has a thread of
-- the CPU, or a team of the GPU, to itself. Large calls still take the loops one at a time, rolled up where they are
-- alike, so neither version grows with the number of arrays.
local affine = require("heddle.analysis.affine")
local chains = require("heddle.transform.launches.chains")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local reorder = require("heddle.transform.loop.reorder")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local batch = {}

---@class Launch
---@field batched? boolean it is a batch, or the other version of one

---@class BatchLimits
---@field iterations integer a chain may have so many for each launch that is saved
---@field least_iterations integer in all, below which there is nothing to share
---@field least_chains integer
---@field team? integer the members of a chain's team; without it, a chain is an iteration of a forall

local IN_LOOPS = {
  let = true, assign = true, store = true, view = true, alloc = true, atomic = true, comment = true,
  ["if"] = true, ["while"] = true, loop = true, block = true, exit = true,
}

---Whether a statement is a launch that hands nothing back, and so needs nothing of the host until it ends.
---@param stmt Stmt
---@return boolean
local function can_join(stmt)
  local launch = stmt.launch
  if not launch or launch.kind ~= "forall" or launch.batched or #launch.results > 0 then return false end
  local loop, fits = launch.body[1], true
  walk.values(loop, function(bound) fits = fits and effects.harmless(bound) end)
  for _, range in ipairs(loop.ranges) do fits = fits and affine.has_small_step(range) end
  if not fits or loop.swaps or not reorder.is_free(loop) or #(loop.carries or {}) > 0 then return false end
  return not walk.find(loop.body, function(inner)
    return not IN_LOOPS[inner.tag] or inner.tag == "alloc" and not ir.integer(ir.span(inner.buffer))
  end)
end

---Whether a statement of the driver may run ahead of such launches.
---@param stmt Stmt
---@return boolean
local function can_go_first(stmt)
  return not walk.find({ stmt }, function(inner)
    local declares = inner.tag == "let" or inner.tag == "view" or inner.tag == "comment"
    return not (declares or inner.tag == "if" or inner.tag == "check" or inner.operation == "check_indices")
  end)
end

---A stretch of a block.
---@class Row
---@field first integer
---@field last integer
---@field launches Launch[]

---@param stmts Stmt[]
---@param accepts fun(launch: Launch): boolean
---@return Row[]
local function rows_of(stmts, accepts)
  local rows, row = {}, nil
  for position, stmt in ipairs(stmts) do
    if can_join(stmt) and accepts(stmt.launch) then
      row = row or { first = position, launches = {} }
      row.last = position
      table.insert(row.launches, stmt.launch)
      if #row.launches == 2 then table.insert(rows, row) end
    elseif not can_go_first(stmt) then
      row = nil
    end
  end
  return rows
end

---@param loops Stmt[]
---@return Expr iterations as a real, which cannot overflow
local function iterations_of(loops)
  local sum
  for _, loop in ipairs(loops) do
    local product
    for _, range in ipairs(loop.ranges) do
      local count = ir.cast(types.f64, affine.count(range))
      product = product and ir.mul(product, count) or count
    end
    sum = sum and ir.add(sum, product) or product
  end
  return sum
end

---@param families Family[]
---@param launches integer
---@param limits BatchLimits
---@return Stmt[] stmts, Expr is_small
local function measure(families, launches, limits)
  local longest, total = ir.var("longest", types.f64), ir.var("total", types.f64)
  local stmts = { ir.let(longest, 0), ir.let(total, 0) }
  for _, family in ipairs(families) do
    ir.append(stmts, family:each(function(loops)
      local own = {}
      local iterations = ir.named(own, "iterations", iterations_of(loops))
      ir.append(own, ir.set(longest, ir.call("max", longest, iterations)))
      return ir.append(own, ir.set(total, ir.add(total, iterations)))
    end))
  end
  local is_small = ir.le(longest, limits.iterations * launches)
  return stmts, limits.least_iterations > 0 and ir.both(is_small, ir.le(limits.least_iterations, total)) or is_small
end

---Statements in which `chain` picks a chain, and runs it.
---@param families Family[]
---@param chain Var
---@param run fun(loops: Stmt[]): Stmt[]
---@return Stmt[] stmts, integer count
local function dispatch(families, chain, run)
  local count, stmts = 0, nil
  for _, family in ipairs(families) do count = count + #family.chains end
  local first = count
  for position = #families, 1, -1 do
    local family = families[position]
    first = first - #family.chains
    local own, loops = family:member(ir.sub(chain, first), true)
    ir.append(own, run(loops))
    stmts = stmts and { ir.when(ir.lt(chain, first + #family.chains), own, stmts) } or own
  end
  return stmts, count
end

---@param families Family[]
---@return Stmt
local function as_forall(families)
  local chain = ir.var("chain")
  local body, count = dispatch(families, chain, function(loops) return loops end)
  return ir.loop({ ir.range(chain, 0, count) }, body, { independent = true })
end

---@param families Family[]
---@param members integer
---@return Stmt
local function as_league(families, members)
  local chain, member = ir.var("chain"), ir.var("member")
  local group = { origin = "team", unit = "thread", index = { ir.expr(member) }, size = { ir.expr(members) } }
  local body, count = dispatch(families, chain, function(loops)
    local stmts = {}
    for position, loop in ipairs(loops) do
      if position > 1 then ir.append(stmts, ir.stmt("barrier", { scope = "team" })) end
      ir.append(stmts, ir.with(reorder.apply(loop, reorder.by_layout(loop)), { group = group }))
    end
    return stmts
  end)
  return ir.stmt("league", {
    size = ir.var("chains"), index = chain, member = member, count = count, body = body,
    team = { size = { members }, members = members },
  })
end

---@param families Family[]
---@param launches Launch[]
---@return boolean
local function keeps_order(families, launches)
  local position = 0
  for _, family in ipairs(families) do
    for _, chain in ipairs(family.chains) do
      for _, launch in ipairs(chain) do
        position = position + 1
        if launches[position] ~= launch then return false end
      end
    end
  end
  return true
end

---@param launch Launch
---@param loop Stmt
---@return Stmt
local function alone(launch, loop)
  return outline.launch(ir.with(launch, { batched = true }), { loop })
end

---@param families Family[]
---@return Stmt[]
local function rolled(families)
  local stmts = {}
  for _, family in ipairs(families) do
    ir.append(stmts, family:each(function(loops)
      return walk.map(loops, function(loop, position) return alone(family.chains[1][position], loop) end)
    end))
  end
  return stmts
end

---What the step could do with a row.
---@class LaunchRow
---@field launches Launch[]
---@field chains Chain[]
---@field has_twins boolean
---@field families Family[]

---@param found LaunchRow
---@param limits BatchLimits
---@return Stmt[]
local function versions(found, limits)
  local launches, families, stmts = found.launches, found.families, {}
  for _, family in ipairs(families) do ir.append(stmts, family:tabulate()) end
  local measuring, is_small = measure(families, #launches, limits)
  if found.has_twins then is_small = ir.both(is_small, ir.intrinsic("operands_apart")) end

  local first, nest = launches[1], limits.team and as_league(families, limits.team) or as_forall(families)
  local together = outline.launch({
    kind = limits.team and "league" or "forall", number = first.number .. "_batch", kernel = first.kernel,
    loc = first.loc, batched = true,
  }, { ir.with(nest, { loc = first.loc }) })
  local apart = walk.map(launches, function(launch) return alone(launch, launch.body[1]) end)
  if not found.has_twins or keeps_order(families, launches) then apart = rolled(families) end
  return ir.append(stmts, measuring, ir.when(is_small, { together }, apart))
end

---Which rows to take.
---@class BatchChoice
---@field accepts fun(launch: Launch): boolean
---@field pays? fun(found: LaunchRow): boolean

---@param stmts Stmt[] a driver
---@param choice BatchChoice
---@param limits BatchLimits
---@param report fun(found: LaunchRow)
---@return Stmt[]
function batch.apply(stmts, choice, limits, report)
  local result, done = {}, 0
  local function pass_over(last)
    for position = done + 1, last do
      local stmt = stmts[position]
      table.insert(result, #walk.blocks(stmt) == 0 and stmt or walk.map_stmt(stmt, nil, function(block)
        return batch.apply(block, choice, limits, report)
      end))
    end
  end
  for _, row in ipairs(rows_of(stmts, choice.accepts)) do
    local found = { launches = row.launches }
    found.chains, found.has_twins = chains.of(row.launches)
    found.families = #found.chains >= limits.least_chains and chains.families(found.chains) or nil
    if found.families and (not choice.pays or choice.pays(found)) then
      pass_over(row.first - 1)
      for position = row.first, row.last do
        local stmt = stmts[position]
        if not stmt.launch and stmt.tag ~= "comment" then table.insert(result, stmt) end
      end
      ir.append(result, versions(found, limits))
      report(found)
      done = row.last
    end
  end
  pass_over(#stmts)
  return result
end

return batch
