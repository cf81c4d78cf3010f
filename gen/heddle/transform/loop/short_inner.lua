-- A nest for the calls in which an inner loop is short. Its length gets a name of its own, which says so.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---Whether a range runs from 0 to a variable that is the same all through a nest.
---@param range Range
---@param facts Effects of the nest
---@return boolean
local function is_steady(range, facts)
  local stop = range.hi.var
  return stop ~= nil and not (stop.below or facts.declared[stop] or facts.written[stop])
    and ir.integer(range.lo) == 0 and ir.integer(range.step) == 1 and not affine.trips(range)
end

---@param nest Stmt
---@param var Var the index of an inner loop
---@param count integer it has fewer values
---@return Expr? condition nothing if the length is fixed, or changes within the nest
---@return Stmt[]? version whose last statement is the nest
return function(nest, var, count)
  local facts, limits, stops = effects.of { nest }, {}, {}
  local function limit(range, below)
    if not is_steady(range, facts) then return end
    if not limits[range.hi.var] then table.insert(stops, range.hi.var) end
    limits[range.hi.var] = math.min(below, limits[range.hi.var] or below)
  end
  local function each_range(visit)
    walk.stmts(nest.body, function(loop)
      for _, range in ipairs(loop.ranges or {}) do visit(range, loop) end
    end)
  end
  each_range(function(range) return range.var == var and limit(range, count) end)
  if #stops == 0 then return nil end
  -- The position that a search finds then fits in lanes of 32 bits.
  each_range(function(range, loop)
    local search = loop.carries and loop.carries[1]
    if search and (search.op == "argmin" or search.op == "argmax") then limit(range, 1 << 31) end
  end)
  local condition, stmts, names = ir.yes, {}, {}
  for _, stop in ipairs(stops) do
    names[stop] = ir.with(ir.var(stop.name .. "_short"), { below = limits[stop], natural = stop.natural })
    condition = ir.both(condition, ir.lt(stop, limits[stop]))
    ir.append(stmts, ir.let(names[stop], stop))
  end
  return condition, ir.append(stmts, (walk.clone({ nest }, names)))
end
