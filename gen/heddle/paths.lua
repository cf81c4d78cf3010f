-- Where Heddle's own files are. A checkout and an installation have the same shape: gen/, templates/ and runtime/
-- side by side.
local own_path = debug.getinfo(1, "S").source:sub(2)
local root = own_path:gsub("heddle/paths%.lua$", "") .. ".."

return { root = root, templates = root .. "/templates", runtime = root .. "/runtime" }
