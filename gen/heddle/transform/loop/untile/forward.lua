-- A tile that only holds a copy of an argument's elements is read from the argument instead.
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local spans = require("heddle.transform.loop.untile.spans")
local walk = require("heddle.ir.walk")

---The store of a loop over lanes that does nothing but to give each lane of `buffer` a value.
---@param loop Stmt?
---@param buffer Buffer
---@return Stmt?
local function filling(loop, buffer)
  local store = loop and loop.lanes and #loop.body == 1 and loop.body[1]
  if not (loop and store and store.tag == "store" and store.place.buffer == buffer) then return nil end
  for dimension, subscript in ipairs(store.place) do
    if not loop.ranges[dimension] or subscript.var ~= loop.ranges[dimension].var then return nil end
  end
  return #store.place == #loop.ranges and store or nil
end

---Whether a lane of the copy runs along one of `axes`. Only its active lanes are left once that axis is untiled.
---@param lane Range
---@param source Expr
---@param axes SpanAxis[]
---@return boolean
local function follows_axis(lane, source, axes)
  for _, axis in ipairs(axes) do
    for _, subscript in ipairs(spans.counts(lane, axis.size) and source or {}) do
      local form = affine.of(subscript)
      if affine.factor(form, lane.var) == 1 and affine.factor(form, axis.range.var) == 1 then return true end
    end
  end
  return false
end

---@param stmts Stmt[] those after the copy
---@param copy Stmt the loop that makes it
---@param axes SpanAxis[]
---@return Stmt[]
local function redirected(stmts, copy, axes)
  local store, ranges = copy.body[1], {}
  walk.stmts(stmts, function(stmt)
    for _, range in ipairs(stmt.ranges or {}) do ranges[range.var] = range end
  end)
  return walk.map_exprs(stmts, function(load)
    if load.buffer ~= store.place.buffer then return nil end
    local lanes = {}
    for dimension, lane in ipairs(copy.ranges) do
      local reader = ranges[load[dimension].var]
      if not (reader and (spans.counts(reader, lane.hi) or follows_axis(lane, store.value, axes))) then return nil end
      lanes[lane.var] = reader.var
    end
    return walk.substitute(store.value, lanes)
  end)
end

---The copies stay, for `prune` to remove if nothing reads them any more.
---@param launch Launch
---@param body Stmt[]
---@param axes SpanAxis[]
---@return Stmt[]
return function(launch, body, axes)
  local assigned = effects.of(body).written
  local function block(list)
    local stmts = walk.map(list, function(stmt) return walk.map_stmt(stmt, nil, block) end)
    for position = 1, #stmts do
      local copy = stmts[position]
      local buffer = copy.lanes and copy.body[1] and copy.body[1].place and copy.body[1].place.buffer
      local store = buffer and buffer.space == "local" and filling(copy, buffer)
      local source = store and store.value.tag == "load" and store.value
      if source and aliasing.is_steady(source.buffer, launch.body) and not effects.mentions(source, assigned) then
        local rest = table.move(stmts, position + 1, #stmts, 1, {})
        if not effects.of(rest).written[buffer] then
          table.move(redirected(rest, copy, axes), 1, #rest, position + 1, stmts)
        end
      end
    end
    return stmts
  end
  return block(body)
end
