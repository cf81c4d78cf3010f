-- Loop fusion: two foralls become one, with the reductions of both, if each element that they share is reached by the
-- same iteration of each, after a shift. Ranges that differ at their ends get guards. Where only the call can tell
-- that they agree, the loops also stay apart, as another version.
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local sites = require("heddle.ir.sites")
local temporaries = require("heddle.transform.fusion.temporaries")
local walk = require("heddle.ir.walk")

local fuse = {}

-- Ranges whose ends lie further apart are not the same range.
local WIDEST_MARGIN = 16

---Statements for a condition that the author did not write. Their accesses may lie outside their arrays where it fails.
---@param stmts Stmt[]
---@return Stmt[]
function fuse.conditional(stmts)
  return walk.map_exprs(stmts, function(expr)
    local is_exposed = expr.tag == "load" and expr.buffer.space ~= "local" and not expr.unchecked
    return is_exposed and ir.with(expr, { unchecked = sites.access(expr) }) or nil
  end)
end

---@param first Stmt
---@param second Stmt
---@return string? why they cannot run as one, whatever their subscripts
local function obstacle(first, second)
  if #first.ranges ~= #second.ranges then return "they differ in their number of indices" end
  local a, b = dependences.summary(first), dependences.summary(second)
  if a.fails and b.fails then return "both have checks, and the first loop's must fail first" end
  if walk.find(first.body, function(stmt) return stmt.assumed end) then return "the second may rely on a require" end
  for _, pair in ipairs { { first, b }, { second, a } } do
    for _, carry in ipairs(pair[1].carries or {}) do
      for _, part in ipairs(carry.parts) do
        for _, name in ipairs(pair[2].free) do
          if name == part then return ("one needs %s, which the other reduces"):format(part.name) end
        end
      end
    end
  end
end

---How far each index of the second loop runs ahead of the first's.
---@param first Stmt
---@param second Stmt
---@param known Knowledge
---@param ignored fun(dependence: Dependence): boolean?
---@return table<integer, integer>? shifts, string? why_not
local function shifts_of(first, second, known, ignored)
  local shifts, causes = {}, {}
  local found = dependences.between(dependences.accesses(first, known.definitions),
    dependences.accesses(second, known.definitions))
  for _, dependence in ipairs(found) do
    for position = 1, ignored(dependence) and 0 or #first.ranges do
      local distance = dependence.distance[position]
      if not distance or (shifts[position] or distance) ~= distance then
        local blamed = distance == 0 and causes[position] or dependence
        local a, b = blamed.earlier, blamed.later
        return nil, ("%s and %s may be one element in different iterations%s"):format(dependences.text(a),
          dependences.text(b), a.place.buffer.array == b.place.buffer.array and "" or ", if the arrays are one view")
      end
      shifts[position], causes[position] = distance, dependence
    end
  end
  return shifts
end

---`b - a`, as a constant. What is left over is taken to be 0.
---@param a Expr
---@param b Expr
---@param known Knowledge
---@param assumes Expr[] gets the condition for that, unless it is known
---@return integer
local function margin(a, b, known, assumes)
  local form = affine.combine(affine.of(b, known.definitions), affine.of(a, known.definitions), -1)
  local rest, constant = { constant = 0, terms = form.terms }, form.constant
  if #form.terms == 0 then return constant end
  local function is_zero(difference)
    return inequalities.implies(known.facts, difference)
      and inequalities.implies(known.facts, inequalities.scaled(difference, -1))
  end
  if is_zero(form) then return 0 end
  if is_zero(rest) then return constant end
  -- An extent beside a count that the caller gives is most likely that count.
  for _, term in ipairs(form.terms) do
    if not (term.atom.var and term.atom.var.shape) then constant = 0 end
  end
  if #form.terms == 1 then constant = 0 end
  driver.assume(assumes, { ir.eq(b, ir.add(a, constant)) })
  return constant
end

---@param body Stmt[]
---@param guards Expr[]
---@return Stmt[]
local function guarded(body, guards)
  return guards[1] and { ir.when(ir.all(guards), fuse.conditional(body)) } or body
end

---@class Joined: Sweep
---@field has_guards boolean

---@param first Sweep
---@param second Sweep
---@param known Knowledge
---@param ignored? fun(dependence: Dependence): boolean? those that the caller has ruled out
---@return Joined? joined, string? why_not
function fuse.join(first, second, known, ignored)
  local a, b = walk.clone({ first.loop })[1], second.loop
  local shifts, why = nil, obstacle(first.loop, b)
  if not why then shifts, why = shifts_of(a, b, known, ignored or function() end) end
  if not shifts then return nil, why end
  local assumes = driver.assume(ir.append({}, first.assumes), second.assumes)
  local ranges, indices, own, other = {}, {}, {}, {}
  for position, range in ipairs(a.ranges) do
    local theirs, var = b.ranges[position], range.var
    local low, high = margin(range.lo, theirs.lo, known, assumes), margin(range.hi, theirs.hi, known, assumes)
    local shift, step = shifts[position] or low == high and low or 0, ir.integer(range.step)
    low, high = low - shift, high - shift
    local is_near = math.max(math.abs(low), math.abs(high)) <= WIDEST_MARGIN
    if not is_near or step ~= ir.integer(theirs.step) or low % step ~= 0 then
      return nil, ("the ranges of %s and %s differ"):format(var.name, theirs.var.name)
    end
    local lo, hi = ir.add(range.lo, math.min(low, 0)), ir.add(range.hi, math.max(high, 0))
    if low ~= 0 then table.insert(low < 0 and own or other, ir.le(ir.add(lo, math.abs(low)), var)) end
    if high ~= 0 then table.insert(high > 0 and own or other, ir.lt(var, ir.sub(hi, math.abs(high)))) end
    ranges[position], indices[theirs.var] = ir.range(var, lo, hi, range.step), ir.add(var, shift)
  end
  local body = ir.append({}, guarded(a.body, own), guarded(walk.clone(b.body, indices), other))
  local carries = ir.append({}, a.carries or {}, b.carries or {})
  return {
    loop = ir.loop(ranges, body, { independent = true, carries = carries[1] and carries, loc = a.loc }),
    launch = first.launch, members = ir.append({}, first.members, second.members), assumes = assumes,
    apart = ir.append({}, first.apart, second.apart), has_guards = own[1] ~= nil or other[1] ~= nil,
  }
end

---@param loop Stmt
---@return integer
local function checks_in(loop)
  local count = 0
  walk.exprs(loop.body, function(expr)
    count = count + ((effects.is_open(expr) or (ops.of(expr) or {}).fails) and 1 or 0)
  end)
  return count
end

---What a step has made of a driver.
---@class Fusion
---@field body Stmt[]
---@field sweep Sweep
---@field parts Sweep[]
---@field dropped table<Buffer, boolean> the local arrays that it no longer stores
---@field buffered? Buffer[] after inlining: the arrays that have a second buffer
---@field operations? number in windows: what a point of the consumer costs
---@field bytes? number and moves
---@field copied? table<Buffer, boolean> those of them that are copied back from it

---@param body Stmt[]
---@param known Knowledge
---@param numbers string[] of two loops
---@param prepare? fun(sweep: Sweep, position: integer): Sweep
---@return Fusion? fusion, string? why_not
function fuse.apply(body, known, numbers, prepare)
  local gathered, why = driver.gather(body, numbers)
  if not gathered then return nil, why end
  local parts = walk.map(prepare and walk.map(gathered.sweeps, prepare) or gathered.sweeps, driver.trusting)
  local sweep
  sweep, why = fuse.join(parts[1], parts[2], known)
  if not sweep then return nil, why end
  local loop, dropped = ir.with(sweep.loop, { body = temporaries.forwarded(sweep.loop.body) }), {}
  local readers = ir.append(temporaries.others(gathered), loop)
  -- The other version might read, in a later turn, what this one no longer stores.
  local is_settled = driver.is_steady(known, sweep.assumes)
  sweep.loop = temporaries.without_stores(loop, function(buffer)
    dropped[buffer] = is_settled and temporaries.is_unread(buffer, readers) or nil
    return dropped[buffer] or false
  end)
  -- A value that nothing needs any more must still fail its check.
  if checks_in(sweep.loop) < checks_in(loop) then sweep.loop, dropped = loop, {} end
  local is_idle = not sweep.loop.body[1] and not sweep.assumes[1]
  local block = ir.append({}, gathered.before, is_idle and {} or driver.statements(sweep), gathered.after)
  return {
    body = temporaries.released(driver.rebuilt(gathered.spot, block), dropped), sweep = sweep, parts = gathered.sweeps,
    dropped = dropped,
  }
end

return fuse
