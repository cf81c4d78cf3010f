// Loops that are fused, computed again or tiled in time give what they would one at a time.
#include "fusion.h"
#include "support.h"

#include "../../runtime/core/hd_internal.h"

#include <stdlib.h>
#include <string.h>

static uint32_t word(int64_t i, int64_t j) { return (uint32_t)noise3(i, j, 0) * 2654435761U; }

static void expect_launches(int64_t before, int64_t most) {
#ifdef TEST_REFERENCE
  most = INT64_MAX;
#endif
  EQUAL(hd_queue_stats(Q).launches - before <= most, true);
}

TEST(loops_are_fused_only_in_the_calls_whose_ranges_agree) {
  for (int64_t length = 68; length <= 70; length++) {
    NEW(Line, x, 69);
    NEW(Line, y, 70);
    NEW(Line, z, length);
    SET(Line, x, word(i, 0));
    SET(Line, y, 7);
    uint32_t total = 0, wanted = 0;
    const int64_t before = hd_queue_stats(Q).launches;
    OK(shifted(Q, &y, &z, &x, &total));
    if (length == 69) expect_launches(before, 1);
    SAME(Line, y, i < 69 ? 3 * word(i, 0) + 1 : 7);
    SAME(Line, z, i < 69 ? 15 * word(i, 0) + 5 : 35);
    for (int64_t i = 0; i < length; i++) wanted += READ(Line, z)[i];
    EQUAL(total, wanted);
  }
}

TEST(a_producer_is_not_computed_again_from_what_its_consumer_has_stored) {
  NEW(Line, x, 300);
  NEW(Line, y, 300);
  SET(Line, x, word(i, 0));
  const int64_t before = hd_queue_stats(Q).launches;
  OK(differences(Q, &y, &x));
  expect_launches(before, 1);
  OK(differences(Q, &x, &x));
  SAME(Line, y, i ? word(i, 0) * word(i, 0) - word(i - 1, 0) * word(i - 1, 0) : 0);
  SAME(Line, x, i ? READ(Line, y)[i] : word(0, 0));
}

TEST(an_update_in_place_ends_in_the_callers_array) {
  enum { LENGTH = 100 };
  for (int steps = 0; steps < 4; steps++) {
    NEW(Line, u, LENGTH);
    SET(Line, u, word(i, 0));
    uint32_t wanted[LENGTH], flux[LENGTH];
    memcpy(wanted, READ(Line, u), sizeof wanted);
    for (int t = 0; t < steps; t++) {
      for (int i = 0; i < LENGTH - 1; i++) flux[i] = 3 * wanted[i] + wanted[i + 1];
      for (int i = 1; i < LENGTH - 1; i++) wanted[i] += flux[i] - 2 * flux[i - 1];
    }
    OK(fluxes(Q, &u, steps));
    SAME(Line, u, wanted[i]);
  }
}

TEST(a_large_grid_takes_several_steps_in_each_launch) {
  enum { STEPS = 13 };
  const int64_t rows = test_on_cuda() ? 270 : 1001, columns = test_on_cuda() ? 251 : 1103;
  const size_t bytes = (size_t)(rows * columns) * sizeof(uint32_t);
  use_threads(3);
  NEW(Plane, u, rows, columns);
  NEW(Plane, c, rows, columns);
  SET(Plane, u, word(i, j));
  SET(Plane, c, (uint32_t)(i + 2 * j));
  uint32_t *now = malloc(bytes), *next = malloc(bytes);
  memcpy(now, READ(Plane, u), bytes);
  memcpy(next, now, bytes);
  for (uint32_t t = 0; t < STEPS; t++) {
    for (int64_t i = 1; i < rows - 1; i++)
      for (int64_t j = 1, at = i * columns + 1; j < columns - 1; j++, at++)
        next[at] = (uint32_t)(i + 2 * j) * now[at - columns] + 3 * now[at + columns + 1] + now[at - 1] + t;
    memcpy(next, next + columns, (size_t)columns * sizeof *next);
    uint32_t *const held = now;
    now = next;
    next = held;
  }
  const int64_t before = hd_queue_stats(Q).launches;
  OK(spread(Q, &u, &c, STEPS, 0));
  expect_launches(before, STEPS - 1);
  SAME(Plane, u, now[i * columns + j]);
  free(now);
  free(next);
}

static void check_settle(int64_t every, int64_t enough, int64_t most_launches) {
  enum { LENGTH = 2100001, STEPS = 27 };
  static uint32_t memory[2][LENGTH];
  uint32_t *now = memory[0], *next = memory[1], total = 0, wanted_total = 0;
  int64_t tests = 0, wanted_tests = 0;
  NEW(Line, u, LENGTH);
  SET(Line, u, word(i, 0));
  for (int side = 0; side < 2; side++) memcpy(memory[side], READ(Line, u), sizeof memory[side]);
  for (int t = 0; t < STEPS; t++) {
    for (int i = 1; i < LENGTH - 1; i++) next[i] = now[i - 1] + 3 * now[i + 1] + wanted_total;
    if (every != 0 && t % every == 0) {
      wanted_total = 0;
      for (int i = 0; i < LENGTH; i++) wanted_total += next[i] ^ now[i];
      if (++wanted_tests == enough) break;
    }
    uint32_t *const held = now;
    now = next;
    next = held;
  }
  const int64_t before = hd_queue_stats(Q).launches;
  OK(settle(Q, &u, STEPS, every, enough, &tests, &total));
  expect_launches(before, most_launches);
  EQUAL(tests, wanted_tests);
  EQUAL(total, wanted_total);
  SAME(Line, u, now[i]);
}

TEST(the_steps_between_two_tests_for_convergence_are_tiled) {
  use_threads(2);
  check_settle(20, 2, 20);
  check_settle(11, 9, 26);
  check_settle(0, 1, INT64_MAX);
}

static const hd_device *real_device;
static int refusals;

// For anything as large as a field it asks the device for too much, so that the failure is a real one.
static hd_status refuse(const hd_lane *lane, hd_block *block, size_t bytes) {
  if (bytes < 65536) return real_device->allocate(lane, block, bytes);
  refusals++;
  return real_device->allocate(lane, block, bytes + ((size_t)1 << 50));
}

static void check_relay(bool has_room) {
  enum { LENGTH = 140001, STEPS = 17 };
  static uint32_t wanted_u[LENGTH], wanted_v[LENGTH];
  NEW(Line, u, LENGTH);
  NEW(Line, v, LENGTH);
  SET(Line, u, word(i, 0));
  SET(Line, v, word(i, 1) | 1);
  memcpy(wanted_u, READ(Line, u), sizeof wanted_u);
  memcpy(wanted_v, READ(Line, v), sizeof wanted_v);
  for (int t = 0; t < STEPS; t++) {
    for (int i = 1; i < LENGTH - 1; i++) wanted_v[i] = 5 * wanted_u[i] + 1;
    for (int i = 1; i < LENGTH - 1; i++) wanted_u[i] = wanted_v[i - 1] + 3 * wanted_v[i + 1];
  }
  // A new queue has kept no memory from earlier calls.
  hd_queue *q;
  OK(hd_queue_create(&q, test_device()));
  if (!has_room) {
    static hd_device full;
    hd_lane *lane = &((hd_queue_state *)q)->lane;
    real_device = lane->device;
    full = *real_device;
    lane->device = &full;
    OK(Line_copy_to_device(q, &u));
    OK(Line_copy_to_device(q, &v));
    full.allocate = refuse;
  }
  OK(relay(q, &u, &v, STEPS));
  OK(hd_queue_wait(q));
  SAME(Line, u, wanted_u[i]);
  SAME(Line, v, wanted_v[i]);
  hd_queue_destroy(q);
}

TEST(tiles_load_the_edges_of_an_array_whose_inside_is_stored_point_by_point) { check_relay(true); }

TEST(a_gpu_with_no_room_for_a_second_copy_runs_a_step_at_a_time) {
  check_relay(!test_on_cuda());
  EQUAL(refusals > 0, test_on_cuda());
}

TEST(tiles_go_round_periodic_axes) {
  enum { STEPS = 15 };
  const int64_t rows = test_on_cuda() ? 20 : 803, columns = test_on_cuda() ? 30 : 2101;
  use_threads(3);
  NEW(Plane, u, rows, columns);
  SET(Plane, u, word(i, j));
  const size_t bytes = (size_t)(rows * columns) * sizeof(uint32_t);
  uint32_t(*now)[columns] = malloc(bytes), (*next)[columns] = malloc(bytes);
  memcpy(now, READ(Plane, u), (size_t)rows * sizeof *now);
  for (int t = 0; t < STEPS; t++) {
    memcpy(now[0], now[rows - 2], sizeof *now);
    memcpy(now[rows - 1], now[1], sizeof *now);
    for (int64_t i = 1; i < rows - 1; i++)
      for (int64_t j = 0; j < columns; j++)
        next[i][j] = now[i - 1][j ? j - 1 : columns - 1] + 3 * now[i + 1][j + 1 < columns ? j + 1 : 0] + 5 * now[i][j];
    memcpy(now[1], next[1], (size_t)(rows - 2) * sizeof *now);
  }
  const int64_t before = hd_queue_stats(Q).launches;
  OK(torus(Q, &u, STEPS));
  if (!test_on_cuda()) expect_launches(before, STEPS - 1);
  SAME(Plane, u, i > 0 && i < rows - 1 ? now[i][j] : *element);
  free(now);
  free(next);
}

TEST(tiles_take_subscripts_that_wrap_round_or_are_clamped) {
  enum { STEPS = 17 };
  const int64_t n = test_on_cuda() ? 70 : 1601, m = test_on_cuda() ? 251 : 1003;
  use_threads(3);
  NEW(Plane, u, n, m);
  SET(Plane, u, word(i, j));
  const size_t bytes = (size_t)(n * m) * sizeof(uint32_t);
  uint32_t(*now)[m] = malloc(bytes), (*next)[m] = malloc(bytes);
  memcpy(now, READ(Plane, u), (size_t)n * sizeof *now);
  for (int t = 0; t < STEPS; t++) {
    for (int64_t i = 0; i < n; i++)
      for (int64_t j = 0; j < m; j++)
        next[i][j] = now[i ? i - 1 : n - 1][j + 1 < m ? j + 1 : 0] + 3 * now[i + 1 < n ? i + 1 : 0][j ? j - 1 : m - 1] +
                     5 * now[i ? i - 1 : 0][j + 1 < m ? j + 1 : j] + (uint32_t)(i * j);
    memcpy(now, next, (size_t)n * sizeof *now);
  }
  const int64_t before = hd_queue_stats(Q).launches;
  OK(wrapped(Q, &u, STEPS));
  expect_launches(before, STEPS / 2);
  SAME(Plane, u, now[i][j]);
  free(now);
  free(next);
}

TEST(a_double_buffer_takes_any_number_of_steps_in_a_pass) {
  enum { PLANES = 36, ROWS = 50, COLUMNS = 108 };
  static uint32_t now[PLANES][ROWS][COLUMNS], next[PLANES][ROWS][COLUMNS];
  for (int steps = 4; steps <= 10; steps += 3) {
    NEW(Block, u, PLANES, ROWS, COLUMNS);
    SET(Block, u, word(p, steps));
    memcpy(now, READ(Block, u), sizeof now);
    memcpy(next, now, sizeof now);
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < PLANES - 1; i++)
        for (int j = 1; j < ROWS - 1; j++)
          for (int k = 1; k < COLUMNS - 1; k++)
            next[i][j][k] =
                now[i - 1][j][k] + 3 * now[i + 1][j][k] + 5 * now[i][j - 1][k + 1] + 7 * now[i][j + 1][k - 1];
      memcpy(now, next, sizeof now);
    }
    const int64_t before = hd_queue_stats(Q).launches;
    OK(diffuse(Q, &u, steps));
    if (test_on_cuda() && steps > 4) expect_launches(before, steps / 3 + 2);
    SAME(Block, u, now[i][j][k]);
  }
}

TEST(a_require_fails_in_a_late_step) {
  NEW(Plane, u, 4, 4);
  NEW(Plane, c, 4, 4);
  OK(finished(spread(Q, &u, &c, 2, 1000)));
  EQUAL(finished(spread(Q, &u, &c, 2, 1001)), HD_ERR_ARGUMENT);
}
