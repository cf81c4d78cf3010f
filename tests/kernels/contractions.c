// Contractions of small whole numbers, which are exact in any order, around the edges of register and cache tiles.
#include "contractions.h"
#include "support.h"

// Rows, columns and depth. Sanitizers and emulators get fewer rows.
static const int64_t shapes[][3] = {{1, 1, 1},    {0, 3, 3},    {3, 3, 0},     {1, 50, 7},      {50, 1, 7},
                                    {4, 8, 4},    {5, 7, 3},    {6, 16, 1},    {7, 17, 9},      {13, 33, 31},
                                    {24, 24, 24}, {65, 63, 17}, {9, 11, 1100}, {130, 257, 300}, {300, 1100, 33}};

#define SHAPE(m, n, depth)                                                                                             \
  const int64_t m = test_large(shapes[_i][0], shapes[_i][0] % 59), (n) = shapes[_i][1], (depth) = shapes[_i][2]

static int left_at(int64_t batch, int64_t i, int64_t k) { return noise3(2 * batch, i, k); }
static int right_at(int64_t batch, int64_t k, int64_t j) { return noise3(2 * batch + 1, k, j); }

static int64_t product_at(int64_t batch, int64_t i, int64_t j, int64_t depth) {
  int64_t total = 0;
  for (int64_t k = 0; k < depth; ++k) total += left_at(batch, i, k) * right_at(batch, k, j);
  return total;
}

#define PRODUCT_TEST(name, Out, In, stale)                                                                             \
  TEST_EACH(products_##name, COUNT_OF(shapes)) {                                                                       \
    SHAPE(m, n, depth);                                                                                                \
    GUARDED(In, A, m, depth);                                                                                          \
    GUARDED(In, B, depth, n);                                                                                          \
    GUARDED(Out, C, m, n);                                                                                             \
    SET(In, A, left_at(0, i, j));                                                                                      \
    SET(In, B, right_at(0, i, j));                                                                                     \
    SET(Out, C, stale);                                                                                                \
    OK(product_##name(Q, &C, &A, &B));                                                                                 \
    SAME(Out, C, product_at(0, i, j, depth));                                                                          \
  }

PRODUCT_TEST(right, Right, Right, NAN)
PRODUCT_TEST(left, Left, Left, NAN)
PRODUCT_TEST(mixed, Right, Left, NAN)
PRODUCT_TEST(floats, Floats, Floats, NAN)
PRODUCT_TEST(ints, Ints, Ints, -1)

TEST(slices_with_lower_bounds) {
  NEW(Right, whole, 150, 150);
  HANDLE(Right, A);
  HANDLE(Right, B);
  HANDLE(Right, C);
  OK(Right_slice(&A, &whole, LIST(1, 3), LIST(42, 40)));
  OK(Right_slice(&B, &whole, LIST(3, 75), LIST(40, 140)));
  OK(Right_slice(&C, &whole, LIST(61, 5), LIST(102, 70)));
  OK(Right_offset(&C, 1, 75));
  SET(Right, A, left_at(0, i, j - 3));
  SET(Right, B, right_at(0, i - 3, j));
  OK(product_right(Q, &C, &A, &B));
  SAME(Right, C, product_at(0, i, j, 37));
  EACH_CELL(Right, whole, HD_READ, if (i >= 42 && (i < 61 || i >= 102 || j < 5 || j >= 70)) EQUAL(*element, 0));
}

TEST(an_infinity_stays_in_its_own_row) {
  NEW(Right, A, 21, 19);
  NEW(Right, B, 19, 23);
  NEW(Right, C, 21, 23);
  SET(Right, A, i == 20 && j == 18 ? INFINITY : 1);
  SET(Right, B, 1);
  OK(product_right(Q, &C, &A, &B));
  SAME(Right, C, i == 20 ? INFINITY : 19);
}

// Tensor cores would round these factors to 1.
TEST(single_precision_stays_single_precision) {
  NEW(Floats, A, 128, 128);
  NEW(Floats, B, 128, 128);
  NEW(Floats, C, 128, 128);
  SET(Floats, A, 1 + 0x1p-20F);
  SET(Floats, B, i == j);
  OK(product_floats(Q, &C, &A, &B));
  SAME(Floats, C, 1 + 0x1p-20F);
}

TEST_EACH(scaling_and_added_terms, COUNT_OF(shapes)) {
  SHAPE(m, n, depth);
  GUARDED(Right, A, m, depth);
  GUARDED(Right, B, depth, n);
  GUARDED(Right, C, m, n);
  GUARDED(Vec, bias, n);
  SET(Right, A, left_at(0, i, j));
  SET(Right, B, right_at(0, i, j));
  SET(Right, C, noise(p));
  SET(Vec, bias, i);
  OK(scaled_product(Q, &C, &A, &B, &bias, 0.5, -2));
  SAME(Right, C, fmax(-2.0 * noise(p) + 0.5 * (double)product_at(0, i, j, depth) + (double)j, -50));
}

TEST_EACH(a_depth_that_depends_on_the_column, COUNT_OF(shapes)) {
  SHAPE(m, n, depth);
  const int64_t rows = m < n ? m : n;
  GUARDED(Right, A, rows, depth);
  GUARDED(Right, C, rows, rows);
  SET(Right, A, noise(i));
  OK(gram_matrix(Q, &C, &A));
  SAME(Right, C, -noise(i) * noise(j) * (j + 1 < depth ? j + 1 : depth));
}

TEST_EACH(matrix_times_vector_both_ways, COUNT_OF(shapes)) {
  SHAPE(m, n, depth);
  GUARDED(Right, A, m, n);
  GUARDED(Vec, u, n);
  GUARDED(Vec, v, m);
  GUARDED(Vec, y, m);
  GUARDED(Vec, z, n);
  SET(Right, A, left_at(0, i, j));
  SET(Vec, u, right_at(0, i, 0));
  SET(Vec, z, depth);
  OK(both_matrix_vector(Q, &y, &z, &A, &u, &v));
  SAME(Vec, y, product_at(0, i, 0, n));
  SET(Right, A, right_at(0, i, j));
  SET(Vec, v, left_at(0, 0, i));
  OK(both_matrix_vector(Q, &y, &z, &A, &u, &v));
  SAME(Vec, z, depth + product_at(0, 0, i, m));
}

#define BATCH_TEST(n)                                                                                                  \
  TEST_EACH(batches_of_##n, 5) {                                                                                       \
    const int64_t count = LIST(0, 1, 3, 17, test_large(9001, 901) / (n))[_i];                                          \
    GUARDED(Batch##n, A, count);                                                                                       \
    GUARDED(Batch##n, B, count);                                                                                       \
    GUARDED(Batch##n, C, count);                                                                                       \
    SET(Batch##n, A, left_at(i, j, k));                                                                                \
    SET(Batch##n, B, right_at(i, j, k));                                                                               \
    SET(Batch##n, C, NAN);                                                                                             \
    OK(batch_product##n(Q, &C, &A, &B));                                                                               \
    SAME(Batch##n, C, product_at(i, j, k, n));                                                                         \
  }

BATCH_TEST(4)
BATCH_TEST(5)
BATCH_TEST(13)
BATCH_TEST(32)

#define MOMENTS_TEST(layout)                                                                                           \
  TEST_EACH(moments_in_##layout, 4) {                                                                                  \
    const int64_t groups = LIST(1, 3, 8, 33)[_i], zones = LIST(1, 5, 16, 301)[_i];                                     \
    HANDLE(Weights_##layout, L);                                                                                       \
    OK(Weights_##layout##_create(&L));                                                                                 \
    GUARDED(Flux_##layout, psi, 14, groups, zones);                                                                    \
    GUARDED(Flux_##layout, phi, 9, groups, zones);                                                                     \
    SET(Weights_##layout, L, left_at(0, i, j));                                                                        \
    SET(Flux_##layout, psi, right_at(0, i, j *zones + k));                                                             \
    SET(Flux_##layout, phi, p);                                                                                        \
    OK(moments_##layout(Q, &phi, &L, &psi));                                                                           \
    SAME(Flux_##layout, phi, p + product_at(0, i, j * zones + k, 14));                                                 \
  }

MOMENTS_TEST(left)
MOMENTS_TEST(right)

TEST(two_indices_summed_at_once) {
  GUARDED(Flux_right, A, 5, 19, 7);
  GUARDED(Flux_left, B, 7, 5, 26);
  GUARDED(Right, C, 19, 26);
  SET(Flux_right, A, left_at(0, j, 7 * i + k));
  SET(Flux_left, B, right_at(0, 7 * j + i, k));
  OK(two_summed_indices(Q, &C, &A, &B));
  SAME(Right, C, product_at(0, i, j, 35));
}

TEST(products_repeat_bit_for_bit_on_any_number_of_threads) {
  const int64_t n = test_large(301, 67);
  NEW(Right, A, n, n);
  NEW(Right, first, n, n);
  NEW(Right, C, n, n);
  SET(Right, A, test_random_real(-1, 1));
  use_threads(1);
  OK(product_right(Q, &first, &A, &A));
  const double *wanted = READ(Right, first);
  for (int threads = 2; threads <= 5; ++threads) {
    use_threads(threads);
    OK(product_right(Q, &C, &A, &A));
    SAME(Right, C, wanted[p]);
  }
}
