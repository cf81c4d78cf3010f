-- Finding things in the text of a kernel.
local text = {}

-- The pattern of a whole word.
function text.word(name) return "%f[%w_]" .. name .. "%f[^%w_]" end

-- What comes before and after the comma that follows so many items of a list; nothing if it has no more.
function text.split(list, count)
  local depth = 0
  for position, mark in list:gmatch("()([][(),])") do
    if mark ~= "," then depth = depth + (mark:find("[[(]") and 1 or -1) end
    if mark == "," and depth == 0 then count = count - 1 end
    if count == 0 then return list:sub(1, position - 1), list:sub(position + 2) end
  end
end

return text
