// No product fuses across a name, no schedule changes a bit, idle lanes raise nothing, and rounding modes hold.
#include "floating.h"
#include "support.h"

#include <fenv.h>

static double rounded_to_single(double x) {
  volatile float single = (float)x;
  return single;
}

TEST(named_products_are_rounded) {
  const int64_t n = 67;
  NEW(Mat, z, 7, n);
  NEW(Vec, kept, n);
  NEW(Singles, narrow, n);
  NEW(Vec, x, n);
  NEW(Vec, y, n);
  SET(Vec, x, test_random_real(1, 2));
  SET(Vec, y, test_random_real(1, 2));
  double serial = NAN;
  OK(differences(Q, &z, &kept, &narrow, &x, &y, &x, &serial));
  const double *products = READ(Vec, kept);
  SAME(Mat, z, i == 4 ? rounded_to_single(products[j]) : 0);
  EQUAL(serial, 0);
}

TEST(scalar_code_rounds_as_vectors_do) {
  const int64_t n = 203;
  NEW(Vec, lanes, n);
  NEW(Vec, alone, n);
  NEW(Vec, x, n);
  SET(Vec, x, test_random_real(0.01, 4));
  OK(in_lanes_and_alone(Q, &lanes, &alone, &x));
  const double *wanted = READ(Vec, lanes);
  SAME(Vec, alone, wanted[i]);
}

TEST(what_is_not_run_raises_nothing) {
  if (test_on_cuda()) SKIP("a GPU has no exception flags");
  const double values[] = {0, 3, -1, NAN, 1, 0, 2.5};
  for (int64_t n = 1; n <= 67; n += 6) {
    NEW(Mat, y, 9, n);
    NEW(Vec, x, n);
    NEW(Vec, positive, n);
    SET(Vec, x, values[i % COUNT_OF(values)]);
    SET(Vec, positive, 1.5);
    feclearexcept(FE_ALL_EXCEPT);
    OK(finished(guarded(Q, &y, &x, &positive, 0)));
    EQUAL(fetestexcept(FE_INVALID | FE_DIVBYZERO), 0);
    if (n > 1) EQUAL(READ(Mat, y)[n + 1], 1.0 / 3);
  }
}

TEST(the_padding_of_a_product_raises_nothing) {
  if (test_on_cuda()) SKIP("a GPU has no exception flags");
  const int64_t n = 37;
  NEW(Mat, c, n, n);
  NEW(Mat, a, n, n);
  NEW(Mat, b, n, n);
  SET(Mat, a, (double)i);
  SET(Mat, b, (double)(1 << j % 8));
  use_threads(1);
  feclearexcept(FE_ALL_EXCEPT);
  OK(finished(quotient_sums(Q, &c, &a, &b)));
  EQUAL(fetestexcept(FE_INVALID | FE_DIVBYZERO), 0);
  SAME(Mat, c, (double)(n * i) / (1 << j % 8));
}

TEST_EACH(only_rint_follows_the_rounding_mode, 4) {
  if (_i > 0 && test_on_cuda()) SKIP("a GPU rounds to nearest");
  const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  const double sizes[] = {0,   0.3, 0x1.fffffffffffffp-2, 0.5,    0x1.7ffffffffffffp0,
                          1.5, 2.5, 0x1p52 - 0.5,         0x1p60, INFINITY};
  const int64_t n = 2 * COUNT_OF(sizes) + 3;
  NEW(Mat, y, 4, n);
  NEW(Vec, x, n);
  SET(Vec, x, (i % 2 ? -1 : 1) * sizes[i / 2 % COUNT_OF(sizes)]);
  fesetround(modes[_i]);
  const hd_status status = finished(rounded(Q, &y, &x));
  fesetround(FE_TONEAREST);
  OK(status);
  double (*const in_mode[])(double) = {nearbyint, ceil, floor, trunc};
  double (*const rows[])(double) = {floor, ceil, round, in_mode[_i]};
  const double *xs = READ(Vec, x), *got = READ(Mat, y);
  SAME(Mat, y, rows[i](xs[j]));
  for (int64_t p = 0; p < 4 * n; ++p) EQUAL(copysign(1, got[p]), copysign(1, xs[p % n]));
}

TEST(an_atomic_sum_keeps_subnormals) {
  NEW(Singles, total, 1);
  NEW(Singles, x, 8);
  SET(Singles, x, i % 2 ? 0 : 0x1p-130F);
  OK(tally(Q, &total, &x));
  SAME(Singles, total, 0x1p-128F);
}

static float nan_or_noise(int64_t i) { return i % 11 == 5 ? NAN : (float)noise(i); }

TEST(a_network_of_min_and_max_is_nan_just_where_an_input_is) {
  enum { N = 203 };
  NEW(Singles, x, N + 3);
  NEW(Singles, low, N);
  NEW(Singles, middle, N);
  NEW(Singles, high, N);
  SET(Singles, x, nan_or_noise(i));
  OK(sort_threes(Q, &low, &middle, &high, &x));
  for (int i = 0; i < N; ++i) {
    const float a = nan_or_noise(i), b = nan_or_noise(i + 1), c = nan_or_noise(i + 2), d = nan_or_noise(i + 3);
    const float least = fminf(fminf(a, b), c), greatest = fmaxf(fmaxf(a, b), c), sum = a + b + c;
    EQUAL(READ(Singles, low)[i], isnan(sum + d) ? NAN : fminf(least, d));
    EQUAL(READ(Singles, middle)[i], sum - least - greatest);
    EQUAL(READ(Singles, high)[i], isnan(sum) ? NAN : greatest + (float)(i % 3 != 0));
  }
}
