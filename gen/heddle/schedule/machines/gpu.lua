-- The GPU's tuning numbers, which were found on an H100. Sizes are in bytes, and code is measured in operations.
-- Those that the runtime needs at a launch are in runtime/gpu/hd_gpu_tuning.cuh.
local KIB = 1024

---@class GpuMachine
local machine = {
  threads = 256, -- in a block
  light_residents = 1024, -- the threads of a multiprocessor when each has 64 registers
  near = 4, -- accesses are coalesced if neighbours are at most this many scalars apart

  -- What a block may have: without asking; on every device, for a league beside its collectives and for a product; and
  -- so that two blocks share a multiprocessor of the largest.
  shared = { plain_bytes = 46 * KIB, league_bytes = 62 * KIB, portable_bytes = 64 * KIB, paired_bytes = 112 * KIB },

  -- Local arrays up to `register_bytes` are worth more code, and selects among so many elements.
  unroll = { trips = 16, operations = 600, register_operations = 4000, register_bytes = 640, selected = 8 },

  -- A byte of a frame costs a quarter of a MiB, and a reduction keeps several copies of its struct there.
  frame = {
    bytes = 3 * KIB, bytes_beside_workspace = KIB, carry_bytes = 512, workspace_bytes = 896 * KIB * KIB,
    threads = 64, copies_per_root = 1024, joined_at_once = 32, parts_bytes = 64 * KIB * KIB,
  },

  stream = {
    operations = 400, copied_operations = 200, carry_bytes = 64,
    bytes_in_flight = 32, reduction_bytes_in_flight = 64, -- in each thread, for the device to reach its bandwidth
    copies = 4, reduction_copies = 8,
    queued_bytes_in_flight = 48, -- where each thread must first fetch the flag and the scalars of a queued loop
  },

  chains = { least_loads = 4, steps = 4, operations = 1600, residents = 2 }, -- of loads that wait for each other

  lookahead = {
    registers = 64, steps = 32, least_steps = 4, operations = 600, body_operations = 150,
    few = 4, -- threads are few if they fill less than this part of the device
    reduction_threads = 32, alike_residents = 2,
    branch_registers = 16, -- where many threads make the same loads, and some others only in a branch
    row_registers = 32, row_residents = 3, -- where many threads each read a row of their own
  },

  rows = { threads = 128, registers = 16, many = 32, jam = 4, operations = 600 },

  stencil = {
    rounds = 8, waves = 2, -- of a reduction: it takes more rounds while that leaves so many waves of threads
    steps = 4, lanes = 4, body_operations = 400, operations = 1200,
    light_registers = 80, registers = 112, -- for its loads; they are not all live at once, so the first fit in 64
    heavy = { registers = 144, threads = 128, residents = 4, patch_width = 16 }, -- past those, for all the lanes
    reduction_residents = 3,
    patch_width = 64, band = 5 << 16, -- iterations in a plane that the cache still holds at the next step
    alignment = 16, aligned_from = 128, -- where rows start, so that warps do not straddle sectors
  },

  -- Privatised updates. A block's copies are worth it from `updates` for each element.
  bins = {
    usual_bytes = 16 * KIB, updates = 256, own_bytes = 192, own_block_bytes = 24 * KIB,
    -- Once their threads fill this part of the device, blocks are added only for so many updates of each element.
    spread = 4, block_updates = 4,
  },
  -- The same, where few other blocks update a block's part of the array.
  parts = { updates = 2, block_updates = 3, usual_bytes = 8 * KIB, copies = 4 },

  slices = {
    least_trips = 17, most_loops = 4, body_operations = 60, nested_copies = 2, gather_copies = 4,
    copies = { { registers = 2, count = 8 }, { registers = 12, count = 4 } },
    many = 16, -- from this part of the device on, threads need not share a loop whose loads coalesce either way
    light_operations = 80, unknown_length = 32, longest = 16, waves = 4,
    -- Where each turn holds a loop, it counts for several short ones, and a slice has fewer.
    long_turn = 4, most_long_turns = 2,
    warp_terms = 64, -- pay for a join at each step of a serial loop
    window_operations = 12000, -- of a lane, up to which the places of a sliding window are written out
  },

  -- Iterations that a thread takes at once: where their windows overlap, and where they open the same inner arrays.
  window = { lanes = 4, threads = 128, registers = 128 },
  openers = { lanes = 2, many = 2 },

  -- The most terms of one iteration, the fewest iterations, and the terms that a lane computes at a time.
  pool = { terms = 512, iterations = 1 << 15, copies = 2 },

  transpose = {
    shortest = 12, body_operations = 150, shared_bytes = 40 * KIB, edge = 32, narrow_edge = 64, waves = 4,
    long = 1024, -- from here on boxes are larger: a row that does not start on a sector shares its ends with others
  },

  slabs = {
    usual_bytes = 24 * KIB, -- enough blocks then share a multiprocessor for some always to be copying
    small_bytes = 32, one_thread_bytes = 512, -- a thread reaches the first well by itself, and takes the second whole
    fewest_threads = 48, most_threads = 256, sum_bytes = 128, whole_depth = 32, unrolled_depth = 8, waves = 4,
    rows = { { depth = 24, count = 8 }, { depth = 8, count = 4 }, { depth = 0, count = 2 } },
    shared_factor_depth = 16, -- from here on, a matrix that all slabs share is a factor of one large product
  },

  product = {
    results = 128, side = 2, depth = 4, -- under these, most of a tile would be padding
    computed_uses = 8, small = { rows = 64, columns = 64 }, large = { rows = 128, columns = 64 },
    narrow_side = 32, thin_side = 16, long_side = 128, thin_slice = 8, thin_many = 16,
    warps = 4, stages = 3, slice = 16, least_part = 256, resident_warps = 16, residents = 4,
    result_bytes = 32, sum_bytes = 256, tensor_sum_bytes = 512, loads_ahead = 32, joined_at_once = 16,
    shallow_depth = 128, shallow_loads_ahead = 16,
    shallow_sum_bytes = 256, shallow_threads = 384, -- such sums fit in the 168 registers that so many threads can have
  },

  scan = {
    body_operations = 60, registers = 48, lanes = 4, rounds = 8, plain_rounds = 4,
    light_bytes = 16, light_threads = 512, -- larger tiles wait less for each other
  },

  league = {
    packed_threads = 128, packed_scratch_bytes = 24 * KIB, packed_unknown_teams = 4, light_operations = 100,
    light_threads = 64, copies = 4, batched_operations = 40, waves = 32, reduction_waves = 4,
    pencil_trips = 16, pencil_operations = 800, shared_load = 0.25,
    lasting_registers = 64, early_registers = 48, -- that hold values for the whole kernel, and from the start of a team
  },
}

return machine
