-- When a CUDA kernel is worth compiling twice, for a form with 32-bit indices. These were found on an H100.

---@class NarrowLimits
local limits = {
  turns = 8, -- that a loop of unknown length counts for
  gain = 40, -- operations that become narrow
}

return limits
