-- Lets threads share the iterations of an inner loop too, where the outer ones are few: the nest gets one more index,
-- over pieces of the inner range.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local reorder = require("heddle.transform.loop.reorder")
local split = require("heddle.transform.loop.split")
local walk = require("heddle.ir.walk")

---@param stmt Stmt
---@return boolean
local function has_effect(stmt)
  return stmt.tag ~= "let" and stmt.tag ~= "view" and stmt.tag ~= "comment" and stmt.tag ~= "check"
    or effects.calls_out(stmt)
end

---Whether a buffer holds the shapes of inner arrays, which no kernel changes.
---@param buffer Buffer
---@return boolean
local function is_table(buffer)
  return buffer.array ~= nil and not buffer.inner and buffer.array.declaration.element.kind == "array"
end

---@type StepKind
return {
  name = "share",
  summary = "cuts an inner parallel loop's index into so many pieces for threads, when the outer indices are few",
  arguments = { "index", "count" },
  apply = function(site, nest, var, count)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local body, inner, position = ir.append({}, nest.body), nest.body[#nest.body], nil
    table.remove(body)
    for place, range in ipairs(inner and inner.ranges or {}) do position = range.var == var and place or position end
    if not (position and reorder.is_free(inner)) or #(inner.carries or {}) + #(nest.carries or {}) > 0 then
      site:refuse("%s is not an index of a parallel loop that ends the body and carries nothing", var.name)
    end
    if walk.find(body, has_effect) then site:refuse("what comes before the loop over %s cannot run again", var.name) end
    local ranges, tuning, piece = ir.append({}, inner.ranges), site.machine.threads, ir.var("piece")
    local range = ranges[position] ---@type Range
    legality.unit_step(site, range)
    local written = effects.of({ inner }).written
    for _, access in ipairs(accesses.of(ir.append({}, body, ir.with(inner, { body = {} })))) do
      for name in pairs(written) do
        if name.tag == "buffer" and aliasing.may_share(name, access.place.buffer)
          and not is_table(access.place.buffer) then
          site:refuse("the loop over %s may change what is read ahead of it", var.name)
        end
      end
    end
    local few, length = ir.le(split.volume(nest.ranges), tuning.few_outer), affine.count(range)
    local size = ir.named(body, "piece_size",
      ir.select(few, ir.call("max", ir.ceil_div(length, count), tuning.least_piece), length))
    local first = ir.named(body, var.name .. "_first", ir.add(range.lo, ir.mul(piece, size)))
    ranges[position] = ir.range(var, first,
      ir.named(body, var.name .. "_last", ir.call("min", ir.add(first, size), range.hi)))
    return site:continue(ir.with(nest, {
      ranges = ir.append({}, nest.ranges, { ir.range(piece, 0, ir.select(few, count, 1)) }),
      body = ir.append(body, ir.with(inner, { ranges = ranges })),
    }))
  end,
}
