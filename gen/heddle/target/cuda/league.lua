-- Leagues. A team of over 32 members is a block; smaller ones are lanes of a warp, several to a block. Blocks loop over
-- the league, and scratch lies in shared memory, or in a workspace when it does not fit there.
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.target.cuda.batch")
local collectives = require("heddle.target.cuda.collectives")
local distribute = require("heddle.transform.team.distribute")
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local nest = require("heddle.target.cuda.nest")
local Numbering = require("heddle.target.cuda.numbering")
local pencils = require("heddle.target.cuda.pencils")
local place_barriers = require("heddle.transform.team.barriers")
local runs = require("heddle.target.cuda.runs")
local simplify = require("heddle.transform.scalar.simplify")
local Totals = require("heddle.target.cuda.totals")
local types = require("heddle.ir.types")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local league = { name = "league" }

local PACKED_THREADS, PACKED_SCRATCH_BYTES, LIGHT_OPERATIONS = 128, 24 * 1024, 100

-- Every GPU from sm_75 on lets a block have this much, beside what the collectives use.
local SURELY_SHARED_BYTES = 62 * 1024

local bytes_type = types.foreign("char *")

---@param launch Launch
---@return Stmt
local function tidied(launch)
  return ir.with(launch.body[1], { body = nest.tidy(launch.body[1].body) })
end

---The lanes that a team takes up.
---@param members integer
---@return integer
local function width_of(members)
  local width = 1
  while width < members do width = 2 * width end
  return members > 32 and members or width
end

---Lays out a team's scratch.
---@param body Stmt[]
---@param name fun(buffer: Buffer, offset: Expr): Expr names the offset after a buffer
---@return table<Buffer, Expr> offsets, Expr bytes
local function scratch_layout(body, name)
  local offsets, bytes, values = {}, ir.expr(0), {}
  walk.stmts(body, function(stmt)
    if stmt.tag == "let" and stmt.value then values[stmt.var] = walk.substitute(stmt.value, values) end
    if stmt.tag ~= "alloc" or stmt.buffer.space ~= "scratch" then return end
    local buffer, count = stmt.buffer, ir.expr(1)
    for _, extent in ipairs(buffer.extents) do count = Numbering.times(count, walk.substitute(extent, values)) end
    offsets[buffer] = bytes
    local length, start = ir.integer(count), ir.integer(bytes)
    bytes = length and start and ir.expr(start + (length * buffer.element.bytes + 15) // 16 * 16)
      or name(buffer, ir.native(types.i64, "hd_scratch_after(%s, %s, %s)", bytes, count, buffer.element.bytes))
  end)
  return offsets, bytes
end

---@param launch Launch
---@param options CudaOptions
---@return CudaPlan?
function league.plan(launch, options)
  if launch.kind ~= "league" then return nil end
  local stmt = tidied(launch)
  local members, width = stmt.team.members, width_of(stmt.team.members)
  local bytes = ir.integer(select(2, scratch_layout(stmt.body, function(_, offset) return offset end)))
  local teams = members > 32 and 1 or bytes and PACKED_THREADS // width or math.min(4, 32 // width)
  while teams > 1 and teams * (bytes or 0) > PACKED_SCRATCH_BYTES do teams = teams // 2 end
  local plan = {
    teams = nest.choose(options, teams, { 1, teams }),
    order = nest.choose(options, "strided", { "strided", "contiguous" }),
    copies = nest.choose(options, 4, { 1, 2, 3 }),
    waves = nest.choose(options, stmt.count and (#(stmt.carries or {}) > 0 and 4 or 32) or 1, { 1, 2 }),
    light = unroll.size(stmt.body) <= LIGHT_OPERATIONS and nest.is_light(stmt.body), kept = {}, notes = {},
  }
  local function note(loc, format, ...)
    table.insert(plan.notes, { loc = loc or launch.loc, text = format:format(...) })
  end
  if members > 32 then
    note(nil, "a block of %d threads for each team", members)
  else
    note(nil, "each team is %d lanes of a warp, and a block holds %d of them", members, plan.teams)
  end
  if not bytes or bytes * plan.teams > SURELY_SHARED_BYTES then
    note(nil, "scratch lies in shared memory if the device has enough, else in a workspace for the teams in flight")
  elseif bytes > 0 then
    note(nil, "%d bytes of shared memory for each team's scratch", bytes)
  end
  local written = {} -- the places of the author's own barriers
  walk.stmts(stmt.body, function(loop)
    if loop.tag == "barrier" and loop.loc then written[loop.loc] = true end
    if loop.group and loop.group.origin ~= "explicit" then
      note(loop.loc, "%s dealt to the %ss of the %s, %s", nest.names(loop.ranges), loop.group.unit, loop.group.origin,
        (loop.group.order or plan.order) == "strided" and "neighbours taking neighbouring indices" or "in blocks")
    end
    if not pencils.applies(loop) then return end
    local choices = pencils.choices(launch, loop, members)
    local kept = nest.choose(options, choices[1], choices)
    table.insert(plan.kept, kept)
    if kept > 0 then
      note(loop.loc, "a member takes all of %s, along which loads repeat", loop.ranges[kept].var.name)
    end
  end)
  walk.stmts(place_barriers(stmt, {}).body, function(barrier)
    if barrier.tag ~= "barrier" or not barrier.loc then return end
    note(barrier.loc, "a %s barrier%s", barrier.scope,
      written[barrier.loc] and "" or " first, as this touches what other members have just used")
  end)
  return plan
end

---@param launch Launch
---@param stmts Stmt[]
---@param kept integer[] for each loop of pencils, in order
---@return Stmt[]
local function with_pencils(launch, stmts, kept)
  local taken = 0
  return walk.map_stmts(stmts, function(loop)
    if not pencils.applies(loop) then return nil end
    taken = taken + 1
    return pencils.gathered(launch, loop, kept[taken])
  end)
end

---Deals a loop; where a member's share may be long and its body is short, with several loads in flight.
---@param launch Launch
---@param loop Stmt
---@param stmt Stmt the league
---@param plan CudaPlan
---@return Stmt[]
local function dealt(launch, loop, stmt, plan)
  local stmts, trips = distribute.loop(loop, stmt, plan.order), 1.0
  for _, range in ipairs(loop.ranges) do trips = trips * (affine.trips(range) or math.huge) end
  local workers = ir.integer(select(2, distribute.worker(loop.group, stmt))) or 1
  if loop.group.unit ~= "thread" or trips < 2 * workers then return stmts end
  return walk.map(stmts, function(share)
    local is_short = share.tag == "loop" and #share.ranges == 1 and nest.is_simple(share.body, 40)
      and not walk.find(share.body, function(inner) return inner.scope end)
    return is_short and Batch.loop(launch, share, plan.copies, { ordered = true }) or share
  end)
end

---@class LeagueScratch
---@field offsets table<Buffer, Expr>
---@field bytes Expr of one team
---@field workspace Var

---@param stmt Stmt the league, with nothing left in it but plain code and scratch
---@param plan CudaPlan
---@param scratch LeagueScratch
---@param lasting Stmt[] comes before the first team
---@return Stmt[]
local function kernel_body(stmt, plan, scratch, lasting)
  local members, width, thread = stmt.team.members, width_of(stmt.team.members), ir.native(types.u32, "threadIdx.x")
  local slot = plan.teams == 1 and ir.expr(0) or ir.cast(types.i64, ir.div(thread, width))
  local block_bytes, base = ir.mul(plan.teams, scratch.bytes), ir.var("scratch", bytes_type)
  local is_shared = (ir.integer(block_bytes) or math.huge) <= SURELY_SHARED_BYTES
  local memory = is_shared and ir.native(bytes_type, "hd_shared_scratch()")
    or ir.native(bytes_type, "hd_block_scratch(%s, %s)", scratch.workspace, block_bytes)
  local function at(pointer, offset)
    return ir.integer(offset) == 0 and ir.expr(pointer) or ir.native(bytes_type, "&%s[%s]", pointer, offset)
  end
  local body = walk.map_stmts(stmt.body, function(alloc)
    local offset = alloc.tag == "alloc" and scratch.offsets[alloc.buffer]
    return offset and ir.stmt("view", { buffer = alloc.buffer, address = at(base, offset) }) or nil
  end)
  local first = ir.add(ir.mul(ir.native(types.i64, "(int64_t)blockIdx.x"), plan.teams), slot)
  local range = ir.range(stmt.index, first, stmt.size, ir.mul(ir.native(types.i64, "(int64_t)gridDim.x"), plan.teams))
  local work = ir.append({ ir.let(base, at(memory, ir.mul(slot, scratch.bytes))) }, lasting,
    nest.rolled(ir.loop({ range }, body)))
  return ir.append({ ir.let(stmt.member, ir.cast(types.i64, plan.teams == 1 and thread or ir.rem(thread, width))) },
    width > members and ir.when(ir.lt(stmt.member, members), work) or work)
end

---@param entry Entry
---@param stmt Stmt the league, with its barriers
---@param plan CudaPlan
---@param totals Totals?
---@param wide boolean
---@return boolean ended whether the entry has ended, so that no other kernel is needed
local function lower_variant(entry, stmt, plan, totals, wide)
  local launch, threads = entry.launch, plan.teams * width_of(stmt.team.members)
  local body, early = pencils.deal(launch, stmt, wide)
  body = walk.map_stmts(body, function(loop) return loop.group and dealt(launch, loop, stmt, plan) end)
  body = collectives(entry, stmt, simplify(body))
  local offsets, bytes = scratch_layout(body, function(buffer, offset)
    return entry:value("after_" .. buffer.name, offset)
  end)
  local scratch = { offsets = offsets, bytes = bytes, workspace = ir.var("workspace", bytes_type) }
  local work = kernel_body(ir.with(stmt, { body = body }), plan, scratch, early.lasting)
  local aligned = runs.all(early.conditions)
  local kernel = entry:kernel {
    body = totals and totals:around(work, threads) or work, threads = threads,
    blocks = plan.light and threads >= 64 and nest.LIGHT_RESIDENTS // threads or nil,
    suffix = aligned.value ~= true and "wide" or nil,
  }
  entry:under(aligned, function()
    if stmt.count then entry:add(ir.let(stmt.size, stmt.count)) end
    local blocks = stmt.count and Numbering.pieces(stmt.size, plan.teams) or math.maxinteger
    local shape = entry:shape("hd_shape{%s, %s, 0}", blocks, threads)
    local prepare = Entry.try(("hd_prepare_league(call, %s, %%s, %d, %%s, %%s)"):format(kernel.name, plan.waves),
      Numbering.times(ir.expr(plan.teams), bytes), shape, scratch.workspace)
    entry:add(ir.let(scratch.workspace), ir.with(prepare, { writes = { shape, scratch.workspace } }))
    if not stmt.count then
      entry:add(ir.let(stmt.size, ir.mul(ir.native(types.i64, "%s.blocks", shape), plan.teams)))
    end
    Totals.run(entry, totals, kernel, shape)
  end)
  return aligned.value == true
end

---@param launch Launch
---@param plan CudaPlan
---@return (Function|Struct)[]
function league.lower(launch, plan)
  local stmt = tidied(launch)
  stmt = ir.with(stmt, { body = with_pencils(launch, stmt.body, plan.kept) })
  stmt = distribute.annotated(place_barriers(stmt, { repeated = true }))
  local entry = Entry.new(launch, stmt.carries)
  local totals = Totals.new(entry, stmt.carries)
  -- The order of a sum follows the number of blocks, which must not depend on where the data lies.
  if not lower_variant(entry, stmt, plan, totals, not totals and stmt.count ~= nil) then
    lower_variant(entry, stmt, plan, totals, false)
  end
  return entry:functions()
end

return league
