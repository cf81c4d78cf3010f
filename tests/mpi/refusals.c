// Refusals: they reach every process, leave none waiting, and leave the grid working.
#include "support.h"

#include "hd_mpi.h"

#define LINE(...) (&(hd_grid_options){.rank = 1, .cells = {12}, __VA_ARGS__})

static void bad_grids_are_refused_everywhere(void) {
  const bool last = process == processes - 1, walls[5] = {false}, mixed[] = {last, false};
  hd_grid *g = NULL;
  REFUSED(hd_grid_create(&g, MPI_COMM_WORLD, last ? 5 : 1, LIST(9, 9, 9, 9, 9), walls), HD_ERR_ARGUMENT, "rank is 5");
  REFUSED(hd_grid_create(&g, MPI_COMM_WORLD, 2, LIST(9, last ? 0 : 9), walls), HD_ERR_ARGUMENT, "(9, 0)");
  REFUSED(hd_grid_create(last ? NULL : &g, MPI_COMM_WORLD, 1, LIST(9), walls), HD_ERR_ARGUMENT, "g is null");
  REFUSED(hd_grid_create_with(&g, MPI_COMM_WORLD, last ? NULL : LINE(.origin = {1})), HD_ERR_ARGUMENT,
          "options is null");
  REFUSED(hd_grid_create_with(&g, MPI_COMM_WORLD, LINE(.blocks = {processes + last})), HD_ERR_ARGUMENT, "multiply");
  REFUSED(hd_grid_create_with(&g, MPI_COMM_WORLD, LINE(.blocks = {-processes})), HD_ERR_ARGUMENT, "multiply");
  REFUSED(hd_grid_create_with(&g, MPI_COMM_WORLD, LINE(.origin = {INT64_MAX - 3})), HD_ERR_ARGUMENT, "past 2^62");
  if (processes > 1) {
    REFUSED(hd_grid_create_with(&g, MPI_COMM_WORLD, LINE(.origin = {last})), HD_ERR_ARGUMENT, "differ");
    REFUSED(hd_grid_create_with(&g, MPI_COMM_WORLD, LINE(.blocks = {1})), HD_ERR_ARGUMENT, "multiply");
    REFUSED(hd_grid_create(&g, MPI_COMM_WORLD, 1, LIST(processes - 1), walls), HD_ERR_ARGUMENT, "cannot be cut");
    REFUSED(hd_grid_create(&g, MPI_COMM_WORLD, 1, LIST(9 + last), walls), HD_ERR_ARGUMENT, "differ");
    REFUSED(hd_grid_create(&g, MPI_COMM_WORLD, 2, LIST(9, 9), mixed), HD_ERR_ARGUMENT, "differ");
  }
  CHECK(!g);
}

// Once the grid has exchanged, this holds only where all the processes are neighbours.
static void bad_exchanges_are_refused_everywhere(bool repeated) {
  const bool last = process == processes - 1;
  box b = {.is = {.rank = 1, .cells = {12}, .periodic = {true}}};
  const hd_array_type type = type_of(1, HD_LAYOUT_RIGHT, 8, "<f8"),
                      mixed = type_of(1, HD_LAYOUT_RIGHT, 8, last ? "<i8" : "<f8");
  split(&b);
  hd_array good = ghosted(&b, &type, LIST(1), LIST(1), 0), other = ghosted(&b, &mixed, LIST(1), LIST(1), 0);
  hd_array wide = ghosted(&b, &type, LIST(1), LIST(last ? 12 / processes + 1 : 1), 0);
  hd_array narrow = ghosted(&b, &type, LIST(1), LIST(last ? -1 : 1), 0);
  if (repeated) OK(hd_halo_exchange(q, b.grid, &good));
  visit(&b, &good, 7, WRITE_BLOCK);
  REFUSED(hd_halo_exchange(q, b.grid, &wide), HD_ERR_BOUNDS, "wider than the neighbour's block");
  REFUSED(hd_halo_begin(q, b.grid, &narrow), HD_ERR_BOUNDS, "does not cover its block");
  REFUSED(hd_halo_exchange(q, b.grid, last ? NULL : &good), HD_ERR_ARGUMENT, "the array is null");
  REFUSED(hd_halo_end(q, b.grid, &good), HD_ERR_STATE, "no exchange");
  REFUSED(hd_halo_exchange_all(q, b.grid, (hd_array *[]){&good, &wide}, 2), HD_ERR_BOUNDS, "array 1: the ghosts");
  REFUSED(hd_halo_exchange_all(q, b.grid, (hd_array *[]){&good}, last ? -1 : 1), HD_ERR_ARGUMENT, "negative");
  REFUSED(hd_halo_exchange_all(q, b.grid, last ? NULL : (hd_array *[]){&good}, 1), HD_ERR_ARGUMENT, "list of arrays");
  if (processes > 1) {
    REFUSED(hd_halo_exchange_all(q, b.grid, (hd_array *[]){&good, &good}, 1 + last), HD_ERR_ARGUMENT, "number of");
    REFUSED(hd_halo_exchange(q, b.grid, &other), HD_ERR_ARGUMENT, "differ in the array's element type");
    REFUSED(last ? hd_grid_save(b.grid, &good, "a") : hd_halo_begin(q, b.grid, &good), HD_ERR_STATE, "different call");
  }
  visit(&b, &good, 7, EXPECT_BLOCK);
  OK(hd_halo_begin(q, b.grid, &good));
  REFUSED(hd_halo_begin(q, b.grid, &good), HD_ERR_STATE, "has begun");
  if (repeated) REFUSED(hd_halo_end(q, b.grid, last ? &other : &good), HD_ERR_STATE, "no exchange");
  OK(hd_halo_end(q, b.grid, &good));
  visit(&b, &good, 7, EXPECT_GHOSTS);
  OK(hd_halo_begin(q, b.grid, &good));
  hd_array *arrays[] = {&good, &other, &wide, &narrow};
  for (int k = 0; k < 4; k++) hd_array_destroy(arrays[k]);
  hd_grid_destroy(b.grid);
}

static bool anywhere(bool here) {
  int found = here;
  MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  return found;
}

typedef enum sequel { OWN_COLLECTIVE, GRID_DESTROY, FINALIZE } sequel;

// Each process stops at its first failure. The messages are long, so their senders wait until they are taken.
static void processes_that_stop_leave_none_waiting(sequel next) {
  box b = {.is = {.rank = 1, .cells = {12}}, .levels = 20000};
  const hd_array_type type = type_of(2, HD_LAYOUT_RIGHT, 8, NULL);
  split(&b);
  hd_array a = ghosted(&b, &type, LIST(1), LIST(1), 0);
  int step = 0;
  while (hd_halo_exchange(q, b.grid, step == 2 && process == 0 ? NULL : &a) == HD_OK) step++;
  CHECK(step == 2 + (process > 1 ? process - 1 : 0) && (strstr(hd_last_error(), "earlier") != NULL) == (process > 1));
  hd_array_destroy(&a);
  if (next == FINALIZE) return;
  if (next == OWN_COLLECTIVE) anywhere(true);
  hd_grid_destroy(b.grid);
  CHECK(strstr(hd_last_error(), "process 0: the array is null"));
}

typedef enum call { EXCHANGE, EXCHANGE_ALL, HALVES, SAVE, CALLS } call;
typedef enum mistake { NONE, NULL_ARRAY, OTHER_TYPE, OTHER_CALL, MISTAKES } mistake;

static hd_status make_call(const box *b, call what, hd_array *a, bool astray) {
  if (what == HALVES) {
    const hd_status begun = astray ? hd_halo_exchange(q, b->grid, a) : hd_halo_begin(q, b->grid, a);
    anywhere(true);
    const hd_status ended = hd_halo_end(q, b->grid, a);
    return begun == HD_OK ? ended : begun;
  }
  if (astray) what = what == SAVE ? EXCHANGE : SAVE;
  if (what == SAVE) return hd_grid_save(b->grid, a, "going on.npy");
  return what == EXCHANGE ? hd_halo_exchange(q, b->grid, a) : hd_halo_exchange_all(q, b->grid, &a, 1);
}

// Bursts of mistakes on random processes, in a program that goes on regardless with or without collectives of its own.
static void processes_that_go_on_all_hear_and_recover(hd_grid_options options) {
  box b = {.is = options, .levels = 3};
  const hd_array_type type = type_of(3, HD_LAYOUT_RIGHT, 8, "<f8"), other_type = type_of(3, HD_LAYOUT_RIGHT, 8, "<i8");
  split(&b);
  hd_array other = ghosted(&b, &other_type, LIST(1, 1), LIST(1, 1), 0);
  for (int burst = 0; burst < 6; burst++) {
    bool heard = false;
    for (int step = 0; step < 4 + processes; step++) {
      const call what = burst % 3 == 2 ? HALVES : (call)random_below(CALLS);
      const mistake planned = step == 0 ? 1 + random_below(MISTAKES - 1) : step < 3 ? random_below(MISTAKES) : NONE;
      const mistake made = random_below(processes) == process ? planned : NONE;
      const int64_t width = 1 + (random_below(4 * processes) == process);
      hd_array a = ghosted(&b, &type, LIST(width, 1), LIST(1, 1), step);
      const hd_status status = make_call(&b, what,
                                         made == NULL_ARRAY   ? NULL
                                         : made == OTHER_TYPE ? &other
                                                              : &a,
                                         made == OTHER_CALL);
      CHECK(made == NONE || status != HD_OK);
      if (status == HD_OK && what != SAVE) visit(&b, &a, step, EXPECT_GHOSTS);
      heard |= status != HD_OK;
      CHECK(status == HD_OK || step < 3 + processes);
      if (burst % 2) anywhere(true);
      hd_array_destroy(&a);
    }
    CHECK(heard);
  }
  hd_array_destroy(&other);
  hd_grid_destroy(b.grid);
}

void test_refusals(void) {
  bad_grids_are_refused_everywhere();
  if (processes <= 3) bad_exchanges_are_refused_everywhere(true);
  bad_exchanges_are_refused_everywhere(false);
  processes_that_stop_leave_none_waiting(OWN_COLLECTIVE);
  processes_that_stop_leave_none_waiting(GRID_DESTROY);
  if (processes == 1) return;
  processes_that_go_on_all_hear_and_recover((hd_grid_options){.rank = 2, .cells = {12, 12}, .blocks = {0, 1}});
  processes_that_go_on_all_hear_and_recover((hd_grid_options){.rank = 2, .cells = {12, 12}, .periodic = {false, true}});
}

void stop_without_destroying(void) { processes_that_stop_leave_none_waiting(FINALIZE); }
