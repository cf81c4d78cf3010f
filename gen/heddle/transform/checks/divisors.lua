-- Decides how each integer divisor is checked for zero: not at all where it cannot be, once in the driver where the
-- arguments decide it, and else where it stands.
local affine = require("heddle.analysis.affine")
local cases = require("heddle.analysis.cases")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local reach = require("heddle.analysis.reach")
local sites = require("heddle.ir.sites")

---@param division Division
---@param facts Footprint
---@return boolean
local function is_never_zero(division, facts)
  local found = cases.of(division.divisor, division.region, facts)
  if not found or #found.provisos > 0 then return false end
  for _, case in ipairs(found) do
    local zero = { case.form, inequalities.scaled(case.form, -1) }
    if not inequalities.refutes(ir.append({}, found.known, case.rows), zero) then return false end
  end
  return true
end

---Has the driver refuse a divisor of zero, in exactly the calls that would divide by it.
---@param checker Checker
---@param division Division
---@return System[]? guards under which it does
local function cover(checker, division)
  local found = cases.of(ir.expr(1), division.region, checker.facts)
  if not (found and found.exact and #found.provisos == 0) or effects.mentions(division.divisor, found.indices) then
    return nil
  end
  local guards, anchor = checker.hoister:hoisted(division.site, function(site)
    local guards, exprs = {}, { division.divisor }
    for position, case in ipairs(found) do
      local indices = reach.exact_indices(division.region, site, ir.expr(0), case.rows)
      local runs = indices and reach.corners(ir.expr(0), indices) and reach.of(affine.zero, indices, case.rows)
      if not runs then return nil, {} end
      guards[position] = runs.guard
      for _, row in ipairs(runs.guard) do table.insert(exprs, affine.expr(row)) end
    end
    return guards, exprs
  end)
  for _, guard in ipairs(guards or {}) do checker:preamble(anchor):divisor(guard, division) end
  return guards
end

---@param checker Checker
return function(checker)
  -- By the regions of the driver, the divisors that it has always refused by then.
  local refused = {}
  for _, division in ipairs(checker.facts.divisions) do
    local key, region = ir.key(division.divisor), division.region
    while region and not (refused[region] or {})[key] do region = region.parent end
    if not (region or is_never_zero(division, checker.facts)) then
      local guards, launch, loc = cover(checker, division), division.region.launch, division.node.loc
      if not guards then
        checker.divisors[division.node] = ("%s: %s"):format(checker.kernel.name, sites.line(loc --[[@as Location]]))
        checker.remaining[#checker.remaining + 1] = launch and { launch = launch, loc = loc } or nil
      elseif guards[1] and #guards[1] == 0 and checker.facts:is_steady(division.divisor) then
        refused[division.site.region] = ir.with(refused[division.site.region] or {}, { [key] = true })
      end
    end
  end
end
