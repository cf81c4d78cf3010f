-- Decides how each subscript is checked, in three tiers. One that is proved safe needs nothing. One whose
-- extremes follow from the arguments is tested once, in the driver. Any other is left open, to be checked where it
-- stands (transform/checks/insert); but not in a call in which the driver has seen that it cannot fail.
local affine = require("heddle.analysis.affine")
local bases = require("heddle.transform.checks.bases")
local bounds = require("heddle.analysis.bounds")
local cases = require("heddle.analysis.cases")
local check_divisors = require("heddle.transform.checks.divisors")
local DataRanges = require("heddle.transform.checks.data_ranges")
local footprint = require("heddle.analysis.footprint")
local Hoister = require("heddle.transform.checks.hoisting")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local Preamble = require("heddle.transform.checks.preamble")
local reach = require("heddle.analysis.reach")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local sites = require("heddle.ir.sites")
local walk = require("heddle.ir.walk")

---A check that stays inside a launch.
---@class Remaining
---@field launch Launch
---@field loc? Location of a divisor or a base
---@field base? Base
---@field access? Access of a subscript
---@field dimension? integer
---@field row? Var it is made once, ahead of the loop with this index
---@field unless? System[] it is skipped if one row of each of these holds

---@class Checker
---@field facts Footprint
---@field kernel Kernel
---@field hoister Hoister
---@field preambles table<Stmt, Preamble> by the statement of the driver that each goes ahead of
---@field moved table<Stmt, boolean>
---@field marks table<Expr, table> the fields that accesses get
---@field divisors table<Expr, string> the divisions that are checked in place, and their sites
---@field ranges DataRanges
---@field each_time { span: Span, site: string }[] the subscripts that nothing ahead of them covers
---@field bases table<Var, fun(value: Expr): Expr> gives the value of a variable its check
---@field remaining Remaining[]
local Checker = {}
Checker.__index = Checker

-- No array is tested for more elements than a 16-bit subscript reaches, as few have them.
local MOST_ELEMENTS = 1 << 17

---@param anchor Stmt
---@return Preamble
function Checker:preamble(anchor)
  self.preambles[anchor] = self.preambles[anchor] or Preamble.new()
  return self.preambles[anchor]
end

---@param known System
---@param form Affine
---@param span Span
---@return boolean
local function lies_within(known, form, span)
  local position = inequalities.at_least(form, affine.of(span.lo))
  return inequalities.implies(known, position)
    and inequalities.implies(known, inequalities.at_least(affine.of(span.extent), position, 1))
end

---@param subscript Expr
---@param span Span
---@return string
local function key_of(subscript, span)
  local form = affine.of(subscript)
  return table.concat({ affine.key(form), form.constant, ir.key(span.lo), ir.key(span.extent) }, " ")
end

---Whether a subscript is inside whichever way the conditions round it go.
---@param subscript Expr
---@param span Span
---@return boolean
function Checker:is_always_inside(subscript, span)
  local region = span.access.region
  while region.parent and #region.indices == 0 and not region.facts do region = region.parent --[[@as Region]] end
  return self.hoister:memo(region, key_of(subscript, span), function()
    local known = footprint.known(region)
    return lies_within(known, reach.form(subscript, known), span)
  end)
end

---@param found Reach[]
---@param span Span
---@return Expr[] what a test of them evaluates
local function operands_of(found, span)
  local exprs = { span.lo, span.extent }
  for _, each in ipairs(found) do
    for _, row in ipairs(ir.append({}, each.guard, each.first, each.last)) do
      for _, term in ipairs(row.terms) do table.insert(exprs, term.atom) end
    end
  end
  return exprs
end

---The exact extremes of a subscript, as far out in the driver as they are known.
---@param subscript Expr
---@param span Span
---@param conditions? System it is evaluated exactly when they hold; without them, no condition may lie round it
---@return Reach[]? corners, Stmt anchor
function Checker:extremes(subscript, span, conditions)
  local region = span.access.region
  return self.hoister:hoisted(span.access.site, function(site)
    local indices, found = reach.exact_indices(region, site, subscript, conditions), {}
    local corners = indices and reach.corners(subscript, indices)
    if not (indices and corners) or corners[2] and conditions and conditions[1] then return nil, {} end
    for position, corner in ipairs(corners) do
      local form = reach.form(corner, footprint.known(region))
      local function varying() return reach.of({ constant = 0, terms = form.terms }, indices, conditions) end
      local key = ("%d %s"):format(#indices, affine.key(form))
      local own = conditions and varying() or not conditions and self.hoister:memo(region, key, varying)
      if not own then return nil, {} end
      found[position] = ir.with(own, { shift = form.constant })
    end
    return found, operands_of(found, span)
  end)
end

---Has the driver refuse exactly the calls in which a subscript that is always evaluated leaves its span.
---@param subscript Expr
---@param span Span
---@return boolean
function Checker:cover(subscript, span)
  local corners, anchor = self:extremes(subscript, span)
  if not corners then return false end
  self:preamble(anchor):demand(corners, span)
  for _, proviso in ipairs(cases.provisos(subscript, span.access.region, self.facts, true)) do
    self:refuse_overflow(proviso, span)
  end
  return true
end

---Has the driver refuse the calls in which signed arithmetic that a proof looks through overflows.
---@param proviso Proviso
---@param span Span
---@return boolean whether it can tell exactly which those are, or there are none
function Checker:refuse_overflow(proviso, span)
  if not proviso.undefined then return true end
  local limits = ir.with(span, { lo = proviso.lo, extent = proviso.extent })
  local corners, anchor = self:extremes(proviso.value, limits)
  if corners then self:preamble(anchor):demand(corners, limits) end
  return corners ~= nil
end

---The same where conditions or jumps decide if the arithmetic is done. Those that data decide count as letting it be.
---@param proviso Proviso
---@param span Span
function Checker:refuse_possible_overflow(proviso, span)
  local region, limits = span.access.region, ir.with(span, { lo = proviso.lo, extent = proviso.extent })
  local found = cases.of(ir.expr(0), region, self.facts) --[[@as Cases]]
  for _, case in ipairs(found.provisos[1] and { { rows = {} } } or found) do
    local guard = {}
    for _, row in ipairs(case.rows) do
      guard[#guard + 1] = not (found.is_data(affine.expr(row)) or reach.mentions(row, found.indices)) and row or nil
    end
    local corners, anchor = self.hoister:hoisted(span.access.site, function(site)
      local indices = reach.indices(region, site.region, ir.expr(0), true)
      local own = indices and reach.estimate(reach.form(proviso.value, found.known), indices, case.rows, found.is_data)
      own = own and walk.map(own, function(corner) return ir.with(corner, { guard = guard }) end)
      return own, operands_of(own or {}, limits)
    end)
    if corners then self:preamble(anchor):demand(corners, limits) end
  end
end

---Refuses overflow in the bounds of loops that the front end cannot limit, such as those that move with outer indices.
function Checker:moving_bounds()
  local seen = {}
  for _, access in ipairs(self.facts.accesses) do
    local region = access.region
    while region.launch and not seen[region] do
      for _, index in ipairs(region.stmt and region.stmt.ranges and region.indices or {}) do
        local place = ir.with(access.place, { text = "a bound of " .. index.own.name, loc = region.stmt.loc })
        local span = { access = ir.with(access, { region = region.parent, place = place }), dimension = 1 }
        for _, bound in ipairs { index.range.lo, index.range.hi } do
          for _, proviso in ipairs(cases.provisos(bound, region.parent, self.facts, false)) do
            if not self:refuse_overflow(proviso, span) then self:refuse_possible_overflow(proviso, span) end
          end
        end
      end
      seen[region], region = true, region.parent --[[@as Region]]
    end
  end
end

---Covers a subscript under conditions.
---@param unproved IntegerCase[]
---@param span Span
---@return boolean
function Checker:cover_cases(unproved, span)
  local found = {}
  for position, case in ipairs(unproved) do
    found[position] = { self:extremes(affine.expr(case.form), span, case.rows) }
    if not found[position][1] then return false end
  end
  for _, each in ipairs(found) do self:preamble(each[2]):demand(each[1], span) end
  return true
end

---Adds the tests under which a corner lies inside a span, but for those that are known to pass.
---@param tests System[] each passes if any of its rows holds
---@param corner Reach
---@param span Span
---@param known System
---@return boolean whether they can pass
local function add_tests(tests, corner, span, known)
  local lo = affine.of(span.lo)
  local hi = affine.combine(lo, affine.of(span.extent), 1)
  for _, rows in ipairs {
    walk.map(corner.first, function(first) return inequalities.at_least(first, lo) end),
    walk.map(corner.last, function(last) return inequalities.at_least(hi, last, 1) end),
  } do
    local possible, certain = {}, false
    for _, row in ipairs(rows) do
      certain = certain or inequalities.implies(known, row)
      if row.constant > -MOST_ELEMENTS and not inequalities.refutes(known, { row }) then table.insert(possible, row) end
    end
    if not certain and #possible == 0 then return false end
    tests[#tests + 1] = not certain and possible or nil
  end
  return true
end

---A test for the driver that is sufficient for some cases to stay inside their spans.
---@param obligations { case: IntegerCase, span: Span }[]
---@param access Access
---@return System[]? tests, Stmt anchor
function Checker:sufficient(obligations, access)
  local function is_data(expr) return self.facts:is_data(expr, access.region.launch) end
  local known = footprint.known(access.region)
  return self.hoister:hoisted(access.site, function(site)
    local indices, tests, exprs = reach.indices(access.region, site.region, ir.expr(0), true), {}, {}
    for _, each in ipairs(obligations) do
      local corners = indices and reach.estimate(each.case.form, indices, each.case.rows, is_data)
      if not corners or is_data(each.span.lo) or is_data(each.span.extent) then return nil, {} end
      for _, corner in ipairs(corners) do
        if not add_tests(tests, corner, each.span, known) then return nil, {} end
      end
      ir.append(exprs, operands_of(corners, each.span))
    end
    return tests, exprs
  end)
end

---Settles a subscript that only its conditions, or the values of data, can keep inside its span.
---@param subscript Expr
---@param span Span
---@return Expr? condition under which it must be checked in place
---@return System[]? tests that spare it that
function Checker:settle(subscript, span)
  local access = span.access
  local found = access.region.launch and cases.of(subscript, access.region, self.facts, true)
  if not found then return ir.yes end
  local unproved, obligations = {}, {}
  for _, case in ipairs(found) do
    if not lies_within(ir.append({}, found.known, case.rows), case.form, span) then
      table.insert(unproved, case)
      table.insert(obligations, { case = case, span = span })
    end
  end
  if #found.provisos == 0 and (#unproved == 0 or found.exact and self:cover_cases(unproved, span)) then return nil end
  if self.kernel.declaration.checked == false then return ir.intrinsic("checks_all") end
  for _, proviso in ipairs(found.provisos) do
    table.insert(obligations, { case = { rows = {}, form = reach.form(proviso.value, found.known) }, span = proviso })
  end
  local tests, anchor = self:sufficient(obligations, access)
  if tests then return tests[1] and self:preamble(anchor):flag(tests, access.region.launch), tests end
  local row = self.ranges:cover(span, self.marks[access.place].unchecked)
  if not row then return ir.yes end
  local launch = access.region.launch
  table.insert(self.remaining, { launch = launch, access = access, dimension = span.dimension, row = row })
end

---@param span Span
---@param condition Expr
---@param unless? System[]
function Checker:leave_open(span, condition, unless)
  local access, marks = span.access, self.marks[span.access.place]
  marks.open = marks.open or walk.map(access.place, function() return ir.no end)
  marks.open[span.dimension] = condition
  if access.region.launch and condition.operation ~= "checks_all" then
    local launch = access.region.launch
    table.insert(self.remaining, { launch = launch, access = access, dimension = span.dimension, unless = unless })
  end
end

---@param subscript Expr
---@param span Span
function Checker:mark(subscript, span)
  local access, place = span.access, span.access.place
  self.marks[place] = self.marks[place] or { unchecked = self.kernel.name .. ": " .. sites.access(place) }
  local settled = self.hoister:memo(access.region, "settled " .. key_of(subscript, span), function()
    return { self:settle(subscript, span) }
  end)
  local condition, launch = settled[1], access.region.launch
  if not condition then return end
  if launch and self.kernel.declaration.checked == false then
    condition = ir.intrinsic("checks_all")
  elseif launch and condition == ir.yes then
    return table.insert(self.each_time, { span = span, site = self.marks[place].unchecked })
  end
  self:leave_open(span, condition, settled[2])
end

---Checks at once the subscripts that are offsets of one variable, and leaves the others open.
function Checker:share_bases()
  local shared = {}
  for _, base in ipairs(bases.of(self.each_time, self.facts)) do
    local access, first, last = base.offsets[1].span.access, bases.limits(base)
    local _, anchor = self.hoister:hoisted(access.site, function() return true, { first, last } end)
    if anchor then
      local preamble, name = self:preamble(anchor), base.var.name
      first, last = preamble:value(name .. "_least", first), preamble:value(name .. "_greatest", last)
      self.bases[base.var] = function(value) return bases.checked(base, value, first, last) end
      for _, offset in ipairs(base.offsets) do shared[offset.span] = true end
      local launch = access.region.launch --[[@as Launch]]
      table.insert(self.remaining, { launch = launch, loc = base.var.loc or launch.loc, base = base })
    end
  end
  for _, each in ipairs(self.each_time) do
    if not shared[each.span] then self:leave_open(each.span, ir.yes) end
  end
end

function Checker:subscripts()
  -- A conditional access is safe too where an unconditional one in the same launch has the same subscript.
  local covered, others = {}, {}
  for _, access in ipairs(self.facts.accesses) do
    for dimension, subscript in ipairs(access.subscripts) do
      local span = {
        access = access, dimension = dimension, lo = access.lows[dimension], extent = access.extents[dimension],
      }
      if not self:is_always_inside(subscript, span) then
        if not self:cover(subscript, span) then
          table.insert(others, span)
        elseif access.site.region ~= access.region then
          covered[access.region] = ir.with(covered[access.region] or {}, { [key_of(subscript, span)] = true })
        end
      end
    end
  end
  for _, span in ipairs(others) do
    local subscript, region = span.access.subscripts[span.dimension], span.access.region
    local key = key_of(subscript, span)
    while region and not (covered[region] or {})[key] do region = region.parent end
    if not region then self:mark(subscript, span) end
  end
end

---Moves a check of the driver ahead of the launches that it does not depend on.
---@param check DriverCheck
function Checker:advance(check)
  if walk.contains(check.stmt.condition, function(expr) return self.divisors[expr] end) then return end
  local exprs = { check.expanded.condition, table.unpack(check.expanded.operands or {}) }
  local _, anchor = self.hoister:hoisted(check.site, function(site)
    local indices = reach.indices(check.region, site.region, exprs[1])
    return indices and #indices == 0 or nil, exprs
  end)
  -- Proofs rest on what it says of the integers of mathematics, so its arithmetic must not wrap.
  local exact = bounds.unwrapped(check.expanded.condition)
  local may_wrap = check.is_fact and exact ~= check.expanded.condition
  if (anchor or check.stmt) == check.stmt and not may_wrap then return end
  self.moved[check.stmt] = true
  local moved = walk.map_stmt(ir.with(check.expanded, { condition = exact }), bounds.untrapped)
  self:preamble(anchor or check.stmt):add(moved)
end

---@param expr Expr
---@param self Checker
---@return Expr
local function marked(expr, self)
  local own = walk.map_operands(expr, marked, self)
  if self.divisors[expr] then
    return ir.rebuild(own, { own[1], ir.typed("divisor", own.type, own[2], ir.text(self.divisors[expr])) })
  end
  return self.marks[expr] and ir.with(own, self.marks[expr]) or own
end

---@param stmts Stmt[]
---@param launch? Launch that holds them
---@return Stmt[]
function Checker:rebuilt(stmts, launch)
  local function value(expr) return marked(expr, self) end
  local result, is_checked = {}, self.kernel.declaration.checked ~= false
  for _, stmt in ipairs(stmts) do
    if self.preambles[stmt] then ir.append(result, self.preambles[stmt]:statements(self.facts.turns)) end
    if stmt.launch then
      local body = self:rebuilt(stmt.launch.body, self.facts.launches[stmt.launch])
      -- What is dead goes now, with its checks, so that every target fails the same calls.
      if stmt.launch.kind ~= "serial" then body = { walk.map_stmt(body[1], nil, remove_dead_code) } end
      ir.append(result, outline.launch(stmt.launch, body))
    elseif not self.moved[stmt] then
      local own = walk.map_stmt(stmt, value, function(block) return self:rebuilt(block, launch) end)
      if own.var and own.value and not launch then own.value = bounds.wrapping(own.value) end
      if stmt.tag == "let" and self.bases[stmt.var] then
        own.value = walk.substitute(self.bases[stmt.var](own.value), self.facts.turns)
      end
      ir.append(result, launch and stmt.ranges and is_checked and self.ranges:guarded(stmt, own, launch) or own)
    end
  end
  return result
end

---@param facts Footprint
---@param kernel Kernel
---@return Stmt[] driver, Remaining[] remaining
return function(facts, kernel)
  local self = setmetatable({
    facts = facts, kernel = kernel, hoister = Hoister.new(), preambles = {}, moved = {}, marks = {}, divisors = {},
    ranges = DataRanges.new(facts), each_time = {}, bases = {}, remaining = {},
  }, Checker)
  check_divisors(self)
  for _, check in ipairs(facts.checks) do self:advance(check) end
  self:moving_bounds()
  self:subscripts()
  self:share_bases()
  return self:rebuilt(facts.body), self.remaining
end
