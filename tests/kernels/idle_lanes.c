// Lanes outside a loop's own bounds read nothing: the arrays here end against unmapped pages.
#include "idle_lanes.h"
#include "support.h"

TEST(a_partial_tile_in_a_lane_beside_full_ones) {
  for (int64_t n = 1; n <= 25; ++n) {
    GUARDED(Vec, x, n);
    GUARDED(Vec, y, n);
    SET(Vec, x, i + 1);
    OK(across_tiles(Q, &y, &x));
    SAME(Vec, y, 2 * (i + 1));
  }
}

TEST(a_triangle_under_a_block_of_columns) {
  for (int64_t n = 1; n <= 25; ++n) {
    GUARDED(Vec, x, n);
    GUARDED(Vec, y, n);
    SET(Vec, x, n - i);
    OK(sunk_triangle(Q, &y, &x));
    SAME(Vec, y, i + 1);
  }
}
