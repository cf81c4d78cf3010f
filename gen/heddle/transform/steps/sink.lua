-- Strip mining and interchange with the loops inside, by fission and scalar expansion. A sum or a recurrence down
-- columns then reads whole rows.
local affine = require("heddle.analysis.affine")
local box = require("heddle.transform.loop.box")
local effects = require("heddle.ir.effects")
local guarded = require("heddle.transform.loop.guarded")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local sink = require("heddle.transform.loop.sink")
local split = require("heddle.transform.loop.split")
local step = require("heddle.transform.step")
local walk = require("heddle.ir.walk")

---Gives each triangular loop the bounds that cover a whole block of columns, and tests its own inside.
---@param body Stmt[]
---@param block Range not empty
---@return Stmt[]
local function squared(body, block)
  local own = effects.of(body).declared
  return walk.map(body, function(inner)
    local range, test = inner.ranges and #inner.ranges == 1 and inner.ranges[1], ir.yes
    if not range or ir.integer(range.step) ~= 1 then return inner end
    local bounds = { range.lo, range.hi }
    for side, bound in ipairs(bounds) do
      local factor = affine.factor(affine.of(bound), block.var)
      if math.abs(factor) == 1 and effects.harmless(bound) and not effects.mentions(bound, own) then
        test = ir.both(test, side == 1 and ir.le(bound, range.var) or ir.lt(range.var, bound))
        local extreme = (factor == 1) == (side == 1) and block.lo or ir.sub(block.hi, 1)
        bounds[side] = affine.expr(affine.replaced(affine.of(bound), block.var, affine.of(extreme)))
      end
    end
    if test == ir.yes then return inner end
    return ir.loop({ ir.range(range.var, bounds[1], bounds[2]) }, { ir.when(test, guarded(inner.body)) }, inner)
  end)
end

---@class Mapping
---@field sunk? Range the one that it has sunk into

---How many iterations a block holds: fewer where their local arrays would outgrow the cache.
---@param body Stmt[]
---@param most integer
---@param tuning table
---@return Expr
local function width_of(body, most, tuning)
  local bytes, width = ir.expr(0), ir.expr(math.min(most, tuning.narrowest))
  walk.stmts(body, function(stmt)
    if stmt.tag == "alloc" then bytes = ir.add(bytes, ir.mul(ir.span(stmt.buffer), stmt.buffer.element.bytes)) end
  end)
  for _, wider in ipairs { most // 16, most // 4, most } do
    if wider > tuning.narrowest then width = ir.select(ir.le(bytes, tuning.local_bytes // wider), wider, width) end
  end
  return width
end

---Schedules the pieces. The loops that they have sunk into stay as they are.
---@param site LoopSite
---@param stmts Stmt[]
---@param around? Range
---@return Stmt[]
local function scheduled(site, stmts, around)
  local result = {}
  for _, stmt in ipairs(stmts) do
    local range = stmt.ranges and stmt.ranges[#stmt.ranges]
    local inner = range and affine.has_small_step(range) and range or around
    ir.append(result, stmt.independent and site:schedule { step.marked(stmt, { sunk = around }) }
      or walk.map_stmt(stmt, nil, function(block) return scheduled(site, block, inner) end))
  end
  return result
end

---@type StepKind
return {
  name = "sink",
  summary = "moves a block of so many values of the innermost index inside the loops of the body",
  arguments = { "index", "count" },
  apply = function(site, nest, var, count)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local range = legality.last(site, nest, var)
    legality.unit_step(site, range)
    if not walk.find(nest.body, function(stmt) return stmt.ranges or stmt.tag == "while" end) then
      site:refuse("there is no loop inside")
    end
    local stmts = {}
    local width = ir.named(stmts, var.name .. "_width", width_of(nest.body, count, site.machine.sweep))
    local blocks = split.blocks(range, ir.integer(width) or width)
    local body = sink(squared(nest.body, blocks.inner), blocks.inner, count, width, nest.carries or {})
    if not body then
      site:refuse("the values of %s have their own inner arrays, or run its loops differently", var.name)
    end
    box.prefer(site, nest, nest.ranges, { [range] = site.machine.sweep.grain })
    local ranges = ir.append({ table.unpack(nest.ranges, 1, #nest.ranges - 1) }, { blocks.outer })
    body = ir.append({ blocks.bound }, scheduled(site, body --[[@as Stmt[] ]]))
    return ir.append(stmts, ir.loop(ranges, body, { loc = nest.loc }))
  end,
}
