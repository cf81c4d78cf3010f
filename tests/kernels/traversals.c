// Each at sizes on both sides of where a target changes its method. The numbers are whole, so any order is exact.
#include "traversals.h"
#include "support.h"

// Sums of a[i, k] * b[j, k] over k.
static double rows_dotted(const double *a, const double *b, int64_t i, int64_t j, int64_t depth) {
  double total = 0;
  for (int64_t k = 0; k < depth; ++k) total += a[i * depth + k] * b[j * depth + k];
  return total;
}

// The edge of c, the rows of a, and the depth.
static const int64_t triangles[][3] = {{3, 3, 5}, {70, 70, 9}, {70, 41, 9}, {40, 40, 1100}, {517, 517, 6}};

TEST_EACH(a_product_under_a_condition, COUNT_OF(triangles)) {
  const int64_t n = triangles[_i][0], rows = triangles[_i][1], depth = triangles[_i][2];
  GUARDED(Mat, a, rows, 2 + depth);
  NEW(Mat, used, rows, depth);
  GUARDED(Mat, c, n, n);
  SET(Mat, a, noise3(0, i, j));
  SET(Mat, used, noise3(0, i, 2 + j));
  SET(Mat, c, p);
  OK(finished(lower_product(Q, &c, &a, rows, 2, depth)));
  const double *factor = READ(Mat, used);
  SAME(Mat, c, p + (j <= i && i < rows ? rows_dotted(factor, factor, i, j, depth) : 0));
}

TEST(a_product_under_a_condition_is_still_checked) {
  NEW(Mat, a, 41, 9);
  NEW(Mat, c, 70, 70);
  REFUSED(finished(lower_product(Q, &c, &a, 42, 0, 9)), HD_ERR_BOUNDS);
  MESSAGE_HAS("41");
}

static const int64_t products[][3] = {{1, 1, 1}, {3, 9, 77}, {37, 45, 11}, {1025, 515, 3}};

TEST_EACH(tiles_that_are_copied_before_they_are_multiplied, COUNT_OF(products)) {
  const int64_t m = test_large(products[_i][0], products[_i][0] % 80), n = products[_i][1], depth = products[_i][2];
  GUARDED(Mat, a, m, depth);
  GUARDED(Mat, b, depth, n);
  NEW(Mat, turned_b, n, depth);
  GUARDED(Mat, c, m, n);
  SET(Mat, a, noise(p));
  SET(Mat, b, noise3(1, i, j));
  SET(Mat, turned_b, noise3(1, j, i));
  SET(Mat, c, p);
  OK(staged_tiles(Q, &c, &a, &b));
  const double *left = READ(Mat, a), *right = READ(Mat, turned_b);
  SAME(Mat, c, 2 * (p + rows_dotted(left, right, i, j, depth)));
}

TEST(a_tile_keeps_what_it_read_when_its_array_changes) {
  FOR_SIZES(n) {
    GUARDED(Vec, y, n);
    GUARDED(Vec, z, n);
    SET(Vec, y, noise(i));
    OK(lanes_apart(Q, &y, &z, &y));
    SAME(Vec, y, 1);
    SAME(Vec, z, noise(i) * noise(i) + 1);
  }
}

TEST(lanes_may_depend_on_their_whole_tile) {
  GUARDED(Vec, x, 10);
  GUARDED(Vec, y, 10);
  SET(Vec, x, i);
  OK(lanes_that_meet(Q, &y, &x));
  SAME(Vec, y, LIST(-6, -5, -4, -3, -14, -13, -12, -11, -1, 0)[i]);
}

TEST_EACH(recurrences_along_either_axis, 6) {
  const int64_t m = LIST(1, 32, 33, 34, 100, 3)[_i], n = LIST(1, 65, 66, 67, 5, test_large(70001, 1001))[_i];
  GUARDED(Mat, a, m, n);
  GUARDED(Mat, s, m, n);
  NEW(Mat, expected, m, n);
  SET(Mat, a, noise(p));
  OK(running_sums(Q, &s, &a));
  double *wanted = WRITE(Mat, expected);
  for (int64_t p = n; p < m * n; ++p) wanted[p] = wanted[p - n] + noise(p);
  for (int64_t p = 0; p < m * n; ++p)
    if (p % n >= 2 && p % n % 2 == 0) wanted[p] = noise(p) - wanted[p - 2];
  SAME(Mat, s, wanted[p]);
}

static double case_of(int64_t i) {
  if (noise(i) < 0) return noise(i - 1);
  return noise(i) > 4 ? 100 + noise(i + 1) : 7;
}

TEST(every_branch_stores_to_one_place) {
  FOR_SIZES(n) {
    GUARDED(Vec, x, n);
    GUARDED(Vec, y, n);
    SET(Vec, x, noise(i));
    SET(Vec, y, 100);
    OK(finished(by_cases(Q, &y, &x)));
    SAME(Vec, y, i == 0 || i == n - 1 ? 100 : case_of(i));
  }
}

TEST_EACH(a_stencil_on_large_planes, 2) {
  const int64_t planes = test_large(11, 7), rows = 611, columns = 600 + _i;
  NEW(Box, u, planes, rows, columns);
  NEW(Box, v, planes, rows, columns);
  SET(Box, u, noise3(i, j, k));
  OK(plane_differences(Q, &v, &u));
  SAME(Box, v,
       i % (planes - 1) && j % (rows - 1) && k % (columns - 1)
           ? noise3(i + 1, j, k) - 2 * noise3(i, j, k) + noise3(i - 1, j + 1, k) + noise3(i - 1, j, k)
           : 0);
}

TEST(a_large_change_of_layout_with_odd_rows) {
  GUARDED(Mat, a, 1027, 1091);
  GUARDED(Left, t, 1027, 1091);
  SET(Mat, a, p);
  OK(turned(Q, &t, &a));
  SAME(Left, t, p + 1);
  OK(hd_array_copy(Q, &t.base, &a.base));
  SAME(Left, t, p);
}

// Threes of these add up to 3, to 259, and to both sides of 200.
static int octet(int64_t i) { return (int)LIST(0, 1, 1, 2, 99, 101, 129, 255)[(noise(i) + 8) % 8]; }

TEST(bytes_neither_wrap_nor_run_twice) {
  FOR_SIZES(n) {
    GUARDED(Octets, x, n + 2);
    GUARDED(Octets, y, n);
    SET(Octets, x, octet(i));
    OK(count_neighbours(Q, &y, &x));
    SAME(Octets, y,
         octet(i) + octet(i + 1) + octet(i + 2) == 3 ? 1 : 2 * (octet(i) + octet(i + 1) + octet(i + 2) > 200));
    OK(brighten(Q, &x, &x));
    SAME(Octets, x, (octet(i) < 200 ? octet(i) : 200) + 7);
  }
}

TEST(a_stride_that_the_call_gives_is_checked_in_every_lane) {
  GUARDED(Vec, x, 94);
  NEW(Vec, y, 32);
  SET(Vec, x, i * i);
  OK(every_few(Q, &y, &x, 0, 6, 2));
  SAME(Vec, y, 3 * i);
  OK(every_few(Q, &y, &x, 93, -6, 2));
  SAME(Vec, y, 93 - 3 * i);
  REFUSED(finished(every_few(Q, &y, &x, 1, 6, 2)), HD_ERR_BOUNDS);
  REFUSED(finished(every_few(Q, &y, &x, 92, -6, 2)), HD_ERR_BOUNDS);
}

TEST(each_search_leaves_with_its_own_count) {
  enum { N = 203, KEYS = 9 };
  GUARDED(Vec, x, KEYS);
  NEW(Vec, key, N);
  NEW(Vec, y, N);
  SET(Vec, x, i - 4);
  SET(Vec, key, noise(i));
  OK(search_each(Q, &y, &key, &x));
  for (int i = 0; i < N; ++i) {
    const int count = abs(noise(i)) <= 4 ? noise(i) + 4 : KEYS;
    EQUAL(READ(Vec, y)[i], 1000 * (count + (noise(i) > 0) * count * (count + 1) / 2.0) + count);
  }
}
