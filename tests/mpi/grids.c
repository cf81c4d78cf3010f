// Runs the tests of grids on however many processes start this program. Its argument is a folder to use.
#include "support.h"

#include "hd_mpi.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int process, processes;
hd_queue *q;

_Noreturn void give_up(const char *what, const char *file, int line) {
  fprintf(stderr, "process %d of %d, %s:%d: %s (%s)\n", process, processes, file, line, what, hd_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

int random_below(int limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int)((state >> 33) % (uint64_t)limit);
}

void split(box *b) {
  OK(hd_grid_create_with(&b->grid, MPI_COMM_WORLD, &b->is));
  hd_grid_block(b->grid, b->lo, b->hi);
}

hd_array_type type_of(int rank, hd_layout layout, size_t bytes, const char *dtype) {
  return (hd_array_type){
      .name = "Field", .rank = rank, .layout = layout, .offset = true, .element_size = bytes, .dtype = dtype};
}

void visit(const box *b, hd_array *a, int64_t salt, pass what) {
  unsigned char *data = hd_array_host_view(a, what == WRITE_BLOCK ? HD_OVERWRITE : HD_READ);
  const int64_t bytes = (int64_t)a->type->element_size;
  CHECK(data);
  for (int64_t p = 0; p < a->size; p++) {
    int64_t offset = 0, number = 0, weight = 1, rest = p;
    bool filled = true;
    for (int d = a->rank - 1; d >= 0; rest /= a->extent[d--]) {
      const bool whole = d >= b->is.rank;
      const int64_t i = a->lo[d] + rest % a->extent[d], cells = whole ? b->levels : b->is.cells[d];
      const int64_t cell = whole ? i : i - b->is.origin[d];
      offset += (i - a->lo[d]) * a->stride[d];
      number += (cell + cells) % cells * weight;
      weight *= cells;
      if (whole) continue;
      filled &=
          what == EXPECT_GHOSTS ? b->is.periodic[d] || (cell >= 0 && cell < cells) : i >= b->lo[d] && i < b->hi[d];
    }
    for (int64_t k = 0; k < bytes; k++) {
      const unsigned char byte = filled ? (unsigned char)((number + salt) >> 8 * (k % 8)) : 0xee;
      if (what == WRITE_BLOCK) data[offset * bytes + k] = byte;
      CHECK(data[offset * bytes + k] == byte);
    }
  }
}

hd_array ghosted(const box *b, const hd_array_type *type, const int64_t below[], const int64_t above[], int64_t salt) {
  int64_t extent[HD_MAX_RANK], lo[HD_MAX_RANK] = {0};
  for (int d = 0; d < HD_MAX_RANK; d++) extent[d] = b->levels;
  for (int d = 0; d < b->is.rank; d++) lo[d] = b->lo[d] - below[d], extent[d] = b->hi[d] + above[d] - lo[d];
  hd_array a;
  OK(hd_array_create(&a, type, extent));
  OK(hd_array_offset(&a, lo));
  visit(b, &a, salt, WRITE_BLOCK);
  return a;
}

int main(int argc, char **argv) {
  hd_grid *early;
  if (hd_grid_create(&early, MPI_COMM_WORLD, 1, LIST(1), (bool[]){false}) != HD_ERR_STATE) return EXIT_FAILURE;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  CHECK(argc == 2 && chdir(argv[1]) == 0);
  OK(hd_queue_create(&q, NULL));
  test_exchanges();
  test_refusals();
  test_files();
  stop_without_destroying();
  if (process == 0) printf("grids on %d processes, on %s: right\n", processes, hd_queue_device(q));
  hd_queue_destroy(q);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
