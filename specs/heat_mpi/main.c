// Solves the heat equation on any number of processes, checks the answer, and saves the field as one .npy file.
// Usage: heat_mpi CELLS_PER_SIDE STEPS OUTPUT [INPUT STEPS_ALREADY_DONE]
#include "hd_mpi.h"
#include "heat_mpi.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void must(hd_status status) {
  if (status == HD_OK) return;
  fprintf(stderr, "%s\n", hd_last_error());
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

// This process's block with one layer of ghosts. Those outside the cube stay zero, and are its walls.
static Field block_with_ghosts(hd_queue *q, const hd_grid *grid) {
  int64_t lo[3], hi[3];
  Field u;
  hd_grid_block(grid, lo, hi);
  must(Field_create_device(q, &u, hi[0] - lo[0] + 2, hi[1] - lo[1] + 2, hi[2] - lo[2] + 2));
  must(Field_offset(&u, lo[0] - 1, lo[1] - 1, lo[2] - 1));
  return u;
}

// Steps the part of the block from `from` to `to` cells away from its low corner.
static void step_part(hd_queue *q, const Field *v, const Field *u, const int64_t from[3], const int64_t to[3],
                      double c) {
  int64_t lo[3], hi[3];
  Field source, target;
  for (int d = 0; d < 3; ++d) {
    if (to[d] <= from[d]) return;
    lo[d] = Field_lo(u, d) + from[d];
    hi[d] = Field_lo(u, d) + to[d] + 2;
  }
  must(Field_slice(&source, u, lo, hi));
  must(Field_slice(&target, v, lo, hi));
  must(heat_step(q, &target, &source, c));
  Field_destroy(&source);
  Field_destroy(&target);
}

// The cells that need no ghost are stepped while the ghosts travel, and the six faces afterwards.
static void step(hd_queue *q, hd_grid *grid, Field *v, Field *u, double c) {
  int64_t from[3] = {1, 1, 1}, to[3];
  for (int d = 0; d < 3; ++d) to[d] = Field_extent(u, d) - 3;
  must(hd_halo_begin(q, grid, &u->base));
  step_part(q, v, u, from, to, c);
  must(hd_halo_end(q, grid, &u->base));
  for (int d = 2; d >= 0; --d) {
    const int64_t cells = Field_extent(u, d) - 2;
    from[d] = 0, to[d] = 1;
    step_part(q, v, u, from, to, c);
    from[d] = cells - 1, to[d] = cells;
    step_part(q, v, u, from, to, c);
    from[d] = 0;
  }
}

int main(int argc, char **argv) {
  int process, processes;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  if (argc != 4 && argc != 6) {
    if (process == 0) fprintf(stderr, "usage: %s CELLS_PER_SIDE STEPS OUTPUT [INPUT STEPS_ALREADY_DONE]\n", argv[0]);
    MPI_Finalize();
    return 2;
  }
  const int64_t n = strtoll(argv[1], NULL, 10), steps = strtoll(argv[2], NULL, 10);
  const int64_t all_steps = steps + (argc == 6 ? strtoll(argv[5], NULL, 10) : 0);
  const double h = 1.0 / (double)(n + 1), c = 0.125, t = (double)all_steps * c * h * h;

  hd_queue *q = NULL;
  hd_grid *grid = NULL;
  must(hd_queue_create(&q, NULL));
  must(hd_grid_create(&grid, MPI_COMM_WORLD, 3, (int64_t[]){n, n, n}, (bool[]){false, false, false}));
  Field u = block_with_ghosts(q, grid), v = block_with_ghosts(q, grid);
  must(argc == 6 ? hd_grid_load(grid, &u.base, argv[4]) : heat_start(q, &u, h));
  for (int64_t k = 0; k < steps; ++k) {
    step(q, grid, &v, &u, c);
    Field_swap(&u, &v);
  }

  double error = 0;
  must(heat_error(q, &u, h, t, &error));
  if (isnan(error)) error = INFINITY; // MPI_MAX may drop a NaN
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  must(hd_grid_save(grid, &u.base, argv[3]));

  // The scheme's leading error is 30.4 h^2 t.
  const double limit = 33 * h * h * t + 1e-14;
  if (process == 0)
    printf("%lld^3 cells, %lld steps, %d processes on %s: error %.3g (at most %.3g): %s\n", (long long)n,
           (long long)all_steps, processes, hd_queue_device(q), error, limit, error <= limit ? "ok" : "WRONG");

  Field_destroy(&u);
  Field_destroy(&v);
  hd_grid_destroy(grid);
  hd_queue_destroy(q);
  MPI_Finalize();
  return error <= limit ? EXIT_SUCCESS : EXIT_FAILURE;
}
