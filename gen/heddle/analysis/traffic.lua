-- What an iteration of a loop costs in operations and in bytes of memory traffic, roughly. It only steers heuristics.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local walk = require("heddle.ir.walk")

local traffic = {}

local DIVISION = ops.functions.sqrt.cost

---@param stmts Stmt[]
---@return number operations infinite if a loop's length is unknown
function traffic.operations(stmts)
  local count = 0
  local function add(expr)
    if expr.tag == "load" then
      count = count + 0.5
      return false
    end
    local entry = ops.of(expr)
    local cost = entry and entry.cost or math.min(#expr, 1)
    count = count + (expr.op == "/" and DIVISION or cost)
  end
  for _, stmt in ipairs(stmts) do
    walk.values(stmt, function(expr) walk.expr(expr, add) end)
    local trips = stmt.tag == "while" and math.huge or 1
    for _, range in ipairs(stmt.ranges or {}) do trips = trips * math.max(affine.trips(range) or math.huge, 1) end
    for _, block in ipairs(walk.blocks(stmt)) do count = count + trips * math.max(traffic.operations(block), 0.5) end
  end
  return count
end

---A string for the constant subscripts of a place, which pick one of the values that its array has for each point.
---@param place Expr
---@return string
function traffic.component(place)
  return "," .. table.concat(walk.map(place, function(subscript) return ir.integer(subscript) or "" end), ",")
end

---The arrays that a loop streams through: those of which each iteration has elements of its own.
---@class Streams
---@field [integer] Buffer
---@field bytes integer that an iteration loads and stores, if neighbours share what they can
---@field has table<Buffer, boolean>

---@type table<Stmt, Streams>
local known = setmetatable({}, { __mode = "k" })

---@param loop Stmt
---@return Streams
function traffic.streams(loop)
  if known[loop] then return known[loop] end
  local found, counted, definitions = { bytes = 0, has = {} }, {}, effects.definitions(loop.body)
  local function add(access)
    local buffer, moves = access.place.buffer, access.place.buffer.space == "argument"
    for _, range in ipairs(loop.ranges) do
      moves = moves and accesses.distance(access.place, range.var, definitions) > 0
    end
    -- What has just been stored is still in cache.
    local key = moves and buffer.id .. traffic.component(access.place)
    if key and counted[key] ~= "stored" and (access.write or not counted[key]) then
      found[#found + 1] = not found.has[buffer] and buffer or nil
      counted[key], found.has[buffer] = access.write and "stored" or "loaded", true
      found.bytes = found.bytes + buffer.element.bytes
    end
  end
  walk.stmts(loop.body, function(stmt)
    local own = accesses.of { walk.map_stmt(stmt, nil, function() return {} end) }
    for position = #own, 1, -1 do add(own[position]) end
  end)
  known[loop] = found
  return found
end

return traffic
