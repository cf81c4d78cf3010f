-- Ranges that go in spans, and the loops over their lanes.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local spans = {}

---@class SpanAxis
---@field range Range of the spans' first indices
---@field width integer
---@field size Expr of the present span
---@field declaration? Stmt of that size, unless every span is full
---@field elements Range the indices that the spans cover

---@param range Range
---@param body Stmt[] of its loop
---@return SpanAxis?
function spans.axis(range, body)
  local width = ir.integer(range.step)
  if not width or width == 1 then return nil end
  local axis = {
    range = range, width = width, size = ir.expr(width), elements = ir.range(ir.with(range.var), range.lo, range.hi),
  }
  for _, stmt in ipairs(body) do
    local size = stmt.tag == "let" and stmt.var.span_width == width and stmt.value
    if size and size.name == "min" and ir.integer(size[1]) == width
      and affine.difference(size[2], ir.sub(range.hi, range.var)) == 0 then
      return ir.with(axis, { size = ir.expr(stmt.var), declaration = stmt })
    end
  end
  local length = affine.difference(range.hi, range.lo)
  return length and length % width == 0 and axis or nil
end

---Whether a range runs from 0 up to `count`.
---@param range Range
---@param count Operand
---@return boolean
function spans.counts(range, count)
  return ir.integer(range.lo) == 0 and ir.integer(range.step) == 1 and ir.key(range.hi) == ir.key(ir.expr(count))
end

---Writes the sum of a span's first index and a lane as the element's index. Any other use leaves the lane behind.
---@param stmts Stmt[]
---@param axis SpanAxis
---@param lane Var
---@return Stmt[]
function spans.by_element(stmts, axis, lane)
  local first, lanes = ir.sub(axis.elements.var, lane), { [lane] = true }
  return walk.map_exprs(stmts, function(expr)
    if expr.var == axis.range.var then return first end
    local is_sum = expr.type == lane.type and (expr.op == "+" or expr.op == "-")
    return is_sum and effects.mentions(expr, lanes) and affine.normal(expr) or nil
  end)
end

---A serial loop over spans, if all it does is to go on with some sums over each span's lanes, as one loop.
---@param loop Stmt
---@return Stmt?
function spans.merged(loop)
  local axis = loop.tag == "loop" and #loop.ranges == 1 and not loop.carries and spans.axis(loop.ranges[1], loop.body)
  if not axis then return nil end
  local inner, sums, open = nil, {}, 0
  for _, stmt in ipairs(loop.body) do
    local source = stmt.value and stmt.value.var
    if stmt.tag == "loop" and not inner then
      inner = stmt
    elseif stmt.tag == "let" and source and not inner then
      sums[stmt.var], open = source, open + 1
    elseif stmt.tag == "assign" and inner and source and sums[source] == stmt.var then
      open = open - 1
    elseif stmt.tag ~= "comment" and stmt ~= axis.declaration then
      return nil
    end
  end
  if not inner or open ~= 0 or #inner.ranges ~= 1 or not spans.counts(inner.ranges[1], axis.size) then return nil end
  local lane, facts, taken = inner.ranges[1].var, effects.of(inner.body), {}
  for _, source in pairs(sums) do
    if facts.read[source] or facts.written[source] or taken[source] then return nil end
    taken[source] = true
  end
  local body = spans.by_element((walk.clone(inner.body, sums)), axis, lane)
  local read = effects.of(body).read
  if read[lane] or read[axis.size.var] or facts.escapes then return nil end
  return ir.loop({ axis.elements }, body, { loc = loop.loc })
end

return spans
