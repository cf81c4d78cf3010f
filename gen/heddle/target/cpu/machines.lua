-- What the CPU planner knows of each instruction set, and the sizes that it tunes to.

---@class Machine
---@field name string its section of the generated file
---@field vector_bytes integer
---@field registers integer
---@field masks? boolean whether masked moves are cheap enough for the ends of loops
---@field streams? boolean whether it has stores that bypass the cache
---@field wide_integers? boolean whether 64-bit integers multiply and convert in vector registers

local machines = {
  ---@type Machine[] in the order of `hd_isa`; NEON runs the generic code
  all = {
    { name = "generic", vector_bytes = 16, registers = 16 },
    { name = "avx2", vector_bytes = 32, registers = 16, streams = true },
    { name = "avx512", vector_bytes = 64, registers = 32, masks = true, streams = true, wide_integers = true },
  },
  line_bytes = 64,
  prefetch_bytes = 4096,
  -- What a loop may count on keeping in the first and second levels of cache.
  first_level_bytes = 32 * 1024,
  second_level_bytes = 512 * 1024,
  -- Partial sums of a product wait in the last level.
  partial_sums_bytes = 2 * 1024 * 1024,
  -- Larger local arrays go to the thread's workspace.
  stack_array_bytes = 16 * 1024,
}

---@param name string
---@return Machine
function machines.named(name)
  for _, machine in ipairs(machines.all) do
    if machine.name == name then return machine end
  end
  error("no instruction set is called " .. name)
end

return machines
