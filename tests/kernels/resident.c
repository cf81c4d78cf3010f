// Serial loops give the same results and the same faults whether or not they stay on the GPU.
#include "resident.h"
#include "support.h"

// One block, a few, a block for each multiprocessor, two, and too large to stay.
static int64_t length_for(int size) {
  const int64_t lengths[] = {5, 1500, test_large(70001, 30), test_large(400001, 40), test_large(1100001, 50)};
  return lengths[size];
}

TEST_EACH(a_solver_converges_without_the_host, 5) {
  const int64_t n = length_for(_i);
  NEW(Vec, x, n);
  NEW(Vec, b, n);
  NEW(Vec, history, 100);
  SET(Vec, b, i == 0 || i == n - 1 ? 0 : noise(i) + 0.5);
  const int64_t before = hd_queue_stats(Q).launches;
  int64_t done = 0;
  OK(solve(Q, &x, &b, &history, 1e-16, &done));
  if (test_on_cuda() && n < 1000000) ck_assert_int_le(hd_queue_stats(Q).launches - before, 4);
  const double *solution = READ(Vec, x), *residuals = READ(Vec, history);
  NEAR(Vec, b, i == 0 || i == n - 1 ? 0 : 3 * solution[i] - solution[i - 1] - solution[i + 1], 1e-7);
  ck_assert(done > 1 && residuals[done - 1] <= 1e-16 && residuals[done - 2] > 1e-16 && residuals[done] == 0);
}

TEST(a_check_in_the_serial_code_ends_the_loop) {
  NEW(Vec, x, 3000);
  NEW(Vec, b, 3000);
  NEW(Vec, shorter, 2999);
  NEW(Vec, history, 7);
  SET(Vec, b, i == 0 || i == 2999 ? 0 : noise(i));
  int64_t done = -1;
  REFUSED(finished(solve(Q, &x, &b, &history, 1e-16, &done)), HD_ERR_BOUNDS);
  MESSAGE_HAS("history[done]: index 7 is outside 0..7");
  EQUAL(done, -1);
  // This check fails only if the loop is entered.
  OK(solve(Q, &x, &shorter, &history, 1, &done));
  SET(Vec, shorter, 1);
  REFUSED(finished(solve(Q, &x, &shorter, &history, 1, &done)), HD_ERR_BOUNDS);
}

TEST(ranges_may_shrink_and_the_loop_may_be_left) {
  const int64_t n = test_large(90, 9);
  const int64_t limits[] = {4, 1000, 1000}, wanted[] = {1004, 1000 + n, n - 2};
  for (int way = 0; way < 3; way++) {
    NEW(Mat, a, n, n);
    // Every pivot is 1, unless it is made 0.
    SET(Mat, a, (i < j ? i : j) + 1 - (way == 2 && i == n - 2 && j == n - 2));
    int64_t steps = 0;
    OK(eliminate(Q, &a, limits[way], &steps));
    EQUAL(steps, wanted[way]);
    if (way == 1) SAME(Mat, a, 1);
  }
}

TEST_EACH(arrays_may_be_swapped_in_each_turn, 3) {
  const int64_t n = length_for(_i);
  for (int64_t steps = 6; steps < 8; steps++) {
    NEW(Vec, u, n);
    SET(Vec, u, i);
    OK(shift(Q, &u, steps));
    SAME(Vec, u, (i + 2 * n - steps) % n);
  }
}

TEST_EACH(a_late_failure_of_one_thread_ends_a_loop_that_would_never_end, 3) {
  const int64_t n = length_for(_i), turns = test_large(1000, 20);
  for (int64_t place = 0; place < n; place += n - 1) {
    NEW(Ints, a, n);
    SET(Ints, a, i == place ? turns : 10000);
    int64_t least = 0;
    REFUSED(finished(count_down(Q, &a, &least)), HD_ERR_ARGUMENT);
    MESSAGE_HAS("count_down: resident.lua:53");
    SET(Ints, a, 12350);
    OK(count_down(Q, &a, &least));
    SAME(Ints, a, 12345);
  }
}

TEST_EACH(totals_in_straight_code_reach_later_loops_and_the_host, 4) {
  const int64_t n = 2 * length_for(_i);
  NEW(Vec, x, n);
  for (int round = 0; round < 2; round++) {
    SET(Vec, x, i % 2 ? 11 : 3);
    double mean = 0, peak = 0;
    OK(standardise(Q, &x, &mean, &peak));
    ck_assert(mean == 7 && peak == 4);
    SAME(Vec, x, i % 2 ? 1 : -1);
  }
}
