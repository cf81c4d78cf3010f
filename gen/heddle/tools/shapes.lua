-- Chooses the extents, lower bounds and scalars of one call. The numbers that size the kernel's loops lead, and take
-- the sizes asked for. Every other extent follows, and is as small as the accesses allow.
local Estimate = require("heddle.tools.estimate")
local demands = require("heddle.tools.demands")
local ir = require("heddle.ir")

---An extent, a lower bound, or a scalar that is passed by value.
---@class Quantity
---@field name Var|Buffer
---@field role "extent"|"low"|"scalar"
---@field input Input
---@field dimension? integer
---@field leaf? integer
---@field leads boolean
---@field given? number by the sample

---@class Request
---@field sizes integer[] for the leading quantities in turn, over and over
---@field focus? Quantity one that takes `edge`, and keeps it if it can
---@field edge? integer
---@field as_sampled? boolean every extent and scalar of the sample holds
---@field roomy? boolean an extent that falls just short of a leading one is made the same, as it would be in use
---@field variant? integer picks the flags, and the integers that size nothing
---@field low? integer the lower bound in the first dimension; later ones differ unless it is 0
---@field slack? integer 0 to 3: how much room to leave for accesses that no check at entry measures
---@field least? integer no leading size is under this
---@field from_middle? boolean subscripts that are data leave room below them too
---@field same? Array[] arguments that are one array

---@class Shape
---@field values Assignment
---@field largest integer of the leading sizes
---@field inner integer the extent of inner arrays
---@field work number
---@field bytes number
---@field valid boolean whether the kernel's demands are met

---@class Shapes
---@field prepared Prepared
---@field flow Flow
---@field sample Sample
---@field quantities Quantity[]
---@field leaders Quantity[]
---@field has_inner boolean
---@field private demands EntryDemand[]
---@field private open table<Var, Subscripting[]> by extent: the subscripts into it that only a checked build tests
local Shapes = {}
Shapes.__index = Shapes

-- A dimension that a table of offsets divides is this much longer than the table.
local ITEMS_A_RANGE = 8
local WHOLES = { 3, 1, 2, 5, 4 }
local WIDEST_TABLE, WIDEST_INNER, WIDEST_HALO, WIDEST_SCRATCH = 61, 37, 8, 1031

---@private
---@param array Array
function Shapes:add_array(array)
  local input = self.sample.inputs[array.parameter]
  self.has_inner = self.has_inner or #input.levels > 1
  for dimension, extent in ipairs(array.extents) do
    for _, part in ipairs { { extent.var, "extent", input.extents }, { array.lows[dimension].var, "low", input.lo } } do
      if part[1] then
        table.insert(self.quantities, {
          name = part[1], role = part[2], input = input, dimension = dimension, given = (part[3] or {})[dimension],
          leads = self.flow.used[part[1]] or false,
        })
      end
    end
  end
end

---@private
---@param name Var|Buffer
---@param parameter integer
function Shapes:add_scalar(name, parameter)
  local input = self.sample.inputs[parameter]
  for position, leaf in ipairs(input.leaves) do
    local filling = input.fillings[position]
    if leaf.offsets[1] == (name.byte_offset or 0) and (filling.values or not next(filling)) then
      table.insert(self.quantities, {
        name = name, role = "scalar", input = input, leaf = position, given = filling.values and filling.values[1],
        leads = self.flow.counts[name] and leaf.scalar.class ~= "float" and leaf.scalar.bytes > 2 or false,
      })
    end
  end
end

---@param prepared Prepared
---@param flow Flow
---@param sample Sample
---@return Shapes
function Shapes.new(prepared, flow, sample)
  local self = setmetatable({
    prepared = prepared, flow = flow, sample = sample, quantities = {}, leaders = {}, has_inner = false,
    demands = demands.of(flow), open = {},
  }, Shapes)
  local kernel = prepared.kernel
  for _, array in ipairs(kernel.arrays) do self:add_array(array) end
  for position in ipairs(sample.inputs) do
    if kernel.scalars[position] then self:add_scalar(kernel.scalars[position], position) end
  end
  for _, buffer in ipairs(kernel.host) do
    if #buffer.extents == 0 then self:add_scalar(buffer, buffer.parameter) end
  end
  for _, subscript in ipairs(flow.subscripts) do
    for extent in pairs(flow:sources(subscript.place.buffer.extents[subscript.dimension])) do
      self.open[extent] = self.open[extent] or {}
      table.insert(self.open[extent], subscript)
    end
  end
  for _, quantity in ipairs(self.quantities) do
    -- The start or the step of a range is no size: the less it is, the more there is to do.
    if quantity.leads and quantity.role == "scalar" then
      local lowered = self:choose { sizes = { 64 }, focus = quantity, edge = 2 }
      quantity.leads = lowered.work <= self:choose { sizes = { 64 } }.work
    end
    if quantity.leads and quantity.role ~= "low" and not quantity.input.fixed then
      table.insert(self.leaders, quantity)
    end
  end
  return self
end

---A first guess at an extent that follows. The demands raise it from there.
---@private
---@param quantity Quantity
---@param shape Shape
---@param slack integer
---@return integer
function Shapes:following(quantity, shape, slack)
  local open, rank = self.open[quantity.name], quantity.input.levels[1].rank
  local measured = self.flow.measured[quantity.name]
  if measured and not open and slack == 0 then return 0 end
  local table_size = (rank == 1 or measured == false) and shape.largest or math.min(shape.largest, WIDEST_TABLE)
  local extent, product = open and 1 or table_size, 1.0
  for _, subscript in ipairs(open or {}) do
    local reach = Estimate.new(self.flow, shape.values, 1):value(subscript.place[subscript.dimension])
    local is_own = subscript.place.buffer.extents[subscript.dimension].var == quantity.name
    extent = math.max(extent, is_own and reach and reach + 1 or 0)
    for _, leader in ipairs(self.quantities) do
      if leader.leads and leader.role ~= "low" and subscript.sources[leader.name] then
        extent = math.max(extent, shape.values[leader.name])
      end
    end
    for source in pairs(self.flow:is_computed(subscript.sources) and subscript.sources or {}) do
      extent = math.max(extent, table_size * (self.flow.ranged[source] and rank == 1 and ITEMS_A_RANGE or 1))
    end
  end
  for _, leader in ipairs(self.leaders) do product = product * math.max(1, shape.values[leader.name]) end
  local widest = rank == 1 and math.tointeger(math.min(product, 1 << 24)) or 0
  return ({ extent, extent + 2, 2 * extent + 16, math.max(8 * extent, widest) + 1024 // rank ^ 3 // 1 | 0 })[slack + 1]
end

---@param quantity Quantity
---@param position integer among the scalars
---@param variant integer
---@return number
local function plain_scalar(quantity, position, variant)
  local class = quantity.input.leaves[quantity.leaf].scalar.class
  if class == "float" then return 1 - 0.75 * 0.875 ^ position end
  return class == "bool" and 1 - (variant >> position % 4 & 1) or WHOLES[variant * (position + 1) % #WHOLES + 1]
end

---@param quantity Quantity
---@param request Request
---@return boolean
local function is_pinned(quantity, request)
  local is_size = quantity.role == "extent" or quantity.role == "scalar" and quantity.leads
  return quantity.given ~= nil and (request.as_sampled or quantity.input.fixed or not is_size)
end

---@param quantity Quantity
---@param request Request
---@return Movable
local function movable(quantity, request)
  local type = quantity.name.type or quantity.name.element
  local least = (quantity.role == "extent" or type.class == "uint" or type.class == "bool") and 0 or nil
  local up, down = 3, 3
  if quantity == request.focus then
    up, down = 6, 7
  elseif quantity.role == "low" then
    up, down = quantity.leads and 3 or 2, quantity.leads and 3 or 2
  elseif quantity.leads then
    up, down = 4, 5
  elseif quantity.role == "extent" then
    up, down = 1, 1
  end
  return { name = quantity.name, least = least, up = up, down = down }
end

---@private
---@param shape Shape
function Shapes:weigh(shape)
  local estimate = Estimate.new(self.flow, shape.values, 0.5)
  shape.work = estimate:work(self.flow.driver)
  for _, array in ipairs(self.prepared.kernel.arrays) do
    local input = self.sample.inputs[array.parameter]
    local bytes = input.element_bytes * 1.0
    for depth = #input.levels, 2, -1 do
      for _, fixed in ipairs(depth == 2 and input.inner or input.levels[depth].shape) do
        bytes = bytes * (fixed or shape.inner)
      end
      -- Each inner array is an allocation with a handle.
      bytes = bytes + 1024
    end
    for _, extent in ipairs(array.extents) do bytes = bytes * estimate:value(extent) end
    shape.bytes = shape.bytes + bytes
  end
  for _, buffer in ipairs(self.flow.locals) do
    local bytes = buffer.element.bytes * 1.0
    -- One of a fixed size costs every case the same.
    for _, extent in ipairs(ir.integer(ir.span(buffer)) and {} or buffer.extents) do
      bytes = bytes * math.max(estimate:value(extent) or 1, 0)
    end
    shape.bytes = shape.bytes + bytes
  end
end

---@private
---@param shape Shape
---@param request Request
---@param movables Movable[]
function Shapes:round_up(shape, request, movables)
  local values = ir.with(shape.values)
  for _, follower in ipairs(self.quantities) do
    for _, leader in ipairs(follower.role == "extent" and not follower.leads and self.quantities or {}) do
      local gap = leader.leads and leader.dimension == follower.dimension and leader.role == "extent"
        and values[leader.name] - shape.values[follower.name]
      if gap and gap > 0 and gap <= WIDEST_HALO and not is_pinned(follower, request) then
        values[follower.name] = values[leader.name]
      end
    end
  end
  if demands.meet(self.flow, self.demands, movables, values) then shape.values = values end
end

---@param request Request
---@return Shape
function Shapes:choose(request)
  local values, slack, movables, turn, scalars = {}, request.slack or 0, {}, 0, 0
  local shape = { values = values, largest = 0, bytes = 0 }
  for _, quantity in ipairs(self.quantities) do
    local name = quantity.name
    if is_pinned(quantity, request) then
      values[name] = quantity.given
    elseif quantity.role == "low" then
      local low = (request.low or 0) * quantity.dimension
      values[name] = quantity.leads and low or low - slack * slack
    elseif quantity.leads then
      turn = turn + 1
      local size = request.sizes[(turn - 1) % #request.sizes + 1]
      size = self.flow.scratch[name] and math.min(size, WIDEST_SCRATCH) or size
      values[name] = math.max(quantity == request.focus and request.edge or size, request.least or 0)
    elseif quantity.role == "scalar" then
      values[name], scalars = plain_scalar(quantity, scalars, request.variant or 0), scalars + 1
    end
    if not is_pinned(quantity, request) then table.insert(movables, movable(quantity, request)) end
    if quantity.leads and quantity.role ~= "low" then shape.largest = math.max(shape.largest, values[name]) end
  end
  if turn == 0 and shape.largest == 0 then shape.largest = request.edge or request.sizes[1] end
  shape.inner = slack > 1 and shape.largest + slack or math.min(shape.largest, WIDEST_INNER) + 2 * slack
  local leading = ir.with(shape, { values = ir.with(values) })
  for _, quantity in ipairs(self.quantities) do
    local name = quantity.name
    if not values[name] then
      values[name] = self:following(quantity, leading, slack)
    elseif slack > 0 and quantity.role == "extent" and self.open[name] and not is_pinned(quantity, request) then
      values[name] = math.max(values[name], self:following(quantity, leading, slack - 1))
    end
  end
  local wanted = ir.append(demands.of_one_array(self.flow, request.same or {}), self.demands)
  shape.valid = demands.meet(self.flow, wanted, movables, values)
  if shape.valid and request.roomy then self:round_up(shape, request, movables) end
  self:weigh(shape)
  return shape
end

return Shapes
