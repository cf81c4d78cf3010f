-- The sizes at which a kernel is checked and timed.
local ir = require("heddle.ir")
local twins = require("heddle.tools.twins")
local walk = require("heddle.ir.walk")

local sizes = {}

local PRIMES = { 2, 3, 5, 7, 11, 13, 17, 19, 23, 37, 41, 43, 47, 67, 71, 73, 79, 131, 137, 139, 149, 263, 269, 271, 277,
  521, 523, 541, 547, 1031, 1033, 1039, 1049, 4099, 4111, 4127, 4129, 16411, 16417, 16421, 16427, 65537, 65539, 65543,
  65551, 262147, 262151, 262153, 262187, 1048583, 1048589, 1048601, 1048609 }
-- Vectors, warps and blocks of threads are all powers of two.
local EDGES = { 4, 8, 16, 32, 64, 128, 256, 1024, 4096 }
local WIDEST_EDGE = 1 << 16
local LOWS = { 0, -1, 3 }

-- What one case may cost, in accesses; a byte of its arguments counts as an eighth of one.
local SMALL_COST, LARGE_COST = 1.5e5, 5e6
-- One case outgrows the caches, and some lopsided ones fill several blocks of a product.
local LARGEST, LOPSIDED = { work = 2e8, bytes = 56 << 20 }, { work = 3e7, bytes = 6 << 20 }
local THIN, MOST_LOPSIDED = { 19, 37, 41, 43 }, 4
local TIMED_WORK, TIMED_BYTES = 4e9, 3 << 27

---@param shape Shape
---@return number
local function cost(shape)
  return shape.work + shape.bytes / 8
end

---@param first integer
---@return integer[] four primes from that place in the list on
local function primes_from(first)
  return table.move(PRIMES, first, first + 3, 1, {})
end

---The smallest primes with which the kernel gets anything done, such as those that leave a stencil an interior.
---@param shapes Shapes
---@return integer first, number idle the work of a call that is too small
local function smallest_busy(shapes)
  local idle = shapes:choose { sizes = { 1 } }.work
  for first = 1, #PRIMES - 3 do
    local shape = shapes:choose { sizes = primes_from(first) }
    if shape.valid and shape.work > idle then return first, idle end
  end
  return 1, -1
end

---@param shapes Shapes
---@param steps integer[]
---@return integer[]
local function awkward(shapes, steps)
  if shapes.sample.sizes then return shapes.sample.sizes end
  local wanted, list = { [0] = true, true, true, true }, {}
  for _, edge in ipairs(ir.append({}, EDGES, steps)) do
    if edge > 1 and edge <= WIDEST_EDGE then wanted[edge - 1], wanted[edge], wanted[edge + 1] = true, true, true end
  end
  for size in pairs(wanted) do list[#list + 1] = size end
  table.sort(list)
  return list
end

---Each leading size in turn takes each awkward value, while the others are primes that keep the call cheap.
---@param shapes Shapes
---@param steps integer[]
---@param add fun(request: Request, budget: number): boolean
---@param busy integer
local function add_awkward(shapes, steps, add, busy)
  local budget = math.max(SMALL_COST, 16 * cost(shapes:choose { sizes = primes_from(busy) }))
  if shapes.sample.sizes then budget = math.huge end
  for _, size in ipairs(awkward(shapes, steps)) do
    if size <= 8 or #shapes.leaders <= 1 or shapes.sample.sizes then
      add({ sizes = { size } }, math.max(budget, LARGE_COST / 8))
    end
    for _, focus in ipairs(#shapes.leaders > 1 and not shapes.sample.sizes and shapes.leaders or {}) do
      for _, first in ipairs { math.max(busy, 5), math.max(busy, 3), busy } do
        if add({ sizes = primes_from(first), focus = focus, edge = size }, budget) then break end
      end
    end
  end
  if shapes.sample.sizes then return end
  -- Two calls that are large enough for threads, and for several blocks on a GPU.
  local added = 0
  for first = #PRIMES - 3, busy, -2 do
    added = added + (add({ sizes = primes_from(first) }, added == 0 and LARGE_COST or LARGE_COST / 8) and 1 or 0)
    if added == 2 then break end
  end
end

---The largest valid request within a budget, of those that `request_of` gives for growing multiples of 8.
---@param shapes Shapes
---@param budget { work: number, bytes: number }
---@param request_of fun(size: integer): Request
---@return Request?
local function largest(shapes, budget, request_of)
  local best
  for step = 4, 4 * 24 do
    local request = request_of((8 + 2 * (step % 4)) << step // 4 & ~7)
    request.slack = 0
    local shape = shapes:choose(request)
    if shape.work > budget.work or shape.bytes > budget.bytes then break end
    if shape.valid then best = request end
  end
  return best
end

---Calls that take the paths which sizes alone decide: all sizes large and aligned, and then each long or short in turn.
---@param shapes Shapes
---@return Request[]
local function large_requests(shapes)
  if shapes.sample.sizes or #shapes.leaders == 0 then return {} end
  local list = { largest(shapes, LARGEST, function(size) return { sizes = { size } } end) }
  for position = 1, #shapes.leaders > 1 and math.min(#shapes.leaders, MOST_LOPSIDED) or 0 do
    local focus = shapes.leaders[position]
    list[#list + 1] = largest(shapes, LOPSIDED, function(size)
      return { sizes = THIN, focus = focus, edge = size + 1 }
    end)
    list[#list + 1] = #shapes.leaders > 2 and largest(shapes, LOPSIDED, function(size)
      return { sizes = { size + 2, size + 6 }, focus = focus, edge = THIN[1] }
    end) or nil
  end
  return list
end

---A small and a larger call for each set of arguments that may be one array.
---@param shapes Shapes
---@param busy integer
---@return Request[]
local function twin_requests(shapes, busy)
  local list = {}
  for _, same in ipairs(twins(shapes)) do
    local function request_of(size) return { sizes = { size }, same = same, slack = 0 } end
    local choices = shapes.sample.sizes or { PRIMES[busy + 3] }
    for _, size in ipairs(choices) do list[#list + 1] = request_of(size) end
    if shapes.sample.sizes then
      list[#list + 1] = ir.with(request_of(PRIMES[busy + 3]), { as_sampled = true })
    else
      list[#list + 1] = largest(shapes, { work = SMALL_COST, bytes = SMALL_COST }, request_of)
    end
  end
  return list
end

---The cases of `heddle check`, cheapest first, so that the first to fail is a small one.
---@param shapes Shapes
---@param steps integer[] the sizes of the blocks and tiles in the kernel's code
---@param size? integer asked for on the command line
---@return Case[] cases
---@return number idle a case that does no more work than this shows nothing
function sizes.to_check(shapes, steps, size)
  local list, seen, busy, idle = {}, {}, smallest_busy(shapes)
  local function append(request, shape, flavour)
    local number = #list + 1
    list[number] = {
      number = number, request = request, shape = shape, flavour = flavour or number % 3 + 1,
      placement = number // 3 % 3,
    }
    return list[number]
  end
  local function add(request, budget)
    request.slack, request.low, request.variant = 0, LOWS[#list // 2 % #LOWS + 1], #list
    local shape = shapes:choose(request)
    if not shape.valid or cost(shape) > budget then return false end
    local key = table.concat(walk.map(shapes.quantities, function(each)
      return each.role == "scalar" and not each.leads and #shapes.leaders > 0 and "" or shape.values[each.name]
    end), " ")
    key = key .. " " .. (shapes.has_inner and shape.inner or "")
    if not seen[key] then seen[key] = append(request, shape) end
    return true
  end
  add_awkward(shapes, steps, add, busy)
  -- These are kept even where the kernel's demands are not met, so that its own message says why.
  local named = size or shapes.sample.size
  local typical = { sizes = { named }, as_sampled = not size, slack = 0, roomy = true }
  if not named then
    local is_cheap = cost(shapes:choose { sizes = primes_from(3) }) <= LARGE_COST / 8
    typical.sizes = primes_from(math.max(busy, is_cheap and 3 or 1))
  end
  for variant = 0, 2 do
    local request = ir.with(typical, { variant = variant })
    local case = append(request, shapes:choose(request), (variant + 1) % 3 + 1)
    case.placement, case.is_sample = variant, shapes.sample.given and not size or nil
    if cost(case.shape) > LARGE_COST then break end
  end
  for _, request in ipairs(ir.append(twin_requests(shapes, busy), large_requests(shapes))) do
    local shape = shapes:choose(request)
    if shape.valid then
      local case = append(request, shape)
      case.is_extra, case.is_large = true, not request.same
      if case.is_large then case.placement = request.focus and case.placement or 0 end
    end
  end
  table.sort(list, function(a, b)
    return cost(a.shape) < cost(b.shape) or cost(a.shape) == cost(b.shape) and a.number < b.number
  end)
  return list, idle
end

---The case of `heddle bench`. Sizes that nothing gives are as large as time and memory allow, to outgrow the caches.
---@param shapes Shapes
---@param size? integer asked for on the command line
---@param slack integer
---@param most_work? number
---@return Case
function sizes.to_time(shapes, size, slack, most_work)
  most_work = most_work or TIMED_WORK
  local function case_of(each)
    local request = { sizes = { each }, as_sampled = not size, slack = slack, roomy = true }
    return { number = 1, request = request, shape = shapes:choose(request), flavour = 2, placement = 0 }
  end
  if size or shapes.sample.size then return case_of(size or shapes.sample.size) end
  local best = case_of(4)
  for step = 1, 4 * 26 do
    local case = case_of((4 + step % 4) << step // 4)
    if case.shape.valid and (case.shape.work > most_work or case.shape.bytes > TIMED_BYTES) then break end
    if case.shape.valid then best = case end
  end
  return best
end

return sizes
