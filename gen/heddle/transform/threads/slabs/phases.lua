-- The work on one slab as phases: independent loops of fixed size whose iterations a block deals to its threads, with a
-- barrier after each. Where a phase is a contraction, a thread takes a register tile of its iterations.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local match = require("heddle.transform.threads.product.match")
local nests = require("heddle.transform.threads.nest")
local reorder = require("heddle.transform.loop.reorder")
local simplify = require("heddle.transform.scalar.simplify")
local simt = require("heddle.ir.simt")
local types = require("heddle.ir.types")
local unroll_jam = require("heddle.transform.loop.unroll_jam")
local walk = require("heddle.ir.walk")

local phases = {}

---How many iterations a thread takes along the rows and the columns of a contraction.
---@class RegisterTile
---@field rows integer
---@field columns integer

---@param ranges Range[]
---@return boolean
function phases.are_fixed(ranges)
  for _, range in ipairs(ranges) do
    if (affine.trips(range) or 0) == 0 then return false end
  end
  return true
end

---A body as phases, if it holds only such loops, the fixed arrays that they hand on, and values that each can compute.
---@param body Stmt[]
---@return Stmt[]? loops, Buffer[] locals
function phases.of_body(body)
  local loops, locals, lets, written = {}, {}, {}, effects.of(body).written
  for _, stmt in ipairs(body) do
    if stmt.tag == "alloc" and ir.integer(ir.span(stmt.buffer)) then
      locals[#locals + 1] = stmt.buffer
    elseif stmt.tag == "let" and stmt.value and not written[stmt.var] and effects.harmless(stmt.value) then
      lets[#lets + 1] = stmt
    elseif reorder.is_free(stmt) and #(stmt.carries or {}) == 0 and phases.are_fixed(stmt.ranges) then
      loops[#loops + 1] = walk.clone { ir.with(stmt, { body = ir.append({}, lets, stmt.body) }) }[1]
    elseif stmt.tag ~= "comment" then
      return nil, {}
    end
  end
  return #loops > 0 and loops or nil, locals
end

---@param loop Stmt
---@return Contraction?
function phases.product(loop)
  local found = #loop.ranges > 1 and match.contraction(loop, match.layout_of_results(loop))
  return found and not effects.of(loop.body).opaque and found or nil
end

---@class Dealt
---@field range Range
---@field each integer of its indices in one thread
---@field threads integer
---@field adjacent boolean whether a thread's indices are neighbours, rather than `threads` apart

---@param loop Stmt
---@param tile RegisterTile
---@return Dealt[] fastest first
local function dealt(loop, tile)
  local found, order, list = phases.product(loop), match.layout_of_results(loop), {}
  for place = #order, 1, -1 do
    local position = order[place]
    local is_column, trips = found and position == found.column, affine.trips(loop.ranges[position])
    local each = found and position == found.rows[#found.rows] and tile.rows or 1
    if is_column then each = tile.columns end
    list[#list + 1] = {
      range = loop.ranges[position], each = each, threads = (trips + each - 1) // each,
      adjacent = is_column and trips % each == 0,
    }
  end
  return list
end

---How many threads work on one slab.
---@param loop Stmt
---@param tile RegisterTile
---@return integer
function phases.items(loop, tile)
  local items = 1
  for _, axis in ipairs(dealt(loop, tile)) do items = items * axis.threads end
  return items
end

---The iterations of a thread. One that lies past the end repeats the thread's first, and its results are dropped.
---@param axes Dealt[]
---@param item Var
---@param exists Var
---@return Stmt[] declarations, Substitution[] instances
local function instances_of(axes, item, exists)
  local stmts, instances, rest = {}, { { [exists] = ir.yes } }, ir.expr(item)
  for _, axis in ipairs(axes) do
    local range, trips, first = axis.range, affine.trips(axis.range), ir.var(axis.range.var.name .. "_first")
    local start = ir.mul(ir.rem(rest, axis.threads), axis.adjacent and axis.each or 1)
    ir.append(stmts, ir.let(first, ir.cast(types.i64, start)))
    rest = ir.div(rest, axis.threads)
    local widened = {}
    for copy = 0, axis.each - 1 do
      local position, inside = ir.add(first, axis.adjacent and copy or copy * axis.threads), ir.yes
      if not axis.adjacent and (copy + 1) * axis.threads > trips then
        local clamped = ir.with(range.var)
        inside = ir.lt(position, trips --[[@as integer]])
        ir.append(stmts, ir.let(clamped, ir.select(inside, position, first)))
        position = ir.expr(clamped)
      end
      for _, instance in ipairs(instances) do
        widened[#widened + 1] = ir.with(instance, {
          [range.var] = ir.add(range.lo, ir.mul(position, range.step)), [exists] = ir.both(instance[exists], inside),
        })
      end
    end
    instances = widened
  end
  return stmts, instances
end

---One thread's work in a phase.
---@param loop Stmt
---@param tile RegisterTile
---@param item Var `u32`; counts the threads of all the block's slabs
---@param staged fun(stmts: Stmt[]): Stmt[] redirects accesses to shared memory
---@param machine GpuMachine
---@return Stmt[]
function phases.work(loop, tile, item, staged, machine)
  local found, exists = phases.product(loop), ir.var("exists", types.bool)
  local stmts, instances = instances_of(dealt(loop, tile), item, exists)
  if not found or #instances == 1 then
    local body = unroll_jam(staged(loop.body), instances)
    return ir.append(stmts, nests.unrolled(body, machine.unroll.trips, machine.unroll))
  end
  local inner, trips = found.inner, affine.trips(found.inner.ranges[1]) or math.huge
  if #inner.ranges == 1 then
    inner = simt.unrolled(inner, trips > machine.slabs.whole_depth and machine.slabs.unrolled_depth or nil)
  end
  local body = staged(ir.append({}, found.before, inner, ir.when(exists, found.after)))
  return ir.append(stmts, simplify(unroll_jam(body, instances)))
end

return phases
