// A kernel's serial code runs from top to bottom, and funcs behave like C functions.
#include "driver.h"
#include "support.h"

TEST(an_empty_kernel_succeeds) { OK(nothing(Q)); }

TEST(a_used_spec_keeps_its_kernels_and_the_null_queue_works) {
  NEW(Vec, x, 100);
  OK(count_up(NULL, &x));
  SAME(Vec, x, i);
}

TEST(a_whole_solver_is_one_kernel) {
  enum { N = 501 };
  NEW(Vec, x, N);
  NEW(Vec, next, N);
  NEW(Vec, b, N);
  SET(Vec, x, i == N - 1 ? i : 0);
  SET(Vec, b, 2 * i);
  int64_t sweeps;
  double change;
  OK(solve_by_jacobi(Q, &x, &next, &b, 1e-10, 3, &sweeps, &change));
  EQUAL(sweeps, 3);
  ck_assert_double_gt(change, 1);
  OK(solve_by_jacobi(Q, &x, &next, &b, 1e-10, 1000, &sweeps, &change));
  ck_assert_int_lt(sweeps, 60);
  ck_assert_double_le(change, 1e-10);
  NEAR(Vec, x, i, 1e-9);
}

TEST(break_and_continue_around_launches) {
  NEW(Vec, x, 70);
  SET(Vec, x, i);
  OK(counted_rounds(Q, &x));
  SAME(Vec, x, i + 6);
}

TEST_EACH(each_statement_sees_what_earlier_ones_wrote, 2) {
  const int64_t n = _i ? 200003 : 5;
  NEW(Vec, x, n);
  NEW(Vec, y, n);
  double last;
  OK(each_sees_the_last(Q, &x, &y, &last));
  EQUAL(last, 6 * n - 6);
  SAME(Vec, y, i == 1 ? 4 * n - 3 : i == 2 ? 6 * n - 6 : i == n - 1 ? 2 * n : 2 * n - 1 - i);
}

// min(i, j) + 1 is the product of a lower and an upper triangle of ones.
TEST(a_serial_index_is_a_constant_to_the_loops_inside) {
  NEW(Mat, a, 37, 37);
  SET(Mat, a, (i < j ? i : j) + 1);
  OK(eliminate(Q, &a));
  SAME(Mat, a, 1);
}

TEST(reductions_in_conditions_and_a_fixed_array_from_the_driver) {
  NEW(Vec, x, 20);
  SET(Vec, x, i - 3);
  OK(normalise(Q, &x));
  SAME(Vec, x, 0.125 * (double)(i - 3) + (i % 2 ? 3 : 0.125));
}

static double from_funcs(int64_t row, int64_t i, int64_t n) {
  const double x = noise(i);
  int64_t found = -1;
  for (int64_t at = i + 4; at >= i; --at) found = at < n && noise(at) == 3 ? at : found;
  return (const double[]){trunc(x / 2), x / 2, (double)found, 3 * x + 3, 3 * x * x * x * x * x * x + 1000}[row];
}

TEST(funcs_take_values_references_and_arrays) {
  FOR_SIZES(n) {
    GUARDED(Vec, x, n);
    NEW(Mat, r, 5, n);
    SET(Vec, x, noise(i));
    OK(call_funcs(Q, &r, &x));
    SAME(Mat, r, from_funcs(i, j, n));
  }
}

TEST(a_func_runs_only_where_c_would_call_it) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    NEW(Vec, counts, n);
    SET(Vec, x, noise(i));
    double total, wanted = 0;
    for (int64_t i = 0; i < n; ++i) wanted += 3 * noise(i);
    OK(call_lazily(Q, &counts, &x, &total));
    SAME(Vec, counts, 2 + (noise(i) > 0 ? 11 : 0) + (noise(i) < -4 ? 101 : 0));
    EQUAL(total, wanted);
  }
}
