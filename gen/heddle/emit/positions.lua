-- Completes the `#line` marks of a generated file. The printer marks where a statement of the spec starts, but a
-- compiler counts on from there. After this, every line of the statement has its place in the spec, and every other
-- line has its true place in the generated file.
local literals = require("heddle.emit.literals")

local positions = {}

---@param contents string
---@param file_name string
---@return string
function positions.complete(contents, file_name)
  local lines, open = {}, {} ---@type string[], { mark: string, indent: integer }[]
  local waiting, in_spec, unfinished = nil, false, false
  for line in contents:gmatch("(.-)\n") do
    local indent, first = line:match("^ *()(.?)")
    if line:find("^#line ") then
      waiting = line
    elseif first == "" or first == "#" then
      table.insert(lines, line)
      unfinished = false
    elseif unfinished then
      -- A directive cannot stand inside a macro's arguments, so a statement goes on one line.
      lines[#lines] = lines[#lines] .. " " .. line:sub(indent)
      unfinished = not line:find("[;{}:/]$")
    else
      while open[1] and open[#open].indent >= indent + (first == "}" and 1 or 0) do open[#open] = nil end
      open[#open + 1], waiting = waiting and { mark = waiting, indent = indent }, nil
      if open[1] then
        table.insert(lines, open[#open].mark)
      elseif in_spec then
        table.insert(lines, ("#line %d %s"):format(#lines + 2, literals.string(file_name)))
      end
      table.insert(lines, line)
      in_spec = open[1] ~= nil
      unfinished = in_spec and not line:find("[;{}:/]$") and not line:find("//")
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

return positions
