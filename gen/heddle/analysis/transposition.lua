-- Finds a transpose: loads that run along another index of a loop than its stores do.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")

local transposition = {}

---Whether an access moves with an index, and by no more than so many scalars.
---@param place Expr
---@param var Var
---@param near integer
---@return boolean
local function runs_along(place, var, near)
  local distance = accesses.distance(place, var)
  return distance > 0 and distance <= near
end

---Whether an access runs along one index, and jumps along the one that stores run along.
---@param place Expr
---@param along Var
---@param across Var
---@param near integer the most scalars between neighbours
---@param least_jump integer in scalars
---@return boolean
function transposition.crosses(place, along, across, near, least_jump)
  return accesses.distance(place, along) >= least_jump and runs_along(place, across, near)
end

---The position of the first range that a loop's stores run along, if there is one.
---@param loop Stmt
---@param near? integer the most scalars between neighbours; 1 by default
---@param order? integer[] the positions to try; by default all in turn
---@param space? Space of the stores that count
---@return integer?
function transposition.along_stores(loop, near, order, space)
  for _, access in ipairs(accesses.of(loop.body)) do
    local counts = access.write and (not space or access.place.buffer.space == space)
    for turn = 1, counts and #loop.ranges or 0 do
      local position = order and order[turn] or turn
      if runs_along(access.place, loop.ranges[position].var, near or 1) then return position end
    end
  end
end

---The loads that are contiguous along `across` and jump along `along`. There are none unless all can be made ahead of
---their iteration: they always happen, and nothing in it writes there first.
---@param body Stmt[] without inner loops
---@param along Var
---@param across Var
---@param least_jump integer in elements
---@return Expr[]
function transposition.crossing_loads(body, along, across, least_jump)
  local declared, loads, seen, writes = effects.of(body).declared, {}, {}, {}
  for _, stmt in ipairs(body) do
    local list = accesses.of { stmt }
    for _, access in ipairs(stmt.tag == "store" and {} or list) do
      if access.write then table.insert(writes, access.place) end
    end
    for _, access in ipairs(list) do
      local place = access.place
      local crosses = not access.write and transposition.crosses(place, along, across, 2, least_jump)
      if crosses and accesses.distance(place, along) < math.huge then
        if access.conditional or not effects.known_ahead(place, declared) then return {} end
        for _, write in ipairs(writes) do
          if accesses.may_meet(write, place) then return {} end
        end
        if not seen[ir.key(place)] then table.insert(loads, place) end
        seen[ir.key(place)] = true
      end
    end
    writes[#writes + 1] = stmt.place
  end
  return loads
end

return transposition
