-- Any loop whose iterations may run in any order. They are numbered with the index that moves least through memory
-- fastest, and neighbouring threads take neighbouring numbers. Where the body is short a thread takes several, with its
-- loads issued together: `lanes` consecutive ones, which make wide accesses, and `copies` of those a block apart.
local Batch = require("heddle.target.cuda.batch")
local effects = require("heddle.ir.effects")
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local lookahead = require("heddle.target.cuda.lookahead")
local nest = require("heddle.target.cuda.nest")
local Numbering = require("heddle.target.cuda.numbering")
local runs = require("heddle.target.cuda.runs")
local State = require("heddle.target.cuda.state")
local Totals = require("heddle.target.cuda.totals")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local stream = { name = "stream" }

---One kernel. The host starts the first whose accesses are aligned.
---@class Variant
---@field lanes integer
---@field copies integer
---@field wide? boolean
---@field light? boolean it fits in 64 registers
---@field ahead? integer for few threads: the registers that inner loops may fill with the loads of later iterations

-- What a thread should have in flight for the device to reach its bandwidth.
local BYTES_IN_FLIGHT, REDUCTION_BYTES_IN_FLIGHT = 32, 64

local AHEAD_REGISTERS = 64

local block_size = ir.native(types.i64, "(int64_t)blockDim.x")

---@param launch Launch
---@param body Stmt[]
---@param range Range
---@param lanes integer
---@return Batch batch, Runs runs
local function trial(launch, body, range, lanes)
  local first, instances, shift = ir.var("first"), {}, nest.shift(body, range)
  for lane = 0, lanes - 1 do instances[lane + 1] = { indices = { [range.var] = ir.add(first, lane - shift) } } end
  local batch = Batch.new(launch, body, instances, { sink_stores = true })
  return batch, runs.of(batch, { vars = { [first] = true }, origin = ir.expr(0), lanes = lanes })
end

---Whether a batch's wide accesses pay: it has some, and no store is left to write every other element.
---@param batch Batch
---@param wide Runs
---@param lanes integer
---@return boolean
function stream.pays(batch, wide, lanes)
  local left_behind = false
  for _, body in ipairs(batch.bodies) do
    for name in pairs(effects.of(body).written) do left_behind = left_behind or name.space == "argument" end
  end
  return wide.count > 0 and (lanes == 1 or wide.narrow_stores == 0 and not left_behind)
end

---@param batch Batch
---@param wanted integer bytes
---@param size integer of the batch's bodies
---@return integer
local function copies_for(batch, wanted, size)
  local bytes, copies = batch:new_bytes(), 1
  while bytes > 0 and copies < 8 and 2 * copies * bytes <= wanted and 2 * copies * size <= 200 do
    copies = 2 * copies
  end
  return copies
end

---@param launch Launch
---@param loop Stmt
---@param fast Range
---@param options CudaOptions
---@return Variant[]
local function variants(launch, loop, fast, options)
  local body, reduces = loop.body, #(loop.carries or {}) > 0
  if lookahead(launch, body, AHEAD_REGISTERS) then
    local ahead = nest.choose(options, AHEAD_REGISTERS, { 16, AHEAD_REGISTERS })
    return { { lanes = 1, copies = 1, ahead = ahead }, { lanes = 1, copies = 1 } }
  elseif not nest.is_simple(body, 400) or State.bytes(State.parts_of(loop.carries or {})) > 64 then
    return { { lanes = 1, copies = 1 } }
  end
  local wanted, size = reduces and REDUCTION_BYTES_IN_FLIGHT or BYTES_IN_FLIGHT, unroll.size(body)
  local function copies(batch, most)
    return nest.choose(options, math.min(most, copies_for(batch, wanted, size * #batch.bodies)), { 1, 2, 3 })
  end
  local narrow = { lanes = 1, copies = copies(trial(launch, body, fast, 1), reduces and 8 or 4) }
  local lanes = nest.lanes(body, fast)
  if lanes * size > 400 or reduces and #loop.ranges > 1 then lanes = 1 end
  local batch, wide = trial(launch, body, fast, lanes)
  if not stream.pays(batch, wide, lanes) then return { narrow } end
  local aligned = { lanes = lanes, copies = copies(batch, 4), wide = true }
  -- A sum must not depend on where its data lies, so both kernels deal the iterations alike.
  return { aligned, reduces and { lanes = lanes, copies = aligned.copies } or narrow }
end

---@param launch Launch
---@param options CudaOptions
---@return CudaPlan?
function stream.plan(launch, options)
  local loop = nest.free(launch)
  if not loop then return nil end
  local order = nest.fastest_first(loop, options)
  local ranges = nest.ranges(loop, order)
  local plan = {
    order = order, variants = variants(launch, loop, ranges[1], options), notes = {},
    threads = nest.choose(options, nest.THREADS, { 32, 64, 256 }), waves = nest.choose(options, 1, { 1, 2 }),
  }
  local function note(format, ...) table.insert(plan.notes, { loc = launch.loc, text = format:format(...) }) end
  note("blocks of %d threads over %s; neighbouring threads differ in %s, which moves least through memory",
    plan.threads, nest.names(ranges), ranges[1].var.name)
  for _, variant in ipairs(plan.variants) do
    local each = variant.lanes * variant.copies
    local case = variant.wide and "where the arrays are aligned, wide accesses and "
      or variant.ahead and "where the threads are few, inner loops that load many steps ahead and "
      or #plan.variants > 1 and "else " or ""
    note("%s%s", case,
      each > 1 and each .. " iterations a thread, with their loads issued together" or "one iteration a thread")
  end
  if #(loop.carries or {}) > 0 then note("one launch reduces: the last block to finish joins the blocks' parts") end
  return plan
end

---What one kernel is built from.
---@class StreamKernel
---@field launch Launch
---@field body Stmt[]
---@field ranges Range[] fastest first
---@field variant Variant
---@field numbering Numbering of the runs of `lanes` iterations
---@field origin Expr the fast index at the start of the first run
---@field shift integer added to the fast index, it is a multiple of `lanes` at the start of a run

---@param self StreamKernel
---@param item Operand
---@return Substitution indices the fast one is shifted, and that of the first lane
---@return Stmt[] declarations
local function locate(self, item)
  local fast, lanes = self.ranges[1], self.variant.lanes
  local first = ir.range(fast.var, ir.add(self.origin, self.shift), fast.hi, ir.mul(lanes, fast.step))
  return self.numbering:indices({ first, table.unpack(self.ranges, 2) }, item)
end

---The iterations of one thread, when all of them exist.
---@param self StreamKernel
---@param item Var
---@return Stmt[] statements, Expr[] conditions
local function whole(self, item)
  local fast, variant, stmts, instances, firsts = self.ranges[1].var, self.variant, {}, {}, {}
  for copy = 0, variant.copies - 1 do
    local indices, declarations = locate(self, ir.add(item, ir.mul(copy, block_size)))
    ir.append(stmts, declarations)
    firsts[indices[fast]] = true
    for lane = 0, variant.lanes - 1 do
      local own = ir.with(indices)
      own[fast] = ir.add(indices[fast], lane - self.shift)
      instances[#instances + 1] = { indices = own }
    end
  end
  local batch = Batch.new(self.launch, self.body, instances, { sink_stores = variant.wide })
  local wide = variant.wide
    and runs.of(batch, { vars = firsts, origin = ir.add(self.origin, self.shift), lanes = variant.lanes })
  return ir.append(stmts, batch:statements(wide and wide.statements)), wide and wide.conditions or {}
end

---The same, one by one, for the threads at the ends.
---@param self StreamKernel
---@param item Var
---@return Stmt[]
local function partial(self, item)
  local fast, variant, each = self.ranges[1], self.variant, ir.var("each")
  local indices, stmts = locate(self, variant.copies > 1 and each or item)
  if variant.lanes == 1 then
    ir.append(stmts, (walk.clone(self.body, indices)))
  else
    local first, index = ir.sub(indices[fast.var], self.shift), ir.with(fast.var)
    local range = ir.range(index, ir.call("max", first, fast.lo), ir.call("min", ir.add(first, variant.lanes), fast.hi))
    indices[fast.var] = index
    ir.append(stmts, nest.rolled(ir.loop({ range }, (walk.clone(self.body, indices)))))
  end
  if variant.copies == 1 then return { ir.when(ir.lt(item, self.numbering.size), stmts) } end
  local stop = ir.call("min", ir.add(item, ir.mul(variant.copies, block_size)), self.numbering.size)
  return { nest.rolled(ir.loop({ ir.range(each, item, stop, block_size) }, stmts)) }
end

---@param entry Entry
---@param loop Stmt
---@param plan CudaPlan
---@param variant Variant
---@param totals Totals?
local function lower_variant(entry, loop, plan, variant, totals)
  local ranges, lanes, exact = nest.ranges(loop, plan.order), variant.lanes, {}
  local digits = walk.map(ranges, function(range) return { name = range.var.name, count = entry:count(range) } end)
  local count, lead, shift = digits[1].count, ir.expr(0), 0
  if lanes > 1 and not totals then lead, shift = nest.lead(entry, loop.body, ranges[1], lanes) end
  if lanes > 1 and #ranges > 1 then
    exact, lead = { ir.eq(lead, 0), ir.eq(ir.rem(count, lanes), 0) }, ir.expr(0)
  end
  digits[1].count = entry:value("runs", Numbering.pieces(ir.add(count, lead), lanes))
  local self = {
    body = variant.ahead and lookahead(entry.launch, loop.body, variant.ahead) or loop.body,
    launch = entry.launch, ranges = ranges, variant = variant, shift = shift,
    origin = ir.sub(ranges[1].lo, lead), numbering = Numbering.new(entry, digits),
  }
  local item, size = ir.var("item"), self.numbering.size
  local work, conditions = whole(self, item)
  local last = ir.add(item, ir.mul(variant.copies - 1, block_size))
  local is_whole = ir.lt(last, size)
  if lanes > 1 and #ranges == 1 then
    is_whole = ir.lt(last, entry:value("whole_runs", ir.div(ir.add(count, lead), lanes)))
    if ir.integer(lead) ~= 0 then is_whole = ir.both(ir.le(lead, ir.mul(item, lanes)), is_whole) end
  end
  local has_ends = variant.copies > 1 or lanes > 1 and #ranges == 1
  work = { ir.when(is_whole, work, has_ends and partial(self, item) or {}) }
  local per_block = ir.mul(variant.copies, block_size)
  local first = ir.add(ir.mul(ir.native(types.i64, "hd_block()"), per_block), ir.native(types.i64, "threadIdx.x"))
  if totals then
    local range = ir.range(item, first, size, ir.mul(per_block, ir.native(types.i64, "gridDim.x")))
    work = totals:around({ nest.rolled(ir.loop({ range }, work)) }, plan.threads)
  else
    work = ir.append({ ir.let(item, first) }, work)
  end
  local suffix = variant.wide and "wide" or variant.ahead and "ahead" or nil
  local kernel = entry:kernel { body = work, threads = plan.threads, blocks = variant.ahead and 1, suffix = suffix }
  if variant.ahead then table.insert(exact, ir.lt(size, ir.native(types.i64, "hd_device_threads(call) / 4"))) end
  entry:under(runs.all(ir.append({}, exact, conditions)), function()
    local threads = Numbering.pieces(size, variant.copies)
    local shape = totals and entry:shape("hd_reduction_shape(call, %s, %s, %s)", threads, plan.threads, plan.waves)
      or entry:shape("hd_thread_each(call, %s, %s)", threads, plan.threads)
    Totals.run(entry, totals, kernel, shape)
  end)
end

---Adds the kernels of a plan to an entry, and ends it.
---@param entry Entry
---@param plan CudaPlan
function stream.add(entry, plan)
  local loop = assert(nest.of(entry.launch))
  local totals = Totals.new(entry, loop.carries)
  for _, variant in ipairs(plan.variants) do lower_variant(entry, loop, plan, variant, totals) end
end

---@param launch Launch
---@param plan CudaPlan
---@return (Function|Struct)[]
function stream.lower(launch, plan)
  local entry = Entry.new(launch, launch.body[1].carries)
  stream.add(entry, plan)
  return entry:functions()
end

return stream
