// Searches inside a loop that runs in lanes. The first of equals wins, and the first NaN beats any number.
#include "searches.h"

#include "support.h"

static int64_t first_greatest(const double *values, int64_t first, int64_t count) {
  int64_t found = first;
  for (int64_t k = first + 1; k < count && !isnan(values[found]); ++k)
    if (isnan(values[k]) || values[k] > values[found]) found = k;
  return found;
}

static float coordinate(int64_t point, int64_t d) {
  return point % 11 == 3 ? INFINITY : (float)(noise3(point, d, 0) % 2);
}

static float of_centre(int64_t c, int64_t d, int64_t centres) {
  return centres == 9 && c % 4 == 2 ? INFINITY : (float)(noise3(c, d, 1) % 2);
}

static int64_t nearest_by_hand(int64_t point, int64_t centres, int64_t length) {
  double closeness[20] = {0};
  for (int64_t c = 0; c < centres; ++c)
    for (int64_t d = 0; d < length; ++d) closeness[c] -= fabsf(coordinate(point, d) - of_centre(c, d, centres));
  return first_greatest(closeness, 0, centres);
}

TEST_EACH(the_nearest_centre_to_rows_of_any_length, 8) {
  const int64_t length = LIST(0, 1, 7, 8, 21, 79, 80, 130)[_i], points = 157;
  for (int which = 0; which < 4; ++which) {
    const int64_t centres = LIST(0, 1, 9, 20)[which];
    NEW(Labels, label, points);
    GUARDED(Points, x, points, length);
    NEW(Points, centre, centres, length);
    SET(Points, x, coordinate(i, j));
    SET(Points, centre, of_centre(i, j, centres));
    OK(nearest(Q, &label, &x, &centre));
    SAME(Labels, label, nearest_by_hand(i, centres, length));
  }
}

static void pivot_by_hand(double m[4][4]) {
  for (int k = 0; k < 4; ++k) {
    const int64_t p = first_greatest((const double[]){m[0][k], m[1][k], m[2][k], m[3][k]}, k, 4);
    for (int j = 0; j < 4; ++j) {
      const double t = m[k][j];
      m[k][j] = m[p][j];
      m[p][j] = t;
    }
    for (int i = k + 1; i < 4; ++i)
      for (int j = k + 1; j < 4; ++j) m[i][j] -= m[i][k] * m[k][j];
  }
}

TEST(each_matrix_has_its_own_pivots) {
  enum { COUNT = 203 };
  static double wanted[COUNT][4][4];
  NEW(Squares, a, COUNT);
  SET(Squares, a, wanted[i][j][k] = i % 13 == 5 && k == 0 ? -INFINITY : p % 101 == 7 ? NAN : (double)(noise(p) % 3));
  for (int b = 0; b < COUNT; ++b) pivot_by_hand(wanted[b]);
  OK(pivoted(Q, &a));
  EACH_CELL(Squares, a, HD_READ, EQUAL(*element, wanted[i][j][k]));
}

static double stepped_by_hand(double v, int64_t steps) {
  double w = 0;
  for (int64_t s = 0; s < steps; ++s) {
    v = 3 - v * (double)(s % 2);
    w += v;
  }
  return v + w;
}

TEST(each_lane_stops_at_its_own_count) {
  NEW(Vec, y, 203);
  NEW(Labels, steps, 203);
  SET(Vec, y, noise(i));
  SET(Labels, steps, 3 * noise3(i, 1, 0) + 10);
  OK(own_steps(Q, &y, &steps));
  SAME(Vec, y, stepped_by_hand(noise(i), 3 * noise3(i, 1, 0) + 10));
}
