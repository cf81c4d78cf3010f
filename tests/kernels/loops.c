// Ranges visit what they name, once, and awkward loop bodies give what the plain C loop gives.
#include "loops.h"
#include "support.h"

TEST(triad_at_every_edge) {
  FOR_SIZES(n) {
    GUARDED(Vec, a, n);
    GUARDED(Vec, b, n);
    GUARDED(Floats, x, n);
    GUARDED(Floats, y, n);
    SET(Vec, b, noise(i));
    SET(Floats, x, noise(i));
    OK(triad_f64(Q, &a, &b, &b, 0.5));
    OK(triad_f32(Q, &y, &x, &x, 0.25F));
    SAME(Vec, a, 1.5 * noise(i));
    SAME(Floats, y, 1.25F * noise(i));
  }
}

// Past the caches, where stores stream, and starting at each misalignment.
TEST_EACH(triad_on_a_large_slice, 3) {
  const int64_t n = test_large(4500007, 50021), first = _i * _i;
  NEW(Vec, whole, n + 9);
  NEW(Vec, b, n);
  HANDLE(Vec, a);
  OK(Vec_slice(&a, &whole, LIST(first), LIST(first + n)));
  SET(Vec, b, i);
  OK(triad_f64(Q, &a, &b, &b, 2));
  SAME(Vec, whole, i >= first && i < first + n ? 3 * (i - first) : 0);
}

TEST(negative_range_visits_each_cell_once) {
  NEW(Grid, g, 10, 10);
  OK(Grid_offset(&g, -5, -5));
  OK(visit_box(Q, &g, -4, 4, -4, 4));
  SAME(Grid, g, i >= -4 && i < 4 && j >= -4 && j < 4);
}

TEST(empty_ranges_visit_nothing) {
  NEW(Grid, g, 3, 3);
  OK(visit_box(Q, &g, 100, 95, 100, 105));
  OK(visit_box(Q, &g, 100, 105, 100, 95));
  OK(visit_box(Q, &g, 100, 95, 105, 100));
  OK(visit_box(Q, &g, 0, 3, 2, 2));
  SAME(Grid, g, 0);
}

TEST(bounds_past_32_bits) {
  const int64_t far = INT64_C(1) << 40;
  NEW(Grid, g, 5, 70);
  OK(Grid_offset(&g, -far, far));
  OK(index_sum(Q, &g));
  OK(visit_box(Q, &g, 1 - far, 3 - far, far + 1, far + 68));
  SAME(Grid, g, i + j + (i > -far && i < 3 - far && j > far && j < far + 68));
}

TEST_EACH(steps, 4) {
  const int64_t stride = _i + 1;
  NEW(Grid, g, 15, 77);
  OK(Grid_offset(&g, 0, -3));
  OK(visit_steps(Q, &g, stride));
  SAME(Grid, g, i % 4 == 2 && (j + 3) % stride == 0);
}

TEST_EACH(interior_and_axis, 5) {
  NEW(Grid, g, 7, 40);
  OK(Grid_offset(&g, 3, -2));
  OK(visit_interior(Q, &g, _i));
  SAME(Grid, g, (i >= 3 + _i && i < 10 - _i && j >= _i - 2 && j < 38 - _i) + (i == 3 ? 10 : 0));
}

TEST_EACH(one_long_extent, 2) {
  NEW(Grid, g, _i ? 2 : 131072, _i ? 131072 : 2);
  OK(index_sum(Q, &g));
  SAME(Grid, g, i + j);
  EQUAL(READ(Grid, g)[2 * 131072 - 1], 131072);
}

TEST(serial_loop_has_its_last_index_fastest) {
  NEW(Grid, g, 3, 5);
  OK(Grid_offset(&g, -1, 2));
  OK(number_serially(Q, &g));
  SAME(Grid, g, p);
}

TEST(arrays_describe_themselves) {
  NEW(Grid, g, 3, 5);
  NEW(Ints, facts, 7);
  OK(Grid_offset(&g, -1, 2));
  OK(describe(Q, &facts, &g));
  SAME(Ints, facts, LIST(15, 3, -1, 2, 5, 2, 7)[i]);
}

TEST(backward_and_strided_subscripts) {
  FOR_SIZES(n) {
    GUARDED(Vec, x, n);
    GUARDED(Vec, back, n);
    GUARDED(Vec, even, (n + 1) / 2);
    SET(Vec, x, 3 * i);
    OK(reverse_and_thin(Q, &back, &even, &x));
    SAME(Vec, back, 3 * (n - 1 - i));
    SAME(Vec, even, 6 * i);
    OK(odd_from_even(Q, &x));
    SAME(Vec, x, i % 2 ? 3 * i - 2 : 3 * i);
  }
}

TEST(indirect_subscripts) {
  FOR_SIZES(n) {
    if (n == 0) continue;
    GUARDED(Vec, x, n);
    GUARDED(Ints, at, n);
    NEW(Vec, gathered, n);
    NEW(Vec, scattered, n);
    SET(Vec, x, i);
    SET(Ints, at, (i + 5) % n);
    OK(gather_scatter(Q, &gathered, &scattered, &x, &at));
    SAME(Vec, gathered, (i + 5) % n);
    SAME(Vec, scattered, (i + 5 * n - 5) % n);
  }
}

static double after_branches(int64_t i) {
  const int v = noise(i);
  if (v > 4) return 1;
  if (v < -4) return i % 2 == 0 ? -v : -7;
  if (v == 0) return -7;
  return i > 0 ? noise(i - 1) : 99;
}

TEST(branches_touch_only_what_they_reach) {
  FOR_SIZES(n) {
    HANDLE(Vec, x);
    OK(Vec_init(&x, n));
    OK(Vec_alias_host(&x, test_guarded_start((size_t)n * sizeof(double))));
    NEW(Vec, y, n);
    SET(Vec, x, noise(i));
    SET(Vec, y, -7);
    OK(branches(Q, &y, &x));
    SAME(Vec, y, after_branches(i));
  }
}

TEST(a_guarded_division_never_traps) {
  FOR_SIZES(n) {
    NEW(Ints, x, n);
    NEW(Ints, y, n);
    SET(Ints, x, noise(i));
    OK(guarded_division(Q, &y, &x));
    SAME(Ints, y, noise(i) != 0 && 100 / noise(i) > 20 ? 100 % noise(i) : -1);
  }
}

static int collatz_steps(int64_t n, int limit) {
  int count = 0;
  for (; n != 1 && count < limit; ++count) n = n % 2 ? 3 * n + 1 : n / 2;
  return count;
}

TEST(divergent_inner_loops) {
  NEW(Ints, steps, 5003);
  OK(collatz(Q, &steps, 120));
  SAME(Ints, steps, collatz_steps(i + 1, 120));
  EQUAL(READ(Ints, steps)[26], 111);
}

TEST(continue_in_parallel_and_counted_loops) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    NEW(Vec, y, n);
    SET(Vec, x, noise(i));
    OK(skip_negative(Q, &y, &x));
    SAME(Vec, y, noise(i) < 0 ? 0 : 2 * noise(i) + 4);
  }
}

static const int64_t shapes[][2] = {{1, 1}, {3, 40}, {40, 3}, {17, 17}, {301, 517}};

TEST_EACH(nested_triangular_loops, COUNT_OF(shapes)) {
  GUARDED(Mat, m, shapes[_i][0], shapes[_i][1]);
  OK(triangle(Q, &m));
  SAME(Mat, m, j <= i ? i - j + 1 : 0);
}

TEST_EACH(recurrences_along_each_axis, COUNT_OF(shapes)) {
  GUARDED(Mat, across, shapes[_i][0], shapes[_i][1]);
  GUARDED(Mat, down, shapes[_i][0], shapes[_i][1]);
  SET(Mat, across, i + 1);
  SET(Mat, down, j + 1);
  OK(running_sums(Q, &across, &down));
  SAME(Mat, across, (i + 1) * (j + 1));
  SAME(Mat, down, (i + 1) * (j + 1));
}

TEST(statements_of_one_iteration_keep_their_order) {
  FOR_SIZES(n) {
    NEW(Vec, a, n);
    NEW(Vec, b, n);
    SET(Vec, a, i);
    SET(Vec, b, noise(i));
    OK(store_then_load(Q, &a, &b));
    SAME(Vec, a, 2 * noise(i));
    SAME(Vec, b, i + noise(i));
  }
}

TEST(elements_of_several_widths_in_one_loop) {
  FOR_SIZES(n) {
    GUARDED(Vec, y, n);
    GUARDED(Flags, odd, n);
    GUARDED(Bytes, b, n);
    GUARDED(Floats, x, n);
    GUARDED(Ints, m, n);
    SET(Flags, odd, i % 3 == 0);
    SET(Bytes, b, (uint8_t)i);
    SET(Floats, x, 0.5F * noise(i));
    SET(Ints, m, noise(-i));
    OK(mixed_widths(Q, &y, &odd, &b, &x, &m));
    SAME(Vec, y, 0.5 * noise(i) * noise(-i) + (uint8_t)i + (i % 3 == 0));
    SAME(Flags, odd, noise(-i) & 1);
    SAME(Bytes, b, (uint8_t)(i + 200));
  }
}
