// Splitting a loop into vectors, blocks and shares must not overflow where the loop as written does not.
#include "extremes.h"
#include "support.h"

#define LIMIT (INT64_C(1) << 62)

TEST(huge_steps_visit_each_index_once) {
  static const struct {
    int64_t lo, hi, step, count;
  } ranges[] = {
      {0, 100, LIMIT / 2, 1},
      {0, 100, LIMIT - 1, 1},
      {1 - LIMIT, LIMIT - 1, LIMIT - 1, 2},
      {1 - LIMIT, LIMIT - 1, LIMIT / 4 * 3, 3},
      {1 - LIMIT, LIMIT - 1, LIMIT / 32, 64},
      {1 - LIMIT, LIMIT - 1, LIMIT / 65536, 131072},
      {LIMIT - 1, 1 - LIMIT, LIMIT / 8, 0},
  };
  NEW(Counts, y, 19);
  for (size_t r = 0; r < sizeof ranges / sizeof *ranges; r++) {
    int64_t total = -1;
    OK(count(Q, ranges[r].lo, ranges[r].hi, ranges[r].step, &total));
    EQUAL(total, ranges[r].count);
    OK(count_dealt(Q, ranges[r].lo, ranges[r].hi, ranges[r].step, &total));
    EQUAL(total, ranges[r].count);
    OK(count_inside(Q, &y, ranges[r].lo, ranges[r].hi, ranges[r].step));
    SAME(Counts, y, i * ranges[r].count);
  }
}

TEST(a_huge_constant_step) {
  int64_t total = -1;
  OK(count_fixed(Q, LIMIT - 1, &total));
  EQUAL(total, 2);
}

TEST(a_guard_against_the_greatest_integer) {
  NEW(Counts, y, 100);
  OK(below(Q, &y, -5, INT64_MAX));
  OK(below(Q, &y, 5, INT64_MAX));
  OK(below(Q, &y, 5, 50));
  SAME(Counts, y, i < 45 ? 3 : 2);
}
