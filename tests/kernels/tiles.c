// Inactive lanes touch no memory and never trap: the arrays here end against unmapped pages.
#include "tiles.h"
#include "support.h"

#include <complex.h>

TEST(partial_loads_and_gathers_leave_zeros) {
  GUARDED(Vec, memory, 8);
  GUARDED(Ints, at, 3);
  HANDLE(Spaced, x);
  SET(Vec, memory, i + 1);
  SET(Ints, at, 3 * i + 1);
  OK(Spaced_init(&x, 3));
  OK(Spaced_strides(&x, LIST(2)));
  OK(Spaced_alias_host(&x, Vec_host_data(&memory)));
  Four loaded, gathered;
  OK(load_three(Q, &x, &memory, &at, &loaded, &gathered));
  for (int lane = 0; lane < 4; ++lane) {
    EQUAL(*Four_at(&loaded, lane), LIST(1, 3, 5, 0)[lane]);
    EQUAL(*Four_at(&gathered, lane), LIST(2, 5, 8, 0)[lane]);
  }
}

TEST(each_side_of_an_assignment_has_its_own_span) {
  GUARDED(Vec, x, 8);
  GUARDED(Vec, z, 4);
  SET(Vec, x, 10 + i);
  OK(move_four(Q, &z, &x));
  SAME(Vec, z, 14 + i);
  OK(shift_in_place(Q, &x));
  SAME(Vec, x, LIST(10, 10, 11, 12, 13, 15, 16, 17)[i]);
  REFUSED(finished(move_four(Q, &x, &z)), HD_ERR_BOUNDS);
}

TEST(inactive_lanes_are_left_out) {
  GUARDED(Vec, x, 3);
  NEW(Vec, r, 10);
  SET(Vec, x, -1 - i);
  SET(Vec, r, 77);
  OK(active_lanes(Q, &r, &x, 3));
  SAME(Vec, r, LIST(3, -1, 0, 6, 8, -1, -1, -2, -3, 77)[i]);
}

TEST(an_inactive_lane_never_divides_by_zero) {
  FOR_SIZES(n) {
    GUARDED(Ints, q, n);
    GUARDED(Ints, d, n);
    SET(Ints, d, 9 + noise(i));
    OK(divide_lanes(Q, &q, &d));
    SAME(Ints, q, 1000 / (9 + noise(i)) + 1000 % (9 + noise(i)));
  }
}

TEST(arithmetic_works_lane_by_lane) {
  FOR_SIZES(n) {
    GUARDED(Vec, x, n + 1);
    GUARDED(Vec, y, n);
    GUARDED(Ints, spans, (n + 6) / 7);
    SET(Vec, x, noise(i));
    OK(lane_by_lane(Q, &y, &spans, &x));
    SAME(Vec, y, (noise(i) > 0 ? noise(i) : fmin(noise(i), -2)) + 2 * noise(i + 1));
    SAME(Ints, spans, n - 7 * i < 7 ? n - 7 * i : 7);
  }
}

TEST(a_tile_of_integers_scatters) {
  FOR_SIZES(n) {
    GUARDED(Vec, x, n);
    GUARDED(Vec, y, n);
    GUARDED(Ints, at, n);
    SET(Vec, x, i + 1);
    SET(Ints, at, n - 1 - i);
    OK(scatter_lanes(Q, &y, &x, &at));
    SAME(Vec, y, n - i);
  }
}

TEST(transposes_around_every_edge) {
  for (int64_t m = 1; m <= 7; ++m) {
    for (int64_t n = 1; n <= 11; ++n) {
      GUARDED(Mat, a, m, n);
      GUARDED(Mat, b, n, m);
      GUARDED(Left, c, m, n);
      SET(Mat, a, p + 1);
      OK(transpose_tiles(Q, &b, &c, &a));
      SAME(Mat, b, j * n + i + 1);
      SAME(Left, c, p + 1);
    }
  }
}

TEST(two_spans_of_a_rank_3_array) {
  GUARDED(Cube, c, 7, 4, 19);
  SET(Cube, c, p);
  OK(slices_of_a_cube(Q, &c));
  SAME(Cube, c, p + j);
}

TEST(tiles_are_arguments_and_results) {
  Square a, b, ab, in_place, bb;
  for (int p = 0; p < 16; ++p) {
    *Square_at(&a, p / 4, p % 4) = 1 + p;
    *Square_at(&b, p / 4, p % 4) = 3 + p;
  }
  OK(square_products(Q, &a, &b, &ab, &in_place, &bb));
  EQUAL(*Square_at(&ab, 0, 0), 110);
  EQUAL(*Square_at(&ab, 3, 3), 716);
  EQUAL(*Square_at(&bb, 0, 0), 3 * 3 + 4 * 7 + 5 * 11 + 6 * 15);
  EQUAL(*Square_at(&a, 0, 0), 1);
  for (int p = 0; p < 16; ++p) EQUAL(*Square_at(&in_place, p / 4, p % 4), *Square_at(&ab, p / 4, p % 4));
}

TEST(products_with_vectors) {
  GUARDED(Mat, a, 8, 8);
  GUARDED(Vec, x, 8);
  NEW(Mat, full, 5, 8);
  NEW(Mat, part, 5, 3);
  SET(Mat, a, 3 + p);
  SET(Vec, x, i + 1);
  OK(vector_products(Q, &full, &a, &x, 8, 8));
  SAME(Mat, full, LIST(276 + 288 * j, 1452 + 36 * j, 248 + 8 * j, 36 * (j + 1), 276 + 288 * j)[i]);
  OK(vector_products(Q, &part, &a, &x, 2, 3));
  SAME(Mat, part, LIST(26, 74, 0, 25, 28, 31, 14, 16, 18, 6, 12, 0, 26, 74, 0)[p]);
}

static int64_t product_at(int64_t i, int64_t j, int64_t depth) {
  int64_t total = 0;
  for (int64_t k = 0; k < depth; ++k) total += noise3(i, k, 1) * noise3(k, j, 2);
  return total;
}

#define PRODUCT_TEST(type, stale)                                                                                      \
  TEST_EACH(tiled_products_of_##type, 7) {                                                                             \
    const int64_t m = LIST(1, 3, 4, 5, 6, 11, 67)[_i];                                                                 \
    for (int64_t n = 1; n <= 35; n += n < 9 ? 1 : 7) {                                                                 \
      const int64_t depth = (m + n) % 10;                                                                              \
      GUARDED(Mat_##type, A, m, depth);                                                                                \
      GUARDED(Mat_##type, B, depth, n);                                                                                \
      GUARDED(Mat_##type, C, m, n);                                                                                    \
      SET(Mat_##type, A, noise3(i, j, 1));                                                                             \
      SET(Mat_##type, B, noise3(i, j, 2));                                                                             \
      SET(Mat_##type, C, stale);                                                                                       \
      OK(tiled_product_##type(Q, &C, &A, &B));                                                                         \
      SAME(Mat_##type, C, product_at(i, j, depth));                                                                    \
    }                                                                                                                  \
  }

PRODUCT_TEST(f64, NAN)
PRODUCT_TEST(f32, NAN)
PRODUCT_TEST(i32, -1)

static double complex link_at(int64_t site, int64_t row, int64_t column) {
  return noise3(site, row, column) + noise3(site, column + 5, row) * I;
}

TEST(complex_products_of_whole_dimensions) {
  FOR_SIZES(n) {
    if (n > 5000) break;
    GUARDED(Links, A, n);
    GUARDED(Links, B, n);
    GUARDED(Links, C, n);
    SET(Links, A, link_at(i, j, k));
    SET(Links, B, link_at(-i, k, j));
    OK(link_products(Q, &C, &A, &B));
    EACH_CELL(Links, C, HD_READ, {
      double complex wanted = 0;
      for (int c = 0; c < 3; ++c) wanted += link_at(i, j, c) * conj(link_at(-i, c, k));
      EQUAL(creal(*element), creal(wanted));
      EQUAL(cimag(*element), cimag(wanted));
    });
  }
}

TEST(scratch_and_fixed_arrays_are_tiles_too) {
  GUARDED(Blocks, b, 21);
  SET(Blocks, b, p);
  OK(tiles_of_scratch_and_locals(Q, &b));
  SAME(Blocks, b, 2 * (16 * i + 4 * j + 3 - k));
}
