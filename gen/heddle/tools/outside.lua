-- A case on which the reference goes outside an array: whether the inputs that the tools made up may be to blame, or
-- only the kernel.
local ir = require("heddle.ir")
local sites = require("heddle.ir.sites")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local outside = {}

local MOST_SLACK, MOST_BYTES = 3, 1 << 28
-- A kernel may count on a few elements, as a one-sided difference at a boundary does.
local FEW = 9

---The bounds of a value that is clamped from both sides.
---@param expr Expr
---@return Expr[]?
local function clamp_bounds(expr)
  local other = ({ min = "max", max = "min" })[expr.name]
  for position = 1, other and 2 or 0 do
    local inner = expr[position]
    if inner.name == other then return { expr[3 - position], inner[inner[1].tag == "const" and 1 or 2] } end
  end
end

---Whether a subscript is computed from the value of a made-up input. One that an input only steers, through a test or a
---clamp, is the kernel's own doing.
---@param shapes Shapes
---@param subscript Expr
---@return boolean
local function is_made_up(shapes, subscript)
  local scalars, seen, pending, found = {}, {}, { subscript }, false
  for _, quantity in ipairs(shapes.quantities) do
    scalars[quantity.name] = quantity.role == "scalar" and not quantity.leads
  end
  while #pending > 0 and not found do
    walk.expr(table.remove(pending), function(node)
      local name, bounds = node.var or node.buffer, clamp_bounds(node)
      if node.type == types.bool or seen[name] then return false end
      ir.append(pending, bounds or shapes.flow.feeds[name] or {})
      if name then
        seen[name] = true
        found = found or scalars[name] or node.buffer ~= nil and shapes.flow.is_input(name)
      end
      return not name and not bounds
    end)
  end
  return found
end

---Whether an array might have been made long enough, had more been known. Not so if its length is fixed, or if the
---subscript grows with that length alone.
---@param shapes Shapes
---@param subscript Subscripting
---@param below boolean whether the index was under the lower bound
---@return boolean
local function is_guessed_short(shapes, subscript, below)
  local buffer = subscript.place.buffer
  local input = buffer.array and shapes.sample.inputs[buffer.array.parameter]
  if buffer.inner or input and input.fixed then return true end
  local bound = shapes.flow:sources((below and buffer.lows or buffer.extents)[subscript.dimension])
  local is_open, is_own = false, true
  for _, quantity in ipairs(shapes.quantities) do
    local name = quantity.name
    is_open = is_open or bound[name] ~= nil
    if bound[name] and not quantity.leads then return true end
    if quantity.leads and quantity.role ~= "low" and bound[name] ~= subscript.sources[name] then is_own = false end
  end
  return is_open and not is_own and not below
end

---@param shapes Shapes
---@param message string the reference's
---@return "values"|"sizes"|"kernel" what may be to blame: values that were made up, sizes that were guessed, or neither
---@return boolean below whether the index was under the lower bound
function outside.culprit(shapes, message)
  local index, lo, dimension = message:match("index (%-?%d+) is outside (%-?%d+)%.%.%S+ in dimension (%d+)")
  local culprit, below = nil, index ~= nil and tonumber(index) < tonumber(lo)
  for _, subscript in ipairs(index and shapes.flow.subscripts or {}) do
    local place = subscript.place
    if subscript.dimension == tonumber(dimension) + 1 and message:find(sites.access(place) .. ":", 1, true) then
      if is_made_up(shapes, place[subscript.dimension]) then return "values", below end
      culprit = is_guessed_short(shapes, subscript, below) and "sizes" or "kernel"
    end
  end
  return culprit or "values", below
end

---Changes a case for another try, in whatever may be to blame.
---@param shapes Shapes
---@param case Case
---@param message string
---@return boolean changed
function outside.ease(shapes, case, message)
  local requests, culprit, below = {}, outside.culprit(shapes, message)
  for slack = case.request.slack + 1, culprit == "kernel" and 0 or MOST_SLACK do
    local changes = { slack = slack }
    if slack > 1 then changes.least, changes.from_middle = FEW, below or nil end
    table.insert(requests, ir.with(case.request, changes))
  end
  if not case.request.least then table.insert(requests, ir.with(case.request, { least = FEW })) end
  for _, request in ipairs(requests) do
    local shape = shapes:choose(request)
    if shape.valid and shape.bytes <= math.min(math.max(64 * case.shape.bytes, 1 << 22), MOST_BYTES) then
      case.request, case.shape = request, shape
      if request.least and culprit == "values" then case.flavour = 2 end
      return true
    end
  end
  return false
end

---Whether a case has had all the room that there is to give, and was not just too large for more.
---@param case Case
---@return boolean
function outside.had_all_room(case)
  return case.request.slack == MOST_SLACK
end

return outside
