-- Fusion of the outermost index alone, for loops that work on a matrix row by row, as the parts of a softmax do. A row
-- then stays in cache from one to the next, and a local array needs only one row for each thread.
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local fuse = require("heddle.transform.fusion.fuse")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local temporaries = require("heddle.transform.fusion.temporaries")
local walk = require("heddle.ir.walk")

local rows = {}

---A loop over the index that moves most through memory, with the others in a loop inside.
---@param loop Stmt
---@return Stmt
function rows.nested(loop)
  if #loop.ranges == 1 then return loop end
  local ranges = reorder.apply(loop, reorder.by_layout(loop)).ranges
  return ir.loop({ ranges[1] }, { ir.loop({ table.unpack(ranges, 2) }, loop.body, loop) }, loop)
end

---@param body Stmt[]
---@param known Knowledge
---@param numbers string[] of two loops
---@param fewest integer rows; with fewer, the loops run apart, so that threads can share a row
---@return Fusion? fusion, string? why_not
function rows.fuse(body, known, numbers, fewest)
  return fuse.apply(body, known, numbers, function(sweep, position)
    local loop = rows.nested(sweep.loop)
    local enough = position == 1 and ir.le(fewest, affine.count(loop.ranges[1])) or ir.yes
    return ir.with(sweep, { loop = loop, assumes = driver.assume(ir.append({}, sweep.assumes), { enough }) })
  end)
end

---The dimension in which every access to a buffer has a loop's index, and nothing else.
---@param buffer Buffer
---@param list SweepAccess[]
---@return integer?
local function own_dimension(buffer, list)
  for dimension = 1, #buffer.extents do
    local is_own = true ---@type boolean?
    for _, access in ipairs(list) do
      local subscript = access.subscripts[dimension]
      if access.place.buffer == buffer then
        is_own = is_own and subscript and subscript.index ~= nil and #subscript.rest.terms == 0
          and subscript.rest.constant == 0
      end
    end
    if is_own then return dimension end
  end
end

---@param list any[]
---@param position integer
---@return any[]
local function without(list, position)
  local rest = table.move(list, 1, #list, 1, {})
  table.remove(rest, position)
  return rest
end

---Gives each iteration its own row of the local arrays that no other loop touches. Those have no fill, so all that an
---iteration loads of them it has stored.
---@param body Stmt[]
---@param known Knowledge
---@param numbers string[] of one loop
---@return Fusion? fusion, string? why_not
function rows.contract(body, known, numbers)
  local gathered, why = driver.gather(body, numbers)
  if not gathered then return nil, why end
  local sweep, is_shared, dropped, allocs = gathered.sweeps[1], {}, {}, {}
  if #sweep.loop.ranges > 1 or #sweep.members == 1 then return nil, "it is not a row of fused loops" end
  if dependences.summary(sweep.loop).fails then return nil, "its checks would go with any row that is not read" end
  for _, stmt in ipairs(temporaries.others(gathered)) do
    for _, name in ipairs(dependences.summary(stmt).free) do is_shared[name.array or name] = true end
  end
  local list, own = dependences.accesses(sweep.loop, known.definitions), {}
  for _, access in ipairs(driver.is_steady(known, sweep.assumes) and list or {}) do
    local buffer = access.place.buffer
    local is_private = access.write and not dropped[buffer] and temporaries.is_unread(buffer, {})
      and not is_shared[buffer.array] and #buffer.extents > 1
    local dimension = is_private and own_dimension(buffer, list)
    if dimension then
      local row = ir.buffer {
        name = buffer.name .. "_row", element = buffer.element, space = "local",
        extents = without(buffer.extents, dimension), lows = without(buffer.lows, dimension),
      }
      own[buffer], dropped[buffer], allocs[#allocs + 1] = { row = row, dimension = dimension }, true, ir.declare(row)
    end
  end
  if not allocs[1] then return nil, "no local array is its alone, row by row" end
  local inside = walk.map_exprs(sweep.loop.body, function(expr)
    local found = own[expr.buffer]
    return found and ir.load(found.row, without(expr, found.dimension), expr)
  end)
  local contracted = ir.with(sweep, { loop = ir.with(sweep.loop, { body = ir.append(allocs, inside) }) })
  local block = ir.append({}, gathered.before, driver.statements(contracted), gathered.after)
  return {
    body = temporaries.released(driver.rebuilt(gathered.spot, block), dropped), sweep = contracted, parts = { sweep },
    dropped = dropped,
  }
end

return rows
