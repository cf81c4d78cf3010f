-- Loops whose iterations hold long independent loops of their own, such as row sums and matrix-vector products. The
-- threads that share an iteration all run its serial code, each takes a slice of the inner loops, and one makes the
-- stores. The host picks their number from the extents, from one thread to many blocks.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.target.cuda.batch")
local effects = require("heddle.ir.effects")
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local nest = require("heddle.target.cuda.nest")
local Numbering = require("heddle.target.cuda.numbering")
local reorder = require("heddle.transform.loop.reorder")
local State = require("heddle.target.cuda.state")
local Totals = require("heddle.target.cuda.totals")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local slices = { name = "slices", optional = true }

-- hd_join_in_block keeps a carry for each thread of a block in shared memory.
local MOST_BYTES, MOST_LOOPS = 32, 4

-- Taken for a length that only the data tell, such as that of a row of a sparse matrix.
local UNKNOWN_LENGTH = 32

-- An access is coalesced if neighbours are at most this many scalars apart.
local NEAR = 4

---What a statement changes beyond the variables and fixed arrays of one iteration.
---@param stmt Stmt
---@param own table<Var|Buffer, boolean>
---@return boolean
local function is_pure(stmt, own)
  local facts = effects.of { stmt }
  for name in pairs(facts.written) do
    if not own[name] or name.inner then return false end
  end
  return not facts.opaque and not facts.escapes
end

---@param stmt Stmt
---@param own table<Var|Buffer, boolean>
---@param totals table<Var|Buffer, boolean> what the outer loop reduces, of which every thread has its own
---@return boolean
local function is_sliceable(stmt, own, totals)
  if not reorder.is_free(stmt) or State.bytes(State.parts_of(stmt.carries or {})) > MOST_BYTES then return false end
  local facts, carried = effects.of { stmt }, {}
  for _, part in ipairs(State.parts_of(stmt.carries or {})) do carried[part] = own[part] or totals[part] end
  for _, name in ipairs(facts.free) do
    if facts.written[name] and name.space ~= "argument" and not carried[name] then return false end
  end
  local trips = 1.0
  for _, range in ipairs(stmt.ranges) do trips = trips * accesses.likely_trips(range, accesses.of(stmt.body)) end
  return not facts.escapes and trips > 16
end

---The positions of the inner loops to slice. Nothing before the last of them has an effect; if that one has, it is the
---end of the body.
---@param loop Stmt
---@return integer[]
local function sliced_loops(loop)
  local body, own, totals, found = loop.body, effects.of(loop.body).declared, {}, {}
  for _, part in ipairs(State.parts_of(loop.carries or {})) do totals[part] = true end
  for position, stmt in ipairs(body) do
    local pure = is_pure(stmt, own)
    if is_sliceable(stmt, own, totals) and (pure or position == #body) and #found < MOST_LOOPS then
      found[#found + 1] = position
    end
    if not pure or loop.active and #found > 0 then break end
  end
  return found
end

---@class Stmt
---@field active? Var of a loop: whether the iteration does anything

---A loop whose body ends with an `if` round all its work, with that work brought to the top level. The declarations
---ahead of its inner loop get their values only if the condition holds; `active` must guard all else.
---@param loop Stmt
---@return Stmt
local function unguarded(loop)
  local branch, inner = loop.body[#loop.body], 0
  if not branch or branch.tag ~= "if" or #branch.no > 0 then return loop end
  local own, active = effects.of(loop.body).declared, ir.var("active", types.bool)
  local body = ir.append(table.move(loop.body, 1, #loop.body - 1, 1, {}), ir.let(active, branch.condition))
  for _, stmt in ipairs(body) do
    if stmt.body or not is_pure(stmt, own) then return loop end
  end
  for position, stmt in ipairs(branch.yes) do
    if stmt.tag == "loop" and is_sliceable(stmt, own, {}) then inner = position end
    if stmt.tag ~= "let" and stmt.tag ~= "comment" then break end
  end
  if inner == 0 then return loop end
  for position, stmt in ipairs(branch.yes) do
    local risky = position < inner and stmt.value and not effects.harmless(stmt.value)
    ir.append(body, risky and ir.let(stmt.var, ir.select(active, stmt.value, ir.const(stmt.var.type, 0))) or stmt)
  end
  return ir.with(loop, { body = body, active = active })
end

---How many of the accesses of a loop's body move far when an index grows by one.
---@param body Stmt[]
---@param var Var
---@param definitions Definitions
---@param near integer the most scalars that are not far
---@return integer
local function scattered(body, var, definitions, near)
  local count = 0
  for _, access in ipairs(accesses.of(body)) do
    if access.place.buffer.space == "argument" and accesses.distance(access.place, var, definitions) > near then
      count = count + 1
    end
  end
  return count
end

---Whether neighbouring threads do better to share an inner loop than to differ in the outer index `across`.
---@param launch Launch
---@param loop Stmt
---@param inner Stmt
---@param across Var
---@return boolean
local function runs_along(launch, loop, inner, across)
  local range, definitions = inner.ranges[nest.fastest_first(inner)[1]], effects.definitions(loop.body)
  local own, bounds_vary = effects.of(loop.body).declared, false
  walk.values(inner, function(bound) bounds_vary = bounds_vary or not Entry.is_known(launch, bound) end)
  own[across] = true
  -- Where each iteration has its own start, as the rows of a sparse matrix do, what moves with the loop lies apart.
  local starts_vary = effects.mentions(affine.normal(range.lo, definitions), own)
  local along = scattered(inner.body, range.var, definitions, NEAR)
  local apart = math.max(scattered(inner.body, across, definitions, NEAR),
    starts_vary and scattered(inner.body, range.var, definitions, 0) or 0)
  return along < apart or along == apart and bounds_vary
end

---@param launch Launch
---@param options CudaOptions
---@return CudaPlan?
function slices.plan(launch, options)
  local loop = nest.free(launch)
  loop = loop and unguarded(loop)
  local positions = loop and sliced_loops(loop) or {}
  if not loop or #positions == 0 then return nil end
  local order, inner = nest.fastest_first(loop, options), loop.body[positions[1]]
  local outer_fast = loop.ranges[order[1]].var
  local contiguous = nest.choose(options, runs_along(launch, loop, inner, outer_fast), { true, false })
  local registers = Batch.new(launch, inner.body, { { indices = {} } }):registers()
  local copies = not nest.is_simple(inner.body, 60) and 1 or registers <= 2 and 8 or registers <= 12 and 4 or 1
  local text = contiguous and "neighbouring threads share the loop over %s, along which its accesses are contiguous"
    or "neighbouring threads differ in " .. outer_fast.name .. "; if there are too few, several share the loop over %s"
  return {
    order = order, loops = positions, contiguous = contiguous,
    copies = nest.choose(options, copies, { 1, 2, 3 }),
    notes = {
      { loc = inner.loc or launch.loc, text = text:format(nest.names(inner.ranges)) },
      { loc = launch.loc, text = "how many share an iteration is chosen at the call, from the extents" },
    },
  }
end

---About how many iterations an inner loop has, for the host: as many as in the middle of the outer ranges.
---@param launch Launch
---@param loop Stmt
---@param inner Stmt
---@return Expr
local function typical_length(launch, loop, inner)
  local middle, definitions, length = {}, effects.definitions(loop.body), ir.expr(1)
  for _, range in ipairs(loop.ranges) do middle[range.var] = ir.add(range.lo, ir.div(ir.sub(range.hi, range.lo), 2)) end
  for _, range in ipairs(inner.ranges) do
    local span = walk.substitute(affine.normal(ir.sub(range.hi, range.lo), definitions), middle)
    local count = affine.count(ir.range(range.var, 0, span, range.step))
    length = Numbering.times(length, Entry.is_known(launch, count) and count or ir.expr(UNKNOWN_LENGTH))
  end
  return length
end

---One thread's slice of a loop.
---@param entry Entry
---@param inner Stmt
---@param slicing Var
---@param copies integer
---@return Stmt
local function slice_of(entry, inner, slicing, copies)
  local ranges, body, known = nest.ranges(inner, nest.fastest_first(inner)), inner.body, true
  walk.values(inner, function(bound) known = known and Entry.is_known(entry.launch, bound) end)
  if #ranges > 1 and known then
    local numbering, item = Numbering.of_ranges(entry, ranges, "inner_items"), ir.var("inner_item")
    local indices, stmts = numbering:indices(ranges, item)
    ranges, body = { ir.range(item, 0, numbering.size) }, ir.append(stmts, (walk.clone(body, indices)))
    copies = math.min(copies, 2)
  end
  local fast = ranges[1]
  local first = ir.add(fast.lo, ir.mul(ir.native(types.i64, "(int64_t)%s.slice()", slicing), fast.step))
  local step = ir.mul(ir.native(types.i64, "(int64_t)%s.slices()", slicing), fast.step)
  local sliced = Batch.loop(entry.launch, ir.loop({ ir.range(fast.var, first, fast.hi, step) }, body), copies)
  for position = 2, #ranges do sliced = ir.loop({ ranges[position] }, { sliced }) end
  return sliced
end

---Adds the kernel of a plan to an entry, and ends it.
---@param entry Entry
---@param plan CudaPlan
function slices.add(entry, plan)
  local launch = entry.launch
  local loop = unguarded(assert(nest.of(launch)))
  local ranges = nest.ranges(loop, plan.order)
  local totals, numbering = Totals.new(entry, loop.carries), Numbering.of_ranges(entry, ranges, "outputs")
  local slicing, group, output = ir.var("slicing", types.foreign("hd_slicing")), ir.var("group"), ir.var("output")
  -- Threads past the last output repeat it, without its effects, as the whole block meets at the joins.
  local indices, stmts = numbering:indices(ranges, ir.call("min", output, ir.sub(numbering.size, 1)))
  table.insert(stmts, 1, ir.let(output, ir.native(types.i64, "%s.output(%s)", slicing, group)))
  local body, renamed = walk.clone(loop.body, indices)
  local exists, last = ir.both(ir.lt(output, numbering.size), renamed[loop.active] or ir.yes), plan.loops[#plan.loops]
  local own, is_sliced, part_bytes = effects.of(body).declared, {}, 0
  for _, position in ipairs(plan.loops) do is_sliced[position] = true end
  for position = 1, last do
    local stmt = body[position]
    if is_sliced[position] then
      local slice, pure = slice_of(entry, stmt, slicing, plan.copies), is_pure(stmt, own)
      if not pure then ir.append(stmts, ir.line("__syncthreads();")) end
      if #(stmt.carries or {}) == 0 or not pure then
        ir.append(stmts, ir.when(exists, { slice }))
      else
        local state = entry:state(stmt.carries)
        local earlier, save = state:pack("earlier")
        local mine, pack = state:pack("mine")
        ir.append(stmts, save, state:reset(), ir.when(exists, { slice }), pack,
          State.update("hd_join_in_block(%s, %s);", mine, slicing))
        -- Blocks can share an output only if one join at the end is all that they need of each other.
        if #plan.loops == 1 and not totals then
          part_bytes = State.bytes(state.parts)
          ir.append(stmts, State.update("if (!hd_join_blocks(%s, %s)) return;", mine, slicing))
        end
        ir.append(stmts, State.update("%s.join(%s);", earlier, mine), state:unpack(earlier))
      end
    else
      ir.append(stmts, stmt)
    end
  end
  local leads = ir.both(exists, ir.eq(ir.native(types.i32, "%s.slice_in_block()", slicing), 0))
  ir.append(stmts, ir.when(leads, table.move(body, last + 1, #body, 1, {})))

  local groups = ir.native(types.i64, "%s.groups", slicing)
  local work = { ir.let(group, ir.native(types.i64, "%s.group()", slicing)), ir.when(ir.lt(group, groups), stmts) }
  if totals then
    local range = ir.range(group, ir.native(types.i64, "hd_block()"), groups, ir.native(types.i64, "gridDim.x"))
    work = totals:around({ nest.rolled(ir.loop({ range }, stmts)) }, nest.THREADS)
  end
  local kernel, shape = entry:kernel { body = work, threads = nest.THREADS }, ir.var("shape", Entry.shape_type)
  local length = typical_length(launch, loop, loop.body[plan.loops[1]])
  entry:add(ir.let(shape), ir.let(slicing), Entry.try("hd_prepare_slices(call, %s, %s, %s, %s, %s, %s)", numbering.size,
    length, plan.contiguous and ir.yes or ir.no, part_bytes, shape, slicing))
  if totals then
    local format = ("hd_in_waves(call, %s, %%s, 4)"):format(kernel.name)
    entry:add(ir.set(shape, ir.native(Entry.shape_type, format, shape)))
    return Totals.run(entry, totals, kernel, shape)
  end
  entry:start(kernel, shape)
  if part_bytes > 0 then entry:clear_counters() end
  entry:leave()
end

---@param launch Launch
---@param plan CudaPlan
---@return (Function|Struct)[]
function slices.lower(launch, plan)
  local entry = Entry.new(launch, launch.body[1].carries)
  slices.add(entry, plan)
  return entry:functions()
end

return slices
