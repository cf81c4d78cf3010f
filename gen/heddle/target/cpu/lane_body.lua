-- What one lane of a vector loop runs: the loop's body, inside the ranges that come after the one in lanes.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local simplify = require("heddle.transform.scalar.simplify")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local WHOLE_BODY, PART_OF_BODY, GROUP, SMALL_BODY = 900, 200, 8, 12

---The ranges of the inner loops along which an access moves to its neighbours while the lanes stride.
---@param body Stmt[]
---@param var Var the index in lanes
---@return table<Var, boolean>
local function transposed_ranges(body, var)
  local found, definitions = {}, effects.definitions(body)
  for _, access in ipairs(accesses.of(body)) do
    local distance = accesses.distance(access.place, var, definitions)
    for _, range in ipairs(distance > 1 and distance < math.huge and access.ranges or {}) do
      local own = accesses.distance(access.place, range.var, definitions)
      found[range.var] = found[range.var] or own > 0 and own < distance and own <= GROUP or nil
    end
  end
  return found
end

---Inner loops that walk across the lanes' stride are written out, so that their accesses can be grouped.
---@param loop Stmt
---@param choice LanesChoice
---@return Stmt[]
local function lane_body(loop, choice)
  local ranges, body = reorder.apply(loop, choice.order).ranges, loop.body
  if choice.inside > 0 then body = { ir.loop({ table.unpack(ranges, #ranges - choice.inside + 1) }, body) } end
  local var = loop.ranges[choice.axis].var
  if not next(transposed_ranges(body, var)) then return body end
  body = walk.map_stmts(body, function(inner)
    return reorder.is_free(inner) and reorder.apply(inner, reorder.by_layout(inner)) or nil
  end)
  local whole = unroll.small(body, WHOLE_BODY)
  local flat = unroll.size(whole) <= WHOLE_BODY and not walk.find(whole, function(stmt) return stmt.tag == "loop" end)
  body = simplify(flat and whole or unroll.small(body, PART_OF_BODY))
  local transposed = transposed_ranges(body, var)
  return walk.map_stmts(body, function(inner)
    local range = inner.ranges and inner.ranges[#inner.ranges]
    if not (range and transposed[range.var] and unroll.size(inner.body) <= SMALL_BODY) then return nil end
    return ir.loop({ table.unpack(inner.ranges, 1, #inner.ranges - 1) }, unroll.in_groups(range, GROUP, inner.body))
  end)
end

---@type table<Stmt, table<string, Stmt[]>>
local bodies = setmetatable({}, { __mode = "k" })

---@param loop Stmt
---@param choice LanesChoice
---@return Stmt[]
return function(loop, choice)
  local key = choice.axis .. ":" .. table.concat(choice.order, ",", #choice.order - choice.inside + 1)
  bodies[loop] = bodies[loop] or {}
  bodies[loop][key] = bodies[loop][key] or lane_body(loop, choice)
  return bodies[loop][key]
end
