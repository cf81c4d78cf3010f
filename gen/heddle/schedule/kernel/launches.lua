-- The steps that spare launches and waits, and when they are likely to pay.
local affine = require("heddle.analysis.affine")
local batch = require("heddle.transform.launches.batch")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local place = require("heddle.transform.kernel.place")
local queue = require("heddle.transform.launches.queue")
local reorder = require("heddle.transform.loop.reorder")
local reside = require("heddle.transform.launches.reside")
local rotate = require("heddle.transform.kernel.rotate")
local walk = require("heddle.ir.walk")

---These steps take the addresses of arrays, so swaps become exchanges of pointers first. They also rely on what each
---launch says that it touches, which earlier steps may have changed.
---@param body Stmt[]
---@return Stmt[]
local function rotated(body)
  return walk.map_stmts(rotate(body), function(stmt)
    return stmt.launch and outline.launch(stmt.launch, stmt.launch.body)
  end)
end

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
    local body = batch.apply(rotated(nest.body), ROWS[rows](site.machine.batch), limits, function(found)
      local first, last = found.launches[1].number, found.launches[#found.launches].number
      batches = batches + 1
      site:note("loop %s_batch has loops %s to %s; independent chains: %d, kinds of chain: %d", first, first, last,
        #found.chains, #found.families)
    end)
    if batches == 0 then site:refuse("no two such loops follow each other") end
    return site:continue(ir.with(nest, { body = body }))
  end,
}

---@type StepKind
local region_step = {
  name = "share_region",
  summary = "the loops share one parallel region, in calls where at least COUNT of them are likely to be large",
  arguments = { "count" },
  apply = function(site, nest, fewest_loops)
    local body = site:continue(nest)
    if body[1] and body[1].operation == "share_region" then site:refuse("the loops share a region already") end
    return ir.append({ ir.perform("share_region", fewest_loops) }, body)
  end,
}

---How many parallel loops a call can start at most, if it suits the joined ones.
---@param stmts Stmt[]
---@return number
local function most_launches(stmts)
  local count = 0
  for _, stmt in ipairs(stmts) do
    local otherwise = not driver.version(stmt) and stmt.no or {}
    local inside = math.max(most_launches(stmt.body or stmt.yes or {}), most_launches(otherwise))
    if inside > 0 and (stmt.tag == "loop" or stmt.tag == "while") then return math.huge end
    count = count + inside + (stmt.launch and stmt.launch.kind ~= "serial" and 1 or 0)
  end
  return count
end

---Whether the host waits for a value in each turn of a serial loop.
---@param loop Stmt
---@return boolean
local function waits(loop)
  for _, launch in ipairs(outline.launches { loop }) do
    if #launch.results > 0 then return true end
  end
  return false
end

---Whether the plain mapping of a resident launch is as good as any for the loops in a serial loop. It is not for
---updates that meet, for work that is long or of unknown length, or for inner arrays, whose sizes only each turn tells.
---@param loop Stmt
---@param tuning table
---@return boolean
local function is_plain(loop, tuning)
  local function is_hard(stmt)
    local fixed_work = stmt.ranges and place.iterations { stmt } or 0
    return stmt.tag == "while" or stmt.tag == "atomic" or fixed_work > tuning.fixed_inner and fixed_work < math.huge
  end
  for _, launch in ipairs(outline.launches { loop }) do
    if walk.find(launch.kind == "serial" and launch.body or launch.body[1].body, is_hard) then return false end
    for _, buffer in ipairs(launch.buffers) do
      if buffer.inner then return false end
    end
  end
  return true
end

---The code that each word of `reside` takes.
---@type table<string, fun(tuning: table): ResidentChoice>
local RESIDENTS = {
  any = function()
    local function always() return true end
    return { loop = always, stretch = always }
  end,
  waiting = function(tuning)
    return { loop = function(loop) return is_plain(loop, tuning) and waits(loop) end }
  end,
  plain = function(tuning)
    return { loop = function(loop)
      local turns = loop.ranges and #loop.ranges == 1 and affine.trips(loop.ranges[1]) or math.huge
      return turns >= tuning.least_turns and is_plain(loop, tuning)
    end }
  end,
  totals = function(tuning)
    return { stretch = function(stmt)
      local launch = stmt.launch
      return (launch.kind == "serial" or reorder.is_free(launch.body[1])) and is_plain(stmt, tuning)
    end }
  end,
}

---@param site LoopSite
---@param body Stmt[]
---@param loops string
---@param iterations integer
---@return Stmt[] body, string[] done, string[] refused in words
local function resident(site, body, loops, iterations)
  local done, refused, limits = {}, {}, ir.with(site.machine.reside, { iterations = iterations })
  if loops == "any" then limits.inner = iterations end
  body = reside.apply(rotated(body), RESIDENTS[loops](limits), limits, function(code, residence, why)
    local launches = outline.launches { code }
    local subject = ("the serial %s round loops %s to %s"):format(code.tag == "block" and "code" or "loop",
      launches[1].number, launches[#launches].number)
    if not residence then return table.insert(refused, ("%s stays on the host: %s"):format(subject, why)) end
    table.insert(done, ("loop %s is %s; barriers: %d"):format(residence.number, subject, residence.barriers))
  end)
  return body, done, refused
end

---@type StepKind
local reside_step = {
  name = "reside",
  summary = "one launch for each piece of serial code of this sort, if no loop in it has over COUNT iterations",
  arguments = { "waiting|plain|totals|any", "count" },
  apply = function(site, nest, loops, iterations)
    local body, done, refused = resident(site, nest.body, loops, iterations)
    if #done == 0 then site:refuse("%s", refused[1] or "no such serial code starts launches") end
    for _, note in ipairs(done) do site:note("%s", note) end
    return site:continue(ir.with(nest, { body = body }))
  end,
}

---Whether the host waits in every turn of a serial loop, and not only now and then.
---@param stmts Stmt[] its body
---@return boolean
local function always_waits(stmts)
  for _, stmt in ipairs(stmts) do
    if stmt.launch and #stmt.launch.results > 0 or stmt.tag == "block" and always_waits(stmt.body) then return true end
    if stmt.tag == "if" and always_waits(stmt.yes) and always_waits(stmt.no) then return true end
  end
  return false
end

---@param site LoopSite
---@param body Stmt[]
---@param loops "waiting"|"any"
---@return Stmt[] body, string[] done, string[] refused in words
local function queued(site, body, loops)
  local done, refused = {}, {}
  local function accepts(loop)
    local turns = loop.ranges and #loop.ranges == 1 and affine.trips(loop.ranges[1]) or math.huge
    return loops == "any" or turns >= site.machine.reside.least_turns and always_waits(loop.body)
  end
  body = queue(rotated(body), accepts, function(loop, steps, why)
    local launches = outline.launches { loop }
    local subject = ("the serial loop round loops %s to %s"):format(launches[1].number, launches[#launches].number)
    if not steps then return table.insert(refused, ("%s is not queued: %s"):format(subject, why)) end
    table.insert(done, ("%s is queued; serial steps: %d"):format(subject, steps))
  end)
  return body, done, refused
end

---It comes into effect after all the others, which would not keep its launches in step.
---@type StepKind
local queue_step = {
  name = "queue",
  summary = "the host starts the launches of each serial loop of this sort ahead, and waits for no total",
  arguments = { "waiting|any" },
  apply = function(site, nest, loops)
    local body, done, refused = queued(site, site:continue(nest), loops)
    if #done == 0 then site:refuse("%s", refused[1] or "no such serial loop starts launches") end
    for _, note in ipairs(done) do site:note("%s", note) end
    return body
  end,
}

---@param site LoopSite
---@param nest Stmt
---@param earlier Step[]
---@return Step[]
local function choose(site, nest, earlier)
  local steps, residence, iterations = {}, site.machine.reside, site.machine.batch.iterations
  local body = #earlier == 0 and nest.body or site:trial(nest, earlier) --[[@as Stmt[] ]]
  local function offer(step)
    local after = site:trial(ir.with(nest, { body = body }), { step })
    if after then body, steps[#steps + 1] = after, step end
  end
  if residence then
    offer { name = "reside", "waiting", residence.waiting_iterations, reason = "the host would wait in each turn" }
    offer { name = "reside", "plain", residence.plain_iterations, reason = "a barrier costs less than a launch" }
    for _, why in ipairs(select(3, resident(site, body, "plain", 1))) do site:note("%s", why) end
    offer { name = "reside", "totals", residence.totals_iterations, reason = "the host would wait between the loops" }
  end
  offer { name = "batch", "alike", iterations, reason = "many arrays get the same loops" }
  offer { name = "batch", "thin", iterations, reason = "loops over boundaries are too small for a launch each" }
  if residence then
    local _, done, refused = queued(site, body, "waiting")
    steps[#steps + 1] = done[1] and { name = "queue", "waiting", reason = "the host would wait in each turn" }
    for _, why in ipairs(refused) do site:note("%s", why) end
  end
  local launches = site.state.target == "cpu" and most_launches(body) or 0
  if launches > 1 then
    -- In a serial loop, a call that has one large loop is a short trial of one that has many.
    local fewest = launches == math.huge and 1 or 2
    table.insert(steps, { name = "share_region", fewest, reason = "a barrier costs less than a region" })
  end
  return steps
end

---@param site LoopSite
---@return Step[][]
local function alternatives(site)
  local residence = site.machine.reside
  return {
    { { name = "batch", "any", site.machine.batch.iterations } },
    { residence and { name = "reside", "any", residence.waiting_iterations } or { name = "share_region", 1 } },
    residence and { { name = "queue", "any" } },
  }
end

---@type KernelHeuristic
return {
  steps = { cpu = { batch_step, region_step }, cuda = { batch_step, reside_step, queue_step } },
  choose = choose, alternatives = alternatives,
}
