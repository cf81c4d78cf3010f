// Launches that are spared: for the shapes of inner arrays, and for rows of small loops.
#include "launches.h"
#include "support.h"

#ifdef TEST_REFERENCE
#define LAUNCHES(call, count) OK(call)
#else
#define LAUNCHES(call, count)                                                                                          \
  do {                                                                                                                 \
    const int64_t before = hd_queue_stats(Q).launches;                                                                 \
    OK(call);                                                                                                          \
    EQUAL(hd_queue_stats(Q).launches - before, count);                                                                 \
  } while (0)
#endif

TEST(the_shape_of_an_inner_array_costs_no_launch) {
  NEW(Vec, p, 40);
  NEW(Lists, zones, 5);
  HANDLE(Lists, later);
  for (int r = 0; r < 4; r++) {
    Ints *list = &WRITE(Lists, zones)[r];
    OK(Ints_create(list, 10 - r));
    SET(Ints, *list, (int32_t)(4 * i + r));
  }
  OK(Lists_slice(&later, &zones, LIST(2), LIST(5)));
  int64_t count = 0;
  LAUNCHES(by_region(Q, &p, &later, &count), 3);
  EQUAL(count, 15);
  SAME(Vec, p, i % 4 >= 2 && i / 4 < 10 - i % 4 ? i % 4 - 1 : 0);
}

static double mirrored(int64_t i, int64_t j, int k, double sign) {
  return (i ? 1 : sign) * (j ? 1 : sign) * noise3(i ? i : 1, j ? j : 1, k);
}

TEST(the_borders_of_many_fields_share_a_launch) {
  const int64_t lengths[] = {2, 7000, 30000};
  for (int size = 0; size < COUNT_OF(lengths); size++) {
    Grid f[5];
    for (int n = 0; n < 5; n++) {
      OK(Grid_create(&f[n], n % 2 ? lengths[size] + n : 3, n % 2 ? 2 : lengths[size] + n));
      SET(Grid, f[n], noise3(i, j, n));
    }
    LAUNCHES(borders(Q, &f[0], &f[1], &f[2], &f[3], &f[4], -1, 2), size == 1 || (size == 0 && test_on_cuda()) ? 1 : 9);
    for (int n = 0; n < 4; n++) SAME(Grid, f[n], mirrored(i, j, n, n % 2 ? 2 : -1));
    SAME(Grid, f[4], j ? noise3(i, j, 4) : i);
    for (int n = 0; n < 5; n++) Grid_destroy(&f[n]);
  }
}

TEST(loops_on_an_array_that_is_passed_twice_keep_their_order) {
  NEW(Vec, a, 8100);
  NEW(Vec, b, 8101);
  NEW(Vec, c, 8102);
  NEW(Vec, d, 300);
  LAUNCHES(step_all(Q, &a, &b, &c, &d, 1, 10), 1);
  LAUNCHES(step_all(Q, &a, &a, &c, &b, 1, 10), 4);
  SAME(Vec, a, 16);
  SAME(Vec, b, 21);
  SAME(Vec, c, 30);
}

TEST(loops_on_a_swapped_array_keep_their_order) {
  NEW(Grid, u, 2, 1500);
  SET(Grid, u, j);
  OK(copy_edges(Q, &u));
  SAME(Grid, u, i ? j + 1 : 1500 - j);
}
