-- Steps that say how many iterations a thread takes, and how many threads and blocks there are.
local effects = require("heddle.ir.effects")
local hoist_loads = require("heddle.transform.threads.hoist_loads")
local jam_inner = require("heddle.transform.threads.jam_inner")
local jam_lanes = require("heddle.transform.threads.jam_lanes")
local legality = require("heddle.transform.legality")
local nests = require("heddle.transform.threads.nest")
local own_rows = require("heddle.transform.threads.own_rows")
local rules = require("heddle.transform.steps.gpu.rules")
local simt = require("heddle.ir.simt")

---@type StepKind[]
return {
  {
    name = "threads", arguments = { "count" }, summary = "gives a block so many threads",
    apply = function(site, nest, count)
      rules.within(site, nest, "threads", "scan")
      -- Two warps of a scan's block look back at once.
      rules.power_of_two(site, "the threads", count, rules.form(nest) == "scan" and 2 * simt.WARP or 1)
      if nest.mapping and nest.mapping.in_shared then site:refuse("it must come before 'keep_shared'") end
      return rules.mark(site, nest, { threads = count })
    end,
  },
  {
    name = "vectorise", arguments = { "index", "count" },
    summary = "gives a thread so many consecutive iterations of the last index, and issues their loads together",
    apply = function(site, nest, var, lanes)
      rules.within(site, nest, "threads", "scan")
      legality.unit_step(site, legality.last(site, nest, var))
      rules.power_of_two(site, "the lanes", lanes, 2, simt.WIDE_BYTES)
      return rules.mark(site, nest, { lanes = lanes })
    end,
  },
  {
    name = "unroll_jam", arguments = { "index", "count" },
    summary = "gives a thread so many steps along a slow index, and loads what they share once",
    apply = function(site, nest, var, steps)
      rules.within(site, nest, "threads")
      local position = legality.own(site, nest, var)
      if position == #nest.ranges then site:refuse("%s is the last index, which 'vectorise' takes", var.name) end
      legality.small_step(site, nest.ranges[position])
      if steps == 1 then site:refuse("one step is the loop as it is") end
      return rules.mark(site, nest, { jam = steps, jammed = position })
    end,
  },
  {
    name = "patch", arguments = { "count", "count" },
    summary = "gives a block a patch of the two fastest indices, at most so wide, in bands of so many iterations a "
      .. "plane",
    apply = function(site, nest, width, band)
      if not (nest.mapping and nest.mapping.jam) or #nest.ranges < 3 then
        site:refuse("it needs two indices beside that of an earlier 'unroll_jam'")
      end
      return rules.mark(site, nest, { patch = width, band = band })
    end,
  },
  {
    name = "rounds", arguments = { "count" },
    summary = "lets a thread take its steps up to so many times in turn, where that leaves enough threads",
    apply = function(site, nest, count)
      if not (nest.mapping and nest.mapping.jam) then site:refuse("it must follow 'unroll_jam'") end
      if count == 1 or count > 1024 then site:refuse("the count must be from 2 to 1024") end
      return rules.mark(site, nest, { rounds = count })
    end,
  },
  {
    name = "stage", arguments = { "array" },
    summary = "copies the rows that a block's threads read to shared memory first, in the calls where they fit; a "
      .. "second takes all of a matrix that they read alike",
    apply = function(site, nest, buffer)
      rules.within(site, nest, "threads")
      local own, tables = own_rows(site.launch, nest)
      if tables[buffer] and (nest.mapping or {}).staged then return rules.mark(site, nest, { table = buffer }) end
      if not own[buffer] then
        site:refuse("%s is no matrix that is only read, and only in the row of the loop's one index", buffer.name)
      end
      return rules.mark(site, nest, { staged = buffer })
    end,
  },
  {
    name = "jam_inner", arguments = { "count" },
    summary = "lets so many steps of an inner loop run the loop inside them as one",
    apply = function(site, nest, count)
      rules.within(site, nest, "threads")
      if count == 1 or count > simt.WARP then site:refuse("the count must be from 2 to %d", simt.WARP) end
      if not jam_inner(nest.body, count, site.machine.rows.operations) then
        site:refuse("no short loop holds one that shares a load between its steps, and does not depend on them")
      end
      return rules.mark(site, nest, { inner_jam = count })
    end,
  },
  {
    name = "jam_lanes", arguments = {},
    summary = "lets the consecutive iterations of a thread run their inner loops as one",
    apply = function(site, nest)
      rules.within(site, nest, "threads")
      if not (nest.mapping and nest.mapping.lanes) then site:refuse("it must follow 'vectorise'") end
      if not jam_lanes.loop(nest) then
        site:refuse("it reduces, or has no plain inner loop that neighbours start alike and end at most a step apart")
      end
      return rules.mark(site, nest, { lanes_jam = true })
    end,
  },
  {
    name = "if_many", arguments = { "count" },
    summary = "keeps the version for calls whose iterations fill at least that part of the device",
    apply = function(site, nest, part)
      rules.within(site, nest, "threads", "product")
      return rules.mark(site, nest, { many = part })
    end,
  },
  {
    name = "coarsen", arguments = { "count" },
    summary = "gives a thread so many of its iterations at a time, and issues their loads together",
    apply = function(site, nest, count)
      rules.within(site, nest, "threads", "slices", "scan", "league")
      if count == 1 or count > simt.WARP then site:refuse("the count must be from 2 to %d", simt.WARP) end
      return rules.mark(site, nest, { copies = count })
    end,
  },
  {
    name = "widen", arguments = {},
    summary = "moves neighbouring elements 16 bytes at a time, in the calls whose arrays are aligned for that",
    apply = function(site, nest)
      rules.within(site, nest, "threads", "scan", "league")
      local form = rules.form(nest)
      if form == "scan" and (not nests.is_simple(nest.body, math.huge) or effects.of(nest.body).escapes) then
        site:refuse("the scan's body has loops or jumps")
      end
      -- The order of a sum follows the number of blocks, which must not depend on where the data lies.
      if form == "league" and (#(nest.carries or {}) > 0 or not nest.count) then
        site:refuse("the league's results depend on how many blocks run it")
      end
      return rules.mark(site, nest, { wide = true })
    end,
  },
  {
    name = "hoist_loads", arguments = { "count" },
    summary = "lets long inner loops load for several steps ahead, into so many registers",
    apply = function(site, nest, registers)
      rules.within(site, nest, "threads")
      if not hoist_loads(site.launch, nest.body, { registers = registers, limits = site.machine.lookahead }) then
        site:refuse("no inner loop is long and plain, with the loads of %d steps in those registers",
          site.machine.lookahead.least_steps)
      end
      return rules.mark(site, nest, { ahead = registers })
    end,
  },
  {
    name = "if_few", arguments = { "count" },
    summary = "keeps the version for calls whose iterations fill less than that part of the device",
    apply = function(site, nest, part)
      rules.within(site, nest, "threads")
      return rules.mark(site, nest, { few = part })
    end,
  },
  {
    name = "residents", arguments = { "count" },
    summary = "limits the registers so that a multiprocessor holds so many blocks, and lets nvcc use all of those",
    apply = function(site, nest, blocks)
      rules.within(site, nest, "threads", "slices", "transpose", "slabs", "product", "scan", "league")
      if blocks > 16 then site:refuse("a multiprocessor may hold no more than 16 blocks") end
      return rules.mark(site, nest, { residents = blocks })
    end,
  },
  {
    name = "waves", arguments = { "count" },
    summary = "where blocks loop over the work, starts at most so many times those that run at once",
    apply = function(site, nest, waves)
      rules.within(site, nest, "threads", "slices", "transpose", "slabs", "league")
      if nest.tag ~= "league" and #(nest.carries or {}) == 0 then site:refuse("no block loops: nothing is reduced") end
      return rules.mark(site, nest, { waves = waves })
    end,
  },
}
