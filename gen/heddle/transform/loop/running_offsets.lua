-- Strength reduction: an access that moves by a fixed distance in each turn of a loop gets an offset that is advanced
-- by it. nvcc does not do this for an access under a condition, and multiplies in 64 bits each time.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@param buffer Buffer
---@return integer? dimension along which an offset can stand for all subscripts
local function unit_dimension(buffer)
  for dimension, stride in ipairs(buffer.strides) do
    if ir.integer(stride) == 1 and buffer.space == "argument" and not buffer.inner then return dimension end
  end
end

---@param loop Stmt serial, with one range
---@return Stmt[]
return function(loop)
  local range, facts, definitions = loop.ranges[1], effects.of { loop }, effects.definitions(loop.body)
  local varying, lets, advances, offsets = setmetatable(facts.written, { __index = facts.declared }), {}, {}, {}
  local body = walk.map_exprs(loop.body, function(place)
    local buffer = place.tag == "load" and place.buffer
    local unit = buffer and unit_dimension(buffer)
    if not (buffer and unit) or place.open then return nil end
    -- Neighbours across the loop's way share an offset.
    local first, step, beside = {}, ir.expr(0), ir.expr(0)
    for dimension, subscript in ipairs(place) do
      local form, stride = affine.of(subscript, definitions), buffer.strides[dimension]
      local factor = affine.factor(form, range.var)
      local shift = factor == 0 and form.constant or 0
      local rest = affine.expr(affine.combine(form, affine.of(ir.add(ir.mul(range.var, factor), shift)), -1))
      if effects.mentions(rest, varying) or not effects.harmless(rest) then return nil end
      first[dimension] = ir.add(rest, ir.mul(range.lo, factor))
      step, beside = ir.add(step, ir.mul(ir.mul(range.step, factor), stride)), ir.add(beside, ir.mul(shift, stride))
    end
    if ir.integer(step) == 0 then return nil end
    local start = ir.load(buffer, first)
    local key = ir.key(start) .. ir.key(step)
    if not offsets[key] then
      offsets[key] = ir.var(buffer.name .. "_at")
      table.insert(lets, ir.let(offsets[key], affine.expr(affine.offset(start))))
      table.insert(advances, ir.set(offsets[key], ir.add(offsets[key], step)))
    end
    local subscripts = ir.append({}, buffer.lows)
    subscripts[unit] = ir.add(ir.add(subscripts[unit], offsets[key]), beside)
    return ir.load(buffer, subscripts)
  end)
  return ir.append(lets, ir.with(loop, { body = ir.append(body, advances) }))
end
