-- The numbers that the steps on whole kernels are tuned to, for each target.
return {
  cpu = {
    -- A chain may have so many iterations for each loop of its batch, and a fixed range is short up to so many. With
    -- fewer iterations in all, or fewer chains, threads gain nothing.
    batch = { iterations = 2048, short = 16, least_iterations = 24576, least_chains = 4, least_alike = 4 },
  },

  cuda = {
    -- One team gets through about 2048 iterations in the time of a launch.
    batch = { iterations = 2048, short = 16, least_iterations = 0, least_chains = 1, least_alike = 4, team = 1024 },

    -- Past so many iterations in a loop, its own schedule gains more than the waits cost, or the launches. A loop of
    -- fewer fixed turns, or with more fixed work in an iteration, is not worth it. The last line has the
    -- ResidentLimits; `total_bytes` is the runtime's HD_RESIDENT_TOTAL_BYTES.
    reside = {
      waiting_iterations = 1 << 20, plain_iterations = 1 << 18, totals_iterations = 1 << 18,
      least_turns = 5, fixed_inner = 256,
      threads = 512, inner = 32, launches = 24, names = 120, local_bytes = 1024, total_bytes = 128,
    },
  },
}
