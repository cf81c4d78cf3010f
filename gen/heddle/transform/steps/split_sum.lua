-- Split reduction (rfactor). Where the results are few, the runtime runs the loop once for each slice of the terms,
-- which leaves partial results, and then once more with no terms, which joins those and finishes. One body does both.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local privatise = require("heddle.transform.loop.privatise")
local reorder = require("heddle.transform.loop.reorder")
local step = require("heddle.transform.step")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")

---@class SumSlicing
---@field below integer the iterations from which the loop is not sliced
---@field bytes integer of the partial results of one iteration and slice
---@field terms Expr
---@field whole Substitution the bounds of the terms, for those of a slice

---@class Mapping
---@field slicing? SumSlicing

local SLOT_BYTES = 8
-- With several indices the sums run in register tiles, where so many terms take as long as one that comes from memory.
local TILE_TERMS = 8

---Whether each part of some carries is a variable that statements declare with its identity.
---@param carries Carry[]
---@param before Stmt[]
---@return boolean
local function start_afresh(carries, before)
  local values = {}
  for _, stmt in ipairs(before) do values[stmt.var or stmt] = stmt.value end
  for _, of in ipairs(carries) do
    if #of.reset ~= #of.parts then return false end
    for _, reset in ipairs(of.reset) do
      if reset.tag ~= "assign" or not values[reset.var] or ir.key(values[reset.var]) ~= ir.key(reset.value) then
        return false
      end
    end
  end
  return true
end

---@param nest Stmt
---@param var Var
---@return integer? position in the body
---@return string? why there is none
local function position_of_sum(nest, var)
  if #(nest.carries or {}) > 0 then return nil, "the loop must carry nothing" end
  for _, range in ipairs(nest.ranges) do
    if ir.integer(range.step) ~= 1 then return nil, "the loop's indices must have steps of 1" end
  end
  local at = 1
  while nest.body[at] and (nest.body[at].tag == "comment" or nest.body[at].tag == "let") do at = at + 1 end
  local inner, before = nest.body[at], table.move(nest.body, 1, at - 1, 1, {})
  local range = inner and reorder.is_free(inner) and #inner.ranges == 1 and inner.ranges[1]
  if not range or range.var ~= var or ir.integer(range.step) ~= 1 or #(inner.carries or {}) == 0 then
    return nil, ("%s is not the index of a reduction that opens the body"):format(var.name)
  end
  local length, facts, carried = ir.sub(range.hi, range.lo), effects.of(ir.append({}, before, inner)), {}
  if not effects.harmless(length) or effects.mentions(length, effects.of({ nest }).declared) then
    return nil, "the iterations have different terms"
  end
  for _, part in ipairs(privatise.parts(inner.carries)) do carried[part] = true end
  for _, name in ipairs(effects.of({ inner }).free) do
    if facts.written[name] and not carried[name] then return nil, "the reduction changes more than its results" end
  end
  if facts.escapes or facts.opaque or not start_afresh(inner.carries, before) then
    return nil, "the reduction is not plain, or does not start from nothing"
  end
  return at
end

---@type StepKind
return {
  name = "split_sum",
  summary = "shares the terms of an inner reduction among threads too, when the loop has fewer than so many iterations",
  arguments = { "index", "count" },
  apply = function(site, nest, var, count)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    if nest.mapping and nest.mapping.slicing then site:refuse("its terms are shared already") end
    local at, why = position_of_sum(nest, var)
    if not at then site:refuse("%s", why) end
    ---@cast at integer
    local inner, task = nest.body[at], ir.intrinsic("task")
    local range, parts, ahead = inner.ranges[1], privatise.parts(inner.carries), {}
    local terms, counts, lows, indices, results = affine.count(range), {}, {}, {}, ir.expr(1)
    for position, outer in ipairs(nest.ranges) do
      counts[position], lows[position] = ir.named(ahead, "results", affine.count(outer)), outer.lo
      indices[position], results = outer.var, ir.mul(results, counts[position])
    end
    local slice = ir.named(ahead, "slice", structs.get(task, "slice"))
    local slices = ir.named(ahead, "slices", structs.get(task, "slices"))
    local first = ir.named(ahead, var.name .. "_begin", ir.add(range.lo, ir.intrinsic("slice_start", task, terms, 0)))
    local last = ir.named(ahead, var.name .. "_end", ir.add(range.lo, ir.intrinsic("slice_start", task, terms, 1)))
    local is_partial = ir.named(ahead, "is_partial", ir.lt(slice, slices))
    local joined, from = ir.var("joined"), ir.with(ir.var("first_joined"), { leaves = 1 })
    ir.append(ahead, ir.let(from, ir.select(is_partial, slices, 0)))

    local kept, saves = {}, {}
    for position, part in ipairs(parts) do
      local buffer = ir.buffer {
        name = part.name .. "_partial", element = part.type, space = "workspace",
        extents = { slices, table.unpack(counts) }, lows = { 0, table.unpack(lows) },
      }
      local offset = ir.mul(ir.mul(slices, results), (position - 1) * SLOT_BYTES)
      local partials = structs.get(task, "partials", types.address)
      local address = position == 1 and partials or ir.intrinsic("bytes_past", partials, offset)
      ir.append(ahead, ir.stmt("view", { buffer = buffer, address = address }))
      kept[part] = ir.load(buffer, { joined, table.unpack(indices) })
      ir.append(saves, ir.set(ir.load(buffer, { slice, table.unpack(indices) }), part --[[@as Var]]))
    end
    local body = table.move(nest.body, 1, at - 1, 1, {})
    ir.append(body, ir.with(inner, { ranges = { ir.range(var, first, last) } }),
      ir.loop({ ir.range(joined, from, slices) }, privatise.join(inner.carries, {}, kept)),
      ir.when(is_partial, saves, table.move(nest.body, at + 1, #nest.body, 1, {})))
    local slicing = {
      below = count, bytes = #parts * SLOT_BYTES, terms = #nest.ranges > 1 and ir.div(terms, TILE_TERMS) or terms,
      whole = { [first.var] = range.lo, [last.var] = range.hi },
    }
    return ir.append(ahead, site:continue(step.marked(ir.with(nest, { body = body }), { slicing = slicing })))
  end,
}
