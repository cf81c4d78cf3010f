// Times hd_halo_exchange and hd_halo_exchange_all beside a hand-written exchange with subarray datatypes, interleaved,
// and checks that they agree. Run it with one process to a core.
#include "hd_mpi.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANK = 3, ROUNDS = 40, MANY = 10 };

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

// The fields lie one after another, so they share their messages.
static void exchange_by_hand(const by_hand *h, double *data, int fields) {
  for (int d = 0; d < RANK; d++) {
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (int side = 0; side < 2; side++)
      MPI_Irecv(data, fields, h->ghosts[d][side], h->neighbour[d][side], side, h->comm, &requests[side]);
    for (int side = 0; side < 2; side++)
      MPI_Isend(data, fields, h->source[d][side], h->neighbour[d][side], !side, h->comm, &requests[2 + side]);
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

typedef struct row {
  int64_t n;
  int width;
  bool periodic;
  hd_layout layout;
  int fields;
} row;

typedef enum way { HEDDLE, BY_HAND, ONE_BY_ONE, WAYS } way;

typedef struct contest {
  int fields;
  hd_queue *queue;
  hd_grid *grid;
  hd_array ours[MANY], *list[MANY];
  hd_array theirs;
  by_hand hand;
} contest;

static void set_up(contest *c, row r, int process) {
  const hd_array_type type = {
      .name = "Field", .rank = RANK, .layout = r.layout, .offset = true, .element_size = sizeof(double)};
  const hd_array_type flat = {.name = "Fields", .rank = 1, .element_size = sizeof(double)};
  int64_t lo[RANK], hi[RANK], extent[RANK];
  must(hd_grid_create(&c->grid, MPI_COMM_WORLD, RANK, (int64_t[]){r.n, r.n, r.n},
                      (bool[]){r.periodic, r.periodic, r.periodic}));
  hd_grid_block(c->grid, lo, hi);
  for (int d = 0; d < RANK; d++) lo[d] -= r.width, extent[d] = hi[d] + r.width - lo[d];
  must(hd_array_create(&c->theirs, &flat, (int64_t[]){r.fields * extent[0] * extent[1] * extent[2]}));
  double *theirs = hd_array_host_view(&c->theirs, HD_OVERWRITE);
  uint64_t state = (uint64_t)process;
  for (int f = 0; f < r.fields; f++) {
    hd_array *a = c->list[f] = &c->ours[f];
    must(hd_array_create(a, &type, extent));
    must(hd_array_offset(a, lo));
    double *data = hd_array_host_view(a, HD_OVERWRITE);
    for (int64_t p = 0; p < a->size; p++)
      *theirs++ = data[p] = (double)((state = state * 6364136223846793005U + 1) >> 11);
  }
  c->hand = plan_by_hand(c->grid, c->ours, r.width, r.periodic);
}

static void exchange(contest *c, way how, double *theirs) {
  if (how == BY_HAND)
    exchange_by_hand(&c->hand, theirs, c->fields);
  else if (how == HEDDLE && c->fields > 1)
    must(hd_halo_exchange_all(c->queue, c->grid, c->list, c->fields));
  else
    for (int f = 0; f < c->fields; f++) must(hd_halo_exchange(c->queue, c->grid, c->list[f]));
}

// The slowest process's time for one exchange, in microseconds.
static double time_turn(contest *c, way how, int repeats) {
  double *theirs = hd_array_host_data(&c->theirs);
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = -MPI_Wtime();
  for (int k = 0; k < repeats; k++) exchange(c, how, theirs);
  seconds += MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return 1e6 * seconds / repeats;
}

static bool results_agree(const contest *c) {
  const size_t bytes = (size_t)c->ours[0].size * sizeof(double);
  const char *theirs = hd_array_host_data(&c->theirs);
  int right = true;
  for (int f = 0; f < c->fields; f++, theirs += bytes)
    right &= memcmp(hd_array_host_view(c->list[f], HD_READ), theirs, bytes) == 0;
  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  return right;
}

static bool race(hd_queue *q, int process, row r) {
  contest c = {.fields = r.fields, .queue = q};
  set_up(&c, r, process);
  exchange(&c, HEDDLE, NULL);
  exchange(&c, BY_HAND, hd_array_host_data(&c.theirs));
  const bool right = results_agree(&c);

  const int repeats = (int)(5000 / (r.n * r.n)) + 1, ways = r.fields > 1 ? WAYS : ONE_BY_ONE;
  double best[WAYS] = {INFINITY, INFINITY, INFINITY};
  for (int turn = 0; turn < ways * ROUNDS; turn++)
    best[turn % ways] = fmin(best[turn % ways], time_turn(&c, (way)(turn % ways), repeats));
  if (process == 0) {
    printf("%5lld^3 %6d %9s %7s %7d %10.1f %10.1f %6.2f", (long long)r.n, r.width, r.periodic ? "periodic" : "walls",
           r.layout == HD_LAYOUT_LEFT ? "left" : "right", r.fields, best[HEDDLE], best[BY_HAND],
           best[HEDDLE] / best[BY_HAND]);
    if (r.fields > 1) printf(" %14.1f %6.2f", best[ONE_BY_ONE], best[HEDDLE] / best[ONE_BY_ONE]);
    puts(right ? "" : " WRONG");
  }
  free_by_hand(&c.hand);
  for (int f = 0; f < r.fields; f++) hd_array_destroy(c.list[f]);
  hd_array_destroy(&c.theirs);
  hd_grid_destroy(c.grid);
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
    printf("%7s %6s %9s %7s %7s %10s %10s %6s %14s %6s\n", "box", "ghosts", "sides", "layout", "fields", "Heddle us",
           "hand us", "ratio", "one by one us", "ratio");
  for (int fields = 1; fields <= MANY; fields *= MANY)
    for (int64_t n = 16; n <= (fields > 1 ? 64 : 256); n *= 4)
      for (int k = 0; k < 4; k++)
        right &= race(q, process, (row){n, k == 3 ? 2 : 1, k >= 2, k % 2 ? HD_LAYOUT_LEFT : HD_LAYOUT_RIGHT, fields});
  hd_queue_destroy(q);
  MPI_Finalize();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
