-- Leagues. A team of over 32 members is a block; smaller ones are lanes of a warp, several to a block. Blocks loop over
-- the league, and scratch lies in shared memory, or in a workspace when it does not fit there.
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local blocking = require("heddle.transform.team.register_blocking")
local collectives = require("heddle.lower.cuda.collectives")
local distribute = require("heddle.transform.team.distribute")
local ir = require("heddle.ir")
local memory = require("heddle.lower.cuda.memory")
local nests = require("heddle.transform.threads.nest")
local running_offsets = require("heddle.transform.loop.running_offsets")
local simplify = require("heddle.transform.scalar.simplify")
local simt = require("heddle.ir.simt")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---Deals a loop; where a member's share may be long and its body is short, with several loads in flight.
---@param grid Grid
---@param loop Stmt
---@param stmt Stmt the league
---@return Stmt[]
local function dealt(grid, loop, stmt)
  local stmts, trips = distribute.loop(loop, stmt, grid.mapping.order or "strided"), 1.0
  for _, range in ipairs(loop.ranges) do trips = trips * (affine.trips(range) or math.huge) end
  local workers = ir.integer(select(2, distribute.worker(loop.group, stmt))) or 1
  if loop.group.unit ~= "thread" or trips < 2 * workers then return stmts end
  return walk.map(stmts, function(share)
    local is_short = share.tag == "loop" and #share.ranges == 1
      and nests.is_simple(share.body, grid.machine.league.batched_operations)
      and not walk.find(share.body, function(inner) return inner.scope end)
    return is_short and Batch.loop(grid.launch, share, grid.mapping.copies or 1, { ordered = true }) or share
  end)
end

---@class LeagueScratch: Layout
---@field workspace Var

---@param grid Grid
---@param stmt Stmt the league, with nothing left in it but plain code and scratch
---@param scratch LeagueScratch
---@param lasting Stmt[] comes before the first team
---@return Stmt[]
local function kernel_body(grid, stmt, scratch, lasting)
  local members, width, teams = stmt.team.members, nests.team_width(stmt.team), grid.mapping.teams or 1
  local slot = teams == 1 and ir.expr(0) or ir.cast(types.i64, ir.div(simt.thread, width))
  local block_bytes, base = ir.mul(teams, scratch.bytes), ir.var("scratch", simt.bytes)
  local room = grid.mapping.shared_bytes or grid.machine.shared.league_bytes
  local is_shared = (ir.integer(block_bytes) or math.huge) <= room
  local of_block = is_shared and ir.intrinsic("shared_memory")
    or ir.intrinsic("block_scratch", scratch.workspace, block_bytes)
  local body = walk.map_stmts(stmt.body, function(alloc)
    local offset = alloc.tag == "alloc" and scratch.offsets[alloc.buffer]
    return offset and ir.stmt("view", { buffer = alloc.buffer, address = simt.byte_at(base, offset) }) or nil
  end)
  local first = ir.add(ir.mul(ir.cast(types.i64, ir.intrinsic("block_in_row")), teams), slot)
  local range = ir.range(stmt.index, first, stmt.size, ir.mul(simt.blocks, teams))
  local work = ir.append({ ir.let(base, simt.byte_at(of_block, ir.mul(slot, scratch.bytes))) }, lasting,
    simt.rolled(ir.loop({ range }, body)))
  local member = ir.cast(types.i64, teams == 1 and simt.thread or ir.rem(simt.thread, width))
  return ir.append({ ir.let(stmt.member, member) },
    width > members and ir.when(ir.lt(stmt.member, members), work) or work)
end

---@param grid Grid
---@param stmt Stmt the league, with its barriers
---@param wide? boolean
local function lower_variant(grid, stmt, wide)
  local entry, teams = grid.entry, grid.mapping.teams or 1
  local body, early = blocking.distribute(grid.launch, stmt, grid.machine, wide)
  body = walk.map_stmts(body, function(loop) return loop.group and dealt(grid, loop, stmt) end)
  if grid.mapping.streams then
    body = ir.append(table.move(body, 1, #body - 1, 1, {}), running_offsets(body[#body]))
  end
  body = collectives(entry, stmt, simplify(body))
  local scratch = memory.layout(nests.scratch(body), body, entry) --[[@as LeagueScratch]]
  scratch.workspace = ir.var("workspace", simt.bytes)
  local aligned = ir.all(early.conditions)
  local kernel = grid:kernel {
    body = kernel_body(grid, ir.with(stmt, { body = body }), scratch, early.lasting),
    threads = teams * nests.team_width(stmt.team), suffix = aligned.value ~= true and "wide" or nil,
  }
  entry:under(aligned, function()
    if stmt.count then entry:add(ir.let(stmt.size, stmt.count)) end
    local shape = grid:shape(kernel, stmt.count and simt.pieces(stmt.size, teams) or simt.PLENTY)
    entry:add(ir.let(scratch.workspace))
    entry:perform("prepare_league", kernel.name, simt.times(teams, scratch.bytes), grid.mapping.waves or 1,
      grid.machine.frame.workspace_bytes, shape, scratch.workspace)
    if not stmt.count then entry:add(ir.let(stmt.size, ir.mul(structs.get(shape, "blocks"), teams))) end
    grid:open()
    grid:fit(kernel, shape)
    grid:start(kernel, shape)
    grid:close()
  end)
end

---@param grid Grid
return function(grid)
  local stmt = distribute.annotated(grid.nest)
  lower_variant(grid, stmt, grid.mapping.wide)
  if not grid.entry.ended then lower_variant(grid, stmt) end
end
