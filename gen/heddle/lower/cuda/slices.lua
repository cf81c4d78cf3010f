-- Split reductions: nests whose iterations hold long independent loops of their own, such as row sums. The threads that
-- share an iteration, or *output*, all run its serial code, each takes a slice of the inner loops, and one makes the
-- stores. The host picks their number from the extents, from one thread to many blocks. Where the lengths are data, the
-- outputs that prove too long for that go to a backlog, and get more.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local effects = require("heddle.ir.effects")
local frame = require("heddle.transform.threads.frame")
local host = require("heddle.analysis.host")
local host_rows = require("heddle.transform.kernel.host_rows")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local Numbering = require("heddle.lower.cuda.numbering")
local pooled = require("heddle.lower.cuda.pool")
local simt = require("heddle.ir.simt")
local slices = require("heddle.transform.threads.slices")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- HD_SLICED_THREADS.
local THREADS = 256
-- Longer than any tier needs to tell, and short enough to square.
local LONG = 1 << 31

---@class Sliced
---@field grid Grid
---@field found Slicing
---@field ranges Range[] of the nest, fastest first
---@field numbering Numbering of the outputs
---@field spans_blocks boolean
---@field joins_blocks? boolean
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

---The table of an array of lists from which a loop's end comes, but for checks, guards and constants.
---@param expr Expr
---@param values table<Var, Expr>
---@return Buffer?
local function sizing_table(expr, values)
  if expr.tag == "load" then
    local element = host_rows.is_table(expr.buffer) and expr.buffer.array.declaration.element
    return element and element.rank == 1 and expr.buffer or nil
  end
  local source = values[expr.var] ---@type Expr?
  local shifts = (expr.op == "+" or expr.op == "-") and expr[2] and ir.integer(expr[2])
  if shifts or expr.tag == "cast" or expr.operation == "checked_end" or expr.name == "min" then source = expr[1] end
  if expr.tag == "select" and ir.integer(expr[3]) == 0 then source = expr[2] end
  return source and sizing_table(source, values) or nil
end

---The sizes of the lists that the first inner loop runs along, which the host has.
---@package
---@return Expr?
function Sliced:list_sizes()
  local body, position, values = self.found.body, self.found.positions[1], {}
  local ranges = body[position].ranges
  if #ranges > 1 or not ir.integer(ranges[1].lo) or ir.integer(ranges[1].step) ~= 1 then return nil end
  for _, stmt in ipairs { table.unpack(body, 1, position - 1) } do
    if stmt.tag == "let" then values[stmt.var] = stmt.value end
  end
  local rows = sizing_table(ranges[1].hi, values)
  return rows and self.grid.entry:value("sizes", ir.intrinsic("row_sizes", ir.first_element(rows)))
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
---@private
---@param output_at fun(place: Expr): Expr the number of the output at a place among the slicing's
---@param leave Stmt
---@param backlog? Var takes the outputs that are too long
---@param state? "sorted"|"awaited" whether it has them already, or other blocks of the kernel wait for them
---@return Stmt[]
function Sliced:work(output_at, leave, backlog, state)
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
      local leads = state == "sorted" and ir.no or ir.eq(self.slice, 0)
      local is_long = ir.named(stmts, "is_long",
        simt.ask(types.bool, backlog, "defers", output, ir.select(exists, length, 0), leads))
      if state == "awaited" then ir.append(stmts, ir.perform("announce_backlog", backlog, is_long)) end
      exists = ir.named(stmts, "is_short", ir.both(exists, ir.unary("!", is_long)))
    end
    -- What lies between two loops may need a real result, as a subscript does.
    local pure, carries = slices.is_pure(inner, own), slices.own_carries(inner, own)
    local work = pure and position < positions[#positions] and slice or { ir.when(exists, slice) }
    if #carries > 0 then work = self:joined(carries, work, leave) end
    if backlog and self.grid.mapping.pooled then
      local pool = pooled(self.grid.entry, walk.clone({ inner })[1], exists, effects.of(stmts).declared)
      local is_even = ir.named(stmts, "is_even", simt.ask(types.bool, backlog, "needs_no_pool", length))
      work = { ir.when(is_even, work, pool) }
    end
    if pure then ir.append(stmts, work) else in_turn(work, position == #body) end
    done = position
  end
  return ir.append(stmts, by_one { table.unpack(body, done + 1) })
end

---A block's share of a backlog, whose longest outputs come first.
---@private
---@param backlog Var
---@param first Operand the block's number among those that work it off
---@param blocks Operand
---@return Stmt
function Sliced:work_off(backlog, first, blocks)
  local number, job, label = ir.var("turn"), ir.var("job", types.foreign("hd_job")), { name = "job" }
  local own = setmetatable(ir.with(self, { slicing = ir.with(self.slicing), unit = ir.with(self.unit) }), Sliced)
  local function output_at(place) return ir.cast(types.i64, simt.ask(types.i32, job, "output", place)) end
  local work = ir.append({
    ir.let(job, simt.ask(job.type, backlog, "job", number)),
    ir.let(own.slicing, structs.get(job, "slicing", own.slicing.type)), ir.let(own.unit, structs.get(job, "unit")),
  }, own:work(output_at, ir.stmt("exit", { label = label })))
  local turns = ir.range(number, first, simt.ask(types.i64, backlog, "jobs"), blocks)
  return simt.rolled(ir.loop({ turns }, { ir.stmt("block", { label = label, body = work }) }))
end

---The kernel that fills a backlog and does nothing else, with a thread for each output.
---@private
---@param backlog Var
---@return GridKernel
function Sliced:sorting_kernel(backlog)
  local output, position, size = ir.var("output"), self.found.positions[1], self.numbering.size
  local indices, stmts = self.numbering:indices(self.ranges, output)
  local body, renamed = walk.clone(self.found.body, indices)
  local _, length = self:slice_of(body[position])
  local defer, active = ir.perform("defer", backlog, output, length), renamed[self.found.active]
  ir.append(stmts, { table.unpack(body, 1, position - 1) }, active and ir.when(ir.expr(active), { defer }) or defer)
  return self.grid:sweep {
    body = { ir.when(ir.lt(output, size), stmts) }, number = output, size = size, per_block = simt.block_size,
    threads = THREADS, resizable = true, suffix = "sort", comment = "Finds the iterations whose loops are long.",
  }
end

---Finds the long outputs first. The leading blocks of one kernel then take them while the others take the rest.
---@package
---@param backlog Var
function Sliced:run_sorted(backlog)
  local grid, block, leading = self.grid, ir.var("block"), structs.get(backlog, "blocks")
  local rest = ir.append({ ir.let(self.unit, ir.sub(block, leading)) },
    self:work(ir.expr, ir.perform("return"), backlog, "sorted"))
  local sorting, blocks = self:sorting_kernel(backlog), ir.add(leading, structs.get(self.slicing, "units"))
  local kernel = grid:sweep {
    body = { ir.when(ir.lt(block, leading), { self:work_off(backlog, block, leading) }, rest) }, number = block,
    size = blocks, threads = THREADS, talks = self.found.talks,
  }
  grid.entry:under(ir.lt(0, leading), function()
    grid:start(sorting, grid:shape_for_threads(sorting, self.numbering.size))
  end)
  grid:start(kernel, grid:shape(kernel, blocks))
end

---The last blocks of the kernel wait until the others have left the long outputs to them.
---@package
---@param backlog Var
function Sliced:run_together(backlog)
  local grid, units, workers = self.grid, structs.get(self.slicing, "units"), structs.get(backlog, "blocks")
  local long = {
    ir.perform("await_backlog", backlog, units), self:work_off(backlog, ir.sub(self.unit, units), workers),
  }
  local short, blocks = self:work(ir.expr, ir.perform("return"), backlog, "awaited"), ir.add(units, workers)
  local kernel = grid:sweep {
    body = { ir.when(ir.lt(self.unit, units), short, long) }, number = self.unit, size = blocks, threads = THREADS,
    talks = self.found.talks,
  }
  grid:start(kernel, grid:shape(kernel, blocks))
end

---Leaves the long outputs to a second kernel as they turn up.
---@package
---@param backlog Var
function Sliced:run_in_turn(backlog)
  local grid, entry = self.grid, self.grid.entry
  local kernel, units = self:kernel(backlog), structs.get(self.slicing, "units")
  self:start(kernel, grid:shape(kernel, units))
  local second = grid:kernel {
    body = { self:work_off(backlog, simt.block, simt.blocks) }, threads = THREADS, suffix = "long",
    talks = self.found.talks,
  }
  entry:under(ir.lt(0, structs.get(backlog, "blocks")), function()
    local all = grid:shape(second, simt.PLENTY)
    entry:add(ir.set(all, ir.intrinsic("in_waves", entry.call, second.name, all, 1)))
    grid:fit(second, all)
    grid:start(second, all)
  end)
end

---The kernel with a block for each unit.
---@package
---@param backlog? Var
---@return GridKernel
function Sliced:kernel(backlog)
  return self.grid:sweep {
    body = self:work(ir.expr, ir.perform("return"), backlog), number = self.unit,
    size = structs.get(self.slicing, "units"), threads = THREADS, suffix = self.grid.bins and "binned",
    talks = self.found.talks,
    reduce_with = self.joins_blocks and { ir.no, structs.get(self.slicing, "block_bits", types.i32) } or nil,
  }
end

---@package
---@param kernel GridKernel
---@param shape Var
---@param options? StartOptions
function Sliced:start(kernel, shape, options)
  local grid, are_apart = self.grid, ir.eq(structs.get(self.slicing, "block_bits", types.i32), 0)
  -- Blocks that share an output each take one unit.
  if kernel.loops then grid.entry:under(are_apart, function() grid:limit(kernel, shape) end) end
  grid:start(kernel, shape, options)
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
  self.joins_blocks = joins and self.spans_blocks

  local sizes, lengths = self:list_sizes(), "HD_KNOWN_LENGTHS"
  local typical = entry:value("length", sizes and structs.get(sizes, "mean") or self:typical_length())
  if backlog then lengths = joins and "HD_UNKNOWN_JOINED" or "HD_UNKNOWN_APART" end
  local part_bytes = self.spans_blocks and (joins and nests.carried_bytes(inner) or 1) or 0
  local function prepare()
    entry:add(ir.let(self.slicing))
    local length = nests.has_long_turns(inner) and simt.times(typical, grid.machine.slices.long_turn) or typical
    entry:perform("prepare_slices", self.numbering.size, length, mapping.along and ir.yes or ir.no, part_bytes,
      ir.symbol(lengths), self.slicing)
  end
  if backlog then
    prepare()
    grid:open()
    entry:add(ir.let(backlog))
    entry:perform("prepare_backlog", self.slicing, typical, mapping.longest, self.spans_blocks and ir.yes or ir.no,
      backlog)
    if sizes then entry:perform("waive_backlog", self.slicing, sizes, backlog) end
    if mapping.pooled then
      entry:perform("prepare_pools", self.slicing, typical, mapping.pooled, mapping.pooled_from, backlog)
    end
    -- Blocks that loop over the work cannot wait for each other. A pool leaves so few outputs that they can come last.
    -- Where neighbours take neighbouring outputs, those are many, and each costs little more than finding its length.
    local has_blocks = not frame.overflows(grid.nest, grid.machine)
    if has_blocks and mapping.pooled then
      self:run_together(backlog)
    elseif has_blocks and mapping.along and slices.has_steady_start(found) then
      self:run_sorted(backlog)
    else
      self:run_in_turn(backlog)
    end
    entry:perform("renew_counters")
    return grid:close()
  end
  local kernel, units = self:kernel(), structs.get(self.slicing, "units")
  if grid.bins then
    local suit = grid.bins:suit(mapping, simt.times(self.numbering.size, typical))
    return entry:under(ir.all(suit), function()
      prepare()
      grid:run(kernel, grid:shape(kernel, units, grid.bins.bytes))
    end)
  end
  prepare()
  local shape = grid:shape(kernel, units)
  grid:open()
  self:start(kernel, shape, { counts = self.joins_blocks })
  grid:close()
end
