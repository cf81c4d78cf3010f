-- Scans, in one pass over memory. A thread takes `rounds` runs of `lanes` consecutive iterations. It adds up each run
-- without its stores, learns from hd_scan_tile what comes before the run, and replays the body from there on the values
-- that it has already loaded.
local Batch = require("heddle.transform.threads.batch")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local privatise = require("heddle.transform.loop.privatise")
local simt = require("heddle.ir.simt")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")
local wide_accesses = require("heddle.transform.threads.wide")

---What a scan's kernel is built from.
---@class ScanKernel
---@field launch Launch
---@field loop Stmt
---@field plan { threads: integer, lanes: integer, rounds: integer }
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
    ir.perform("scan_tile", plan.threads, ir.first_element(sums), self.chain),
    each_round(function(body, round) return ir.append(state:unpack(ir.load(sums, { round })), body) end))
end

---Any tile, with loops.
---@param self ScanKernel
---@return Stmt[]
local function any_tile(self)
  local lanes, range = self.plan.lanes, self.loop.ranges[1]
  return two_passes(self, function(action)
    local round, position, index = ir.var("round"), ir.var("position"), ir.with(range.var)
    local start = ir.add(self.first, ir.mul(round, simt.WARP * lanes))
    local body = ir.append({ ir.let(index, index_at(self, ir.expr(position))) },
      (walk.clone(self.loop.body, { [range.var] = index })))
    local run = ir.loop({ ir.range(position, start, ir.call("min", ir.add(start, lanes), self.count)) }, body)
    local rounds = ir.loop({ ir.range(round, 0, self.plan.rounds) },
      action({ simt.rolled(run) }, ir.expr(round)))
    return { simt.rolled(rounds) }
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
      local index = ir.add(first, ir.mul(round * simt.WARP * plan.lanes + lane, range.step))
      instances[#instances + 1] = { indices = { [range.var] = index } }
    end
  end
  local batch = Batch.new(self.launch, self.loop.body, instances, Batch.for_scan(self.loop))
  local wide = wide_accesses.of(batch, { vars = { [first] = true }, origin = range.lo, lanes = plan.lanes })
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

---@param self ScanKernel
---@param grid Grid
---@return GridKernel
local function kernel_of(self, grid)
  local plan, tile = self.plan, simt.ask(types.i64, self.chain, "tile")
  local size, warp, lane = plan.threads * plan.lanes * plan.rounds, ir.div(simt.thread, simt.WARP),
    ir.rem(simt.thread, simt.WARP)
  local within = ir.mul(ir.add(ir.mul(warp, simt.WARP * plan.rounds), lane), plan.lanes)
  local work = any_tile(self)
  if grid.mapping.wide then
    local stmts, conditions = whole_tile(self)
    local whole = grid.entry:value("whole_tiles", ir.select(ir.all(conditions), ir.div(self.count, size), 0))
    work = { ir.when(ir.lt(tile, whole), stmts, work) }
  end
  local first = ir.let(self.first, ir.add(ir.mul(tile, size), ir.cast(types.i64, within)))
  return grid:kernel {
    body = ir.append(self.state:declare(), first, work), threads = plan.threads, first = self.chain,
    reduce_with = { ir.lt(0, structs.get(self.chain, "first_tile")) },
  }
end

---@param grid Grid
return function(grid)
  local entry, loop, mapping = grid.entry, grid.nest, grid.mapping
  local plan = {
    threads = mapping.threads or grid.machine.threads, lanes = mapping.lanes or 1, rounds = mapping.copies or 1,
  }
  local state, count = entry:state(privatise.select(loop.carries, "scan")), entry:count(loop.ranges[1])
  local kernel = kernel_of({
    launch = grid.launch, loop = loop, plan = plan, state = state, first = ir.var("first"), count = count,
    chain = ir.var("chain", simt.template("hd_chain", state.type)),
  }, grid)

  local tiles = entry:value("tiles", simt.pieces(count, plan.threads * plan.lanes * plan.rounds))
  local shape = entry:shape(ir.intrinsic("fit_scan", ir.intrinsic("shape", tiles, plan.threads, 0)))
  local earlier, pack = state:pack("earlier")
  local result, fetch = ir.var("result", structs.pointer(state.type)), nil
  grid:open()
  entry:add(pack, ir.let(result, ir.typed("null", result.type)))
  if entry:needs(state.parts) then
    -- It lies after the reductions' result, whose flags double its size.
    entry:perform("gpu_result", result, grid.totals and 2 * simt.padded(nests.bytes(grid.totals.state.parts)) or 0)
    fetch = state:unpack(result)
  end
  grid:start(kernel, shape, { launcher = "gpu_launch_scan", operands = { tiles, earlier, result } })
  grid:close(fetch or grid.totals and grid.totals:fetch() and {})
end
