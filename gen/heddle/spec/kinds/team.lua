-- `team "Block" {...}`: the size of a team and of its warps.
local Fields = require("heddle.spec.fields")
local limits = require("heddle.spec.limits")

---@class TeamDeclaration: Declaration
---@field size integer[]
---@field members integer
---@field warp? integer

local team = { fields = { "size", "warp" } }

local AUTOMATIC_SIZE = 128

---@param fields Fields
---@return integer[]? size, integer? members
local function read_size(fields)
  local given = fields.given.size
  if given == nil or given == "auto" then given = AUTOMATIC_SIZE end
  if type(given) == "number" then given = { given } end
  local rank, size, members = Fields.length(given), {}, 1.0
  if not rank or rank < 1 or rank > 3 then
    return fields:fault("size", "'size' must be a number, a list of up to three numbers, or \"auto\"")
  end
  for dimension = 1, rank do
    size[dimension] = Fields.whole(given[dimension], 1, math.maxinteger)
    if not size[dimension] then
      return fields:fault("size", "a team's size must be a positive integer, not %s", Fields.show(given[dimension]))
    end
    members = members * size[dimension]
  end
  if members <= limits.team_members then return size, math.tointeger(members) end
  return fields:fault("size", "%s has %.0f members; the limit is %d", fields.title, members, limits.team_members)
end

---@param fields Fields
---@param declaration table
function team.read(fields, declaration)
  declaration.size, declaration.members = read_size(fields)
  local given = fields.given.warp
  if given == nil then return end
  local warp = Fields.whole(given, 1, 32)
  if not warp or warp & (warp - 1) ~= 0 then
    fields:fault("warp", "'warp' must be a power of two up to 32, not %s", Fields.show(given))
  elseif declaration.members and declaration.members % warp ~= 0 then
    fields:fault("warp", "a warp of %d does not divide the team's %d members", warp, declaration.members)
  end
  declaration.warp = warp
end

return team
