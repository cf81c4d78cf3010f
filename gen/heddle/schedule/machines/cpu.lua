-- Every number that the CPU's schedules are tuned to. A size is a count of operations, as `unroll.size` gives it.
local ir = require("heddle.ir")

---@class CpuMachine
---@field name string the instruction set
---@field vector_bytes integer
---@field registers integer
---@field masks? boolean whether masked moves are cheap enough for the ends of loops
---@field streams? boolean whether it has stores that bypass the cache, and gains from prefetching
---@field wide_integers? boolean whether 64-bit integers multiply and convert in vector registers
---@field truncates? boolean whether one instruction narrows integers to any width
---@field blends? boolean whether a selection by a mask in a vector needs asking for
---@field nan_instructions? integer that `min` and `max` take beyond the one that ignores NaN
---@field pairs_extrema? boolean whether one comparison tests two vectors for NaN
---@field gathers? { lanes: integer, loaded_lanes: integer } from so many, a gather instruction beats single loads
local common = {
  line_bytes = 64,
  -- What a loop may count on keeping in the first and second levels of cache.
  first_level_bytes = 32 * 1024,
  second_level_bytes = 512 * 1024,
  -- Larger local arrays of scalars, and those past the total, go to the thread's workspace.
  stack_array_bytes = 16 * 1024,
  stack_bytes = 48 * 1024,

  -- In simple operations, of which a core does about two in a cycle.
  cost = {
    latency = 8, integer_latency = 2, division_latency = 28, load_latency = 24, longest_chain = 100,
    branch = 4, atomic = 30, private_atomic = 3, real_division = 8, integer_division = 24,
    constant_division = 4, wide_constant_division = 5, wide_lane = 2, called_lane = 16, fold = 6,
    saturation = 5,
    masked_access = 4, masked_lane = 5, strided_lane = 2, scattered_lane = 3, strided_byte = 6,
    group_vector = 0.5, group_load_lane = 0.45, group_store_lane = 0.6,
    wandering = 3, -- times the turns of a `while` whose lanes step along their own lists, since most of them idle
    while_trips = 16, partial_tile_share = 0.05,
  },

  threads = {
    teams = 256, -- that fill the machine; fixed, so that results do not depend on the number of threads
    shortest_range = 64, -- shorter ones of fixed length stay whole in each thread
    least_data_cost = 500, -- what an iteration whose cost is data is taken for, until the clock tells
    screened_part = 1 << 17, -- indices of a search, among which the early winners are few
    few_outer = 256, pieces = 16, least_piece = 512, -- for sharing an inner loop too
  },
  -- With fewer results than this, threads share the terms of their sums too.
  sums = { few_rows = 256, few_columns = 131072, few_products = 4096 },
  narrow_block = 12, -- fewer columns than this are swept a few blocks in step, and not row by row
  forwarding_tests = 4, -- more for one element cost more than the stores that they save
  reuse = { least_cost = 20, capacity = 65536 },

  vectors = {
    short_range = 32, -- may run inside the lanes
    small_body = 40, -- runs several vectors in step
    tiled_body = 80, -- does so for the sake of an inner loop that is small itself
    masked_body = 12, -- hides a slow masked store
    accumulators = 4, enough_chains = 8,
    deep_body = 150, deep_columns = 4, largest_deep_step = 320, -- vectors in step, for a body with so long a chain
    inner_columns = 4, -- in step through an inner loop that has math functions, and local arrays beside them
    before_updates = 8, -- vectors that are worked out before their lanes update a private array
    worth_skipping = 24, -- a branch that is skipped when no lane takes it
    stored_lanes = 8, -- so many are sooner read back from memory than shuffled out of a register
    many_updates = 4, -- of private arrays, for which fewer lanes, kept in registers, beat more
    clear_win = 1.3, -- over scalar code, after which no other index is tried
    shortest_stream_bytes = 256,
    most_streams = 16,
    whole_body = 900, part_of_body = 200, -- what inner loops are written out to, so that their accesses form groups
    group = 8, grouped_body = 12,
    staged_elements = 256, staged_row = 80,
    -- The lanes' local arrays: what they cost once they outgrow the first level of cache, and the most that they take.
    spill_factor = 2, local_bytes = 8 * 1024 * 1024,
    crowded_factor = 1.3, -- once they take a quarter of it beside strided data, if the loops inside could fill vectors
    register_array_bytes = 256, -- a smaller one is never touched by vectors that overlap, so that it can be variables
    overlapped_lanes = 8, -- with so many, and no masks, a last vector that overlaps beats scalar code
    selecting_lanes = 4, -- fewer do not pay for choosing among the elements of a local array
    narrow_row = 5, -- a shorter one is updated by scalar code
    short_sum = 8, -- fewer terms are added by scalar code
    sparse_row = { lanes = 4, columns = 2 }, -- loads set its pace, and a longer step leaves more to the remainder
  },

  -- Two arithmetic operations and two loads can start in a cycle, and a result takes four.
  register_tile = {
    per_cycle = 2, latency = 4.6, load_penalty = 0.06, loop_cycles = 0.2, tie = 0.995, gain_from_rows = 0.99,
    columns = 4, columns_with_rows = 2, fixed_columns = 8, rows = 4, fixed_rows = 16,
  },

  chains = { most_copies = 8, margin = 1.25, largest_step = 600 },
  written_out = { indirect_body = 900, triangular_body = 4000 },
  rows_in_step = { count = 4, largest_body = 48, shortest_inner = 16, margin = 1.01 },
  scalar = { small_body = 10, group = 8, branchless_body = 16, shortest_compressed = 64 },
  -- Of the turns in which a vector takes a branch, which is at least `dearer` times the cost of its test.
  lists = { block = 256, fewest_trips = 32, dearer = 2, longest_chain = 16 },
  guard = { shortest_range = 32 },
  edges = { shortest_range = 32, largest_body = 900, widest = 16 },
  -- Of a list of indices: a run is at most `longest`, and where there is none the next search starts `between` later.
  runs = { shortest = 16, longest = 2048, between = 64, between_keys = 256, fewest_accesses = 3, largest_body = 900 },
  periods = { shortest = 4, largest_body = 300 },
  versions = { largest_body = 200 },
  -- A copy pays if its elements are updated about this often, since each is handed over by an atomic.
  -- A table of recent elements pays where an iteration updates several, since those are mostly its neighbours' too.
  atomics = { capacity = 1 << 20, updates_per_element = 1, slots = 16384, fewest_combined = 2 },
  stencil = { largest_body = 300, least_block = 8, block_grain = 32 },
  sweep = {
    long = 64, block = 2048, streams = 8, most_rows = 4, small_body = 16, grain = 64, narrowest = 32,
    local_bytes = 4 << 20,
  },
  transpose = {
    shortest_range = 32, most_staged = 4, height = 64, length_bytes = 512, rows_ahead = 4, height_grain = 16,
    length_grain = 64,
  },

  product = {
    fewest_rows = 8, fewest_columns = 4, smallest_volume = 4096,
    tile_columns = 4, tile_rows = 8, depth_bytes = 2048, widest_block = 512, column_grain = 64,
    -- A reduction is cut by its size alone, and each part packs its operands again.
    reduced_side = 256,
    whole_depth = 64, -- the last ranges of the inner loop are not cut into blocks while they have no more indices
    partial_sums_bytes = 2 * 1024 * 1024, -- they wait in the last level
    streams = 4, -- rows of a column operand that are packed side by side, to keep several misses in flight
    few_tiles = 16, -- with more rows of tiles, fetching the next columns would only crowd the cache
  },

  prefetch = {
    bytes_ahead = 4096, shortest_range = 128, most_stride = 8, most_runs = 12, most_runs_in_place = 4,
    most_lines = 12,
    smallest_slab = 1024, smallest_lane_slab = 256, largest_slab = 32768,
  },

  -- What is written out after the steps: small loops, and those that index arrays which fit in registers.
  unroll = {
    small_loop = 200, small_scalar_loop = 64, over_registers = 1500, register_bytes = 2048, register_trips = 16,
    fewest_sums = 8, fewest_trips = 12, largest_tile = 24, -- of a register tile that the C compiler should unroll
  },
}

---@type CpuMachine[] in the order of `hd_isa`; NEON runs the generic code
return {
  ir.with(common, { name = "generic", vector_bytes = 16, registers = 16 }),
  ir.with(common, {
    name = "avx2", vector_bytes = 32, registers = 16, streams = true, blends = true, nan_instructions = 2,
    pairs_extrema = true,
  }),
  ir.with(common, {
    name = "avx512", vector_bytes = 64, registers = 32, masks = true, streams = true, wide_integers = true,
    truncates = true, gathers = { lanes = 8, loaded_lanes = 16 }, nan_instructions = 1, narrow_block = 32,
  }),
}
