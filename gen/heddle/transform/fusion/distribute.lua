-- Loop distribution: a producer's totals become a loop of their own, so that its stores can move down to a consumer
-- that needs one of those totals.
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local temporaries = require("heddle.transform.fusion.temporaries")
local walk = require("heddle.ir.walk")

---Whether a loop may run twice: it stores only to local arrays that it does not read.
---@param loop Stmt
---@return boolean
local function can_repeat(loop)
  local summary = dependences.summary(loop)
  for _, name in ipairs(summary.free) do
    local is_stored = name.tag == "buffer" and summary.written[name]
    if is_stored and not temporaries.is_unread(name --[[@as Buffer]], { loop }) then return false end
  end
  return true
end

---@param loop Stmt
---@return Stmt
local function without_totals(loop)
  local names, lets = {}, {}
  for _, carry in ipairs(loop.carries) do
    for _, part in ipairs(carry.parts) do
      names[part] = ir.var(part.name, part.type)
      table.insert(lets, ir.let(names[part], 0))
    end
  end
  local body = ir.append(lets, (walk.clone(loop.body, names)))
  return walk.clone({ ir.with(loop, { carries = false, independent = true, body = remove_dead_code(body) }) })[1]
end

---A driver in which a loop keeps only its stores, and one just ahead of it has its totals.
---@param body Stmt[]
---@param number string
---@return Stmt[]? body, Sweep? whole, Stmt? totals their loop
return function(body, number)
  local spot = driver.find(body, number)
  local whole = spot and driver.sweep(spot.block[spot.position])
  if not (spot and whole and (whole.loop.carries or {})[1]) or whole.assumes[1] then return nil end
  local loop = ir.with(whole.loop, { body = temporaries.forwarded(whole.loop.body) })
  if not can_repeat(loop) then return nil end

  local others = {}
  for _, member in ipairs(whole.members) do others[#others + 1] = member ~= number and member or nil end
  others[1] = others[1] or number .. "_totals"
  local function launch(members, own)
    local name = #members == 1 and members[1] or members[1] .. "to" .. members[#members]
    return outline.launch(ir.with(whole.launch, { number = name, members = members }), { own })
  end
  local totals = temporaries.without_stores(loop, function(buffer) return buffer.space == "argument" end)
  local both = { launch(others, totals), launch({ number }, without_totals(loop)) }
  return driver.rebuilt(spot, driver.spliced(spot.block, spot.position, both)), whole, totals
end
