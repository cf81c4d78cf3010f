-- Finds a transpose: loads that run along another index of a loop than its stores do.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")

local transposition = {}

---The position of the range that a loop's stores run along, if there is one.
---@param loop Stmt
---@return integer?
function transposition.along_stores(loop)
  for _, access in ipairs(accesses.of(loop.body)) do
    for position, range in ipairs(access.write and loop.ranges or {}) do
      if accesses.distance(access.place, range.var) == 1 then return position end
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
      local jump, drift = accesses.distance(place, along), accesses.distance(place, across)
      if not access.write and jump >= least_jump and jump < math.huge and drift > 0 and drift <= 2 then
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
