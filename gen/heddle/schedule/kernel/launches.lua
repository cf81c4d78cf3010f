-- The steps that spare launches and waits, and when they are likely to pay. They take the addresses of arrays, so
-- swaps become exchanges of pointers first.
local affine = require("heddle.analysis.affine")
local batch = require("heddle.transform.kernel.batch")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local rotate = require("heddle.transform.kernel.rotate")
local walk = require("heddle.ir.walk")

---@param count? integer
---@param short integer
---@return integer 1 unless the count is known to be short
local function one_if_long(count, short)
  return (count or math.huge) > short and 1 or 0
end

---Whether the work of an iteration is known to be little.
---@param launch Launch
---@param short integer
---@return boolean
local function is_flat(launch, short)
  return not walk.find(launch.body[1].body, function(stmt)
    local long = stmt.tag == "while" or stmt.tag == "atomic"
    for _, range in ipairs(stmt.ranges or {}) do long = long or one_if_long(affine.trips(range), short) == 1 end
    return long
  end)
end

---Whether a loop has fewer long ranges than each array that it writes has long dimensions, as one over a boundary has.
---@param launch Launch
---@param short integer
---@return boolean
local function is_thin(launch, short)
  local ranges, written = 0, effects.of(launch.body).written
  for _, range in ipairs(launch.body[1].ranges) do ranges = ranges + one_if_long(affine.trips(range), short) end
  for _, buffer in ipairs(launch.buffers) do
    local dimensions = 0
    for _, extent in ipairs(buffer.extents) do dimensions = dimensions + one_if_long(ir.integer(extent), short) end
    if written[buffer] and dimensions <= ranges then return false end
  end
  return true
end

---The rows of loops that each word of `batch` takes.
---@type table<string, fun(tuning: table): BatchChoice>
local ROWS = {
  any = function() return { accepts = function() return true end } end,
  thin = function(tuning)
    return { accepts = function(launch) return is_flat(launch, tuning.short) and is_thin(launch, tuning.short) end }
  end,
  alike = function(tuning)
    return {
      accepts = function(launch) return is_flat(launch, tuning.short) end,
      pays = function(found) return #found.chains >= tuning.least_alike * #found.families end,
    }
  end,
}

---@param machine table
---@param rows string
---@param iterations integer
---@return BatchLimits
local function batch_limits(machine, rows, iterations)
  local tuning = machine.batch
  local least_chains = rows == "alike" and tuning.least_alike or rows == "thin" and tuning.least_chains or 1
  return {
    iterations = iterations, least_iterations = rows == "any" and 0 or tuning.least_iterations, team = tuning.team,
    least_chains = least_chains,
  }
end

---@type StepKind
local batch_step = {
  name = "batch",
  summary = "one launch for each row of loops of this sort, if no chain has over COUNT iterations for each loop",
  arguments = { "alike|thin|any", "count" },
  apply = function(site, nest, rows, iterations)
    local batches, limits = 0, batch_limits(site.machine, rows, iterations)
    local body = batch.apply(rotate(nest.body), ROWS[rows](site.machine.batch), limits, function(found)
      local first, last = found.launches[1].number, found.launches[#found.launches].number
      batches = batches + 1
      site:note("loop %s_batch has loops %s to %s; independent chains: %d, kinds of chain: %d", first, first, last,
        #found.chains, #found.families)
    end)
    if batches == 0 then site:refuse("no two such loops follow each other") end
    return site:continue(ir.with(nest, { body = body }))
  end,
}

---@param site LoopSite
---@param nest Stmt
---@param earlier Step[]
---@return Step[]
local function choose(site, nest, earlier)
  local steps, iterations = {}, site.machine.batch.iterations
  local body = #earlier == 0 and nest.body or site:trial(nest, earlier)
  for _, step in ipairs {
    { name = "batch", "alike", iterations, reason = "many arrays get the same loops" },
    { name = "batch", "thin", iterations, reason = "loops over boundaries are too small for a launch each" },
  } do
    local after = site:trial(ir.with(nest, { body = body }), { step })
    if after then body, steps[#steps + 1] = after, step end
  end
  return steps
end

---@param site LoopSite
---@return Step[][]
local function alternatives(site)
  return { { { name = "batch", "any", site.machine.batch.iterations } } }
end

---@type KernelHeuristic
return { steps = { cpu = { batch_step }, cuda = { batch_step } }, choose = choose, alternatives = alternatives }
