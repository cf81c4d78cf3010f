// Interleaved local arrays, listed branches, updates of private copies, loop fission, and periods of bits.
#include "in_step.h"
#include "support.h"

TEST(each_vector_keeps_its_own_local_array) {
  NEW(Vec, x, 203);
  NEW(Vec, y, 203);
  SET(Vec, x, noise(i));
  OK(pascal(Q, &y, &x));
  SAME(Vec, y, 70 * noise(i) + 34.5);
}

// No index is left over for the loop's end, whose own check would hide the loss of the others.
TEST_EACH(interleaved_arrays_keep_their_checks, 3) {
  NEW(Vec, x, 64);
  NEW(Vec, y, 64);
  NEW(Ints, at, 1);
  SET(Vec, x, noise(i));
  SET(Ints, at, LIST(69, 70, -1)[_i]);
  if (_i > 0) {
    REFUSED(finished(picked_from_pascal(Q, &y, &x, &at)), HD_ERR_BOUNDS);
    return;
  }
  OK(picked_from_pascal(Q, &y, &x, &at));
  SAME(Vec, y, noise(i) + 69);
}

static double last_crossing(double x, int64_t corners, double move) {
  double last = -1, level = x;
  for (int64_t k = 1; k < corners; k++)
    if ((noise(k) > level) != (noise(k - 1) > level) && noise(-k) / (double)(noise(k) - noise(k - 1)) > x / 8)
      last = (double)k, level += move;
  return last;
}

TEST_EACH(listed_turns_run_in_order, 5) {
  const int64_t corners = LIST(0, 2, 257, 258, 700)[_i];
  NEW(Vec, x, 101);
  NEW(Vec, y, 101);
  GUARDED(Vec, height, corners);
  GUARDED(Vec, weight, corners);
  SET(Vec, x, (double)(i - 50) / 4);
  SET(Vec, height, noise(i));
  SET(Vec, weight, noise(-i));
  OK(crossings(Q, &y, &x, &height, &weight));
  SAME(Vec, y, last_crossing((double)(i - 50) / 4, corners, 0));
  OK(moving_crossings(Q, &y, &x, &height, &weight));
  SAME(Vec, y, last_crossing((double)(i - 50) / 4, corners, 1));
  GUARDED(Vec, too_few, 1);
  if (corners > 2) REFUSED(finished(crossings(Q, &y, &x, &height, &too_few)), HD_ERR_BOUNDS);
}

TEST_EACH(idle_lanes_count_nothing, 4) {
  const int64_t bins = LIST(0, 1, 5, 100)[_i], each = test_large(500, 20);
  use_threads(3);
  NEW(Vec, x, 120 * each);
  GUARDED(Ints, count, bins);
  SET(Vec, x, (i % 120) * (i % 120));
  OK(some_counts(Q, &count, &x));
  SAME(Ints, count, (i + 1) * each);
}

// Each thread touches one stretch of its copy, and the first and last rows get nothing.
TEST(neighbouring_updates_all_arrive) {
  const int64_t rows = 40, columns = 30, each = test_large(41, 3);
  use_threads(3);
  NEW(Vec, x, rows * columns * each);
  NEW(Vec, y, rows * columns * each);
  NEW(Plane, grid, rows + 21, columns + 1);
  SET(Vec, x, floor((double)i / (double)(each * columns)) + 10.25);
  SET(Vec, y, (double)(i / each % columns) + 0.5);
  OK(corners(Q, &grid, &x, &y));
  SAME(Plane, grid,
       (double)each * ((i >= 10 && i < rows + 10) * (0.25 * (j < columns) + 0.5 * (j > 0)) +
                       (i > 10 && i <= rows + 10 && j < columns)));
}

static double sides(int64_t rows, int64_t i, bool dependent) {
  double own = 0, opposite = 0, product = 0;
  for (int64_t k = 0; k < rows; k++) {
    const double before = opposite;
    own += noise3(k, i, 0), opposite += noise3(k, 3 - i, 0);
    product += (!dependent ? noise3(k, i, 0) : i < 2 ? before : opposite) * noise3(k, 3 - i, 0);
  }
  return own + product;
}

TEST(only_independent_statements_get_their_own_loops) {
  NEW(Quads, a, 37);
  NEW(Quads, y, 37);
  SET(Quads, a, noise3(i, j, 0));
  OK(both_sides(Q, &y, &a));
  SAME(Quads, y, sides(i, j, false));
  OK(dependent_sides(Q, &y, &a));
  SAME(Quads, y, sides(i, j, true));
}

TEST(shifts_and_masks_make_periods_only_where_they_match) {
  NEW(Vec, x, 1 << 14);
  NEW(Vec, y, 203);
  NEW(Vec, z, 203);
  SET(Vec, x, i);
  for (int64_t down = 0; down < 6; down++)
    for (int64_t up = 0; up < 7; up++)
      for (int64_t mask = -1; mask < 33; mask++) {
        OK(by_bits(Q, &y, &z, &x, down, up, mask));
        SAME(Vec, y, (i >> down << up) | (i & mask));
        SAME(Vec, z, (i & mask) + 1);
      }
}

TEST(a_mask_is_no_remainder) {
  NEW(Vec, x, 40);
  NEW(Vec, y, 203);
  SET(Vec, x, i);
  for (int64_t mask = 0; mask < 40; mask++) {
    OK(by_remainder_and_mask(Q, &y, &x, (uint64_t)mask));
    SAME(Vec, y, i % (mask + 1) + 100 * (i & mask));
  }
}
