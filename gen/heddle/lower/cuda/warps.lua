-- A warp for each iteration, whose lanes share the reductions inside its serial loops.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local nests = require("heddle.transform.threads.nest")
local Numbering = require("heddle.lower.cuda.numbering")
local simt = require("heddle.ir.simt")
local split = require("heddle.transform.loop.split")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")
local warps = require("heddle.transform.threads.warps")

-- Up to so many indices, ranges of fixed length are dealt out as one, since the fastest may be shorter than a warp.
local MOST_JOINED = 1 << 20

---One lane's share of a loop.
---@param loop Stmt
---@param lane Expr
---@param is_window? boolean
---@return Stmt
local function share_of(loop, lane, is_window)
  local ranges, trips = nests.reversed(nests.ranges(loop, nests.fastest_first(loop))), 1.0
  for _, range in ipairs(ranges) do trips = trips * (affine.trips(range) or MOST_JOINED + 1) end
  if trips > MOST_JOINED then
    local fast = ranges[#ranges]
    local first = ir.add(fast.lo, ir.mul(lane, fast.step))
    ranges[#ranges] = ir.range(fast.var, first, fast.hi, ir.mul(simt.WARP, fast.step))
    return ir.loop(ranges, loop.body)
  end
  local count, turn, body = math.floor(trips), ir.var("turn"), {}
  local width, turns = affine.trips(ranges[#ranges]) --[[@as integer]], count // simt.WARP
  if is_window and #ranges == 2 and count % simt.WARP == 0 and count > 0 and simt.WARP % width == 0 then
    -- A lane goes down one column, so that a window which slides by rows finds its loads in the lane's registers.
    local row = ir.add(ir.mul(ir.div(lane, width), turns), turn)
    for position, offset in ipairs { row, ir.rem(lane, width) } do
      local range = ranges[position]
      body[position] = ir.let(range.var, ir.add(range.lo, ir.mul(offset, range.step)))
    end
    return ir.loop({ ir.range(turn, 0, turns) }, ir.append(body, loop.body))
  end
  local item = ir.named(body, "item", ir.add(ir.mul(turn, simt.WARP), lane))
  local work = ir.append(split.unflatten(ranges, item), loop.body)
  ir.append(body, count % simt.WARP == 0 and work or ir.when(ir.lt(item, count), work))
  return ir.loop({ ir.range(turn, 0, (count + simt.WARP - 1) // simt.WARP) }, body)
end

---Whether a loop carries just one sum of 32-bit integers.
---@param loop Stmt
---@return boolean
local function only_counts(loop)
  local of = loop.carries[1]
  local type = #loop.carries == 1 and #of.parts == 1 and of.op == "+" and of.parts[1].type
  return type == types.i32 or type == types.u32
end

---@param entry Entry
---@param loop Stmt
---@param share Stmt a lane's part of it
---@return Stmt[]
local function joined(entry, loop, share)
  if only_counts(loop) then
    local count = loop.carries[1].parts[1] --[[@as Var]]
    local before = ir.var("earlier", types.u32)
    local total = ir.add(before, ir.typed("warp_sum", types.u32, ir.cast(types.u32, count)))
    return {
      ir.let(before, ir.cast(types.u32, count)), ir.set(count, 0), share, ir.set(count, ir.cast(count.type, total)),
    }
  end
  local state = entry:state(loop.carries)
  local earlier, stmts = state:pack("earlier")
  local mine, pack = state:pack("mine")
  return ir.append(stmts, state:reset(), share, pack,
    ir.perform("join_carry", earlier, ir.typed("group_reduce", state.type, simt.WARP, mine)), state:unpack(earlier))
end

---Whether a serial loop slides a window: some subscript has both its index and one of a shared loop.
---@param loop Stmt
---@param inner Stmt
---@return boolean
local function slides(loop, inner)
  local outer_indices, inner_indices, found = {}, {}, false
  for _, range in ipairs(loop.ranges) do outer_indices[range.var] = true end
  for _, range in ipairs(inner.ranges) do inner_indices[range.var] = true end
  for _, access in ipairs(accesses.of(inner.body)) do
    for _, subscript in ipairs(access.place) do
      found = found or effects.mentions(subscript, outer_indices) and effects.mentions(subscript, inner_indices)
    end
  end
  return found
end

---The operations that a lane runs for some statements, if all their loops have fixed lengths.
---@param stmts Stmt[]
---@return number
local function written_out_size(stmts)
  local size = unroll.size(stmts) + 0.0
  walk.stmts(stmts, function(stmt)
    local trips = stmt.tag == "while" and math.huge or 1.0
    for _, range in ipairs(stmt.ranges or {}) do trips = trips * math.max(affine.trips(range) or math.huge, 1) end
    if trips > 1 then size = size + trips * math.max(written_out_size(stmt.body), 1) end
    return trips <= 1
  end)
  return size
end

---Has nvcc write out a small serial loop, so that the places of its window share their loads.
---@param loop Stmt
---@param most integer operations
---@return Stmt
local function written_out(loop, most)
  if written_out_size { loop } > most then return loop end
  local body = loop.body
  for position = #loop.ranges, 1, -1 do
    local range = loop.ranges[position]
    body = { simt.unrolled(ir.loop({ range }, body), math.max(affine.trips(range) or 1, 1)) }
  end
  return body[1]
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
  local windows, sliders = {}, {}
  walk.stmts(nest.body, function(stmt)
    walk.stmts(stmt.tag == "loop" and not stmt.carries and stmt.body or {}, function(inner)
      if shared[inner] and slides(stmt, inner) then windows[inner], sliders[stmt] = true, true end
    end)
  end)
  local function in_warp(block)
    local result = {}
    for _, stmt in ipairs(block) do
      if shared[stmt] then
        ir.append(result, joined(entry, stmt, share_of(stmt, lane, windows[stmt])))
      elseif stmt.place and stmt.place.buffer.space ~= "local" then
        ir.append(result, ir.when(ir.eq(lane, 0), { stmt }))
      else
        local own = walk.map_stmt(stmt, nil, in_warp)
        ir.append(result, sliders[stmt] and written_out(own, grid.machine.slices.window_operations) or own)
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
