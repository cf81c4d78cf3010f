-- A loop over tiles whose lanes never meet, as a loop over their elements. Later steps then map lanes to threads, as
-- they do for a spec that has no tiles.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local forward = require("heddle.transform.loop.untile.forward")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local simplify = require("heddle.transform.scalar.simplify")
local spans = require("heddle.transform.loop.untile.spans")
local walk = require("heddle.ir.walk")

---What one lane keeps of a tile variable.
---@class OwnPart
---@field name Var|Buffer a buffer if the lane holds several scalars
---@field axes? SpanAxis[] which of them each of the tile's dimensions runs along

---@class Untiling
---@field axes SpanAxis[]
---@field parts table<Buffer, OwnPart>
local Untiling = {}
Untiling.__index = Untiling

---@param buffer Buffer
---@return Stmt?
function Untiling:declare(buffer)
  if buffer.space ~= "local" or #buffer.extents < #self.axes then return nil end
  local extents = { table.unpack(buffer.extents, #self.axes + 1) }
  local name = #extents == 0 and ir.var(buffer.name, buffer.element)
    or ir.buffer { name = buffer.name, element = buffer.element, space = "local", extents = extents }
  self.parts[buffer] = { name = name }
  return ir.declare(name)
end

---@param place Expr in a tile variable
---@param along table<Var, SpanAxis> by lane
---@return Expr? own nothing unless it is the present lane
function Untiling:own(place, along)
  local part = self.parts[place.buffer]
  part.axes = part.axes or {}
  for dimension = 1, #self.axes do
    local axis = along[place[dimension].var]
    for other = 1, dimension - 1 do axis = part.axes[other] ~= axis and axis or nil end
    if not axis or (part.axes[dimension] or axis) ~= axis then return nil end
    part.axes[dimension] = axis
  end
  local name = part.name
  if name.tag == "var" then return ir.expr(name --[[@as Var]]) end
  return ir.load(name --[[@as Buffer]], { table.unpack(place, #self.axes + 1) })
end

---The axis that each range of a loop over lanes runs along.
---@param loop Stmt
---@return table<Var, SpanAxis>? along, boolean inactive whether it takes inactive lanes too
function Untiling:match(loop)
  local along, taken, inactive = {}, {}, false
  if #loop.ranges ~= #self.axes or not reorder.is_free(loop) then return nil, false end
  for position, range in ipairs(loop.ranges) do
    local axis = self.axes[position]
    for _, other in ipairs(self.axes) do
      if other.declaration and spans.counts(range, other.size) then axis = other end
    end
    local active = spans.counts(range, axis.size)
    if taken[axis] or not (active or spans.counts(range, axis.width)) then return nil, false end
    along[range.var], taken[axis], inactive = axis, true, inactive or not active
  end
  return along, inactive
end

---One lane's iteration of a loop over lanes.
---@param loop Stmt
---@return Stmt[]?
function Untiling:lane(loop)
  local along, inactive = self:match(loop)
  if not along then return nil end
  local facts = effects.of(loop.body)
  for _, name in ipairs(facts.free) do
    if facts.written[name] and not self.parts[name] and (inactive or name.space ~= "argument") then return nil end
  end
  local body = walk.map_stmts(loop.body, function(stmt)
    local function own(expr) return self.parts[expr.buffer] and self:own(expr, along) or nil end
    local mapped = walk.map_stmt(stmt, function(expr) return walk.map_expr(expr, own) end)
    return stmt.tag == "store" and mapped.place.var and ir.set(mapped.place, mapped.value) or mapped
  end)
  for _, range in ipairs(loop.ranges) do body = spans.by_element(body, along[range.var], range.var) end
  return body
end

---@param stmts Stmt[]
---@return Stmt[]? nothing if a statement is neither the same for all lanes nor a loop over them
function Untiling:block(stmts)
  local result = {}
  for _, stmt in ipairs(stmts) do
    local own = (stmt.tag == "let" or stmt.tag == "comment") and stmt or nil
    if stmt.tag == "alloc" then
      own = self:declare(stmt.buffer)
    elseif stmt.lanes then
      own = self:lane(stmt)
    elseif stmt.tag == "if" or stmt.tag == "loop" and not stmt.carries then
      local whole = true
      local mapped = walk.map_stmt(stmt, nil, function(inner)
        local block = self:block(inner)
        whole = whole and block ~= nil
        return block or {}
      end)
      own = whole and mapped or nil
    end
    if not own then return nil end
    ir.append(result, own)
  end
  return result
end

---Whether each array that is written is only ever touched at one place, which differs from element to element.
---@param body Stmt[]
---@param axes SpanAxis[]
---@return boolean
local function lanes_stay_apart(body, axes)
  local list, varying = accesses.of(body), effects.of(body).declared
  for _, axis in ipairs(axes) do varying[axis.elements.var] = true end
  for _, write in ipairs(list) do
    local place = write.place
    if write.write and place.buffer.space == "argument" then
      local own = {}
      for dimension, subscript in ipairs(place) do
        for _, axis in ipairs(axes) do
          local shift = affine.normal(ir.sub(subscript, axis.elements.var))
          if effects.harmless(shift) and not effects.mentions(shift, varying) then own[axis] = dimension end
        end
      end
      for _, axis in ipairs(axes) do
        if not own[axis] then return false end
        for _, other in ipairs(list) do
          local related, dimension = other.place.buffer.array == place.buffer.array, own[axis]
          local alike = related and other.place.buffer.flat == place.buffer.flat and other.place[dimension]
          if related and not (alike and affine.difference(alike, place[dimension]) == 0) then return false end
        end
      end
    end
  end
  return true
end

---@param launch Launch
---@return Stmt? loop
return function(launch)
  local loop = launch.kind == "forall" and reorder.merge(launch.body)[1]
  if not loop or not reorder.is_free(loop) or #(loop.carries or {}) > 0 then return nil end
  local self = setmetatable({ axes = {}, parts = {} }, Untiling)
  local ranges = walk.map(loop.ranges, function(range)
    local axis = spans.axis(range, loop.body)
    self.axes[#self.axes + 1] = axis
    return axis and axis.elements or range
  end)
  local facts = #self.axes > 0 and effects.of(loop.body)
  if not facts or facts.opaque or walk.find(loop.body, function(stmt) return stmt.tag == "view" end) then return nil end
  local body = self:block(simplify(forward(launch, simplify(loop.body), self.axes)))
  if not body then return nil end
  body = simplify(walk.map_stmts(simplify(body), spans.merged))
  -- A span or a lane that is still named has a use which one element cannot stand for.
  local untiled, known = ir.with(loop, { ranges = ranges, body = body }), {}
  for _, name in ipairs(effects.of({ loop }).free) do known[name] = true end
  for _, name in ipairs(effects.of({ untiled }).free) do
    if not known[name] and not name.values then return nil end
  end
  return lanes_stay_apart(body, self.axes) and untiled or nil
end
