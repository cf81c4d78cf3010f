// All values are small whole numbers, so every order of summing is exact.
#include "habits.h"
#include "support.h"

static const int64_t shapes[][3] = {{1, 1, 1}, {3, 3, 0}, {5, 7, 3}, {13, 33, 31}, {20, 70, 300}, {2, 2100, 9}};

#define SHAPE(m, n, depth) const int64_t(m) = shapes[_i][0], (n) = shapes[_i][1], (depth) = shapes[_i][2]

static double product_at(int64_t i, int64_t j, int64_t depth) {
  double total = 0;
  for (int64_t k = 0; k < depth; ++k) total += noise3(0, i, k) * noise3(1, k, j);
  return total;
}

#define PRODUCT_TEST(name)                                                                                             \
  TEST_EACH(a_product_added_##name, COUNT_OF(shapes)) {                                                                \
    SHAPE(m, n, depth);                                                                                                \
    GUARDED(Plane, A, m, depth);                                                                                       \
    GUARDED(Plane, B, depth, n);                                                                                       \
    GUARDED(Plane, C, m, n);                                                                                           \
    SET(Plane, A, noise3(0, i, j));                                                                                    \
    SET(Plane, B, noise3(1, i, j));                                                                                    \
    SET(Plane, C, i - j);                                                                                              \
    OK(add_product_##name(Q, &C, &A, &B));                                                                             \
    SAME(Plane, C, 3 * (i - j) + product_at(i, j, depth));                                                             \
  }

PRODUCT_TEST(in_place)
PRODUCT_TEST(from_a_value)
PRODUCT_TEST(by_rows)

TEST(a_sum_in_memory_sees_its_own_updates) {
  NEW(Plane, x, 40, 4);
  SET(Plane, x, i + j);
  OK(feedback(Q, &x));
  SAME(Plane, x, j == 1 ? 2 * (2 * i + 1) + (i + 2) + (i + 3) : i + j);
}

TEST(an_empty_loop_does_not_touch_what_it_would_update) {
  GUARDED(Plane, x, 40, 2);
  NEW(Vec, none, 0);
  SET(Plane, x, 7);
  OK(add_to_far_element(Q, &x, &none));
  SAME(Plane, x, 7);
}

static double convolved_at(int64_t f, int64_t i, int64_t j, int64_t layers) {
  double total = 0;
  for (int64_t c = 0; c < layers; ++c)
    for (int64_t a = 0; a < 3; ++a)
      for (int64_t b = 0; b < 3; ++b) total += noise3(f, c, 3 * a + b) * noise3(c, i + a, j + b);
  return total;
}

TEST_EACH(a_contraction_with_short_inner_ranges, 3) {
  const int64_t layers = LIST(0, 3, 70)[_i], filters = 11, width = 37;
  GUARDED(Stack, v, filters, 2, width);
  GUARDED(Stack, u, layers, 4, width + 2);
  NEW(Filters, w, filters, layers);
  SET(Stack, u, noise3(i, j, k));
  float *taps = Filters_host_view(&w, HD_OVERWRITE).data;
  for (int64_t p = 0; p < filters * layers * 9; ++p) taps[p] = (float)noise3(p / 9 / layers, p / 9 % layers, p % 9);
  OK(convolve_layers(Q, &v, &u, &w));
  SAME(Stack, v, convolved_at(i, j, k, layers));
}

static double gram_at(int64_t i, int64_t j, int64_t depth) {
  double total = 0;
  for (int64_t k = 0; k < depth; ++k) total += noise3(0, i, k) * noise3(0, j, k);
  return total;
}

TEST_EACH(a_triangle_of_a_wider_array, COUNT_OF(shapes)) {
  SHAPE(m, n, depth);
  GUARDED(Plane, A, m, depth);
  GUARDED(Plane, C, m, n);
  SET(Plane, A, noise3(0, i, j));
  SET(Plane, C, -1);
  OK(lower_product(Q, &C, &A));
  SAME(Plane, C, j < i ? gram_at(i, j, depth) : -1);
}

static double at(int64_t i, int64_t j) { return noise3(2, i, j); }
static double inside(int64_t i, int64_t j, int64_t m) { return j >= 0 && j < m ? at(i, j) : 0; }

#define EDGE_TEST(name, value)                                                                                         \
  TEST_EACH(a_stencil_##name##_at_its_edges, 6) {                                                                      \
    const int64_t n = 5, m = LIST(2, 3, 4, 9, 64, 3001)[_i];                                                           \
    GUARDED(Plane, u, n, m);                                                                                           \
    GUARDED(Plane, v, n, m);                                                                                           \
    SET(Plane, u, at(i, j));                                                                                           \
    double total = 0, expected = 0;                                                                                    \
    OK(name(Q, &v, &u, &total));                                                                                       \
    SAME(Plane, v, value);                                                                                             \
    EACH_CELL(Plane, v, HD_READ, expected += *element);                                                                \
    EQUAL(total, expected);                                                                                            \
  }

EDGE_TEST(wrapped, at(i, (j + 1) % m) + 2 * at(i, (j + m - 2) % m) + 4 * at((i + 1) % n, (j + m - 1) % m))
EDGE_TEST(clamped, at(i, j + 2 < m ? j + 2 : m - 1) + 2 * at(i, j > 0 ? j - 1 : 0))
EDGE_TEST(walled, i == 0 || j == 0 || j >= m - 2 ? -1 : at(i - 1, j - 1) + 2 * at(i, j + 2))
EDGE_TEST(padded, 2 * inside(i, j + 2, m) + inside(i, j + 1, m) - inside(i, j - 1, m) - 2 * inside(i, j - 2, m))

static double down_and_up_at(int64_t row, int64_t j, int64_t rows) {
  double prefix[16] = {0}, value = 0;
  for (int64_t i = 0; i < rows; ++i) value = prefix[i] = value + at(i, j);
  for (int64_t i = rows - 2; i >= row; --i) value -= prefix[i];
  return value;
}

TEST_EACH(a_recurrence_down_and_up_columns, 4) {
  const int64_t rows = LIST(1, 2, 7, 14)[_i];
  GUARDED(Plane, x, rows, 2100 + _i);
  SET(Plane, x, at(i, j));
  OK(down_and_up(Q, &x));
  SAME(Plane, x, down_and_up_at(i, j, rows));
}

static double column_part(int64_t j, int64_t first, int64_t last) {
  double total = 0;
  for (int64_t i = first; i < last; ++i) total += at(i, j);
  return total;
}

TEST_EACH(sums_down_triangular_columns, 3) {
  const int64_t rows = LIST(1, 70, 33)[_i], columns = LIST(1, 70, 2100)[_i];
  GUARDED(Plane, a, rows, columns);
  GUARDED(Vec, below, columns);
  GUARDED(Vec, above, columns);
  SET(Plane, a, at(i, j));
  OK(triangles_by_columns(Q, &below, &above, &a));
  SAME(Vec, below, column_part(i, i, rows));
  SAME(Vec, above, column_part(i, 0, rows - i));
}

static double colour_at(int64_t i, int64_t j, int64_t c) {
  const int64_t quotient = (i + j) / 4;
  return (double)(((i + j) % 3 == c) + 10 * (((j - i) & 3) == c) + 100 * ((j & 1) == c) + 1000 * quotient) +
         0.25 * (double)(j % 2);
}

TEST_EACH(remainders_keep_their_signs, 9) {
  const int64_t c = _i - 4;
  NEW(Shifted, x, 7, 90);
  OK(Shifted_offset(&x, -3, -41));
  OK(colour(Q, &x, c));
  SAME(Shifted, x, colour_at(i, j, c));
}

static int edge_at(int a, int b) {
  const int slope = 3 * (a - b) / 2 + (a >> 2) % 7;
  return slope < -200 ? 1 : abs(slope) > 255 ? 255 : abs(slope);
}

TEST(arithmetic_on_every_pair_of_bytes) {
  const int64_t n = 65536 + 7;
  GUARDED(Bytes, a, n);
  GUARDED(Bytes, b, n);
  GUARDED(Bytes, edge, n);
  GUARDED(Bytes, wide, n);
  GUARDED(Bytes, scaled, n);
  SET(Bytes, a, (uint8_t)i);
  SET(Bytes, b, (uint8_t)(i >> 8));
  OK(byte_filters(Q, &edge, &wide, &scaled, &a, &b));
  SAME(Bytes, edge, edge_at((uint8_t)i, (uint8_t)(i >> 8)));
  SAME(Bytes, wide, (i & 255) * (i >> 8 & 255) / 255);
  SAME(Bytes, scaled, (i & 255) * 3 / 4);
}

static double escape_time(double x) {
  int64_t steps = 0, first = 0;
  for (double z = x; z * z <= 900; z = 2 * z + 1) ++steps;
  while (first < 20 && (first % 5 == 3 || x * (double)first <= 40)) ++first;
  return (double)(steps + 100 * (first < 20 ? first : -1));
}

TEST(iterations_leave_their_loops_at_different_times) {
  const int64_t n = 203;
  GUARDED(Vec, x, n);
  GUARDED(Vec, steps, n);
  GUARDED(Vec, gains, 5);
  SET(Vec, x, i * 7 % 37);
  SET(Vec, gains, 2);
  OK(escape_times(Q, &steps, &x, &gains));
  SAME(Vec, steps, escape_time((double)(i * 7 % 37)));
}

TEST_EACH(strided_arrays_that_are_dense_one_way_or_none, 4) {
  enum { ROWS = 37, COLUMNS = 41 };
  static double ys[2 * ROWS * COLUMNS], xs[2 * ROWS * COLUMNS];
  const int64_t strides[][2] = {{COLUMNS, 1}, {1, ROWS}, {2, INT64_C(2) * ROWS}};
  const int64_t *of_y = strides[_i % 3], *of_x = strides[_i == 3 ? 1 : _i];
  HANDLE(Strided, y);
  HANDLE(Strided, x);
  OK(Strided_init(&y, ROWS, COLUMNS));
  OK(Strided_init(&x, ROWS, COLUMNS));
  OK(Strided_strides(&y, of_y));
  OK(Strided_strides(&x, of_x));
  OK(Strided_alias_host(&y, ys));
  OK(Strided_alias_host(&x, xs));
  SET(Strided, y, j);
  SET(Strided, x, at(i, j));
  OK(add_strided(Q, &y, &x));
  SAME(Strided, y, j + i * at(i, j));
}

TEST_EACH(indices_of_any_size_convert_and_compare, 5) {
  const int64_t lo = LIST(0, -70, 357913900, INT64_C(1) << 40, -(INT64_C(1) << 50))[_i];
  const int64_t hole = LIST(5, -70, INT64_MIN, lo + 99, lo + 64)[_i];
  const int64_t limit = LIST(100, INT64_MAX, lo + 90, lo + 130, INT64_MAX)[_i];
  NEW(Floats, x, 150);
  OK(Floats_offset(&x, lo));
  OK(from_indices(Q, &x, hole, limit));
  SAME(Floats, x, i == hole || limit <= i ? -1 : (float)(3 * i));
}

TEST_EACH(counts_in_arrays_of_any_size, 3) {
  const int64_t n = LIST(9, 5000, 5000)[_i];
  int32_t expected[5][4] = {{0}};
  for (int64_t i = 0; i < n; ++i) {
    const int value = (uint8_t)(i * 11);
    if (value > 0) expected[value % 5][value / 64] += value % 2 ? 40 : -120;
  }
  NEW(Bytes, a, n);
  NEW(Counts, counts, 5, LIST(4, 4, 20000)[_i]);
  OK(Counts_offset(&counts, -2, 7));
  SET(Bytes, a, (uint8_t)(i * 11));
  SET(Counts, counts, 100);
  OK(count_pairs(Q, &counts, &a));
  SAME(Counts, counts, 100 + (j < 11 ? expected[i + 2][j - 7] : 0));
}

TEST(row_sums_repeat_bit_for_bit_on_any_number_of_threads) {
  enum { ROWS = 301, COLUMNS = 1003 };
  static double first[ROWS];
  NEW(Plane, a, ROWS, COLUMNS);
  NEW(Vec, x, COLUMNS);
  NEW(Vec, y, ROWS);
  SET(Plane, a, test_random_real(-1, 1));
  SET(Vec, x, test_random_real(-1, 1));
  for (int threads = 1; threads <= 5; ++threads) {
    use_threads(threads);
    OK(odd_rows_times(Q, &y, &a, &x, 6));
    if (threads == 1) EACH_CELL(Vec, y, HD_READ, first[i] = *element);
    SAME(Vec, y, first[i]);
  }
  ck_assert(first[5] == 0 && first[7] != 0 && first[8] == 0);
}

TEST_EACH(a_limit_on_an_index_may_be_any_integer, 3) {
  const int64_t limit = LIST(INT64_MIN, 40, INT64_MAX)[_i];
  GUARDED(Vec, y, 100);
  SET(Vec, y, 0);
  OK(below_limit(Q, &y, limit));
  SAME(Vec, y, i >= 5 && i + 1 < limit);
}

TEST(a_scan_inside_a_product_starts_from_its_value) {
  NEW(Plane, A, 20, 9);
  NEW(Plane, B, 9, 30);
  NEW(Plane, C, 20, 30);
  SET(Plane, A, 1);
  SET(Plane, B, j);
  SET(Plane, C, i);
  OK(running_products(Q, &C, &A, &B));
  SAME(Plane, C, 9 * i + 45 * j);
}

TEST(loops_past_the_caches_stream_and_prefetch_only_what_they_may) {
  const int64_t columns = test_large(250001, 1001);
  NEW(Plane, a, 17, columns);
  NEW(Plane, sums, 17, columns);
  NEW(Vec, y, columns);
  SET(Plane, a, j);
  OK(write_large(Q, &sums, &y, &a, 0));
  SAME(Plane, sums, (i + 1) * j);
  SAME(Vec, y, 1);
}

TEST_EACH(a_steady_function_is_kept_from_the_first_turn_that_needs_it, 3) {
  const int64_t first = LIST(0, 2, 9)[_i];
  NEW(Vec, x, 77);
  NEW(Vec, y, 77);
  SET(Vec, x, 1 << i % 9);
  OK(late_logarithms(Q, &y, &x, 5, first));
  double each = 0, added = 0;
  for (int m = 0; m < 5; m++)
    for (int64_t k = 0; k < 2 * (m - first); k++) each = each / 2 + 1, added = added / 2 + (k < m - first ? 0 : m);
  NEAR(Vec, y, each * (double)(i % 9) + added, 1e-14);
}
