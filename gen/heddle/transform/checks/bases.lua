-- An index that is loaded once and then serves several subscripts, as a mesh's node does, is checked once: the driver
-- works out the values for which all of them are inside. The check is the variable's value, so no step can part them.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local inequalities = require("heddle.analysis.inequalities")
local ir = require("heddle.ir")
local reach = require("heddle.analysis.reach")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local bases = {}

-- Fewer checks are as cheap one by one, and leave a GPU freer to make loads early.
local FEWEST_CHECKS = 3
local MOST_CORNERS = 16

---A subscript that is a variable plus what its launch leaves alone.
---@class Offset
---@field span Span
---@field shift Affine
---@field extent Expr of the span, or of the part of it that narrow arithmetic can reach
---@field site string

---@class Base
---@field var Var
---@field offsets Offset[]
---@field distinct Offset[]

---The indices of the loops between two regions, if they are few and constant, and the inner region always runs.
---@param region Region
---@param outer Region
---@return Index[]?
local function indices_between(region, outer)
  local indices = {}
  while region ~= outer do
    if region.conditional or not region.parent then return nil end
    for _, index in ipairs(region.indices) do
      local range = index.range
      local is_constant = ir.integer(range.lo) and ir.integer(range.step) == 1 and (affine.trips(range) or 0) > 0
      if index.erratic or not is_constant then return nil end
      table.insert(indices, index)
    end
    region = region.parent --[[@as Region]]
  end
  return indices
end

---The values of a form at the corners of some indices, where it has its extremes unless an index is left in it.
---@param form Affine
---@param indices Index[]
---@return Affine[]?
local function at_corners(form, indices)
  local corners = reach.corners(affine.expr(form), indices)
  if not corners then return nil end
  local forms = walk.map(corners, function(corner) return affine.of(corner) end)
  for _, index in ipairs(indices) do
    for position = 1, #forms do
      local each, range = forms[position], index.range
      if affine.factor(each, index.var) ~= 0 then
        if #forms >= MOST_CORNERS then return nil end
        forms[position] = affine.replaced(each, index.var, affine.of(range.lo))
        table.insert(forms, affine.replaced(each, index.var, affine.of(ir.sub(range.hi, 1))))
      end
    end
  end
  return forms
end

---@param span Span
---@param facts Footprint
---@return Var? base, Affine[] shifts
local function base_of(span, facts)
  local region, indices = span.access.region, {}
  local outer = region
  while outer.launch do
    for _, index in ipairs(outer.indices) do indices[index.var] = true end
    outer = outer.parent --[[@as Region]]
  end
  local function is_steady(expr)
    return not (facts:is_data(expr, region.launch) or effects.mentions(expr, indices)) and effects.harmless(expr)
  end
  local form = affine.of(span.access.subscripts[span.dimension])
  for _, term in ipairs(is_steady(span.lo) and is_steady(span.extent) and form.terms or {}) do
    local var = term.atom.var or term.atom.tag == "cast" and term.atom[1].type == types.i32 and term.atom[1].var
    local declared = term.factor == 1 and facts.declared_in[var]
    local between = declared and declared.launch and indices_between(region, declared)
    local shifts = between and at_corners(affine.combine(form, affine.of(term.atom), -1), between) or nil
    for _, shift in ipairs(shifts or {}) do shifts = is_steady(affine.expr(shift)) and shifts or nil end
    if shifts then return var --[[@as Var]], shifts end
  end
  return nil, {}
end

---@param open { span: Span, site: string }[] the subscripts that would be checked each time
---@param facts Footprint
---@return Base[]
function bases.of(open, facts)
  local all, by_var, found = {}, {}, {}
  for _, each in ipairs(open) do
    local span = each.span
    local var, shifts = base_of(span, facts)
    for _, shift in ipairs(shifts) do
      ---@cast var Var
      if not by_var[var] then by_var[var], all[#all + 1] = { var = var, offsets = {}, distinct = {} }, var end
      local is_narrow = bounds.has_narrow_arithmetic(span.access.subscripts[span.dimension])
      local extent = is_narrow and ir.call("min", span.extent, ir.sub(1 << 31, span.lo)) or span.extent
      local base, offset = by_var[var], { span = span, shift = shift, extent = extent, site = each.site }
      local key = table.concat({ ir.key(affine.expr(shift)), ir.key(span.lo), ir.key(extent) }, " ")
      table.insert(base.offsets, offset)
      base.distinct[#base.distinct + 1], base.distinct[key] = not base.distinct[key] and offset or nil, true
    end
  end
  for _, var in ipairs(all) do
    -- A `require` may be there to refuse the value first.
    local has_require = walk.find(facts.declared_in[var].launch.body, function(stmt) return stmt.tag == "check" end)
    if #by_var[var].distinct >= FEWEST_CHECKS and not has_require then table.insert(found, by_var[var]) end
  end
  return found
end

---The least and greatest values of a base for which all its subscripts are inside, or a part of that range.
---@param base Base
---@return Expr first, Expr last
function bases.limits(base)
  local firsts, lasts, type = {}, {}, base.var.type
  for _, offset in ipairs(base.distinct) do
    local first = inequalities.at_least(affine.of(offset.span.lo), offset.shift)
    table.insert(firsts, inequalities.scaled(first, -1))
    table.insert(lasts, affine.combine(first, affine.of(offset.extent), 1))
  end
  local function tightest(forms, sign)
    local kept, by_key = {}, {}
    for _, form in ipairs(forms) do
      local position = by_key[affine.key(form)] or #kept + 1
      if not kept[position] or form.constant < kept[position].constant then kept[position] = form end
      by_key[affine.key(form)] = position
    end
    return walk.map(kept, function(form) return inequalities.scaled(form, sign) end)
  end
  local first, last = bounds.extreme("max", tightest(firsts, -1), 0), bounds.extreme("min", tightest(lasts, 1), -1)
  local most = type == types.i32 and (1 << 31) - 2 or 1 << 62
  return ir.cast(type, ir.call("min", ir.call("max", first, -most), most + 1)),
    ir.cast(type, ir.call("max", ir.call("min", last, most), -most - 1))
end

---@param base Base
---@param value Expr that its variable is given
---@param first Expr
---@param last Expr
---@return Expr
function bases.checked(base, value, first, last)
  local operands = { value, first, last }
  for _, offset in ipairs(base.distinct) do
    ir.append(operands, affine.expr(offset.shift), offset.span.lo, offset.extent, ir.text(offset.site),
      ir.expr(offset.span.dimension - 1))
  end
  return ir.typed("checked_base", value.type, table.unpack(operands))
end

return bases
