// The same results as plain loops, whichever way threads share the work and the private memory.
#include "mappings.h"
#include "support.h"

// In mappings.cu, where there is a GPU.
int64_t free_on_device(void);
#if !defined(HD_CUDA) || defined(TEST_EMULATED)
int64_t free_on_device(void) { return 0; }
#endif

TEST(large_private_arrays_follow_the_threads_that_run) {
  NEW(Vec, x, test_on_cuda() ? test_large(5000, 70) : 70);
  SET(Vec, x, i * 997 % 70000);
  const int64_t before = (Q, free_on_device());
  OK(finished(own_tables(Q, &x)));
  // Other tests may share the GPU, so this only tells one GiB from tens.
  EXPECT(before - free_on_device() < (int64_t)8 << 30, "the call keeps too much of the GPU");
  SAME(Vec, x, i * 997 % 70000 + i + i * 997 % 70000 % 3001 % 5);
}

TEST(large_private_arrays_in_scans_and_teams) {
  enum { N = 700 };
  static double wanted[N];
  NEW(Vec, y, N);
  NEW(Ints, at, N);
  SET(Ints, at, i * 37 % 1000);
  double before = 0, weighted = 0, total = 0;
  for (int i = 0; i < N; ++i) {
    before += i * 37 % 1000;
    wanted[i] = before + 10 * (i * 37 % 1000) + 45;
    weighted += i * 37 % 1000 % 300 + 30;
  }
  OK(own_tables_everywhere(Q, &y, &at, &total));
  SAME(Vec, y, wanted[i]);
  EQUAL(total, weighted);
}

TEST_EACH(large_reduction_variables, 3) {
  const int64_t n = LIST(0, 50, 20011)[_i];
  NEW(Vec, sums, 2048);
  NEW(Vec, counts, 512);
  NEW(Vec, best, 100);
  NEW(Ints, at, n);
  SET(Ints, at, i * 37 % 2048);
  double h[2048] = {0}, few[10] = {0}, tally[512] = {0}, last[100] = {0};
  for (int64_t i = 0; i < n; ++i) {
    const int64_t bin = i * 37 % 2048;
    h[bin] += (double)i;
    few[bin % 10] += 2;
    tally[bin % 512] += 1;
    last[bin % 100] = (double)i + 1;
  }
  int64_t seen = 0;
  OK(many_bins(Q, &sums, &counts, &best, &at, &seen));
  SAME(Vec, sums, h[i] + few[i % 10] + 2);
  SAME(Vec, counts, tally[i] + 1);
  SAME(Vec, best, last[i] - 1);
  EQUAL(seen, n + 7);
}

TEST_EACH(atomics_on_any_number_of_bins, 4) {
  const int64_t bins = LIST(1, 10, 1000, 30000)[_i], each = 30000 / bins;
  NEW(Vec, sums, bins);
  NEW(Ints, greatest, bins);
  NEW(Ints, at, 30000);
  SET(Vec, sums, 1);
  SET(Ints, at, i % bins);
  OK(binned(Q, &sums, &greatest, &at));
  SAME(Vec, sums, 1 + each * i + bins * each * (each - 1) / 2.0);
  SAME(Ints, greatest, 30000 - bins + i);
}

static double sum_of(const double *values, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += values[i];
  return sum;
}

static double dot(int64_t i, int64_t j, int64_t depth) {
  double sum = 0;
  for (int64_t k = 0; k < depth; ++k) sum += noise3(i, k, 0) * noise3(k, j, 0);
  return sum;
}

TEST_EACH(a_product_reduces, 3) {
  const int64_t n = LIST(3, 20, 150)[_i], depth = LIST(5, 1100, 9)[_i];
  NEW(Mat, c, n, n);
  NEW(Mat, a, n, depth);
  NEW(Mat, b, depth, n);
  SET(Mat, a, noise3(i, j, 0));
  SET(Mat, b, noise3(i, j, 0));
  double total = 3;
  OK(product_and_total(Q, &c, &a, &b, &total));
  SAME(Mat, c, dot(i, j, depth));
  EQUAL(total, 3 + sum_of(READ(Mat, c), n * n));
  total = 3;
  OK(two_products(Q, &c, &a, &b, 5, &total));
  SAME(Mat, c, -2 * dot(i, j, depth));
  EQUAL(total, 3 + sum_of(READ(Mat, c), n * n));
}

TEST_EACH(a_stencil_and_a_transpose_reduce, 4) {
  const int64_t n = LIST(2, 9, 130, 201)[_i];
  NEW(Mat, c, n, n);
  NEW(Mat, a, n, n);
  SET(Mat, a, noise3(i, j, 0));
  double total = 3;
  OK(stencil_and_total(Q, &c, &a, &a, &total));
  SAME(Mat, c,
       i % (n - 1) == 0 || j % (n - 1) == 0
           ? 0
           : noise3(i - 1, j, 0) + noise3(i + 1, j, 0) - noise3(i, j - 1, 0) + noise3(i, j, 0));
  EQUAL(total, 3 + sum_of(READ(Mat, c), n * n));
  total = 3;
  OK(transpose_and_total(Q, &c, &a, &a, &total));
  SAME(Mat, c, noise3(j, i, 0));
  EQUAL(total, 3 + sum_of(READ(Mat, c), n * n));
}

TEST_EACH(sums_of_columns_reduce, 2) {
  const int64_t rows = LIST(5000, 20)[_i], columns = LIST(19, 5000)[_i];
  NEW(Vec, y, columns);
  NEW(Mat, a, rows, columns);
  SET(Mat, a, i + j);
  double total = 3;
  OK(columns_and_total(Q, &y, &a, &total));
  SAME(Vec, y, rows * i + rows * (rows - 1) / 2.0);
  EQUAL(total, 3 + sum_of(READ(Vec, y), columns));
}

TEST(a_batch_of_products_reduces) {
  NEW(Batch, c, 1003);
  NEW(Batch, a, 1003);
  SET(Batch, a, i % 7 + j);
  double total = 3;
  int64_t count = 3;
  OK(batch_and_total(Q, &c, &a, &total, &count));
  SAME(Batch, c, (i % 7 + j) * (5 * (i % 7) + 10));
  EQUAL(total, 3 + sum_of(READ(Batch, c), 25075));
  EQUAL(count, 25078);
}

static int length_of(int64_t row) {
  return row % 1000 == 7 ? 40011 : row % 1000 == 8 ? 5000 : row % 500 == 9 ? 3001 : row % 50 == 1 ? 900 : (int)row % 4;
}

TEST(rows_of_any_length) {
  enum { ROWS = 3000 };
  NEW(Vec, y, ROWS);
  NEW(Ints, start, ROWS + 1);
  int32_t *const first = WRITE(Ints, start);
  for (int r = 0; r < ROWS; ++r) first[r + 1] = first[r] + length_of(r);
  NEW(Vec, x, first[ROWS]);
  SET(Vec, x, i);
  for (int call = 1; call <= 2; ++call) {
    OK(uneven_sums(Q, &y, &start, &x));
    SAME(Vec, y, (double)call * length_of(i) * (first[i] + first[i + 1] - 1) / 2);
  }
}

TEST(lists_of_any_length) {
  NEW(Vecs, lists, 12);
  for (int l = 0; l < 12; ++l) OK(Vec_create(&WRITE(Vecs, lists)[l], length_of(l)));
  OK(uneven_lists(Q, &lists));
  for (int list = 0; list < 12; ++list) {
    const Vec *const inner = &READ(Vecs, lists)[list];
    SAME(Vec, *inner, list + i);
  }
}

TEST_EACH(short_rows_that_are_read_many_times, 4) {
  const int64_t n = LIST(9001, 9001, 9001, 20)[_i], length = LIST(20, 7, 50, 8)[_i];
  NEW(Ints, label, n);
  NEW(Mat, x, n, length);
  NEW(Mat, centre, 19, length);
  SET(Mat, x, 10 * (i % 19) + j + i % 3);
  SET(Mat, centre, 10 * i + j);
  double total = 0;
  OK(nearest(Q, &label, &x, &centre, &total));
  SAME(Ints, label, i % 19);
  const int64_t wanted = n / 19 * 171 + n % 19 * (n % 19 - 1) / 2;
  EQUAL(total, wanted);
}

TEST(columns_that_start_at_their_own_rows) {
  const int64_t n = test_large(100000, 1000);
  NEW(Mat, a, 20, n);
  NEW(Ints, top, n);
  SET(Mat, a, 1);
  SET(Ints, top, i % 23);
  OK(own_starts(Q, &a, &top));
  SAME(Mat, a, i < j % 23 ? 1 : i - j % 23 + 1);
}

TEST(a_small_array_with_a_subscript_that_is_data) {
  NEW(Batch, a, 203);
  SET(Batch, a, (2 * k + i) % 5 + 10 * j);
  OK(pivots(Q, &a));
  SAME(Batch, a, 4 - k + 10 * j);
}

TEST_EACH(threads_that_share_a_row_see_what_they_store, 3) {
  const int64_t rows = LIST(3, 41, 300)[_i], n = LIST(3001, 130, 9)[_i], sum = 1 + n * (n + 1) / 2;
  NEW(Mat, a, rows, n);
  NEW(Vec, y, rows);
  SET(Mat, a, j);
  SET(Vec, y, i);
  OK(rows_in_passes(Q, &a, &y));
  SAME(Mat, a, j == 0 ? n : j + 1 + i + sum + n);
  SAME(Vec, y, i + 1 + n + i + sum + n);
}

TEST_EACH(a_sum_across_lists_reports_the_one_that_is_short, 7) {
  NEW(Vecs, lists, 6);
  NEW(Vec, y, 40);
  for (int l = 0; l < 6; ++l) {
    Vec *const inner = &WRITE(Vecs, lists)[l];
    OK(Vec_create(inner, l == _i ? 39 : 40 + l));
    SET(Vec, *inner, i + 1);
  }
  const hd_status status = finished(across_lists(Q, &y, &lists));
  if (_i == 6) {
    OK(status);
    SAME(Vec, y, 6 * (i + 1));
    return;
  }
  REFUSED(status, HD_ERR_BOUNDS);
  MESSAGE_HAS("index 39 is outside 0..39");
}

TEST(columns_that_share_uneven_rows) {
  NEW(Ints, start, 12);
  NEW(Mat, a, 11 * 11 * 11, 37);
  NEW(Mat, o, 11, 37);
  SET(Ints, start, i < 11 ? i * i : 11 * 11 * 11);
  SET(Mat, a, j);
  OK(bags(Q, &o, &a, &start));
  SAME(Mat, o, j * (i < 10 ? 2 * i + 1 : 11 * 11 * 11 - 100));
}

TEST_EACH(atomics_of_a_triangular_loop, 3) {
  const int64_t n = LIST(401, 401, 1)[_i], bins = LIST(7, 20000, 7)[_i];
  NEW(Ints, x, n);
  NEW(Ints, count, bins);
  SET(Ints, x, i);
  SET(Ints, count, 5);
  OK(pair_gaps(Q, &count, &x));
  SAME(Ints, count, 5 + (i > 0 && i < n ? n - i : 0));
}

TEST_EACH(a_body_under_a_test_of_a_remainder, 5) {
  const int64_t shift = LIST(0, -20, -20, -20, 1)[_i], wanted = LIST(1, 2, -1, 0, 3)[_i];
  NEW(Mat, a, 9, 41);
  SET(Mat, a, j);
  OK(every_third(Q, &a, shift, wanted));
  SAME(Mat, a, j + ((i + j + shift) % 3 == wanted));
}

TEST_EACH(remainders_near_and_far_from_their_divisor, 5) {
  const int64_t n = LIST(7, 1, -1, -7, INT64_C(1) << 40)[_i];
  NEW(Mat, a, 2, 61);
  OK(wraps(Q, &a, -30, n));
  SAME(Mat, a, i == 0 ? (j - 30) % n : ((j - 30) % n + n) % n);
}

TEST_EACH(a_recurrence_along_rows_works_in_place_too, 4) {
  const int64_t length = _i % 2 ? 75 : 76;
  NEW(Mat, a, 9, length);
  NEW(Mat, other, 9, length);
  Mat *const o = _i < 2 ? &other : &a;
  SET(Mat, a, i + j);
  OK(running_rows(Q, o, &a));
  SAME(Mat, *o, i * (j + 1) + j * (j + 1) / 2.0);
}

TEST(a_triangular_loop_over_a_local_array) {
  NEW(Vec, y, 70);
  SET(Vec, y, i);
  OK(pyramids(Q, &y));
  SAME(Vec, y, (i + 10) << 20);
}

TEST_EACH(a_loop_of_gathers_reports_any_index_outside, 6) {
  const int64_t n = LIST(3, 3, 3, 3, 0, 0)[_i], count = _i == 5 ? 0 : 3;
  const int32_t middle = (int32_t)LIST(2, 3, -1, INT32_MIN, 0, 0)[_i];
  NEW(Vec, y, 5);
  NEW(Vec, x, n);
  NEW(Ints, at, count);
  SET(Vec, x, i + 1);
  SET(Ints, at, i == 1 ? middle : 0);
  const hd_status status = finished(gathered_digits(Q, &y, &x, &at));
  if (_i > 0 && _i < 5) {
    REFUSED(status, HD_ERR_BOUNDS);
    MESSAGE_HAS(" is outside 0..");
    return;
  }
  OK(status);
  SAME(Vec, y, count == 0 ? i : 1000 * i + 131);
}

TEST_EACH(blocks_that_start_on_and_off_a_wide_access, 3) {
  const int64_t from = LIST(0, 1, 0)[_i], n = LIST(40, 42, 41)[_i];
  NEW(Mat, o, 20, n);
  NEW(Mat, a, 20, n);
  SET(Mat, a, i % 10);
  OK(own_blocks(Q, &o, &a, from));
  for (int64_t i = 0; i < 20; ++i)
    for (int64_t j = from; j < from + 40; ++j) {
      const int64_t u = i % 10, v = (j - from) % 10, own = u * 10, other = (3 - u) * 10;
      EQUAL(READ(Mat, o)[i * n + j], u < 4 ? other + v + (own + 9 - v) * (own + v) : 0);
    }
}

TEST(loops_that_a_counter_drives) {
  NEW(Vec, y, 6);
  OK(halvings(Q, &y));
  SAME(Vec, y, 201005200 + LIST(16, 12, 16, 16, 12, 16)[i]);
}

TEST(sums_that_start_from_each_other) {
  NEW(Vec, y, 9001);
  NEW(Mat, x, 9001, 2);
  NEW(Mat, w, 5, 2);
  SET(Mat, x, i);
  SET(Mat, w, 1);
  OK(chained_sums(Q, &y, &x, &w));
  SAME(Vec, y, 62 * i);
}

// Few lists have many blocks each, and more have a backlog.
TEST_EACH(threads_share_both_ranges_of_a_list, 2) {
  const int64_t count = LIST(60, 70)[_i];
  NEW(Vecs, lists, count);
  NEW(Vecs, packed, count);
  NEW(Vec, totals, count);
  NEW(Mat, a, 3, 2);
  SET(Mat, a, 10 * i + j + 1);
  for (int l = 0; l < count; ++l) {
    OK(Vec_create(&WRITE(Vecs, lists)[l], length_of(l)));
    OK(Vec_create(&WRITE(Vecs, packed)[l], 3 * (int64_t)length_of(l)));
    SET(Vec, WRITE(Vecs, lists)[l], i % 2);
  }
  OK(packed_lists(Q, &packed, &totals, &lists, &a));
  SAME(Vec, totals, 33 * length_of(i) + (length_of(i) >> 1) * 3);
  for (int list = 0; list < count; ++list) {
    const Vec *const inner = &READ(Vecs, packed)[list];
    SAME(Vec, *inner, floor((double)i / (double)length_of(list)) * 10 + i % length_of(list) % 2 + 1);
  }
}

TEST(rows_that_change_their_own_lengths) {
  NEW(Vec, y, 1100);
  NEW(Ints, left, 1100);
  NEW(Vec, x, 40011);
  SET(Ints, left, length_of(i));
  SET(Vec, x, 1);
  OK(drained_rows(Q, &y, &left, &x));
  SAME(Vec, y, 1 + length_of(i));
}

// Rows that are no whole runs take more blocks for the same memory.
TEST(a_stencil_with_so_many_blocks_that_a_second_launch_joins_their_totals) {
  const int64_t n = test_on_cuda() ? 524291 : 1001;
  NEW(Mat, a, 3, n);
  SET(Mat, a, i);
  double total = 0;
  OK(rises(Q, &a, &total));
  EQUAL(total, 2 * (n - 2));
}

// Rows that are aligned, that are not, and that no number of threads fills. The last lags have no terms.
TEST_EACH(a_thread_slides_the_windows_of_several_iterations_at_once, 3) {
  const int64_t rows = test_on_cuda() ? 300 : 20, lags = LIST(80, 80, 79)[_i], n = LIST(74, 75, 74)[_i];
  NEW(Mat, falling, rows, lags);
  NEW(Mat, rising, rows, lags);
  NEW(Mat, a, rows, n + 10);
  SET(Mat, a, (i + j * j) % 11);
  OK(correlations(Q, &falling, &rising, &a, n));
  for (int64_t s = 0; s < rows; ++s)
    for (int64_t lag = 0; lag < lags; ++lag) {
      const double *const row = READ(Mat, a) + s * (n + 10);
      double ahead = 0, behind = 0;
      for (int64_t t = 0; t < n - lag; ++t) ahead += row[t] * row[t + lag];
      for (int64_t t = 2; t <= lag; ++t) behind += row[t] * row[lag - t];
      EQUAL(READ(Mat, falling)[s * lags + lag], ahead);
      EQUAL(READ(Mat, rising)[s * lags + lag], behind);
    }
}

// With nothing wrong, a row that ends past its arrays, and a place outside in a short row and in a long one.
TEST_EACH(a_warp_pools_the_terms_of_its_short_rows, 4) {
  enum { ROWS = 33001 };
  NEW(Vec, y, ROWS);
  NEW(Ints, where, ROWS);
  NEW(Ints, start, ROWS + 1);
  int32_t *const first = WRITE(Ints, start);
  for (int r = 0; r < ROWS; ++r)
    first[r + 1] = first[r] + (r < 1000 ? length_of(r) : r % 97 == 0 || r / 40 == 99 ? 200 + r % 400 : r % 4);
  NEW(Ints, at, first[ROWS] + 1);
  NEW(Vec, x, 7);
  SET(Vec, x, i);
  SET(Ints, at, _i > 1 && i == first[_i == 2 ? 2002 : 7] ? 7 : i % 7);
  if (_i == 1) first[5000] = INT32_MAX;
  const hd_status status = finished(scaled_rows(Q, &y, &where, &start, &at, &x));
  if (_i > 0) {
    REFUSED(status, HD_ERR_BOUNDS);
    return;
  }
  OK(status);
  for (int r = 0; r < ROWS; ++r) {
    const int length = first[r + 1] - first[r], to_top = 6 - first[r] % 7;
    double total = 0;
    for (int k = first[r]; k < first[r + 1]; ++k) total += k % 7;
    EQUAL(READ(Vec, y)[r], (r + 1) * total);
    EQUAL(READ(Ints, where)[r], to_top < length ? to_top : length);
  }
}

// Only the updates that are made need an element.
TEST_EACH(a_loop_of_updates_reports_any_index_outside, 5) {
  const int64_t bins = LIST(4, 3, 0, 0, 4)[_i], from = _i == 3 ? 40 : 2;
  NEW(Ints, count, bins);
  NEW(Ints, key, 300);
  SET(Ints, key, i == 77 ? (_i == 4 ? -1 : 2) : 1);
  const hd_status status = finished(later_keys(Q, &count, &key, 40, from));
  if (_i != 0 && _i != 3) {
    REFUSED(status, HD_ERR_BOUNDS);
    return;
  }
  OK(status);
  SAME(Ints, count, i == 1 ? 299 * 38 : i == 3 ? 38 : 0);
}

// An even and an odd length, and an inner array that lacks the last element.
TEST_EACH(a_thread_opens_an_inner_array_once_for_its_iterations, 3) {
  const int64_t n = (test_on_cuda() ? 200000 : 2000) + (_i == 1);
  NEW(Vec, y, n);
  NEW(Vecs, x, 3);
  for (int a = 0; a < 3; ++a) {
    OK(Vec_create(&WRITE(Vecs, x)[a], n - (_i == 2 && a == 1)));
    SET(Vec, WRITE(Vecs, x)[a], i);
  }
  const hd_status status = finished(stacked(Q, &y, &x));
  if (_i == 2) {
    REFUSED(status, HD_ERR_BOUNDS);
    return;
  }
  OK(status);
  SAME(Vec, y, 6 * i);
}
