-- How messages at run time name a place in a spec: by the file's base name, so that no path reaches the output.
local sites = {}

---@param loc Location
---@return string
function sites.line(loc)
  return ("%s:%d"):format(loc.file:match("[^/]*$"), loc.line)
end

---Such as "heat.lua:9: u[i - 1, j]".
---@param place Expr
---@return string
function sites.access(place)
  local text = (place.text or place.buffer.name):gsub("%s+", " ")
  if #text > 80 then text = place.buffer.name end
  return place.loc and sites.line(place.loc) .. ": " .. text or text
end

return sites
