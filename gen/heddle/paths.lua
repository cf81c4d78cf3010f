-- Where Heddle's own files are, as absolute paths. A checkout and an installation have the same shape: gen/,
-- templates/ and runtime/ side by side.
local lfs = require("lfs")

local own_path = debug.getinfo(1, "S").source:sub(2)
if not own_path:find("^/") then own_path = lfs.currentdir() .. "/" .. own_path end
local root = own_path:gsub("/%./", "/"):match("^(.*)/[^/]+/heddle/paths%.lua$")

return { launcher = root .. "/gen/heddle.lua", templates = root .. "/templates", runtime = root .. "/runtime" }
