// Features in combination.
#include "mixtures.h"
#include "support.h"

#include <complex.h>

TEST(every_scalar_type_goes_in_and_comes_out) {
  NEW(Vec, x, 33);
  bool a;
  int8_t b;
  uint16_t c;
  uint64_t d;
  float e;
  hd_cf32 f;
  OK(every_scalar(Q, true, -128, 65535, UINT64_MAX - 1, 0.5F, 1 + 2 * I, &x, &a, &b, &c, &d, &e, &f));
  SAME(Vec, x, 1 - 128 + 65535 + 15 + 0.5 + 2);
  ck_assert(!a && b == 127 && c == 0 && d == UINT64_MAX && e == 0.5F / 3 && f == -3 + 4 * I);
}

TEST_EACH(narrow_index_types_with_lower_bounds, 3) {
  const int64_t lo = LIST(0, -7, -2000000000)[_i];
  GUARDED(Narrow, u, 37, 45);
  GUARDED(Signed, v, 35, 43);
  OK(Narrow_offset(&u, lo, -lo));
  OK(Signed_offset(&v, lo + 1, 1 - lo));
  SET(Narrow, u, noise3(i, j, 0));
  OK(narrow_offsets(Q, &v, &u));
  SAME(Signed, v, noise3(i - 1, j, 0) - 2 * noise3(i, j - 1, 0) + noise3(i + 1, j + 1, 0));
}

TEST(strides_may_be_negative_or_zero) {
  static double target[5][40], source[40];
  HANDLE(Any, y);
  HANDLE(Any, x);
  for (int j = 0; j < 40; ++j) source[j] = j;
  OK(Any_init(&y, 5, 40));
  OK(Any_init(&x, 5, 40));
  OK(Any_strides(&y, LIST(40, -1)));
  OK(Any_strides(&x, LIST(0, 1)));
  OK(Any_alias_host(&y, &target[0][39]));
  OK(Any_alias_host(&x, source));
  OK(add_any(Q, &y, &x));
  SAME(Any, y, j);
  EQUAL(target[4][0], 39);
}

TEST(red_black_sweeps) {
  enum { M = 31, N = 150 };
  static double wanted[M][N];
  NEW(Mat, u, M, N);
  SET(Mat, u, wanted[i][j] = noise(p));
  for (int colour = 0; colour < 2; ++colour) {
    for (int i = 1; i < M - 1; ++i) {
      for (int j = 1 + (i + colour) % 2; j < N - 1; j += 2)
        wanted[i][j] = wanted[i - 1][j] + wanted[i + 1][j] + wanted[i][j - 1] + wanted[i][j + 1];
    }
  }
  OK(red_black(Q, &u));
  SAME(Mat, u, wanted[i][j]);
}

TEST(a_loop_reads_rows_of_the_array_that_it_writes) {
  GUARDED(Mat, u, 20, 70);
  OK(row_recurrence_outside(Q, &u));
  SAME(Mat, u, j ? i : 0);
  OK(pivot_row(Q, &u, 4));
  SAME(Mat, u, j ? i - 4 * (i > 4) : 0);
}

TEST_EACH(reductions_then_a_loop_in_each_row, 3) {
  const int64_t n = LIST(1, 7, 203)[_i];
  GUARDED(Mat, m, 37, n);
  SET(Mat, m, 700 + i + log((double)j + 1));
  OK(softmax_rows(Q, &m));
  NEAR(Mat, m, 2.0 * (j + 1) / (n * (n + 1)), 1e-12);
}

TEST_EACH(a_complex_contraction, 3) {
  const int64_t m = LIST(1, 9, 70)[_i], n = m + 4, depth = 2 * m + 1;
  GUARDED(ZMat, A, m, depth);
  GUARDED(ZMat, B, n, depth);
  GUARDED(ZMat, C, m, n);
  SET(ZMat, A, noise(p) + noise(-p) * I);
  SET(ZMat, B, noise(3 * p) + noise(5 * p) * I);
  OK(complex_product(Q, &C, &A, &B));
  const hd_cf32 *a = READ(ZMat, A), *b = READ(ZMat, B);
  EACH_CELL(ZMat, C, HD_READ, {
    double complex wanted = 0;
    for (int64_t c = 0; c < depth; ++c) wanted += a[i * depth + c] * conj(b[j * depth + c]);
    EQUAL(cabs(*element - wanted), 0);
  });
}

TEST(a_scan_of_complex_products) {
  const double complex powers[] = {1, I, -1, -I};
  FOR_SIZES(n) {
    NEW(Z, z, n);
    OK(complex_scan(Q, &z));
    EACH_CELL(Z, z, HD_READ, EQUAL(cabs(*element - powers[i % 4]), 0));
  }
}

TEST(tiles_start_at_the_ranges_lower_bounds) {
  GUARDED(Mat, m, 9, 12);
  OK(Mat_offset(&m, -4, 6));
  SET(Mat, m, 1);
  Corner weights;
  double total;
  for (int p = 0; p < 6; ++p) *Corner_at(&weights, p / 3, p % 3) = p;
  OK(tiles_with_lower_bounds(Q, &m, &weights, &total));
  EQUAL(total, 70);
  EACH_CELL(Mat, m, HD_READ, {
    const int64_t lane = (i + 3) % 2 * 3 + (j - 7) % 3;
    EQUAL(*element, i == -4 || i == 4 || j == 6 || j == 17 ? 1 : lane ? lane : 1000);
  });
}

TEST(warps_work_on_inner_arrays) {
  NEW(Ragged, rows, 50);
  NEW(Vec, totals, 50);
  for (int r = 0; r < 50; ++r) OK(Vec_create(&WRITE(Ragged, rows)[r], 3 * r));
  OK(ragged_by_warps(Q, &totals, &rows));
  OK(ragged_by_warps(Q, &totals, &rows));
  SAME(Vec, totals, 6 * i);
}

TEST(scratch_of_records_and_reductions_of_fixed_arrays) {
  NEW(Longs, r, 3);
  hd_cf64 total;
  OK(scratch_of_records(Q, &r, &total));
  SAME(Longs, r, 5 * (84 + 8 * i));
  ck_assert(total == 120 + 120 * I);
}

TEST(a_league_of_two_dimensions_in_a_serial_loop) {
  NEW(Mat, m, 20, 29);
  OK(leagues_in_a_loop(Q, &m, 3));
  SAME(Mat, m, 3 + 3 * (100 * (i % 6) + j % 12));
}

TEST(collectives_under_uniform_branches) {
  NEW(Vec, y, 20);
  NEW(Longs, kind, 20);
  SET(Longs, kind, (noise(i) + 8) % 3);
  OK(uniform_branches(Q, &y, &kind));
  SAME(Vec, y, LIST(0, 23 + i, i - 15)[(noise(i) + 8) % 3]);
}
