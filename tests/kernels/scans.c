// Reading a scan's variable gives what the serial loop would, and the body's stores happen once.
#include "scans.h"
#include "support.h"

TEST(exclusive_sums) {
  FOR_SIZES(n) {
    GUARDED(Vec, x, n);
    GUARDED(Vec, y, n);
    GUARDED(Ints, a, n);
    GUARDED(Ints, b, n);
    OK(Vec_offset(&x, -3));
    OK(Vec_offset(&y, -3));
    SET(Vec, x, noise(p));
    SET(Ints, a, noise(p));
    double total, running = 5;
    int32_t whole, count = -5;
    OK(exclusive_f64(Q, &y, &x, 5, &total));
    OK(exclusive_i32(Q, &b, &a, -5, &whole));
    SAME(Vec, y, (running += noise(p)) - noise(p));
    SAME(Ints, b, (count += noise(p)) - noise(p));
    EQUAL(total, running);
    EQUAL(whole, count);
  }
}

TEST(a_long_scan_twice_in_a_row) {
  NEW(Ints, x, test_large(5000011, 100003));
  NEW(Ints, y, Ints_size(&x));
  for (int32_t value = 1; value <= 2; ++value) {
    int32_t total;
    OK(Ints_fill(Q, &x, value));
    OK(exclusive_i32(Q, &y, &x, 0, &total));
    SAME(Ints, y, value * i);
  }
}

TEST(scans_in_place) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    SET(Vec, x, 2 * i + 1);
    OK(inclusive_in_place(Q, &x));
    SAME(Vec, x, (i + 1) * (i + 1));
  }
}

TEST(compaction_keeps_the_order) {
  FOR_SIZES(n) {
    int64_t count, wanted = 0;
    for (int64_t i = 0; i < n; ++i) wanted += noise(i) < 0;
    NEW(Vec, x, n);
    GUARDED(Ints, negative, wanted);
    GUARDED(Ints, others, n - wanted);
    SET(Vec, x, noise(i));
    OK(partition(Q, &negative, &others, &x, &count));
    EQUAL(count, wanted);
    const int32_t *low = READ(Ints, negative), *high = READ(Ints, others);
    for (int64_t i = 0; i < n; ++i) EQUAL(noise(i) < 0 ? *low++ : *high++, i);
  }
}

TEST(other_operators_scan_too) {
  FOR_SIZES(n) {
    NEW(Ints, x, n);
    NEW(Mat, r, 3, n);
    SET(Ints, x, noise(i) + i / 100);
    OK(other_operators(Q, &r, &x));
    const int32_t *xs = READ(Ints, x);
    const double *got = READ(Mat, r);
    int32_t peak = -100, parity = 0, sign = 1;
    for (int64_t i = 0; i < n; ++i) {
      if (xs[i] > peak) peak = xs[i];
      if (xs[i] % 3 == 0) sign = -sign;
      EQUAL(got[i], peak);
      EQUAL(got[n + i], parity);
      EQUAL(got[2 * n + i], sign);
      parity ^= xs[i];
    }
  }
}

TEST(stores_and_atomics_happen_once) {
  FOR_SIZES(n) {
    NEW(Ints, y, n / 2 * 2);
    NEW(Ints, visits, 1);
    OK(effects_happen_once(Q, &y, &visits));
    SAME(Ints, y, i / 2 * 5 + (i % 2 ? 1 : 5));
    SAME(Ints, visits, n / 2);
  }
}

TEST(a_scan_inside_a_parallel_loop) {
  NEW(Mat, m, 301, 67);
  OK(scan_rows(Q, &m));
  SAME(Mat, m, i + (double)(j * (j - 1)) / 2);
}

TEST(scans_repeat_bit_for_bit_on_any_number_of_threads) {
  const int64_t n = test_large(1000003, 100003);
  NEW(Vec, x, n);
  NEW(Vec, first, n);
  NEW(Vec, y, n);
  SET(Vec, x, test_random_real(-1, 1));
  double first_total, total;
  use_threads(1);
  OK(exclusive_f64(Q, &first, &x, 0, &first_total));
  const double *wanted = READ(Vec, first);
  for (int threads = 2; threads <= 5; ++threads) {
    use_threads(threads);
    OK(exclusive_f64(Q, &y, &x, 0, &total));
    SAME(Vec, y, wanted[i]);
    EQUAL(total, first_total);
  }
}

TEST_EACH(a_selection_of_none_or_some_or_all, 4) {
  const double bar = (double)LIST(-99, -15, 0, 99)[_i];
  FOR_SIZES(n) {
    int32_t count, wanted = 0;
    double total, sum = 0;
    for (int64_t i = 0; i < n; ++i) wanted += 2 * noise(i) < bar;
    GUARDED(Vec, x, n);
    GUARDED(Vec, y, wanted);
    GUARDED(Ints, at, wanted);
    SET(Vec, x, noise(i));
    OK(select_values(Q, &y, &at, &x, bar, &count, &total));
    EQUAL(count, wanted);
    const double *value = READ(Vec, y);
    const int32_t *place = READ(Ints, at);
    for (int64_t i = 0; i < n; ++i) {
      if (2 * noise(i) >= bar) continue;
      EQUAL(*value++, 2 * noise(i));
      EQUAL(*place++, i);
      sum += noise(i);
    }
    EQUAL(total, sum);
    if (wanted == 0) continue;
    GUARDED(Vec, too_short, wanted - 1);
    EQUAL(finished(select_values(Q, &too_short, &at, &x, bar, &count, &total)), HD_ERR_BOUNDS);
  }
}
