-- The numbers that fusion and time tiling are tuned to, for each target.
local ir = require("heddle.ir")

local KIB = 1024

-- A loop is joined with one of the `neighbours` before it. A value is computed again if that takes no more than so many
-- operations for each byte of traffic that it saves. Up to `most_in_row` loops are fused by rows.
local joining = { neighbours = 12, inner_trips = 32, largest_body = 1000 }

-- A time loop is tiled if it takes no more than so many operations for each byte. Many threads gain by meeting less
-- often, so they take tiles from `crowded_kib` in all.
local skewed = { operations_per_byte = 3, fewest_sweeps = 2, least_kib = 4 * KIB, cache_bytes = 768 * KIB, height = 1 }

-- A team loads `ahead` rows before it needs them, and asks the cache for `prefetch` more. The grid is cut for so many
-- `teams`, whose tiles may cover `sparsest` times the range of its loops. `least_share` of a tile must lie inside its
-- halo. Over `plain_scratch_bytes`, the call asks whether the device has so much shared memory.
-- A multiprocessor should hold so many `residents`, in threads. A pass has at least so many sweeps, which may hold up
-- to `most_register_bytes`; it takes more only within `register_bytes`. A loop with pauses takes tiles from
-- `pausing_kib`, since it would otherwise reside.
local overlapped = {
  operations_per_byte = 1.5, steps = 8, fewest_steps = 4, least_sweeps = 4, ahead = 2, prefetch = 4, unroll = 6,
  teams = 512, most_rows = 128, sparsest = 4, least_share = 0.7, register_bytes = 256,
  most_register_bytes = 432, scratch_bytes = 44 * KIB, plain_scratch_bytes = 44 * KIB,
  pausing_kib = 8 * KIB, shape = { width = 128, height = 1, rows = 1 },
}

return {
  cpu = {
    joining = ir.with(joining, {
      most_streams = 24, operations_per_byte = 1.5, fewest_rows = 64, most_in_row = 12, contracts = true,
    }),
    -- Tiles are so wide and high, and their windows hold so many `bytes`. Both lists go by the number of axes.
    window = {
      least_kib = 16 * KIB, bytes = 256 * KIB,
      tiles = { { { 1024, 1 } }, { { 512, 32 }, { 512, 16 }, { 256, 16 } } },
    },
    tiling = {
      ir.with(skewed, { steps = 32, cache_bytes = 24 * KIB, crowded_kib = 128 }),
      ir.with(skewed, { steps = 12, height = 4, width = 1024, least_width = 256, crowded_kib = 192 }),
      ir.with(skewed, { steps = 6, width = 512 }),
    },
  },

  cuda = {
    joining = ir.with(joining, { most_streams = 32, operations_per_byte = 4, fewest_rows = 256, most_in_row = 6 }),
    window = {
      least_kib = 32 * KIB, bytes = 32 * KIB, team = 256,
      tiles = { { { 2048, 1 } }, { { 128, 16 } } },
    },
    tiling = {
      ir.with(overlapped, { least_kib = 512, teams = 1024 }),
      ir.with(overlapped, { least_kib = 64, unroll = 2 }),
      -- A multiprocessor holds one team, which spends `start_turns` on setting out. Light steps get `deeper` tiles.
      ir.with(overlapped, {
        steps = 3, fewest_steps = 6, least_sweeps = 2, least_kib = 20 * KIB, ahead = 1, prefetch = 2, unroll = 4,
        most_register_bytes = 288, register_bytes = 288, scratch_bytes = 100 * KIB, residents = 512, start_turns = 2,
        sparsest = 1.6, shape = { width = 64, height = 8, rows = 4 },
        deeper = { steps = 4, register_bytes = 216, shape = { width = 64, height = 8, rows = 6 } },
      }),
    },
  },
}
