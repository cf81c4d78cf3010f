-- Split reductions: nests whose iterations hold long independent loops of their own, such as row sums. The threads that
-- share an iteration, or *output*, all run its serial code, each takes a slice of the inner loops, and one makes the
-- stores. The host picks their number from the extents, from one thread to many blocks. Where the lengths are data, a
-- second kernel takes the outputs that prove too long for that.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local effects = require("heddle.ir.effects")
local frame = require("heddle.transform.threads.frame")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local Numbering = require("heddle.lower.cuda.numbering")
local simt = require("heddle.ir.simt")
local slices = require("heddle.transform.threads.slices")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- HD_SLICED_THREADS and HD_TIERS.
local THREADS, TIERS = 256, 4
-- Longer than any tier needs to tell, and short enough to square.
local LONG = 1 << 31

---@class Sliced
---@field grid Grid
---@field found Slicing
---@field ranges Range[] of the nest, fastest first
---@field numbering Numbering of the outputs
---@field spans_blocks boolean
---@field slicing Var
---@field unit Var
---@field slice Var the thread's, in the kernel that is being built
---@field slices Var
local Sliced = {}
Sliced.__index = Sliced

---The extent of an array that a loop's index is the whole subscript of: the most that rows with their own starts have.
---@param launch Launch
---@param inner Stmt
---@param range Range
---@return Expr?
local function total_length(launch, inner, range)
  for _, access in ipairs(accesses.of(inner.body)) do
    for dimension, subscript in ipairs(access.conditional and {} or access.place) do
      local extent = access.place.buffer.extents[dimension]
      if subscript.var == range.var and host.knows(launch, extent) then return extent end
    end
  end
end

---How many rows the outputs have between them. Those that differ only in an index which a row's start does not follow
---have the same one.
---@private
---@param start Expr
---@return Expr
function Sliced:rows(start)
  local rows, all = ir.expr(1), true
  for position, range in ipairs(self.ranges) do
    if effects.mentions(start, slices.following(self.found.body, range.var)) then
      rows = simt.times(rows, self.numbering.digits[position].count)
    else
      all = false
    end
  end
  return all and self.numbering.size or rows
end

---About how many iterations the first inner loop has, for the host: as many as in the middle of the outer ranges.
---@package
---@return Expr
function Sliced:typical_length()
  local launch, body, middle, length = self.grid.launch, self.found.body, {}, ir.expr(1)
  local inner, definitions = body[self.found.positions[1]], effects.definitions(body)
  for _, range in ipairs(self.ranges) do middle[range.var] = ir.add(range.lo, ir.div(ir.sub(range.hi, range.lo), 2)) end
  for _, range in ipairs(inner.ranges) do
    local span = walk.substitute(affine.normal(ir.sub(range.hi, range.lo), definitions), middle)
    local count = affine.count(ir.range(range.var, 0, span, range.step))
    if not host.knows(launch, count) then
      local total = not host.knows(launch, range.lo) and total_length(launch, inner, range)
      count = total and ir.div(total, ir.call("max", self:rows(affine.normal(range.lo, definitions)), 1))
        or ir.expr(self.grid.machine.slices.unknown_length)
    end
    length = simt.times(length, count)
  end
  return length
end

---Every so many indices of a range, from one of the first.
---@param range Range
---@param place Operand
---@param count Operand
---@return Range
local function share(range, place, count)
  return ir.range(range.var, ir.add(range.lo, ir.mul(place, range.step)), range.hi, ir.mul(count, range.step))
end

---One thread's slice of a loop.
---@private
---@param inner Stmt
---@return Stmt[] slice, Expr length of what is cut into slices
function Sliced:slice_of(inner)
  local entry, copies = self.grid.entry, self.grid.mapping.copies or 1
  local ranges, body = nests.ranges(inner, nests.fastest_first(inner)), inner.body
  if #ranges > 1 and host.knows_ranges(entry.launch, inner) then
    local numbering, item = Numbering.of_ranges(entry, ranges, "inner_items"), ir.var("inner_item")
    local indices, stmts = numbering:indices(ranges, item)
    ranges, body = { ir.range(item, 0, numbering.size) }, ir.append(stmts, (walk.clone(body, indices)))
    copies = math.min(copies, self.grid.machine.slices.nested_copies)
  end
  local fast, length = ranges[1], affine.count(ranges[1])
  if #ranges == 1 then
    return { Batch.loop(entry.launch, ir.loop({ share(fast, self.slice, self.slices) }, body), copies) }, length
  end
  local spread, turns = ir.var("spread", types.foreign("hd_spread")), simt.pieces(length, copies)
  local stmts = { ir.let(spread, simt.ask(spread.type, self.slicing, "spread", self.unit, turns)) }
  local function own(range, place, count)
    return share(range, ir.named(stmts, range.var.name .. "_slice", structs.get(spread, place)),
      ir.named(stmts, range.var.name .. "_slices", structs.get(spread, count)))
  end
  local sliced = Batch.loop(entry.launch, ir.loop({ own(fast, "slice", "slices") }, body), copies)
  sliced = ir.loop({ own(ranges[2], "row", "rows") }, { sliced })
  for position = 3, #ranges do sliced = ir.loop({ ranges[position] }, { sliced }) end
  local area = ir.mul(ir.call("min", length, LONG), ir.call("min", affine.count(ranges[2]), LONG))
  return ir.append(stmts, sliced), area
end

---A slice that changes only what it reduces, and the join that gives every sharing thread the result.
---@private
---@param carries Carry[]
---@param work Stmt[]
---@param leave Stmt for the blocks that have shared the output and do not finish it
---@return Stmt[]
function Sliced:joined(carries, work, leave)
  local state = self.grid.entry:state(carries)
  local earlier, stmts = state:pack("earlier")
  local mine, pack = state:pack("mine")
  ir.append(stmts, state:reset(), work, pack, ir.perform("join_in_block", mine, self.slicing))
  if self.spans_blocks then
    local finishes = ir.var("finishes", types.bool)
    ir.append(stmts, ir.let(finishes), ir.perform("join_blocks", finishes, mine, self.slicing, self.unit),
      ir.when(ir.unary("!", finishes), { leave }))
  end
  return ir.append(stmts, ir.perform("join_carry", earlier, mine), state:unpack(earlier))
end

---One block's work on its outputs. Threads past the last output repeat it without its effects, as the whole block meets
---at the joins.
---@package
---@param output_at fun(place: Expr): Expr the number of the output at a place among the slicing's
---@param leave Stmt
---@param backlog? Var takes the outputs that are too long
---@return Stmt[]
function Sliced:work(output_at, leave, backlog)
  local positions, place, outputs = self.found.positions, ir.var("output"), structs.get(self.slicing, "outputs")
  local stmts = { ir.let(place, simt.ask(types.i64, self.slicing, "output", self.unit)) }
  local output = ir.named(stmts, "number", output_at(ir.call("min", place, ir.sub(outputs, 1))))
  local indices, declarations = self.numbering:indices(self.ranges, output)
  local body, renamed = walk.clone(self.found.body, indices)
  local exists, own, done = ir.both(ir.lt(place, outputs), renamed[self.found.active] or ir.yes),
    effects.of(body).declared, 0
  self.slice, self.slices = ir.var("slice"), ir.var("slices")
  ir.append(stmts, declarations,
    ir.let(self.slice, ir.cast(types.i64, simt.ask(types.i32, self.slicing, "slice", self.unit))),
    ir.let(self.slices, ir.cast(types.i64, simt.ask(types.i32, self.slicing, "slices"))))
  local function by_one(code)
    return ir.when(ir.both(exists, ir.eq(simt.ask(types.i32, self.slicing, "slice_in_block"), 0)), code)
  end
  -- Barriers keep each effect in its place among all the threads' accesses.
  local function in_turn(work, is_last)
    if stmts[#stmts] ~= simt.barrier then ir.append(stmts, simt.barrier) end
    ir.append(stmts, work, is_last and {} or simt.barrier)
  end
  if self.found.talks and #(self.grid.nest.carries or {}) == 0 and not backlog and #positions > 1 then
    ir.append(stmts, ir.when(ir.unary("!", exists), { leave }))
  end
  for _, position in ipairs(positions) do
    for _, stmt in ipairs { table.unpack(body, done + 1, position - 1) } do
      if slices.is_pure(stmt, own) then ir.append(stmts, stmt) else in_turn { by_one { stmt } } end
    end
    local inner, slice, length = body[position], self:slice_of(body[position])
    if backlog then
      local leads = ir.eq(self.slice, 0)
      local defers = simt.ask(types.bool, backlog, "defers", output, length, leads)
      exists = ir.named(stmts, "is_short", ir.both(exists, ir.unary("!", defers)))
    end
    -- What lies between two loops may need a real result, as a subscript does.
    local pure, carries = slices.is_pure(inner, own), slices.own_carries(inner, own)
    local work = pure and position < positions[#positions] and slice or { ir.when(exists, slice) }
    if #carries > 0 then work = self:joined(carries, work, leave) end
    if pure then ir.append(stmts, work) else in_turn(work, position == #body) end
    done = position
  end
  return ir.append(stmts, by_one { table.unpack(body, done + 1) })
end

---The kernel that works off a backlog, its longest outputs first.
---@package
---@param backlog Var
---@return GridKernel
function Sliced:backlog_kernel(backlog)
  local tier, label = ir.var("tier", types.i32), { name = "unit" }
  local own = setmetatable(ir.with(self, { slicing = ir.with(self.slicing), unit = ir.with(self.unit) }), Sliced)
  local work = own:work(function(place) return simt.ask(types.i64, backlog, "output", tier, place) end,
    ir.stmt("exit", { label = label }))
  local done, count = ir.var("done"), structs.get(own.slicing, "units")
  local units = ir.range(own.unit, ir.intrinsic("first_unit", done), count, simt.blocks)
  local tiers = {
    var = tier, lo = ir.const(types.i32, 0), hi = ir.const(types.i32, TIERS), step = ir.const(types.i32, 1),
  }
  return self.grid:kernel {
    body = {
      ir.let(done, 0),
      simt.rolled(ir.loop({ tiers }, {
        ir.let(own.slicing, simt.ask(own.slicing.type, backlog, "slicing", tier)),
        simt.rolled(ir.loop({ units }, { ir.stmt("block", { label = label, body = work }) })),
        ir.set(done, ir.add(done, count)),
      })),
    },
    threads = THREADS, suffix = "long", talks = self.found.talks,
  }
end

---@param grid Grid
return function(grid)
  local entry, mapping, ranges = grid.entry, grid.mapping, nests.reversed(grid.nest.ranges)
  local found = assert(slices.of(grid.nest, grid.machine))
  local self = setmetatable({
    grid = grid, found = found, ranges = ranges, numbering = Numbering.of_ranges(entry, ranges, "outputs"),
    spans_blocks = slices.spans_blocks(found) and not frame.overflows(grid.nest, grid.machine),
    slicing = ir.var("slicing", types.foreign("hd_slicing")), unit = ir.var("unit"),
  }, Sliced)
  local inner = found.body[found.positions[1]]
  local own = effects.of(found.body).declared
  local joins = #slices.own_carries(inner, own) > 0
  if joins ~= slices.is_pure(inner, own) then self.spans_blocks = false end
  local backlog = mapping.longest and ir.var("backlog", types.foreign("hd_backlog"))
  local units, block_bits = structs.get(self.slicing, "units"), structs.get(self.slicing, "block_bits", types.i32)
  local kernel = grid:sweep {
    body = self:work(ir.expr, ir.perform("return"), backlog), number = self.unit, size = units, threads = THREADS,
    suffix = grid.bins and "binned", talks = found.talks,
    reduce_with = joins and self.spans_blocks and { ir.no, block_bits } or nil,
  }

  local typical, lengths = entry:value("length", self:typical_length()), "HD_KNOWN_LENGTHS"
  if backlog then lengths = joins and "HD_UNKNOWN_JOINED" or "HD_UNKNOWN_APART" end
  local part_bytes = self.spans_blocks and (joins and nests.carried_bytes(inner) or 1) or 0
  local function prepare()
    entry:add(ir.let(self.slicing))
    -- A slice needs several short turns to pay for its join, but one long one.
    local length = nests.has_long_turns(inner) and simt.times(typical, 4) or typical
    entry:perform("prepare_slices", self.numbering.size, length, mapping.along and ir.yes or ir.no, part_bytes,
      ir.symbol(lengths), self.slicing)
    return grid:shape(kernel, units, grid.bins and grid.bins.bytes)
  end
  if grid.bins then
    local suit = grid.bins:suit(mapping, simt.times(self.numbering.size, typical))
    return entry:under(ir.all(suit), function() grid:run(kernel, prepare()) end)
  end
  local shape, options = prepare(), { counts = joins and self.spans_blocks and not backlog }
  grid:open()
  -- Blocks that share an output each take one unit.
  if kernel.loops then entry:under(ir.eq(block_bits, 0), function() grid:limit(kernel, shape) end) end
  if backlog then
    entry:add(ir.let(backlog))
    entry:perform("prepare_backlog", self.slicing, typical, mapping.longest, self.spans_blocks and ir.yes or ir.no,
      backlog)
  end
  grid:start(kernel, shape, options)
  if backlog then
    local second = self:backlog_kernel(backlog)
    entry:under(simt.ask(types.bool, backlog, "is_used"), function()
      local all = grid:shape(second, simt.PLENTY)
      entry:add(ir.set(all, ir.intrinsic("in_waves", entry.call, second.name, all, 1)))
      grid:fit(second, all)
      grid:start(second, all)
    end)
    entry:perform("renew_counters")
  end
  grid:close()
end
