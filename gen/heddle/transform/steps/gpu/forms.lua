-- Steps that pick another form than a thread for each iteration, and those that adjust just one of these.
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local crossing = require("heddle.transform.threads.crossing")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local nests = require("heddle.transform.threads.nest")
local phases = require("heddle.transform.threads.slabs.phases")
local privatise = require("heddle.transform.loop.privatise")
local reorder = require("heddle.transform.loop.reorder")
local rules = require("heddle.transform.steps.gpu.rules")
local simt = require("heddle.ir.simt")
local slabs = require("heddle.transform.threads.slabs")
local slices = require("heddle.transform.threads.slices")
local step = require("heddle.transform.step")
local warps = require("heddle.transform.threads.warps")

-- Each tile of a scan posts its total for others to poll, and a thread holds several.
local MOST_SCANNED_BYTES = 128

---@type StepKind[]
return {
  {
    name = "serial", arguments = {}, summary = "runs the nest in one thread",
    apply = function(site, nest)
      legality.unmarked(site, nest)
      rules.within(site, nest, "threads", "serial")
      return rules.mark(site, nest, { kind = "serial" })
    end,
  },
  {
    name = "scan", arguments = {},
    summary = "scans in one pass: blocks take tiles of the range, and join their totals in a fixed order",
    apply = function(site, nest)
      legality.unmarked(site, nest)
      if nest.tag ~= "loop" or nest.group or not reorder.scans(nest) then site:refuse("the loop has no scan") end
      if nests.bytes(privatise.parts(privatise.select(nest.carries, "scan"))) > MOST_SCANNED_BYTES then
        site:refuse("its variables take more than %d bytes", MOST_SCANNED_BYTES)
      end
      return rules.mark(site, nest, { kind = "scan" })
    end,
  },
  {
    name = "slice", arguments = { "along|across" },
    summary = "lets threads share the long inner loops, as many as the call's extents need; neighbours run along those "
      .. "loops, or across the iterations",
    apply = function(site, nest, direction)
      rules.free(site, nest)
      if not slices.of(nest, site.machine) then
        site:refuse("no inner loop is long and independent, with only pure or short code before it")
      end
      return rules.mark(site, nest, { kind = "slices", along = direction == "along" })
    end,
  },
  {
    name = "warps", arguments = { "count" },
    summary = "gives each iteration a warp, which shares the reductions inside its serial loops, in the calls where "
      .. "those have at least so many terms",
    apply = function(site, nest, shortest)
      rules.free(site, nest)
      if not warps.shared_loops(nest, site.machine) then
        site:refuse("no inner reduction is long and pure, or the loop reduces, checks, or reads what it stores")
      end
      return rules.mark(site, nest, { kind = "warps", shortest = shortest })
    end,
  },
  {
    name = "balance", arguments = { "count" },
    summary = "sorts out the iterations whose slices would be longer than that, and gives them more threads each",
    apply = function(site, nest, longest)
      rules.within(site, nest, "slices")
      if #(nest.carries or {}) > 0 then site:refuse("the order of the loop's own reductions would depend on timing") end
      if not slices.can_defer(assert(slices.of(nest, site.machine))) then
        site:refuse("several inner loops are sliced, or something is stored before the one")
      end
      return rules.mark(site, nest, { longest = longest })
    end,
  },
  {
    name = "pool", arguments = { "count", "count" },
    summary = "deals the terms of inner loops that have at most so many evenly to a warp's lanes, in the calls with so "
      .. "many iterations or more, most of them short",
    apply = function(site, nest, most, fewest)
      if not (nest.mapping and nest.mapping.longest) then site:refuse("it must follow 'balance'") end
      if most > 1 << 16 then site:refuse("the count must be at most 65536") end
      if not slices.can_pool(assert(slices.of(nest, site.machine))) then
        site:refuse("the inner loop is no plain reduction over one range, or uses an array of its iteration")
      end
      return rules.mark(site, nest, { pooled = most, pooled_from = fewest })
    end,
  },
  {
    name = "transpose", arguments = { "count", "count", "count", "count" },
    summary = "takes boxes so wide and high of the two last indices, with so many threads, if both have at least so "
      .. "many; loads that run across the last go through shared memory",
    apply = function(site, nest, width, height, threads, least)
      rules.free(site, nest)
      local fast, across = nest.ranges[#nest.ranges], nest.ranges[#nest.ranges - 1]
      if not across or ir.integer(fast.step) ~= 1 or ir.integer(across.step) ~= 1 then
        site:refuse("it needs two indices of step 1")
      end
      rules.power_of_two(site, "the width", width, 1)
      rules.power_of_two(site, "the height", height, 1)
      rules.power_of_two(site, "the threads", threads, math.max(width, height), math.min(width * height, 1024))
      legality.copies(site, nest.body, width * height // threads)
      local loads = crossing(Batch.new(site.launch, nest.body, { { indices = {} } }), nest, fast, across,
        site.machine.near)
      if #loads == 0 then site:refuse("no load runs along %s and across %s", across.var.name, fast.var.name) end
      local bytes = 0
      for _, load in ipairs(loads) do
        bytes = bytes + width * (height * load.var.type.bytes + math.max(load.var.type.bytes, 4))
      end
      if bytes > site.machine.shared.plain_bytes then site:refuse("the boxes do not fit in shared memory") end
      local box = { width = width, height = height, threads = threads, least = least }
      return rules.mark(site, nest, { kind = "transpose", box = box })
    end,
  },
  {
    name = "slabs", arguments = { "index", "count", "count", "whole|phases" },
    summary = "copies what so many values of an index own into shared memory, for a block of so many threads; with "
      .. "`phases` these share the loops of the body too",
    apply = function(site, nest, var, count, threads, kind)
      rules.free(site, nest)
      local position, phased = legality.own(site, nest, var), kind == "phases"
      if phased and #nest.ranges > 1 then site:refuse("only a loop of one index has phases") end
      local work = slabs.work_of(site.launch, nest, position, phased)
      if not work or #work.slabs == 0 then
        site:refuse("%s owns no small contiguous slab in loops of fixed size", var.name)
      end
      if threads % simt.WARP ~= 0 or threads > 1024 then site:refuse("the threads must be whole warps, up to 1024") end
      if slabs.block_bytes(work --[[@as SlabWork]], count) > slabs.room(nest, site.machine) then
        site:refuse("the slabs do not fit in shared memory")
      end
      local plan = { position = position, count = count, threads = threads, phased = phased, tiles = {} }
      return rules.mark(site, nest, { kind = "slabs", slabs = plan })
    end,
  },
  {
    name = "register_tile", arguments = { "count", "count" },
    summary = "gives a thread so many rows and columns of the next phase of the slabs",
    apply = function(site, nest, rows, columns)
      rules.within(site, nest, "slabs")
      local plan = nest.mapping.slabs
      local loop = assert(slabs.work_of(site.launch, nest, plan.position, plan.phased)).loops[#plan.tiles + 1]
      if not loop then site:refuse("every phase has its tile") end
      local found = phases.product(loop)
      local most_rows = found and affine.trips(loop.ranges[found.rows[#found.rows]]) or 1
      local most_columns = found and affine.trips(loop.ranges[found.column]) or 1
      if rows > most_rows or columns > most_columns then
        site:refuse("the most is %d by %d", most_rows, most_columns)
      end
      if rows * columns > 1 then legality.copies(site, loop.body, rows * columns) end
      local tiles = ir.append({}, plan.tiles, { { rows = rows, columns = columns } })
      return site:continue(step.marked(nest, { slabs = ir.with(plan, { tiles = tiles }) }))
    end,
  },
}
