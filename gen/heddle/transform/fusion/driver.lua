-- A driver as the steps of fusion see it: where a loop stands, what is known there, and how loops are brought together.
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local reorder = require("heddle.transform.loop.reorder")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local driver = {}

---@class Launch
---@field members? string[] the numbers of the source's loops that were joined in it
---@field assumes? Expr[] it is the first branch of an `if` on these, whose other branch has its loops apart

---What holds throughout a driver.
---@class Knowledge
---@field definitions Definitions only to reason with: some name variables that the driver is not given
---@field own Definitions those that the driver itself makes
---@field changing table<Var|Buffer, boolean> assigned, or declared in a serial loop
---@field facts System from the checks that every call has passed

---@param entry Stmt[] what runs before the driver
---@param body Stmt[]
---@return Knowledge
function driver.knowledge(entry, body)
  local all = ir.append({}, entry, body)
  local known = {
    definitions = effects.definitions(all), own = effects.definitions(body), facts = {},
    changing = effects.of(body).written,
  }
  walk.stmts(body, function(stmt)
    if stmt.tag ~= "loop" and stmt.tag ~= "while" then return true end
    for name in pairs(effects.of({ stmt }).declared) do known.changing[name] = true end
    return false
  end)
  local assigned = effects.of(all).written
  for _, stmt in ipairs(entry) do
    if stmt.tag == "check" and effects.harmless(stmt.condition) and not effects.mentions(stmt.condition, assigned) then
      inequalities.of_condition(effects.written_out(stmt.condition, known.definitions), true, known.facts)
    end
  end
  return known
end

---Whether some expressions have one value each for the whole call.
---@param known Knowledge
---@param exprs Expr[]
---@return boolean
function driver.is_steady(known, exprs)
  for _, expr in ipairs(exprs) do
    local steady = true
    walk.expr(effects.written_out(expr, known.own), function(node)
      steady = steady and node.tag ~= "load" and not known.changing[node.var] and not effects.divides(node)
      return node.tag ~= "address"
    end)
    if not steady then return false end
  end
  return true
end

---@param loop Stmt
---@return Expr[]
function driver.bounds(loop)
  local bounds = {}
  walk.values(loop, function(expr) table.insert(bounds, expr) end)
  return bounds
end

---How many points a box has, as a real.
---@param ranges Range[]
---@return Expr
function driver.volume(ranges)
  local volume
  for _, range in ipairs(ranges) do
    local length = ir.cast(types.f64, ir.call("max", affine.normal(ir.sub(range.hi, range.lo)), 0))
    volume = volume and ir.mul(volume, length) or length
  end
  return volume
end

---That a box counts as at least so large, against the size of a cache.
---@param ranges Range[]
---@param point_bytes integer
---@param least_bytes integer
---@return Expr
function driver.is_large(ranges, point_bytes, least_bytes)
  return ir.le(least_bytes, ir.intrinsic("as_if_bytes", ir.mul(driver.volume(ranges), point_bytes)))
end

---A parallel loop of a driver.
---@class Sweep
---@field loop Stmt
---@field launch Launch
---@field members string[]
---@field assumes Expr[] what the loop is right for
---@field apart Stmt[] what stands for it otherwise
---@field has_guards? boolean

---@param stmt Stmt
---@return Launch? launch the one that relies on the condition, if the statement chooses between two versions
function driver.version(stmt)
  for _, inner in ipairs(stmt.yes or {}) do
    if inner.launch and inner.launch.assumes then return inner.launch end
  end
end

---@param stmt Stmt
---@return string[]
function driver.members(stmt)
  local launch = stmt.launch or driver.version(stmt)
  return launch and (launch.members or { tostring(launch.number) }) or {}
end

---@param stmt Stmt
---@return Sweep? sweep, string? why_not
function driver.sweep(stmt)
  local launch = stmt.launch or driver.version(stmt)
  if not launch or stmt.yes and #stmt.yes > 1 then return nil, "it is several statements" end
  local loop = launch.body[1]
  if launch.kind ~= "forall" or launch.batched or not reorder.is_free(loop) then return nil, "it is no plain forall" end
  if loop.swaps then return nil, "it is a swap" end
  if dependences.summary(stmt).prints then return nil, "it prints" end
  for _, range in ipairs(loop.ranges) do
    if not (affine.has_small_step(range) and effects.harmless(range.lo) and effects.harmless(range.hi)) then
      return nil, ("the range of %s is not simple"):format(range.var.name)
    end
  end
  return {
    loop = loop, launch = launch, members = driver.members(stmt), assumes = launch.assumes or {},
    apart = stmt.no or { stmt },
  }
end

---Adds conditions that a list does not have yet.
---@param list Expr[]
---@param conditions Expr[]
---@return Expr[] list
function driver.assume(list, conditions)
  local seen = { [ir.key(ir.yes)] = true }
  for _, condition in ipairs(list) do seen[ir.key(condition)] = true end
  for _, condition in ipairs(conditions) do
    if not seen[ir.key(condition)] then table.insert(list, condition) end
    seen[ir.key(condition)] = true
  end
  return list
end

---A loop without the checks of subscripts that the driver can tell are needless.
---@param loop Stmt
---@param assumes Expr[] gets that they are
---@return Stmt
function driver.trusted(loop, assumes)
  if not dependences.summary(loop).fails then return loop end
  local declared = dependences.summary(loop).declared
  return walk.map_exprs({ loop }, function(expr)
    for _, condition in ipairs(expr.open or {}) do
      if condition.value == true or effects.mentions(condition, declared) then return nil end
    end
    driver.assume(assumes, walk.map(expr.open or {}, function(condition) return ir.unary("!", condition) end))
    return expr.open and ir.with(expr, { open = false })
  end)[1]
end

---@param sweep Sweep
---@return Sweep
function driver.trusting(sweep)
  local assumes = ir.append({}, sweep.assumes)
  return ir.with(sweep, { loop = driver.trusted(sweep.loop, assumes), assumes = assumes })
end

---That two arguments which may be one view are not.
---@param a Array
---@param b Array
---@param touched (Var|Buffer)[] buffers that the driver has
---@return Expr
function driver.are_distinct(a, b, touched)
  local addresses = {}
  for _, buffer in ipairs(touched) do
    ---@cast buffer Buffer
    local address = buffer.array and not buffer.inner and ir.first_element(buffer)
    if address and (buffer.array == a or buffer.array == b) and not addresses[buffer.array] then
      local offset = buffer.byte_offset or 0
      addresses[buffer.array] = offset == 0 and address or ir.intrinsic("bytes_past", address, -offset)
    end
  end
  if a.parameter > b.parameter then a, b = b, a end
  return ir.binary("!=", addresses[a], addresses[b])
end

---The statement that runs a sweep.
---@param sweep Sweep
---@param before? Stmt[] what goes with its loop
---@param after? Stmt[]
---@return Stmt[]
function driver.statements(sweep, before, after)
  local members = sweep.members
  local launch = outline.launch(ir.with(sweep.launch, {
    number = members[1] .. "to" .. members[#members], members = members,
    kind = sweep.loop.tag == "league" and "league" or "forall", assumes = sweep.assumes[1] and sweep.assumes or false,
  }), { sweep.loop })
  local stmts = ir.append({}, before or {}, launch, after or {})
  return sweep.assumes[1] and { ir.when(ir.all(sweep.assumes), stmts, sweep.apart) } or stmts
end

---A statement of a driver, and the blocks round it.
---@class Spot
---@field block Stmt[]
---@field position integer
---@field outer? Spot

---@param spot Spot
---@return Stmt? loop the serial one whose body is the spot's block
function driver.serial_loop(spot)
  local holder = spot.outer and spot.outer.block[spot.outer.position]
  return holder and (holder.tag == "loop" or holder.tag == "while") and holder or nil
end

---Visits the blocks of a driver, the inner ones first, but not those of a pair of versions.
---@param block Stmt[]
---@param visit fun(spot: Spot)
---@param outer? Spot
function driver.each(block, visit, outer)
  for position, stmt in ipairs(block) do
    local spot = { block = block, position = position, outer = outer }
    for _, inner in ipairs(driver.version(stmt) and {} or walk.blocks(stmt)) do driver.each(inner, visit, spot) end
    visit(spot)
  end
end

---@param body Stmt[]
---@param number string of a loop of the source
---@return Spot?
function driver.find(body, number)
  local found
  driver.each(body, function(spot)
    for _, member in ipairs(driver.members(spot.block[spot.position])) do
      if member == number then found = found or spot end
    end
  end)
  return found
end

---@param block Stmt[]
---@param position integer
---@param stmts Stmt[] they take its place
---@return Stmt[]
function driver.spliced(block, position, stmts)
  return ir.append(table.move(block, 1, position - 1, 1, {}), stmts, table.move(block, position + 1, #block, 1, {}))
end

---The statement round a spot, with another block in the place of the spot's.
---@param spot Spot
---@param block Stmt[]
---@return Stmt
function driver.holder(spot, block)
  return walk.map_stmt(spot.outer.block[spot.outer.position], nil, function(old)
    return old == spot.block and block or old
  end)
end

---The whole driver, with another block in the place of a spot's.
---@param spot Spot
---@param block Stmt[]
---@return Stmt[]
function driver.rebuilt(spot, block)
  local outer = spot.outer
  return outer and driver.rebuilt(outer, driver.spliced(outer.block, outer.position, { driver.holder(spot, block) }))
    or block
end

---Loops of one block, brought next to each other.
---@class Gathered
---@field spot Spot of the last
---@field sweeps Sweep[]
---@field before Stmt[] the rest of the block
---@field after Stmt[]

---@param body Stmt[]
---@param numbers string[]
---@return Spot? last, table<integer, Sweep>|string sweeps by position, or why there are none
local function locate(body, numbers)
  local sweeps, last = {}, nil
  for _, number in ipairs(numbers) do
    local spot = driver.find(body, number)
    if not spot then return nil, ("the kernel has no loop %s"):format(number) end
    if last and (spot.block ~= last.block or spot.position <= last.position) then
      return nil, ("loop %s does not follow the others in one block"):format(number)
    end
    local sweep, why = driver.sweep(spot.block[spot.position])
    if not sweep then return nil, ("loop %s cannot be joined, as %s"):format(number, why) end
    sweeps[spot.position], last = sweep, spot
  end
  return last, sweeps
end

---What stands between the loops goes ahead of them all, unless it depends on one.
---@param body Stmt[]
---@param numbers string[]
---@return Gathered? gathered, string? why_not
function driver.gather(body, numbers)
  local spot, sweeps = locate(body, numbers)
  if not spot then return nil, sweeps --[[@as string]] end
  local found, passed = { spot = spot, sweeps = {}, before = {}, after = {} }, {}
  local function obstacle(stmts, stmt)
    for _, earlier in ipairs(stmts) do
      local cause = dependences.order(earlier, stmt)
      if cause then return cause end
    end
  end
  for position, stmt in ipairs(spot.block) do
    if sweeps[position] then
      local cause = obstacle(found.after, stmt)
      if cause then
        local number = sweeps[position].members[1]
        return nil, ("loop %s must wait for a statement between them, because of %s"):format(number, cause)
      end
      table.insert(found.sweeps, sweeps[position])
      table.insert(passed, stmt)
    elseif position > spot.position or obstacle(passed, stmt) or obstacle(found.after, stmt) then
      table.insert(found.after, stmt)
    else
      table.insert(found.before, stmt)
    end
  end
  return found
end

return driver
