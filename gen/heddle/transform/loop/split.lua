-- Splitting: a range into blocks, or into whole groups and a remainder; a body into its full and partial versions.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local split = {}

---@class Blocks
---@field outer Range the first index of each block
---@field bound Stmt declares where the block ends; it goes between the two loops
---@field inner Range the original index, over one block

---@param range Range with a small step
---@param size Operand indices in a block
---@return Blocks
function split.blocks(range, size)
  local first, last = ir.var(range.var.name .. "_block"), ir.var(range.var.name .. "_stop")
  local length = ir.mul(size, range.step)
  return {
    outer = ir.range(first, range.lo, range.hi, length),
    bound = ir.let(last, ir.call("min", ir.add(first, length), range.hi)),
    inner = ir.range(range.var, first, last, range.step),
  }
end

---@class Groups
---@field bound Stmt declares where the whole groups end
---@field whole Range the first index of each whole group
---@field rest Range the indices that are left

---Both ranges keep the original index.
---@param range Range
---@param count integer indices in a group
---@param name? string of the bound
---@return Groups
function split.groups(range, count, name)
  local middle, length = ir.var(name or range.var.name .. "_rest"), ir.mul(count, range.step)
  middle.leaves = count // 2
  -- Division truncates, so an empty range has no group and its remainder stays empty.
  local trips = affine.trips(range) or ir.ceil_div(affine.normal(ir.sub(range.hi, range.lo)), range.step)
  if not affine.has_small_step(range) then
    -- The last index joins no group, so that no multiple of the step reaches past the range.
    trips = ir.call("max", ir.sub(affine.count(range), 1), 0)
    length = ir.mul(count, ir.call("min", range.step, math.maxinteger // count))
  end
  local value = ir.add(range.lo, ir.mul(ir.div(trips, count), length))
  -- Where the trips are known, both parts keep that, and so can be written out.
  local bound = (value.tag == "const" or affine.trips(range) and effects.harmless(value)) and value or middle
  return {
    bound = ir.let(middle, value),
    whole = ir.range(range.var, range.lo, bound, length),
    rest = ir.range(range.var, bound, range.hi, range.step),
  }
end

---Splits `total` into as few runs of at most `most` as possible, as evenly as possible, the longer ones last.
---@param total integer
---@param most integer
---@return { size: integer, count: integer }[]
function split.runs(total, most)
  if total == 0 then return {} end
  local count = (total + most - 1) // most
  local size, longer = total // count, total % count
  if longer == 0 then return { { size = size, count = count } } end
  return { { size = size, count = count - longer }, { size = size + 1, count = longer } }
end

---Loop normalisation: each range that `wanted` picks counts its iterations, and its index is worked out from that.
---@param loop Stmt
---@param wanted fun(range: Range): boolean
---@return Stmt
function split.counted(loop, wanted)
  local indices = {}
  local ranges = walk.map(loop.ranges, function(range)
    if not wanted(range) then return range end
    local turn = ir.var(range.var.name .. "_turn")
    ir.append(indices, ir.let(range.var, ir.add(range.lo, ir.mul(turn, range.step))))
    return ir.range(turn, 0, affine.count(range))
  end)
  return #indices > 0 and ir.with(loop, { ranges = ranges, body = ir.append(indices, loop.body) }) or loop
end

---How many indices a product of ranges has.
---@param ranges Range[]
---@return Expr
function split.volume(ranges)
  local volume = ir.expr(1)
  for _, range in ipairs(ranges) do volume = ir.mul(volume, affine.count(range)) end
  return volume
end

---Declares the indices of a product of ranges from a position in it, last index fastest. It never divides by zero.
---@param ranges Range[]
---@param position Operand
---@return Stmt[]
function split.unflatten(ranges, position)
  local lets = {}
  for place = #ranges, 1, -1 do
    local range, count = ranges[place], ir.call("max", affine.count(ranges[place]), 1)
    local steps = place > 1 and ir.rem(position, count) or position
    lets[place] = ir.let(range.var, ir.add(range.lo, ir.mul(steps, range.step)))
    position = ir.div(position, count)
  end
  return lets
end

---Gives what follows the sizes of spans a version in which they are all full, and so constants.
---@param stmts Stmt[]
---@return Stmt[]
function split.spans(stmts)
  local result, full, widths = {}, ir.yes, {}
  for position, stmt in ipairs(stmts) do
    if stmt.tag == "let" and stmt.var.span_width and stmt.value.tag ~= "const" then
      full, widths[stmt.var] = ir.both(full, ir.eq(stmt.var, stmt.var.span_width)), stmt.var.span_width
    elseif full ~= ir.yes and stmt.tag ~= "let" and stmt.tag ~= "comment" then
      local rest = table.move(stmts, position, #stmts, 1, {})
      local versions = ir.when(full, split.spans((walk.clone(rest, widths))), rest)
      return ir.append(result, ir.with(versions, { partial = true }))
    end
    result[#result + 1] = walk.map_stmt(stmt, nil, split.spans)
  end
  return result
end

return split
