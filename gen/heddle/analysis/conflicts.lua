-- The conflicts between the iterations of a forall that can be proved: an assignment to an outer scalar, and two
-- iterations that meet at an element which one of them writes. Whatever depends on data is left to the author.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local footprint = require("heddle.analysis.footprint")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local reach = require("heddle.analysis.reach")
local walk = require("heddle.ir.walk")

local conflicts = {}

-- A conflict counts as proved if it occurs whenever each range has this many indices, or all of a fixed number.
local LONG_RANGE = 32
-- How many pairs of accesses are tried in one loop.
local MOST_PAIRS = 400

---@param stmt Stmt
---@return boolean
local function is_forall(stmt)
  return stmt.tag == "loop" and stmt.independent and not stmt.lanes
    and not (stmt.group and stmt.group.origin == "explicit")
end

---What a loop or league may change besides memory that is shared: its carries, and what it declares.
---@param stmt Stmt
---@return table<Var|Buffer, boolean>
local function own_names(stmt)
  local own = effects.of({ stmt }).declared
  for _, carry in ipairs(stmt.carries or {}) do
    for _, part in ipairs(carry.parts) do own[part] = true end
  end
  return own
end

---Reports assignments to outer variables. Inside a league the locals are a member's own, so only the league counts.
---@param stmts Stmt[]
---@param diagnostics Diagnostics
function conflicts.assignments(stmts, diagnostics)
  walk.stmts(stmts, function(outer)
    if outer.tag ~= "league" and not is_forall(outer) then return true end
    local own, is_league = own_names(outer), outer.tag == "league"
    walk.stmts(outer.body, function(stmt)
      local fixed = is_league and stmt.tag == "store" and stmt.place.buffer.space == "local" and stmt.place.buffer
      local name = stmt.tag == "assign" and stmt.var or fixed
      if not name or own[name] then return true end
      own[name] = true
      diagnostics:error(stmt.loc or outer.loc,
        ("%s conflict: each assigns '%s', which is declared outside it; declare it inside, or name it in a reduce "
          .. "clause")
          :format(is_league and "the members of this league" or "the iterations of this forall", name.name),
        { { loc = name.loc or outer.loc, message = ("'%s' is declared here"):format(name.name) } })
    end)
    return not is_league
  end)
end

---The indices from a loop in to an access, and the rows that bound them; nothing if data decides whether it is made.
---@param access Access
---@param loop Region
---@return Index[]?, System
local function domain(access, loop)
  local region, indices, rows = access.region, {}, {}
  while region ~= loop.parent do
    if region.conditional
      and not (region.condition and inequalities.of_condition(region.condition, not region.otherwise, rows)) then
      return nil, rows
    end
    for _, index in ipairs(region.indices) do
      if index.irregular or index.erratic then return nil, rows end
      indices[#indices + 1] = index
      ir.append(rows, index.rows)
    end
    region = region.parent --[[@as Region]]
  end
  return indices, rows
end

---What may be assumed of the sizes: what the driver has checked, and that the ranges are long.
---@param indices Index[]
---@param loop Region
---@param inner table<Var, any>
---@return System
local function assumptions(indices, loop, inner)
  local facts = footprint.known(loop.parent)
  for _, index in ipairs(indices) do
    local length = inequalities.at_least(affine.of(index.range.hi), affine.of(index.range.lo))
    if #length.terms > 0 and not reach.mentions(length, inner) then
      local long = inequalities.scaled(length, 1, -LONG_RANGE * ir.integer(index.range.step))
      if not inequalities.implies(facts, inequalities.scaled(long, -1, -1)) then facts[#facts + 1] = long end
    end
  end
  return facts
end

---Whether two different iterations of a loop are sure to reach one element, the first by `a` and the second by `b`.
---@param a Access
---@param b Access
---@param loop Region
---@param changing table<Var|Buffer, boolean> what the loop declares or writes
---@return boolean
local function must_meet(a, b, loop, changing)
  local indices, system = domain(a, loop)
  local others, rows = domain(b, loop)
  if not indices or not others then return false end
  local second, inner = {}, {}
  for _, index in ipairs(indices) do inner[index.var] = true end
  for _, index in ipairs(others) do
    second[index.var] = ir.with(index.var)
    inner[index.var], inner[second[index.var]] = true, true
  end
  local function in_second(form) return affine.of(walk.substitute(affine.expr(form), second)) end
  ir.append(system, walk.map(rows, in_second))
  local function is_data(expr) return expr.tag == "load" or changing[expr.var] and not inner[expr.var] end
  for dimension, subscript in ipairs(a.subscripts) do
    if walk.contains(subscript, is_data) then return false end
    local gap = inequalities.at_least(reach.form(subscript, footprint.known(a.region)),
      in_second(reach.form(b.subscripts[dimension], footprint.known(b.region))))
    ir.append(system, { gap, inequalities.scaled(gap, -1) })
  end
  for _, row in ipairs(system) do
    if walk.contains(affine.expr(row), is_data) then return false end
  end
  local facts = assumptions(ir.append({}, indices, others), loop, inner)
  for _, index in ipairs(loop.indices) do
    for _, sign in ipairs { 1, -1 } do
      local gap = inequalities.at_least(affine.of(index.var), affine.of(second[index.var]))
      local apart = inequalities.scaled(gap, sign, -1)
      local closed = reach.closed(ir.append({ apart }, system), inner)
      local needs = closed and inequalities.project(closed, function(atom) return effects.mentions(atom, inner) end)
      local certain = needs ~= nil
      for _, row in ipairs(needs or {}) do certain = certain and inequalities.implies(facts, row) end
      if certain then return true end
    end
  end
  return false
end

---Whether two accesses plainly cannot meet in different iterations, which spares most pairs the full test.
---@param a Access
---@param b Access
---@param loop Region
---@return boolean
local function plainly_apart(a, b, loop)
  local pinned, count = {}, 0
  for dimension, subscript in ipairs(a.subscripts) do
    local form, gap = affine.of(subscript), affine.difference(subscript, b.subscripts[dimension])
    if #form.terms == 0 and gap and gap ~= 0 then return true end
    if #form.terms == 1 and gap == 0 then pinned[form.terms[1].atom.var or form] = true end
  end
  for _, index in ipairs(loop.indices) do count = count + (pinned[index.var] and 1 or 0) end
  return count == #loop.indices
end

---@param write Access
---@param other Access
---@param diagnostics Diagnostics
local function report(write, other, diagnostics)
  local function text(access) return access.place.text or access.place.buffer.name end
  local message = write == other and ("several write the same element as '%s'"):format(text(write))
    or ("one writes '%s', and another %s that element as '%s'")
      :format(text(write), other.writes and "writes" or "reads", text(other))
  local advice = other.writes and "use a reduction, an atomic or a serial 'for'"
    or "write to another array, or use 'for'"
  diagnostics:error(write.place.loc, ("the iterations of this forall conflict: %s; %s"):format(message, advice),
    { { loc = other.place.loc, message = ("the other iteration's access is '%s', here"):format(text(other)) } })
end

---Whether the iterations of a loop share a buffer. Teams and warps take theirs in turn, and so may reuse scratch.
---@param buffer Buffer
---@param loop Region
---@param own table<Var|Buffer, boolean>
---@return boolean
local function is_shared(buffer, loop, own)
  if own[buffer] or buffer.space == "local" and loop.league then return false end
  return buffer.space ~= "scratch" or not loop.stmt.group or loop.stmt.group.unit == "thread"
end

---@param loop Region
---@param accesses Access[]
---@param diagnostics Diagnostics
local function examine(loop, accesses, diagnostics)
  local own, by_buffer, writes, seen = own_names(loop.stmt), {}, {}, {}
  local changing = setmetatable(effects.of({ loop.stmt }).written, { __index = own })
  for _, index in ipairs(loop.league and loop.stmt.group and { loop.league.index, loop.league.member } or {}) do
    changing[index] = index == loop.league.member or loop.stmt.group.origin == "league"
  end
  for _, access in ipairs(accesses) do
    local buffer, key = access.place.buffer, tostring(access.writes) .. ir.key(access.place)
    seen[access.region] = seen[access.region] or {}
    if not access.atomic and not seen[access.region][key] and is_shared(buffer, loop, own) then
      seen[access.region][key], by_buffer[buffer] = true, by_buffer[buffer] or {}
      table.insert(by_buffer[buffer], access)
      writes[#writes + 1] = access.writes and access or nil
    end
  end
  local tried, compared = 0, 0
  for _, write in ipairs(writes) do
    for _, other in ipairs(by_buffer[write.place.buffer]) do
      compared = compared + 1
      if tried > MOST_PAIRS or compared > 50 * MOST_PAIRS then return end
      if not plainly_apart(write, other, loop) then
        tried = tried + 1
        if must_meet(write, other, loop, changing) then return report(write, other, diagnostics) end
      end
    end
  end
end

---Reports the first conflict on an element in each forall.
---@param facts Footprint
---@param diagnostics Diagnostics
function conflicts.elements(facts, diagnostics)
  local loops, accesses = {}, {}
  for _, access in ipairs(facts.accesses) do
    local region = access.region
    while region do
      if region.stmt and is_forall(region.stmt) then
        if not accesses[region] then loops[#loops + 1], accesses[region] = region, {} end
        table.insert(accesses[region], access)
      end
      region = region.parent
    end
  end
  for _, loop in ipairs(loops) do examine(loop, accesses[loop], diagnostics) end
end

return conflicts
