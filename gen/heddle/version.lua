-- The version of Heddle, which the runtime states.
local files = require("heddle.files")
local paths = require("heddle.paths")

local header = assert(files.read(paths.runtime .. "/core/hd_version.h"))

---@param part string
---@return integer
local function number(part)
  return assert(math.tointeger(header:match("#define HD_VERSION_" .. part .. " (%d+)")))
end

local major, minor, patch = number("MAJOR"), number("MINOR"), number("PATCH")
return { major = major, minor = minor, patch = patch, text = ("%d.%d.%d"):format(major, minor, patch) }
