// How a box is cut, and exchanges that succeed.
#include "support.h"

#include "hd_mpi.h"

// The runtime's allocations, counted through the linker's --wrap.
static long allocations;
void *__real_calloc(size_t count, size_t bytes);
void *__wrap_calloc(size_t count, size_t bytes) { return allocations++, __real_calloc(count, bytes); }
int __real_posix_memalign(void **block, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes) {
  return allocations++, __real_posix_memalign(block, alignment, bytes);
}

static long sends;
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
  return sends++, PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

static void blocks_tile_the_box(void) {
  box b = {.is = {.rank = 3, .cells = {7, 1, 11}}};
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

static void the_origin_and_the_cuts_can_be_chosen(void) {
  box b = {.is = {.rank = 3, .cells = {12, 2, 137}, .origin = {1, -5, 1}, .blocks = {0, 1, 1}}};
  int blocks[3];
  split(&b);
  hd_grid_blocks(b.grid, blocks);
  CHECK(blocks[0] == processes && blocks[1] == 1 && blocks[2] == 1);
  CHECK(b.lo[0] == 1 + 12 / processes * process && b.hi[0] == b.lo[0] + 12 / processes);
  CHECK(b.lo[1] == -5 && b.hi[1] == -3 && b.lo[2] == 1 && b.hi[2] == 138);
  hd_grid_destroy(b.grid);
}

// Its ghosts differ from side to side and, if `uneven`, from process to process. It starts on either side or on both.
static hd_array random_array(const box *b, bool uneven, int salt) {
  static const size_t sizes[] = {1, 4, 8, 16, 24};
  int64_t below[4] = {0}, above[4] = {0};
  int blocks[4];
  hd_grid_blocks(b->grid, blocks);
  for (int d = 0; d < b->is.rank; d++) {
    const int64_t least = b->is.cells[d] / blocks[d], choices = 1 + (least < 3 ? least : 3);
    below[d] = (random_below(12) + uneven * process) % choices;
    above[d] = (random_below(12) + uneven * process) % choices;
  }
  const int later = b->is.rank < 3 ? random_below(4 - b->is.rank) : 0;
  const hd_layout layout = (hd_layout)random_below(3);
  const hd_array_type type = type_of(b->is.rank + later, layout, sizes[random_below(5)], NULL);
  hd_array a = ghosted(b, &type, below, above, salt);
  const int place = (salt + process) % 3;
  if (place > 0) CHECK(hd_array_device_view(q, &a, place == 1 ? HD_READ : HD_READ_WRITE));
  return a;
}

static void random_exchanges_fill_every_ghost(void) {
  for (int round = 0; round < 24; round++) {
    box b = {.is.rank = 1 + round % 4, .levels = 1 + random_below(5)};
    for (int d = 0; d < b.is.rank; d++) {
      b.is.cells[d] = 6 + random_below(b.is.rank < 3 ? 200 : b.is.rank == 3 ? 30 : 3);
      b.is.origin[d] = random_below(7) - 3;
      b.is.periodic[d] = random_below(3);
    }
    split(&b);
    const int count = round % 3 == 2 ? 3 : 1;
    hd_array a[3], *list[] = {&a[0], &a[1], &a[2]};
    for (int f = 0; f < count; f++) a[f] = random_array(&b, round >= 12, round + f);
    for (int repeat = 0; repeat < 2; repeat++) {
      if (round % 3 == 0) {
        OK(hd_halo_begin(q, b.grid, a));
        CHECK(hd_array_device_view(q, a, HD_READ));
        OK(hd_halo_end(q, b.grid, a));
      } else {
        OK(count > 1 ? hd_halo_exchange_all(q, b.grid, list, count) : hd_halo_exchange(q, b.grid, a));
      }
      for (int f = 0; f < count; f++) {
        visit(&b, &a[f], round + f + repeat, EXPECT_GHOSTS);
        CHECK(hd_array_device_view(q, &a[f], HD_READ_WRITE));
        visit(&b, &a[f], round + f + repeat, EXPECT_GHOSTS);
        visit(&b, &a[f], round + f + repeat + 1, WRITE_BLOCK);
      }
    }
    for (int f = 0; f < count; f++) hd_array_destroy(&a[f]);
    hd_grid_destroy(b.grid);
  }
}

// The last process changes between two plans while the others keep to one, and then between more than a grid keeps.
static void a_shape_may_change_on_one_process(void) {
  box b = {.is = {.rank = 1, .cells = {600}, .periodic = {true}}};
  const hd_array_type type = type_of(1, HD_LAYOUT_RIGHT, 8, NULL);
  split(&b);
  for (int turn = 0; turn < 75; turn++) {
    const int64_t width = process < processes - 1 ? 1 : turn < 6 ? 1 + turn % 2 : turn;
    hd_array a = ghosted(&b, &type, &width, LIST(1), turn);
    OK(hd_halo_exchange(q, b.grid, &a));
    visit(&b, &a, turn, EXPECT_GHOSTS);
    hd_array_destroy(&a);
  }
  OK(hd_halo_exchange_all(q, b.grid, NULL, 0));
  hd_grid_destroy(b.grid);
}

static void a_repeated_exchange_is_one_message_to_each_neighbour(void) {
  box b = {.is = {.rank = 2, .cells = {60, 400}, .periodic = {true, true}, .blocks = {0, 1}}, .levels = 3};
  const hd_array_type flat = type_of(2, HD_LAYOUT_LEFT, 8, NULL), deep = type_of(3, HD_LAYOUT_RIGHT, 1, NULL);
  split(&b);
  hd_array u = ghosted(&b, &flat, LIST(2, 1), LIST(2, 1), 1), v = ghosted(&b, &deep, LIST(1, 0), LIST(2, 3), 2);
  for (int repeat = 0; repeat < 2; repeat++) {
    sends = allreduces = allocations = 0;
    OK(hd_halo_exchange_all(q, b.grid, (hd_array *[]){&u, &v}, 2));
  }
  CHECK(sends == (processes > 2 ? 2 : processes - 1) && allreduces == 0 && allocations == 0);
  visit(&b, &u, 1, EXPECT_GHOSTS);
  visit(&b, &v, 2, EXPECT_GHOSTS);
  hd_array_destroy(&u);
  hd_array_destroy(&v);
  hd_grid_destroy(b.grid);
}

// Their messages are long enough to go in place, and the arrays change places more often than a plan keeps track of.
static void arrays_may_come_in_any_order(void) {
  box b = {.is = {.rank = 2, .cells = {12, 700}, .periodic = {true, true}, .blocks = {0, 1}}};
  const hd_array_type type = type_of(2, HD_LAYOUT_RIGHT, 8, NULL);
  hd_array a[6];
  split(&b);
  for (int f = 0; f < 6; f++) a[f] = ghosted(&b, &type, LIST(1, 1), LIST(1, 1), f);
  for (int turn = 0; turn < 8; turn++) {
    hd_array *list[] = {&a[turn % 6], &a[(turn + 1 + turn % 6 / 2) % 6]};
    for (int f = 0; f < 2; f++) visit(&b, list[f], turn + 9 * f, WRITE_BLOCK);
    OK(hd_halo_exchange_all(q, b.grid, list, 2));
    for (int f = 0; f < 2; f++) visit(&b, list[f], turn + 9 * f, EXPECT_GHOSTS);
  }
  for (int f = 0; f < 6; f++) hd_array_destroy(&a[f]);
  hd_grid_destroy(b.grid);
}

static void long_faces_and_reversed_strides_are_exchanged(void) {
  box b = {.is = {.rank = 3, .cells = {60, 40, 50}, .periodic = {true, false, false}}};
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
  box b = {.is = {.rank = 2, .cells = {60, 50}, .periodic = {true, true}}};
  const hd_array_type type = type_of(2, HD_LAYOUT_LEFT, 8, NULL);
  const bool two_sides = strcmp(hd_queue_device(q), "cpu") != 0;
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

// One of two aliases is newer on the device, and goes into the exchange alone or with the other.
static void overlapping_aliases_see_the_ghosts(void) {
  box b = {.is = {.rank = 1, .cells = {24}, .periodic = {true}}};
  const hd_array_type type = type_of(1, HD_LAYOUT_RIGHT, 8, NULL);
  split(&b);
  hd_array memory = ghosted(&b, &type, LIST(2), LIST(2), 0), alias[2];
  for (int64_t k = 0; k < 2; k++) {
    OK(hd_array_init(&alias[k], &type, LIST(memory.size - 2 * k)));
    OK(hd_array_offset(&alias[k], LIST(memory.lo[0] + k)));
    OK(hd_array_alias_host(&alias[k], (double *)hd_array_host_data(&memory) + k));
  }
  for (int count = 1; count <= 2; count++) {
    visit(&b, &alias[0], count, WRITE_BLOCK);
    CHECK(hd_array_device_view(q, &alias[1], HD_READ) && hd_array_device_view(q, &alias[0], HD_READ_WRITE));
    OK(hd_halo_exchange_all(q, b.grid, (hd_array *[]){&alias[0], &alias[1]}, count));
    CHECK(hd_array_device_view(q, &alias[1], HD_READ_WRITE));
    visit(&b, &alias[1], count, EXPECT_GHOSTS);
    visit(&b, &alias[0], count, EXPECT_GHOSTS);
  }
  hd_array_destroy(&alias[0]);
  hd_array_destroy(&alias[1]);
  hd_array_destroy(&memory);
  hd_grid_destroy(b.grid);
}

void test_exchanges(void) {
  overlapping_aliases_see_the_ghosts();
  blocks_tile_the_box();
  the_origin_and_the_cuts_can_be_chosen();
  random_exchanges_fill_every_ghost();
  a_shape_may_change_on_one_process();
  a_repeated_exchange_is_one_message_to_each_neighbour();
  arrays_may_come_in_any_order();
  long_faces_and_reversed_strides_are_exchanged();
  only_ghosts_move_and_only_the_first_exchange_allocates();
}
