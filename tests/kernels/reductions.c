// Reductions give the serial loop's answer, their identities when empty, and the same bits on any number of threads.
#include "reductions.h"
#include "support.h"

TEST(dot_products) {
  FOR_SIZES(n) {
    GUARDED(Vec, x, n);
    GUARDED(Vec, y, n);
    GUARDED(Floats, a, n);
    SET(Vec, x, noise(i));
    SET(Vec, y, noise(-i));
    SET(Floats, a, noise(i) % 3);
    double wanted = 0, squares = 0, got = 99;
    float single = 99;
    for (int64_t i = 0; i < n; ++i) {
      wanted += noise(i) * noise(-i);
      squares += (noise(i) % 3) * (noise(i) % 3);
    }
    OK(dot_f64(Q, &x, &y, &got));
    OK(dot_f32(Q, &a, &a, &single));
    EQUAL(got, wanted);
    EQUAL(single, squares);
  }
}

TEST(an_empty_sum_after_a_full_one_is_zero) {
  NEW(Vec, full, 1000);
  NEW(Vec, empty, 0);
  OK(Vec_fill(Q, &full, 2));
  double result = 99;
  OK(dot_f64(Q, &full, &full, &result));
  EQUAL(result, 4000);
  result = 99;
  OK(dot_f64(Q, &empty, &empty, &result));
  EQUAL(result, 0);
}

TEST(an_index_without_a_range_needs_extents_that_agree) {
  NEW(Vec, x, 10);
  NEW(Vec, longer, 11);
  double result = 99;
  REFUSED(dot_f64(Q, &x, &longer, &result), HD_ERR_BOUNDS);
  REFUSED(dot_f64(Q, &longer, &x, &result), HD_ERR_BOUNDS);
  EQUAL(result, 99);
}

static void expect_extremes(const Vec *x, double least, double most, int64_t least_at, int64_t most_at) {
  double got_least = 99, got_most = 99;
  int64_t got_least_at = -99, got_most_at = -99;
  OK(extremes(Q, x, &got_least, &got_most, &got_least_at, &got_most_at));
  EQUAL(got_least, least);
  EQUAL(got_most, most);
  EQUAL(got_least_at, least_at);
  EQUAL(got_most_at, most_at);
}

TEST(extremes_take_the_lowest_index_among_ties) {
  FOR_SIZES(n) {
    GUARDED(Vec, x, n);
    OK(Vec_offset(&x, -5));
    SET(Vec, x, i >= n / 2 ? noise(i) : noise(i) % 4);
    const double *values = READ(Vec, x);
    int64_t low = 0, high = 0;
    for (int64_t i = 0; i < n; ++i) {
      if (values[i] < values[low]) low = i;
      if (values[i] > values[high]) high = i;
    }
    expect_extremes(&x, n ? values[low] : INFINITY, n ? values[high] : -INFINITY, low - 5, high - 5);
  }
}

TEST(extremes_of_equal_values) {
  NEW(Vec, ten, 10);
  NEW(Vec, thousand, 1000);
  OK(Vec_fill(Q, &ten, INFINITY));
  expect_extremes(&ten, INFINITY, INFINITY, 0, 0);
  OK(Vec_fill(Q, &ten, -INFINITY));
  expect_extremes(&ten, -INFINITY, -INFINITY, 0, 0);
  OK(Vec_fill(Q, &thousand, 3));
  expect_extremes(&thousand, 3, 3, 0, 0);
}

TEST(extremes_find_the_first_nan) {
  FOR_SIZES(n) {
    for (int64_t third = 0; n > 0 && third <= 2; ++third) {
      const int64_t first = (n - 1) * third / 2;
      NEW(Vec, x, n);
      SET(Vec, x, i == first || (i > first && i % 5 == 0) ? NAN : (double)noise(i));
      expect_extremes(&x, NAN, NAN, first, first);
    }
  }
}

TEST(integer_sums_accumulate_in_64_bits) {
  FOR_SIZES(n) {
    GUARDED(Ints, values, n);
    GUARDED(Bytes, b, n);
    SET(Ints, values, i % 4 == 3 ? -7 : INT32_MAX);
    SET(Bytes, b, i == n / 2 ? 255 : 200);
    int64_t total, bytes, positive;
    int32_t least;
    uint8_t most;
    OK(integer_summary(Q, &values, &b, &total, &bytes, &positive, &least, &most));
    const int64_t negative = n / 4;
    EQUAL(total, (n - negative) * INT32_MAX - negative * 7);
    EQUAL(bytes, n ? 200 * n + 55 : 0);
    EQUAL(positive, n - negative);
    EQUAL(least, n > 3 ? -7 : INT32_MAX);
    EQUAL(most, n ? 255 : 0);
  }
}

TEST(any_all_and_product) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    bool some, every;
    double multiplied;
    SET(Vec, x, -1);
    OK(logical_summary(Q, &x, &some, &every, &multiplied));
    ck_assert(!some && every);
    EQUAL(multiplied, n % 2 ? -1 : 1);
    if (n == 0) continue;
    WRITE(Vec, x)[n - 1] = 2;
    OK(logical_summary(Q, &x, &some, &every, &multiplied));
    ck_assert(some && !every);
    EQUAL(multiplied, n % 2 ? 2 : -2);
  }
}

TEST(reductions_over_stepped_ranges) {
  int64_t total, nearest;
  OK(stepped_sum(Q, -2, 14, &total, &nearest));
  EQUAL(total, 1 + 6 * (-2 + 1 + 4 + 7 + 10 + 13));
  EQUAL(nearest, 10);
  OK(stepped_sum(Q, 5, 5, &total, &nearest));
  EQUAL(total, 1);
  EQUAL(nearest, 5);
}

TEST(clauses_join_the_earlier_value) {
  FOR_SIZES(n) {
    GUARDED(Ints, values, n);
    NEW(Longs, r, 9);
    SET(Ints, values, noise(i));
    int64_t wanted[] = {100, 3, 5, -20, 0xfff0, 0x10000, 1, true, false};
    for (int64_t i = 0; i < n; ++i) {
      const int v = noise(i);
      wanted[0] += v;
      wanted[1] *= v < 0 ? -1 : 1;
      if (v < wanted[2]) wanted[2] = v;
      if (v > wanted[3]) wanted[3] = v;
      wanted[4] &= (uint32_t)v;
      wanted[5] |= v & 0xff;
      wanted[6] ^= (uint32_t)v;
      wanted[7] &= v != 8;
      wanted[8] |= v == -8;
    }
    OK(every_clause(Q, &r, &values));
    SAME(Longs, r, wanted[i]);
  }
}

TEST(a_reducing_loop_may_store_too) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    SET(Vec, x, noise(i));
    double total, wanted = 0;
    int64_t changed, negative = 0;
    for (int64_t i = 0; i < n; ++i) {
      wanted += 2 * abs(noise(i)) - 1;
      negative += noise(i) < 0;
    }
    OK(update_and_measure(Q, &x, &total, &changed));
    EQUAL(total, wanted);
    EQUAL(changed, negative);
    SAME(Vec, x, abs(noise(i)));
  }
}

TEST(fixed_arrays_reduce_element_by_element) {
  FOR_SIZES(n) {
    NEW(Ints, values, n);
    NEW(Longs, r, 19);
    SET(Ints, values, noise(i));
    int64_t wanted[19] = {0};
    for (int64_t i = 0; i < n; ++i) {
      ++wanted[noise(i) + 8];
      wanted[17] += noise(i);
      wanted[18] += noise(i) * noise(i);
    }
    OK(count_bins(Q, &r, &values));
    SAME(Longs, r, wanted[i] + (i < 17));
  }
}

static const int64_t shapes[][2] = {{1, 1}, {2, 3}, {9, 33}, {33, 9}, {3, 40001}, {40001, 3}, {300, 517}};

static double row_sum(int64_t i, int64_t columns, bool absolute) {
  double total = 0;
  for (int64_t j = 0; j < columns; ++j) total += absolute ? abs(noise3(i, j, 0)) : noise3(i, j, 0);
  return total;
}

static int64_t column_peak(int64_t j, int64_t rows) {
  int64_t best = 0;
  for (int64_t i = 0; i < rows; ++i) best = noise3(i, j, 0) > noise3(best, j, 0) ? i : best;
  return best;
}

#define MARGINS_TEST(layout)                                                                                           \
  TEST_EACH(rows_and_columns_##layout, COUNT_OF(shapes)) {                                                             \
    const int64_t m = shapes[_i][0], n = shapes[_i][1];                                                                \
    GUARDED(Mat_##layout, a, m, n);                                                                                    \
    GUARDED(Vec, rows, m);                                                                                             \
    GUARDED(Longs, peaks, n);                                                                                          \
    SET(Mat_##layout, a, noise3(i, j, 0));                                                                             \
    double total, norm, wanted_total = 0, wanted_norm = 0;                                                             \
    for (int64_t i = 0; i < m; ++i) {                                                                                  \
      wanted_total += row_sum(i, n, false);                                                                            \
      wanted_norm = fmax(wanted_norm, row_sum(i, n, true));                                                            \
    }                                                                                                                  \
    OK(margins_##layout(Q, &rows, &peaks, &a, &total, &norm));                                                         \
    SAME(Vec, rows, row_sum(i, n, false));                                                                             \
    SAME(Longs, peaks, column_peak(i, m));                                                                             \
    EQUAL(total, wanted_total);                                                                                        \
    EQUAL(norm, wanted_norm);                                                                                          \
  }

MARGINS_TEST(left)
MARGINS_TEST(right)

TEST_EACH(two_clauses_over_a_box, 4) {
  const int64_t n = LIST(2, 3, 12, 61)[_i];
  NEW(Field, u, n + 7, n, n + 1);
  OK(Field_offset(&u, -1, -1, -1));
  SET(Field, u, i < 0 || j < 0 || k < 0 || i == n + 5 || j == n - 2 || k == n - 1 ? 1e9 : -1 - j);
  double total, peak;
  OK(measure_interior(Q, &u, &total, &peak));
  EQUAL(2 * total, -(n + 5) * (n - 1) * (n - 2) * (n - 1));
  EQUAL(peak, n == 2 ? -INFINITY : -1);
}

TEST(reductions_of_varying_length_inside_a_loop) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    NEW(Vec, y, n);
    SET(Vec, x, i);
    OK(ragged_sums(Q, &y, &x));
    SAME(Vec, y, LIST(1, 1, 2, 4, 7, 11, 16)[i % 7] + (i > 2 ? 3 * i - 6 : 0));
  }
}

TEST(sums_repeat_bit_for_bit_on_any_number_of_threads) {
  NEW(Vec, x, test_large(1000003, 100003));
  NEW(Floats, a, 200003);
  NEW(Field, u, 70, 61, 53);
  SET(Vec, x, test_random_real(-1, 1));
  SET(Floats, a, (float)test_random_real(-1, 1));
  SET(Field, u, test_random_real(-1, 1));
  double first[3] = {0};
  for (int threads = 1; threads <= 7; ++threads) {
    double now[3], peak;
    float single;
    use_threads(threads);
    OK(dot_f64(Q, &x, &x, &now[0]));
    OK(measure_interior(Q, &u, &now[1], &peak));
    OK(dot_f32(Q, &a, &a, &single));
    now[2] = single;
    if (threads == 1) memcpy(first, now, sizeof now);
    for (int r = 0; r < 3; ++r) EQUAL(now[r], first[r]);
  }
}
