-- Scans, in one pass over memory. A thread takes `rounds` runs of `lanes` consecutive iterations. It adds up each run
-- without its stores, learns from hd_scan_tile what comes before the run, and replays the body from there on the values
-- that it has already loaded.
local Batch = require("heddle.target.cuda.batch")
local effects = require("heddle.ir.effects")
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local nest = require("heddle.target.cuda.nest")
local Numbering = require("heddle.target.cuda.numbering")
local privatise = require("heddle.transform.loop.privatise")
local reorder = require("heddle.transform.loop.reorder")
local runs = require("heddle.target.cuda.runs")
local State = require("heddle.target.cuda.state")
local Totals = require("heddle.target.cuda.totals")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local scan = { name = "scan" }

local MOST_BYTES, REGISTERS = 128, 48

-- Larger tiles wait less for each other, if their threads fit in 64 registers.
local LIGHT_THREADS = 512

---What is scanned may not depend on the body's stores, so it can be loaded ahead of them.
---@param loop Stmt
---@return BatchOptions
local function batch_options(loop)
  return { sink_stores = true, unaffected = effects.of(privatise.totals(loop).body).read }
end

---@param launch Launch
---@param options CudaOptions
---@return CudaPlan?
function scan.plan(launch, options)
  local loop = nest.of(launch)
  if not loop or not reorder.scans(loop) then return nil end
  local bytes, range = State.bytes(State.parts_of(loop.carries)), loop.ranges[1]
  if bytes > MOST_BYTES then return nil end
  local batched, lanes, rounds = nest.is_simple(loop.body, 60), 1, bytes <= 16 and 4 or 1
  if batched then
    lanes = math.min(4, nest.lanes(loop.body, range))
    local batch = Batch.new(launch, loop.body, { { indices = {} } }, batch_options(loop))
    local each = lanes * batch:registers() + (bytes + 3) // 4
    rounds = math.max(1, math.min(8, REGISTERS // each))
  end
  local is_light = batched and bytes <= 16 and nest.is_light(loop.body)
  local plan = {
    batched = batched, lanes = nest.choose(options, lanes, { 1, lanes }),
    rounds = nest.choose(options, rounds, { 1, 2, 3 }),
    threads = nest.choose(options, is_light and LIGHT_THREADS or nest.THREADS, { 64, 128 }),
    blocks = is_light and 2 or nil,
  }
  local text = "one pass: blocks of %d threads take tiles of %d iterations, and join their totals in a fixed order"
  plan.notes = { { loc = launch.loc, text = text:format(plan.threads, plan.threads * plan.lanes * plan.rounds) } }
  return plan
end

---What a scan's kernel is built from.
---@class ScanKernel
---@field launch Launch
---@field loop Stmt
---@field plan CudaPlan
---@field state State
---@field chain Var
---@field first Var the position in the range of the thread's first iteration
---@field count Expr

---@param self ScanKernel
---@param position Expr
---@return Expr
local function index_at(self, position)
  local range = self.loop.ranges[1]
  return ir.add(range.lo, ir.mul(position, range.step))
end

---The part of some iterations that only adds up the scanned values.
---@param self ScanKernel
---@param body Stmt[]
---@return Stmt[]
local function adding(self, body)
  return privatise.totals(ir.with(self.loop, { body = body, ranges = {} })).body
end

---@param self ScanKernel
---@param each_round fun(action: fun(body: Stmt[], slot: Expr): Stmt[]): Stmt[]
---@return Stmt[]
local function two_passes(self, each_round)
  local state, plan = self.state, self.plan
  local sums = ir.buffer { name = "runs", element = state.type, space = "local", extents = { plan.rounds } }
  return ir.append({ ir.declare(sums) },
    each_round(function(body, round)
      return ir.append(state:reset(), adding(self, body), state:put(ir.load(sums, { round })))
    end),
    ir.line(("hd_scan_tile<%d>(%%s, %%s);"):format(plan.threads), Entry.pointer(sums), self.chain),
    each_round(function(body, round) return ir.append(state:unpack(ir.load(sums, { round })), body) end))
end

---Any tile, with loops.
---@param self ScanKernel
---@return Stmt[]
local function any_tile(self)
  local lanes, range = self.plan.lanes, self.loop.ranges[1]
  return two_passes(self, function(action)
    local round, position, index = ir.var("round"), ir.var("position"), ir.with(range.var)
    local start = ir.add(self.first, ir.mul(round, 32 * lanes))
    local body = ir.append({ ir.let(index, index_at(self, ir.expr(position))) },
      (walk.clone(self.loop.body, { [range.var] = index })))
    local run = ir.loop({ ir.range(position, start, ir.call("min", ir.add(start, lanes), self.count)) }, body)
    local rounds = ir.loop({ ir.range(round, 0, self.plan.rounds) },
      action({ nest.rolled(run) }, ir.expr(round)))
    return { nest.rolled(rounds) }
  end)
end

---A whole tile, with all its loads first.
---@param self ScanKernel
---@return Stmt[] statements, Expr[] conditions
local function whole_tile(self)
  local plan, range, instances = self.plan, self.loop.ranges[1], {}
  local first = ir.with(range.var)
  for round = 0, plan.rounds - 1 do
    for lane = 0, plan.lanes - 1 do
      local index = ir.add(first, ir.mul(round * 32 * plan.lanes + lane, range.step))
      instances[#instances + 1] = { indices = { [range.var] = index } }
    end
  end
  local batch = Batch.new(self.launch, self.loop.body, instances, batch_options(self.loop))
  local wide = runs.of(batch, { vars = { [first] = true }, origin = range.lo, lanes = plan.lanes })
  local passes = two_passes(self, function(action)
    local stmts = {}
    for round = 0, plan.rounds - 1 do
      local body = ir.append({}, table.unpack(batch.bodies, round * plan.lanes + 1, (round + 1) * plan.lanes))
      ir.append(stmts, action(body, ir.expr(round)))
    end
    return stmts
  end)
  return ir.append({ ir.let(first, index_at(self, ir.expr(self.first))) }, batch:head(wide.statements), passes,
    batch:tail(wide.statements)), wide.conditions
end

---@param launch Launch
---@param plan CudaPlan
---@return (Function|Struct)[]
function scan.lower(launch, plan)
  local loop = assert(nest.of(launch))
  local entry = Entry.new(launch, loop.carries)
  local state = entry:state(privatise.select(loop.carries, "scan"))
  local totals = Totals.new(entry, privatise.select(loop.carries, "reduce"))
  local self = {
    launch = launch, loop = loop, plan = plan, state = state, first = ir.var("first"),
    count = entry:count(loop.ranges[1]), chain = ir.var("chain", types.foreign(("hd_chain<%s>"):format(state.name))),
  }
  local size, tile = plan.threads * plan.lanes * plan.rounds, ir.native(types.i64, "%s.tile()", self.chain)
  local thread = ir.native(types.u32, "threadIdx.x")
  local within = ir.mul(ir.add(ir.mul(ir.div(thread, 32), 32 * plan.rounds), ir.rem(thread, 32)), plan.lanes)
  local work = any_tile(self)
  if plan.batched and not effects.of(loop.body).escapes then
    local stmts, conditions = whole_tile(self)
    local whole = entry:value("whole_tiles", ir.select(runs.all(conditions), ir.div(self.count, size), 0))
    work = { ir.when(ir.lt(tile, whole), stmts, work) }
  end
  work = ir.append(state:declare(), ir.let(self.first, ir.add(ir.mul(tile, size), ir.cast(types.i64, within))), work)
  if totals then work = totals:around(work, plan.threads, ir.native(types.bool, "%s.first_tile > 0", self.chain)) end
  local kernel = entry:kernel { body = work, threads = plan.threads, blocks = plan.blocks, first = self.chain }

  local shape = entry:shape("hd_shape{%s, %s, 0}", Numbering.pieces(self.count, size), plan.threads)
  if totals then totals:prepare(ir.native(shape.type, "hd_scan_launch(%s)", shape)) end
  local earlier, pack = state:pack("earlier")
  local result, fetch = ir.var("result", types.foreign(state.name .. " *")), totals and totals:fetch()
  entry:add(pack, ir.let(result, ir.native(result.type, "nullptr")))
  if entry:needs(state.parts) then
    -- It lies after the reductions' result, whose flags double its size.
    local place = Entry.try("hd_result(call, &%s, %s)", result, totals and 2 * MOST_BYTES or 0)
    entry:add(ir.with(place, { writes = { result } }))
    fetch = ir.append(fetch or {}, state:unpack(ir.native(state.type, "*%s", result)))
  end
  entry:start(kernel, shape, "hd_launch_scan", earlier, result)
  if totals then entry:clear_counters() end
  entry:leave(fetch)
  return entry:functions()
end

return scan
