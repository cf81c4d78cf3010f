-- The numbers that the steps on whole kernels are tuned to, for each target.
return {
  cpu = {
    -- A chain may have so many iterations for each loop of its batch, and a fixed range is short up to so many. With
    -- fewer iterations in all, or fewer chains, threads gain nothing.
    batch = { iterations = 2048, short = 16, least_iterations = 8192, least_chains = 4, least_alike = 4 },
  },

  cuda = {
    -- One team gets through about 2048 iterations in the time of a launch.
    batch = { iterations = 2048, short = 16, least_iterations = 0, least_chains = 1, least_alike = 4, team = 1024 },
  },
}
