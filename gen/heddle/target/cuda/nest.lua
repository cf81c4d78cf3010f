-- A launch's loop in the form that every strategy starts from, and the facts about it that several of them need.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local simplify = require("heddle.transform.scalar.simplify")
local sink_stores = require("heddle.transform.scalar.sink_stores")
local split = require("heddle.transform.loop.split")
local State = require("heddle.target.cuda.state")
local Totals = require("heddle.target.cuda.totals")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local nest = {}

nest.THREADS = 256

-- The threads of a multiprocessor when each has 64 registers.
nest.LIGHT_RESIDENTS = 1024

local UNROLLED_TRIPS, UNROLLED_SIZE = 16, 600

---@param loop Stmt
---@return boolean
local function is_short(loop)
  for _, range in ipairs(loop.ranges) do
    if (affine.trips(range) or math.huge) > UNROLLED_TRIPS then return false end
  end
  return not walk.find(loop.body, function(stmt) return stmt.group or stmt.scope end)
end

---Gives spans their full versions, writes out short loops, and takes stores out of branches.
---@param stmts Stmt[]
---@return Stmt[]
function nest.tidy(stmts)
  return sink_stores(simplify(unroll.small(simplify(split.spans(stmts)), UNROLLED_SIZE, is_short)))
end

---@type table<Launch, Stmt>
local tidied = setmetatable({}, { __mode = "k" })

---The loop of a forall, with a tidied body.
---@param launch Launch
---@return Stmt? loop nothing for another kind of launch, or one that carries too much
function nest.of(launch)
  if launch.kind ~= "forall" then return nil end
  if not tidied[launch] then
    local loop = launch.body[1]
    tidied[launch] = ir.with(loop, { body = nest.tidy(loop.body) })
  end
  local loop = tidied[launch]
  return State.bytes(State.parts_of(loop.carries or {})) <= Totals.MOST_BYTES and loop or nil
end

---The same, if its iterations may run in any order.
---@param launch Launch
---@return Stmt?
function nest.free(launch)
  local loop = nest.of(launch)
  return loop and reorder.is_free(loop) and loop or nil
end

---@generic T
---@param list T[]
---@param random fun(count: integer): integer
---@return T[]
local function shuffled(list, random)
  for position = #list, 2, -1 do
    local other = random(position)
    list[position], list[other] = list[other], list[position]
  end
  return list
end

---The positions of a loop's ranges, from the one that moves least through memory.
---@param loop Stmt
---@param options? CudaOptions
---@return integer[]
function nest.fastest_first(loop, options)
  local order, reversed = reorder.by_layout(loop), {}
  for position = #order, 1, -1 do reversed[#reversed + 1] = order[position] end
  return options and options.random and options.random(3) == 1 and shuffled(reversed, options.random) or reversed
end

---@param loop Stmt
---@param order integer[]
---@return Range[]
function nest.ranges(loop, order)
  return walk.map(order, function(position) return loop.ranges[position] end)
end

---`preferred`, or any of the `legal` values when a random plan is asked for.
---@generic T
---@param options CudaOptions
---@param preferred T
---@param legal T[]
---@return T
function nest.choose(options, preferred, legal)
  return options.random and legal[options.random(#legal)] or preferred
end

---Whether copies of a body are worth making: it is short, and has neither loops nor jumps.
---@param body Stmt[]
---@param most? integer operations
---@return boolean
function nest.is_simple(body, most)
  return unroll.size(body) <= (most or 150) and not walk.find(body, function(stmt) return stmt.body end)
end

local cheap_calls = { madd = true, min = true, max = true, abs = true, fma = true }

---Whether code needs few registers beyond its values: it has no fixed arrays, and nothing that nvcc makes a routine of.
---Such a kernel is told to fit in 64, which it can; left alone, nvcc aims at 32 by issuing loads one at a time.
---@param stmts Stmt[]
---@return boolean
function nest.is_light(stmts)
  local light = not walk.find(stmts, function(stmt) return stmt.tag == "alloc" and stmt.buffer.space == "local" end)
  walk.exprs(stmts, function(expr)
    local divides = expr.op == "/" and expr.type.class == "float" or effects.divides(expr)
    light = light and not divides and (expr.tag ~= "call" or cheap_calls[expr.name] or false)
  end)
  return light
end

---The accesses to arguments that move by one scalar when a range's index does: stores first.
---@param body Stmt[]
---@param range Range
---@return LoopAccess[]
function nest.along(body, range)
  local found, definitions = {}, effects.definitions(body)
  for _, access in ipairs(ir.integer(range.step) == 1 and accesses.of(body) or {}) do
    local place = access.place
    local offset = affine.offset(place, definitions)
    if place.buffer.space == "argument" and not access.conditional and affine.factor(offset, range.var) == 1 then
      table.insert(found, access.write and 1 or #found + 1, access)
    end
  end
  return found
end

---How many iterations along a range make its widest elements fill 16 bytes.
---@param body Stmt[]
---@param range Range
---@return integer
function nest.lanes(body, range)
  local widest = 0
  for _, access in ipairs(nest.along(body, range)) do widest = math.max(widest, access.place.type.bytes) end
  return widest == 0 and 1 or 16 // widest
end

---The subscript by which the main access of a body runs along a range, less the low bound of its dimension.
---@param body Stmt[]
---@param range Range
---@return Affine?
local function main_position(body, range)
  local access = nest.along(body, range)[1]
  for dimension, subscript in ipairs(access and access.place or {}) do
    local buffer = access.place.buffer
    local form = affine.of(ir.sub(subscript, buffer.lows[dimension]), effects.definitions(body))
    if ir.integer(buffer.strides[dimension]) == 1 and affine.factor(form, range.var) == 1 then return form end
  end
end

---The constant that the main access of a body adds to a range's index.
---@param body Stmt[]
---@param range Range
---@return integer
function nest.shift(body, range)
  return (main_position(body, range) or affine.zero).constant
end

---How many indices early a range should start for its main access to start at a multiple of `width`.
---@param entry Entry
---@param body Stmt[]
---@param range Range
---@param width integer
---@return Expr lead, integer shift
function nest.lead(entry, body, range, width)
  local position = main_position(body, range)
  local first = position and affine.normal(walk.substitute(affine.expr(position), { [range.var] = range.lo }))
  if not (position and first and entry.is_known(entry.launch, first)) then return ir.expr(0), 0 end
  return entry:value("lead", ir.call("mod", first, width)), position.constant
end

---A loop that nvcc is told not to unroll.
---@param loop Stmt
---@return Stmt
function nest.rolled(loop)
  return ir.with(loop, { pragma = "unroll 1" })
end

---@param ranges Range[]
---@return string
function nest.names(ranges)
  return table.concat(walk.map(ranges, function(range) return range.var.name end), ", ")
end

return nest
