// A value that overflows takes no loop past an array, and a join that cannot be made fails its call.
#include "overflow.h"
#include "support.h"

static hd_status (*const adders[])(hd_queue *, Vec *, const Vec *, int32_t, int32_t) = {
    narrow_constant, wide_constant, halved, guarded, in_the_driver, less_a_constant};

// The sum wraps to a count that is too large. A call either refuses that, or takes the true sum and adds up nothing.
TEST_EACH(a_narrow_sum_as_a_bound, COUNT_OF(adders)) {
  GUARDED(Vec, x, 10);
  NEW(Vec, y, 37);
  SET(Vec, x, 1);
  const hd_status status = finished(adders[_i](Q, &y, &x, INT32_MIN, INT32_MIN + 500));
  ck_assert(status == HD_ERR_BOUNDS || (status == HD_OK && READ(Vec, y)[36] == 0));
  OK(finished(adders[_i](Q, &y, &x, 7, 3)));
  SAME(Vec, y, 10);
  REFUSED(finished(adders[_i](Q, &y, &x, 12, 0)), HD_ERR_BOUNDS);
}

TEST(one_less_than_the_least_count) {
  GUARDED(Vec, x, 10);
  NEW(Vec, y, 37);
  NEW(Ints, narrow, 37);
  NEW(Longs, wide, 37);
  SET(Vec, x, 1);
  SET(Ints, narrow, i == 5 ? INT32_MIN : 10);
  OK(finished(all_but_one_i32(Q, &y, &x, &narrow)));
  SAME(Vec, y, i == 5 ? 0 : 9);
  SET(Vec, y, 0);
  SET(Longs, wide, i == 5 ? INT64_MIN : 10);
  const hd_status status = finished(all_but_one_i64(Q, &y, &x, &wide));
  ck_assert(status == HD_ERR_BOUNDS || (status == HD_OK && READ(Vec, y)[5] == 0));
}

TEST(a_moving_bound_under_a_condition) {
  GUARDED(Vec, x, 10);
  NEW(Vec, y, 37);
  SET(Vec, x, 1);
  REFUSED(finished(shrinking(Q, &y, &x, INT64_MIN)), HD_ERR_BOUNDS);
  OK(finished(shrinking(Q, &y, &x, INT64_MAX)));
  OK(finished(shrinking(Q, &y, &x, 10)));
  SAME(Vec, y, i < 10 ? 10 - i : 0);
}

// The bound wraps to the greatest integer. A call either refuses that, or takes the true one and adds up nothing.
TEST(a_bound_that_moves_with_an_index_from_data) {
  GUARDED(Vec, x, 10);
  NEW(Vec, y, 37);
  NEW(Longs, ends, 2);
  SET(Vec, x, 1);
  SET(Longs, ends, 1 + i);
  const hd_status status = finished(shrinking_rows(Q, &y, &x, &ends, INT64_MIN));
  ck_assert(status == HD_ERR_BOUNDS || (status == HD_OK && READ(Vec, y)[36] == 0));
  SET(Vec, y, 0);
  OK(finished(shrinking_rows(Q, &y, &x, &ends, 10)));
  SAME(Vec, y, 9);
}

// The distance between the ends of such an empty range overflows.
TEST_EACH(the_least_integer_as_a_cap, 2) {
  GUARDED(Vec, x, 10);
  NEW(Vec, y, 37);
  SET(Vec, x, 1);
  SET(Vec, y, 5);
  OK(finished((_i ? capped_by_data : capped_by_index)(Q, &y, &x, INT64_MIN + 4)));
  SAME(Vec, y, 0);
  OK(finished((_i ? capped_by_data : capped_by_index)(Q, &y, &x, 10)));
  SAME(Vec, y, i < 10 ? 10 - i : 0);
}

static hd_status (*const guarded_reads[])(hd_queue *, Vec *, const Vec *, const Ints *, const Longs *) = {
    guarded_successor, guarded_negative, guarded_multiple, clamped_successor};

TEST_EACH(a_guard_sees_the_value_that_has_wrapped, COUNT_OF(guarded_reads)) {
  GUARDED(Vec, x, 10);
  NEW(Vec, y, 37);
  NEW(Ints, list, 38);
  NEW(Longs, far, 37);
  SET(Vec, x, 1);
  SET(Vec, y, 0);
  SET(Ints, list, i < 37 ? INT32_MAX : INT32_MIN);
  SET(Longs, far, INT64_MAX / 3 + 100000);
  OK(finished(guarded_reads[_i](Q, &y, &x, &list, &far)));
  SAME(Vec, y, 0);
}

TEST(a_step_past_the_greatest_integer) {
  GUARDED(Vec, x, 10);
  NEW(Vec, y, 3);
  NEW(Longs, ends, 2);
  SET(Longs, ends, INT64_MAX - 2 + 2 * i);
  REFUSED(finished(stepping(Q, &y, &x, &ends)), HD_ERR_ARGUMENT);
}

TEST(a_product_of_three_narrow_sizes) {
  GUARDED(Vec, y, 24);
  REFUSED(finished(volume(Q, &y, INT32_MIN, INT32_MAX, 4)), HD_ERR_BOUNDS); // 2^33, modulo 2^64
  OK(finished(volume(Q, &y, 2, 3, 4)));
  SAME(Vec, y, 1);
}

static hd_status (*const joiners[])(hd_queue *, const Longs *, int64_t *) = {in_reduction, in_scan, in_team, in_divisor,
                                                                             with_idle_workers};

// The two terms lie so far apart that only the join of partial results sees both.
TEST_EACH(a_join_of_partial_results, 2 * COUNT_OF(joiners)) {
  const int64_t n = _i % 2 ? test_large(200003, 20003) : 38;
  const int kernel = _i / 2;
  int64_t r = 0;
  use_threads(4);
  NEW(Longs, x, n);
  SET(Longs, x, i == 0 ? 1 : i == n - 1 ? 2 : 0);
  OK(finished(joiners[kernel](Q, &x, &r)));
  EQUAL(r, 3);
  WRITE(Longs, x)[0] = 2;
  if (kernel == 4) return;
  REFUSED(finished(joiners[kernel](Q, &x, &r)), kernel < 3 ? HD_ERR_BOUNDS : HD_ERR_ARGUMENT);
  MESSAGE_HAS(kernel < 3 ? "SUMS[a + b]" : "divided by zero");
}
