#include "local_arrays.h"
#include "support.h"

#include <string.h>

TEST(a_local_array_has_any_size_and_starts_as_zeros) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    NEW(Vec, y, n);
    SET(Vec, x, i + 1);
    OK(differences(Q, &y, &x, n));
    SAME(Vec, y, (i + 1 < n ? i + 2 : 0) - i);
    EQUAL(finished(differences(Q, &y, &x, n + 1)), HD_ERR_BOUNDS);
    EQUAL(finished(differences(Q, &y, &x, -1)), HD_ERR_ARGUMENT);
  }
}

TEST(a_large_one_is_not_on_the_stack_and_too_large_a_one_is_refused) {
  NEW(Vec, y, 2000);
  EQUAL(finished(large_table(Q, &y, INT64_C(1) << 40)), HD_ERR_MEMORY);
  OK(large_table(Q, &y, 1));
  SAME(Vec, y, i % 1024 + 3);
}

TEST_EACH(a_swap_leaves_the_result_in_the_callers_memory, 5) {
  NEW(Mat, whole, 9, 40);
  HANDLE(Mat, u);
  OK(Mat_slice(&u, &whole, LIST(0, 0), LIST(9, 37)));
  SET(Mat, whole, 100 * i + j);
  const int64_t steps = _i < 4 ? _i : 3;
  OK(shift(Q, &u, _i < 4 ? steps : 9, _i < 4 ? -1 : steps));
  SAME(Mat, whole, j >= 37 ? 100 * i + j : 100 * i + j + 101 * (i + steps < 8 ? steps : 8 - i));
}

TEST_EACH(arrays_of_any_layouts_are_swapped, 4) {
  NEW(Mat, a, 5, 19);
  NEW(Left, b, 5, 19);
  NEW(Any, c, 5, 19);
  SET(Mat, a, p);
  SET(Left, b, p + 100);
  SET(Any, c, p + 200);
  OK(rotate_three(Q, &a, &b, &c, _i));
  double first[3] = {0, 100, 200};
  for (int t = 0; t < _i; t++) memcpy(first, (double[]){first[1] + 1000, first[2], first[0]}, sizeof first);
  SAME(Mat, a, p + first[0]);
  SAME(Left, b, p + first[1]);
  SAME(Any, c, p + first[2]);
}

TEST_EACH(a_swap_shows_through_another_argument_with_the_same_view, 2) {
  NEW(Zones, zones, 50);
  NEW(Zones, other, 50);
  for (int i = 0; i < 50; i++) WRITE(Zones, zones)[i].mass = WRITE(Zones, other)[i].mass = i;
  OK(add_other(Q, &zones, _i ? &zones : &other, 3));
  for (int i = 0; i < 50; i++) {
    const Zone zone = READ(Zones, zones)[i];
    EQUAL(zone.mass, (_i ? 8 : 4) * i);
    EQUAL(10 * zone.tags[0] + zone.tags[1], 21);
  }
}

TEST_EACH(a_loop_reduces_into_a_local_array, 3) {
  const int64_t bins = 7, each = _i * _i * 30;
  NEW(Vec, result, bins);
  NEW(Ints, key, bins * each);
  SET(Ints, key, (int32_t)(i % bins));
  int64_t total = 0;
  OK(histograms(Q, &result, &key, &total));
  SAME(Vec, result, 1 + 4221 * each);
  EQUAL(total, 2 * bins * each);
}

TEST(a_loop_reduces_into_a_large_out_record) {
  static Census counted = {{[19999] = 5}};
  NEW(Ints, key, 100);
  SET(Ints, key, (int32_t)(19999 - i % 2));
  OK(census(Q, &key, &counted));
  EXPECT(counted.bins[0] == 0 && counted.bins[19998] == 50 && counted.bins[19999] == 55, "wrong counts");
}

TEST(a_failed_require_names_its_iteration) {
  NEW(Vec, v, 5000);
  OK(finished(volumes(Q, &v, UINT64_MAX)));
  WRITE(Vec, v)[4017] = -3.5;
  EQUAL(finished(volumes(Q, &v, UINT64_MAX)), HD_ERR_ARGUMENT);
  const char *message = hd_last_error();
  EXPECT(strstr(message, "local_arrays.lua:") &&
             strstr(message, "failed at z = 4017, k = 1: v[z] = -3.5, mark = 18446744073709551615"),
         "%s", message);
  OK(finished(volumes(Q, &v, 0)));
}

// After an odd number of swaps the elements are exchanged, and vectors move a record's members as a group.
TEST(records_end_in_their_own_arrays) {
  NEW(Triples, a, 37);
  NEW(Triples, b, 37);
  for (int i = 0; i < 37; i++) WRITE(Triples, a)[i] = (Triple){(float)i, 100, 200};
  OK(turn_triples(Q, &a, &b, 1));
  for (int i = 0; i < 37; i++) {
    const Triple turned = READ(Triples, a)[i], before = READ(Triples, b)[i];
    EXPECT(turned.x == 100 && turned.y == 200 && turned.z == (float)i + 1, "a[%d] is wrong", i);
    EXPECT(before.x == (float)i && before.y == 100 && before.z == 200, "b[%d] is wrong", i);
  }
}
