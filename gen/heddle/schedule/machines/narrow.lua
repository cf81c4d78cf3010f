-- When a CUDA kernel is worth compiling twice, for a form with 32-bit indices. These were found on an H100.

---@class NarrowLimits
local limits = {
  turns = 8, -- that a loop of unknown length counts for
  gain = 20, -- operations that become narrow
  gain_per_byte = 0.2, -- of those that a thread moves; under this it waits for memory, and not for its indices
}

return limits
