-- A warp for each iteration, whose lanes share the reductions inside its serial loops.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local Numbering = require("heddle.lower.cuda.numbering")
local simt = require("heddle.ir.simt")
local split = require("heddle.transform.loop.split")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")
local warps = require("heddle.transform.threads.warps")

-- Up to so many indices, ranges of fixed length are dealt out as one, since the fastest may be shorter than a warp.
local MOST_JOINED = 1 << 20

---One lane's share of a loop.
---@param loop Stmt
---@param lane Expr
---@return Stmt
local function share_of(loop, lane)
  local ranges, trips = nests.reversed(nests.ranges(loop, nests.fastest_first(loop))), 1.0
  for _, range in ipairs(ranges) do trips = trips * (affine.trips(range) or MOST_JOINED + 1) end
  if trips > MOST_JOINED then
    local fast = ranges[#ranges]
    local first = ir.add(fast.lo, ir.mul(lane, fast.step))
    ranges[#ranges] = ir.range(fast.var, first, fast.hi, ir.mul(simt.WARP, fast.step))
    return ir.loop(ranges, loop.body)
  end
  local count, turn, body = math.floor(trips), ir.var("turn"), {}
  local item = ir.named(body, "item", ir.add(ir.mul(turn, simt.WARP), lane))
  local work = ir.append(split.unflatten(ranges, item), loop.body)
  ir.append(body, count % simt.WARP == 0 and work or ir.when(ir.lt(item, count), work))
  return ir.loop({ ir.range(turn, 0, (count + simt.WARP - 1) // simt.WARP) }, body)
end

---@param entry Entry
---@param loop Stmt
---@param lane Expr
---@return Stmt[]
local function joined(entry, loop, lane)
  local state = entry:state(loop.carries)
  local earlier, stmts = state:pack("earlier")
  local mine, pack = state:pack("mine")
  return ir.append(stmts, state:reset(), share_of(loop, lane), pack,
    ir.perform("join_carry", earlier, ir.typed("group_reduce", state.type, simt.WARP, mine)), state:unpack(earlier))
end

---@param grid Grid
return function(grid)
  local entry, nest, threads = grid.entry, grid.nest, grid.machine.threads
  local shared = assert(warps.shared_loops(nest, grid.machine))
  local ranges, unit, stmts = nests.reversed(nest.ranges), ir.var("unit"), {}
  local numbering, per_block = Numbering.of_ranges(entry, ranges, "outputs"), threads // simt.WARP
  local lane = ir.named(stmts, "lane", ir.cast(types.i64, ir.rem(simt.thread, simt.WARP)))
  local warp = ir.cast(types.i64, ir.div(simt.thread, simt.WARP))
  local number = ir.named(stmts, "number", ir.add(ir.mul(unit, per_block), warp))
  local function in_warp(block)
    local result = {}
    for _, stmt in ipairs(block) do
      if shared[stmt] then
        ir.append(result, joined(entry, stmt, lane))
      elseif stmt.place and stmt.place.buffer.space ~= "local" then
        ir.append(result, ir.when(ir.eq(lane, 0), { stmt }))
      else
        ir.append(result, walk.map_stmt(stmt, nil, in_warp))
      end
    end
    return result
  end
  local indices, work = numbering:indices(ranges, number)
  ir.append(stmts, ir.when(ir.lt(number, numbering.size), ir.append(work, (walk.clone(in_warp(nest.body), indices)))))
  local units = entry:value("units", simt.pieces(numbering.size, per_block))
  local kernel = grid:sweep { body = stmts, number = unit, size = units, threads = threads, suffix = "warps" }
  local length = warps.length(grid.launch, nest, shared[1])
  local is_long = length and ir.le(grid.mapping.shortest, length) or ir.yes
  entry:under(is_long, function() grid:run(kernel, grid:shape(kernel, units)) end)
end
