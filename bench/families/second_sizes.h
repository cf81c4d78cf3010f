/* The sizes of the second set (specs/second.lua), on the CPU and on the GPU. They were fixed with the kernels, before
   any was timed. */
#ifndef BENCH_SECOND_SIZES_H
#define BENCH_SECOND_SIZES_H

enum {
  /* Elements of state_equation, field_gather, limited_slope, planck, box_muller and nstream. */
  LINE_LENGTH = BY_DEVICE(8000000, 64000000),
  /* Edge of hydro_fluxes. */
  HYDRO_EDGE = BY_DEVICE(2000, 6000),
  /* Rows and columns of the sweeps, the row and column sums and life; the rows are the edge of the matrix-vector
     products and of shortest_paths. */
  PLANE_ROWS = BY_DEVICE(4000, 12000),
  PLANE_COLUMNS = BY_DEVICE(3000, 10000),
  /* Edge of wide_star and box_residual, ghost cells included. */
  VOLUME_EDGE = BY_DEVICE(200, 500),
  /* Edge and depth of rank_update. */
  UPDATE_EDGE = BY_DEVICE(600, 2400),
  UPDATE_DEPTH = BY_DEVICE(500, 1000),
  /* Cells that field_gather reads, at random. */
  GATHER_CELLS = 100000,
  /* Cells of block_matvec. */
  BLOCK_CELLS = BY_DEVICE(500000, 4000000),
  /* Points and coordinates of advance_points. */
  POINTS = BY_DEVICE(3000000, 24000000),
  COORDINATES = 3
};

#endif
