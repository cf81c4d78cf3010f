// Grids, halo exchanges and grid files, on however many processes start this program. Its argument is a folder to use.
// A failed check aborts them all, since Check's own recovery would leave the others waiting in a collective.
#define _DEFAULT_SOURCE
#include "hd_mpi.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))
#define OK(call) CHECK((call) == HD_OK)
#define REFUSED(call, status, cause) CHECK((call) == (status) && strstr(hd_last_error(), cause))

static int process, processes;
static hd_queue *q;
static bool two_sides;

static _Noreturn void give_up(const char *what, int line) {
  fprintf(stderr, "process %d of %d, line %d: %s (%s)\n", process, processes, line, what, hd_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

// The runtime's allocations, counted through the linker's --wrap.
static long allocations;
void *__real_calloc(size_t count, size_t bytes);
void *__wrap_calloc(size_t count, size_t bytes) { return allocations++, __real_calloc(count, bytes); }
int __real_posix_memalign(void **block, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes) {
  return allocations++, __real_posix_memalign(block, alignment, bytes);
}

// The same sequence on every process.
static int random_below(int limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int)((state >> 33) % (uint64_t)limit);
}

typedef struct box {
  int rank;
  int64_t cells[4];
  bool periodic[4];
  hd_grid *grid;
  int64_t lo[4], hi[4];
} box;

static void split(box *b) {
  OK(hd_grid_create(&b->grid, MPI_COMM_WORLD, b->rank, b->cells, b->periodic));
  hd_grid_block(b->grid, b->lo, b->hi);
}

static hd_array_type type_of(int rank, hd_layout layout, size_t bytes, const char *dtype) {
  return (hd_array_type){
      .name = "Field", .rank = rank, .layout = layout, .offset = true, .element_size = bytes, .dtype = dtype};
}

typedef enum pass { WRITE_BLOCK, EXPECT_BLOCK, EXPECT_GHOSTS } pass;

// A cell holds the bytes of its number in the box plus `salt`, and one that nobody has filled holds 0xee.
static void visit(const box *b, hd_array *a, int64_t salt, pass what) {
  unsigned char *data = hd_array_host_view(a, what == WRITE_BLOCK ? HD_OVERWRITE : HD_READ);
  const int64_t bytes = (int64_t)a->type->element_size;
  CHECK(data);
  for (int64_t p = 0; p < a->size; p++) {
    int64_t offset = 0, number = 0, weight = 1, rest = p;
    bool filled = true;
    for (int d = b->rank - 1; d >= 0; weight *= b->cells[d], rest /= a->extent[d--]) {
      const int64_t i = a->lo[d] + rest % a->extent[d];
      offset += (i - a->lo[d]) * a->stride[d];
      number += (i + b->cells[d]) % b->cells[d] * weight;
      filled &= what == EXPECT_GHOSTS ? b->periodic[d] || (i >= 0 && i < b->cells[d]) : i >= b->lo[d] && i < b->hi[d];
    }
    for (int64_t k = 0; k < bytes; k++) {
      const unsigned char byte = filled ? (unsigned char)((number + salt) >> 8 * (k % 8)) : 0xee;
      if (what == WRITE_BLOCK) data[offset * bytes + k] = byte;
      CHECK(data[offset * bytes + k] == byte);
    }
  }
}

static hd_array ghosted(const box *b, const hd_array_type *type, const int64_t below[], const int64_t above[],
                        int64_t salt) {
  int64_t extent[4], lo[4];
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the lists have the box's rank.
  for (int d = 0; d < b->rank; d++) lo[d] = b->lo[d] - below[d], extent[d] = b->hi[d] + above[d] - lo[d];
  hd_array a;
  OK(hd_array_create(&a, type, extent));
  OK(hd_array_offset(&a, lo));
  visit(b, &a, salt, WRITE_BLOCK);
  return a;
}

static void blocks_tile_the_box(void) {
  box b = {.rank = 3, .cells = {7, 1, 11}};
  int owners[7][11] = {{0}}, blocks[3];
  split(&b);
  hd_grid_blocks(b.grid, blocks);
  CHECK(blocks[0] * blocks[2] == processes && blocks[1] == 1 && b.hi[2] - b.lo[2] >= 11 / blocks[2]);
  for (int64_t i = b.lo[0]; i < b.hi[0]; i++)
    for (int64_t k = b.lo[2]; k < b.hi[2]; k++) owners[i][k]++;
  MPI_Allreduce(MPI_IN_PLACE, owners, 77, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  for (int p = 0; p < 77; p++) CHECK(owners[p / 11][p % 11] == 1);
  hd_grid_destroy(b.grid);
}

// Widths differ from side to side and from process to process, and the data starts on either side or on both.
static void random_exchanges_fill_every_ghost(void) {
  static const size_t sizes[] = {1, 4, 8, 16, 24};
  for (int round = 0; round < 16; round++) {
    box b = {.rank = 1 + round % 4};
    int64_t below[4] = {0}, above[4] = {0};
    int blocks[4];
    for (int d = 0; d < b.rank; d++)
      b.cells[d] = 6 + random_below(b.rank < 3 ? 400 : b.rank == 3 ? 40 : 3), b.periodic[d] = random_below(3);
    split(&b);
    hd_grid_blocks(b.grid, blocks);
    for (int d = 0; d < b.rank; d++) {
      const int64_t choices = 1 + (b.cells[d] / blocks[d] < 3 ? b.cells[d] / blocks[d] : 3);
      below[d] = (random_below(12) + (round < 8 ? 0 : process)) % choices;
      above[d] = (random_below(12) + (round < 8 ? 0 : process)) % choices;
    }
    const hd_array_type type = type_of(b.rank, (hd_layout)random_below(3), sizes[random_below(5)], NULL);
    hd_array a = ghosted(&b, &type, below, above, round);
    const int place = (round + process) % 3;
    if (place > 0) CHECK(hd_array_device_view(q, &a, place == 1 ? HD_READ : HD_READ_WRITE));
    if (round % 5 == 0) {
      OK(hd_halo_begin(q, b.grid, &a));
      CHECK(hd_array_device_view(q, &a, HD_READ));
      OK(hd_halo_end(q, b.grid, &a));
    } else {
      OK(hd_halo_exchange(q, b.grid, &a));
    }
    visit(&b, &a, round, EXPECT_GHOSTS);
    CHECK(hd_array_device_view(q, &a, HD_READ_WRITE));
    visit(&b, &a, round, EXPECT_GHOSTS);
    hd_array_destroy(&a);
    hd_grid_destroy(b.grid);
  }
}

static void long_faces_and_reversed_strides_are_exchanged(void) {
  box b = {.rank = 3, .cells = {60, 40, 50}, .periodic = {true, false, false}};
  const hd_array_type type = type_of(3, HD_LAYOUT_STRIDED, 8, NULL);
  split(&b);
  hd_array a = ghosted(&b, &type, LIST(2, 1, 1), LIST(1, 1, 1), 0), reversed;
  OK(hd_halo_exchange(q, b.grid, &a));
  visit(&b, &a, 0, EXPECT_GHOSTS);
  OK(hd_array_init(&reversed, &type, a.extent));
  OK(hd_array_strides(&reversed, LIST(a.stride[0], -a.stride[1], 1)));
  OK(hd_array_alias_host(&reversed, (double *)hd_array_host_data(&a) + (a.extent[1] - 1) * a.stride[1]));
  OK(hd_array_offset(&reversed, a.lo));
  for (int on_device = 0; on_device < 2; on_device++) {
    visit(&b, &reversed, 5, WRITE_BLOCK);
    if (on_device) CHECK(hd_array_device_view(q, &reversed, HD_READ_WRITE));
    OK(hd_halo_exchange(q, b.grid, &reversed));
    visit(&b, &reversed, 5, EXPECT_GHOSTS);
  }
  hd_array_destroy(&reversed);
  hd_array_destroy(&a);
  hd_grid_destroy(b.grid);
}

static void only_ghosts_move_and_only_the_first_exchange_allocates(void) {
  box b = {.rank = 2, .cells = {60, 50}, .periodic = {true, true}};
  const hd_array_type type = type_of(2, HD_LAYOUT_LEFT, 8, NULL);
  split(&b);
  hd_array u = ghosted(&b, &type, LIST(1, 1), LIST(1, 1), 1), v = ghosted(&b, &type, LIST(1, 1), LIST(1, 1), 2);
  CHECK(hd_array_device_view(q, &u, HD_READ_WRITE) && hd_array_device_view(q, &v, HD_READ_WRITE));
  for (int round = 0; round < 2; round++) {
    const hd_stats before = hd_queue_stats(q);
    allocations = 0;
    OK(hd_halo_begin(q, b.grid, &u));
    OK(hd_halo_begin(q, b.grid, &v));
    OK(hd_halo_end(q, b.grid, &v));
    OK(hd_halo_end(q, b.grid, &u));
    OK(hd_halo_exchange(q, b.grid, &v));
    const int64_t up = hd_queue_stats(q).bytes_to_device - before.bytes_to_device;
    CHECK(up == hd_queue_stats(q).bytes_to_host - before.bytes_to_host && (up > 0) == (two_sides && processes > 1));
    CHECK(up <= 3 * 8 * (u.size - (u.extent[0] - 2) * (u.extent[1] - 2)));
    CHECK((allocations > 0) == (round == 0));
  }
  visit(&b, &u, 1, EXPECT_GHOSTS);
  visit(&b, &v, 2, EXPECT_GHOSTS);
  hd_array_destroy(&u);
  hd_array_destroy(&v);
  hd_grid_destroy(b.grid);
}

static void bad_grids_are_refused_everywhere(void) {
  const bool last = process == processes - 1, walls[5] = {false}, mixed[] = {last, false};
  hd_grid *g = NULL;
  REFUSED(hd_grid_create(&g, MPI_COMM_WORLD, last ? 5 : 1, LIST(9, 9, 9, 9, 9), walls), HD_ERR_ARGUMENT, "rank is 5");
  REFUSED(hd_grid_create(&g, MPI_COMM_WORLD, 2, LIST(9, last ? 0 : 9), walls), HD_ERR_ARGUMENT, "(9, 0)");
  REFUSED(hd_grid_create(last ? NULL : &g, MPI_COMM_WORLD, 1, LIST(9), walls), HD_ERR_ARGUMENT, "g is null");
  if (processes > 1) {
    REFUSED(hd_grid_create(&g, MPI_COMM_WORLD, 1, LIST(processes - 1), walls), HD_ERR_ARGUMENT, "cannot be cut");
    REFUSED(hd_grid_create(&g, MPI_COMM_WORLD, 1, LIST(9 + last), walls), HD_ERR_ARGUMENT, "differ");
    REFUSED(hd_grid_create(&g, MPI_COMM_WORLD, 2, LIST(9, 9), mixed), HD_ERR_ARGUMENT, "differ");
  }
  CHECK(!g);
}

static void bad_exchanges_are_refused_everywhere(void) {
  const bool last = process == processes - 1;
  box b = {.rank = 1, .cells = {12}, .periodic = {true}};
  const hd_array_type type = type_of(1, HD_LAYOUT_RIGHT, 8, "<f8"),
                      mixed = type_of(1, HD_LAYOUT_RIGHT, 8, last ? "<i8" : "<f8");
  split(&b);
  hd_array good = ghosted(&b, &type, LIST(1), LIST(1), 0), other = ghosted(&b, &mixed, LIST(1), LIST(1), 0);
  hd_array wide = ghosted(&b, &type, LIST(1), LIST(last ? 12 / processes + 1 : 1), 0);
  hd_array narrow = ghosted(&b, &type, LIST(1), LIST(last ? -1 : 1), 0);
  OK(hd_halo_exchange(q, b.grid, &good));
  visit(&b, &good, 7, WRITE_BLOCK);
  REFUSED(hd_halo_exchange(q, b.grid, &wide), HD_ERR_BOUNDS, "wider than the neighbour's block");
  REFUSED(hd_halo_begin(q, b.grid, &narrow), HD_ERR_BOUNDS, "does not cover its block");
  REFUSED(hd_halo_exchange(q, b.grid, last ? NULL : &good), HD_ERR_ARGUMENT, "the array is null");
  REFUSED(hd_halo_end(q, b.grid, &good), HD_ERR_STATE, "no exchange");
  if (processes > 1) {
    REFUSED(hd_halo_exchange(q, b.grid, &other), HD_ERR_ARGUMENT, "differ in the array's element type");
    REFUSED(last ? hd_grid_save(b.grid, &good, "a") : hd_halo_begin(q, b.grid, &good), HD_ERR_STATE, "different call");
  }
  visit(&b, &good, 7, EXPECT_BLOCK);
  OK(hd_halo_begin(q, b.grid, &good));
  REFUSED(hd_halo_begin(q, b.grid, &good), HD_ERR_STATE, "has begun");
  REFUSED(hd_halo_end(q, b.grid, last ? &other : &good), HD_ERR_STATE, "no exchange");
  OK(hd_halo_end(q, b.grid, &good));
  visit(&b, &good, 7, EXPECT_GHOSTS);
  OK(hd_halo_begin(q, b.grid, &good));
  hd_array *arrays[] = {&good, &other, &wide, &narrow};
  for (int k = 0; k < 4; k++) hd_array_destroy(arrays[k]);
  hd_grid_destroy(b.grid);
}

// Leaves "box: N.npy" for NumPy to check, and reads "numpy.npy" where NumPy has written it.
static void files_hold_the_whole_box(void) {
  box b = {.rank = 3, .cells = {7, 9, 5}};
  const hd_array_type left = type_of(3, HD_LAYOUT_LEFT, 4, "<i4"), right = type_of(3, HD_LAYOUT_RIGHT, 4, "<i4");
  char path[32];
  snprintf(path, sizeof path, "box: %d.npy", processes);
  split(&b);
  hd_array a = ghosted(&b, processes % 2 ? &left : &right, LIST(1, 0, 2), LIST(1, 1, 0), 0);
  hd_array loaded = ghosted(&b, processes % 2 ? &right : &left, LIST(0, 1, 1), LIST(2, 1, 1), 9);
  CHECK(hd_array_device_view(q, &a, HD_READ_WRITE) && hd_array_device_view(q, &loaded, HD_READ_WRITE));
  OK(hd_grid_save(b.grid, &a, path));
  const char *sources[] = {path, "box: 1.npy", "numpy.npy"};
  for (int k = 0; k < 3; k++) {
    if (k > 0 && access(sources[k], R_OK) != 0) continue;
    OK(hd_grid_load(b.grid, &loaded, sources[k]));
    visit(&b, &loaded, 0, EXPECT_BLOCK);
    visit(&b, &loaded, 9, WRITE_BLOCK);
  }
  hd_array_destroy(&a);
  hd_array_destroy(&loaded);
  hd_grid_destroy(b.grid);
}

static void bad_files_are_refused_everywhere(void) {
  box small = {.rank = 2, .cells = {6, 6}}, large = {.rank = 2, .cells = {600, 600}};
  const hd_array_type type = type_of(2, HD_LAYOUT_RIGHT, 4, "<i4");
  split(&small);
  split(&large);
  hd_array a = ghosted(&small, &type, LIST(1, 1), LIST(1, 1), 3),
           big = ghosted(&large, &type, LIST(0, 0), LIST(0, 0), 4);
  OK(hd_grid_save(small.grid, &a, "kept.npy"));
  REFUSED(hd_grid_load(small.grid, &a, "missing.npy"), HD_ERR_IO, "missing.npy: cannot open");
  REFUSED(hd_grid_load(large.grid, &big, "kept.npy"), HD_ERR_BOUNDS, "shape is (6, 6), but the box's is (600, 600)");
  REFUSED(hd_grid_save(small.grid, &a, "no folder/a.npy"), HD_ERR_IO, "cannot create");
  if (processes > 1) REFUSED(hd_grid_save(small.grid, &a, process ? "a" : "b"), HD_ERR_ARGUMENT, "differ in the path");
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
  REFUSED(hd_grid_save(large.grid, &big, "kept.npy"), HD_ERR_IO, "cannot write");
  setrlimit(RLIMIT_FSIZE, &usual);
  DIR *listing = opendir(".");
  CHECK(listing);
  for (const struct dirent *entry; (entry = readdir(listing));) CHECK(!strstr(entry->d_name, ".tmp"));
  closedir(listing);
  visit(&large, &big, 4, EXPECT_BLOCK);
  visit(&small, &a, 0, WRITE_BLOCK);
  OK(hd_grid_load(small.grid, &a, "kept.npy"));
  visit(&small, &a, 3, EXPECT_BLOCK);
  hd_array_destroy(&a);
  hd_array_destroy(&big);
  hd_grid_destroy(small.grid);
  hd_grid_destroy(large.grid);
}

int main(int argc, char **argv) {
  hd_grid *early;
  if (hd_grid_create(&early, MPI_COMM_WORLD, 1, LIST(1), (bool[]){false}) != HD_ERR_STATE) return EXIT_FAILURE;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  CHECK(argc == 2 && chdir(argv[1]) == 0);
  OK(hd_queue_create(&q, NULL));
  two_sides = strcmp(hd_queue_device(q), "cpu") != 0;
  blocks_tile_the_box();
  random_exchanges_fill_every_ghost();
  long_faces_and_reversed_strides_are_exchanged();
  only_ghosts_move_and_only_the_first_exchange_allocates();
  bad_grids_are_refused_everywhere();
  bad_exchanges_are_refused_everywhere();
  files_hold_the_whole_box();
  bad_files_are_refused_everywhere();
  if (process == 0) printf("grids on %d processes, on %s: right\n", processes, hd_queue_device(q));
  hd_queue_destroy(q);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
