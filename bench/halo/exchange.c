// Times hd_halo_exchange beside a hand-written exchange with subarray datatypes, interleaved, and checks that the two
// agree. Run it with one process to a core.
#include "hd_mpi.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANK = 3, ROUNDS = 40 };

static void must(hd_status status) {
  if (status == HD_OK) return;
  fprintf(stderr, "%s\n", hd_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// One dimension after another, each with the ghosts of the earlier ones, which carries the edges and corners.
typedef struct by_hand {
  MPI_Comm comm;
  int neighbour[RANK][2];
  MPI_Datatype source[RANK][2], ghosts[RANK][2];
} by_hand;

static MPI_Datatype layer(const by_hand *h, const hd_array *a, int along, int start, int width) {
  int whole[RANK], part[RANK], first[RANK];
  for (int d = 0; d < RANK; d++) {
    const bool below = d < along && h->neighbour[d][0] != MPI_PROC_NULL,
               above = d < along && h->neighbour[d][1] != MPI_PROC_NULL;
    whole[d] = (int)a->extent[d];
    first[d] = d == along ? start : below ? 0 : width;
    part[d] = d == along ? width : whole[d] - first[d] - (above ? 0 : width);
  }
  MPI_Datatype type;
  MPI_Type_create_subarray(RANK, whole, part, first,
                           a->type->layout == HD_LAYOUT_LEFT ? MPI_ORDER_FORTRAN : MPI_ORDER_C, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  return type;
}

static by_hand plan_by_hand(const hd_grid *g, const hd_array *a, int width, int periodic) {
  by_hand h;
  int blocks[RANK];
  hd_grid_blocks(g, blocks);
  MPI_Cart_create(MPI_COMM_WORLD, RANK, blocks, (int[]){periodic, periodic, periodic}, 0, &h.comm);
  for (int d = 0; d < RANK; d++) {
    const int end = (int)a->extent[d] - width;
    MPI_Cart_shift(h.comm, d, 1, &h.neighbour[d][0], &h.neighbour[d][1]);
    for (int side = 0; side < 2; side++) {
      h.source[d][side] = layer(&h, a, d, side ? end - width : width, width);
      h.ghosts[d][side] = layer(&h, a, d, side ? end : 0, width);
    }
  }
  return h;
}

static void exchange_by_hand(const by_hand *h, double *data) {
  for (int d = 0; d < RANK; d++) {
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (int side = 0; side < 2; side++)
      MPI_Irecv(data, 1, h->ghosts[d][side], h->neighbour[d][side], side, h->comm, &requests[side]);
    for (int side = 0; side < 2; side++)
      MPI_Isend(data, 1, h->source[d][side], h->neighbour[d][side], !side, h->comm, &requests[2 + side]);
    MPI_Waitall(4, requests, statuses);
  }
}

static void free_by_hand(by_hand *h) {
  for (int k = 0; k < 2 * RANK; k++) {
    MPI_Type_free(&h->source[k / 2][k % 2]);
    MPI_Type_free(&h->ghosts[k / 2][k % 2]);
  }
  MPI_Comm_free(&h->comm);
}

static bool race(hd_queue *q, int process, int64_t n, int width, bool periodic, hd_layout layout) {
  const hd_array_type type = {
      .name = "Field", .rank = RANK, .layout = layout, .offset = true, .element_size = sizeof(double)};
  hd_grid *g;
  hd_array ours, theirs;
  int64_t lo[RANK], hi[RANK], extent[RANK];
  must(hd_grid_create(&g, MPI_COMM_WORLD, RANK, (int64_t[]){n, n, n}, (bool[]){periodic, periodic, periodic}));
  hd_grid_block(g, lo, hi);
  for (int d = 0; d < RANK; d++) lo[d] -= width, extent[d] = hi[d] + width - lo[d];
  must(hd_array_create(&ours, &type, extent));
  must(hd_array_offset(&ours, lo));
  double *data = hd_array_host_view(&ours, HD_OVERWRITE);
  uint64_t state = (uint64_t)process;
  for (int64_t p = 0; p < ours.size; p++) data[p] = (double)((state = state * 6364136223846793005U + 1) >> 11);
  must(hd_array_deep_copy(&theirs, &ours));
  double *their_data = hd_array_host_view(&theirs, HD_READ_WRITE);
  by_hand h = plan_by_hand(g, &theirs, width, periodic);

  const int repeats = (int)(5000 / (n * n)) + 1;
  double best[2] = {INFINITY, INFINITY};
  for (int turn = 0; turn < 2 * ROUNDS; turn++) {
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -MPI_Wtime();
    for (int k = 0; k < repeats; k++) turn % 2 ? exchange_by_hand(&h, their_data) : must(hd_halo_exchange(q, g, &ours));
    seconds += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    best[turn % 2] = fmin(best[turn % 2], seconds / repeats);
  }
  int right =
      memcmp(hd_array_host_view(&ours, HD_READ), (const void *)their_data, (size_t)ours.size * sizeof(double)) == 0;
  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  if (process == 0)
    printf("%5lld^3 %6d %9s %7s %10.1f %10.1f %6.2f%s\n", (long long)n, width, periodic ? "periodic" : "walls",
           layout == HD_LAYOUT_LEFT ? "left" : "right", 1e6 * best[0], 1e6 * best[1], best[0] / best[1],
           right ? "" : " WRONG");
  free_by_hand(&h);
  hd_array_destroy(&ours);
  hd_array_destroy(&theirs);
  hd_grid_destroy(g);
  return right;
}

int main(int argc, char **argv) {
  int process;
  hd_queue *q;
  bool right = true;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  must(hd_queue_create(&q, "cpu"));
  if (process == 0)
    printf("%7s %6s %9s %7s %10s %10s %6s\n", "box", "ghosts", "sides", "layout", "Heddle us", "hand us", "ratio");
  for (int64_t n = 16; n <= 256; n *= 4)
    for (int k = 0; k < 4; k++)
      right &= race(q, process, n, k == 3 ? 2 : 1, k >= 2, k % 2 ? HD_LAYOUT_LEFT : HD_LAYOUT_RIGHT);
  hd_queue_destroy(q);
  MPI_Finalize();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
